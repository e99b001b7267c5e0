//! The loop of the live dashboard, paced so that it takes next to nothing from the commands being timed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use super::dashboard::{Dashboard, WatchOptions};
use super::inbox::drain;
use super::view::Screen;
use super::{Console, Instruct};
use crate::model::{EndCause, Feed, Inconsistent, Instruction, Phase, panic_words};

const FRAME_INTERVAL: Duration = Duration::from_millis(250);
/// Drawing gets one part in this many of a core.
const REST_PER_WORK: u32 = 50;
/// Under a kilobyte a second.
const REST_PER_BYTE: Duration = Duration::from_micros(1200);
/// A frame that was only held up by a busy machine must not freeze the screen.
const LONGEST_REST: Duration = Duration::from_secs(4);

/// How long to leave the screen alone after a frame that took this time and this many bytes.
pub fn rest_after(work: Duration, bytes: usize) -> Duration {
    (work * REST_PER_WORK)
        .max(REST_PER_BYTE * bytes as u32)
        .clamp(FRAME_INTERVAL, LONGEST_REST)
}

/// How long to sleep after a look that found so many events of so long a time. While they come more slowly than
/// frames may, they are drawn with the clock's next second, since waking up has a cost too.
fn until_next_look(events: u32, since_last: Duration, now: u64) -> Duration {
    let is_lively = since_last < FRAME_INTERVAL * events + FRAME_INTERVAL / 2;
    if is_lively {
        FRAME_INTERVAL
    } else {
        Duration::from_millis(1000 - now % 1000)
    }
}

/// The run's own time, carried on between its events.
struct Clock {
    reading: u64,
    since: Instant,
}

impl Clock {
    fn now(&mut self, latest_event: u64) -> u64 {
        let now = self
            .reading
            .saturating_add(self.since.elapsed().as_millis() as u64);
        if latest_event > now {
            *self = Self {
                reading: latest_event,
                since: Instant::now(),
            };
        }
        now.max(latest_event)
    }
}

impl Console {
    /// Shows a run and takes the operator's keys, until the feed has closed and the results are left.
    pub fn watch(&mut self, mut feed: Feed, instruct: Instruct, options: WatchOptions) {
        let failure = match catch_unwind(AssertUnwindSafe(|| {
            self.follow(&mut feed, &instruct, options)
        })) {
            Ok(Ok(())) => return,
            Ok(Err(error)) => format!("it got an event that it cannot use: {error}"),
            Err(panic) => panic_words(&*panic),
        };
        self.last_words = format!("The dashboard failed: {failure}. Resume with --plain.\n");
        instruct(Instruction::ViewFailed);
    }

    fn follow(
        &mut self,
        feed: &mut Feed,
        instruct: &Instruct,
        options: WatchOptions,
    ) -> Result<(), Inconsistent> {
        let mut dashboard = Dashboard::new(options);
        let mut clock = Clock {
            reading: 0,
            since: Instant::now(),
        };
        let (mut next_frame, mut changed, mut drawn, mut drawn_second) =
            (Instant::now() + FRAME_INTERVAL, false, None, 0);
        let mut last_look = Instant::now();
        self.stale = false;
        loop {
            let (mut applied, mut events) = (Ok(()), 0);
            let open = drain(feed, |record| {
                (changed, events) = (true, events + 1);
                applied =
                    std::mem::replace(&mut applied, Ok(())).and_then(|()| dashboard.apply(&record));
            });
            applied?;
            let state = &dashboard.state;
            let finished = state
                .ending
                .as_ref()
                .is_some_and(|ending| ending.cause == EndCause::Finished);
            let stays =
                options.stay_for_results && finished && !dashboard.left && !self.is_dismissed();
            if self.gone {
                instruct(Instruction::OperatorGone);
            }
            if self.gone || !(open || stays) {
                return Ok(());
            }

            let (start, now) = (Instant::now(), clock.now(state.now));
            let place = Some((Screen::of(state), state.gates_opened, state.paused));
            let at_work = matches!(Screen::of(state), Screen::Live(_));
            // A gate that decides itself, and the moment between two screens, would only flicker.
            let fleeting = state.phase == Phase::Preparing || dashboard.is_at_automatic_gate();
            let arrived = place != drawn && !fleeting;
            let due = start >= next_frame && (changed || (at_work && now / 1000 != drawn_second));
            let is_worth_showing =
                !state.stages.is_empty() && (state.phase != Phase::Ended || stays);
            let prompted = self.stale || arrived;
            self.stale = is_worth_showing && (prompted || due);
            if let Some(bytes) = self.refresh(|room| dashboard.page(now, room)) {
                dashboard.shown(Instant::now());
                next_frame = start + rest_after(start.elapsed(), if prompted { 0 } else { bytes });
                (changed, drawn, drawn_second) = (false, place, now / 1000);
            }

            let next_look = next_frame.max(start + until_next_look(events, start - last_look, now));
            let tick = (at_work || changed).then_some(next_look);
            last_look = start;
            let presses = self.wait(
                Some(&feed.wake),
                tick.into_iter().chain(dashboard.deadline()).min(),
            );
            presses
                .iter()
                .flat_map(|press| dashboard.press(press))
                .for_each(instruct.as_ref());
            if let Some(instruction) = dashboard.due(Instant::now()) {
                instruct(instruction);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_costly_or_large_frame_earns_a_longer_rest() {
        assert_eq!(
            rest_after(Duration::from_millis(1), 40),
            Duration::from_millis(250)
        );
        assert_eq!(
            rest_after(Duration::from_millis(20), 40),
            Duration::from_secs(1)
        );
        assert!(rest_after(Duration::ZERO, 2000) > Duration::from_secs(2));
    }

    #[test]
    fn a_quiet_run_is_looked_at_once_a_second() {
        let after =
            |events, since| until_next_look(events, Duration::from_millis(since), 5300).as_millis();
        assert_eq!(
            [after(0, 250), after(2, 1000), after(1, 251), after(4, 1001)],
            [700, 700, 250, 250]
        );
    }
}
