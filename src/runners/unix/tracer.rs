//! This binary as a tracer: it runs a command, and logs what that does with files.
//!
//! It uses ptrace, with a seccomp filter that stops the command only at the calls that matter. That
//! needs neither root nor a user namespace.
//!
//! A filtered process cannot live without its tracer, and a command may leave a daemon. So there are
//! three processes. The first is the one that the launcher knows, and ends when and as the command
//! does. Its child is the tracer, which stays for as long as anything is traced. The command is the
//! tracer's child.

mod calls;
mod filter;
mod follower;
mod journal;
mod link_line;
mod links;
mod listener;
mod paths;
mod peers;
pub(super) mod ptrace;
mod streams;
mod witness;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::ExitStatus;
use std::sync::Arc;

use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};

pub(super) use self::filter::OWN_PROCESSOR;
use self::follower::SharedFollower;
use self::journal::Journal;
use self::links::LinkWatcher;
use self::listener::Listener;
use self::ptrace::Thread;
use super::signals;
use crate::runners::link_note::LINKS_ARGUMENT;
use crate::runners::protocol;

/// The exit code of a shell for a command that it cannot start.
const UNSTARTED: i32 = 127;

/// What the tracer tells the first process when the command has ended.
#[derive(Serialize, Deserialize)]
struct Report {
    wait_status: i32,
    /// The command has left processes, so the tracer stays too.
    tracer_stays: bool,
}

/// Runs the command that follows the log's path in these arguments, and ends as that does.
pub fn trace(arguments: &[OsString]) -> ! {
    let (links, arguments) = match arguments {
        [flag, home, rest @ ..] if flag == LINKS_ARGUMENT => {
            (Some(LinkWatcher::of(home.into())), rest)
        }
        _ => (None, arguments),
    };
    let error = match arguments {
        [log, program, rest @ ..] => {
            let mut command = std::process::Command::new(program);
            command.args(rest);
            let Err(error) = stand_in_for(command, log, links);
            error
        }
        _ => io::ErrorKind::InvalidInput.into(),
    };
    give_up(&error)
}

pub(super) fn give_up(error: &io::Error) -> ! {
    let _ = writeln!(io::stderr(), "benchgate: cannot start the command: {error}");
    std::process::exit(UNSTARTED)
}

/// Gives the child to the parent, and nothing to the child.
pub(super) fn fork() -> io::Result<Option<Thread>> {
    // SAFETY: this process has one thread, so the child of the fork may go on as it likes.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(None),
        child => Ok(Some(Thread(child))),
    }
}

/// The life of the first process.
fn stand_in_for(
    command: std::process::Command,
    log: &OsString,
    links: Option<LinkWatcher>,
) -> io::Result<std::convert::Infallible> {
    let journal = Journal::new(File::options().append(true).open(log)?, links);
    let (mut reports, reporter) = io::pipe()?;
    // It is for the command to say what a signal does.
    signals::hold()?;

    let Some(tracer) = fork()? else {
        drop(reports);
        match follow(command, journal, reporter) {
            Ok(()) => std::process::exit(0),
            Err(error) => give_up(&error),
        }
    };
    drop(reporter);

    let report: Report = protocol::receive(&mut reports)?;
    if !report.tracer_stays {
        tracer.collect();
    }
    end_as(ExitStatus::from_raw(report.wait_status))
}

pub(super) fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // The command has dumped its own core, if one is wanted.
        let no_core = Rlimit {
            current: Some(0),
            maximum: Some(0),
        };
        let _ = setrlimit(Resource::Core, no_core);
        let _ = signals::let_through();
        // Rust has a handler of its own for the signals of a crash.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        let _ = signal_hook::low_level::raise(signal);
    }
    std::process::exit(status.code().unwrap_or(UNSTARTED))
}

/// The life of the tracer.
fn follow(
    command: std::process::Command,
    journal: Journal,
    mut reporter: PipeWriter,
) -> io::Result<()> {
    let (to_tracer, to_command) = UnixStream::pair()?;
    let Some(child) = fork()? else {
        drop(to_command);
        give_up(&become_command(command, to_tracer));
    };
    drop(to_tracer);

    // Whoever reads the command's output waits for its last writer, and a folder must stay free to go.
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    rustix::stdio::dup2_stderr(&null)?;
    std::env::set_current_dir("/")?;

    let is_attached = child.attach().is_ok();
    (&to_command).write_all(&[u8::from(is_attached)])?;

    let follower = Arc::new(SharedFollower::of(child, journal));
    let same_follower = Arc::clone(&follower);
    std::thread::Builder::new().spawn(move || {
        if let Some(listener) = Listener::handed_over_by(&to_command) {
            same_follower.listen_to(&listener);
        }
    })?;
    while let Some(wait_status) = follower.until_command_ends() {
        let report = Report {
            wait_status,
            tracer_stays: follower.has_processes(),
        };
        // The first process may have been killed.
        let _ = protocol::send(&mut reporter, &report);
    }
    Ok(())
}

/// Waits until the tracer has tried to attach, and becomes the command. It returns only an error.
fn become_command(mut command: std::process::Command, mut tracer: UnixStream) -> io::Error {
    let mut is_attached = [0];
    if let Err(error) = tracer.read_exact(&mut is_attached) {
        return error;
    }
    if let Err(error) = signals::let_through() {
        return error;
    }
    // Without the filter the command still runs, and the tracer notices that it sees no call.
    if is_attached == [1]
        && let Ok(Some(descriptor)) = filter::install()
        && let Err(error) = listener::hand_over(&descriptor, &tracer)
    {
        return error;
    }
    command.exec()
}
