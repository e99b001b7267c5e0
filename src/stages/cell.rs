//! One run of one cell: its hooks, its timed command, and the sample.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nonmax::{NonMaxU32, NonMaxU64};

use super::engine::Engine;
use super::error::{OnAbort, StageResult, caught, cell_error, run_step};
use super::named_results;
use super::planning::CellSource;
use super::planning::programs::Program;
use super::programs;
use super::readings::{FinishedRun, Readings};
use super::services::Services;
use super::validity::{Occasion, RUN_TIMEOUT, judge};
use crate::model::{
    Bindings, CellId, Command, Event, Extra, Gauge, Placeholder, Role, Sample, Sink, Step,
    StoredPath, Stream,
};
use crate::runners::{Job, Leftovers, Outcome, Output, with_located_program};

const LEFT_PROCESSES: &str =
    "it left processes running, which were ended. Set leaves_processes if they should stay";

#[derive(PartialEq)]
enum Attempt {
    Counts,
    /// After Ctrl-Z the machine is the operator's, so the run is made again.
    SpannedAStop,
}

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
    /// Those that the timed run reads.
    gauges: Vec<Gauge>,
    /// Those that need a run of their own.
    sampled_gauges: Vec<Gauge>,
    round: u32,
    untimed_runs: u32,
    /// A sample that waits for the duets of its round, so that the journal has a round whole or not at all.
    pub held: Option<Sample>,
}

fn reads_stdout(source: CellSource) -> bool {
    source
        .searched_streams()
        .any(|stream| stream == Stream::Stdout)
}

