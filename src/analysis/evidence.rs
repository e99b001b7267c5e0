//! Answers the stopping rule's questions from the samples of a run.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::alpha::Alpha;
use super::baseline::BaselineIndex;
use super::bisection;
use super::comparison::Comparison;
use super::layouts::seconds_left_for_linking;
use super::limit::{Judge, Standing, standing_of};
use super::reason::Reason;
use super::samples::{RunningEstimates, Samples};

use super::stopping::{Evidence, MILLISECONDS_FOR_SLOW_RUNS, wants_another_round};
use super::subject::Subject;
use super::verdict::{LimitVerdict, Verdict};
use crate::model::{CellId, GroupId, Purpose, ResultId, RunState, Spent};

/// Applies the stopping rule to the groups of a run. It serves for as long as the plan stays the same.
pub struct Stopper {
    /// The chance of error of each judgement, if the run has a limit.
    limit_alpha: Option<Alpha>,
    /// The run's baseline, if rounds are added until the limit is decided against that.
    baseline: Option<BaselineIndex<'static>>,
}

impl Stopper {
    pub fn new(run: &RunState) -> Self {
        let mut stopper = Self {
            limit_alpha: None,
            baseline: None,
        };
        if run.settings.max_slowdown.is_some() {
            stopper.limit_alpha = Some(Alpha::for_limit(run, run.baseline.is_some()));
        }
        if run.settings.runs_to_the_limit()
            && let Some(baseline) = &run.baseline
        {
            stopper.baseline = Some(BaselineIndex::of(Cow::Owned(baseline.clone())));
        }
        stopper
    }

    /// The named results of the group that need no further round, and are not closed yet.
    pub fn settled_results(&self, run: &RunState, group: GroupId) -> Vec<ResultId> {
        let evidence = GroupEvidence {
            stopper: self,
            samples: Samples::of(run),
            group,
        };
        let is_comparison =
            run.plan.groups[group].design.purpose == Purpose::Compare && run.baseline.is_none();
        let rounds = run.whole_rounds(group);
        let has_its_rounds = evidence
            .fewest_rounds_for_results()
            .is_some_and(|fewest| rounds >= fewest.max(run.wanted_rounds(group)));
        if !is_comparison || !has_its_rounds || evidence.is_within_layout() {
            return Vec::new();
        }

        let state = &run.groups[group];
        let open: BTreeSet<ResultId> = evidence
            .healthy_cells()
            .flat_map(|cell| evidence.open_results(cell))
            .collect();
        let all = (0..state.results.len()).map(ResultId::from);
        all.filter(|id| !open.contains(id) && !state.closed_results.contains_key(id))
            .collect()
    }

    /// Says whether the group wants another round. It remembers the rounds that it has seen, so none may be taken back.
    pub fn watch(&self, group: GroupId) -> impl Fn(&RunState) -> bool {
        let estimates = RunningEstimates::default();
        move |run| {
            let evidence = GroupEvidence {
                stopper: self,
                samples: Samples::with_running(run, &estimates),
                group,
            };
            wants_another_round(&run.plan.groups[group].design, &run.settings, &evidence)
        }
    }
}

struct GroupEvidence<'a> {
    stopper: &'a Stopper,
    samples: Samples<'a>,
    group: GroupId,
}

