//! What the home of a build holds, in a form that does not depend on where that home lies.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
use filetime::FileTime;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::host::item::{Moment, moment_of};
use crate::host::os;
use crate::host::stamp::Stamp;
use crate::model::{StoredPath, sha256_of};
use crate::runners::link_note::LINKS;

pub const CHUNK_BYTES: u64 = 1 << 18;
const EXECUTABLE: u32 = 0o100;
/// The files that say which commit a repository is at, and what its commits are called.
const REFERENCES: [&str; 4] = ["HEAD", "packed-refs", "refs", "shallow"];

/// The entries of a home, each named from there. A folder comes before what it holds.
pub type Inventory = BTreeMap<StoredPath, Entry>;

/// The kinds of entry that a build can be made of.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Link,
    Folder,
    /// The `.git` of a copy, which counts as one file.
    Repository,
}

/// The bytes of a file or the target of a link, with the path of the home cut out.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Content {
    digest: String,
    /// The offsets at which the path stands.
    pub places: Vec<u64>,
}

/// One file, link or folder of a home.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    pub content: Content,
    pub is_executable: bool,
    pub modified: Moment,
    /// While this stays the same, the content need not be read again.
    pub stamp: Stamp,
}

impl Content {
    fn of(mut stream: impl Read, home: &Path) -> io::Result<Self> {
        let path = home.as_os_str().as_encoded_bytes();
        let finder = Finder::new(path);
        let mut digest = Sha256::new();
        let mut places = Vec::new();
        let mut window = Vec::new();
        let mut offset = 0;
        loop {
            let added = stream.by_ref().take(CHUNK_BYTES).read_to_end(&mut window)?;
            let mut done = 0;
            for place in finder.find_iter(&window) {
                digest.update(&window[done..place]);
                places.push(offset + place as u64);
                done = place + path.len();
            }
            if added == 0 {
                digest.update(&window[done..]);
                let digest = hex::encode(digest.finalize());
                return Ok(Self { digest, places });
            }

            // The path may begin in the last bytes, and go on in the next chunk.
            let settled = window.len().saturating_sub(path.len() - 1).max(done);
            digest.update(&window[done..settled]);
            window.drain(..settled);
            offset += settled as u64;
        }
    }

    /// Makes the content differ whenever this text does.
    pub fn add(&mut self, text: &str) {
        self.digest = sha256_of(format!("{}{text}", self.digest));
    }

    fn of_references(repository: &Path, home: &Path) -> io::Result<Self> {
        let mut listing = Vec::new();
        for name in REFERENCES {
            let walk = WalkDir::new(repository.join(name)).sort_by_file_name();
            for file in walk.into_iter().flatten() {
                if file.file_type().is_file() {
                    let name = file.path().strip_prefix(repository).unwrap_or(file.path());
                    listing.extend(name.as_os_str().as_encoded_bytes());
                    listing.extend(fs::read(file.path())?);
                }
            }
        }
        Self::of(listing.as_slice(), home)
    }
}

impl Kind {
    /// There is none for a pipe, a socket or a device.
    fn of(metadata: &Metadata) -> Option<Self> {
        if metadata.is_file() {
            return Some(Self::File);
        }
        if metadata.is_symlink() {
            return Some(Self::Link);
        }
        metadata.is_dir().then_some(Self::Folder)
    }
}

/// It holds of every link.
pub fn is_executable(metadata: &Metadata) -> bool {
    os::attributes(metadata).mode & EXECUTABLE != 0
}

