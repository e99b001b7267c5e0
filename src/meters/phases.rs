//! When a command's phases began, by the arrival of its lines on stderr.

use std::time::Duration;

use anyhow::Result;

use super::meter::{Finish, Form, Meter, Setup};
use crate::model::{MetricInfo, PHASE_PREFIX, SECONDS};
use crate::runners::Job;

pub const METER: Meter = Meter {
    key: "phase_meter",
    help: "Time the stderr lines that start with this",
    form: Form::Text,
    metrics: &[],
    may_move_figures: false,
    start,
};

fn start(setup: Setup, job: &mut Job) -> Result<Finish> {
    job.phase_prefix = Some(setup.value);
    Ok(Box::new(|outcome| {
        Ok(outcome.phases.iter().map(reading).collect())
    }))
}

fn reading((name, arrival): &(String, Duration)) -> (MetricInfo, f64) {
    let metric = MetricInfo::cost(&format!("{PHASE_PREFIX}{name}"), SECONDS);
    (metric, arrival.as_secs_f64())
}
