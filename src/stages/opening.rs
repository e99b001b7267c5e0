//! How a session begins: the preflight, and then the first writes to its bundle.

use std::fs;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use super::claim::{Claim, lock_bundle};
use super::controls::Controls;
use super::error::StageResult;
use super::options::{SessionOptions, StageChoice};
use super::planning::{Blueprint, PlanInputs};
use super::recorder::Recorder;
use super::recovery::{self, RESERVE};
use super::session::{Memory, Session};
use crate::bundle::{BACKUP, Bundle, JOURNAL, LOGS, MANIFEST, TOOLS, duplicate, journal, sync_folder};
use crate::host::environment::{survey, timestamp};
use crate::host::fingerprint::{BEFORE, Fingerprint, Subject};
use crate::host::undo::{UndoList, Vault};
use crate::host::user_state;
use crate::model::baseline::Baseline;
use crate::model::control::Publisher;
use crate::model::event::{Event, FORMAT, Opening, Record};
use crate::model::os_text::StoredPath;
use crate::model::plan::{Plan, Request, Selection};
use crate::model::state::RunState;
use crate::model::statistics::fewest_rounds;
use crate::model::status::StageStatus;
use crate::model::text::suggestion;
use crate::runners::launcher::Launcher;
use crate::runners::protocol::Guard;
use crate::{report, suite};

struct Preflight {
    blueprint: Blueprint,
    choice: StageChoice,
    opening: Box<Opening>,
}

fn selection(
    options: &SessionOptions,
    default: Option<&String>,
    plan: &Plan,
    earlier: Option<&RunState>,
) -> Result<Selection> {
    let inherited = || Selection { profile: default.cloned(), ..Selection::default() };
    let mut selection = earlier.map_or_else(inherited, |earlier| earlier.selection.clone());
    if let Some(name) = &options.profile {
        let ids = || plan.profiles.iter().map(|profile| profile.id.as_str());
        let unknown = || format!("--profile: the suite has no profile `{name}`. {}", suggestion(name, ids()));
        selection.profile = Some(ids().find(|id| id.eq_ignore_ascii_case(name)).with_context(unknown)?.to_owned());
    }
    Ok(selection)
}

