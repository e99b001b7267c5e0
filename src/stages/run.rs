//! One run of one cell: its hooks, its timed command, and the sample.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::error::{CellError, KEPT_LINES, OnAbort, StageError, StageResult, run_step, timeout_of};
use super::planning::{Blueprint, Program, Source};
use super::readings::{Ran, Readings};
use super::session::Session;
use crate::model::command::{Command, CommandTemplate};
use crate::model::event::{Event, Extra, FailureKind, Sample};
use crate::model::os_text::{StoredPath, text_of};
use crate::model::plan::{CellId, PEAK_RSS};
use crate::model::suite::{CheckTest, MetricSource, OkCodes, RunSettings, Sink, Step, Stream, Suite};
use crate::model::template::{Bindings, Placeholder};
use crate::model::text::{clip, without_identifiers};
use crate::runners::launcher::with_located_program;
use crate::runners::meters::TRACE2_VARIABLE;
use crate::runners::protocol::{End, Job, Leftovers, Output};

const RUN_TIMEOUT: Duration = Duration::from_secs(600);
const LEFT_PROCESSES: &str = "it left processes running, which were ended. Set leaves_processes if they should stay";

/// A cell, with what stays the same from round to round worked out once.
pub struct Contestant<'a> {
    pub cell: CellId,
    pub source: Source<'a>,
    pub values: Bindings,
    suite: &'a Suite,
    before: Vec<(&'static str, &'a Step)>,
    reads_stdout: bool,
    /// Its output is kept on the clock, because that of some cell of its comparison has to be.
    pub is_spooled: bool,
    /// As they were at its first timed run.
    pub programs: Option<Vec<Program>>,
    /// Whether the timed command differs by round. If not, it is kept after the first.
    varies: bool,
    commands: Option<Vec<Command>>,
}

impl<'a> Contestant<'a> {
    pub fn new(blueprint: &Blueprint, suite: &'a Suite, cell: CellId) -> Self {
        let (source, values) = (blueprint.source(suite, cell), blueprint.cell_values(cell));
        let (run, params) = (source.run, &blueprint.plan.cells[cell].params);
        let metrics = source.case.metrics.iter().filter(|metric| metric.filter.admits(&run.tool, params));
        let metrics =
            metrics.filter_map(|metric| if let MetricSource::Output(it) = &metric.source { Some(it) } else { None });
        let checks = source.case.checks.iter().filter(|check| check.filter.admits(&run.tool, params));
        let checks = checks.filter_map(|check| if let CheckTest::Output(it) = &check.test { Some(it) } else { None });
        let symptoms =
            run.settings.fail_when.iter().chain(&run.settings.unsupported_when).map(|symptom| &symptom.extractor);
        let reads_stdout = metrics.chain(checks).chain(symptoms).any(|extractor| extractor.from == Stream::Stdout);
        let template = blueprint.timed_template(run, cell);
        let in_round =
            |round: u32| blueprint.run_command(template, &run.settings, &values.with(Placeholder::Round, round));
        let (varies, before) = (in_round(1) != in_round(2), blueprint.steps_before(suite, cell));
        Self {
            cell,
            source,
            values,
            suite,
            before,
            reads_stdout,
            is_spooled: false,
            programs: None,
            varies,
            commands: None,
        }
    }

    pub fn needs_spool(&self) -> bool {
        self.reads_stdout && self.settings().output_file.is_none() && self.settings().sink != Some(Sink::File)
    }

    pub fn has_hooks(&self) -> bool {
        !self.before.is_empty() || self.settings().after.is_some()
    }

    pub fn settings(&self) -> &'a RunSettings {
        &self.source.run.settings
    }

    fn for_each_worker(&self, blueprint: &Blueprint, template: &CommandTemplate, workers: u32) -> Vec<Command> {
        let of_worker =
            |worker| blueprint.run_command(template, self.settings(), &self.values.with(Placeholder::Worker, worker));
        (1..=workers).map(of_worker).collect()
    }

    /// An untimed step runs once, or for each worker if it names one.
    pub fn step_commands(&self, blueprint: &Blueprint, step: &Step) -> Vec<Command> {
        let workers = if step.command.uses(&Placeholder::Worker) { blueprint.workers(self.cell) } else { 1 };
        self.for_each_worker(blueprint, &step.command, workers)
    }

    fn timed_commands(&mut self, blueprint: &Blueprint) -> Vec<Command> {
        if let Some(commands) = self.commands.as_ref().filter(|_| !self.varies) {
            return commands.clone();
        }
        let template = blueprint.timed_template(self.source.run, self.cell);
        let commands = self.for_each_worker(blueprint, template, blueprint.workers(self.cell));
        // The launcher reports a program that cannot be found.
        let located = commands.into_iter().map(|command| with_located_program(&command).unwrap_or(command));
        self.commands.insert(located.collect()).clone()
    }
}

