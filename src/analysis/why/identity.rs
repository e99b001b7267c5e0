//! Which frame of one side is which function of the other. An edit moves lines, and two scripts may have two names.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;

use super::times::Side;
use crate::model::{Frame, OfBoth, Stacks};

/// A function's file, as the cell's side calls it, and its name.
type Name<'a> = (&'a str, &'a str);

/// What tells a function from those of the same name in its file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Namesake {
    None,
    /// Both sides have as many of them.
    Ordinal(usize),
    Line(Option<u32>),
}

/// The functions of all rounds, each under one number.
pub struct Identities<'a> {
    /// As the cell's side has each, if it has it.
    pub functions: Vec<Frame>,
    numbers: HashMap<(Side, &'a Frame), usize>,
}

fn each_run<'a>(rounds: &[&'a OfBoth<Stacks>]) -> Vec<(Side, &'a Stacks)> {
    let of_cell = rounds.iter().map(|round| (Side::Own, &round.own));
    of_cell
        .chain(rounds.iter().map(|round| (Side::Theirs, &round.theirs)))
        .collect()
}

/// For each file that only the reference has, the one of the cell's that shares the most functions with it.
fn moved_files<'a>(runs: &[(Side, &'a Stacks)]) -> HashMap<&'a str, &'a str> {
    let names_in_files = |wanted: Side| {
        let mut files: BTreeMap<&str, HashSet<&str>> = BTreeMap::new();
        let frames = runs
            .iter()
            .filter(|(side, _)| *side == wanted)
            .flat_map(|(_, stacks)| &stacks.frames);
        for frame in frames.filter(|frame| frame.is_own) {
            files.entry(&frame.file).or_default().insert(&frame.name);
        }
        files
    };
    let [own, theirs] = Side::BOTH.map(names_in_files);

    let mut moved = HashMap::new();
    for (file, names) in theirs.iter().filter(|(file, _)| !own.contains_key(*file)) {
        let new_files = own.iter().filter(|(new, _)| !theirs.contains_key(*new));
        let shared =
            new_files.map(|(new, new_names)| (names.intersection(new_names).count(), *new));
        if let Some((count, new)) = shared.max()
            && 2 * count >= names.len()
        {
            moved.insert(*file, new);
        }
    }
    moved
}

impl<'a> Identities<'a> {
    pub fn of(rounds: &[&'a OfBoth<Stacks>]) -> Self {
        let runs = each_run(rounds);
        let moved = moved_files(&runs);
        let name_of = |frame: &'a Frame| -> Name<'a> {
            let file = frame.file.as_str();
            (moved.get(file).copied().unwrap_or(file), &frame.name)
        };

        let mut ambiguous: HashSet<Name> = HashSet::new();
        let mut lines: HashMap<(Side, Name), BTreeSet<Option<u32>>> = HashMap::new();
        for (side, stacks) in &runs {
            let mut seen = HashMap::new();
            for frame in &stacks.frames {
                if seen
                    .insert(name_of(frame), frame.line)
                    .is_some_and(|other| other != frame.line)
                {
                    ambiguous.insert(name_of(frame));
                }
                lines
                    .entry((*side, name_of(frame)))
                    .or_default()
                    .insert(frame.line);
            }
        }
        let namesake_of = |side: Side, frame: &'a Frame| {
            let name = name_of(frame);
            if !ambiguous.contains(&name) {
                return Namesake::None;
            }
            let [own, theirs] = Side::BOTH.map(|side| lines.get(&(side, name)).map(BTreeSet::len));
            if own != theirs {
                return Namesake::Line(frame.line);
            }
            Namesake::Ordinal(lines[&(side, name)].range(..frame.line).count())
        };

        let mut functions: IndexMap<(Name, Namesake), Frame> = IndexMap::new();
        let mut numbers = HashMap::new();
        for (side, stacks) in runs {
            for frame in &stacks.frames {
                numbers.entry((side, frame)).or_insert_with(|| {
                    let entry = functions.entry((name_of(frame), namesake_of(side, frame)));
                    let number = entry.index();
                    entry.or_insert_with(|| frame.clone());
                    number
                });
            }
        }
        Self {
            functions: functions.into_values().collect(),
            numbers,
        }
    }

    pub fn number_of(&self, side: Side, frame: &'a Frame) -> usize {
        self.numbers[&(side, frame)]
    }
}
