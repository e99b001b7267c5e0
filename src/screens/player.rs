//! The state machine of a replay: the screens of a run at any point of its journal.

use std::time::Duration;

use ratatui::layout::Constraint;

use super::body::{Body, exactly};
use super::charts::track;
use super::help::Mode;
use super::keys::{Action, Hint, Press};
use super::lines::line;
use super::look::{FOCUS, PLAIN, style_of};
use super::page::{Page, Room};
use super::phrases::{clock, decision_text};
use super::recording::{Recording, Stride};
use super::screen::Screen;
use super::view::View;
use crate::display::Tone;
use crate::model::{Event, Phase, Record, RunState, trimmed};

/// Playing rests this long at a gate, and never longer between two events. It is in the run's milliseconds.
const LONGEST_WAIT: f64 = 1500.0;
const LOWEST_SPEED: f64 = 0.25;
const HIGHEST_SPEED: f64 = 1024.0;

/// Where the reader is in a recording, and whether it plays.
pub struct Player {
    view: View,
    /// At the end there is none, and the recording's own state is shown.
    past: Option<Past>,
    /// While it plays, this is the running time that has been reached.
    playhead: Option<f64>,
    speed: f64,
    /// The reader has pressed `q`.
    pub is_left: bool,
}

/// A position before the end of a recording, with the state there.
#[derive(Default)]
struct Past {
    position: usize,
    state: RunState,
}

/// The state that is shown. This is no method, so that the view can change while the state is borrowed.
fn shown_state<'a>(past: &'a Option<Past>, recording: &'a Recording) -> &'a RunState {
    match past {
        Some(past) => &past.state,
        None => &recording.state,
    }
}

impl Player {
    /// It starts at the end.
    pub fn new() -> Self {
        Self {
            view: View::new(Mode::Replay),
            past: None,
            playhead: None,
            speed: 1.0,
            is_left: false,
        }
    }

    pub fn is_at_end(&self) -> bool {
        self.past.is_none()
    }

    pub fn is_playing(&self) -> bool {
        self.playhead.is_some()
    }

    fn position(&self, recording: &Recording) -> usize {
        match &self.past {
            Some(past) => past.position,
            None => recording.records.len(),
        }
    }

    fn seek(&mut self, position: usize, recording: &Recording) {
        // No event can be undone, so the way back starts from the first record.
        let on_the_way = self.past.take().filter(|past| past.position <= position);
        if position >= recording.records.len() {
            self.playhead = None;
            return;
        }

        let mut past = on_the_way.unwrap_or_default();
        for record in &recording.records[past.position..position] {
            if past.state.apply(record).is_err() {
                return;
            }
        }
        past.position = position;
        self.past = Some(past);
    }

    pub fn press(&mut self, press: &Press, recording: &Recording) {
        let state = shown_state(&self.past, recording);
        self.view.follow(state);
        if self.view.take(press, state) {
            return;
        }
        let Some(action) = press.action() else {
            return;
        };

        // At the end there is no step to take, so Enter means what it does in a live run.
        if action == Action::Enter && self.is_at_end() && Screen::of(state).has_table() {
            self.view.toggle_details(state);
            return;
        }
        if let Some(destination) = self.destination(action, recording) {
            self.playhead = None;
            self.seek(destination, recording);
            return;
        }

        match action {
            Action::Quit => self.is_left = true,
            Action::Faster => self.speed = (self.speed * 2.0).min(HIGHEST_SPEED),
            Action::Slower => self.speed = (self.speed / 2.0).max(LOWEST_SPEED),
            Action::Space | Action::Pause => self.play_or_pause(recording),
            _ => {}
        }
    }

    /// The position to which an action leads, if it is one that moves in time.
    fn destination(&self, action: Action, recording: &Recording) -> Option<usize> {
        let position = self.position(recording);
        let destination = match action {
            Action::Yes | Action::Enter => recording.stop_after(position, Stride::Step),
            Action::Back => recording.stop_before(position, Stride::Step),
            Action::Right => recording.stop_after(position, Stride::Round),
            Action::Left => recording.stop_before(position, Stride::Round),
            Action::Skip => recording.end_of_stage(position),
            Action::First => recording.first_stop(),
            Action::Last => recording.records.len(),
            _ => return None,
        };
        Some(destination)
    }

