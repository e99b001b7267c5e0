//! The commits that a search looks through, as a graph.

use std::collections::{HashMap, HashSet};

/// The parents of each commit that the bad end has, and the good one lacks.
pub type Parents = HashMap<String, Vec<String>>;

/// Those ancestors of the commits that are in the graph, and the commits themselves.
pub fn ancestry<'a>(
    parents: &'a Parents,
    commits: impl IntoIterator<Item = &'a str>,
) -> HashSet<&'a str> {
    let mut found = HashSet::new();
    let mut waiting = Vec::from_iter(commits);
    while let Some(commit) = waiting.pop() {
        if let Some(own_parents) = parents.get(commit)
            && found.insert(commit)
        {
            waiting.extend(own_parents.iter().map(String::as_str));
        }
    }
    found
}

pub fn parents_of<'a>(parents: &'a Parents, commit: &str) -> &'a [String] {
    parents.get(commit).map_or(&[], Vec::as_slice)
}

pub fn first_parent<'a>(parents: &'a Parents, commit: &str) -> Option<&'a str> {
    parents_of(parents, commit).first().map(String::as_str)
}

/// The commit and its first parents, as far as they are in the graph and not among `known`. The oldest comes first.
pub fn line_to<'a>(parents: &'a Parents, commit: &'a str, known: &HashSet<&str>) -> Vec<&'a str> {
    let mut line = vec![commit];
    let mut oldest = commit;
    while let Some(parent) = first_parent(parents, oldest)
        && parents.contains_key(parent)
        && !known.contains(parent)
    {
        line.push(parent);
        oldest = parent;
    }
    line.reverse();
    line
}
