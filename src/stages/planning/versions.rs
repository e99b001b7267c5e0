//! The hash and the version of each tool's binary.

use std::time::Duration;

use anyhow::anyhow;
use lazy_regex::regex_find;

use super::resolver::Resolver;
use crate::host::digest;
use crate::model::{
    Availability, Notice, Placeholder, Revision, RunState, ToolId, clip, path_of,
    without_identifiers,
};
use crate::runners::Launcher;
use crate::stages::error::{OnAbort, StageResult, caught, run_step};

const VERSION_TIMEOUT: Duration = Duration::from_secs(30);

/// Identifies every tool whose binary is there already.
pub fn identify_ready(resolver: &mut Resolver, launcher: &mut Launcher) -> StageResult {
    for tool in resolver.plan.tools.keys() {
        if resolver.plan.tools[tool].availability == Availability::Ready {
            identify(resolver, tool, launcher)?;
        }
    }
    Ok(())
}

/// Hashes a tool's binary, and asks for its version. A version command that fails gives a warning.
pub fn identify(resolver: &mut Resolver, tool: ToolId, launcher: &mut Launcher) -> StageResult {
    let hash = match &resolver.plan.tools[tool].path {
        Some(path) => digest::of_file(&path_of(path)).ok(),
        None => None,
    };
    let version = caught(ask_version(resolver, tool, launcher))?;

    let planned = &mut resolver.plan_mut().tools[tool];
    planned.sha256 = hash;
    match version {
        Ok(version) => {
            let of_revision = planned.revision.as_ref().map(Revision::version);
            planned.version = version.or(of_revision);
        }
        Err(error) => {
            let notice = Notice::VersionUnknown {
                tool: planned.id.clone(),
                error: error.reason,
            };
            resolver.warn([notice]);
        }
    }
    Ok(())
}

/// Fails if a tool that has rounds, and is yet to be built again, already tells of another version.
pub fn refuse_new_versions(
    resolver: &Resolver,
    earlier: &RunState,
    launcher: &mut Launcher,
) -> StageResult {
    for (id, tool) in resolver.suite.tools.iter_enumerated() {
        if !earlier.has_rounds_of(id) || !tells_version_before_build(resolver, id) {
            continue;
        }

        if let Ok(Some(new)) = caught(ask_version(resolver, id, launcher))?
            && let Some(old) = &earlier.plan.tools[id].version
            && *old != new
        {
            let refusal = anyhow!(
                "{} was at version {old} in the bundle's rounds, and is now at {new}. Choose a new \
                 --bundle, or start over with --force.",
                tool.id
            );
            return Err(refusal.into());
        }
    }
    Ok(())
}

/// Whether the tool is still pending, and has a version that is read from its source.
fn tells_version_before_build(resolver: &Resolver, id: ToolId) -> bool {
    let tool = &resolver.suite.tools[id];
    let Some(step) = &tool.version else {
        return false;
    };

    let is_pending = resolver.plan.tools[id].availability.is_pending();
    let needs_build =
        step.command.uses(&Placeholder::Bin) || step.command.uses(&Placeholder::Scratch);
    is_pending && tool.revision.is_none() && !needs_build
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
