//! Which targets are measured, and how large they are.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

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

/// `c`, `C:` and `C:\` are the drive `C`.
fn drive_letter(name: &str) -> Option<char> {
    let letter = name
        .chars()
        .next()
        .filter(|letter| cfg!(windows) && letter.is_ascii_alphabetic())?;
    ["", ":", ":\\", ":/"]
        .contains(&&name[1..])
        .then(|| letter.to_ascii_uppercase())
}

fn recorded(path: PathBuf) -> String {
    // The names under /dev/disk hold serial numbers.
    let resolved = path
        .starts_with("/dev/disk")
        .then(|| path.canonicalize().ok())
        .flatten();
    text_of(resolved.unwrap_or(path))
}

pub fn choose(resolver: &mut Resolver, request: &Request, prober: &mut Prober) -> StageResult {
    let suite = resolver.suite.clone();
    for name in &request.targets {
        add_named(resolver, name, &path_of(&request.directory), prober)?;
    }
    if request.targets.is_empty() && suite.targets.is_empty() {
        add(
            resolver,
            DEFAULT_TARGET.to_owned(),
            vec![resolver.folder.clone()],
            None,
            prober,
        )?;
    }
    for fallback in [false, true]
        .into_iter()
        .filter(|_| request.targets.is_empty())
    {
        let is_needed = !fallback || resolver.usable_targets().next().is_none();
        for position in (0..suite.targets.len())
            .filter(|at| is_needed && suite.targets[*at].fallback == fallback)
        {
            add_declared(resolver, position, prober)?;
        }
    }
    if resolver.plan.targets.len() > 1 && suite.stages.iter().any(|stage| stage.combine) {
        resolver.plan_mut().targets.push(PlannedTarget {
            combined: true,
            ..PlannedTarget::default()
        });
        resolver.target_sources.push(TargetSource::default());
        recombine(resolver);
    }
    Ok(())
}

fn add_named(
    resolver: &mut Resolver,
    name: &str,
    directory: &Path,
    prober: &mut Prober,
) -> StageResult {
    let (id, path) = match drive_letter(name) {
        Some(letter) => (letter.to_string(), PathBuf::from(format!("{letter}:\\"))),
        None => (name.to_owned(), paths::resolve(name, directory)),
    };
    let declared = &resolver.suite.targets;
    let exact = declared.iter().position(|target| target.id == id);
    let alike = declared
        .iter()
        .position(|target| target.id.eq_ignore_ascii_case(&id) && !path.exists());
    let id = exact
        .or(alike)
        .map_or(id, |position| declared[position].id.clone());
    if resolver.plan.targets.iter().any(|target| target.id == id) {
        return Ok(());
    }
    match exact.or(alike) {
        Some(position) => add_declared(resolver, position, prober)?,
        None if path.exists() => {
            let id = if path.starts_with("/dev/disk") {
                recorded(path.clone())
            } else {
                id
            };
            add(resolver, id, vec![path], None, prober)?;
        }
        None => return Err(unknown_target(name, &path, declared).into()),
    }
    let problem = resolver
        .target_sources
        .last()
        .and_then(|source| source.problem.as_ref());
    problem.map_or(Ok(()), |problem| {
        Err(anyhow!("the target {name} cannot be used: {problem}").into())
    })
}

fn add_declared(resolver: &mut Resolver, position: usize, prober: &mut Prober) -> StageResult {
    let target = &resolver.suite.targets[position];
    let paths = target
        .paths
        .iter()
        .map(|path| paths::resolve(&path.fill(&resolver.common), &resolver.folder));
    add(
        resolver,
        target.id.clone(),
        paths.collect(),
        Some(position),
        prober,
    )
}

fn add(
    resolver: &mut Resolver,
    id: String,
    paths: Vec<PathBuf>,
    declared: Option<usize>,
    prober: &mut Prober,
) -> StageResult {
    let paths = paths.into_iter().map(text_of).collect();
    resolver.plan_mut().targets.push(PlannedTarget {
        id,
        paths,
        ..PlannedTarget::default()
    });
    let target = resolver.target_sources.push_and_get_key(TargetSource {
        declared,
        problem: None,
    });
    let mut problem = check(resolver, target)
        .err()
        .map(|problem| problem.to_string());
    for step in resolver
        .declared_target(target)
        .iter()
        .flat_map(|declared| &declared.requires)
    {
        if let Availability::Unsupported(why) =
            prober.ask(step, resolver.target_command(step, target))?
        {
            problem.get_or_insert(why);
        }
    }
    resolver.target_sources[target].problem = problem;
    Ok(())
}

fn check(resolver: &Resolver, target: TargetId) -> Result<()> {
    let suite = &resolver.suite;
    let may_be_made = resolver
        .declared_target(target)
        .is_some_and(|declared| !declared.setup.is_empty())
        || suite.stages.iter().any(|stage| !stage.setup.is_empty())
        || suite.tools.iter().any(|tool| !tool.build.is_empty());
    for path in resolver.plan.targets[target]
        .paths
        .iter()
        .map(|path| path_of(path))
    {
        if !path.exists() && !may_be_made && !path.starts_with(resolver.workspace()) {
            bail!(
                "{} does not exist. Create it, or name another with --targets.",
                path.display()
            );
        }
        if let Some(wanted) = &suite.host.filesystem
            && let Some(found) =
                filesystem_of(&path).filter(|found| !found.eq_ignore_ascii_case(wanted))
        {
            bail!(
                "{} is on {found}, and the suite needs {wanted}. Name another with --targets.",
                path.display()
            );
        }
    }
    Ok(())
}

fn recombine(resolver: &mut Resolver) {
    let targets = &resolver.plan.targets;
    let Some(combined) = targets.position(|target| target.combined) else {
        return;
    };
    let members = Vec::from_iter(
        resolver
            .members_of(combined)
            .into_iter()
            .map(|member| &targets[member]),
    );
    let id = match members.len() {
        0 | 1 => "all together".to_owned(),
        _ => Vec::from_iter(members.iter().map(|member| member.id.as_str())).join(","),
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
    let unknown = resolver
        .usable_targets()
        .filter(|target| resolver.plan.targets[*target].records.is_none());
    for target in Vec::from_iter(unknown.filter(|_| resolver.lacks_sizes())) {
        let Some(probe) = &resolver.suite.records else {
            break;
        };
        let command = resolver.target_command(&probe.step, target);
        let outcome = caught(run_step(
            launcher,
            "records",
            &command,
            probe.step.time_limit(),
            OnAbort::Stop,
        ))?;
        let regex = line_regex(
            &probe
                .regex
                .fill_with(&resolver.values(None, Some(target)), regex::escape),
        );
        let found = outcome
            .ok()
            .zip(regex.ok())
            .and_then(|(it, regex)| find_in_text(&Pattern::Regex(regex), &it.stdout));
        let records = found.and_then(|found| parse_number(&found.text).ok());
        resolver.plan_mut().targets[target].records = records.map(|count| count as u64);
    }
    recombine(resolver);
    Ok(())
}

fn unknown_target(name: &str, path: &Path, declared: &[Target]) -> anyhow::Error {
    let advice = match declared {
        [] => "Name a file or folder that exists.".to_owned(),
        _ => suggestion(name, declared.iter().map(|target| target.id.as_str())),
    };
    anyhow!(
        "--targets: `{name}` is no target of the suite, and {} does not exist. {advice}",
        path.display()
    )
}
