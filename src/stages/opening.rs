//! How a session begins: the preflight, and then the first writes to its bundle.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use super::claim::{Claim, lock_bundle};
use super::controls::Controls;
use super::engine::Engine;
use super::error::StageResult;
use super::options::{SessionOptions, StageChoice};
use super::planning::quoting::Workload;
use super::planning::{PlanInputs, Planner, Resolver, resources};
use super::recorder::Recorder;
use super::recovery::{self, RESERVE};
use super::sinks::Sinks;
use super::{decidable, exports};
use crate::analysis::{Reason, check_design, check_method};
use crate::bundle::{BACKUP, BEFORE, Bundle, GIT_IGNORE, JOURNAL, LOGS, MANIFEST, TOOLS, journal};
use crate::disk::{Output, PARTIAL_PREFIX};
use crate::display::reason_text;
use crate::host::{Fingerprint, Subject, Subjects, UndoList, Vault, survey, timestamp, user_state};
use crate::model::{
    Baseline, Event, FORMAT, Notice, Opening, Plan, Publisher, Record, Request, RunState, Secrets,
    Selection, SkipCause, StageId, StageStatus, StoredPath, suggestion,
};
use crate::runners::{Guard, Launcher};
use crate::{report, suite};

struct Preflight {
    planner: Planner,
    choice: StageChoice,
    /// Its plan lacks the warnings that come later.
    opening: Opening,
    exports: Vec<Output>,
    sinks: Sinks,
    workload: Workload,
}

pub struct Opened {
    pub engine: Engine,
    pub choice: StageChoice,
    pub sinks: Sinks,
    /// The length of the journal before this session, if there was one.
    pub earlier_length: Option<u64>,
    /// The launcher's count of starts at the first fingerprint, if that was taken in this session.
    pub starts_at_fingerprint: Option<u64>,
}

fn selection(
    options: &SessionOptions,
    resolver: &Resolver,
    earlier: Option<&RunState>,
) -> Result<Selection> {
    let inherited = || Selection {
        profile: resolver.suite.default_profile.clone(),
        ..Selection::default()
    };
    let mut selection = earlier.map_or_else(inherited, |earlier| earlier.selection.clone());
    if let Some(name) = &options.profile {
        let ids = || {
            resolver
                .plan
                .profiles
                .iter()
                .map(|profile| profile.id.as_str())
        };
        let unknown = || {
            format!(
                "--profile: the suite has no profile `{name}`. {}",
                suggestion(name, ids())
            )
        };
        selection.profile = Some(
            ids()
                .find(|id| id.eq_ignore_ascii_case(name))
                .with_context(unknown)?
                .to_owned(),
        );
    }
    Ok(selection)
}

/// The file or the bundle that the flags or the suite name as the baseline.
fn baseline_path(options: &SessionOptions, declared: Option<&str>) -> Option<PathBuf> {
    let declared =
        declared.map(|path| suite::paths::resolve(path, &suite::folder(&options.request)));
    options.baseline.clone().or(declared)
}

fn baseline(
    options: &SessionOptions,
    path: Option<&Path>,
    earlier: Option<&RunState>,
) -> Result<Option<Baseline>> {
    match (
        &options.baseline,
        earlier.and_then(|earlier| earlier.baseline.as_ref()),
    ) {
        (None, Some(kept)) => Ok(Some(kept.clone())),
        _ => path.map(report::load_baseline).transpose(),
    }
}

/// A path is recorded as it resolved, because a link such as /dev/disk/by-id/... holds a serial number.
fn with_settled_vars(request: &Request, plan: &Plan) -> Request {
    let mut request = request.clone();
    for (name, given) in &mut request.sets {
        if let Some(settled) = plan.vars.get(name).and_then(|value| value.as_str()) {
            settled.clone_into(given);
        }
    }
    request
}

