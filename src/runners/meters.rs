//! What is measured outside the timing: a volume's growth, a tree's size, and the processes in a Trace2 file.

use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use super::launcher::Interrupter;
use super::os::{accounted_bytes, free_bytes};

/// The variable that makes Git write its Trace2 events to a file.
pub const TRACE2_VARIABLE: &str = "GIT_TRACE2_EVENT";

pub struct VolumeReading {
    pub free: u64,
    /// How far the free space moved while nothing of ours was running.
    pub drift: u64,
}

/// Flushes a volume and reads it until it holds still, as some file systems free space late.
pub fn read_volume(path: &Path, interrupter: &Interrupter) -> io::Result<VolumeReading> {
    const STILL: usize = 5;
    const MOST_READINGS: usize = 40;
    let mut readings = vec![free_bytes(path, true)?];
    let spread = |readings: &[u64], count: usize| {
        let latest = &readings[readings.len().saturating_sub(count)..];
        latest.iter().max().zip(latest.iter().min()).map_or(0, |(most, least)| most - least)
    };
    while readings.len() < STILL || (spread(&readings, STILL) > 0 && readings.len() < MOST_READINGS) {
        interrupter.check()?;
        std::thread::sleep(Duration::from_millis(15));
        readings.push(free_bytes(path, true)?);
    }
    let drift = if spread(&readings, STILL) == 0 { 0 } else { spread(&readings, MOST_READINGS * 3 / 4) };
    Ok(VolumeReading { free: readings[readings.len() - 1], drift })
}

#[derive(Default)]
pub struct TreeSize {
    pub files: u64,
    pub logical_bytes: u64,
    /// What the file system charges for them. It counts shared blocks in full.
    pub accounted_bytes: Option<u64>,
}

/// The files and links under a path, less version control's own.
pub fn measure_tree(path: &Path, interrupter: &Interrupter) -> io::Result<TreeSize> {
    let mut size = TreeSize { accounted_bytes: Some(0), ..TreeSize::default() };
    for entry in walkdir::WalkDir::new(path).into_iter().filter_entry(|entry| entry.file_name() != ".git") {
        interrupter.check()?;
        let entry = entry?;
        if !entry.file_type().is_dir() {
            let metadata = entry.metadata()?;
            size.files += 1;
            size.logical_bytes += metadata.len();
            size.accounted_bytes = size.accounted_bytes.zip(accounted_bytes(&metadata)).map(|(sum, bytes)| sum + bytes);
        }
    }
    Ok(size)
}

/// The `start` events of a Trace2 file. No file means that no process started.
pub fn count_traced_processes(path: &Path, interrupter: &Interrupter) -> io::Result<u64> {
    #[derive(serde::Deserialize)]
    struct Line {
        event: String,
    }
    if !path.exists() {
        return Ok(0);
    }
    let is_start = |line: Vec<u8>| serde_json::from_slice(&line).is_ok_and(|line: Line| line.event == "start");
    BufReader::new(interrupter.open(path)?).split(b'\n').map(|line| line.map(|line| u64::from(is_start(line)))).sum()
}
