//! One run of one cell: its hooks, its timed command, and the sample.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::engine::Engine;
use super::error::{CellError, KEPT_LINES, OnAbort, StageError, StageResult, cell_error, run_step};
use super::planning::CellSource;
use super::planning::programs::Program;
use super::programs;
use super::readings::{FinishedRun, Readings};
use super::services::Services;
use crate::model::{
    Bindings, CellId, Check, Command, Event, Extra, FailureKind, Metric, OkCodes, PEAK_RSS, Placeholder, Role,
    RunSettings, Sample, Sink, Step, StoredPath, Stream, clip, without_identifiers,
};
use crate::runners::{End, Job, Leftovers, Output, with_located_program};

const RUN_TIMEOUT: Duration = Duration::from_secs(600);
const LEFT_PROCESSES: &str = "it left processes running, which were ended. Set leaves_processes if they should stay";

/// A cell, with what stays the same from round to round worked out once.
pub struct CellRunner<'a> {
    pub source: CellSource<'a>,
    values: Bindings,
    reads_stdout: bool,
    /// Its output is kept on the clock, because that of some cell of its comparison has to be.
    is_spooled: bool,
    /// As they were at its first timed run.
    programs: Option<Vec<Program>>,
    /// Whether the timed command differs by round. If not, it is kept after the first.
    varies: bool,
    commands: Option<Vec<Command>>,
    /// A sample that waits for the duets of its round, so that the journal has a round whole or not at all.
    pub held: Option<Sample>,
}

fn reads_stdout(source: CellSource) -> bool {
    let symptoms = source.settings.fail_when.iter().chain(&source.settings.unsupported_when);
    let of_run = source.metrics().filter_map(Metric::in_output).chain(source.checks().filter_map(Check::in_output));
    of_run.chain(symptoms.map(|symptom| &symptom.extractor)).any(|extractor| extractor.from == Stream::Stdout)
}

impl<'a> CellRunner<'a> {
    /// For the cells of one comparison.
    pub fn for_each_of(sources: &[CellSource<'a>]) -> Vec<Self> {
        let needs_spool = |source: &CellSource| {
            reads_stdout(*source) && source.settings.output_file.is_none() && source.settings.sink != Some(Sink::File)
        };
        let is_spooled = sources.iter().any(needs_spool);
        let runner = |source: CellSource<'a>| Self {
            source,
            values: source.values(),
            reads_stdout: reads_stdout(source),
            is_spooled,
            programs: None,
            varies: source.command_in_round(1) != source.command_in_round(2),
            commands: None,
            held: None,
        };
        sources.iter().copied().map(runner).collect()
    }

    pub fn has_hooks(&self) -> bool {
        self.source.steps_before().next().is_some() || self.source.settings.after.is_some()
    }

    pub fn check_programs(&self, engine: &mut Engine) -> StageResult {
        programs::check(engine, self.source.cell, self.programs.as_deref().unwrap_or_default())
    }

    /// Round 0 is untimed. `listing` is where to keep the output.
    pub fn run(
        &mut self,
        engine: &mut Engine,
        services: &mut Services,
        round: u32,
        listing: Option<&Path>,
    ) -> StageResult {
        engine.controls.check()?;
        self.values.set(Placeholder::Round, round);
        let exclusive = self.source.service().filter(|service| service.exclusive);
        let mut result = exclusive.map_or(Ok(()), |service| services.start(engine, self.source, service));
        if result.is_ok() {
            engine.emit(Event::Running { cell: self.source.cell, round })?;
            result = self.prepare(engine);
            result = result.and_then(|()| self.run_command(engine, round, listing));
            result = result.and_then(|()| services.check(engine, self.source.tool));
            result = result.and(self.conclude(engine));
        }
        result.and(exclusive.map_or(Ok(()), |_| services.stop(engine, self.source.tool)))
    }

    pub fn prepare(&self, engine: &mut Engine) -> StageResult {
        self.source.steps_before().try_for_each(|hook| self.run_hook(engine, hook, OnAbort::Stop))
    }

