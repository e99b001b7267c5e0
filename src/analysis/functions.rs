//! Which functions account for a gap. Each is judged by its own time, never by its share, which moves with the others.

use indexmap::IndexMap;

use super::alpha::Alpha;
use super::comparison::{Comparison, Showing};
use super::paired::{Paired, Sides};
use super::reason::Reason;
use super::samples::Samples;
use super::statistics::median;
use super::verdict::Verdict;
use crate::model::{
    Better, CPU, CellId, DUET_CPU, Estimate, FunctionRounds, GroupId, KERNEL, Measure, MetricInfo,
    NAMELESS_CODE, RunState, SECONDS, SELF_TIME, Spacing, WALL,
};

/// A function with less than this share of the time of both sides is not judged, and takes nothing of alpha.
const SMALLEST_SHARE: f64 = 0.001;

const MOST_ROUNDS: usize = 60;

/// Past this share of its own code's time without a name, a side is taken to be stripped.
const STRIPPED_SHARE: f64 = 0.9;

/// A short command may have no sample in its own code in one round, and is not stripped for that.
const FEWEST_ROUNDS_TO_TELL_STRIPPED: usize = 3;

/// What the rounds under the profiler say of the gap between a cell and its reference.
#[derive(Default)]
pub struct Explanation {
    pub rounds: usize,
    /// The metric of the timed rounds in which the gap is taken.
    pub metric: String,
    /// In seconds. There is none unless its interval leaves out zero.
    pub gap: Option<f64>,
    /// Those that moved, largest first.
    pub functions: Vec<MovedFunction>,
    /// The gap, less the differences of the functions that moved.
    pub unexplained: Option<f64>,
    /// The share of the time under the profiler that is in code without a name.
    pub without_symbols: f64,
    /// Why there are no more rounds, or no functions.
    pub failure: Option<Reason>,
    /// One for every function that was judged. Those that moved come first.
    pub comparisons: Vec<Comparison>,
    is_open: bool,
}

/// The seconds that a function takes: the two medians, and the median difference of a round.
#[derive(serde::Serialize)]
pub struct MovedFunction {
    pub name: String,
    pub before: f64,
    pub after: f64,
    pub difference: f64,
}

/// One function's seconds in each round, on the cell's side and on the reference's.
struct Times {
    own: Vec<f64>,
    theirs: Vec<f64>,
}

impl Times {
    fn sides(&self) -> Sides<'_> {
        Sides {
            own: &self.own,
            theirs: &self.theirs,
        }
    }

    fn total(&self) -> f64 {
        self.own.iter().chain(&self.theirs).sum()
    }

    /// A function may take no time at all in a round.
    fn ratio(&self, spacing: Spacing, alpha: Alpha) -> Option<Estimate> {
        Paired::of(self.sides(), true)?
            .by_layout(spacing)
            .ratio(alpha)
    }
}

/// A function with its verdict.
struct Judged {
    function: MovedFunction,
    comparison: Comparison,
    /// It has no verdict yet, but looks as if it has moved.
    is_promising: bool,
}

/// The cells of a group that are to get another round under the profiler, each with its reference.
pub fn cells_lacking_function_times(run: &RunState, group: GroupId) -> Vec<(CellId, CellId)> {
    let samples = &Samples::of(run);
    let wants_more = |cell: &CellId| {
        Explanation::of(samples, *cell).is_some_and(|explanation| explanation.wants_more_rounds())
    };
    run.healthy_cells(group)
        .filter(wants_more)
        .filter_map(|cell| Some((cell, samples.reference_of(cell)?)))
        .collect()
}

