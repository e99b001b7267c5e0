//! Charges the time of every stack to one function: the deepest that is the project's own, or else the innermost.
//!
//! A function that was renamed or inlined has its time on one side only, and another has it on the other. Such times are put
//! together again, so that neither is a finding.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;

use super::times::Times;
use super::tree::Tree;

/// A function is on one side only if the other has less than this share of its time.
const TRACE: f64 = 0.1;
/// Two times that differ by less than this factor may be those of the same work.
const SAME_WORK: f64 = 1.5;
/// A caller or a callee is on the way of a change if it has this share of it.
const MOST_OF_IT: f64 = 0.6;

/// A function, and the nearest of its callers that both sides have.
type Site = (usize, Option<usize>);

/// Who answers for the time of each node.
pub(super) struct Charges<'a> {
    tree: &'a Tree,
    /// For each node, the one on its stack that stands for the function which is charged.
    owners: Vec<usize>,
    /// For each node, the function that is charged.
    charged: Vec<usize>,
}

/// Where on the stacks a function's change lies, by the numbers of functions.
pub(super) struct Way {
    /// Those of the project's own, from the outermost on.
    pub callers: Vec<usize>,
    /// From the first that it calls, down to where the time is spent.
    pub callees: Vec<usize>,
}

fn is_one_sided([before, after]: [f64; 2]) -> bool {
    before.min(after) < TRACE * before.max(after)
}

fn cancel_out(one: f64, other: f64) -> bool {
    one * other < 0.0 && one.abs().max(other.abs()) < SAME_WORK * one.abs().min(other.abs())
}

fn add_means(sum: &mut [f64; 2], times: &Times) {
    let [before, after] = times.means();
    *sum = [sum[0] + before, sum[1] + after];
}

/// Where the time of each one-sided function under one caller is to go instead. `changes` are theirs, and `of_caller` is the
/// caller's own.
fn reunions(
    caller: Option<usize>,
    mut changes: Vec<(usize, f64)>,
    of_caller: f64,
) -> Vec<(usize, usize)> {
    let mut reunions = Vec::new();

    // A function that has gone, and one that has come with about its time, are one under two names.
    changes.sort_by(|(_, left), (_, right)| left.total_cmp(right));
    for (gone, loss) in changes
        .clone()
        .into_iter()
        .take_while(|(_, change)| *change < 0.0)
    {
        let heirs = changes.iter().filter(|(_, gain)| cancel_out(loss, *gain));
        let nearest = heirs
            .min_by(|(_, left), (_, right)| (left + loss).abs().total_cmp(&(right + loss).abs()));
        if let Some(&(heir, _)) = nearest {
            reunions.push((gone, heir));
            changes.retain(|(function, _)| ![gone, heir].contains(function));
        }
    }

    let Some(caller) = caller else {
        return reunions;
    };
    let all = || changes.iter().map(|(_, change)| *change).chain([of_caller]);
    let gains: f64 = all().filter(|change| *change > 0.0).sum();
    let losses: f64 = all().filter(|change| *change < 0.0).sum();
    let is_rearranged = cancel_out(gains, losses);
    for (function, change) in &changes {
        // The caller has gained what an inlined function has lost, and perhaps more.
        let is_absorbed = change * of_caller < 0.0 && SAME_WORK * of_caller.abs() > change.abs();
        if is_rearranged || is_absorbed {
            reunions.push((*function, caller));
        }
    }
    reunions
}

/// The longest start that paths with most of the weight have in common.
fn common_way(mut paths: Vec<(Vec<usize>, f64)>) -> Vec<usize> {
    let whole: f64 = paths.iter().map(|(_, weight)| weight).sum();
    let mut way = Vec::new();
    loop {
        let mut shares: BTreeMap<usize, f64> = BTreeMap::new();
        for (path, weight) in &paths {
            if let Some(next) = path.get(way.len()) {
                *shares.entry(*next).or_default() += weight / whole;
            }
        }
        let largest = shares
            .into_iter()
            .max_by(|(_, left), (_, right)| left.total_cmp(right));
        let Some((next, _)) = largest.filter(|(_, share)| *share >= MOST_OF_IT) else {
            return way;
        };
        way.push(next);
        paths.retain(|(path, _)| path.starts_with(&way));
    }
}

