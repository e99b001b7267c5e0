//! Watches the programs of a cell, so that every round of a verdict is of the programs whose hashes
//! it gives.

use super::engine::{During, Engine};
use super::error::{CellError, StageResult, cell_error};
use super::planning::CellSource;
use super::planning::programs::{
    Program, check_unchanged, hash_program, may_make_programs, programs_of,
};
use crate::model::{CellId, Event, Flag, GroupId, PlannedTool, path_of};

/// Hashes the cell's own program. A setup may make it, so that can be done only afterwards.
pub fn hash_after_setup(engine: &mut Engine, source: CellSource) -> StageResult {
    // All its programs are read now, and not after a hook has emptied the cache for a cold run.
    programs_of(source, &mut engine.hashes);

    match hash_program(source, &engine.recorder.state, &mut engine.hashes) {
        Ok(Some(sha256)) => engine.emit(Event::Hashed {
            cell: source.cell,
            sha256,
        }),
        Ok(None) => Ok(()),
        Err(changed) => cell_error(changed.to_string()),
    }
}

/// Whether the group has rounds of a revision that came out differently when it was built again.
pub fn are_rebuilt(engine: &mut Engine, group: GroupId) -> bool {
    let resolver = engine.resolver();
    let state = &engine.recorder.state;
    for cell in state.planned_cells(group) {
        if state.plan.tool_of(cell).revision.is_none() {
            continue;
        }
        let source = CellSource::of(&resolver, cell);
        let programs = programs_of(source, &mut engine.hashes);
        if check_unchanged(&programs, source, state).is_err() {
            return true;
        }
    }
    false
}

/// Records the hashes of the cell's programs. That is done just before its first timed run, as its
/// hooks may put the programs in place.
pub fn note(engine: &mut Engine, source: CellSource) -> StageResult<Vec<Program>> {
    let cell = source.cell;
    let programs = programs_of(source, &mut engine.hashes);
    if let Err(changed) = check_unchanged(&programs, source, engine.state()) {
        // The earlier rounds are sound, and count again once the program is back.
        let error = CellError::error(changed.to_string());
        engine.fail(cell, During::Setup, error.clone())?;
        return Err(error.into());
    }

    let hashes = programs
        .iter()
        .map(|program| (program.name.clone(), program.sha256.clone()))
        .collect();
    if hashes != engine.state().cells[cell].programs {
        engine.emit(Event::Programs { cell, hashes })?;
    }

    let tool = source.resolver.plan.tool_of(cell);
    if let Some(program) = programs
        .iter()
        .find(|program| replaces_binary(program, tool))
    {
        if may_make_programs(&source.resolver.suite) {
            engine.flag(cell, Flag::BinaryReplaced)?;
        } else {
            note_change(engine, cell, program)?;
        }
    }
    Ok(programs)
}

/// Whether the program lies where the plan has the tool's binary, and has another hash.
fn replaces_binary(program: &Program, tool: &PlannedTool) -> bool {
    let (Some(path), Some(planned_hash)) = (&tool.path, &tool.sha256) else {
        return false;
    };
    path_of(path) == program.path && *planned_hash != program.sha256
}

/// Withholds the cell's verdict if one of these programs is now another.
pub fn check<'a>(
    engine: &mut Engine,
    cell: CellId,
    programs: impl IntoIterator<Item = &'a Program>,
) -> StageResult {
    for program in programs {
        if let Some(present_hash) = engine.hashes.of(&program.path)
            && present_hash != program.sha256
        {
            return note_change(engine, cell, program);
        }
    }
    Ok(())
}

fn note_change(engine: &mut Engine, cell: CellId, program: &Program) -> StageResult {
    let detail = format!(
        "{} changed during the run. Leave it alone, and start over with --force",
        program.name
    );
    engine.note_check(cell, "program unchanged", false, detail)
}
