//! One round of `--why`: the stacks of a cell and of its reference, and where it matters their waits.

use std::path::Path;

use super::gathering::{Gathered, seconds_of};
use super::observed::{self, Look, ObservedRun};
use crate::analysis::Inquiry;
use crate::harnesses::keep_timed_samples;
use crate::host::git::{EditedFunctions, Git};
use crate::meters::profiler::Project;
use crate::meters::profiler::perf::{self, Unwinding};
use crate::model::{
    BlindSpot, FunctionRound, GroupId, Measure, NamedResult, OfBoth, Stacks, Wait, without_number,
};
use crate::runners::HAS_TRACER;
use crate::stages::engine::Engine;
use crate::stages::error::{StageResult, cell_error};
use crate::stages::named_results;
use crate::stages::planning::CellSource;
use crate::stages::proof::NativeCode;
use crate::stages::rounds::duets::Pair;
use crate::stages::rounds::layouts::{self, LayoutsFailed, Sequence};
use crate::stages::rounds::narrowing;
use crate::stages::rounds::round::chance_in;
use crate::stages::rounds::runner::CellRunner;
use crate::stages::services::Services;

/// What the rounds of one cell have learnt of how to profile it.
pub struct Investigation {
    /// Why perf cannot run, with what to do.
    obstacle: Option<String>,
    unwinding: Unwinding,
    edits: Option<EditedFunctions>,
}

/// The two runs of a round, and what leads to them. The reference is the second of the pair.
struct Round<'r, 'a> {
    engine: &'r mut Engine,
    services: &'r mut Services,
    pair: Pair<'r, 'a>,
    group: GroupId,
    chance: fastrand::Rng,
}

/// The samples of one run, and the value of the result that it was to run alone, if it did.
struct Sampled {
    gathered: Gathered,
    value: Option<f64>,
    refusal: Option<String>,
}

impl Investigation {
    pub fn new() -> Self {
        Self {
            obstacle: perf::obstacle(),
            unwinding: Unwinding::ByTables,
            edits: None,
        }
    }

    pub fn play(
        &mut self,
        engine: &mut Engine,
        services: &mut Services,
        pair: Pair,
        inquiry: Inquiry,
    ) -> StageResult<FunctionRound> {
        if !HAS_TRACER {
            return cell_error(self.obstacle.clone().unwrap_or_default());
        }
        let state = engine.state();
        let earlier = &state.cells[inquiry.cell].functions.rounds;
        let number = earlier.len() as u32 + 1;
        let needs_perf = !earlier.last().is_some_and(|round| round.is_interpreted);
        let group = state.plan.cells[inquiry.cell].group;
        // Its chance is apart from that of the timed round with the same number.
        let chance = chance_in(!state.settings.seed, group, number);

        engine.announce(format!("looking for what has moved, round {number}"))?;
        let mut round = Round {
            engine,
            services,
            pair,
            group,
            chance,
        };
        round.enter_layouts(number)?;

        // Only the rounds of older bundles have no stacks at all.
        let mut times = FunctionRound {
            stacks: Some(OfBoth::default()),
            ..FunctionRound::default()
        };
        if inquiry.wants_stacks {
            times = self.stacks_in(&mut round, inquiry.result, needs_perf, number == 1)?;
        }
        if inquiry.wants_waits {
            round.add_waits(&mut times)?;
        }
        match self.obstacle.as_ref().filter(|_| inquiry.wants_stacks) {
            Some(obstacle) if times.own.is_empty() && times.waits.is_none() => {
                cell_error(obstacle.clone())
            }
            Some(obstacle) => {
                times.blind_spots.push(BlindSpot::NoPerf(obstacle.clone()));
                Ok(times)
            }
            None => Ok(times),
        }
    }

