//! The restore that a launcher carries out when its engine was killed.

use anyhow::Result;

use super::host_check::{check_of, compare};
use super::recording::record;
use super::undoing::undo_all;
use crate::bundle::Bundle;
use crate::host::{Observer, Timing, UndoList, Vault};
use crate::model::Secrets;
use crate::runners::Launcher;

/// Puts the host back, and ends the run in its journal. The caller holds the locks already.
pub fn restore_after_death(bundle: &Bundle, vault: Option<Vault>, secrets: &Secrets) -> Result<()> {
    let mut launcher = Launcher::default();
    let mut list = UndoList::read_with(bundle, vault)?;
    list.learn(secrets);

    let mut nobody: Observer = &mut |_| true;
    let problems = undo_all(
        bundle,
        &mut list,
        Timing::Prompt,
        &mut launcher,
        &mut nobody,
    );
    let mut check = check_of(&list, problems);
    compare(bundle, &list, &mut check, &mut launcher, nobody);

    // The list is closed even if the journal cannot be written.
    let recorded = record(bundle, &list, check);
    list.close();
    recorded
}