    /// Every hook runs, whatever has failed.
    pub fn conclude(&self, engine: &mut Engine) -> StageResult {
        let results = self.source.steps_after().map(|hook| self.run_hook(engine, hook, OnAbort::Finish));
        Vec::from_iter(results).into_iter().collect()
    }

    fn run_hook(&self, engine: &mut Engine, (role, step): (Role, &Step), on_abort: OnAbort) -> StageResult {
        for command in self.source.step_commands(step, &self.values) {
            run_step(&mut engine.launcher, role.into(), &command, step.time_limit(), on_abort)?;
        }
        Ok(())
    }

    pub fn job(&mut self, stdout: Output) -> Job {
        let source = self.source;
        self.commands.take_if(|_| self.varies);
        let commands = self.commands.get_or_insert_with(|| {
            let commands = source.for_workers(source.workers(), source.timed_template(), &self.values);
            // The launcher reports a program that cannot be found.
            commands.into_iter().map(|command| with_located_program(&command).unwrap_or(command)).collect()
        });
        Job {
            commands: commands.clone(),
            timeout: source.settings.timeout.unwrap_or(RUN_TIMEOUT),
            stdout,
            leftovers: if source.settings.leaves_processes == Some(true) { Leftovers::Named } else { Leftovers::Ended },
            interruptible: true,
            ..Job::default()
        }
    }

    /// Where stdout goes, and the file that then holds it.
    fn stdout(&self, round: u32, listing: Option<&Path>, is_read: bool) -> (Output, Option<PathBuf>) {
        let spool = || listing.map_or_else(|| self.source.resolver.workspace().join("stdout"), Path::to_owned);
        match self.source.settings.sink.unwrap_or(Sink::Pipe) {
            Sink::File => (Output::File(StoredPath::of(spool())), Some(spool())),
            _ if is_read => (Output::Spool(StoredPath::of(spool())), Some(spool())),
            _ if self.is_spooled => (Output::UnreadSpool(StoredPath::of(spool())), None),
            Sink::Null if round > 0 => (Output::Null, None),
            // Off the clock, it can be seen whether a command has any output to discard.
            Sink::Pipe | Sink::Null => (Output::Drain, None),
        }
    }

    fn run_command(&mut self, engine: &mut Engine, round: u32, listing: Option<&Path>) -> StageResult {
        let source @ CellSource { cell, settings, .. } = self.source;
        let output_file = settings.output_file.as_ref().and_then(|path| source.resolver.path(path, &self.values));
        let is_read = listing.is_some() || self.reads_stdout;
        if let Some(stale) = output_file.as_ref().filter(|_| is_read) {
            // Another run's output must not pass for this one's. One that is not there needs no removing.
            let _ = std::fs::remove_file(stale);
        }
        let (stdout, kept) = self.stdout(round, listing, is_read && output_file.is_none());
        let is_piped = !matches!(stdout, Output::File(_) | Output::Null);
        if round > 0 && self.programs.is_none() {
            self.programs = Some(programs::note(engine, source)?);
        }
        let mut job = self.job(stdout);
        let readings = (round > 0).then(|| Readings::begin(engine, source, &self.values, &mut job)).transpose()?;
        let outcome = engine.launcher.run(job)?;
        let ran =
            FinishedRun { outcome, output: output_file.clone().or(kept), interrupter: engine.controls.interrupter() };
        let exit_code = judge(&ran, settings, if round == 0 { Occasion::Untimed } else { Occasion::Round(round) })?;
        if ran.outcome.left_processes {
            engine.flag(cell, LEFT_PROCESSES)?;
        }
        output_file.zip(listing).map_or(Ok(()), |(written, listing)| keep_output(&written, listing, settings))?;
        // A warm-up may have work to do that the rounds have not, so it counts only where they cannot be seen.
        if round > 0 || settings.sink == Some(Sink::Null) {
            note_output(engine, cell, &ran, is_piped)?;
        }
        let Some(readings) = readings else { return Ok(()) };
        self.check_programs(engine)?;
        note_memory_floor(engine, cell, &ran)?;
        let extra = Extra { metrics: readings.finish(engine, &ran, round)?, exit_code };
        if is_read {
            // A search of its output may have been cut short.
            engine.controls.check()?;
        }
        let nanoseconds = |time: Duration| time.as_nanos() as u64;
        let sample = Sample {
            cell,
            round,
            wall: nanoseconds(ran.outcome.wall),
            user: ran.outcome.usage.user.map(nanoseconds),
            system: ran.outcome.usage.system.map(nanoseconds),
            peak_rss: ran.outcome.usage.peak_rss.and_then(NonZeroU64::new),
            extra: (extra != Extra::default()).then(|| Box::new(extra)),
        };
        if engine.state().plan.group_of(cell).has_duets() {
            self.held = Some(sample);
            return Ok(());
        }
        engine.emit(Event::Sample(sample))
    }
}

