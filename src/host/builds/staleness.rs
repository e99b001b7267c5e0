//! Finds the products that were made from something that has changed, and takes them out of a record.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use super::flow::CommandKey;
use super::graph::{Aspect, Graph, Input, Step, StepId};
use super::inventory::{Entry, Kind};
use super::record::{Delivery, Making, Origin, Product, Reading, Record, Sighting};
use crate::model::StoredPath;

/// The inputs of a graph that are no longer what its steps found.
#[derive(Default)]
pub struct Changes {
    for_all: HashSet<Input>,
    /// Products have come or gone, which a build tool expects.
    among_products: HashSet<Input>,
}

/// What was taken out of a record, and so is for the next run of the build to make.
#[derive(Default)]
pub struct Stale {
    pub products: BTreeMap<StoredPath, Product>,
    pub deliveries: BTreeMap<StoredPath, Delivery>,
    /// The managers that have to run.
    pub managers: BTreeSet<CommandKey>,
    /// The commands of makefiles that have to run, though they have made nothing.
    pub commands: BTreeSet<CommandKey>,
    /// The changed inputs that have to be read again.
    pub readings: BTreeMap<(StoredPath, Aspect), Reading>,
    /// The changed inputs and the lost files from which all this follows.
    pub causes: BTreeSet<StoredPath>,
}

/// Whether an entry is given to a build, or made by it.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Source,
    Product,
}

impl Changes {
    pub fn add(&mut self, graph: &Graph, path: &Path, aspect: Aspect) {
        self.for_all.extend(graph.known_input(path, aspect));
    }

    /// Adds how an entry of the home differs from what it was.
    pub fn compare(
        &mut self,
        graph: &Graph,
        name: &Path,
        part: Part,
        entries: [Option<&Entry>; 2],
    ) {
        let mut looks = Vec::new();
        match entries {
            [Some(old), Some(new)] if old.looks_like(new) => {
                if old.has_content_of(new) {
                    return;
                }
            }
            [Some(_), Some(_)] => looks.push((name, Aspect::Presence)),
            _ => {
                looks.push((name, Aspect::Presence));
                looks.extend(name.parent().map(|folder| (folder, Aspect::Names)));
            }
        }
        self.add(graph, name, Aspect::Content);

        // A link that has moved leads even a build tool to another file.
        let was_link = entries[0].is_some_and(|old| old.kind == Kind::Link);
        let inputs = match part {
            Part::Product if !was_link => &mut self.among_products,
            _ => &mut self.for_all,
        };
        for (path, aspect) in looks {
            inputs.extend(graph.known_input(path, aspect));
        }

        // What was missing beyond a new link may be there now.
        if entries[1].is_some_and(|new| new.kind == Kind::Link) {
            inputs.extend(graph.inputs_beneath(name));
        }
    }

    /// The inputs of a step that are among them.
    fn of<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = Input> + 'a {
        step.inputs.iter().copied().filter(|input| {
            self.for_all.contains(input)
                || (!step.is_scheduling && self.among_products.contains(input))
        })
    }
}

impl Stale {
    /// How many files are to be made again.
    pub fn count(&self) -> usize {
        let files = self
            .products
            .values()
            .filter(|product| !product.entry.is_folder());
        files.count() + self.deliveries.len()
    }

    /// Whether the build has nothing left to do. Only empty folders can have been taken out then.
    pub fn is_settled(&self) -> bool {
        self.count() == 0
            && self.managers.is_empty()
            && self.commands.is_empty()
            && self.readings.is_empty()
    }

    pub fn extend(&mut self, more: Self) {
        self.products.extend(more.products);
        self.deliveries.extend(more.deliveries);
        self.managers.extend(more.managers);
        self.commands.extend(more.commands);
        self.readings.extend(more.readings);
        self.causes.extend(more.causes);
    }
}

fn is_stale(making: &Making, stale_steps: &HashSet<StepId>) -> bool {
    let mut steps = making.makers.iter().chain(&making.runs);
    steps.any(|step| stale_steps.contains(step))
}

impl Record {
    /// How the inputs from outside have changed since they were recorded.
    pub fn outside_changes(&self) -> Changes {
        let mut changes = Changes::default();
        for ((path, aspect), sighting) in &self.outside {
            if Sighting::of(path, *aspect) != *sighting {
                changes.add(&self.graph, path, *aspect);
            }
        }
        changes
    }

