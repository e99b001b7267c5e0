//! Replaces a file so that a reader, or a power cut, finds the old one or the new one and never a
//! part.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;
use tempfile::NamedTempFile;

use super::places::folder_of;
use super::syncing::sync_folder;

/// The name of a file starts with this until it is whole.
pub const PARTIAL_PREFIX: &str = ".partial-";

/// A new file that is written, and waits beside the place that it is to take.
pub struct Replacement {
    file: NamedTempFile,
    path: PathBuf,
}

/// The start of the message for a write that has failed.
pub fn unwritten(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Writes a value as indented JSON, with a line end after it.
pub fn fill_with_json(file: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *file, value)?;
    file.write_all(b"\n")
}

/// Creates a file that has the mode of the old one from its first moment.
#[cfg(unix)]
fn create_like(old: &Path, new: &Path) -> io::Result<File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
    let Some(old) = fs::symlink_metadata(old).ok().filter(fs::Metadata::is_file) else {
        return File::create_new(new);
    };
    let file = File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(new)?;
    // Only root can give a file away, and only a member can choose its group.
    let _ = fchown(&file, None, Some(old.gid()));
    let _ = fchown(&file, Some(old.uid()), None);
    // A file system without modes has given the old file the same as the new one.
    let _ = file.set_permissions(old.permissions());
    Ok(file)
}

/// A new file takes its access list from its folder.
#[cfg(windows)]
fn create_like(_: &Path, new: &Path) -> io::Result<File> {
    File::create_new(new)
}

/// Renames a file over another, and tries again for a while where that is denied.
///
/// Windows may refuse to replace a file while another program reads it, as `status` or a virus
/// scanner does.
pub fn rename_over(new: &Path, path: &Path) -> io::Result<()> {
    const TRIES: usize = 100;
    const PAUSE: Duration = Duration::from_millis(7);
    for _ in 0..TRIES {
        match fs::rename(new, path) {
            Err(error) if cfg!(windows) && error.kind() == io::ErrorKind::PermissionDenied => {
                std::thread::sleep(PAUSE)
            }
            settled => return settled,
        }
    }
    fs::rename(new, path)
}

fn write_beside(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    let file = tempfile::Builder::new()
        .prefix(PARTIAL_PREFIX)
        .make_in(folder_of(path), |new| create_like(path, new))?;
    let mut writer = BufWriter::new(file.as_file());
    fill(&mut writer)?;
    writer
        .into_inner()
        .map_err(io::IntoInnerError::into_error)?;
    Ok(file)
}

impl Replacement {
    /// Writes the new file beside this path, and leaves the path as it is.
    pub fn prepare(
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self> {
        Ok(Self {
            file: write_beside(path, fill).with_context(|| unwritten(path))?,
            path: path.to_owned(),
        })
    }

    /// Where the new bytes can be read until they take their place.
    pub fn waiting_at(&self) -> &Path {
        self.file.path()
    }

    fn sync(&self) -> Result<()> {
        self.file
            .as_file()
            .sync_all()
            .with_context(|| unwritten(&self.path))
    }
}

/// A file system serves syncs that wait together with one commit, so many files cost little more
/// than one.
fn sync_together(replacements: &[Replacement]) -> Result<()> {
    let Some((first, others)) = replacements.split_first() else {
        return Ok(());
    };
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for other in others {
            match std::thread::Builder::new().spawn_scoped(scope, || other.sync()) {
                Ok(thread) => threads.push(thread),
                // Results must be saved even where a command has used up this user's processes.
                Err(_) => other.sync()?,
            }
        }
        first.sync()?;
        for thread in threads {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        Ok(())
    })
}

/// Gives each replacement its place, for good. A link that has the name is replaced, and not
/// followed.
pub fn put_in_place(replacements: Vec<Replacement>) -> Result<()> {
    sync_together(&replacements)?;
    let mut folders = BTreeSet::new();
    for Replacement { file, path } in replacements {
        rename_over(&file.into_temp_path(), &path).with_context(|| unwritten(&path))?;
        folders.insert(folder_of(&path).to_owned());
    }
    for folder in folders {
        sync_folder(&folder).with_context(|| unwritten(&folder))?;
    }
    Ok(())
}
