//! What a cell's rounds say of its conduct. It is kept up as they come, so that no look at it reads them all.

use std::collections::BTreeMap;

use super::event::Sample;

/// The sums over the timed runs of one cell.
#[derive(Clone, Debug, Default)]
pub struct RoundTally {
    /// How many runs had each exit code other than 0.
    pub exit_codes: BTreeMap<i32, usize>,
    /// The bytes of its smallest output.
    pub least_output: Option<u64>,
    /// The rounds in which it left processes, which were ended.
    pub leaving_rounds: Vec<u32>,
    /// Who ran just before it, in each round.
    pub predecessors: Vec<Predecessor>,
}

/// Whose run came just before a timed one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Predecessor {
    /// The same cell's, by itself or in a duet.
    Itself,
    Another,
    /// It was the first of its session.
    Unknown,
}

impl RoundTally {
    pub(super) fn add(&mut self, sample: &Sample, predecessor: Predecessor) {
        self.predecessors.push(predecessor);
        if let Some(bytes) = sample.output_bytes.map(u64::from) {
            self.least_output = Some(self.least_output.map_or(bytes, |least| least.min(bytes)));
        }

        let Some(extra) = &sample.extra else {
            return;
        };
        if let Some(code) = extra.exit_code {
            *self.exit_codes.entry(code).or_default() += 1;
        }
        if extra.left_processes {
            self.leaving_rounds.push(sample.round);
        }
    }

    /// Forgets the rounds past this one. The codes and the sizes are those of the rounds that are kept.
    pub(super) fn keep_rounds(&mut self, rounds: u32, codes: &[(u32, i32)], output_bytes: &[f64]) {
        self.predecessors.truncate(rounds as usize);
        self.leaving_rounds.retain(|round| *round <= rounds);

        let sizes = output_bytes.iter().filter(|bytes| bytes.is_finite());
        self.least_output = sizes.map(|bytes| *bytes as u64).min();

        self.exit_codes.clear();
        for (_, code) in codes {
            *self.exit_codes.entry(*code).or_default() += 1;
        }
    }
}
