//! Runs the build of a revision with its output in a log, from which its progress and its first
//! error are read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::{Context, Result};
use lazy_regex::{regex, regex_is_match};

use super::engine::Engine;
use super::error::{CellError, StageError, StageResult};
use super::process_ends::Processes;
use crate::analysis::failed_stage;
use crate::bundle::LOGS;
use crate::display::process_words;
use crate::languages::Knowledge;
use crate::model::{
    Command, Deed, DoubtKind, ToolId, TraceEvent, TraceObstacle, clip, counted, file_stem,
    last_lines, path_of, quote_path, without_identifiers,
};
use crate::runners::{Job, LogFile, Outcome, Output, Tracing};

const LOOKING_INTERVAL: Duration = Duration::from_millis(250);
/// No log is larger, unless something else than the build has written to it.
const MOST_READ_BYTES: u64 = 32 << 20;
/// The latest line of a log is looked for in this much of its end.
const LATEST_BYTES: u64 = 4096;
const QUOTED_LINES: usize = 5;
/// How a line of a log begins that is not the build's.
const OWN_LINE: &str = "benchgate: ";

/// The place of a build among those that follow the approval of the plan.
#[derive(Clone, Copy)]
pub struct BuildNumber {
    /// The first is 1.
    pub number: usize,
    pub total: usize,
}

/// Whether a run of a build's commands is traced.
#[derive(Clone, Copy, PartialEq)]
pub enum Watch {
    Traced,
    Untraced,
}

/// What a run of a build's commands starts from.
#[derive(Clone, Copy, derive_more::Display)]
pub enum Way<'a> {
    #[display("from nothing, as {reason}")]
    FromNothing { reason: &'a str },
    #[display("as an update, with {}", counted(*stale_files, "stale file"))]
    Update { stale_files: usize },
    #[display("once more, as the update has left {}", counted(*stale_files, "stale file"))]
    OnceMore { stale_files: usize },
}

/// The log of one tool's build, which takes the output of every attempt.
pub struct BuildLog {
    tool: ToolId,
    name: String,
    file: LogFile,
    /// The tool's id, and its place among the builds.
    title: String,
}

/// One run of a build's commands, up to the first that has failed.
pub struct Built {
    tracings: Vec<Tracing>,
    failure: Option<CellError>,
}

impl Built {
    /// Whether it has failed, and has done something that tracing disturbs.
    pub fn has_failed_for_tracing(&self) -> bool {
        let disturbs = |event: TraceEvent| {
            use TraceObstacle::{Debugger, Setuid};
            matches!(event.deed, Deed::Obstructed(Debugger | Setuid))
        };
        let mut events = self.tracings.iter().flat_map(Tracing::events).flatten();
        self.failure.is_some() && events.any(disturbs)
    }

    /// The trace of each command, unless one has failed.
    pub fn succeeded(self) -> StageResult<Vec<impl Iterator<Item = TraceEvent> + use<>>> {
        if let Some(failure) = self.failure {
            return Err(failure.into());
        }
        let traces: io::Result<_> = self.tracings.iter().map(Tracing::events).collect();
        Ok(traces.context("cannot read the trace of a build")?)
    }
}

impl BuildLog {
    pub fn begin(engine: &Engine, tool: ToolId, place: Option<BuildNumber>) -> Result<Self> {
        let resolver = engine.resolver();
        let id = &resolver.plan.tools[tool].id;
        let title = match place {
            Some(BuildNumber { number, total }) => format!("{id} ({number} of {total})"),
            None => id.clone(),
        };

        // The log of an earlier session would lend this one its errors.
        let name = format!("build-{}.log", file_stem(id));
        let file = engine.fresh_log(&name)?;
        Ok(Self {
            tool,
            name,
            file,
            title,
        })
    }

