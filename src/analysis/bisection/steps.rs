//! A history as steps, each from one measured commit to the next.

use std::collections::{HashMap, HashSet};

use super::graph::{Parents, ancestry};
use super::level::{Level, Scale};
use crate::model::{Reversal, Suspects};

/// The reversals of each commit whose change has been looked at, with the fullest first.
pub type Reversals = HashMap<String, Vec<Reversal>>;

/// What the rounds of a search have shown of its commits.
pub struct Levels {
    pub good: Level,
    pub bad: Level,
    /// A commit that cannot be tested has no level.
    pub tried: HashMap<String, Option<Level>>,
    /// For each commit that was measured from where it parted from the good end: the logarithm of that place's
    /// figure over the good end's.
    pub forks: HashMap<String, f64>,
}

impl Levels {
    /// The logarithm of the gap between the ends.
    pub(super) fn gap(&self) -> f64 {
        self.bad.value - self.good.value
    }

    pub(super) fn has_tried(&self, commit: &str) -> bool {
        self.tried.contains_key(commit)
    }

    pub(super) fn of(&self, commit: &str) -> Option<Level> {
        *self.tried.get(commit)?
    }

    /// The level that a commit's changes would lead to from the good end, if they carried over on this scale.
    pub(super) fn on_scale(&self, commit: &str, scale: Scale) -> Option<Level> {
        let level = self.of(commit)?;
        match self.forks.get(commit) {
            Some(fork) => Some(level.since_fork(*fork, scale)),
            None => Some(level),
        }
    }
}

/// A commit whose level is known.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub commit: &'a str,
    pub level: Level,
}

/// All that lies after one measured commit, up to the next.
pub struct Step<'a> {
    pub from: Point<'a>,
    pub to: Point<'a>,
    /// The first parents between the two, each of which is untried or untestable.
    pub between: Vec<&'a str>,
    /// The levels differ, or lie on different sides of the midpoint of their line.
    pub has_moved: bool,
    /// On a branch: the commits that the merges around it were made on.
    pub mainlines: Vec<&'a str>,
}

/// The steps along a line of commits, which lies between the two points. `level_of` gives the levels on it.
pub fn steps_along<'a>(
    line: &[&'a str],
    [start, end]: [Point<'a>; 2],
    gap: f64,
    level_of: impl Fn(&str) -> Option<Level>,
) -> Vec<Step<'a>> {
    // A candidate's rounds go on until it is clear of the middle of the gap, so that tells the most.
    let mut midpoint = gap / 2.0;
    if (start.level.value > midpoint) == (end.level.value > midpoint) {
        midpoint = start.level.value.midpoint(end.level.value);
    }
    let step = |from: Point<'a>, to: Point<'a>, between| {
        let has_crossed = (from.level.value > midpoint) != (to.level.value > midpoint);
        Step {
            from,
            to,
            between,
            has_moved: has_crossed || from.level.is_apart_from(to.level, gap),
            mainlines: Vec::new(),
        }
    };

    let mut steps = Vec::new();
    let mut from = start;
    let mut between = Vec::new();
    for commit in line.iter().copied() {
        let Some(level) = level_of(commit) else {
            between.push(commit);
            continue;
        };
        let to = Point { commit, level };
        steps.push(step(from, to, std::mem::take(&mut between)));
        from = to;
    }
    steps.push(step(from, end, between));
    steps
}

impl<'a> Step<'a> {
    /// It is above zero if the figure gets worse.
    pub fn change(&self, scale: Scale) -> f64 {
        scale.change(self.from.level.value, self.to.level.value)
    }

    /// The least and the greatest logarithm that its size may have.
    pub fn bounds_of_size(&self) -> (f64, f64) {
        let least = self.to.level.low - self.from.level.high;
        let greatest = self.to.level.high - self.from.level.low;
        if self.change(Scale::Factor) < 0.0 {
            return (-greatest, -least);
        }
        (least, greatest)
    }

    /// The commit that has made the step, if there is only one on its line.
    pub fn sole_commit(&self) -> Option<&'a str> {
        self.between.is_empty().then_some(self.to.commit)
    }

    /// The middle of its longest untried stretch, which also leads away from commits that do not build.
    pub fn middle(&self, levels: &Levels) -> Option<&'a str> {
        let stretches = self.between.split(|commit| levels.has_tried(commit));
        let longest = stretches.max_by_key(|stretch| stretch.len())?;
        Some(longest[longest.len().checked_sub(1)? / 2])
    }

    /// The commits that came before the step.
    pub fn past(&self, parents: &'a Parents) -> HashSet<&'a str> {
        let mainlines = self.mainlines.iter().copied();
        ancestry(parents, mainlines.chain([self.from.commit]))
    }

    /// The commits from the start of this step up to the given one.
    pub fn suspects_up_to(&self, parents: &'a Parents, up_to: &'a str) -> Suspects {
        let past = self.past(parents);
        Suspects {
            after: self.from.commit.to_owned(),
            up_to: up_to.to_owned(),
            count: ancestry(parents, [up_to]).difference(&past).count(),
            cleared: past.len(),
        }
    }
}
