//! The exports that a bundle remembers. Each is written again when the results change, for as long as it is this run's.

use std::collections::BTreeSet;

use anyhow::Result;

use super::output::{admit_export, render_export};
use crate::analysis::Analysis;
use crate::bundle::Bundle;
use crate::disk::{Ledger, Outputs, is_stream};
use crate::model::{Export, RunState, path_of, sha256_of};

/// Which of a bundle's exports are to be written.
pub enum Exporting {
    /// A session writes them all, because it has settled when it began that it may.
    All,
    /// Only those with these paths are written.
    Only(BTreeSet<String>),
}

impl Exporting {
    fn includes(&self, path: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(paths) => paths.contains(path),
        }
    }
}

/// Notes the files as they are now as this run's to replace, for a session that has been told to.
pub fn claim_kept_exports(run: &RunState, bundle: &Bundle) -> Result<()> {
    let exports = &run.request.kept_exports;
    if exports.is_empty() {
        return Ok(());
    }

    let mut ledger = Ledger::read(bundle.root());
    for path in exports.keys() {
        let file = path_of(path);
        if !is_stream(&file) {
            ledger.note(path, &file);
        }
    }
    ledger.save(&bundle.folder())
}

/// The paths of the exports that nothing else has written since this run did.
pub fn exports_still_own(run: &RunState, bundle: &Bundle) -> BTreeSet<String> {
    let mut ledger = Ledger::read(bundle.root());
    let mut own = BTreeSet::new();
    for (path, export) in &run.request.kept_exports {
        // A bundle of an earlier release has no ledger. Its export is known by showing just what its journal holds.
        if !ledger.knows(path)
            && let Some(hash) = hash_of_export(run, *export)
        {
            ledger.note_hash(path, hash);
        }

        let file = path_of(path);
        if !file.exists() || ledger.vouches_for(path, &file) {
            own.insert(path.clone());
        }
    }
    own
}

fn hash_of_export(run: &RunState, export: Export) -> Option<String> {
    let mut bytes = Vec::new();
    render_export(run, &Analysis::of(run), export, &mut bytes).ok()?;
    Some(sha256_of(bytes))
}

/// Every export is tried, whichever fails. The error is that of the first that did.
pub fn write_kept_exports(
    run: &RunState,
    analysis: &Analysis,
    bundle: &Bundle,
    exporting: &Exporting,
) -> Result<()> {
    if !run.has_begun() {
        return Ok(());
    }

    let mut all_written = Ok(());
    for (path, export) in &run.request.kept_exports {
        if exporting.includes(path) {
            let written = write(run, analysis, bundle, path, *export);
            all_written = all_written.and(written);
        }
    }
    all_written
}

/// What another run has left under these names must not pass for this one's results, should the machine go down.
pub fn replace_stale_exports(run: &RunState, bundle: &Bundle) -> Result<()> {
    if run.resumptions > 0 {
        return Ok(());
    }

    for (path, export) in &run.request.kept_exports {
        let file = path_of(path);
        if file.exists() && !is_stream(&file) {
            write(run, &Analysis::of(run), bundle, path, *export)?;
        }
    }
    Ok(())
}

fn write(
    run: &RunState,
    analysis: &Analysis,
    bundle: &Bundle,
    path: &str,
    export: Export,
) -> Result<()> {
    let output = admit_export(&mut Outputs::default(), &path_of(path))?;
    output.write_after(
        |file| render_export(run, analysis, export, file),
        |new_file| {
            let mut ledger = Ledger::read(bundle.root());
            ledger.note(path, new_file);
            // Without the note, a later session only leaves the file alone, and says so.
            let _ = ledger.save(&bundle.folder());
        },
    )
}
