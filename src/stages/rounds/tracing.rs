//! One run of a cell under the tracer, and what that shows of its work and of how its processes end.
//!
//! A shell gives only the exit code of a pipe's last stage, and the timed command must stay as it was typed.

use std::sync::Arc;

use anyhow::Context;

use super::runner::{CellRunner, UNTIMED};
use super::runs::{self, UntimedRun};
use crate::model::{CellId, Event, Handling, OkCodes, RunState, TraceObstacle, TracedRun, Work};
use crate::runners::{Job, Tracing};
use crate::stages::engine::Engine;
use crate::stages::error::{StageResult, caught};
use crate::stages::handled_paths::Touches;
use crate::stages::planning::CellSource;
use crate::stages::process_ends::{Processes, distinct};
use crate::stages::proof::Usage;
use crate::stages::readings::FinishedRun;
use crate::stages::services::Services;
use crate::stages::used_files;

/// A side that takes under this share of another's time may have given up at its start.
const FAR_QUICKER: f64 = 0.5;

/// All that has come of a run under the tracer.
pub struct Traces {
    pub run: TracedRun,
    pub of_workers: Vec<Tracing>,
    /// There is none if it has failed.
    pub finished: Option<FinishedRun>,
}

/// Runs the cell's command under the tracer. The caller sees to the hooks.
pub fn between_hooks(
    engine: &mut Engine,
    services: &Services,
    runner: &mut CellRunner,
) -> StageResult<Traces> {
    let source = runner.source;
    let workspace = source.resolver.workspace();
    let mut traces = Vec::new();
    for _ in 0..source.workers() {
        let trace = Tracing::begin(&workspace).context("cannot begin a trace")?;
        // A command may build for itself, and its programs are then linked anew like those of a build.
        traces.push(match source.resolver.copies.get(&source.tool) {
            Some(copy) => trace.keeping_links(copy.home()),
            None => trace,
        });
    }
    let trace_all = |job: &mut Job| {
        for (command, trace) in job.commands.iter_mut().zip(&traces) {
            *command = trace.wrap(command);
        }
    };
    let ran = caught(runs::between_hooks(
        engine, services, runner, None, trace_all,
    ))?;

    let listed_codes = match &source.settings.ok_codes {
        Some(OkCodes::Only(codes)) => codes.as_slice(),
        Some(OkCodes::Any) | None => &[],
    };
    let knowledge = engine.prover.knowledge(source.resolver);
    let mut touches = Touches::default();
    let mut usage = Usage::default();
    let mut workers = Vec::new();
    for trace in &traces {
        let mut processes = Processes::new(&source.resolver.secrets, &knowledge);
        let events = trace.events().context("cannot read a trace")?;
        let noted = events.inspect(|event| {
            processes.note(event);
            touches.note(&event.deed);
        });
        usage.add(noted, &knowledge);
        workers.push(processes);
    }
    let ends = workers.iter().flat_map(|worker| worker.ends(listed_codes));
    let obstacle = workers.iter().find_map(|worker| worker.obstacle);

    let used = used_files::choose(source, &usage, &knowledge, &engine.state().request.exports);
    engine.used_files.insert(source.cell, used);

    let run = match &ran {
        &Ok(UntimedRun {
            exit_code,
            output_bytes,
            error_bytes,
            ..
        }) => TracedRun {
            work: Arc::new(match usage.obstacle {
                None => work_of(source, &touches, &workers[0], error_bytes),
                Some(_) => Work::default(),
            }),
            exit_code: Some(exit_code),
            output_bytes,
            processes: Arc::new(distinct(ends)),
            obstacle,
        },
        Err(_) => TracedRun {
            obstacle: obstacle.or(Some(TraceObstacle::FailsTraced)),
            ..TracedRun::default()
        },
    };
    Ok(Traces {
        run,
        of_workers: traces,
        finished: ran.ok().map(|ran| ran.finished),
    })
}

/// The first worker's output stands for that of all, as only its stderr is seen.
fn work_of(
    source: CellSource,
    touches: &Touches,
    first: &Processes,
    error_bytes: Option<u64>,
) -> Work {
    let paths = touches.handled(source);
    let has_input = paths
        .iter()
        .any(|path| matches!(path.handling, Handling::Read(1..)));
    Work {
        paths,
        pipes: first.piped_output(),
        discards: first.discarded_output(error_bytes, has_input),
    }
}

/// Traces a cell that is no revision's, only to see what it does. If it fails, its rounds will tell why.
pub fn watch_processes(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
) -> StageResult {
    let traces = runner.around(engine, services, UNTIMED, |runner, engine, services| {
        between_hooks(engine, services, runner)
    })?;
    record(engine, runner.source.cell, traces.run)
}

pub fn record(engine: &mut Engine, cell: CellId, mut traced: TracedRun) -> StageResult {
    // The rounds of an earlier session stand or fall with what was found then.
    let measured = &engine.state().cells[cell];
    if measured.rounds() > 0
        && let Some(earlier) = &measured.traced_run
    {
        let ends = earlier.processes.iter().chain(traced.processes.iter());
        traced.processes = Arc::new(distinct(ends.cloned()));
        // All sides had the same state of the disk then, as they need not have now.
        traced.work = Arc::clone(&earlier.work);
    }
    engine.emit(Event::Traced {
        cell,
        run: Arc::new(traced),
    })
}

/// Traces cells once more, after their rounds. A first run may be the only one that works, as when it leaves a lock.
pub fn watch_again(
    engine: &mut Engine,
    services: &mut Services,
    runners: &mut [CellRunner],
) -> StageResult {
    for runner in runners {
        let cell = runner.source.cell;
        let Some(first) = engine.state().cells[cell].traced_run.clone() else {
            continue;
        };
        if !may_have_failed_since(engine.state(), cell, &first) {
            continue;
        }

        let traced = runner.around(engine, services, UNTIMED, |runner, engine, services| {
            between_hooks(engine, services, runner)
        });
        // A failure that shows would have shown in the rounds, and must not cost them their verdict now.
        if let Ok(Traces { run: again, .. }) = caught(traced)?
            && again.exit_code.is_some()
        {
            let run = TracedRun {
                processes: again.processes,
                ..TracedRun::clone(&first)
            };
            record(engine, cell, run)?;
        }
    }
    Ok(())
}

/// Only a shell hides failures. Without a limit, a run is spent only on a revision that is far quicker than another.
fn may_have_failed_since(state: &RunState, cell: CellId, first: &TracedRun) -> bool {
    let sides = Vec::from_iter(state.healthy_cells(state.plan.cells[cell].group));
    let has_shell = !first.processes.is_empty();
    if !state.settings.must_earn_pass
        || !has_shell
        || first.obstacle.is_some()
        || !sides.contains(&cell)
    {
        return false;
    }
    if state.settings.max_slowdown.is_some() {
        return true;
    }

    let Some(own) = state.cells[cell].least_wall() else {
        return false;
    };
    let mut times = sides
        .iter()
        .filter_map(|side| state.cells[*side].least_wall());
    state.plan.tool_of(cell).revision.is_some() && times.any(|time| own < FAR_QUICKER * time)
}
