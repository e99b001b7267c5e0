//! What a run has started, seen from another process: to end it, or to name it.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::jobs::JobObject;
use crate::model::LeftProcess;
use crate::runners::protocol::SERVICE_SLOTS;

/// The jobs of steps are named after these slots, for as long as a process is left in them.
pub const STEP_SLOTS: Range<usize> = SERVICE_SLOTS.end..2 * SERVICE_SLOTS.end;

/// The number in the names of a launcher's jobs. It is kept in a file, so that another process can
/// find them.
#[derive(Clone, Copy)]
pub struct Record(u128);

impl Record {
    pub fn new() -> Self {
        Self(fastrand::u128(..))
    }

    /// Adds the number to those of the run's earlier launchers.
    pub fn add_to(self, path: &Path) -> io::Result<()> {
        let mut file = File::options().create(true).append(true).open(path)?;
        file.write_all(&self.0.to_le_bytes())
    }

    pub fn job_name(self, slot: usize) -> String {
        format!("benchgate-{:032x}-{slot}", self.0)
    }
}

/// The jobs of these slots that still exist, of every launcher that the file names.
fn recorded_jobs(path: &Path, slots: Range<usize>) -> io::Result<Vec<JobObject>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => bytes?,
    };
    let (numbers, _torn) = bytes.as_chunks();
    let mut jobs = Vec::new();
    for number in numbers {
        let record = Record(u128::from_le_bytes(*number));
        for slot in slots.clone() {
            if let Some(job_object) = JobObject::open(&record.job_name(slot)) {
                jobs.push(job_object);
            }
        }
    }
    Ok(jobs)
}

/// Ends the services of these slots. Other commands need no help: their jobs ended with the
/// launcher.
pub fn end_recorded(path: &Path, slots: Range<usize>) -> io::Result<()> {
    let services = slots.start.max(SERVICE_SLOTS.start)..slots.end.min(SERVICE_SLOTS.end);
    for job_object in &recorded_jobs(path, services)? {
        job_object.end()?;
    }
    Ok(())
}

/// The processes that steps have left, and that are still running.
pub fn left_running(path: &Path) -> Vec<LeftProcess> {
    let jobs = recorded_jobs(path, STEP_SLOTS).unwrap_or_default();
    let mut ids = Vec::new();
    for job_object in &jobs {
        if job_object.lingers() {
            ids.extend(job_object.process_ids().into_iter().map(Pid::from_u32));
        }
    }
    if ids.is_empty() {
        return Vec::new();
    }
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    let facts = ProcessRefreshKind::nothing();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&ids), true, facts);
    ids.iter().map(|id| as_reported(*id, &system)).collect()
}

fn as_reported(id: Pid, system: &System) -> LeftProcess {
    let name = match system.process(id) {
        Some(process) => process.name().to_string_lossy().into_owned(),
        None => String::new(),
    };
    LeftProcess {
        pid: id.as_u32(),
        name,
    }
}
