//! Takes the steps of a restore: first the removals, then folders, files and further names, and
//! last the attributes of the folders.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::displacement::Displaced;
use super::entries::{self, Original};
use super::saved_tree::SavedTree;
use super::steps::{Step, Steps};
use crate::host::effort::{ENTRY_COST, in_parallel};
use crate::host::flushing::Flushing;
use crate::host::inventory::Inventory;
use crate::host::item::Item;
use crate::host::tree::{self, within};
use crate::model::FileStep;

/// Why entries could not be put back, by their paths within the tree.
pub type Errors = HashMap<PathBuf, io::Error>;

/// A saved entry, and what is to be done for it.
#[derive(Clone, Copy)]
struct Task<'a> {
    relative: &'a Path,
    item: &'a Item,
    step: Step,
}

/// The tasks of one pass, in the groups in which they are done.
#[derive(Default)]
struct Tasks<'a> {
    /// Every saved folder, parents first, whether or not it has to be made.
    folders: Vec<Task<'a>>,
    files: Vec<Task<'a>>,
    further_names: Vec<Task<'a>>,
}

impl<'a> Tasks<'a> {
    fn of(saved: &'a Inventory, steps: &Steps) -> Self {
        let mut tasks = Self::default();
        for ((relative, item), &step) in saved.iter().zip(&steps.of_saved) {
            let task = Task {
                relative,
                item,
                step,
            };
            if item.is_folder() {
                tasks.folders.push(task);
            } else if matches!(step, Step::LinkTo(_)) {
                tasks.further_names.push(task);
            } else if step != Step::Leave {
                tasks.files.push(task);
            }
        }
        tasks
    }
}

/// One pass over a tree, and what has failed in it so far.
struct Pass<'a> {
    saved: &'a SavedTree<'a>,
    present: &'a Inventory,
    errors: Errors,
}

/// Takes every step that it can, and gives the errors of the others.
pub fn carry_out<'a>(
    saved: &SavedTree,
    present: &'a Inventory,
    mut steps: Steps<'a>,
    displaced: &Displaced,
) -> Errors {
    let mut pass = Pass {
        saved,
        present,
        errors: Errors::new(),
    };

    let mut held = Vec::new();
    for (relative, why) in displaced.held() {
        pass.note_held(relative, why);
        held.push(relative);
    }
    steps.spare(&held, present);
    pass.remove(&steps.removals);

    let tasks = Tasks::of(&saved.inventory, &steps);
    let total_cost = tasks.files.iter().map(|task| task.item.cost()).sum();
    saved.effort.begin(FileStep::Writing, total_cost);
    pass.make_folders(&tasks.folders);
    pass.take_in_parallel(&tasks.files);
    pass.take_in_parallel(&tasks.further_names);
    pass.set_folder_attributes(&tasks.folders, &steps.mounts);
    pass.errors
}

