//! A journal in memory, and the places in it at which a replay stops.
//!
//! A position in a recording is the number of its records that have been applied.

use crate::model::{Event, Record, RunState};

/// A journal in memory, and the state at its end. Every record has been applied to that without an error.
#[derive(Default)]
pub struct Recording {
    pub records: Vec<Record>,
    pub state: RunState,
    /// The run is still going, so more may be written to its journal.
    pub live: bool,
}

/// How far one move through a recording goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Stride {
    /// To the end of a round, or to where a step would stop if that comes first.
    Round,
    /// To a gate, or to a finished case.
    Step,
}

impl Recording {
    /// Whether the screen at this position is that of a gate which is about to be decided.
    pub(super) fn is_at_gate(&self, position: usize) -> bool {
        let next = self.records.get(position);
        next.is_some_and(|record| matches!(record.event, Event::Decided { .. }))
    }

    fn is_stop(&self, position: usize, stride: Stride) -> bool {
        if position == self.records.len() || self.is_at_gate(position) {
            return true;
        }
        let Some(latest) = self.records[..position].last() else {
            return false;
        };

        match &latest.event {
            Event::GroupFinished { .. } => true,
            Event::Sample(sample) if stride == Stride::Round => {
                self.is_round_over(sample.round, position)
            }
            _ => false,
        }
    }

    /// The last round of a group has no stop of its own, because the end of the group is one.
    fn is_round_over(&self, round: u32, position: usize) -> bool {
        for record in &self.records[position..] {
            match &record.event {
                Event::Sample(next) => return next.round != round,
                Event::GroupFinished { .. } => return false,
                _ => {}
            }
        }
        true
    }

    pub(super) fn first_stop(&self) -> usize {
        self.stop_after(0, Stride::Round)
    }

    pub(super) fn stop_after(&self, position: usize, stride: Stride) -> usize {
        let end = self.records.len();
        (position + 1..end)
            .find(|later| self.is_stop(*later, stride))
            .unwrap_or(end)
    }

    pub(super) fn stop_before(&self, position: usize, stride: Stride) -> usize {
        (1..position)
            .rfind(|earlier| self.is_stop(*earlier, stride))
            .unwrap_or_else(|| self.first_stop())
    }

    /// The next position at which a stage is about to end.
    pub(super) fn end_of_stage(&self, position: usize) -> usize {
        let end = self.records.len();
        (position + 1..end)
            .find(|later| matches!(self.records[*later].event, Event::StageEnded { .. }))
            .unwrap_or(end)
    }
}
