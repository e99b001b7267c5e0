//! `--max-slowdown`: a gate for CI that judges every comparison of the plan at once.

mod judge;
mod judgement;
mod standing;
#[cfg(test)]
mod tests;
mod unpaired;
mod words;

pub use self::judge::{Judge, shared_alpha};
pub use self::judgement::{Basis, Judgement};
pub use self::standing::Standing;
use super::comparison::GateOutcome;
use super::statistics::fewest_rounds;
use crate::model::{CellId, Exit, IfUndecided, RunState, WALL, at_most};

/// For each cell and each kind of finding.
const MOST_SENTENCES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GateTerms {
    pub limit: f64,
    pub undecided: IfUndecided,
}

impl GateTerms {
    pub fn of(run: &RunState) -> Option<Self> {
        run.settings.max_slowdown.map(|limit| Self {
            limit,
            undecided: run.settings.undecided,
        })
    }
}

pub fn fewest_gate_rounds(run: &RunState) -> u32 {
    fewest_rounds(shared_alpha(run, run.baseline.is_some()))
}

/// What the gate has found in a whole run, with a sentence for each cell that did not pass.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slowdowns {
    pub passed: usize,
    pub too_slow: Vec<String>,
    pub unjudged: Vec<String>,
    /// Undecided, with exit code 1.
    pub held_back: Vec<String>,
    /// Undecided, with exit code 0.
    pub let_through: Vec<String>,
    /// Some cell was set against the median of another run.
    pub is_unpaired: bool,
    /// Some cell was set against a figure that came without an interval.
    pub has_bare_figure: bool,
    /// The cells of the baseline that the run does not have.
    pub dropped: usize,
    /// The named results that only one side has.
    pub one_sided: usize,
    /// The greatest slowdown in wall time that is still possible in a cell that passed by its duets.
    wall_bound: Option<f64>,
}

fn capped(sentences: impl Iterator<Item = String>) -> Vec<String> {
    at_most(MOST_SENTENCES, sentences, |more| {
        format!("The same goes for {more} more of its results.")
    })
}

/// The metrics of the whole run stay in their order.
fn worst_first(standing: &Standing, outcome: GateOutcome) -> Vec<&Judgement> {
    let mut judgements = Vec::from_iter(
        standing
            .judgements()
            .iter()
            .filter(|found| found.allows() == outcome),
    );
    let size = |found: &Judgement| {
        found
            .result
            .map_or(f64::INFINITY, |_| found.slowdown().value)
    };
    judgements.sort_by(|left, right| size(right).total_cmp(&size(left)));
    judgements
}

impl Slowdowns {
    pub(super) fn find(judge: &Judge, undecided: IfUndecided) -> Self {
        let mut found = Self::default();
        for cell in judge.samples.run.included_cells() {
            found.add(judge, cell, undecided);
        }
        if found == Self::default() {
            found
                .unjudged
                .push("--max-slowdown had no cell to judge".to_owned());
        }
        found.dropped = judge
            .baseline
            .map_or(0, |baseline| baseline.dropped(judge.samples.run).len());
        found
    }

    fn add(&mut self, judge: &Judge, cell: CellId, undecided: IfUndecided) {
        let run = judge.samples.run;
        let standing = judge.standing(cell);
        let unjudged = |reason: &str| {
            format!(
                "--max-slowdown could not judge {}: {reason}",
                run.plan.cell_name(cell)
            )
        };
        match &standing {
            Standing::Unjudged(reason) => self.unjudged.push(unjudged(reason)),
            Standing::TooEarly(fewest) => {
                let is_late = run.is_out_of_time(run.plan.cells[cell].group);
                let advice = if is_late { ". Raise --max-time" } else { "" };
                self.unjudged.push(unjudged(&format!(
                    "too few rounds; it takes {fewest} or more{advice}"
                )));
            }
            Standing::Judged(judgements) => {
                self.unjudged.extend(capped(
                    judgements.lacking.iter().map(|reason| unjudged(reason)),
                ));
                self.one_sided += judgements.one_sided;
            }
            Standing::Exempt => {}
        }
        let Some(deciding) = standing.deciding() else {
            return;
        };
        self.is_unpaired |= matches!(deciding.basis, Basis::Medians | Basis::BareFigure);
        self.has_bare_figure |= deciding.basis == Basis::BareFigure;
        match deciding.allows() {
            GateOutcome::Fail => {
                let failed = worst_first(&standing, GateOutcome::Fail).into_iter();
                self.too_slow.extend(capped(
                    failed.map(|judgement| words::too_slow(run, judgement)),
                ));
            }
            GateOutcome::Undecided => self.add_undecided(judge, &standing, undecided),
            GateOutcome::Pass => {
                self.passed += 1;
                let beside_duets = standing
                    .judgements()
                    .iter()
                    .skip(1)
                    .filter(|_| run.plan.group_of(cell).has_duets());
                let wall = beside_duets
                    .filter(|it| matches!(it.basis, Basis::Reference(_)))
                    .find(|it| it.metric.name == WALL);
                let bound = wall
                    .and_then(|wall| wall.slowdown().interval)
                    .map(|(_, high)| high);
                self.wall_bound = self.wall_bound.into_iter().chain(bound).reduce(f64::max);
            }
        }
    }

    fn add_undecided(&mut self, judge: &Judge, standing: &Standing, undecided: IfUndecided) {
        let is_held_back = |judgement: &&Judgement| match undecided {
            _ if judgement.doubt.is_some() => true,
            IfUndecided::Fail => true,
            IfUndecided::Estimate => judgement.looks_too_slow(),
            IfUndecided::Pass => false,
        };
        let (held, through): (Vec<_>, Vec<_>) = worst_first(standing, GateOutcome::Undecided)
            .into_iter()
            .partition(is_held_back);
        for (judgements, sentences) in [
            (held, &mut self.held_back),
            (through, &mut self.let_through),
        ] {
            sentences.extend(capped(
                judgements
                    .into_iter()
                    .map(|judgement| words::undecided(judge.samples, judgement)),
            ));
        }
    }

    pub fn outcome(&self) -> GateOutcome {
        match [&self.unjudged, &self.held_back, &self.let_through]
            .iter()
            .all(|cells| cells.is_empty())
        {
            _ if !self.too_slow.is_empty() => GateOutcome::Fail,
            true => GateOutcome::Pass,
            false => GateOutcome::Undecided,
        }
    }

    pub fn exit(&self) -> Exit {
        match self.outcome() {
            _ if !self.unjudged.is_empty() => Exit::CellFailed,
            GateOutcome::Fail => Exit::TooSlow,
            _ if !self.held_back.is_empty() => Exit::CellFailed,
            _ => Exit::Done,
        }
    }

    pub fn failures(&self) -> impl Iterator<Item = String> {
        self.too_slow
            .iter()
            .chain(&self.unjudged)
            .chain(&self.held_back)
            .cloned()
    }

    /// What a pass by duets does not say.
    pub fn reservation(&self) -> Option<String> {
        self.wall_bound.map(words::of_duets)
    }
}
