//! Saves a file or folder: a plain copy of its bytes, and an index of all else.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::bytes::{self, BLOCK, Flushing};
use super::effort::{ENTRY_COST, Effort, in_parallel};
use super::inventory::{self, Attributes, ClosedFolders, Content, Detail, Inventory, Item, Name};
use super::os;
use super::packs::{self, Pack, Packed};
use super::tree::{self, within};
use crate::disk::{OwnFolder, metadata_if_present, sync_folder};
use crate::model::{FileStep, StoredPath, sha256_of};
use crate::runners::free_bytes;

const INDEX: &str = "index.json";
pub const DATA: &str = "data";
/// Room that a backup must leave for the journal and the reports.
const HEADROOM: u64 = 64 << 10;
/// About this much waits for the disk at once, so that a stop never waits long for it.
const UNSYNCED_COST: u64 = 256 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub path: StoredPath,
    /// The hash of the backup's index. There is none if the path was absent.
    pub index_sha256: Option<String>,
    /// The folders above an absent path that were absent too, innermost first.
    #[serde(default)]
    pub absent_parents: Vec<StoredPath>,
    #[serde(default)]
    pub detail: Detail,
    /// The folders above it that were there, outermost first.
    #[serde(default)]
    pub parents: Vec<(StoredPath, Attributes)>,
    /// Where its volume was mounted, once for each mount that was stacked there.
    pub mounted_at: Option<Vec<StoredPath>>,
    /// What a restore displaces there is not kept.
    #[serde(default)]
    pub discards: bool,
    /// As a file's time is given: seconds and nanoseconds.
    pub saved_at: Option<(i64, u32)>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unsaved {
    /// Something about the resource itself.
    #[error("{0}")]
    Resource(String),
    /// Something about the place of the backup.
    #[error(transparent)]
    Backup(#[from] anyhow::Error),
}

/// A tree that is listed, and about to be saved.
pub struct Listed {
    root: PathBuf,
    inventory: Inventory,
    first_names: Vec<usize>,
}

struct Copied {
    position: usize,
    sha256: String,
    packed: Option<Packed>,
}

/// No file that is written from now on has an earlier time, though the clock of files moves in steps.
fn file_time_now() -> (i64, u32) {
    const CLOCK_STEP: std::time::Duration = std::time::Duration::from_millis(20);
    let time = filetime::FileTime::from_system_time(std::time::SystemTime::now() - CLOCK_STEP);
    (time.unix_seconds(), time.nanoseconds())
}

fn unreadable(path: &Path, why: impl std::fmt::Display) -> Unsaved {
    Unsaved::Resource(format!(
        "cannot read {}: {why}. Make it readable, or name a resource without it",
        path.display()
    ))
}

impl Listed {
    pub fn at(root: &Path, effort: &Effort) -> Result<Self, Unsaved> {
        let listed = inventory::list(root, Detail::Full, ClosedFolders::Leave, effort);
        let inventory = listed.map_err(|error| unreadable(root, error))?;
        match inventory
            .iter()
            .find_map(|(relative, item)| Some((relative, item.unreadable.as_ref()?)))
        {
            Some((relative, why)) => Err(unreadable(&within(root, relative), why)),
            None => Ok(Self {
                root: root.to_owned(),
                first_names: inventory::first_names(&inventory),
                inventory,
            }),
        }
    }

    /// The bytes that its backup takes.
    pub fn room_needed(&self) -> u64 {
        const INDEX_ENTRY: u64 = 400;
        let items = self
            .inventory
            .values()
            .enumerate()
            .filter(|(position, _)| self.first_names[*position] == *position);
        let room = |item: &Item| {
            if item.is_folder() {
                BLOCK
            } else {
                item.stored_size().next_multiple_of(BLOCK)
            }
        };
        items.map(|(_, item)| room(item) + INDEX_ENTRY).sum()
    }

    pub fn fits_in(&self, folder: &Path) -> bool {
        self.inventory.is_empty()
            || free_bytes(folder).is_ok_and(|free| free >= self.room_needed() + HEADROOM)
    }

    /// Copies it into `backup`, and makes the copy durable.
    pub fn save(mut self, backup: &Path, effort: &Effort) -> Result<Snapshot, Unsaved> {
        let index_sha256 = if self.inventory.is_empty() {
            None
        } else {
            Some(self.copy_to(backup, effort)?)
        };
        let is_absent = |parent: &&Path| matches!(metadata_if_present(parent), Ok(None));
        let (absent, present): (Vec<&Path>, Vec<&Path>) =
            self.root.ancestors().skip(1).partition(is_absent);
        let described = |parent: &Path| {
            Some((
                StoredPath::of(parent),
                Item::of(parent, Detail::Full).ok()?.attributes,
            ))
        };
        Ok(Snapshot {
            path: StoredPath::of(&self.root),
            index_sha256,
            absent_parents: absent.into_iter().map(StoredPath::of).collect(),
            detail: Detail::Full,
            parents: present.into_iter().rev().filter_map(described).collect(),
            mounted_at: tree::mounted_at(&self.root).ok(),
            discards: false,
            saved_at: Some(file_time_now()),
        })
    }

    /// Gives the hash of the index.
    fn copy_to(&mut self, backup: &Path, effort: &Effort) -> Result<String, Unsaved> {
        let unwritten = || format!("cannot write the backup {}", backup.display());
        let (shelf, data) = (backup.parent().unwrap_or(backup), backup.join(DATA));
        let flushing = Flushing::for_count(self.inventory.len());
        tree::remove(backup)?;
        fs::create_dir_all(shelf)
            .and_then(|()| os::create_private_folder(backup))
            .with_context(unwritten)?;
        let mut folders = vec![backup.to_owned()];
        let mut files = Vec::new();
        for (position, (relative, item)) in self.inventory.iter().enumerate() {
            if item.is_folder() {
                let folder = within(&data, relative);
                fs::create_dir(&folder)
                    .and_then(|()| effort.advance(0))
                    .with_context(unwritten)?;
                folders.push(folder);
            } else if item.is_file() && self.first_names[position] == position {
                files.push(position);
            }
        }
        self.copy_files(&files, backup, flushing, effort)?;
        self.add_other_names(&data);
        flushing.after_all(&folders).with_context(unwritten)?;
        let entries = Vec::from_iter(
            self.inventory
                .iter()
                .map(|(relative, item)| (Name::of(relative), item)),
        );
        let index = serde_json::to_vec(&entries).with_context(unwritten)?;
        OwnFolder::at(backup).write(INDEX, |file| file.write_all(&index))?;
        shelf
            .ancestors()
            .take(2)
            .try_for_each(sync_folder)
            .with_context(unwritten)?;
        Ok(sha256_of(index))
    }

    /// Gives each file its hash and its place.
    fn copy_files(
        &mut self,
        files: &[usize],
        backup: &Path,
        flushing: Flushing,
        effort: &Effort,
    ) -> Result<(), Unsaved> {
        let data = backup.join(DATA);
        effort.begin(
            FileStep::Copying,
            files
                .iter()
                .map(|position| self.inventory[*position].cost())
                .sum(),
        );
        let is_packing = files.len() > packs::MOST_UNPACKED;
        let (small, plain): (Vec<usize>, Vec<usize>) = files
            .iter()
            .partition(|position| is_packing && packs::is_small(&self.inventory[**position]));
        let mut batches = Vec::from_iter(
            small
                .chunks(packs::FILES_IN_PACK)
                .enumerate()
                .map(|(number, files)| (Some(number), files)),
        );
        batches.extend(plain.chunks(1).map(|file| (None, file)));
        let mut rest = batches.as_slice();
        while !rest.is_empty() {
            let mut unsynced = 0;
            let count = rest.iter().take_while(|(_, files)| {
                let cost: u64 = files
                    .iter()
                    .map(|position| self.inventory[*position].cost())
                    .sum();
                let before = unsynced;
                unsynced += cost;
                before < UNSYNCED_COST
            });
            let (now, later) = rest.split_at(count.count());
            let copied = in_parallel(now, |(pack, files)| match pack {
                Some(number) => self.pack_files(*number, files, backup, flushing, effort),
                None => files
                    .iter()
                    .map(|position| self.copy_file(*position, &data, flushing, effort))
                    .collect(),
            });
            let copied = copied.into_iter().collect::<Result<Vec<_>, _>>()?;
            for Copied {
                position,
                sha256,
                packed,
            } in copied.into_iter().flatten()
            {
                self.inventory[position].content = Content::File {
                    sha256: Some(sha256),
                };
                self.inventory[position].packed = packed;
            }
            if flushing == Flushing::WholeVolume && !later.is_empty() {
                flushing
                    .after_all([backup])
                    .context("cannot write the backup to the disk")?;
            }
            rest = later;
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
        effort.advance(ENTRY_COST).map_err(anyhow::Error::from)?;
        let mut source = os::open_to_read(&path).map_err(|error| unreadable(&path, error))?;
        let copied = copy(&mut source, relative, item).map_err(|error| match error.kind() {
            io::ErrorKind::StorageFull
            | io::ErrorKind::QuotaExceeded
            | io::ErrorKind::FileTooLarge => {
                anyhow!("cannot write the backup of {}: {error}", path.display()).into()
            }
            _ => Unsaved::Resource(format!("cannot copy {}: {error}", path.display())),
        })?;
        let now = source
            .metadata()
            .map_err(|error| unreadable(&path, error))?;
        let modified = filetime::FileTime::from_last_modification_time(&now);
        if now.len() != item.size
            || (modified.unix_seconds(), modified.nanoseconds()) != item.modified
        {
            let why = format!(
                "{} changed while it was copied. Stop what is writing to it",
                path.display()
            );
            return Err(Unsaved::Resource(why));
        }
        Ok(copied)
    }

    fn copy_file(
        &self,
        position: usize,
        data: &Path,
        flushing: Flushing,
        effort: &Effort,
    ) -> Result<Copied, Unsaved> {
        self.read_file(position, effort, |source, relative, item| {
            let mut copy = os::create_private_file(&within(data, relative))?;
            let sha256 = bytes::pass(source, item, Detail::Full, Some(&mut copy), effort)?;
            flushing.after_file(&copy).map(|()| Copied {
                position,
                sha256,
                packed: None,
            })
        })
    }

    fn pack_files(
        &self,
        number: usize,
        positions: &[usize],
        backup: &Path,
        flushing: Flushing,
        effort: &Effort,
    ) -> Result<Vec<Copied>, Unsaved> {
        let unwritten = || format!("cannot write the backup {}", backup.display());
        let mut pack = Pack::create(backup, number).with_context(unwritten)?;
        let mut bytes = Vec::new();
        let add = |position: &usize| {
            self.read_file(*position, effort, |source, relative, _| {
                bytes.clear();
                // Through `take`, which spares two calls to ask for the size.
                source.take(u64::MAX).read_to_end(&mut bytes)?;
                effort.advance(bytes.len() as u64)?;
                let packed = Some(pack.add(&Path::new(DATA).join(relative), &bytes)?);
                Ok(Copied {
                    position: *position,
                    sha256: sha256_of(&bytes),
                    packed,
                })
            })
        };
        let copied = positions.iter().map(add).collect::<Result<_, _>>()?;
        pack.finish()
            .and_then(|file| flushing.after_file(&file))
            .with_context(unwritten)?;
        Ok(copied)
    }

    /// Gives further names of a file its hash, and adds them and the links to the copy.
    fn add_other_names(&mut self, data: &Path) {
        for (position, first) in self.first_names.iter().copied().enumerate() {
            let copy_of = |position| {
                self.inventory
                    .get_index(position)
                    .map(|(relative, _)| within(data, relative))
            };
            // A restore goes by the index. These only complete the copy for a person who has to use it.
            let _ = match &self.inventory[position].content {
                Content::Link { target } => {
                    copy_of(position).map(|link| os::create_link(target.path(), &link))
                }
                _ if first != position => copy_of(first)
                    .zip(copy_of(position))
                    .map(|(from, to)| fs::hard_link(from, to)),
                _ => None,
            };
            if first != position {
                self.inventory[position].content = self.inventory[first].content.clone();
                self.inventory[position].packed = self.inventory[first].packed;
            }
        }
    }
}

impl Snapshot {
    pub fn read_index(&self, backup: &Path) -> Result<Inventory> {
        let Some(sha256) = &self.index_sha256 else {
            return Ok(Inventory::new());
        };
        let index = fs::read(backup.join(INDEX))
            .ok()
            .filter(|index| sha256_of(index) == *sha256);
        let index = index.with_context(|| damaged(&backup.join(INDEX)))?;
        let items: Vec<(Name, Item)> = serde_json::from_slice(&index)?;
        Ok(items
            .into_iter()
            .map(|(name, item)| (name.path().to_owned(), item))
            .collect())
    }
}

/// Something did not come back because of its backup, so copying that by hand is no way out.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DamagedBackup(pub String);

pub fn damaged(file: &Path) -> DamagedBackup {
    let file = file.display();
    DamagedBackup(format!(
        "the backup {file} is damaged (its hash differs, or it is missing), so it replaced nothing"
    ))
}
