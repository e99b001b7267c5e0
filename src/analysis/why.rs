//! Which functions account for a gap. Each is judged by its own time, never by its share, which moves with the others.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::comparison::{Comparison, Verdict};
use super::samples::Samples;
use super::statistics::{
    PROMISING_ALPHA, estimate_ratio, fewest_rounds, median, median_difference,
};
use crate::model::{
    Better, CPU, CellId, DUET_CPU, FunctionProfile, GroupId, KERNEL, MetricInfo, NAMELESS_CODE,
    RunState, SECONDS, SELF_TIME, WALL,
};

/// Of the time of both sides together. A function with less is not judged, and takes nothing of alpha.
const SMALLEST_SHARE: f64 = 0.001;
const MOST_PROFILE_ROUNDS: usize = 60;
/// Past this share of its own code's time without a name, a side is taken to be stripped.
const STRIPPED_SHARE: f64 = 0.9;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Explanation {
    pub rounds: usize,
    /// The metric of the timed rounds in which the gap is taken.
    pub metric: String,
    /// In seconds. There is none unless its interval leaves out zero.
    pub gap: Option<f64>,
    /// Those that moved, largest first.
    pub functions: Vec<MovedFunction>,
    /// The gap, less their differences.
    pub unexplained: Option<f64>,
    /// The share of the profiled time in code that has no name.
    pub without_symbols: f64,
    /// Why there are no more rounds, or no functions.
    pub failure: Option<String>,
    /// Of every function that was judged; those that moved come first.
    #[serde(skip)]
    pub comparisons: Vec<Comparison>,
    #[serde(skip)]
    wants_more: bool,
}

/// In seconds: the two medians, and the median difference of a round.
#[derive(Serialize, Deserialize)]
pub struct MovedFunction {
    pub name: String,
    pub before: f64,
    pub after: f64,
    pub difference: f64,
}

/// For each function, its time in each round on the cell's side and on the reference's.
fn by_function(profile: &FunctionProfile) -> IndexMap<&str, [Vec<f64>; 2]> {
    let mut functions: IndexMap<&str, [Vec<f64>; 2]> = IndexMap::new();
    for (index, round) in profile.rounds.iter().enumerate() {
        for (side, times) in [&round.own, &round.theirs].into_iter().enumerate() {
            for (name, seconds) in times {
                functions
                    .entry(name)
                    .or_insert_with(|| [0, 1].map(|_| vec![0.0; profile.rounds.len()]))[side]
                    [index] = *seconds;
            }
        }
    }
    functions
}

fn total(sides: &[Vec<f64>]) -> f64 {
    sides.iter().flatten().sum()
}

/// Nearly all of its code has no name, or it has nameless code in place of the other side's functions.
fn is_stripped(functions: &IndexMap<&str, [Vec<f64>; 2]>, side: usize) -> bool {
    let times = |sides: &[Vec<f64>; 2]| [side, 1 - side].map(|side| total(&sides[side..=side]));
    let Some([nameless, their_nameless]) = functions.get(NAMELESS_CODE).map(times) else {
        return false;
    };
    let own_code = Vec::from_iter(
        functions
            .iter()
            .filter(|(name, _)| **name != KERNEL)
            .map(|(_, sides)| times(sides)),
    );
    let whole: f64 = own_code.iter().map(|[own, _]| own).sum();
    let only_theirs: f64 = own_code
        .iter()
        .filter(|[own, _]| *own == 0.0)
        .map(|[_, theirs]| theirs)
        .sum();
    let is_replaced = only_theirs > whole / 20.0 && nameless - their_nameless > only_theirs / 2.0;
    nameless > STRIPPED_SHARE * whole || is_replaced
}

/// The gap of the timed rounds in this metric, if they have shown one.
fn gap_in(samples: &Samples, [cell, reference]: [CellId; 2], metric: &str) -> Option<f64> {
    let (low, high) = samples
        .ratio(cell, reference, metric, samples.run.settings.alpha())?
        .interval?;
    median_difference(samples.sides(cell, reference, metric)).filter(|_| low > 1.0 || high < 1.0)
}

impl Explanation {
    pub(super) fn of(samples: &Samples, cell: CellId) -> Option<Self> {
        let run = samples.run;
        let group = run.plan.group_of(cell);
        let reference = samples.reference_of(cell).filter(|_| group.why)?;
        let sides = [cell, reference];
        if sides
            .iter()
            .any(|side| samples.why_no_claim(*side).is_some())
        {
            return None;
        }
        let profile = &run.cells[cell].profile;
        let is_by_duets = group.has_duets() && samples.wall_beyond_duets(cell, reference).is_none();
        let metric = if is_by_duets { DUET_CPU } else { WALL };
        let gap = gap_in(samples, sides, metric);
        let mut found = Self {
            metric: metric.to_owned(),
            gap,
            failure: profile.failure.clone(),
            wants_more: true,
            ..Self::default()
        };
        if profile.reference == Some(reference) {
            found.rounds = profile.rounds.len();
            let has_cpu_gap = gap_in(
                samples,
                sides,
                if group.has_duets() { DUET_CPU } else { CPU },
            )
            .is_some();
            found.judge_functions(run, sides, by_function(profile), has_cpu_gap);
        }
        found.unexplained = gap.map(|gap| {
            gap - found
                .functions
                .iter()
                .map(|moved| moved.difference)
                .sum::<f64>()
        });
        found.wants_more &= found.failure.is_none() && found.rounds < MOST_PROFILE_ROUNDS;
        Some(found)
    }

