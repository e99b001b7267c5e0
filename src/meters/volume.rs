//! How much a volume grew.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::meter::{Finish, Form, Meter, Setup};
use crate::model::{BYTES, path_of};
use crate::runners::{Interrupter, Job, free_bytes};

pub const METER: Meter = Meter {
    key: "volume_meter",
    help: "Measure the growth of the volume that holds this path",
    form: Form::Path,
    metrics: &[("volume_growth", BYTES), ("volume_drift", BYTES)],
    may_move_figures: true,
    start,
};

struct Reading {
    free: u64,
    /// How far the free space moved while nothing of ours was running.
    drift: u64,
}

fn start(setup: Setup, _: &mut Job) -> Result<Finish> {
    let path = path_of(&setup.value);
    let read = move || {
        read(&path, &setup.interrupter)
            .context(format!("the volume meter cannot read {}", path.display()))
    };
    let before = read()?;
    Ok(Box::new(move |_| {
        let after = read()?;
        Ok(METER.readings([
            before.free as f64 - after.free as f64,
            before.drift.max(after.drift) as f64,
        ]))
    }))
}

/// Flushes a volume and reads it until it holds still, as some file systems free space late.
fn read(path: &Path, interrupter: &Interrupter) -> Result<Reading> {
    const STILL: usize = 5;
    const MOST_READINGS: usize = 40;
    let mut readings = vec![free_bytes(path, true)?];
    let spread = |readings: &[u64], count: usize| {
        let latest = &readings[readings.len().saturating_sub(count)..];
        latest
            .iter()
            .max()
            .zip(latest.iter().min())
            .map_or(0, |(most, least)| most - least)
    };
    while readings.len() < STILL || (spread(&readings, STILL) > 0 && readings.len() < MOST_READINGS)
    {
        interrupter.check()?;
        std::thread::sleep(Duration::from_millis(15));
        readings.push(free_bytes(path, true)?);
    }
    let drift = if spread(&readings, STILL) == 0 {
        0
    } else {
        spread(&readings, MOST_READINGS * 3 / 4)
    };
    Ok(Reading {
        free: readings[readings.len() - 1],
        drift,
    })
}
