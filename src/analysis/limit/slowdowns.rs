//! Holds every cell of a run to the limit, and gathers what has not passed.

use super::judge::Judge;
use super::judgement::{Basis, Judgement};
use super::outcome::Outcome;
use super::standing::{Obstacle, Standing};
use super::unmatched::{Unmatched, unmatched};
use super::{with_baseline, with_both, with_reference};
use crate::analysis::alpha::Alpha;
use crate::analysis::reason::Reason;
use crate::analysis::slow_runs::least_ruled_out;
use crate::analysis::statistics::fewest_rounds;
use crate::analysis::tail::Tail;
use crate::analysis::verdict::LimitVerdict;
use crate::model::{CellId, IfUndecided, RunState, SkipCause, Status, WALL};

/// What the limit has found in a whole run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slowdowns {
    /// How many cells are within the limit.
    pub passed: usize,
    /// In the order of their cells.
    pub shortfalls: Vec<Shortfall>,
    /// Some cell was set against the median of another run.
    pub is_unpaired: bool,
    /// Some cell was set against a figure that came without an interval.
    pub has_bare_figure: bool,
    /// How many cells of the baseline the run does not have.
    pub dropped: usize,
    /// How many named results only one side has.
    pub one_sided: usize,
    /// The greatest slowdown in wall time that is still possible in a cell that passed by its duets.
    pub wall_bound: Option<f64>,
    /// The greatest excess of slow runs that is still possible in a cell that passed, as a share of all runs.
    pub slow_run_bound: Option<f64>,
    /// The far rounds of the subject that has passed with the most slow runs, if any had one.
    pub seen_slow_runs: Option<Tail>,
    /// The least and the greatest limit that anything was held to.
    pub range_of_limits: Option<(f64, f64)>,
    /// How many cells have no subject with a limit.
    pub without_limit: usize,
}

/// One thing that keeps a run from a plain pass.
#[derive(Clone, Debug, PartialEq)]
pub enum Shortfall {
    /// Every cell was exempt, so a pass would say nothing.
    NothingToJudge,
    Unmatched(Unmatched),
    Unjudged {
        cell: CellId,
        obstacle: Obstacle,
    },
    /// The judgement has failed, or is undecided.
    Judged {
        judgement: Judgement,
        outcome: Outcome,
    },
}

impl Shortfall {
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::NothingToJudge | Self::Unmatched(_) | Self::Unjudged { .. } => Outcome::Unjudged,
            Self::Judged { outcome, .. } => *outcome,
        }
    }

    pub fn cell(&self) -> Option<CellId> {
        match self {
            Self::NothingToJudge | Self::Unmatched(_) => None,
            Self::Unjudged { cell, .. } => Some(*cell),
            Self::Judged { judgement, .. } => Some(judgement.cell),
        }
    }
}

impl Slowdowns {
    pub(in crate::analysis) fn find(judge: &Judge, if_undecided: IfUndecided) -> Self {
        let run = judge.samples.run;
        let mut slowdowns = Self::default();

        for cell in run.included_cells() {
            let standing = standing_of(judge, cell);
            slowdowns.add_obstacles(run, cell, &standing);
            slowdowns.add_judgements(judge, &standing, if_undecided);
        }
        if let Some(limits) = judge.limits {
            slowdowns
                .shortfalls
                .extend(unmatched(run, limits).into_iter().map(Shortfall::Unmatched));
        }

        // A suite may say that nothing is to be judged, and so may a change that brings all its cases.
        let has_excuse = slowdowns.without_limit > 0
            || run.included_cells().any(|cell| run.predates_its_case(cell));
        if slowdowns.passed == 0 && slowdowns.shortfalls.is_empty() && !has_excuse {
            slowdowns.shortfalls.push(Shortfall::NothingToJudge);
        }
        if let Some(baseline) = judge.baseline {
            slowdowns.dropped = baseline.dropped(run).len();
        }
        slowdowns
    }

    /// The outcome of the run, which gives its exit code.
    pub fn outcome(&self) -> Outcome {
        self.outcomes().max().unwrap_or(Outcome::Pass)
    }

    /// What the run has shown of its slowdowns. A failure stands, whatever else could not be judged,
    /// though the exit code is then that of the unjudged cell.
    pub fn verdict(&self) -> LimitVerdict {
        let verdicts = self.outcomes().map(Outcome::verdict);
        verdicts.max().unwrap_or(LimitVerdict::Pass)
    }

    fn outcomes(&self) -> impl Iterator<Item = Outcome> {
        self.shortfalls.iter().map(Shortfall::outcome)
    }

