//! Results that are told apart only by a number, as `parse` and `parse #2` are. One more or one fewer shifts the
//! numbers of the rest, so they pair only if both sides have as many.

use std::collections::{HashMap, HashSet};

use super::reason::Reason;
use crate::model::without_number;

/// How many numbered results one side has of each name.
pub struct Namesakes(HashMap<String, usize>);

impl Namesakes {
    pub fn among<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let names: HashSet<&str> = names.collect();
        let mut counts = HashMap::new();
        for name in &names {
            let first = without_number(name);
            // Without a first one, the number is the user's own.
            if names.contains(first) {
                *counts.entry(first.to_owned()).or_default() += 1;
            }
        }
        Self(counts)
    }

    /// Fails if the result of this name may be another benchmark on the other side.
    pub fn check_against(&self, other: &Self, name: &str) -> Result<(), Reason> {
        let first = without_number(name);
        match (self.0.get(first), other.0.get(first)) {
            (Some(&own), Some(&theirs)) if own != theirs => {
                Err(Reason::UnequalNamesakes { own, theirs })
            }
            _ => Ok(()),
        }
    }
}
