//! The account of a gap: so much is CPU work in these functions, so much is waiting in these calls, and so much is unexplained.

mod causes;
mod charges;
mod gap;
mod identity;
mod stripped;
mod times;
mod tree;
mod waits;

use indexmap::{IndexMap, IndexSet};

use self::causes::{Judge, Judged};
pub use self::causes::{MovedFunction, MovedWait, TimeChange};
use self::charges::Charges;
pub use self::gap::Parts;
use self::gap::{NEGLIGIBLE_SHARE, gap_in, gap_in_result, metric_of, worst_result};
use self::stripped::{chief_installed_program, lack_of_symbols, time_without_symbols};
use self::times::{Side, Times, difference};
use self::tree::Tree;
pub use self::tree::{CallTree, TreeCall};
use self::waits::{Kind, Tally};
use super::comparison::Comparison;
use super::reason::Reason;
use super::samples::Samples;
use crate::model::{
    BlindSpot, CPU, CellId, DUET_CPU, Frame, FunctionRound, GENERATED_CODE, GroupId, Measure,
    NamedResult, RunState, Stacks, WALL, Wait,
};

/// A function with less than this share of the time of both sides is not judged, and takes nothing of alpha.
const SMALLEST_SHARE: f64 = 0.001;
/// A wait with less than this share of the gap may be the tracer's own doing.
const SMALLEST_WAIT: f64 = 0.02;
/// A harness spreads what it does only once over its iterations. That moves with the result, by a small share of its gap.
const SMALLEST_PART_OF_RESULT: f64 = 0.2;
/// An account that leaves less than this share of the gap open needs no more rounds.
const SMALL_REST: f64 = 0.2;
/// A call has its function's verdict if it has this share of the change.
const PART_OF_CHANGE: f64 = 0.1;

const MOST_ROUNDS: usize = 60;

/// A short command may have no sample in its own code in one round, and is not stripped for that. Nor does one round rule out a wait.
const FEWEST_ROUNDS_TO_TELL: usize = 3;

/// What the rounds under the profiler say of the gap between a cell and its reference.
#[derive(Default)]
pub struct Explanation {
    pub rounds: usize,
    /// The metric of the timed rounds in which the gap is taken.
    pub metric: String,
    /// The named result whose gap it is, if its harness ran that alone.
    pub result: Option<NamedResult>,
    /// In seconds. There is none unless its interval leaves out zero.
    pub gap: Option<f64>,
    pub parts: Parts,
    /// Those that moved, largest first.
    pub functions: Vec<MovedFunction>,
    /// Those that moved, largest first.
    pub waits: Vec<MovedWait>,
    /// The gap, less the functions and the waits that moved, and less the queue.
    pub unexplained: Option<f64>,
    /// The share of the time under the profiler that is in code without a name.
    pub without_symbols: f64,
    /// The program that has more of that share than any other, if the project did not build it.
    pub chief_installed_program: Option<String>,
    /// The share that is in generated code without a name.
    pub generated: f64,
    /// The part of the gap in CPU time that no sample has seen, if that is most of it.
    pub unsampled: Option<f64>,
    pub blind_spots: IndexSet<BlindSpot>,
    /// Why there are no more rounds, or no functions.
    pub failure: Option<Reason>,
    /// One for every function that was judged. Those that moved come first.
    pub comparisons: Vec<Comparison>,
    pub tree: CallTree,
    /// It has rounds, and none of them is of an older bundle. Those keep the figures that they had.
    has_stacks: bool,
    is_open: bool,
}

/// What a cell's next round under the profiler is to look at.
#[derive(Clone)]
pub struct Inquiry {
    pub cell: CellId,
    pub reference: CellId,
    pub wants_stacks: bool,
    /// Each side is to have a second run, in which its system calls are followed.
    pub wants_waits: bool,
    /// The named result that its harness is to run alone.
    pub result: Option<NamedResult>,
}

