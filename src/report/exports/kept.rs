//! The exports that a bundle remembers. Each is written again when the results change, for as long as it is this run's.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{admit_export, render_export};
use crate::analysis::Analysis;
use crate::bundle::Bundle;
use crate::disk::{Ledger, Outputs, is_stream};
use crate::model::{Export, RunState, path_of, sha256_of};

/// Which of a bundle's exports are to be written.
pub enum Exporting {
    /// For a session, which has settled that when it began.
    All,
    /// By their paths.
    Only(BTreeSet<String>),
}

/// Notes the files as they are now as this run's to replace, for a session that has been told to.
pub fn claim_kept_exports(run: &RunState, bundle: &Bundle) -> Result<()> {
    if run.request.kept_exports.is_empty() {
        return Ok(());
    }
    let mut ledger = Ledger::read(bundle.root());
    for path in run
        .request
        .kept_exports
        .keys()
        .filter(|path| !is_stream(&path_of(path)))
    {
        ledger.note(path, &path_of(path));
    }
    ledger.save(&bundle.folder())
}

/// The paths of the exports that nothing else has written since this run did.
pub fn exports_still_own(run: &RunState, bundle: &Bundle) -> BTreeSet<String> {
    let mut ledger = Ledger::read(bundle.root());
    let mut own = BTreeSet::new();
    for (path, export) in &run.request.kept_exports {
        // A bundle of an earlier release has no ledger. Its export is known by showing just what its journal holds.
        let mut shown = Vec::new();
        if !ledger.knows(path) && render_export(&Analysis::of(run), *export, &mut shown).is_ok() {
            ledger.note_hash(path, sha256_of(shown));
        }
        if !path_of(path).exists() || ledger.vouches_for(path, &path_of(path)) {
            own.insert(path.clone());
        }
    }
    own
}

fn write(analysis: &Analysis, bundle: &Bundle, path: &str, export: Export) -> Result<()> {
    let output = admit_export(&mut Outputs::default(), &path_of(path))?;
    output.write_after(
        |file| render_export(analysis, export, file),
        |new| {
            let mut ledger = Ledger::read(bundle.root());
            ledger.note(path, new);
            // Without the note, a later session only leaves the file alone, and says so.
            let _ = ledger.save(&bundle.folder());
        },
    )
}

/// Every one is tried, whichever fails.
pub fn write_kept_exports(
    analysis: &Analysis,
    bundle: &Bundle,
    exporting: &Exporting,
) -> Result<()> {
    let mut written = Ok(());
    for (path, export) in analysis
        .run
        .request
        .kept_exports
        .iter()
        .filter(|_| analysis.run.has_begun())
    {
        if matches!(exporting, Exporting::Only(paths) if !paths.contains(path)) {
            continue;
        }
        written = written.and(write(analysis, bundle, path, *export));
    }
    written
}

/// What another run has left under these names must not pass for this one's results, should the machine go down.
pub fn replace_stale_exports(run: &RunState, bundle: &Bundle) -> Result<()> {
    for (path, export) in run
        .request
        .kept_exports
        .iter()
        .filter(|_| run.resumptions == 0)
    {
        if path_of(path).exists() && !is_stream(&path_of(path)) {
            write(&Analysis::of(run), bundle, path, *export)?;
        }
    }
    Ok(())
}
