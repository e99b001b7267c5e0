//! How a session begins: the first writes to its bundle, once the preflight has let it through.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use super::claim::{Claim, lock_bundle};
use super::controls::Controls;
use super::earlier_files;
use super::engine::Engine;
use super::error::StageResult;
use super::noise_watch::NoiseWatch;
use super::options::{SessionOptions, StageChoice};
use super::preflight::{self, Preflight, first_event, subjects, unseen_parts};
use super::proof::Prover;
use super::recorder::Recorder;
use super::recovery;
use super::sinks::Sinks;
use crate::bundle::{BEFORE, Bundle, GIT_IGNORE, journal};
use crate::host::digest::Hashes;
use crate::host::{Fingerprint, UndoList, Vault, user_state};
use crate::model::{Notice, Publisher, RunState, Secrets, StoredPath};
use crate::report;
use crate::runners::{Guard, Launcher};

/// A session whose first event is on the disk, and which has not changed the host yet.
pub struct Opened {
    pub engine: Engine,
    pub choice: StageChoice,
    pub sinks: Sinks,
    /// The length of the journal before this session, if there was one.
    pub earlier_length: Option<u64>,
    /// The launcher's count of starts at the first fingerprint, if that was taken in this session.
    pub starts_at_fingerprint: Option<u64>,
}

/// Opens a session. An error here is a refusal: this session has changed nothing.
pub fn open(
    mut claim: Claim,
    options: SessionOptions,
    controls: Arc<Controls>,
    publisher: Publisher,
) -> StageResult<Opened> {
    let opened_at = SystemTime::now().into();
    let bundle = claim.bundle.clone();
    let mut launcher = Launcher::with(controls.interrupter(), options.access);
    share_machine_lock(&mut launcher)?;
    launcher.spawn()?;

    let mut notices = restore_first(&claim, options.same_host, &mut launcher)?;
    let earlier = claim.take_resumed_run();

    let Preflight {
        mut planner,
        choice,
        opening,
        exports,
        sinks,
        workload,
    } = preflight::run(&options, &bundle, earlier.as_ref(), &mut launcher)?;
    if options.preflight_only || choice.is_preflight_only() {
        refuse_preflight_over_run(earlier.as_ref(), &options.bundle)?;
    }
    for export in &exports {
        export.check_writable()?;
    }

    // A change that an earlier session left is still that run's change.
    let keeps_fingerprint = was_left_changed(&bundle, earlier.as_ref());
    let mut goes_on = |_| controls.check().is_ok();
    let fingerprint = Fingerprint::take(subjects(&planner), &mut launcher, &mut goes_on)?;
    controls.check()?;
    workload.check_restores(&planner.resolver, &fingerprint)?;
    notices.extend(unseen_parts(&fingerprint));

    notices.extend(sinks.keep_earlier_bytes()?);
    prepare_bundle(&mut claim)?;
    let vault = register(&bundle, &mut notices);
    planner.warn(notices);

    let resumes = earlier.is_some();
    let earlier_length = resumes.then_some(claim.journal_length);
    let journal = journal::Writer::open(&bundle, earlier_length.unwrap_or(0))?;
    let secrets = planner.resolver.secrets.clone();
    let mut recorder = Recorder::new(
        journal,
        earlier.unwrap_or_default(),
        publisher,
        secrets.clone(),
        controls.clock.clone(),
    );
    let first = recorder.record(first_event(opening, &planner, resumes))?;
    recorder.journal.sync()?;

    let noise = NoiseWatch::with_head_start();
    let undo = bundle.folder().write_together(|batch| {
        report::write_provenance(&recorder.state, batch)?;
        batch.place_meanwhile()?;

        let mut undo = UndoList::begin(&bundle, vault, &planner.resolver.variables)?;
        undo.learn(&secrets);
        if !keeps_fingerprint {
            fingerprint.write_first(&bundle, &secrets)?;
        }
        prepare_recovery(&bundle, &undo, &mut recorder)?;
        report::claim_kept_exports(&recorder.state, &bundle)?;

        // This waits for the launcher to be ready, so it comes as late as it can.
        if let Some(record) = undo.process_record() {
            launcher.record_in(record)?;
        }
        Ok(undo)
    })?;

    let starts_at_fingerprint = if keeps_fingerprint {
        None
    } else {
        Some(launcher.starts)
    };
    let recorded_plan = planner.resolver.plan.clone();
    let mut engine = Engine {
        bundle,
        options,
        planner,
        controls,
        undo,
        opened_at,
        hashes: Hashes::default(),
        prover: Prover::default(),
        used_files: HashMap::new(),
        recorded_plan,
        left_changed: None,
        kept_builds: Default::default(),
        noise,
        made_settings: None,
        build_uses: Default::default(),
        launcher,
        locks: claim.locks,
        recorder,
    };
    engine.post_guard()?;

    if resumes {
        publish_journal(&engine)?;
    } else {
        engine.recorder.publisher.publish(first);
    }
    Ok(Opened {
        engine,
        choice,
        sinks,
        earlier_length,
        starts_at_fingerprint,
    })
}

