//! All that is shown of one cell: what it is, how it ran, its figures and its verdicts.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;

use super::alpha::Alpha;
use super::baseline::{BaselineIndex, Change};
use super::comparison::Comparison;
use super::history::HistoryStep;
use super::limit::Standing;
use super::measurement::Measurement;
use super::named::NamedResults;
use super::reason::Reason;
use super::samples::Samples;
use super::verdict::LimitVerdict;
use super::warning::Warning;
use super::why::Explanation;
use super::{caveats, cell_warnings};
use crate::model::{
    CPU, CellFailure, CellId, CellKey, CheckResult, Finding, GroupId, MetricInfo, PEAK_RSS, Proof,
    ROWS, Revision, SECONDS, SYSTEM, SideDoubt, Status, USER, Values, timestamp,
};

/// The result of one cell, as it stands after the rounds so far.
pub struct CellResult {
    pub id: CellId,
    pub group: GroupId,
    pub stage: String,
    pub benchmark_id: String,
    pub category: Option<String>,
    pub tool: String,
    pub tool_version: Option<String>,
    pub revision: Option<Revision>,
    pub target: String,
    pub parameters: Values,
    pub command: String,
    pub method: String,
    /// For a cell with a `purge` step: whether that ran.
    pub purged: Option<bool>,
    /// What the suite calls it, if that is not its tool.
    pub label: Option<String>,
    /// The hash of each program that its command names.
    pub programs: BTreeMap<String, String>,

    /// The plan means it to run.
    pub is_planned: bool,
    pub status: Status,
    /// Why it has a status other than completed.
    pub error: Option<String>,
    /// What ended its runs, with the end of its stderr.
    pub failure: Option<CellFailure>,
    pub started_at: Option<String>,
    pub duration_ms: Option<u64>,
    pub rounds: usize,
    pub wanted_rounds: usize,
    pub attempts_set_aside: u32,
    /// The rounds after which the measuring was interrupted and taken up again.
    pub breaks: Vec<u32>,
    /// Accepted exit codes other than 0, by round.
    pub exit_codes: Vec<(u32, i32)>,
    pub checks: Vec<CheckResult>,

    /// The name of its primary metric.
    pub primary: String,
    pub measurements: Vec<Measurement>,
    /// The names of those measurements that the system tells of every run, beyond the standard ones.
    pub usage_metrics: Vec<String>,
    /// The rows of its output, as it reported them or as they were counted.
    pub rows: Option<f64>,
    /// The rows of its output as they were counted.
    pub counted_rows: Option<u64>,
    /// The metrics that are words.
    pub facts: IndexMap<String, String>,
    /// Its `peak_rss` may be only the launcher's.
    pub is_at_memory_floor: bool,

    /// The cell that it is compared with.
    pub reference: Option<CellId>,
    /// Its group has no other cell that is to run.
    pub is_alone: bool,
    /// Those of the whole run. That of the primary metric comes first.
    pub comparisons: Vec<Comparison>,
    pub harness: Option<NamedResults>,
    pub why: Option<Explanation>,
    pub step: Option<HistoryStep>,
    /// How it has changed since the baseline, if there is one; or why the two do not compare.
    pub change: Option<Result<Change, Reason>>,
    pub standing: Standing,
    /// How it stands against the limit over all its subjects, if that judges it.
    pub limit: Option<LimitVerdict>,
    /// What the engine saw while it ran the cell.
    pub flags: Vec<Finding>,
    /// The warnings on its own figures. Each comparison has further ones.
    pub warnings: Vec<Warning>,
    /// What its traced run has shown, if it is a revision's.
    pub proof: Option<Arc<Proof>>,
    /// Every doubt on it, whether or not that is allowed.
    pub doubts: Vec<SideDoubt>,
}

impl CellResult {
    pub(super) fn of(
        samples: &Samples,
        baseline: Option<&BaselineIndex>,
        standing: Standing,
        id: CellId,
    ) -> Self {
        let run = samples.run;
        let planned = &run.plan.cells[id];
        let measured = &run.cells[id];
        let group = &run.plan.groups[planned.group];
        let progress = &run.groups[planned.group];
        let tool = run.plan.tool_of(id);
        let key = run.plan.key(id);
        let (status, error) = run.status_with_reason(id);

        let own_label = planned.naming.as_ref().map(|naming| naming.label.clone());
        let is_planned = run.is_planned(id);
        let started_at = if is_planned {
            progress.started_at
        } else {
            None
        };

        let measurements = measured.all_series().filter_map(|(name, series)| {
            let of_rounds =
                Measurement::of(progress.metrics.get(name), series.clone(), samples.alpha())?;
            Some(of_rounds.counting_layouts(run.spacing_of(id), samples.alpha()))
        });
        let comparisons = samples
            .judged_metrics(id)
            .filter_map(|subject| Comparison::of(samples, id, subject, samples.alpha()));

        let mut result = Self {
            id,
            group: planned.group,
            stage: key.stage,
            benchmark_id: key.benchmark_id,
            category: group.category.clone(),
            tool: key.tool,
            tool_version: tool.version.clone(),
            revision: tool.revision.clone(),
            target: key.target,
            parameters: key.parameters,
            command: planned.command.clone(),
            method: planned.method.clone(),
            purged: planned.purged,
            label: own_label.filter(|label| *label != tool.id),
            programs: measured.programs.clone(),

            is_planned,
            status,
            error: error.map(str::to_owned),
            failure: measured.failure.clone(),
            started_at: started_at.and_then(timestamp),
            duration_ms: started_at.and(Some(progress.duration_ms)),
            rounds: measured.rounds(),
            wanted_rounds: run.wanted_rounds(planned.group) as usize,
            attempts_set_aside: progress.attempts_set_aside,
            breaks: progress.breaks.clone(),
            exit_codes: measured.exit_codes.clone(),
            checks: measured.checks.clone(),

            primary: group.primary.name.clone(),
            measurements: measurements.collect(),
            usage_metrics: measured
                .usage_series()
                .map(|(name, _)| name.to_owned())
                .collect(),
            rows: samples.row_count(id),
            counted_rows: measured.rows,
            facts: measured.facts.clone(),
            is_at_memory_floor: samples.is_at_memory_floor(id, PEAK_RSS),

            reference: samples.reference_of(id),
            is_alone: samples.pairing_of(id).is_alone(),
            comparisons: comparisons.collect(),
            harness: group
                .harness
                .as_ref()
                .map(|_| NamedResults::of(samples, id)),
            why: Explanation::of(samples, id),
            step: HistoryStep::of(samples, id),
            change: baseline.map(|baseline| Change::of(samples, baseline, id)),
            limit: standing.verdict(),
            standing,
            flags: measured.flags.clone(),
            warnings: cell_warnings::of_cell(samples, id),
            proof: measured.proof.clone(),
            doubts: samples.doubts_of(id).on(id).to_vec(),
        };
        result.complete_comparisons(samples);
        result
    }