fn keep_output(written: &Path, listing: &Path, settings: &RunSettings) -> StageResult {
    let is_empty = settings.output_optional == Some(true) && matches!(written.try_exists(), Ok(false));
    let kept = if is_empty { std::fs::write(listing, "") } else { std::fs::copy(written, listing).map(drop) };
    kept.or_else(|error| cell_error(format!("its output file {} cannot be read: {error}", written.display())))
}

fn note_output(engine: &mut Engine, cell: CellId, ran: &FinishedRun, is_piped: bool) -> StageResult {
    let in_file = ran.output.as_ref().map(|path| path.metadata().map_or(0, |metadata| metadata.len()));
    let Some(bytes) = in_file.or(is_piped.then_some(ran.outcome.piped_bytes)) else { return Ok(()) };
    let known = &engine.state().cells[cell];
    let is_known = if bytes > 0 { known.has_output } else { known.has_run_without_output };
    if is_known { Ok(()) } else { engine.emit(Event::Wrote { cell, anything: bytes > 0 }) }
}

fn note_memory_floor(engine: &mut Engine, cell: CellId, ran: &FinishedRun) -> StageResult {
    let state = engine.state();
    let is_judged = state.plan.group_of(cell).judged_metrics().any(|metric| metric.name == PEAK_RSS);
    let is_news = is_judged && ran.outcome.memory_floor > state.cells[cell].memory_floor;
    let floor = ran.outcome.memory_floor.filter(|_| is_news);
    floor.map_or(Ok(()), |bytes| engine.emit(Event::AtMemoryFloor { cell, bytes }))
}

#[derive(Clone, Copy, derive_more::Display)]
pub enum Occasion {
    #[display("an untimed run")]
    Untimed,
    #[display("round {_0}")]
    Round(u32),
    /// Its stdout is not kept.
    #[display("the duet of round {_0}")]
    Duet(u32),
}

/// Whether the run counts. If it does, gives an accepted exit code other than 0.
pub fn judge(ran: &FinishedRun, settings: &RunSettings, occasion: Occasion) -> StageResult<Option<i32>> {
    let outcome = &ran.outcome;
    if outcome.was_cancelled() {
        return Err(StageError::Interrupted);
    }
    let error = |kind, reason| Err(CellError { kind, reason, stderr: outcome.last_words(KEPT_LINES) }.into());
    let symptoms = [(&settings.unsupported_when, FailureKind::Unsupported), (&settings.fail_when, FailureKind::Error)];
    for (symptom, kind) in symptoms {
        if let Some(symptom) = symptom
            && (symptom.extractor.from == Stream::Stderr || !matches!(occasion, Occasion::Duet(_)))
            && let Some(found) = ran.find(&symptom.extractor)
        {
            let said = clip(&without_identifiers(found.trim()), 200);
            let reason = symptom.reason.as_ref().map_or(said.clone(), |reason| format!("{reason} (it said: {said})"));
            return error(kind, reason);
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
        Some(end @ End::TimedOut) => error(FailureKind::TimedOut, format!("{occasion} {}", described(end))),
        Some(end) => {
            let said = Some(outcome.last_words(1)).filter(|said| !said.is_empty()).map(|said| format!(": {said}"));
            error(FailureKind::Error, format!("{} in {occasion}{}", described(end), said.unwrap_or_default()))
        }
    }
}
