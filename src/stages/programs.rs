//! Watches the programs of a cell, so that every round of a verdict is of the programs whose hashes it gives.

use super::error::{CellError, StageResult};
use super::planning::{Program, changed_program, programs_of};
use super::run::Contestant;
use super::session::{During, Session};
use crate::model::event::{CheckResult, Event};
use crate::model::os_text::path_of;
use crate::model::plan::CellId;

const UNCHANGED: &str = "program unchanged";

impl Session {
    /// A setup may make a program, so only now can it be hashed.
    pub(super) fn hash_after_setup(&mut self, cell: CellId) -> StageResult {
        // Read now, and not after a hook has emptied the cache for a cold run.
        programs_of(&self.blueprint.first_command(cell), &mut self.hashes);
        let hash =
            self.blueprint.hash_program(cell, self.state()).map_err(|error| CellError::error(error.to_string()))?;
        Ok(hash.map_or(Ok(()), |sha256| self.emit(Event::Hashed { cell, sha256 }))?)
    }

    /// Just before a cell's first timed run, as its hooks may put the programs in place.
    pub(super) fn note_programs(&mut self, cell: CellId) -> StageResult<Vec<Program>> {
        let programs = programs_of(&self.blueprint.first_command(cell), &mut self.hashes);
        if let Err(error) = changed_program(&programs, cell, self.state()) {
            // The earlier rounds are sound, and count again once the program is back.
            let fault = CellError::error(error.to_string());
            self.fail(cell, During::Setup, fault.clone())?;
            return Err(fault.into());
        }
        let hashes = programs.iter().map(|program| (program.name.clone(), program.sha256.clone())).collect();
        if hashes != self.state().cells[cell].programs {
            self.emit(Event::Programs { cell, hashes })?;
        }
        let tool = self.blueprint.plan.tool_of(cell);
        let is_replaced = |program: &&Program| {
            tool.path.as_deref().map(path_of).as_ref() == Some(&program.path)
                && tool.sha256.as_ref().is_some_and(|first| *first != program.sha256)
        };
        match programs.iter().find(is_replaced) {
            Some(_) if self.blueprint.may_make_programs() => self.flag(
                cell,
                "its binary was replaced after the preflight, which has the hash and version of the old one",
            )?,
            Some(program) => self.note_change(cell, &program.name)?,
            None => {}
        }
        Ok(programs)
    }

    /// Withholds the verdict if one of them is now another.
    pub(super) fn check_programs(&mut self, contestant: &Contestant) -> StageResult {
        let mut differs = |program: &&Program| self.hashes.of(&program.path).is_some_and(|now| now != program.sha256);
        match contestant.programs.iter().flatten().find(&mut differs) {
            Some(program) => self.note_change(contestant.cell, &program.name),
            None => Ok(()),
        }
    }

    fn note_change(&mut self, cell: CellId, name: &str) -> StageResult {
        let detail = format!("{name} changed during the run. Leave it alone, and start over with --force");
        self.note_check(CheckResult { cell, name: UNCHANGED.to_owned(), passed: false, detail })
    }
}
