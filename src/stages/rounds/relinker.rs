//! The native programs of one side, and the layout in which they stand.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::host::links::{GoLinking, Linked, Program};
use crate::model::Command;
use crate::runners::Launcher;

/// The files of one side's programs in one layout.
pub struct Layout {
    seed: u64,
    files: Vec<Linked>,
}

/// Puts the programs of one side into other layouts. They are back as they were built once it is dropped.
pub struct Relinker {
    programs: Vec<Program>,
    /// Where each of those lies.
    paths: Vec<PathBuf>,
    /// The command links a Go program itself, and only has to be told the layout.
    go_linking: Option<GoLinking>,
    /// That of the layout which stands.
    standing_seed: Option<u64>,
}

impl Layout {
    pub fn seed(&self) -> u64 {
        self.seed
    }
}

impl Relinker {
    pub fn new(programs: Vec<(PathBuf, Program)>, go_linking: Option<GoLinking>) -> Self {
        let (paths, programs) = programs.into_iter().unzip();
        Self {
            programs,
            paths,
            go_linking,
            standing_seed: None,
        }
    }

    /// Links every program, and puts none in its place yet.
    pub fn link(&mut self, seed: u64, launcher: &mut Launcher) -> Result<Layout> {
        let mut chance = fastrand::Rng::with_seed(seed);
        let mut files = Vec::new();
        for program in &mut self.programs {
            files.push(program.link(chance.u64(..), launcher)?);
        }
        Ok(Layout { seed, files })
    }

    pub fn stand_in(&mut self, layout: &Layout) -> Result<()> {
        for (program, file) in self.programs.iter_mut().zip(&layout.files) {
            program.stand_in(file)?;
        }
        self.standing_seed = Some(layout.seed);
        Ok(())
    }

    pub fn put_back(&mut self) -> Result<()> {
        self.standing_seed = None;
        self.programs.iter_mut().try_for_each(Program::put_back)
    }

    /// Whether a layout was put in place, and a run has since made one of its programs anew.
    pub fn is_overwritten(&self) -> bool {
        self.standing_seed.is_some() && !self.programs.iter().all(Program::is_standing)
    }

    /// Whether the file at this real path is one of those that it replaces.
    pub fn replaces(&self, path: &Path) -> bool {
        self.paths.iter().any(|own| own == path)
    }

    /// Whether the first run in a layout does work that later ones do not.
    pub fn needs_warm_up(&self) -> bool {
        self.go_linking
            .as_ref()
            .is_some_and(GoLinking::needs_warm_up)
    }

    /// Tells a command that links for itself which layout stands.
    pub fn instruct(&self, command: &mut Command) {
        let (Some(linking), Some(seed)) = (&self.go_linking, self.standing_seed) else {
            return;
        };
        let variables = linking.variables(seed, command);
        let environment = &mut command.surroundings.env;
        environment.retain(|(present, _)| variables.iter().all(|(name, _)| name != present));
        environment.extend(variables);
    }
}
