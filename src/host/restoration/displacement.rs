//! Keeps what a restore would overwrite or remove, because somebody may have saved work there during the run.
//!
//! A file that cannot be kept stays where it is. Only on a full disk is anything lost: then files that were written
//! during the run give way, the largest first, until the saved bytes have room.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::shelves::{Shelf, Shelves, Way};
use super::steps::{Step, Steps};
use crate::disk::sync_volume_of;
use crate::host::effort::{ENTRY_COST, Effort, in_parallel};
use crate::host::inventory::{self, Inventory, Item};
use crate::host::os;
use crate::host::tree::{self, within};
use crate::model::{FileStep, KeptApart, Overwritten, text_of};
use crate::runners::free_bytes;

/// A volume with less room than this counts as full.
const LEAST_ROOM: u64 = 1 << 20;

/// What becomes of the files that one restore displaces.
pub struct Displacement<'a> {
    pub shelves: Shelves<'a>,
    /// When the resource was saved, if the run has only just ended. Later, any file may be somebody's work.
    pub run_began: Option<(i64, u32)>,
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

/// The displaced files of one tree, each with its fate so far.
pub struct Displaced<'a> {
    root: &'a Path,
    shelves: &'a Shelves<'a>,
    files: Vec<DisplacedFile>,
}

pub fn is_lack_of_room(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
    )
}

fn share_a_volume(one: &Path, other: &Path) -> bool {
    let device = |path: &Path| {
        let existing = path
            .ancestors()
            .find_map(|place| Some((place, place.symlink_metadata().ok()?)))?;
        os::identify(existing.0, &existing.1).map(|(_, lineage)| lineage.device)
    };
    // The subvolumes of one mount have devices of their own, and share their room.
    let mount = |path: &Path| {
        tree::mounted_at(&crate::disk::real_place(path))
            .ok()
            .filter(|points| !points.is_empty())
    };
    (device(one).is_some() && device(one) == device(other))
        || (mount(one).is_some() && mount(one) == mount(other))
}

/// The files of the tree that have a name which is not displaced, or which is written over, by their first names.
fn files_in_use(steps: &Steps, saved: &Inventory, present: &Inventory) -> HashSet<usize> {
    let displaced = HashSet::<&Path>::from_iter(steps.overwritten.iter().copied());
    let mut in_use = HashSet::new();
    let mut displaced_names = HashMap::<usize, u64>::new();
    for (relative, first) in present.keys().zip(inventory::first_names(present)) {
        if displaced.contains(relative.as_path())
            && steps.of(saved, relative) != Some(Step::Rewrite)
        {
            *displaced_names.entry(first).or_default() += 1;
        } else {
            in_use.insert(first);
        }
    }
    for (first, count) in displaced_names {
        let has_name_outside = present[first]
            .lineage
            .is_none_or(|lineage| lineage.names > count);
        if has_name_outside {
            in_use.insert(first);
        }
    }
    in_use
}

impl Displacement<'_> {
    /// A file that was moved in from elsewhere is older than the run.
    fn is_from_the_run(&self, item: &Item, is_saved_file: bool) -> bool {
        let born = item
            .lineage
            .and_then(|lineage| lineage.born)
            .filter(|_| !is_saved_file);
        self.run_began
            .is_some_and(|began| item.modified >= began && born.is_none_or(|born| born >= began))
    }

    /// Keeps the files whose contents these steps destroy. What is kept is on the disk when this returns.
    pub fn keep<'a>(
        &'a self,
        root: &'a Path,
        steps: &Steps,
        [saved, present]: [&Inventory; 2],
        effort: &Effort,
    ) -> io::Result<Displaced<'a>> {
        let mut displaced = Displaced::none(root, &self.shelves);
        let in_use = files_in_use(steps, saved, present);
        let first_names = inventory::first_names(present);
        effort.begin(
            FileStep::Keeping,
            steps
                .overwritten
                .iter()
                .map(|path| present[*path].cost())
                .sum(),
        );
        let files = in_parallel(&steps.overwritten, |relative| {
            let (position, _, item) = present.get_full(*relative)?;
            let in_its_place = saved.get(*relative);
            let way = match in_its_place {
                _ if in_use.contains(&first_names[position]) => Way::Copy,
                Some(saved) if !saved.is_folder() => Way::Link,
                _ => Way::Rename,
            };
            let is_rewritten = steps.of(saved, relative) == Some(Step::Rewrite);
            Some(DisplacedFile {
                relative: relative.to_path_buf(),
                item: item.clone(),
                way,
                rewritten_size: in_its_place
                    .filter(|_| is_rewritten)
                    .map(|saved| saved.size),
                is_in_the_way: relative
                    .ancestors()
                    .any(|it| saved.get(it).is_some_and(|it| !it.is_folder()))
                    || in_its_place.is_some(),
                is_from_the_run: self.is_from_the_run(item, is_rewritten),
                fate: displaced.try_keeping(relative, item, way, effort),
            })
        });
        displaced.files = files.into_iter().flatten().collect();
        displaced.files.sort_by_key(|file| file.item.stored_size());
        displaced.settle_lack_of_room(effort);
        displaced.sync()?;
        Ok(displaced)
    }
}

impl<'a> Displaced<'a> {
    /// For a resource of which nothing is kept.
    pub fn none(root: &'a Path, shelves: &'a Shelves) -> Self {
        Self {
            root,
            shelves,
            files: Vec::new(),
        }
    }