fn name_of(round: u32) -> String {
    if round == 0 { "an untimed run".to_owned() } else { format!("round {round}") }
}

impl Session {
    /// Round 0 is untimed. `listing` is where to keep the output.
    pub(super) fn run_once(&mut self, contestant: &mut Contestant, round: u32, listing: Option<&Path>) -> StageResult {
        self.controls.check()?;
        contestant.values.set(Placeholder::Round, round);
        let (cell, suite) = (contestant.cell, contestant.suite);
        let tool = self.blueprint.plan.cells[cell].tool;
        let Some(service) = suite.tools[tool].service.as_ref().filter(|service| service.exclusive) else {
            return self.run_with_hooks(contestant, round, listing);
        };
        let ran = self.start_service(cell, service).and_then(|()| self.run_with_hooks(contestant, round, listing));
        ran.and(self.stop_service(tool))
    }

    fn run_with_hooks(&mut self, contestant: &mut Contestant, round: u32, listing: Option<&Path>) -> StageResult {
        self.emit(Event::Running { cell: contestant.cell, round })?;
        let prepared =
            contestant.before.iter().try_for_each(|(role, step)| self.run_hook(contestant, role, step, OnAbort::Stop));
        let mut result = prepared.and_then(|()| self.run_command(contestant, round, listing));
        result = result.and_then(|()| self.check_service(self.blueprint.plan.cells[contestant.cell].tool));
        for step in contestant.settings().after.iter().flatten().filter(|step| step.is_for(&contestant.source.run.tool))
        {
            result = result.and(self.run_hook(contestant, "after", step, OnAbort::Finish));
        }
        result
    }

    fn run_hook(&mut self, contestant: &Contestant, role: &str, step: &Step, on_abort: OnAbort) -> StageResult {
        let commands = contestant.step_commands(&self.blueprint, step);
        commands
            .iter()
            .try_for_each(|command| run_step(&mut self.launcher, role, command, timeout_of(step), on_abort).map(drop))
    }

    fn run_command(&mut self, contestant: &mut Contestant, round: u32, listing: Option<&Path>) -> StageResult {
        let (cell, settings) = (contestant.cell, contestant.settings());
        let output_file = settings.output_file.as_ref().and_then(|path| self.blueprint.path(path, &contestant.values));
        let is_read = listing.is_some() || contestant.reads_stdout;
        if let Some(stale) = output_file.as_ref().filter(|_| is_read) {
            // Another run's output must not pass for this one's. One that is not there needs no removing.
            let _ = std::fs::remove_file(stale);
        }
        let spool = || listing.map_or_else(|| self.blueprint.workspace().join("stdout"), Path::to_owned);
        let (stdout, kept): (Output, Option<PathBuf>) = match settings.sink.unwrap_or(Sink::Pipe) {
            Sink::File => (Output::File(StoredPath::of(spool())), Some(spool())),
            _ if is_read && output_file.is_none() => (Output::Spool(StoredPath::of(spool())), Some(spool())),
            _ if contestant.is_spooled => (Output::UnreadSpool(StoredPath::of(spool())), None),
            Sink::Null if round > 0 => (Output::Null, None),
            // Off the clock, it can be seen whether a command has any output to discard.
            Sink::Pipe | Sink::Null => (Output::Drain, None),
        };
        let is_piped = !matches!(stdout, Output::File(_) | Output::Null);
        if round > 0 && contestant.programs.is_none() {
            contestant.programs = Some(self.note_programs(cell)?);
        }
        let mut readings = if round == 0 { Readings::default() } else { self.read_before(contestant)? };
        let mut commands = contestant.timed_commands(&self.blueprint);
        if let Some(trace) = &readings.trace {
            let variable = (TRACE2_VARIABLE.to_owned(), text_of(trace));
            commands.iter_mut().for_each(|command| command.surroundings.env.push(variable.clone()));
        }
        let outcome = self.launcher.run(Job {
            commands,
            timeout: settings.timeout.unwrap_or(RUN_TIMEOUT),
            stdout,
            leftovers: if settings.leaves_processes == Some(true) { Leftovers::Named } else { Leftovers::Ended },
            interruptible: true,
            phase_prefix: settings.phase_meter.clone(),
        })?;
        let ran = Ran { outcome, output: output_file.clone().or(kept), interrupter: self.controls.interrupter() };
        let exit_code = judge(&ran, settings, round)?;
        if ran.outcome.left_processes {
            self.flag(cell, LEFT_PROCESSES)?;
        }
        if let Some((written, listing)) = output_file.zip(listing) {
            let unread =
                |error| CellError::error(format!("its output file {} cannot be read: {error}", written.display()));
            if settings.output_optional == Some(true) && !written.try_exists().map_err(unread)? {
                std::fs::write(listing, "").map_err(unread)?;
            } else {
                std::fs::copy(&written, listing).map_err(unread)?;
            }
        }
        // A warm-up may have work to do that the rounds have not, so it counts only where they cannot be seen.
        if round > 0 || settings.sink == Some(Sink::Null) {
            self.note_output(cell, &ran, is_piped)?;
        }
        if round == 0 {
            return Ok(());
        }
        self.check_programs(contestant)?;
        self.note_memory_floor(cell, &ran)?;
        self.read_after(contestant, &ran, &mut readings, round)?;
        if is_read {
            // A search of its output may have been cut short.
            self.controls.check()?;
        }
        let (usage, nanoseconds) = (&ran.outcome.usage, |time: Duration| time.as_nanos() as u64);
        let extra = Some(Extra { metrics: readings.metrics, exit_code }).filter(|extra| *extra != Extra::default());
        Ok(self.emit(Event::Sample(Sample {
            cell: cell as u32,
            round,
            wall: nanoseconds(ran.outcome.wall),
            user: usage.user.map(nanoseconds),
            system: usage.system.map(nanoseconds),
            peak_rss: usage.peak_rss.and_then(NonZeroU64::new),
            extra: extra.map(Box::new),
        }))?)
    }

