//! Keeps what a restore would overwrite or remove, because somebody may have saved work there
//! during the run.
//!
//! A file that cannot be kept stays where it is. Only on a full disk is anything lost: then files
//! that were written during the run give way, the largest first, until the saved bytes have room.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::saved_tree::SavedTree;
use super::shelves::{Shelf, Shelves, Way};
use super::steps::Steps;
use crate::disk::{real_place, sync_volume_of};
use crate::host::effort::{ENTRY_COST, Effort, in_parallel};
use crate::host::inventory::{self, Inventory};
use crate::host::item::{Detail, Item, Moment};
use crate::host::os;
use crate::host::tree::{self, within};
use crate::model::{FileStep, Overwritten};
use crate::runners::free_bytes;

/// A volume with less room than this counts as full.
const LEAST_ROOM: u64 = 1 << 20;

/// What becomes of the files that one restore displaces.
pub struct Displacement<'a> {
    pub shelves: Shelves<'a>,
    /// When the resource was saved, if the run has only just ended. Later, any file may be
    /// somebody's work.
    pub run_began: Option<Moment>,
}

enum Fate {
    Kept(Shelf, PathBuf),
    /// It could not be kept, so the restore leaves it alone.
    Held(io::Error),
    GivenWay,
}

struct DisplacedFile {
    relative: PathBuf,
    item: Item,
    way: Way,
    /// The size of the saved file that is to be written over this one, in place.
    rewritten_size: Option<u64>,
    /// Something that was saved has its name.
    is_in_the_way: bool,
    is_from_the_run: bool,
    fate: Fate,
}

impl DisplacedFile {
    fn lacks_room(&self) -> bool {
        matches!(&self.fate, Fate::Held(error) if is_lack_of_room(error))
    }

    /// Whether this very file, unchanged, is at a path.
    fn is_still_at(&self, path: &Path) -> bool {
        let Ok(now) = inventory::item_at(path, Detail::Basic) else {
            return false;
        };
        now.identity == self.item.identity && now.modified == self.item.modified
    }
}

/// The displaced files of one tree, each with its fate so far.
pub struct Displaced<'a> {
    root: &'a Path,
    shelves: &'a Shelves<'a>,
    /// The smallest comes first.
    files: Vec<DisplacedFile>,
}

pub fn is_lack_of_room(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
    )
}

/// The device that holds a path, or will.
fn device_of(path: &Path) -> Option<u64> {
    for place in path.ancestors() {
        if let Ok(metadata) = place.symlink_metadata() {
            let (_, lineage) = os::identify(place, &metadata)?;
            return Some(lineage.device);
        }
    }
    None
}

fn share_a_volume(one: &Path, other: &Path) -> bool {
    let device = device_of(one);
    if device.is_some() && device == device_of(other) {
        return true;
    }
    // The subvolumes of one mount have devices of their own, and share their room.
    let mounts_of = |path: &Path| tree::mounted_at(&real_place(path)).unwrap_or_default();
    let mounts = mounts_of(one);
    !mounts.is_empty() && mounts == mounts_of(other)
}

/// Whether the volume that holds a path has next to no room.
fn is_full(path: &Path) -> bool {
    let room = path.ancestors().find_map(|place| free_bytes(place).ok());
    room.is_some_and(|room| room < LEAST_ROOM)
}

/// The present files that stay in use, by the positions of their first names.
///
/// Those are the ones that are written over in place, or that have a name which is not displaced.
fn files_in_use(
    saved: &Inventory,
    present: &Inventory,
    first_names: &[usize],
    steps: &Steps,
) -> HashSet<usize> {
    let displaced: HashSet<&Path> = steps.overwritten.iter().copied().collect();
    let mut in_use = HashSet::new();
    let mut displaced_names: HashMap<usize, u64> = HashMap::new();
    for (relative, &first) in present.keys().zip(first_names) {
        if displaced.contains(relative.as_path()) && !steps.rewrites(saved, relative) {
            *displaced_names.entry(first).or_default() += 1;
        } else {
            in_use.insert(first);
        }
    }

    for (first, count) in displaced_names {
        let lineage = present[first].lineage;
        let may_have_name_outside = lineage.is_none_or(|lineage| lineage.names > count);
        if may_have_name_outside {
            in_use.insert(first);
        }
    }
    in_use
}

