//! Writes the backup of a file or folder, and waits until it is on the disk.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use filetime::FileTime;

use super::unsaved::{ResourceFault, Unsaved};
use super::{DATA, INDEX, Snapshot};
use crate::disk::{OwnFolder, metadata_if_present, sync_folder};
use crate::host::digest::CLOCK_STEP;
use crate::host::effort::{ENTRY_COST, Effort, in_parallel};
use crate::host::flushing::Flushing;
use crate::host::inventory::{self, ClosedFolders, Inventory};
use crate::host::item::{BLOCK, Content, Detail, Item, Moment, Name, Packed, moment_of};
use crate::host::packs::{self, Pack};
use crate::host::tree::{self, within};
use crate::host::{bytes, os};
use crate::model::{FileStep, StoredPath, sha256_of};
use crate::runners::free_bytes;

/// Room that a backup must leave for the journal and the reports.
const HEADROOM: u64 = 64 << 10;
/// About this much waits for the disk at once, so that a stop never waits long for it.
const UNSYNCED_COST: u64 = 256 << 20;
/// The bytes that an entry is expected to take in the index.
const INDEX_ENTRY: u64 = 400;

/// A tree that is listed, and about to be saved.
pub struct Listed {
    root: PathBuf,
    inventory: Inventory,
    first_names: Vec<usize>,
}

/// The backup that is being written.
struct Destination<'a> {
    backup: &'a Path,
    /// The plain copy in it.
    data: PathBuf,
    flushing: Flushing,
    effort: &'a Effort,
}

impl Destination<'_> {
    /// The context for an error in writing it.
    fn unwritten(&self) -> String {
        format!("cannot write the backup {}", self.backup.display())
    }
}

/// What one thread copies in one go. Files are given by their positions in the inventory.
enum Batch<'a> {
    Pack { number: usize, files: &'a [usize] },
    Plain(usize),
}

/// What the index is to say of a file that has been copied.
struct Copied {
    position: usize,
    sha256: String,
    packed: Option<Packed>,
}

/// A time that no file which is written from now on precedes, though the clock of files moves in
/// steps.
fn file_time_now() -> Moment {
    moment_of(FileTime::from_system_time(SystemTime::now() - CLOCK_STEP))
}

/// The bytes that an entry takes in a backup.
fn room_for(item: &Item) -> u64 {
    let blocks = if item.is_folder() {
        BLOCK
    } else {
        item.stored_size().next_multiple_of(BLOCK)
    };
    blocks + INDEX_ENTRY
}

impl Listed {
    /// Lists the tree at this path, all of which must be readable.
    pub fn at(root: &Path, effort: &Effort) -> Result<Self, Unsaved> {
        let inventory = inventory::list(root, Detail::Full, ClosedFolders::Leave, effort)
            .map_err(|error| Unsaved::unreadable(root, error))?;

        for (relative, item) in &inventory {
            if let Some(why) = &item.unreadable {
                let error = io::Error::other(why.as_str());
                return Err(Unsaved::unreadable(&within(root, relative), error));
            }
        }

        Ok(Self {
            root: root.to_owned(),
            first_names: inventory::first_names(&inventory),
            inventory,
        })
    }

    /// Whether no earlier entry is another name for the same file.
    fn is_first_name(&self, position: usize) -> bool {
        self.first_names[position] == position
    }

    /// The bytes that its backup takes.
    pub fn room_needed(&self) -> u64 {
        (0..self.inventory.len())
            .filter(|position| self.is_first_name(*position))
            .map(|position| room_for(&self.inventory[position]))
            .sum()
    }

    /// Whether the volume of this folder has room for its backup.
    pub fn fits_in(&self, folder: &Path) -> bool {
        if self.inventory.is_empty() {
            return true;
        }
        free_bytes(folder).is_ok_and(|free| free >= self.room_needed() + HEADROOM)
    }