    fn play_or_pause(&mut self, recording: &Recording) {
        if self.is_playing() {
            self.playhead = None;
            return;
        }

        if self.is_at_end() {
            self.seek(recording.first_stop(), recording);
        }
        self.playhead = self.playhead_from_here(recording);
    }

    /// The running time from which to play on, so that a gate stays long enough to be read however long its answer took.
    fn playhead_from_here(&self, recording: &Recording) -> Option<f64> {
        let past = self.past.as_ref()?;
        let next = &recording.records[past.position];
        let shortly_before_next = next.at as f64 - LONGEST_WAIT;

        if recording.is_at_gate(past.position) {
            return Some(shortly_before_next);
        }
        Some(shortly_before_next.max(past.state.now as f64))
    }

    /// Plays on for this much real time, but not past a gate.
    pub fn advance(&mut self, elapsed: Duration, recording: &Recording) {
        let Some(playhead) = self.playhead else {
            return;
        };
        let playhead = playhead + elapsed.as_secs_f64() * 1e3 * self.speed;

        let records = &recording.records;
        let from = self.position(recording);
        let is_later_gate = |position: usize| position > from && recording.is_at_gate(position);
        let is_ahead = |position: usize| records[position].at as f64 > playhead;
        let stop =
            (from..records.len()).find(|position| is_ahead(*position) || is_later_gate(*position));
        let Some(stop) = stop else {
            self.seek(records.len(), recording);
            return;
        };

        self.seek(stop, recording);
        self.playhead = if is_later_gate(stop) {
            self.playhead_from_here(recording)
        } else {
            Some(playhead.max(records[stop].at as f64 - LONGEST_WAIT))
        };
    }

    pub fn page(&mut self, recording: &Recording, room: Room) -> Page {
        let state = shown_state(&self.past, recording);
        self.view.follow(state);

        let mut foot = Body::default();
        let next = recording.records.get(self.position(recording));
        if let Some(text) = choice_text(state.phase, next) {
            foot = foot.then(line(FOCUS, format!("▸ {text}")));
        }
        foot = foot.then(self.timeline(recording));

        let room = room.less(foot.rows());
        let hints = self.hints(Screen::of(state));
        let page = self.view.page(state, state.now, hints, room);

        let status = if recording.live {
            "still going · read-only"
        } else {
            "read-only"
        };
        Page {
            name: format!("REPLAY · {}", page.name),
            status: line(style_of(Tone::Caution), status),
            body: page.body.window(0, room.rows).then(foot),
            ..page
        }
    }

    fn hints(&self, screen: Screen) -> Vec<Hint> {
        let play = if self.is_playing() { "pause" } else { "play" };
        let mut hints = vec![
            ("space", play),
            ("←→", "round"),
            ("y b", "step"),
            ("q", "leave"),
        ];
        if screen.has_table() {
            hints.push(("d", "details"));
        }
        hints.extend([
            ("+ -", "speed"),
            ("s", "end of stage"),
            ("e", "explain"),
            ("home end", "jump"),
            ("?", "help"),
        ]);
        hints
    }

    fn timeline(&self, recording: &Recording) -> Body {
        let now = clock(shown_state(&self.past, recording).now);
        let end = clock(recording.state.now);
        let digits = end.len();
        let motion = self.motion(recording);
        let speed = trimmed(self.speed);
        let words = format!("{now:>digits$} / {end}  {motion:>9} {speed}×");

        // The share is by events rather than by time, so that a long wait at a gate takes no room.
        let share = self.position(recording) as f64 / recording.records.len().max(1) as f64;
        Body::beside([
            (Constraint::Fill(1), track(share, "━", "─")),
            (exactly(words.chars().count()), line(PLAIN, words).into()),
        ])
    }

    fn motion(&self, recording: &Recording) -> &'static str {
        if self.is_playing() {
            "playing"
        } else if !self.is_at_end() {
            "paused"
        } else if recording.live {
            "following"
        } else {
            "the end"
        }
    }
}

/// What was chosen at the gate that is shown, if one is. `next` is the first record that is not yet applied.
fn choice_text(phase: Phase, next: Option<&Record>) -> Option<String> {
    match next.map(|record| &record.event) {
        Some(Event::Decided { gate, decision, by }) => Some(decision_text(*gate, *decision, *by)),
        None if matches!(phase, Phase::AtGate(_)) => {
            Some("The run is waiting for its operator's answer.".to_owned())
        }
        _ => None,
    }
}