impl Entry {
    /// Looks at a path whose files call their home `home`. `known` spares reading it again.
    pub fn at(path: &Path, home: &Path, known: Option<&Self>) -> io::Result<Option<Self>> {
        let metadata = path.symlink_metadata()?;
        let Some(kind) = Kind::of(&metadata) else {
            return Ok(None);
        };

        let stamp = os::stamp(&metadata);
        let content = match (known, kind) {
            (_, Kind::Folder | Kind::Repository) => Content::default(),
            (Some(known), _) if known.stamp == stamp => known.content.clone(),
            (_, Kind::File) => Content::of(os::open_to_read(path)?, home)?,
            (_, Kind::Link) => {
                let target = fs::read_link(path)?;
                Content::of(target.as_os_str().as_encoded_bytes(), home)?
            }
        };
        Ok(Some(Self {
            kind,
            content,
            is_executable: is_executable(&metadata),
            modified: moment_of(FileTime::from_last_modification_time(&metadata)),
            stamp,
        }))
    }

    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    pub fn has_content_of(&self, other: &Self) -> bool {
        self.kind == other.kind && self.content == other.content
    }

    /// Whether a program that does not open it would take it for the other, but for its time.
    pub fn looks_like(&self, other: &Self) -> bool {
        let is_empty = |entry: &Self| entry.stamp.length == 0;
        match self.kind {
            Kind::File if self.is_executable != other.is_executable => false,
            Kind::File => other.kind == Kind::File && is_empty(self) == is_empty(other),
            Kind::Link => self.has_content_of(other),
            Kind::Folder | Kind::Repository => self.kind == other.kind,
        }
    }

    /// Takes the stamp that benchgate's own change of the path has left.
    pub fn restamp(&mut self, path: &Path) -> io::Result<()> {
        self.stamp = os::stamp(&path.symlink_metadata()?);
        Ok(())
    }

    pub fn time(&self) -> FileTime {
        FileTime::from_unix_time(self.modified.0, self.modified.1)
    }
}

/// Lists a home that no build has touched yet, and that lay at `first_home` when it was filled.
pub fn of_sources(home: &Path, first_home: &Path) -> Result<Inventory> {
    let is_repository = |name: &Path| name.ends_with(".git");
    list(home, first_home, |_| None, is_repository)
}

/// Lists a home, given what is known of its entries from before its build.
pub fn after_build<'a>(
    home: &Path,
    known: impl Fn(&Path) -> Option<&'a Entry>,
) -> Result<Inventory> {
    let is_repository =
        |name: &Path| known(name).is_some_and(|entry| entry.kind == Kind::Repository);
    list(home, home, &known, is_repository)
}

fn list<'a>(
    home: &Path,
    called: &Path,
    known: impl Fn(&Path) -> Option<&'a Entry>,
    is_repository: impl Fn(&Path) -> bool,
) -> Result<Inventory> {
    let mut inventory = Inventory::new();
    let walk = WalkDir::new(home).min_depth(1).into_iter();
    let mut walk = walk.filter_entry(|entry| entry.depth() > 1 || entry.file_name() != LINKS);
    while let Some(found) = walk.next() {
        let path = found?.into_path();
        let name = path.strip_prefix(home)?;
        let entry = Entry::at(&path, called, known(name));
        let Some(mut entry) = entry.with_context(|| format!("cannot read {}", path.display()))?
        else {
            continue;
        };

        if entry.is_folder() && is_repository(name) {
            walk.skip_current_dir();
            entry.kind = Kind::Repository;
            entry.content = match known(name) {
                Some(known) => known.content.clone(),
                None => Content::of_references(&path, home)?,
            };
        }
        inventory.insert(StoredPath::of(name), entry);
    }
    Ok(inventory)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_of_a_home_is_found_across_the_edge_of_a_chunk() {
        let content = |home: &str, before: usize| {
            let text = format!("{}{home}{home}/x", "-".repeat(before));
            Content::of(text.as_bytes(), Path::new(home)).unwrap()
        };
        let edge = CHUNK_BYTES as usize;
        for before in [0, edge - 13, edge - 7, edge - 6, edge - 5, edge - 1, edge] {
            let at_home = content("/a/one", before);
            assert_eq!(at_home.places, [before as u64, before as u64 + 6]);
            assert!(at_home == content("/a/two", before));
            assert_ne!(at_home.digest, content("/a/one", before + 1).digest);
        }
    }
}
