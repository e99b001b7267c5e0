//! The files and links under a path, less Git's own.

use anyhow::{Context, Result};

use super::meter::{Finish, Form, Meter, Setup};
use crate::model::{BYTES, COUNT, MetricInfo, path_of};
use crate::runners::{Job, accounted_bytes};

pub const METER: Meter = Meter {
    key: "tree_meter",
    help: "Count the files and bytes under this path",
    form: Form::Path,
    metrics: &[
        ("files", COUNT),
        ("logical_bytes", BYTES),
        ("accounted_bytes", BYTES),
    ],
    may_move_figures: true,
    start,
};

fn start(setup: Setup, _: &mut Job) -> Result<Finish> {
    Ok(Box::new(move |_| {
        read(&setup).with_context(|| format!("the tree meter cannot read {}", setup.value))
    }))
}

fn read(setup: &Setup) -> Result<Vec<(MetricInfo, f64)>> {
    let mut files: u64 = 0;
    let mut logical = 0;
    // What the file system charges for the files, if it tells. It counts shared blocks in full.
    let mut accounted = Some(0);
    let walk = walkdir::WalkDir::new(path_of(&setup.value)).into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        setup.interrupter.check()?;
        let entry = entry.map_err(std::io::Error::from)?;
        if entry.file_type().is_dir() {
            continue;
        }
        let metadata = entry.metadata()?;
        files += 1;
        logical += metadata.len();
        accounted = match (accounted, accounted_bytes(&metadata)) {
            (Some(sum), Some(bytes)) => Some(sum + bytes),
            _ => None,
        };
    }
    let mut values = vec![files as f64, logical as f64];
    if let Some(accounted) = accounted {
        values.push(accounted as f64);
    }
    Ok(METER.readings(values))
}
