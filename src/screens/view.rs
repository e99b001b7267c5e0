//! Which screen a state calls for, and where the reader is on it. The dashboard and the replay share it.

use crossterm::event::KeyCode;

use super::body::Body;
use super::card::{Card, Length, gate_name};
use super::cells::Listing;
use super::details::details;
use super::graph::graph;
use super::help::{Setting, help};
use super::keys::{Action, Hint, Key, Press};
use super::lines::line;
use super::look::QUIET;
use super::matrix::{Matrix, Spot, total_estimate};
use super::page::{Page, Room, Window};
use super::{commits, live, results};
use crate::analysis::{Analysis, Pairing};
use crate::display::{Detail, Tone, outcome, verdict};
use crate::model::{CellId, Gate, Phase, RunState, StageId};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Screen {
    Matrix(Gate),
    Card(Gate),
    /// Before, between and after the stages it has none.
    Live(Option<StageId>),
    Results,
}

impl Screen {
    pub fn of(state: &RunState) -> Self {
        match state.phase {
            Phase::AtGate(gate @ (Gate::Plan | Gate::Settled(_))) => Self::Matrix(gate),
            Phase::AtGate(gate) => Self::Card(gate),
            Phase::InStage(stage) => Self::Live(Some(stage)),
            Phase::Preparing | Phase::Teardown => Self::Live(None),
            Phase::Ended => Self::Results,
        }
    }

    pub fn has_table(self) -> bool {
        matches!(self, Self::Live(_) | Self::Results)
    }
}

/// What lies over a screen until it is closed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overlay {
    Help,
    Explanation,
    Details,
}

#[derive(Default)]
pub struct View {
    setting: Setting,
    screen: Option<Screen>,
    pub overlay: Option<Overlay>,
    /// As it was last drawn, or as keys have moved it since.
    window: Window,
    /// Until the reader moves it, the cursor follows the run.
    cursor: Option<CellId>,
    pub spot: Spot,
    /// The matrix was scrolled away from its cursor, or a search from its latest lines.
    scrolled: bool,
    filter: String,
    typing: bool,
}

/// All that a cell's rows say of it, for the filter.
fn verdicts_of(analysis: &Analysis, cell: CellId) -> String {
    let cell = analysis.cell(cell);
    let own = cell
        .all_comparisons()
        .map(|found| verdict(analysis.plan(), found, Detail::None).1);
    let at_limit = cell.limit.map(|outcome| outcome.to_string());
    Vec::from_iter(
        own.chain(at_limit)
            .chain([outcome(analysis, &cell, Detail::None).1]),
    )
    .join(" ")
}

impl View {
    pub fn new(setting: Setting) -> Self {
        Self {
            setting,
            ..Self::default()
        }
    }

    /// Starts afresh when the state has moved to another screen.
    pub fn follow(&mut self, state: &RunState) {
        let screen = Some(Screen::of(state));
        if self.screen != screen {
            // Letters that were meant for the filter must not become answers.
            let filter = if self.typing {
                std::mem::take(&mut self.filter)
            } else {
                String::new()
            };
            *self = Self {
                screen,
                filter,
                typing: self.typing,
                ..Self::new(self.setting)
            };
        }
    }

    /// Whether help or details hide the screen. An explanation is the same card, at length.
    pub fn is_covered(&self) -> bool {
        matches!(self.overlay, Some(Overlay::Help | Overlay::Details))
    }

    fn listing(&self, state: &RunState) -> Listing {
        let analysis = Analysis::of(state);
        let (mut cells, name_stages): (Vec<CellId>, _) = match Screen::of(state) {
            Screen::Live(Some(stage)) => (state.planned_cells_in(stage).collect(), false),
            _ => (
                analysis.in_order(state.tabulated_cells().collect()),
                state.stages.len() > 1,
            ),
        };
        let filter = self.filter.to_lowercase();
        if !filter.is_empty() {
            cells.retain(|cell| {
                let name = format!(
                    "{} {}",
                    state.plan.cell_name(*cell),
                    state.status(*cell).word()
                )
                .to_lowercase();
                let is_in_verdicts =
                    |word: &str| verdicts_of(&analysis, *cell).to_lowercase().contains(word);
                filter
                    .split_whitespace()
                    .all(|word| name.contains(word) || is_in_verdicts(word))
            });
        }
        let group = state.running_group.or_else(|| {
            let started = cells
                .iter()
                .rfind(|cell| state.phase != Phase::Ended && state.cells[**cell].rounds() > 0);
            started
                .or(cells.first())
                .map(|cell| state.plan.cells[*cell].group)
        });
        // A cell with a reference has more to show than the reference has.
        let in_group = || {
            cells
                .iter()
                .copied()
                .filter(|cell| Some(state.plan.cells[*cell].group) == group)
        };
        let references = group
            .map(|group| Pairing::of(state, group).references)
            .unwrap_or_default();
        let compared =
            in_group().find(|cell| state.is_planned(*cell) && references.contains_key(cell));
        let followed = compared.or(in_group().next()).or(cells.first().copied());
        Listing {
            cursor: self.cursor.filter(|cell| cells.contains(cell)).or(followed),
            cells,
            name_stages,
        }
    }

