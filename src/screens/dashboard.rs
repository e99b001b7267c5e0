//! The state machine of a live run: what each key tells the engine. One press approves one gate.

use std::time::{Duration, Instant};

use super::commits;
use super::help::Setting;
use super::keys::{Action, Hint, Press};
use super::matrix::Matrix;
use super::page::{Page, Room};
use super::view::{Screen, View};
use crate::display::Tone;
use crate::model::{
    Decider, Decision, Event, Gate, Inconsistent, Instruction, Phase, Record, RunState,
};

/// A key that comes sooner after another is held, or pasted.
const QUIET_TIME: Duration = Duration::from_millis(200);
/// A held key starts to repeat within this time, and its first repeat looks like a second press.
const LONGEST_REPEAT_DELAY: Duration = Duration::from_millis(1000);
/// Once it repeats, it comes again within this time.
const LONGEST_REPEAT_GAP: Duration = Duration::from_millis(120);

#[derive(Clone, Copy, Debug, Default)]
pub struct WatchOptions {
    pub can_go_home: bool,
    pub stay_for_results: bool,
}

#[derive(Default)]
pub struct Dashboard {
    /// At the plan's gate its selection is the operator's draft.
    pub state: RunState,
    view: View,
    options: WatchOptions,
    /// The opening whose card reached the terminal, and when.
    drawn: Option<(u64, Instant)>,
    answered: Option<u64>,
    /// An instruction that waits to see whether its key is being held.
    doubted: Option<(Instruction, Instant)>,
    notice: Option<&'static str>,
    aborting: bool,
    pub left: bool,
}

impl Dashboard {
    pub fn new(options: WatchOptions) -> Self {
        Self {
            view: View::new(Setting::Run),
            options,
            ..Self::default()
        }
    }

    pub fn apply(&mut self, record: &Record) -> Result<(), Inconsistent> {
        self.state.apply(record)?;
        if matches!(
            record.event,
            Event::Decided { .. } | Event::StageEnded { .. }
        ) {
            self.notice = None;
        }
        self.view.follow(&self.state);
        Ok(())
    }

    /// The latest page is on its way to the terminal.
    pub fn shown(&mut self, at: Instant) {
        if !self.view.is_covered()
            && self
                .drawn
                .is_none_or(|(opening, _)| opening != self.state.gates_opened)
        {
            self.drawn = self.open_gate().map(|_| (self.state.gates_opened, at));
        }
    }

    fn open_gate(&self) -> Option<Gate> {
        match self.state.phase {
            Phase::AtGate(gate)
                if self.answered != Some(self.state.gates_opened) && !self.aborting =>
            {
                Some(gate)
            }
            _ => None,
        }
    }

    /// Whether the engine is likely to decide the open gate by itself.
    pub fn is_at_automatic_gate(&self) -> bool {
        let latest = self.state.decisions.last();
        let goes_on = matches!(
            latest,
            Some((_, Decision::ProceedWithAll, _) | (_, _, Decider::Auto))
        );
        matches!(self.state.phase, Phase::AtGate(_)) && (self.state.settings.auto || goes_on)
    }

    /// When [`Self::due`] will have something.
    pub fn deadline(&self) -> Option<Instant> {
        self.doubted.as_ref().map(|(_, deadline)| *deadline)
    }

    /// The doubted instruction, once no repeat has followed its key.
    pub fn due(&mut self, now: Instant) -> Option<Instruction> {
        let (instruction, _) = self.doubted.take_if(|(_, deadline)| *deadline <= now)?;
        self.release(instruction)
    }

    fn release(&mut self, instruction: Instruction) -> Option<Instruction> {
        if let Instruction::Answer { opening, .. } = instruction {
            self.open_gate()
                .filter(|_| opening == self.state.gates_opened)?;
            self.answered = Some(opening);
        }
        Some(instruction)
    }

    pub fn press(&mut self, press: &Press) -> Vec<Instruction> {
        let mut instructions = Vec::from_iter(self.due(press.at));
        if let Some((doubted, _)) = self.doubted.take().filter(|_| !press.repeats) {
            instructions.extend(self.release(doubted));
        }
        self.notice = None;
        let is_held = press.repeats && press.quiet_for < QUIET_TIME;
        // The Enter that approved a gate must not go on to open and close details.
        let is_held_enter =
            is_held && press.action() == Some(Action::Enter) && Screen::of(&self.state).has_table();
        if is_held_enter || self.view.take(press, &self.state) {
            return instructions;
        }
        let Some(instruction) = press
            .action()
            .and_then(|action| self.meaning(action, press.at))
        else {
            return instructions;
        };
        let guarded = match press.action() {
            Some(Action::Yes | Action::Enter | Action::All) => true,
            Some(Action::Skip) => press.repeats,
            _ => false,
        };
        if guarded && press.quiet_for < QUIET_TIME {
            self.notice =
                Some("That key came too soon after another and was ignored. Press it again.");
        } else if guarded && press.repeats && press.quiet_for < LONGEST_REPEAT_DELAY {
            self.doubted = Some((instruction, press.at + LONGEST_REPEAT_GAP));
        } else {
            instructions.extend(self.release(instruction));
            self.aborting |= press.action() == Some(Action::Quit);
        }
        instructions
    }

