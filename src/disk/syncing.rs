//! Waiting until changes are on the disk, so that a power cut cannot take them back.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::places::folder_of;

/// Makes a folder's entries durable. Windows does that with each file.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if !cfg!(unix) {
        return Ok(());
    }
    let Err(error) = File::open(folder).and_then(|folder| folder.sync_all()) else {
        return Ok(());
    };
    match error.kind() {
        // A folder may let a user write who may not read it, and some network file systems sync no
        // folder.
        io::ErrorKind::PermissionDenied | io::ErrorKind::InvalidInput => Ok(()),
        _ => Err(error),
    }
}

/// Makes a folder, and those above it that are missing, and gives the new ones, outermost first.
pub fn create_folders(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
    let missing = folder.ancestors().take_while(is_missing);
    let mut new_folders: Vec<PathBuf> = missing.map(Path::to_owned).collect();
    new_folders.reverse();
    fs::create_dir_all(folder)?;
    for new_folder in &new_folders {
        sync_folder(folder_of(new_folder))?;
    }
    Ok(new_folders)
}

/// Writes out all that waits for the volume that holds a path, whichever program wrote it.
#[cfg(target_os = "linux")]
pub fn sync_volume_of(path: &Path) -> io::Result<()> {
    use rustix::fs::{Mode, OFlags};
    // A single file may be mounted by itself, as in a container. Opening anything else might have
    // an effect.
    let is_plain = |place: &&Path| {
        place
            .symlink_metadata()
            .is_ok_and(|found| found.is_dir() || found.is_file())
    };
    let open = |place: &Path| {
        rustix::fs::open(place, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).ok()
    };
    match path.ancestors().find(is_plain).and_then(open) {
        Some(on_the_volume) => rustix::fs::syncfs(on_the_volume)?,
        None => sync_every_volume(),
    }
    Ok(())
}

/// Writes out every volume, because only Linux can sync a single one.
#[cfg(not(target_os = "linux"))]
pub fn sync_volume_of(_: &Path) -> io::Result<()> {
    sync_every_volume();
    Ok(())
}

/// Writes out the work of a command, which may have written anywhere. Windows allows that only to
/// an administrator.
pub fn sync_every_volume() {
    #[cfg(unix)]
    rustix::fs::sync();
}
