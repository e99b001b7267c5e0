//! Which tools take part, where their binaries are, and which versions those are.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use lazy_regex::regex_find;

use super::resolver::Resolver;
use super::{PlanInputs, revisions};
use crate::bundle::{Bundle, TOOLS};
use crate::host::git::Git;
use crate::host::{digest, download, user_state};
use crate::model::{
    Availability, List, Notice, Origin, Placeholder, PlannedTool, Request, Revision, RunState,
    Step, Suite, Tool, ToolId, clip, path_of, suggestion, text_of, without_identifiers,
};
use crate::runners::Launcher;
use crate::stages::error::{OnAbort, StageResult, caught, run_step};
use crate::suite::{is_this_system, paths};

const VERSION_TIMEOUT: Duration = Duration::from_secs(30);

/// What the operator wants of a tool.
pub struct Choice {
    /// The stages in which it has cells. `None` is all of them.
    pub stages: Option<Vec<String>>,
    pub named: bool,
    pinned: Option<String>,
}

/// The position of the tool with this id or alias, in any letter case. No name is the first tool.
fn find_tool(tools: &List<ToolId, Tool>, name: &str, flag: &str) -> Result<ToolId> {
    let is_called = |tool: &Tool| {
        std::iter::once(&tool.id)
            .chain(&tool.aliases)
            .any(|id| id.eq_ignore_ascii_case(name))
    };
    let exact = tools.position(|tool| name.is_empty() || tool.id == name);
    exact
        .or_else(|| tools.position(is_called))
        .with_context(|| {
            let advice = suggestion(name, tools.iter().map(|tool| tool.id.as_str()));
            format!("{flag}: the suite has no tool `{name}`. {advice}")
        })
}

/// Leaves in the suite the tools that run, in the operator's order, and those whose binaries the others need.
pub fn choose(suite: &mut Suite, request: &Request) -> Result<List<ToolId, Choice>> {
    let mut pins = List::<ToolId, _>::from(vec![None; suite.tools.len()]);
    for (name, path) in &request.bins {
        let position = find_tool(&suite.tools, name, "--bin")?;
        if suite.tools[position].bin.is_empty() {
            let id = &suite.tools[position].id;
            bail!(
                "--bin: no command of `{id}` uses its binary. Start its commands with {{{{bin}}}}."
            );
        }
        pins[position] = Some(path.clone());
    }
    let listed = request
        .tools
        .iter()
        .map(|name| find_tool(&suite.tools, name, "--tools"));
    let listed = listed.collect::<Result<indexmap::IndexSet<_>>>()?;
    let others = suite
        .tools
        .keys()
        .filter(|position| !listed.contains(position));
    let mut tools = List::new();
    let mut choices = List::new();
    for position in listed.iter().copied().chain(others) {
        let tool = &suite.tools[position];
        let pinned = pins[position].take();
        let stages = match &tool.default_stages {
            _ if listed.contains(&position) => None,
            _ if !listed.is_empty() => Some(Vec::new()),
            Some(stages) if stages.is_empty() && pinned.is_some() => None,
            stages => stages.clone(),
        };
        if stages.as_ref().is_none_or(|stages| !stages.is_empty())
            || suite.borrowed_binaries.contains(&tool.id)
        {
            let named = listed.contains(&position)
                || pinned.is_some()
                || request.suite.origin == Origin::CommandLine;
            // A binary that the operator gives stands in for the revision.
            tools.push(Tool {
                revision: tool.revision.clone().filter(|_| pinned.is_none()),
                ..tool.clone()
            });
            choices.push(Choice {
                stages,
                named,
                pinned,
            });
        }
    }
    suite.tools = tools;
    Ok(choices)
}

/// The program at a path, or on `PATH` for a bare name. The error is the place that was searched.
fn look_up(candidate: &str, folder: &Path) -> Result<PathBuf, String> {
    if !candidate.chars().any(std::path::is_separator) {
        let found = which::which(path_of(candidate))
            .ok()
            .and_then(|path| std::path::absolute(path).ok());
        return found.ok_or_else(|| format!("`{candidate}` on PATH"));
    }
    let path = paths::resolve(candidate, folder);
    which::which(&path).map_err(|_| match path.exists() {
        true => format!("{} (it is not an executable file)", path.display()),
        false => path.display().to_string(),
    })
}

