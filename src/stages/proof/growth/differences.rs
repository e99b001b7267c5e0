//! Sets the outlines of two versions of a file against each other.

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::roles::{as_benchmark, is_import};
use crate::stages::proof::outline::Statement;

/// A statement that only one version has.
pub struct Surplus<'a> {
    pub statement: &'a Statement<'a>,
    /// The statements beside it that both versions have, before and after it.
    pub earlier: Vec<&'a Statement<'a>>,
    pub later: Vec<&'a Statement<'a>>,
    /// Statements that lie directly in one block have the same number.
    pub block: usize,
    /// It lies within a benchmark that both versions have.
    pub is_in_benchmark: bool,
    pub parent: Option<&'a Statement<'a>>,
    /// Its position in its block.
    pub position: usize,
}

/// The tokens that one version has more in a statement that both have, such as a new member of a list.
pub struct Insertion<'a> {
    pub tokens: Vec<&'a str>,
    /// The other version of the statement.
    pub into: &'a Statement<'a>,
    /// Only its decorators or attributes have gained them.
    pub is_in_marks: bool,
    pub adds_comma: bool,
    pub is_in_benchmark: bool,
}

/// All that one version has and the other lacks.
#[derive(Default)]
pub struct Extras<'a> {
    pub statements: Vec<Surplus<'a>>,
    pub insertions: Vec<Insertion<'a>>,
}

/// The extras of both versions, as they are gathered.
#[derive(Default)]
struct Gathering<'a> {
    extras: [Extras<'a>; 2],
    blocks: usize,
}

/// Where a block lies.
#[derive(Clone, Copy)]
struct Place<'a> {
    is_in_benchmark: bool,
    parents: Option<[&'a Statement<'a>; 2]>,
}

pub fn extras_of<'a>(outlines: [&'a [Statement<'a>]; 2]) -> [Extras<'a>; 2] {
    let top = Place {
        is_in_benchmark: false,
        parents: None,
    };
    let mut gathering = Gathering::default();
    gathering.compare_blocks(outlines, top);
    gathering.extras
}

/// What the longer list has more, if it has all of the shorter one in its order. Commas do not count.
fn inserted<'a>(shorter: &[&'a str], longer: &[&'a str]) -> Option<Vec<&'a str>> {
    let mut wanted = shorter.iter().filter(|token| **token != ",").peekable();
    let mut more = longer.to_vec();
    more.retain(|token| *token != "," && wanted.next_if_eq(&token).is_none());
    wanted.next().is_none().then_some(more)
}

/// The version that has more tokens, and those tokens.
fn insertion_between([one, other]: [Vec<&str>; 2]) -> Option<(usize, Vec<&str>)> {
    let in_first = inserted(&other, &one).map(|tokens| (0, tokens));
    in_first.or_else(|| inserted(&one, &other).map(|tokens| (1, tokens)))
}

fn opening<'a>(statement: &Statement<'a>) -> Vec<&'a str> {
    [&statement.marks[..], &statement.head].concat()
}

/// Whether two statements are versions of one.
fn are_twins(pair: [&Statement; 2]) -> bool {
    pair[0].head[0] == pair[1].head[0]
        && (insertion_between(pair.map(opening)).is_some()
            || insertion_between(pair.map(Statement::tokens)).is_some())
}

/// The positions of the statements that both blocks have, whole or edited, in order.
fn twins_in(blocks: [&[Statement]; 2]) -> Vec<[usize; 2]> {
    let mut twins = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, blocks[0], blocks[1]) {
        let (firsts, mut seconds) = (operation.old_range(), operation.new_range());
        if let DiffOp::Equal { .. } = operation {
            twins.extend(firsts.zip(seconds).map(<[usize; 2]>::from));
            continue;
        }
        for first in firsts {
            let own = &blocks[0][first];
            let has_same_head = |second: &usize| blocks[1][*second].head == own.head;
            let is_twin = |second: &usize| are_twins([own, &blocks[1][*second]]);
            let mut twins_of_own = seconds.clone().filter(is_twin);
            if let Some(second) = (twins_of_own.clone().find(has_same_head)).or(twins_of_own.next())
            {
                twins.push([first, second]);
                seconds.start = second + 1;
            }
        }
    }
    twins
}

impl<'a> Gathering<'a> {
    fn compare_blocks(&mut self, blocks: [&'a [Statement<'a>]; 2], place: Place<'a>) {
        let twins = twins_in(blocks);
        self.blocks += 1;
        for (side, block) in blocks.into_iter().enumerate() {
            let shared = Vec::from_iter(twins.iter().map(|twin| &block[twin[side]]));
            for (position, statement) in block.iter().enumerate() {
                let Err(before) = twins.binary_search_by_key(&position, |twin| twin[side]) else {
                    continue;
                };
                self.extras[side].statements.push(Surplus {
                    statement,
                    earlier: shared[..before].to_vec(),
                    later: shared[before..].to_vec(),
                    block: self.blocks,
                    is_in_benchmark: place.is_in_benchmark,
                    parent: place.parents.map(|parents| parents[side]),
                    position,
                });
            }
        }
        for [first, second] in twins {
            self.compare_twins([&blocks[0][first], &blocks[1][second]], place);
        }
    }

    fn compare_twins(&mut self, pair: [&'a Statement<'a>; 2], place: Place<'a>) {
        if pair[0] == pair[1] {
            return;
        }
        let of_opening = insertion_between(pair.map(opening));
        let of_whole = insertion_between(pair.map(Statement::tokens));
        // A list that has grown may be spread over lines in another way.
        let is_reflowed = is_import(pair[0]) || pair.iter().any(|twin| twin.inner.is_empty());
        let (insertion, has_block) = match (of_opening, of_whole) {
            (Some(_), Some(of_whole)) if is_reflowed => (Some(of_whole), false),
            (Some(of_opening), _) => (Some(of_opening), true),
            (None, of_whole) => (of_whole, false),
        };

        if let Some((side, tokens)) = insertion.filter(|(_, tokens)| !tokens.is_empty()) {
            let commas = |side: usize| {
                opening(pair[side])
                    .iter()
                    .filter(|token| **token == ",")
                    .count()
            };
            self.extras[side].insertions.push(Insertion {
                is_in_marks: pair[0].head == pair[1].head && pair[0].marks != pair[1].marks,
                adds_comma: commas(side) > commas(1 - side),
                tokens,
                into: pair[1 - side],
                is_in_benchmark: place.is_in_benchmark,
            });
        }
        if has_block {
            let within = Place {
                is_in_benchmark: place.is_in_benchmark || as_benchmark(pair[0]).is_some(),
                parents: Some(pair),
            };
            self.compare_blocks(pair.map(|twin| twin.inner.as_slice()), within);
        }
    }
}
