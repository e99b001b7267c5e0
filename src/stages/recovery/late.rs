//! The undo of a run that was cut off some time ago, after which others may have used the host.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::host_check::check_of;
use super::other_host::refuse_other_host;
use super::overwritten::overwritten_note;
use super::undoing::undo_all;
use crate::bundle::Bundle;
use crate::host::{Observer, Timing, UndoList};
use crate::model::{counted, quote_path};
use crate::runners::Launcher;

/// An earlier session's changes cannot be undone, so no new one may begin.
#[derive(Debug, thiserror::Error)]
#[error(
    "the host is not as the earlier run found it:\n  {}\n{}",
    problems.join("\n  "),
    advice(bundle)
)]
pub struct Unrestored {
    problems: Vec<String>,
    bundle: PathBuf,
}

/// What the operator should know of a restore, or of a check of the host.
#[derive(Default)]
pub struct Restoration {
    /// What was done, and what could not be looked at.
    pub notes: Vec<String>,
    /// How the host is still not as the run found it.
    pub problems: Vec<String>,
}

/// Undoes every entry of the list, and says what that has done.
pub fn undo_late(
    bundle: &Bundle,
    list: &mut UndoList,
    launcher: &mut Launcher,
    mut observer: Observer,
) -> Restoration {
    let entries = list.entries().len();
    let problems = undo_all(bundle, list, Timing::Late, launcher, &mut observer);
    let undone = entries - list.entries().len();

    let mut notes = Vec::new();
    if undone > 0 {
        let changes = counted(undone, "change");
        notes.push(format!("Undid {changes} of the interrupted run."));
    }
    notes.extend(overwritten_note(&list.overwritten, bundle.root()));
    Restoration { notes, problems }
}

/// What to do about the entries of this bundle that could not be undone.
pub fn advice(bundle: &Path) -> String {
    let root = quote_path(bundle);
    format!(
        "Mend the cause and run `benchgate restore {root}`. With --forget, it gives up on what \
         still fails."
    )
}

/// Undoes what the bundle's earlier session has left, and gives the notes on that.
pub fn restore_before_resuming(
    bundle: &Bundle,
    same_host: bool,
    launcher: &mut Launcher,
) -> Result<Vec<String>> {
    let mut list = UndoList::read(bundle)?;

    let mut restoration = Restoration::default();
    if !list.entries().is_empty() {
        if !same_host {
            refuse_other_host(list.host())?;
        }
        restoration = undo_late(bundle, &mut list, launcher, &mut |_| true);
    }

    let Restoration {
        mut notes,
        problems,
    } = restoration;
    if !problems.is_empty() {
        bail!(Unrestored {
            problems,
            bundle: bundle.root().to_owned(),
        });
    }

    notes.extend(check_of(&list, problems).exceptions());
    list.close();
    Ok(notes)
}
