//! Which targets are measured, and how large they are.

use std::path::{Path, PathBuf};

use anyhow::anyhow;

use super::prober::Prober;
use super::resolver::{Resolver, TargetSource};
use crate::host::filesystem_of;
use crate::model::{
    Availability, DEFAULT_TARGET, Pattern, PlannedTarget, Request, Target, TargetId, path_of,
    suggestion, text_of,
};
use crate::runners::{Launcher, find_in_text, parse_number};
use crate::stages::error::{OnAbort, StageResult, caught, run_step};
use crate::suite::{line_regex, paths};

/// Why no tool can use one of a target's paths.
#[derive(Debug, thiserror::Error)]
enum UnfitPath {
    #[error("{} does not exist. Create it, or name another with --targets.", path.display())]
    Missing { path: PathBuf },
    #[error(
        "{} is on {found}, and the suite needs {wanted}. Name another with --targets.",
        path.display()
    )]
    OtherFilesystem {
        path: PathBuf,
        found: String,
        wanted: String,
    },
}

/// Gives the plan the targets that the operator names, or else those of the suite.
pub fn choose(resolver: &mut Resolver, request: &Request, prober: &mut Prober) -> StageResult {
    if !request.targets.is_empty() {
        for name in &request.targets {
            add_named(resolver, name, &path_of(&request.directory), prober)?;
        }
    } else if resolver.suite.targets.is_empty() {
        let paths = vec![resolver.folder.clone()];
        add(resolver, DEFAULT_TARGET.to_owned(), paths, None, prober)?;
    } else {
        add_all_declared(resolver, prober)?;
    }

    let is_combined = resolver.suite.stages.iter().any(|stage| stage.combine);
    if is_combined && resolver.plan.targets.len() > 1 {
        resolver.plan_mut().targets.push(PlannedTarget {
            combined: true,
            ..PlannedTarget::default()
        });
        resolver.target_sources.push(TargetSource::default());
        recombine(resolver);
    }
    Ok(())
}

/// Adds the suite's targets. Its fallbacks join only if none of the others can be used.
fn add_all_declared(resolver: &mut Resolver, prober: &mut Prober) -> StageResult {
    let declared = &resolver.suite.targets;
    let (fallbacks, others): (Vec<usize>, Vec<usize>) =
        (0..declared.len()).partition(|position| declared[*position].fallback);

    for position in others {
        add_declared(resolver, position, prober)?;
    }
    if resolver.usable_targets().next().is_none() {
        for position in fallbacks {
            add_declared(resolver, position, prober)?;
        }
    }
    Ok(())
}

/// Adds a target that the operator names by its id or its path, and fails if it cannot be used.
fn add_named(
    resolver: &mut Resolver,
    name: &str,
    directory: &Path,
    prober: &mut Prober,
) -> StageResult {
    let (mut id, path) = match drive_letter(name) {
        Some(letter) => (letter.to_string(), PathBuf::from(format!("{letter}:\\"))),
        None => (name.to_owned(), paths::resolve(name, directory)),
    };

    let declared = &resolver.suite.targets;
    let position = position_among(declared, &id, &path);
    if let Some(position) = position {
        id.clone_from(&declared[position].id);
    }
    if resolver.plan.targets.iter().any(|target| target.id == id) {
        return Ok(());
    }

    let target = match position {
        Some(position) => add_declared(resolver, position, prober)?,
        None if path.exists() => add(resolver, recorded_id(id, &path), vec![path], None, prober)?,
        None => return Err(unknown_target(name, &path, declared).into()),
    };
    if let Some(problem) = &resolver.target_sources[target].problem {
        return Err(anyhow!("the target {name} cannot be used: {problem}").into());
    }
    Ok(())
}

/// On Windows, `c`, `C:` and `C:\` are the drive `C`.
fn drive_letter(name: &str) -> Option<char> {
    let letter = name.chars().next()?;
    if !cfg!(windows) || !letter.is_ascii_alphabetic() {
        return None;
    }
    if !matches!(&name[1..], "" | ":" | ":\\" | ":/") {
        return None;
    }
    Some(letter.to_ascii_uppercase())
}

/// The position of the target with this id. Letter case counts only where the name is also a path.
fn position_among(declared: &[Target], id: &str, path: &Path) -> Option<usize> {
    if let Some(exact) = declared.iter().position(|target| target.id == id) {
        return Some(exact);
    }
    if path.exists() {
        return None;
    }
    declared
        .iter()
        .position(|target| target.id.eq_ignore_ascii_case(id))
}

/// The id of a target that is given by its path. The names under /dev/disk hold serial numbers, so
/// such a target is called after the device that it leads to.
fn recorded_id(typed: String, path: &Path) -> String {
    if !path.starts_with("/dev/disk") {
        return typed;
    }
    match path.canonicalize() {
        Ok(device) => text_of(device),
        Err(_) => text_of(path),
    }
}

fn unknown_target(name: &str, path: &Path, declared: &[Target]) -> anyhow::Error {
    let advice = if declared.is_empty() {
        "Name a file or folder that exists.".to_owned()
    } else {
        suggestion(name, declared.iter().map(|target| target.id.as_str()))
    };
    let path = path.display();
    anyhow!("--targets: `{name}` is no target of the suite, and {path} does not exist. {advice}")
}

