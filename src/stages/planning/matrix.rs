//! Multiplies stages, targets, cases, parameters and tools into the groups and cells of the plan.

use anyhow::{Result, bail};
use indexmap::{IndexMap, IndexSet};

use super::negotiation::{Moment, Negotiation};
use super::prober::Prober;
use super::resolver::{PlaceInSuite, Resolver};
use super::source::is_cold;
use super::tools::Choices;
use super::{design, judged};
use crate::model::{
    COLD, COLD_OR_WARM, Case, Cell, Group, MOST_CELLS, PlannedStage, Stage, StageId, Suite,
    TargetId, ToolId, Values, WARM, WORKERS, combinations, grouped,
};
use crate::stages::error::StageResult;

/// A tool, and the position of one of its runs in a case.
#[derive(Clone, Copy)]
struct Entrant {
    tool: ToolId,
    run: usize,
}

/// A cell before it has its place in the plan.
struct Member {
    entrant: Entrant,
    /// The parameters that tell it from the others of its group.
    variant: Values,
}

/// A group before it has its place in the plan.
struct Unplaced {
    group: Group,
    members: Vec<Member>,
}

/// A parameter of a case, with all its values.
type Axis<'a> = (&'a str, Vec<serde_json::Value>);

/// Gives the plan its stages, groups and cells.
pub fn lay_out(resolver: &mut Resolver, choices: &Choices, prober: &mut Prober) -> StageResult {
    let suite = resolver.suite.clone();
    for (id, stage) in suite.stages.iter_enumerated() {
        resolver
            .plan_mut()
            .stages
            .push(planned_stage(stage, &suite));

        let targets = &resolver.plan.targets;
        let targets: Vec<TargetId> = targets
            .keys()
            .filter(|target| stage.combine || !targets[*target].combined)
            .collect();
        for target in targets {
            lay_out_target(resolver, choices, prober, id, target)?;
        }
    }
    Ok(())
}

fn planned_stage(stage: &Stage, suite: &Suite) -> PlannedStage {
    let reference = suite
        .tools
        .position(|tool| Some(&tool.id) == stage.reference.as_ref());
    PlannedStage {
        id: stage.id.clone(),
        title: stage.title.clone(),
        description: stage.description.clone(),
        needs: stage.needs.clone(),
        reference,
        files: stage.files.clone(),
        isolated: stage.isolated,
        ..PlannedStage::default()
    }
}

/// Adds the groups that the cases of a stage have on one target.
fn lay_out_target(
    resolver: &mut Resolver,
    choices: &Choices,
    prober: &mut Prober,
    id: StageId,
    target: TargetId,
) -> StageResult {
    let suite = resolver.suite.clone();
    let stage = &suite.stages[id];
    let reference = resolver.plan.stages[id].reference;

    for (position, case) in stage.cases.iter().enumerate() {
        let mut entrants = entrants_of(case, stage, &suite, choices);
        if stage.reference_only {
            let negotiation = Negotiation::new(resolver, prober, Moment::OutsideStage);
            let sole = first_able(negotiation, &entrants, reference, target)?;
            entrants.retain(|entrant| Some(entrant.tool) == sole);
        }
        if entrants.is_empty() {
            continue;
        }

        let axes = axes_of(case);
        let room = MOST_CELLS - resolver.plan.cells.len();
        refuse_too_many_cells(case, &axes, &entrants, room)?;

        let pattern = Group {
            stage: id,
            target,
            ..common_to_groups_of(case)
        };
        for unplaced in groups_of_case(pattern, case, axes, &entrants) {
            add_group(resolver, unplaced, position);
        }
    }
    Ok(())
}

/// The runs of a case whose tools take part in its stage, in the order of the tools.
fn entrants_of(case: &Case, stage: &Stage, suite: &Suite, choices: &Choices) -> Vec<Entrant> {
    let mut entrants = Vec::new();
    for (tool, choice) in choices.iter_enumerated() {
        if !choice.takes_part_in(stage) {
            continue;
        }
        for (position, run) in case.runs.iter().enumerate() {
            if run.tool == suite.tools[tool].id {
                entrants.push(Entrant {
                    tool,
                    run: position,
                });
            }
        }
    }
    entrants
}

/// The reference for a target. If no tool can run there, the first stays, to show why.
fn first_able(
    mut negotiation: Negotiation,
    entrants: &[Entrant],
    declared: Option<ToolId>,
    target: TargetId,
) -> StageResult<Option<ToolId>> {
    let mut declared_first: Vec<ToolId> = entrants.iter().map(|entrant| entrant.tool).collect();
    declared_first.sort_by_key(|tool| Some(*tool) != declared);

    for tool in declared_first.iter().copied() {
        if !negotiation
            .pair_availability(tool, target)?
            .is_unsupported()
        {
            return Ok(Some(tool));
        }
    }
    Ok(declared_first.first().copied())
}

/// The case's own parameters, and those that its `workers` and its `cold_rounds` add.
fn axes_of(case: &Case) -> Vec<Axis<'_>> {
    let mut axes = Vec::new();
    for (name, values) in &case.params {
        axes.push((name.as_str(), values.clone()));
    }
    if let Some(workers) = case.workers {
        axes.push((WORKERS, vec![workers.into()]));
    }
    if case.cold_rounds.is_some() {
        axes.push((COLD_OR_WARM, vec![COLD.into(), WARM.into()]));
    }
    axes
}

