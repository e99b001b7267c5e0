//! The program of a command that does not start with a tool's binary, such as `./old` or `python3 bench.py`.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::Blueprint;
use crate::host::digest;
use crate::model::command::{CommandTemplate, Invocation};
use crate::model::plan::CellId;
use crate::model::state::RunState;
use crate::model::template::Placeholder;
use crate::runners::launcher::locate;

impl Blueprint {
    /// Its name, and where it is now.
    fn own_program(&self, cell: CellId) -> Option<(String, Option<PathBuf>)> {
        let run = self.source(&self.suite, cell).run;
        let template = self.timed_template(run, cell);
        let CommandTemplate::Words(words) = template else { return None };
        let is_given =
            |name: &Placeholder| matches!(name, Placeholder::Bin | Placeholder::BinOf(_) | Placeholder::Benchgate);
        if words.first()?.placeholders().any(is_given) {
            return None;
        }
        let values = self.cell_values(cell).with(Placeholder::Round, 1).with(Placeholder::Worker, 1);
        let command = self.run_command(template, &run.settings, &values);
        let Invocation::Words(words) = &command.invocation else { return None };
        words.first().map(|name| (name.clone(), locate(name, &command)))
    }

    /// Whether the suite has steps that might make or replace a program. If so, the preflight cannot judge one.
    fn may_make_programs(&self) -> bool {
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
            Some(_) => bail!(
                "the program {name} has changed, so its rounds would not compare with the earlier ones. \
                 Undo the change, choose a new --bundle, or start over with --force."
            ),
        }
    }

    pub(super) fn refuse_changed_programs(&self, earlier: &RunState) -> Result<()> {
        let mut hashed = (0..self.plan.cells.len()).filter(|cell| earlier.cells[*cell].program.is_some());
        if self.may_make_programs() {
            Ok(())
        } else {
            hashed.try_for_each(|cell| self.hash_program(cell, earlier).map(drop))
        }
    }
}
