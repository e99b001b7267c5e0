//! Which commit a search tries next, from the sides of those that it has tried.

use std::collections::{HashMap, HashSet};

use crate::model::{Side, Suspects};

/// Of each commit that the bad end has, and the good one lacks.
type Parents = HashMap<String, Vec<String>>;

#[derive(Debug, PartialEq)]
pub enum Next<'a> {
    Probe(&'a str),
    Confirm {
        commit: &'a str,
        parent: &'a str,
    },
    /// What is left cannot be tested apart.
    Stuck,
}

/// The commit and its ancestors, as far as they are among `open`.
fn ancestry<'a>(
    parents: &'a Parents,
    commit: &'a str,
    open: &HashSet<&'a str>,
) -> HashSet<&'a str> {
    let mut found = HashSet::new();
    let mut waiting = vec![commit];
    while let Some(commit) = waiting.pop() {
        if open.contains(commit) && found.insert(commit) {
            waiting.extend(parents[commit].iter().map(String::as_str));
        }
    }
    found
}

fn first_parent<'a>(parents: &'a Parents, commit: &str) -> Option<&'a str> {
    parents.get(commit)?.first().map(String::as_str)
}

/// The commit and its first parents, as far as they are among `open`. The oldest comes first.
fn line_to<'a>(parents: &'a Parents, commit: &'a str, open: &HashSet<&'a str>) -> Vec<&'a str> {
    let older =
        |commit: &&str| first_parent(parents, commit).filter(|parent| open.contains(parent));
    let mut line = Vec::from_iter(std::iter::successors(Some(commit), older));
    line.reverse();
    line
}

/// It halves the line of first parents, and then each branch of the merge at which that ends.
pub fn next_step<'a, 's>(
    parents: &'a Parents,
    [good, bad]: [&'a str; 2],
    side_of: impl Fn(&str) -> Option<&'s Side>,
) -> (Suspects, Next<'a>) {
    let mut open = HashSet::from_iter(parents.keys().map(String::as_str));
    let mut line = line_to(parents, bad, &open);
    let mut after = good;
    loop {
        let end = line
            .iter()
            .position(|commit| matches!(side_of(commit), Some(Side::Bad { .. })));
        let end = end.unwrap_or(line.len() - 1);
        let last_good = line[..end]
            .iter()
            .rposition(|commit| matches!(side_of(commit), Some(Side::Good { .. })));
        if let Some(position) = last_good {
            after = line[position];
            open = &open - &ancestry(parents, after, &open);
        }
        let (between, commit) = (
            &line[last_good.map_or(0, |position| position + 1)..end],
            line[end],
        );
        let suspects = Suspects {
            after: after.to_owned(),
            up_to: commit.to_owned(),
            count: ancestry(parents, commit, &open).len(),
            cleared: parents.len() - open.len(),
        };
        // The middle of the longest stretch also leads away from commits that do not build.
        let untested = between
            .split(|commit| side_of(commit).is_some())
            .max_by_key(|stretch| stretch.len());
        if let Some(stretch) = untested.filter(|stretch| !stretch.is_empty()) {
            return (suspects, Next::Probe(stretch[(stretch.len() - 1) / 2]));
        }
        let branch = parents
            .get(commit)
            .into_iter()
            .flatten()
            .find(|parent| open.contains(parent.as_str()));
        match (between, branch, first_parent(parents, commit)) {
            ([], Some(branch), _) => {
                line = [line_to(parents, branch, &open), vec![commit]].concat()
            }
            ([], None, Some(parent)) => return (suspects, Next::Confirm { commit, parent }),
            _ => return (suspects, Next::Stuck),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    /// Commit 0 is the good end. Each later one follows the one before, and some also have an older first parent.
    fn history(forks: &[Option<prop::sample::Index>]) -> Parents {
        let entry = |(before, fork): (usize, &Option<prop::sample::Index>)| {
            let older = fork.filter(|_| before > 0).map(|fork| fork.index(before));
            (
                (before + 1).to_string(),
                older
                    .into_iter()
                    .chain([before])
                    .map(|it| it.to_string())
                    .collect(),
            )
        };
        forks.iter().enumerate().map(entry).collect()
    }

    /// Gives the number of probes, what is left, and the culprit if there is one.
    fn search(
        parents: &Parents,
        culprit: usize,
        broken: &[usize],
    ) -> (usize, Suspects, Option<usize>) {
        let mut sides = HashMap::new();
        let bad = parents.len().to_string();
        loop {
            let (suspects, next) = next_step(parents, ["0", &bad], |commit| sides.get(commit));
            let commit = match next {
                Next::Probe(commit) => commit,
                Next::Confirm { commit, .. } => {
                    return (sides.len(), suspects, commit.parse().ok());
                }
                Next::Stuck => return (sides.len(), suspects, None),
            };
            let side = match commit.parse().unwrap() {
                number if broken.contains(&number) => Side::Untestable {
                    reason: String::new(),
                },
                number if number >= culprit => Side::Bad { is_sure: true },
                _ => Side::Good { is_sure: true },
            };
            assert!(
                sides.insert(commit.to_owned(), side).is_none(),
                "{commit} was probed twice"
            );
        }
    }

    #[test]
    fn a_line_of_64_commits_takes_6_probes() {
        for culprit in 1..=64 {
            let (probes, suspects, found) = search(&history(&[None; 64]), culprit, &[]);
            assert_eq!(
                (probes, suspects.count, suspects.cleared, found),
                (6, 1, culprit - 1, Some(culprit))
            );
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_names_the_culprit_or_a_range_that_holds_it(
            forks in prop::collection::vec(prop::option::weighted(0.3, any::<prop::sample::Index>()), 1..40),
            culprit in any::<prop::sample::Index>(),
            broken in prop::collection::vec(1..40_usize, 0..4),
        ) {
            let culprit = culprit.index(forks.len()) + 1;
            prop_assert_eq!(search(&history(&forks), culprit, &[]).2, Some(culprit));
            let (_, suspects, found) = search(&history(&forks), culprit, &broken);
            let [after, up_to] = [suspects.after, suspects.up_to].map(|commit| commit.parse::<usize>().unwrap());
            prop_assert!(after < culprit && culprit <= up_to);
            prop_assert!(found.map_or(!broken.is_empty(), |found| found == culprit));
        }
    }
}