    fn add_obstacles(&mut self, run: &RunState, cell: CellId, standing: &Standing) {
        let obstacles = match standing {
            Standing::Exempt => return,
            Standing::WithoutLimit => {
                self.without_limit += 1;
                return;
            }
            Standing::Unjudged(obstacle) => vec![obstacle.clone()],
            &Standing::TooEarly(fewest) if run.is_out_of_time(run.plan.cells[cell].group) => {
                vec![Reason::OutOfTime { fewest }.into()]
            }
            &Standing::TooEarly(fewest) => vec![Reason::TooFewRounds { fewest }.into()],
            Standing::Judged(judgements) => {
                self.one_sided += judgements.one_sided;
                judgements.obstacles.clone()
            }
        };
        for obstacle in obstacles {
            self.shortfalls.push(Shortfall::Unjudged { cell, obstacle });
        }
    }

    fn add_judgements(&mut self, judge: &Judge, standing: &Standing, if_undecided: IfUndecided) {
        let Some(deciding) = standing.deciding() else {
            return;
        };
        self.is_unpaired |= matches!(deciding.basis, Basis::Medians | Basis::BareFigure);
        self.has_bare_figure |= deciding.basis == Basis::BareFigure;
        for &Judgement { limit, .. } in standing.judgements() {
            let (least, greatest) = self.range_of_limits.unwrap_or((limit, limit));
            self.range_of_limits = Some((least.min(limit), greatest.max(limit)));
        }

        let worst = deciding.allows();
        if worst == LimitVerdict::Pass {
            self.passed += 1;
            if judge.samples.run.settings.must_earn_pass {
                self.widen_slow_run_bound(standing, judge.samples.alpha());
            } else if judge.samples.has_duets(deciding.cell) && !deciding.is_unreached {
                self.widen_wall_bound(standing);
            }
            return;
        }

        // Of a cell that has failed, what is only undecided is not worth a word.
        for judgement in largest_first(standing, worst) {
            self.shortfalls.push(Shortfall::Judged {
                outcome: Outcome::of(judgement, if_undecided),
                judgement: judgement.clone(),
            });
        }
    }

    fn widen_slow_run_bound(&mut self, standing: &Standing, alpha: Alpha) {
        let tails = standing
            .judgements()
            .iter()
            .filter_map(|judgement| judgement.slow_runs);
        let with_slow_runs = tails.clone().filter(|tail| tail.above > 0);
        self.seen_slow_runs = with_slow_runs
            .chain(self.seen_slow_runs)
            .max_by_key(|tail| tail.above);

        let bounds = tails.map(|tail| least_ruled_out(tail, alpha));
        self.slow_run_bound = bounds.chain(self.slow_run_bound).reduce(f64::max);
    }

    fn widen_wall_bound(&mut self, standing: &Standing) {
        let is_paired_wall = |judgement: &&Judgement| {
            matches!(judgement.basis, Basis::Reference(_)) && judgement.metric.name == WALL
        };
        let Some(wall) = standing.judgements().iter().skip(1).find(is_paired_wall) else {
            return;
        };
        if let Some((_, high)) = wall.slowdown().interval {
            self.wall_bound = Some(self.wall_bound.map_or(high, |bound| bound.max(high)));
        }
    }
}

/// The judgements that allow no more than this verdict. The metrics of the whole run come first, in their order.
fn largest_first(standing: &Standing, verdict: LimitVerdict) -> Vec<&Judgement> {
    let size = |judgement: &Judgement| match judgement.result {
        Some(_) => judgement.slowdown().value,
        None => f64::INFINITY,
    };
    let mut judgements: Vec<&Judgement> = standing
        .judgements()
        .iter()
        .filter(|judgement| judgement.allows() == verdict)
        .collect();
    judgements.sort_by(|left, right| size(right).total_cmp(&size(left)));
    judgements
}

/// Decides whether the limit concerns the cell, and what the cell is set against.
pub fn standing_of(judge: &Judge, cell: CellId) -> Standing {
    let run = judge.samples.run;

    let (status, explanation) = run.status_with_reason(cell);
    if matches!(status, Status::Skipped | Status::Unsupported) {
        if is_excused(run, cell) {
            return Standing::Exempt;
        }
        let explanation = explanation.unwrap_or_default().to_owned();
        return Standing::Unjudged(
            Reason::DidNotRun {
                status,
                explanation,
            }
            .into(),
        );
    }

    let Some(baseline) = judge.baseline else {
        return with_reference::standing(judge, cell).into();
    };
    let against_baseline = with_baseline::standing(judge, baseline, cell).into();
    with_both::add_reference(judge, cell, against_baseline)
}

/// Whether the operator or the suite meant the cell not to run.
fn is_excused(run: &RunState, cell: CellId) -> bool {
    let cause = run.stages[run.plan.group_of(cell).stage].skip_cause;
    run.settings.has_rules_of_release_1()
        || run.is_left_out(cell)
        || run.predates_its_case(cell)
        || run.plan.tool_of(cell).is_for_other_platforms
        || matches!(cause, Some(SkipCause::Operator | SkipCause::Flag))
}

/// The fewest rounds with which a judgement of this run can pass or fail.
pub fn fewest_rounds_for_limit(run: &RunState) -> u32 {
    fewest_rounds(Alpha::for_limit(run, run.baseline.is_some()))
}
