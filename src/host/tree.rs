//! Lists and removes trees of files, never through a link and never across a mount point.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use filetime::FileTime;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{digest, os};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attributes {
    /// Permission bits, or on Windows the file's attributes.
    pub mode: u32,
    pub owner: Option<(u32, u32)>,
}

/// A path in a JSON file. Nearly all are text, and the others must survive too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Name {
    Text(String),
    Raw(OsString),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Folder,
    File {
        sha256: String,
    },
    Link {
        target: Name,
    },
    /// A device, socket, pipe or mount point. It is neither saved nor touched.
    Special,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub content: Content,
    pub attributes: Attributes,
    pub size: u64,
    pub modified: (i64, u32),
    pub identity: Option<u64>,
}

/// Items by their paths within the tree, parents first. The root's path is empty; an absent tree has no items.
pub type Inventory = BTreeMap<PathBuf, Item>;

impl Name {
    pub fn of(path: &Path) -> Self {
        path.to_str().map_or_else(|| Self::Raw(path.into()), |text| Self::Text(text.to_owned()))
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Text(text) => Path::new(text),
            Self::Raw(raw) => Path::new(raw),
        }
    }
}

/// Joins without adding a separator for the root's empty path, which would turn a file into a missing folder.
pub fn within(root: &Path, relative: &Path) -> PathBuf {
    if relative.as_os_str().is_empty() { root.to_owned() } else { root.join(relative) }
}

pub fn metadata_if_present(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        metadata => metadata.map(Some),
    }
}

/// The path with the links among its parents resolved, as far as they exist.
pub fn with_real_parents(path: &Path) -> PathBuf {
    let real = |ancestor: &Path| Some(fs::canonicalize(ancestor).ok()?.join(path.strip_prefix(ancestor).ok()?));
    let ancestors = path.ancestors().skip(usize::from(path.file_name().is_some()));
    ancestors.filter_map(real).next().unwrap_or_else(|| path.to_owned()).components().collect()
}

/// A path, and if it is a link, each path that it leads through.
pub fn link_chain(path: &Path) -> Vec<PathBuf> {
    let follow = |link: &PathBuf| Some(with_real_parents(&link.parent()?.join(fs::read_link(link).ok()?)));
    std::iter::successors(Some(with_real_parents(path)), follow).take(40).collect()
}

pub fn mount_points_under(root: &Path) -> io::Result<Vec<PathBuf>> {
    let root = with_real_parents(root);
    Ok(os::mounts()?.into_iter().map(|(point, _)| point).filter(|point| point.starts_with(&root)).collect())
}

pub fn content_of(path: &Path, metadata: &Metadata) -> io::Result<Content> {
    Ok(match metadata.file_type() {
        kind if kind.is_symlink() => Content::Link { target: Name::of(&fs::read_link(path)?) },
        kind if kind.is_dir() => Content::Folder,
        kind if kind.is_file() => Content::File { sha256: digest::of_file(path)? },
        _ => Content::Special,
    })
}

pub fn take_inventory(root: &Path) -> Result<Inventory> {
    let mut inventory = Inventory::new();
    if metadata_if_present(root).with_context(|| format!("cannot read {}", root.display()))?.is_none() {
        return Ok(inventory);
    }
    let mounts = mount_points_under(root)?;
    let mut entries = WalkDir::new(root).follow_root_links(false).into_iter();
    while let Some(entry) = entries.next().transpose()? {
        let metadata = entry.metadata()?;
        let is_mount = entry.depth() > 0 && mounts.iter().any(|point| point == entry.path());
        if is_mount && metadata.is_dir() {
            entries.skip_current_dir();
        }
        let content = if is_mount { Ok(Content::Special) } else { content_of(entry.path(), &metadata) };
        let modified = FileTime::from_last_modification_time(&metadata);
        let item = Item {
            content: content.with_context(|| format!("cannot read {}", entry.path().display()))?,
            attributes: os::attributes(&metadata),
            size: if metadata.is_file() { metadata.len() } else { 0 },
            modified: (modified.unix_seconds(), modified.nanoseconds()),
            identity: os::file_identity(&metadata),
        };
        inventory.insert(entry.path().strip_prefix(root)?.to_owned(), item);
    }
    Ok(inventory)
}

/// After a failed unmount, going on would destroy the mounted data.
pub fn refuse_mounted(root: &Path) -> Result<()> {
    if let Some(point) = mount_points_under(root)?.last() {
        bail!("{} is still mounted, so nothing was removed. Unmount it", point.display());
    }
    Ok(())
}

/// Removes a file, a link or a whole folder, if it is there.
pub fn remove(root: &Path) -> Result<()> {
    let Some(metadata) = metadata_if_present(root)? else { return Ok(()) };
    refuse_mounted(root)?;
    let remove = || match metadata.is_dir() || (cfg!(windows) && root.is_dir()) {
        true => fs::remove_dir_all(root),
        false => fs::remove_file(root),
    };
    remove()
        .or_else(|_| unlock_all(root).and_then(|()| remove()))
        .with_context(|| format!("cannot remove {}", root.display()))
}

fn unlock_all(path: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(path)?;
    // On Unix a file's own mode is no obstacle, and it may be shared with a hard link elsewhere.
    if metadata.is_dir() || cfg!(windows) {
        os::unlock(path, &metadata)?;
    }
    if metadata.is_dir() { fs::read_dir(path)?.try_for_each(|entry| unlock_all(&entry?.path())) } else { Ok(()) }
}