    fn judge_functions(
        &mut self,
        run: &RunState,
        sides: [CellId; 2],
        mut functions: IndexMap<&str, [Vec<f64>; 2]>,
        has_cpu_gap: bool,
    ) {
        let whole: f64 = functions.values().map(|sides| total(sides)).sum();
        self.without_symbols = functions
            .get(NAMELESS_CODE)
            .map_or(0.0, |sides| total(sides) / whole);
        // Every function of the other side would seem to be new.
        let stripped = Vec::from_iter(
            (0..2)
                .filter(|side| is_stripped(&functions, *side))
                .map(|side| run.plan.cell_label(sides[side])),
        );
        if !stripped.is_empty() && self.rounds >= 3 {
            let names = stripped.join(" and ");
            self.failure = Some(format!(
                "the code of {names} has no symbols. Build it without stripping them."
            ));
            return;
        }
        functions.retain(|_, sides| total(sides) >= SMALLEST_SHARE * whole);
        let alpha = run.settings.alpha() / functions.len().max(1) as f64;
        let metric = MetricInfo::tally(SELF_TIME, SECONDS);
        let mut judged = Vec::new();
        for (name, [own, theirs]) in &functions {
            let times = [own.as_slice(), theirs.as_slice()];
            let ratio = run
                .settings
                .unknown_method()
                .map_or(Ok(estimate_ratio(times, true, alpha)), Err);
            let comparison = Comparison::with_ratio(run, sides, &metric, self.rounds, ratio, alpha);
            let [after, before] = times.map(|times| median(times).unwrap_or_default());
            let difference = median_difference(times).unwrap_or_default();
            let leaning =
                estimate_ratio(times, true, PROMISING_ALPHA).and_then(|ratio| ratio.interval);
            let is_promising = Verdict::of(leaning, run.settings.margin, Better::Lower).has_moved();
            let function = MovedFunction {
                name: (*name).to_owned(),
                before,
                after,
                difference,
            };
            judged.push((
                function,
                Comparison {
                    result: Some((*name).to_owned()),
                    ..comparison
                },
                is_promising,
            ));
        }
        judged.sort_by(|left, right| right.0.difference.abs().total_cmp(&left.0.difference.abs()));
        // One that could change the story is worth more rounds.
        let material = judged
            .first()
            .map_or(0.0, |(largest, ..)| largest.difference.abs() / 10.0);
        let is_open = judged.iter().any(|(function, comparison, is_promising)| {
            *is_promising
                && comparison.verdict == Verdict::Inconclusive
                && function.difference.abs() >= material
        });
        let (moved, others): (Vec<_>, Vec<_>) = judged
            .into_iter()
            .partition(|(_, found, _)| found.verdict.has_moved());
        self.wants_more = self.rounds < fewest_rounds(alpha) as usize
            || is_open
            || (has_cpu_gap && moved.is_empty());
        (self.functions, self.comparisons) = moved
            .into_iter()
            .map(|(function, found, _)| (function, found))
            .unzip();
        self.comparisons
            .extend(others.into_iter().map(|(_, found, _)| found));
    }
}

/// The cells of a group that are to get another round under the profiler, each with its reference.
pub fn cells_to_profile(run: &RunState, group: GroupId) -> Vec<(CellId, CellId)> {
    let samples = Samples::new(run, None);
    let cells = run
        .healthy_cells(group)
        .take_while(|_| run.plan.groups[group].why);
    let wanting =
        cells.filter(|cell| Explanation::of(&samples, *cell).is_some_and(|found| found.wants_more));
    wanting
        .filter_map(|cell| Some((cell, samples.reference_of(cell)?)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stripped_side_is_known_even_when_most_of_its_time_is_in_a_library() {
        let functions = |nameless: [f64; 2], parse: [f64; 2]| {
            let times = [
                (NAMELESS_CODE, nameless),
                ("parse", parse),
                ("memcpy", [7.0, 7.0]),
            ];
            IndexMap::from(times.map(|(name, sides)| (name, sides.map(|seconds| vec![seconds]))))
        };
        assert_eq!(
            [0, 1].map(|side| is_stripped(&functions([3.0, 0.1], [0.0, 3.0]), side)),
            [true, false]
        );
        assert!(!is_stripped(&functions([3.0, 0.1], [3.0, 3.0]), 0));
    }
}
