//! Searches through seeded, made-up histories, in which it is known which commits are guilty.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;

use super::graph::Parents;
use super::level::{Level, Scale};
use super::next::{Next, next_step};
use super::steps::{Levels, Reversals};
use crate::model::{Reversal, SearchEnd, Suspects};

/// A change of the figure, as a share of the good end's.
struct Effect {
    commit: usize,
    size: f64,
    undone_by: Option<usize>,
}

/// Commit 0 is the good end, and the last is the bad one.
struct Story {
    parents: Vec<Vec<usize>>,
    /// Each commit is among its own.
    ancestors: Vec<BTreeSet<usize>>,
    effects: Vec<Effect>,
    scale: Scale,
    broken: Vec<usize>,
    /// The greatest error of a level, as a share of the gap.
    noise: f64,
    shows_reverts_in_source: bool,
}

/// How a search through a story has ended.
struct Outcome {
    tries: usize,
    suspects: Suspects,
    named: Result<usize, SearchEnd>,
}

impl Story {
    fn line(commits: usize) -> Self {
        let mut story = Self {
            parents: vec![Vec::new()],
            ancestors: vec![BTreeSet::from([0])],
            effects: Vec::new(),
            scale: Scale::Amount,
            broken: Vec::new(),
            noise: 0.0,
            shows_reverts_in_source: true,
        };
        for parent in 0..commits {
            story.commit(vec![parent]);
        }
        story
    }

    /// Branches begin on any earlier commit of the mainline, and some take that in before they are merged.
    fn with_merges(commits: usize, random: &mut Rng) -> Self {
        let mut story = Self::line(0);
        let mut mainline = vec![0];
        while story.bad() < commits {
            let head = story.bad();
            let mut parents = vec![head];
            if random.usize(..4) == 0 {
                let base = mainline[random.usize(..mainline.len())];
                let mut tip = story.commit(vec![base]);
                for _ in 0..random.usize(..8) {
                    let takes_in = random.usize(..10) == 0 && !story.ancestors[tip].contains(&head);
                    tip = story.commit(if takes_in { vec![tip, head] } else { vec![tip] });
                }
                parents.push(tip);
            }
            mainline.push(story.commit(parents));
        }
        story
    }

    fn commit(&mut self, parents: Vec<usize>) -> usize {
        let commit = self.parents.len();
        let mut ancestors = BTreeSet::from([commit]);
        for parent in &parents {
            ancestors.extend(&self.ancestors[*parent]);
        }
        self.parents.push(parents);
        self.ancestors.push(ancestors);
        commit
    }

    fn bad(&self) -> usize {
        self.parents.len() - 1
    }

    fn with(mut self, commit: usize, size: f64, undone_by: Option<usize>) -> Self {
        self.effects.push(Effect {
            commit,
            size,
            undone_by,
        });
        self
    }

    /// A commit that is no merge, does nothing yet, and descends from this one.
    fn free_commit(&self, after: usize, random: &mut Rng) -> Option<usize> {
        let is_free = |commit: &usize| {
            let is_by_it =
                |effect: &Effect| effect.commit == *commit || effect.undone_by == Some(*commit);
            self.parents[*commit].len() == 1
                && self.ancestors[*commit].contains(&after)
                && !self.effects.iter().any(is_by_it)
        };
        random.choice(Vec::from_iter((after + 1..=self.bad()).filter(is_free)))
    }

    fn with_lasting(self, size: f64, random: &mut Rng) -> Self {
        let commit = self.free_commit(0, random).unwrap();
        self.with(commit, size, None)
    }

    fn with_undone(self, size: f64, random: &mut Rng) -> Self {
        let commit = self.free_commit(0, random).unwrap();
        match self.free_commit(commit, random) {
            Some(revert) => self.with(commit, size, Some(revert)),
            None => self,
        }
    }

    fn has(&self, commit: usize, effect: &Effect) -> bool {
        let has = |other: usize| self.ancestors[commit].contains(&other);
        has(effect.commit) && !effect.undone_by.is_some_and(has)
    }

    fn logarithm(&self, commit: usize) -> f64 {
        let effects = self
            .effects
            .iter()
            .filter(|effect| self.has(commit, effect));
        let sizes = effects.map(|effect| effect.size);
        match self.scale {
            Scale::Factor => sizes.map(f64::ln_1p).sum(),
            Scale::Amount => sizes.sum::<f64>().ln_1p(),
        }
    }