impl<'a> Charges<'a> {
    pub fn of(tree: &'a Tree) -> Self {
        let deepest_own = |node: usize| {
            tree.stack_of(node)
                .find(|outer| tree.function_of(*outer).is_own)
        };
        let owners =
            Vec::from_iter((0..tree.nodes.len()).map(|node| deepest_own(node).unwrap_or(node)));
        let charged = owners
            .iter()
            .map(|owner| tree.nodes[*owner].function)
            .collect();

        let mut charges = Self {
            tree,
            owners,
            charged,
        };
        charges.reunite();
        charges
    }

    /// The site of each node that one of the project's functions answers for.
    fn sites(&self) -> Vec<Option<Site>> {
        let tree = self.tree;
        let mut inclusive = vec![[0.0; 2]; tree.functions.len()];
        for (position, node) in tree.nodes.iter().enumerate() {
            for outer in tree.stack_of(position) {
                add_means(&mut inclusive[tree.nodes[outer].function], &node.times);
            }
        }

        let site = |owner: &usize| {
            let callers = tree
                .stack_of(*owner)
                .skip(1)
                .map(|outer| tree.nodes[outer].function);
            let mut steady = callers.filter(|caller| {
                tree.functions[*caller].is_own && !is_one_sided(inclusive[*caller])
            });
            tree.function_of(*owner)
                .is_own
                .then(|| (tree.nodes[*owner].function, steady.next()))
        };
        self.owners.iter().map(site).collect()
    }

    fn reunite(&mut self) {
        let sites = self.sites();
        let mut of_sites: BTreeMap<Site, [f64; 2]> = BTreeMap::new();
        let mut of_functions: HashMap<usize, f64> = HashMap::new();
        for (site, node) in sites.iter().zip(&self.tree.nodes) {
            if let Some(site @ (function, _)) = site {
                add_means(of_sites.entry(*site).or_default(), &node.times);
                *of_functions.entry(*function).or_default() += node.times.mean_difference();
            }
        }

        let mut under_callers: BTreeMap<Option<usize>, Vec<(usize, f64)>> = BTreeMap::new();
        for ((function, caller), means @ [before, after]) in of_sites {
            // A call that has only moved to another caller leaves its function's time as it was.
            let has_left_function =
                !cancel_out(after - before, of_functions[&function] - (after - before));
            if is_one_sided(means) && has_left_function {
                under_callers
                    .entry(caller)
                    .or_default()
                    .push((function, after - before));
            }
        }

        let mut heirs: HashMap<Site, usize> = HashMap::new();
        for (caller, changes) in under_callers {
            let of_caller = caller.and_then(|caller| of_functions.get(&caller).copied());
            for (function, heir) in reunions(caller, changes, of_caller.unwrap_or_default()) {
                heirs.insert((function, caller), heir);
            }
        }
        for (charged, site) in self.charged.iter_mut().zip(sites) {
            if let Some(heir) = site.and_then(|site| heirs.get(&site)) {
                *charged = *heir;
            }
        }
    }

    /// The seconds that each function answers for, by its number.
    pub fn times(&self) -> IndexMap<usize, Times> {
        let mut times: IndexMap<usize, Times> = IndexMap::new();
        for (function, node) in self.charged.iter().zip(&self.tree.nodes) {
            let sum = times
                .entry(*function)
                .or_insert_with(|| Times::none_in(self.tree.rounds));
            sum.add(&node.times);
        }
        times
    }

    /// Each node that the function is charged for, with the node at which that function stands on its stack.
    fn nodes_of(&self, function: usize) -> impl Iterator<Item = (usize, usize)> {
        let nodes = (0..self.charged.len()).filter(move |node| self.charged[*node] == function);
        nodes.map(move |node| {
            let mut stack = self.tree.stack_of(node);
            let place = stack.find(|outer| self.tree.nodes[*outer].function == function);
            (node, place.unwrap_or(self.owners[node]))
        })
    }

    /// The change that each call of the function answers for, by its node.
    pub fn changes_of_calls(&self, function: usize) -> HashMap<usize, f64> {
        let mut changes = HashMap::new();
        for (node, place) in self.nodes_of(function) {
            *changes.entry(place).or_default() += self.tree.nodes[node].times.mean_difference();
        }
        changes
    }