pub fn find(
    resolver: &mut Resolver,
    choices: &List<ToolId, Choice>,
    given: &PlanInputs,
    launcher: &mut Launcher,
) -> StageResult {
    let suite = resolver.suite.clone();
    for ((id, tool), choice) in suite.tools.iter_enumerated().zip(choices) {
        let revision = revisions::resolve(resolver, id, given, &mut Git::new(launcher))?;
        let (availability, path) = find_binary(resolver, id, choice, given.bundle)?;
        if let Availability::Unsupported(reason) = &availability
            && (choice.named || tool.required)
        {
            return Err(anyhow!("{reason}").into());
        }
        resolver.plan_mut().tools.push(PlannedTool {
            id: tool.id.clone(),
            label: tool.label.clone(),
            path: path.map(text_of),
            availability,
            instrument: tool.instrument,
            is_for_other_platforms: is_for_other_platforms(tool),
            version: revision.as_ref().map(Revision::version),
            revision,
            ..PlannedTool::default()
        });
    }
    // Only now, as a version command may name another tool's binary.
    for tool in resolver.plan.tools.keys() {
        if resolver.plan.tools[tool].availability == Availability::Ready {
            identify(resolver, tool, launcher)?;
        }
    }
    Ok(())
}

fn is_for_other_platforms(tool: &Tool) -> bool {
    !tool.platforms.is_empty() && !tool.platforms.iter().any(|name| is_this_system(name))
}

fn find_binary(
    resolver: &Resolver,
    position: ToolId,
    choice: &Choice,
    bundle: &Bundle,
) -> Result<(Availability, Option<PathBuf>)> {
    let tool = &resolver.suite.tools[position];
    let id = &tool.id;
    if is_for_other_platforms(tool) {
        return Ok((
            Availability::Unsupported(format!("{id} works only on {}", tool.platforms.join(", "))),
            None,
        ));
    }
    if let Some(pinned) = &choice.pinned {
        let missing = |place| {
            anyhow!("--bin: {id} was not found. Looked for {place}. Give the path of a program.")
        };
        return Ok((
            Availability::Ready,
            Some(look_up(pinned, &resolver.folder).map_err(missing)?),
        ));
    }
    if tool.is_made() {
        let expected = tool
            .bin
            .first()
            .map(|candidate| path_of(&candidate.fill(&resolver.common)));
        return Ok((
            Availability::Pending("it is built once the plan is approved".to_owned()),
            expected,
        ));
    }
    let fetched = |shelf: PathBuf| {
        let pin = tool.download.as_ref()?;
        download::binary_in(&download::folder_in(&shelf, id, pin), id, pin)
    };
    let found = fetched(bundle.path(TOOLS))
        .map_or_else(|| search(resolver, position), |path| Ok(Some(path)));
    Ok(
        match found.or_else(|why| {
            user_state::download_cache()
                .ok()
                .and_then(fetched)
                .map(Some)
                .ok_or(why)
        }) {
            Ok(path) => (Availability::Ready, path),
            Err(_) if tool.download.is_some() => (
                Availability::Pending("it is downloaded once the plan is approved".to_owned()),
                Some(id.into()),
            ),
            Err(_) if tool.made_by_setup => (Availability::Ready, expected_place(resolver, tool)),
            Err(why) => (Availability::Unsupported(why), None),
        },
    )
}

/// Where a binary will be that is not there yet. A bare name is looked up when it is run.
fn expected_place(resolver: &Resolver, tool: &Tool) -> Option<PathBuf> {
    let name = tool.bin.first()?.fill(&resolver.common);
    Some(if name.contains(std::path::is_separator) {
        paths::resolve(&name, &resolver.folder)
    } else {
        path_of(&name)
    })
}

