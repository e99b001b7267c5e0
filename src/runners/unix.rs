//! The runner for Linux and macOS: process groups, pipes and `poll`.

mod children;
#[cfg(target_os = "linux")]
mod enclosure;
#[cfg_attr(not(target_os = "linux"), path = "unix/no_gauges.rs")]
mod gauges;
mod keepers;
#[cfg(target_os = "linux")]
pub mod linux;
#[cfg(target_os = "linux")]
mod mapped_code;
#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
pub mod observer;
#[cfg(target_os = "linux")]
mod pinning;
mod processes;
mod runner;
mod signals;
mod slots;
mod spawn;
#[cfg(target_os = "linux")]
mod status;
mod survivors;
mod terminal;
mod termination;
#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
pub mod tracer;
mod worker;

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

pub use self::gauges::gauge_obstacle;
pub use self::runner::Runner;
pub use self::survivors::{end_recorded, left_running};

#[cfg(target_os = "linux")]
pub use self::{
    enclosure::{CGROUP_OF_COMMANDS, is_populated},
    processes::numbered_entries,
    status::{ProcessStatus, cpu_time_of},
};

/// Makes a process the leader of a session of its own, out of reach of the terminal.
pub fn detach(command: &mut std::process::Command) {
    let lead_session = || {
        rustix::process::setsid()?;
        Ok(())
    };
    // SAFETY: `setsid` is async-signal-safe, and nothing else runs between the fork and the exec.
    unsafe { command.pre_exec(lead_session) };
}

/// Starts a launcher out of reach of Ctrl-C. One that shares the terminal stays in this session, where sudo
/// remembers its password.
///
/// Any other leaves the session by itself, and until then its signals are blocked. To leave before the exec
/// would take a copy of this whole process.
pub fn start_launcher(
    command: &mut std::process::Command,
    shares_terminal: bool,
) -> io::Result<std::process::Child> {
    if shares_terminal {
        command.process_group(0);
    }
    signals::with_all_blocked(|| command.spawn())
}

/// Writes out what is pending for the volume that holds a path, so that [`free_bytes`] counts it.
#[cfg(target_os = "linux")]
pub fn flush_volume(path: &Path) -> io::Result<()> {
    rustix::fs::syncfs(std::fs::File::open(path)?)?;
    Ok(())
}

/// Writes out what is pending for every volume, as this system cannot flush just one.
#[cfg(not(target_os = "linux"))]
pub fn flush_volume(_path: &Path) -> io::Result<()> {
    rustix::fs::sync();
    Ok(())
}

/// The free bytes of the volume that holds a path.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let volume = rustix::fs::statvfs(path)?;
    // Not `f_bavail`: on Btrfs that misses metadata.
    Ok(volume.f_bfree * volume.f_frsize)
}

/// How much of the disk the file system charges for a file.
pub fn accounted_bytes(metadata: &Metadata) -> Option<u64> {
    Some(metadata.blocks() * 512)
}