impl<'a> CellRunner<'a> {
    /// For the cells of one comparison.
    pub fn for_each_of(sources: &[CellSource<'a>]) -> Vec<Self> {
        let needs_spool = |source: &CellSource| {
            reads_stdout(*source)
                && source.settings.output_file.is_none()
                && source.settings.sink != Some(Sink::File)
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
            gauges: source
                .case
                .gauges()
                .into_iter()
                .filter(|gauge| !gauge.is_sampled())
                .collect(),
            sampled_gauges: source
                .case
                .gauges()
                .into_iter()
                .filter(|gauge| gauge.is_sampled())
                .collect(),
            round: 0,
            untimed_runs: 0,
            held: None,
        };
        sources.iter().copied().map(runner).collect()
    }

    pub fn has_hooks(&self) -> bool {
        self.source.steps_before().next().is_some() || self.source.settings.after.is_some()
    }

    pub fn check_programs(&self, engine: &mut Engine) -> StageResult {
        programs::check(
            engine,
            self.source.cell,
            self.programs.as_deref().unwrap_or_default(),
        )
    }

    /// Round 0 is untimed. `listing` is where to keep the output.
    pub fn run(
        &mut self,
        engine: &mut Engine,
        services: &mut Services,
        round: u32,
        listing: Option<&Path>,
    ) -> StageResult {
        let mut sampled = Vec::new();
        if round > 0 && !self.sampled_gauges.is_empty() {
            sampled = self.around(engine, services, 0, |runner, engine, services| {
                runner.sample(engine, services)
            })?;
        }
        loop {
            let run = |runner: &mut Self, engine: &mut Engine, services: &mut Services| {
                runner.run_command(engine, services, listing, &sampled)
            };
            if self.around(engine, services, round, run)? == Attempt::Counts {
                return Ok(());
            }
        }
    }

    /// Does the work between the cell's hooks, with its service up.
    pub fn around<T>(
        &mut self,
        engine: &mut Engine,
        services: &mut Services,
        round: u32,
        work: impl FnOnce(&mut Self, &mut Engine, &mut Services) -> StageResult<T>,
    ) -> StageResult<T> {
        engine.controls.check()?;
        self.values.set(Placeholder::Round, round);
        self.round = round;
        self.untimed_runs += u32::from(round == 0);
        let CellSource { cell, tool, .. } = self.source;
        let exclusive = self.source.service().filter(|service| service.exclusive);
        let started = exclusive.map_or(Ok(()), |service| {
            services.start(engine, self.source, service)
        });
        let result = started.and_then(|()| {
            engine.emit(Event::Running { cell, round })?;
            let worked = self
                .prepare(engine)
                .and_then(|()| work(self, engine, services));
            let worked = worked.and_then(|found| services.check(engine, tool).map(|()| found));
            let concluded = self.conclude(engine);
            worked.and_then(|found| concluded.map(|()| found))
        });
        let stopped = exclusive.map_or(Ok(()), |_| services.stop(engine, tool));
        result.and_then(|found| stopped.map(|()| found))
    }

    /// An untimed run, during which memory is sampled.
    fn sample(
        &mut self,
        engine: &mut Engine,
        services: &Services,
    ) -> StageResult<Vec<(Gauge, f64)>> {
        let (stdout, output) = self.stdout(0, None, self.reads_stdout);
        let service = services.slot_of(self.source.tool);
        let mut job = Job {
            gauges: self.sampled_gauges.clone(),
            service,
            ..self.job(stdout)
        };
        named_results::prepare(self.source, &mut job)?;
        let outcome = engine.launcher.run(job)?;
        let ran = FinishedRun {
            outcome,
            output,
            interrupter: engine.controls.interrupter(),
        };
        judge(&ran, self.source.settings, Occasion::Untimed)?;
        Ok(ran.outcome.gauged)
    }

    pub fn prepare(&self, engine: &mut Engine) -> StageResult {
        self.source
            .steps_before()
            .try_for_each(|hook| self.run_hook(engine, hook, OnAbort::Stop))
    }

    /// Every hook runs, whatever has failed.
    pub fn conclude(&self, engine: &mut Engine) -> StageResult {
        let results = self
            .source
            .steps_after()
            .map(|hook| self.run_hook(engine, hook, OnAbort::Finish));
        Vec::from_iter(results).into_iter().collect()
    }

    fn run_hook(
        &self,
        engine: &mut Engine,
        (role, step): (Role, &Step),
        on_abort: OnAbort,
    ) -> StageResult {
        for command in self.source.step_commands(step, &self.values) {
            engine.showing_steps(self.source.settings.shows_output(), |engine| {
                run_step(
                    &mut engine.launcher,
                    role.into(),
                    &self.numbered(command),
                    step.time_limit(),
                    on_abort,
                )
            })?;
        }
        Ok(())
    }

    /// With the number of the run in its environment, if the suite names a variable for that.
    fn numbered(&self, mut command: Command) -> Command {
        let Some(name) = &self.source.settings.run_variable else {
            return command;
        };
        let untimed = || format!("warmup-{}", self.untimed_runs.saturating_sub(1));
        let number = self
            .round
            .checked_sub(1)
            .map_or_else(untimed, |number| number.to_string());
        let variables = [
            (name.clone(), number),
            (Placeholder::Round.variable(), self.round.to_string()),
        ];
        command
            .surroundings
            .env
            .retain(|(set, _)| variables.iter().all(|(name, _)| name != set));
        command.surroundings.env.extend(variables);
        command
    }

    pub fn job(&mut self, stdout: Output) -> Job {
        let source = self.source;
        self.commands.take_if(|_| self.varies);
        let commands = self.commands.get_or_insert_with(|| {
            let commands =
                source.for_workers(source.workers(), source.timed_template(), &self.values);
            // The launcher reports a program that cannot be found.
            commands
                .into_iter()
                .map(|command| with_located_program(&command).unwrap_or(command))
                .collect()
        });
        let commands = Vec::from_iter(
            commands
                .clone()
                .into_iter()
                .map(|command| self.numbered(command)),
        );
        let input = source
            .file(&source.settings.input, &self.values)
            .map(StoredPath::of);
        Job {
            inputs: vec![input; commands.len()],
            commands,
            timeout: source.settings.timeout.unwrap_or(RUN_TIMEOUT),
            stdout,
            leftovers: if source.settings.leaves_processes == Some(true) {
                Leftovers::Named
            } else {
                Leftovers::Ended
            },
            interruptible: true,
            ..Job::default()
        }
    }

    /// Where stdout goes, and the file that then holds it.
    fn stdout(
        &self,
        round: u32,
        listing: Option<&Path>,
        is_read: bool,
    ) -> (Output, Option<PathBuf>) {
        let spool = || {
            listing.map_or_else(
                || self.source.resolver.workspace().join("stdout"),
                Path::to_owned,
            )
        };
        let named = self
            .source
            .file(&self.source.settings.sink_file, &self.values)
            .filter(|_| listing.is_none());
        match self.source.settings.sink.unwrap_or(Sink::Pipe) {
            Sink::File if let Some(path) = named => {
                (Output::NamedFile(StoredPath::of(&path)), Some(path))
            }
            Sink::File => (Output::File(StoredPath::of(spool())), Some(spool())),
            _ if is_read => (Output::Spool(StoredPath::of(spool())), Some(spool())),
            Sink::Inherit => (Output::Shown, None),
            _ if self.is_spooled => (Output::UnreadSpool(StoredPath::of(spool())), None),
            Sink::Null if round > 0 => (Output::Null, None),
            // Off the clock, it can be seen whether a command has any output to discard.
            Sink::Pipe | Sink::Null => (Output::Drain, None),
        }
    }

    fn run_command(
        &mut self,
        engine: &mut Engine,
        services: &Services,
        listing: Option<&Path>,
        sampled: &[(Gauge, f64)],
    ) -> StageResult<Attempt> {
        let round = self.round;
        let source @ CellSource { cell, settings, .. } = self.source;
        let output_file = source.file(&settings.output_file, &self.values);
        let is_read = listing.is_some() || self.reads_stdout;
        let sink_file = source.file(&settings.sink_file, &self.values);
        for (path, is_stale) in [(&output_file, is_read), (&sink_file, false)] {
            let Some(path) = path else { continue };
            let file = source
                .resolver
                .named_output(path)
                .or_else(|error| cell_error(format!("{error:#}")))?;
            if is_stale {
                // Another run's output must not pass for this one's. If it cannot go, the command cannot write it either.
                let _ = file.remove();
            }
        }
        let (stdout, kept) = self.stdout(round, listing, is_read && output_file.is_none());
        let is_piped = !matches!(
            stdout,
            Output::File(_) | Output::NamedFile(_) | Output::Null | Output::Shown
        );
        if round > 0 && self.programs.is_none() {
            self.programs = Some(programs::note(engine, source)?);
        }
        let mut job = Job {
            gauges: self.gauges.clone(),
            service: services.slot_of(source.tool),
            ..self.job(stdout)
        };
        // A spool holds itself to the limit. These files are filled by the command.
        let filled = output_file
            .iter()
            .chain(kept.iter().filter(|_| !is_piped))
            .filter(|_| is_read);
        job.watched_files.extend(filled.map(StoredPath::of));
        named_results::prepare(source, &mut job)?;
        let readings = (round > 0)
            .then(|| Readings::begin(engine, source, &self.values, &mut job))
            .transpose()?;
        let was_suspended = engine.controls.clock.watch_for_suspension();
        let mut outcome = engine.launcher.run(job)?;
        if round > 0 && was_suspended() {
            return Ok(Attempt::SpannedAStop);
        }
        outcome.gauged.extend(sampled);
        let ran = FinishedRun {
            outcome,
            output: output_file.clone().or(kept),
            interrupter: engine.controls.interrupter(),
        };
        let occasion = if round == 0 {
            Occasion::Untimed
        } else {
            Occasion::Round(round)
        };
        let exit_code = caught(judge(&ran, settings, occasion))?
            .map_err(|error| named_results::advise(source, &ran, error))?;
        if ran.outcome.left_processes {
            engine.flag(cell, LEFT_PROCESSES)?;
        }
        output_file
            .zip(listing)
            .map_or(Ok(()), |(written, listing)| {
                keep_output(source, &written, listing)
            })?;
        let output_bytes = output_size(&ran, is_piped && settings.output_file.is_none())
            .filter(|_| is_piped || source.workers() == 1);
        // A warm-up may have work to do that the rounds have not, so it counts only where they cannot be seen.
        if round > 0 || settings.sink == Some(Sink::Null) {
            note_output(
                engine,
                cell,
                output_size(&ran, is_piped && ran.output.is_none()),
            )?;
        }
        let Some(readings) = readings else {
            return Ok(Attempt::Counts);
        };
        self.check_programs(engine)?;
        note_memory_floor(engine, cell, &ran)?;
        let sample = sample_of(cell, round, &ran.outcome, output_bytes);
        let metrics = readings.finish(engine, &ran, &sample)?;
        let extra = Extra {
            metrics,
            exit_code,
            results: named_results::read(engine, source, &ran)?,
        };
        if is_read {
            // A search of its output may have been cut short.
            engine.controls.check()?;
        }
        let sample = Sample {
            extra: (extra != Extra::default()).then(|| Box::new(extra)),
            ..sample
        };
        if engine.state().plan.group_of(cell).has_duets() {
            self.held = Some(sample);
        } else {
            engine.emit(Event::Sample(sample))?;
        }
        Ok(Attempt::Counts)
    }
}

fn sample_of(cell: CellId, round: u32, outcome: &Outcome, output_bytes: Option<u64>) -> Sample {
    let usage = &outcome.usage;
    let nanoseconds = |time: Option<Duration>| NonMaxU64::new(time?.as_nanos() as u64);
    let count = |count: Option<u64>| NonMaxU32::new(count?.try_into().ok()?);
    Sample {
        cell,
        round,
        wall: outcome.wall.as_nanos() as u64,
        user: nanoseconds(usage.user),
        system: nanoseconds(usage.system),
        peak_rss: usage.peak_rss.and_then(NonZeroU64::new),
        extra: None,
        page_faults: count(usage.page_faults),
        context_switches: count(usage.context_switches),
        read_bytes: usage.read_bytes.and_then(NonMaxU64::new),
        written_bytes: usage.written_bytes.and_then(NonMaxU64::new),
        output_bytes: output_bytes.and_then(NonMaxU64::new),
    }
}

fn keep_output(source: CellSource, written: &Path, listing: &Path) -> StageResult {
    let is_empty =
        source.settings.output_optional == Some(true) && matches!(written.try_exists(), Ok(false));
    let workspace = source.resolver.workspace_folder();
    let name = listing.strip_prefix(workspace.root()).unwrap_or(listing);
    let kept = if is_empty {
        workspace.put(name, b"")
    } else {
        workspace.put_copy(name, written)
    };
    kept.or_else(|error| {
        cell_error(format!(
            "its output file {} cannot be read: {error}",
            written.display()
        ))
    })
}

/// There is none for output that was discarded unseen.
fn output_size(ran: &FinishedRun, is_piped: bool) -> Option<u64> {
    let in_file = || {
        ran.output
            .as_ref()
            .map(|path| path.metadata().map_or(0, |metadata| metadata.len()))
    };
    is_piped.then_some(ran.outcome.piped_bytes).or_else(in_file)
}

fn note_output(engine: &mut Engine, cell: CellId, bytes: Option<u64>) -> StageResult {
    let Some(bytes) = bytes else { return Ok(()) };
    let known = &engine.state().cells[cell];
    let is_known = if bytes > 0 {
        known.has_output
    } else {
        known.has_run_without_output
    };
    if is_known {
        Ok(())
    } else {
        engine.emit(Event::Wrote {
            cell,
            anything: bytes > 0,
        })
    }
}

fn note_memory_floor(engine: &mut Engine, cell: CellId, ran: &FinishedRun) -> StageResult {
    let is_news = ran.outcome.memory_floor > engine.state().cells[cell].memory_floor;
    let floor = ran.outcome.memory_floor.filter(|_| is_news);
    floor.map_or(Ok(()), |bytes| {
        engine.emit(Event::AtMemoryFloor { cell, bytes })
    })
}
