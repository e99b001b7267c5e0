//! What every kind of round needs of a cell: its hooks, its service, and the job of its command.

use std::path::{Path, PathBuf};

use super::side_layouts::SideLayouts;
use crate::disk::real_place;
use crate::model::{
    Bindings, Command, Event, Gauge, Invocation, Measure, Placeholder, Role, Sample, Sink, Step,
    StoredPath, Stream,
};
use crate::runners::{Job, Leftovers, Outcome, Output, with_located_program};
use crate::stages::engine::Engine;
use crate::stages::error::{OnAbort, StageResult, run_step};
use crate::stages::planning::CellSource;
use crate::stages::planning::programs::Program;
use crate::stages::programs;
use crate::stages::proof::NativeCode;
use crate::stages::services::Services;
use crate::stages::validity::RUN_TIMEOUT;

/// The number that stands for the round of a run that is off the clock.
pub const UNTIMED: u32 = 0;

/// A cell, with what stays the same from round to round worked out once.
pub struct CellRunner<'a> {
    pub source: CellSource<'a>,
    /// The values of its placeholders in the present round.
    pub values: Bindings,
    /// Metrics or checks are read from its stdout.
    pub reads_stdout: bool,
    /// The gauges that its timed run reads.
    pub gauges: Vec<Gauge>,
    /// Its samples wait for the end of their round, so that the journal has a round whole or not at all.
    pub holds_samples: bool,
    /// The sample that waits.
    pub held: Option<Sample>,
    /// Its next timed run has been made already, as the last of a series.
    pub early_outcome: Option<Outcome>,
    /// The native code of its own that its traced run has used, if it is a revision's.
    pub native_code: Option<NativeCode>,
    /// There are some while its programs are linked anew.
    pub layouts: Option<SideLayouts>,
    /// The words after its command that have its harness run only the results that are still open.
    pub narrowing_words: Vec<String>,
    /// Its output is kept on the clock, because that of some cell of its comparison has to be.
    is_spooled: bool,
    /// Its programs, as they were at its first timed run.
    programs: Option<Vec<Program>>,
    /// Its command differs by round, and so is made anew for each.
    command_varies: bool,
    commands: Option<Vec<Command>>,
    round: u32,
    untimed_runs: u32,
}

/// Where the stdout of a run goes.
pub struct Stdout {
    pub output: Output,
    /// The file that holds it afterwards, if it can be read there.
    pub file: Option<PathBuf>,
}

fn reads_stdout(source: CellSource) -> bool {
    source
        .scanned_streams()
        .any(|stream| stream == Stream::Stdout)
}

fn needs_spool(source: CellSource) -> bool {
    let is_in_file =
        source.settings.output_file.is_some() || source.settings.sink == Some(Sink::File);
    reads_stdout(source) && !is_in_file
}

fn timed_gauges(source: CellSource) -> Vec<Gauge> {
    let mut gauges = source.case.gauges();
    gauges.retain(|gauge| !gauge.is_sampled());

    let group = source.resolver.plan.group_of(source.cell);
    let asks_why =
        group.design.has(Measure::Functions) && group.metrics.contains(&Gauge::Blocked.info());
    if group.design.has(Measure::Waiting) || asks_why {
        gauges.retain(|gauge| !Gauge::OF_WAITING.contains(gauge));
        gauges.extend(Gauge::OF_WAITING);
    }
    gauges
}

impl<'a> CellRunner<'a> {
    /// The runners of the cells of one comparison.
    pub fn for_each_of(sources: &[CellSource<'a>], holds_samples: bool) -> Vec<Self> {
        let is_spooled = sources.iter().copied().any(needs_spool);
        let runner_of = |source: CellSource<'a>| Self {
            source,
            values: source.values(),
            reads_stdout: reads_stdout(source),
            gauges: timed_gauges(source),
            holds_samples,
            held: None,
            early_outcome: None,
            native_code: None,
            layouts: None,
            narrowing_words: Vec::new(),
            is_spooled,
            programs: None,
            command_varies: source.command_in_round(1) != source.command_in_round(2),
            commands: None,
            round: UNTIMED,
            untimed_runs: 0,
        };
        sources.iter().copied().map(runner_of).collect()
    }

