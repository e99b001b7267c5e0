//! The tools that are revisions of one repository, and which revision is their head.

use anyhow::Result;

use super::inputs::PlanInputs;
use super::laid_in::Giver;
use super::resolver::Resolver;
use crate::host::git::{Git, Repository};
use crate::model::{Origin, Tool, ToolId, WORK_TREE};

/// The name of the suite that the command `log` writes.
const LOG: &str = "log";

/// The planned tools whose copies are of one repository.
pub struct Sides {
    pub repository: Repository,
    pub tools: Vec<ToolId>,
    /// They are commits of a history, of which none is the one under test.
    pub are_history: bool,
    /// The last revision that the suite declares or, for a history, the work tree.
    pub head: Giver,
    pub work_tree: Giver,
}

impl Sides {
    /// The sides of each repository. Head is chosen among the `declared` tools, so it is the same
    /// whichever of those the operator runs, and in whatever order.
    pub fn all(
        resolver: &Resolver,
        declared: &[Tool],
        given: &PlanInputs,
        git: &mut Git,
    ) -> Result<Vec<Self>> {
        let is_log =
            given.request.suite.origin == Origin::CommandLine && resolver.suite.about.name == LOG;
        let mut all = Vec::new();
        for (repository, tools) in tools_by_repository(resolver) {
            let is_peer = |peer: &&Tool| {
                let mut planned = tools.iter().map(|tool| &resolver.suite.tools[*tool]);
                peer.revision.is_some() && planned.any(|tool| tool.repository == peer.repository)
            };
            let peers: Vec<&Tool> = declared.iter().filter(is_peer).collect();
            let are_history = is_log || peers.len() > 2 || resolver.plan.bisection.is_some();

            let work_tree = Giver {
                revision: git.revision(repository, WORK_TREE)?,
                name: "the work tree".to_owned(),
            };
            let head = match peers.last() {
                Some(last) if !are_history => giver_of(last, resolver, repository, git)?,
                _ => work_tree.clone(),
            };
            all.push(Self {
                repository: repository.clone(),
                tools,
                are_history,
                head,
                work_tree,
            });
        }
        Ok(all)
    }
}

fn tools_by_repository(resolver: &Resolver) -> Vec<(&Repository, Vec<ToolId>)> {
    let mut found: Vec<(&Repository, Vec<ToolId>)> = Vec::new();
    for tool in resolver.plan.tools.keys() {
        let Some(copy) = resolver.copies.get(&tool) else {
            continue;
        };
        match found
            .iter_mut()
            .find(|(repository, _)| repository.root == copy.repository.root)
        {
            Some((_, tools)) => tools.push(tool),
            None => found.push((&copy.repository, vec![tool])),
        }
    }
    found
}

fn giver_of(
    tool: &Tool,
    resolver: &Resolver,
    repository: &Repository,
    git: &mut Git,
) -> Result<Giver> {
    let planned = resolver
        .plan
        .tools
        .iter()
        .find(|planned| planned.id == tool.id);
    let revision = match planned.and_then(|planned| planned.revision.clone()) {
        Some(revision) => revision,
        None => git.revision(repository, tool.revision.as_deref().unwrap_or(WORK_TREE))?,
    };
    Ok(Giver {
        revision,
        name: tool.id.clone(),
    })
}
