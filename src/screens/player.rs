//! Replay: the screens of a run at any point of its journal.

use std::time::{Duration, Instant};

use ratatui::layout::Constraint;

use super::Console;
use super::body::{Body, cells};
use super::charts::track;
use super::help::Setting;
use super::keys::{Action, Press};
use super::lines::{Line, line};
use super::look::{FOCUS, PLAIN, style_of};
use super::page::{Page, Room};
use super::view::{Screen, View};
use super::watch::rest_after;
use crate::display::Tone;
use crate::model::{
    Decider, Decision, Event, Gate, Phase, Record, RunState, format_clock, trimmed,
};

const PLAYING_INTERVAL: Duration = Duration::from_millis(100);
/// The run that is followed may be on this machine, being timed.
const FOLLOWING_INTERVAL: Duration = Duration::from_millis(500);
/// Playing rests this long at a gate, and never longer between two events. In the run's milliseconds.
const LONGEST_WAIT: f64 = 1500.0;
const SPEEDS: (f64, f64) = (0.25, 1024.0);

/// A journal in memory, and the state at its end. Every record has been applied to that without an error.
#[derive(Default)]
pub struct Recording {
    pub records: Vec<Record>,
    pub state: RunState,
    /// More may be written to it.
    pub live: bool,
}

/// Where a move through the journal stops. Each also stops where those after it do.
#[derive(Clone, Copy, PartialEq)]
enum Stride {
    Round,
    /// A gate, or a finished case.
    Step,
}

impl Recording {
    /// Whether the screen after this many records is one to stop at.
    fn is_stop(&self, position: usize, stride: Stride) -> bool {
        let (before, after) = self.records.split_at(position);
        match (
            before.last().map(|record| &record.event),
            after.first().map(|record| &record.event),
        ) {
            (_, None | Some(Event::Decided { .. })) | (Some(Event::GroupFinished { .. }), _) => {
                true
            }
            (Some(Event::Sample(sample)), _) if stride == Stride::Round => {
                let ends_round = |record: &Record| match &record.event {
                    Event::Sample(next) => Some(next.round != sample.round),
                    Event::GroupFinished { .. } => Some(false),
                    _ => None,
                };
                after.iter().find_map(ends_round).unwrap_or(true)
            }
            _ => false,
        }
    }

    fn first_stop(&self) -> usize {
        self.stop_after(0, Stride::Round)
    }

    fn stop_after(&self, position: usize, stride: Stride) -> usize {
        (position + 1..self.records.len())
            .find(|later| self.is_stop(*later, stride))
            .unwrap_or(self.records.len())
    }

    fn stop_before(&self, position: usize, stride: Stride) -> usize {
        (1..position)
            .rfind(|earlier| self.is_stop(*earlier, stride))
            .unwrap_or(self.first_stop())
    }

    fn end_of_stage(&self, position: usize) -> usize {
        let ends = |later: &usize| matches!(self.records[*later].event, Event::StageEnded { .. });
        (position + 1..self.records.len())
            .find(ends)
            .unwrap_or(self.records.len())
    }
}

pub struct Player {
    view: View,
    /// How many records are applied, and their state. At the end there is none: the recording's own is shown.
    past: Option<(usize, RunState)>,
    /// While it plays: the running time that has been reached.
    playhead: Option<f64>,
    speed: f64,
    pub left: bool,
}

impl Player {
    pub fn new() -> Self {
        Self {
            view: View::new(Setting::Replay),
            past: None,
            playhead: None,
            speed: 1.0,
            left: false,
        }
    }

    fn position(&self, recording: &Recording) -> usize {
        self.past
            .as_ref()
            .map_or(recording.records.len(), |(position, _)| *position)
    }

    fn seek(&mut self, position: usize, recording: &Recording) {
        let earlier = self.past.take().filter(|(applied, _)| *applied <= position);
        if position >= recording.records.len() {
            self.playhead = None;
            return;
        }
        let (applied, mut state) = earlier.unwrap_or_default();
        let sound = recording.records[applied..position]
            .iter()
            .all(|record| state.apply(record).is_ok());
        self.past = sound.then_some((position, state));
    }

