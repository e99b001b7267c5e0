//! The home screen: suites to run, and recent bundles to replay or resume.

use super::Console;
use super::help::{Setting, help};
use super::keys::Action;
use super::lines::{Line, blank, line, marked, span};
use super::look::{FOCUS, PLAIN, QUIET, STRONG};
use super::page::{Page, Room, Window};
use crate::display::Tone;
use crate::model::{pad, width};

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
            (Action::Yes | Action::Enter, Some((bundle, _))) => return Some(HomeChoice::Replay(bundle)),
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
        let graph = line(QUIET, "Benchmarks to publish: every step approved, every change put back.");
        let status = line(QUIET, env!("CARGO_PKG_VERSION"));
        if self.shows_help {
            let page = Page::text(help(Setting::Home, room.columns), 0, room);
            return Page { name: "HELP".to_owned(), status, graph, hints: vec![("esc", "close")], ..page };
        }
        let (lines, cursor_line) = self.lines(home, room.columns);
        let window = Window::new(if self.cursor == 0 { 0 } else { self.top }, room.rows, lines.len());
        let window = window.showing(cursor_line + 1).showing(cursor_line);
        self.top = window.top;
        let mut hints = match self.bundle(home) {
            None => vec![("enter", "plan a run")],
            Some((_, false)) => vec![("enter", "replay")],
            Some((_, true)) => vec![("enter", "replay"), ("r", "resume")],
        };
        hints.extend([("↑↓", "move"), ("q", "leave"), ("?", "help")]);
        Page { name: "HOME".to_owned(), status, graph, hints, ..Page::scrolling(lines, window) }
    }

    fn lines(&self, home: &Home, columns: usize) -> (Vec<Line>, usize) {
        let mut lines: Vec<Line> = home.message.iter().flat_map(|text| marked(Tone::Caution, text, columns)).collect();
        let mut cursor_line = 0;
        let mut entry = |lines: &mut Vec<Line>, index: usize, name: String, about: &str| {
            let (pointer, style) = if index == self.cursor { ("▸ ", FOCUS) } else { ("  ", PLAIN) };
            if index == self.cursor {
                cursor_line = lines.len();
            }
            lines.push(vec![span(FOCUS, pointer), span(style, name), span(QUIET, about)].into());
        };
        lines.extend([blank(), line(STRONG, "Run a suite")]);
        let widest = home.suites.iter().map(|suite| width(&suite.name)).max().unwrap_or(0).min(columns / 3);
        for (index, suite) in home.suites.iter().enumerate() {
            entry(&mut lines, index, pad(&suite.name, widest) + "   ", &suite.title);
        }
        lines.extend([blank(), line(STRONG, "Recent bundles")]);
        if home.bundles.is_empty() {
            lines.push(line(QUIET, "  None yet. Every run leaves one, to replay or resume from here."));
        }
        for (index, bundle) in home.bundles.iter().enumerate() {
            let resumable = if bundle.resumable { "   can be resumed" } else { "" };
            entry(&mut lines, home.suites.len() + index, bundle.path.clone(), resumable);
            lines.push(line(QUIET, format!("    {}", bundle.summary)));
        }
        (lines, cursor_line)
    }
}

impl Console {
    pub fn home(&mut self, home: &Home) -> HomeChoice {
        let mut menu = Menu::default();
        self.stale = true;
        while !self.is_dismissed() {
            self.refresh(|room| menu.page(home, room));
            if let Some(choice) = self.wait(None, None).iter().find_map(|press| menu.press(press.action()?, home)) {
                return choice;
            }
        }
        HomeChoice::Quit
    }
}