impl Explanation {
    /// There is none unless the design asks for one, and both sides back a claim.
    pub(super) fn of(samples: &Samples, cell: CellId) -> Option<Self> {
        let run = samples.run;
        if !run.plan.design_of(cell).has(Measure::Functions) {
            return None;
        }
        let reference = samples.reference_of(cell)?;
        samples.check_cell(cell).ok()?;
        samples.check_cell(reference).ok()?;

        let is_by_duets =
            samples.has_duets(cell) && samples.wall_beyond_duets(cell, reference).is_none();
        let metric = if is_by_duets { DUET_CPU } else { WALL };
        let rounds = &run.cells[cell].functions;

        let mut explanation = Self {
            metric: metric.to_owned(),
            gap: gap_in(samples, cell, reference, metric),
            failure: rounds
                .failure
                .clone()
                .map(|error| Reason::ProfilerFailed { error }),
            is_open: true,
            ..Self::default()
        };
        if rounds.reference == Some(reference) {
            explanation.rounds = rounds.rounds.len();
            explanation.judge_functions(samples, cell, reference, by_function(rounds));
        }

        let explained: f64 = explanation
            .functions
            .iter()
            .map(|function| function.difference)
            .sum();
        explanation.unexplained = explanation.gap.map(|gap| gap - explained);
        Some(explanation)
    }

    fn wants_more_rounds(&self) -> bool {
        self.is_open && self.failure.is_none()
    }

    fn judge_functions(
        &mut self,
        samples: &Samples,
        cell: CellId,
        reference: CellId,
        mut functions: IndexMap<&str, Times>,
    ) {
        let whole: f64 = functions.values().map(Times::total).sum();
        if let Some(nameless) = functions.get(NAMELESS_CODE) {
            self.without_symbols = nameless.total() / whole;
        }

        // Beside a stripped side, every function of the other would seem to be new.
        let stripped = stripped_sides(&functions, cell, reference);
        if !stripped.is_empty() && self.rounds >= FEWEST_ROUNDS_TO_TELL_STRIPPED {
            self.failure = Some(Reason::NoSymbols { cells: stripped });
            return;
        }

        functions.retain(|_, times| times.total() >= SMALLEST_SHARE * whole);
        let alpha = samples.alpha().for_each_function(functions.len());
        let mut judged: Vec<Judged> = functions
            .iter()
            .map(|(name, times)| judge_function(samples, [cell, reference], name, times, alpha))
            .collect();
        judged.sort_by(|left, right| right.size().total_cmp(&left.size()));

        // One that could change the story is worth more rounds.
        let material_size = judged.first().map_or(0.0, |largest| largest.size() / 10.0);
        let has_promise = judged
            .iter()
            .any(|function| function.is_promising && function.size() >= material_size);

        let mut unmoved = Vec::new();
        for Judged {
            function,
            comparison,
            ..
        } in judged
        {
            if comparison.verdict.has_moved() {
                self.functions.push(function);
                self.comparisons.push(comparison);
            } else {
                unmoved.push(comparison);
            }
        }
        self.comparisons.extend(unmoved);

        let cpu_metric = if samples.has_duets(cell) {
            DUET_CPU
        } else {
            CPU
        };
        let has_unexplained_gap =
            self.functions.is_empty() && gap_in(samples, cell, reference, cpu_metric).is_some();
        let is_too_early = self.rounds < samples.fewest_rounds(cell, alpha) as usize;
        let is_within_layout = !samples.run.spacing_of(cell).ends_a_layout(self.rounds);
        let may_show_more = (has_promise || has_unexplained_gap) && self.rounds < MOST_ROUNDS;
        self.is_open = is_too_early || is_within_layout || may_show_more;
    }
}

impl Judged {
    fn size(&self) -> f64 {
        self.function.difference.abs()
    }
}

fn judge_function(
    samples: &Samples,
    sides: [CellId; 2],
    name: &str,
    times: &Times,
    alpha: Alpha,
) -> Judged {
    let [cell, _] = sides;
    let spacing = samples.run.spacing_of(cell);
    let showing = Showing {
        pairs: times.sides().rounds(),
        ratio: samples
            .check_method(cell)
            .map(|()| times.ratio(spacing, alpha)),
        alpha,
    };
    let metric = MetricInfo::tally(SELF_TIME, SECONDS);
    let mut comparison = Comparison::from_showing(samples, sides, &metric, showing);
    comparison.result = Some(name.to_owned());

    let lax_interval = times
        .ratio(spacing, Alpha::PROMISING)
        .and_then(|ratio| ratio.interval);
    let lax_verdict = Verdict::of(lax_interval, comparison.terms.margin, Better::Lower);
    let is_promising = comparison.verdict == Verdict::Inconclusive && lax_verdict.has_moved();

    let function = MovedFunction {
        name: name.to_owned(),
        before: median(&times.theirs).unwrap_or_default(),
        after: median(&times.own).unwrap_or_default(),
        difference: times.sides().median_difference().unwrap_or_default(),
    };
    Judged {
        function,
        comparison,
        is_promising,
    }
}

