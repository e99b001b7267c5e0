//! Puts a saved tree back. It changes only what differs, so it can be repeated.
//!
//! No entry's failure stops another. The tree is read once more at the end, and that alone decides whether it is back.

pub mod displacement;
mod entries;
pub mod shelves;
mod steps;

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use self::displacement::{Displaced, Displacement, is_lack_of_room};
use self::entries::Return;
use self::steps::{Step, Steps};
use super::bytes::Flushing;
use super::effort::{ENTRY_COST, Effort, in_parallel};
use super::inventory::{self, ClosedFolders, Content, Inventory, Item};
use super::os;
use super::snapshot::{DamagedBackup, Snapshot};
use super::tree::{self, within};
use crate::disk::{metadata_if_present, sync_volume_of, with_real_parents};
use crate::model::{FileStep, Overwritten, at_most};

const MOST_NAMED: usize = 10;
/// The kernel makes up the times of these files.
const WITHOUT_TIMES: [&str; 8] = [
    "proc",
    "sysfs",
    "cgroup",
    "cgroup2",
    "debugfs",
    "tracefs",
    "configfs",
    "securityfs",
];

struct Restoration<'a> {
    snapshot: &'a Snapshot,
    backup: &'a Path,
    saved: Inventory,
    effort: &'a Effort,
}

/// Why entries could not be put back, by their paths within the tree.
type Errors = HashMap<PathBuf, io::Error>;

/// Where a folder did not come back, a link may have its name, and its children's paths would lead out of the tree.
fn is_blocked(relative: &Path, errors: &Errors) -> bool {
    !errors.is_empty()
        && relative
            .ancestors()
            .any(|ancestor| errors.contains_key(ancestor))
}

/// The tree is on the disk when this returns. `overwritten` is counted even if it does not come back whole.
pub fn put_back(
    snapshot: &Snapshot,
    backup: &Path,
    displacement: &Displacement,
    overwritten: &mut Overwritten,
    effort: &Effort,
) -> Result<()> {
    let restoration = Restoration {
        snapshot,
        backup,
        saved: snapshot.read_index(backup)?,
        effort,
    };
    let restored = bring_back(&restoration, displacement, overwritten);
    // The backup is deleted next. Even a tree that looks untouched may have been written again, and be only in memory.
    effort.begin(FileStep::Syncing, 0);
    let synced = sync_volume_of(&snapshot.path).context("cannot write it to the disk");
    restored.and(synced)
}

fn bring_back(
    restoration: &Restoration,
    displacement: &Displacement,
    overwritten: &mut Overwritten,
) -> Result<()> {
    let Restoration {
        snapshot, effort, ..
    } = restoration;
    let root = restoration.root();
    let is_redirected = with_real_parents(root) != root;
    let is_absent = matches!(metadata_if_present(root), Ok(None));
    if restoration.saved.is_empty() && is_absent {
        if !is_redirected {
            restoration.remove_new_parents();
        }
        return Ok(());
    }
    if is_redirected {
        bail!(
            "a folder above it has been replaced by a link, which is not followed. Put that folder back"
        );
    }
    if snapshot.mounted_at.is_some() && snapshot.mounted_at != tree::mounted_at(root).ok() {
        bail!(
            "a volume has been mounted or unmounted at or above it, so nothing was touched. Undo that mount"
        );
    }
    let mut present = restoration.look(ClosedFolders::Leave)?;
    restoration.sync_rebuilt_files(&present);
    let looks_intact = Steps::between(&restoration.saved, &present).change_nothing();
    if looks_intact && restoration.compare(&present, &Errors::new()).is_ok() {
        return Ok(());
    }
    if present
        .values()
        .any(|item| item.is_folder() && os::is_locked(&item.attributes))
    {
        present = restoration.look(ClosedFolders::Open)?;
    }
    let steps = Steps::between(&restoration.saved, &present);
    let mut displaced = match snapshot.discards {
        true => Displaced::none(root, &displacement.shelves),
        false => displacement
            .keep(root, &steps, [&restoration.saved, &present], effort)
            .context("cannot write what it displaces to the disk")?,
    };
    let worked = restoration.make_parents().and_then(|parents_are_back| {
        let errors = restoration.carry_out(steps, &present, &displaced)?;
        Ok((
            parents_are_back,
            restoration.retry_with_more_room(errors, &mut displaced)?,
        ))
    });
    displaced.add_to(overwritten);
    let (parents_are_back, errors) = worked?;
    restoration.remove_new_parents();
    drop(present);
    restoration
        .compare(&restoration.look(ClosedFolders::Leave)?, &errors)
        .and(parents_are_back)
}

