//! Keeps a copy of what a restore overwrites, because somebody may have saved work there during the run.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::host::bytes::{self, BLOCK, Flushing};
use crate::host::effort::{ENTRY_COST, Effort, in_parallel};
use crate::host::inventory::{Content, Detail, Inventory, Item};
use crate::host::os;
use crate::host::tree::within;
use crate::model::{FileStep, Overwritten};
use crate::runners::free_bytes;

/// What a restore at the end of a run keeps of one resource. Most of what it overwrites is the run's own output.
pub const MOST_BYTES: u64 = 64 << 20;
pub const MOST_FILES: usize = 5000;

pub struct Displacement {
    /// The folder that stands in for the resource's parent. It is made when it is first needed.
    pub folder: PathBuf,
    /// All must be kept, and what cannot be is not overwritten.
    pub is_unlimited: bool,
}

/// Makes a folder under a shelf that only this user can enter, as it may hold private files.
pub fn create_under_shelf(folder: &Path) -> io::Result<()> {
    let shelf = folder.parent().unwrap_or(folder);
    if !shelf.is_dir() {
        fs::create_dir_all(shelf.parent().unwrap_or(shelf))?;
        os::create_private_folder(shelf)?;
    }
    fs::create_dir_all(folder)
}

fn copy(path: &Path, item: &Item, copy: &Path, flushing: Flushing, effort: &Effort) -> io::Result<()> {
    effort.advance(ENTRY_COST)?;
    fs::create_dir_all(copy.parent().unwrap_or(copy))?;
    if let Content::Link { target } = &item.content {
        return os::create_link(target.path(), copy);
    }
    // Its mode is of no more use to it, unless another name shares that.
    let is_alone = item.lineage.is_some_and(|lineage| lineage.names == 1);
    let reopen = |error| if is_alone { os::unlock(path).and_then(|()| os::open_to_read(path)) } else { Err(error) };
    let mut source = os::open_to_read(path).or_else(reopen)?;
    let mut file = os::create_private_file(copy)?;
    let copied = bytes::pass(&mut source, item, Detail::Full, Some(&mut file), effort);
    copied.and_then(|_| flushing.after_file(&file)).inspect_err(|_| drop(fs::remove_file(copy)))
}

impl Displacement {
    /// Edits to files that were there come before new files, and small ones before large ones.
    fn within_limits<'a>(&self, paths: &[&'a Path], saved: &Inventory, present: &Inventory) -> Vec<&'a Path> {
        let mut paths = paths.to_vec();
        if self.is_unlimited {
            return paths;
        }
        paths.sort_by_cached_key(|path| (!saved.contains_key(*path), present[*path].stored_size()));
        // On a disk that is nearly full, the room is needed for the restore itself and for the results.
        let free = self.folder.ancestors().find_map(|folder| free_bytes(folder, false).ok()).unwrap_or(0);
        let mut room = MOST_BYTES.min(free.saturating_sub(1 << 20) / 2);
        paths.retain(|path| {
            let left = room.checked_sub(present[*path].stored_size().next_multiple_of(BLOCK));
            left.inspect(|left| room = *left).is_some()
        });
        paths.truncate(MOST_FILES);
        paths
    }

    /// An error means that nothing may be overwritten.
    pub fn keep(
        &self,
        root: &Path,
        paths: &[&Path],
        [saved, present]: [&Inventory; 2],
        effort: &Effort,
    ) -> anyhow::Result<Overwritten> {
        let chosen = self.within_limits(paths, saved, present);
        let top = self.folder.join(root.file_name().unwrap_or_default());
        let flushing = Flushing::for_count(chosen.len());
        effort.begin(FileStep::Keeping, chosen.iter().map(|path| present[*path].cost()).sum());
        let keep_one = |path: &&Path| {
            let source = within(root, path);
            let copied = copy(&source, &present[*path], &within(&top, path), flushing, effort);
            copied.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", source.display())))
        };
        let mut copies = match chosen.first().map(|_| create_under_shelf(&self.folder)) {
            Some(Err(error)) => vec![Err(error)],
            _ => in_parallel(&chosen, keep_one),
        };
        let kept = copies.iter().filter(|copied| copied.is_ok()).count();
        if kept > 0 {
            let folders = chosen.iter().filter_map(|path| Some(within(&top, path).parent()?.to_owned()));
            copies.push(flushing.after_all(folders.chain(self.folder.ancestors().take(3).map(Path::to_owned))));
        }
        match copies.into_iter().find_map(Result::err).filter(|_| self.is_unlimited) {
            Some(error) => anyhow::bail!("cannot keep a copy in {} of {error}", self.folder.display()),
            None => Ok(Overwritten { kept, not_kept: paths.len() - kept }),
        }
    }
}
