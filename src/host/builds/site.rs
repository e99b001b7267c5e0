//! One build, from its pristine copy to its record.

use std::collections::{HashMap, HashSet};

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::carrying::Start;
use super::inventory::{self, Entry, Inventory, Kind};
use super::kept_links;
use super::observation::{Observation, TEMPORARY, Toolchains};
use super::recipe::Recipe;
use super::record::{Record, current_boot};
use super::relocation::{has_path_in_pieces, relocate};
use super::removal::remove_tree;
use super::review::Pass;
use super::setback::{Setback, in_brief};
use super::shelf::Shelf;
use super::staleness::{Changes, Stale};
use crate::disk::OwnFolder;
use crate::host::digest::CLOCK_STEP;
use crate::host::links;
use crate::model::{ChangeTime, StoredPath, TraceEvent};
use crate::runners::link_note::LINKS;

/// What a side's build is given, beside the files in its home.
pub struct Ground {
    pub recipe: Recipe,
    /// It differs whenever what Git says of the copy may.
    pub version: String,
    /// The real path of the side's own folder for temporary files, which starts empty.
    pub temporary_folder: PathBuf,
    /// The files and folders of the home that are no part of the revision, and keep their times.
    pub lent: HashSet<PathBuf>,
}

/// The home in which a side is being built.
pub struct Site {
    home: OwnFolder,
    ground: Ground,
    pristine: Inventory,
    record: Record,
    /// What the next run of the commands has to make again.
    owed: Stale,
    /// What the home held after the latest run.
    found: Inventory,
    /// The names of the files that this build has written in the home.
    made: HashSet<PathBuf>,
    /// The files that it has left outside.
    installed: Vec<PathBuf>,
    foreign_reads: HashMap<PathBuf, ChangeTime>,
    may_be_kept: bool,
}

/// What a run of a build's commands has come to.
pub enum Review {
    /// Every product is made from what is there now.
    Sound,
    /// The run has changed what this many kept files were made from. They are removed, and the
    /// commands have to run again.
    LeftStale(usize),
    /// It is right only if it started from nothing, and no later build can start from it.
    InDoubt(Setback),
}

impl Site {
    /// Takes stock of a pristine copy, which was made in `first_home`.
    pub fn open(home: OwnFolder, first_home: &Path, ground: Ground) -> Result<Self> {
        let mut pristine = inventory::of_sources(home.root(), first_home)?;
        if first_home != home.root() {
            relocate(&home, pristine.iter())?;
        }
        for (name, entry) in &mut pristine {
            if entry.kind == Kind::Repository {
                entry.content.add(&ground.version);
            }
            if !entry.content.places.is_empty() {
                entry.restamp(&home.path(name))?;
            }
        }
        Ok(Self::with_sources(home, ground, pristine))
    }

    fn with_sources(home: OwnFolder, ground: Ground, pristine: Inventory) -> Self {
        let mut record = Record::default();
        record.sources.clone_from(&pristine);
        Self {
            home,
            ground,
            pristine,
            record,
            owed: Stale::default(),
            found: Inventory::new(),
            made: HashSet::new(),
            installed: Vec::new(),
            foreign_reads: HashMap::new(),
            may_be_kept: false,
        }
    }

    /// The work trees in the home, whose indexes know the times of their files.
    pub fn work_trees(&self) -> Vec<PathBuf> {
        let repositories = self.pristine.keys().filter(|name| name.ends_with(".git"));
        let tops = repositories.filter_map(|name| name.parent());
        tops.map(|top| self.home.path(top)).collect()
    }

    /// Brings in what is sound of the nearest earlier build, and says how many files are not.
    /// After [`Setback::Unusable`], the home has to be cleared.
    pub fn start_from(&mut self, shelf: &Shelf) -> Result<usize, Setback> {
        let mut start = Start::nearest(shelf, &self.pristine, &self.ground.recipe)?;
        let carried = start.carry_into(&self.home, &self.pristine, &self.ground.lent, shelf);
        carried.map_err(|error| Setback::Unusable(format!("{error:#}")))?;

        self.record = start.record;
        self.owed = start.stale;
        Ok(self.owed.count())
    }

    /// What has made the files stale that the next run of the commands has to make.
    pub fn causes(&self) -> Option<String> {
        (self.owed.count() > 0).then(|| in_brief(&self.owed.causes))
    }

    /// Waits until whatever is written next is newer than all that is there.
    pub fn let_clock_move(&self) {
        std::thread::sleep(CLOCK_STEP);
    }

    /// Makes the home pristine again. There is no way back if the build has changed a source.
    pub fn cleared(self) -> Result<Self> {
        let found = self.take_stock()?;
        let mut pristine = self.pristine;
        for (name, source) in &pristine {
            let is_intact =
                |found: &Entry| found.has_content_of(source) && found.looks_like(source);
            if !found.get(name).is_some_and(is_intact) {
                bail!(Setback::ChangesSource(name.to_path_buf()));
            }
        }

        remove_tree(&self.home.path(LINKS))?;
        for name in found.keys().filter(|name| !pristine.contains_key(*name)) {
            remove_tree(&self.home.path(name))?;
        }
        for (name, source) in &mut pristine {
            self.home.set_time(name, source.time())?;
            source.restamp(&self.home.path(name))?;
        }
        Ok(Self::with_sources(self.home, self.ground, pristine))
    }

