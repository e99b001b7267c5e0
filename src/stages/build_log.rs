//! Runs the build of a revision with its output in a log, from which its progress and its first error are read.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::Context;
use lazy_regex::{regex, regex_is_match};

use super::engine::Engine;
use super::error::{CellError, StageError, StageResult};
use crate::bundle::LOGS;
use crate::model::{
    Command, ToolId, clip, file_stem, last_lines, path_of, quote_path, without_identifiers,
};
use crate::runners::{Job, LogFile, Outcome, Output};

const LOOKING_INTERVAL: Duration = Duration::from_millis(250);
/// No log is larger, unless something else than the build has written to it.
const SEARCHED_BYTES: u64 = 32 << 20;
const QUOTED_LINES: usize = 5;

/// `place` says which of how many builds it is, if there are several.
pub fn build(engine: &mut Engine, tool: ToolId, place: &str) -> StageResult {
    let resolver = engine.resolver();
    let id = &resolver.plan.tools[tool].id;
    let name = format!("build-{}.log", file_stem(id));
    // That of an earlier session would lend this one its errors.
    let log = engine.fresh_log(&name)?;
    for step in &resolver.suite.tools[tool].build {
        engine.controls.check()?;
        engine.announce(format!("building {id}{place}"))?;
        let outcome = run_logged(
            engine,
            &resolver.tool_command(step, tool, None),
            step.time_limit(),
            &log,
        )?;
        if outcome.was_cancelled() {
            return Err(StageError::Interrupted);
        }
        if let Some(end) = outcome.failed_end() {
            let text = without_identifiers(&read_from(&log.path, 0));
            let lines = from_first_error(&text);
            let said = lines
                .first()
                .map(|line| format!(": {}", clip(line.trim(), 300)))
                .unwrap_or_default();
            let shown = quote_path(&path_of(&engine.state().bundle).join(LOGS).join(name));
            let reason = format!(
                "build failed, {}{said}. Its log is {shown}",
                end.describe(step.time_limit())
            );
            return Err(CellError {
                stderr: last_lines(&lines.join("\n"), QUOTED_LINES),
                ..CellError::error(reason)
            }
            .into());
        }
    }
    Ok(())
}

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
    let log = &log.path;
    let Engine {
        launcher, recorder, ..
    } = engine;
    let (sender, receiver) = channel();
    let outcome = std::thread::scope(|scope| {
        scope.spawn(move || sender.send(launcher.run(job)).is_ok());
        let mut shown = String::new();
        loop {
            match receiver.recv_timeout(LOOKING_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return received.context("the build was lost")?,
            }
            let text = read_from(
                log,
                log.metadata()
                    .map_or(0, |found| found.len().saturating_sub(4096)),
            );
            if let Some(line) = text
                .rsplit(['\r', '\n'])
                .map(str::trim)
                .find(|line| !line.is_empty())
                && line != shown
            {
                line.clone_into(&mut shown);
                recorder.quote(&clip(line, 200));
            }
        }
    });
    Ok(outcome?)
}

/// Without colours. A log that cannot be read says nothing.
fn read_from(log: &Path, start: u64) -> String {
    let mut bytes = Vec::new();
    let _ = std::fs::File::open(log).and_then(|mut file| {
        file.seek(SeekFrom::Start(start))?;
        file.take(SEARCHED_BYTES).read_to_end(&mut bytes)
    });
    regex!(r"\x1b\[[0-9;]*[A-Za-z]")
        .replace_all(&String::from_utf8_lossy(&bytes), "")
        .into_owned()
}

/// A few lines, from the first that reports an error. If none does, the last one.
fn from_first_error(text: &str) -> Vec<&str> {
    let lines = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()));
    let is_error = |line: &&str| {
        regex_is_match!(
            r"(?i:\berror)(\[\w+\]| [A-Z]+[0-9]+)?: |undefined reference to|^\S+\.go:[0-9]+:|^CMake Error|^\[ERROR\]",
            line
        )
    };
    let first = lines
        .iter()
        .position(is_error)
        .unwrap_or(lines.len().saturating_sub(1));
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
