//! Puts a layout in the place of a program, under all its names, and the program back.
//!
//! A kill may leave a layout there, or a name missing. The record of a kept build has the hash of
//! each product, so the next build takes such a file for lost.

use std::fs::{File, Metadata};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::store::files_in;
use crate::disk::OwnFolder;
use crate::host::os;

/// What a file keeps while it gains and loses names, and no longer has once it is made anew.
#[derive(Clone, Copy, PartialEq)]
pub struct Identity {
    number: u64,
    length: u64,
    modified: Option<SystemTime>,
}

impl Identity {
    fn of(found: &Metadata) -> Self {
        Self {
            number: os::stamp(found).identity,
            length: found.len(),
            modified: found.modified().ok(),
        }
    }

    pub fn at(path: &Path) -> Option<Self> {
        Some(Self::of(&path.symlink_metadata().ok()?))
    }
}

/// The names of one program in its home, and which file they lead to.
pub struct Names {
    home: OwnFolder,
    names: Vec<PathBuf>,
    pub original: Metadata,
    /// The name under which the original waits while a layout stands in.
    aside: PathBuf,
    layout: Option<Identity>,
}

/// It reads no further than to the first difference.
fn has_same_bytes(paths: [&Path; 2]) -> bool {
    let [Ok(one), Ok(other)] = paths.map(File::open) else {
        return false;
    };
    let bytes = |file| BufReader::new(file).bytes().map_while(Result::ok);
    bytes(one).eq(bytes(other))
}

impl Names {
    /// Finds the names of the file at this real path in the home.
    pub fn of(home: &Path, path: &Path, aside: &Path) -> Result<Self> {
        let original = path.symlink_metadata()?;
        let mut paths = vec![path.to_owned()];
        if os::identify(path, &original).is_some_and(|(_, lineage)| lineage.names > 1) {
            let files = files_in(home).filter(|(other, found)| {
                other != path && Identity::of(found) == Identity::of(&original)
            });
            paths.extend(files.map(|(other, _)| other));
        }

        let name_of = |path: &Path| path.strip_prefix(home).map(Path::to_owned);
        Ok(Self {
            home: OwnFolder::at(home),
            names: paths
                .iter()
                .map(|path| name_of(path))
                .collect::<Result<_, _>>()?,
            original,
            aside: name_of(aside)?,
            layout: None,
        })
    }

    pub fn include(&self, path: &Path) -> bool {
        self.names.iter().any(|name| self.home.path(name) == path)
    }

    fn is_layout(&self, name: &Path) -> bool {
        let path = self.home.path(name);
        if self.layout.is_none() || Identity::at(&path) != self.layout {
            return false;
        }
        // `cp -p` writes into the file that is there, and gives it the time that it had.
        !has_same_bytes([&path, &self.home.path(&self.aside)])
    }

    fn is_original(&self, name: &Path) -> bool {
        Identity::at(&self.home.path(name)) == Some(Identity::of(&self.original))
    }

    pub fn is_standing(&self) -> bool {
        self.names.iter().all(|name| self.is_layout(name))
    }

    /// A build tool may go by the time of the folder too, so that stays.
    fn point(&self, name: &Path, file: &Path) -> Result<()> {
        let folder = name.parent().filter(|folder| *folder != Path::new(""));
        let time = self
            .home
            .path(folder.unwrap_or(name))
            .metadata()?
            .modified()?;
        self.home.put_second_name(name, file)?;
        folder.map_or(Ok(()), |folder| self.home.set_time(folder, time))
    }

    pub fn stand_in(&mut self, layout: &Path) -> Result<()> {
        for name in &self.names {
            let is_untouched = self.is_original(name) || self.is_layout(name);
            ensure!(is_untouched, "{} has been built again", name.display());
        }
        let identity = Identity::at(layout).context("the layout has gone")?;
        if !self.home.path(&self.aside).exists() {
            let original = self.home.path(&self.names[0]);
            self.home.put_second_name(&self.aside, &original)?;
        }

        self.layout = Some(identity);
        self.names
            .iter()
            .try_for_each(|name| self.point(name, layout))
    }

    /// What the command has built anew in the meantime stays.
    pub fn put_back(&mut self) -> Result<()> {
        let original = self.home.path(&self.aside);
        for name in &self.names {
            if self.is_layout(name) {
                self.point(name, &original)?;
            }
        }
        self.layout = None;
        self.home.remove(&self.aside)
    }
}
