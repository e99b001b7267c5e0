//! The suite's resources, with their paths and commands filled in.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::resolver::Resolver;
use crate::bundle::Bundle;
use crate::disk::with_real_parents;
use crate::host::{Subject, TimedCommand, user_state};
use crate::model::{Bindings, Placeholder, Resource, ResourceKind, Step, StoredPath, TargetId};

/// A resource, or its part on one target.
pub struct PlacedResource {
    /// Unique among the resources of a run.
    pub name: String,
    pub description: Option<String>,
    pub target: Option<TargetId>,
    pub subject: Subject,
    /// What a restore displaces there is not kept.
    pub discards: bool,
    restore: Option<(Step, Bindings)>,
}

fn names_target(resource: &Resource) -> bool {
    [Placeholder::Target, Placeholder::TargetId]
        .iter()
        .any(|name| match &resource.kind {
            ResourceKind::Path(path) => path.uses(name),
            ResourceKind::State { state, restore } => {
                state.command.uses(name) || restore.command.uses(name)
            }
        })
}

/// The resources with these ids, in that order, on these targets.
pub fn place(resolver: &Resolver, ids: &[String], targets: &[TargetId]) -> Vec<PlacedResource> {
    let mut placed = Vec::new();
    for resource in ids.iter().filter_map(|id| {
        resolver
            .suite
            .resources
            .iter()
            .find(|resource| resource.id == *id)
    }) {
        if !names_target(resource) {
            placed.extend(place_one(resolver, resource, None));
            continue;
        }
        // A resource that some targets name as theirs is not looked for on the others.
        let is_owned = resolver
            .suite
            .targets
            .iter()
            .any(|target| target.touches.contains(&resource.id));
        let has_it = |target: &&TargetId| {
            !is_owned
                || resolver
                    .declared_target(**target)
                    .is_some_and(|own| own.touches.contains(&resource.id))
        };
        placed.extend(
            targets
                .iter()
                .filter(has_it)
                .filter_map(|target| place_one(resolver, resource, Some(*target))),
        );
    }
    placed
}

/// There is none if it names a value that is missing.
fn place_one(
    resolver: &Resolver,
    resource: &Resource,
    target: Option<TargetId>,
) -> Option<PlacedResource> {
    let values = resolver.values(None, target);
    let (subject, restore) = match &resource.kind {
        ResourceKind::Path(path) => (
            Subject::Path(StoredPath::of(resolver.path(path, &values)?)),
            None,
        ),
        ResourceKind::State { state, restore } => {
            state
                .command
                .placeholders()
                .try_for_each(|name| values.get(name).map(drop))?;
            (
                Subject::State(timed(resolver, state, &values)),
                Some((restore.clone(), values)),
            )
        }
    };
    let place = target
        .map(|target| format!(" on {}", resolver.plan.targets[target].id))
        .unwrap_or_default();
    let name = resource.id.clone() + &place;
    let is_scratch =
        matches!(&subject, Subject::Path(path) if path.starts_with(resolver.workspace()));
    let discards = !resource.keep || is_scratch;
    Some(PlacedResource {
        name,
        description: resource.description.clone(),
        target,
        subject,
        discards,
        restore,
    })
}

fn timed(resolver: &Resolver, step: &Step, values: &Bindings) -> TimedCommand {
    let command = resolver.command(&step.command, &resolver.suite.settings, values);
    TimedCommand {
        command,
        timeout: step.time_limit(),
    }
}

impl PlacedResource {
    /// The command that sets it to this state. A path has none.
    pub fn restore_command(&self, resolver: &Resolver, state: &str) -> Option<TimedCommand> {
        self.restore
            .as_ref()
            .map(|(step, values)| timed(resolver, step, &values.with(Placeholder::State, state)))
    }
}

pub fn all_resources(resolver: &Resolver) -> Vec<PlacedResource> {
    let ids = Vec::from_iter(
        resolver
            .suite
            .resources
            .iter()
            .map(|resource| resource.id.clone()),
    );
    place(resolver, &ids, &Vec::from_iter(resolver.usable_targets()))
}

pub fn refuse_dangerous(resolver: &Resolver, bundle: &Bundle) -> Result<()> {
    let real = |path: &Path| {
        path.canonicalize()
            .unwrap_or_else(|_| with_real_parents(path))
    };
    let guarded: [(Option<PathBuf>, &str); 4] = [
        (
            std::env::home_dir(),
            "your home folder. Name only what the stages change",
        ),
        (
            Some(bundle.root().to_owned()),
            "the bundle. Put --bundle elsewhere, or name only what the stages change",
        ),
        (
            user_state::folder().ok(),
            "benchgate's own state. Name only what the stages change",
        ),
        (
            Some(resolver.workspace()),
            "the scratch folder. Name only what the stages change",
        ),
    ];
    for PlacedResource { name, subject, .. } in all_resources(resolver) {
        let Subject::Path(path) = subject else {
            continue;
        };
        let path = real(&path);
        if path.parent().is_none() {
            bail!(
                "the resource `{name}` is the root folder {}. Name only what the stages change.",
                path.display()
            );
        }
        for (folder, what) in &guarded {
            if folder
                .as_deref()
                .is_some_and(|folder| real(folder).starts_with(&path))
            {
                bail!("the resource `{name}` ({}) holds {what}.", path.display());
            }
        }
    }
    Ok(())
}