    /// Takes out all that follows from the changes, or from the files that are `lost`. The steps
    /// from `first_new` on have run after the changes.
    pub fn take_stale(
        &mut self,
        mut changes: Changes,
        lost: &[StoredPath],
        first_new: StepId,
    ) -> Stale {
        let mut stale = Stale::default();
        for (_, step) in self.graph.steps_before(first_new) {
            let paths = changes.of(step).map(|input| self.graph.path_of(input));
            stale.causes.extend(paths.cloned());
        }
        stale.causes.extend(lost.iter().cloned());

        let mut first_steps = Vec::new();
        for name in lost {
            first_steps.extend(self.take(name, &mut stale, &mut changes));
        }

        let stale_steps = loop {
            let old_steps = self.graph.steps_before(first_new);
            first_steps.extend(
                old_steps
                    .filter(|(_, step)| changes.of(step).next().is_some())
                    .map(|(id, _)| id),
            );
            let stale_steps = self.graph.with_followers(first_steps.clone());

            let names = self.stale_files(&stale_steps);
            if names.is_empty() {
                break stale_steps;
            }
            for name in names {
                first_steps.extend(self.take(&name, &mut stale, &mut changes));
            }
        };

        let stale_managers = self
            .managers
            .extract_if(.., |_, step| stale_steps.contains(step));
        stale.managers.extend(stale_managers.map(|(key, _)| key));
        let has_stale_step = |_: &CommandKey, steps: &mut Vec<StepId>| {
            steps.iter().any(|step| stale_steps.contains(step))
        };
        let stale_commands = self.idle_commands.extract_if(.., has_stale_step);
        stale.commands.extend(stale_commands.map(|(key, _)| key));
        let has_changed = |_: &_, reading: &mut Reading| stale_steps.contains(&reading.step);
        stale
            .readings
            .extend(self.readings.extract_if(.., has_changed));
        self.take_second_names(&mut stale);
        self.take_folders(&stale_steps, &mut stale);

        let origins = stale
            .products
            .values()
            .map(|product| &product.making.origin);
        stale
            .managers
            .extend(origins.filter_map(Origin::manager).cloned());
        stale
    }

    fn stale_files(&self, stale_steps: &HashSet<StepId>) -> Vec<StoredPath> {
        let files = self
            .products
            .iter()
            .filter(|(_, product)| !product.entry.is_folder());
        let products = files.map(|(name, product)| (name, &product.making));
        let deliveries = self.deliveries.iter();
        products
            .chain(deliveries.map(|(name, delivery)| (name, &delivery.making)))
            .filter(|(_, making)| is_stale(making, stale_steps))
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// Takes out one file, and gives the steps that have to be done again to have it back.
    fn take(&mut self, name: &StoredPath, stale: &mut Stale, changes: &mut Changes) -> Vec<StepId> {
        if let Some(delivery) = self.deliveries.remove(name) {
            let makers = delivery.making.makers.clone();
            stale.deliveries.insert(name.clone(), delivery);
            return makers;
        }
        let Some(product) = self.products.remove(name) else {
            return Vec::new();
        };

        changes.add(&self.graph, name, Aspect::Content);
        let makers = product.making.makers.clone();
        stale.products.insert(name.clone(), product);
        makers
    }

    /// A manager gives a second name again unless it has no more use for it. So those go whenever
    /// the manager's own inputs change, and that makes nothing else stale.
    fn take_second_names(&mut self, stale: &mut Stale) {
        let goes = |_: &StoredPath, product: &mut Product| match &product.making.origin {
            Origin::SecondName { manager, of } => {
                stale.managers.contains(manager) || stale.products.contains_key(of)
            }
            _ => false,
        };
        let second_names: Vec<_> = self.products.extract_if(.., goes).collect();
        stale.products.extend(second_names);
    }

    /// A stale folder stays for as long as it holds anything, and is then nobody's.
    fn take_folders(&mut self, stale_steps: &HashSet<StepId>, stale: &mut Stale) {
        let mut occupied = HashSet::new();
        let mut empty = Vec::new();
        for (name, Product { entry, making }) in self.products.iter_mut().rev() {
            if entry.is_folder() && is_stale(making, stale_steps) {
                *making = Making::default();
            }
            let is_nobodys = making.makers.is_empty() && making.origin == Origin::Command;
            if entry.is_folder() && is_nobodys && !occupied.contains(&**name) {
                empty.push(name.clone());
                continue;
            }
            occupied.extend(name.parent());
        }
        for name in empty {
            stale.products.extend(self.products.remove_entry(&name));
        }
    }

    /// The products that no run of the build may find in place.
    pub fn built_on_themselves(&self) -> Vec<StoredPath> {
        let products = self.products.iter();
        let found = products.filter(|(_, product)| product.making.builds_on_itself);
        found.map(|(name, _)| name.clone()).collect()
    }
}
