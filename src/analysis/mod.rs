//! From the state of a run to its results. Every statistic is worked out here, and nothing here does I/O.

mod baseline;
mod bisection;
mod caveats;
mod comparison;
mod figures;
mod findings;
mod gate;
mod history;
mod measurement;
mod named;
mod results;
mod running;
mod samples;
mod search;
mod statistics;
mod stopping;
mod studies;
mod tail;
#[cfg(test)]
mod tests;
mod why;

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;

use self::baseline::BaselineIndex;
pub use self::baseline::Change;
pub use self::bisection::{Bisection, ProbeResult, find_gap, is_confirmed, side_of};
pub use self::comparison::{Comparison, GateOutcome, Verdict};
pub use self::gate::{GateTerms, Judgement, Slowdowns, Standing, fewest_gate_rounds};
use self::gate::{Judge, shared_alpha};
pub use self::history::HistoryStep;
pub use self::measurement::{FEWEST_FOR_P95, Measurement};
pub use self::named::NamedResults;
use self::results::{BaselineChanges, CellChange, Engine, RegisteredCase};
pub use self::results::{CellResult, GateResult, Results};
pub use self::samples::Pairing;
use self::samples::Samples;
pub use self::search::{Next, next_step};
pub use self::statistics::{fewest_rounds, median, median_quotient};
pub use self::stopping::Stopper;
pub use self::studies::{Series, Sweep, TradeOff};
pub use self::why::{Explanation, MovedFunction, cells_to_profile};
use crate::model::{
    Baseline, CellId, CellKey, EndCause, Estimate, Exit, FORMAT, Finding, GroupId, HostCheck,
    Order, PEAK_RSS, RunState, Status, WALL, timestamp,
};

/// Gives the [`Results`] of a run, whole or for one cell. Each cell is worked out once, when it is first asked for.
pub struct Analysis<'a> {
    pub run: &'a RunState,
    samples: Samples<'a>,
    baseline: Option<BaselineIndex<'a>>,
    pub gate_terms: Option<GateTerms>,
    gate_alpha: OnceCell<f64>,
    slowdowns: OnceCell<Option<Slowdowns>>,
    cells: RefCell<HashMap<CellId, Rc<CellResult>>>,
    trade_offs: RefCell<HashMap<GroupId, Option<Rc<TradeOff>>>>,
}

/// 2 for `cpu.single.v2`.
fn benchmark_version(case: &str) -> Option<u32> {
    case.rsplit_once(".v")?.1.parse().ok()
}

impl<'a> Analysis<'a> {
    pub fn of(run: &'a RunState) -> Self {
        Self::against(run, run.baseline.as_ref(), GateTerms::of(run))
    }

    /// With this baseline and this gate in place of the run's own.
    pub fn against(
        run: &'a RunState,
        baseline: Option<&'a Baseline>,
        gate_terms: Option<GateTerms>,
    ) -> Self {
        Self {
            run,
            samples: Samples::new(run, None),
            baseline: baseline.map(|baseline| BaselineIndex::of(Cow::Borrowed(baseline))),
            gate_terms,
            gate_alpha: OnceCell::new(),
            slowdowns: OnceCell::new(),
            cells: RefCell::default(),
            trade_offs: RefCell::default(),
        }
    }

