//! Clears a bundle of the files that its earlier sessions have left in the way of a new one.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::bundle::{BACKUP, Bundle, GIT_IGNORE, JOURNAL, LOGS, MANIFEST, TOOLS};
use crate::disk::PARTIAL_PREFIX;
use crate::host::timestamp;

/// What stays in its place when a run is set aside.
const KEPT_IN_PLACE: [&str; 6] = [LOGS, BACKUP, TOOLS, JOURNAL, MANIFEST, GIT_IGNORE];

/// Moves an earlier run's journal and results into `logs`, so that none of them passes for the new
/// run's.
pub fn set_aside(bundle: &Bundle) -> Result<()> {
    let folder = bundle.folder();
    let stamp = unused_stamp(bundle);
    let shelf = Path::new(LOGS).join(format!("results-{stamp}"));
    folder.subfolder(&shelf)?;

    for entry in fs::read_dir(bundle.root())? {
        let name = entry?.file_name();
        if !KEPT_IN_PLACE.iter().any(|kept| name == *kept) {
            folder.rename(&name, shelf.join(&name))?;
        }
    }

    // The journal is copied and never moved, because a folder without one is no bundle.
    let copy = Path::new(LOGS).join(format!("events-{stamp}.jsonl"));
    folder.write_copy(copy, &bundle.path(JOURNAL))
}

/// The present time as part of a name, under which no run has been set aside yet.
fn unused_stamp(bundle: &Bundle) -> String {
    let logs = bundle.path(LOGS);
    let mut stamp = timestamp().replace(['-', ':'], "");
    while logs.join(format!("results-{stamp}")).exists() {
        stamp.push('+');
    }
    stamp
}

/// Removes the files that an earlier session was still writing when it was cut off. They do no harm
/// if they stay.
pub fn remove_partial(bundle: &Bundle) {
    let Ok(entries) = fs::read_dir(bundle.root()) else {
        return;
    };
    for entry in entries.flatten() {
        let name = entry.file_name();
        if name.to_string_lossy().starts_with(PARTIAL_PREFIX) && entry.path().is_file() {
            let _ = bundle.folder().remove(name);
        }
    }
}
