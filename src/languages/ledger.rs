//! The record of what a copy has been lent, which lies beside it for as long as it is kept.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::lookup::text_in;
use super::place::Place;

use crate::model::{StoredPath, path_of, text_of};

const FILE: &str = "lent.json";

/// The time of a lent file that was built from the work tree. It is older than any source, so that
/// a build makes the file anew, and then the time tells the side's own from the lent one.
pub fn time_of_borrowed_builds() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(946_771_198)
}

/// What one side has been lent. Every path of the side's is from its home, which may be moved.
#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    /// Each file, link and folder. A folder stands for all that is in it.
    pub entries: BTreeSet<String>,
    /// The user's folder that each lent folder is a copy of.
    pub originals: BTreeMap<String, StoredPath>,
    /// The files that were written for the side, and hold none of the project's code.
    pub written: BTreeSet<String>,
}

/// The paths from a side's home of what it was lent. Their times tell them from its own files.
pub fn lent_paths(place: &Place) -> HashSet<PathBuf> {
    Ledger::of(place)
        .entries
        .iter()
        .map(|name| path_of(name))
        .collect()
}

impl Ledger {
    /// That of a copy. One that has not been furnished has been lent nothing.
    pub fn of(place: &Place) -> Self {
        let read = || serde_json::from_str(&text_in(&place.annex(FILE))?).ok();
        read().unwrap_or_default()
    }

    pub fn save(&self, place: &Place) -> Result<()> {
        let path = place.annex(FILE);
        let name = path.strip_prefix(place.home())?;
        place.home_folder().put(name, &serde_json::to_vec(self)?)
    }

    /// The user's file that a path from the home stands for, if it lies in a lent folder.
    pub fn original_of(&self, way: &Path) -> Option<PathBuf> {
        self.originals.iter().find_map(|(folder, original)| {
            let within = way.strip_prefix(path_of(folder)).ok()?;
            Some(original.join(within))
        })
    }

    pub fn has_written(&self, way: &Path) -> bool {
        self.written.contains(&text_of(way))
    }
}