    fn reversals_of(&self, commit: usize) -> Vec<Reversal> {
        let change = |commit: usize, effect: &Effect| {
            let before = self.has(self.parents[commit][0], effect);
            i32::from(self.has(commit, effect)) - i32::from(before)
        };
        let is_opposite = |other: &usize| {
            let mut effects = self.effects.iter();
            self.shows_reverts_in_source
                && effects.any(|effect| change(commit, effect) * change(*other, effect) < 0)
        };
        let reversal = |other: usize| Reversal {
            commit: other.to_string(),
            share: 1.0,
        };
        (1..=self.bad()).filter(is_opposite).map(reversal).collect()
    }

    fn search(&self, random: &mut Rng) -> Outcome {
        let mut parents = Parents::new();
        for (commit, own) in self.parents.iter().enumerate().skip(1) {
            parents.insert(
                commit.to_string(),
                own.iter().map(usize::to_string).collect(),
            );
        }

        let noise = self.noise * self.logarithm(self.bad());
        let around = |value: f64| Level {
            value,
            low: value - noise,
            high: value + noise,
        };
        let mut levels = Levels {
            good: around(0.0),
            bad: around(self.logarithm(self.bad())),
            tried: HashMap::new(),
            forks: HashMap::new(),
        };
        let mut reversals = Reversals::new();
        let bad = self.bad().to_string();

        loop {
            let (suspects, next) = next_step(&parents, ["0", &bad], &levels, &reversals);
            let named = match next {
                Next::Try(commit) => {
                    let number = commit.parse().unwrap();
                    let error = noise * (random.f64() - random.f64());
                    let level = around(self.logarithm(number) + error);
                    let level = (!self.broken.contains(&number)).then_some(level);
                    let earlier = levels.tried.insert(commit.to_owned(), level);
                    assert!(earlier.is_none(), "{commit} was tried twice");
                    continue;
                }
                Next::Inspect(commit) => {
                    let found = self.reversals_of(commit.parse().unwrap());
                    assert!(reversals.insert(commit.to_owned(), found).is_none());
                    continue;
                }
                Next::Confirm { commit, parent } => self.confirm(commit, parent),
                Next::End(end) => Err(end),
            };
            return Outcome {
                tries: levels.tried.len(),
                suspects,
                named,
            };
        }
    }

    fn confirm(&self, commit: &str, parent: &str) -> Result<usize, SearchEnd> {
        let [commit, parent] = [commit, parent].map(|name| name.parse().unwrap());
        if self.broken.contains(&parent) || self.logarithm(commit) <= self.logarithm(parent) {
            return Err(SearchEnd::Range);
        }
        Ok(commit)
    }

    fn is_guilty(&self, commit: usize) -> bool {
        let mut lasting = self
            .effects
            .iter()
            .filter(|effect| effect.undone_by.is_none());
        lasting.any(|effect| effect.commit == commit && effect.size > 0.0)
    }
}

/// What the searches through many stories have come to.
#[derive(Debug, Default)]
struct Tally {
    innocent: usize,
    unnamed: usize,
    tries: usize,
}

const STORIES: usize = 40;

/// Each story has about 64 commits, and every other one has merges.
fn tally(tell: impl Fn(Story, &mut Rng) -> Story) -> Tally {
    let mut tally = Tally::default();
    for seed in 0..STORIES {
        let random = &mut Rng::with_seed(seed as u64);
        let mut story = match seed % 2 {
            0 => Story::line(64),
            _ => Story::with_merges(60, random),
        };
        story.scale = Scale::BOTH[random.usize(..2)];
        let story = tell(story, random);

        let outcome = story.search(random);
        tally.tries += outcome.tries;
        match outcome.named {
            Ok(commit) => tally.innocent += usize::from(!story.is_guilty(commit)),
            Err(_) => tally.unnamed += 1,
        }
    }
    tally
}

#[track_caller]
fn assert_all_found(tally: Tally, most_tries_on_average: usize) {
    assert_eq!((tally.innocent, tally.unnamed), (0, 0), "{tally:?}");
    assert!(tally.tries <= most_tries_on_average * STORIES, "{tally:?}");
}

