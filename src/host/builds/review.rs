//! Takes a run of a build into its record, and checks that it has made what a build from nothing
//! would have.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use super::flow::CommandKey;
use super::graph::{Aspect, StepId};
use super::inventory::{Entry, Inventory, Kind};
use super::observation::{Observation, Regard, TEMPORARY};
use super::recipe::{variables_named_in_source, variables_named_outside};
use super::record::{Delivery, Making, Origin, Product, Record, Sighting};
use super::setback::Setback;
use super::staleness::{Changes, Part, Stale};
use crate::model::StoredPath;

/// A larger file is no script or source code, and is not searched for the names of variables.
const MOST_SEARCHED_BYTES: u64 = 1 << 20;

/// One run of a build's commands that has ended well.
pub struct Pass<'a> {
    pub home: &'a Path,
    pub temporary_folder: &'a Path,
    pub busy_stores: HashSet<&'a Path>,
    pub seen: &'a Observation,
    /// What the home holds now.
    pub found: &'a Inventory,
    /// What was taken out before it ran.
    pub owed: &'a Stale,
    pub first_step: StepId,
}

impl Pass<'_> {
    /// Brings the record up to date, and takes out of it what this run has made stale.
    pub fn enter_in(&self, record: &mut Record) -> Result<Stale, Setback> {
        if let Some(gap) = &self.seen.gap {
            return Err(gap.clone());
        }
        self.check_sources(&mut record.sources)?;

        self.check_debts(record)?;
        self.check_readings(record)?;

        let earlier = std::mem::take(&mut record.products);
        let changes = self.changes_since(&earlier, record);
        let lost = self.enter_products(earlier, record)?;
        self.enter_deliveries(record);

        record.managers.extend(self.seen.managers.clone());
        self.enter_idle_commands(record);
        self.enter_inputs(record);
        self.enter_readings(record);
        Ok(record.take_stale(changes, &lost, self.first_step))
    }

    /// A build that writes a source does so by the times of files, which no update can mimic. A
    /// manager does it by their content, and so does it again on every pristine copy.
    fn check_sources(&self, sources: &mut Inventory) -> Result<(), Setback> {
        for (name, source) in sources {
            let making = self.seen.written.get(&**name);
            if making.is_some_and(|making| self.seen.managers.contains_key(&making.command)) {
                continue;
            }

            let is_written = making.is_some() && !source.is_folder();
            match self.found.get(name) {
                Some(found) if found.has_content_of(source) && !is_written => {
                    *source = found.clone()
                }
                _ => return Err(Setback::ChangesSource(name.to_path_buf())),
            }
        }
        Ok(())
    }

    fn changes_since(&self, earlier: &BTreeMap<StoredPath, Product>, record: &Record) -> Changes {
        let mut changes = Changes::default();
        let graph = &record.graph;
        for (name, old) in earlier.iter().chain(&self.owed.products) {
            let entries = [Some(&old.entry), self.found.get(name)];
            // A build clears away its empty folders. Any file that went with one speaks for itself.
            if !old.entry.is_folder() || self.found.contains_key(name) {
                changes.compare(graph, name, Part::Product, entries);
            }
        }

        for (name, new) in self.found {
            let making = self.seen.written.get(&**name);
            let is_note = making.is_some_and(|making| making.origin == Origin::Bookkeeping);
            if !is_note && self.is_new(name, earlier) && !record.sources.contains_key(name) {
                changes.compare(graph, name, Part::Product, [None, Some(new)]);
            }
        }
        changes
    }

    fn is_new(&self, name: &Path, earlier: &BTreeMap<StoredPath, Product>) -> bool {
        !earlier.contains_key(name) && !self.owed.products.contains_key(name)
    }

    /// Gives the products that have been made from their own earlier state.
    fn enter_products(
        &self,
        mut earlier: BTreeMap<StoredPath, Product>,
        record: &mut Record,
    ) -> Result<Vec<StoredPath>, Setback> {
        let mut lost = Vec::new();
        for (name, entry) in self.found {
            if record.sources.contains_key(name) {
                continue;
            }

            let mut making = match (earlier.remove(name), self.seen.written.get(&**name)) {
                (Some(old), Some(new)) => {
                    if self.is_made_from_itself(name, &old, entry, new) {
                        lost.push(name.clone());
                    }
                    self.remade(name, old, entry, new)
                }
                (Some(old), None) if old.entry.has_content_of(entry) => old.making,
                (None, Some(new)) => new.clone(),
                (None, None) if entry.is_folder() => Making::default(),
                _ => return Err(Setback::UnseenWriter(name.to_path_buf())),
            };

            let owed = self.owed.products.get(name);
            let did_so = owed.is_some_and(|owed| owed.making.builds_on_itself);
            let does_so = lost.last() == Some(name);
            // A manager runs a job only when it must, so the next build may well leave it alone.
            making.builds_on_itself = (did_so || does_so) && making.origin == Origin::Command;
            if let Some(runs) = self.seen.runs.get(&**name) {
                making.runs.clone_from(runs);
            }

            let entry = entry.clone();
            record
                .products
                .insert(name.clone(), Product { entry, making });
        }
        Ok(lost)
    }

    /// Whether a kept product has changed in a way that may depend on what it was, as when it is
    /// appended to, or when not all who once added to it have done so again.
    fn is_made_from_itself(&self, name: &Path, old: &Product, now: &Entry, new: &Making) -> bool {
        if old.entry.has_content_of(now) || new.origin == Origin::Bookkeeping {
            return false;
        }
        let was_heeded = self.seen.used_as_kept.get(name) == Some(&Regard::Heeded);
        was_heeded || new.additions < old.making.additions
    }

    fn remade(&self, name: &Path, old: Product, now: &Entry, new: &Making) -> Making {
        let mut making = new.clone();
        if new.origin != Origin::Command {
            return making;
        }
        // The first making is the one that a build from nothing would have.
        if old.entry.has_content_of(now) {
            return old.making;
        }
        if self.seen.used_as_kept.contains_key(name) {
            making.makers.extend(old.making.makers);
        }
        making
    }

    fn enter_idle_commands(&self, record: &mut Record) {
        for line in &self.seen.lines {
            record.idle_commands.remove(&line.command);
        }
        for line in self
            .seen
            .lines
            .iter()
            .filter(|line| line.has_read && !line.has_written)
        {
            record
                .idle_commands
                .entry(line.command.clone())
                .or_default()
                .push(line.outcome);
        }
    }

    fn enter_deliveries(&self, record: &mut Record) {
        for (path, making) in &self.seen.written {
            let sighting = if path.starts_with(TEMPORARY) && making.origin != Origin::Bookkeeping {
                // No later side will find it there.
                Sighting::Described(String::new())
            } else if path.is_relative() || self.is_passed_over(path) || path.is_dir() {
                continue;
            } else {
                Sighting::of(path, Aspect::Content)
            };
            let making = making.clone();
            let delivery = Delivery { sighting, making };
            record.deliveries.insert(StoredPath::of(path), delivery);
        }
    }

    /// Whether a path outside is one that cannot make a product stale.
    fn is_passed_over(&self, path: &Path) -> bool {
        let making = self.seen.written.get(path);
        let is_note = making.is_some_and(|making| making.origin == Origin::Bookkeeping);
        let is_temporary =
            self.seen.ever_written.contains(path) && path.symlink_metadata().is_err();
        let is_in_objects = path
            .ancestors()
            .any(|above| above.ends_with(".git/objects"));
        let is_in_store = path
            .ancestors()
            .any(|above| self.busy_stores.contains(above));
        is_note || is_temporary || is_in_objects || is_in_store
    }

    /// Checks that all that was taken out has been made again. What has not may be held up by a
    /// stamp, or by another product of the same rule.
    fn check_debts(&self, record: &Record) -> Result<(), Setback> {
        if !self
            .owed
            .managers
            .iter()
            .all(|key| self.seen.managers.contains_key(key))
        {
            return Err(Setback::NotRerun);
        }

        let commands: HashSet<_> = self.seen.lines.iter().map(|line| &line.command).collect();
        if !self.owed.commands.iter().all(|key| commands.contains(key)) {
            return Err(Setback::NotRerun);
        }

        let products = self.owed.products.iter();
        let files = products.filter(|(_, product)| !product.entry.is_folder());
        let deliveries = self.owed.deliveries.iter();
        let owed = files
            .map(|(name, product)| (name, &product.making))
            .chain(deliveries.map(|(name, delivery)| (name, &delivery.making)));

        let renamers = self.makers_of_new_names(record);
        for (name, old) in owed.filter(|(_, making)| making.origin == Origin::Command) {
            let is_remade = match self.seen.written.get(&**name) {
                Some(new) => new.additions >= old.additions && self.keeps_its_mode(name),
                None => renamers.contains(&(&old.command, name.parent())),
            };
            if !is_remade {
                return Err(Setback::NotRemade(name.to_path_buf()));
            }
        }
        Ok(())
    }

    fn keeps_its_mode(&self, name: &Path) -> bool {
        match (self.owed.products.get(name), self.found.get(name)) {
            (Some(old), Some(new)) => old.entry.is_executable == new.is_executable,
            _ => true,
        }
    }

    /// The commands that have written a file under a new name, each with its folder. That is how
    /// a file comes back that is named after its hash or the time.
    fn makers_of_new_names(&self, record: &Record) -> HashSet<(&CommandKey, Option<&Path>)> {
        let is_new = |name: &Path| {
            let was_delivered =
                self.owed.deliveries.contains_key(name) || record.deliveries.contains_key(name);
            !was_delivered && self.is_new(name, &record.products)
        };
        let new_files = self.seen.written.iter().filter(|(name, _)| is_new(name));
        new_files
            .map(|(name, making)| (&making.command, name.parent()))
            .collect()
    }

    /// Notes how the new steps found the world outside, and which variables their files name.
    fn enter_inputs(&self, record: &mut Record) {
        for (name, aspect) in record.graph.inputs_since(self.first_step) {
            if name.is_relative() {
                let source = record.sources.get(name);
                if aspect == Aspect::Content && source.is_some_and(|entry| entry.kind == Kind::File)
                {
                    record
                        .named_variables
                        .extend(variables_named_in_source(&searched_text(
                            &self.home.join(name),
                        )));
                }
                continue;
            }

            // The folders above a side's own come, fill and go with the runs.
            let is_above_home =
                self.home.starts_with(name) || self.temporary_folder.starts_with(name);
            let key = (name.clone(), aspect);
            if is_above_home || record.outside.contains_key(&key) || self.is_passed_over(name) {
                continue;
            }

            let mut sighting = Sighting::of(name, aspect);
            if aspect == Aspect::Content
                && !self.seen.ever_written.contains(&**name)
                && let Some(time) = self.seen.foreign_reads.get(&**name)
            {
                // It may have been changed since it was read.
                sighting = Sighting::Changed(*time);
                record
                    .named_variables
                    .extend(variables_named_outside(&searched_text(name)));
            }
            record.outside.insert(key, sighting);
        }
    }
}

fn searched_text(file: &Path) -> Vec<u8> {
    let is_small = file
        .metadata()
        .is_ok_and(|found| found.len() <= MOST_SEARCHED_BYTES);
    let text = is_small.then(|| fs::read(file).ok()).flatten();
    text.unwrap_or_default()
}
