//! Which of a suite's tools take part, in which order and in which stages.

use std::iter::once;

use anyhow::{Result, bail};
use indexmap::IndexSet;

use crate::model::{List, Origin, Request, Stage, Suite, Tool, ToolId, suggestion};

/// What the operator wants of a tool.
pub struct Choice {
    /// The ids of the stages in which it has cells. `None` is all of them.
    stages: Option<Vec<String>>,
    /// The operator has asked for it by name, so the run is refused if it is missing.
    pub named: bool,
    /// The binary that the operator has given for it.
    pub pinned: Option<String>,
}

/// What the operator wants of each tool that is left in the suite.
pub type Choices = List<ToolId, Choice>;

impl Choice {
    pub fn takes_part_in(&self, stage: &Stage) -> bool {
        self.stages
            .as_ref()
            .is_none_or(|ids| ids.contains(&stage.id))
    }
}

/// Leaves in the suite the tools that run, in the operator's order, and those whose binaries the
/// others need.
pub fn choose(suite: &mut Suite, request: &Request) -> Result<Choices> {
    let mut pins = pinned_binaries(suite, request)?;
    let mut listed = IndexSet::new();
    for name in &request.tools {
        listed.insert(find_tool(&suite.tools, name, "--tools")?);
    }
    let others = suite
        .tools
        .keys()
        .filter(|position| !listed.contains(position));

    let mut tools = List::new();
    let mut choices = Choices::new();
    for position in listed.iter().copied().chain(others) {
        let tool = &suite.tools[position];
        let pinned = pins[position].take();
        let is_listed = listed.contains(&position);

        let stages = if is_listed {
            None
        } else if listed.is_empty() {
            default_stages(tool, pinned.is_some())
        } else {
            Some(Vec::new())
        };
        let has_no_stage = stages.as_ref().is_some_and(Vec::is_empty);
        if has_no_stage && !suite.borrowed_binaries.contains(&tool.id) {
            continue;
        }

        let mut tool = tool.clone();
        if pinned.is_some() {
            // A binary that the operator gives stands in for the revision.
            tool.revision = None;
        }
        tools.push(tool);

        let named = is_listed || pinned.is_some() || request.suite.origin == Origin::CommandLine;
        choices.push(Choice {
            stages,
            named,
            pinned,
        });
    }

    suite.tools = tools;
    Ok(choices)
}

/// The stages of a tool when the operator lists none. One that is in no stage by default joins all
/// of them if it is given a binary.
fn default_stages(tool: &Tool, is_pinned: bool) -> Option<Vec<String>> {
    match &tool.default_stages {
        Some(stages) if stages.is_empty() && is_pinned => None,
        stages => stages.clone(),
    }
}

/// For each of the suite's tools, the binary that `--bin` gives it.
fn pinned_binaries(suite: &Suite, request: &Request) -> Result<List<ToolId, Option<String>>> {
    let mut pins = List::from(vec![None; suite.tools.len()]);
    for (name, path) in &request.bins {
        let position = find_tool(&suite.tools, name, "--bin")?;
        let Tool { id, bin, .. } = &suite.tools[position];
        if bin.is_empty() {
            bail!(
                "--bin: no command of `{id}` uses its binary. Start its commands with {{{{bin}}}}."
            );
        }
        pins[position] = Some(path.clone());
    }
    Ok(pins)
}

/// The position of the tool with this id or alias, in any letter case. No name is the first tool.
fn find_tool(tools: &List<ToolId, Tool>, name: &str, flag: &str) -> Result<ToolId> {
    if let Some(exact) = tools.position(|tool| name.is_empty() || tool.id == name) {
        return Ok(exact);
    }
    if let Some(alike) = tools.position(|tool| is_called(tool, name)) {
        return Ok(alike);
    }

    let advice = suggestion(name, tools.iter().map(|tool| tool.id.as_str()));
    bail!("{flag}: the suite has no tool `{name}`. {advice}")
}

fn is_called(tool: &Tool, name: &str) -> bool {
    let mut names = once(&tool.id).chain(&tool.aliases);
    names.any(|own| own.eq_ignore_ascii_case(name))
}
