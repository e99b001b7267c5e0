//! The loop of a replay, which also follows a run that is still going.

use std::time::{Duration, Instant};

use super::console::Console;
use super::inbox::earlier;
use super::player::Player;
use super::recording::Recording;
use super::watch::rest_after;

const PLAYING_INTERVAL: Duration = Duration::from_millis(100);
/// The journal is read no more often, because the run that is followed may be on this machine, being timed.
const FOLLOWING_INTERVAL: Duration = Duration::from_millis(500);

impl Console {
    /// Shows a recording until the reader leaves. While it is live, `read_on` is asked to bring it up to date.
    pub fn replay<E>(
        &mut self,
        recording: &mut Recording,
        mut read_on: impl FnMut(&mut Recording) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut player = Player::new();
        let mut next_reading = Instant::now() + FOLLOWING_INTERVAL;
        let mut last_advance = Instant::now();
        self.is_stale = true;

        while !player.is_left && !self.is_dismissed() {
            let start = Instant::now();
            let was_drawn = self.refresh(|room| player.page(recording, room)).is_some();
            // Each reading may bring a frame, so a costly frame puts off the next reading.
            if was_drawn && player.is_at_end() {
                next_reading = next_reading.max(start + rest_after(start.elapsed(), 0));
            }

            let next_advance = last_advance + PLAYING_INTERVAL;
            let mut deadline = None;
            if player.is_playing() {
                deadline = Some(next_advance);
            }
            if recording.live {
                deadline = earlier(deadline, Some(next_reading));
            }
            let presses = self.wait(None, deadline);

            let now = Instant::now();
            if !player.is_playing() {
                // One of the keys may start it, and then it plays from now.
                last_advance = now;
            } else if next_advance <= now {
                player.advance(now - last_advance, recording);
                last_advance = now;
                self.is_stale = true;
            }
            for press in &presses {
                player.press(press, recording);
            }

            if recording.live && next_reading <= Instant::now() {
                let known_records = recording.records.len();
                read_on(recording)?;
                if recording.records.len() != known_records || !recording.live {
                    self.is_stale = true;
                }
                next_reading = Instant::now() + FOLLOWING_INTERVAL;
            }
        }
        Ok(())
    }
}
