//! The terminal for as long as benchgate has it: its modes, its keys and its frames.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use crossterm::terminal;
use ratatui::layout::Rect;
use tokio::sync::Notify;

use super::inbox::{Inbox, Post};
use super::keys::{Keyboard, Press};
use super::lines::{blank, paragraph};
use super::look::{Look, PLAIN};
use super::os;
use super::page::{Page, Room};
use super::painter::{Door, Painter};
use crate::model::printable_lines;

/// A frame takes memory for every cell, whatever size a terminal claims.
const LARGEST_SCREEN: (u16, u16) = (500, 200);

/// No signal says that a job which runs in the background has come to the foreground.
const LOOKING_INTERVAL: Duration = Duration::from_millis(200);

enum Input {
    Key(Press),
    Resized,
    Gone,
    /// The process goes on after a stop.
    Continued,
    /// It only ends a wait.
    Nothing,
}

pub struct Console {
    look: Look,
    area: Rect,
    inbox: Inbox<Input>,
    painter: Painter,
    remote: Remote,
    /// It runs in the background, and takes the terminal again when it may.
    awaits_foreground: bool,
    /// What is on the screen is out of date.
    pub(super) stale: bool,
    pub(super) gone: bool,
    /// Printed on leaving, where it stays readable.
    pub(super) last_words: String,
}

/// What another thread can do to the console.
#[derive(Clone)]
pub struct Remote {
    is_dismissed: Arc<AtomicBool>,
    /// The shell has the terminal.
    is_aside: Arc<AtomicBool>,
    door: Door,
    post: Post<Input>,
}

impl Remote {
    /// Makes the screens that only wait for the operator return, now or whenever they come.
    pub fn quit(&self) {
        self.is_dismissed.store(true, Ordering::SeqCst);
        let _ = self.post.send(Input::Nothing);
    }

    /// Leaves the terminal as a shell needs it, before the process stops.
    pub fn step_aside(&self) {
        if !self.is_aside.swap(true, Ordering::SeqCst) {
            let _ = terminal::disable_raw_mode();
            self.door.leave(String::new());
        }
    }

    pub fn come_back(&self) {
        let _ = self.post.send(Input::Continued);
    }

    fn is_aside(&self) -> bool {
        self.is_aside.load(Ordering::SeqCst)
    }
}

/// Whether there is a terminal that the dashboard can have. A job in the background would be stopped for taking it.
pub fn can_have_dashboard() -> bool {
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    io::stdin().is_terminal() && io::stdout().is_terminal() && !is_dumb && os::is_in_foreground()
}

fn screen_area() -> Rect {
    // A serial line, or a terminal that nobody has sized, reports zero.
    let (columns, rows) = terminal::size()
        .ok()
        .filter(|size| *size != (0, 0))
        .unwrap_or((80, 24));
    Rect::new(
        0,
        0,
        columns.min(LARGEST_SCREEN.0),
        rows.min(LARGEST_SCREEN.1),
    )
}

fn read_keys(remote: &Remote) {
    let mut keyboard = Keyboard::default();
    while let Ok(event) = event::read() {
        let input = match event {
            // In raw mode, the terminal does not make a signal of it.
            Event::Key(key)
                if cfg!(unix)
                    && (key.code, key.modifiers) == (KeyCode::Char('z'), KeyModifiers::CONTROL) =>
            {
                remote.step_aside();
                os::suspend_job();
                None
            }
            Event::Key(key) => keyboard.press(key, Instant::now()).map(Input::Key),
            Event::Resize(..) => Some(Input::Resized),
            _ => None,
        };
        if input.is_some_and(|input| remote.post.send(input).is_err()) {
            return;
        }
        // What is typed meanwhile is the shell's.
        while remote.is_aside() {
            std::thread::sleep(LOOKING_INTERVAL / 4);
        }
    }
    let _ = remote.post.send(Input::Gone);
}

impl Console {
    pub fn open(look: Look) -> io::Result<Self> {
        let inbox = Inbox::new()?;
        let [for_painter, for_watcher, post] = std::array::from_fn(|_| inbox.post.clone());
        let painter = Painter::start(os::output()?, move || _ = for_painter.send(Input::Nothing))?;
        let remote = Remote {
            is_dismissed: Arc::default(),
            is_aside: Arc::default(),
            door: painter.door.clone(),
            post,
        };
        let for_keys = remote.clone();
        // From here on, an error drops the console, which puts the terminal back.
        let mut console = Self {
            look,
            area: Rect::ZERO,
            inbox,
            painter,
            remote,
            awaits_foreground: false,
            stale: true,
            gone: false,
            last_words: String::new(),
        };
        console.take_terminal()?;
        os::on_hang_up(move || _ = for_watcher.send(Input::Gone))?;
        std::thread::Builder::new()
            .name("keys".to_owned())
            .spawn(move || read_keys(&for_keys))?;
        Ok(console)
    }

    fn take_terminal(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        os::discard_typed_keys();
        self.painter.door.enter();
        self.painter.forget();
        self.area = screen_area();
        self.remote.is_aside.store(false, Ordering::SeqCst);
        (self.awaits_foreground, self.stale) = (false, true);
        Ok(())
    }

    pub fn remote(&self) -> Remote {
        self.remote.clone()
    }

    pub fn width(&self) -> usize {
        self.area.width.into()
    }

    /// Says what is going on while there is no run to show.
    pub fn notice(&mut self, text: &str) {
        let body = [
            vec![blank()],
            paragraph(PLAIN, text, Room::inside(self.area).columns),
        ]
        .concat()
        .into();
        self.paint(Page {
            name: "one moment".to_owned(),
            body,
            ..Page::default()
        });
    }

    /// Puts the terminal back and prints the text. A frozen or lost terminal does not hold it up.
    pub fn close(mut self, last_words: &str) {
        self.last_words.push_str(last_words);
    }

    pub(super) fn is_dismissed(&self) -> bool {
        self.gone || self.remote.is_dismissed.load(Ordering::SeqCst)
    }

    /// Draws a page if the screen is stale and the terminal takes it, and returns about how many bytes that was.
    pub(super) fn refresh(&mut self, page: impl FnOnce(Room) -> Page) -> Option<usize> {
        if !self.stale || self.painter.is_busy() || self.remote.is_aside() {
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
    pub(super) fn wait(
        &mut self,
        signal: Option<&Notify>,
        deadline: Option<Instant>,
    ) -> Vec<Press> {
        let mut presses = Vec::new();
        let next_look = self
            .awaits_foreground
            .then(|| Instant::now() + LOOKING_INTERVAL);
        let mut next = self
            .inbox
            .wait(signal, deadline.into_iter().chain(next_look).min());
        while let Some(input) = next {
            self.stale |= !matches!(input, Input::Nothing);
            match input {
                Input::Key(press) => presses.push(press),
                Input::Resized => {
                    self.area = screen_area();
                    self.painter.forget();
                }
                Input::Gone => self.gone = true,
                Input::Continued => self.awaits_foreground = self.remote.is_aside(),
                Input::Nothing => {}
            }
            next = self.inbox.take();
        }
        if self.awaits_foreground && os::is_in_foreground() {
            self.gone |= self.take_terminal().is_err();
        }
        presses
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let _ = terminal::disable_raw_mode();
        self.painter
            .door
            .leave(self.look.apply(&printable_lines(&self.last_words)));
    }
}
