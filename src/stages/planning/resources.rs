//! The suite's resources, with their paths and commands filled in.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Blueprint;
use crate::bundle::Bundle;
use crate::host::fingerprint::{Subject, TimedCommand};
use crate::host::{tree, user_state};
use crate::model::os_text::StoredPath;
use crate::model::plan::TargetId;
use crate::model::suite::{Resource, ResourceKind, Step};
use crate::model::template::{Bindings, Placeholder};
use crate::stages::error::timeout_of;

/// A resource, or its part on one target.
pub struct PlacedResource {
    /// Unique among the resources of a run.
    pub name: String,
    pub description: Option<String>,
    pub target: Option<TargetId>,
    pub subject: Subject,
    restore: Option<(Step, Bindings)>,
}

fn names_target(resource: &Resource) -> bool {
    [Placeholder::Target, Placeholder::TargetId].iter().any(|name| match &resource.kind {
        ResourceKind::Path(path) => path.uses(name),
        ResourceKind::State { state, restore } => state.command.uses(name) || restore.command.uses(name),
    })
}

impl Blueprint {
    /// The resources with these ids, in that order, on these targets.
    pub fn place(&self, ids: &[String], targets: &[TargetId]) -> Vec<PlacedResource> {
        let mut placed = Vec::new();
        for resource in ids.iter().filter_map(|id| self.suite.resources.iter().find(|resource| resource.id == *id)) {
            if !names_target(resource) {
                placed.extend(self.place_one(resource, None));
                continue;
            }
            // A resource that some targets name as theirs is not looked for on the others.
            let is_owned = self.suite.targets.iter().any(|target| target.touches.contains(&resource.id));
            let has_it = |target: &&TargetId| {
                !is_owned
                    || self.declared_target(&self.suite, **target).is_some_and(|own| own.touches.contains(&resource.id))
            };
            placed.extend(targets.iter().filter(has_it).filter_map(|target| self.place_one(resource, Some(*target))));
        }
        placed
    }

    /// There is none if it names a value that is missing.
    fn place_one(&self, resource: &Resource, target: Option<TargetId>) -> Option<PlacedResource> {
        let values = self.values(None, target);
        let (subject, restore) = match &resource.kind {
            ResourceKind::Path(path) => (Subject::Path(StoredPath::of(self.path(path, &values)?)), None),
            ResourceKind::State { state, restore } => {
                state.command.placeholders().try_for_each(|name| values.get(name).map(drop))?;
                (Subject::State(self.timed(state, &values)), Some((restore.clone(), values)))
            }
        };
        let place = target.map(|target| format!(" on {}", self.plan.targets[target].id)).unwrap_or_default();
        Some(PlacedResource {
            name: resource.id.clone() + &place,
            description: resource.description.clone(),
            target,
            subject,
            restore,
        })
    }

    fn timed(&self, step: &Step, values: &Bindings) -> TimedCommand {
        TimedCommand { command: self.command(&step.command, &self.suite.settings, values), timeout: timeout_of(step) }
    }

    /// The command that sets a resource to this state. A path has none.
    pub fn restore_command(&self, placed: &PlacedResource, state: &str) -> Option<TimedCommand> {
        placed.restore.as_ref().map(|(step, values)| self.timed(step, &values.with(Placeholder::State, state)))
    }

    pub fn all_resources(&self) -> Vec<PlacedResource> {
        let ids = Vec::from_iter(self.suite.resources.iter().map(|resource| resource.id.clone()));
        self.place(&ids, &Vec::from_iter(self.usable_targets()))
    }

    pub(super) fn refuse_dangerous_resources(&self, bundle: &Bundle) -> Result<()> {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| tree::with_real_parents(path));
        let guarded: [(Option<PathBuf>, &str); 4] = [
            (std::env::home_dir(), "your home folder. Name only what the stages change"),
            (Some(bundle.root().to_owned()), "the bundle. Put --bundle elsewhere, or name only what the stages change"),
            (user_state::folder().ok(), "benchgate's own state. Name only what the stages change"),
            (Some(self.workspace()), "the scratch folder. Name only what the stages change"),
        ];
        for PlacedResource { name, subject, .. } in self.all_resources() {
            let Subject::Path(path) = subject else { continue };
            let path = real(&path);
            if path.parent().is_none() {
                bail!("the resource `{name}` is the root folder {}. Name only what the stages change.", path.display());
            }
            for (folder, what) in &guarded {
                if folder.as_deref().is_some_and(|folder| real(folder).starts_with(&path)) {
                    bail!("the resource `{name}` ({}) holds {what}.", path.display());
                }
            }
        }
        Ok(())
    }
}
