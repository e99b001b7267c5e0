//! Decides what a restore does to each entry. It touches nothing.

use std::collections::HashSet;
use std::path::Path;

use crate::host::inventory::{self, Content, Inventory, Item};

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

#[derive(Default)]
pub struct Steps<'a> {
    /// One for each saved entry.
    pub of_saved: Vec<Step>,
    /// What was not there, or is in a folder's way, or is a folder in another kind's way. Children go with it.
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
    first_names
        .iter()
        .for_each(|first| names_inside[*first] += 1);
    let outside =
        |item: &Item, first: usize| Some(item.lineage?.names.saturating_sub(names_inside[first]));
    let items = inventory.values().zip(first_names);
    items
        .map(|(item, first)| Side {
            item,
            names_outside: outside(item, first),
        })
        .collect()
}

fn has_same_number(saved: &Item, now: &Item) -> bool {
    saved.identity.is_some() && saved.identity == now.identity
}

/// Whether a change to it can reach no file but the one that was saved, and no name outside that the run gave that one.
///
/// The number alone proves nothing: a file system gives it out again as soon as a file is removed.
fn is_safe_to_change(saved: Side, now: Side) -> bool {
    let born = |side: Side| side.item.lineage.and_then(|lineage| lineage.born);
    let is_the_saved = born(saved).is_some() && born(saved) == born(now);
    let reaches_no_other =
        now.names_outside == Some(0) || (is_the_saved && now.names_outside <= saved.names_outside);
    let has_one_name = now.item.lineage.is_some_and(|lineage| lineage.names == 1);
    has_one_name || (has_same_number(saved.item, now.item) && reaches_no_other)
}

fn has_same_attributes(saved: &Item, now: &Item) -> bool {
    saved.attributes == now.attributes && saved.modified == now.modified
}

fn step_for(saved: Side, now: Option<Side>) -> Step {
    let Some(now) = now.filter(|now| now.item.is_folder() == saved.item.is_folder()) else {
        return Step::Build;
    };
    let is_safe = saved.item.is_folder() || is_safe_to_change(saved, now);
    // A new file would not have the names that it had outside the tree.
    let is_shared = saved.names_outside != Some(0);
    let (saved, now) = (saved.item, now.item);
    let has_holes = saved.extents.is_none() || saved.extents == now.extents;
    let is_intact = saved.content == now.content && has_holes;
    if is_intact
        && has_same_attributes(saved, now)
        && (is_safe || (is_shared && has_same_number(saved, now)))
    {
        Step::Leave
    } else if is_intact && is_safe {
        Step::SetAttributes
    } else if is_safe && saved.is_file() && now.is_file() && has_same_number(saved, now) {
        Step::Rewrite
    } else {
        Step::Build
    }
}

impl<'a> Steps<'a> {
    pub fn between(saved: &Inventory, present: &'a Inventory) -> Self {
        let mut steps = Self::default();
        steps.find_strangers(saved, present);
        let first_names = inventory::first_names(saved);
        let [saved_sides, present_sides] = [saved, present].map(sides);
        for (position, (relative, item)) in saved.iter().enumerate() {
            let (now, first) = (present.get(relative), first_names[position]);
            let holds = |mount: &&Path| {
                relative.starts_with(mount) || (!item.is_folder() && mount.starts_with(relative))
            };
            let is_held = steps.mounts.iter().any(holds);
            let step = if item.content == Content::MountPoint || is_held {
                Step::Leave
            } else if first == position {
                step_for(
                    saved_sides[position],
                    present
                        .get_index_of(relative)
                        .map(|found| present_sides[found]),
                )
            } else {
                let first_now = saved
                    .get_index(first)
                    .and_then(|(name, _)| present.get(name));
                let is_joined = now
                    .zip(first_now)
                    .is_some_and(|(now, first_now)| has_same_number(first_now, now));
                if is_joined && steps.of_saved[first] != Step::Build {
                    Step::Leave
                } else {
                    Step::LinkTo(first)
                }
            };
            steps.of_saved.push(step);
            let is_replaced = matches!(step, Step::Rewrite | Step::Build | Step::LinkTo(_));
            if let Some((name, now)) = present
                .get_key_value(relative)
                .filter(|_| is_replaced && !item.is_folder())
            {
                steps.overwritten.extend(
                    (now.content != item.content && holds_work(now)).then_some(name.as_path()),
                );
            }
        }
        steps
    }

    fn find_strangers(&mut self, saved: &Inventory, present: &'a Inventory) {
        let was_mount = |path: &Path| {
            saved
                .get(path)
                .is_some_and(|item| item.content == Content::MountPoint)
        };
        let mounts = present
            .iter()
            .filter(|(path, now)| now.content == Content::MountPoint && !was_mount(path));
        self.mounts = mounts.map(|(path, _)| path.as_path()).collect();
        let (mut removed, mut spared): (HashSet<&Path>, HashSet<&Path>) = Default::default();
        for (relative, now) in present {
            let is_within = |folders: &HashSet<&Path>| {
                relative
                    .parent()
                    .is_some_and(|parent| folders.contains(parent))
            };
            let belongs = saved
                .get(relative)
                .is_some_and(|item| item.is_folder() == now.is_folder());
            let holds_mount = || self.mounts.iter().any(|mount| mount.starts_with(relative));
            if was_mount(relative) || is_within(&spared) || (!belongs && holds_mount()) {
                spared.insert(relative);
            } else if !belongs {
                self.removals
                    .extend((!is_within(&removed)).then_some(relative.as_path()));
                removed.extend(now.is_folder().then_some(relative.as_path()));
                self.overwritten
                    .extend(holds_work(now).then_some(relative.as_path()));
            }
        }
    }

    /// The step for what was saved at this path.
    pub fn of(&self, saved: &Inventory, relative: &Path) -> Option<Step> {
        saved
            .get_index_of(relative)
            .map(|position| self.of_saved[position])
    }

    /// Takes these files, and the folders that hold them, out of the removals. All else in those folders still goes.
    pub fn spare(&mut self, files: &[&Path], present: &'a Inventory) {
        let spared = HashSet::<&Path>::from_iter(files.iter().flat_map(|file| file.ancestors()));
        let (opened, whole): (HashSet<&Path>, HashSet<&Path>) = self
            .removals
            .iter()
            .partition(|removal| spared.contains(**removal));
        self.removals.retain(|removal| whole.contains(removal));
        for relative in present
            .keys()
            .filter(|relative| !opened.is_empty() && !spared.contains(relative.as_path()))
        {
            let has_spared_parent = relative
                .parent()
                .is_some_and(|parent| spared.contains(parent));
            if has_spared_parent
                && relative
                    .ancestors()
                    .any(|ancestor| opened.contains(ancestor))
            {
                self.removals.push(relative);
            }
        }
    }

    pub fn change_nothing(&self) -> bool {
        self.removals.is_empty() && self.of_saved.iter().all(|step| *step == Step::Leave)
    }
}

fn holds_work(item: &Item) -> bool {
    matches!(item.content, Content::File { .. } | Content::Link { .. })
}
