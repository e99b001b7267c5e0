//! Git's processes, counted by the `start` events of its Trace2 file.

use std::io::{self, BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result};

use super::meter::{Finish, Form, Meter, Setup};
use crate::model::{COUNT, text_of};
use crate::runners::{Interrupter, Job};

pub const METER: Meter = Meter {
    key: "trace2_meter",
    help: "Count Git processes",
    form: Form::Switch,
    metrics: &[("git_processes", COUNT)],
    may_move_figures: true,
    start,
};

#[derive(serde::Deserialize)]
struct TraceEvent {
    event: String,
}

fn start(setup: Setup, job: &mut Job) -> Result<Finish> {
    let path = setup.workspace.join("trace2.jsonl");
    std::fs::write(&path, "").with_context(|| format!("cannot write {}", path.display()))?;
    for command in &mut job.commands {
        command.surroundings.env.push(("GIT_TRACE2_EVENT".to_owned(), text_of(&path)));
    }
    Ok(Box::new(move |_| {
        let starts = count_starts(&path, &setup.interrupter);
        Ok(METER.readings([starts.context(format!("the Trace2 meter cannot read {}", path.display()))?]))
    }))
}

fn count_starts(path: &Path, interrupter: &Interrupter) -> io::Result<f64> {
    let is_start = |line: Vec<u8>| serde_json::from_slice(&line).is_ok_and(|line: TraceEvent| line.event == "start");
    BufReader::new(interrupter.open(path)?)
        .split(b'\n')
        .try_fold(0.0, |count, line| Ok(count + f64::from(is_start(line?))))
}
