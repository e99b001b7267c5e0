//! Servers that a tool's cells need. One starts with the first such cell, and stays up until its stage ends.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::engine::Engine;
use super::error::{CellError, KEPT_LINES, StageError, StageResult, caught, cell_error};
use super::planning::CellSource;
use super::scope::for_later;
use crate::bundle::LOGS;
use crate::host::Action;
use crate::model::{
    Command, Flag, Service, Step, ToolId, file_stem, last_lines, without_identifiers,
};
use crate::runners::{End, OnInterrupt, SERVICE_SLOTS};

const POLL: Duration = Duration::from_millis(50);
/// How long a server must live to count as started, where `ready` cannot tell.
const PROBATION: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Services {
    up: HashMap<ToolId, Started>,
    /// By start command, so that a server that does not come up is waited for only once in a stage.
    failed: HashMap<Command, CellError>,
}

struct Started {
    command: Command,
    slot: usize,
    /// Its entries on the undo list.
    entries: Vec<u32>,
    answered_early: bool,
}

fn tail_of(log: &Path) -> std::io::Result<String> {
    let mut file = std::fs::File::open(log)?;
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(
        file.metadata()?.len().saturating_sub(16 << 10),
    ))?;
    file.take(16 << 10).read_to_end(&mut bytes)?;
    Ok(without_identifiers(&last_lines(
        &String::from_utf8_lossy(&bytes),
        KEPT_LINES,
    )))
}

fn log_name(engine: &Engine, tool: ToolId) -> String {
    format!(
        "service-{}.log",
        file_stem(&engine.state().plan.tools[tool].id)
    )
}

fn log_of(engine: &Engine, tool: ToolId) -> PathBuf {
    engine.bundle.path(LOGS).join(log_name(engine, tool))
}

impl Services {
    /// Has the service of the cell's tool up, on the cell's target.
    pub fn start(
        &mut self,
        engine: &mut Engine,
        source: CellSource,
        service: &Service,
    ) -> StageResult {
        let command = source.service_command(&service.start);
        if let Some(error) = self.failed.get(&command) {
            return Err(error.clone().into());
        }
        if self
            .up
            .get(&source.tool)
            .is_none_or(|started| started.command != command)
        {
            self.stop(engine, source.tool)?;
            if let Err(error) = caught(self.launch(engine, source, service, command.clone()))? {
                self.failed.insert(command, error.clone());
                self.stop(engine, source.tool)?;
                return Err(error.into());
            }
        }
        if self
            .up
            .get(&source.tool)
            .is_some_and(|started| started.answered_early)
        {
            engine.flag(source.cell, Flag::AnsweredEarly)?;
        }
        Ok(())
    }

    pub fn slot_of(&self, tool: ToolId) -> Option<usize> {
        self.up.get(&tool).map(|started| started.slot)
    }

    /// Fails if the tool's server has died, since its client may have gone on without it.
    pub fn check(&mut self, engine: &mut Engine, tool: ToolId) -> StageResult {
        let Some(started) = self.up.get(&tool) else {
            return Ok(());
        };
        // A server that goes into the background exits with 0.
        let Some(end) = engine
            .launcher
            .service_end(started.slot)?
            .filter(|end| *end != End::Exited(0))
        else {
            return Ok(());
        };
        let stderr = tail_of(&log_of(engine, tool)).unwrap_or_default();
        self.stop(engine, tool)?;
        let reason = format!("its service died ({})", end.describe(Duration::ZERO));
        Err(CellError {
            stderr,
            ..CellError::error(reason)
        }
        .into())
    }

    pub fn stop(&mut self, engine: &mut Engine, tool: ToolId) -> StageResult {
        let entries = self
            .up
            .remove(&tool)
            .into_iter()
            .flat_map(|started| started.entries);
        Ok(entries
            .rev()
            .try_for_each(|number| engine.undo_now(number))?)
    }

