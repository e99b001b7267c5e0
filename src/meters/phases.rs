//! When a command's phases began, by the arrival of its lines on stderr.

use std::time::Duration;

use super::meter::{Form, Meter};
use crate::model::{MetricInfo, PHASE_PREFIX, SECONDS};

pub const METER: Meter = Meter {
    key: "phase_meter",
    help: "Time the stderr lines that start with this",
    form: Form::Text,
    metrics: &[],
    may_move_figures: false,
    start: |setup, job| {
        job.phase_prefix = Some(setup.value);
        Ok(Box::new(|outcome| {
            Ok(outcome.phases.iter().map(reading).collect())
        }))
    },
};

fn reading((name, arrival): &(String, Duration)) -> (MetricInfo, f64) {
    (
        MetricInfo::cost(&format!("{PHASE_PREFIX}{name}"), SECONDS),
        arrival.as_secs_f64(),
    )
}
