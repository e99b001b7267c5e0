//! Servers that a tool's cells need. One starts with the first such cell, and stays up until its stage ends.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::error::{CellError, KEPT_LINES, StageError, StageResult, caught, timeout_of};
use super::scope::for_later;
use super::session::Session;
use crate::bundle::LOGS;
use crate::host::undo::Action;
use crate::model::command::Command;
use crate::model::plan::{CellId, ToolId};
use crate::model::suite::{Service, Step};
use crate::model::text::{file_stem, last_lines, without_identifiers};
use crate::runners::protocol::{End, SERVICE_SLOTS};

const POLL: Duration = Duration::from_millis(50);
/// How long a server must live to count as started, where `ready` cannot tell.
const PROBATION: Duration = Duration::from_secs(1);
const ANSWERED_EARLY: &str =
    "its service's `ready` passed before the service was started, so another server may have answered";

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
    let (mut file, mut bytes) = (std::fs::File::open(log)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(16 << 10)))?;
    file.take(16 << 10).read_to_end(&mut bytes)?;
    Ok(without_identifiers(&last_lines(&String::from_utf8_lossy(&bytes), KEPT_LINES)))
}

impl Session {
    /// Has the service of the cell's tool up, on the cell's target.
    pub(super) fn start_service(&mut self, cell: CellId, service: &Service) -> StageResult {
        let tool = self.blueprint.plan.cells[cell].tool;
        let command = self.service_command(&service.start, cell);
        if let Some(fault) = self.services.failed.get(&command) {
            return Err(fault.clone().into());
        }
        if self.services.up.get(&tool).is_none_or(|started| started.command != command) {
            self.stop_service(tool)?;
            if let Err(fault) = caught(self.launch(cell, service, command.clone()))? {
                self.services.failed.insert(command, fault.clone());
                self.stop_service(tool)?;
                return Err(fault.into());
            }
        }
        if self.services.up.get(&tool).is_some_and(|started| started.answered_early) {
            self.flag(cell, ANSWERED_EARLY)?;
        }
        Ok(())
    }

    /// Fails if the tool's server has died, since its client may have gone on without it.
    pub(super) fn check_service(&mut self, tool: ToolId) -> StageResult {
        let Some(slot) = self.services.up.get(&tool).map(|started| started.slot) else { return Ok(()) };
        // A server that goes into the background exits with 0.
        let Some(end) = self.launcher.service_end(slot)?.filter(|end| *end != End::Exited(0)) else { return Ok(()) };
        let stderr = tail_of(&self.service_log(tool)).unwrap_or_default();
        self.stop_service(tool)?;
        Err(CellError { stderr, ..CellError::error(format!("its service died ({})", end.describe(Duration::ZERO))) }
            .into())
    }

    fn service_log(&self, tool: ToolId) -> PathBuf {
        self.bundle.path(LOGS).join(format!("service-{}.log", file_stem(&self.blueprint.plan.tools[tool].id)))
    }

    pub(super) fn stop_service(&mut self, tool: ToolId) -> StageResult {
        for number in self.services.up.remove(&tool).into_iter().flat_map(|started| started.entries).rev() {
            self.undo_now(number)?;
        }
        Ok(())
    }

    fn service_command(&self, step: &Step, cell: CellId) -> Command {
        let plan = &self.blueprint.plan;
        self.blueprint.tool_command(step, plan.cells[cell].tool, Some(plan.group_of(cell).target))
    }

    /// The inner error is what `ready` said last.
    fn readiness(&mut self, service: &Service, cell: CellId) -> StageResult<Result<(), String>> {
        let Some(step) = &service.ready else { return Ok(Err(String::new())) };
        let command = self.service_command(step, cell);
        let outcome = self.launcher.run_step(&command, step.timeout.unwrap_or(service.timeout), true)?;
        if outcome.was_cancelled() {
            return Err(StageError::Interrupted);
        }
        Ok(outcome.failed_end().map_or(Ok(()), |_| Err(outcome.last_words(1))))
    }

    fn launch(&mut self, cell: CellId, service: &Service, command: Command) -> StageResult {
        let (tool, id) = (self.blueprint.plan.cells[cell].tool, self.blueprint.plan.tool_of(cell).id.clone());
        for step in &service.setup {
            self.perform("service setup", &self.service_command(step, cell), timeout_of(step))?;
        }
        let is_free = |slot: &usize| self.services.up.values().all(|started| started.slot != *slot);
        let slot = SERVICE_SLOTS
            .into_iter()
            .find(is_free)
            .ok_or_else(|| CellError::error("too many services are up at once"))?;
        // A server that answers now is somebody else's, and `stop` would end it.
        let answered_early = self.readiness(service, cell)?.is_ok();
        let timed = |step: &Step, timeout| for_later(self.service_command(step, cell), timeout);
        let ready = service.ready.as_ref().filter(|_| !answered_early);
        let full_stop = Action::StopService {
            slot,
            stop: service.stop.as_ref().map(|step| timed(step, timeout_of(step))),
            ready: ready.map(|step| timed(step, step.timeout.unwrap_or(service.timeout))),
        };
        let first_stop =
            if answered_early { Action::StopService { slot, stop: None, ready: None } } else { full_stop.clone() };
        let what = format!("the service of {id}");
        let entries = vec![self.undo.push(what.clone(), first_stop)?];
        self.services.up.insert(tool, Started { command: command.clone(), slot, entries, answered_early });
        self.announce(format!("starting {what}"))?;
        self.mend_bundle()?;
        let log = self.service_log(tool);
        let started = self.launcher.start_service(slot, &command, &log)?;
        started.map_err(|why| CellError::error(format!("its service did not start: {why}")))?;
        if let Err(fault) = caught(self.wait_for(service, cell, slot, answered_early))? {
            let stderr = tail_of(&log).unwrap_or_default();
            let said = stderr.lines().next_back().map(|line| format!(": {line}")).unwrap_or_default();
            return Err(CellError { stderr, ..CellError::error(fault.reason + &said) }.into());
        }
        if answered_early {
            let number = self.undo.push(what, full_stop)?;
            self.services.up.entry(tool).and_modify(|started| started.entries.push(number));
        }
        Ok(())
    }

    fn wait_for(&mut self, service: &Service, cell: CellId, slot: usize, answered_early: bool) -> StageResult {
        let (began, can_tell) = (Instant::now(), service.ready.is_some() && !answered_early);
        loop {
            let readiness = if can_tell { self.readiness(service, cell)? } else { Err(String::new()) };
            match self.launcher.service_end(slot)? {
                Some(end) if end != End::Exited(0) => {
                    return Err(CellError::error(format!(
                        "its service failed to start ({})",
                        end.describe(service.timeout)
                    ))
                    .into());
                }
                end if readiness.is_ok() || (!can_tell && (end.is_some() || began.elapsed() > PROBATION)) => {
                    return Ok(());
                }
                _ if can_tell && began.elapsed() > service.timeout => {
                    let limit = humantime::format_duration(service.timeout);
                    let said = readiness.err().filter(|said| !said.is_empty()).map(|said| format!(" ({said})"));
                    return Err(CellError::error(format!(
                        "its service was not ready in {limit}{}",
                        said.unwrap_or_default()
                    ))
                    .into());
                }
                _ => self.controls.sleep(POLL)?,
            }
        }
    }
}
