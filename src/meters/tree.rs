//! The files and links under a path, less Git's own.

use anyhow::{Context, Result};

use super::meter::{Form, Meter, Setup};
use crate::model::{BYTES, COUNT, MetricInfo, path_of};
use crate::runners::accounted_bytes;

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
    start: |setup, _| {
        Ok(Box::new(move |_| {
            read(&setup).context(format!("the tree meter cannot read {}", setup.value))
        }))
    },
};

fn read(setup: &Setup) -> Result<Vec<(MetricInfo, f64)>> {
    let mut files = 0;
    let mut logical = 0;
    // What the file system charges for them. It counts shared blocks in full.
    let mut accounted = Some(0);
    for entry in walkdir::WalkDir::new(path_of(&setup.value))
        .into_iter()
        .filter_entry(|it| it.file_name() != ".git")
    {
        setup.interrupter.check()?;
        let entry = entry.map_err(std::io::Error::from)?;
        if !entry.file_type().is_dir() {
            let metadata = entry.metadata()?;
            files += 1;
            logical += metadata.len();
            accounted = accounted
                .zip(accounted_bytes(&metadata))
                .map(|(sum, bytes)| sum + bytes);
        }
    }
    Ok(METER.readings(
        [files, logical]
            .into_iter()
            .chain(accounted)
            .map(|count| count as f64),
    ))
}
