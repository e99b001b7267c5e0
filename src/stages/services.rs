//! Servers that a tool's cells need. One starts with the first such cell, and stays up until its
//! stage ends.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use anyhow::Context;

use super::engine::Engine;
use super::error::{CellError, KEPT_LINES, StageError, StageResult, caught, cell_error};
use super::planning::CellSource;
use super::scope::for_later;
use crate::bundle::LOGS;
use crate::host::Action;
use crate::meters::profiler::Samplers;
use crate::model::{
    Command, Flag, SEARCHED_LINES, Service, Step, ToolId, cause_in, file_stem, last_lines,
    without_identifiers,
};
use crate::runners::HAS_TRACER;
use crate::runners::{End, OnInterrupt, SERVICE_SLOTS, Tracing};

const LOOKING_INTERVAL: Duration = Duration::from_millis(50);
/// How long a server must live to count as started, where `ready` cannot tell.
const PROBATION: Duration = Duration::from_secs(1);
/// The last lines of a server's log are looked for in this much of its end.
const LOG_TAIL_BYTES: u64 = 16 << 10;

/// The services of one stage.
#[derive(Default)]
pub struct Services {
    up: HashMap<ToolId, Started>,
    /// The error of each start command that has failed, so that a server that does not come up is
    /// waited for only once in a stage.
    failed: HashMap<Command, CellError>,
    /// A service that is started now is traced.
    is_tracing: bool,
}

/// A service that has been started, and not stopped yet.
struct Started {
    command: Command,
    slot: usize,
    /// Its entries on the undo list.
    entries: Vec<u32>,
    /// Its `ready` step succeeded before it was started, so another server may be answering.
    answered_early: bool,
    trace: Option<Tracing>,
}

/// What a service's `ready` step says.
#[derive(PartialEq)]
enum Readiness {
    Ready,
    /// The step has failed, and this is the last line that it wrote.
    NotReady {
        said: String,
    },
    /// There is no such step, or another server may be answering it.
    Unknown,
}

impl Services {
    /// Has the service of the cell's tool up, on the cell's target.
    pub fn start(
        &mut self,
        engine: &mut Engine,
        source: CellSource,
        service: &Service,
    ) -> StageResult {
        let tool = source.tool;
        let command = source.service_command(&service.start);
        if let Some(error) = self.failed.get(&command) {
            return Err(error.clone().into());
        }

        let is_up = self.up.get(&tool).is_some_and(|started| {
            started.command == command && started.trace.is_some() == self.is_tracing
        });
        if !is_up {
            // It may be up on another target.
            self.stop(engine, tool)?;
            if let Err(error) = caught(self.launch(engine, source, service, &command))? {
                // It may yet start without the tracer.
                if !self.is_tracing {
                    self.failed.insert(command, error.clone());
                }
                self.stop(engine, tool)?;
                return Err(error.into());
            }
        }

        if self
            .up
            .get(&tool)
            .is_some_and(|started| started.answered_early)
        {
            engine.flag(source.cell, Flag::AnsweredEarly)?;
        }
        Ok(())
    }

