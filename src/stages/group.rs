//! One group: which of its rounds are kept, and the setup and the cleanup around the new ones.

use std::collections::HashMap;

use super::engine::{During, Engine};
use super::error::{CellError, StageResult};
use super::planning::CellSource;
use super::rounds::{LayoutsFailed, run_rounds};
use super::scope::{OwnSteps, Scope};
use super::services::Services;
use super::{programs, rehearsal};
use crate::analysis::Stopper;
use crate::model::{CellId, Event, GroupId, Layouts, RunState, Status};

/// Why a group is measured now, as far as that bears on the rounds that it has.
pub struct Attempt {
    /// The operator wants the stage measured again.
    pub sets_aside: bool,
    /// The group had an error when the session began.
    pub is_retry: bool,
}

/// Decides which of the group's rounds are kept.
pub fn begin(engine: &mut Engine, group: GroupId, attempt: Attempt) -> StageResult {
    engine.controls.check()?;

    let kept_rounds = if attempt.sets_aside || programs::are_rebuilt(engine, group) {
        None
    } else {
        rounds_to_keep(engine.state(), group, attempt.is_retry)
    };
    engine.emit(Event::GroupStarted {
        group,
        kept_rounds: kept_rounds.unwrap_or(0),
        new_attempt: kept_rounds.is_none(),
    })
}

/// How many whole rounds the group goes on from. There is no number if it must begin anew.
fn rounds_to_keep(state: &RunState, group: GroupId, is_retry: bool) -> Option<u32> {
    let mut rounds_of_cells = Vec::new();
    let mut has_error_in_runs = false;
    for cell in state.planned_cells(group) {
        let measured = &state.cells[cell];
        let failure = measured.failure.as_ref();
        if failure.is_none_or(|failure| failure.in_setup) {
            rounds_of_cells.push(measured.rounds() as u32);
        } else if state.status(cell) == Status::Error {
            has_error_in_runs = true;
        }
    }
    let whole = rounds_of_cells.iter().copied().min().unwrap_or(0);

    let must_begin_anew = if is_retry {
        whole == 0 || has_error_in_runs
    } else {
        // A cell that joins later has no rounds to pair with the others' earlier ones.
        rounds_of_cells.iter().any(|own| *own > whole + 1)
    };
    if must_begin_anew {
        return None;
    }
    Some(whole)
}

/// Plays the rounds that the group lacks, between the setup and the cleanup of its case.
///
/// `errors` are those that the stage's setup left.
pub fn measure(
    engine: &mut Engine,
    services: &mut Services,
    stopper: &Stopper,
    group: GroupId,
    errors: &HashMap<CellId, CellError>,
) -> StageResult {
    let Err(error) = measure_once(engine, services, stopper, group, errors) else {
        return Ok(());
    };

    // Rounds in other layouts are about the code, and cannot be pooled with rounds that are about two files.
    let fixed = LayoutsFailed::within(error)?;
    engine.emit(Event::GroupStarted {
        group,
        kept_rounds: 0,
        new_attempt: true,
    })?;
    engine.emit(Event::LaidOut {
        group,
        layouts: Box::new(Layouts::Fixed(fixed)),
    })?;
    measure_once(engine, services, stopper, group, errors)
}

fn measure_once(
    engine: &mut Engine,
    services: &mut Services,
    stopper: &Stopper,
    group: GroupId,
    errors: &HashMap<CellId, CellError>,
) -> StageResult {
    let resolver = engine.resolver();
    if resolver.plan.groups[group]
        .design
        .purpose
        .is_added_by_search()
    {
        rehearsal::trace_services(engine, services, &[group], errors)?;
    }
    let sources: Vec<CellSource> = engine
        .state()
        .planned_cells(group)
        .map(|cell| CellSource::of(&resolver, cell))
        .collect();

    for source in sources.iter().copied() {
        if let Some(error) = errors.get(&source.cell) {
            engine.fail(source.cell, During::Setup, error.clone())?;
        } else if let Some(service) = source.service()
            && !service.exclusive
        {
            engine.try_cell(source.cell, During::Setup, |engine| {
                services.start(engine, source, service)
            })?;
        }
    }

    let healthy_cells = engine.state().healthy_cells(group).collect();
    let mut scope = Scope::open(engine, healthy_cells, false);
    let measured = set_up(engine, &mut scope, &sources)
        .and_then(|()| run_rounds(engine, services, stopper, group, &sources));

    engine.prover.end();
    // The cleanup runs whatever has failed, and its error is the one that is given.
    scope.close(engine)?;
    measured?;
    engine.emit(Event::GroupFinished { group })
}

/// Runs the setup of the case, and hashes the programs of the cells that it has left healthy.
fn set_up(engine: &mut Engine, scope: &mut Scope, sources: &[CellSource]) -> StageResult {
    scope.set_up(engine, OwnSteps::of_case(sources[0].case))?;

    for source in sources.iter().copied() {
        if let Some(error) = scope.errors.remove(&source.cell) {
            engine.fail(source.cell, During::Setup, error)?;
        }
        engine.try_cell(source.cell, During::Setup, |engine| {
            programs::hash_after_setup(engine, source)
        })?;
    }
    Ok(())
}
