//! Gives each reading the name under which its group knows that benchmark.
//!
//! A name has its package or file only beside a namesake, so one benchmark may have two names on two sides. Its full
//! name is the same on both, and the group keeps the longer of the two.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::harnesses::Reading;
use crate::model::{GroupState, ResultNotes, Secrets, clip, sha256_of};

/// A text of more bytes is shortened.
const LONGEST_NAME: usize = 1000;
const KEPT_COLUMNS: usize = 100;
const DIGITS_OF_HASH: usize = 12;

/// The text without secrets. If it is too long, it is cut, and ends with a hash that keeps it unlike any other.
pub fn publishable(text: &str, secrets: &Secrets) -> String {
    let text = secrets.scrub(text);
    if text.len() <= LONGEST_NAME {
        return text.to_string();
    }
    let hash = sha256_of(text.as_bytes());
    format!("{} {}", clip(&text, KEPT_COLUMNS), &hash[..DIGITS_OF_HASH])
}

/// Makes the names of the readings fit for the journal, and gives the full name of each.
pub fn make_publishable(readings: &mut [Reading], secrets: &Secrets) -> BTreeMap<String, String> {
    let mut full_names = BTreeMap::new();
    for reading in readings {
        let full_name = publishable(&reading.full_name(), secrets);
        reading.name = publishable(&reading.name, secrets);
        reading.metric.name = publishable(&reading.metric.name, secrets);
        reading.metric.unit = publishable(&reading.metric.unit, secrets);
        reading.unread_unit = publishable(&reading.unread_unit, secrets);
        full_names.insert(reading.name.clone(), full_name);
    }
    full_names
}

/// Renames the readings that the group knows by a longer name, and says what the group has to learn.
pub fn align(
    group: &GroupState,
    readings: &mut [Reading],
    full_names: &BTreeMap<String, String>,
) -> ResultNotes {
    let known_by_full_name = group.names_by_full_name();
    let known: HashSet<&str> = group.results.iter().map(|it| it.name.as_str()).collect();
    let mut notes = ResultNotes::default();
    let mut longer_names = HashMap::new();

    for (name, full_name) in full_names {
        let Some(&known_name) = known_by_full_name.get(full_name.as_str()) else {
            continue;
        };
        if known_name.len() > name.len() && !full_names.contains_key(known_name) {
            longer_names.insert(name, known_name);
        }
        if known_name.len() < name.len() && !known.contains(name.as_str()) {
            notes.renamed.insert(known_name.to_owned(), name.clone());
        }
    }

    for (name, full_name) in full_names {
        let is_new = !known.contains(name.as_str()) || notes.renamed.contains_key(name);
        if is_new && name != full_name && !longer_names.contains_key(name) {
            notes.full_names.insert(name.clone(), full_name.clone());
        }
    }
    for reading in readings {
        if let Some(longer) = longer_names.get(&reading.name) {
            reading.name = (*longer).to_owned();
        }
    }
    notes
}