/// The cells of a group that are to get another round under the profiler.
pub fn open_inquiries(run: &RunState, group: GroupId) -> Vec<Inquiry> {
    let samples = &Samples::of(run);
    let inquiry = |cell: CellId| {
        let explanation = Explanation::of(samples, cell).filter(Explanation::wants_more_rounds)?;
        let reference = samples.reference_of(cell)?;
        let rounds = rounds_of(run, [cell, reference]);
        let result = match rounds.first() {
            Some(first) => first.result.clone(),
            None => worst_result(samples, cell),
        };
        let wants_waits = result.is_none() && explanation.wants_waits_after(&rounds);

        // The work of a service is no CPU time of its client's.
        let is_only_waiting = !run.plan.cells[cell].has_service
            && explanation
                .gap
                .is_some_and(|gap| explanation.parts.lacks_cpu_work(gap));
        let wants_stacks = !(wants_waits && is_only_waiting);
        Some(Inquiry {
            cell,
            reference,
            wants_stacks,
            wants_waits,
            result,
        })
    };
    run.healthy_cells(group).filter_map(inquiry).collect()
}

fn rounds_of(run: &RunState, [cell, reference]: [CellId; 2]) -> Vec<&FunctionRound> {
    let played = &run.cells[cell].functions;
    let rounds = played
        .rounds
        .iter()
        .filter(|_| played.reference == Some(reference));
    rounds.map(AsRef::as_ref).collect()
}

/// The time in each function's own code.
fn by_function<'a>(rounds: &[&'a FunctionRound]) -> IndexMap<&'a str, Times> {
    let mut functions = IndexMap::new();
    for (position, round) in rounds.iter().enumerate() {
        for (side, times) in Side::BOTH.into_iter().zip([&round.own, &round.theirs]) {
            for (name, seconds) in times {
                let times = functions
                    .entry(name.as_str())
                    .or_insert_with(|| Times::none_in(rounds.len()));
                times.on(side)[position] = *seconds;
            }
        }
    }
    functions
}

/// There is none unless every round has its stacks.
fn tree_of(rounds: &[&FunctionRound]) -> Option<Tree> {
    let stacks: Vec<_> = rounds
        .iter()
        .map(|round| round.stacks.as_ref())
        .collect::<Option<_>>()?;
    let are_sound = stacks
        .iter()
        .flat_map(|both| both.each())
        .all(Stacks::is_sound);
    are_sound.then(|| Tree::of(&stacks))
}

/// A function that may be judged. It has a number if it is one of a tree.
struct Suspect {
    function: Frame,
    number: Option<usize>,
    times: Times,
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