/// A new run that could measure nothing is refused, with the reasons.
fn refuse_idleness(state: &RunState, choice: &StageChoice) -> Result<()> {
    let stages = &state.plan.stages;
    let has_cells = |stage: &StageId| state.stage_status(*stage) != StageStatus::Empty;
    let chosen = Vec::from_iter(
        stages
            .keys()
            .filter(|stage| choice.exclusion(*stage).is_none()),
    );
    if chosen
        .iter()
        .any(|stage| has_cells(stage) && stages[*stage].needs.is_empty())
    {
        return Ok(());
    }
    let mut reasons = indexmap::IndexSet::new();
    for stage in chosen {
        reasons.extend(
            state
                .cells_in(stage)
                .filter_map(|cell| state.status_with_reason(cell).1.map(str::to_owned)),
        );
        if let Some(needed) = stages[stage].needs.first().filter(|_| has_cells(&stage)) {
            let advice = "Choose stages and tools that let that one run too";
            reasons.insert(format!(
                "the stage {} needs the stage {}. {advice}",
                stages[stage].id, stages[*needed].id
            ));
        }
    }
    if reasons.is_empty() {
        reasons.insert(
            "the flags leave no stage with a cell. Choose other stages, tools or another profile"
                .to_owned(),
        );
    }
    bail!(
        "nothing can run:{}",
        String::from_iter(
            reasons
                .iter()
                .take(12)
                .map(|reason| format!("\n  {reason}"))
        )
    );
}

/// Fails if a later version began the run in a way that this one cannot go on with.
fn check_known(earlier: &RunState) -> Result<(), Reason> {
    check_method(&earlier.settings)?;
    for group in &earlier.plan.groups {
        check_design(&group.design)?;
    }
    Ok(())
}

fn preflight(
    options: &SessionOptions,
    bundle: &Bundle,
    earlier: Option<&RunState>,
    launcher: &mut Launcher,
) -> StageResult<Preflight> {
    if let Some(earlier) = earlier
        && let Err(reason) = check_known(earlier)
    {
        let why = reason_text(&earlier.plan, &reason);
        return Err(anyhow!("{why}. Upgrade benchgate to go on with it.").into());
    }
    let drop_os_cache = options.settings.drop_os_cache;
    let suite = options.read_suite()?;
    let remarks = options.notes.iter().cloned();
    let mut notices: Vec<Notice> = remarks
        .map(|remark| Notice::CommandLine { remark })
        .collect();
    let request = &exports::gather(&options.request, &suite, bundle, earlier, &mut notices);
    let baseline_path = baseline_path(options, suite.baseline.as_deref());
    let baseline = baseline(options, baseline_path.as_deref(), earlier)?;
    if baseline.as_ref().is_some_and(report::is_from_an_export) {
        notices.push(Notice::ExportAsBaseline);
    }
    let environment = survey();
    let SessionOptions {
        redo,
        keeps_commits,
        ..
    } = *options;
    let given = PlanInputs {
        request,
        environment: &environment,
        bundle,
        drop_os_cache,
        earlier,
        redo,
        keeps_commits,
    };
    let mut planner = Planner::draw(suite, &given, launcher)?;
    planner.warn(notices);
    let plan = planner.resolver.plan.clone();
    let choice = StageChoice::new(&options.stages, &plan)?;
    let mut opening = Opening {
        format: FORMAT.to_owned(),
        engine_version: env!("CARGO_PKG_VERSION").to_owned(),
        time: timestamp(),
        bundle: options.bundle.clone(),
        request: with_settled_vars(request, &plan),
        settings: options.settings.clone(),
        selection: selection(options, &planner.resolver, earlier)?,
        environment,
        plan,
        baseline,
    };
    let mut state = RunState::default();
    state
        .apply(&Record {
            event: Event::Started(Box::new(opening.clone())),
            at: 0,
        })
        .map_err(|error| anyhow!(error))?;
    if earlier.is_none() && !choice.is_preflight_only() {
        refuse_idleness(&state, &choice)?;
    }
    let workload = Workload::of(&state, &choice);
    workload.check_commands(&planner.resolver)?;
    let admitted = exports::admit(
        &state,
        earlier,
        &planner.resolver,
        bundle,
        baseline_path.as_deref(),
    )?;
    opening.request.read_files = admitted.read_files;
    let mut notices = Vec::new();
    opening.settings.fewest_rounds = decidable::check(&state, &mut notices)?;
    planner.warn(notices);
    Ok(Preflight {
        planner,
        choice,
        opening,
        exports: admitted.exports,
        sinks: admitted.sinks,
        workload,
    })
}