fn by_function(rounds: &FunctionRounds) -> IndexMap<&str, Times> {
    let count = rounds.rounds.len();
    let no_times = || Times {
        own: vec![0.0; count],
        theirs: vec![0.0; count],
    };

    let mut functions = IndexMap::new();
    for (position, round) in rounds.rounds.iter().enumerate() {
        for (name, seconds) in &round.own {
            functions.entry(name.as_str()).or_insert_with(no_times).own[position] = *seconds;
        }
        for (name, seconds) in &round.theirs {
            functions
                .entry(name.as_str())
                .or_insert_with(no_times)
                .theirs[position] = *seconds;
        }
    }
    functions
}

/// The gap of the timed rounds in this metric, if they have shown one.
fn gap_in(samples: &Samples, cell: CellId, reference: CellId, metric: &str) -> Option<f64> {
    let (low, high) = samples
        .ratio(cell, reference, metric, samples.alpha())?
        .interval?;
    if low <= 1.0 && 1.0 <= high {
        return None;
    }
    samples.sides(cell, reference, metric).median_difference()
}

fn stripped_sides(
    functions: &IndexMap<&str, Times>,
    cell: CellId,
    reference: CellId,
) -> Vec<CellId> {
    let of_cell = |times: &Times| times.own.iter().sum();
    let of_reference = |times: &Times| times.theirs.iter().sum();

    let mut stripped = Vec::new();
    if is_stripped(functions, of_cell, of_reference) {
        stripped.push(cell);
    }
    if is_stripped(functions, of_reference, of_cell) {
        stripped.push(reference);
    }
    stripped
}

/// Whether nearly all of a side's code has no name, or it has nameless code in place of the other side's functions.
fn is_stripped(
    functions: &IndexMap<&str, Times>,
    on_side: fn(&Times) -> f64,
    on_other_side: fn(&Times) -> f64,
) -> bool {
    let Some(nameless) = functions.get(NAMELESS_CODE) else {
        return false;
    };

    let mut whole = 0.0;
    let mut only_on_other_side = 0.0;
    for (name, times) in functions {
        if *name == KERNEL {
            continue;
        }
        whole += on_side(times);
        if on_side(times) == 0.0 {
            only_on_other_side += on_other_side(times);
        }
    }

    let more_nameless = on_side(nameless) - on_other_side(nameless);
    let is_replaced = only_on_other_side > whole / 20.0 && more_nameless > only_on_other_side / 2.0;
    on_side(nameless) > STRIPPED_SHARE * whole || is_replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stripped(nameless: [f64; 2], parse: [f64; 2]) -> Vec<CellId> {
        let seconds = [
            (NAMELESS_CODE, nameless),
            ("parse", parse),
            ("memcpy", [7.0, 7.0]),
        ];
        let functions = seconds.map(|(name, [own, theirs])| {
            (
                name,
                Times {
                    own: vec![own],
                    theirs: vec![theirs],
                },
            )
        });
        stripped_sides(&IndexMap::from(functions), CellId(0), CellId(1))
    }

    #[test]
    fn a_stripped_side_is_known_even_when_most_of_its_time_is_in_a_library() {
        assert_eq!(stripped([3.0, 0.1], [0.0, 3.0]), [CellId(0)]);
        assert_eq!(stripped([0.1, 3.0], [3.0, 0.0]), [CellId(1)]);
        assert_eq!(stripped([3.0, 0.1], [3.0, 3.0]), []);
    }
}