/// The cheapest way to keep a file, given what was saved at its path.
fn way_for(in_its_place: Option<&Item>, stays_in_use: bool) -> Way {
    if stays_in_use {
        Way::Copy
    } else if in_its_place.is_some_and(|saved| !saved.is_folder()) {
        Way::Link
    } else {
        Way::Rename
    }
}

/// Whether something that was saved has this name, or a saved file has that of a folder above it.
fn is_in_the_way(saved: &Inventory, relative: &Path) -> bool {
    let was_no_folder = |path| saved.get(path).is_some_and(|item| !item.is_folder());
    saved.contains_key(relative) || relative.ancestors().any(was_no_folder)
}

impl Displacement<'_> {
    fn is_from_the_run(&self, item: &Item, is_saved_file: bool) -> bool {
        let Some(began) = self.run_began else {
            return false;
        };
        if item.modified < began {
            return false;
        }
        // A file that was moved in from elsewhere is older than the run.
        is_saved_file || item.born().is_none_or(|born| born >= began)
    }

    /// Keeps the files whose contents these steps destroy. What is kept is on the disk when this
    /// returns.
    pub(super) fn keep<'a>(
        &'a self,
        saved: &SavedTree<'a>,
        present: &Inventory,
        steps: &Steps,
    ) -> io::Result<Displaced<'a>> {
        let mut displaced = Displaced::none(saved.root(), &self.shelves);
        let first_names = inventory::first_names(present);
        let in_use = files_in_use(&saved.inventory, present, &first_names, steps);

        let costs = steps.overwritten.iter().map(|path| present[*path].cost());
        saved.effort.begin(FileStep::Keeping, costs.sum());
        let files = in_parallel(&steps.overwritten, |relative| {
            let (position, _, item) = present.get_full(*relative)?;
            let stays_in_use = in_use.contains(&first_names[position]);
            Some(self.keep_file(relative, item, stays_in_use, saved, steps, &displaced))
        });
        displaced.files = files.into_iter().flatten().collect();
        displaced.files.sort_by_key(|file| file.item.stored_size());

        displaced.settle_lack_of_room(saved.effort);
        displaced.sync()?;
        Ok(displaced)
    }

    /// Makes the first attempt to keep one file.
    fn keep_file(
        &self,
        relative: &Path,
        item: &Item,
        stays_in_use: bool,
        saved: &SavedTree,
        steps: &Steps,
        displaced: &Displaced,
    ) -> DisplacedFile {
        let in_its_place = saved.inventory.get(relative);
        let way = way_for(in_its_place, stays_in_use);
        let is_rewritten = steps.rewrites(&saved.inventory, relative);
        let rewritten_size = match in_its_place {
            Some(saved_file) if is_rewritten => Some(saved_file.size),
            _ => None,
        };
        DisplacedFile {
            relative: relative.to_owned(),
            item: item.clone(),
            way,
            rewritten_size,
            is_in_the_way: is_in_the_way(&saved.inventory, relative),
            is_from_the_run: self.is_from_the_run(item, is_rewritten),
            fate: displaced.try_keeping(relative, item, way, saved.effort),
        }
    }
}

impl<'a> Displaced<'a> {
    /// No files at all, as for a resource of which nothing is kept.
    pub fn none(root: &'a Path, shelves: &'a Shelves) -> Self {
        Self {
            root,
            shelves,
            files: Vec::new(),
        }
    }

    fn try_keeping(&self, relative: &Path, item: &Item, way: Way, effort: &Effort) -> Fate {
        if let Err(error) = effort.advance(ENTRY_COST) {
            return Fate::Held(error);
        }
        let root_name = Path::new(self.root.file_name().unwrap_or_default());
        let name = within(root_name, relative);
        let path = within(self.root, relative);
        match self.shelves.keep(&path, &name, item, way, effort) {
            Ok((shelf, place)) => Fate::Kept(shelf, place),
            Err(error) => Fate::Held(error),
        }
    }

    /// Keeps small files at the cost of larger ones of the run's, and then lets the run's go that
    /// are in the way.
    fn settle_lack_of_room(&mut self, effort: &Effort) {
        if !self.files.iter().any(DisplacedFile::lacks_room) {
            return;
        }
        let can_make_room = share_a_volume(self.root, &self.shelves.in_bundle);
        let is_tree_full = can_make_room || is_full(self.root);

        let mut expendable = self.expendable_files();
        for position in 0..self.files.len() {
            if can_make_room {
                self.keep_at_cost_of(&mut expendable, position, effort);
            }
            let file = &self.files[position];
            if file.lacks_room() && file.is_from_the_run && (file.is_in_the_way || is_tree_full) {
                self.give_way(position);
            }
        }
    }

