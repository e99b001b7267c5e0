//! Wakes the samplers that sleep within a service, for as long as one command runs.
//!
//! A sampler shows itself by a file `PID.dormant`, and has `PID.awake` while it samples. It does that while there is a file `request`.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

/// A sampler that takes longer to answer is done without.
const LONGEST_ANSWER: Duration = Duration::from_secs(3);
const LOOKING_INTERVAL: Duration = Duration::from_millis(1);

/// A standing request for samples.
pub struct Request<'a> {
    folder: &'a Path,
    service: &'a [i32],
}

impl<'a> Request<'a> {
    pub fn make(folder: &'a Path, service: &'a [i32]) -> io::Result<Self> {
        File::create(folder.join("request"))?;
        let request = Self { folder, service };
        request.wait_for_all(|pid| !request.has(pid, "dormant") || request.has(pid, "awake"));
        Ok(request)
    }

    /// Returns once the samplers have written what they saw.
    pub fn withdraw(self) -> io::Result<()> {
        fs::remove_file(self.folder.join("request"))?;

        self.wait_for_all(|pid| !self.has(pid, "awake"));
        Ok(())
    }

    fn has(&self, pid: i32, ending: &str) -> bool {
        self.folder.join(format!("{pid}.{ending}")).exists()
    }

    fn wait_for_all(&self, has_answered: impl Fn(i32) -> bool) {
        let began = Instant::now();
        while !self.service.iter().all(|pid| has_answered(*pid)) && began.elapsed() < LONGEST_ANSWER
        {
            std::thread::sleep(LOOKING_INTERVAL);
        }
    }
}
