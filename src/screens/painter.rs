//! Writes to the terminal on a thread of its own, so that a frozen terminal holds up nothing else.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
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
const BUFFER_BYTES: usize = 1 << 16;

/// What the painter's thread is asked to do.
enum Job {
    Enter,
    Frame {
        clears_first: bool,
        changes: Vec<Change>,
    },
    Leave {
        last_words: String,
        /// Each line that is written is reported here, and the channel closes at the end.
        progress: Sender<()>,
    },
}

/// A place on the screen that differs from the last frame.
struct Change {
    x: u16,
    y: u16,
    cell: Cell,
}

/// Switches between benchgate's screen and the shell's, from any thread.
#[derive(Clone)]
pub struct ScreenSwitch(Sender<Job>);

impl ScreenSwitch {
    pub fn enter(&self) {
        let _ = self.0.send(Job::Enter);
    }

    /// Puts the shell's screen back and prints the text. It waits for as long as the terminal keeps taking it.
    pub fn leave(&self, last_words: String) {
        let (progress, reports) = channel();
        let _ = self.0.send(Job::Leave {
            last_words,
            progress,
        });
        while reports.recv_timeout(PATIENCE).is_ok() {}
    }
}

/// What the painter and its thread tell each other.
#[derive(Default)]
struct Load {
    is_busy: AtomicBool,
    /// A frame was dropped, so someone waits to hear that the terminal is free. Else a wake-up would be wasted.
    is_awaited: AtomicBool,
}

/// Knows what is on the screen, and has its thread write only what differs from that.
pub struct Painter {
    jobs: Sender<Job>,
    load: Arc<Load>,
    on_screen: Option<Buffer>,
}

impl Painter {
    pub fn start(
        terminal: impl Write + Send + 'static,
        on_idle: impl Fn() + Send + 'static,
    ) -> io::Result<Self> {
        let (jobs, waiting_jobs) = channel();
        let load = Arc::new(Load::default());

        let shared_load = Arc::clone(&load);
        std::thread::Builder::new()
            .name("painter".to_owned())
            .spawn(move || do_jobs(terminal, waiting_jobs, &shared_load, on_idle))?;

        Ok(Self {
            jobs,
            load,
            on_screen: None,
        })
    }

    pub fn switch(&self) -> ScreenSwitch {
        ScreenSwitch(self.jobs.clone())
    }

    /// Whether the last frame is still being written. If so, `on_idle` will say when that is over.
    pub fn is_busy(&self) -> bool {
        // This is set before the look, since the thread may finish just after it.
        self.load.is_awaited.store(true, Ordering::SeqCst);
        let is_busy = self.load.is_busy.load(Ordering::SeqCst);
        self.load.is_awaited.fetch_and(is_busy, Ordering::SeqCst);
        is_busy
    }

    /// Has the next frame written whole.
    pub fn forget(&mut self) {
        self.on_screen = None;
    }

    /// Sends what differs from the last frame, and returns about how many bytes that takes.
    pub fn paint(&mut self, frame: Buffer) -> usize {
        let last_frame = self.on_screen.take().filter(|last| last.area == frame.area);
        let clears_first = last_frame.is_none();
        let before = last_frame.unwrap_or_else(|| Buffer::empty(frame.area));

        let changes: Vec<Change> = before
            .diff_iter(&frame)
            .map(|(x, y, cell)| Change {
                x,
                y,
                cell: cell.clone(),
            })
            .collect();
        let bytes = bytes_for(&changes);
        self.on_screen = Some(frame);

        if clears_first || !changes.is_empty() {
            self.load.is_busy.store(true, Ordering::SeqCst);
            let _ = self.jobs.send(Job::Frame {
                clears_first,
                changes,
            });
        }
        bytes
    }
}

fn bytes_for(changes: &[Change]) -> usize {
    let needs_no_jump = |left: &Change, right: &Change| {
        left.y == right.y && left.x + 1 == right.x && left.cell.style() == right.cell.style()
    };
    let jumps = changes.chunk_by(needs_no_jump).count();
    let symbols: usize = changes
        .iter()
        .map(|change| change.cell.symbol().len())
        .sum();
    jumps * BYTES_FOR_A_JUMP + symbols
}

/// The painter's thread. It ends when nothing is left that could send it a job.
fn do_jobs(terminal: impl Write, jobs: Receiver<Job>, load: &Load, on_idle: impl Fn()) {
    let mut writer = Writer {
        out: BufWriter::with_capacity(BUFFER_BYTES, terminal),
        has_screen: false,
    };

    for job in jobs {
        // Errors are dropped: a terminal that is gone is noticed where its keys are read.
        let _ = match job {
            Job::Enter => writer.enter(),
            Job::Frame {
                clears_first,
                changes,
            } => writer.write_frame(clears_first, &changes),
            Job::Leave {
                last_words,
                progress,
            } => writer.leave(&last_words, &progress),
        };

        load.is_busy.store(false, Ordering::SeqCst);
        if load.is_awaited.swap(false, Ordering::SeqCst) {
            on_idle();
        }
    }
}

struct Writer<W> {
    out: W,
    /// Otherwise the shell has the screen, and no frame may be written.
    has_screen: bool,
}

impl<W: Write> Writer<W> {
    fn enter(&mut self) -> io::Result<()> {
        self.has_screen = true;
        queue!(self.out, EnterAlternateScreen, Hide, EnableBracketedPaste)
    }

    fn write_frame(&mut self, clears_first: bool, changes: &[Change]) -> io::Result<()> {
        if !self.has_screen {
            return Ok(());
        }

        if clears_first {
            queue!(self.out, Clear(ClearType::All))?;
        }
        let cells = changes
            .iter()
            .map(|change| (change.x, change.y, &change.cell));
        CrosstermBackend::new(&mut self.out).draw(cells)?;
        self.out.flush()
    }

    fn leave(&mut self, last_words: &str, progress: &Sender<()>) -> io::Result<()> {
        if self.has_screen {
            self.has_screen = false;
            let _ = queue!(self.out, DisableBracketedPaste);
            queue!(self.out, LeaveAlternateScreen, Show)?;
        }

        for line in last_words.split_inclusive('\n') {
            self.out.write_all(line.as_bytes())?;
            self.out.flush()?;
            let _ = progress.send(());
        }
        self.out.flush()
    }
}
