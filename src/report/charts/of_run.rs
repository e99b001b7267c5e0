//! The charts of a run, with a file for each kind.

mod changes;
mod commits;
mod drawing;
mod flames;
mod rounds;
mod side_by_side;
mod sweeps;
mod trade_offs;

use anyhow::Result;

use self::drawing::Drawing;
use super::gallery::Gallery;
use crate::analysis::Analysis;
use crate::model::RunState;

/// Adds the charts of a run to the gallery. The first is the one that shows the answer best.
pub fn of_run(state: &RunState, analysis: &Analysis, gallery: Gallery) -> Result<Gallery> {
    let stages = &analysis.plan().stages;
    let mut drawing = Drawing::new(analysis, footnote(state), gallery);

    commits::add(&mut drawing)?;
    for stage in stages.keys() {
        trade_offs::add(&mut drawing, stage)?;
        sweeps::add(&mut drawing, stage)?;
        side_by_side::add(&mut drawing, stage)?;
    }
    changes::add(&mut drawing)?;
    flames::add(&mut drawing)?;
    for stage in stages.keys() {
        rounds::add(&mut drawing, stage)?;
    }
    Ok(drawing.into_gallery())
}

/// A chart may be shown without its report, so each one says where and when it was measured, and what speaks against it.
fn footnote(state: &RunState) -> String {
    let mut caveats = String::new();
    if !state.is_complete() {
        caveats += "Incomplete run. ";
    }
    if !state.environment.noise.is_empty() {
        caveats += "Noisy host. ";
    }

    let host = state.environment.headline();
    let date: String = state.started_at.chars().take("YYYY-MM-DD".len()).collect();
    format!("{caveats}{host} · {date}")
}
