//! Chooses the earlier build that is nearest to a pristine copy, and carries its sound products over.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use filetime::FileTime;

use super::graph::Aspect;
use super::inventory::{Entry, Inventory, Kind};
use super::kept_links;
use super::recipe::Recipe;
use super::record::{Origin, RECORD, Record, Sighting, current_boot};
use super::relocation::{identity_of, relocate};
use super::setback::Setback;
use super::shelf::{EarlierBuild, Shelf};
use super::staleness::{Part, Stale};
use crate::disk::OwnFolder;
use crate::host::item::moment_of;
use crate::host::os;
use crate::model::StoredPath;

/// Of the builds with the most alike sources, this many are looked at closely.
const MOST_EXAMINED: usize = 3;

/// An earlier build, less what would be stale in a new one.
pub struct Start {
    build: EarlierBuild,
    pub record: Record,
    pub stale: Stale,
}

fn is_same(old: Option<&Entry>, new: &Entry) -> bool {
    old.is_some_and(|old| old.has_content_of(new) && old.looks_like(new))
}

/// The names of the entries that have come, gone or changed.
fn differences<'a>(old: &'a Inventory, new: &'a Inventory) -> Vec<&'a StoredPath> {
    let changed = new
        .iter()
        .filter(|(name, entry)| !is_same(old.get(*name), entry));
    let gone = old.keys().filter(|name| !new.contains_key(*name));
    changed.map(|(name, _)| name).chain(gone).collect()
}

impl Start {
    /// The start that leaves the least to build, or why there is none.
    pub fn nearest(shelf: &Shelf, sources: &Inventory, recipe: &Recipe) -> Result<Self, Setback> {
        let mut setback = Setback::NoEarlierBuild;
        let mut builds = Vec::new();
        for build in shelf.earlier_builds() {
            let Some(record) = Record::of(build.home.root()) else {
                continue;
            };
            if record.recipe == recipe.digest(&record.named_variables) {
                builds.push((build, record));
            } else {
                setback = Setback::OtherRecipe;
            }
        }
        builds.sort_by_cached_key(|(_, record)| differences(&record.sources, sources).len());

        let mut starts = Vec::new();
        for (build, record) in builds.into_iter().take(MOST_EXAMINED) {
            let is_equal = differences(&record.sources, sources).is_empty();
            match Self::of(build, record, sources) {
                Ok(start) if is_equal && start.stale.count() == 0 => return Ok(start),
                Ok(start) => starts.push(start),
                Err(reason) => setback = reason,
            }
        }
        starts
            .into_iter()
            .min_by_key(|start| start.stale.count())
            .ok_or(setback)
    }

    fn of(build: EarlierBuild, mut record: Record, sources: &Inventory) -> Result<Self, Setback> {
        // A program that is kept is not linked, so it would stay without its link for good.
        if !kept_links::are_intact(
            build.home.root(),
            &record.links,
            record.boot == current_boot(),
        ) {
            return Err(Setback::Unusable(
                "a file of its links has changed".to_owned(),
            ));
        }

        // A folder that has become a source is simply there.
        record.products.retain(|name, product| {
            !(product.entry.is_folder() && sources.get(name).is_some_and(Entry::is_folder))
        });
        if let Some(name) = record
            .products
            .keys()
            .find(|name| sources.contains_key(*name))
        {
            return Err(Setback::BecameSource(name.to_path_buf()));
        }

        let mut changes = record.outside_changes();
        for name in differences(&record.sources, sources) {
            let entries = [record.sources.get(name), sources.get(name)];
            changes.compare(&record.graph, name, Part::Source, entries);
        }

        let has_manager = !record.managers.is_empty();
        let mut lost = lost_files(build.home.root(), &record, sources);
        lost.extend(record.built_on_themselves());
        let stale = record.take_stale(changes, &lost, record.graph.next_step());

        let has_sound_file = record.products.values().any(|product| {
            !product.entry.is_folder() && product.making.origin != Origin::Bookkeeping
        });
        if !has_sound_file && !has_manager {
            return Err(Setback::AllStale(stale.causes));
        }
        record.tidy();
        Ok(Self {
            build,
            record,
            stale,
        })
    }

    /// Puts the sound products among the sources, and gives all of them the times at which a build
    /// tool sees just what has changed.
    pub fn carry_into(
        &mut self,
        home: &OwnFolder,
        sources: &Inventory,
        lent: &HashSet<PathBuf>,
        shelf: &Shelf,
    ) -> Result<()> {
        let carried = self.carry_products(home).and_then(|()| {
            kept_links::carry(
                &mut self.record.links,
                &self.build.home,
                home,
                self.build.is_in_use,
            )
        });
        if !self.build.is_in_use {
            shelf.discard(&self.build.home)?;
        }
        carried?;

        if *self.record.home != *home.root() {
            let products = self.record.products.iter();
            relocate(home, products.map(|(name, product)| (name, &product.entry)))?;
        }

        self.record.sources = with_times_for_update(&self.record.sources, sources);
        for (name, entry) in self.record.entries_mut() {
            match sources.get(name) {
                Some(pristine) if name.ancestors().any(|above| lent.contains(above)) => {
                    entry.modified = pristine.modified;
                }
                _ => home.set_time(name, entry.time())?,
            }
        }
        // Two names may be of one file, so no stamp is final before all times are set.
        for (name, entry) in self.record.entries_mut() {
            entry.restamp(&home.path(name))?;
        }
        Ok(())
    }

