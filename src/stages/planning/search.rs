//! The plan of a stage that bisects: its two ends, and the tools and groups that the search adds.

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::private_copy::PrivateCopy;
use super::resolver::Resolver;
use super::source::CellSource;
use crate::host::git::Git;
use crate::model::{
    Availability, Cell, CellId, Group, GroupId, Measure, Plan, PlannedBisection, PlannedTool,
    Purpose, Revision, Tool, ToolId,
};

/// Plans the search, if a stage bisects. Its reference is the good end, and the other tool the bad.
pub fn arrange(resolver: &mut Resolver, git: &mut Git) -> Result<()> {
    let Some(stage) = resolver.suite.stages.position(|stage| stage.bisect) else {
        return Ok(());
    };

    let plan = &resolver.plan;
    let good = plan.stages[stage].reference.unwrap_or_default();
    let bad = plan
        .tools
        .keys()
        .find(|tool| *tool != good)
        .unwrap_or_default();
    let Some([older, newer]) = revisions_of_ends(plan, good, bad) else {
        bail!(
            "the stage `{}` bisects, so it must be the suite's only one, and each of its cases \
             must run the same two tools, which have a `revision`.",
            plan.stages[stage].id
        );
    };
    if older.edits.is_some() || newer.edits.is_some() {
        bail!(
            "only commits can be bisected, and the work tree has changes. Commit them, or name \
             HEAD."
        );
    }

    let repository = &resolver.copies[&bad].repository;
    let commits = git.commits_between(repository, [older, newer])?.len();
    resolver.plan_mut().bisection = Some(PlannedBisection {
        good,
        bad,
        commits,
        gap: None,
    });
    Ok(())
}

/// The revisions of the two ends, if the plan does nothing but compare those.
fn revisions_of_ends(plan: &Plan, good: ToolId, bad: ToolId) -> Option<[&Revision; 2]> {
    let has_just_both = |group: &Group| {
        let tools = tools_of(plan, group);
        tools == [good, bad] || tools == [bad, good]
    };
    if plan.stages.len() != 1 || !plan.groups.iter().all(has_just_both) {
        return None;
    }

    let older = plan.tools.get(good)?.revision.as_ref()?;
    let newer = plan.tools.get(bad)?.revision.as_ref()?;
    Some([older, newer])
}

fn tools_of(plan: &Plan, group: &Group) -> Vec<ToolId> {
    group
        .cells
        .iter()
        .map(|cell| plan.cells[*cell].tool)
        .collect()
}

fn bisection_of(plan: &Plan) -> Result<&PlannedBisection> {
    plan.bisection.as_ref().context("the plan has no search")
}

/// Adds the tool of a commit. It is made and run as the bad end is.
pub fn add_tool(resolver: &mut Resolver, revision: Revision) -> Result<ToolId> {
    let bad = bisection_of(&resolver.plan)?.bad;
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

    let declared = Tool {
        id: id.clone(),
        label: None,
        ..resolver.suite.tools[bad].clone()
    };
    let tool = Arc::make_mut(&mut resolver.suite)
        .tools
        .push_and_get_key(declared);

    let repository = resolver.copies[&bad].repository.clone();
    let work_tree = Arc::clone(&resolver.copies[&bad].work_tree);
    let copy = PrivateCopy::of(tool, repository, work_tree, &resolver.workspace());
    resolver.copies.insert(tool, copy);

    resolver.plan_mut().tools.push(PlannedTool {
        id,
        version: Some(revision.version()),
        availability: Availability::Pending("it is built when the search needs it".to_owned()),
        revision: Some(revision),
        ..PlannedTool::default()
    });
    Ok(tool)
}

/// Adds a group like that of the gap, for these tools. The first is the reference.
pub fn add_group(resolver: &mut Resolver, purpose: Purpose, tools: &[ToolId]) -> Result<GroupId> {
    let plan = resolver.plan.clone();
    let bisection = bisection_of(&plan)?;
    let gap = bisection.gap.as_ref().context("the ends have no gap")?;
    let ends = &plan.groups[gap.group];

    let id = plan.groups.next_key();
    let mut group = Group {
        cells: Vec::new(),
        ..ends.clone()
    };
    group.design.purpose = purpose;

    for tool in tools.iter().copied() {
        let end = if tool == bisection.good {
            bisection.good
        } else {
            bisection.bad
        };
        let pattern = cell_of(&plan, ends, end)?;

        // Only the culprit is set against its parent under the profiler.
        if let Purpose::Confirmation { .. } = purpose {
            let asks_why = CellSource::of(resolver, pattern).case.why;
            group.design.set(Measure::Functions, asks_why);
        }

        let cell = Cell {
            group: id,
            tool,
            availability: Availability::Ready,
            ..plan.cells[pattern].clone()
        };
        let place = resolver.cell_sources[pattern];
        group.cells.push(resolver.add_cell(cell, place));
    }
    Ok(resolver.plan_mut().groups.push_and_get_key(group))
}

fn cell_of(plan: &Plan, ends: &Group, end: ToolId) -> Result<CellId> {
    let mut cells = ends.cells.iter().copied();
    cells
        .find(|cell| plan.cells[*cell].tool == end)
        .context("an end is missing")
}

/// Adds again what the search of an earlier session had added.
pub fn restore(resolver: &mut Resolver, earlier: &Plan) -> Result<()> {
    if earlier.bisection.is_none() {
        return Ok(());
    }
    resolver.plan_mut().bisection.clone_from(&earlier.bisection);

    let declared_tools = resolver.plan.tools.len();
    for tool in earlier.tools.iter().skip(declared_tools) {
        let revision = tool
            .revision
            .clone()
            .context("a candidate has no revision")?;
        add_tool(resolver, revision)?;
    }
    for group in &earlier.groups {
        if group.design.purpose.is_added_by_search() {
            add_group(resolver, group.design.purpose, &tools_of(earlier, group))?;
        }
    }
    Ok(())
}