    /// Adds a line of benchgate's own.
    pub fn note(&self, engine: &Engine, text: &str) -> Result<()> {
        let mut file = engine
            .bundle
            .folder()
            .subfolder(LOGS)?
            .append_to(&self.name)?;
        let text = self.file.secrets.scrub(text);
        writeln!(file, "{OWN_LINE}{text}").with_context(|| format!("cannot write {}", self.name))
    }

    /// Runs the steps that build the tool.
    pub fn run(&self, engine: &mut Engine, way: Way, watch: Watch) -> StageResult<Built> {
        let resolver = engine.resolver();
        let news = format!("{} is built {way}", resolver.plan.tools[self.tool].id);
        self.note(engine, &news)?;
        let work = match way {
            Way::FromNothing { .. } => {
                engine.announce(news)?;
                format!("building {}", self.title)
            }
            Way::Update { .. } | Way::OnceMore { .. } => format!("updating {}", self.title),
        };
        let start = length_of(&self.file.path);

        let mut tracings = Vec::new();
        for step in &resolver.suite.tools[self.tool].build {
            engine.controls.check()?;
            engine.announce(work.clone())?;
            engine.recorder.quote(&way.to_string());

            let mut command = resolver.tool_command(step, self.tool, None);
            let may_hide_failure = command.may_have_pipe();
            if watch == Watch::Traced {
                let tracing = Tracing::begin(&resolver.workspace());
                let tracing = tracing.context("cannot begin the trace of a build")?;
                let tracing = tracing.keeping_links(resolver.copies[&self.tool].home());
                command = tracing.wrap(&command);
                tracings.push(tracing);
            }

            let outcome = run_logged(engine, &command, step.time_limit(), &self.file)?;
            if outcome.was_cancelled() {
                return Err(StageError::Interrupted);
            }
            let mut end = outcome
                .failed_end()
                .map(|end| end.describe(step.time_limit()));
            if end.is_none()
                && may_hide_failure
                && let Some(tracing) = tracings.last()
            {
                end = failure_in_pipe(engine, tracing)?;
            }
            if let Some(end) = end {
                let shown_log = path_of(&engine.state().bundle).join(LOGS).join(&self.name);
                let output = read_from(&self.file.path, start);
                let failure = Some(failure(&end, &output, &shown_log));
                return Ok(Built { tracings, failure });
            }
        }
        Ok(Built {
            tracings,
            failure: None,
        })
    }
}

/// How a build has failed that has exited with 0, as `make | tail` does. The probes that its programs run are their own affair.
fn failure_in_pipe(engine: &Engine, tracing: &Tracing) -> Result<Option<String>> {
    let state = engine.state();
    let kind = DoubtKind::HiddenFailure;
    if !state.settings.must_earn_pass || state.plan.allow.contains(&kind) {
        return Ok(None);
    }

    let resolver = engine.resolver();
    let knowledge = Knowledge::of(&[]);
    let mut processes = Processes::new(&resolver.secrets, &knowledge);
    for event in tracing
        .events()
        .context("cannot read the trace of a build")?
    {
        processes.note(&event);
    }
    let ends = processes.ends(&[]);
    Ok(failed_stage(&ends).map(|stage| {
        format!(
            "as it ran {} (--allow {kind} accepts that)",
            process_words(stage)
        )
    }))
}

fn length_of(log: &Path) -> u64 {
    log.metadata().map_or(0, |metadata| metadata.len())
}

/// The error of a build that came to this end, with what its output says of that.
fn failure(end: &str, output: &str, shown_log: &Path) -> CellError {
    let text = without_identifiers(output);
    let lines = from_first_error(&text);
    let said = match lines.first() {
        Some(line) => format!(": {}", clip(line.trim(), 300)),
        None => String::new(),
    };

    let shown_log = quote_path(shown_log);
    let reason = format!("build failed, {end}{said}. Its log is {shown_log}");
    CellError::error(reason).with_stderr(last_lines(&lines.join("\n"), QUOTED_LINES))
}

