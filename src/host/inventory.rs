//! What a tree of files holds, found never through a link and never across a mount point.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use filetime::FileTime;
use indexmap::IndexMap;

use super::effort::{ENTRY_COST, Effort, in_parallel};
use super::item::{Content, Detail, Item, Name, moment_of};
use super::tree::{mount_points_under, within};
use super::{bytes, os};
use crate::disk::metadata_if_present;
use crate::model::FileStep;

/// The items of a tree by their paths within it, parents first. The root's path is empty, and an
/// absent tree has no items.
pub type Inventory = IndexMap<PathBuf, Item>;

/// What a listing does about a folder that its own mode closes to its owner.
#[derive(Clone, Copy, PartialEq)]
pub enum ClosedFolders {
    Leave,
    /// Only a restore may open them, as it sets every mode afterwards.
    Open,
}

fn content_at(path: &Path, metadata: &Metadata) -> io::Result<Content> {
    if metadata.is_symlink() {
        let target = Name::of(&fs::read_link(path)?);
        Ok(Content::Link { target })
    } else if metadata.is_dir() {
        Ok(Content::Folder)
    } else if metadata.is_file() {
        Ok(Content::File { sha256: None })
    } else {
        Ok(os::special_content(metadata))
    }
}

/// Looks at one entry, and reads neither a file's bytes nor a folder's entries.
pub fn item_at(path: &Path, detail: Detail) -> io::Result<Item> {
    let metadata = fs::symlink_metadata(path)?;
    let content = content_at(path, &metadata)?;
    let size = if metadata.is_file() {
        metadata.len()
    } else {
        0
    };
    let (identity, lineage) = os::identify(path, &metadata).unzip();
    let mut item = Item {
        content,
        attributes: os::attributes(&metadata),
        size,
        modified: moment_of(FileTime::from_last_modification_time(&metadata)),
        identity,
        lineage,
        extents: os::extents(path, &metadata),
        ..Item::default()
    };

    if detail == Detail::Full {
        match os::extended_attributes(path) {
            Ok(extended) => item.attributes.extended = Some(extended),
            Err(error) => item.unreadable = Some(error.to_string()),
        }
    }
    Ok(item)
}

/// A name that has been found in a tree.
struct Found {
    relative: PathBuf,
    /// Why its entries could not be listed, if it is a folder.
    listing_error: Option<io::Error>,
}

/// A walk that gathers the names in a tree.
struct Walk<'a> {
    root: &'a Path,
    mounts: &'a [PathBuf],
    effort: &'a Effort,
    found: Vec<Found>,
    /// The positions in `found` of the folders that are still to be listed.
    waiting: Vec<usize>,
}

impl Walk<'_> {
    fn add(&mut self, relative: PathBuf, is_entered: bool) {
        if is_entered {
            self.waiting.push(self.found.len());
        }
        self.found.push(Found {
            relative,
            listing_error: None,
        });
    }

    fn add_entries_of(&mut self, relative: &Path) -> io::Result<()> {
        for entry in fs::read_dir(within(self.root, relative))? {
            let entry = entry?;
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let is_entered = is_folder && !self.mounts.contains(&entry.path());
            self.add(relative.join(entry.file_name()), is_entered);
            self.effort.advance(0)?;
        }
        Ok(())
    }
}

/// The root and every name under it, parents first.
fn names_under(
    root: &Path,
    mounts: &[PathBuf],
    closed: ClosedFolders,
    effort: &Effort,
) -> io::Result<Vec<Found>> {
    let Some(metadata) = metadata_if_present(root)? else {
        return Ok(Vec::new());
    };
    let mut walk = Walk {
        root,
        mounts,
        effort,
        found: Vec::new(),
        waiting: Vec::new(),
    };
    walk.add(PathBuf::new(), metadata.is_dir());

    while let Some(position) = walk.waiting.pop() {
        let relative = walk.found[position].relative.clone();
        if closed == ClosedFolders::Open {
            // If the folder is another user's, the change that needs it says so.
            let _ = os::unlock(&within(root, &relative));
        }
        walk.found[position].listing_error = walk.add_entries_of(&relative).err();
        effort.advance(0)?;
    }
    Ok(walk.found)
}

/// The item for a name that has been found. What cannot be read of it is noted in the item.
fn item_for(found: &Found, root: &Path, mounts: &[PathBuf], detail: Detail) -> Item {
    let path = within(root, &found.relative);
    let mut item = item_at(&path, detail).unwrap_or_else(|error| Item {
        unreadable: Some(error.to_string()),
        ..Item::default()
    });

    if path != root && mounts.contains(&path) {
        item.content = Content::MountPoint;
        item.size = 0;
        item.extents = None;
        item.unreadable = None;
    }
    if let Some(error) = &found.listing_error {
        item.unreadable.get_or_insert_with(|| error.to_string());
    }
    item
}

/// Lists a tree without reading any file. An entry that cannot be read is marked, and hides none
/// beside it.
pub fn list(
    root: &Path,
    detail: Detail,
    closed: ClosedFolders,
    effort: &Effort,
) -> io::Result<Inventory> {
    let mounts = mount_points_under(root)?;
    effort.begin(FileStep::Listing, 0);
    let names = names_under(root, &mounts, closed, effort)?;

    effort.begin(FileStep::Listing, names.len() as u64);
    let items = in_parallel(&names, |found| -> io::Result<Item> {
        effort.advance(1)?;
        Ok(item_for(found, root, &mounts, detail))
    });

    let mut inventory = Inventory::with_capacity(names.len());
    for (found, item) in names.into_iter().zip(items) {
        inventory.insert(found.relative, item?);
    }
    Ok(inventory)
}

/// Reads the chosen files, and gives each its hash or marks it as unreadable.
pub fn hash_files(
    root: &Path,
    inventory: &mut Inventory,
    detail: Detail,
    is_chosen: impl Fn(&Path, &Item) -> bool,
    effort: &Effort,
) -> io::Result<()> {
    let files: Vec<_> = inventory
        .iter_mut()
        .filter(|(relative, item)| item.is_file() && is_chosen(relative, item))
        .collect();
    let total_cost = files.iter().map(|(_, item)| item.cost()).sum();

    effort.begin(FileStep::Reading, total_cost);
    let hashes = in_parallel(&files, |(relative, item)| {
        effort.advance(ENTRY_COST)?;
        bytes::hash(&within(root, relative), item, detail, effort)
    });

    for ((_, item), hash) in files.into_iter().zip(hashes) {
        match hash {
            Ok(sha256) => item.content = Content::file(sha256),
            Err(error) => item.unreadable = Some(error.to_string()),
        }
    }
    effort.advance(0)
}

/// For each item, the position of the first that is another name for the same file, or else its own.
pub fn first_names(inventory: &Inventory) -> Vec<usize> {
    let mut first_by_file = HashMap::new();
    let mut first_names = Vec::with_capacity(inventory.len());
    for (position, item) in inventory.values().enumerate() {
        if !may_have_other_names(item) {
            first_names.push(position);
            continue;
        }
        // Without a lineage there is no device, so the size and time must tell two subvolumes apart.
        let device = item.lineage.map(|lineage| lineage.device);
        let file = (item.identity, device, item.size, item.modified);
        first_names.push(*first_by_file.entry(file).or_insert(position));
    }
    first_names
}

fn may_have_other_names(item: &Item) -> bool {
    if item.identity.is_none() || item.is_folder() || item.is_mount_point() {
        return false;
    }
    item.lineage.is_none_or(|lineage| lineage.names > 1)
}
