//! Counts the commits between the revisions of a history, so that no step is laid on the wrong one.

use anyhow::Result;

use super::resolver::Resolver;
use crate::host::git::Git;
use crate::model::{Purpose, ToolId};

/// Notes for each revision of a history how far it is from the one before.
pub fn count(resolver: &mut Resolver, git: &mut Git) -> Result<()> {
    let plan = resolver.plan.clone();
    for group in &plan.groups {
        if group.design.purpose != Purpose::History {
            continue;
        }
        for pair in group.cells.windows(2) {
            let [older, newer] = [pair[0], pair[1]].map(|cell| plan.cells[cell].tool);
            count_between(resolver, git, older, newer)?;
        }
    }
    Ok(())
}

fn count_between(
    resolver: &mut Resolver,
    git: &mut Git,
    older: ToolId,
    newer: ToolId,
) -> Result<()> {
    let tools = &resolver.plan.tools;
    let older_id = tools[older].id.clone();
    if tools[newer].commits_since.contains_key(&older_id) {
        return Ok(());
    }
    let (Some(from), Some(to)) = (&tools[older].revision, &tools[newer].revision) else {
        return Ok(());
    };
    let repository = &resolver.copies[&newer].repository;
    if repository.root != resolver.copies[&older].repository.root {
        return Ok(());
    }

    let commits = git.count_first_parents(repository, [from, to])?;
    let newer = &mut resolver.plan_mut().tools[newer];
    newer.commits_since.insert(older_id, commits);
    Ok(())
}
