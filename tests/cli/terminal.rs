//! A real pseudo-terminal with an emulator behind it, for tests that press keys and read the screen.
#![cfg(unix)]

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::fd::BorrowedFd;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{Action, LocalModes, tcflow, tcgetattr};

use crate::support::{Sandbox, wait_until};

/// The gap before an answer is part of the input: a card ignores a key that comes right after
/// another.
const DELIBERATION: Duration = Duration::from_millis(300);
/// It only keeps a broken build from hanging.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    line: Option<Line>,
    seen: Arc<Seen>,
}

/// Our end of the terminal.
struct Line {
    master: Box<dyn MasterPty + Send>,
    file: Arc<std::fs::File>,
    reader: JoinHandle<()>,
}

struct Seen {
    emulator: Mutex<vt100::Parser>,
    bytes: AtomicUsize,
    frozen: AtomicBool,
    hung_up: AtomicBool,
}

fn size(columns: u16, rows: u16) -> PtySize {
    PtySize {
        rows,
        cols: columns,
        pixel_width: 0,
        pixel_height: 0,
    }
}

/// The emulator needs room for a wide character and a line to scroll.
fn emulated(length: u16) -> NonZeroU16 {
    NonZeroU16::new(length.max(2)).unwrap()
}

impl Terminal {
    /// benchgate on 80 by 24, with arguments that are split like a shell's words.
    pub fn open(sandbox: &Sandbox, arguments: &str) -> Self {
        Self::spawn(&sandbox.command(arguments), 80, 24)
    }

