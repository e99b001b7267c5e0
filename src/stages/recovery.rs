//! Putting the host back: at teardown, by the launcher of a killed run, and on request much later.

use std::path::Path;

use anyhow::{Result, bail};

use super::claim::{lock_bundle, lock_machine};
use super::clock::Clock;
use super::recorder::Recorder;
use crate::analysis::Analysis;
use crate::bundle::{BEFORE, Bundle, DISPLACED, LOGS, journal};
use crate::host::{Damaged, Entry, Fingerprint, Observer, Timing, UndoList, Vault, host_name};
use crate::model::{
    Event, HostCheck, KeptApart, Overwritten, Progress, RunState, Secrets, counted, feed, quote,
    quote_path,
};
use crate::report::{self, Exporting};
use crate::runners::Launcher;

/// A file in `logs` and its size. Removing it makes room for the last writes when the disk is full.
pub(super) const RESERVE: (&str, usize) = (".reserve", 256 << 10);

/// An earlier session's changes cannot be undone, so no new one may begin.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unrestored(String);

/// How `restore` is to treat what stands in its way.
#[derive(Clone, Copy)]
pub struct RestoreOptions {
    pub forget: bool,
    pub same_host: bool,
}

/// What `restore` did.
pub struct Restoration {
    pub notes: Vec<String>,
    pub problems: Vec<String>,
}

/// Who follows an undo: it is told of each entry, and of the work on files.
pub(super) trait UndoObserver {
    fn undoing(&mut self, _entry: &Entry) {}
    fn progress(&mut self, progress: Progress);
}

impl UndoObserver for Observer<'_> {
    fn progress(&mut self, progress: Progress) {
        self(progress);
    }
}

fn is_other_host(host: &str) -> bool {
    !host.is_empty() && host != host_name()
}