fn first_event(opening: Opening, planner: &Planner, resumes: bool) -> Event {
    let opening = Box::new(Opening {
        plan: planner.resolver.plan.clone(),
        ..opening
    });
    if resumes {
        Event::Resumed(opening)
    } else {
        Event::Started(opening)
    }
}

fn subjects(planner: &Planner) -> Subjects {
    resources::all_resources(&planner.resolver)
        .into_iter()
        .map(|placed| (placed.name, placed.subject))
        .collect()
}

fn unseen_parts(fingerprint: &Fingerprint) -> impl Iterator<Item = Notice> {
    fingerprint
        .unseen()
        .into_iter()
        .map(|part| Notice::UnseenResource { part })
}

/// Makes the run known in the user's state folder. A run does without that, so a failure is only a warning.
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

/// The state in which a session would begin, with the stages that its flags leave out skipped. It writes nothing.
pub fn rehearse(
    options: &SessionOptions,
    bundle: &Bundle,
    earlier: Option<RunState>,
) -> StageResult<RunState> {
    let mut launcher = Launcher::default();
    let Preflight {
        mut planner,
        choice,
        opening,
        ..
    } = preflight(options, bundle, earlier.as_ref(), &mut launcher)?;
    let mut paths = subjects(&planner);
    paths.retain(|(_, subject)| matches!(subject, Subject::Path(_)));
    let fingerprint = Fingerprint::take(paths, &mut launcher, &mut |_| true)?;
    planner.warn(unseen_parts(&fingerprint));
    let first = first_event(opening, &planner, earlier.is_some());
    let cause = Some(SkipCause::Flag);
    let skipped = |stage| {
        Some(Event::StageSkipped {
            stage,
            reason: choice.exclusion(stage)?.to_owned(),
            cause,
        })
    };
    let mut state = earlier.unwrap_or_default();
    for event in [first]
        .into_iter()
        .chain(planner.resolver.plan.stages.keys().filter_map(skipped))
    {
        state
            .apply(&Record {
                event,
                at: state.now,
            })
            .map_err(|error| anyhow!(error))?;
    }
    Ok(state)
}

/// Moves an earlier run's journal and results into `logs`, so that none of them passes for the new run's.
fn set_aside(bundle: &Bundle) -> Result<()> {
    let folder = bundle.folder();
    let mut stamp = timestamp().replace(['-', ':'], "");
    while bundle.path(LOGS).join(format!("results-{stamp}")).exists() {
        stamp.push('+');
    }
    let shelf = Path::new(LOGS).join(format!("results-{stamp}"));
    folder.subfolder(&shelf)?;
    for entry in fs::read_dir(bundle.root())? {
        let name = entry?.file_name();
        if ![LOGS, BACKUP, TOOLS, JOURNAL, MANIFEST, GIT_IGNORE]
            .iter()
            .any(|kept| name == *kept)
        {
            folder.rename(&name, shelf.join(&name))?;
        }
    }
    // Copied, never moved: a folder without a journal is no bundle.
    folder.write_copy(
        Path::new(LOGS).join(format!("events-{stamp}.jsonl")),
        &bundle.path(JOURNAL),
    )
}

/// Removes the files that an earlier session was still writing when it was cut off. They do no harm if they stay.
fn sweep(bundle: &Bundle) {
    for entry in fs::read_dir(bundle.root()).into_iter().flatten().flatten() {
        if entry
            .file_name()
            .to_string_lossy()
            .starts_with(PARTIAL_PREFIX)
            && entry.path().is_file()
        {
            let _ = bundle.folder().remove(entry.file_name());
        }
    }
}

