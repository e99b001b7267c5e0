//! The suite's resources, with their paths and commands filled in.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::resolver::Resolver;
use crate::bundle::Bundle;
use crate::disk::with_real_parents;
use crate::host::{Subject, TimedCommand, user_state};
use crate::model::{
    Bindings, Placeholder, Resource, ResourceKind, Step, StoredPath, Target, TargetId,
};

/// A resource, or its part on one target.
pub struct PlacedResource {
    /// A name that no other resource of the run has.
    pub name: String,
    pub description: Option<String>,
    pub target: Option<TargetId>,
    pub subject: Subject,
    /// What a restore displaces there is not kept.
    pub discards: bool,
    /// For a state, the step that sets it, with all its values but the state itself.
    restore: Option<(Step, Bindings)>,
}

impl PlacedResource {
    /// The command that sets it to this state. A path has none.
    pub fn restore_command(&self, resolver: &Resolver, state: &str) -> Option<TimedCommand> {
        let (step, values) = self.restore.as_ref()?;
        let values = values.with(Placeholder::State, state);
        Some(timed(resolver, step, &values))
    }
}

/// Every resource of the suite, on every target that can be used.
pub fn all_resources(resolver: &Resolver) -> Vec<PlacedResource> {
    let resources = &resolver.suite.resources;
    let ids: Vec<String> = resources
        .iter()
        .map(|resource| resource.id.clone())
        .collect();
    let targets: Vec<TargetId> = resolver.usable_targets().collect();
    place(resolver, &ids, &targets)
}

/// The resources with these ids, in that order, on these targets.
pub fn place(resolver: &Resolver, ids: &[String], targets: &[TargetId]) -> Vec<PlacedResource> {
    let suite = &resolver.suite;
    let mut placed = Vec::new();
    for id in ids {
        let Some(resource) = suite.resources.iter().find(|resource| resource.id == *id) else {
            continue;
        };
        if !names_target(resource) {
            placed.extend(place_one(resolver, resource, None));
            continue;
        }

        // A resource that some targets name as theirs is not looked for on the others.
        let owns_it = |target: &Target| target.touches.contains(id);
        let is_owned = suite.targets.iter().any(owns_it);
        for target in targets.iter().copied() {
            if !is_owned || resolver.declared_target(target).is_some_and(owns_it) {
                placed.extend(place_one(resolver, resource, Some(target)));
            }
        }
    }
    placed
}

/// Whether each target has its own part of the resource.
fn names_target(resource: &Resource) -> bool {
    let uses = |name: &Placeholder| match &resource.kind {
        ResourceKind::Path(path) => path.uses(name),
        ResourceKind::State { state, restore } => {
            state.command.uses(name) || restore.command.uses(name)
        }
    };
    uses(&Placeholder::Target) || uses(&Placeholder::TargetId)
}

/// A resource on one target or on none. It has no place if it names a value that is missing.
fn place_one(
    resolver: &Resolver,
    resource: &Resource,
    target: Option<TargetId>,
) -> Option<PlacedResource> {
    let values = resolver.values(None, target);
    let (subject, restore) = match &resource.kind {
        ResourceKind::Path(template) => {
            let path = resolver.path(template, &values)?;
            (Subject::Path(StoredPath::of(path)), None)
        }
        ResourceKind::State { state, restore } => {
            if state
                .command
                .placeholders()
                .any(|name| values.get(name).is_none())
            {
                return None;
            }
            let command = timed(resolver, state, &values);
            (Subject::State(command), Some((restore.clone(), values)))
        }
    };

    let name = match target {
        Some(target) => format!("{} on {}", resource.id, resolver.plan.targets[target].id),
        None => resource.id.clone(),
    };
    let is_scratch =
        matches!(&subject, Subject::Path(path) if path.starts_with(resolver.workspace()));
    Some(PlacedResource {
        name,
        description: resource.description.clone(),
        target,
        subject,
        discards: !resource.keep || is_scratch,
        restore,
    })
}

fn timed(resolver: &Resolver, step: &Step, values: &Bindings) -> TimedCommand {
    TimedCommand {
        command: resolver.command(&step.command, &resolver.suite.settings, values),
        timeout: step.time_limit(),
    }
}

/// Fails if a resource holds a folder that a restore must never roll back.
pub fn refuse_dangerous(resolver: &Resolver, bundle: &Bundle) -> Result<()> {
    let guarded = guarded_folders(resolver, bundle);
    for PlacedResource { name, subject, .. } in all_resources(resolver) {
        let Subject::Path(path) = subject else {
            continue;
        };
        let path = real_path(&path);
        let shown = path.display();

        if path.parent().is_none() {
            bail!(
                "the resource `{name}` is the root folder {shown}. Name only what the stages \
                 change."
            );
        }
        for (folder, what) in &guarded {
            if real_path(folder).starts_with(&path) {
                bail!("the resource `{name}` ({shown}) holds {what}.");
            }
        }
    }
    Ok(())
}

/// The folders that no resource may hold, each with the words that end its refusal.
fn guarded_folders(resolver: &Resolver, bundle: &Bundle) -> Vec<(PathBuf, &'static str)> {
    let mut guarded = Vec::new();
    if let Some(home) = std::env::home_dir() {
        guarded.push((home, "your home folder. Name only what the stages change"));
    }
    guarded.push((
        bundle.root().to_owned(),
        "the bundle. Put --bundle elsewhere, or name only what the stages change",
    ));
    if let Ok(state) = user_state::folder() {
        guarded.push((
            state,
            "benchgate's own state. Name only what the stages change",
        ));
    }
    guarded.push((
        resolver.workspace(),
        "the scratch folder. Name only what the stages change",
    ));
    guarded
}

/// A path without links, as far as it exists.
fn real_path(path: &Path) -> PathBuf {
    path.canonicalize()
        .unwrap_or_else(|_| with_real_parents(path))
}