    /// The runs are made again for as long as they show that they should have been made otherwise.
    fn stacks_in(
        &mut self,
        round: &mut Round,
        mut result: Option<NamedResult>,
        needs_perf: bool,
        is_first: bool,
    ) -> StageResult<FunctionRound> {
        loop {
            let unwinding = (needs_perf && self.obstacle.is_none()).then_some(self.unwinding);
            let sides = round.sample(unwinding, result.as_ref())?;

            if let Some(said) = sides.iter().find_map(|side| side.refusal.as_ref()) {
                self.obstacle = Some(perf::refusal(said));
                if !is_first {
                    return cell_error(perf::refusal(said));
                }
            } else if self.unwinding == Unwinding::ByTables
                && sides.iter().any(|side| side.gathered.is_mostly_go())
            {
                self.unwinding = Unwinding::ByFramePointers;
            } else if result.is_some() && sides.iter().any(|side| side.value.is_none()) {
                if !is_first {
                    return cell_error(
                        "its harness has not printed the result that it was asked for".to_owned(),
                    );
                }
                result = None;
            } else {
                return self.round_of(round, sides, result);
            }
        }
    }

    fn round_of(
        &mut self,
        round: &mut Round,
        sides: [Sampled; 2],
        result: Option<NamedResult>,
    ) -> StageResult<FunctionRound> {
        let edits = match &mut self.edits {
            Some(edits) => edits,
            unknown => unknown.insert(round.edited_functions()?),
        };
        let is_interpreted = sides.iter().all(|side| side.gathered.is_interpreted());
        let mut blind_spots = Vec::from_iter(
            sides
                .iter()
                .flat_map(|side| side.gathered.blind_spots.clone()),
        );
        blind_spots.dedup();

        let stacks = OfBoth::from(sides.map(|side| {
            let mut stacks = side.into_stacks();
            for frame in &mut stacks.frames {
                frame.is_edited = frame.is_own && edits.has(frame);
            }
            stacks
        }));
        Ok(FunctionRound {
            own: stacks.own.function_times(),
            theirs: stacks.theirs.function_times(),
            stacks: Some(stacks),
            waits: None,
            result,
            is_interpreted,
            blind_spots,
        })
    }
}

impl Sampled {
    /// A harness chooses its own number of iterations. So its samples only tell how the time of one is shared.
    fn into_stacks(self) -> Stacks {
        let mut samples = self.gathered.samples;
        if let Some(seconds_of_iteration) = self.value {
            keep_timed_samples(&mut samples);
            let factor = seconds_of_iteration / seconds_of(&samples).max(f64::MIN_POSITIVE);
            for sample in &mut samples {
                sample.seconds *= factor;
            }
        }
        Stacks::of(&samples)
    }
}

fn project_of(source: CellSource) -> Project {
    let folder = source.command_in_round(1).surroundings.cwd;
    let folder = Path::new(&folder);
    let copy = source.resolver.copies.get(&source.tool);
    Project::at(copy.map_or(folder, |copy| &copy.top), folder)
}

/// It is read at once, as the next run takes the place of its output.
fn read(
    engine: &mut Engine,
    source: CellSource,
    run: ObservedRun,
    result: Option<&NamedResult>,
) -> StageResult<Sampled> {
    let value = result
        .and_then(|result| named_results::sole_value(engine.state(), source, &run.ran, result));
    Ok(Sampled {
        value,
        gathered: Gathered::of(engine, &run, &project_of(source))?,
        refusal: run
            .commands
            .into_iter()
            .find_map(|command| command.observation.refusal),
    })
}

impl Round<'_, '_> {
    /// Beside timed rounds that had layouts, these have too. Without, they would name functions that have only moved.
    fn enter_layouts(&mut self, number: u32) -> StageResult {
        let failure = || cell_error("its programs cannot be linked anew".to_owned());
        let is_varied = self.engine.state().varied_spacing(self.group).is_some();
        let lacks_layouts = |runner: &&mut CellRunner| {
            let has_native_code = runner.native_code.as_ref().is_some_and(NativeCode::has_any);
            has_native_code && runner.layouts.is_none()
        };
        if is_varied && self.pair.iter().any(lacks_layouts) {
            return failure();
        }

        for runner in &mut self.pair {
            if let Err(error) = layouts::enter(
                self.engine,
                self.services,
                runner,
                Sequence::UnderProfiler,
                number,
            ) {
                LayoutsFailed::within(error)?;
                return failure();
            }
        }
        Ok(())
    }

