//! Which rounds a journal holds. It is read by the rules of `docs/bundle.md`, and with none of benchgate's code.

use std::collections::BTreeSet;

use serde::Deserialize;

/// The shape of `suite.toml`. Each case is a group, and each of its tools a cell.
const CASES: usize = 2;
const TOOLS: usize = 2;
pub const CELLS: usize = CASES * TOOLS;
pub const ROUNDS: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Round {
    /// Its position, from 0.
    pub case: usize,
    /// From 1.
    pub number: usize,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Started,
    GroupStarted {
        group: usize,
        kept_rounds: usize,
    },
    Sample {
        cell: usize,
        round: usize,
    },
    #[serde(other)]
    Other,
}

#[derive(Default)]
pub struct Journal {
    pub has_begun: bool,
    /// For each cell, the number of each round that counts, in the order of writing.
    pub rounds: [Vec<usize>; CELLS],
}

impl Journal {
    /// Passes over a line that the cut tore. Any worse damage shows when `resume` refuses the journal.
    pub fn read(text: &str) -> Self {
        let mut journal = Self::default();
        for event in text
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
        {
            match event {
                Event::Started => journal.has_begun = true,
                Event::GroupStarted { group, kept_rounds } => {
                    for rounds in &mut journal.rounds[group * TOOLS..][..TOOLS] {
                        rounds.retain(|number| *number <= kept_rounds);
                    }
                }
                Event::Sample { cell, round } => journal.rounds[cell].push(round),
                Event::Other => {}
            }
        }
        journal
    }

    fn holds(&self, round: Round) -> bool {
        self.rounds[round.case * TOOLS..][..TOOLS]
            .iter()
            .all(|rounds| rounds.contains(&round.number))
    }

    pub fn lacks(&self, rounds: &BTreeSet<Round>) -> Vec<Round> {
        rounds
            .iter()
            .copied()
            .filter(|round| !self.holds(*round))
            .collect()
    }

    pub fn holds_each_round_once(&self) -> bool {
        self.rounds
            .iter()
            .all(|rounds| rounds.iter().copied().eq(1..=ROUNDS))
    }
}
