//! Decides what a restore does to each entry. It touches nothing.

use std::collections::HashSet;
use std::path::Path;

use crate::host::inventory::{self, Inventory};
use crate::host::item::{Content, Item};

/// What a restore does for one saved entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// It is as it was saved, or must not be touched.
    Leave,
    SetAttributes,
    /// The saved file itself gets its bytes back. That keeps its other names, and works under `/sys`.
    Rewrite,
    /// It is made anew. What has its name stays until the new one is whole.
    Build,
    /// It becomes another name for the saved entry at this position.
    LinkTo(usize),
}

/// All that a restore does to turn the present tree into the saved one.
#[derive(Default)]
pub struct Steps<'a> {
    /// One for each saved entry.
    pub of_saved: Vec<Step>,
    /// What was not there, or is in a folder's way, or is a folder in another kind's way. Children
    /// go with it.
    pub removals: Vec<&'a Path>,
    /// Mount points that are new. Nothing under one is touched, and nothing that holds one is removed.
    pub mounts: Vec<&'a Path>,
    /// The files and links whose contents these steps destroy.
    pub overwritten: Vec<&'a Path>,
}

/// An entry, and how many names its file has outside the tree, if that is known.
#[derive(Clone, Copy)]
struct Side<'a> {
    item: &'a Item,
    names_outside: Option<u64>,
}

fn sides(inventory: &Inventory) -> Vec<Side<'_>> {
    let first_names = inventory::first_names(inventory);
    let mut names_inside = vec![0; inventory.len()];
    for &first in &first_names {
        names_inside[first] += 1;
    }

    let mut sides = Vec::with_capacity(inventory.len());
    for (item, first) in inventory.values().zip(first_names) {
        let names = item.lineage.map(|lineage| lineage.names);
        sides.push(Side {
            item,
            names_outside: names.map(|names| names.saturating_sub(names_inside[first])),
        });
    }
    sides
}

fn has_same_number(saved: &Item, now: &Item) -> bool {
    saved.identity.is_some() && saved.identity == now.identity
}

fn has_same_attributes(saved: &Item, now: &Item) -> bool {
    saved.attributes == now.attributes && saved.modified == now.modified
}

/// Whether an entry has contents that somebody would miss.
fn holds_work(item: &Item) -> bool {
    matches!(item.content, Content::File { .. } | Content::Link { .. })
}

/// Whether a change to the present file can reach no file but the one that was saved, and no name
/// outside the tree that the run gave that one.
///
/// The number alone proves nothing: a file system gives it out again as soon as a file is removed.
fn is_safe_to_change(saved: Side, now: Side) -> bool {
    if now.item.lineage.is_some_and(|lineage| lineage.names == 1) {
        return true;
    }
    if !has_same_number(saved.item, now.item) {
        return false;
    }
    if now.names_outside == Some(0) {
        return true;
    }
    let is_the_saved_file = saved.item.born().is_some() && saved.item.born() == now.item.born();
    is_the_saved_file && now.names_outside <= saved.names_outside
}

/// The step for an entry that is the first name of its file.
fn step_for(saved: Side, now: Option<Side>) -> Step {
    let Some(now) = now else {
        return Step::Build;
    };
    if now.item.is_folder() != saved.item.is_folder() {
        return Step::Build;
    }

    let is_safe = saved.item.is_folder() || is_safe_to_change(saved, now);
    let keeps_number = has_same_number(saved.item, now.item);
    // A new file would not have the names that the saved one had outside the tree.
    let is_shared = saved.names_outside != Some(0) && keeps_number;
    let keeps_holes = saved.item.extents.is_none() || saved.item.extents == now.item.extents;
    let is_intact = saved.item.content == now.item.content && keeps_holes;

    if is_intact && has_same_attributes(saved.item, now.item) && (is_safe || is_shared) {
        Step::Leave
    } else if is_intact && is_safe {
        Step::SetAttributes
    } else if is_safe && keeps_number && saved.item.is_file() && now.item.is_file() {
        Step::Rewrite
    } else {
        Step::Build
    }
}

fn has_parent_among(folders: &HashSet<&Path>, relative: &Path) -> bool {
    relative
        .parent()
        .is_some_and(|parent| folders.contains(parent))
}

