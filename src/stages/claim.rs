//! The right to run: this machine and this bundle are free, and no earlier run is left to undo.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::bundle::lock::{self, Lock};
use crate::bundle::{Bundle, GIT_IGNORE, JOURNAL, LOGS, journal};
use crate::disk::PARTIAL_PREFIX;
use crate::host::{UndoList, Unrestored, host_name, unrestored_bundles, user_state};
use crate::model::{RunState, quote_path};

/// The locks that let one session run in a bundle, with what the bundle holds so far.
pub struct Claim {
    pub bundle: Bundle,
    /// What the bundle's earlier sessions did.
    pub earlier: Option<RunState>,
    /// How many bytes of the journal those sessions left whole.
    pub(super) journal_length: u64,
    /// Whether the earlier sessions are to be forgotten.
    pub(super) force: bool,
    /// The machine's lock, and then the bundle's if that exists.
    pub(super) locks: Vec<Lock>,
}

impl Claim {
    /// Takes the locks, and reads the earlier sessions.
    ///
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
        if !check_folder(&claim.bundle)? {
            return Ok(claim);
        }

        claim.locks.push(lock_bundle(&claim.bundle)?);
        UndoList::read(&claim.bundle)?.mend_bundle()?;

        let mut state = RunState::default();
        let mut reader = journal::Reader::open(&claim.bundle)?;
        match reader.fold_into(&mut state, drop) {
            Ok(()) => {
                claim.earlier = Some(state);
                claim.journal_length = reader.length;
            }
            // A run that is to be forgotten need not be readable.
            Err(_) if force => {}
            Err(damage) => return Err(damage),
        }
        Ok(claim)
    }

    /// Whether the bundle is yet to be created and locked.
    pub(super) fn is_of_new_bundle(&self) -> bool {
        self.locks.len() == 1
    }

    /// Takes out the earlier sessions, if this one goes on from them.
    pub(super) fn take_resumed_run(&mut self) -> Option<RunState> {
        let earlier = self.earlier.take();
        if self.force {
            return None;
        }
        earlier
    }
}

/// Takes the lock that keeps two runs from disturbing each other's figures.
pub fn lock_machine(bundle: &Bundle) -> Result<Lock> {
    take_lock(&user_state::machine_lock_stem()?, bundle, "this machine")
}

/// Takes the bundle's lock, and creates the bundle for that if it is not there.
pub fn lock_bundle(bundle: &Bundle) -> Result<Lock> {
    let advice = || {
        let root = bundle.root().display();
        format!("cannot create the bundle {root}. Choose another with --bundle")
    };
    user_state::create_bundle(bundle).with_context(advice)?;
    bundle.folder().subfolder(LOGS).with_context(advice)?;

    take_lock(&bundle.lock_stem(), bundle, "the bundle")
}

/// `what` names the thing that the lock is for.
fn take_lock(stem: &Path, bundle: &Bundle, what: &str) -> Result<Lock> {
    let taken = Lock::acquire(stem, bundle.root())
        .with_context(|| format!("cannot write the lock {}", stem.display()))?;
    if let Some(lock) = taken {
        return Ok(lock);
    }

    let Some(holder) = lock::holder(stem) else {
        bail!("{what} is busy with another run. Wait for it, or end it with `benchgate stop`.");
    };
    let root = quote_path(&holder.bundle);
    bail!(
        "{what} is busy with another run: process {}, bundle {root}. Wait for it, or end it with \
         `benchgate stop {root}`.",
        holder.pid
    )
}

/// Whether the folder holds a run. It fails if the folder holds anything else.
pub fn check_folder(bundle: &Bundle) -> Result<bool> {
    let root = bundle.root();
    if !root.exists() {
        return Ok(false);
    }

    let shown = root.display();
    let entries = fs::read_dir(root).with_context(|| {
        format!("cannot use {shown} as a bundle. Choose a folder with --bundle")
    })?;
    let names: Vec<OsString> = entries.flatten().map(|entry| entry.file_name()).collect();

    if was_cut_off_before_first_event(bundle, &names) {
        return Ok(false);
    }
    if !names.is_empty() && !bundle.exists() {
        bail!(
            "{shown} holds files, and is not a bundle. Choose an empty or new folder with --bundle."
        );
    }
    Ok(bundle.exists())
}

/// Whether these names in the bundle's folder are only what a run makes before its first event.
fn was_cut_off_before_first_event(bundle: &Bundle, names: &[OsString]) -> bool {
    // A power cut may take the lock too.
    let has_lock = bundle.lock_stem().with_extension("lock").exists();
    let has_empty_logs =
        fs::read_dir(bundle.path(LOGS)).is_ok_and(|mut logs| logs.next().is_none());
    if !has_lock && !has_empty_logs {
        return false;
    }
    if !names.iter().all(|name| is_made_before_first_event(name)) {
        return false;
    }

    let has_event = fs::read(bundle.path(JOURNAL)).is_ok_and(|bytes| bytes.contains(&b'\n'));
    !has_event
}

fn is_made_before_first_event(name: &OsStr) -> bool {
    name == LOGS
        || name == JOURNAL
        || name == GIT_IGNORE
        || name.to_string_lossy().starts_with(PARTIAL_PREFIX)
}

/// Fails if the run of another bundle has left this host changed.
fn refuse_unrestored(bundle: &Bundle) -> Result<()> {
    let own_vault = match UndoList::read(bundle) {
        Ok(list) if bundle.exists() => list.vault().cloned(),
        _ => None,
    };

    for unrestored in unrestored_bundles() {
        let Unrestored {
            bundle: other,
            host,
            vault,
        } = unrestored;

        // This bundle is restored before it goes on. It may have been moved, so its vault tells
        // too.
        let is_at_same_path = bundle.exists()
            && other.root().canonicalize().ok() == bundle.root().canonicalize().ok();
        let is_this = is_at_same_path || (vault.is_some() && vault == own_vault);

        // A home folder may be shared with a host that has a run of its own going.
        let is_elsewhere = host != host_name() && other.is_live();

        if !is_this && !is_elsewhere {
            let root = quote_path(other.root());
            bail!(
                "an earlier run has not put this host back yet. Run `benchgate restore {root}` \
                 first (with --forget, it gives up on what fails), or resume it."
            );
        }
    }
    Ok(())
}
