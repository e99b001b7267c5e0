//! What the plan of a resumed run takes over from the earlier sessions, and the refusal of one
//! whose rounds would not compare with theirs.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::once;

use anyhow::{Result, bail};

use super::identity::{self, CELLS_KEY, binary_key, variable_key};
use super::method::SEPARATOR;
use super::resolver::Resolver;
use super::{programs, versions};
use crate::model::{
    Plan, RunState, Secrets, at_most, clip, is_named_like_a_secret, sha256_of, trace_of_variable,
};
use crate::runners::Launcher;
use crate::stages::error::StageResult;

/// A refusal lists this many differences at most.
const MOST_DIFFERENCES: usize = 12;

/// Gives the plan its identity, and fails if anything has changed that shapes the numbers.
pub fn go_on_from(
    resolver: &mut Resolver,
    earlier: &RunState,
    launcher: &mut Launcher,
) -> StageResult {
    resolver.plan_mut().commit.clone_from(&earlier.plan.commit);
    keep_binaries(resolver.plan_mut(), &earlier.plan);
    resolver.plan_mut().identity = identity::of(resolver);

    refuse_other_identity(&earlier.plan, resolver)?;
    programs::refuse_changes(resolver, earlier)?;
    versions::refuse_new_versions(resolver, earlier, launcher)?;

    // Sizes creep, and a target that came or went would not compare with the earlier rounds.
    let targets = resolver.plan_mut().targets.iter_mut();
    for (new, old) in targets.zip(&earlier.plan.targets) {
        new.records = old.records;
    }
    Ok(())
}

/// Fails if a secret that was typed as part of the earlier request now has another value.
pub fn refuse_changed_secrets(earlier: &RunState, secrets: &Secrets) -> Result<()> {
    if let Some(name) = earlier.request.traces.changed_in(secrets) {
        bail!(
            "the variable {name} has another value, and its old one was part of what you typed, so \
             the rounds would not compare. Set it as it was, choose a new --bundle, or start over \
             with --force."
        );
    }
    Ok(())
}

/// What an earlier session settled about a cell stands, so that its group stays whole. With `redo`
/// it stands only for a cell that has rounds.
pub fn keep_answers(plan: &mut Plan, earlier: &RunState, redo: bool) {
    let earlier_cells = earlier.plan.cells.iter().zip(&earlier.cells);
    for (new, (old, measured)) in plan.cells.iter_mut().zip(earlier_cells) {
        let is_overruled = redo && measured.rounds() == 0;
        if !old.availability.is_pending() && !is_overruled {
            new.availability = old.availability.clone();
        }
    }
}

/// A tool that is yet to be made or fetched again is taken to be the same, until that shows
/// otherwise.
fn keep_binaries(plan: &mut Plan, earlier: &Plan) {
    for tool in &mut plan.tools {
        let is_unhashed = tool.path.is_some() && tool.sha256.is_none();
        if (tool.availability.is_pending() || is_unhashed)
            && let Some(old) = earlier.tools.iter().find(|old| old.id == tool.id)
        {
            tool.sha256.clone_from(&old.sha256);
            tool.version.clone_from(&old.version);
        }
    }
}

fn refuse_other_identity(earlier: &Plan, resolver: &Resolver) -> Result<()> {
    let identities = Identities::of(earlier, resolver);
    let keys: BTreeSet<&String> = earlier
        .identity
        .keys()
        .chain(resolver.plan.identity.keys())
        .collect();

    let differences = keys
        .into_iter()
        .filter_map(|key| identities.difference(key));
    let differences = at_most(MOST_DIFFERENCES, differences, |more| {
        format!("and {more} more")
    });
    if !differences.is_empty() {
        bail!(
            "this is not the plan that the bundle began with, so its rounds would not \
             compare:\n  {}\nUndo the change, choose a new --bundle, or start over with --force.",
            differences.join("\n  ")
        );
    }
    Ok(())
}

/// The earlier plan and the new one, to be compared entry by entry.
struct Identities<'a> {
    earlier: &'a Plan,
    resolver: &'a Resolver,
    /// The name of each variable that the suite uses, by the key of its entry.
    variables: BTreeMap<String, &'a String>,
}

impl<'a> Identities<'a> {
    fn of(earlier: &'a Plan, resolver: &'a Resolver) -> Self {
        let names = resolver.suite.env_names.iter();
        Self {
            earlier,
            resolver,
            variables: names.map(|name| (variable_key(name), name)).collect(),
        }
    }

    /// How the entry with this key has changed, if that matters.
    fn difference(&self, key: &str) -> Option<String> {
        let old = self.earlier.identity.get(key);
        let new = self.resolver.plan.identity.get(key);
        if old == new {
            return None;
        }
        if let Some(old) = old
            && let Some(name) = self.variables.get(key)
        {
            return self.change_of_variable(name, old);
        }

        // The journal has the entry without its secrets.
        let new = new.map(|new| self.resolver.secrets.scrub(new));
        if old.map(String::as_str) == new.as_deref() {
            return None;
        }
        if key == CELLS_KEY {
            return Some(format!(
                "{CELLS_KEY} differs: its stages, cases, parameters, targets or tools"
            ));
        }

        match (old, new) {
            (Some(old), Some(new)) => Some(format!("{key} {}", first_change(old, &new))),
            (Some(_), None) => Some(format!("{key} is gone")),
            // A tool that had no binary then has no rounds that a new one could spoil.
            (None, _) if self.is_binary_of_earlier_tool(key) => None,
            (None, _) => Some(format!("{key} is new")),
        }
    }

    fn is_binary_of_earlier_tool(&self, key: &str) -> bool {
        let mut tools = self.earlier.tools.iter();
        tools.any(|tool| binary_key(&tool.id) == key)
    }

    /// How a variable differs from the one that left this trace. One that was not set left none.
    fn change_of_variable(&self, name: &str, old_trace: &str) -> Option<String> {
        let advice = "The bundle does not keep its value, so set it as it was";
        let was_set = !old_trace.is_empty();

        let Some(value) = self.resolver.variables.get(name) else {
            if was_set {
                return Some(format!("the variable {name} is not set. {advice}"));
            }
            return None;
        };
        if !was_set {
            return Some(format!("the variable {name} was not set"));
        }

        // A bundle of an earlier release has the plain hash of every variable.
        if is_named_like_a_secret(name)
            || old_trace == trace_of_variable(name, value)
            || old_trace == sha256_of(value)
        {
            return None;
        }
        Some(format!("the variable {name} has another value. {advice}"))
    }
}

/// The first part in which two texts differ. A text that has ended has an empty part there.
fn first_change(old: &str, new: &str) -> String {
    let old_parts = old.split(SEPARATOR).chain(once(""));
    let new_parts = new.split(SEPARATOR).chain(once(""));
    let differing = old_parts.zip(new_parts).find(|(old, new)| old != new);

    let (old, new) = differing.unwrap_or((old, new));
    format!("was `{}`, and is now `{}`", clip(old, 70), clip(new, 70))
}
