//! The runner for Windows: Job Objects, and a thread for each pipe.

mod calls;
mod jobs;
mod pipes;
mod runner;
mod spawn;
mod survivors;
mod worker;

use std::fs::Metadata;
use std::io;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Storage::FileSystem::GetDiskFreeSpaceExW;

use self::calls::{checked, wide};
pub use self::runner::Runner;
pub use self::spawn::detach;
pub use self::survivors::{end_recorded, left_running};
use crate::model::Gauge;

/// A launcher on the operator's console would die with it, so none is shared.
pub fn start_launcher(
    command: &mut std::process::Command,
    _shares_terminal: bool,
) -> io::Result<std::process::Child> {
    detach(command);
    command.spawn()
}

/// Does nothing: NTFS allocates as a file grows, so [`free_bytes`] counts all that was written.
pub fn flush_volume(_path: &Path) -> io::Result<()> {
    Ok(())
}

/// The free bytes of the volume that holds a path.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let folder = if path.is_file() {
        path.parent().unwrap_or(path)
    } else {
        path
    };
    let folder = wide(std::path::absolute(folder)?.join(""));
    let mut free = 0;
    // SAFETY: the name ends in a null, and the outputs are valid or null.
    checked(unsafe { GetDiskFreeSpaceExW(folder.as_ptr(), null_mut(), null_mut(), &mut free) })?;
    Ok(free)
}

/// A file's metadata on Windows does not say how much of the disk it takes.
pub fn accounted_bytes(_metadata: &Metadata) -> Option<u64> {
    None
}

/// Why this system cannot read a gauge, if it cannot.
pub fn gauge_obstacle(gauge: Gauge) -> Option<String> {
    if gauge.is_memory() || gauge.is_of_service() {
        return None;
    }
    if Gauge::OF_WAITING.contains(&gauge) {
        return Some("only Linux tells it".to_owned());
    }
    Some("counters need Linux".to_owned())
}
