//! Reads the machine's noise between the rounds, and holds the next one for `--wait-quiet`.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use super::controls::Controls;
use super::error::StageResult;
use super::recorder::Recorder;
use crate::analysis::Disturbance;
use crate::host::noise::{HeadStart, Look};
use crate::model::{Event, GroupId, Noise, WatchedRounds};

/// The machine is looked at no more often. Its accounts are in steps of 10 ms.
const SHORTEST_STRETCH: Duration = Duration::from_millis(250);

/// Where a look is costly, as among thousands of processes, it gets one part in this many of the time.
const TIME_PER_LOOK: u32 = 200;
const LONGEST_INTERVAL: Duration = Duration::from_secs(2);

/// A stretch that was quiet on the whole, and is longer than this, says too little of the present.
const LONGEST_TELLING_STRETCH_MS: u64 = 1000;

/// The looks of one session.
#[derive(Default)]
pub struct NoiseWatch {
    latest: Option<Look>,
    head_start: Option<HeadStart>,
    /// The least that a look has taken. A busy machine only makes one take longer. The first does not
    /// count: were that one held up, a short run would end without any reading.
    cost: Option<Duration>,
    /// The rounds since the latest look.
    unread: Vec<(GroupId, RangeInclusive<u32>)>,
    /// When the latest round or wait ended.
    idle_since: Option<Instant>,
    /// The latest stretch was short, and quiet.
    is_known_quiet: bool,
}

impl NoiseWatch {
    /// For a session whose first round may be only moments away.
    pub fn with_head_start() -> Self {
        Self {
            head_start: HeadStart::begin(),
            ..Self::default()
        }
    }
    /// Gives the noise since the look before, if there was one.
    fn look(&mut self) -> Option<Noise> {
        let look = Look::take(self.head_start.take());
        let taken = look.at().elapsed();
        if self.latest.is_some() {
            self.cost = Some(self.cost.map_or(taken, |least| least.min(taken)));
        }
        let noise = self
            .latest
            .as_ref()
            .map(|earlier| look.noise_since(earlier));
        self.latest = Some(look);
        noise
    }

    fn until_next_look(&self) -> Duration {
        let Some(latest) = &self.latest else {
            return Duration::ZERO;
        };
        let for_cost = self.cost.unwrap_or_default() * TIME_PER_LOOK;
        let interval = for_cost.clamp(SHORTEST_STRETCH, LONGEST_INTERVAL);
        interval.saturating_sub(latest.at().elapsed())
    }

    /// Takes a look, and lays what it shows over the rounds since the last. Gives the noise if that disturbs.
    fn read(&mut self, recorder: &mut Recorder) -> StageResult<Option<Noise>> {
        let noise = self.look().unwrap_or_default();
        for (group, rounds) in self.unread.drain(..) {
            let watched = Box::new(WatchedRounds {
                first_round: *rounds.start(),
                last_round: *rounds.end(),
                noise: noise.clone(),
            });
            recorder.emit(Event::Noise { group, watched })?;
        }

        let cpus = recorder.state.environment.logical_cpu_count;
        let disturbance = Disturbance::of(&noise, cpus);
        self.is_known_quiet =
            disturbance.is_none() && noise.milliseconds <= LONGEST_TELLING_STRETCH_MS;
        Ok(disturbance.map(|disturbance| disturbance.noise))
    }

    /// Begins a new stretch if other work has come between the rounds, and waits for quiet if that is asked for.
    pub fn before_round(&mut self, recorder: &mut Recorder, controls: &Controls) -> StageResult {
        // What happened during a build or at a gate must not be laid over any round.
        let follows_break = self
            .idle_since
            .is_none_or(|since| since.elapsed() >= SHORTEST_STRETCH);
        if follows_break {
            self.unread.clear();
            self.is_known_quiet = false;
            self.look();
        }

        let state = &recorder.state;
        let allowed_ms = (state.request.wait_quiet.unwrap_or(0.0) * 1e3) as u64;
        let left_ms = allowed_ms.saturating_sub(state.holds.in_session_ms);
        if left_ms > 0 && !self.is_known_quiet {
            self.wait_for_quiet(recorder, controls, Duration::from_millis(left_ms))?;
        }
        Ok(())
    }

    fn wait_for_quiet(
        &mut self,
        recorder: &mut Recorder,
        controls: &Controls,
        patience: Duration,
    ) -> StageResult {
        let began = controls.clock.now();
        let mut was_busy = false;
        let is_quiet = loop {
            let left = patience.saturating_sub(controls.clock.since(began));
            let until_look = self.until_next_look();
            if was_busy && left < until_look {
                controls.sleep(left)?;
                break false;
            }
            controls.sleep(until_look)?;
            let Some(noise) = self.read(recorder)? else {
                break true;
            };
            if !was_busy {
                // Unlike what follows, this reaches `status` and a replay.
                let on = "waiting for a quiet machine".to_owned();
                recorder.emit(Event::Working { on })?;
            }
            was_busy = true;
            recorder.emit(Event::Holding(Box::new(noise)))?;
        };
        self.is_known_quiet = true;
        self.idle_since = Some(Instant::now());

        // To find the machine quiet at the first look is no wait for it.
        let held = if was_busy {
            controls.clock.since(began).min(patience)
        } else {
            Duration::ZERO
        };
        let held = if is_quiet { held } else { patience };
        Ok(recorder.emit(Event::Held {
            milliseconds: held.as_millis() as u64,
            is_quiet,
        })?)
    }

    pub fn after_rounds(
        &mut self,
        recorder: &mut Recorder,
        group: GroupId,
        played: RangeInclusive<u32>,
    ) -> StageResult {
        match self.unread.last_mut() {
            Some((latest, rounds)) if *latest == group && rounds.end() + 1 == *played.start() => {
                *rounds = *rounds.start()..=*played.end();
            }
            _ => {
                // Rounds that are played again take the place of the earlier ones.
                self.unread.retain(|(earlier, _)| *earlier != group);
                self.unread.push((group, played));
            }
        }
        if self.until_next_look().is_zero() {
            self.read(recorder)?;
        }
        self.idle_since = Some(Instant::now());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_later_look_than_the_first_spaces_out_the_next() {
        let mut watch = NoiseWatch::default();
        assert!(watch.look().is_none());
        assert_eq!(watch.cost, None);
        assert!(watch.until_next_look() <= SHORTEST_STRETCH);

        assert!(watch.look().is_some());
        assert!(watch.cost.is_some());
    }
}
