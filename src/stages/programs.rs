//! Watches the programs of a cell, so that every round of a verdict is of the programs whose hashes it gives.

use super::engine::{During, Engine};
use super::error::{CellError, StageResult, cell_error};
use super::planning::CellSource;
use super::planning::programs::{
    Program, changed_program, hash_program, may_make_programs, programs_of,
};
use crate::model::{CellId, Event, Flag, GroupId, path_of};

/// A setup may make a program, so only now can it be hashed.
pub fn hash_after_setup(engine: &mut Engine, source: CellSource) -> StageResult {
    // Read now, and not after a hook has emptied the cache for a cold run.
    programs_of(source, &mut engine.hashes);
    let hash = hash_program(source, &engine.recorder.state, &mut engine.hashes)
        .or_else(|error| cell_error(error.to_string()))?;
    hash.map_or(Ok(()), |sha256| {
        engine.emit(Event::Hashed {
            cell: source.cell,
            sha256,
        })
    })
}

/// Whether the group has rounds of a revision that came out differently when it was built again.
pub fn are_rebuilt(engine: &mut Engine, group: GroupId) -> bool {
    let resolver = engine.resolver();
    let state = &engine.recorder.state;
    state
        .planned_cells(group)
        .filter(|cell| state.plan.tool_of(*cell).revision.is_some())
        .any(|cell| {
            let source = CellSource::of(&resolver, cell);
            changed_program(&programs_of(source, &mut engine.hashes), source, state).is_err()
        })
}

/// Just before a cell's first timed run, as its hooks may put the programs in place.
pub fn note(engine: &mut Engine, source: CellSource) -> StageResult<Vec<Program>> {
    let cell = source.cell;
    let programs = programs_of(source, &mut engine.hashes);
    if let Err(error) = changed_program(&programs, source, engine.state()) {
        // The earlier rounds are sound, and count again once the program is back.
        engine.fail(cell, During::Setup, CellError::error(error.to_string()))?;
        return cell_error(error.to_string());
    }
    let hashes = programs
        .iter()
        .map(|program| (program.name.clone(), program.sha256.clone()))
        .collect();
    if hashes != engine.state().cells[cell].programs {
        engine.emit(Event::Programs { cell, hashes })?;
    }
    let tool = source.resolver.plan.tool_of(cell);
    let is_replaced = |program: &&Program| {
        tool.path.as_deref().map(path_of).as_ref() == Some(&program.path)
            && tool
                .sha256
                .as_ref()
                .is_some_and(|first| *first != program.sha256)
    };
    match programs.iter().find(is_replaced) {
        Some(_) if may_make_programs(&source.resolver.suite) => {
            engine.flag(cell, Flag::BinaryReplaced)?
        }
        Some(program) => note_change(engine, cell, program)?,
        None => {}
    }
    Ok(programs)
}

/// Withholds the verdict if one of them is now another.
pub fn check(engine: &mut Engine, cell: CellId, programs: &[Program]) -> StageResult {
    let changed = programs.iter().find(|program| {
        engine
            .hashes
            .of(&program.path)
            .is_some_and(|now| now != program.sha256)
    });
    changed.map_or(Ok(()), |program| note_change(engine, cell, program))
}

fn note_change(engine: &mut Engine, cell: CellId, program: &Program) -> StageResult {
    let detail = format!(
        "{} changed during the run. Leave it alone, and start over with --force",
        program.name
    );
    engine.note_check(cell, "program unchanged", false, detail)
}