pub(super) fn refuse_other_host(host: &str) -> Result<()> {
    if is_other_host(host) {
        bail!(
            "this bundle is from the host {host}, and this is {}. Run the command there, or add --same-host if this \
             is that host under a new name. `benchgate replay` works anywhere.",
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
    follower: &mut impl UndoObserver,
) -> Vec<String> {
    let _ = bundle.folder().remove(Path::new(LOGS).join(RESERVE.0));
    let survivors = list
        .end_survivors()
        .err()
        .map(|error| format!("could not end the run's processes: {error:#}"));
    let mut problems = Vec::from_iter(survivors);
    for entry in list.entries().to_vec().into_iter().rev() {
        follower.undoing(&entry);
        let mut observer = |progress| {
            follower.progress(progress);
            true
        };
        problems.extend(
            list.undo(entry.number, timing, launcher, &mut observer)
                .err()
                .map(|failure| failure.why),
        );
    }
    problems
}

/// All that is known of the host without looking at its resources again. `problems` are those of the undo.
pub(super) fn check_of(list: &UndoList, problems: Vec<String>) -> HostCheck {
    HostCheck {
        problems,
        unseen: Vec::new(),
        left_running: list.left_running(),
        overwritten: list.overwritten.clone(),
        abandoned: list.abandoned().to_vec(),
        nothing_to_undo: list.entries().is_empty(),
    }
}

/// Puts the vault's spare in place of one that is damaged.
fn first_fingerprint(bundle: &Bundle, list: &UndoList) -> Result<Fingerprint> {
    Fingerprint::read_first(bundle).or_else(|error| {
        let Some(vault) = list.vault() else {
            return Err(error);
        };
        let spare = Fingerprint::read_first(&Bundle::at(vault.root())).map_err(|_| error)?;
        // The host can be compared with it even if the bundle has no room for it.
        let _ = bundle.folder().write_copy(BEFORE, &vault.path(BEFORE));
        Ok(spare)
    })
}

/// Adds how the host differs from its first fingerprint. Not being able to tell is a problem too.
pub(super) fn compare(
    bundle: &Bundle,
    list: &UndoList,
    check: &mut HostCheck,
    launcher: &mut Launcher,
    observer: Observer,
) {
    // If the bundle cannot be mended, reading the fingerprint says so.
    let _ = list.mend_bundle();
    let compared = first_fingerprint(bundle, list).and_then(|mut first| {
        let secrets = first.unveil(list.secrets())?;
        list.lost_program()
            .map_or(Ok(()), |gone| first.call_this_program_for(gone))?;
        check.unseen = first.unseen();
        let mut differences = first.compare_with_host(bundle, &secrets, launcher, observer)?;
        differences
            .iter_mut()
            .for_each(|difference| secrets.scrub_in_place(difference));
        first.sync().map(|()| differences)
    });
    check.problems.extend(
        compared.unwrap_or_else(|error| vec![format!("the host could not be checked: {error:#}")]),
    );
}

/// What has become of the files that a restore displaced. `bundle` is its path as it is to be shown.
pub fn overwritten_note(overwritten: &Overwritten, bundle: &Path) -> Option<String> {
    let Overwritten {
        kept,
        not_kept,
        given_way,
        kept_apart,
    } = overwritten;
    let mut sentences = Vec::new();
    if *kept > 0 {
        let place = quote_path(&bundle.join(DISPLACED));
        sentences.push(format!(
            "Overwritten by the restore, and kept in {place}: {}.",
            counted(*kept, "file")
        ));
    }
    if let Some(KeptApart { files, folder }) = kept_apart {
        let (place, files) = (quote(folder), counted(*files, "file"));
        sentences.push(format!(
            "Kept outside the bundle, for a secret or for lack of room, in {place}: {files}."
        ));
    }
    if *not_kept > 0 {
        let mut names = Vec::from_iter(given_way.iter().map(|file| quote(file)));
        let unnamed = not_kept.saturating_sub(given_way.len());
        if unnamed > 0 {
            names.push(counted(
                unnamed,
                if given_way.is_empty() {
                    "file"
                } else {
                    "smaller file"
                },
            ));
        }
        sentences.push(format!(
            "Overwritten, with no room to keep them: {}.",
            names.join(", ")
        ));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// A late restore, with what the operator should know of it.
fn undo_late(
    bundle: &Bundle,
    list: &mut UndoList,
    launcher: &mut Launcher,
    mut observer: Observer,
) -> Restoration {
    let entries = list.entries().len();
    let problems = undo_all(bundle, list, Timing::Late, launcher, &mut observer);
    let undone = entries - list.entries().len();
    let notes = [
        (undone > 0).then(|| {
            format!(
                "Undid {} of the interrupted run.",
                counted(undone, "change")
            )
        }),
        overwritten_note(&list.overwritten, bundle.root()),
    ];
    Restoration {
        notes: notes.into_iter().flatten().collect(),
        problems,
    }
}

/// What to do about entries that could not be undone.
fn advice(bundle: &Bundle) -> String {
    let root = quote_path(bundle.root());
    format!(
        "Mend the cause and run `benchgate restore {root}`. With --forget, it gives up on what still fails."
    )
}

pub(super) fn restore_before_resuming(
    bundle: &Bundle,
    same_host: bool,
    launcher: &mut Launcher,
) -> Result<Vec<String>> {
    let mut list = UndoList::read(bundle)?;
    if !list.entries().is_empty() && !same_host {
        refuse_other_host(list.host())?;
    }
    let Restoration {
        mut notes,
        problems,
    } = match list.entries() {
        [] => Restoration {
            notes: Vec::new(),
            problems: Vec::new(),
        },
        _ => undo_late(bundle, &mut list, launcher, &mut |_| true),
    };
    if !problems.is_empty() {
        let problems = problems.join("\n  ");
        bail!(Unrestored(format!(
            "the host is not as the earlier run found it:\n  {problems}\n{}",
            advice(bundle)
        )));
    }
    notes.extend(check_of(&list, problems).exceptions());
    list.close();
    Ok(notes)
}

/// Adds the outcome of a restore to the journal, ends the run if it has no end, and writes its results.
fn record(bundle: &Bundle, list: &UndoList, check: HostCheck) -> Result<()> {
    let (mut state, mut reader) = (RunState::default(), journal::Reader::open(bundle)?);
    reader.fold_into(&mut state, drop)?;
    let exporting = Exporting::Only(report::exports_still_own(&state, bundle));
    let journal = journal::Writer::open(bundle, reader.length)?;
    let mut recorder = Recorder::new(
        journal,
        state,
        feed().0,
        list.secrets().clone(),
        Clock::default(),
    );
    recorder.emit(Event::HostChecked(Box::new(check)))?;
    if recorder.state.ending.is_none() {
        recorder.emit(Event::Ended(Box::default()))?;
    }
    recorder.journal.sync()?;
    write_files(&recorder.state, bundle, exporting)
}

fn record_or_say(bundle: &Bundle, list: &UndoList, check: HostCheck) -> Option<String> {
    record(bundle, list, check)
        .err()
        .map(|error| format!("The results were not brought up to date: {error:#}"))
}

/// For the launcher whose engine was killed. It holds the locks already.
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
    let recorded = record(bundle, &list, check);
    list.close();
    recorded
}

/// Makes a bundle again that was moved or removed while its run had a vault.
pub fn revive(bundle: &Bundle) -> Result<()> {
    // A run that is still going does that itself.
    let _lock = lock_machine(bundle)?;
    Vault::of(bundle).map_or(Ok(()), |vault| vault.complete(bundle))
}

fn give_up_on_damaged(bundle: &Bundle) -> Result<Restoration> {
    let (mut list, shelves) = UndoList::abandon_damaged(bundle)?;
    let problems = vec!["its undo list was damaged, so nothing was undone".to_owned()];
    let mut notes = vec!["Gave up on it.".to_owned()];
    notes.extend(
        shelves
            .iter()
            .map(|shelf| format!("Its backups stay in {}.", quote_path(shelf))),
    );
    let _ = list.mend_bundle();
    notes.extend(record_or_say(
        bundle,
        &list,
        check_of(&list, problems.clone()),
    ));
    list.close();
    Ok(Restoration { notes, problems })
}

fn give_up(list: &mut UndoList) -> Result<String> {
    let backups = Vec::from_iter(
        list.backups()
            .iter()
            .map(|backup| format!("\nIts backup stays in {}.", quote_path(backup))),
    );
    let note = format!(
        "Gave up on {}.{}",
        counted(list.entries().len(), "change"),
        backups.concat()
    );
    list.forget().map(|()| note)
}

/// Replays the undo list of a run that is over. The bundle's path must be absolute.
///
/// A run that tore down by itself needs none, and what has changed since is not its doing.
pub fn restore(
    bundle: &Bundle,
    options: RestoreOptions,
    observer: Observer,
) -> Result<Option<Restoration>> {
    let lock = || anyhow::Ok([lock_machine(bundle)?, lock_bundle(bundle)?]);
    let mut list = match UndoList::read(bundle) {
        Err(error) if options.forget && error.is::<Damaged>() => {
            return lock()
                .and_then(|_locks| give_up_on_damaged(bundle))
                .map(Some);
        }
        list => list?,
    };
    let state = bundle.load();
    let host = state
        .as_ref()
        .map_or(list.host(), |state| &state.environment.host_name)
        .to_owned();
    let is_elsewhere = is_other_host(&host) && !options.same_host;
    let gives_up = options.forget && !list.entries().is_empty();
    if is_elsewhere && !gives_up {
        refuse_other_host(&host)?;
    }
    let has_torn_down = state.is_ok_and(|state| {
        state.is_host_restored() && state.ending.is_some_and(|end| end.time.is_some())
    });
    if list.entries().is_empty() && has_torn_down {
        let abandoned = |what: &String| {
            format!("{what} failed, and is not tried again. Mend what it has left by hand")
        };
        let problems = Vec::from_iter(list.abandoned().iter().map(abandoned));
        return Ok((!problems.is_empty()).then(|| Restoration {
            notes: Vec::new(),
            problems,
        }));
    }
    let _locks = lock()?;
    // Its launcher may have been at work until now.
    list = UndoList::read(bundle)?;
    // On a full disk the host must still come back.
    let _ = list.mend_bundle();
    if is_elsewhere {
        let notes = vec![give_up(&mut list)?];
        list.close();
        let problems = vec![format!("nothing was undone, as the run was on {host}")];
        return Ok(Some(Restoration { notes, problems }));
    }
    let mut launcher = Launcher::default();
    let Restoration {
        mut notes,
        problems,
    } = undo_late(bundle, &mut list, &mut launcher, observer);
    if !list.entries().is_empty() && options.forget {
        notes.push(give_up(&mut list)?);
    }
    let mut check = check_of(&list, problems);
    // A run that was killed before its first fingerprint had changed nothing.
    if bundle.path(BEFORE).exists() || !notes.is_empty() {
        compare(bundle, &list, &mut check, &mut launcher, observer);
    }
    notes.extend(check.exceptions());
    let problems = check.problems.clone();
    notes.extend(record_or_say(bundle, &list, check));
    notes.extend((!list.entries().is_empty()).then(|| advice(bundle)));
    list.close();
    Ok(Some(Restoration { notes, problems }))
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
    problems.extend(
        list.entries()
            .iter()
            .map(|entry| format!("not undone yet: {}", entry.what)),
    );
    Ok(Restoration {
        notes: HostCheck {
            unseen: first.unseen(),
            ..HostCheck::default()
        }
        .exceptions(),
        problems,
    })
}

/// Every file that derives from the journal of a run that has ended.
pub(super) fn write_files(state: &RunState, bundle: &Bundle, exporting: Exporting) -> Result<()> {
    let analysis = &Analysis::of(state);
    let folder = bundle.folder();
    if state.assembled {
        // Else the page would follow a draft that is about to be replaced. Writing the new one tells of a failure.
        let _ = report::set_edited_draft_aside(&folder);
    }
    folder.write_together(|batch| {
        report::write_results(state, analysis, batch)?;
        if state.assembled {
            report::write_draft(state, analysis, batch)?;
        }
        Ok(())
    })?;
    report::write_kept_exports(state, analysis, bundle, &exporting)?;
    if state.has_begun() {
        super::exports::remember(state, bundle);
    }
    Ok(())
}