    fn take_stock(&self) -> Result<Inventory> {
        inventory::after_build(self.home.root(), |name| self.record.entry(name))
    }

    /// Judges a run of the commands that has ended well, by the trace of each.
    pub fn review(
        &mut self,
        traces: Vec<impl Iterator<Item = TraceEvent>>,
        toolchains: &Toolchains,
    ) -> Result<Review> {
        self.may_be_kept = false;
        self.found = self.take_stock()?;
        if traces.is_empty() {
            return Ok(Review::InDoubt(Setback::Untraceable));
        }

        let first_step = self.record.graph.next_step();
        let mut seen = Observation::default();
        for events in traces {
            let folders = [self.home.root(), &self.ground.temporary_folder];
            seen.add(events, folders, &mut self.record, toolchains);
        }
        self.note_outside(&seen, toolchains);
        self.made.extend(
            seen.written
                .keys()
                .filter(|name| name.is_relative())
                .cloned(),
        );

        let mut products = seen.written.keys().filter(|name| name.is_relative());
        let is_bound =
            |name: &&PathBuf| leads_to(&self.home.path(name), &self.ground.temporary_folder);
        if let Some(name) = products.find(is_bound) {
            return Ok(Review::InDoubt(Setback::HoldsTemporaryPath(name.clone())));
        }

        let pass = Pass {
            home: self.home.root(),
            temporary_folder: &self.ground.temporary_folder,
            busy_stores: seen.busy_stores(toolchains),
            seen: &seen,
            found: &self.found,
            owed: &self.owed,
            first_step,
        };
        match pass.enter_in(&mut self.record) {
            Ok(stale) => self.settle(stale),
            Err(setback) => Ok(Review::InDoubt(setback)),
        }
    }

    fn note_outside(&mut self, seen: &Observation, toolchains: &Toolchains) {
        for (path, time) in &seen.foreign_reads {
            if !self.record.deliveries.contains_key(path.as_path()) {
                self.foreign_reads.entry(path.clone()).or_insert(*time);
            }
        }
        let outside = seen.written.keys().filter(|path| path.is_absolute());
        let installed = outside.filter(|path| !(toolchains.is_store)(path));
        self.installed
            .extend(installed.map(|path| match path.strip_prefix(TEMPORARY) {
                Ok(name) => self.ground.temporary_folder.join(name),
                Err(_) => path.clone(),
            }));
    }

    fn settle(&mut self, mut stale: Stale) -> Result<Review> {
        if stale.is_settled() {
            self.record.tidy();
            self.may_be_kept = true;
            return Ok(Review::Sound);
        }

        let built_on_themselves = self.record.built_on_themselves();
        let next_step = self.record.graph.next_step();
        stale.extend(
            self.record
                .take_stale(Changes::default(), &built_on_themselves, next_step),
        );
        self.record.tidy();
        for name in stale.products.keys() {
            remove_tree(&self.home.path(name))?;
        }
        self.owed = stale;
        Ok(Review::LeftStale(self.owed.count()))
    }

    /// The files outside that the build has read, or that its kept products were made from.
    pub fn foreign_inputs(&self) -> Vec<(PathBuf, ChangeTime)> {
        let mut inputs = self.foreign_reads.clone();
        for (path, time) in self.record.foreign_inputs() {
            inputs.entry(path.to_path_buf()).or_insert(time);
        }
        inputs.into_iter().collect()
    }

    /// Has the finished build, which has been moved to `home`, work from there. It fails if the path
    /// at which it was built stands where that cannot be changed.
    pub fn move_to(&mut self, home: OwnFolder) -> Result<()> {
        if home == self.home {
            return Ok(());
        }
        if let Some(path) = self
            .installed
            .iter()
            .find(|path| leads_to(path, self.home.root()))
        {
            bail!("{} holds the path of its build", path.display());
        }
        for (name, entry) in &self.found {
            // The products that were carried over have been searched before.
            let is_new = !self.may_be_kept || self.made.contains(&**name);
            let is_program = entry.kind == Kind::File && entry.is_executable;
            let paths = [self.home.root(), home.root()];
            if is_new && is_program && has_path_in_pieces(&home.path(name), entry, paths)? {
                bail!("{} holds the path of its build in pieces", name.display());
            }
        }
        relocate(&home, self.found.iter())?;
        self.home = home;
        Ok(())
    }

    /// Leaves the record in the home, if a later build may start from this one.
    pub fn keep(mut self) -> Result<()> {
        links::tidy(self.home.root())?;
        if !self.may_be_kept {
            return Ok(());
        }
        self.record.links = kept_links::list(self.home.root(), &self.record.links);
        for (name, product) in &mut self.record.products {
            product.entry.restamp(&self.home.path(name))?;
        }
        self.record.recipe = self.ground.recipe.digest(&self.record.named_variables);
        self.record.home = StoredPath::of(self.home.root());
        self.record.boot = current_boot();
        self.record.save_in(&self.home)?;
        self.let_clock_move();
        Ok(())
    }
}

/// Whether a link or a program holds the path of a folder. A log may do so without harm.
fn leads_to(path: &Path, folder: &Path) -> bool {
    if !path
        .symlink_metadata()
        .is_ok_and(|found| inventory::is_executable(&found))
    {
        return false;
    }
    let entry = Entry::at(path, folder, None).ok().flatten();
    entry.is_some_and(|entry| !entry.content.places.is_empty())
}
