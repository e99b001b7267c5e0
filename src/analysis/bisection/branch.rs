//! The steps of a branch, as they would have gone on the mainline at the place of its merge.

use std::collections::{HashMap, HashSet};

use super::graph::{Parents, first_parent, line_to, parents_of};
use super::level::{Level, Scale};
use super::steps::{Levels, Point, Step, steps_along};

/// The commits that a merge has brought in by one of its parents.
pub struct Branch<'a, 'k> {
    merge: &'k Step<'a>,
    levels: &'k Levels,
    /// The commit that it was begun on, unless it has a root of its own.
    base: Option<&'a str>,
    /// The base is among the commits of the search, and not older than the good end.
    is_base_in_range: bool,
    /// Its first parents. The oldest comes first.
    line: Vec<&'a str>,
    /// Its merges of commits that the mainline has already. Their changes are not its own.
    imports: HashSet<&'a str>,
}

impl<'a, 'k> Branch<'a, 'k> {
    /// If the step is one merge: a branch of that which has no steps of its own yet.
    pub fn of(merge: &'k Step<'a>, parents: &'a Parents, levels: &'k Levels) -> Option<Self> {
        let tips = parents_of(parents, merge.sole_commit()?);
        if tips.len() < 2 {
            return None;
        }

        let past = merge.past(parents);
        let is_new =
            |commit: &&String| parents.contains_key(*commit) && !past.contains(commit.as_str());
        let line = line_to(parents, tips.iter().find(is_new)?, &past);

        let is_import = |commit: &&str| match parents_of(parents, commit) {
            [] | [_] => false,
            [_, merged @ ..] => !merged.iter().any(|tip| is_new(&tip)),
        };
        let base = first_parent(parents, line[0]);
        Some(Self {
            merge,
            levels,
            base,
            is_base_in_range: base.is_some_and(|base| parents.contains_key(base)),
            imports: line.iter().copied().filter(is_import).collect(),
            line,
        })
    }

    /// A commit that must be tried before the branch's changes can be told from those of the mainline.
    pub fn needed_commit(&self) -> Option<&'a str> {
        let mut needed = Vec::new();
        if self.is_base_in_range {
            needed.extend(self.base);
        }

        // The tip tells on which scale the changes carry over.
        let start = self.merge.from.level;
        if self.level_of_base().is_apart_from(start, self.levels.gap()) || self.has_distant_fork() {
            needed.extend(self.line.last());
        }

        // What seems to be the merge's own change may be an import that a commit beside it hides.
        let is_merge_suspected = |last: &Step| last.has_moved && last.between.is_empty();
        if self.steps().last().is_some_and(is_merge_suspected) {
            for (position, commit) in self.line.iter().enumerate() {
                if self.imports.contains(commit) {
                    needed.extend(&self.line[position.saturating_sub(1)..=position]);
                }
            }
        }
        needed
            .into_iter()
            .find(|commit| !self.levels.has_tried(commit))
    }

    /// Whether it parted before the good end, at so different a figure that the two scales tell its changes apart.
    fn has_distant_fork(&self) -> bool {
        self.line.iter().any(|commit| {
            let [as_factor, as_amount] =
                Scale::BOTH.map(|scale| self.levels.on_scale(commit, scale));
            let both = as_factor.zip(as_amount);
            both.is_some_and(|(one, other)| one.is_apart_from(other, self.levels.gap()))
        })
    }

    /// They add up to the step of the merge. The last has what the merge itself has changed.
    pub fn steps(&self) -> Vec<Step<'a>> {
        let left_to_merge = |steps: &[Step]| {
            steps
                .last()
                .map_or(0.0, |last| last.change(Scale::Factor).abs())
        };
        let [as_factors, as_amounts] = Scale::BOTH.map(|scale| self.steps_on(scale));
        if left_to_merge(&as_amounts) < left_to_merge(&as_factors) {
            as_amounts
        } else {
            as_factors
        }
    }

    fn steps_on(&self, scale: Scale) -> Vec<Step<'a>> {
        let start = Point {
            commit: self.base.unwrap_or(self.merge.from.commit),
            level: self.merge.from.level,
        };
        let ends = [start, self.merge.to];
        let carried_over = self.levels_on_mainline(scale);
        let level_of = |commit: &str| carried_over.get(commit).copied();

        let mut steps = steps_along(&self.line, ends, self.levels.gap(), level_of);
        for step in &mut steps {
            step.mainlines.clone_from(&self.merge.mainlines);
            step.mainlines.push(self.merge.from.commit);
        }
        steps
    }

    /// The level of each measured commit, with the changes that the mainline has made and the commit lacks.
    fn levels_on_mainline(&self, scale: Scale) -> HashMap<&'a str, Level> {
        let mut carried_over = HashMap::new();
        // The level of one commit as it was measured, and as it would be on the mainline.
        let mut anchor = (self.level_of_base(), self.merge.from.level);
        let mut before = Some(self.merge.from.level);

        for commit in self.line.iter().copied() {
            let Some(measured) = self.levels.on_scale(commit, scale) else {
                before = None;
                continue;
            };
            if let Some(before) = before
                && self.imports.contains(commit)
            {
                anchor = (measured, before);
            }

            // A shift that may be mere noise would only add that to every level.
            let (on_branch, on_mainline) = anchor;
            let level = if on_branch.is_apart_from(on_mainline, self.levels.gap()) {
                measured.rebased(on_branch, on_mainline, scale)
            } else {
                measured
            };
            carried_over.insert(commit, level);
            before = Some(level);
        }
        carried_over
    }

    /// One that cannot be measured is taken to be like the mainline.
    fn level_of_base(&self) -> Level {
        let measured = match self.base {
            Some(base) if self.is_base_in_range => self.levels.of(base),
            // Commits that parted before the good end are measured from where they parted.
            Some(_) => Some(self.levels.good),
            None => None,
        };
        measured.unwrap_or(self.merge.from.level)
    }
}
