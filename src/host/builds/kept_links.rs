//! The links of a build, which go wherever its products go. No step of a build writes them, so the
//! record lists them apart.

use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use super::inventory::{Entry, Inventory};
use super::observation::TEMPORARY;
use crate::disk::OwnFolder;
use crate::model::StoredPath;
use crate::runners::link_note::LINKS;

/// These files are never relocated, so no path of a home is cut out of their hashes.
fn entry_at(path: &Path, known: Option<&Entry>) -> Option<Entry> {
    Entry::at(path, Path::new(TEMPORARY), known).ok()?
}

/// The files of a home's links, given what is known of them from an earlier build.
pub fn list(home: &Path, known: &Inventory) -> Inventory {
    let entries = WalkDir::new(home.join(LINKS)).into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    let listed = files.filter_map(|file| {
        let name = file.path().strip_prefix(home).ok()?;
        let entry = entry_at(file.path(), known.get(name))?;
        Some((StoredPath::of(name), entry))
    });
    listed.collect()
}

/// Whether each file is still as it was listed.
pub fn are_intact(home: &Path, links: &Inventory, trusts_stamps: bool) -> bool {
    links.iter().all(|(name, entry)| {
        let found = entry_at(&home.join(name), trusts_stamps.then_some(entry));
        found.is_some_and(|found| found.has_content_of(entry))
    })
}

/// Brings them into another home, as copies if the earlier one is in use.
pub fn carry(
    links: &mut Inventory,
    earlier: &OwnFolder,
    home: &OwnFolder,
    is_in_use: bool,
) -> Result<()> {
    for (name, entry) in links {
        if is_in_use {
            home.put_copy(name, &earlier.path(name))?;
        } else {
            home.move_here(name, &earlier.path(name))?;
        }
        home.set_time(name, entry.time())?;
        entry.restamp(&home.path(name))?;
    }
    Ok(())
}
