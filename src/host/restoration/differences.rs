//! Decides whether a tree is as it was saved, and names the entries that are not.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::changes::Errors;
use super::saved_tree::SavedTree;
use crate::host::inventory::{self, Inventory};
use crate::host::item::Item;
use crate::host::os;
use crate::host::snapshot::DamagedBackup;
use crate::host::tree::within;

const MOST_NAMED: usize = 10;
/// The kernel makes up the times of the files on these file systems.
const WITHOUT_TIMES: [&str; 8] = [
    "proc",
    "sysfs",
    "cgroup",
    "cgroup2",
    "debugfs",
    "tracefs",
    "configfs",
    "securityfs",
];

/// The first way in which an entry is not as it was saved.
#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Difference {
    #[error("is missing")]
    Missing,
    #[error("was not there before")]
    New,
    #[error("is still mounted, so nothing there was touched: unmount it")]
    Mounted,
    #[error("cannot be read")]
    Unreadable,
    #[error("has other contents")]
    Contents,
    #[error("has another owner")]
    Owner,
    #[error("has another mode")]
    Mode,
    #[error("has other extended attributes")]
    ExtendedAttributes,
    #[error("has another modification time")]
    Time,
    #[error("is no longer a hard link")]
    Unlinked,
}

/// An entry that did not come back.
#[derive(Debug)]
struct DifferingEntry {
    path: PathBuf,
    difference: Difference,
    /// The system's words for the error in putting it back, if there was one.
    cause: Option<String>,
}

/// A tree is not wholly as it was saved.
#[derive(Debug)]
pub struct NotBack {
    named: Vec<DifferingEntry>,
    /// How many more entries differ.
    unnamed: usize,
    pub has_damaged_backup: bool,
}

impl fmt::Display for NotBack {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for (position, entry) in self.named.iter().enumerate() {
            if position > 0 {
                formatter.write_str("; ")?;
            }
            write!(formatter, "{} {}", entry.path.display(), entry.difference)?;
            if let Some(cause) = &entry.cause {
                write!(formatter, " ({cause})")?;
            }
        }
        if self.unnamed > 0 {
            write!(formatter, "; and {} more", self.unnamed)?;
        }
        formatter.write_str(". All else is back")
    }
}

impl std::error::Error for NotBack {}

/// Fails with the entries that are not as they were saved. `errors` may say why they are not.
pub fn compare(saved: &SavedTree, present: &Inventory, errors: &Errors) -> Result<(), NotBack> {
    let differences = differences(saved, present);
    if differences.is_empty() {
        return Ok(());
    }

    let mut named = Vec::new();
    for (&relative, &difference) in differences.iter().take(MOST_NAMED) {
        named.push(DifferingEntry {
            path: within(saved.root(), relative),
            difference,
            cause: errors.get(relative).map(io::Error::to_string),
        });
    }
    Err(NotBack {
        unnamed: differences.len() - named.len(),
        named,
        has_damaged_backup: errors.values().any(is_damage),
    })
}

fn is_damage(error: &io::Error) -> bool {
    let cause = error.get_ref();
    cause.is_some_and(|cause| cause.is::<DamagedBackup>())
}

fn differences<'a>(saved: &'a SavedTree, present: &'a Inventory) -> IndexMap<&'a Path, Difference> {
    let filesystem = os::filesystem_of(saved.root());
    let has_times = filesystem.is_none_or(|name| !WITHOUT_TIMES.contains(&name.as_str()));
    let first_names = inventory::first_names(&saved.inventory);
    let mut differences = IndexMap::new();

    for ((relative, item), first) in saved.inventory.iter().zip(first_names) {
        let first_entry = saved.inventory.get_index(first);
        let first_now = first_entry.and_then(|(name, _)| present.get(name));
        if let Some(difference) = difference(item, present.get(relative), first_now, has_times) {
            differences.insert(relative.as_path(), difference);
        }
    }

    // Of a new folder, only the folder itself is named.
    for relative in present.keys() {
        let is_outermost = || {
            relative
                .parent()
                .is_none_or(|parent| saved.has_folder(parent))
        };
        if !saved.inventory.contains_key(relative) && is_outermost() {
            differences.insert(relative.as_path(), Difference::New);
        }
    }

    for (relative, now) in present {
        if now.is_mount_point() && !saved.inventory.contains_key(relative) {
            differences.insert(relative.as_path(), Difference::Mounted);
        }
    }
    differences
}

/// How an entry differs from the saved one.
///
/// `first_now` is what has the file's first name now, which is `now` itself unless it had several.
fn difference(
    saved: &Item,
    now: Option<&Item>,
    first_now: Option<&Item>,
    has_times: bool,
) -> Option<Difference> {
    if saved.is_mount_point() {
        return None;
    }
    let Some(now) = now else {
        return Some(Difference::Missing);
    };

    if now.is_mount_point() {
        Some(Difference::Mounted)
    } else if now.unreadable.is_some() {
        Some(Difference::Unreadable)
    } else if now.content != saved.content {
        Some(Difference::Contents)
    } else if now.attributes.owner != saved.attributes.owner {
        Some(Difference::Owner)
    } else if now.attributes.mode != saved.attributes.mode {
        Some(Difference::Mode)
    } else if now.attributes.extended != saved.attributes.extended {
        Some(Difference::ExtendedAttributes)
    } else if has_times && now.modified != saved.modified {
        Some(Difference::Time)
    } else if first_now.is_some_and(|first| first.identity != now.identity) {
        Some(Difference::Unlinked)
    } else {
        None
    }
}
