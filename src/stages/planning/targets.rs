//! Which targets are measured, and which of them fit into a tool's budget.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

use super::Blueprint;
use crate::host::filesystem_of;
use crate::model::os_text::{path_of, text_of};
use crate::model::plan::{Availability, Plan, PlannedTarget, Request, TargetId, ToolId};
use crate::model::suite::{Pattern, Suite, Target};
use crate::model::template::Template;
use crate::model::text::suggestion;
use crate::model::units::{BYTES, format_value, grouped};
use crate::runners::extract::{find_in_text, parse_number};
use crate::runners::launcher::Launcher;
use crate::stages::error::{OnAbort, StageResult, caught, run_step, timeout_of};
use crate::suite::{line_regex, paths};

pub struct TargetSource {
    /// Its position in the suite, unless the operator gave its path.
    declared: Option<usize>,
    /// Why no tool can use it.
    pub problem: Option<String>,
}

/// `c`, `C:` and `C:\` are the drive `C`.
fn drive_letter(name: &str) -> Option<char> {
    let letter = name.chars().next().filter(|letter| cfg!(windows) && letter.is_ascii_alphabetic())?;
    ["", ":", ":\\", ":/"].contains(&&name[1..]).then(|| letter.to_ascii_uppercase())
}

fn recorded(path: PathBuf) -> String {
    // The names under /dev/disk hold serial numbers.
    let resolved = path.starts_with("/dev/disk").then(|| path.canonicalize().ok()).flatten();
    text_of(resolved.unwrap_or(path))
}

impl Blueprint {
    pub(super) fn choose_targets(&mut self, request: &Request, launcher: &mut Launcher) -> StageResult {
        let suite = self.suite.clone();
        for name in &request.targets {
            self.add_named(name, &path_of(&request.directory), launcher)?;
        }
        if request.targets.is_empty() && suite.targets.is_empty() {
            self.add_target("default".to_owned(), vec![self.folder.clone()], None, launcher)?;
        }
        for fallback in [false, true].into_iter().filter(|_| request.targets.is_empty()) {
            let is_needed = !fallback || self.usable_targets().next().is_none();
            for position in (0..suite.targets.len()).filter(|at| is_needed && suite.targets[*at].fallback == fallback) {
                self.add_declared(position, launcher)?;
            }
        }
        if self.plan.targets.len() > 1 && suite.stages.iter().any(|stage| stage.combine) {
            self.plan.targets.push(PlannedTarget { combined: true, ..PlannedTarget::default() });
            self.target_sources.push(TargetSource { declared: None, problem: None });
            self.recombine();
        }
        Ok(())
    }

    fn add_named(&mut self, name: &str, directory: &Path, launcher: &mut Launcher) -> StageResult {
        let (id, path) = match drive_letter(name) {
            Some(letter) => (letter.to_string(), PathBuf::from(format!("{letter}:\\"))),
            None => (name.to_owned(), paths::resolve(name, directory)),
        };
        let declared = &self.suite.targets;
        let exact = declared.iter().position(|target| target.id == id);
        let alike = declared.iter().position(|target| target.id.eq_ignore_ascii_case(&id) && !path.exists());
        let id = exact.or(alike).map_or(id, |position| declared[position].id.clone());
        if self.plan.targets.iter().any(|target| target.id == id) {
            return Ok(());
        }
        match exact.or(alike) {
            Some(position) => self.add_declared(position, launcher)?,
            None if path.exists() => {
                let id = if path.starts_with("/dev/disk") { recorded(path.clone()) } else { id };
                self.add_target(id, vec![path], None, launcher)?;
            }
            None => return Err(unknown_target(name, &path, declared).into()),
        }
        let problem = self.target_sources.last().and_then(|source| source.problem.as_ref());
        problem.map_or(Ok(()), |problem| Err(anyhow!("the target {name} cannot be used: {problem}").into()))
    }

    fn add_declared(&mut self, position: usize, launcher: &mut Launcher) -> StageResult {
        let target = &self.suite.targets[position];
        let paths = target.paths.iter().map(|path: &Template| paths::resolve(&path.fill(&self.common), &self.folder));
        self.add_target(target.id.clone(), paths.collect(), Some(position), launcher)
    }

    fn add_target(
        &mut self,
        id: String,
        paths: Vec<PathBuf>,
        declared: Option<usize>,
        launcher: &mut Launcher,
    ) -> StageResult {
        let (suite, target) = (self.suite.clone(), self.plan.targets.len());
        let paths = paths.into_iter().map(text_of).collect();
        self.plan.targets.push(PlannedTarget { id, paths, ..PlannedTarget::default() });
        self.target_sources.push(TargetSource { declared, problem: None });
        let mut problem = self.check_target(target).err().map(|problem| problem.to_string());
        for step in self.declared_target(&suite, target).iter().flat_map(|declared| &declared.requires) {
            let command = self.target_command(step, target);
            if let (None, Availability::Unsupported(why)) = (&problem, self.ask(command, timeout_of(step), launcher)?) {
                problem = Some(why);
            }
        }
        self.target_sources[target].problem = problem;
        Ok(())
    }

    fn check_target(&self, target: TargetId) -> Result<()> {
        let suite = &self.suite;
        let may_be_made = self.declared_target(suite, target).is_some_and(|declared| !declared.setup.is_empty())
            || suite.stages.iter().any(|stage| !stage.setup.is_empty())
            || suite.tools.iter().any(|tool| !tool.build.is_empty());
        for path in self.plan.targets[target].paths.iter().map(|path| path_of(path)) {
            if !path.exists() && !may_be_made && !path.starts_with(self.workspace()) {
                bail!("{} does not exist. Create it, or name another with --targets.", path.display());
            }
            if let Some((wanted, found)) =
                suite.host.filesystem.as_ref().and_then(|name| Some((name, filesystem_of(&path)?)))
                && !found.eq_ignore_ascii_case(wanted)
            {
                bail!("{} is on {found}, and the suite needs {wanted}. Name another with --targets.", path.display());
            }
        }
        Ok(())
    }

