//! The untimed run in which memory is sampled. Looking again and again would disturb a timed one.

use super::runner::{CellRunner, UNTIMED};
use super::runs::Gauged;
use crate::stages::engine::Engine;
use crate::stages::error::StageResult;
use crate::stages::named_results;
use crate::stages::readings::FinishedRun;
use crate::stages::services::Services;
use crate::stages::validity::{Occasion, judge};

/// Runs the cell's command between its hooks, and gives the peaks that were seen.
pub fn sample(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
) -> StageResult<Gauged> {
    runner.around(engine, services, UNTIMED, |runner, engine, services| {
        let source = runner.source;
        let stdout = runner.stdout(None, runner.reads_stdout);

        let mut job = runner.job(stdout.output);
        job.gauges = source
            .case
            .gauges()
            .into_iter()
            .filter(|gauge| gauge.is_sampled())
            .collect();
        job.service = services.slot_of(source.tool);
        named_results::prepare(source, &mut job)?;

        let ran = FinishedRun {
            outcome: engine.launcher.run(job)?,
            output: stdout.file,
            interrupter: engine.controls.interrupter(),
        };
        judge(&ran, source.settings, Occasion::Untimed)?;
        Ok(ran.outcome.gauged)
    })
}