fn add_declared(
    resolver: &mut Resolver,
    position: usize,
    prober: &mut Prober,
) -> StageResult<TargetId> {
    let target = &resolver.suite.targets[position];
    let paths = target
        .paths
        .iter()
        .map(|path| paths::resolve(&path.fill(&resolver.common), &resolver.folder))
        .collect();
    add(resolver, target.id.clone(), paths, Some(position), prober)
}

/// Adds a single target, and notes the first reason why no tool can use it. All its probes run.
fn add(
    resolver: &mut Resolver,
    id: String,
    paths: Vec<PathBuf>,
    declared: Option<usize>,
    prober: &mut Prober,
) -> StageResult<TargetId> {
    resolver.plan_mut().targets.push(PlannedTarget {
        id,
        paths: paths.into_iter().map(text_of).collect(),
        ..PlannedTarget::default()
    });
    let target = resolver.target_sources.push_and_get_key(TargetSource {
        declared,
        problem: None,
    });

    let mut problem = check_paths(resolver, target)
        .err()
        .map(|unfit| unfit.to_string());
    if let Some(declared) = resolver.declared_target(target) {
        for step in &declared.requires {
            let command = resolver.target_command(step, target);
            if let Availability::Unsupported(why) = prober.ask(step, command)? {
                problem.get_or_insert(why);
            }
        }
    }
    resolver.target_sources[target].problem = problem;
    Ok(target)
}

fn check_paths(resolver: &Resolver, target: TargetId) -> Result<(), UnfitPath> {
    let may_be_made = may_be_made(resolver, target);
    for path in &resolver.plan.targets[target].paths {
        let path = path_of(path);
        if !path.exists() && !may_be_made && !path.starts_with(resolver.workspace()) {
            return Err(UnfitPath::Missing { path });
        }

        if let Some(wanted) = &resolver.suite.host.filesystem
            && let Some(found) = filesystem_of(&path)
            && !found.eq_ignore_ascii_case(wanted)
        {
            let wanted = wanted.clone();
            return Err(UnfitPath::OtherFilesystem {
                path,
                found,
                wanted,
            });
        }
    }
    Ok(())
}

/// Whether the suite has a step that might make the target.
fn may_be_made(resolver: &Resolver, target: TargetId) -> bool {
    let suite = &resolver.suite;
    let declared = resolver.declared_target(target);
    declared.is_some_and(|declared| !declared.setup.is_empty())
        || suite.stages.iter().any(|stage| !stage.setup.is_empty())
        || suite.tools.iter().any(|tool| !tool.build.is_empty())
}

/// Makes the combined target, if there is one, of the members that it has now.
fn recombine(resolver: &mut Resolver) {
    let targets = &resolver.plan.targets;
    let Some(combined) = targets.position(|target| target.combined) else {
        return;
    };
    let members: Vec<&PlannedTarget> = resolver
        .members_of(combined)
        .into_iter()
        .map(|member| &targets[member])
        .collect();

    let ids: Vec<&str> = members.iter().map(|member| member.id.as_str()).collect();
    let id = if ids.len() < 2 {
        "all together".to_owned()
    } else {
        ids.join(",")
    };
    resolver.plan_mut().targets[combined] = PlannedTarget {
        id,
        paths: members
            .iter()
            .flat_map(|member| member.paths.clone())
            .collect(),
        records: members.iter().map(|member| member.records).sum(),
        combined: true,
    };
}

/// Counts the records of each target whose size a budget needs and nobody knows yet.
pub fn count_records(resolver: &mut Resolver, launcher: &mut Launcher) -> StageResult {
    if resolver.lacks_sizes() {
        let uncounted: Vec<TargetId> = resolver
            .usable_targets()
            .filter(|target| resolver.plan.targets[*target].records.is_none())
            .collect();
        for target in uncounted {
            let records = records_in(resolver, target, launcher)?;
            resolver.plan_mut().targets[target].records = records;
        }
    }

    recombine(resolver);
    Ok(())
}

/// How many records the suite's step finds in a target. A step that fails leaves that unknown.
fn records_in(
    resolver: &Resolver,
    target: TargetId,
    launcher: &mut Launcher,
) -> StageResult<Option<u64>> {
    let Some(counting) = &resolver.suite.records else {
        return Ok(None);
    };

    let command = resolver.target_command(&counting.step, target);
    let timeout = counting.step.time_limit();
    let attempt = run_step(launcher, "records", &command, timeout, OnAbort::Stop);
    let Ok(outcome) = caught(attempt)? else {
        return Ok(None);
    };

    let values = resolver.values(None, Some(target));
    let pattern = counting.regex.fill_with(&values, regex::escape);
    Ok(count_in(&outcome.stdout, &pattern))
}

fn count_in(output: &str, pattern: &str) -> Option<u64> {
    let regex = line_regex(pattern).ok()?;
    let found = find_in_text(&Pattern::Regex(regex), output)?;
    let count = parse_number(&found.text).ok()?;
    Some(count as u64)
}