    /// Does the work with the pair in an order that is left to chance, and gives the cell's outcome first.
    fn in_any_order<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> StageResult<[T; 2]>,
    ) -> StageResult<[T; 2]> {
        if self.chance.bool() {
            return work(self);
        }
        self.pair.reverse();
        let outcomes = work(self);
        self.pair.reverse();
        let [theirs, own] = outcomes?;
        Ok([own, theirs])
    }

    /// In a group that has duets, the two runs are a duet too.
    fn sample(
        &mut self,
        unwinding: Option<Unwinding>,
        result: Option<&NamedResult>,
    ) -> StageResult<[Sampled; 2]> {
        let look = Look::Stacks(unwinding);
        let has_duets = self.engine.state().plan.groups[self.group]
            .design
            .has(Measure::Duets);
        self.in_any_order(|round| {
            let Self {
                engine,
                services,
                pair,
                chance,
                ..
            } = round;
            if has_duets {
                let [first, second] =
                    observed::together(engine, services, pair, look, chance.u32(..))?;
                return Ok([
                    read(engine, pair[0].source, first, None)?,
                    read(engine, pair[1].source, second, None)?,
                ]);
            }

            let mut sample_alone = |runner: &mut CellRunner| {
                let filter = result.and_then(|result| {
                    narrowing::words_for(runner, &[without_number(&result.name)])
                });
                runner.narrowing_words = filter.unwrap_or_default();
                let run = observed::alone(engine, services, runner, look);
                runner.narrowing_words.clear();
                read(engine, runner.source, run?, result)
            };
            Ok([sample_alone(pair[0])?, sample_alone(pair[1])?])
        })
    }

    /// The tracer slows every system call, so the waits have runs of their own.
    fn add_waits(&mut self, times: &mut FunctionRound) -> StageResult {
        let runs = self.in_any_order(
            |Self {
                 engine,
                 services,
                 pair,
                 ..
             }| {
                Ok([
                    observed::alone(engine, services, pair[0], Look::Waits)?,
                    observed::alone(engine, services, pair[1], Look::Waits)?,
                ])
            },
        )?;

        let mut commands = runs.iter().flat_map(|run| &run.commands);
        if commands.any(|command| command.observation.has_untraced_service) {
            times.blind_spots.push(BlindSpot::UntracedService);
        }
        let waits_of = |run: ObservedRun| {
            let of_workers = run
                .commands
                .into_iter()
                .map(|command| command.observation.waits);
            Some(of_workers.collect::<Option<Vec<Vec<Wait>>>>()?.concat())
        };
        match runs.map(waits_of) {
            [Some(own), Some(theirs)] => times.waits = Some(OfBoth { own, theirs }),
            _ => times.blind_spots.push(BlindSpot::UntracedCommand),
        }
        Ok(())
    }

    /// There are none unless both sides are revisions.
    fn edited_functions(&mut self) -> StageResult<EditedFunctions> {
        let [own, theirs] = [0, 1].map(|side| self.pair[side].source);
        let resolver = own.resolver;
        let revision_of = |source: CellSource| resolver.plan.tools[source.tool].revision.as_ref();
        let (Some(newer), Some(older), Some(copy)) = (
            revision_of(own),
            revision_of(theirs),
            resolver.copies.get(&own.tool),
        ) else {
            return Ok(EditedFunctions::default());
        };
        let mut git = Git::spooling_in(resolver.workspace(), &mut self.engine.launcher);
        Ok(git.edited_functions(&copy.repository, [older, newer])?)
    }
}