    pub fn press(&mut self, press: &Press, recording: &Recording) {
        let state = self
            .past
            .as_ref()
            .map_or(&recording.state, |(_, state)| state);
        self.view.follow(state);
        let (false, Some(action)) = (self.view.take(press, state), press.action()) else {
            return;
        };
        let position = self.position(recording);
        let destination = match action {
            Action::Enter if self.past.is_none() && Screen::of(state).has_table() => {
                return self.view.toggle_details(state);
            }
            Action::Yes | Action::Enter => recording.stop_after(position, Stride::Step),
            Action::Back => recording.stop_before(position, Stride::Step),
            Action::Right => recording.stop_after(position, Stride::Round),
            Action::Left => recording.stop_before(position, Stride::Round),
            Action::Skip => recording.end_of_stage(position),
            Action::First => recording.first_stop(),
            Action::Last => recording.records.len(),
            other => return self.control(other, recording),
        };
        self.playhead = None;
        self.seek(destination, recording);
    }

    fn control(&mut self, action: Action, recording: &Recording) {
        match action {
            Action::Quit => self.left = true,
            Action::Faster => self.speed = (self.speed * 2.0).min(SPEEDS.1),
            Action::Slower => self.speed = (self.speed / 2.0).max(SPEEDS.0),
            Action::Space | Action::Pause if self.playhead.is_some() => self.playhead = None,
            Action::Space | Action::Pause => {
                if self.past.is_none() {
                    self.seek(recording.first_stop(), recording);
                }
                self.rest(recording);
            }
            _ => {}
        }
    }

    /// Sets the playhead so that a gate stays long enough to be read, however long its answer took.
    fn rest(&mut self, recording: &Recording) {
        self.playhead =
            self.past
                .as_ref()
                .map(|(position, state)| match &recording.records[*position] {
                    Record {
                        event: Event::Decided { .. },
                        at,
                    } => *at as f64 - LONGEST_WAIT,
                    next => (state.now as f64).max(next.at as f64 - LONGEST_WAIT),
                });
    }

    pub fn advance(&mut self, elapsed: Duration, recording: &Recording) {
        let Some(playhead) = self
            .playhead
            .map(|playhead| playhead + elapsed.as_secs_f64() * 1e3 * self.speed)
        else {
            return;
        };
        let (from, records) = (self.position(recording), &recording.records);
        let is_gate = |position: usize| {
            position > from && matches!(records[position].event, Event::Decided { .. })
        };
        let to = (from..records.len())
            .find(|position| records[*position].at as f64 > playhead || is_gate(*position));
        self.seek(to.unwrap_or(records.len()), recording);
        match to {
            Some(to) if is_gate(to) => self.rest(recording),
            Some(to) => self.playhead = Some(playhead.max(records[to].at as f64 - LONGEST_WAIT)),
            None => {}
        }
    }

    pub fn page(&mut self, recording: &Recording, room: Room) -> Page {
        let position = self.position(recording);
        let state = self
            .past
            .as_ref()
            .map_or(&recording.state, |(_, state)| state);
        self.view.follow(state);
        let play = (
            "space",
            if self.playhead.is_some() {
                "pause"
            } else {
                "play"
            },
        );
        let mut hints = vec![play, ("←→", "round"), ("y b", "step"), ("q", "leave")];
        hints.extend(Screen::of(state).has_table().then_some(("d", "details")));
        hints.extend([
            ("+ -", "speed"),
            ("s", "end of stage"),
            ("e", "explain"),
            ("home end", "jump"),
            ("?", "help"),
        ]);
        let choice = Vec::from_iter(choice(state, &recording.records[position..]));
        let foot = Body::from(choice).then(self.timeline(recording));
        let inner = room.less(foot.rows());
        let state = self
            .past
            .as_ref()
            .map_or(&recording.state, |(_, state)| state);
        let mut page = self.view.page(state, state.now, hints, inner);
        page.body = page.body.window(0, inner.rows).then(foot);
        let mark = if recording.live {
            "still going · read-only"
        } else {
            "read-only"
        };
        Page {
            name: format!("REPLAY · {}", page.name),
            status: line(style_of(Tone::Caution), mark),
            ..page
        }
    }