/// An error here is a refusal: this session has changed nothing.
pub fn open(
    mut claim: Claim,
    options: SessionOptions,
    controls: Arc<Controls>,
    publisher: Publisher,
) -> StageResult<Opened> {
    let bundle = claim.bundle.clone();
    let is_new = claim.locks.len() == 1;
    let mut launcher = Launcher::with(controls.interrupter(), options.access);
    let locks = vec![StoredPath::of(user_state::machine_lock_stem()?)];
    launcher.guard(Guard {
        locks,
        bundle: None,
        vault: None,
        secrets: Secrets::default(),
    })?;
    let mut notices = Vec::new();
    if !is_new {
        if let Some(earlier) = claim
            .earlier
            .as_ref()
            .filter(|_| !claim.force && !options.same_host)
        {
            recovery::refuse_other_host(&earlier.environment.host_name)?;
        }
        let lines = recovery::restore_before_resuming(&bundle, options.same_host, &mut launcher)?;
        notices.extend(lines.into_iter().map(|line| Notice::RestoredFirst { line }));
    }
    let earlier = claim.earlier.take().filter(|_| !claim.force);
    let Preflight {
        mut planner,
        choice,
        opening,
        exports,
        sinks,
        workload,
    } = preflight(&options, &bundle, earlier.as_ref(), &mut launcher)?;
    if (options.preflight_only || choice.is_preflight_only())
        && earlier.as_ref().is_some_and(|earlier| {
            earlier
                .groups
                .iter()
                .any(|group| group.started_at.is_some())
        })
    {
        let advice = "Look with --dry-run, probe again and go on with `benchgate resume --redo`, or choose a new --bundle.";
        return Err(anyhow!(
            "{} holds a run, whose outcome a preflight would replace. {advice}",
            options.bundle
        )
        .into());
    }
    exports.iter().try_for_each(Output::check_writable)?;
    // A change that an earlier session left is still that run's change.
    let last_check = earlier
        .as_ref()
        .and_then(|earlier| earlier.host_check.as_ref());
    let was_left_changed =
        bundle.path(BEFORE).exists() && last_check.is_some_and(|check| !check.problems.is_empty());
    let fingerprint = Fingerprint::take(subjects(&planner), &mut launcher, &mut |_| {
        controls.check().is_ok()
    })?;
    controls.check()?;
    workload.check_restores(&planner.resolver, &fingerprint)?;
    notices.extend(unseen_parts(&fingerprint));
    notices.extend(sinks.keep_earlier_bytes()?);

    if is_new {
        claim.locks.push(lock_bundle(&bundle)?);
        // It keeps the bundle, and itself, out of `git status`.
        bundle
            .folder()
            .write_text(GIT_IGNORE, "*\n")
            .context("cannot write in the bundle")?;
    } else if claim.force {
        set_aside(&bundle).with_context(|| {
            format!(
                "cannot set the earlier run in {} aside",
                bundle.root().display()
            )
        })?;
    }
    sweep(&bundle);
    let vault = register(&bundle, &mut notices);
    planner.warn(notices);
    let resumes = earlier.is_some();
    let journal = journal::Writer::open(&bundle, if resumes { claim.journal_length } else { 0 })?;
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
    let mut undo = UndoList::begin(&bundle, vault, &planner.resolver.variables)?;
    undo.learn(&secrets);
    if !was_left_changed {
        fingerprint.write_first(&bundle, &secrets)?;
    }
    if let Some(vault) = undo.vault() {
        recorder.journal.keep_spare(vault.folder())?;
        vault.folder().duplicate(BEFORE, &bundle.path(BEFORE))?;
    }
    undo.process_record()
        .map_or(Ok(()), |record| launcher.record_in(record))?;
    let logs = bundle.folder().subfolder(LOGS)?;
    logs.put(RESERVE.0, &vec![1; RESERVE.1])
        .context("the bundle's disk is full. Make room")?;
    report::claim_kept_exports(&recorder.state, &bundle)?;
    bundle
        .folder()
        .write_together(|batch| report::write_provenance(&recorder.state, batch))?;
    let starts_at_fingerprint = (!was_left_changed).then_some(launcher.starts);
    let locks = claim.locks;
    let hashes = Default::default();
    let recorded_plan = planner.resolver.plan.clone();
    let mut engine = Engine {
        bundle,
        options,
        planner,
        controls,
        undo,
        hashes,
        recorded_plan,
        left_changed: None,
        launcher,
        locks,
        recorder,
    };
    engine.post_guard()?;
    let publisher = &engine.recorder.publisher;
    match resumes {
        true => publisher.together(|| {
            journal::Reader::open(&engine.bundle)?
                .fold_into(&mut RunState::default(), |record| publisher.publish(record))
        })?,
        false => publisher.publish(first),
    }
    Ok(Opened {
        engine,
        choice,
        sinks,
        earlier_length: resumes.then_some(claim.journal_length),
        starts_at_fingerprint,
    })
}
