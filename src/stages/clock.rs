//! The time for which a session has been running. It stands still while the process is suspended,
//! as by Ctrl-Z.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

struct Reading {
    /// The running time up to the latest suspension.
    earlier: Duration,
    /// When the clock last went on. There is none during a suspension.
    running_since: Option<Instant>,
    suspensions: u64,
}

/// A stopwatch that starts when it is made. Its copies all show the same time.
#[derive(Clone)]
pub struct Clock(Arc<Mutex<Reading>>);

impl Default for Clock {
    fn default() -> Self {
        let reading = Reading {
            earlier: Duration::ZERO,
            running_since: Some(Instant::now()),
            suspensions: 0,
        };
        Self(Arc::new(Mutex::new(reading)))
    }
}

impl Clock {
    fn reading(&self) -> MutexGuard<'_, Reading> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The running time so far.
    pub fn now(&self) -> Duration {
        let reading = self.reading();
        match reading.running_since {
            Some(since) => reading.earlier + since.elapsed(),
            None => reading.earlier,
        }
    }

    /// The running time since [`Self::now`] gave this.
    pub fn since(&self, start: Duration) -> Duration {
        self.now().saturating_sub(start)
    }

    pub fn suspend(&self) {
        let mut reading = self.reading();
        if let Some(since) = reading.running_since.take() {
            reading.earlier += since.elapsed();
            reading.suspensions += 1;
        }
    }

    pub fn go_on(&self) {
        let mut reading = self.reading();
        if reading.running_since.is_none() {
            reading.running_since = Some(Instant::now());
        }
    }

    /// Gives a test of whether the process has been suspended at any time since this call.
    pub fn watch_for_suspension(&self) -> impl Fn() -> bool + use<> {
        let clock = self.clone();
        let reading = self.reading();
        let was_suspended = reading.running_since.is_none();
        let earlier_suspensions = reading.suspensions;

        move || was_suspended || clock.reading().suspensions != earlier_suspensions
    }
}
