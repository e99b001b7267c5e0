//! Has each side's programs linked anew between the rounds, so that no verdict rests on one layout.
//!
//! | File | Job |
//! |---|---|
//! | `choice` | Which programs are linked anew, or why none can be |
//! | `entering` | The layout of each round, and the time that its links take |
//! | `trial` | Whether a program does the same in another layout |
//! | `spread` | The runs that show how much layout alone moves it |
//! | `failure` | The way back to rounds without layouts |

mod choice;
mod entering;
mod failure;
mod spread;
mod trial;

pub use self::choice::note_fixed_files;
pub use self::entering::{Sequence, enter};
pub use self::failure::LayoutsFailed;
pub use self::spread::read as read_spread;

use self::entering::link;
use self::failure::layouts_failed;
use super::round::Round;
use super::runner::CellRunner;
use super::side_layouts::SideLayouts;
use crate::analysis::{LayoutCosts, plan_layouts};
use crate::model::{Event, FixedCause, FixedLayout, GroupId, Layouts};
use crate::stages::engine::{During, Engine};
use crate::stages::error::StageResult;
use crate::stages::services::Services;

/// Tries each side in one other layout, and settles the layouts of the group unless its earlier rounds have.
pub fn begin(
    engine: &mut Engine,
    services: &mut Services,
    runners: &mut [CellRunner],
    group: GroupId,
) -> StageResult {
    let state = engine.state();
    let is_varied = state.varied_spacing(group).is_some();
    let has_rounds = state.whole_rounds(group) > 0;
    if !is_varied && (has_rounds || state.groups[group].layouts.is_some()) {
        return Ok(());
    }

    let layouts = match try_sides(engine, services, runners, group) {
        Ok(Some(layouts)) => layouts,
        Ok(None) => return Ok(()),
        // Rounds without layouts cannot be added to those with them.
        Err(error) if has_rounds => return Err(error),
        Err(error) => Layouts::Fixed(LayoutsFailed::within(error)?),
    };
    if let Layouts::Fixed(_) = layouts {
        end(runners)?;
    }
    engine.emit(Event::LaidOut {
        group,
        layouts: Box::new(layouts),
    })
}

/// Gives the layouts that are to be recorded, if any are.
fn try_sides(
    engine: &mut Engine,
    services: &mut Services,
    runners: &mut [CellRunner],
    group: GroupId,
) -> StageResult<Option<Layouts>> {
    let is_planned = engine.state().varied_spacing(group).is_some();
    let relinkers = choice::relinkers(engine, runners, group)?;
    let sides = relinkers.len() as f64;
    let runs_in_a_round = engine.state().plan.groups[group].design.runs_in_a_round() as f64;

    let mut costs = LayoutCosts::default();
    let mut planned = None;
    for (tried, (position, relinker)) in (1..).zip(relinkers) {
        let runner = &mut runners[position];
        // The hashes of a cell's programs are those of the build as it came.
        engine.try_cell(runner.source.cell, During::Runs, |engine| {
            runner.note_programs(engine)
        })?;
        runner.layouts = Some(SideLayouts::new(relinker));

        let name = engine.state().plan.cell_label(runner.source.cell);
        engine.announce(format!("trying {name} in another layout"))?;
        let next_round = engine.state().whole_rounds(group) + 1;
        costs.linking += link(engine, services, runner, Sequence::Timed, next_round)?;
        costs.round += runs_in_a_round * trial::try_first_layout(engine, services, runner)?;
        if is_planned {
            continue;
        }

        // One slow link is enough to tell that the others would not fit.
        let whole = sides / f64::from(tried);
        let expected = LayoutCosts {
            linking: costs.linking * whole,
            round: costs.round * whole,
        };
        planned = Some(plan_layouts(engine.state(), group, expected));
        if let Some(Layouts::Fixed(_)) = planned {
            break;
        }
    }
    Ok(planned)
}

/// Puts every side into the layout of this round.
pub fn start_round(
    engine: &mut Engine,
    services: &mut Services,
    runners: &mut [CellRunner],
    round: &mut Round,
) -> StageResult {
    for position in round.order.iter().copied() {
        enter(
            engine,
            services,
            &mut runners[position],
            Sequence::Timed,
            round.number,
        )?;
    }
    Ok(())
}

/// Looks into every cell whose round has gone otherwise than the runs of its build did.
pub fn review_round(
    engine: &mut Engine,
    services: &mut Services,
    runners: &mut [CellRunner],
    _: GroupId,
) -> StageResult {
    for runner in runners {
        let Some(side) = &runner.layouts else {
            continue;
        };
        if side.relinker.is_overwritten() {
            return layouts_failed(FixedLayout::because(FixedCause::MadeByRun));
        }
        trial::review(engine, services, runner)?;
    }
    Ok(())
}

/// Puts every program back as it was built.
pub fn end(runners: &mut [CellRunner]) -> StageResult {
    for runner in runners {
        if let Some(mut side) = runner.layouts.take() {
            side.relinker.put_back()?;
        }
    }
    Ok(())
}
