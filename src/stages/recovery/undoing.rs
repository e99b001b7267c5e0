//! Replays a whole undo list, with room on the disk that was set aside for that.

use std::path::Path;

use anyhow::{Context, Result};

use crate::bundle::{Bundle, LOGS};
use crate::host::{Entry, Observer, Timing, UndoList};
use crate::model::Progress;
use crate::runners::Launcher;

/// A file in `logs`. Removing it makes room for the last writes when the disk is full.
const RESERVE: &str = ".reserve";
static RESERVE_CONTENTS: [u8; 256 << 10] = [1; _];

/// Who follows an undo: it is told of each entry, and of the work on files.
pub trait UndoObserver {
    fn undoing(&mut self, _entry: &Entry) {}

    fn progress(&mut self, progress: Progress);
}

impl UndoObserver for Observer<'_> {
    fn progress(&mut self, progress: Progress) {
        self(progress);
    }
}

/// Takes some room on the bundle's disk, which [`undo_all`] gives back.
pub fn reserve_room(bundle: &Bundle) -> Result<()> {
    let logs = bundle.folder().subfolder(LOGS)?;
    logs.put(RESERVE, &RESERVE_CONTENTS)
        .context("the bundle's disk is full, or takes no file of 256 KiB. Make room")
}

/// Undoes every entry, last first, and returns what failed.
pub fn undo_all(
    bundle: &Bundle,
    list: &mut UndoList,
    timing: Timing,
    launcher: &mut Launcher,
    follower: &mut impl UndoObserver,
) -> Vec<String> {
    let _ = bundle.folder().remove(Path::new(LOGS).join(RESERVE));

    let mut problems = Vec::new();
    if let Err(error) = list.end_survivors(launcher) {
        problems.push(format!("could not end the run's processes: {error:#}"));
    }

    let entries = list.entries().to_vec();
    for entry in entries.iter().rev() {
        follower.undoing(entry);
        let mut observer = |progress| {
            follower.progress(progress);
            true
        };
        if let Err(failure) = list.undo(entry.number, timing, launcher, &mut observer) {
            problems.push(failure.why);
        }
    }
    problems
}
