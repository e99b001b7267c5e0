//! Runs and measures commands. Every command goes through the launcher: this binary again, in a
//! process of its own.

pub mod agreement;
mod capture;
mod extract;
mod inherited_outputs;
mod interrupter;
mod launcher;
mod limits;
pub mod link_note;
mod log;
mod observation;
mod observing;
mod programs;
mod protocol;
mod requests;
mod series;
pub mod server;
mod tracing;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
use unix as os;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
use windows as os;

pub use self::extract::{Found, NotANumber, find_in_file, find_in_text, parse_number};
pub use self::interrupter::{Interrupter, Urgency};
pub use self::launcher::{Access, Launcher, LauncherFailure, OnInterrupt};
pub use self::limits::{OutputLimit, TAIL_BYTES};
pub use self::log::LogFile;
pub use self::observation::{Observation, Orders, Task};
pub use self::observing::serve_as_observer;
#[cfg(target_os = "linux")]
pub use self::os::{
    CGROUP_OF_COMMANDS, ProcessStatus, cpu_time_of, is_populated, numbered_entries,
};
pub use self::os::{
    accounted_bytes, detach, end_recorded, flush_volume, free_bytes, gauge_obstacle, left_running,
};
pub use self::programs::{locate, own_program, with_located_program};
pub use self::protocol::*;
pub use self::series::{Series, SeriesCell, SeriesRound, SeriesRun};
pub use self::tracing::{HAS_TRACER, Tracing, serve_as_tracer};

/// The system's folder for temporary files. A variable that is empty names none.
pub fn temporary_folder() -> std::path::PathBuf {
    std::path::absolute(std::env::temp_dir()).unwrap_or_else(|_| "/tmp".into())
}

/// The metrics of every run that this system does not tell.
pub fn unmeasured_usage() -> &'static [&'static str] {
    if cfg!(target_os = "linux") {
        &[]
    } else if cfg!(windows) {
        &["context_switches"]
    } else {
        &["read_bytes", "written_bytes"]
    }
}