impl GroupEvidence<'_> {
    fn healthy_cells(&self) -> impl Iterator<Item = CellId> {
        self.samples.run.healthy_cells(self.group)
    }

    /// There is one if rounds are added until the limit is decided.
    fn judge(&self) -> Option<Judge<'_>> {
        let settings = &self.samples.run.settings;
        if !settings.runs_to_the_limit() {
            return None;
        }
        Some(Judge {
            samples: &self.samples,
            baseline: self.stopper.baseline.as_ref(),
            limit: settings.max_slowdown?,
            limits: settings.limits.as_deref(),
            alpha: self.stopper.limit_alpha?,
        })
    }

    fn inconclusive(&self, cell: CellId, subject: Subject) -> Option<Comparison> {
        let comparison = Comparison::of(&self.samples, cell, subject, self.samples.alpha())?;
        // No round adds a digit to what a harness prints.
        let is_final = comparison.reason == Some(Reason::OneLastDigit);
        (comparison.verdict == Verdict::Inconclusive && !is_final).then_some(comparison)
    }

    /// The wall time that duets bring with them is too noisy to be waited for.
    fn has_inconclusive_subject(&self, cell: CellId) -> bool {
        let samples = &self.samples;
        let group = &samples.run.plan.groups[self.group];
        let metrics = group
            .judged_metrics()
            .take(1)
            .chain(group.further_metrics());
        let mut subjects = metrics
            .map(|metric| samples.whole_run(cell, metric))
            .chain(samples.results(cell));
        subjects.any(|subject| self.inconclusive(cell, subject).is_some())
    }

    fn is_promising(&self, cell: CellId, subject: Subject) -> bool {
        let Some(comparison) = self.inconclusive(cell, subject) else {
            return false;
        };
        let margin = comparison.terms.margin;
        let is_past_margin = comparison
            .ratio
            .is_some_and(|ratio| ratio.value.max(1.0 / ratio.value) > 1.0 + margin);
        if !is_past_margin {
            return false;
        }
        let leaning =
            self.samples
                .ratio(cell, comparison.reference_cell, subject, Alpha::PROMISING);
        let interval = leaning.and_then(|ratio| ratio.interval);
        Verdict::of(interval, margin, subject.metric.better).has_moved()
    }

    /// The named results of the cell that more rounds may tell more of.
    fn open_results(&self, cell: CellId) -> Vec<ResultId> {
        let results = self.samples.results(cell);
        let Some(judge) = self.judge() else {
            let open = results.filter(|subject| self.inconclusive(cell, *subject).is_some());
            return open.filter_map(|subject| subject.result).collect();
        };

        let standing = standing_of(&judge, cell);
        if let Standing::TooEarly(_) = standing {
            return results.filter_map(|subject| subject.result).collect();
        }
        let has_time_for_slow_runs =
            (self.spent().milliseconds as f64) < MILLISECONDS_FOR_SLOW_RUNS;
        let open = standing.judgements().iter().filter(|judgement| {
            let is_unbounded =
                has_time_for_slow_runs && judgement.may_hide_slow_runs(self.samples.alpha());
            judgement.allows() != LimitVerdict::Pass || judgement.is_suspect || is_unbounded
        });
        open.filter_map(|judgement| judgement.result).collect()
    }

    /// A search also looks at its other groups, whose rounds may have been taken back since the last look.
    fn fresh_samples(&self) -> Samples<'_> {
        Samples::of(self.samples.run)
    }
}

impl Evidence for GroupEvidence<'_> {
    fn spent(&self) -> Spent {
        self.samples.run.spent(self.group)
    }

    fn is_within_layout(&self) -> bool {
        let run = self.samples.run;
        let spacing = run
            .varied_spacing(self.group)
            .filter(|_| !run.is_placed(self.group));
        spacing.is_some_and(|spacing| !spacing.ends_a_layout(run.whole_rounds(self.group) as usize))
    }

    fn may_search_more_layouts(&self) -> bool {
        let run = self.samples.run;
        let is_free_to_link = run.plan.groups[self.group].design.layouts.is_auto()
            && run.varied_spacing(self.group).is_some();
        run.plan.bisection.is_some()
            && is_free_to_link
            && seconds_left_for_linking(run, self.group) > 0.0
    }

    fn is_alone(&self) -> bool {
        self.samples.run.planned_cells(self.group).count() == 1
    }

    fn is_compared(&self) -> bool {
        self.healthy_cells().count() > 1 || self.samples.run.baseline.is_some()
    }

    fn has_open_verdict(&self) -> bool {
        let mut cells = self.healthy_cells();
        match self.judge() {
            Some(judge) => cells.any(|cell| standing_of(&judge, cell).wants_more_rounds()),
            None => cells.any(|cell| self.has_inconclusive_subject(cell)),
        }
    }

    fn may_hide_slow_runs(&self) -> bool {
        let Some(judge) = self.judge() else {
            return false;
        };
        self.healthy_cells()
            .any(|cell| standing_of(&judge, cell).may_hide_slow_runs(self.samples.alpha()))
    }

    fn round_of_pass(&self) -> u32 {
        let Some(judge) = self.judge() else {
            return 0;
        };
        let mut latest = 0;
        for cell in self.healthy_cells() {
            for judgement in standing_of(&judge, cell).judgements() {
                latest = latest.max(judgement.round_of_pass(&self.samples).unwrap_or(0));
            }
        }
        latest as u32
    }

    fn fewest_rounds_for_results(&self) -> Option<u32> {
        let run = self.samples.run;
        run.plan.groups[self.group].harness.as_ref()?;
        let alpha = self.stopper.limit_alpha.unwrap_or(self.samples.alpha());
        let cell = *run.plan.groups[self.group].cells.first()?;
        Some(
            self.samples
                .fewest_rounds(cell, alpha.for_each_result(run, self.group)),
        )
    }

    fn has_promising_result(&self) -> bool {
        self.healthy_cells().any(|cell| {
            let mut results = self.samples.results(cell);
            results.any(|result| self.is_promising(cell, result))
        })
    }

    fn may_yet_show_gap(&self) -> bool {
        bisection::may_yet_show_gap(&self.fresh_samples(), self.group)
    }

    fn is_side_open(&self) -> bool {
        bisection::is_side_open(&self.fresh_samples(), self.group)
    }

    fn verdict_on_suspect(&self) -> Option<Verdict> {
        bisection::verdict_on_suspect(&self.fresh_samples(), self.group)
    }
}
