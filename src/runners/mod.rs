//! Runs and measures commands. Every command goes through the launcher: this binary again, in a process of its own.

pub mod agreement;
mod capture;
mod extract;
mod launcher;
mod limits;
mod log;
mod protocol;
pub mod server;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
use unix as os;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
use windows as os;

pub use self::os::{
    accounted_bytes, detach, end_recorded, free_bytes, gauge_obstacle, left_running,
};
pub use self::{
    extract::*,
    launcher::*,
    limits::{OutputLimit, TAIL_BYTES},
    log::LogFile,
    protocol::*,
};

/// The system's folder for temporary files. A variable that is empty names none.
pub fn temporary_folder() -> std::path::PathBuf {
    std::path::absolute(std::env::temp_dir()).unwrap_or_else(|_| "/tmp".into())
}

/// The metrics of every run that this system does not tell.
pub fn unmeasured_usage() -> &'static [&'static str] {
    match () {
        () if cfg!(target_os = "linux") => &[],
        () if cfg!(windows) => &["context_switches"],
        () => &["read_bytes", "written_bytes"],
    }
}
