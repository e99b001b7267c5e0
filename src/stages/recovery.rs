//! Putting the host back: at teardown, by the launcher of a killed run, and on request much later.

use anyhow::{Result, bail};

use super::claim::{lock_bundle, lock_machine};
use super::recorder::Recorder;
use crate::bundle::{BACKUP, Bundle, LOGS, journal};
use crate::host::environment::host_name;
use crate::host::fingerprint::{BEFORE, Fingerprint};
use crate::host::undo::{DISPLACED, Timing, UndoList};
use crate::model::command::quote;
use crate::model::control::feed;
use crate::model::event::{EndCause, Ending, Event};
use crate::model::state::RunState;
use crate::model::text::counted;
use crate::report;
use crate::runners::launcher::Launcher;

/// A file in `logs` and its size. Removing it makes room for the last writes when the disk is full.
pub(super) const RESERVE: (&str, usize) = (".reserve", 256 << 10);

/// An earlier session's changes cannot be undone, so no new one may begin.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unrestored(String);

/// What `restore` did.
pub struct Restoration {
    pub notes: Vec<String>,
    pub problems: Vec<String>,
}

pub(super) fn refuse_other_host(host: &str) -> Result<()> {
    if !host.is_empty() && host != host_name() {
        bail!(
            "this bundle is from the host {host}, and this is {}. Run the command there; `benchgate replay` works anywhere.",
            host_name()
        );
    }
    Ok(())
}

/// Undoes every entry, last first, and returns what failed.
pub(super) fn undo_all(
    bundle: &Bundle,
    list: &mut UndoList,
    timing: Timing,
    launcher: &mut Launcher,
    mut tell: impl FnMut(&str),
) -> Vec<String> {
    let _ = std::fs::remove_file(bundle.path(LOGS).join(RESERVE.0));
    let survivors = list.end_survivors().err().map(|error| format!("could not end the run's processes: {error:#}"));
    let mut problems = Vec::from_iter(survivors);
    for entry in list.entries().to_vec().into_iter().rev() {
        tell(&entry.what);
        problems.extend(list.undo(entry.number, timing, launcher).err());
    }
    problems
}

/// How the host differs from its first fingerprint. Not being able to tell is a problem too.
pub(super) fn differences(bundle: &Bundle, launcher: &mut Launcher) -> Vec<String> {
    let compared = Fingerprint::read_first(bundle).and_then(|first| first.compare_with_host(bundle, launcher));
    compared.unwrap_or_else(|error| vec![format!("the host could not be checked: {error:#}")])
}

/// A late restore, with what the operator should know of it.
fn undo_late(bundle: &Bundle, list: &mut UndoList, launcher: &mut Launcher) -> Restoration {
    let shelf = bundle.path(BACKUP).join(DISPLACED);
    let displaced = || std::fs::read_dir(&shelf).map_or(0, Iterator::count);
    let (entries, displaced_before) = (list.entries().len(), displaced());
    let problems = undo_all(bundle, list, Timing::Late, launcher, |_| {});
    let undone = entries - list.entries().len();
    let notes = [
        (undone > 0).then(|| format!("Undid {} of the interrupted run.", counted(undone, "change"))),
        (displaced() > displaced_before).then(|| format!("What was in the way has been moved to {}.", shelf.display())),
    ];
    Restoration { notes: notes.into_iter().flatten().collect(), problems }
}

/// What to do about entries that could not be undone.
fn advice(bundle: &Bundle) -> String {
    let root = quote(&bundle.root().to_string_lossy());
    format!("Mend the cause and run `benchgate restore {root}`. With --forget, it gives up on what still fails.")
}

