//! What the operator can ask for once a run is over: to restore the host, or to verify it.

use anyhow::Result;

use super::host_check::{check_of, compare};
use super::late::{Restoration, advice, undo_late};
use super::other_host::{is_other_host, refuse_other_host};
use super::recording::record;
use crate::bundle::lock::Lock;
use crate::bundle::{BEFORE, Bundle};
use crate::host::{Damaged, Fingerprint, Observer, UndoList, Vault};
use crate::model::{HostCheck, RunState, counted, quote_path};
use crate::runners::Launcher;
use crate::stages::claim::{lock_bundle, lock_machine};

/// How `restore` is to treat what stands in its way.
#[derive(Clone, Copy)]
pub struct RestoreOptions {
    /// It gives up on the entries that cannot be undone.
    pub forget: bool,
    /// The bundle is of this host, whatever name it has for it.
    pub same_host: bool,
}

/// Makes a bundle again that was moved or removed while its run had a vault.
pub fn revive(bundle: &Bundle) -> Result<()> {
    // A run that is still going does that itself.
    let _lock = lock_machine(bundle)?;

    if let Some(vault) = Vault::of(bundle) {
        vault.complete(bundle)?;
    }
    Ok(())
}

/// Replays the undo list of a run that is over. The bundle's path must be absolute.
///
/// A run that tore down by itself needs none, and what has changed since is not its doing.
pub fn restore(
    bundle: &Bundle,
    options: RestoreOptions,
    observer: Observer,
) -> Result<Option<Restoration>> {
    let mut list = match UndoList::read(bundle) {
        Ok(list) => list,
        Err(error) if options.forget && error.is::<Damaged>() => {
            let _locks = lock_machine_and_bundle(bundle)?;
            return give_up_on_damaged(bundle).map(Some);
        }
        Err(error) => return Err(error),
    };

    // A journal that cannot be read must not keep the host from coming back.
    let (host, is_settled) = match bundle.load() {
        Ok(state) => (
            state.environment.host_name.clone(),
            is_settled(bundle, &list, &state),
        ),
        Err(_) => (list.host().to_owned(), false),
    };

    let is_elsewhere = is_other_host(&host) && !options.same_host;
    let gives_up = options.forget && !list.entries().is_empty();
    if is_elsewhere && !gives_up {
        refuse_other_host(&host)?;
    }
    if list.entries().is_empty() && is_settled {
        return Ok(abandoned_cleanups(&list));
    }

    let _locks = lock_machine_and_bundle(bundle)?;
    // The run's launcher may have been at work until now.
    list = UndoList::read(bundle)?;
    // On a full disk the host must still come back.
    let _ = list.mend_bundle();

    let restoration = if is_elsewhere {
        give_up_on_other_host(&mut list, &host)?
    } else {
        undo_and_record(bundle, &mut list, options.forget, observer)?
    };
    Ok(Some(restoration))
}

fn lock_machine_and_bundle(bundle: &Bundle) -> Result<[Lock; 2]> {
    Ok([lock_machine(bundle)?, lock_bundle(bundle)?])
}

/// Whether the journal says that the host is back, and no new check is to take the place of that word.
fn is_settled(bundle: &Bundle, list: &UndoList, state: &RunState) -> bool {
    if !state.is_host_restored() {
        return false;
    }
    let has_ended_by_itself = state
        .ending
        .as_ref()
        .is_some_and(|ending| ending.time.is_some());
    has_ended_by_itself || lacks_variables_to_check(bundle, list)
}

/// The launcher of a killed run had the values of its secrets. A later `restore` may not have them.
fn lacks_variables_to_check(bundle: &Bundle, list: &UndoList) -> bool {
    Fingerprint::read_first(bundle).is_ok_and(|mut first| first.unveil(list.secrets()).is_err())
}

/// The cleanups that the run itself gave up on, if there are any.
fn abandoned_cleanups(list: &UndoList) -> Option<Restoration> {
    if list.abandoned().is_empty() {
        return None;
    }

    let problems = list
        .abandoned()
        .iter()
        .map(|what| format!("{what} failed, and is not tried again. Mend what it has left by hand"))
        .collect();
    Some(Restoration {
        notes: Vec::new(),
        problems,
    })
}

/// Undoes the list, checks the host, and puts the outcome into the journal.
fn undo_and_record(
    bundle: &Bundle,
    list: &mut UndoList,
    forget: bool,
    observer: Observer,
) -> Result<Restoration> {
    let mut launcher = Launcher::default();
    let Restoration {
        mut notes,
        problems,
    } = undo_late(bundle, list, &mut launcher, observer);
    if !list.entries().is_empty() && forget {
        notes.push(give_up(list)?);
    }

    let mut check = check_of(list, problems);
    // A run that was killed before its first fingerprint had changed nothing.
    if bundle.path(BEFORE).exists() || !notes.is_empty() {
        compare(bundle, list, &mut check, &mut launcher, observer);
    }
    notes.extend(check.exceptions());

    let problems = check.problems.clone();
    record_or_note(bundle, list, check, &mut notes);
    if !list.entries().is_empty() {
        notes.push(advice(bundle.root()));
    }

    list.close();
    Ok(Restoration { notes, problems })
}

/// The host matters more than the results, so a failure to record its check is only a note.
fn record_or_note(bundle: &Bundle, list: &UndoList, check: HostCheck, notes: &mut Vec<String>) {
    if let Err(error) = record(bundle, list, check) {
        notes.push(format!(
            "The results were not brought up to date: {error:#}"
        ));
    }
}

/// Empties the list without undoing it, and gives a note that says where its backups stay.
fn give_up(list: &mut UndoList) -> Result<String> {
    let mut note = format!("Gave up on {}.", counted(list.entries().len(), "change"));
    for backup in list.backups() {
        note += &format!("\nIts backup stays in {}.", quote_path(&backup));
    }

    list.forget()?;
    Ok(note)
}

fn give_up_on_other_host(list: &mut UndoList, host: &str) -> Result<Restoration> {
    let note = give_up(list)?;
    list.close();

    Ok(Restoration {
        notes: vec![note],
        problems: vec![format!("nothing was undone, as the run was on {host}")],
    })
}

fn give_up_on_damaged(bundle: &Bundle) -> Result<Restoration> {
    let (mut list, shelves) = UndoList::abandon_damaged(bundle)?;
    let problems = vec!["its undo list was damaged, so nothing was undone".to_owned()];
    let mut notes = vec!["Gave up on it.".to_owned()];
    for shelf in &shelves {
        notes.push(format!("Its backups stay in {}.", quote_path(shelf)));
    }

    let _ = list.mend_bundle();
    let check = check_of(&list, problems.clone());
    record_or_note(bundle, &list, check, &mut notes);

    list.close();
    Ok(Restoration { notes, problems })
}

/// How the host differs now from what the run found.
pub fn verify(bundle: &Bundle, same_host: bool, observer: Observer) -> Result<Restoration> {
    let mut first = Fingerprint::read_first(bundle)?;
    if !same_host {
        refuse_other_host(&first.host)?;
    }
    let list = UndoList::read(bundle)?;
    let secrets = first.unveil(list.secrets())?;

    let mut problems =
        first.compare_with_host(bundle, &secrets, &mut Launcher::default(), observer)?;
    for entry in list.entries() {
        problems.push(format!("not undone yet: {}", entry.what));
    }

    let check = HostCheck {
        unseen: first.unseen(),
        ..HostCheck::default()
    };
    Ok(Restoration {
        notes: check.exceptions(),
        problems,
    })
}
