//! The engine's end of the tracer: it has a command run under that, and reads what was seen.
//!
//! The tracer is this binary again, put in front of the command's words. So a traced command is
//! started, timed out and ended like any other.

use std::ffi::OsString;
use std::io::{self, BufReader};
use std::path::Path;

use tempfile::NamedTempFile;

use super::link_note::LINKS_ARGUMENT;
use super::programs::{own_program, with_located_program};
use super::protocol;
use crate::model::{Command, Deed, Invocation, ProcessNumber, TraceEvent, TraceObstacle, text_of};

/// The first argument that makes this binary a tracer. The log and the command's words follow.
const TRACER_ARGUMENT: &str = "--internal-tracer";

/// Whether this build has a tracer.
pub const HAS_TRACER: bool = cfg!(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
));

/// Does not return if this process's arguments ask for a tracer.
pub fn serve_as_tracer(arguments: &[OsString]) {
    if arguments
        .get(1)
        .is_some_and(|first| first == TRACER_ARGUMENT)
    {
        #[cfg(all(
            target_os = "linux",
            any(target_arch = "x86_64", target_arch = "aarch64")
        ))]
        super::os::tracer::trace(&arguments[2..]);
    }
}

/// The trace of one command. Its log is removed when this is dropped.
pub struct Tracing {
    log: NamedTempFile,
    tracer: String,
    home_of_links: Option<String>,
}

impl Tracing {
    /// Makes an empty log in this folder.
    pub fn begin(folder: &Path) -> io::Result<Self> {
        Ok(Self {
            log: NamedTempFile::with_prefix_in("trace-", folder)?,
            tracer: text_of(own_program()?),
            home_of_links: None,
        })
    }

    /// Has the command's links kept in this side's home, so that they can be repeated.
    pub fn keeping_links(mut self, home: &Path) -> Self {
        // A trace has only real paths.
        self.home_of_links = home.canonicalize().ok().map(text_of);
        self
    }

    /// The command as it runs under the tracer. One that cannot start stays as it is, so that the
    /// launcher says why.
    pub fn wrap(&self, command: &Command) -> Command {
        let mut wrapped = command.clone();
        if !HAS_TRACER {
            return wrapped;
        }
        let located = with_located_program(command).ok();
        let Some(own_words) = located.and_then(|located| located.invocation.into_unix_words())
        else {
            return wrapped;
        };

        let mut words = vec![self.tracer.clone(), TRACER_ARGUMENT.to_owned()];
        if let Some(home) = &self.home_of_links {
            words.extend([LINKS_ARGUMENT.to_owned(), home.clone()]);
        }
        words.push(text_of(self.log.path()));
        words.extend(own_words);
        wrapped.invocation = Invocation::Words(words);
        wrapped
            .veiled
            .get_or_insert_with(|| Box::new(command.clone()));
        wrapped
    }

    /// All that has been seen so far, in order. The command itself is process 0. A trace
    /// without any event proves nothing: the command did not start, or the log could not be written.
    pub fn events(&self) -> io::Result<impl Iterator<Item = TraceEvent> + use<>> {
        let mut log = BufReader::new(self.log.reopen()?);
        // A tracer that is still at work, or was killed, may have written half of its last event.
        let seen = std::iter::from_fn(move || protocol::receive(&mut log).ok());

        let lack_of_tracer = (!HAS_TRACER).then_some(TraceEvent {
            process: ProcessNumber(0),
            deed: Deed::Obstructed(TraceObstacle::OtherSystem),
        });
        Ok(lack_of_tracer.into_iter().chain(seen))
    }
}