    /// Copies it into `backup`, and makes the copy durable.
    pub fn save(mut self, backup: &Path, effort: &Effort) -> Result<Snapshot, Unsaved> {
        let index_sha256 = if self.inventory.is_empty() {
            None
        } else {
            Some(self.write_backup(backup, effort)?)
        };

        let mut absent_parents = Vec::new();
        let mut parents = Vec::new();
        for parent in self.root.ancestors().skip(1) {
            if matches!(metadata_if_present(parent), Ok(None)) {
                absent_parents.push(StoredPath::of(parent));
            } else if let Ok(item) = inventory::item_at(parent, Detail::Full) {
                parents.push((StoredPath::of(parent), item.attributes));
            }
        }
        parents.reverse();

        Ok(Snapshot {
            path: StoredPath::of(&self.root),
            index_sha256,
            absent_parents,
            detail: Detail::Full,
            parents,
            mounted_at: tree::mounted_at(&self.root).ok(),
            discards: false,
            saved_at: Some(file_time_now()),
        })
    }

    /// Writes the copy, and then the index, whose hash it gives.
    fn write_backup(&mut self, backup: &Path, effort: &Effort) -> Result<String, Unsaved> {
        let destination = Destination {
            backup,
            data: backup.join(DATA),
            flushing: Flushing::for_count(self.inventory.len()),
            effort,
        };
        let unwritten = || destination.unwritten();
        let shelf = backup.parent().unwrap_or(backup);

        tree::remove(backup)?;
        fs::create_dir_all(shelf).with_context(unwritten)?;
        let folders = self.make_folders(&destination).with_context(unwritten)?;

        self.copy_files(&destination)?;
        self.add_links(&destination.data);
        self.describe_other_names();
        destination
            .flushing
            .after_all(&folders)
            .with_context(unwritten)?;

        let index = self.index().with_context(unwritten)?;
        OwnFolder::at(backup).write(INDEX, |file| file.write_all(&index))?;
        // The shelf has a new entry, and may be new itself.
        for folder in shelf.ancestors().take(2) {
            sync_folder(folder).with_context(unwritten)?;
        }
        Ok(sha256_of(index))
    }

    /// Makes the backup's own folder and those of the copy, and gives their paths.
    fn make_folders(&self, destination: &Destination) -> io::Result<Vec<PathBuf>> {
        os::create_private_folder(destination.backup)?;
        let mut folders = vec![destination.backup.to_owned()];

        for (relative, item) in &self.inventory {
            if item.is_folder() {
                let folder = within(&destination.data, relative);
                fs::create_dir(&folder)?;
                destination.effort.advance(0)?;
                folders.push(folder);
            }
        }
        Ok(folders)
    }

    fn index(&self) -> serde_json::Result<Vec<u8>> {
        let entries: Vec<(Name, &Item)> = self
            .inventory
            .iter()
            .map(|(relative, item)| (Name::of(relative), item))
            .collect();
        serde_json::to_vec(&entries)
    }

    fn cost_of(&self, files: &[usize]) -> u64 {
        files.iter().map(|file| self.inventory[*file].cost()).sum()
    }

    /// Copies each file once, and notes its hash and its place in the inventory.
    fn copy_files(&mut self, destination: &Destination) -> Result<(), Unsaved> {
        let files: Vec<usize> = (0..self.inventory.len())
            .filter(|position| self.inventory[*position].is_file() && self.is_first_name(*position))
            .collect();
        destination
            .effort
            .begin(FileStep::Copying, self.cost_of(&files));

        let is_packing = files.len() > packs::MOST_UNPACKED;
        let (small, plain): (Vec<usize>, Vec<usize>) = files
            .iter()
            .partition(|file| is_packing && packs::is_small(&self.inventory[**file]));
        let mut batches = Vec::new();
        for (number, files) in small.chunks(packs::FILES_IN_PACK).enumerate() {
            batches.push(Batch::Pack { number, files });
        }
        batches.extend(plain.into_iter().map(Batch::Plain));

        let mut rest = batches.as_slice();
        while !rest.is_empty() {
            let (now, later) = rest.split_at(self.count_before_sync(rest));
            self.copy_batches(now, destination)?;
            if destination.flushing == Flushing::WholeVolume && !later.is_empty() {
                destination
                    .flushing
                    .after_all(&[destination.backup])
                    .context("cannot write the backup to the disk")?;
            }
            rest = later;
        }
        Ok(())
    }

    /// How many of these batches are copied before the disk is waited for.
    fn count_before_sync(&self, batches: &[Batch]) -> usize {
        let mut unsynced = 0;
        for (count, batch) in batches.iter().enumerate() {
            if unsynced >= UNSYNCED_COST {
                return count;
            }
            unsynced += match *batch {
                Batch::Pack { files, .. } => self.cost_of(files),
                Batch::Plain(file) => self.cost_of(&[file]),
            };
        }
        batches.len()
    }

