//! The home screen: suites to run, and recent bundles to replay or resume.

use super::Console;
use super::body::Body;
use super::help::{Setting, help};
use super::keys::Action;
use super::lines::{Line, blank, line, marked};
use super::look::{QUIET, STRONG};
use super::page::{Page, Room, Window};
use super::tables::table_with_cursor;
use crate::display::{Column, Entry, TextTable, Tone};
use crate::model::width;

#[derive(Clone, Debug, Default)]
pub struct Home {
    pub suites: Vec<HomeSuite>,
    pub bundles: Vec<HomeBundle>,
    /// Why the last choice came to nothing.
    pub message: Option<String>,
}

#[derive(Clone, Debug)]
pub struct HomeSuite {
    pub name: String,
    pub title: String,
}

#[derive(Clone, Debug)]
pub struct HomeBundle {
    pub path: String,
    pub summary: String,
    pub resumable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HomeChoice {
    Run(usize),
    Replay(usize),
    Resume(usize),
    Quit,
}

/// The cursor counts through the suites and then the bundles.
#[derive(Default)]
pub struct Menu {
    cursor: usize,
    top: usize,
    shows_help: bool,
}

impl Menu {
    /// The position of the bundle under the cursor, and whether it can be resumed.
    fn bundle(&self, home: &Home) -> Option<(usize, bool)> {
        let index = self.cursor.checked_sub(home.suites.len())?;
        Some((index, home.bundles.get(index)?.resumable))
    }

    pub fn press(&mut self, action: Action, home: &Home) -> Option<HomeChoice> {
        let last = (home.suites.len() + home.bundles.len()).saturating_sub(1);
        match (action, self.bundle(home)) {
            (Action::Quit, _) => return Some(HomeChoice::Quit),
            _ if self.shows_help => self.shows_help = false,
            (Action::Help, _) => self.shows_help = true,
            (Action::Yes | Action::Enter, Some((bundle, _))) => {
                return Some(HomeChoice::Replay(bundle));
            }
            (Action::Yes | Action::Enter, None) if self.cursor < home.suites.len() => {
                return Some(HomeChoice::Run(self.cursor));
            }
            (Action::Resume, Some((bundle, true))) => return Some(HomeChoice::Resume(bundle)),
            (Action::Up, _) => self.cursor = self.cursor.saturating_sub(1),
            (Action::Down, _) => self.cursor = (self.cursor + 1).min(last),
            (Action::First | Action::PageUp, _) => self.cursor = 0,
            (Action::Last | Action::PageDown, _) => self.cursor = last,
            _ => {}
        }
        None
    }

    pub fn page(&mut self, home: &Home, room: Room) -> Page {
        let graph = line(
            QUIET,
            "Benchmarks to publish: every step approved, every change put back.",
        );
        let status = line(QUIET, env!("CARGO_PKG_VERSION"));
        if self.shows_help {
            let page = Page::text(help(Setting::Home, room.columns), 0, room);
            return Page {
                name: "HELP".to_owned(),
                status,
                graph,
                hints: vec![("esc", "close")],
                ..page
            };
        }
        let (body, cursor_line) = self.body(home, room.columns);
        let window = Window::new(
            if self.cursor == 0 { 0 } else { self.top },
            room.rows,
            body.rows(),
        );
        let window = window.showing(cursor_line + 1).showing(cursor_line);
        self.top = window.top;
        let mut hints = match self.bundle(home) {
            None => vec![("enter", "plan a run")],
            Some((_, false)) => vec![("enter", "replay")],
            Some((_, true)) => vec![("enter", "replay"), ("r", "resume")],
        };
        hints.extend([("↑↓", "move"), ("q", "leave"), ("?", "help")]);
        Page {
            name: "HOME".to_owned(),
            status,
            graph,
            hints,
            ..Page::scrolling(body, window)
        }
    }

    fn body(&self, home: &Home, columns: usize) -> (Body, usize) {
        let mut head: Vec<Line> = home
            .message
            .iter()
            .flat_map(|text| marked(Tone::Caution, text, columns))
            .collect();
        head.extend([blank(), line(STRONG, "Run a suite")]);
        let widest = home
            .suites
            .iter()
            .map(|suite| width(&suite.name))
            .max()
            .unwrap_or(0)
            .min(columns / 3);
        let suite = |suite: &HomeSuite| {
            vec![
                Entry::new(Tone::Plain, &suite.name),
                Entry::new(Tone::Quiet, &suite.title),
            ]
        };
        let suites = TextTable {
            columns: vec![Column::of_words(widest), Column::of_words(columns)],
            rows: home.suites.iter().map(suite).collect(),
        };
        let bundle = |bundle: &HomeBundle| {
            let resumable = if bundle.resumable {
                "   can be resumed"
            } else {
                ""
            };
            let path = Entry::Words(vec![
                (Tone::Plain, bundle.path.clone()),
                (Tone::Quiet, resumable.to_owned()),
            ]);
            [
                vec![path],
                vec![Entry::new(Tone::Quiet, format!("  {}", bundle.summary))],
            ]
        };
        let mut rows = Vec::from_iter(home.bundles.iter().flat_map(bundle));
        if rows.is_empty() {
            rows.push(vec![Entry::new(
                Tone::Quiet,
                "None yet. Every run leaves one, to replay or resume from here.",
            )]);
        }
        let at_bundle = self.bundle(home).map(|(position, _)| 2 * position);
        let cursor_line =
            head.len() + at_bundle.map_or(self.cursor, |row| home.suites.len() + 2 + row);
        let body = Body::from(head)
            .then(table_with_cursor(suites, Some(self.cursor)))
            .then(vec![blank(), line(STRONG, "Recent bundles")])
            .then(table_with_cursor(
                TextTable {
                    columns: vec![Column::of_words(columns)],
                    rows,
                },
                at_bundle,
            ));
        (body, cursor_line)
    }
}

impl Console {
    pub fn home(&mut self, home: &Home) -> HomeChoice {
        let mut menu = Menu::default();
        self.stale = true;
        while !self.is_dismissed() {
            self.refresh(|room| menu.page(home, room));
            if let Some(choice) = self
                .wait(None, None)
                .iter()
                .find_map(|press| menu.press(press.action()?, home))
            {
                return choice;
            }
        }
        HomeChoice::Quit
    }
}
