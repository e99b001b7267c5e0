//! The rounds under the profiler that follow the timed ones. What goes wrong in them costs no verdict.
//!
//! | File | Job |
//! |---|---|
//! | `round` | One round of a cell and its reference |
//! | `observed` | One command under the observer |
//! | `gathering` | From what perf and the runtimes have written to the stacks of a run |

mod gathering;
mod observed;
mod round;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Context;

use self::round::Investigation;
use super::duets;
use super::runner::CellRunner;
use crate::analysis::open_inquiries;
use crate::model::{CellId, Event, GroupId};
use crate::stages::engine::Engine;
use crate::stages::error::{StageResult, caught};
use crate::stages::services::Services;

/// Plays rounds under the profiler for as long as the analysis wants more for any cell of the group.
pub fn play_all(
    engine: &mut Engine,
    services: &mut Services,
    runners: &mut [CellRunner],
    group: GroupId,
) -> StageResult {
    let positions = duets::positions_of(runners);
    let began = engine.controls.clock.now();
    let mut latest_duration = None;
    let mut investigations: HashMap<CellId, Investigation> = HashMap::new();

    loop {
        let inquiries = open_inquiries(engine.state(), group);
        if inquiries.is_empty() {
            return Ok(());
        }
        for inquiry in inquiries {
            engine.rest()?;
            let (cell, reference) = (inquiry.cell, inquiry.reference);
            let pair = runners
                .get_disjoint_mut([positions[&cell], positions[&reference]])
                .context("a cell is its own reference")?;
            let investigation = investigations
                .entry(cell)
                .or_insert_with(Investigation::new);

            let taken = engine.controls.clock.since(began).as_secs_f64();
            let is_late = engine
                .state()
                .settings
                .max_time
                .is_some_and(|limit| taken > limit);

            engine.play_round(&mut latest_duration, |engine| {
                if is_late {
                    let reason = "its rounds have passed --max-time.".to_owned();
                    return engine.emit(Event::FunctionTimingFailed { cell, reason });
                }
                let event = match caught(investigation.play(engine, services, pair, inquiry))? {
                    Ok(times) => Event::FunctionsTimed {
                        cell,
                        reference,
                        times: Arc::new(times),
                    },
                    Err(error) => Event::FunctionTimingFailed {
                        cell,
                        reason: error.reason,
                    },
                };
                engine.emit(event)
            })?;
        }
    }
}
