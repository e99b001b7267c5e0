//! The plan of a stage that bisects: its two ends, and the tools and groups that the search adds.

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::private_copy::PrivateCopy;
use super::resolver::Resolver;
use crate::host::git::Git;
use crate::model::{
    Availability, Cell, Group, GroupId, Measure, Plan, PlannedBisection, PlannedTool, Purpose,
    Revision, Tool, ToolId,
};

pub fn arrange(resolver: &mut Resolver, git: &mut Git) -> Result<()> {
    let Some((id, stage)) = resolver
        .suite
        .stages
        .iter_enumerated()
        .find(|(_, stage)| stage.bisect)
    else {
        return Ok(());
    };
    let plan = &resolver.plan;
    let good = plan.stages[id].reference.unwrap_or_default();
    let bad = plan
        .tools
        .keys()
        .find(|tool| *tool != good)
        .unwrap_or_default();
    let has_both = |group: &Group| {
        let tools = Vec::from_iter(group.cells.iter().map(|cell| plan.cells[*cell].tool));
        tools == [good, bad] || tools == [bad, good]
    };
    let [older, newer] = [good, bad].map(|tool| plan.tools.get(tool)?.revision.as_ref());
    let ends = older
        .zip(newer)
        .filter(|_| plan.stages.len() == 1 && plan.groups.iter().all(has_both));
    let Some((older, newer)) = ends else {
        bail!(
            "the stage `{}` bisects, so it must be the suite's only one, and each of its cases must run the same two \
             tools, which have a `revision`.",
            stage.id
        );
    };
    if older.edits.is_some() || newer.edits.is_some() {
        bail!(
            "only commits can be bisected, and the work tree has changes. Commit them, or name HEAD."
        );
    }
    let commits = git
        .commits_between(&resolver.copies[&bad].repository, [older, newer])?
        .len();
    let plan = resolver.plan_mut();
    plan.bisection = Some(PlannedBisection {
        good,
        bad,
        commits,
        gap: None,
    });

    Ok(())
}

/// It is made and run as the bad end is.
pub fn add_tool(resolver: &mut Resolver, revision: Revision) -> Result<ToolId> {
    let bad = resolver
        .plan
        .bisection
        .as_ref()
        .context("the plan has no search")?
        .bad;
    let is_taken = resolver
        .plan
        .tools
        .iter()
        .any(|tool| tool.id == revision.short());
    let id = if is_taken {
        revision.commit.clone()
    } else {
        revision.short().to_owned()
    };
    let tool = Tool {
        id: id.clone(),
        label: None,
        ..resolver.suite.tools[bad].clone()
    };
    let tool = Arc::make_mut(&mut resolver.suite)
        .tools
        .push_and_get_key(tool);
    let repository = resolver.copies[&bad].repository.clone();
    resolver.copies.insert(
        tool,
        PrivateCopy::of(tool, repository, &resolver.workspace()),
    );
    resolver.plan_mut().tools.push(PlannedTool {
        id,
        version: Some(revision.version()),
        availability: Availability::Pending("it is built when the search needs it".to_owned()),
        revision: Some(revision),
        ..PlannedTool::default()
    });
    Ok(tool)
}

/// A group like that of the gap, for these tools. The first is the reference.
pub fn add_group(resolver: &mut Resolver, purpose: Purpose, tools: &[ToolId]) -> Result<GroupId> {
    let plan = resolver.plan.clone();
    let bisection = plan.bisection.as_ref().context("the plan has no search")?;
    let pattern = &plan.groups[bisection
        .gap
        .as_ref()
        .context("the ends have no gap")?
        .group];
    let id = plan.groups.next_key();
    let mut group = Group {
        cells: Vec::new(),
        ..pattern.clone()
    };
    group.design.purpose = purpose;
    for tool in tools.iter().copied() {
        let like = if tool == bisection.good {
            tool
        } else {
            bisection.bad
        };
        let model = *pattern
            .cells
            .iter()
            .find(|cell| plan.cells[**cell].tool == like)
            .context("an end is missing")?;
        let source @ (case, _) = resolver.cell_sources[model];
        if let Purpose::Confirmation { .. } = purpose {
            let asks_why = resolver.suite.stages[pattern.stage].cases[case].why;
            group.design.set(Measure::Functions, asks_why);
        }
        let cell = Cell {
            group: id,
            tool,
            availability: Availability::Ready,
            ..plan.cells[model].clone()
        };
        group
            .cells
            .push(resolver.plan_mut().cells.push_and_get_key(cell));
        resolver.cell_sources.push(source);
    }
    Ok(resolver.plan_mut().groups.push_and_get_key(group))
}

/// Adds again what the search of an earlier session had added.
pub fn restore(resolver: &mut Resolver, earlier: &Plan) -> Result<()> {
    if earlier.bisection.is_none() {
        return Ok(());
    }
    resolver.plan_mut().bisection.clone_from(&earlier.bisection);
    for tool in earlier.tools.iter().skip(resolver.plan.tools.len()) {
        add_tool(
            resolver,
            tool.revision
                .clone()
                .context("a candidate has no revision")?,
        )?;
    }
    for group in &earlier.groups {
        if group.design.purpose.is_added_by_search() {
            let tools: Vec<ToolId> = group
                .cells
                .iter()
                .map(|cell| earlier.cells[*cell].tool)
                .collect();
            add_group(resolver, group.design.purpose, &tools)?;
        }
    }
    Ok(())
}
