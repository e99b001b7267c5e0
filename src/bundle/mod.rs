//! A bundle on disk: its layout, its journal and its locks.

pub mod journal;
pub mod lock;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;

use crate::model::RunState;

pub const JOURNAL: &str = "events.jsonl";
pub const MANIFEST: &str = "restore-manifest.json";
pub const RESULTS: &str = "benchmarks.json";
pub const DRAFT: &str = "REPORT-DRAFT.md";
pub const BEFORE: &str = "fingerprint-before.json";
pub const AFTER: &str = "fingerprint-after.json";
pub const GIT_IGNORE: &str = ".gitignore";
pub const LOGS: &str = "logs";
pub const BACKUP: &str = "backup";
/// Copies of what a restore overwrote.
pub const DISPLACED: &str = "backup/displaced";
pub const TOOLS: &str = "tools";

#[derive(Clone, Debug, PartialEq)]
pub struct Bundle {
    root: PathBuf,
}

impl Bundle {
    /// The bundle that is, or will be, in this folder.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// A bundle that must exist.
    pub fn open(root: &Path) -> Result<Self> {
        let bundle = Self::at(root);
        if !bundle.exists() {
            bail!("{} is not a bundle: it has no {JOURNAL}. `benchgate list` shows the recent ones.", root.display());
        }
        Ok(bundle)
    }

    pub fn exists(&self) -> bool {
        self.path(JOURNAL).exists()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    /// Opens one of its files. A bundle may come from anyone, so a link that leads out of it is refused.
    pub fn open_file(&self, name: impl AsRef<Path>) -> Result<File> {
        let path = self.path(name);
        let real = fs::canonicalize(&path).with_context(|| format!("cannot read {}", path.display()))?;
        if !real.starts_with(fs::canonicalize(&self.root)?) || !real.is_file() {
            let path = path.display();
            bail!("{path} is not a plain file inside the bundle, so it is not read. Put the file itself there.");
        }
        File::open(real).with_context(|| format!("cannot read {}", path.display()))
    }

    /// The name that its two lock files start with.
    pub fn lock_stem(&self) -> PathBuf {
        self.path(LOGS).join("run")
    }

    /// Whether a run, or a launcher that is restoring the host, is at work in it. Asking writes nothing.
    pub fn is_live(&self) -> bool {
        lock::is_held(&self.lock_stem())
    }

    /// Folds the journal. A run that is neither over nor live counts as cut short.
    pub fn load(&self) -> Result<RunState> {
        let live = self.is_live();
        let mut state = RunState::default();
        journal::Reader::open(self)?.fold_into(&mut state, drop)?;
        if !live {
            state.cut_short();
        }
        Ok(state)
    }
}

/// Whether a write must be on the disk before it returns.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// What can be made again from the journal.
    Derived,
    Synced,
}

/// Writes a file so that a reader sees the old one or the new one, never a part. A link in its place is replaced.
pub fn write_atomically(
    path: &Path,
    durability: Durability,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let write = || -> io::Result<()> {
        // `File::create_new` honours the umask, where a temporary file would be private.
        let file = tempfile::Builder::new().prefix(".partial-").make_in(folder, |path| File::create_new(path))?;
        let mut writer = BufWriter::new(file.as_file());
        fill(&mut writer)?;
        writer.into_inner().map_err(io::IntoInnerError::into_error)?;
        if durability == Durability::Synced {
            file.as_file().sync_all()?;
        }
        let temporary = file.into_temp_path();
        replace(&temporary, path)?;
        if durability == Durability::Synced { sync_folder(folder) } else { Ok(()) }
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Windows may refuse to replace a file while another program reads it, as `status` or a virus scanner does.
fn replace(new: &Path, path: &Path) -> io::Result<()> {
    for _ in 0..100 {
        match fs::rename(new, path) {
            Err(error) if cfg!(windows) && error.kind() == io::ErrorKind::PermissionDenied => {
                std::thread::sleep(std::time::Duration::from_millis(7))
            }
            settled => return settled,
        }
    }
    fs::rename(new, path)
}

pub fn write_text(path: &Path, text: &str) -> Result<()> {
    write_atomically(path, Durability::Derived, |file| file.write_all(text.as_bytes()))
}

pub fn write_json(path: &Path, durability: Durability, value: &impl Serialize) -> Result<()> {
    write_atomically(path, durability, |file| {
        serde_json::to_writer_pretty(&mut *file, value)?;
        file.write_all(b"\n")
    })
}

/// Makes a durable second name for a file or, where a link is not possible, a copy. It says whether it is a copy.
pub fn duplicate(file: &Path, second: &Path) -> Result<bool> {
    let link = second.with_added_extension("link");
    if fs::hard_link(file, &link).is_err() {
        write_atomically(second, Durability::Synced, |copy| io::copy(&mut File::open(file)?, copy).map(drop))?;
        return Ok(true);
    }
    let linked = replace(&link, second).and_then(|()| second.parent().map_or(Ok(()), sync_folder));
    linked.map(|()| false).with_context(|| format!("cannot write {}", second.display()))
}

/// Makes a folder's entries durable. Windows does that with the file.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
