//! What is known of one entry in a tree of files. A backup's index stores these types.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use filetime::FileTime;
use serde::{Deserialize, Serialize};

use super::effort::ENTRY_COST;

/// Data and holes are told apart in steps of this size.
pub const BLOCK: u64 = 4096;

/// A file's time, as seconds and nanoseconds since 1970.
pub type Moment = (i64, u32);

pub fn moment_of(time: FileTime) -> Moment {
    (time.unix_seconds(), time.nanoseconds())
}

/// How much of a tree was looked at. What was saved with less is compared with as little.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    /// No extended attributes and no kinds of special file, and every hash is a plain SHA-256.
    #[default]
    Basic,
    Full,
}

/// A file's extended attributes, as values in hexadecimal by name. Access lists and capabilities
/// are among them.
pub type ExtendedAttributes = BTreeMap<String, String>;

/// Who owns an entry, and what may be done with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attributes {
    /// Permission bits, or on Windows the file's attributes.
    pub mode: u32,
    /// The user and the group.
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

impl Name {
    pub fn of(path: &Path) -> Self {
        match path.to_str() {
            Some(text) => Self::Text(text.to_owned()),
            None => Self::Raw(path.into()),
        }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Text(text) => Path::new(text),
            Self::Raw(raw) => Path::new(raw),
        }
    }
}

/// The kind of an entry, with what tells it from another of that kind.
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
    /// It is neither saved nor touched. In an index of [`Detail::Basic`], pipes, sockets and
    /// devices count as this too.
    #[serde(rename = "special")]
    MountPoint,
    /// Nothing is known of it but its name.
    #[default]
    Unknown,
}

impl Content {
    /// A file that has been read, and has this hash.
    pub fn file(sha256: String) -> Self {
        Self::File {
            sha256: Some(sha256),
        }
    }
}

/// What tells a file from another that has since been given its number on the volume.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    pub device: u64,
    /// How many names it has, in the tree and outside it.
    pub names: u64,
    pub born: Option<Moment>,
}

/// The place of a small file's bytes in the packs of a backup.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Packed {
    pub pack: usize,
    pub offset: u64,
    pub length: u64,
}

/// One entry of a tree, as it was when it was looked at.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub content: Content,
    pub attributes: Attributes,
    pub size: u64,
    pub modified: Moment,
    /// Its number on its volume.
    pub identity: Option<u64>,
    pub lineage: Option<Lineage>,
    /// For a file with holes, where each run of data starts and ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extents: Option<Vec<(u64, u64)>>,
    /// In a backup's index, for a file that is not in the plain copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packed: Option<Packed>,
    /// The system's reason why its bytes, its entries or its attributes could not be read.
    #[serde(skip)]
    pub unreadable: Option<String>,
}

impl Item {
    pub fn is_file(&self) -> bool {
        matches!(self.content, Content::File { .. })
    }

    pub fn is_folder(&self) -> bool {
        self.content == Content::Folder
    }

    pub fn is_mount_point(&self) -> bool {
        self.content == Content::MountPoint
    }

    /// When it was made, if the system tells.
    pub fn born(&self) -> Option<Moment> {
        self.lineage?.born
    }

    /// The bytes that a copy takes.
    pub fn stored_size(&self) -> u64 {
        match &self.extents {
            Some(extents) => extents.iter().map(|(start, end)| end - start).sum(),
            None => self.size,
        }
    }

    /// What it counts for in the progress of a save or a restore.
    pub fn cost(&self) -> u64 {
        self.stored_size() + ENTRY_COST
    }
}
