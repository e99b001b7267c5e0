//! How much a volume grew.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::meter::{Finish, Form, Meter, Setup};
use crate::model::{BYTES, path_of};
use crate::runners::{Interrupter, Job, flush_volume, free_bytes};

pub const METER: Meter = Meter {
    key: "volume_meter",
    help: "Measure the growth of the volume that holds this path",
    form: Form::Path,
    metrics: &[("volume_growth", BYTES), ("volume_drift", BYTES)],
    may_move_figures: true,
    start,
};

/// A volume holds still when this many readings in a row are the same.
const STILL_READINGS: usize = 5;
const MOST_READINGS: usize = 40;

struct Reading {
    free: u64,
    /// How far the free space moved while nothing of ours was running.
    drift: u64,
}

fn start(setup: Setup, _: &mut Job) -> Result<Finish> {
    let path = path_of(&setup.value);
    let take_reading = move || {
        read(&path, &setup.interrupter)
            .with_context(|| format!("the volume meter cannot read {}", path.display()))
    };
    let before = take_reading()?;
    Ok(Box::new(move |_| {
        let after = take_reading()?;
        let growth = before.free as f64 - after.free as f64;
        let drift = before.drift.max(after.drift) as f64;
        Ok(METER.readings([growth, drift]))
    }))
}

fn free_after_flush(path: &Path) -> std::io::Result<u64> {
    flush_volume(path)?;
    free_bytes(path)
}

/// How far apart the latest `count` readings are.
fn spread(readings: &[u64], count: usize) -> u64 {
    let latest = &readings[readings.len().saturating_sub(count)..];
    let most = latest.iter().max().unwrap_or(&0);
    let least = latest.iter().min().unwrap_or(&0);
    most - least
}

fn holds_still(readings: &[u64]) -> bool {
    readings.len() >= STILL_READINGS && spread(readings, STILL_READINGS) == 0
}

/// Flushes a volume and reads it until it holds still, as some file systems free space late.
fn read(path: &Path, interrupter: &Interrupter) -> Result<Reading> {
    let mut free = free_after_flush(path)?;
    let mut readings = vec![free];
    while !holds_still(&readings) && readings.len() < MOST_READINGS {
        interrupter.check()?;
        std::thread::sleep(Duration::from_millis(15));
        free = free_after_flush(path)?;
        readings.push(free);
    }
    let drift = if holds_still(&readings) {
        0
    } else {
        spread(&readings, MOST_READINGS * 3 / 4)
    };
    Ok(Reading { free, drift })
}