/// Runs a command on a second thread, while this one shows the view the latest line of the log.
fn run_logged(
    engine: &mut Engine,
    command: &Command,
    timeout: Duration,
    log: &LogFile,
) -> StageResult<Outcome> {
    let job = Job {
        stdout: Output::Log(log.clone()),
        interruptible: true,
        ..Job::step(command, timeout)
    };
    let launcher = &mut engine.launcher;
    let recorder = &mut engine.recorder;

    let (sender, receiver) = channel();
    let outcome = std::thread::scope(|scope| {
        scope.spawn(move || sender.send(launcher.run(job)).is_ok());

        let mut shown = String::new();
        loop {
            match receiver.recv_timeout(LOOKING_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return received.context("the build was lost")?,
            }
            if let Some(line) = latest_line(&log.path)
                && line != shown
            {
                recorder.quote(&clip(&line, 200));
                shown = line;
            }
        }
    });
    Ok(outcome?)
}

/// The last line of a log that is not blank. A progress bar ends its lines with a carriage return.
fn latest_line(log: &Path) -> Option<String> {
    let text = read_from(log, length_of(log).saturating_sub(LATEST_BYTES));

    let mut lines = text.rsplit(['\r', '\n']).map(str::trim);
    let latest = lines.find(|line| !line.is_empty())?;
    (!latest.starts_with(OWN_LINE)).then(|| latest.to_owned())
}

/// The text of a log from this offset on, without its colours.
fn read_from(log: &Path, start: u64) -> String {
    let mut bytes = Vec::new();
    // A log that cannot be read says nothing more.
    let _ = read_bytes(log, start, &mut bytes);

    let text = String::from_utf8_lossy(&bytes);
    let colour = regex!(r"\x1b\[[0-9;]*[A-Za-z]");
    colour.replace_all(&text, "").into_owned()
}

fn read_bytes(log: &Path, start: u64, bytes: &mut Vec<u8>) -> io::Result<usize> {
    let mut file = File::open(log)?;
    file.seek(SeekFrom::Start(start))?;
    file.take(MOST_READ_BYTES).read_to_end(bytes)
}

fn reports_error(line: &str) -> bool {
    regex_is_match!(
        r"(?i:\berror)(\[\w+\]| [A-Z]+[0-9]+)?: |undefined reference to|^\S+\.go:[0-9]+:|^CMake Error|^\[ERROR\]",
        line
    )
}

/// A few lines, from the first that reports an error. If none does, the last one.
fn from_first_error(text: &str) -> Vec<&str> {
    let lines: Vec<&str> = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();

    let last = lines.len().saturating_sub(1);
    let first_error = lines.iter().copied().position(reports_error);
    let first = first_error.unwrap_or(last);
    lines.into_iter().skip(first).take(QUOTED_LINES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_error_is_found_among_warnings_and_names_that_hold_the_word() {
        for (text, first) in [
            (
                "cc -Werror error.c\na.c:1:2: warning: x\na.c:3:1: error: y\nmake: *** Error 1",
                "a.c:3:1: error: y",
            ),
            (
                "Compiling quick-error v2\nerror[E0425]: no `x`\nerror: could not compile",
                "error[E0425]: no `x`",
            ),
            (
                "a.c(3): error C2065: 'x'\nfatal",
                "a.c(3): error C2065: 'x'",
            ),
            (
                "# app\n./main.go:4:2: undefined: x\nFAIL",
                "./main.go:4:2: undefined: x",
            ),
            (
                "a.c:(.text): undefined reference to `x'\ncollect2: error: ld",
                "a.c:(.text): undefined reference to `x'",
            ),
            (
                "starting\nsh: 1: mak: not found\n\n",
                "sh: 1: mak: not found",
            ),
        ] {
            assert_eq!(from_first_error(text)[0], first);
        }
        assert!(from_first_error("").is_empty());
    }
}