    /// The place is by events rather than by time, so that a long wait at a gate takes no room.
    fn timeline(&self, recording: &Recording) -> Body {
        let clock = |state: &RunState| format_clock(Duration::from_millis(state.now));
        let (now, end) = (
            clock(self.past.as_ref().map_or(&recording.state, |past| &past.1)),
            clock(&recording.state),
        );
        let motion = match (self.playhead, &self.past) {
            (Some(_), _) => "playing",
            (None, None) if recording.live => "following",
            (None, None) => "the end",
            (None, Some(_)) => "paused",
        };
        let words = format!(
            "{now:>digits$} / {end}  {motion:>9} {}×",
            trimmed(self.speed),
            digits = end.len()
        );
        let share = self.position(recording) as f64 / recording.records.len().max(1) as f64;
        let length = Constraint::Length(cells(words.chars().count()));
        Body::beside([
            (Constraint::Fill(1), track(share, ["━", "─"])),
            (length, line(PLAIN, words).into()),
        ])
    }
}

/// Who decided what at a gate, in a sentence.
pub fn decision_text(gate: Gate, decision: Decision, by: Decider) -> String {
    let what = match (gate, decision) {
        (Gate::KeepTools, Decision::Proceed | Decision::ProceedWithAll) => "keep the downloads",
        (Gate::KeepTools, Decision::Skip) => "remove the downloads",
        _ => decision.into(),
    };
    match by {
        Decider::Operator => format!("The operator chose: {what}."),
        Decider::Auto => format!("Decided without asking: {what}."),
        Decider::Unknown(_) => format!("It was decided: {what}."),
        Decider::Nobody => format!("Nobody was there to answer: {what}."),
    }
}

fn choice(state: &RunState, later: &[Record]) -> Option<Line> {
    let text = match later.first().map(|record| &record.event) {
        Some(Event::Decided { gate, decision, by }) => decision_text(*gate, *decision, *by),
        None if matches!(state.phase, Phase::AtGate(_)) => {
            "The run is waiting for its operator's answer.".to_owned()
        }
        _ => return None,
    };
    Some(line(FOCUS, format!("▸ {text}")))
}

impl Console {
    /// Shows a recording until the reader leaves. While it is live, `read_on` is asked to bring it up to date.
    pub fn replay<E>(
        &mut self,
        recording: &mut Recording,
        mut read_on: impl FnMut(&mut Recording) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut player = Player::new();
        let (mut next_reading, mut moved) = (Instant::now() + FOLLOWING_INTERVAL, Instant::now());
        self.stale = true;
        while !(player.left || self.is_dismissed()) {
            let start = Instant::now();
            if self.refresh(|room| player.page(recording, room)).is_some() && player.past.is_none()
            {
                next_reading = next_reading.max(start + rest_after(start.elapsed(), 0));
            }
            let playing = player.playhead.map(|_| moved + PLAYING_INTERVAL);
            let presses = self.wait(
                None,
                playing
                    .into_iter()
                    .chain(recording.live.then_some(next_reading))
                    .min(),
            );
            if playing.is_none_or(|due| due <= Instant::now()) {
                player.advance(
                    std::mem::replace(&mut moved, Instant::now()).elapsed(),
                    recording,
                );
                self.stale |= playing.is_some();
            }
            presses
                .iter()
                .for_each(|press| player.press(press, recording));
            if recording.live && next_reading <= Instant::now() {
                let before = recording.records.len();
                read_on(recording)?;
                self.stale |= recording.records.len() != before || !recording.live;
                next_reading = Instant::now() + FOLLOWING_INTERVAL;
            }
        }
        Ok(())
    }
}
