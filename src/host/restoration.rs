//! Puts a saved tree back. It changes only what differs, so it can be repeated.
//!
//! No entry's failure stops another. The tree is read once more at the end, and that alone decides
//! whether it is back.

mod changes;
mod differences;
pub mod displacement;
mod entries;
mod parents;
mod reading;
mod saved_tree;
pub mod shelves;
mod steps;

use std::path::Path;

use anyhow::{Context, Result, bail};

use self::changes::{Errors, carry_out};
use self::differences::{NotBack, compare};
use self::displacement::{Displaced, Displacement, is_lack_of_room};
use self::saved_tree::SavedTree;
use self::steps::Steps;
use super::effort::Effort;
use super::inventory::{ClosedFolders, Inventory};
use super::item::Item;
use super::os;
use super::snapshot::{DamagedBackup, Snapshot};
use super::tree::{self, within};
use crate::disk::{metadata_if_present, sync_volume_of, with_real_parents};
use crate::model::{FileStep, Overwritten};

/// Makes a tree equal to its backup. The tree is on the disk when this returns.
///
/// `overwritten` is counted even if the tree does not come back whole.
pub fn put_back(
    snapshot: &Snapshot,
    backup: &Path,
    displacement: &Displacement,
    overwritten: &mut Overwritten,
    effort: &Effort,
) -> Result<()> {
    let saved = SavedTree::read(snapshot, backup, effort)?;
    let restored = bring_back(&saved, displacement, overwritten);

    // The backup is deleted next. Even a tree that looks untouched may have been written again, and
    // be only in memory.
    effort.begin(FileStep::Syncing, 0);
    let synced = sync_volume_of(&snapshot.path).context("cannot write it to the disk");
    restored.and(synced)
}

/// Whether something did not come back because of its backup, so that copying that by hand is no
/// way out.
pub fn is_due_to_backup(error: &anyhow::Error) -> bool {
    let not_back = error.downcast_ref::<NotBack>();
    error.is::<DamagedBackup>() || not_back.is_some_and(|tree| tree.has_damaged_backup)
}

fn bring_back(
    saved: &SavedTree,
    displacement: &Displacement,
    overwritten: &mut Overwritten,
) -> Result<()> {
    let root = saved.root();
    let is_redirected = with_real_parents(root) != root;
    let is_absent = matches!(metadata_if_present(root), Ok(None));
    if saved.inventory.is_empty() && is_absent {
        if !is_redirected {
            parents::remove_new(saved.snapshot);
        }
        return Ok(());
    }
    if is_redirected {
        bail!(
            "a folder above it has been replaced by a link, which is not followed. Put that folder back"
        );
    }
    refuse_other_volume(saved.snapshot)?;

    let mut present = saved.look(ClosedFolders::Leave)?;
    sync_rebuilt_files(saved, &present);
    let looks_intact = Steps::between(&saved.inventory, &present).change_nothing();
    if looks_intact && compare(saved, &present, &Errors::new()).is_ok() {
        return Ok(());
    }

    let is_closed = |item: &Item| item.is_folder() && os::is_locked(&item.attributes);
    if present.values().any(is_closed) {
        present = saved.look(ClosedFolders::Open)?;
    }
    repair(saved, present, displacement, overwritten)
}

/// Fails if the tree's path now leads to another volume than the one that was saved from.
fn refuse_other_volume(snapshot: &Snapshot) -> Result<()> {
    if snapshot.mounted_at.is_some() && snapshot.mounted_at != tree::mounted_at(&snapshot.path).ok()
    {
        bail!(
            "a volume has been mounted or unmounted at or above it, so nothing was touched. Undo that mount"
        );
    }
    Ok(())
}

/// Windows cannot sync a volume, so there each file that the run has made anew with the old bytes
/// is synced.
fn sync_rebuilt_files(saved: &SavedTree, present: &Inventory) {
    if !cfg!(windows) {
        return;
    }
    for (relative, now) in present {
        let Some(then) = saved.inventory.get(relative) else {
            continue;
        };
        let is_rebuilt = now.is_file() && then.content == now.content && then != now;
        // One that is read-only or in use cannot be opened for that, and is right all the same.
        if is_rebuilt && let Ok(file) = os::open_to_rewrite(&within(saved.root(), relative)) {
            let _ = file.sync_all();
        }
    }
}

/// Keeps what is in the way, changes what differs, and checks the outcome.
fn repair(
    saved: &SavedTree,
    present: Inventory,
    displacement: &Displacement,
    overwritten: &mut Overwritten,
) -> Result<()> {
    let steps = Steps::between(&saved.inventory, &present);
    let mut displaced = if saved.snapshot.discards {
        Displaced::none(saved.root(), &displacement.shelves)
    } else {
        displacement
            .keep(saved, &present, &steps)
            .context("cannot write what it displaces to the disk")?
    };

    let written = write_back(saved, &present, steps, &mut displaced);
    displaced.add_to(overwritten);
    let written = written?;
    parents::remove_new(saved.snapshot);

    // Two inventories of a large tree are enough to hold at once.
    drop(present);
    let repaired = saved.look(ClosedFolders::Leave)?;
    compare(saved, &repaired, &written.errors)?;
    match written.parent_error {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// What went wrong in writing a tree back, without stopping the work.
struct Written {
    errors: Errors,
    /// The owner or the mode of a folder above the tree could not be set.
    parent_error: Option<anyhow::Error>,
}

fn write_back<'a>(
    saved: &SavedTree,
    present: &'a Inventory,
    steps: Steps<'a>,
    displaced: &mut Displaced,
) -> Result<Written> {
    let remade_parents = parents::make_missing(saved)?;
    // A parent that is not quite as it was must not keep the resource's bytes away.
    let parent_error = parents::set_attributes(&remade_parents).err();

    let mut errors = carry_out(saved, present, steps, displaced);
    // While saved entries lack room, files of the run give way to them.
    loop {
        let needed = room_lacking(saved, &errors);
        if needed == 0 || !displaced.make_room(needed) {
            break;
        }
        let present = saved.look(ClosedFolders::Open)?;
        let steps = Steps::between(&saved.inventory, &present);
        errors = carry_out(saved, &present, steps, displaced);
    }

    Ok(Written {
        errors,
        parent_error,
    })
}

/// About how many bytes the saved entries need that have failed for lack of room.
fn room_lacking(saved: &SavedTree, errors: &Errors) -> u64 {
    errors
        .iter()
        .filter(|(_, error)| is_lack_of_room(error))
        .filter_map(|(relative, _)| saved.inventory.get(relative))
        .map(Item::cost)
        .sum()
}