pub(super) fn restore_before_resuming(bundle: &Bundle, launcher: &mut Launcher) -> Result<Vec<String>> {
    let mut list = UndoList::read(bundle)?;
    if list.entries().is_empty() {
        return Ok(Vec::new());
    }
    refuse_other_host(list.host())?;
    let Restoration { notes, problems } = undo_late(bundle, &mut list, launcher);
    if !problems.is_empty() {
        bail!(Unrestored(format!(
            "the host is not as the earlier run found it:\n  {}\n{}",
            problems.join("\n  "),
            advice(bundle)
        )));
    }
    Ok(notes)
}

/// Adds the outcome of a restore to the journal, ends the run if it has no end, and writes its results.
fn record(bundle: &Bundle, problems: &[String]) -> Result<()> {
    let (mut state, mut reader) = (RunState::default(), journal::Reader::open(bundle)?);
    reader.fold_into(&mut state, drop)?;
    let mut recorder = Recorder::new(journal::Writer::open(bundle, reader.length)?, state, feed().0);
    recorder.emit(Event::HostChecked { problems: problems.to_vec() })?;
    if recorder.state.ending.is_none() {
        recorder.emit(Event::Ended(Box::new(Ending {
            time: None,
            cause: EndCause::CutShort,
            message: None,
            exit_code: None,
        })))?;
    }
    recorder.journal.sync()?;
    write_files(&recorder.state, bundle)
}

/// For the launcher whose engine was killed. It holds the locks already.
pub fn restore_after_death(bundle: &Bundle) -> Result<()> {
    let mut launcher = Launcher::default();
    let mut problems = undo_all(bundle, &mut UndoList::read(bundle)?, Timing::Prompt, &mut launcher, |_| {});
    problems.extend(differences(bundle, &mut launcher));
    record(bundle, &problems)
}

/// Replays the undo list of a run that is over. The bundle's path must be absolute.
///
/// A run that tore down by itself needs none, and what has changed since is not its doing.
pub fn restore(bundle: &Bundle, forget: bool) -> Result<Option<Restoration>> {
    let (mut list, state) = (UndoList::read(bundle)?, bundle.load());
    refuse_other_host(state.as_ref().map_or(list.host(), |state| &state.environment.host_name))?;
    if list.entries().is_empty()
        && state.is_ok_and(|state| state.is_host_restored() && state.ending.is_some_and(|end| end.time.is_some()))
    {
        return Ok(None);
    }
    let _locks = [lock_machine(bundle)?, lock_bundle(bundle)?];
    // Its launcher may have been at work until now.
    list = UndoList::read(bundle)?;
    let mut launcher = Launcher::default();
    let Restoration { mut notes, mut problems } = undo_late(bundle, &mut list, &mut launcher);
    if !list.entries().is_empty() && forget {
        notes.push(format!("Gave up on {}. The backups stay in {BACKUP}/.", counted(list.entries().len(), "change")));
        list.forget()?;
    }
    // A run that was killed before its first fingerprint had changed nothing.
    if bundle.path(BEFORE).exists() || !notes.is_empty() {
        problems.extend(differences(bundle, &mut launcher));
    }
    notes.extend(
        record(bundle, &problems).err().map(|error| format!("The results were not brought up to date: {error:#}")),
    );
    notes.extend((!list.entries().is_empty()).then(|| advice(bundle)));
    Ok(Some(Restoration { notes, problems }))
}

/// How the host differs now from what the run found.
pub fn verify(bundle: &Bundle) -> Result<Vec<String>> {
    let first = Fingerprint::read_first(bundle)?;
    refuse_other_host(&first.host)?;
    let mut problems = first.compare_with_host(bundle, &mut Launcher::default())?;
    problems.extend(UndoList::read(bundle)?.entries().iter().map(|entry| format!("not undone yet: {}", entry.what)));
    Ok(problems)
}

/// Every file that derives from the journal of a run that has ended.
pub(super) fn write_files(state: &RunState, bundle: &Bundle) -> Result<()> {
    report::write_results(state, bundle.root())?;
    if state.assembled {
        report::write_draft(state, bundle.root())?;
    }
    Ok(())
}
