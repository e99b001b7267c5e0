//! What a tree of files holds, found never through a link and never across a mount point.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use filetime::FileTime;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::effort::{ENTRY_COST, Effort, in_parallel};
use super::packs::Packed;
use super::tree::{mount_points_under, within};
use super::{bytes, os};
use crate::disk::metadata_if_present;
use crate::model::FileStep;

/// How much was looked at. What was saved with less is compared with as little.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    /// No extended attributes and no kinds of special file, and every hash is a plain SHA-256.
    #[default]
    Basic,
    Full,
}

/// Values in hexadecimal, by name. Access lists and capabilities are among them.
pub type ExtendedAttributes = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attributes {
    /// Permission bits, or on Windows the file's attributes.
    pub mode: u32,
    pub owner: Option<(u32, u32)>,
    /// `None` where they were not looked at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extended: Option<ExtendedAttributes>,
}

/// A path in a backup's index. Nearly all are text, and the others must survive too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Name {
    Text(String),
    Raw(OsString),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Folder,
    File {
        /// `None` until it has been read.
        sha256: Option<String>,
    },
    Link {
        target: Name,
    },
    Pipe,
    Socket,
    Device {
        is_block: bool,
        number: u64,
    },
    /// Neither saved nor touched. In an index of [`Detail::Basic`], pipes, sockets and devices count as this too.
    #[serde(rename = "special")]
    MountPoint,
    /// Nothing is known of it but its name.
    #[default]
    Unknown,
}

/// With an item's `identity`, what tells a file from another that has been given its number since.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    pub device: u64,
    /// How many names it has, in the tree and outside it.
    pub names: u64,
    pub born: Option<(i64, u32)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub content: Content,
    pub attributes: Attributes,
    pub size: u64,
    pub modified: (i64, u32),
    /// Its number on its volume.
    pub identity: Option<u64>,
    pub lineage: Option<Lineage>,
    /// For a file with holes, where each run of data starts and ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extents: Option<Vec<(u64, u64)>>,
    /// In a backup's index, for a file that is not in the plain copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packed: Option<Packed>,
    /// Why its bytes, its entries or its attributes could not be read.
    #[serde(skip)]
    pub unreadable: Option<String>,
}

/// Items by their paths within the tree, parents first. The root's path is empty; an absent tree has no items.
pub type Inventory = IndexMap<PathBuf, Item>;

impl Name {
    pub fn of(path: &Path) -> Self {
        path.to_str().map_or_else(
            || Self::Raw(path.into()),
            |text| Self::Text(text.to_owned()),
        )
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Text(text) => Path::new(text),
            Self::Raw(raw) => Path::new(raw),
        }
    }
}

impl Item {
    /// Looks at one entry, and reads neither a file's bytes nor a folder's entries.
    pub fn of(path: &Path, detail: Detail) -> io::Result<Self> {
        let metadata = fs::symlink_metadata(path)?;
        let content = match metadata.file_type() {
            kind if kind.is_symlink() => Content::Link {
                target: Name::of(&fs::read_link(path)?),
            },
            kind if kind.is_dir() => Content::Folder,
            kind if kind.is_file() => Content::File { sha256: None },
            _ => os::special_content(&metadata),
        };
        let modified = FileTime::from_last_modification_time(&metadata);
        let (identity, lineage) = os::identify(path, &metadata).unzip();
        let mut item = Self {
            content,
            attributes: os::attributes(&metadata),
            size: if metadata.is_file() {
                metadata.len()
            } else {
                0
            },
            modified: (modified.unix_seconds(), modified.nanoseconds()),
            identity,
            lineage,
            extents: os::extents(path, &metadata),
            ..Self::default()
        };
        match (detail == Detail::Full)
            .then(|| os::extended_attributes(path))
            .transpose()
        {
            Ok(extended) => item.attributes.extended = extended,
            Err(error) => item.unreadable = Some(error.to_string()),
        }
        Ok(item)
    }

    pub fn is_file(&self) -> bool {
        matches!(self.content, Content::File { .. })
    }

    pub fn is_folder(&self) -> bool {
        self.content == Content::Folder
    }

    /// The bytes that a copy takes.
    pub fn stored_size(&self) -> u64 {
        self.extents.as_ref().map_or(self.size, |extents| {
            extents.iter().map(|(start, end)| end - start).sum()
        })
    }