    fn try_keeping(&self, relative: &Path, item: &Item, way: Way, effort: &Effort) -> Fate {
        let name = within(
            Path::new(self.root.file_name().unwrap_or_default()),
            relative,
        );
        let path = within(self.root, relative);
        let kept = effort
            .advance(ENTRY_COST)
            .and_then(|()| self.shelves.keep(&path, &name, item, way, effort));
        kept.map_or_else(Fate::Held, |(shelf, place)| Fate::Kept(shelf, place))
    }

    fn lacks_room(&self, position: usize) -> bool {
        matches!(&self.files[position].fate, Fate::Held(error) if is_lack_of_room(error))
    }

    /// Keeps small files at the cost of larger ones of the run's, and then lets the run's go that are in the way.
    fn settle_lack_of_room(&mut self, effort: &Effort) {
        if !(0..self.files.len()).any(|position| self.lacks_room(position)) {
            return;
        }
        let can_make_room = share_a_volume(self.root, &self.shelves.in_bundle);
        let mut rooms = self
            .root
            .ancestors()
            .filter_map(|place| free_bytes(place).ok());
        let is_full = can_make_room || rooms.next().is_some_and(|room| room < LEAST_ROOM);
        let mut candidates = self.candidates();
        for position in 0..self.files.len() {
            while can_make_room && self.lacks_room(position) {
                let is_from_the_run = self.files[position].is_from_the_run;
                let Some(largest) =
                    candidates.pop_if(|largest| *largest > position || !is_from_the_run)
                else {
                    break;
                };
                self.give_way(largest);
                let DisplacedFile {
                    relative,
                    item,
                    way,
                    ..
                } = &self.files[position];
                self.files[position].fate = self.try_keeping(relative, item, *way, effort);
            }
            let file = &self.files[position];
            if self.lacks_room(position) && file.is_from_the_run && (file.is_in_the_way || is_full)
            {
                self.give_way(position);
            }
        }
    }

    /// The files of the run that take room on the resource's volume, smallest first.
    fn candidates(&self) -> Vec<usize> {
        let is_near = |shelf| {
            self.shelves
                .folder(shelf)
                .is_some_and(|folder| share_a_volume(self.root, folder))
        };
        let near_shelves = Vec::from_iter(
            [Shelf::InBundle, Shelf::Apart]
                .into_iter()
                .filter(|shelf| is_near(*shelf)),
        );
        let takes_room = |file: &DisplacedFile| match &file.fate {
            Fate::Kept(shelf, _) => near_shelves.contains(shelf),
            Fate::Held(_) => true,
            Fate::GivenWay => false,
        };
        let is_candidate = |file: &DisplacedFile| {
            file.is_from_the_run && file.item.stored_size() > 0 && takes_room(file)
        };
        (0..self.files.len())
            .filter(|position| is_candidate(&self.files[*position]))
            .collect()
    }

    /// Frees the room of one file. What cannot be freed here shows when the saved bytes still do not fit.
    fn give_way(&mut self, position: usize) {
        let file = &mut self.files[position];
        if let Fate::Kept(_, place) = std::mem::replace(&mut file.fate, Fate::GivenWay) {
            let _ = fs::remove_file(place);
        }
        let path = within(self.root, &file.relative);
        let is_still_there = Item::of(&path, inventory::Detail::Basic).is_ok_and(|now| {
            (now.identity, now.modified) == (file.item.identity, file.item.modified)
        });
        let _ = match file.rewritten_size {
            _ if !is_still_there => Ok(()),
            Some(size) => {
                os::open_to_rewrite(&path).and_then(|open| open.set_len(size.min(file.item.size)))
            }
            None => tree::remove_unmounted(&path),
        };
    }

    /// Lets files of the run give way to so many saved bytes. It says whether any did.
    pub fn make_room(&mut self, bytes: u64) -> bool {
        let mut freed = 0;
        for position in self.candidates().into_iter().rev() {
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

    fn sync(&self) -> io::Result<()> {
        let used = [Shelf::InBundle, Shelf::Apart]
            .into_iter()
            .filter(|shelf| self.count_on(*shelf) > 0);
        used.filter_map(|shelf| self.shelves.folder(shelf))
            .try_for_each(sync_volume_of)
    }

    /// The files that must stay as they are, each with the reason.
    pub fn held(&self) -> impl Iterator<Item = (&Path, &io::Error)> {
        self.files.iter().filter_map(|file| match &file.fate {
            Fate::Held(error) => Some((file.relative.as_path(), error)),
            Fate::Kept(..) | Fate::GivenWay => None,
        })
    }

    pub fn add_to(&self, overwritten: &mut Overwritten) {
        for shelf in [Shelf::InBundle, Shelf::Apart] {
            self.shelves
                .note_kept(shelf, self.count_on(shelf), overwritten);
        }
        for file in self
            .files
            .iter()
            .rev()
            .filter(|file| matches!(file.fate, Fate::GivenWay))
        {
            overwritten.note_given_way(&within(self.root, &file.relative));
        }
    }
}

impl Shelves<'_> {
    pub fn note_kept(&self, shelf: Shelf, files: usize, overwritten: &mut Overwritten) {
        let apart = self
            .apart
            .as_deref()
            .and_then(Path::parent)
            .filter(|_| files > 0);
        match (shelf, apart) {
            (Shelf::InBundle, _) => overwritten.kept += files,
            (Shelf::Apart, Some(folder)) => {
                overwritten
                    .kept_apart
                    .get_or_insert(KeptApart {
                        files: 0,
                        folder: text_of(folder),
                    })
                    .files += files;
            }
            (Shelf::Apart, None) => {}
        }
    }
}
