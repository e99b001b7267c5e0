//! The programs that commands name, and whether they are still those of the earlier rounds.

use std::path::PathBuf;

use anyhow::Result;

use super::Blueprint;
use crate::host::digest::{self, Hashes};
use crate::model::command::{Command, CommandTemplate, Invocation};
use crate::model::os_text::{path_of, text_of};
use crate::model::plan::CellId;
use crate::model::programs::Named;
use crate::model::state::RunState;
use crate::model::template::Placeholder;
use crate::runners::launcher::locate;

pub struct Program {
    /// Its name, with the folder that a script changes to.
    pub name: String,
    pub path: PathBuf,
    pub sha256: String,
}

/// Those that exist and can be read now.
pub fn programs_of(command: &Command, hashes: &mut Hashes) -> Vec<Program> {
    let place = |named: &Named| {
        let mut there = command.clone();
        there.surroundings.cwd = text_of(path_of(&command.surroundings.cwd).join(path_of(&named.folder)));
        locate(&named.word, &there)
    };
    let hashed = |named: Named| {
        let path = place(&named)?;
        let name = text_of(path_of(&named.folder).join(path_of(&named.word)));
        Some(Program { sha256: hashes.of(&path)?, name, path })
    };
    command.programs(&|named| place(named).is_some()).into_iter().filter_map(hashed).collect()
}

fn changed(name: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "the program {name} has changed, so its rounds would not compare with the earlier ones. \
         Undo the change, choose a new --bundle, or start over with --force."
    )
}

/// It is an error if the cell has rounds of other programs than these.
pub fn changed_program(programs: &[Program], cell: CellId, state: &RunState) -> Result<()> {
    let measured = &state.cells[cell];
    let differs = |program: &&Program| measured.programs.get(&program.name).is_some_and(|old| *old != program.sha256);
    programs
        .iter()
        .find(differs)
        .filter(|_| measured.rounds() > 0)
        .map_or(Ok(()), |program| Err(changed(&program.name)))
}

impl Blueprint {
    /// The cell's timed command, as it is in its first round.
    pub fn first_command(&self, cell: CellId) -> Command {
        let run = self.source(&self.suite, cell).run;
        let values = self.cell_values(cell).with(Placeholder::Round, 1).with(Placeholder::Worker, 1);
        self.run_command(self.timed_template(run, cell), &run.settings, &values)
    }

    /// The name of a first word that is no tool's binary, such as `./old` or `python3`, and where it is now.
    fn own_program(&self, cell: CellId) -> Option<(String, Option<PathBuf>)> {
        let run = self.source(&self.suite, cell).run;
        let template = self.timed_template(run, cell);
        let CommandTemplate::Words(words) = template else { return None };
        let is_given =
            |name: &Placeholder| matches!(name, Placeholder::Bin | Placeholder::BinOf(_) | Placeholder::Benchgate);
        if words.first()?.placeholders().any(is_given) {
            return None;
        }
        let command = self.first_command(cell);
        let Invocation::Words(words) = &command.invocation else { return None };
        words.first().map(|name| (name.clone(), locate(name, &command)))
    }

    /// Whether the suite has steps that might make or replace a program. If so, the preflight cannot judge one.
    pub fn may_make_programs(&self) -> bool {
        let suite = &self.suite;
        let mut cases = suite.stages.iter().flat_map(|stage| &stage.cases);
        suite.tools.iter().any(|tool| !tool.build.is_empty() || tool.service.is_some())
            || suite.targets.iter().any(|target| !target.setup.is_empty())
            || suite.stages.iter().any(|stage| !stage.setup.is_empty())
            || cases.any(|case| !case.setup.is_empty() || case.runs.iter().any(|run| run.settings.before.is_some()))
    }

    /// Why the cell's program cannot be run.
    pub(super) fn missing_program(&self, cell: CellId) -> Option<String> {
        let (name, _) = self.own_program(cell).filter(|(_, path)| path.is_none() && !self.may_make_programs())?;
        let place = if name.contains(std::path::is_separator) {
            format!("from {}", self.folder.display())
        } else {
            "on PATH".to_owned()
        };
        Some(format!("`{name}` was not found {place}, or is not executable. Install it, or correct the command."))
    }

    /// The program's hash, where the cell has no rounds of it yet. It is an error if they are of another program.
    pub fn hash_program(&self, cell: CellId, state: &RunState) -> Result<Option<String>> {
        let Some((name, Some(path))) = self.own_program(cell) else { return Ok(None) };
        let hash = digest::of_file(&path).ok();
        match state.cells[cell].program.as_ref().filter(|_| state.cells[cell].rounds() > 0) {
            None => Ok(hash),
            Some(earlier) if Some(earlier) == hash.as_ref() => Ok(None),
            Some(_) => Err(changed(&name)),
        }
    }

    pub(super) fn refuse_changed_programs(&self, earlier: &RunState) -> Result<()> {
        if self.may_make_programs() {
            return Ok(());
        }
        let mut hashes = Hashes::default();
        for cell in (0..self.plan.cells.len()).filter(|cell| earlier.cells[*cell].rounds() > 0) {
            self.hash_program(cell, earlier)?;
            changed_program(&programs_of(&self.first_command(cell), &mut hashes), cell, earlier)?;
        }
        Ok(())
    }
}