/// The first of a tool's places that has its binary. The error lists them all, and the fix.
pub fn search(resolver: &Resolver, id: ToolId) -> Result<Option<PathBuf>, String> {
    let tool = &resolver.suite.tools[id];
    let mut searched = Vec::new();
    for candidate in tool
        .bin
        .iter()
        .filter_map(|candidate| candidate.fill_whole(&resolver.common))
    {
        match look_up(&candidate, &resolver.folder_of(id)) {
            Ok(path) => return Ok(Some(path)),
            Err(place) => searched.push(place),
        }
    }
    let fix = tool
        .install
        .clone()
        .unwrap_or_else(|| format!("Install it, or pass --bin {}=PATH.", tool.id));
    match tool.bin.is_empty() {
        true => Ok(None),
        false => Err(format!(
            "{} was not found. Looked for {}. {fix}",
            tool.id,
            searched.join(", ")
        )),
    }
}

pub fn identify(resolver: &mut Resolver, tool: ToolId, launcher: &mut Launcher) -> StageResult {
    let hash = resolver.plan.tools[tool]
        .path
        .as_ref()
        .and_then(|path| digest::of_file(&path_of(path)).ok());
    let version = caught(ask_version(resolver, tool, launcher))?;
    let plan = resolver.plan_mut();
    plan.tools[tool].sha256 = hash;
    match version {
        Ok(version) => {
            plan.tools[tool].version =
                version.or(plan.tools[tool].revision.as_ref().map(Revision::version))
        }
        Err(error) => {
            let notice = Notice::VersionUnknown {
                tool: plan.tools[tool].id.clone(),
                error: error.reason,
            };
            resolver.warn([notice]);
        }
    }
    Ok(())
}

fn ask_version(
    resolver: &Resolver,
    tool: ToolId,
    launcher: &mut Launcher,
) -> StageResult<Option<String>> {
    let Some(step) = &resolver.suite.tools[tool].version else {
        return Ok(None);
    };
    let command = resolver.tool_command(step, tool, None);
    let timeout = step.timeout.unwrap_or(VERSION_TIMEOUT);
    let outcome = run_step(
        launcher,
        "its version command",
        &command,
        timeout,
        OnAbort::Stop,
    )?;
    Ok(version_in(&format!(
        "{}\n{}",
        outcome.stdout, outcome.stderr
    )))
}

/// A version that is read from a tool's source shows a change before anything is built.
pub fn refuse_new_versions(
    resolver: &Resolver,
    earlier: &RunState,
    launcher: &mut Launcher,
) -> StageResult {
    for (id, tool) in resolver
        .suite
        .tools
        .iter_enumerated()
        .filter(|(id, _)| earlier.has_rounds_of(*id))
    {
        let needs_build = |step: &Step| {
            [Placeholder::Bin, Placeholder::Scratch]
                .iter()
                .any(|name| step.command.uses(name))
        };
        let is_pending = resolver.plan.tools[id].availability.is_pending();
        if !is_pending || tool.revision.is_some() || tool.version.as_ref().is_none_or(needs_build) {
            continue;
        }
        let now = caught(ask_version(resolver, id, launcher))?.ok().flatten();
        if let Some((old, new)) = earlier.plan.tools[id]
            .version
            .as_ref()
            .zip(now)
            .filter(|(old, new)| *old != new)
        {
            let change = format!(
                "{} was at version {old} in the bundle's rounds, and is now at {new}",
                tool.id
            );
            return Err(
                anyhow!("{change}. Choose a new --bundle, or start over with --force.").into(),
            );
        }
    }
    Ok(())
}

/// The first dotted number, or else the first line.
fn version_in(output: &str) -> Option<String> {
    let dotted = regex_find!(
        r"[0-9]+(\.[0-9]+)+([-+~][0-9A-Za-z]+([.+-][0-9A-Za-z]+)*)?",
        output
    );
    let version = dotted.or_else(|| output.trim().lines().next())?;
    Some(clip(&without_identifiers(version.trim()), 60))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_the_first_dotted_number_or_the_first_line() {
        for (output, version) in [
            ("find (GNU findutils) 4.9.0\nCopyright 2022", Some("4.9.0")),
            (
                "*** Zstandard CLI (64-bit) v1.5.4, by Yann Collet ***",
                Some("1.5.4"),
            ),
            ("iperf 3.12 (cJSON 1.7.15)", Some("3.12")),
            ("tool 2.0.0-rc.1.", Some("2.0.0-rc.1")),
            ("\nabc123f\nmore", Some("abc123f")),
            ("\n", None),
        ] {
            assert_eq!(version_in(output).as_deref(), version);
        }
    }
}