fn baseline(options: &SessionOptions, declared: Option<&str>, earlier: Option<&RunState>) -> Result<Option<Baseline>> {
    let declared = declared.map(|path| suite::paths::resolve(path, &suite::folder(&options.request)));
    match (&options.baseline, earlier.and_then(|earlier| earlier.baseline.as_ref())) {
        (None, Some(kept)) => Ok(Some(kept.clone())),
        (given, _) => given.clone().or(declared).map(|path| report::load_baseline(&path)).transpose(),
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
    let has_cells = |stage: &usize| state.stage_status(*stage) != StageStatus::Empty;
    let chosen = Vec::from_iter((0..stages.len()).filter(|stage| choice.exclusion(*stage).is_none()));
    if chosen.iter().any(|stage| has_cells(stage) && stages[*stage].needs.is_empty()) {
        return Ok(());
    }
    let mut reasons = indexmap::IndexSet::new();
    for stage in chosen {
        reasons.extend(state.cells_in(stage).filter_map(|cell| state.status_with_reason(cell).1.map(str::to_owned)));
        let needed = stages[stage].needs.first().filter(|_| has_cells(&stage));
        reasons.extend(needed.map(|needed| {
            format!(
                "the stage {} needs the stage {}. Choose stages and tools that let that one run too",
                stages[stage].id, stages[*needed].id
            )
        }));
    }
    if reasons.is_empty() {
        reasons
            .insert("the flags leave no stage with a cell. Choose other stages, tools or another profile".to_owned());
    }
    bail!("nothing can run:{}", String::from_iter(reasons.iter().take(12).map(|reason| format!("\n  {reason}"))));
}

fn preflight(
    options: &SessionOptions,
    bundle: &Bundle,
    earlier: Option<&RunState>,
    launcher: &mut Launcher,
) -> StageResult<Preflight> {
    let (request, drop_os_cache) = (&options.request, options.settings.drop_os_cache);
    let suite = suite::parse(request)?;
    let baseline = baseline(options, suite.baseline.as_deref(), earlier)?;
    let environment = survey();
    let given = PlanInputs { request, environment: &environment, bundle, drop_os_cache, earlier, redo: options.redo };
    let mut blueprint = Blueprint::draw(suite, &given, launcher)?;
    let choice = StageChoice::new(&options.stages, &blueprint.plan)?;
    let mut opening = Box::new(Opening {
        format: FORMAT.to_owned(),
        engine_version: env!("CARGO_PKG_VERSION").to_owned(),
        time: timestamp(),
        bundle: options.bundle.clone(),
        request: with_settled_vars(request, &blueprint.plan),
        settings: options.settings.clone(),
        selection: selection(options, blueprint.suite.default_profile.as_ref(), &blueprint.plan, earlier)?,
        environment,
        plan: blueprint.plan.clone(),
        baseline,
    });
    let mut state = RunState::default();
    state.apply(&Record { event: Event::Started(opening.clone()), at: 0 }).map_err(|error| anyhow!(error))?;
    if earlier.is_none() && !choice.is_preflight_only() {
        refuse_idleness(&state, &choice)?;
    }
    if options.settings.max_slowdown.is_some() {
        let fewest = fewest_rounds(state.slowdown_alpha());
        if state.included_groups().any(|group| state.wanted_rounds(group) < fewest) {
            blueprint
                .plan
                .warnings
                .push(format!("--max-slowdown cannot fail on fewer than {fewest} rounds, so {fewest} are run."));
        }
        (opening.settings.fewest_rounds, opening.plan.warnings) = (fewest, blueprint.plan.warnings.clone());
    }
    Ok(Preflight { blueprint, choice, opening })
}

fn first_event(opening: Box<Opening>, resumes: bool) -> Event {
    if resumes { Event::Resumed(opening) } else { Event::Started(opening) }
}

fn subjects(blueprint: &Blueprint) -> impl Iterator<Item = (String, Subject)> {
    blueprint.all_resources().into_iter().map(|placed| (placed.name, placed.subject))
}

fn unseen_warnings(fingerprint: &Fingerprint) -> impl Iterator<Item = String> {
    fingerprint.unseen().into_iter().map(|part| format!("Can be neither saved nor checked: {part}"))
}

/// Makes the run known in the user's state folder. A run does without that, so a failure is only a warning.
fn register(bundle: &Bundle, warnings: &mut Vec<String>) -> Option<Vault> {
    let vault = Vault::create(bundle).map_err(|error| {
        warnings
            .push(format!("The undo list and the backups stay in the bundle, which no command may remove: {error:#}"))
    });
    if let Err(error) = user_state::remember_bundle(bundle.root()) {
        warnings.push(format!("`latest` will not find this bundle: {error:#}"));
    }
    vault.ok()
}

/// The state in which a session would begin, with the stages that its flags leave out skipped. It writes nothing.
pub fn rehearse(options: &SessionOptions, bundle: &Bundle, earlier: Option<RunState>) -> StageResult<RunState> {
    let mut launcher = Launcher::default();
    let Preflight { mut opening, choice, blueprint } = preflight(options, bundle, earlier.as_ref(), &mut launcher)?;
    let paths = subjects(&blueprint).filter(|(_, subject)| matches!(subject, Subject::Path(_)));
    opening.plan.warnings.extend(unseen_warnings(&Fingerprint::take(paths, &mut launcher, &mut |_| true)?));
    let mut events = vec![first_event(opening, earlier.is_some())];
    let mut state = earlier.unwrap_or_default();
    while let Some(event) = events.pop() {
        let is_first = !matches!(event, Event::StageSkipped { .. });
        state.apply(&Record { event, at: state.now }).map_err(|error| anyhow!(error))?;
        let skipped = |stage| Some(Event::StageSkipped { stage, reason: choice.exclusion(stage)?.to_owned() });
        events.extend((0..state.stages.len()).filter(|_| is_first).filter_map(skipped));
    }
    Ok(state)
}

/// Moves an earlier run's journal and results into `logs`, so that none of them passes for the new run's.
fn set_aside(bundle: &Bundle) -> std::io::Result<()> {
    let mut stamp = timestamp().replace(['-', ':'], "");
    while bundle.path(LOGS).join(format!("results-{stamp}")).exists() {
        stamp.push('+');
    }
    let shelf = bundle.path(LOGS).join(format!("results-{stamp}"));
    fs::create_dir(&shelf)?;
    for entry in fs::read_dir(bundle.root())? {
        let name = entry?.file_name();
        if ![LOGS, BACKUP, TOOLS, JOURNAL, MANIFEST].iter().any(|kept| name == *kept) {
            fs::rename(bundle.path(&name), shelf.join(&name))?;
        }
    }
    // Linked or copied, never moved: a folder without a journal is no bundle.
    let (journal, old) = (bundle.path(JOURNAL), bundle.path(LOGS).join(format!("events-{stamp}.jsonl")));
    fs::copy(journal, &old).and_then(|_| fs::File::options().write(true).open(old)?.sync_all())
}

impl Session {
    /// An error here is a refusal: this session has changed nothing.
    pub fn open(
        mut claim: Claim,
        options: SessionOptions,
        controls: Arc<Controls>,
        publisher: Publisher,
    ) -> StageResult<Self> {
        let (bundle, is_new) = (claim.bundle.clone(), claim.locks.len() == 1);
        let mut launcher = Launcher::with(controls.interrupter());
        let locks = vec![StoredPath::of(user_state::machine_lock_stem()?)];
        launcher.guard(Guard { locks, bundle: None, vault: None })?;
        let mut notes = Vec::new();
        if !is_new {
            if let Some(earlier) = claim.earlier.as_ref().filter(|_| !claim.force && !options.same_host) {
                recovery::refuse_other_host(&earlier.environment.host_name)?;
            }
            notes = recovery::restore_before_resuming(&bundle, options.same_host, &mut launcher)?;
        }
        let earlier = claim.earlier.take().filter(|_| !claim.force);
        let Preflight { mut blueprint, choice, mut opening } =
            preflight(&options, &bundle, earlier.as_ref(), &mut launcher)?;
        if (options.preflight_only || choice.is_preflight_only())
            && earlier.as_ref().is_some_and(|earlier| earlier.groups.iter().any(|group| group.started_at.is_some()))
        {
            let advice =
                "Look with --dry-run, probe again and go on with `benchgate resume --redo`, or choose a new --bundle.";
            return Err(
                anyhow!("{} holds a run, whose outcome a preflight would replace. {advice}", options.bundle).into()
            );
        }
        // A change that an earlier session left is still that run's change.
        let last_check = earlier.as_ref().and_then(|earlier| earlier.host_check.as_ref());
        let was_left_changed =
            bundle.path(BEFORE).exists() && last_check.is_some_and(|check| !check.problems.is_empty());
        let fingerprint = Fingerprint::take(subjects(&blueprint), &mut launcher, &mut |_| controls.check().is_ok())?;
        controls.check()?;
        notes.extend(unseen_warnings(&fingerprint));

        if is_new {
            claim.locks.push(lock_bundle(&bundle)?);
        } else if claim.force {
            set_aside(&bundle)
                .with_context(|| format!("cannot set the earlier run in {} aside", bundle.root().display()))?;
        }
        let vault = register(&bundle, &mut notes);
        blueprint.plan.warnings.extend(notes);
        opening.plan.warnings.clone_from(&blueprint.plan.warnings);
        let resumes = earlier.is_some();
        let journal = journal::Writer::open(&bundle, if resumes { claim.journal_length } else { 0 })?;
        let mut recorder = Recorder::new(journal, earlier.unwrap_or_default(), publisher);
        let first = recorder.record(first_event(opening, resumes))?;
        recorder.journal.sync()?;
        let undo = UndoList::begin(&bundle, vault)?;
        if !was_left_changed {
            fingerprint.write_first(&bundle)?;
        }
        if let Some(vault) = undo.vault() {
            recorder.journal.keep_spare(vault.path(JOURNAL))?;
            duplicate(&bundle.path(BEFORE), &vault.path(BEFORE))?;
        }
        undo.process_record().map_or(Ok(()), |record| launcher.record_in(record))?;
        bundle.root().parent().map_or(Ok(()), sync_folder).context("cannot sync the bundle's folder")?;
        fs::write(bundle.path(LOGS).join(RESERVE.0), vec![1; RESERVE.1])
            .context("the bundle's disk is full. Make room")?;
        report::write_provenance(&recorder.state, bundle.root())?;
        let state = &recorder.state;
        let memory = Memory {
            auto: options.settings.auto,
            to_retry: state.included_groups().filter(|group| state.has_error(*group)).collect(),
            withdrawal_point: resumes.then_some(claim.journal_length),
            starts_at_fingerprint: (!was_left_changed).then_some(launcher.starts),
            ..Memory::default()
        };
        let mut session = Self {
            bundle,
            options,
            choice,
            blueprint,
            controls,
            undo,
            services: Default::default(),
            memory,
            hashes: Default::default(),
            launcher,
            locks: claim.locks,
            recorder,
        };
        session.post_guard()?;
        let publisher = &session.recorder.publisher;
        match resumes {
            true => publisher.together(|| {
                let mut reader = journal::Reader::open(&session.bundle)?;
                reader.fold_into(&mut RunState::default(), |record| publisher.publish(record))
            })?,
            false => publisher.publish(first),
        }
        Ok(session)
    }
}
