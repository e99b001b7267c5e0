//! The fold: [`RunState::apply`] turns events into the one state that the engine, the screens and the reports read.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use indexmap::IndexSet;

use super::baseline::Baseline;
use super::cell_state::CellState;
use super::environment::Environment;
use super::event::{
    Decider, Decision, Ending, Event, Gate, HostCheck, Opening, Progress, Record, Sample,
    SkipCause, StageEnd,
};
use super::finding::Finding;
use super::ids::{CellId, GroupId, List, ResultId, StageId};
use super::metrics::{Catalogue, MetricInfo};
use super::named::NamedResult;
use super::plan::Plan;
use super::request::{Request, Selection};
use super::revision::{SearchEnd, SearchState};
use super::settings::Settings;

#[derive(Clone, Debug, Default)]
pub struct RunState {
    pub engine_version: String,
    pub started_at: String,
    /// The bundle's path, as the operator gave it.
    pub bundle: String,
    pub request: Request,
    pub settings: Settings,
    pub selection: Selection,
    pub environment: Environment,
    pub plan: Arc<Plan>,
    pub baseline: Option<Baseline>,
    pub stages: List<StageId, StageState>,
    pub groups: List<GroupId, GroupState>,
    pub cells: List<CellId, CellState>,
    pub running_group: Option<GroupId>,
    pub phase: Phase,
    pub activity: Activity,
    pub activity_since: u64,
    /// How far the activity is, if it is work on a resource's files.
    pub progress: Option<Progress>,
    /// The latest line of its output, if it is a build.
    pub said: Option<Box<str>>,
    pub search: SearchState,
    /// The time of the latest event.
    pub now: u64,
    pub paused: bool,
    pub plan_approved: bool,
    pub gates_opened: u64,
    pub decisions: Vec<(Gate, Decision, Decider)>,
    pub resumptions: u32,
    pub assembled: bool,
    /// Whether the latest session has timed anything.
    pub has_new_samples: bool,
    pub host_check: Option<HostCheck>,
    pub ending: Option<Ending>,
    /// The time of day at which the latest session began, and the running time then.
    session_start: (String, u64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Phase {
    #[default]
    Preparing,
    AtGate(Gate),
    InStage(StageId),
    Teardown,
    Ended,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Activity {
    #[default]
    Idle,
    /// Off the clock.
    Working(String),
    /// Round 0 is untimed.
    Running { cell: CellId, round: u32 },
    /// In bytes.
    Downloading { received: u64, total: Option<u64> },
}

#[derive(Clone, Debug, Default)]
pub struct StageState {
    pub visits: u32,
    pub started_at: Option<u64>,
    pub end: Option<StageEnd>,
    pub skip_reason: Option<String>,
    pub skip_cause: Option<SkipCause>,
}

#[derive(Clone, Debug, Default)]
pub struct GroupState {
    pub metrics: Catalogue,
    /// In the order of their ids.
    pub results: IndexSet<NamedResult>,
    pub finished: bool,
    /// The attempt has reached an end once, though rounds may have been added since.
    pub has_finished: bool,
    /// Earlier attempts whose samples do not count.
    pub attempts_set_aside: u32,
    /// The rounds after which the measuring was interrupted and taken up again.
    pub breaks: Vec<u32>,
    pub started_at: Option<SystemTime>,
    pub duration_ms: u64,
    /// The part of that which went into timed rounds, with their hooks.
    pub rounds_ms: u64,
    /// The round of the latest sample.
    pub latest_round: u32,
    /// It counts once another round follows.
    possible_break: Option<u32>,
    last_event_at: u64,
    /// Since the latest break or pause.
    last_sample_at: Option<u64>,
}

/// An event that does not fit the ones before it.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Inconsistent(&'static str);

const NO_SUCH_COMMIT: Inconsistent = Inconsistent("it names a commit that the plan does not have");

/// Release 1 told this cause only by the words of the reason.
fn cause_in(reason: &str) -> Option<SkipCause> {
    reason
        .starts_with("it needs the stage")
        .then_some(SkipCause::Needs)
}

fn item<Id: Into<usize>, T>(items: &mut List<Id, T>, id: Id) -> Result<&mut T, Inconsistent> {
    items.raw.get_mut(id.into()).ok_or(Inconsistent(
        "it names a stage, group or cell that the plan does not have",
    ))
}

impl RunState {
    pub fn apply(&mut self, record: &Record) -> Result<(), Inconsistent> {
        self.now = record.at;
        match &record.event {
            Event::Started(opening) => self.start(opening)?,
            Event::Resumed(opening) => self.resume(opening)?,
            Event::Settled { plan } => self.replace_plan(plan)?,
            Event::Selected(selection) => self.selection = (**selection).clone(),
            Event::GateOpened { gate } => self.open_gate(*gate)?,
            Event::Decided { gate, decision, by } => self.decide(*gate, *decision, *by)?,
            Event::StageStarted { stage } => {
                let state = item(&mut self.stages, *stage)?;
                *state = StageState {
                    visits: state.visits,
                    started_at: Some(record.at),
                    ..StageState::default()
                };
                self.phase = Phase::InStage(*stage);
                self.search.end = None;
            }
            Event::StageEnded { stage, end } => {
                item(&mut self.stages, *stage)?.end = Some(*end);
                self.stop_measuring();
            }
            Event::StageSkipped {
                stage,
                reason,
                cause,
            } => {
                let stage = item(&mut self.stages, *stage)?;
                stage.skip_reason = Some(reason.clone());
                stage.skip_cause = cause.or_else(|| cause_in(reason));
            }
            Event::Working { on } => self.begin(Activity::Working(on.clone())),
            Event::GroupStarted {
                group,
                kept_rounds,
                new_attempt,
            } => {
                self.start_group(*group, *kept_rounds, *new_attempt)?;
            }
            Event::GroupFinished { group } => {
                let group = item(&mut self.groups, *group)?;
                group.count_time(record.at);
                group.finished = true;
                group.has_finished = true;
                self.running_group = None;
            }
            Event::Running { cell, round } => {
                item(&mut self.cells, *cell)?;
                self.begin(Activity::Running {
                    cell: *cell,
                    round: *round,
                });
            }
            Event::Downloading { received, total } => {
                self.activity = Activity::Downloading {
                    received: *received,
                    total: *total,
                };
            }
            Event::Progressed(progress) => self.progress = Some(*progress),
            Event::Said { line } => self.said = Some(line.clone()),
            Event::Narrowed(suspects) => self.search.suspects = Some((**suspects).clone()),
            Event::Placed { tool, side } => {
                self.plan.tools.get(*tool).ok_or(NO_SUCH_COMMIT)?;
                self.search.sides.insert(*tool, (**side).clone());
            }
            Event::SearchEnded { end } => self.end_search(*end)?,
            Event::MetricFound { group, metric } => {
                item(&mut self.groups, *group)?.metrics.declare(metric)
            }
            Event::ResultsFound { group, results } => item(&mut self.groups, *group)?
                .results
                .extend(results.clone()),
            Event::ResultFailed { cell, name, reason } => {
                item(&mut self.cells, *cell)?
                    .result_errors
                    .insert(name.to_string(), reason.to_string());
            }
            Event::FunctionsTimed {
                cell,
                reference,
                times,
            } => item(&mut self.cells, *cell)?
                .functions
                .add(*reference, times),
            Event::FunctionTimingFailed { cell, reason } => {
                item(&mut self.cells, *cell)?.functions.failure = Some(reason.clone());
            }
            Event::Sample(sample) => self.add_sample(sample)?,
            Event::Paired { cell, reference } => item(&mut self.cells, *cell)?
                .duet_references
                .push(*reference),
            Event::CellFailed(failure) => {
                item(&mut self.cells, failure.cell)?.failure = Some((**failure).clone())
            }
            Event::Counted { cell, rows } => item(&mut self.cells, *cell)?.rows = Some(*rows),
            Event::Checked { cell, check } => {
                // A check that has failed once stays failed for the attempt.
                let checks = &mut item(&mut self.cells, *cell)?.checks;
                checks.retain(|known| known.name != check.name || !known.passed);
                if checks.iter().all(|known| known.name != check.name) {
                    checks.push((**check).clone());
                }
            }
            Event::Noted { cell, name, value } => {
                item(&mut self.cells, *cell)?
                    .facts
                    .insert(name.to_string(), value.to_string());
            }
            Event::Hashed { cell, sha256 } => {
                item(&mut self.cells, *cell)?.program = Some(sha256.clone())
            }
            Event::Programs { cell, hashes } => {
                item(&mut self.cells, *cell)?.programs = hashes.clone()
            }
            Event::Wrote {
                cell,
                anything: true,
            } => item(&mut self.cells, *cell)?.has_output = true,
            Event::Wrote {
                cell,
                anything: false,
            } => item(&mut self.cells, *cell)?.has_run_without_output = true,
            Event::AtMemoryFloor { cell, bytes } => {
                item(&mut self.cells, *cell)?.memory_floor = Some(*bytes)
            }
            Event::Flagged {
                cell,
                warning,
                code,
            } => {
                let flag = Finding::stored(code.as_deref(), warning);
                item(&mut self.cells, *cell)?.flags.push(flag);
            }
            Event::Paused { paused } => {
                self.paused = *paused;
                self.running_group
                    .into_iter()
                    .for_each(|group| self.groups[group].last_sample_at = None);
            }
            Event::Assembled => self.assembled = true,
            Event::TeardownStarted => {
                self.stop_measuring();
                self.phase = Phase::Teardown;
            }
            Event::HostChecked(check) => self.host_check = Some((**check).clone()),
            Event::Ended(ending) => self.end((**ending).clone()),
            Event::Unknown => {}
        }
        Ok(())
    }

    fn add_sample(&mut self, sample: &Sample) -> Result<(), Inconsistent> {
        self.has_new_samples = true;
        let cell = item(&mut self.cells, sample.cell)?;
        if sample.round as usize != cell.rounds() + 1 {
            return Err(Inconsistent(
                "a round is missing before it, or it repeats one",
            ));
        }
        let group = &mut self.groups[self.plan.cells[sample.cell].group];
        let mut results = sample.extra.iter().flat_map(|extra| &extra.results);
        if results.any(|(id, _)| usize::from(*id) >= group.results.len()) {
            return Err(Inconsistent("it has a result that no earlier line names"));
        }
        cell.add(sample, &self.plan.group_of(sample.cell).metrics);
        group.count_sample(sample, self.now);
        Ok(())
    }

    fn end_search(&mut self, end: SearchEnd) -> Result<(), Inconsistent> {
        let is_known = match end {
            SearchEnd::Culprit { group } => self
                .plan
                .groups
                .get(group)
                .is_some_and(|group| group.design.purpose.is_added_by_search()),
            SearchEnd::Unconfirmed { tool } => self.plan.tools.get(tool).is_some(),
            SearchEnd::NoGap | SearchEnd::Range | SearchEnd::Unknown(_) => true,
        };
        if !is_known {
            return Err(NO_SUCH_COMMIT);
        }
        self.search.end = Some(end);
        Ok(())
    }

    /// A metric of the cell's group, with the unit that a run has told.
    pub fn settled<'a>(&'a self, cell: CellId, planned: &'a MetricInfo) -> &'a MetricInfo {
        self.groups[self.plan.cells[cell].group]
            .metrics
            .settled(planned)
    }

    /// The results that the harnesses of a cell's group have printed.
    pub fn results_of(
        &self,
        cell: CellId,
    ) -> impl ExactSizeIterator<Item = (ResultId, &NamedResult)> + use<'_> {
        self.groups[self.plan.cells[cell].group]
            .results
            .iter()
            .enumerate()
            .map(|(id, result)| (id.into(), result))
    }

    pub fn result(&self, cell: CellId, id: ResultId) -> &NamedResult {
        &self.groups[self.plan.cells[cell].group].results[usize::from(id)]
    }

    /// Closes the state of a journal that stops without an ending while nothing is writing to it.
    pub fn cut_short(&mut self) {
        if self.ending.is_none() {
            self.end(Ending::default());
        }
    }

    fn end(&mut self, ending: Ending) {
        self.stop_measuring();
        self.ending = Some(ending);
        self.phase = Phase::Ended;
    }

    fn start(&mut self, opening: &Opening) -> Result<(), Inconsistent> {
        *self = Self {
            engine_version: opening.engine_version.clone(),
            started_at: opening.time.clone(),
            environment: opening.environment.clone(),
            stages: vec![StageState::default(); opening.plan.stages.len()].into(),
            groups: vec![GroupState::default(); opening.plan.groups.len()].into(),
            cells: vec![CellState::default(); opening.plan.cells.len()].into(),
            ..Self::default()
        };
        self.open_session(opening)
    }

    fn resume(&mut self, opening: &Opening) -> Result<(), Inconsistent> {
        // Noise in any session taints the whole result.
        let mut noise = std::mem::take(&mut self.environment.noise);
        if noise.is_empty() {
            noise.clone_from(&opening.environment.noise);
        }
        self.environment = Environment {
            noise,
            ..opening.environment.clone()
        };
        self.stop_measuring();
        self.resumptions += 1;
        self.cells
            .iter_mut()
            .for_each(|cell| cell.functions.failure = None);
        (self.ending, self.host_check, self.has_new_samples) = (None, None, false);
        self.open_session(opening)
    }

    fn open_session(&mut self, opening: &Opening) -> Result<(), Inconsistent> {
        self.bundle.clone_from(&opening.bundle);
        self.request = opening.request.clone();
        self.settings = opening.settings.clone();
        self.selection = opening.selection.clone();
        self.baseline.clone_from(&opening.baseline);
        self.session_start = (opening.time.clone(), self.now);
        self.replace_plan(&opening.plan)
    }

    fn replace_plan(&mut self, plan: &Arc<Plan>) -> Result<(), Inconsistent> {
        if plan.bisection.is_some() && plan.tools.len() >= self.plan.tools.len() {
            self.groups.resize(
                plan.groups.len().max(self.groups.len()),
                GroupState::default(),
            );
            self.cells
                .resize(plan.cells.len().max(self.cells.len()), CellState::default());
        }
        let sizes = (plan.stages.len(), plan.groups.len(), plan.cells.len());
        let has_placed_tools = self
            .search
            .sides
            .keys()
            .all(|tool| *tool < plan.tools.next_key());
        if !plan.is_consistent()
            || !has_placed_tools
            || sizes != (self.stages.len(), self.groups.len(), self.cells.len())
        {
            return Err(Inconsistent("its plan does not hold together"));
        }
        for (planned, group) in plan.groups.iter().zip(&mut self.groups) {
            let declared = [&planned.primary]
                .into_iter()
                .chain(&planned.beside)
                .chain(&planned.metrics);
            declared.for_each(|metric| group.metrics.declare_planned(metric));
        }
        self.plan = plan.clone();
        Ok(())
    }

    fn open_gate(&mut self, gate: Gate) -> Result<(), Inconsistent> {
        if let Gate::Stage(stage) | Gate::Settled(stage) = gate {
            item(&mut self.stages, stage)?.visits += u32::from(gate == Gate::Stage(stage));
        }
        self.gates_opened += 1;
        self.phase = Phase::AtGate(gate);
        self.begin(Activity::Idle);
        Ok(())
    }

    fn decide(&mut self, gate: Gate, decision: Decision, by: Decider) -> Result<(), Inconsistent> {
        if let Gate::Stage(stage) | Gate::Settled(stage) = gate {
            item(&mut self.stages, stage)?;
        }
        self.decisions.push((gate, decision, by));
        self.plan_approved |=
            gate == Gate::Plan && matches!(decision, Decision::Proceed | Decision::ProceedWithAll);
        self.phase = if let Gate::Settled(stage) = gate {
            Phase::InStage(stage)
        } else {
            Phase::Preparing
        };
        Ok(())
    }

    fn start_group(
        &mut self,
        id: GroupId,
        kept_rounds: u32,
        new_attempt: bool,
    ) -> Result<(), Inconsistent> {
        let session_start = humantime::parse_rfc3339(&self.session_start.0).ok();
        let since = Duration::from_millis(
            self.now
                .saturating_sub(self.session_start.1)
                .min(u64::from(u32::MAX)),
        );
        let group = item(&mut self.groups, id)?;
        if new_attempt {
            let metrics = std::mem::take(&mut group.metrics);
            *group = GroupState {
                metrics,
                attempts_set_aside: group.attempts_set_aside + 1,
                ..GroupState::default()
            };
        } else if kept_rounds > 0 && group.breaks.last() != Some(&kept_rounds) {
            // A group that had its rounds may only be visited for a profile.
            match group.has_finished {
                true => group.possible_break = Some(kept_rounds),
                false => group.breaks.push(kept_rounds),
            }
        }
        group.started_at = group
            .started_at
            .or(session_start.map(|start| start + since));
        group.finished = false;
        group.last_event_at = self.now;
        group.last_sample_at = None;
        group.latest_round = kept_rounds;
        self.running_group = Some(id);
        for cell in &self.plan.groups[id].cells {
            match new_attempt {
                true => self.cells[*cell] = CellState::default(),
                false => self.cells[*cell].keep_rounds(kept_rounds),
            }
        }
        Ok(())
    }

    fn stop_measuring(&mut self) {
        self.running_group = None;
        (self.phase, self.paused) = (Phase::Preparing, false);
        self.begin(Activity::Idle);
    }

    fn begin(&mut self, activity: Activity) {
        (self.activity, self.activity_since) = (activity, self.now);
        (self.progress, self.said) = (None, None);
    }
}

impl GroupState {
    fn count_sample(&mut self, sample: &Sample, now: u64) {
        self.count_time(now);
        self.breaks.extend(self.possible_break.take());
        let taken = self
            .last_sample_at
            .replace(now)
            .map_or(sample.wall / 1_000_000, |last| now.saturating_sub(last));
        self.rounds_ms = self.rounds_ms.saturating_add(taken);
        self.latest_round = sample.round;
    }

    fn count_time(&mut self, now: u64) {
        self.duration_ms = self
            .duration_ms
            .saturating_add(now.saturating_sub(self.last_event_at));
        self.last_event_at = now;
    }
}
