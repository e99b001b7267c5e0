//! The terminal for as long as benchgate has it: its modes, its keys and its frames.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crossterm::event::{self, Event};
use crossterm::terminal;
use ratatui::layout::Rect;
use tokio::sync::Notify;

use super::inbox::{Inbox, Post};
use super::keys::{Keyboard, Press};
use super::lines::{blank, paragraph};
use super::look::{Look, PLAIN};
use super::os;
use super::page::{Page, Room};
use super::painter::Painter;
use crate::model::printable_lines;

/// A frame takes memory for every cell, whatever size a terminal claims.
const LARGEST_SCREEN: (u16, u16) = (500, 200);

enum Input {
    Key(Press),
    Resized,
    Gone,
}

pub struct Console {
    look: Look,
    area: Rect,
    inbox: Inbox<Input>,
    painter: Painter,
    quitter: Quitter,
    /// What is on the screen is out of date.
    pub(super) stale: bool,
    pub(super) gone: bool,
    /// Printed on leaving, where it stays readable.
    pub(super) last_words: String,
}

/// Makes the screens that only wait for the operator return, now or whenever they come.
#[derive(Clone)]
pub struct Quitter {
    asked: Arc<AtomicBool>,
    post: Arc<Post<Input>>,
}

impl Quitter {
    pub fn quit(&self) {
        self.asked.store(true, Ordering::SeqCst);
        self.post.nudge();
    }
}

fn screen_area() -> Rect {
    // A serial line, or a terminal that nobody has sized, reports zero.
    let (columns, rows) = terminal::size().ok().filter(|size| *size != (0, 0)).unwrap_or((80, 24));
    Rect::new(0, 0, columns.min(LARGEST_SCREEN.0), rows.min(LARGEST_SCREEN.1))
}

fn read_keys(post: &Post<Input>) {
    let mut keyboard = Keyboard::default();
    while let Ok(event) = event::read() {
        let input = match event {
            Event::Key(key) => keyboard.press(key, Instant::now()).map(Input::Key),
            Event::Resize(..) => Some(Input::Resized),
            _ => None,
        };
        if input.is_some_and(|input| !post.send(input)) {
            return;
        }
    }
    post.send(Input::Gone);
}

impl Console {
    pub fn open(look: Look) -> io::Result<Self> {
        let inbox = Inbox::new();
        let [for_painter, for_watcher, for_keys, post] = std::array::from_fn(|_| inbox.post.clone());
        let painter = Painter::start(os::output()?, move || for_painter.nudge())?;
        let quitter = Quitter { asked: Arc::default(), post };
        let area = screen_area();
        // From here on, an error drops the console, which puts the terminal back.
        let console = Self { look, area, inbox, painter, quitter, stale: true, gone: false, last_words: String::new() };
        terminal::enable_raw_mode()?;
        os::discard_typed_keys();
        os::on_hang_up(move || _ = for_watcher.send(Input::Gone))?;
        std::thread::Builder::new().name("keys".to_owned()).spawn(move || read_keys(&for_keys))?;
        Ok(console)
    }

    pub fn quitter(&self) -> Quitter {
        self.quitter.clone()
    }

    pub fn width(&self) -> usize {
        self.area.width.into()
    }

    /// Says what is going on while there is no run to show.
    pub fn notice(&mut self, text: &str) {
        let body = [vec![blank()], paragraph(PLAIN, text, Room::inside(self.area).columns)].concat();
        self.paint(Page { name: "one moment".to_owned(), body, ..Page::default() });
    }

    /// Puts the terminal back and prints the text. A frozen or lost terminal does not hold it up.
    pub fn close(mut self, last_words: &str) {
        self.last_words.push_str(last_words);
    }

    pub(super) fn is_dismissed(&self) -> bool {
        self.gone || self.quitter.asked.load(Ordering::SeqCst)
    }

    /// Draws a page if the screen is stale and the terminal takes it, and returns about how many bytes that was.
    pub(super) fn refresh(&mut self, page: impl FnOnce(Room) -> Page) -> Option<usize> {
        if !self.stale || self.painter.is_busy() {
            return None;
        }
        self.stale = false;
        Some(self.paint(page(Room::inside(self.area))))
    }

    fn paint(&mut self, page: Page) -> usize {
        let mut frame = page.draw(self.area);
        self.look.finish(&mut frame);
        self.painter.paint(frame)
    }

    /// Sleeps until something happens, and returns the keys that have come.
    pub(super) fn wait(&mut self, signal: Option<&Notify>, deadline: Option<Instant>) -> Vec<Press> {
        let mut presses = Vec::new();
        let mut next = self.inbox.wait(signal, deadline);
        while let Some(input) = next {
            self.stale = true;
            match input {
                Input::Key(press) => presses.push(press),
                Input::Resized => {
                    self.area = screen_area();
                    self.painter.forget();
                }
                Input::Gone => self.gone = true,
            }
            next = self.inbox.take();
        }
        presses
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let _ = terminal::disable_raw_mode();
        self.painter.leave(self.look.apply(&printable_lines(&self.last_words)));
    }
}
