//! Whether a side's figure depends on who ran before it, as when one side leaves work that the next run pays for.
//!
//! The order of each round is drawn by chance, so a side's runs after itself and its runs after another side are two
//! random samples. A rank-sum test sets them against each other.

use crate::analysis::statistics::{median, median_quotient};
use crate::model::{
    Better, CellId, DUET_CPU, DoubtCause, Layouts, Measure, MetricInfo, Predecessor, RunState,
};

/// A standard score past this has a chance of 0.1%.
const CRITICAL_SCORE: f64 = 3.291;

/// With fewer runs of either kind, their median says too little.
const FEWEST_RUNS: usize = 3;

/// The ratio must have moved by this many standard errors.
const CLEAR_OF_NOISE: f64 = 2.0;

/// The standard error of the median of n normal values is this many of their median deviations, over the root of n.
const ERROR_OF_MEDIAN: f64 = 1.858;

/// The logarithms of one side's figures, by who ran before it.
struct Split {
    after_itself: Vec<f64>,
    after_another: Vec<f64>,
}

/// A doubt, if the two would compare otherwise when each ran by itself, run after run.
///
/// Without a limit, it is the verdict that must stand.
pub fn carry_over(
    run: &RunState,
    cell: CellId,
    reference: CellId,
    limit: Option<f64>,
) -> Option<DoubtCause> {
    // The test is for one look, and it sorts every round.
    if !run.groups[run.plan.cells[cell].group].finished {
        return None;
    }
    let group = run.plan.group_of(cell);
    // Each timed run then follows an untimed one of its own.
    if group.design.has(Measure::Memory) {
        return None;
    }

    group
        .judged_metrics()
        .filter(|metric| metric.name != DUET_CPU)
        .find_map(|metric| in_metric(run, [cell, reference], run.settled(cell, metric), limit))
}

fn in_metric(
    run: &RunState,
    sides: [CellId; 2],
    metric: &MetricInfo,
    limit: Option<f64>,
) -> Option<DoubtCause> {
    let [cell, reference] = sides;
    let own = Split::of(run, cell, metric)?;
    let theirs = Split::of(run, reference, metric)?;
    let has_duets = run.plan.design_of(cell).has(Measure::Duets);
    let lean_apart = opposed_score(&own, &theirs, has_duets).abs() > CRITICAL_SCORE;

    // After a duet or a link, the first run of a round differs from the second whoever it is.
    let layouts = &run.groups[run.plan.cells[cell].group].layouts;
    let are_rounds_parted = has_duets || matches!(layouts, Some(Layouts::Varied { .. }));
    let leans = |split: &Split| split.score().abs() > CRITICAL_SCORE;
    let leans_alone = !are_rounds_parted && (leans(&own) || leans(&theirs));
    if !lean_apart && !leans_alone {
        return None;
    }

    let [own_series, their_series] = sides.map(|side| run.cells[side].series(&metric.name));
    let pairs = own_series.iter().copied().zip(their_series.iter().copied());
    let in_turns = median_quotient(pairs)?;

    let mut log_alone = median(&own.after_itself)? - median(&theirs.after_itself)?;
    let mut error = own.standard_error()?.hypot(theirs.standard_error()?);
    // There a side follows itself only in a duet, which is half the way from following the other.
    if has_duets {
        let log_crossed = median(&own.after_another)? - median(&theirs.after_another)?;
        log_alone += log_alone - log_crossed;
        error *= 2.0;
    }
    let alone = log_alone.exp();

    let outcome_of = |ratio: f64| {
        let is_more_better = metric.better == Better::Higher;
        let worsening = if is_more_better { 1.0 / ratio } else { ratio };
        let bound = 1.0 + limit.unwrap_or(run.settings.margin);
        let is_better = limit.is_none() && worsening * bound < 1.0;
        (worsening > bound, is_better)
    };
    // What befalls both sides alike, such as a cache that is still warm, is no evidence that their ratio moves.
    let lean_alike = own.score() * theirs.score() > 0.0 && !lean_apart;
    let clear_of_noise = if lean_alike {
        CRITICAL_SCORE
    } else {
        CLEAR_OF_NOISE
    };
    let has_moved = (log_alone - in_turns.ln()).abs() > clear_of_noise * error;
    if !has_moved || outcome_of(alone) == outcome_of(in_turns) {
        return None;
    }
    Some(DoubtCause::DependsOnOrder {
        other: reference,
        in_turns,
        alone,
    })
}

/// Where one side pays for the other, the two lean opposite ways, which together shows in fewer rounds.
///
/// Noise that hits a whole round makes them lean apart too, as only one side of a round can follow itself. So the
/// variance is that of sides which share all their noise. With duets one side of every round follows itself, and
/// without them one of every other round.
fn opposed_score(own: &Split, theirs: &Split, has_duets: bool) -> f64 {
    let correlation: f64 = if has_duets { 1.0 } else { 1.0 / 3.0 };
    (own.score() - theirs.score()) / (2.0 + 2.0 * correlation).sqrt()
}

impl Split {
    fn of(run: &RunState, cell: CellId, metric: &MetricInfo) -> Option<Self> {
        let measured = &run.cells[cell];
        let after = |wanted: Predecessor| {
            let runs = measured
                .series(&metric.name)
                .iter()
                .zip(&measured.tally.predecessors);
            let logarithms: Vec<f64> = runs
                .filter(|(value, predecessor)| **predecessor == wanted && **value > 0.0)
                .map(|(value, _)| value.ln())
                .collect();
            (logarithms.len() >= FEWEST_RUNS).then_some(logarithms)
        };
        Some(Self {
            after_itself: after(Predecessor::Itself)?,
            after_another: after(Predecessor::Another)?,
        })
    }

    /// The standard score of Mann and Whitney's U. It is positive if the figures after itself are the greater.
    fn score(&self) -> f64 {
        let mut others = self.after_another.clone();
        others.sort_unstable_by(f64::total_cmp);

        // A tie counts half. That only lessens the true variance, so the test errs towards no doubt.
        let wins_of = |value: &f64| {
            let below = others.partition_point(|other| other < value);
            let up_to = others.partition_point(|other| other <= value);
            (below + up_to) as f64 / 2.0
        };
        let wins: f64 = self.after_itself.iter().map(wins_of).sum();

        let (own_count, other_count) = (self.after_itself.len() as f64, others.len() as f64);
        let pairs = own_count * other_count;
        let variance = pairs * (own_count + other_count + 1.0) / 12.0;
        (wins - pairs / 2.0) / variance.sqrt()
    }

    /// That of the median after itself. Those runs are few, so the spread of the others counts too.
    fn standard_error(&self) -> Option<f64> {
        let deviation =
            median_deviation(&self.after_itself)?.max(median_deviation(&self.after_another)?);
        Some(ERROR_OF_MEDIAN * deviation / (self.after_itself.len() as f64).sqrt())
    }
}

fn median_deviation(values: &[f64]) -> Option<f64> {
    let centre = median(values)?;
    let deviations: Vec<f64> = values.iter().map(|value| (value - centre).abs()).collect();
    median(&deviations)
}