    fn launch(
        &mut self,
        engine: &mut Engine,
        source: CellSource,
        service: &Service,
        command: Command,
    ) -> StageResult {
        for step in &service.setup {
            engine.perform(
                "service setup",
                &source.service_command(step),
                step.time_limit(),
            )?;
        }
        let is_free = |slot: &usize| self.up.values().all(|started| started.slot != *slot);
        let slot = SERVICE_SLOTS
            .into_iter()
            .find(is_free)
            .ok_or(CellError::error("too many services are up at once"))?;
        // A server that answers now is somebody else's, and `stop` would end it.
        let answered_early = readiness(engine, source, service)?.is_ok();
        let timed = |step: &Step, timeout| for_later(source.service_command(step), timeout);
        let ready = service.ready.as_ref().filter(|_| !answered_early);
        let full_stop = Action::StopService {
            slot,
            stop: service
                .stop
                .as_ref()
                .map(|step| timed(step, step.time_limit())),
            ready: ready.map(|step| timed(step, step.timeout.unwrap_or(service.timeout))),
        };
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
        let entries = vec![engine.undo.push(what.clone(), first_stop)?];
        self.up.insert(
            source.tool,
            Started {
                command: command.clone(),
                slot,
                entries,
                answered_early,
            },
        );
        engine.announce(format!("starting {what}"))?;
        engine.mend_bundle()?;
        let log = engine.fresh_log(&log_name(engine, source.tool))?;
        let started = engine.launcher.start_service(slot, &command, log)?;
        started.or_else(|why| cell_error(format!("its service did not start: {why}")))?;
        if let Err(error) = caught(wait_for(engine, source, service, &self.up[&source.tool]))? {
            let stderr = tail_of(&log_of(engine, source.tool)).unwrap_or_default();
            let said = stderr
                .lines()
                .next_back()
                .map(|line| format!(": {line}"))
                .unwrap_or_default();
            return Err(CellError {
                stderr,
                ..CellError::error(error.reason + &said)
            }
            .into());
        }
        if answered_early {
            let number = engine.undo.push(what, full_stop)?;
            self.up
                .entry(source.tool)
                .and_modify(|started| started.entries.push(number));
        }
        Ok(())
    }
}

/// The inner error is what `ready` said last.
fn readiness(
    engine: &mut Engine,
    source: CellSource,
    service: &Service,
) -> StageResult<Result<(), String>> {
    let Some(step) = &service.ready else {
        return Ok(Err(String::new()));
    };
    let outcome = engine.launcher.run_step(
        &source.service_command(step),
        step.timeout.unwrap_or(service.timeout),
        OnInterrupt::Stop,
    )?;
    if outcome.was_cancelled() {
        return Err(StageError::Interrupted);
    }
    Ok(outcome
        .failed_end()
        .map_or(Ok(()), |_| Err(outcome.last_words(1))))
}

fn wait_for(
    engine: &mut Engine,
    source: CellSource,
    service: &Service,
    started: &Started,
) -> StageResult {
    let clock = engine.controls.clock.clone();
    let began = clock.now();
    let can_tell = service.ready.is_some() && !started.answered_early;
    loop {
        let readiness = if can_tell {
            readiness(engine, source, service)?
        } else {
            Err(String::new())
        };
        match (engine.launcher.service_end(started.slot)?, readiness) {
            (Some(end), _) if end != End::Exited(0) => {
                return cell_error(format!(
                    "its service failed to start ({})",
                    end.describe(service.timeout)
                ));
            }
            (_, Ok(())) => return Ok(()),
            (end, _) if !can_tell && (end.is_some() || clock.since(began) > PROBATION) => {
                return Ok(());
            }
            (_, Err(said)) if can_tell && clock.since(began) > service.timeout => {
                let said = if said.is_empty() {
                    said
                } else {
                    format!(" ({said})")
                };
                let timeout = humantime::format_duration(service.timeout);
                return cell_error(format!("its service was not ready in {timeout}{said}"));
            }
            _ => engine.controls.sleep(POLL)?,
        }
    }
}