    fn meaning(&mut self, action: Action, at: Instant) -> Option<Instruction> {
        let seen = self
            .drawn
            .is_some_and(|(opening, since)| opening == self.state.gates_opened && since <= at);
        let gate = self.open_gate().filter(|_| seen);
        match (action, Screen::of(&self.state), gate) {
            (Action::Quit, screen, _) => {
                self.left = true;
                match (screen, gate) {
                    (Screen::Results, _) => None,
                    (_, Some(gate)) if !self.is_at_automatic_gate() => {
                        Some(self.answer(gate, Decision::Abort))
                    }
                    _ => Some(Instruction::Abort),
                }
            }
            (Action::Enter, screen, _) if screen.has_table() => {
                self.view.toggle_details(&self.state);
                None
            }
            (Action::Pause, Screen::Live(Some(_)), _) => {
                Some(Instruction::Pause(!self.state.paused))
            }
            _ if self.view.is_covered() => None,
            (Action::Skip, Screen::Live(Some(stage)), _) => Some(Instruction::SkipStage(stage)),
            (Action::Back, Screen::Live(Some(stage)), _) => Some(Instruction::StopStage(stage)),
            (_, _, Some(gate)) => self
                .decision(action, gate)
                .map(|decision| self.answer(gate, decision)),
            (Action::Yes | Action::Enter | Action::All, ..) if self.open_gate().is_some() => {
                self.notice = Some("That key came too soon, before the card. Press it again.");
                None
            }
            _ => None,
        }
    }

    fn answer(&self, gate: Gate, decision: Decision) -> Instruction {
        let selection = (gate == Gate::Plan).then(|| self.state.selection.clone());
        Instruction::Answer {
            opening: self.state.gates_opened,
            decision,
            selection,
        }
    }

    fn decision(&mut self, action: Action, gate: Gate) -> Option<Decision> {
        let has_work = || {
            self.state
                .included_cells()
                .any(|cell| self.state.is_planned(cell))
        };
        match (action, gate) {
            (Action::Yes | Action::Enter | Action::All, Gate::Plan) if !has_work() => {
                self.notice =
                    Some("Nothing is left to run. Include a tool, or choose another profile.");
            }
            (Action::Yes | Action::Enter, _) => return Some(Decision::Proceed),
            (Action::All, _) if gate != Gate::KeepTools => return Some(Decision::ProceedWithAll),
            (Action::Skip, _) if gate != Gate::Plan => return Some(Decision::Skip),
            (Action::Back, _) if gate != Gate::Plan || self.options.can_go_home => {
                return Some(Decision::Back);
            }
            (Action::Space, Gate::Plan) if self.view.overlay.is_none() => self.toggle_pair(),
            (Action::Profile, Gate::Plan) => self.next_profile(),
            _ => {}
        }
        None
    }

    fn toggle_pair(&mut self) {
        let pair = Matrix::new(&self.state).runnable_pair(self.view.spot);
        let left_out = &mut self.state.selection.left_out;
        match pair {
            Some(pair) if left_out.contains(&pair) => left_out.retain(|other| *other != pair),
            Some(pair) => left_out.push(pair),
            None => self.notice = Some("This tool has nothing that can run on this target."),
        }
    }

    fn next_profile(&mut self) {
        let (profiles, chosen) = (&self.state.plan.profiles, &mut self.state.selection.profile);
        let next = profiles
            .iter()
            .position(|profile| Some(&profile.id) == chosen.as_ref())
            .map_or(0, |place| place + 1);
        *chosen = profiles.get(next).map(|profile| profile.id.clone());
    }

    pub fn page(&mut self, now: u64, room: Room) -> Page {
        let mut page = self.view.page(&self.state, now, self.hints(), room);
        let aborting = self
            .aborting
            .then_some("Aborting, and putting the host back. Another q skips the grace period.");
        page.notice = aborting
            .or(self.notice)
            .map(|text| (Tone::Caution, text.to_owned()))
            .or(page.notice);
        page
    }

    fn hints(&self) -> Vec<Hint> {
        const ABORT: Hint = ("q", "abort");
        const BACK: Hint = ("b", "back");
        const ALL: Hint = ("a", "proceed with all");
        const EXPLAIN: Hint = ("e", "explain");
        const DETAILS: Hint = ("enter", "details");
        const FILTER: Hint = ("/", "filter");
        let mut hints = match Screen::of(&self.state) {
            Screen::Matrix(Gate::Plan) => {
                let profile = (!self.state.plan.profiles.is_empty()).then_some(("tab", "profile"));
                let back = self.options.can_go_home.then_some(BACK);
                let first = [
                    Some(("y", "approve")),
                    Some(("space", "include/leave out")),
                    profile,
                    back,
                ];
                first
                    .into_iter()
                    .chain([ABORT, ("←↑↓→", "move"), EXPLAIN, ALL].map(Some))
                    .flatten()
                    .collect()
            }
            Screen::Matrix(_) => vec![
                ("y", "go on"),
                ("s", "skip"),
                BACK,
                ABORT,
                ("←↑↓→", "move"),
                EXPLAIN,
            ],
            Screen::Card(Gate::KeepTools) => vec![
                ("y", "keep them"),
                ("s", "remove them at teardown"),
                BACK,
                ABORT,
            ],
            Screen::Card(_) => vec![("y", "proceed"), ("s", "skip"), BACK, ABORT, ALL, EXPLAIN],
            Screen::Live(Some(_)) => {
                let pause = ("p", if self.state.paused { "go on" } else { "pause" });
                vec![
                    ("s", "skip stage"),
                    BACK,
                    ABORT,
                    pause,
                    DETAILS,
                    FILTER,
                    EXPLAIN,
                ]
            }
            Screen::Live(None) => vec![ABORT, DETAILS],
            Screen::Results => vec![("q", "leave"), DETAILS, ("↑↓", "move"), FILTER, EXPLAIN],
        };
        if commits::is_due(&self.state) {
            hints.retain(|hint| *hint != FILTER);
        }
        hints.push(("?", "help"));
        hints
    }
}