    fn judge(&self) -> Option<Judge<'_>> {
        let limit = self.gate_terms?.limit;
        let alpha = *self
            .gate_alpha
            .get_or_init(|| shared_alpha(self.run, self.baseline.is_some()));
        Some(Judge {
            samples: &self.samples,
            baseline: self.baseline.as_ref(),
            limit,
            alpha,
        })
    }

    pub fn cell(&self, id: CellId) -> Rc<CellResult> {
        self.cells
            .borrow_mut()
            .entry(id)
            .or_insert_with(|| self.work_out(id).into())
            .clone()
    }

    /// Those that the profile includes.
    pub fn cells(&self) -> impl Iterator<Item = Rc<CellResult>> {
        self.run.included_cells().map(|id| self.cell(id))
    }

    pub fn pairing(&self, group: GroupId) -> Rc<Pairing> {
        self.samples.pairing(group)
    }

    fn work_out(&self, id: CellId) -> CellResult {
        let Self { run, samples, .. } = self;
        let planned = &run.plan.cells[id];
        let measured = &run.cells[id];
        let group = &run.plan.groups[planned.group];
        let progress = &run.groups[planned.group];
        let alpha = run.settings.alpha();
        let measurements = measured.all_series();
        let measurements = measurements.filter_map(|(name, series)| {
            Measurement::of(progress.metrics.get(name), series.clone(), alpha)
        });
        let standing = self
            .judge()
            .map(|judge| judge.standing(id))
            .unwrap_or_default();
        let outcomes = standing
            .judgements()
            .iter()
            .map(|it| ((it.metric.name.as_str(), it.result), it.outcome()));
        let outcomes = HashMap::<_, _>::from_iter(outcomes);
        let of_sides = samples
            .reference_of(id)
            .map(|reference| caveats::of_sides(samples, [id, reference]));
        let complete = |found: Comparison| {
            let warnings = of_sides
                .iter()
                .flatten()
                .cloned()
                .chain(caveats::of_figures(samples, &found))
                .collect();
            Comparison {
                warnings,
                gate: outcomes
                    .get(&(found.metric.as_str(), found.result_id))
                    .copied(),
                ..found
            }
        };
        let compare = |metric| Comparison::of(samples, id, samples.whole_run(id, metric), alpha);
        let comparisons = Vec::from_iter(group.judged_metrics().filter_map(compare).map(complete));
        let harness = group
            .harness
            .as_ref()
            .map(|_| NamedResults::of(samples, id, complete));
        let of_results = harness.iter().flat_map(|results| &results.comparisons);
        let warnings = findings::cell_warnings(samples, id, comparisons.iter().chain(of_results));
        let CellKey {
            stage,
            benchmark_id,
            tool,
            target,
            parameters,
        } = run.plan.key(id);
        let (status, reason) = run.status_with_reason(id);
        let started_at = progress.started_at.filter(|_| run.is_planned(id));
        CellResult {
            stage,
            benchmark_version: benchmark_version(&benchmark_id),
            benchmark_id,
            category: group.category.clone(),
            tool,
            tool_version: run.plan.tool_of(id).version.clone(),
            target,
            parameters,
            command: planned.command.clone(),
            method: planned.method.clone(),
            status,
            error: reason.map(str::to_owned),
            started_at: started_at.and_then(timestamp),
            duration_ms: started_at.map(|_| progress.duration_ms),
            rounds: measured.rounds(),
            primary: group.primary.name.clone(),
            purged: planned.purged,
            rows: samples.row_count(id),
            facts: measured.facts.clone(),
            checks: measured.checks.clone(),
            warnings,
            attempts_set_aside: progress.attempts_set_aside,
            breaks: progress.breaks.clone(),
            measurements: measurements.collect(),
            programs: measured.programs.clone(),
            gate: standing.outcome(),
            harness,
            why: Explanation::of(samples, id),
            revision: run.plan.tool_of(id).revision.clone(),
            step: HistoryStep::of(samples, id),
            label: Some(run.plan.cell_label(id)).filter(|label| {
                run.plan.cells[id].naming.is_some() && *label != run.plan.tool_of(id).id
            }),
            is_at_memory_floor: samples.is_at_memory_floor(id, PEAK_RSS),
            standing,
            id,
            comparisons,
            change: self
                .baseline
                .as_ref()
                .map(|baseline| baseline.change(samples, id)),
        }
    }

    /// The results of the run, with those of these cells.
    pub fn results(&self, cells: impl Iterator<Item = CellId>) -> Results {
        let run = self.run;
        let results = Vec::from_iter(cells.map(|id| self.cell(id)));
        let change = |cell: &Rc<CellResult>| CellChange {
            key: cell.key(),
            before: cell.change().map(|change| change.before),
            after: cell.change().map(|change| change.after),
            notes: cell.change().map(|change| change.notes.clone()),
            left_out: cell.left_out().cloned(),
        };
        Results {
            schema_version: FORMAT.to_owned(),
            engine: Engine {
                name: "benchgate".to_owned(),
                version: run.engine_version.clone(),
            },
            started_at: run.started_at.clone(),
            completed_at: run.ending.as_ref().and_then(|ending| ending.time.clone()),
            duration_ms: run.now,
            suite: run.plan.suite.name.clone(),
            profile: run.selection.profile.clone(),
            seed: run.settings.seed,
            complete: run.is_complete(),
            host_restored: run.is_host_put_back(),
            exit_code: run.ending.as_ref().and_then(|ending| ending.exit_code),
            failures: self.failures(),
            vars: run.plan.vars.clone(),
            environment: run.environment.clone(),
            registry: self.registry(),
            profiles: run.plan.profiles.clone(),
            baseline: self.baseline.as_ref().map(|index| BaselineChanges {
                name: index.baseline.name.clone(),
                measured: index.baseline.measured.clone(),
                changes: results.iter().map(change).collect(),
            }),
            comparisons: results
                .iter()
                .flat_map(|cell| cell.all_comparisons().cloned())
                .collect(),
            results,
            host_notes: run
                .host_check
                .as_ref()
                .map(HostCheck::exceptions)
                .unwrap_or_default(),
            gate: self.gate_result(),
            commit: run.plan.main_commit().map(str::to_owned),
            bisection: self.bisection(),
        }
    }

    pub fn trade_off(&self, group: GroupId) -> Option<Rc<TradeOff>> {
        self.trade_offs
            .borrow_mut()
            .entry(group)
            .or_insert_with(|| TradeOff::of(self, group).map(Rc::new))
            .clone()
    }

    pub fn bisection(&self) -> Option<Bisection> {
        Bisection::of(&self.samples)
    }

    fn registry(&self) -> IndexMap<String, RegisteredCase> {
        let plan = &self.run.plan;
        let command = |cell: &CellId| {
            (
                plan.tool_of(*cell).id.clone(),
                plan.cells[*cell].template.clone(),
            )
        };
        let mut registry = IndexMap::new();
        for group in &plan.groups {
            registry
                .entry(group.case.clone())
                .or_insert_with(|| RegisteredCase {
                    title: group.title.clone(),
                    category: group.category.clone(),
                    version: benchmark_version(&group.case),
                    primary: group.primary.clone(),
                    metrics: group.metrics.clone(),
                    commands: group.cells.iter().map(command).collect(),
                });
        }
        registry
    }

    /// The cells in the order that the suite asks for. Those without a figure come last.
    pub fn in_order(&self, mut cells: Vec<CellId>) -> Vec<CellId> {
        if self.run.plan.suite.presentation.order == Order::MeanTime {
            let mean = |id: &CellId| {
                let cell = self.cell(*id);
                cell.measurement(WALL)
                    .filter(|_| cell.backs_claim())
                    .map_or(f64::INFINITY, |wall| wall.mean)
            };
            let group = |id: &CellId| self.run.plan.cells[*id].group;
            cells.sort_by(|left, right| {
                group(left)
                    .cmp(&group(right))
                    .then(mean(left).total_cmp(&mean(right)))
            });
        }
        cells
    }

    /// Those of the reference and of the cell.
    pub fn medians(&self, found: &Comparison) -> [Option<f64>; 2] {
        let [own, theirs] = self
            .samples
            .sides(found.cell, found.reference_cell, found.subject());
        [median(theirs), median(own)]
    }

    /// The ratio as it stood after some of the rounds, from the first that bounded it to the last.
    pub fn narrowing(&self, found: &Comparison, steps: usize) -> Vec<(usize, Estimate)> {
        let alpha = self.run.settings.alpha();
        let [own, theirs] = self
            .samples
            .sides(found.cell, found.reference_cell, found.subject());
        let ratio = |count: usize| {
            statistics::estimate_ratio(
                [&own[..count], &theirs[..count]],
                found.info.may_be_zero,
                alpha,
            )
        };
        let after = |count: usize| Some((count, ratio(count)?));
        statistics::milestones(found.pairs, steps, alpha)
            .into_iter()
            .filter_map(after)
            .collect()
    }

    /// The same for the slowdown that the gate judges.
    pub fn narrowing_at_gate(&self, judgement: &Judgement, steps: usize) -> Vec<(usize, Estimate)> {
        judgement.narrowing(&self.samples, steps)
    }

    /// This run as a baseline for later ones.
    pub fn as_baseline(&self, name: &str) -> Baseline {
        baseline::as_baseline(&self.samples, name)
    }

    pub fn only_in_baseline(&self) -> Vec<CellKey> {
        self.baseline
            .iter()
            .flat_map(|baseline| baseline.dropped(self.run))
            .collect()
    }

    pub fn slowdowns(&self) -> Option<&Slowdowns> {
        self.slowdowns
            .get_or_init(|| Some(Slowdowns::find(&self.judge()?, self.gate_terms?.undecided)))
            .as_ref()
    }

    /// What the gate has found, once the run has reached its end.
    pub fn final_slowdowns(&self) -> Option<&Slowdowns> {
        self.run
            .ending
            .as_ref()
            .filter(|ending| ending.cause == EndCause::Finished)
            .and_then(|_| self.slowdowns())
    }

    pub fn gate_result(&self) -> Option<GateResult> {
        Some(GateResult {
            limit: self.gate_terms?.limit,
            outcome: self.slowdowns()?.outcome(),
        })
    }

    /// Everything that went wrong, each with its reason.
    pub fn failures(&self) -> Vec<String> {
        let at_gate = self
            .final_slowdowns()
            .into_iter()
            .flat_map(Slowdowns::failures);
        findings::failures(self.run)
            .into_iter()
            .chain(at_gate)
            .collect()
    }

    /// The warnings of all cells, each once, with the cells that it concerns.
    pub fn warnings(&self) -> Vec<String> {
        findings::gathered_warnings(&self.run.plan, self.cells())
    }

    /// The exit code of a run that ends now for this cause.
    pub fn exit_for(&self, cause: EndCause) -> Exit {
        let failed_cells = self.run.count(Status::Error) + self.run.cells_with_a_failed_check();
        match cause {
            _ if !self.run.is_host_restored() => Exit::HostChanged,
            EndCause::Failed | EndCause::CutShort | EndCause::Unknown(_) => Exit::OwnFailure,
            EndCause::Aborted => Exit::Aborted,
            EndCause::PreflightOnly => Exit::Done,
            EndCause::Finished if self.run.plan.bisection.is_some() => {
                match self.run.search.finding {
                    Some(Finding::Culprit { .. }) => Exit::Done,
                    _ => Exit::CellFailed,
                }
            }
            EndCause::Finished if failed_cells > 0 => Exit::CellFailed,
            EndCause::Finished => self.slowdowns().map_or(Exit::Done, Slowdowns::exit),
        }
    }
}