/// Has the launcher hold the machine's lock too. It has no bundle to restore yet.
fn share_machine_lock(launcher: &mut Launcher) -> Result<()> {
    launcher.guard(Guard {
        locks: vec![StoredPath::of(user_state::machine_lock_stem()?)],
        bundle: None,
        vault: None,
        secrets: Secrets::default(),
    })
}

/// Undoes what an earlier session of the bundle has left on the host, and gives notices of that.
fn restore_first(claim: &Claim, same_host: bool, launcher: &mut Launcher) -> Result<Vec<Notice>> {
    if claim.is_of_new_bundle() {
        return Ok(Vec::new());
    }
    if let Some(earlier) = &claim.earlier
        && !claim.force
        && !same_host
    {
        recovery::refuse_other_host(&earlier.environment.host_name)?;
    }

    let lines = recovery::restore_before_resuming(&claim.bundle, same_host, launcher)?;
    let notices = lines.into_iter().map(|line| Notice::RestoredFirst { line });
    Ok(notices.collect())
}

/// Fails if the earlier sessions have measured anything. `shown_bundle` is their bundle's path.
fn refuse_preflight_over_run(earlier: Option<&RunState>, shown_bundle: &str) -> Result<()> {
    let Some(earlier) = earlier else {
        return Ok(());
    };
    if earlier
        .groups
        .iter()
        .any(|group| group.started_at.is_some())
    {
        bail!(
            "{shown_bundle} holds a run, whose outcome a preflight would replace. Look with \
             --dry-run, probe again and go on with `benchgate resume --redo`, or choose a new \
             --bundle."
        );
    }
    Ok(())
}

/// Whether the host differed from the bundle's first fingerprint when it was last checked.
fn was_left_changed(bundle: &Bundle, earlier: Option<&RunState>) -> bool {
    let Some(last_check) = earlier.and_then(|earlier| earlier.host_check.as_ref()) else {
        return false;
    };
    bundle.path(BEFORE).exists() && !last_check.problems.is_empty()
}

/// Creates the bundle, or clears it of what is in this session's way.
fn prepare_bundle(claim: &mut Claim) -> Result<()> {
    let bundle = &claim.bundle;
    if claim.is_of_new_bundle() {
        claim.locks.push(lock_bundle(bundle)?);
        // This file keeps the bundle, and itself, out of `git status`.
        bundle
            .folder()
            .write_text(GIT_IGNORE, "*\n")
            .context("cannot write in the bundle")?;
    } else if claim.force {
        let root = bundle.root().display();
        earlier_files::set_aside(bundle)
            .with_context(|| format!("cannot set the earlier run in {root} aside"))?;
    }

    earlier_files::remove_partial(bundle);
    Ok(())
}

/// Makes the run known in the user's state folder. A run does without that, so a failure is only a
/// warning.
fn register(bundle: &Bundle, notices: &mut Vec<Notice>) -> Option<Vault> {
    let vault = Vault::create(bundle);
    if let Err(error) = &vault {
        notices.push(Notice::NoVault {
            error: format!("{error:#}"),
        });
    }
    if let Err(error) = user_state::remember_bundle(bundle.root()) {
        notices.push(Notice::NotRemembered {
            error: format!("{error:#}"),
        });
    }
    vault.ok()
}

/// Sees to it that the host can be put back after a kill, the loss of the bundle or a full disk.
fn prepare_recovery(bundle: &Bundle, undo: &UndoList, recorder: &mut Recorder) -> Result<()> {
    if let Some(vault) = undo.vault() {
        recorder.journal.keep_spare(vault.folder())?;
        vault.folder().duplicate(BEFORE, &bundle.path(BEFORE))?;
    }
    recovery::reserve_room(bundle)
}

/// Gives the view the whole journal at once, up to this session's first event.
fn publish_journal(engine: &Engine) -> Result<()> {
    let publisher = &engine.recorder.publisher;
    publisher.together(|| {
        let mut reader = journal::Reader::open(&engine.bundle)?;
        reader.fold_into(&mut RunState::default(), |record| publisher.publish(record))
    })
}
