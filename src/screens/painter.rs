//! Writes to the terminal on a thread of its own, so that a frozen terminal holds up nothing else.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use crossterm::cursor::{Hide, Show};
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::queue;
use crossterm::terminal::{Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::{Buffer, Cell};

/// How long the last words wait for a terminal that takes nothing.
const PATIENCE: Duration = Duration::from_secs(2);
/// About what it takes to move the cursor and set a style.
const BYTES_FOR_A_JUMP: usize = 16;

enum Job {
    Enter,
    /// What differs from the last frame.
    Frame {
        clear: bool,
        changes: Vec<(u16, u16, Cell)>,
    },
    /// Each part that is written is reported, and the channel closes at the end.
    Leave {
        last_words: String,
        progress: Sender<()>,
    },
}

/// Takes the screen and gives it back, from any thread.
#[derive(Clone)]
pub struct Door(Sender<Job>);

impl Door {
    pub fn enter(&self) {
        let _ = self.0.send(Job::Enter);
    }

    /// Puts the screen back and prints the text. It waits for as long as the terminal keeps taking it.
    pub fn leave(&self, last_words: String) {
        let (progress, reports) = channel();
        let _ = self.0.send(Job::Leave {
            last_words,
            progress,
        });
        while reports.recv_timeout(PATIENCE).is_ok() {}
    }
}

#[derive(Default)]
struct Load {
    is_busy: AtomicBool,
    /// A frame was dropped, so someone waits to hear that the terminal is free. Else a wake-up would be wasted.
    is_awaited: AtomicBool,
}

pub struct Painter {
    pub door: Door,
    load: Arc<Load>,
    on_screen: Option<Buffer>,
}

impl Painter {
    pub fn start(
        terminal: impl Write + Send + 'static,
        on_idle: impl Fn() + Send + 'static,
    ) -> io::Result<Self> {
        let ((jobs, queue), load) = (channel(), Arc::new(Load::default()));
        let painter = Self {
            door: Door(jobs),
            load: load.clone(),
            on_screen: None,
        };
        // Errors are dropped: a terminal that is gone is noticed where its keys are read.
        std::thread::Builder::new()
            .name("painter".to_owned())
            .spawn(move || {
                let mut out = BufWriter::with_capacity(1 << 16, terminal);
                let mut is_inside = false;
                for job in queue {
                    let _ = match job {
                        Job::Enter => {
                            is_inside = true;
                            queue!(out, EnterAlternateScreen, Hide, EnableBracketedPaste)
                        }
                        Job::Frame { clear, changes } if is_inside => {
                            write_frame(&mut out, clear, &changes)
                        }
                        // The shell has the screen.
                        Job::Frame { .. } => Ok(()),
                        Job::Leave {
                            last_words,
                            progress,
                        } => leave(
                            &mut out,
                            std::mem::take(&mut is_inside),
                            &last_words,
                            &progress,
                        ),
                    };
                    load.is_busy.store(false, Ordering::SeqCst);
                    if load.is_awaited.swap(false, Ordering::SeqCst) {
                        on_idle();
                    }
                }
            })?;
        Ok(painter)
    }

    /// While it is, frames are dropped, and `on_idle` will say when that is over.
    pub fn is_busy(&self) -> bool {
        // Before the look, since the painter may finish just after it.
        self.load.is_awaited.store(true, Ordering::SeqCst);
        let is_busy = self.load.is_busy.load(Ordering::SeqCst);
        self.load.is_awaited.fetch_and(is_busy, Ordering::SeqCst);
        is_busy
    }

    /// The next frame is written whole.
    pub fn forget(&mut self) {
        self.on_screen = None;
    }

    /// Sends what differs from the last frame, and returns about how many bytes that takes.
    pub fn paint(&mut self, frame: Buffer) -> usize {
        let before = self
            .on_screen
            .take()
            .filter(|before| before.area == frame.area);
        let clear = before.is_none();
        let before = before.unwrap_or_else(|| Buffer::empty(frame.area));
        let changes: Vec<_> = before
            .diff_iter(&frame)
            .map(|(x, y, cell)| (x, y, cell.clone()))
            .collect();
        let runs = changes.chunk_by(|left, right| {
            (left.0 + 1, left.1, left.2.style()) == (right.0, right.1, right.2.style())
        });
        let bytes = runs.count() * BYTES_FOR_A_JUMP
            + changes
                .iter()
                .map(|change| change.2.symbol().len())
                .sum::<usize>();
        self.on_screen = Some(frame);
        if clear || !changes.is_empty() {
            self.load.is_busy.store(true, Ordering::SeqCst);
            let _ = self.door.0.send(Job::Frame { clear, changes });
        }
        bytes
    }
}

fn write_frame(out: &mut impl Write, clear: bool, changes: &[(u16, u16, Cell)]) -> io::Result<()> {
    if clear {
        queue!(out, Clear(ClearType::All))?;
    }
    CrosstermBackend::new(&mut *out).draw(changes.iter().map(|(x, y, cell)| (*x, *y, cell)))?;
    out.flush()
}

fn leave(
    out: &mut impl Write,
    is_inside: bool,
    last_words: &str,
    progress: &Sender<()>,
) -> io::Result<()> {
    if is_inside {
        let _ = queue!(out, DisableBracketedPaste);
        queue!(out, LeaveAlternateScreen, Show)?;
    }
    for line in last_words.split_inclusive('\n') {
        out.write_all(line.as_bytes())?;
        out.flush()?;
        let _ = progress.send(());
    }
    out.flush()
}
