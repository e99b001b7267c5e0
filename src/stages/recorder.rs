//! The one way in which the engine's state changes: into the journal, then the fold, then the view.

use std::time::Duration;

use anyhow::Result;

use super::clock::Clock;
use crate::bundle::journal::Writer;
use crate::model::{Event, Progress, Publisher, Record, RunState, Secrets};

pub struct Recorder {
    pub journal: Writer,
    pub state: RunState,
    pub publisher: Publisher,
    /// No event holds one of these once it has passed here.
    secrets: Secrets,
    clock: Clock,
    began: Duration,
    /// The running time of the earlier sessions.
    earlier: u64,
}

impl Recorder {
    pub fn new(
        journal: Writer,
        state: RunState,
        publisher: Publisher,
        secrets: Secrets,
        clock: Clock,
    ) -> Self {
        Self {
            journal,
            earlier: state.now,
            state,
            publisher,
            secrets,
            began: clock.now(),
            clock,
        }
    }

    /// Writes and applies an event that no view has seen yet.
    pub fn record(&mut self, event: Event) -> Result<Record> {
        let record = self.stamp(event);
        if record.event.is_journaled() {
            self.journal.append(&record)?;
        }
        self.state.apply(&record)?;
        Ok(record)
    }

    pub fn emit(&mut self, event: Event) -> Result<()> {
        let record = self.record(event)?;
        self.publisher.publish(record);
        Ok(())
    }

    /// Only the view learns of it, so nothing can fail.
    pub fn show(&mut self, progress: Progress) {
        self.publisher
            .publish(self.stamp(Event::Progressed(progress)));
    }

    /// The same for a line of a build's output.
    pub fn quote(&mut self, line: &str) {
        self.publisher
            .publish(self.stamp(Event::Said { line: line.into() }));
    }

    /// For teardown, which must go on and be seen even when the disk is full.
    pub fn emit_anyway(&mut self, event: Event) -> Result<()> {
        let record = self.stamp(event);
        let written = self.journal.append(&record);
        self.state.apply(&record)?;
        self.publisher.publish(record);
        written
    }

    fn stamp(&self, mut event: Event) -> Record {
        event.scrub(&self.secrets);
        Record {
            event,
            at: self
                .earlier
                .saturating_add(self.clock.since(self.began).as_millis() as u64),
        }
    }
}