    fn note_output(&mut self, cell: CellId, ran: &Ran, is_piped: bool) -> anyhow::Result<()> {
        let in_file = ran.output.as_ref().map(|path| path.metadata().map_or(0, |metadata| metadata.len()));
        let Some(bytes) = in_file.or(is_piped.then_some(ran.outcome.piped_bytes)) else { return Ok(()) };
        let (anything, known) = (bytes > 0, &self.state().cells[cell]);
        let is_known = if anything { known.has_output } else { known.has_run_without_output };
        if is_known { Ok(()) } else { self.emit(Event::Wrote { cell, anything }) }
    }

    fn note_memory_floor(&mut self, cell: CellId, ran: &Ran) -> anyhow::Result<()> {
        let is_compared = self.blueprint.plan.group_of(cell).primary.name == PEAK_RSS;
        match ran
            .outcome
            .memory_floor
            .filter(|bytes| is_compared && Some(*bytes) > self.state().cells[cell].memory_floor)
        {
            Some(bytes) => self.emit(Event::AtMemoryFloor { cell, bytes }),
            None => Ok(()),
        }
    }
}

/// Whether the run counts. If it does, gives an accepted exit code other than 0.
fn judge(ran: &Ran, settings: &RunSettings, round: u32) -> StageResult<Option<i32>> {
    let outcome = &ran.outcome;
    if outcome.was_cancelled() {
        return Err(StageError::Interrupted);
    }
    let fault = |kind, reason| Err(CellError { kind, reason, stderr: outcome.last_words(KEPT_LINES) }.into());
    for (symptom, kind) in
        [(&settings.unsupported_when, FailureKind::Unsupported), (&settings.fail_when, FailureKind::Error)]
    {
        if let Some((symptom, found)) =
            symptom.as_ref().and_then(|symptom| Some((symptom, ran.find(&symptom.extractor)?)))
        {
            let said = clip(&without_identifiers(found.trim()), 200);
            return fault(
                kind,
                symptom.reason.as_ref().map_or(said.clone(), |reason| format!("{reason} (it said: {said})")),
            );
        }
    }
    let is_accepted = |end: &End| match (end, &settings.ok_codes) {
        (End::Exited(_), Some(OkCodes::Any)) => true,
        (End::Exited(code), Some(OkCodes::Only(codes))) => codes.contains(code),
        (end, _) => *end == End::Exited(0) && settings.ok_codes.is_none(),
    };
    let described = |end: &End| end.describe(settings.timeout.unwrap_or(RUN_TIMEOUT));
    match outcome.ends.iter().find(|end| !is_accepted(end)) {
        None => Ok(outcome.failed_end().and_then(|end| if let End::Exited(code) = end { Some(*code) } else { None })),
        Some(end @ End::TimedOut) => fault(FailureKind::TimedOut, format!("{} {}", name_of(round), described(end))),
        Some(end) => {
            let said = Some(outcome.last_words(1)).filter(|said| !said.is_empty()).map(|said| format!(": {said}"));
            fault(FailureKind::Error, format!("{} in {}{}", described(end), name_of(round), said.unwrap_or_default()))
        }
    }
}
