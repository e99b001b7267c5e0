//! Which commit a search tries next, from the sides of those that it has tried.

use std::collections::{HashMap, HashSet};

use crate::model::{Side, Suspects};

/// The parents of each commit that the bad end has, and the good one lacks.
type Parents = HashMap<String, Vec<String>>;

/// What a search does next.
#[derive(Debug, PartialEq)]
pub enum Next<'a> {
    /// It measures this commit beside the ends.
    Try(&'a str),
    /// It sets the last suspect against its parent.
    Confirm { commit: &'a str, parent: &'a str },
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
    let mut line = vec![commit];
    let mut oldest = commit;
    while let Some(parent) = first_parent(parents, oldest)
        && open.contains(parent)
    {
        line.push(parent);
        oldest = parent;
    }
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
        let is_bad = |commit: &&str| matches!(side_of(commit), Some(Side::Bad { .. }));
        let is_good = |commit: &&str| matches!(side_of(commit), Some(Side::Good { .. }));

        let first_bad = line.iter().position(is_bad).unwrap_or(line.len() - 1);
        let mut first_open = 0;
        if let Some(last_good) = line[..first_bad].iter().rposition(is_good) {
            after = line[last_good];
            open = &open - &ancestry(parents, after, &open);
            first_open = last_good + 1;
        }

        let commit = line[first_bad];
        let between = &line[first_open..first_bad];
        let suspects = Suspects {
            after: after.to_owned(),
            up_to: commit.to_owned(),
            count: ancestry(parents, commit, &open).len(),
            cleared: parents.len() - open.len(),
        };

        // The middle of the longest stretch also leads away from commits that do not build.
        let stretches = between.split(|commit| side_of(commit).is_some());
        let untried = stretches
            .max_by_key(|stretch| stretch.len())
            .unwrap_or_default();
        if !untried.is_empty() {
            return (suspects, Next::Try(untried[(untried.len() - 1) / 2]));
        }
        if !between.is_empty() {
            return (suspects, Next::Stuck);
        }

        // The gap came in with this commit. If that is a merge, it may lie on the branch.
        let mut own_parents = parents.get(commit).into_iter().flatten();
        if let Some(branch) = own_parents.find(|parent| open.contains(parent.as_str())) {
            line = line_to(parents, branch, &open);
            line.push(commit);
            continue;
        }
        return match first_parent(parents, commit) {
            Some(parent) => (suspects, Next::Confirm { commit, parent }),
            None => (suspects, Next::Stuck),
        };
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

    /// Gives the number of tries, what is left, and the culprit if there is one.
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
                Next::Try(commit) => commit,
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
                "{commit} was tried twice"
            );
        }
    }

    #[test]
    fn a_line_of_64_commits_takes_6_tries() {
        for culprit in 1..=64 {
            let (tries, suspects, found) = search(&history(&[None; 64]), culprit, &[]);
            assert_eq!(
                (tries, suspects.count, suspects.cleared, found),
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
