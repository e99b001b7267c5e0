//! The traced run of each revision, which comes before the rounds and shows whose files it uses.

use std::sync::Arc;

use anyhow::Context;
use indexmap::IndexMap;

use super::runner::{CellRunner, UNTIMED};
use super::runs;
use super::tracing::{self, Traces};
use crate::analysis::Pairing;
use crate::bundle::LOGS;
use crate::host::links::GoLinking;
use crate::model::{
    CellId, DoubtCause, Event, GroupId, Measure, Proof, Purpose, RunState, TraceObstacle, file_stem,
};
use crate::runners::HAS_TRACER;
use crate::stages::engine::{During, Engine};
use crate::stages::error::{StageResult, caught};
use crate::stages::kept_builds::build_in_place_from_now_on;
use crate::stages::named_results;
use crate::stages::planning::CellSource;
use crate::stages::proof::{Author, NativeCode, Observation, Usage};
use crate::stages::services::Services;

/// What has come of a run under the tracer.
enum Traced {
    Ran(Box<Observation>),
    /// It used this much before it failed, which may be the tracer's doing.
    Failed(Box<Usage>),
}

/// Whether the group has a cell that is still to be traced for a limit, as when a limit is set on finished rounds.
pub fn lacks_traced_run(state: &RunState, group: GroupId) -> bool {
    let mut cells = state.healthy_cells(group);
    cells.any(|cell| state.plan.cells[cell].is_watched && state.cells[cell].traced_run.is_none())
}

/// Traces each cell of the group that is a revision's or is watched, and records what that has shown.
pub fn prove_all(
    engine: &mut Engine,
    services: &mut Services,
    runners: &mut [CellRunner],
    group: GroupId,
) -> StageResult {
    let resolver = engine.resolver();
    let mut observed = IndexMap::new();
    let mut to_try_again = Vec::new();
    for runner in runners {
        let CellSource { cell, tool, .. } = runner.source;
        if resolver.plan.cells[cell].is_watched {
            engine.try_cell(cell, During::Runs, |engine| {
                tracing::watch_processes(engine, services, runner)
            })?;
        }
        if !resolver.copies.contains_key(&tool) {
            continue;
        }
        engine.try_cell(cell, During::Runs, |engine| {
            match caught(prove(engine, services, runner))? {
                Ok(observation) => drop(observed.insert(cell, observation)),
                Err(_) if engine.state().may_predate_its_case(cell) => to_try_again.push(runner),
                Err(error) => return Err(error.into()),
            }
            Ok(())
        })?;
    }
    // A passing trouble of an older side would otherwise make its case an added one, which is not judged.
    for runner in to_try_again {
        let cell = runner.source.cell;
        engine.try_cell(cell, During::Runs, |engine| {
            observed.insert(cell, prove(engine, services, runner)?);
            Ok(())
        })?;
    }
    observed.sort_keys();

    let pairs = pairs_in(engine.state(), group);
    engine.prover.compare(&resolver, &mut observed, &pairs);
    for (cell, observation) in observed {
        mend_building_place(engine, &observation)?;
        record(engine, cell, &observation)?;
        tracing::record(engine, cell, observation.run)?;
    }

    // This lasts until the group ends.
    engine.prover.begin(Author::Rounds);
    Ok(())
}

fn prove(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
) -> StageResult<Observation> {
    let observation = match engine.prover.rehearsed.remove(&runner.source.cell) {
        Some(observation) => observation,
        None => observe(engine, services, runner)?,
    };
    runner.native_code = Some(native_code_of(engine, services, runner, &observation)?);
    Ok(observation)
}

/// A command such as `cargo run` builds its program in its first run, so only a second shows what the rounds use.
fn native_code_of(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
    first: &Observation,
) -> StageResult<NativeCode> {
    let has_layouts = engine
        .state()
        .plan
        .design_of(runner.source.cell)
        .has(Measure::Layouts);
    let of_first = NativeCode::of(first);
    if !has_layouts || !of_first.makes_program {
        return Ok(of_first);
    }
    let second = observe(engine, services, runner)?;
    Ok(NativeCode {
        digest: first.digest.clone(),
        ..NativeCode::of(&second)
    })
}

/// Traces these cells now, while their services are traced too. One that fails is tried again in its group.
pub fn rehearse(
    engine: &mut Engine,
    services: &mut Services,
    sources: &[CellSource],
) -> StageResult {
    for runner in &mut CellRunner::for_each_of(sources, false) {
        if let Ok(observation) = caught(observe(engine, services, runner))? {
            engine
                .prover
                .rehearsed
                .insert(runner.source.cell, observation);
        }
    }
    Ok(())
}

