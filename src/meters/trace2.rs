//! Git's processes, counted by the `start` events of its Trace2 file.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result};

use super::meter::{Finish, Form, Meter, Setup};
use crate::model::{COUNT, StoredPath, text_of};
use crate::runners::{Interrupter, Job};

pub const METER: Meter = Meter {
    key: "trace2_meter",
    help: "Count Git processes",
    form: Form::Switch,
    metrics: &[("git_processes", COUNT)],
    may_move_figures: true,
    start,
};

const TRACE: &str = "trace2.jsonl";
/// Git writes the kind of an event first, so the rest of a line need not be held, however long it
/// is.
const START_EVENT: &[u8] = br#"{"event":"start""#;

fn start(setup: Setup, job: &mut Job) -> Result<Finish> {
    let path = setup.workspace.path(TRACE);
    setup.workspace.put(TRACE, b"")?;
    job.watched_files.push(StoredPath::of(&path));
    for command in &mut job.commands {
        let variable = ("GIT_TRACE2_EVENT".to_owned(), text_of(&path));
        command.surroundings.env.push(variable);
    }
    Ok(Box::new(move |_| {
        let starts = count_starts(&path, &setup.interrupter)
            .with_context(|| format!("the Trace2 meter cannot read {}", path.display()))?;
        Ok(METER.readings([starts]))
    }))
}

fn count_starts(path: &Path, interrupter: &Interrupter) -> io::Result<f64> {
    let mut trace = BufReader::new(interrupter.open(path)?);
    let mut starts = 0.0;
    let mut beginning = Vec::new();
    loop {
        let mut limited = trace.by_ref().take(START_EVENT.len() as u64);
        if limited.read_until(b'\n', &mut beginning)? == 0 {
            return Ok(starts);
        }
        if beginning == START_EVENT {
            starts += 1.0;
        }
        if !beginning.ends_with(b"\n") {
            trace.skip_until(b'\n')?;
        }
        beginning.clear();
    }
}