    pub fn has_hooks(&self) -> bool {
        self.source.steps_before().next().is_some() || self.source.settings.after.is_some()
    }

    /// Whether its job differs by round in more than the variables that number it.
    pub fn job_varies(&self) -> bool {
        let input = self.source.settings.input.as_ref();
        self.command_varies || input.is_some_and(|input| input.uses(&Placeholder::Round))
    }

    pub fn program_paths(&self) -> impl Iterator<Item = &Path> {
        self.programs
            .iter()
            .flatten()
            .map(|program| program.path.as_path())
    }

    pub fn enter_round(&mut self, round: u32) {
        self.values.set(Placeholder::Round, round);
        self.round = round;
        if round == UNTIMED {
            self.untimed_runs += 1;
        }
    }

    /// Hashes its programs, unless that was done before.
    pub fn note_programs(&mut self, engine: &mut Engine) -> StageResult {
        if self.programs.is_none() {
            self.programs = Some(programs::note(engine, self.source)?);
        }
        Ok(())
    }

    /// Withholds the cell's verdict if one of its programs has changed since it was hashed.
    pub fn check_programs(&self, engine: &mut Engine) -> StageResult {
        let noted = self.programs.as_deref().unwrap_or_default();
        let Some(side) = &self.layouts else {
            return programs::check(engine, self.source.cell, noted);
        };
        let is_watched = |program: &&Program| !side.relinker.replaces(&real_place(&program.path));
        programs::check(engine, self.source.cell, noted.iter().filter(is_watched))
    }

    /// Does the work between the cell's hooks, with its service up. The first error is the one that is given.
    pub fn around<T>(
        &mut self,
        engine: &mut Engine,
        services: &mut Services,
        round: u32,
        work: impl FnOnce(&mut Self, &mut Engine, &mut Services) -> StageResult<T>,
    ) -> StageResult<T> {
        engine.controls.check()?;
        self.enter_round(round);

        let Some(service) = self.source.service().filter(|service| service.exclusive) else {
            return self.between_hooks(engine, services, work);
        };

        let started = services.start(engine, self.source, service);
        let worked = started.and_then(|()| self.between_hooks(engine, services, work));
        let stopped = services.stop(engine, self.source.tool);

        let value = worked?;
        stopped?;
        Ok(value)
    }

    fn between_hooks<T>(
        &mut self,
        engine: &mut Engine,
        services: &mut Services,
        work: impl FnOnce(&mut Self, &mut Engine, &mut Services) -> StageResult<T>,
    ) -> StageResult<T> {
        engine.emit(Event::Running {
            cell: self.source.cell,
            round: self.round,
        })?;

        let prepare_and_work = || -> StageResult<T> {
            self.prepare(engine)?;
            let value = work(self, engine, services)?;
            services.check(engine, self.source.tool)?;
            Ok(value)
        };
        let worked = prepare_and_work();
        let concluded = self.conclude(engine);

        let value = worked?;
        concluded?;
        Ok(value)
    }

    /// Runs the hooks that come before a run, up to the first that fails.
    pub fn prepare(&self, engine: &mut Engine) -> StageResult {
        for (role, step) in self.source.steps_before() {
            self.run_hook(engine, role, step, OnAbort::Stop)?;
        }
        Ok(())
    }