    fn carry_products(&self, home: &OwnFolder) -> Result<()> {
        let earlier = &self.build.home;
        if !self.build.is_in_use {
            earlier.remove(RECORD)?;
        }

        let mut copies: HashMap<u64, PathBuf> = HashMap::new();
        for (name, product) in &self.record.products {
            let original = earlier.path(name);
            match product.entry.kind {
                Kind::Folder | Kind::Repository => drop(home.make_way_for_folder(name)?),
                _ if !self.build.is_in_use => home.move_here(name, &original)?,
                Kind::Link => {
                    let target = fs::read_link(&original)?;
                    home.put_link(name, |link| os::create_link(&target, link))?;
                }
                Kind::File => {
                    let (number, _) = identity_of(&original)?;
                    match copies.get(&number) {
                        Some(copy) => home.put_second_name(name, copy)?,
                        None => copy_file(&original, home, name)?,
                    }
                    copies.insert(number, home.path(name));
                }
            }
        }

        for (name, product) in &self.record.products {
            if product.entry.is_folder() {
                home.copy_permissions(name, &earlier.path(name))?;
            }
        }
        Ok(())
    }
}

fn copy_file(original: &Path, home: &OwnFolder, name: &Path) -> Result<()> {
    match os::extents(original, &original.symlink_metadata()?) {
        Some(extents) => home.put_copy_with_holes(name, original, &extents),
        None => home.put_copy(name, original),
    }
}

/// The files that are not as the build left them, or whose folder the new sources lack.
fn lost_files(home: &Path, record: &Record, sources: &Inventory) -> Vec<StoredPath> {
    let trusts_stamps = record.boot == current_boot();
    let mut lost = BTreeSet::new();
    for (name, product) in &record.products {
        let folder = name.parent().filter(|folder| *folder != Path::new(""));
        let has_folder = folder.is_none_or(|folder| {
            let is_made = record.products.contains_key(folder) && !lost.contains(folder);
            is_made || sources.get(folder).is_some_and(Entry::is_folder)
        });

        let known = trusts_stamps.then_some(&product.entry);
        let found = Entry::at(&home.join(name), &record.home, known)
            .ok()
            .flatten();
        if !has_folder || !is_same(found.as_ref(), &product.entry) {
            lost.insert(name.clone());
        }
    }

    for (path, delivery) in &record.deliveries {
        if Sighting::of(path, Aspect::Content) != delivery.sighting {
            lost.insert(path.clone());
        }
    }
    lost.into_iter().collect()
}

/// The new sources, of which the unchanged have their earlier times, and the others are newer than
/// any product, in the order that they had.
fn with_times_for_update(old: &Inventory, pristine: &Inventory) -> Inventory {
    let mut changed: HashSet<&Path> = HashSet::new();
    for name in differences(old, pristine) {
        changed.insert(name);
        if old.contains_key(name) != pristine.contains_key(name) {
            changed.extend(name.parent());
        }
    }

    let mut newest_first: Vec<_> = pristine.iter().collect();
    newest_first.sort_by_key(|(_, entry)| std::cmp::Reverse(entry.modified));

    let mut sources = Inventory::new();
    let mut new_time = SystemTime::now();
    let mut oldest_kept_time = None;
    for equally_old in newest_first.chunk_by(|one, other| one.1.modified == other.1.modified) {
        let oldest_of_newer_files = oldest_kept_time;
        new_time -= Duration::from_nanos(1);
        for (name, entry) in equally_old {
            let is_changed = changed.contains(&***name);
            let modified = match (old.get(*name), oldest_of_newer_files) {
                (Some(old), _) if !is_changed => old.modified,
                // A new file may be an object that is older than its source, and must stay so.
                (None, Some((seconds, nanoseconds))) if entry.kind == Kind::File => {
                    (seconds - 1, nanoseconds)
                }
                _ => moment_of(FileTime::from_system_time(new_time)),
            };
            if !is_changed && entry.kind == Kind::File {
                oldest_kept_time = Some(modified.min(oldest_kept_time.unwrap_or(modified)));
            }
            sources.insert(
                (*name).clone(),
                Entry {
                    modified,
                    ..(*entry).clone()
                },
            );
        }
    }
    sources
}