    fn copy_batches(
        &mut self,
        batches: &[Batch],
        destination: &Destination,
    ) -> Result<(), Unsaved> {
        let outcomes = in_parallel(batches, |batch| match *batch {
            Batch::Pack { number, files } => self.pack_files(number, files, destination),
            Batch::Plain(file) => Ok(vec![self.copy_file(file, destination)?]),
        });

        for outcome in outcomes {
            for copied in outcome? {
                let item = &mut self.inventory[copied.position];
                item.content = Content::file(copied.sha256);
                item.packed = copied.packed;
            }
        }
        Ok(())
    }

    /// Opens one of its files, and lets `copy` read it. A file that changes meanwhile is an error.
    fn read_file<T>(
        &self,
        position: usize,
        effort: &Effort,
        copy: impl FnOnce(&mut File, &Path, &Item) -> io::Result<T>,
    ) -> Result<T, Unsaved> {
        let (relative, item) = self
            .inventory
            .get_index(position)
            .context("a file is not in its own list")?;
        let path = within(&self.root, relative);
        let unreadable = |error| Unsaved::unreadable(&path, error);
        effort.advance(ENTRY_COST).map_err(anyhow::Error::from)?;

        let mut source = os::open_to_read(&path).map_err(unreadable)?;
        let copied =
            copy(&mut source, relative, item).map_err(|error| Unsaved::not_copied(&path, error))?;

        let now = source.metadata().map_err(unreadable)?;
        let modified = moment_of(FileTime::from_last_modification_time(&now));
        if now.len() != item.size || modified != item.modified {
            return Err(ResourceFault::Changed { path }.into());
        }
        Ok(copied)
    }

    fn copy_file(&self, position: usize, destination: &Destination) -> Result<Copied, Unsaved> {
        let effort = destination.effort;
        self.read_file(position, effort, |source, relative, item| {
            let mut copy = os::create_private_file(&within(&destination.data, relative))?;
            let sha256 = bytes::pass(source, item, Detail::Full, Some(&mut copy), effort)?;
            destination.flushing.after_file(&copy)?;
            Ok(Copied {
                position,
                sha256,
                packed: None,
            })
        })
    }

    fn pack_files(
        &self,
        number: usize,
        files: &[usize],
        destination: &Destination,
    ) -> Result<Vec<Copied>, Unsaved> {
        let unwritten = || destination.unwritten();
        let mut pack = Pack::create(destination.backup, number).with_context(unwritten)?;

        let mut copied = Vec::new();
        let mut bytes = Vec::new();
        for &position in files {
            let packed = self.read_file(position, destination.effort, |source, relative, _| {
                bytes.clear();
                // Reading through `take` spares two calls that ask for the size.
                source.take(u64::MAX).read_to_end(&mut bytes)?;
                destination.effort.advance(bytes.len() as u64)?;
                pack.add(&Path::new(DATA).join(relative), &bytes)
            })?;
            copied.push(Copied {
                position,
                sha256: sha256_of(&bytes),
                packed: Some(packed),
            });
        }

        let file = pack.finish().with_context(unwritten)?;
        destination
            .flushing
            .after_file(&file)
            .with_context(unwritten)?;
        Ok(copied)
    }

    /// Adds the links, and the further names of files, to the copy.
    ///
    /// A restore goes by the index. These only complete the copy for a person who has to use it, so
    /// a failure is passed over.
    fn add_links(&self, data: &Path) {
        for (position, (relative, item)) in self.inventory.iter().enumerate() {
            if let Content::Link { target } = &item.content {
                let _ = os::create_link(target.path(), &within(data, relative));
            } else if !self.is_first_name(position)
                && let Some((first_name, _)) = self.inventory.get_index(self.first_names[position])
            {
                let _ = fs::hard_link(within(data, first_name), within(data, relative));
            }
        }
    }

    /// Gives each further name of a file the hash and the place of its first name.
    fn describe_other_names(&mut self) {
        for (position, &first) in self.first_names.iter().enumerate() {
            if first != position {
                self.inventory[position].content = self.inventory[first].content.clone();
                self.inventory[position].packed = self.inventory[first].packed;
            }
        }
    }
}
