//! Reads what a harness has printed or written in one run, within the limits on its size.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::locale::may_have_decimal_comma;
use super::planning::CellSource;
use super::readings::FinishedRun;
use crate::harnesses::{self, Printed, ReadError, Reading};
use crate::model::{Harness, Placeholder, Stream};
use crate::runners::{Interrupter, OutputLimit, TAIL_BYTES};
use crate::suite::unknown_metric;

/// Output of more than this size may take a while to read, during which a stop must still be heard.
const QUICKLY_READ: usize = 1 << 20;
const LISTENING_INTERVAL: Duration = Duration::from_millis(50);

/// Why a run that has ended well gives no named results.
#[derive(Debug, thiserror::Error)]
pub enum ResultsError {
    #[error("its results cannot be read from {}: {error}", path.display())]
    UnreadableFile { path: PathBuf, error: io::Error },
    #[error("{}", OutputLimit::Results.refusal())]
    FileTooLarge,
    #[error("its stderr passes the limit of 64 KiB for results. Send them to stdout")]
    StderrTooLarge,
    /// The thread that reads large output did not start, or was left behind.
    #[error("its results cannot be read: {0}")]
    ReaderLost(io::Error),
    #[error(transparent)]
    Unfit(#[from] ReadError),
    /// A metric is to be judged that the harness has not printed.
    #[error("{}", unknown_metric(name, known))]
    UnknownMetric { name: String, known: Vec<String> },
}

pub fn writes_results_file(source: CellSource) -> bool {
    source.timed_template().uses(&Placeholder::Results)
}

/// What the harness has printed, and what it has written to its file if it has one.
pub fn texts_of(
    source: CellSource,
    harness: &Harness,
    ran: &FinishedRun,
) -> Result<(String, Option<String>), ResultsError> {
    let console = console_text(harness, ran)?;
    if !writes_results_file(source) {
        return Ok((console, None));
    }
    let in_file = text_in(&source.resolver.results_file(), ran)?;
    Ok((console, Some(in_file)))
}

/// Every figure that the harness has printed, or has written to its file.
pub fn all_readings(
    source: CellSource,
    harness: &Harness,
    ran: &FinishedRun,
    is_for_release_2: bool,
) -> Result<Vec<Reading>, ResultsError> {
    let (console, in_file) = texts_of(source, harness, ran)?;
    let size = console.len() + in_file.as_ref().map_or(0, String::len);

    let harness = harness.clone();
    let has_succeeded = ran.outcome.failed_end().is_none();
    let command = source.command_in_round(1).display();
    let may_have_decimal_comma = may_have_decimal_comma(source);
    let read = move || {
        let printed = Printed {
            text: in_file.as_deref().unwrap_or(&console),
            console: &console,
            command: &command,
            may_have_decimal_comma,
            has_succeeded,
            is_for_release_2,
        };
        harnesses::read(&harness, printed)
    };

    let readings = if size <= QUICKLY_READ {
        read()
    } else {
        interruptibly(&ran.interrupter, read).map_err(ResultsError::ReaderLost)?
    };
    Ok(readings?)
}

/// All that the run has written to the stream on which its harness prints.
fn console_text(harness: &Harness, ran: &FinishedRun) -> Result<String, ResultsError> {
    if harness.stream() == Stream::Stdout
        && let Some(path) = &ran.output
    {
        return text_in(path, ran);
    }

    // Only the end of stderr is kept, so a full tail may lack results.
    if ran.outcome.stderr.len() >= TAIL_BYTES {
        return Err(ResultsError::StderrTooLarge);
    }
    Ok(ran.outcome.stderr.clone())
}

fn text_in(path: &Path, ran: &FinishedRun) -> Result<String, ResultsError> {
    let most_bytes = OutputLimit::Results.bytes();
    let unreadable = |error| ResultsError::UnreadableFile {
        path: path.to_owned(),
        error,
    };

    let file = ran.interrupter.open(path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    file.take(most_bytes + 1)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    if bytes.len() as u64 > most_bytes {
        return Err(ResultsError::FileTooLarge);
    }

    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned())
}

/// Does the work on a thread of its own, which a stop leaves behind.
fn interruptibly<T: Send + 'static>(
    interrupter: &Interrupter,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(work()).is_ok())?;

    loop {
        match receiver.recv_timeout(LISTENING_INTERVAL) {
            Err(RecvTimeoutError::Timeout) => interrupter.check()?,
            received => return received.map_err(io::Error::other),
        }
    }
}
