//! From the state of a run to its results. Every statistic is worked out here, and nothing here does I/O.

mod baseline;
mod caveats;
mod comparison;
mod findings;
mod gate;
mod measurement;
mod results;
mod running;
mod samples;
mod statistics;
mod stopping;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;

use self::baseline::BaselineIndex;
pub use self::baseline::Change;
pub use self::comparison::{Comparison, Verdict};
pub use self::gate::{Slowdowns, fewest_gate_rounds};
pub use self::measurement::Measurement;
use self::results::{BaselineChanges, CellChange, Engine, RegisteredCase};
pub use self::results::{CellResult, Results};
pub use self::samples::Pairing;
use self::samples::Samples;
pub use self::statistics::median_quotient;
pub use self::stopping::Stopper;
use crate::model::{
    Baseline, CellId, CellKey, EndCause, Estimate, Exit, FORMAT, GroupId, HostCheck, RunState, Status, timestamp,
};

/// Gives the [`Results`] of a run, whole or for one cell. Each cell is worked out once, when it is first asked for.
pub struct Analysis<'a> {
    pub run: &'a RunState,
    samples: Samples<'a>,
    baseline: Option<BaselineIndex<'a>>,
    cells: RefCell<HashMap<CellId, Rc<CellResult>>>,
}

/// 2 for `cpu.single.v2`.
fn benchmark_version(case: &str) -> Option<u32> {
    case.rsplit_once(".v")?.1.parse().ok()
}

impl<'a> Analysis<'a> {
    pub fn of(run: &'a RunState) -> Self {
        Self::against(run, run.baseline.as_ref())
    }

    /// With this baseline in place of the run's own.
    pub fn against(run: &'a RunState, baseline: Option<&'a Baseline>) -> Self {
        let baseline = baseline.map(BaselineIndex::of);
        Self { run, samples: Samples::new(run, None), baseline, cells: RefCell::default() }
    }

    pub fn cell(&self, id: CellId) -> Rc<CellResult> {
        self.cells.borrow_mut().entry(id).or_insert_with(|| self.work_out(id).into()).clone()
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
        let measurements = measurements
            .filter_map(|(name, series)| Measurement::of(progress.metrics.get(name), series.clone(), alpha));
        let with_warnings = |found: Comparison| Comparison { warnings: caveats::of(samples, &found), ..found };
        let comparisons = Vec::from_iter(Comparison::of(samples, id, &group.primary, alpha).map(with_warnings));
        let CellKey { stage, benchmark_id, tool, target, parameters } = run.plan.key(id);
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
            warnings: findings::cell_warnings(run, id, &comparisons),
            attempts_set_aside: progress.attempts_set_aside,
            breaks: progress.breaks.clone(),
            measurements: measurements.collect(),
            programs: measured.programs.clone(),
            id,
            comparisons,
            change: self.baseline.as_ref().map(|baseline| baseline.change(samples, id)),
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
            engine: Engine { name: "benchgate".to_owned(), version: run.engine_version.clone() },
            started_at: run.started_at.clone(),
            completed_at: run.ending.as_ref().and_then(|ending| ending.time.clone()),
            duration_ms: run.now,
            suite: run.plan.suite.name.clone(),
            profile: run.selection.profile.clone(),
            seed: run.settings.seed,
            complete: run.is_complete(),
            host_restored: run.is_host_restored(),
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
            comparisons: results.iter().flat_map(|cell| cell.comparisons.clone()).collect(),
            results,
            host_notes: run.host_check.as_ref().map(HostCheck::exceptions).unwrap_or_default(),
        }
    }

    fn registry(&self) -> IndexMap<String, RegisteredCase> {
        let plan = &self.run.plan;
        let command = |cell: &CellId| (plan.tool_of(*cell).id.clone(), plan.cells[*cell].template.clone());
        let mut registry = IndexMap::new();
        for group in &plan.groups {
            registry.entry(group.case.clone()).or_insert_with(|| RegisteredCase {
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

    /// The ratio as it stood after some of the rounds, from the first that bounded it to the last.
    pub fn narrowing(&self, found: &Comparison, steps: usize) -> Vec<(usize, Estimate)> {
        let alpha = self.run.settings.alpha();
        let first = (statistics::fewest_rounds(alpha) as usize).min(found.pairs) as f64;
        let count_at = |step: usize| first * (found.pairs as f64 / first).powf(step as f64 / (steps - 1) as f64);
        let mut counts = Vec::from_iter((0..steps).map(|step| (count_at(step).round() as usize).min(found.pairs)));
        counts.dedup();
        let [own, theirs] = [found.cell, found.reference_cell].map(|side| self.run.cells[side].series(&found.metric));
        let after = |count: usize| Some((count, statistics::estimate_ratio(&own[..count], &theirs[..count], alpha)?));
        counts.into_iter().filter_map(after).collect()
    }

    /// This run as a baseline for later ones.
    pub fn as_baseline(&self, name: &str) -> Baseline {
        baseline::as_baseline(&self.samples, name)
    }

    pub fn only_in_baseline(&self) -> Vec<CellKey> {
        self.baseline.iter().flat_map(|baseline| baseline.dropped(self.run)).collect()
    }

    pub fn slowdowns_past(&self, limit: f64) -> Slowdowns {
        Slowdowns::find(&self.samples, self.baseline.as_ref(), limit)
    }

    /// The gate as the run's own settings ask for it.
    pub fn slowdowns(&self) -> Option<Slowdowns> {
        self.run.settings.max_slowdown.map(|limit| self.slowdowns_past(limit))
    }

    /// Everything that went wrong, each with its reason.
    pub fn failures(&self) -> Vec<String> {
        let has_finished = self.run.ending.as_ref().is_some_and(|ending| ending.cause == EndCause::Finished);
        let slowdowns = has_finished.then(|| self.slowdowns()).flatten().unwrap_or_default();
        [findings::failures(self.run), slowdowns.too_slow, slowdowns.unjudged].concat()
    }

    /// The warnings of all cells, each once, with the cells that it concerns.
    pub fn warnings(&self) -> Vec<String> {
        findings::gathered_warnings(&self.run.plan, self.cells())
    }

    /// The exit code of a run that ends now for this cause.
    pub fn exit_for(&self, cause: EndCause) -> Exit {
        let slowdowns = self.slowdowns().unwrap_or_default();
        let failed_cells = self.run.count(Status::Error) + self.run.cells_with_a_failed_check();
        match cause {
            _ if !self.run.is_host_restored() => Exit::HostChanged,
            EndCause::Failed | EndCause::CutShort | EndCause::Unknown(_) => Exit::OwnFailure,
            EndCause::Aborted => Exit::Aborted,
            EndCause::PreflightOnly => Exit::Done,
            _ if failed_cells > 0 || !slowdowns.unjudged.is_empty() => Exit::CellFailed,
            _ if !slowdowns.too_slow.is_empty() => Exit::TooSlow,
            EndCause::Finished => Exit::Done,
        }
    }
}
