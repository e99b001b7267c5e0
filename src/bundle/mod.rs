//! A bundle on disk: its layout, its journal and its locks.

pub mod journal;
pub mod lock;
mod watchdog;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::disk::OwnFolder;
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
/// The folder that keeps what a restore overwrote or removed.
pub const DISPLACED: &str = "backup/displaced";
pub const TOOLS: &str = "tools";

/// A bundle is the folder that holds one run's journal, results and logs.
#[derive(Clone, Debug, PartialEq)]
pub struct Bundle {
    root: PathBuf,
}

impl Bundle {
    /// Names the bundle that is, or will be, in this folder.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// Names the bundle in this folder, and fails if the folder holds none.
    pub fn open(root: &Path) -> Result<Self> {
        let bundle = Self::at(root);
        if !bundle.exists() {
            bail!(
                "{} is not a bundle: it has no {JOURNAL}. `benchgate list` shows the recent ones.",
                root.display()
            );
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

    /// Returns the handle through which files are written in the bundle.
    pub fn folder(&self) -> OwnFolder {
        OwnFolder::at(&self.root)
    }

    /// Opens one of the bundle's files. A bundle may come from anyone, so a link that leads out of
    /// it is refused.
    pub fn open_file(&self, name: impl AsRef<Path>) -> Result<File> {
        let path = self.path(name);
        let cannot_read = || format!("cannot read {}", path.display());
        let real_path = fs::canonicalize(&path).with_context(cannot_read)?;
        let real_root = fs::canonicalize(&self.root)?;
        if !real_path.starts_with(real_root) || !real_path.is_file() {
            bail!(
                "{} is not a plain file inside the bundle, so it is not read. Put the file itself there.",
                path.display()
            );
        }
        File::open(real_path).with_context(cannot_read)
    }

    /// Returns the path of the bundle's lock files, without their extensions.
    pub fn lock_stem(&self) -> PathBuf {
        self.path(LOGS).join("run")
    }

    /// Tells whether a run, or a launcher that is restoring the host, is at work in the bundle.
    /// Asking writes nothing.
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
