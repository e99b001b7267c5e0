//! What is remembered of a finished build. It lies in the build's home, and a home without one is
//! unfinished.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::flow::CommandKey;
use super::graph::{Aspect, Graph, StepId};
use super::inventory::{Entry, Inventory};
use crate::disk::OwnFolder;
use crate::host::os;
use crate::model::{ChangeTime, StoredPath, sha256_of, text_of};

/// The name of the record in a home.
pub const RECORD: &str = ".benchgate-build";
/// Another release may read a trace otherwise, so it uses none of this one's builds.
const FORMAT: &str = concat!(
    "benchgate build 3 with links of ",
    env!("CARGO_PKG_VERSION")
);

/// What a build was made from, and what it has made.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub recipe: String,
    /// The variables of a job or of a session that its files name.
    pub named_variables: BTreeSet<String>,
    /// The path by which its files call their home.
    pub home: StoredPath,
    /// Nothing waits for the disk, so after the next start of the machine no stamp is trusted.
    pub boot: String,
    pub sources: Inventory,
    pub products: BTreeMap<StoredPath, Product>,
    /// The files that it has left outside its home.
    pub deliveries: BTreeMap<StoredPath, Delivery>,
    /// How its inputs from outside its home were.
    pub outside: BTreeMap<(StoredPath, Aspect), Sighting>,
    /// For each run of a build manager, the step of what that read itself.
    pub managers: BTreeMap<CommandKey, StepId>,
    /// The commands of makefiles that have used the home's files and written none. With other
    /// inputs, such a command might write one, or fail.
    pub idle_commands: BTreeMap<CommandKey, Vec<StepId>>,
    pub readings: BTreeMap<(StoredPath, Aspect), Reading>,
    pub graph: Graph,
    /// The files that it takes to link its programs again.
    pub links: Inventory,
}

/// An entry that a build has added to its home.
#[derive(Serialize, Deserialize)]
pub struct Product {
    pub entry: Entry,
    pub making: Making,
}

/// A file that a build has written outside its home, as it was then.
#[derive(Serialize, Deserialize)]
pub struct Delivery {
    pub sighting: Sighting,
    pub making: Making,
}

/// An input that a build has to take in again once it has changed.
#[derive(Serialize, Deserialize)]
pub struct Reading {
    /// A step that has only this input, and so is stale when that changes.
    pub step: StepId,
    /// How many steps took it in that no product is known to follow from.
    pub fruitless_readers: usize,
}

/// How a file came to be.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Making {
    pub origin: Origin,
    /// It is stale if any of these is.
    pub makers: Vec<StepId>,
    /// The jobs in which a manager ran it. Only its removal has those done again.
    pub runs: Vec<StepId>,
    /// The last command that wrote it.
    pub command: CommandKey,
    /// How often it was changed in place.
    pub additions: u32,
    /// Each build makes it from what it was before, so it is never carried into the next.
    pub builds_on_itself: bool,
}

/// Who sees to it that a missing product is made again.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// Nobody can be trusted to, so it is checked.
    #[default]
    Command,
    /// A job of this manager wrote it. The manager makes again all that it still needs.
    Job(CommandKey),
    /// This manager gave another product this second name, and does so on every run.
    SecondName { manager: CommandKey, of: StoredPath },
    /// It is a build tool's own note, which that tool keeps true.
    Bookkeeping,
}

/// How one aspect of a path outside a build's home was found.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Sighting {
    Absent,
    /// A file, which last changed at this time.
    Changed(ChangeTime),
    /// A hash of its kind, or of the names in it.
    Described(String),
}

impl Sighting {
    pub fn of(path: &Path, aspect: Aspect) -> Self {
        let Ok(metadata) = path.symlink_metadata() else {
            return Self::Absent;
        };
        if aspect == Aspect::Content && metadata.is_file() {
            let since = os::stamp(&metadata).changed.duration_since(UNIX_EPOCH);
            return Self::Changed(ChangeTime(since.unwrap_or_default().as_nanos() as i64));
        }

        let kind = format!("/{}/{}", metadata.is_dir(), os::attributes(&metadata).mode);
        let mut facts = BTreeSet::from([kind]);
        facts.extend(fs::read_link(path).map(text_of));
        if aspect == Aspect::Names {
            let entries = fs::read_dir(path).into_iter().flatten().flatten();
            facts.extend(entries.map(|entry| text_of(entry.file_name())));
        }
        Self::Described(sha256_of(Vec::from_iter(facts).join("\0")))
    }
}

/// What tells this start of the machine from every other.
pub fn current_boot() -> String {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id");
    id.unwrap_or_else(|_| fastrand::u64(..).to_string())
}

fn seal_of(bytes: &[u8]) -> Vec<u8> {
    let digest = Sha256::new().chain_update(FORMAT).chain_update(bytes);
    digest.finalize().to_vec()
}

impl Record {
    /// The record of a home, unless it is missing, cut short, or of another release.
    pub fn of(home: &Path) -> Option<Self> {
        let bytes = fs::read(home.join(RECORD)).ok()?;
        let (seal, body) = bytes.split_at_checked(Sha256::output_size())?;
        if seal != seal_of(body) {
            return None;
        }
        postcard::from_bytes(body).ok()
    }

    pub fn save_in(&self, home: &OwnFolder) -> Result<()> {
        let body = postcard::to_stdvec(self)?;
        home.put(RECORD, &[seal_of(&body), body].concat())
    }

    pub fn entry(&self, name: &Path) -> Option<&Entry> {
        let product = || Some(&self.products.get(name)?.entry);
        self.sources.get(name).or_else(product)
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = (&StoredPath, &mut Entry)> {
        let products = self.products.iter_mut();
        let products = products.map(|(name, product)| (name, &mut product.entry));
        self.sources.iter_mut().chain(products)
    }

    fn makings(&self) -> impl Iterator<Item = &Making> {
        let products = self.products.values().map(|product| &product.making);
        products.chain(self.deliveries.values().map(|delivery| &delivery.making))
    }

    /// The steps that have made or run its files.
    pub fn makers(&self) -> Vec<StepId> {
        let steps = self
            .makings()
            .flat_map(|making| making.makers.iter().chain(&making.runs));
        steps.copied().collect()
    }

    /// Forgets the steps and the inputs that no product needs any more.
    pub fn tidy(&mut self) {
        let managers = self.makings().filter_map(|making| making.origin.manager());
        let managers: BTreeSet<CommandKey> = managers.cloned().collect();
        self.managers.retain(|key, _| managers.contains(key));

        let mut last_steps = self.makers();
        last_steps.extend(self.readings.values().map(|reading| reading.step));
        last_steps.extend(self.managers.values());
        last_steps.extend(self.idle_commands.values().flatten());
        self.graph.keep_only_origins_of(last_steps);

        let inputs: BTreeSet<_> = self.graph.inputs_since(StepId::default()).collect();
        self.outside
            .retain(|(path, aspect), _| inputs.contains(&(path, *aspect)));
    }

    /// The files from outside that the products were made from, but for those that the build wrote.
    pub fn foreign_inputs(&self) -> impl Iterator<Item = (&StoredPath, ChangeTime)> {
        self.outside
            .iter()
            .filter_map(|((path, _), sighting)| match sighting {
                Sighting::Changed(time) if !self.deliveries.contains_key(path) => {
                    Some((path, *time))
                }
                _ => None,
            })
    }
}

impl Origin {
    pub fn manager(&self) -> Option<&CommandKey> {
        match self {
            Self::Job(manager) | Self::SecondName { manager, .. } => Some(manager),
            Self::Command | Self::Bookkeeping => None,
        }
    }
}
