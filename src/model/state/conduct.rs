//! Gathers the conduct of a cell from its rounds and its traced run.

use super::RunState;
use crate::model::cell_state::CellState;
use crate::model::conduct::Conduct;
use crate::model::ids::CellId;
use crate::model::metrics::ROWS;

impl RunState {
    /// How the cell's rounds have gone. Until it has one, its traced run stands for them.
    pub fn conduct(&self, cell: CellId) -> Option<Conduct> {
        let measured = &self.cells[cell];
        let traced = measured.traced_run.as_deref();
        let (exit_codes, least_output) = if measured.rounds() > 0 {
            (shares_of_codes(measured), least_output(measured))
        } else {
            (vec![(traced?.exit_code?, 1.0)], traced?.output_bytes)
        };

        let reported_rows = measured.series(ROWS).last().filter(|rows| rows.is_finite());
        let results = self.results_of(cell);
        Some(Conduct {
            results: results
                .filter(|(id, _)| measured.result(*id).is_some())
                .count(),
            exit_codes,
            accepts_any_code: self.plan.cells[cell].accepts_any_code,
            least_output,
            least_wall: measured.least_wall(),
            runs: measured.rounds(),
            rows: reported_rows.map(|rows| *rows as u64).or(measured.rows),
            processes: traced.map(|run| run.processes.clone()).unwrap_or_default(),
            work: traced.map(|run| run.work.clone()).unwrap_or_default(),
        })
    }
}

fn shares_of_codes(measured: &CellState) -> Vec<(i32, f64)> {
    let rounds = measured.rounds();
    let successes = rounds - measured.exit_codes.len();
    let failures = measured.tally.exit_codes.iter();

    std::iter::once((&0, &successes))
        .chain(failures)
        .filter(|(_, runs)| **runs > 0)
        .map(|(code, runs)| (*code, *runs as f64 / rounds as f64))
        .collect()
}

/// Output that the rounds discard is seen only in a run off the clock.
fn least_output(measured: &CellState) -> Option<u64> {
    if measured.has_run_without_output {
        return Some(0);
    }
    measured.tally.least_output.or(measured.first_output)
}