/// One way in which a tool runs a case. Runs that differ only by `where` are the same way.
fn way_of(entrant: Entrant, case: &Case) -> (ToolId, &Values) {
    (entrant.tool, &case.runs[entrant.run].params)
}

/// Fails if the case may have more cells than there is room for. That is known without making them.
fn refuse_too_many_cells(
    case: &Case,
    axes: &[Axis],
    entrants: &[Entrant],
    room: usize,
) -> Result<()> {
    let ways: IndexSet<_> = entrants
        .iter()
        .map(|entrant| way_of(*entrant, case))
        .collect();
    let mut count = ways.len();
    for (_, values) in axes {
        count = count.saturating_mul(values.len());
    }

    if count > room {
        let limit = grouped(MOST_CELLS as f64);
        bail!(
            "with the case `{}`, the matrix passes the limit of {limit} cells. Use fewer \
             parameters, targets or tools.",
            case.id
        );
    }
    Ok(())
}

/// What all the groups of a case have in common.
fn common_to_groups_of(case: &Case) -> Group {
    Group {
        case: case.id.clone(),
        title: case.title.clone(),
        category: case.category.clone(),
        compare_by: case.compare_by.clone(),
        design: design::of_case(case),
        warmup: case.warmup,
        counts: case.counts.iter().cloned().collect(),
        ..judged::metrics_of(case)
    }
}

/// The groups of a case on one target, each of which has at least one cell.
fn groups_of_case(
    mut pattern: Group,
    case: &Case,
    mut axes: Vec<Axis>,
    entrants: &[Entrant],
) -> Vec<Unplaced> {
    // The values of the parameter that is compared share a group. Any other value has its own.
    let compared_axis = axes
        .iter()
        .position(|(name, _)| Some(*name) == case.compare_by.as_deref());
    let variants = compared_axis.map(|position| combinations(&[axes.remove(position)]));
    pattern.varying = axes
        .iter()
        .filter(|(_, values)| values.len() > 1)
        .map(|(name, _)| (*name).to_owned())
        .collect();

    let mut groups = Vec::new();
    for params in combinations(&axes) {
        let mut group = Group {
            params,
            ..pattern.clone()
        };
        if let Some(rounds) = case.cold_rounds
            && is_cold(case, &group.params)
        {
            group.design.rounds.wanted = rounds;
            group.warmup = 0;
        }

        match &variants {
            Some(variants) => groups.extend(comparing_values(&group, case, entrants, variants)),
            None => groups.push(comparing_tools(group, case, entrants)),
        }
    }

    groups.retain(|unplaced| !unplaced.members.is_empty());
    groups
}

/// The group in which every way to run the case has a cell.
fn comparing_tools(group: Group, case: &Case, entrants: &[Entrant]) -> Unplaced {
    let members = entrants
        .iter()
        .filter_map(|entrant| member(&group, case, *entrant, &case.runs[entrant.run].params))
        .collect();
    Unplaced { group, members }
}

/// A group for each way to run the case, with a cell for each value of the compared parameter.
fn comparing_values(
    pattern: &Group,
    case: &Case,
    entrants: &[Entrant],
    variants: &[Values],
) -> Vec<Unplaced> {
    let mut ways: IndexMap<_, Vec<Entrant>> = IndexMap::new();
    for entrant in entrants.iter().copied() {
        ways.entry(way_of(entrant, case)).or_default().push(entrant);
    }

    let mut groups = Vec::new();
    for ((_, own_params), entrants) in ways {
        let mut members = Vec::new();
        for variant in variants {
            let first_fit = entrants
                .iter()
                .find_map(|entrant| member(pattern, case, *entrant, variant));
            members.extend(first_fit);
        }

        let mut group = pattern.clone();
        group.params.extend(own_params.clone());
        group.varying.extend(own_params.keys().cloned());
        groups.push(Unplaced { group, members });
    }
    groups
}

/// The entrant's cell with this variant, unless the `where` of its run rules that out.
fn member(group: &Group, case: &Case, entrant: Entrant, variant: &Values) -> Option<Member> {
    if !case.runs[entrant.run].is_for(&params_of_cell(group, variant)) {
        return None;
    }
    Some(Member {
        entrant,
        variant: variant.clone(),
    })
}

fn params_of_cell(group: &Group, variant: &Values) -> Values {
    let mut params = group.params.clone();
    params.extend(variant.clone());
    params
}

/// `case` is the position of the group's case in its stage.
fn add_group(resolver: &mut Resolver, Unplaced { mut group, members }: Unplaced, case: usize) {
    let id = resolver.plan.groups.next_key();
    for Member { entrant, variant } in members {
        let cell = Cell {
            group: id,
            tool: entrant.tool,
            params: params_of_cell(&group, &variant),
            variant,
            ..Cell::default()
        };
        let place = PlaceInSuite {
            case,
            run: entrant.run,
        };
        group.cells.push(resolver.add_cell(cell, place));
    }
    resolver.plan_mut().groups.push(group);
}
