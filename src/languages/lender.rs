//! Puts files, links and folders beside the sources of a copy, and keeps the record of them.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::ledger::{Ledger, time_of_borrowed_builds};
use super::place::Place;
use crate::disk::OwnFolder;
use crate::host::create_link;
use crate::host::git::Git;
use crate::model::{StoredPath, os_string, text_of};
use crate::runners::Launcher;

/// Furnishes one copy. The paths that it takes are absolute, and those of the side lie in its home.
pub struct Lender<'a> {
    pub place: &'a Place,
    /// The way to ask a toolchain something.
    pub launcher: &'a mut Launcher,
    /// The files that the copy's revision tracks, from its top.
    pub tracked: BTreeSet<PathBuf>,
    home: OwnFolder,

    ledger: Ledger,
}

impl<'a> Lender<'a> {
    pub fn to(place: &'a Place, launcher: &'a mut Launcher) -> Result<Self> {
        let tracked = Git::new(launcher).tracked_files(&place.top)?;
        Ok(Self {
            place,
            launcher,
            tracked,
            home: place.home_folder(),

            ledger: Ledger::default(),
        })
    }

    /// The path from the side's home.
    fn name_of<'p>(&self, path: &'p Path) -> Result<&'p Path> {
        Ok(path.strip_prefix(self.place.home())?)
    }

    /// Whether the revision has a file at this path, under it, or in place of a folder above it.
    fn is_of_revision(&self, path: &Path) -> bool {
        let Ok(way) = path.strip_prefix(&self.place.top) else {
            return false;
        };
        let next = self.tracked.range(way.to_owned()..).next();
        next.is_some_and(|file| file.starts_with(way))
            || way.ancestors().any(|above| self.tracked.contains(above))
    }

    /// Takes a path for something that is lent. The result is false if the revision has it.
    pub fn claim(&mut self, path: &Path) -> Result<bool> {
        if self.is_of_revision(path) {
            return Ok(false);
        }
        self.ledger.entries.insert(text_of(self.name_of(path)?));
        Ok(true)
    }

    /// Like [`Self::claim`], for a folder that is to be a copy of another.
    pub fn claim_for_copy(&mut self, original: &Path, folder: &Path) -> Result<bool> {
        if !self.claim(folder)? {
            return Ok(false);
        }
        let name = text_of(self.name_of(folder)?);
        self.ledger.originals.insert(name, StoredPath::of(original));
        Ok(true)
    }

    pub fn make_folder(&self, path: &Path) -> Result<()> {
        self.home.make_way_for_folder(self.name_of(path)?).map(drop)
    }

    /// Copies a file with its time, by which Python and others judge what they have compiled.
    pub fn copy(&self, original: &Path, found: &Metadata, path: &Path) -> Result<()> {
        self.copy_with_time(original, path, found.modified()?)
    }

    /// Copies a file that was built from the work tree, and marks it as such.
    pub fn copy_built(&self, original: &Path, path: &Path) -> Result<()> {
        self.copy_with_time(original, path, time_of_borrowed_builds())
    }

    fn copy_with_time(&self, original: &Path, path: &Path, time: SystemTime) -> Result<()> {
        self.home
            .put_dated_copy(self.name_of(path)?, original, time)
            .with_context(|| format!("cannot copy {}", original.display()))
    }

    /// Writes a text that holds none of the project's code.
    pub fn write(&mut self, path: &Path, text: &str) -> Result<()> {
        let name = self.name_of(path)?;
        self.ledger.written.insert(text_of(name));

        let bytes = os_string(text).into_encoded_bytes();

        if text.starts_with("#!") {
            return self.home.put_script(name, &bytes);
        }
        self.home.put(name, &bytes)
    }

    /// Makes a link. One to another of the side's files is relative, so that the home can be moved.
    pub fn link(&self, path: &Path, target: &Path) -> Result<()> {
        let name = self.name_of(path)?;
        let target = match self.name_of(target) {
            Ok(target) => way_between(name.parent().unwrap_or(name), target),
            Err(_) => target.to_owned(),
        };

        self.home
            .put_link(name, |link| create_link(&target, link))
            .with_context(|| format!("cannot make the link {}", path.display()))
    }

    /// Leaves the record in the side's home.
    pub fn finish(self) -> Result<()> {
        self.ledger.save(self.place)
    }
}

/// The relative path from a folder to a target, where both are given from one place.
fn way_between(folder: &Path, target: &Path) -> PathBuf {
    let mut way = PathBuf::new();
    for above in folder.ancestors() {
        if let Ok(rest) = target.strip_prefix(above) {
            way.extend(rest);
            break;
        }
        way.push("..");
    }
    if way.as_os_str().is_empty() {
        return ".".into();
    }
    way
}
