//! The files that say what was run, where, and how far it got.

use anyhow::Result;
use serde_json::json;

use super::files::{DRIVES, ENVIRONMENT, ENVIRONMENT_PAGE, MATRIX, PREFLIGHT, STATE, SUITE};
use super::results_file::{preflight_findings, texts_of};
use super::{markdown, setting};
use crate::disk::Batch;
use crate::model::{Availability, CellId, CellKey, Decision, Gate, RunState, StageId, StageStatus};

/// Writes the suite, the environment, the drives, the probes, the matrix and the state.
pub fn write_provenance(state: &RunState, batch: &mut Batch) -> Result<()> {
    let plan = &state.plan;
    batch.write_text(SUITE, &state.request.suite.text)?;
    batch.write_json(ENVIRONMENT, &state.environment)?;
    batch.write_text(
        ENVIRONMENT_PAGE,
        &markdown::render(&setting::environment(state)),
    )?;
    batch.write_json(
        DRIVES,
        &json!({"drives": state.environment.drives, "targets": plan.targets}),
    )?;
    let preflight = json!({
        "tools": plan.tools,
        "targets": plan.targets,
        "preparation": plan.preparation,
        "warnings": texts_of(&plan.warnings),
        "noise": state.environment.noise,
        "findings": preflight_findings(state),
    });
    batch.write_json(PREFLIGHT, &preflight)?;
    let cells = Vec::from_iter(state.included_cells().map(|cell| matrix_cell(state, cell)));
    batch.write_json(
        MATRIX,
        &json!({"profile": state.selection.profile, "cells": cells}),
    )?;
    write_state(state, batch)
}

#[derive(serde::Serialize)]
struct MatrixCell<'a> {
    #[serde(flatten)]
    key: CellKey,
    command: &'a str,
    availability: &'a str,
    reason: Option<&'a str>,
}

fn matrix_cell(state: &RunState, cell: CellId) -> MatrixCell<'_> {
    let plan = &state.plan;
    let (availability, reason) = match &plan.cells[cell].availability {
        Availability::Unsupported(reason) => ("unsupported", Some(reason.as_str())),
        _ if state.is_left_out(cell) => ("left_out", state.status_with_reason(cell).1),
        Availability::Pending(reason) => ("pending", Some(reason.as_str())),
        Availability::Ready | Availability::Unknown(_) => ("ready", None),
    };
    MatrixCell {
        key: plan.key(cell),
        command: &plan.cells[cell].command,
        availability,
        reason,
    }
}

#[derive(serde::Serialize)]
enum Step {
    Pending,
    Done,
    Skipped,
    Failed,
}

fn stage_step(state: &RunState, stage: StageId) -> Step {
    match state.stage_status(stage) {
        StageStatus::Finished
            if state
                .cells_in(stage)
                .all(|cell| state.cells[cell].failed_check().is_none()) =>
        {
            Step::Done
        }
        StageStatus::Finished | StageStatus::FinishedWithErrors => Step::Failed,
        StageStatus::Skipped | StageStatus::Empty => Step::Skipped,
        StageStatus::Fresh | StageStatus::Stopped => Step::Pending,
    }
}

fn gate_name(state: &RunState, gate: Gate) -> String {
    match gate {
        Gate::Plan => "plan".to_owned(),
        Gate::KeepTools => "keep tools".to_owned(),
        Gate::Stage(stage) => format!("stage {}", state.plan.stages[stage].id),
        Gate::Settled(stage) => format!("matrix of {}", state.plan.stages[stage].id),
        Gate::Assembly => "assembly".to_owned(),
        Gate::Unknown(_) => "unknown".to_owned(),
    }
}

/// Writes `state.json` alone.
pub fn write_state(state: &RunState, batch: &mut Batch) -> Result<()> {
    let at_assembly = state
        .decisions
        .iter()
        .rfind(|(gate, ..)| *gate == Gate::Assembly);
    let assembly = match at_assembly {
        _ if state.assembled => Step::Done,
        Some((_, Decision::Skip, _)) => Step::Skipped,
        _ => Step::Pending,
    };
    let teardown = match state.host_check.as_ref().map(|check| &check.problems) {
        None => Step::Pending,
        Some(problems) if problems.is_empty() => Step::Done,
        Some(_) => Step::Failed,
    };
    let stages = state
        .plan
        .stages
        .iter_enumerated()
        .map(|(id, stage)| (stage.id.as_str(), stage_step(state, id)));
    let steps = [("preflight", Step::Done)].into_iter().chain(stages);
    let steps = steps
        .chain([("assembly", assembly), ("teardown", teardown)])
        .enumerate();
    let steps =
        steps.map(|(number, (id, status))| json!({"number": number, "id": id, "status": status}));
    let decisions = state.decisions.iter();
    let decisions =
        decisions.map(|(gate, decision, by)| json!({"gate": gate_name(state, *gate), "decision": decision, "by": by}));
    let decisions = Vec::from_iter(decisions);
    let hash = setting::plan_hash(state);
    batch.write_json(
        STATE,
        &json!({"plan_hash": hash, "decisions": decisions, "steps": Vec::from_iter(steps)}),
    )
}
