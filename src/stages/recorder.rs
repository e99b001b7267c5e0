//! The one way in which the engine's state changes: into the journal, then the fold, then the view.

use std::time::Duration;

use anyhow::Result;

use super::clock::Clock;
use crate::bundle::journal::Writer;
use crate::model::{Event, Progress, Publisher, Record, RunState, Secrets};

/// The journal of a run, the state that its events fold to, and the way to the view.
pub struct Recorder {
    pub journal: Writer,
    pub state: RunState,
    pub publisher: Publisher,
    /// No event holds one of these once it has passed here.
    secrets: Secrets,
    clock: Clock,
    /// What the clock showed when this session began.
    began: Duration,
    /// The running time of the earlier sessions, in milliseconds.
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
        if let Event::Settled { plan } = &record.event
            && plan
                .bisection
                .as_ref()
                .is_some_and(|search| search.gap.is_some())
            && self.state.search.end.is_none()
        {
            // The plan grows with each commit, so the journal would grow as the square of a search.
            let changes = self.state.plan.amendments_to(plan)?;
            let event = Event::Amended { changes };
            self.journal.append(&Record { event, ..record })?;
        } else if record.event.is_journaled() {
            self.journal.append(&record)?;
        }
        self.state.apply(&record)?;
        Ok(record)
    }

    /// Writes and applies an event, and then gives it to the view.
    pub fn emit(&mut self, event: Event) -> Result<()> {
        let record = self.record(event)?;
        self.publisher.publish(record);
        Ok(())
    }

    /// Applies and shows the runs that the launcher has added to the journal, and counts them.
    pub fn catch_up(&mut self) -> Result<usize> {
        let records = self.journal.take_over()?;
        let count = records.len();
        for record in records {
            self.state.apply(&record)?;
            self.publisher.publish(record);
        }
        Ok(count)
    }

    /// That of all the bundle's sessions.
    pub fn running_time(&self) -> Duration {
        let by_clock =
            Duration::from_millis(self.earlier).saturating_add(self.clock.since(self.began));
        // The launcher's clock goes on during a stop.
        by_clock.max(Duration::from_millis(self.state.now))
    }

    /// Shows how far the work on files has come. Only the view learns of it, so nothing can fail.
    pub fn show(&mut self, progress: Progress) {
        self.publisher
            .publish(self.stamp(Event::Progressed(progress)));
    }

    /// Shows a line of a build's output. Only the view learns of it, so nothing can fail.
    pub fn quote(&mut self, line: &str) {
        self.publisher
            .publish(self.stamp(Event::Said { line: line.into() }));
    }

    /// Emits an event even if the journal cannot take it, because teardown must go on and be seen
    /// when the disk is full.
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
                .running_time()
                .as_millis()
                .try_into()
                .unwrap_or(u64::MAX),
        }
    }
}
