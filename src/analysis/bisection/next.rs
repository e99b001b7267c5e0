//! What a search does next, from the levels of the commits that it has tried.
//!
//! Halving alone finds some commit at which the figure rose, which a later one may have undone. So every step
//! that shows is narrowed to its commit, and the one that lasts is named.

use std::collections::HashSet;

use super::branch::Branch;
use super::graph::{Parents, first_parent, line_to};
use super::lasting::{Lasting, most_lasting, reverted_smaller_fall};
use super::level::{Scale, is_far_better_than_good_end};
use super::steps::{Levels, Point, Reversals, Step, steps_along};
use crate::model::{SearchEnd, Suspects};

/// Once it has tried as many commits as so many plain halvings would, a search follows only its suspects.
const MOST_HALVINGS: usize = 5;
/// The most reversals of the last suspect that are measured.
const MOST_REVERSALS: usize = 3;

/// What a search does next.
#[derive(Debug, PartialEq)]
pub enum Next<'a> {
    /// It measures this commit beside the ends.
    Try(&'a str),
    /// It asks Git for the reversals of this commit.
    Inspect(&'a str),
    /// It sets the last suspect against its parent.
    Confirm { commit: &'a str, parent: &'a str },
    /// It ends, and names no commit.
    End(SearchEnd),
}

/// A way to learn more about a step.
enum Move<'a> {
    /// It takes work by the engine.
    Ask(Next<'a>),
    /// The merge at this position gives way to the steps of its branch.
    Enter(usize, Vec<Step<'a>>),
}

/// A history as far as it is known.
struct History<'a, 'k> {
    parents: &'a Parents,
    good: &'a str,
    bad: &'a str,
    levels: &'k Levels,
    reversals: &'k Reversals,
    steps: Vec<Step<'a>>,
}

/// It follows first parents, and enters the merges at which the figure has moved.
pub fn next_step<'a>(
    parents: &'a Parents,
    [good, bad]: [&'a str; 2],
    levels: &Levels,
    reversals: &Reversals,
) -> (Suspects, Next<'a>) {
    let mut line = line_to(parents, bad, &HashSet::new());
    line.pop();
    let ends = [(good, levels.good), (bad, levels.bad)];
    let ends = ends.map(|(commit, level)| Point { commit, level });
    let mut history = History {
        parents,
        good,
        bad,
        levels,
        reversals,
        steps: steps_along(&line, ends, levels.gap(), |commit| levels.of(commit)),
    };

    loop {
        let lasting = most_lasting(&history.steps, levels.gap(), reversals);
        let suspect = lasting.map(|lasting| lasting.position);
        match history.next_move(suspect) {
            Some(Move::Enter(position, steps)) => {
                history.steps.splice(position..=position, steps);
            }
            Some(Move::Ask(next)) => return (history.suspects(suspect), next),
            None => return history.conclusion(lasting),
        }
    }
}

impl<'a> History<'a, '_> {
    fn next_move(&self, suspect: Option<usize>) -> Option<Move<'a>> {
        if let Some(own) = suspect.and_then(|position| self.narrowing(position)) {
            return Some(own);
        }
        if let Some(other) = self.narrowing_of_other_steps() {
            return Some(other);
        }
        self.look_at_reversals(suspect?)
    }

    /// What brings the step nearer to one commit whose reversals are known.
    fn narrowing(&self, position: usize) -> Option<Move<'a>> {
        let step = &self.steps[position];
        if let Some(middle) = step.middle(self.levels) {
            return Some(Move::Ask(Next::Try(middle)));
        }
        if let Some(entry) = self.entry(position) {
            return Some(entry);
        }

        let commit = step.sole_commit()?;
        if self.reversals.contains_key(commit) {
            return None;
        }
        Some(Move::Ask(Next::Inspect(commit)))
    }

    /// If the step is a merge, the way into its branch.
    fn entry(&self, position: usize) -> Option<Move<'a>> {
        let branch = Branch::of(&self.steps[position], self.parents, self.levels)?;
        if let Some(needed) = branch.needed_commit() {
            return Some(Move::Ask(Next::Try(needed)));
        }
        Some(Move::Enter(position, branch.steps()))
    }

    /// The largest steps come first.
    fn narrowing_of_other_steps(&self) -> Option<Move<'a>> {
        let size = |position: &usize| self.steps[*position].change(Scale::Factor).abs();
        let mut moved = Vec::from_iter(0..self.steps.len());
        moved.retain(|position| self.steps[*position].has_moved);
        moved.sort_by(|left, right| size(right).total_cmp(&size(left)));

        let tries_of_a_halving = self.parents.len().next_power_of_two().ilog2() as usize;
        let may_try = self.levels.tried.len() < MOST_HALVINGS * tries_of_a_halving;
        moved
            .into_iter()
            .filter_map(|position| self.narrowing(position))
            .find(|found| may_try || !matches!(found, Move::Ask(Next::Try(_))))
    }

    /// A revert hides between two commits of one level if a slowdown of the same size lies there too. So each
    /// commit that has the opposite of the suspect's change is made a step of its own.
    fn look_at_reversals(&self, suspect: usize) -> Option<Move<'a>> {
        let reversals = self.reversals.get(self.steps[suspect].sole_commit()?)?;
        let placed = reversals.iter().filter_map(|reversal| {
            let position = self.position_of(&reversal.commit)?;
            // Any edit of a line takes back half of the earlier commit that wrote it.
            let is_telling = position > suspect || reversal.share > 0.5;
            is_telling.then_some((position, reversal.commit.as_str()))
        });
        placed
            .take(MOST_REVERSALS)
            .find_map(|(position, commit)| self.isolation(position, commit))
    }

    fn position_of(&self, commit: &str) -> Option<usize> {
        let has_it = |step: &Step| step.to.commit == commit || step.between.contains(&commit);
        self.steps.iter().position(has_it)
    }

    /// What has the commit measured, and then the one before it. A merge is then entered.
    fn isolation(&self, position: usize, commit: &str) -> Option<Move<'a>> {
        let between = &self.steps[position].between;
        let itself = between.iter().find(|other| **other == commit);
        let Some(wanted) = itself.or(between.last()).copied() else {
            return self.entry(position);
        };
        if self.levels.has_tried(wanted) {
            return None;
        }
        Some(Move::Ask(Next::Try(wanted)))
    }

    /// Without a suspect step, they are all the commits.
    fn suspects(&self, suspect: Option<usize>) -> Suspects {
        let Some(position) = suspect else {
            return Suspects {
                after: self.good.to_owned(),
                up_to: self.bad.to_owned(),
                count: self.parents.len(),
                cleared: 0,
            };
        };
        let step = &self.steps[position];
        step.suspects_up_to(self.parents, step.to.commit)
    }

    fn conclusion(&self, lasting: Option<Lasting>) -> (Suspects, Next<'a>) {
        let suspects = self.suspects(lasting.map(|lasting| lasting.position));
        let Some(Lasting { position, start }) = lasting else {
            return (suspects, Next::End(SearchEnd::NoLastingStep));
        };
        let step = &self.steps[position];

        // A commit that skips the work hides any slowdown that came with it or after it.
        let is_in_dip = |step: &Step| is_far_better_than_good_end(step.from.level.value);
        if is_in_dip(step) && is_far_better_than_good_end(start) {
            let mut earlier = self.steps[..position].iter();
            let into_dip = earlier.rfind(|step| !is_in_dip(step)).unwrap_or(step);
            let suspects = into_dip.suspects_up_to(self.parents, step.to.commit);
            return (suspects, Next::End(SearchEnd::AfterDip));
        }

        let gap = self.levels.gap();
        if let Some(fall) = reverted_smaller_fall(&self.steps, position, gap, self.reversals) {
            let suspects = self.steps[fall].suspects_up_to(self.parents, step.to.commit);
            return (suspects, Next::End(SearchEnd::AfterDip));
        }

        if let Some(commit) = step.sole_commit()
            && let Some(parent) = first_parent(self.parents, commit)
        {
            return (suspects, Next::Confirm { commit, parent });
        }
        (suspects, Next::End(SearchEnd::Range))
    }
}
