//! The home screen: suites to run, and recent bundles to replay or resume.

use super::body::Body;
use super::console::Console;
use super::help::{Mode, help};
use super::keys::{Action, Hint};
use super::lines::{blank, line, marked};
use super::look::{QUIET, STRONG};
use super::page::{Page, Room, Window};
use super::tables::table_with_cursor;
use crate::display::{Column, Entry, TextTable, Tone};
use crate::model::width;

const MOTTO: &str = "Benchmarks to publish: every step approved, every change put back.";
/// A bundle has a row for its path, and one for its summary.
const ROWS_OF_A_BUNDLE: usize = 2;

/// All that the home screen offers.
#[derive(Clone, Debug, Default)]
pub struct Home {
    pub suites: Vec<HomeSuite>,
    pub bundles: Vec<HomeBundle>,
    /// Why the last choice came to nothing.
    pub message: Option<String>,
}

/// A suite that can be run from the home screen.
#[derive(Clone, Debug)]
pub struct HomeSuite {
    pub name: String,
    pub title: String,
}

/// A recent bundle that can be replayed from the home screen, and perhaps resumed.
#[derive(Clone, Debug)]
pub struct HomeBundle {
    pub path: String,
    pub summary: String,
    pub resumable: bool,
}

/// What the operator has chosen on the home screen. Each position is one in the suites or the bundles of [`Home`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HomeChoice {
    Run(usize),
    Replay(usize),
    Resume(usize),
    Quit,
}

/// Where the operator is on the home screen.
#[derive(Default)]
pub struct Menu {
    /// It counts through the suites, and then through the bundles.
    cursor: usize,
    top: usize,
    shows_help: bool,
}

impl Menu {
    /// The position of the bundle under the cursor, if that is on one.
    fn bundle(&self, home: &Home) -> Option<usize> {
        let position = self.cursor.checked_sub(home.suites.len())?;
        if position >= home.bundles.len() {
            return None;
        }
        Some(position)
    }

    fn resumable_bundle(&self, home: &Home) -> Option<usize> {
        self.bundle(home)
            .filter(|position| home.bundles[*position].resumable)
    }

    pub fn press(&mut self, action: Action, home: &Home) -> Option<HomeChoice> {
        if action == Action::Quit {
            return Some(HomeChoice::Quit);
        }
        if self.shows_help {
            self.shows_help = false;
            return None;
        }

        let last = (home.suites.len() + home.bundles.len()).saturating_sub(1);
        match action {
            Action::Yes | Action::Enter if self.cursor < home.suites.len() => {
                return Some(HomeChoice::Run(self.cursor));
            }
            Action::Yes | Action::Enter => return self.bundle(home).map(HomeChoice::Replay),
            Action::Resume => return self.resumable_bundle(home).map(HomeChoice::Resume),
            Action::Help => self.shows_help = true,
            Action::Up => self.cursor = self.cursor.saturating_sub(1),
            Action::Down => self.cursor = (self.cursor + 1).min(last),
            Action::First | Action::PageUp => self.cursor = 0,
            Action::Last | Action::PageDown => self.cursor = last,
            _ => {}
        }
        None
    }

    pub fn page(&mut self, home: &Home, room: Room) -> Page {
        let page = if self.shows_help {
            help_page(room)
        } else {
            self.menu_page(home, room)
        };
        Page {
            status: line(QUIET, env!("CARGO_PKG_VERSION")),
            graph: line(QUIET, MOTTO),
            ..page
        }
    }

    fn menu_page(&mut self, home: &Home, room: Room) -> Page {
        let (body, cursor_line) = self.body(home, room.columns);

        // What stands above the first suite comes back into sight with it.
        let top = if self.cursor == 0 { 0 } else { self.top };
        let window = Window::new(top, room.rows, body.rows())
            .showing(cursor_line + 1)
            .showing(cursor_line);
        self.top = window.top;

        Page {
            name: "HOME".to_owned(),
            hints: self.hints(home),
            ..Page::scrolling(body, window)
        }
    }

    fn hints(&self, home: &Home) -> Vec<Hint> {
        let mut hints = match self.bundle(home) {
            Some(_) => vec![("enter", "replay")],
            None => vec![("enter", "plan a run")],
        };
        if self.resumable_bundle(home).is_some() {
            hints.push(("r", "resume"));
        }
        hints.extend([("↑↓", "move"), ("q", "leave"), ("?", "help")]);
        hints
    }

    /// The whole screen, and the line that the cursor is on.
    fn body(&self, home: &Home, columns: usize) -> (Body, usize) {
        let mut head = Vec::new();
        if let Some(message) = &home.message {
            head.extend(marked(Tone::Caution, message, columns));
        }
        head.extend([blank(), line(STRONG, "Run a suite")]);
        let head_rows = head.len();

        let suites = table_with_cursor(suites_table(&home.suites, columns), Some(self.cursor));
        let above_bundles = Body::from(head)
            .then(suites)
            .then(vec![blank(), line(STRONG, "Recent bundles")]);

        let bundle_row = self
            .bundle(home)
            .map(|position| position * ROWS_OF_A_BUNDLE);
        let cursor_line = match bundle_row {
            Some(row) => above_bundles.rows() + row,
            None => head_rows + self.cursor,
        };
        let bundles = table_with_cursor(bundles_table(&home.bundles, columns), bundle_row);
        (above_bundles.then(bundles), cursor_line)
    }
}

fn help_page(room: Room) -> Page {
    Page {
        name: "HELP".to_owned(),
        hints: vec![("esc", "close")],
        ..Page::text(help(Mode::Home, room.columns), 0, room)
    }
}

fn suites_table(suites: &[HomeSuite], columns: usize) -> TextTable {
    let widest_name = suites.iter().map(|suite| width(&suite.name)).max();
    let names_width = widest_name.unwrap_or(0).min(columns / 3);

    let mut rows = Vec::new();
    for suite in suites {
        rows.push(vec![
            Entry::new(Tone::Plain, &suite.name),
            Entry::new(Tone::Quiet, &suite.title),
        ]);
    }
    TextTable {
        columns: vec![Column::of_words(names_width), Column::of_words(columns)],
        rows,
    }
}

fn bundles_table(bundles: &[HomeBundle], columns: usize) -> TextTable {
    let mut rows = Vec::new();
    for bundle in bundles {
        let note = if bundle.resumable {
            "   can be resumed"
        } else {
            ""
        };
        let path = Entry::Words(vec![
            (Tone::Plain, bundle.path.clone()),
            (Tone::Quiet, note.to_owned()),
        ]);
        let summary = Entry::new(Tone::Quiet, format!("  {}", bundle.summary));
        rows.push(vec![path]);
        rows.push(vec![summary]);
    }

    if bundles.is_empty() {
        let text = "None yet. Every run leaves one, to replay or resume from here.";
        rows.push(vec![Entry::new(Tone::Quiet, text)]);
    }
    TextTable {
        columns: vec![Column::of_words(columns)],
        rows,
    }
}

impl Console {
    /// Shows the home screen until the operator has chosen something.
    pub fn home(&mut self, home: &Home) -> HomeChoice {
        let mut menu = Menu::default();
        self.is_stale = true;

        while !self.is_dismissed() {
            self.refresh(|room| menu.page(home, room));

            for press in self.wait(None, None) {
                if let Some(action) = press.action()
                    && let Some(choice) = menu.press(action, home)
                {
                    return choice;
                }
            }
        }
        HomeChoice::Quit
    }
}
