//! What is measured around a timed command, off the clock. A meter is one file, and its entry in
//! [`METERS`]. The profiler, which needs runs of its own, is here too.

mod meter;
mod phases;
pub mod profiler;
mod trace2;
mod tree;
mod volume;

pub use self::meter::{Finish, Form, Meter, Setup};
use crate::model::{MeterSetting, MetricInfo, RunSettings};

/// Every meter. The first is nearest to the command: it starts last, and is read first. Bundles
/// store this order.
pub const METERS: &[Meter] = &[volume::METER, tree::METER, trace2::METER, phases::METER];

/// The meters that these settings turn on, each with its setting, in the order of [`METERS`].
pub fn in_use(
    settings: &RunSettings,
) -> impl DoubleEndedIterator<Item = (&'static Meter, &MeterSetting)> {
    let mentioned = METERS
        .iter()
        .filter_map(|meter| Some((meter, settings.meters.get(meter.key)?)));
    mentioned.filter(|(_, setting)| **setting != MeterSetting::Switch(false))
}

/// The metrics that the meters in use are known to give.
pub fn metrics_of(settings: &RunSettings) -> impl Iterator<Item = MetricInfo> {
    in_use(settings)
        .flat_map(|(meter, _)| meter.metrics)
        .map(|(name, unit)| MetricInfo::cost(name, unit))
}

/// The key of the meter that reads stderr.
pub const PHASE_KEY: &str = phases::METER.key;