impl Restoration<'_> {
    fn root(&self) -> &Path {
        &self.snapshot.path
    }

    fn look(&self, closed: ClosedFolders) -> Result<Inventory> {
        let (root, detail) = (self.root(), self.snapshot.detail);
        let unread = || format!("cannot read {}", root.display());
        let mut present =
            inventory::list(root, detail, closed, self.effort).with_context(unread)?;
        let may_be_intact = |path: &Path, now: &Item| {
            self.saved
                .get(path)
                .is_some_and(|saved| saved.is_file() && saved.size == now.size)
        };
        inventory::hash_files(root, &mut present, detail, may_be_intact, self.effort)
            .with_context(unread)?;
        Ok(present)
    }

    /// Windows cannot sync a volume, so there each file that the run has made anew with the old bytes is synced.
    fn sync_rebuilt_files(&self, present: &Inventory) {
        for (relative, now) in present
            .iter()
            .filter(|(_, now)| cfg!(windows) && now.is_file())
        {
            if self
                .saved
                .get(relative)
                .is_some_and(|saved| saved.content == now.content && saved != now)
            {
                // One that is read-only or in use cannot be opened for that, and is right all the same.
                let _ = os::open_to_rewrite(&within(self.root(), relative))
                    .and_then(|file| file.sync_all());
            }
        }
    }

    /// While saved entries lack room, lets files of the run give way to them. It gives the errors that remain.
    fn retry_with_more_room(
        &self,
        mut errors: Errors,
        displaced: &mut Displaced,
    ) -> Result<Errors> {
        loop {
            let failed = errors.iter().filter(|(_, error)| is_lack_of_room(error));
            let needed: u64 = failed
                .filter_map(|(relative, _)| self.saved.get(relative))
                .map(Item::cost)
                .sum();
            if needed == 0 || !displaced.make_room(needed) {
                return Ok(errors);
            }
            let present = self.look(ClosedFolders::Open)?;
            errors = self.carry_out(Steps::between(&self.saved, &present), &present, displaced)?;
        }
    }

    /// An error for each file that could not be kept, and for the new folder that it is in, which therefore stays.
    fn errors_of_held(&self, displaced: &Displaced) -> Errors {
        let mut errors = Errors::new();
        for (relative, why) in displaced.held() {
            let is_new = |path: &&Path| !self.saved.get(*path).is_some_and(Item::is_folder);
            let outermost = relative
                .ancestors()
                .take_while(is_new)
                .last()
                .unwrap_or(relative);
            let file = within(self.root(), relative);
            let words = format!(
                "{} could not be kept, so it stays: {why}. Move it away, or make room",
                file.display()
            );
            errors
                .entry(outermost.to_owned())
                .or_insert_with(|| io::Error::other(words));
        }
        errors
    }

    /// Makes the folders above the tree that are gone. One that is there is not the resource's, and stays as it is.
    ///
    /// The inner error is an owner or a mode that could not be set, which must not keep the resource's bytes away.
    fn make_parents(&self) -> Result<Result<()>> {
        let unmade = |folder: &Path| {
            format!(
                "cannot make the folder {} above it as it was",
                folder.display()
            )
        };
        let Some(parent) = self.root().parent().filter(|_| !self.saved.is_empty()) else {
            return Ok(Ok(()));
        };
        let gone = Vec::from_iter(
            self.snapshot
                .parents
                .iter()
                .filter(|(folder, _)| !folder.exists()),
        );
        fs::create_dir_all(parent).with_context(|| unmade(parent))?;
        let mut are_back = Ok(());
        for (folder, attributes) in gone.into_iter().rev() {
            let set = fs::symlink_metadata(folder)
                .and_then(|metadata| os::set_attributes(folder, &metadata, attributes));
            are_back = are_back.and(set.with_context(|| unmade(folder)));
        }
        Ok(are_back)
    }

    fn remove_new_parents(&self) {
        for parent in &self.snapshot.absent_parents {
            // One that holds anything else is somebody's work, and stays.
            let _ = fs::remove_dir(parent);
        }
    }

    fn carry_out<'a>(
        &self,
        mut steps: Steps<'a>,
        present: &'a Inventory,
        displaced: &Displaced,
    ) -> Result<Errors> {
        let root = self.root();
        let mut errors = self.errors_of_held(displaced);
        steps.spare(
            &Vec::from_iter(displaced.held().map(|(relative, _)| relative)),
            present,
        );
        let removed = in_parallel(&steps.removals, |relative| {
            tree::remove_unmounted(&within(root, relative))
        });
        for (relative, removed) in steps.removals.iter().zip(removed) {
            errors.extend(removed.err().map(|error| ((*relative).to_owned(), error)));
        }
        let work = self.saved.iter().zip(&steps.of_saved);
        let (folders, others): (Vec<_>, Vec<_>) = work.partition(|((_, item), _)| item.is_folder());
        let others = others.into_iter().filter(|(_, step)| **step != Step::Leave);
        let (links, others): (Vec<_>, Vec<_>) =
            others.partition(|(_, step)| matches!(step, Step::LinkTo(_)));
        let new_folders = Vec::from_iter(
            folders
                .iter()
                .copied()
                .filter(|(_, step)| **step == Step::Build),
        );
        let flushing = Flushing::for_many_files();

        self.effort.begin(
            FileStep::Writing,
            others.iter().map(|((_, item), _)| item.cost()).sum(),
        );
        let take = |&((relative, item), step): &((&PathBuf, &Item), &Step), errors: &Errors| {
            if is_blocked(relative, errors) {
                return None;
            }
            let is_taken = present
                .get(relative)
                .is_some_and(|now| now.is_folder() == item.is_folder());
            let taken = self.take_step(relative, item, *step, is_taken, flushing, errors);
            taken.err().map(|error| (relative.clone(), error))
        };
        for folder in &new_folders {
            errors.extend(take(folder, &errors));
        }
        for entries in [others, links] {
            errors.extend(
                in_parallel(&entries, |entry| take(entry, &errors))
                    .into_iter()
                    .flatten(),
            );
        }
        // Children first: changing one moves its folder's time, and a read-only folder would refuse the change.
        let is_covered =
            |relative: &Path| steps.mounts.iter().any(|mount| relative.starts_with(mount));
        for ((relative, item), _) in folders
            .iter()
            .rev()
            .filter(|((relative, _), _)| !is_covered(relative))
        {
            if !is_blocked(relative, &errors)
                && let Err(error) = entries::set_attributes(&within(root, relative), item)
            {
                errors.insert((*relative).clone(), error);
            }
        }
        Ok(errors)
    }

    fn take_step(
        &self,
        relative: &Path,
        item: &Item,
        step: Step,
        is_taken: bool,
        flushing: Flushing,
        errors: &Errors,
    ) -> io::Result<()> {
        self.effort.advance(ENTRY_COST)?;
        let path = within(self.root(), relative);
        let detail = self.snapshot.detail;
        let entry = Return {
            item,
            path: &path,
            backup: self.backup,
            name: relative,
            detail,
            flushing,
            effort: self.effort,
        };
        let place = |make: &dyn Fn(&Path) -> io::Result<()>| {
            if is_taken {
                entries::replace(&path, make)
            } else {
                make(&path)
            }
        };
        match step {
            Step::Leave | Step::SetAttributes => {}
            Step::Rewrite => entry.rewrite()?,
            Step::Build => place(&|at| entry.create_at(at))?,
            Step::LinkTo(first) => {
                let (first, _) = self.saved.get_index(first).ok_or(io::ErrorKind::NotFound)?;
                let first_path = within(self.root(), first);
                // A first name that did not come back may still be a stranger's file.
                if !is_blocked(first, errors) && place(&|at| fs::hard_link(&first_path, at)).is_ok()
                {
                    return Ok(());
                }
                // Without root, another user's file may refuse a link. A copy has at least the bytes.
                place(&|at| {
                    Return {
                        name: first,
                        ..entry
                    }
                    .create_at(at)
                })?;
            }
        }
        if item.is_folder() {
            Ok(())
        } else {
            entries::set_attributes(&path, item)
        }
    }

    /// Fails with the entries that are not as they were saved.
    fn compare(&self, present: &Inventory, errors: &Errors) -> Result<()> {
        let has_times = !os::filesystem_of(self.root())
            .is_some_and(|name| WITHOUT_TIMES.contains(&name.as_str()));
        let first_names = inventory::first_names(&self.saved);
        let changed = self
            .saved
            .iter()
            .zip(first_names)
            .filter_map(|((relative, item), first)| {
                let first_now = self
                    .saved
                    .get_index(first)
                    .and_then(|(name, _)| present.get(name));
                Some((
                    relative,
                    difference(item, present.get(relative), first_now, has_times)?,
                ))
            });
        let is_new = |path: &Path| {
            let was_folder = |parent| self.saved.get(parent).is_some_and(Item::is_folder);
            !self.saved.contains_key(path) && path.parent().is_none_or(was_folder)
        };
        let new = present
            .keys()
            .filter(|path| is_new(path))
            .map(|path| (path, "was not there before"));
        let mounts = present.iter().filter(|(path, now)| {
            now.content == Content::MountPoint && !self.saved.contains_key(*path)
        });
        let mounts = mounts.map(|(path, _)| (path, STILL_MOUNTED));
        let differences = indexmap::IndexMap::<_, _>::from_iter(changed.chain(new).chain(mounts));
        let name = |(relative, what): (&&PathBuf, &&str)| {
            let why = errors
                .get(*relative)
                .map(|why| format!(" ({why})"))
                .unwrap_or_default();
            format!("{} {what}{why}", within(self.root(), relative).display())
        };
        let named = at_most(MOST_NAMED, differences.iter().map(name), |more| {
            format!("and {more} more")
        });
        let is_damage = |error: &io::Error| {
            error
                .get_ref()
                .is_some_and(|cause| cause.is::<DamagedBackup>())
        };
        let message = format!("{}. All else is back", named.join("; "));
        match named.is_empty() {
            true => Ok(()),
            false if errors.values().any(is_damage) => bail!(DamagedBackup(message)),
            false => bail!(message),
        }
    }
}

const STILL_MOUNTED: &str = "is still mounted, so nothing there was touched: unmount it";

/// `first_now` is what has the file's first name now, which is `now` itself unless it had several.
fn difference(
    saved: &Item,
    now: Option<&Item>,
    first_now: Option<&Item>,
    has_times: bool,
) -> Option<&'static str> {
    if saved.content == Content::MountPoint {
        return None;
    }
    let Some(now) = now else {
        return Some("is missing");
    };
    let checks = [
        (now.content == Content::MountPoint, STILL_MOUNTED),
        (now.unreadable.is_some(), "cannot be read"),
        (now.content != saved.content, "has other contents"),
        (
            now.attributes.owner != saved.attributes.owner,
            "has another owner",
        ),
        (
            now.attributes.mode != saved.attributes.mode,
            "has another mode",
        ),
        (
            now.attributes.extended != saved.attributes.extended,
            "has other extended attributes",
        ),
        (
            has_times && now.modified != saved.modified,
            "has another modification time",
        ),
        (
            first_now.is_some_and(|first| first.identity != now.identity),
            "is no longer a hard link",
        ),
    ];
    checks
        .into_iter()
        .find_map(|(differs, what)| differs.then_some(what))
}
