//! Builds and hooks that bring the work tree's dependencies into a copy by themselves, as
//! `ln -s {root}/node_modules .` does.
//!
//! The work tree's would lead back to its code, and the side's own would be in the way. So the
//! side is lent them beside its copy, and the command takes them from there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::named_paths::NamedBy;
use super::resolver::Resolver;
use super::source::CellSource;
use crate::languages::{self, Place};
use crate::model::{Mention, Usage};

/// Tells each copy what its commands fetch, and shows those to the languages.
pub fn note(resolver: &mut Resolver) {
    let mut fetched = BTreeSet::new();
    for cell in resolver.plan.cells.keys() {
        let source = CellSource::of(resolver, cell);
        let Some(copy) = resolver.copies.get(&source.tool) else {
            continue;
        };
        for own in source.all_commands() {
            languages::note_command(&copy.place(), &own.command);
            if own.by != NamedBy::Timed {
                fetched.extend(fetched_by(&own.mentions(), &copy.place()));
            }
        }
    }
    if fetched.is_empty() {
        return;
    }

    for copy in resolver.copies.values_mut() {
        let within =
            |path: &PathBuf| Some(path.strip_prefix(&copy.repository.root).ok()?.to_owned());
        let ways = fetched.iter().filter_map(within).collect();
        copy.work_tree = Arc::new(copy.work_tree.with_fetched(ways));
    }
}

/// What one command links or copies, of the things that every copy is lent.
fn fetched_by(mentions: &[Mention], place: &Place) -> Vec<PathBuf> {
    let mut fetched = Vec::new();
    let mut program = Path::new("");
    for Mention { path, usage, .. } in mentions {
        if *usage == Usage::Program {
            program = path;
            continue;
        }
        // A file can be copied over the side's own without harm.
        let is_copied = path.is_dir() && (program.ends_with("cp") || program.ends_with("rsync"));
        let is_lent = |way| languages::is_lent(place, way);
        if (is_copied || program.ends_with("ln"))
            && path.strip_prefix(place.root()).is_ok_and(is_lent)
        {
            fetched.push(path.clone());
        }
    }
    fetched
}