    /// Takes the key if it is about looking rather than deciding.
    pub fn take(&mut self, press: &Press, state: &RunState) -> bool {
        if let (true, Key::Plain(code)) = (self.typing, press.key) {
            self.type_in(code);
            return true;
        }
        let screen = Screen::of(state);
        match (press.action(), self.overlay) {
            (Some(Action::Help), _) => self.toggle(Overlay::Help),
            (Some(Action::Explain), _) => self.toggle(Overlay::Explanation),
            (Some(Action::Details), _) if screen.has_table() => self.toggle_details(state),
            (Some(Action::Close), Some(overlay)) => self.toggle(overlay),
            (Some(Action::Enter | Action::Back), Some(overlay)) if self.is_covered() => {
                self.toggle(overlay)
            }
            (Some(Action::Close), None) => (self.filter, self.cursor) = (String::new(), None),
            (Some(Action::Filter), None) if screen.has_table() && !commits::is_due(state) => {
                self.typing = true
            }
            (Some(action), _) => return self.navigate(action, state),
            (None, _) => return false,
        }
        true
    }

    fn type_in(&mut self, code: KeyCode) {
        match code {
            KeyCode::Char(letter) if self.filter.len() < 200 => self.filter.push(letter),
            KeyCode::Backspace => drop(self.filter.pop()),
            KeyCode::Enter => self.typing = false,
            KeyCode::Esc => (self.filter, self.typing) = (String::new(), false),
            _ => {}
        }
    }

    fn toggle(&mut self, overlay: Overlay) {
        self.overlay = Some(overlay).filter(|_| self.overlay != Some(overlay));
        self.window.top = 0;
    }

    pub fn toggle_details(&mut self, state: &RunState) {
        self.cursor = self.listing(state).cursor;
        if self.cursor.is_some() {
            self.toggle(Overlay::Details);
        }
    }

    fn navigate(&mut self, action: Action, state: &RunState) -> bool {
        let page = self.window.rows.saturating_sub(1).max(1) as isize;
        let (down, right) = match action {
            Action::Up => (-1, 0),
            Action::Down => (1, 0),
            Action::PageUp => (-page, 0),
            Action::PageDown => (page, 0),
            // A replay has these move in time.
            _ if self.setting == Setting::Replay => return false,
            Action::First => (isize::MIN, 0),
            Action::Last => (isize::MAX, 0),
            Action::Left => (0, -1),
            Action::Right => (0, 1),
            _ => return false,
        };
        match (Screen::of(state), self.overlay) {
            (_, Some(Overlay::Details)) if right != 0 => self.move_cursor(right, state),
            (Screen::Live(_) | Screen::Results, None) if commits::is_due(state) => {
                self.scroll(down);
                self.scrolled = true;
            }
            (Screen::Live(_) | Screen::Results, None) => self.move_cursor(down, state),
            (Screen::Matrix(_), None) => self.move_spot(down, right, &Matrix::new(state)),
            _ => self.scroll(down),
        }
        true
    }

    fn scroll(&mut self, rows: isize) {
        self.window = Window::new(
            self.window.top.saturating_add_signed(rows),
            self.window.rows,
            self.window.total,
        );
    }

    fn move_cursor(&mut self, steps: isize, state: &RunState) {
        let Listing { cells, cursor, .. } = self.listing(state);
        let place = cells
            .iter()
            .position(|cell| Some(*cell) == cursor)
            .unwrap_or(0);
        self.cursor = cells
            .get(place.saturating_add_signed(steps))
            .or(cells.last())
            .copied();
    }

    /// Past the edge of the grid, the text under it scrolls.
    fn move_spot(&mut self, down: isize, right: isize, matrix: &Matrix) {
        let column = self
            .spot
            .1
            .saturating_add_signed(right)
            .min(matrix.tools.len().saturating_sub(1));
        let row = self
            .spot
            .0
            .checked_add_signed(down)
            .filter(|row| *row < matrix.targets.len());
        match row.filter(|_| down == 0 || (down.unsigned_abs() == 1 && !self.scrolled)) {
            Some(row) => (self.spot, self.scrolled) = ((row, column), false),
            None => {
                self.scroll(down);
                self.scrolled = self.window.top > 0;
            }
        }
    }

