//! Multiplies stages, targets, cases, parameters and tools into the groups and cells of the plan.

use anyhow::{Result, bail};
use indexmap::{IndexMap, IndexSet};

use super::negotiation::Negotiation;
use super::prober::Prober;
use super::resolver::Resolver;
use super::tools::Choice;
use super::{design, judged};
use crate::model::{
    COLD, COLD_OR_WARM, Case, Cell, Group, List, MOST_CELLS, PlannedStage, TargetId, ToolId,
    Values, WARM, WORKERS, combinations, grouped,
};
use crate::stages::error::StageResult;

/// A tool, and the position of one of its runs in a case.
#[derive(Clone, Copy)]
struct Entrant {
    tool: ToolId,
    run: usize,
}

/// A group before it has its place. Each cell has the parameters that tell it from the others.
type Unplaced = (Group, Vec<(Entrant, Values)>);

pub fn lay_out(
    resolver: &mut Resolver,
    choices: &List<ToolId, Choice>,
    prober: &mut Prober,
) -> StageResult {
    let suite = resolver.suite.clone();
    for (id, stage) in suite.stages.iter_enumerated() {
        let reference = suite
            .tools
            .position(|tool| Some(&tool.id) == stage.reference.as_ref());
        resolver.plan_mut().stages.push(PlannedStage {
            id: stage.id.clone(),
            title: stage.title.clone(),
            description: stage.description.clone(),
            needs: stage.needs.clone(),
            reference,
            files: stage.files.clone(),
            isolated: stage.isolated,
            ..PlannedStage::default()
        });
        let takes_part = |tool: &ToolId| {
            choices[*tool]
                .stages
                .as_ref()
                .is_none_or(|ids| ids.contains(&stage.id))
        };
        let targets = &resolver.plan.targets;
        for target in Vec::from_iter(
            targets
                .keys()
                .filter(|target| stage.combine || !targets[*target].combined),
        ) {
            for (position, case) in stage.cases.iter().enumerate() {
                let tools = choices.keys().filter(takes_part);
                let all = tools
                    .flat_map(|tool| (0..case.runs.len()).map(move |run| Entrant { tool, run }));
                let mut entrants = Vec::from_iter(
                    all.filter(|it| case.runs[it.run].tool == suite.tools[it.tool].id),
                );
                if stage.reference_only {
                    let sole = first_able(
                        Negotiation::new(resolver, prober),
                        &entrants,
                        reference,
                        target,
                    )?;
                    entrants.retain(|entrant| Some(entrant.tool) == sole);
                }
                let pattern = Group {
                    stage: id,
                    target,
                    ..group_of(case)
                };
                for unplaced in groups_of_case(
                    pattern,
                    case,
                    &entrants,
                    MOST_CELLS - resolver.plan.cells.len(),
                )? {
                    add_group(resolver, unplaced, position);
                }
            }
        }
    }
    Ok(())
}

/// The reference for a target. If no tool can run there, the first stays, to show why.
fn first_able(
    mut negotiation: Negotiation,
    entrants: &[Entrant],
    declared: Option<ToolId>,
    target: TargetId,
) -> StageResult<Option<ToolId>> {
    let mut tools = Vec::from_iter(entrants.iter().map(|entrant| entrant.tool));
    tools.sort_by_key(|tool| Some(*tool) != declared);
    for tool in tools.iter().copied() {
        if !negotiation
            .pair_availability(tool, target)?
            .is_unsupported()
        {
            return Ok(Some(tool));
        }
    }
    Ok(tools.first().copied())
}

fn groups_of_case(
    mut pattern: Group,
    case: &Case,
    entrants: &[Entrant],
    room: usize,
) -> Result<Vec<Unplaced>> {
    let mut axes = Vec::from_iter(
        case.params
            .iter()
            .map(|(name, values)| (name.as_str(), values.clone())),
    );
    axes.extend(case.workers.map(|workers| (WORKERS, vec![workers.into()])));
    axes.extend(
        case.cold_rounds
            .map(|_| (COLD_OR_WARM, vec![COLD.into(), WARM.into()])),
    );
    let ways = IndexSet::<_>::from_iter(
        entrants
            .iter()
            .map(|it| (it.tool, &case.runs[it.run].params)),
    );
    if axes.iter().fold(ways.len(), |count, (_, values)| {
        count.saturating_mul(values.len())
    }) > room
    {
        let limit = grouped(MOST_CELLS as f64);
        let advice = "Use fewer parameters, targets or tools.";
        bail!(
            "with the case `{}`, the matrix passes the limit of {limit} cells. {advice}",
            case.id
        );
    }
    let compared = axes
        .iter()
        .position(|(name, _)| Some(*name) == case.compare_by.as_deref());
    let compared = compared.map(|axis| combinations(&[axes.remove(axis)]));
    pattern.varying = axes
        .iter()
        .filter(|(_, values)| values.len() > 1)
        .map(|(name, _)| (*name).to_owned())
        .collect();
    let mut groups = Vec::new();
    for params in combinations(&axes)
        .into_iter()
        .filter(|_| !entrants.is_empty())
    {
        let mut group = Group {
            params,
            ..pattern.clone()
        };
        if let Some(rounds) = case
            .cold_rounds
            .filter(|_| group.params.get(COLD_OR_WARM).is_some_and(|it| it == COLD))
        {
            group.design.rounds.wanted = rounds;
            group.warmup = 0;
        }
        let member = |entrant: &Entrant, variant: &Values| {
            let all = Values::from_iter(group.params.clone().into_iter().chain(variant.clone()));
            case.runs[entrant.run]
                .is_for(&all)
                .then(|| (*entrant, variant.clone()))
        };
        let Some(variants) = &compared else {
            let members = entrants
                .iter()
                .filter_map(|it| member(it, &case.runs[it.run].params))
                .collect();
            groups.push((group, members));
            continue;
        };
        // Runs that differ only by `where` are one way to run the tool.
        let mut ways: IndexMap<_, Vec<&Entrant>> = IndexMap::new();
        entrants.iter().for_each(|it| {
            ways.entry((it.tool, &case.runs[it.run].params))
                .or_default()
                .push(it)
        });
        for ((_, own), runs) in ways {
            let members = variants
                .iter()
                .filter_map(|variant| runs.iter().find_map(|it| member(it, variant)));
            let mut group = group.clone();
            group.params.extend(own.clone());
            group.varying.extend(own.keys().cloned());
            groups.push((group, members.collect()));
        }
    }
    groups.retain(|(_, members): &Unplaced| !members.is_empty());
    Ok(groups)
}

fn add_group(resolver: &mut Resolver, (mut group, members): Unplaced, case: usize) {
    let id = resolver.plan.groups.next_key();
    for (Entrant { tool, run }, variant) in members {
        let params = group
            .params
            .clone()
            .into_iter()
            .chain(variant.clone())
            .collect();
        let cell = Cell {
            group: id,
            tool,
            params,
            variant,
            ..Cell::default()
        };
        group
            .cells
            .push(resolver.plan_mut().cells.push_and_get_key(cell));
        resolver.cell_sources.push((case, run));
    }
    resolver.plan_mut().groups.push(group);
}

/// What all the groups of a case have in common.
fn group_of(case: &Case) -> Group {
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