    /// Lets the largest expendable files go, one by one, until there is room to keep this one.
    fn keep_at_cost_of(&mut self, expendable: &mut Vec<usize>, position: usize, effort: &Effort) {
        let is_from_the_run = self.files[position].is_from_the_run;
        // One of the run's own files is worth only larger ones.
        let is_worth = |other: &mut usize| *other > position || !is_from_the_run;

        while self.files[position].lacks_room() {
            let Some(largest) = expendable.pop_if(is_worth) else {
                return;
            };
            self.give_way(largest);

            let file = &self.files[position];
            let fate = self.try_keeping(&file.relative, &file.item, file.way, effort);
            self.files[position].fate = fate;
        }
    }

    /// The positions of the run's files that take room on the resource's volume, smallest first.
    fn expendable_files(&self) -> Vec<usize> {
        let mut near_shelves = Vec::new();
        for shelf in Shelf::ALL {
            if let Some(folder) = self.shelves.folder(shelf)
                && share_a_volume(self.root, folder)
            {
                near_shelves.push(shelf);
            }
        }

        let mut expendable = Vec::new();
        for (position, file) in self.files.iter().enumerate() {
            let takes_room = match &file.fate {
                Fate::Kept(shelf, _) => near_shelves.contains(shelf),
                Fate::Held(_) => true,
                Fate::GivenWay => false,
            };
            if takes_room && file.is_from_the_run && file.item.stored_size() > 0 {
                expendable.push(position);
            }
        }
        expendable
    }

    /// Frees the room of one file. What cannot be freed here shows when the saved bytes still do
    /// not fit.
    fn give_way(&mut self, position: usize) {
        let file = &mut self.files[position];
        let former_fate = std::mem::replace(&mut file.fate, Fate::GivenWay);
        if let Fate::Kept(_, place) = former_fate {
            let _ = fs::remove_file(place);
        }

        let path = within(self.root, &file.relative);
        if !file.is_still_at(&path) {
            return;
        }
        let Some(saved_size) = file.rewritten_size else {
            let _ = tree::remove_unmounted(&path);
            return;
        };
        // The saved file itself has to stay, so it only loses what it has grown by.
        if let Ok(opened) = os::open_to_rewrite(&path) {
            let _ = opened.set_len(saved_size.min(file.item.size));
        }
    }

    /// Lets files of the run give way to so many saved bytes. It says whether any did.
    pub fn make_room(&mut self, bytes: u64) -> bool {
        let mut freed = 0;
        for position in self.expendable_files().into_iter().rev() {
            self.give_way(position);
            freed += self.files[position].item.stored_size();
            if freed >= bytes {
                break;
            }
        }
        freed > 0
    }

    fn count_on(&self, shelf: Shelf) -> usize {
        self.files
            .iter()
            .filter(|file| matches!(file.fate, Fate::Kept(used, _) if used == shelf))
            .count()
    }

    /// Waits until the kept files are on the disk.
    fn sync(&self) -> io::Result<()> {
        for shelf in Shelf::ALL {
            if self.count_on(shelf) > 0
                && let Some(folder) = self.shelves.folder(shelf)
            {
                sync_volume_of(folder)?;
            }
        }
        Ok(())
    }

    /// The files that must stay as they are, each with the reason.
    pub fn held(&self) -> impl Iterator<Item = (&Path, &io::Error)> {
        self.files.iter().filter_map(|file| match &file.fate {
            Fate::Held(error) => Some((file.relative.as_path(), error)),
            Fate::Kept(..) | Fate::GivenWay => None,
        })
    }

    /// Counts the files that were kept, and names those that were lost, the largest first.
    pub fn add_to(&self, overwritten: &mut Overwritten) {
        for shelf in Shelf::ALL {
            self.shelves
                .note_kept(shelf, self.count_on(shelf), overwritten);
        }
        for file in self.files.iter().rev() {
            if matches!(file.fate, Fate::GivenWay) {
                overwritten.note_given_way(&within(self.root, &file.relative));
            }
        }
    }
}