    pub fn way_of(&self, function: usize) -> Way {
        let tree = self.tree;
        let number = |node: usize| tree.nodes[node].function;
        let (mut upwards, mut downwards) = (Vec::new(), Vec::new());
        for (node, place) in self.nodes_of(function) {
            let change = tree.nodes[node].times.mean_difference();
            let callers = tree
                .stack_of(place)
                .skip(1)
                .filter(|outer| tree.function_of(*outer).is_own);
            upwards.push((callers.map(number).collect(), change));

            let mut callees = Vec::from_iter(
                tree.stack_of(node)
                    .take_while(|inner| *inner != place)
                    .map(number),
            );
            callees.reverse();
            downwards.push((callees, change));
        }

        let mut callers = common_way(upwards);
        callers.reverse();
        Way {
            callers,
            callees: common_way(downwards),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{OfBoth, StackSample, Stacks};

    fn tree_of(before: &[(&str, f64)], after: &[(&str, f64)]) -> Tree {
        let stacks = |written: &[(&str, f64)]| {
            Stacks::of(&Vec::from_iter(
                written
                    .iter()
                    .map(|(stack, seconds)| StackSample::written(stack, *seconds)),
            ))
        };
        Tree::of(&[&OfBoth::from([after, before].map(stacks))])
    }

    /// Each function that has changed, as `callers [function change] callees`.
    fn findings(before: &[(&str, f64)], after: &[(&str, f64)]) -> Vec<String> {
        let tree = tree_of(before, after);
        let charges = Charges::of(&tree);
        let names = |numbers: Vec<usize>| {
            Vec::from_iter(numbers.iter().map(|number| &*tree.functions[*number].name)).join(" ")
        };

        let mut findings = Vec::new();
        for (function, times) in charges.times() {
            let change = times.mean_difference();
            if change != 0.0 {
                let Way { callers, callees } = charges.way_of(function);
                let line = format!(
                    "{} [{} {change:+}] {}",
                    names(callers),
                    tree.functions[function].name,
                    names(callees)
                );
                findings.push(line.trim().to_owned());
            }
        }
        findings
    }

    #[test]
    fn time_in_a_library_is_charged_to_the_deepest_own_caller() {
        let before = [
            ("main load copy _memcpy", 10.0),
            ("main save copy _memcpy", 10.0),
            ("main save", 5.0),
        ];
        let after = [
            ("main load copy _memcpy", 30.0),
            ("main save copy _memcpy", 10.0),
            ("main save", 5.0),
        ];
        assert_eq!(findings(&before, &after), ["main load [copy +20] _memcpy"]);
    }

    #[test]
    fn a_function_that_was_only_renamed_inlined_split_or_moved_is_no_finding() {
        let before = [
            ("main", 4.0),
            ("main parse", 20.0),
            ("main parse scan", 10.0),
        ];
        for after in [
            &[("main", 4.0), ("main read", 20.0), ("main read scan", 10.0)][..],
            &[("main", 24.0), ("main scan", 10.0)],
            &[("main", 4.0), ("main parse", 30.0)],
            &[
                ("main", 4.0),
                ("main one", 10.0),
                ("main two", 10.0),
                ("main two scan", 10.0),
            ],
            &[("main", 4.0), ("main parse", 20.0), ("main scan", 10.0)],
        ] {
            assert_eq!(findings(&before, after), [""; 0], "{after:?}");
            assert_eq!(findings(after, &before), [""; 0], "from {after:?}");
        }
    }

    #[test]
    fn a_new_function_is_named_beside_one_that_was_renamed() {
        let before = [("main parse", 20.0)];
        let after = [("main read", 20.0), ("main check", 40.0)];
        assert_eq!(findings(&before, &after), ["main [check +40]"]);
    }

    #[test]
    fn a_function_is_the_same_in_another_file_and_on_another_line() {
        let before = [
            ("top@old.py@1 f@old.py@3", 5.0),
            ("top@old.py@1 f@old.py@9", 50.0),
        ];
        let after = [
            ("top@new.py@1 f@new.py@9", 7.0),
            ("top@new.py@1 f@new.py@15", 50.0),
        ];
        assert_eq!(findings(&before, &after), ["top [f +2]"]);
    }
}