    /// Runs every hook that follows a run, whatever has failed, and gives the first error.
    pub fn conclude(&self, engine: &mut Engine) -> StageResult {
        let mut first_error = None;
        for (role, step) in self.source.steps_after() {
            if let Err(error) = self.run_hook(engine, role, step, OnAbort::Finish) {
                first_error.get_or_insert(error);
            }
        }
        match first_error {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    fn run_hook(
        &self,
        engine: &mut Engine,
        role: Role,
        step: &Step,
        on_abort: OnAbort,
    ) -> StageResult {
        let is_shown = self.source.settings.shows_output();
        for command in self.source.step_commands(step, &self.values) {
            let command = self.numbered(command);
            engine.showing_steps(is_shown, |engine| {
                run_step(
                    &mut engine.launcher,
                    role.into(),
                    &command,
                    step.time_limit(),
                    on_abort,
                )
            })?;
        }
        Ok(())
    }

    /// The variables with the number of a run, if the suite names one for that.
    pub fn numbering(&self, round: u32) -> Vec<(String, String)> {
        let Some(name) = &self.source.settings.run_variable else {
            return Vec::new();
        };
        let number = match round {
            UNTIMED => format!("warmup-{}", self.untimed_runs.saturating_sub(1)),
            round => (round - 1).to_string(),
        };
        vec![
            (name.clone(), number),
            (Placeholder::Round.variable(), round.to_string()),
        ]
    }

    fn numbered(&self, mut command: Command) -> Command {
        command.surroundings.set_all(&self.numbering(self.round));
        command
    }

    /// The job of the cell's own command in the present round.
    pub fn job(&mut self, stdout: Output) -> Job {
        let source = self.source;
        let mut commands: Vec<Command> = self
            .timed_commands()
            .into_iter()
            .map(|command| self.numbered(command))
            .collect();
        for command in &mut commands {
            if let Invocation::Words(words) = &mut command.invocation {
                words.extend_from_slice(&self.narrowing_words);
            }
        }
        if let Some(side) = &self.layouts {
            for command in &mut commands {
                side.relinker.instruct(command);
            }
        }
        let input = source
            .file(&source.settings.input, &self.values)
            .map(StoredPath::of);
        let leftovers = match source.settings.leaves_processes {
            Some(true) => Leftovers::Named,
            Some(false) | None => Leftovers::Ended,
        };

        Job {
            inputs: vec![input; commands.len()],
            commands,
            timeout: source.settings.timeout.unwrap_or(RUN_TIMEOUT),
            stdout,
            leftovers,
            interruptible: true,
            ..Job::default()
        }
    }

    /// One command for each worker.
    fn timed_commands(&mut self) -> Vec<Command> {
        if !self.command_varies
            && let Some(commands) = &self.commands
        {
            return commands.clone();
        }
        let source = self.source;
        let commands = source.for_workers(source.workers(), source.timed_template(), &self.values);
        // The launcher reports a program that cannot be found.
        let located = commands
            .into_iter()
            .map(|command| with_located_program(&command).unwrap_or(command));
        self.commands.insert(located.collect()).clone()
    }

    /// `listing` is where the output is to be kept, if not in the workspace.
    pub fn stdout(&self, listing: Option<&Path>, is_read: bool) -> Stdout {
        let settings = self.source.settings;
        let spool = || match listing {
            Some(listing) => listing.to_owned(),
            None => self.source.resolver.workspace().join("stdout"),
        };
        let kept_in = |file: PathBuf, output: fn(StoredPath) -> Output| Stdout {
            output: output(StoredPath::of(&file)),
            file: Some(file),
        };
        let unread = |output: Output| Stdout { output, file: None };

        match settings.sink.unwrap_or(Sink::Pipe) {
            Sink::File => match self.source.file(&settings.sink_file, &self.values) {
                Some(named) if listing.is_none() => kept_in(named, Output::NamedFile),
                _ => kept_in(spool(), Output::File),
            },
            _ if is_read => kept_in(spool(), Output::Spool),
            Sink::Inherit => unread(Output::Shown),
            _ if self.is_spooled => unread(Output::UnreadSpool(StoredPath::of(spool()))),
            Sink::Null if self.round != UNTIMED => unread(Output::Null),
            // Off the clock, it can be seen whether a command has any output to discard.
            Sink::Pipe | Sink::Null => unread(Output::Drain),
        }
    }
}
