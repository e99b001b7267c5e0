//! The two channels between the engine and a view: events one way, instructions the other.

use std::sync::{Arc, Mutex};

use tokio::sync::{Notify, mpsc};

use super::event::{Decision, Record};
use super::ids::StageId;
use super::request::Selection;

#[derive(Clone, Debug, PartialEq)]
pub enum Instruction {
    /// `opening` counts the gates opened so far, so that a late answer never decides a later gate.
    Answer {
        opening: u64,
        decision: Decision,
        selection: Option<Selection>,
    },
    /// It ends now, as skipped.
    SkipStage(StageId),
    /// It ends now, and its gate opens again.
    StopStage(StageId),
    /// Between two rounds.
    Pause(bool),
    /// A second one skips the grace period.
    Abort,
    /// Nobody is there to answer any more.
    OperatorGone,
    /// The view panicked.
    ViewFailed,
}

/// A view's end of the events. It closes once the engine has written every file and let go of its locks.
///
/// Waking for each sample would take a core from the command being timed. So a view never waits on `events`: it
/// waits on `wake`, which only rare events and the closing signal, or on its own timer, and then takes what has come.
pub struct Feed {
    pub events: mpsc::UnboundedReceiver<Record>,
    pub wake: Arc<Notify>,
    /// Held while events are taken, and while those are published that must be seen together.
    pub batch: Arc<Mutex<()>>,
}

pub struct Publisher {
    events: Option<mpsc::UnboundedSender<Record>>,
    wake: Arc<Notify>,
    batch: Arc<Mutex<()>>,
}

pub fn feed() -> (Publisher, Feed) {
    let ((sender, events), wake, batch) = (
        mpsc::unbounded_channel(),
        Arc::new(Notify::new()),
        Arc::default(),
    );
    (
        Publisher {
            events: Some(sender),
            wake: wake.clone(),
            batch: Arc::clone(&batch),
        },
        Feed {
            events,
            wake,
            batch,
        },
    )
}

impl Publisher {
    /// A view sees all that `publish_all` publishes or none of it, so it never takes an old gate for an open one.
    pub fn together<T>(&self, publish_all: impl FnOnce() -> T) -> T {
        let _batch = self.batch.lock();
        publish_all()
    }

    pub fn publish(&self, record: Record) {
        let is_rare = !record.event.is_frequent();
        // A run goes on without its view.
        if self
            .events
            .as_ref()
            .is_some_and(|events| events.send(record).is_ok())
            && is_rare
        {
            self.wake.notify_one();
        }
    }
}

impl Drop for Publisher {
    fn drop(&mut self) {
        self.events = None;
        self.wake.notify_one();
    }
}
