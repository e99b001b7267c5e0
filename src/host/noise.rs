//! Looks at what else the machine is doing. The noise of a stretch of time is the difference of two looks.

mod census;
#[cfg_attr(not(target_os = "linux"), path = "noise/elsewhere.rs")]
mod linux;
mod totals;

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use self::census::Census;
use self::linux as system;
use self::totals::Totals;
use crate::model::Noise;

/// The kernel tells its busy time by sampling, so a remainder below this many CPUs may be none.
const LEAST_UNSEEN: f64 = 0.25;
/// The error of that sampling grows with the work that is done.
const ERROR_OF_BUSY_TIME: f64 = 0.1;

/// A process's account is in steps of this length, so a list that is no older is as good as a new one.
const LONGEST_HEAD_START: Duration = Duration::from_millis(10);

/// The machine's accounts at one moment.
pub struct Look {
    at: Instant,
    census: Census,
    totals: Totals,
}

/// The costly part of a look, taken beside other work for one that may soon follow.
pub struct HeadStart {
    began: Instant,
    census: JoinHandle<Census>,
}

impl HeadStart {
    /// There is none where no thread can be had.
    pub fn begin() -> Option<Self> {
        Some(Self {
            began: Instant::now(),
            census: std::thread::Builder::new().spawn(system::census).ok()?,
        })
    }

    fn census_if_fresh(self) -> Option<Census> {
        let census = self.census.join().ok()?;
        (self.began.elapsed() <= LONGEST_HEAD_START).then_some(census)
    }
}

impl Look {
    pub fn take(head_start: Option<HeadStart>) -> Self {
        Self {
            at: Instant::now(),
            totals: system::totals(),
            census: head_start
                .and_then(HeadStart::census_if_fresh)
                .unwrap_or_else(system::census),
        }
    }

    pub fn at(&self) -> Instant {
        self.at
    }

    pub fn noise_since(&self, earlier: &Self) -> Noise {
        let mut noise = self.totals.since(&earlier.totals);
        noise.milliseconds = (self.at - earlier.at).as_millis() as u64;
        noise.megahertz = self
            .totals
            .busiest_cpu_since(&earlier.totals)
            .and_then(system::megahertz);

        let work = self.census.work_since(&earlier.census, std::process::id());
        for (name, milliseconds) in work.of_others {
            noise.others_ms += milliseconds;
            noise.blame(name, milliseconds);
        }
        if let Some(busy_ms) = self.totals.busy_ms_since(&earlier.totals) {
            let error_ms = (busy_ms as f64 * ERROR_OF_BUSY_TIME) as u64;
            // A parent that has only just adopted a process gets the time of its whole life.
            noise.others_ms = noise.others_ms.min(busy_ms + error_ms);

            let unseen_ms = busy_ms.saturating_sub(work.own_ms + work.kernel_ms + noise.others_ms);
            if noise.share_of(unseen_ms.saturating_sub(error_ms)) >= LEAST_UNSEEN {
                noise.unseen_ms = unseen_ms;
                noise.others_ms += unseen_ms;
            }
        }
        noise.keep_greatest();
        noise
    }
}