    /// Gives each comparison of the timed rounds its warnings, and its verdict against the limit.
    fn complete_comparisons(&mut self, samples: &Samples) {
        let Some(reference) = self.reference else {
            return;
        };
        let of_sides = caveats::of_sides(samples, self.id, reference);

        let mut against_limit = HashMap::new();
        for judgement in self.standing.judgements() {
            let subject = (judgement.metric.name.clone(), judgement.result);
            // A revision may be held to a baseline too.
            let verdict = judgement.shown_verdict();
            let worst = against_limit.entry(subject).or_insert(verdict);
            *worst = verdict.max(*worst);
        }

        let of_results = self
            .harness
            .iter_mut()
            .flat_map(|results| &mut results.comparisons);
        for comparison in self.comparisons.iter_mut().chain(of_results) {
            let of_figures = caveats::of_figures(samples, comparison);
            comparison.warnings = [of_sides.clone(), of_figures].concat();

            let subject = (comparison.metric.name.clone(), comparison.result_id);
            comparison.limit = against_limit.get(&subject).copied();
        }
    }

    pub fn key(&self) -> CellKey {
        CellKey {
            stage: self.stage.clone(),
            benchmark_id: self.benchmark_id.clone(),
            tool: self.tool.clone(),
            target: self.target.clone(),
            parameters: self.parameters.clone(),
        }
    }

    pub fn measurement(&self, metric: &str) -> Option<&Measurement> {
        self.measurements
            .iter()
            .find(|measurement| measurement.name == metric)
    }

    pub fn primary(&self) -> Option<&Measurement> {
        self.measurement(&self.primary)
    }

    pub fn median(&self, metric: &str) -> Option<f64> {
        if metric == ROWS {
            return self.rows;
        }
        Some(self.measurement(metric)?.median)
    }

    /// User and system time together.
    pub fn cpu_time(&self, alpha: Alpha) -> Option<Measurement> {
        let user = self.measurement(USER)?.samples.iter();
        let system = self.measurement(SYSTEM)?.samples.iter();
        let sums: Vec<f64> = user
            .zip(system)
            .map(|(user, system)| user + system)
            .collect();
        Measurement::of(MetricInfo::cost(CPU, SECONDS), sums.into(), alpha)
    }

    /// The comparison of its first judged metric.
    pub fn comparison(&self) -> Option<&Comparison> {
        self.comparisons.first()
    }

    pub fn comparison_of(&self, metric: &str) -> Option<&Comparison> {
        self.comparisons
            .iter()
            .find(|comparison| comparison.metric.name == metric)
    }

    /// The comparisons of the whole run, and then those of its named results.
    pub fn timed_comparisons(&self) -> impl Iterator<Item = &Comparison> {
        let of_results = self.harness.iter().flat_map(|results| &results.comparisons);
        self.comparisons.iter().chain(of_results)
    }

    /// The comparisons of the timed rounds, and then those of its functions.
    pub fn all_comparisons(&self) -> impl Iterator<Item = &Comparison> {
        let of_functions = self.why.iter().flat_map(|why| &why.comparisons);
        self.timed_comparisons().chain(of_functions)
    }

    /// How it has changed since the baseline, if the two compare.
    pub fn change(&self) -> Option<&Change> {
        self.change.as_ref()?.as_ref().ok()
    }

    /// Why it is not compared with the baseline.
    pub fn left_out(&self) -> Option<&Reason> {
        self.change.as_ref()?.as_ref().err()
    }

    pub fn failed_check(&self) -> Option<&CheckResult> {
        self.checks.iter().find(|check| !check.passed)
    }

    /// The first doubt that withholds its verdicts.
    pub fn doubt(&self) -> Option<&SideDoubt> {
        self.doubts.iter().find(|doubt| !doubt.is_allowed)
    }

    /// The name of the check that it has failed, or else the code of its doubt.
    pub fn objection(&self) -> Option<&str> {
        match self.failed_check() {
            Some(check) => Some(&check.name),
            None => Some(self.doubt()?.kind().code()),
        }
    }

    pub fn backs_claim(&self) -> bool {
        self.status == Status::Completed && self.objection().is_none()
    }
}
