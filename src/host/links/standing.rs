//! Puts a layout in the place of a program, under all its names, and the program back.
//!
//! A kill may leave a layout there, or a name missing. The record of a kept build has the hash of
//! each product, so the next build takes such a file for lost.

use std::fs::Metadata;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::store::files_in;
use crate::disk::OwnFolder;
use crate::host::os;

/// So much of an ELF file has its entry point, the sizes of its segments and its build ID.
const HEADER_BYTES: u64 = 4096;

/// What a program keeps while it gains and loses names, and no longer has once it is made anew.
///
/// Its time would not do: `go build` touches a program that is up to date, and `cp -p` writes into
/// one and sets the time back.
#[derive(PartialEq)]
pub struct Identity {
    number: u64,
    length: u64,
    header: Vec<u8>,
}

impl Identity {
    pub fn at(path: &Path) -> Option<Self> {
        let file = os::open_to_read(path).ok()?;
        let stamp = os::stamp(&file.metadata().ok()?);
        let mut header = Vec::new();
        file.take(HEADER_BYTES).read_to_end(&mut header).ok()?;
        Some(Self {
            number: stamp.identity,
            length: stamp.length,
            header,
        })
    }
}

/// The names of one program in its home, and which file they lead to.
pub struct Names {
    home: OwnFolder,
    names: Vec<PathBuf>,
    pub original: Metadata,
    identity: Identity,
    /// The name under which the original waits while a layout stands in.
    aside: PathBuf,
    layout: Option<Identity>,
}

impl Names {
    /// Finds the names of the file at this real path in the home.
    pub fn of(home: &Path, path: &Path, aside: &Path) -> Result<Self> {
        let original = path.symlink_metadata()?;
        let identity = Identity::at(path).context("it cannot be read")?;
        let mut paths = vec![path.to_owned()];
        if os::identify(path, &original).is_some_and(|(_, lineage)| lineage.names > 1) {
            let files = files_in(home)
                .filter(|(other, found)| other != path && os::stamp(found) == os::stamp(&original));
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
            identity,
            aside: name_of(aside)?,
            layout: None,
        })
    }

    pub fn include(&self, path: &Path) -> bool {
        self.names.iter().any(|name| self.home.path(name) == path)
    }

    fn is_layout(&self, name: &Path) -> bool {
        self.layout.is_some() && Identity::at(&self.home.path(name)) == self.layout
    }

    fn is_original(&self, name: &Path) -> bool {
        Identity::at(&self.home.path(name)).as_ref() == Some(&self.identity)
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
