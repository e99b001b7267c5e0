//! Keeps results of one name apart. Only what a format marks as a repetition keeps a shared name.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::reading::{Reading, Readings, ResultFailure};
use crate::model::numbered_name;

/// Fails the results that share a name, for a format that repeats no result and does not say which
/// program each is of.
pub fn fail_namesakes(readings: Readings) -> Vec<Reading> {
    let mut readings = readings.into_list();
    let is_benchmark = |reading: &Reading| reading.value != Err(ResultFailure::WholeFailed);
    let mut counts: HashMap<String, usize> = HashMap::new();
    for reading in &readings {
        *counts.entry(reading.name.clone()).or_default() += 1;
    }
    for reading in &mut readings {
        if counts[&reading.name] > 1 && is_benchmark(reading) {
            reading.value = Err(ResultFailure::SharedName);
        }
    }
    readings
}

/// Makes each figure that comes again that of another benchmark, for a format that marks no
/// repetitions.
pub fn tell_apart_by_order(readings: Readings) -> Vec<Reading> {
    let mut readings = readings.into_list();
    let mut counts: HashMap<(String, String), usize> = HashMap::new();
    for reading in &mut readings {
        let key = (reading.full_name(), reading.metric.name.clone());
        let earlier = counts.entry(key).or_default();
        reading.benchmark = *earlier;
        *earlier += 1;
    }
    readings
}

/// A name gets its scope only where another scope has it too, so that two builds in two folders
/// still pair.
pub fn qualify(readings: &mut [Reading]) {
    let mut scopes: HashMap<String, HashSet<String>> = HashMap::new();
    for reading in readings.iter() {
        let of_name = scopes.entry(reading.name.clone()).or_default();
        of_name.insert(reading.scope.clone());
    }
    for reading in readings {
        if scopes[&reading.name].len() > 1 {
            let scope = std::mem::take(&mut reading.scope);
            reading.name.insert_str(0, &scope);
        }
    }
}

/// Numbers the benchmarks that still share a name, from the second on.
pub fn number(readings: &mut [Reading]) {
    let mut benchmarks: HashMap<String, BTreeSet<usize>> = HashMap::new();
    for reading in readings.iter() {
        let of_name = benchmarks.entry(reading.name.clone()).or_default();
        of_name.insert(reading.benchmark);
    }
    let in_order: HashMap<String, Vec<usize>> = benchmarks
        .into_iter()
        .map(|(name, benchmarks)| (name, Vec::from_iter(benchmarks)))
        .collect();

    for reading in readings {
        let earlier = in_order[&reading.name].partition_point(|other| *other < reading.benchmark);
        if earlier == 0 {
            continue;
        }
        reading.name = numbered_name(&reading.name, earlier + 1);
        if in_order.contains_key(&reading.name) {
            *reading = Reading::failed(&reading.name, ResultFailure::SharedName);
        }
    }
}