    /// Does work during which every service that is started is traced.
    pub fn tracing<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.is_tracing = true;
        let outcome = work(self);
        self.is_tracing = false;
        outcome
    }

    /// The trace of the tool's service, if that is up and traced.
    pub fn trace_of(&self, tool: ToolId) -> Option<&Tracing> {
        self.up.get(&tool)?.trace.as_ref()
    }

    pub fn stop_traced(&mut self, engine: &mut Engine) -> StageResult {
        let mut tools: Vec<ToolId> = self.up.keys().copied().collect();
        tools.retain(|tool| self.trace_of(*tool).is_some());
        for tool in tools {
            self.stop(engine, tool)?;
        }
        Ok(())
    }

    /// The launcher's slot for the tool's service, if that is up.
    pub fn slot_of(&self, tool: ToolId) -> Option<usize> {
        self.up.get(&tool).map(|started| started.slot)
    }

    /// Fails if the tool's server has died, since its client may have gone on without it.
    pub fn check(&mut self, engine: &mut Engine, tool: ToolId) -> StageResult {
        let Some(started) = self.up.get(&tool) else {
            return Ok(());
        };
        let Some(end) = engine.launcher.service_end(started.slot)? else {
            return Ok(());
        };
        if has_gone_into_background(&end) {
            return Ok(());
        }

        let stderr = last_words(engine, tool);
        self.stop(engine, tool)?;
        let reason = format!("its service died ({})", end.describe(Duration::ZERO));
        Err(with_log(reason, stderr).into())
    }

    /// Stops the tool's service, if that is up.
    pub fn stop(&mut self, engine: &mut Engine, tool: ToolId) -> StageResult {
        let Some(started) = self.up.remove(&tool) else {
            return Ok(());
        };
        for number in started.entries.into_iter().rev() {
            engine.undo_now(number)?;
        }
        Ok(())
    }

    fn free_slot(&self) -> Option<usize> {
        let is_free = |slot: &usize| self.up.values().all(|started| started.slot != *slot);
        SERVICE_SLOTS.into_iter().find(is_free)
    }

    /// Puts the service's stop on the undo list, starts it, and waits until it is ready.
    fn launch(
        &mut self,
        engine: &mut Engine,
        source: CellSource,
        service: &Service,
        command: &Command,
    ) -> StageResult {
        for step in &service.setup {
            let setup = source.service_command(step);
            engine.perform("service setup", &setup, step.time_limit())?;
        }
        let Some(slot) = self.free_slot() else {
            return cell_error("too many services are up at once".to_owned());
        };

        // A server that answers now is somebody else's, and the `stop` step would end it. So that
        // step goes on the list only once the service's own command has stayed up.
        let answered_early = ask_readiness(engine, source, service)? == Readiness::Ready;
        let full_stop = stop_action(source, service, slot, answered_early);
        let first_stop = if answered_early {
            Action::StopService {
                slot,
                stop: None,
                ready: None,
            }
        } else {
            full_stop.clone()
        };

        let what = format!("the service of {}", source.run.tool);
        let mut trace = None;
        if self.is_tracing {
            let workspace = source.resolver.workspace();
            trace = Some(Tracing::begin(&workspace).context("cannot begin a trace")?);
        }
        let wrapped = match &trace {
            Some(trace) => Some(trace.wrap(command)),
            None => with_sleeping_samplers(source, command)?,
        };
        let started = Started {
            command: command.clone(),
            slot,
            entries: vec![engine.undo.push(what.clone(), first_stop)?],
            answered_early,
            trace,
        };
        let started = self.up.entry(source.tool).insert_entry(started).into_mut();

        engine.announce(format!("starting {what}"))?;
        engine.mend_bundle()?;
        let log = engine.fresh_log(&log_name(engine, source.tool))?;
        let command = wrapped.as_ref().unwrap_or(command);
        if let Err(why) = engine.launcher.start_service(slot, command, log)? {
            return cell_error(format!("its service did not start: {why}"));
        }
        if let Err(error) = caught(wait_for(engine, source, service, started))? {
            let stderr = last_words(engine, source.tool);
            return Err(with_log(error.reason, stderr).into());
        }

        if answered_early {
            started.entries.push(engine.undo.push(what, full_stop)?);
        }
        Ok(())
    }
}

/// If any case asks why, the command with the samplers of runtimes asleep in it. To start the service again for them would lose
/// what it holds.
fn with_sleeping_samplers(source: CellSource, command: &Command) -> StageResult<Option<Command>> {
    let stages = &source.resolver.suite.stages;
    let asks_why = stages
        .iter()
        .flat_map(|stage| &stage.cases)
        .any(|case| case.why);
    if !asks_why || !HAS_TRACER {
        return Ok(None);
    }
    let samplers = Samplers::in_workspace(&source.resolver.workspace_folder())?;
    Ok(Some(samplers.asleep_in(command, source.tool)?))
}

/// A server that goes into the background exits with 0.
fn has_gone_into_background(end: &End) -> bool {
    *end == End::Exited(0)
}

