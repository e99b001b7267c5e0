//! One group: which of its rounds are kept, and the setup and the cleanup around the new ones.

use std::collections::HashMap;

use super::engine::{During, Engine};
use super::error::{CellError, StageResult};
use super::planning::CellSource;
use super::programs;
use super::rounds::run_rounds;
use super::scope::Scope;
use super::services::Services;
use crate::analysis::Stopper;
use crate::model::{CellId, Event, GroupId, Status};

/// Why a group is measured now, as far as that bears on the rounds that it has.
pub struct Attempt {
    /// The operator wants the stage measured again.
    pub sets_aside: bool,
    /// It had an error when the session began.
    pub is_retry: bool,
}

/// Decides which of the group's rounds are kept.
pub fn begin(
    engine: &mut Engine,
    group: GroupId,
    Attempt {
        sets_aside,
        is_retry,
    }: Attempt,
) -> StageResult {
    engine.controls.check()?;
    let sets_aside = sets_aside || programs::are_rebuilt(engine, group);
    let state = engine.state();
    let goes_on = |cell: &CellId| {
        state.cells[*cell]
            .failure
            .as_ref()
            .is_none_or(|failure| failure.in_setup)
    };
    let (going_on, ended): (Vec<_>, Vec<_>) = state.planned_cells(group).partition(goes_on);
    let rounds = || {
        going_on
            .iter()
            .map(|cell| state.cells[*cell].rounds() as u32)
    };
    let whole = rounds().min().unwrap_or(0);
    // A cell that joins later has no rounds to pair with the others' earlier ones.
    let is_uneven = rounds().any(|own| own > whole + 1) && (whole == 0 || !is_retry);
    let is_spoilt = whole == 0
        || ended
            .iter()
            .any(|cell| state.status(*cell) == Status::Error);
    let new_attempt = sets_aside || is_uneven || (is_retry && is_spoilt);
    engine.emit(Event::GroupStarted {
        group,
        kept_rounds: if new_attempt { 0 } else { whole },
        new_attempt,
    })
}

/// `errors` are those that the stage's setup left.
pub fn measure(
    engine: &mut Engine,
    services: &mut Services,
    stopper: &Stopper,
    group: GroupId,
    errors: &HashMap<CellId, CellError>,
) -> StageResult {
    let resolver = engine.resolver();
    let sources = Vec::from_iter(
        engine
            .state()
            .planned_cells(group)
            .map(|cell| CellSource::of(&resolver, cell)),
    );
    for source in sources.iter().copied() {
        if let Some(error) = errors.get(&source.cell) {
            engine.fail(source.cell, During::Setup, error.clone())?;
        } else if let Some(service) = source.service().filter(|service| !service.exclusive) {
            engine.try_cell(source.cell, During::Setup, |engine| {
                services.start(engine, source, service)
            })?;
        }
    }
    let mut scope = Scope::open(engine, engine.state().healthy_cells(group).collect(), false);
    let measured = set_up(engine, &mut scope, &sources)
        .and_then(|()| run_rounds(engine, services, stopper, group, &sources));
    scope.close(engine).and(measured)?;
    engine.emit(Event::GroupFinished { group })
}

fn set_up(engine: &mut Engine, scope: &mut Scope, sources: &[CellSource]) -> StageResult {
    let case = sources[0].case;
    scope.set_up(
        engine,
        &case.id,
        [&case.setup, &case.cleanup],
        &case.settings,
    )?;
    for source in sources {
        let error = scope.errors.remove(&source.cell);
        error.map_or(Ok(()), |error| {
            engine.fail(source.cell, During::Setup, error)
        })?;
        engine.try_cell(source.cell, During::Setup, |engine| {
            programs::hash_after_setup(engine, *source)
        })?;
    }
    Ok(())
}