    /// The page for the state at the running time `now`, with the hints of the screen unless something covers it.
    pub fn page(&mut self, state: &RunState, now: u64, hints: Vec<Hint>, room: Room) -> Page {
        let screen = Screen::of(state);
        let (top, columns) = (self.window.top, room.columns);
        let over = |name: &str, lines: Body| Page {
            name: name.to_owned(),
            ..Page::text(lines, top, room)
        };
        let explained = self.overlay == Some(Overlay::Explanation);
        let mut page = match (screen, self.overlay, self.cursor) {
            (_, Some(Overlay::Help), _) => over("HELP", help(self.setting, columns).into()),
            (_, Some(Overlay::Details), Some(cell)) => {
                let name = if screen == Screen::Results {
                    "RESULTS details"
                } else {
                    "LIVE details"
                };
                over(name, details(&Analysis::of(state), cell, room))
            }
            (Screen::Matrix(gate), ..) => self.matrix(state, gate, room),
            (Screen::Card(gate), ..) => self.card(state, gate, room),
            (Screen::Live(Some(stage)), ..) if explained => over(
                "LIVE explained",
                Card::new(state, Gate::Stage(stage), Length::Explained, columns).body(),
            ),
            (Screen::Live(None), ..) if explained => over(
                "LIVE explained",
                results::explanation(state, columns).into(),
            ),
            (Screen::Results, ..) if explained => over(
                "RESULTS explained",
                results::explanation(state, columns).into(),
            ),
            _ if commits::is_due(state) => {
                commits::page(state, self.scrolled.then_some(top), now, room)
            }
            (Screen::Live(stage), ..) => {
                live::page(state, stage, &self.listing(state), top, now, room)
            }
            (Screen::Results, ..) => results::page(state, &self.listing(state), top, room),
        };
        self.window = page.window;
        (page.suite, page.graph) = (state.plan.suite.name.clone(), graph(state, columns + 1));
        if self.typing || !self.filter.is_empty() {
            page.notice = Some((
                Tone::Plain,
                format!(
                    "/{}{}",
                    self.filter,
                    if self.typing { "_" } else { "  (esc clears)" }
                ),
            ));
        }
        page.hints = match self.overlay {
            _ if self.typing => vec![("enter", "keep the filter"), ("esc", "clear it")],
            Some(Overlay::Details) if self.setting == Setting::Replay => {
                vec![
                    ("esc", "close"),
                    ("↑↓", "scroll"),
                    ("←→", "round"),
                    ("space", "play/pause"),
                    ("?", "help"),
                ]
            }
            Some(Overlay::Details) => vec![
                ("esc", "close"),
                ("↑↓", "scroll"),
                ("←→", "other cells"),
                ("?", "help"),
            ],
            Some(overlay) if overlay == Overlay::Help || screen.has_table() => {
                vec![("esc", "close"), ("↑↓", "scroll")]
            }
            _ => hints,
        };
        page
    }

    fn matrix(&mut self, state: &RunState, gate: Gate, room: Room) -> Page {
        let matrix = Matrix::new(state);
        let page = if self.overlay == Some(Overlay::Explanation) {
            Page::text(matrix.explanation(room.columns), self.window.top, room)
        } else {
            // Another profile may have fewer rows and columns.
            let last = |length: usize| length.saturating_sub(1);
            self.spot = (
                self.spot.0.min(last(matrix.targets.len())),
                self.spot.1.min(last(matrix.tools.len())),
            );
            let (body, cursor) = matrix.body(
                Some(self.spot).filter(|_| self.setting == Setting::Run),
                room.columns,
            );
            let window = Window::new(self.window.top, room.rows, body.rows());
            Page::scrolling(
                body,
                if self.scrolled {
                    window
                } else {
                    window.showing(cursor)
                },
            )
        };
        let status = match gate {
            Gate::Settled(stage) => format!("settled by the setup of stage {}", stage.number()),
            _ => format!("plan · {}", total_estimate(state)),
        };
        Page {
            name: gate_name(state, gate),
            status: line(QUIET, status),
            ..page
        }
    }

    fn card(&self, state: &RunState, gate: Gate, room: Room) -> Page {
        let length = if self.overlay == Some(Overlay::Explanation) {
            Length::Explained
        } else {
            Length::at(state, gate, room.rows)
        };
        let status = match gate {
            Gate::Stage(stage) if state.stages[stage].visits > 1 => {
                format!("visit {}", state.stages[stage].visits)
            }
            Gate::Stage(_) => "first visit".to_owned(),
            _ => String::new(),
        };
        let page = Card::new(state, gate, length, room.columns).page(self.window.top, room);
        Page {
            name: gate_name(state, gate),
            status: line(QUIET, status),
            ..page
        }
    }
}
