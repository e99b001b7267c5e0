//! The traced runs of revisions whose services stay up. They are made ahead of all rounds.
//!
//! A process that is traced stays so, and must not be timed. Nor may a service be started anew between
//! two cases, as it would lose what the first has put into it. So the cases are gone through once with
//! their services traced, and then again on the clock.

use std::collections::HashMap;

use super::engine::Engine;
use super::error::{CellError, StageResult, caught};
use super::planning::CellSource;
use super::proof::Author;
use super::rounds::rehearse;
use super::scope::{OwnSteps, Scope};
use super::services::Services;
use crate::model::{CellId, GroupId};
use crate::runners::HAS_TRACER;

/// Traces the cells of these groups that have such a service, and stops the services again.
///
/// `errors` are those that the stage's setup left. A cell that fails here is left to its own group, where the
/// failure is told.
pub fn trace_services(
    engine: &mut Engine,
    services: &mut Services,
    groups: &[GroupId],
    errors: &HashMap<CellId, CellError>,
) -> StageResult {
    if !HAS_TRACER {
        return Ok(());
    }
    let resolver = engine.resolver();
    for group in groups.iter().copied() {
        let cells: Vec<CellId> = engine.state().planned_cells(group).collect();
        let mut served = Vec::new();
        for cell in cells {
            let source = CellSource::of(&resolver, cell);
            if !errors.contains_key(&cell) && start_traced(engine, services, source)? {
                served.push(source);
            }
        }
        if !served.is_empty() {
            trace_case(engine, services, served)?;
        }
    }
    services.stop_traced(engine)
}

/// Says whether the cell is a revision's, and now has a traced service that stays up.
fn start_traced(
    engine: &mut Engine,
    services: &mut Services,
    source: CellSource,
) -> StageResult<bool> {
    let Some(service) = source.service() else {
        return Ok(false);
    };
    if service.exclusive || !source.resolver.copies.contains_key(&source.tool) {
        return Ok(false);
    }
    let started = engine.as_author(Author::Run(source.tool), |engine| {
        services.tracing(|services| services.start(engine, source, service))
    });
    Ok(caught(started)?.is_ok())
}

fn trace_case(
    engine: &mut Engine,
    services: &mut Services,
    mut sources: Vec<CellSource>,
) -> StageResult {
    let cells = sources.iter().map(|source| source.cell).collect();
    let mut scope = Scope::open(engine, cells, false);
    let traced = scope
        .set_up(engine, OwnSteps::of_case(sources[0].case))
        .and_then(|()| {
            sources.retain(|source| !scope.errors.contains_key(&source.cell));
            rehearse(engine, services, &sources)
        });
    // The cleanup runs whatever has failed, and its error is the one that is given.
    scope.close(engine)?;
    traced
}