    /// Any command, with its folder and variables, as the leader of a new session.
    pub fn spawn(command: &Command, columns: u16, rows: u16) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env("TERM", "xterm-256color");
        builder.env_remove("NO_COLOR");
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => builder.env(name, value),
                None => builder.env_remove(name),
            }
        }
        builder.cwd(command.get_current_dir().unwrap_or(&std::env::temp_dir()));
        let pair = native_pty_system().openpty(size(columns, rows)).unwrap();
        let child = pair.slave.spawn_command(builder).unwrap();
        // The crate's own writer types a line break when it is dropped, which would answer a gate.
        // SAFETY: the master owns the descriptor, and outlives this borrow.
        let descriptor = unsafe { BorrowedFd::borrow_raw(pair.master.as_raw_fd().unwrap()) };
        let file = Arc::new(std::fs::File::from(
            descriptor.try_clone_to_owned().unwrap(),
        ));
        let seen = Arc::new(Seen {
            emulator: Mutex::new(vt100::Parser::new(emulated(rows), emulated(columns), 1000)),
            bytes: AtomicUsize::new(0),
            frozen: AtomicBool::new(false),
            hung_up: AtomicBool::new(false),
        });
        let reader = std::thread::spawn({
            let (file, seen) = (file.clone(), seen.clone());
            move || seen.read_from(&file)
        });
        Self {
            child,
            line: Some(Line {
                master: pair.master,
                file,
                reader,
            }),
            seen,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    fn line(&self) -> &Line {
        self.line.as_ref().expect("the terminal was hung up")
    }

    /// Types at once.
    pub fn send(&mut self, keys: &str) -> &mut Self {
        (&*self.line().file).write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for a text, answers as a person would, and waits for the next screen. If the card says
    /// that the key came too soon, it is pressed again.
    #[track_caller]
    pub fn answer(&mut self, text: &str, key: &str) -> &mut Self {
        self.wait_for(text);
        loop {
            std::thread::sleep(DELIBERATION);
            let before = self.screen();
            self.send(key);
            let mut is_taken = false;
            wait_until("a reply to the key", || {
                let screen = self.screen();
                let has_new_title = screen.lines().next() != before.lines().next();
                let is_refused = screen != before && screen.contains("too soon");
                is_taken = has_new_title || self.line().reader.is_finished();
                is_taken || is_refused
            });
            if is_taken {
                return self;
            }
        }
    }

    /// Waits until the dashboard has handled all that was typed. Keys are handled in order, so it
    /// opens the help and closes it again.
    #[track_caller]
    pub fn wait_until_keys_are_handled(&mut self) -> &mut Self {
        self.send("?").wait_for("HELP").send("?");
        wait_until("the help to close", || !self.screen().contains("HELP"));
        self
    }

    /// Waits until the screen shows something else than it does at the call.
    #[track_caller]
    pub fn wait_for_change(&self) {
        let before = self.screen();
        wait_until("the screen to change", || self.screen() != before);
    }

    /// What is on the screen now.
    pub fn screen(&self) -> String {
        let emulator = self.seen.emulator.lock().unwrap();
        emulator
            .screen()
            .rows(0, u16::MAX)
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// What has scrolled off the top, and then the screen.
    pub fn scrollback(&self) -> String {
        let mut screen = self.seen.emulator.lock().unwrap().screen().clone();
        let mut lines = Vec::new();
        screen.set_scrollback(usize::MAX);
        for offset in (1..=screen.scrollback()).rev() {
            screen.set_scrollback(offset);
            lines.extend(screen.rows(0, u16::MAX).next());
        }
        screen.set_scrollback(0);
        lines.extend(screen.rows(0, u16::MAX));
        lines.join("\n")
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        let start = Instant::now();
        loop {
            let over = self.line().reader.is_finished() || start.elapsed() > PATIENCE;
            let screen = self.screen();
            if screen.contains(text) {
                return self;
            }
            assert!(!over, "no `{text}` on the screen:\n{screen}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn bytes_read(&self) -> usize {
        self.seen.bytes.load(Ordering::SeqCst)
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.seen
            .emulator
            .lock()
            .unwrap()
            .screen_mut()
            .set_size(emulated(rows), emulated(columns));
        self.line().master.resize(size(columns, rows)).unwrap();
    }

    /// Like a frozen connection whose buffers are full: every write of the program blocks.
    pub fn stop_reading(&mut self) {
        self.control_output(Action::OOff);
        self.seen.frozen.store(true, Ordering::SeqCst);
    }

    pub fn resume_reading(&mut self) {
        self.seen.frozen.store(false, Ordering::SeqCst);
        self.control_output(Action::OOn);
    }

    fn control_output(&self, action: Action) {
        let path = self.line().master.tty_name().unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let programs_end = rustix::fs::open(path, flags, Mode::empty()).unwrap();
        tcflow(programs_end, action).unwrap();
    }

    /// Like a dropped connection: the program gets SIGHUP, and its reads and writes fail.
    pub fn hang_up(&mut self) {
        self.seen.hung_up.store(true, Ordering::SeqCst);
        if let Some(line) = self.line.take() {
            let _ = line.reader.join();
        }
    }

    /// Whether the terminal is as a shell needs it.
    pub fn is_put_back(&self) -> bool {
        let emulator = self.seen.emulator.lock().unwrap();
        let screen = emulator.screen();
        let modes = tcgetattr(&*self.line().file).unwrap().local_modes;
        modes.contains(LocalModes::ICANON | LocalModes::ECHO)
            && !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Waits for the program to end, and for its last words.
    #[track_caller]
    pub fn exits(&mut self, code: u32) -> &mut Self {
        let start = Instant::now();
        while self.is_running() {
            assert!(
                start.elapsed() < PATIENCE,
                "it did not end:\n{}",
                self.screen()
            );
            std::thread::sleep(Duration::from_millis(10));
        }
        if let Some(line) = self
            .line
            .as_ref()
            .filter(|_| !self.seen.frozen.load(Ordering::SeqCst))
        {
            wait_until("the last words", || line.reader.is_finished());
        }
        let status = self.child.wait().unwrap();
        assert_eq!(
            (status.exit_code(), status.signal()),
            (code, None),
            "\n{}",
            self.scrollback()
        );
        self
    }
}

impl Seen {
    fn read_from(&self, mut file: &std::fs::File) {
        let mut buffer = [0; 1 << 14];
        let moment = Duration::from_millis(20);
        while !self.hung_up.load(Ordering::SeqCst) {
            if self.frozen.load(Ordering::SeqCst) {
                std::thread::sleep(moment);
            } else if poll(
                &mut [PollFd::new(file, PollFlags::IN)],
                Timespec::try_from(moment).ok().as_ref(),
            ) == Ok(1)
            {
                let Ok(count @ 1..) = file.read(&mut buffer) else {
                    return;
                };
                self.emulator.lock().unwrap().process(&buffer[..count]);
                self.bytes.fetch_add(count, Ordering::SeqCst);
            }
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
        self.hang_up();
    }
}
