//! The inputs outside the copies that each side's setup makes in turn.
//!
//! Every side then reads what the last setup left. That is sound if all of them made the same, or if
//! the revision had no part in it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::authors::{Author, Authors};
use super::naming::NamedData;
use super::places::{Place, Places};
use crate::host::digest::{self, change_time};
use crate::model::ToolId;

/// What the setups have left at each path that a timed command names.
#[derive(Default)]
pub struct SetupProducts {
    hashes: HashMap<PathBuf, HashMap<ToolId, String>>,
}

impl SetupProducts {
    /// Notes what a side's setup, which has just ended, has made.
    pub fn note(&mut self, named: &NamedData, places: &Places, authors: &Authors) {
        let is_outside =
            |path: &&PathBuf| matches!(places.of_path(path), Place::WorkTree(_) | Place::Outside);
        let outside = named.of_timed_command.iter().filter(is_outside);
        let entries = outside
            .flat_map(|path| WalkDir::new(path).same_file_system(true))
            .flatten();

        for entry in entries.filter(|entry| entry.file_type().is_file()) {
            let path = entry.path();
            if let Some(changed) = change_time(path)
                && authors.of(path, changed) == Some(Author::Setup(places.tool))
                && let Ok(hash) = digest::of_file(path)
            {
                self.hashes
                    .entry(path.to_owned())
                    .or_default()
                    .insert(places.tool, hash);
            }
        }
    }

    /// Whether the sides have made different files at this path.
    pub fn differ(&self, path: &Path) -> bool {
        let of_sides = self.hashes.get(path).into_iter().flat_map(HashMap::values);
        of_sides.collect::<HashSet<_>>().len() > 1
    }
}
