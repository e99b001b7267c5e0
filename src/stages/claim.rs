//! The right to run: this machine and this bundle are free, and no earlier run is left to undo.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::bundle::lock::{self, Lock};
use crate::bundle::{Bundle, GIT_IGNORE, JOURNAL, LOGS, journal};
use crate::disk::PARTIAL_PREFIX;
use crate::host::{UndoList, Unrestored, host_name, unrestored_bundles, user_state};
use crate::model::{RunState, quote_path};

pub struct Claim {
    pub bundle: Bundle,
    /// What its earlier sessions did.
    pub earlier: Option<RunState>,
    pub(super) journal_length: u64,
    /// Whether the earlier sessions are to be forgotten.
    pub(super) force: bool,
    pub(super) locks: Vec<Lock>,
}

fn take(stem: &Path, bundle: &Bundle, what: &str) -> Result<Lock> {
    let taken = Lock::acquire(stem, bundle.root())
        .with_context(|| format!("cannot write the lock {}", stem.display()))?;
    taken.with_context(|| match lock::holder(stem) {
        Some(holder) => {
            let root = quote_path(&holder.bundle);
            format!("{what} is busy with another run: process {}, bundle {root}. Wait for it, or end it with `benchgate stop {root}`.", holder.pid)
        }
        None => format!("{what} is busy with another run. Wait for it, or end it with `benchgate stop`."),
    })
}

pub fn lock_machine(bundle: &Bundle) -> Result<Lock> {
    take(&user_state::machine_lock_stem()?, bundle, "this machine")
}

pub fn lock_bundle(bundle: &Bundle) -> Result<Lock> {
    let advice = || {
        format!(
            "cannot create the bundle {}. Choose another with --bundle",
            bundle.root().display()
        )
    };
    user_state::create_bundle(bundle).with_context(advice)?;
    bundle.folder().subfolder(LOGS).with_context(advice)?;
    take(&bundle.lock_stem(), bundle, "the bundle")
}

/// Whether the folder holds a run. It fails if the folder holds anything else.
pub fn check_folder(bundle: &Bundle) -> Result<bool> {
    let root = bundle.root();
    if !root.exists() {
        return Ok(false);
    }
    let entries = fs::read_dir(root).with_context(|| {
        format!(
            "cannot use {} as a bundle. Choose a folder with --bundle",
            root.display()
        )
    })?;
    let names = Vec::from_iter(entries.flatten().map(|entry| entry.file_name()));
    // All that a run leaves which was cut off before its first event. A power cut may take its lock too.
    let has_empty_logs =
        fs::read_dir(bundle.path(LOGS)).is_ok_and(|mut logs| logs.next().is_none());
    let is_early = |name: &OsString| {
        name == LOGS
            || name == JOURNAL
            || name == GIT_IGNORE
            || name.to_string_lossy().starts_with(PARTIAL_PREFIX)
    };
    let is_stillborn = (bundle.lock_stem().with_extension("lock").exists() || has_empty_logs)
        && names.iter().all(is_early)
        && !fs::read(bundle.path(JOURNAL)).is_ok_and(|bytes| bytes.contains(&b'\n'));
    if !names.is_empty() && !is_stillborn && !bundle.exists() {
        bail!(
            "{} holds files, and is not a bundle. Choose an empty or new folder with --bundle.",
            root.display()
        );
    }
    Ok(bundle.exists() && !is_stillborn)
}

fn refuse_unrestored(bundle: &Bundle) -> Result<()> {
    let own_vault = UndoList::read(bundle)
        .ok()
        .filter(|_| bundle.exists())
        .and_then(|list| list.vault().cloned());
    for Unrestored {
        bundle: other,
        host,
        vault,
    } in unrestored_bundles()
    {
        // This one is restored before it goes on. It may have been moved, so its vault tells too.
        let is_at_same_path = bundle.exists()
            && other.root().canonicalize().ok() == bundle.root().canonicalize().ok();
        let is_this = is_at_same_path || (vault.is_some() && vault == own_vault);
        // A home folder may be shared with a host that has a run of its own going.
        let is_elsewhere = host != host_name() && other.is_live();
        if !is_this && !is_elsewhere {
            let root = quote_path(other.root());
            bail!(
                "an earlier run has not put this host back yet. Run `benchgate restore {root}` first (with --forget, it gives up on what fails), or resume it."
            );
        }
    }
    Ok(())
}

impl Claim {
    /// The bundle's path must be absolute. A new bundle is not created yet.
    pub fn take(bundle: Bundle, force: bool) -> Result<Self> {
        let mut claim = Self {
            locks: vec![lock_machine(&bundle)?],
            bundle,
            earlier: None,
            journal_length: 0,
            force,
        };
        refuse_unrestored(&claim.bundle)?;
        if check_folder(&claim.bundle)? {
            claim.locks.push(lock_bundle(&claim.bundle)?);
            UndoList::read(&claim.bundle)?.mend_bundle()?;
            let (mut state, mut reader) =
                (RunState::default(), journal::Reader::open(&claim.bundle)?);
            match reader.fold_into(&mut state, drop) {
                Ok(()) => (claim.earlier, claim.journal_length) = (Some(state), reader.length),
                Err(_) if force => {}
                Err(damage) => return Err(damage),
            }
        }
        Ok(claim)
    }
}