/// The action that runs the service's `stop` step, and ends what is left of it.
fn stop_action(source: CellSource, service: &Service, slot: usize, answered_early: bool) -> Action {
    let timed = |step: &Step, timeout| for_later(source.service_command(step), timeout);

    let stop = service
        .stop
        .as_ref()
        .map(|step| timed(step, step.time_limit()));
    let ready = match &service.ready {
        Some(step) if !answered_early => Some(timed(step, ready_timeout(service, step))),
        _ => None,
    };
    Action::StopService { slot, stop, ready }
}

fn ready_timeout(service: &Service, ready: &Step) -> Duration {
    ready.timeout.unwrap_or(service.timeout)
}

fn ask_readiness(
    engine: &mut Engine,
    source: CellSource,
    service: &Service,
) -> StageResult<Readiness> {
    let Some(step) = &service.ready else {
        return Ok(Readiness::Unknown);
    };

    let command = source.service_command(step);
    let timeout = ready_timeout(service, step);
    let outcome = engine
        .launcher
        .run_step(&command, timeout, OnInterrupt::Stop)?;
    if outcome.was_cancelled() {
        return Err(StageError::Interrupted);
    }

    if outcome.failed_end().is_some() {
        let said = outcome.cause();
        return Ok(Readiness::NotReady { said });
    }
    Ok(Readiness::Ready)
}

/// Waits until a service that has been started is ready, or can be taken to be.
fn wait_for(
    engine: &mut Engine,
    source: CellSource,
    service: &Service,
    started: &Started,
) -> StageResult {
    let clock = engine.controls.clock.clone();
    let began = clock.now();

    loop {
        let readiness = if started.answered_early {
            Readiness::Unknown
        } else {
            ask_readiness(engine, source, service)?
        };

        let end = engine.launcher.service_end(started.slot)?;
        if let Some(end) = &end
            && !has_gone_into_background(end)
        {
            let end = end.describe(service.timeout);
            return cell_error(format!("its service failed to start ({end})"));
        }

        let waited = clock.since(began);
        match readiness {
            Readiness::Ready => return Ok(()),
            Readiness::Unknown if end.is_some() || waited > PROBATION => return Ok(()),
            Readiness::NotReady { said } if waited > service.timeout => {
                return Err(never_ready(service, &said).into());
            }
            Readiness::Unknown | Readiness::NotReady { .. } => {
                engine.controls.sleep(LOOKING_INTERVAL)?;
            }
        }
    }
}

/// `said` is the last line of the `ready` step.
fn never_ready(service: &Service, said: &str) -> CellError {
    let timeout = humantime::format_duration(service.timeout);
    let mut reason = format!("its service was not ready in {timeout}");
    if !said.is_empty() {
        reason += &format!(" ({said})");
    }
    CellError::error(reason)
}

/// The error of a service that did not come up or stay up, with the end of its log.
fn with_log(mut reason: String, log_tail: String) -> CellError {
    let cause = cause_in(&log_tail);
    if !cause.is_empty() {
        reason += &format!(": {cause}");
    }
    CellError::error(reason).with_stderr(last_lines(&log_tail, KEPT_LINES))
}

fn log_name(engine: &Engine, tool: ToolId) -> String {
    let id = &engine.state().plan.tools[tool].id;
    format!("service-{}.log", file_stem(id))
}

/// The last lines in the log of the tool's service. A log that cannot be read says nothing.
fn last_words(engine: &Engine, tool: ToolId) -> String {
    let log = engine.bundle.path(LOGS).join(log_name(engine, tool));
    let Ok(bytes) = tail_of(&log) else {
        return String::new();
    };
    without_identifiers(&last_lines(
        &String::from_utf8_lossy(&bytes),
        SEARCHED_LINES,
    ))
}

fn tail_of(log: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(log)?;
    let start = file.metadata()?.len().saturating_sub(LOG_TAIL_BYTES);
    file.seek(SeekFrom::Start(start))?;

    let mut bytes = Vec::new();
    file.take(LOG_TAIL_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
