//! The steps of a build: what each took in, and which others it learned from.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::model::StoredPath;

/// The number of a step. A later step has a higher one, and none is given twice.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StepId(u32);

/// What a step has learned about a path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Aspect {
    Content,
    /// Whether anything is there, of which kind it is, and where it leads if it is a link.
    Presence,
    /// The names in a folder.
    Names,
}

/// One aspect of one path, which is known by its position among the graph's names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Input {
    name: u32,
    aspect: Aspect,
}

/// A stretch of one process's life, or all of a job that a build manager runs.
#[derive(Default, Serialize, Deserialize)]
pub struct Step {
    pub inputs: BTreeSet<Input>,
    /// The steps whose knowledge has reached it: by its start, a pipe, a file or an exit code.
    pub follows: BTreeSet<StepId>,
    /// It looks for products only to decide whether to have them made.
    pub is_scheduling: bool,
}

/// The steps that the products of a build came from.
///
/// A path within the build's home is named from there, and any other from the root.
#[derive(Default, Serialize, Deserialize)]
pub struct Graph {
    names: IndexSet<StoredPath>,
    steps: BTreeMap<StepId, Step>,
    next: StepId,
}

impl Graph {
    /// The number that the next step will get.
    pub fn next_step(&self) -> StepId {
        self.next
    }

    pub fn add(&mut self, step: Step) -> StepId {
        let id = self.next;
        self.next.0 += 1;
        self.steps.insert(id, step);
        id
    }

    pub fn step_mut(&mut self, id: StepId) -> &mut Step {
        self.steps.entry(id).or_default()
    }

    pub fn input(&mut self, path: &Path, aspect: Aspect) -> Input {
        let position = match self.names.get_index_of(path) {
            Some(position) => position,
            None => self.names.insert_full(StoredPath::of(path)).0,
        };
        let name = position as u32;
        Input { name, aspect }
    }

    /// The input, unless no step has ever asked about its path.
    pub fn known_input(&self, path: &Path, aspect: Aspect) -> Option<Input> {
        let name = self.names.get_index_of(path)? as u32;
        Some(Input { name, aspect })
    }

    /// The inputs that were asked for within a folder, or beyond a link.
    pub fn inputs_beneath(&self, folder: &Path) -> Vec<Input> {
        let names = (0..)
            .zip(&self.names)
            .filter(|(_, name)| name.starts_with(folder));
        let aspects = [Aspect::Content, Aspect::Presence];
        names
            .flat_map(|(name, _)| aspects.map(|aspect| Input { name, aspect }))
            .collect()
    }

    /// All that the steps from this one on have taken in.
    pub fn inputs_since(&self, first: StepId) -> impl Iterator<Item = (&StoredPath, Aspect)> {
        let steps = self.steps.range(first..);
        let inputs: HashSet<Input> = steps.flat_map(|(_, step)| &step.inputs).copied().collect();
        inputs
            .into_iter()
            .map(|input| (&self.names[input.name as usize], input.aspect))
    }

    pub fn path_of(&self, input: Input) -> &StoredPath {
        &self.names[input.name as usize]
    }

    pub fn steps_before(&self, end: StepId) -> impl Iterator<Item = (StepId, &Step)> {
        self.steps.range(..end).map(|(id, step)| (*id, step))
    }

    /// These steps, and all that follow from them.
    pub fn with_followers(&self, first_steps: Vec<StepId>) -> HashSet<StepId> {
        let mut followers: HashMap<StepId, Vec<StepId>> = HashMap::new();
        for (id, step) in &self.steps {
            for earlier in &step.follows {
                followers.entry(*earlier).or_default().push(*id);
            }
        }
        reach(first_steps, |id| followers.remove(&id).unwrap_or_default())
    }

    /// For each input, how many of the chosen steps from this one on have taken it in.
    pub fn count_readers(
        &self,
        first: StepId,
        is_chosen: impl Fn(StepId, &Step) -> bool,
    ) -> BTreeMap<(StoredPath, Aspect), usize> {
        let steps = self.steps.range(first..);
        let chosen = steps.filter(|(id, step)| is_chosen(**id, step));
        let mut counts: HashMap<Input, usize> = HashMap::new();
        for input in chosen.flat_map(|(_, step)| &step.inputs) {
            *counts.entry(*input).or_default() += 1;
        }
        let named = |(input, count)| ((self.path_of(input).clone(), input.aspect), count);
        counts.into_iter().map(named).collect()
    }

    /// These steps, and all that they follow from.
    pub fn origins_of(&self, last_steps: Vec<StepId>) -> HashSet<StepId> {
        reach(last_steps, |id| {
            let follows = self.steps.get(&id).map(|step| &step.follows);
            follows.into_iter().flatten().copied().collect()
        })
    }

    /// Forgets every step that none of these follows from, and the names that only those had.
    pub fn keep_only_origins_of(&mut self, last_steps: Vec<StepId>) {
        let needed = self.origins_of(last_steps);
        self.steps.retain(|id, _| needed.contains(id));

        let mut old_positions = IndexSet::new();
        for step in self.steps.values_mut() {
            let renumbered = step.inputs.iter().map(|input| Input {
                name: old_positions.insert_full(input.name).0 as u32,
                aspect: input.aspect,
            });
            step.inputs = renumbered.collect();
        }
        let names = old_positions.iter().map(|old| &self.names[*old as usize]);
        self.names = names.cloned().collect();
    }
}

fn reach(mut waiting: Vec<StepId>, mut next: impl FnMut(StepId) -> Vec<StepId>) -> HashSet<StepId> {
    let mut reached = HashSet::new();
    while let Some(id) = waiting.pop() {
        if reached.insert(id) {
            waiting.extend(next(id));
        }
    }
    reached
}