#[test]
fn a_line_of_64_commits_with_one_step_takes_6_tries() {
    for culprit in 1..=64 {
        let story = Story::line(64).with(culprit, 0.3, None);
        let outcome = story.search(&mut Rng::with_seed(0));
        assert_eq!((outcome.tries, outcome.named), (6, Ok(culprit)));
        assert_eq!(
            (outcome.suspects.count, outcome.suspects.cleared),
            (1, culprit - 1)
        );
    }
}

#[test]
fn noise_costs_no_tries_where_there_is_one_step() {
    let tally = tally(|story, random| Story {
        noise: 0.4,
        ..story.with_lasting(0.3, random)
    });
    assert_all_found(tally, 7);
}

#[test]
fn a_spike_or_a_dip_that_was_reverted_is_not_named() {
    for size in [
        3.0, 0.6, 0.33, 0.3, 0.27, 0.2, 0.1, -0.1, -0.23, -0.3, -0.6, -0.97,
    ] {
        let tally =
            tally(|story, random| story.with_lasting(0.3, random).with_undone(size, random));
        assert_all_found(tally, 13);
    }
}

#[test]
fn levels_alone_show_a_revert_that_is_unlike_the_gap() {
    for size in [3.0, 0.6, 0.2, -0.1, -0.6, -0.97] {
        let tally = tally(|story, random| Story {
            shows_reverts_in_source: false,
            ..story.with_lasting(0.3, random).with_undone(size, random)
        });
        assert_all_found(tally, 13);
    }
}

#[test]
fn the_largest_of_several_steps_is_named() {
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let mut story = Story::with_merges(60, random);
        story.scale = Scale::Factor;
        for size in [0.2, 0.1, 0.07, -0.06] {
            story = story.with_lasting(size, random);
        }
        assert_eq!(
            story.search(random).named,
            Ok(story.effects[0].commit),
            "seed {seed}"
        );
    }
}

#[test]
fn tangled_and_noisy_histories_keep_near_the_logarithm() {
    let tally = tally(|mut story, random| {
        story.noise = 0.05;
        for _ in 0..random.usize(1..=2) {
            story = story.with_lasting(0.1 + 0.3 * random.f64(), random);
        }
        for _ in 0..2 {
            let size = random.choice([2.0, 0.5, 0.2, -0.2, -0.4]).unwrap();
            story = story.with_undone(size, random);
        }
        story
    });
    assert_all_found(tally, 20);
}

#[test]
fn a_slow_drift_is_not_followed_to_every_commit() {
    let story = (1..=512).fold(Story::line(512), |story, commit| {
        story.with(commit, 0.001, None)
    });
    assert!(story.search(&mut Rng::with_seed(0)).tries <= 20);
}

#[test]
fn commits_that_cannot_be_tested_leave_the_culprit_or_a_range_that_holds_it() {
    for seed in 0..100 {
        let random = &mut Rng::with_seed(seed);
        let mut story = Story::with_merges(20, random).with_lasting(0.3, random);
        story.broken = (0..3).map(|_| random.usize(1..story.bad())).collect();
        let culprit = story.effects[0].commit;

        let Outcome {
            suspects, named, ..
        } = story.search(random);
        let has_culprit =
            |commit: &str| story.ancestors[commit.parse::<usize>().unwrap()].contains(&culprit);
        assert!(
            has_culprit(&suspects.up_to) && !has_culprit(&suspects.after),
            "seed {seed}"
        );
        assert!(
            named == Ok(culprit) || named == Err(SearchEnd::Range),
            "seed {seed}"
        );
    }
}

#[test]
fn a_slowdown_that_comes_with_the_end_of_a_deep_dip_is_only_a_range() {
    let story = Story::line(16).with(5, -0.95, None).with(9, 1.25, None);
    let outcome = story.search(&mut Rng::with_seed(0));
    assert_eq!(outcome.named, Err(SearchEnd::AfterDip));
    assert_eq!([outcome.suspects.after, outcome.suspects.up_to], ["4", "9"]);

    let story = Story::line(16).with(5, -0.5, None).with(9, 0.8, None);
    assert_eq!(story.search(&mut Rng::with_seed(0)).named, Ok(9));
}
