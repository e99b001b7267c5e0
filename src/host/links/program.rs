//! A program or a shared library of a side, with the link that made it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use memchr::memmem;
use tempfile::TempDir;

use super::go_line::{self, GoLine};
use super::likeness;
use super::line::Line;
use super::padding::Padding;
use super::standing::{Identity, Names};
use super::store;
use super::system_line::{self, Make};
use crate::disk::{OwnFolder, real_place};
use crate::model::{Command, Invocation, LinkObstacle, last_lines, path_of, text_of};
use crate::runners::link_note::{KeptLink, LINKS, Linker};
use crate::runners::{HAS_TRACER, Launcher, OnInterrupt};

/// With LTO, a link compiles the whole program.
const LINK_TIMEOUT: Duration = Duration::from_secs(3600);
const QUOTED_LINES: usize = 3;

/// A program or a shared library that can be linked again. It is put back when this is dropped.
pub struct Program {
    link: KeptLink,
    names: Names,
    padding: Padding,
    make: Make,
    go_build_id: Option<String>,
    /// It holds the path of its home, which has moved since the link.
    is_relocated: bool,
    /// Its bytes, until its first layout has been set against them.
    unchecked_original: Option<Vec<u8>>,
    /// The original waits here, on the volume of its home.
    _folder: TempDir,
}

/// A program in one layout. Its file is removed when this is dropped, but for where it stands in.
pub struct Linked {
    path: PathBuf,
    identity: Option<Identity>,
    _folder: TempDir,
}

impl Linked {
    pub fn path(&self) -> &Path {
        &self.path
    }
}

fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

fn new_folder(home: &Path) -> std::io::Result<TempDir> {
    OwnFolder::at(home.join(LINKS)).temporary_subfolder()
}

impl Program {
    /// Finds the link that made just this file of a home. No layout may be standing in for it.
    pub fn open(home: &Path, path: &Path) -> Result<Self, LinkObstacle> {
        if !HAS_TRACER {
            return Err(LinkObstacle::OtherSystem);
        }
        let (home, path) = (real_place(home), real_place(path));
        if !path.starts_with(&home) || !store::is_native(&path) {
            return Err(LinkObstacle::NoLinkSeen);
        }
        let bytes = fs::read(&path).map_err(|_| LinkObstacle::NoLinkSeen)?;
        let link = store::link_of(&home, &path, &bytes)?;
        let program = object::File::parse(&*bytes).map_err(|_| LinkObstacle::NoLinkSeen)?;

        let words = Line::of(&link)?.words();
        let can_shuffle = |linker: &String| go_line::can_shuffle(&path_of(linker));
        if matches!(link.note.linker, Linker::Go { .. }) && !words.first().is_some_and(can_shuffle)
        {
            return Err(LinkObstacle::OldGo);
        }

        let folder = new_folder(&home).map_err(|_| LinkObstacle::LinkFails)?;
        let names = Names::of(&home, &path, &folder.path().join("original"));
        let has_moved = *link.note.home != *home;
        Ok(Self {
            names: names.map_err(|_| LinkObstacle::NoLinkSeen)?,
            padding: Padding::for_program(&program),
            make: Make::of(&program),
            go_build_id: go_line::build_id_of(&program, &bytes),
            is_relocated: has_moved && memmem::find(&bytes, bytes_of(&home)).is_some(),
            link,
            unchecked_original: Some(bytes.clone()),
            _folder: folder,
        })
    }

    /// Whether this path leads to it. Only one `Program` of a file can stand in at a time.
    pub fn is_at(&self, path: &Path) -> bool {
        self.names.include(&real_place(path))
    }

    fn command(&self, seed: u64, folder: &OwnFolder, output: &Path) -> Result<Command> {
        let line = Line::of(&self.link);
        let line = line.map_err(|_| anyhow!("an input of the link has gone or changed"))?;
        let output = text_of(output);
        let words = match &self.link.note.linker {
            Linker::System => {
                system_line::words(&line, self.make, &self.padding, seed, folder, output)?
            }
            Linker::Go {
                imports,
                is_external,
            } => {
                let go_line = GoLine {
                    imports,
                    build_id: self.go_build_id.as_deref(),
                    padding: is_external.then_some(&self.padding),
                };
                go_line.words(&line, seed, folder, output)?
            }
        };
        let surroundings = line.surroundings(folder.root());
        Ok(Command::new(Invocation::Words(words), surroundings))
    }

    /// Links a new file in the layout of this seed. An interruption ends the linker, with an error.
    pub fn link(&mut self, seed: u64, launcher: &mut Launcher) -> Result<Linked> {
        let temporary = new_folder(&self.link.home).context("cannot make a folder for a link")?;
        let folder = OwnFolder::at(temporary.path());
        let outputs = folder.make_way_for_folder("output")?;
        // A library without a soname may name its versions after its file.
        let name = self.link.note.output.path.file_name();
        let name = Path::new(name.context("the link has no output")?);
        let path = outputs.path(name);

        let command = self.command(seed, &folder, &path)?;
        let outcome = launcher.run_step(&command, LINK_TIMEOUT, OnInterrupt::Stop)?;
        if let Some(end) = outcome.failed_end() {
            let said = last_lines(&outcome.stderr, QUOTED_LINES);
            bail!("the linker failed, {}: {said}", end.describe(LINK_TIMEOUT));
        }

        if let Some(original) = self.unchecked_original.take() {
            likeness::check(&original, &fs::read(&path)?, &self.link.note.linker)?;
        }
        if self.is_relocated {
            self.relocate(&outputs, name)?;
        }
        outputs.set_permissions(name, self.names.original.permissions())?;
        outputs.set_time(name, self.names.original.modified()?)?;
        Ok(Linked {
            identity: Identity::at(&path),
            path,
            _folder: temporary,
        })
    }

    /// Saved inputs, those in Go's cache and those for LTO still have the path at which they were built.
    fn relocate(&self, folder: &OwnFolder, name: &Path) -> Result<()> {
        let (old, new) = (bytes_of(&self.link.note.home), bytes_of(&self.link.home));
        ensure!(
            old.len() == new.len(),
            "the path of its home has another length"
        );
        let bytes = fs::read(folder.path(name))?;
        let places = memmem::find_iter(&bytes, old).map(|place| place as u64);
        folder.overwrite(name, &Vec::from_iter(places), new)
    }

    /// From now on each name of the program is this layout. It fails if the program was built again.
    pub fn stand_in(&mut self, linked: &Linked) -> Result<()> {
        let is_intact = Identity::at(&linked.path) == linked.identity;
        ensure!(is_intact, "the command has written to a layout");
        self.names.stand_in(&linked.path)
    }

    /// Whether the latest layout still stands in, which it does not once the command has rebuilt it.
    pub fn is_standing(&self) -> bool {
        self.names.is_standing()
    }

    /// Leaves the build as its tool made it.
    pub fn put_back(&mut self) -> Result<()> {
        self.names.put_back()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // No later build takes a layout for the product, so a failure only costs a link.
        let _ = self.put_back();
    }
}