    pub fn cost(&self) -> u64 {
        self.stored_size() + ENTRY_COST
    }
}

/// What to do about a folder that its own mode closes to its owner.
#[derive(Clone, Copy, PartialEq)]
pub enum ClosedFolders {
    Leave,
    /// Only a restore may, as it sets every mode afterwards.
    Open,
}

/// Every name under `root`, each with the error in listing it if it is a folder that cannot be listed.
fn names_under(
    root: &Path,
    mounts: &[PathBuf],
    closed: ClosedFolders,
    effort: &Effort,
) -> io::Result<Vec<(PathBuf, Option<io::Error>)>> {
    let Some(metadata) = metadata_if_present(root)? else {
        return Ok(Vec::new());
    };
    let mut names = vec![(PathBuf::new(), None)];
    let mut folders = Vec::from_iter(metadata.is_dir().then_some(0));
    while let Some(position) = folders.pop() {
        let relative = names[position].0.clone();
        let folder = within(root, &relative);
        if closed == ClosedFolders::Open {
            // If the folder is another user's, the change that needs it says so.
            let _ = os::unlock(&folder);
        }
        let mut list = || {
            for entry in fs::read_dir(&folder)? {
                let entry = entry?;
                if entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && !mounts.contains(&entry.path())
                {
                    folders.push(names.len());
                }
                names.push((relative.join(entry.file_name()), None));
                effort.advance(0)?;
            }
            Ok(())
        };
        names[position].1 = list().err();
        effort.advance(0)?;
    }
    Ok(names)
}

/// Lists a tree without reading any file. An entry that cannot be read is marked, and hides none beside it.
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
    let items = in_parallel(&names, |(relative, unlisted)| {
        effort.advance(1)?;
        let path = within(root, relative);
        let unknown = |error: io::Error| Item {
            unreadable: Some(error.to_string()),
            ..Item::default()
        };
        let mut item = Item::of(&path, detail).unwrap_or_else(unknown);
        if path != root && mounts.contains(&path) {
            item = Item {
                content: Content::MountPoint,
                size: 0,
                extents: None,
                unreadable: None,
                ..item
            };
        }
        item.unreadable = item
            .unreadable
            .or(unlisted.as_ref().map(io::Error::to_string));
        Ok(item)
    });
    names
        .into_iter()
        .zip(items)
        .map(|((relative, _), item)| item.map(|item| (relative, item)))
        .collect()
}

/// Reads the chosen files, and gives each its hash or marks it as unreadable.
pub fn hash_files(
    root: &Path,
    inventory: &mut Inventory,
    detail: Detail,
    is_chosen: impl Fn(&Path, &Item) -> bool,
    effort: &Effort,
) -> io::Result<()> {
    let mut files = Vec::from_iter(
        inventory
            .iter_mut()
            .filter(|(path, item)| item.is_file() && is_chosen(path, item)),
    );
    effort.begin(
        FileStep::Reading,
        files.iter().map(|(_, item)| item.cost()).sum(),
    );
    let hashes = in_parallel(&files, |(relative, item)| {
        effort.advance(ENTRY_COST)?;
        bytes::hash(&within(root, relative), item, detail, effort)
    });
    for ((_, item), hash) in files.iter_mut().zip(hashes) {
        match hash {
            Ok(sha256) => {
                item.content = Content::File {
                    sha256: Some(sha256),
                }
            }
            Err(error) => item.unreadable = Some(error.to_string()),
        }
    }
    effort.advance(0)
}

/// For each item, the position of the first that is another name for the same file, or else its own.
pub fn first_names(inventory: &Inventory) -> Vec<usize> {
    let mut first = std::collections::HashMap::new();
    let first_of = |(position, item): (usize, &Item)| {
        let may_be_shared = item.lineage.is_none_or(|lineage| lineage.names > 1);
        let is_plain = !matches!(item.content, Content::Folder | Content::MountPoint);
        match item.identity.filter(|_| is_plain && may_be_shared) {
            // Without a lineage there is no device, so the size and time must tell two subvolumes apart.
            Some(identity) => {
                let key = (
                    identity,
                    item.lineage.map(|lineage| lineage.device),
                    item.size,
                    item.modified,
                );
                *first.entry(key).or_insert(position)
            }
            None => position,
        }
    };
    inventory.values().enumerate().map(first_of).collect()
}