    pub fn declared_target<'a>(&self, suite: &'a Suite, target: TargetId) -> Option<&'a Target> {
        self.target_sources[target].declared.map(|position| &suite.targets[position])
    }

    pub fn missing_path(&self, target: TargetId) -> Option<&String> {
        self.plan.targets[target].paths.iter().find(|path| !path_of(path).exists())
    }

    /// The single targets that some tool may be able to use.
    pub(super) fn usable_targets(&self) -> impl Iterator<Item = TargetId> {
        let is_usable = |target: &TargetId| self.target_sources[*target].problem.is_none();
        (0..self.plan.targets.len()).filter(|target| !self.plan.targets[*target].combined).filter(is_usable)
    }

    /// The target itself, or for the combined one, those that every budget admits.
    pub fn members_of(&self, target: TargetId) -> Vec<TargetId> {
        let fits_all = |target: &TargetId| self.budgeted_tools().all(|tool| self.is_open_to(tool, *target));
        if self.plan.targets[target].combined { self.usable_targets().filter(fits_all).collect() } else { vec![target] }
    }

    fn recombine(&mut self) {
        let Some(combined) = self.plan.targets.iter().position(|target| target.combined) else { return };
        let members = Vec::from_iter(self.members_of(combined).into_iter().map(|member| &self.plan.targets[member]));
        let id = match members.len() {
            0 | 1 => "all together".to_owned(),
            _ => Vec::from_iter(members.iter().map(|member| member.id.as_str())).join(","),
        };
        self.plan.targets[combined] = PlannedTarget {
            id,
            paths: members.iter().flat_map(|member| member.paths.clone()).collect(),
            records: members.iter().map(|member| member.records).sum(),
            combined: true,
        };
    }

    fn budgeted_tools(&self) -> impl Iterator<Item = ToolId> {
        let is_here = |tool: &ToolId| !self.plan.tools[*tool].availability.is_unsupported();
        (0..self.plan.tools.len()).filter(|tool| self.suite.tools[*tool].budget.is_some()).filter(is_here)
    }

    /// Whether a budget waits for the size of a target.
    pub fn lacks_sizes(&self) -> bool {
        self.budgeted_tools().next().is_some()
            && self.usable_targets().any(|target| self.plan.targets[target].records.is_none())
    }

    /// Counts the records of each target whose size a budget needs and nobody knows yet.
    pub fn count_records(&mut self, launcher: &mut Launcher) -> StageResult {
        let suite = self.suite.clone();
        let unknown = self.usable_targets().filter(|target| self.plan.targets[*target].records.is_none());
        let unknown = Vec::from_iter(unknown.filter(|_| self.lacks_sizes()));
        for (probe, target) in suite.records.iter().flat_map(|probe| unknown.iter().map(move |target| (probe, *target)))
        {
            let values = self.values(None, Some(target));
            let command = self.command(&probe.step.command, &suite.settings, &values);
            let outcome = caught(run_step(launcher, "records", &command, timeout_of(&probe.step), OnAbort::Stop))?;
            let pattern = line_regex(&probe.regex.fill_with(&values, regex::escape)).ok().map(Pattern::Regex);
            let found =
                outcome.ok().zip(pattern).and_then(|(outcome, pattern)| find_in_text(&pattern, &outcome.stdout));
            self.plan.targets[target].records =
                found.and_then(|text| parse_number(&text).ok()).map(|count| count as u64);
        }
        self.recombine();
        Ok(())
    }

    /// Sizes creep, and a target that came or went would not compare with the earlier rounds.
    pub(super) fn keep_sizes(&mut self, earlier: &Plan) {
        self.plan.targets.iter_mut().zip(&earlier.targets).for_each(|(new, old)| new.records = old.records);
    }

    pub(super) fn is_open_to(&self, tool: ToolId, target: TargetId) -> bool {
        !self.unsupported_pairs.contains(&(tool, target)) && self.over_budget(tool, target).is_none()
    }

    /// Targets are admitted in order while they fit. One that does not is passed over, and later ones are still tried.
    pub(super) fn over_budget(&self, tool: ToolId, wanted: TargetId) -> Option<String> {
        let budget = self.suite.tools[tool].budget?;
        let mut left = budget.memory;
        for target in self.usable_targets().filter(|target| !self.unsupported_pairs.contains(&(tool, *target))) {
            let records = self.plan.targets[target].records.unwrap_or(0);
            let needed = records.saturating_mul(budget.per_record);
            match left.checked_sub(needed) {
                Some(rest) => left = rest,
                None if target == wanted => {
                    let [needed, left, whole] =
                        [needed, left, budget.memory].map(|bytes| format_value(bytes as f64, BYTES));
                    let records = grouped(records as f64);
                    return Some(format!(
                        "over budget: its {records} records need {needed}, and {left} of {whole} is left"
                    ));
                }
                None => {}
            }
        }
        None
    }
}

fn unknown_target(name: &str, path: &Path, declared: &[Target]) -> anyhow::Error {
    let advice = match declared {
        [] => "Name a file or folder that exists.".to_owned(),
        _ => suggestion(name, declared.iter().map(|target| target.id.as_str())),
    };
    anyhow!("--targets: `{name}` is no target of the suite, and {} does not exist. {advice}", path.display())
}