        let sides = [cell, reference];
        let rounds = rounds_of(run, sides);
        let failure = run.cells[cell].functions.failure.clone();
        let mut explanation = Self {
            rounds: rounds.len(),
            result: rounds.first().and_then(|round| round.result.clone()),
            blind_spots: rounds
                .iter()
                .flat_map(|round| round.blind_spots.clone())
                .collect(),
            failure: failure.map(|error| Reason::ProfilerFailed { error }),
            has_stacks: !rounds.is_empty() && rounds.iter().all(|round| round.stacks.is_some()),
            is_open: true,
            ..Self::default()
        };
        explanation.take_gap(samples, sides);
        // The load of a machine may hide a gap in wall time, and not that in CPU time.
        if explanation.gap.is_none()
            && explanation.metric == WALL
            && explanation.has_stacks
            && let Some(gap) = gap_in(samples, sides, CPU)
        {
            explanation.take_cpu_gap(gap);
        }
        explanation.unexplained = explanation.rest();
        if !rounds.is_empty() {
            explanation.find_causes(samples, sides, &rounds);
        }
        Some(explanation)
    }

    /// Whether the profiler has run or failed.
    pub fn has_begun(&self) -> bool {
        self.rounds > 0 || self.failure.is_some()
    }

    fn wants_more_rounds(&self) -> bool {
        self.is_open && self.failure.is_none()
    }

    /// Waits count only if every round has them. They are given up once some rounds have shown that they hardly differ.
    fn wants_waits_after(&self, rounds: &[&FunctionRound]) -> bool {
        let Some(gap) = self
            .gap
            .filter(|gap| self.metric == WALL && self.parts.may_be_blocked(*gap))
        else {
            return false;
        };
        let Some(waits) = rounds
            .iter()
            .map(|round| round.waits.as_ref())
            .collect::<Option<Vec<_>>>()
        else {
            return false;
        };
        let seconds = |waits: &Vec<Wait>| waits.iter().map(|wait| wait.seconds).sum::<f64>();
        let mut differences = waits
            .iter()
            .map(|both| seconds(&both.own) - seconds(&both.theirs));
        waits.len() < FEWEST_ROUNDS_TO_TELL
            || differences
                .any(|difference| difference / self.parts.without_queue(gap) >= NEGLIGIBLE_SHARE)
    }

    fn take_gap(&mut self, samples: &Samples, sides: [CellId; 2]) {
        if let Some(result) = &self.result {
            self.metric = result.metric.name.clone();
            self.gap = gap_in_result(samples, sides, result);
            return;
        }
        self.metric = metric_of(samples, sides).to_owned();
        self.gap = gap_in(samples, sides, &self.metric);
        if self.metric == WALL {
            self.parts = Parts::of(samples, sides);
        }
    }

    fn take_cpu_gap(&mut self, gap: f64) {
        self.metric = CPU.to_owned();
        self.gap = Some(gap);
        self.parts = Parts {
            cpu: self.parts.cpu,
            ..Parts::default()
        };
    }

    fn rest(&self) -> Option<f64> {
        let functions = self
            .functions
            .iter()
            .map(|function| function.change.difference);
        let waits = self.waits.iter().map(|wait| wait.change.difference);
        // A wait that has moved is a part of the time off the CPU.
        let is_load_apart = self.parts.queued.is_some() || self.waits.is_empty();
        let load = (self.has_stacks && is_load_apart).then(|| self.parts.of_load());
        Some(self.gap? - functions.chain(waits).chain(load).sum::<f64>())
    }

    fn find_causes(&mut self, samples: &Samples, sides: [CellId; 2], rounds: &[&FunctionRound]) {
        let [cell, _] = sides;
        let own_times = by_function(rounds);
        let whole: f64 = own_times.values().map(Times::total).sum();
        if whole > 0.0 {
            self.without_symbols = time_without_symbols(rounds, &own_times) / whole;
            self.chief_installed_program = chief_installed_program(rounds, &own_times);
            self.generated = own_times.get(GENERATED_CODE).map_or(0.0, Times::total) / whole;
        }
        if whole > 0.0 && self.has_stacks && !samples.run.plan.cells[cell].has_service {
            self.unsampled = self.parts.unsampled(own_times.values(), rounds.len());
        }

        let waits: Option<Vec<_>> = rounds.iter().map(|round| round.waits.as_ref()).collect();
        let mut waits = waits::by_kind(&waits.unwrap_or_default());
        self.count_blocked_time(samples, cell, &waits);
        let least_wait = SMALLEST_WAIT
            * self
                .gap
                .map_or(0.0, |gap| self.parts.without_queue(gap).abs());
        waits.retain(|_, tally| tally.seconds.total() > least_wait * rounds.len() as f64);

        let lack = lack_of_symbols(rounds, &own_times, sides);
        let is_stripped = lack.is_some();
        if is_stripped && waits.is_empty() {
            self.failure = lack;
            return;
        }

        let tree = tree_of(rounds).filter(|_| !is_stripped);
        let charges = tree.as_ref().map(Charges::of);
        let mut suspects = match tree.as_ref().zip(charges.as_ref()) {
            Some((tree, charges)) => Suspect::all_in(tree, charges),
            None => Suspect::all_named(own_times),
        };
        suspects.retain(|suspect| !is_stripped && suspect.times.total() >= SMALLEST_SHARE * whole);

        let alpha = samples
            .alpha()
            .for_each_function(suspects.len() + waits.len());
        let judge = Judge {
            samples,
            sides,
            alpha,
        };
        let mut promises = self.judge_waits(&judge, &waits, least_wait);
        promises.extend(self.judge_functions(
            &judge,
            suspects,
            tree.as_ref().zip(charges.as_ref()),
        ));
        self.unexplained = self.rest();
        self.is_open = self.may_show_more(&judge, &promises, !waits.is_empty());
    }

    /// The timed rounds know it only where one thread does the work.
    fn count_blocked_time(
        &mut self,
        samples: &Samples,
        cell: CellId,
        waits: &IndexMap<Kind, Tally>,
    ) {
        if self.parts.blocked.is_some() || waits.is_empty() {
            return;
        }
        let mut all = Times::none_in(self.rounds);
        for tally in waits.values() {
            all.add(&tally.seconds);
        }
        self.parts.blocked = difference(all.sides(), samples.run.spacing_of(cell), samples.alpha());
    }

    /// Gives the sizes of those that look as if they have moved, and have no verdict yet.
    fn judge_waits(
        &mut self,
        judge: &Judge,
        waits: &IndexMap<Kind, Tally>,
        least: f64,
    ) -> Vec<f64> {
        let mut promises = Vec::new();
        for (kind @ (call, _), tally) in waits {
            let judged = judge.judge(call, &tally.seconds);
            if judged.has_moved() && judged.size() >= least {
                self.waits.push(MovedWait::of(*kind, tally, judged.change));
            }
            promises.extend(judged.is_promising.then(|| judged.size()));
        }
        self.waits.sort_by(|left, right| {
            right
                .change
                .difference
                .abs()
                .total_cmp(&left.change.difference.abs())
        });
        promises
    }

    /// Gives the same as [`Self::judge_waits`].
    fn judge_functions(
        &mut self,
        judge: &Judge,
        suspects: Vec<Suspect>,
        stacks: Option<(&Tree, &Charges)>,
    ) -> Vec<f64> {
        let with_verdict =
            |suspect: Suspect| (judge.judge(&suspect.function.name, &suspect.times), suspect);
        let mut all: Vec<(Judged, Suspect)> = suspects.into_iter().map(with_verdict).collect();
        all.sort_by(|(left, _), (right, _)| right.size().total_cmp(&left.size()));
        if self.result.is_some() {
            let least = SMALLEST_PART_OF_RESULT * self.gap.unwrap_or_default().abs();
            all.retain(|(judged, _)| judged.size() >= least);
        }
        if let Some((tree, _)) = stacks {
            self.tree = tree.for_picture();
        }

        let mut promises = Vec::new();
        let mut unmoved = Vec::new();
        for (judged, suspect) in all {
            promises.extend(judged.is_promising.then(|| judged.size()));
            if !judged.has_moved() {
                unmoved.push(judged.comparison);
                continue;
            }

            let mut moved = MovedFunction::of(&suspect.function, judged.change);
            if let Some(((tree, charges), number)) = stacks.zip(suspect.number) {
                moved.find_way(tree, charges, number);
                for (call, change) in charges.changes_of_calls(number) {
                    if change / judged.change.difference >= PART_OF_CHANGE {
                        self.tree.calls[call].verdict = Some(judged.comparison.verdict);
                    }
                }
            }
            self.functions.push(moved);
            self.comparisons.push(judged.comparison);
        }
        self.comparisons.extend(unmoved);
        promises
    }

    fn may_show_more(&self, judge: &Judge, promises: &[f64], has_waits: bool) -> bool {
        let Judge {
            samples,
            sides,
            alpha,
        } = *judge;
        let [cell, _] = sides;
        let is_too_early = self.rounds < samples.fewest_rounds(cell, alpha) as usize;
        if is_too_early || !samples.run.spacing_of(cell).ends_a_layout(self.rounds) {
            return true;
        }

        let functions = self.functions.iter().map(|function| function.change);
        let changes = functions.chain(self.waits.iter().map(|wait| wait.change));
        let Some(largest) = changes
            .map(|change| change.difference.abs())
            .reduce(f64::max)
        else {
            let cpu_metric = if samples.has_duets(cell) {
                DUET_CPU
            } else {
                CPU
            };
            let is_seen =
                has_waits || self.result.is_some() || samples.run.plan.cells[cell].has_service;
            let has_cpu_gap =
                self.unsampled.is_none() && gap_in(samples, sides, cpu_metric).is_some();
            let has_gap = (is_seen && self.gap.is_some()) || has_cpu_gap;
            return (has_gap || !promises.is_empty()) && self.rounds < MOST_ROUNDS;
        };

        // One that could change the story is worth more rounds.
        let is_accounted_for = self
            .gap
            .zip(self.unexplained)
            .is_some_and(|(gap, rest)| rest / gap < SMALL_REST);
        let has_promise = promises.iter().any(|size| *size >= largest / 10.0);
        has_promise && !is_accounted_for && self.rounds < MOST_ROUNDS
    }
}

impl Suspect {
    fn all_in(tree: &Tree, charges: &Charges) -> Vec<Self> {
        let suspect = |(number, times): (usize, Times)| Self {
            function: tree.functions[number].clone(),
            number: Some(number),
            times,
        };
        charges.times().into_iter().map(suspect).collect()
    }

    fn all_named(functions: IndexMap<&str, Times>) -> Vec<Self> {
        let suspect = |(name, times)| Self {
            function: Frame::named(name),
            number: None,
            times,
        };
        functions.into_iter().map(suspect).collect()
    }
}