impl Pass<'_> {
    fn path_of(&self, relative: &Path) -> PathBuf {
        within(self.saved.root(), relative)
    }

    fn note(&mut self, relative: &Path, outcome: io::Result<()>) {
        if let Err(error) = outcome {
            self.errors.insert(relative.to_owned(), error);
        }
    }

    /// Whether an entry, or a folder above it, has failed.
    ///
    /// Where a folder did not come back, a link may have its name, and its children's paths would
    /// lead out of the tree.
    fn is_blocked(&self, relative: &Path) -> bool {
        if self.errors.is_empty() {
            return false;
        }
        relative
            .ancestors()
            .any(|ancestor| self.errors.contains_key(ancestor))
    }

    /// Notes an error for a file that could not be kept, or for the new folder that it is in, which
    /// therefore stays.
    fn note_held(&mut self, relative: &Path, why: &io::Error) {
        let new_paths = relative
            .ancestors()
            .take_while(|path| !self.saved.has_folder(path));
        let outermost = new_paths.last().unwrap_or(relative);

        let message = format!(
            "{} could not be kept, so it stays: {why}. Move it away, or make room",
            self.path_of(relative).display()
        );
        self.errors
            .entry(outermost.to_owned())
            .or_insert_with(|| io::Error::other(message));
    }

    fn remove(&mut self, removals: &[&Path]) {
        let outcomes = in_parallel(removals, |relative| {
            tree::remove_unmounted(&self.path_of(relative))
        });
        for (relative, outcome) in removals.iter().zip(outcomes) {
            self.note(relative, outcome);
        }
    }

    fn make_folders(&mut self, folders: &[Task]) {
        for folder in folders {
            if folder.step == Step::Build {
                let outcome = self.take(folder);
                self.note(folder.relative, outcome);
            }
        }
    }

    fn take_in_parallel(&mut self, tasks: &[Task]) {
        let outcomes = in_parallel(tasks, |task| self.take(task));
        for (task, outcome) in tasks.iter().zip(outcomes) {
            self.note(task.relative, outcome);
        }
    }

    /// Children come first: changing one moves its folder's time, and a read-only folder would
    /// refuse the change.
    fn set_folder_attributes(&mut self, folders: &[Task], new_mounts: &[&Path]) {
        for &Task { relative, item, .. } in folders.iter().rev() {
            let is_covered = new_mounts.iter().any(|mount| relative.starts_with(mount));
            if is_covered || self.is_blocked(relative) {
                continue;
            }
            let outcome = entries::set_attributes(&self.path_of(relative), item);
            self.note(relative, outcome);
        }
    }

    /// Takes the step for one entry, unless an earlier failure blocks it.
    fn take(&self, task: &Task) -> io::Result<()> {
        if self.is_blocked(task.relative) {
            return Ok(());
        }
        self.saved.effort.advance(ENTRY_COST)?;

        let path = self.path_of(task.relative);
        match task.step {
            Step::Leave | Step::SetAttributes => {}
            Step::Rewrite => self.original(task.item, task.relative).rewrite(&path)?,
            Step::Build => self.build(task, task.relative)?,
            Step::LinkTo(first) => {
                let first_entry = self.saved.inventory.get_index(first);
                let (first_name, _) = first_entry.ok_or(io::ErrorKind::NotFound)?;
                if self.try_linking(task, first_name) {
                    return Ok(());
                }
                // Without root, another user's file may refuse a link. A copy has at least the bytes.
                self.build(task, first_name)?;
            }
        }

        if task.item.is_folder() {
            return Ok(());
        }
        entries::set_attributes(&path, task.item)
    }

    fn original<'a>(&'a self, item: &'a Item, name: &'a Path) -> Original<'a> {
        Original {
            item,
            backup: self.saved.backup,
            name,
            detail: self.saved.snapshot.detail,
            flushing: Flushing::for_many_files(),
            effort: self.saved.effort,
        }
    }

    /// Makes the entry anew, from what the backup has under this name.
    fn build(&self, task: &Task, name: &Path) -> io::Result<()> {
        let original = self.original(task.item, name);
        self.place(task, |path| original.create_at(path))
    }

    /// Makes the entry another name for this one, and says whether that has worked.
    fn try_linking(&self, task: &Task, first_name: &Path) -> bool {
        // A first name that did not come back may still be a stranger's file.
        if self.is_blocked(first_name) {
            return false;
        }
        let first_path = self.path_of(first_name);
        self.place(task, |path| fs::hard_link(&first_path, path))
            .is_ok()
    }

    /// Has `make` make the entry, in place of whatever still has its name.
    fn place(&self, task: &Task, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let path = self.path_of(task.relative);
        // A folder in a file's way has been removed by now, and so has a file in a folder's.
        let now = self.present.get(task.relative);
        let is_taken = now.is_some_and(|now| now.is_folder() == task.item.is_folder());
        if is_taken {
            entries::replace(&path, make)
        } else {
            make(&path)
        }
    }
}