/// Each cell that is set against another, with that other. A search has set its ends against each other before.
fn pairs_in(state: &RunState, group: GroupId) -> Vec<(CellId, CellId)> {
    let plan = &state.plan;
    if let Purpose::Candidate { tool, .. } = plan.groups[group].design.purpose
        && let Some(search) = &plan.bisection
    {
        let cell_of = |tool| {
            state
                .planned_cells(group)
                .find(|cell| plan.cells[*cell].tool == tool)
        };
        return cell_of(tool)
            .zip(cell_of(search.good))
            .into_iter()
            .collect();
    }
    Pairing::of(state, group).references.into_iter().collect()
}

fn observe(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
) -> StageResult<Observation> {
    let source = runner.source;
    if !HAS_TRACER {
        let mut usage = Usage::default();
        usage.obstruct(TraceObstacle::OtherSystem);
        return Ok(examine(engine, source, usage));
    }

    engine.as_author(Author::Run(source.tool), |engine| {
        let traced = services.tracing(|services| {
            runner.around(engine, services, UNTIMED, |runner, engine, services| {
                run_traced(engine, services, runner)
            })
        });
        let mut usage = match caught(traced)? {
            Ok(Traced::Ran(observation)) => return Ok(*observation),
            Ok(Traced::Failed(usage)) => *usage,
            // A service that comes with each run may have failed for the tracer's sake.
            Err(_) if source.service().is_some() => Usage::default(),
            Err(error) => return Err(error.into()),
        };

        // Only a run without the tracer can tell whether the failure is the command's own.
        usage.obstruct(TraceObstacle::FailsTraced);
        let observation = examine(engine, source, usage);
        let Err(error) = caught(runs::untimed(engine, services, runner, None))? else {
            return Ok(observation);
        };
        if !mend_building_place(engine, &observation)? {
            return Err(error.into());
        }
        let advice = "It looked for the place where it was built. Run it again: from now on, each side of this project is built where it runs";
        Err(error.with_advice(advice).into())
    })
}

/// Has later builds run in place if the side has reached for where it was built, and says whether it has.
fn mend_building_place(engine: &Engine, observation: &Observation) -> StageResult<bool> {
    let mut causes = observation.doubts.iter().map(|doubt| &doubt.cause);
    if !causes.any(|cause| *cause == DoubtCause::AtBuildingPlace) {
        return Ok(false);
    }
    build_in_place_from_now_on(engine, observation.places.tool)?;
    Ok(true)
}

fn run_traced(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
) -> StageResult<Traced> {
    let source = runner.source;
    let Traces {
        run,
        of_workers: traces,
        finished,
    } = tracing::between_hooks(engine, services, runner)?;

    let knowledge = engine.prover.knowledge(source.resolver);
    let mut usage = Usage::default();
    let of_service = services.trace_of(source.tool);
    // What a service has made before its client reads it is not an input.
    for trace in of_service.into_iter().chain(&traces) {
        usage.add(trace.events().context("cannot read a trace")?, &knowledge);
    }
    if source.service().is_some() && of_service.is_none() {
        usage.obstruct(TraceObstacle::FailsTraced);
    }

    let Some(finished) = finished else {
        return Ok(Traced::Failed(Box::new(usage)));
    };
    let mut observation = examine(engine, source, usage);
    observation.run = run;
    observation.results = named_results::names_in(source, &finished);
    if let Some(trace) = traces.first() {
        let events = Vec::from_iter(trace.events().context("cannot read a trace")?);
        observation.go_linking = GoLinking::of(&events);
    }
    Ok(Traced::Ran(Box::new(observation)))
}

fn examine(engine: &mut Engine, source: CellSource, usage: Usage) -> Observation {
    let build_uses = engine.build_uses.get(&source.tool);
    engine
        .prover
        .observe(source, usage, build_uses.map_or(&[], Vec::as_slice))
}

fn record(engine: &mut Engine, cell: CellId, observation: &Observation) -> StageResult {
    let resolver = engine.resolver();
    let tool = file_stem(&resolver.plan.tool_of(cell).id);
    let name = format!("{LOGS}/proof-{}-{tool}.json", cell.0);
    let listing = observation.listing(resolver.plan.cell_name(cell), &resolver.secrets);
    engine.mend_bundle()?;
    engine.bundle.folder().write_json(&name, &listing)?;

    let mut proof = observation.in_brief(name);
    let measured = &engine.state().cells[cell];
    if measured.rounds() > 0
        && let Some(earlier) = &measured.proof
    {
        keep_findings(&mut proof, earlier);
    }
    engine.emit(Event::Proved {
        cell,
        proof: Arc::new(proof),
    })
}

/// The rounds of an earlier session stand or fall with what was found then.
fn keep_findings(proof: &mut Proof, earlier: &Proof) {
    for doubt in &earlier.doubts {
        if proof
            .doubts
            .iter()
            .all(|known| known.kind() != doubt.kind())
        {
            proof.doubts.push(doubt.clone());
            proof.digest = None;
        }
    }
}