impl<'a> Steps<'a> {
    pub fn between(saved: &Inventory, present: &'a Inventory) -> Self {
        let mut steps = Self::default();
        steps.find_strangers(saved, present);

        let first_names = inventory::first_names(saved);
        let saved_sides = sides(saved);
        let present_sides = sides(present);
        for (position, (relative, item)) in saved.iter().enumerate() {
            let first = first_names[position];
            let step = if item.is_mount_point() || steps.is_held_by_mount(relative, item) {
                Step::Leave
            } else if first == position {
                let now = present
                    .get_index_of(relative)
                    .map(|found| present_sides[found]);
                step_for(saved_sides[position], now)
            } else {
                steps.step_for_further_name(relative, first, saved, present)
            };
            steps.of_saved.push(step);

            let is_replaced = matches!(step, Step::Rewrite | Step::Build | Step::LinkTo(_));
            if is_replaced
                && !item.is_folder()
                && let Some((name, now)) = present.get_key_value(relative)
                && now.content != item.content
                && holds_work(now)
            {
                steps.overwritten.push(name);
            }
        }
        steps
    }

    /// Whether a saved entry lies under a new mount, or could come back only by removing one.
    fn is_held_by_mount(&self, relative: &Path, item: &Item) -> bool {
        self.mounts.iter().any(|mount| {
            relative.starts_with(mount) || (!item.is_folder() && mount.starts_with(relative))
        })
    }

    /// The step for another name of the saved entry at the position `first`.
    fn step_for_further_name(
        &self,
        relative: &Path,
        first: usize,
        saved: &Inventory,
        present: &Inventory,
    ) -> Step {
        if let Some((first_name, _)) = saved.get_index(first)
            && let Some(first_now) = present.get(first_name)
            && let Some(now) = present.get(relative)
            && has_same_number(first_now, now)
            && self.of_saved[first] != Step::Build
        {
            return Step::Leave;
        }
        Step::LinkTo(first)
    }

    /// Notes the new mounts, and the removal of all that has no place in the saved tree.
    fn find_strangers(&mut self, saved: &Inventory, present: &'a Inventory) {
        let was_mount = |relative: &Path| saved.get(relative).is_some_and(Item::is_mount_point);
        for (relative, now) in present {
            if now.is_mount_point() && !was_mount(relative) {
                self.mounts.push(relative);
            }
        }

        let mut removed_folders: HashSet<&Path> = HashSet::new();
        let mut spared: HashSet<&Path> = HashSet::new();
        for (relative, now) in present {
            if was_mount(relative) || has_parent_among(&spared, relative) {
                spared.insert(relative);
                continue;
            }
            let then = saved.get(relative);
            if then.is_some_and(|then| then.is_folder() == now.is_folder()) {
                continue;
            }
            if self.mounts.iter().any(|mount| mount.starts_with(relative)) {
                spared.insert(relative);
                continue;
            }

            if !has_parent_among(&removed_folders, relative) {
                self.removals.push(relative);
            }
            if now.is_folder() {
                removed_folders.insert(relative);
            }
            if holds_work(now) {
                self.overwritten.push(relative);
            }
        }
    }

    /// Whether the file at this path gets its saved bytes written over it, in place.
    pub fn rewrites(&self, saved: &Inventory, relative: &Path) -> bool {
        let position = saved.get_index_of(relative);
        position.is_some_and(|position| self.of_saved[position] == Step::Rewrite)
    }

    /// Takes these files, and the folders that hold them, out of the removals. All else in those
    /// folders still goes.
    pub fn spare(&mut self, files: &[&Path], present: &'a Inventory) {
        let spared: HashSet<&Path> = files.iter().flat_map(|file| file.ancestors()).collect();
        let withdrawn: HashSet<&Path> = self
            .removals
            .extract_if(.., |removal| spared.contains(*removal))
            .collect();
        if withdrawn.is_empty() {
            return;
        }

        for relative in present.keys() {
            if spared.contains(relative.as_path()) || !has_parent_among(&spared, relative) {
                continue;
            }
            if relative
                .ancestors()
                .any(|folder| withdrawn.contains(folder))
            {
                self.removals.push(relative);
            }
        }
    }

    pub fn change_nothing(&self) -> bool {
        self.removals.is_empty() && self.of_saved.iter().all(|step| *step == Step::Leave)
    }
}
