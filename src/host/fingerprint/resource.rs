//! The part of a fingerprint that is about one resource.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::io;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::description::{describe, name_of};
use crate::host::effort::{Effort, Observer};
use crate::host::inventory::{self, ClosedFolders, Inventory};
use crate::host::item::Detail;
use crate::host::timed_command::{Printed, TimedCommand};
use crate::host::tree;
use crate::host::veil::{Veil, unveiled};
use crate::model::{Secrets, StoredPath, clip};
use crate::runners::Launcher;

const UNREADABLE: &str = "cannot be read";
/// The name of the one item that a state has.
const STATE: &str = "its state";
/// So many characters of an item are shown in a difference.
const LONGEST_SHOWN: usize = 120;

/// What is looked at for a resource: a tree of files, or the output of a command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Path(StoredPath),
    State(TimedCommand),
}

/// What one resource looked like.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResourcePrint {
    pub id: String,
    pub subject: Subject,
    /// A description of each of its parts, by the part's name.
    items: BTreeMap<String, String>,
    /// The parts in which a change would not show, each with the reason.
    #[serde(default)]
    pub unseen: Vec<String>,
    /// What a state's command printed, if this process ran it. Only its item goes into a file.
    #[serde(skip)]
    pub state: Option<String>,
}

fn read_tree(root: &Path, detail: Detail, effort: &Effort) -> io::Result<Inventory> {
    let mut inventory = inventory::list(root, detail, ClosedFolders::Leave, effort)?;
    inventory::hash_files(root, &mut inventory, detail, |_, _| true, effort)?;

    // A basic fingerprint has one item for a tree with any part that cannot be read.
    if detail == Detail::Basic
        && let Some(why) = inventory.values().find_map(|item| item.unreadable.clone())
    {
        return Err(io::Error::other(why));
    }
    Ok(inventory)
}

impl ResourcePrint {
    pub fn take(
        id: String,
        subject: Subject,
        detail: Detail,
        interruptible: bool,
        launcher: &mut Launcher,
        observer: Observer,
    ) -> Result<Self> {
        let mut print = Self {
            id,
            subject: subject.clone(),
            items: BTreeMap::new(),
            unseen: Vec::new(),
            state: None,
        };
        match subject {
            Subject::Path(path) => Effort::observed(observer, |effort| {
                for root in tree::link_chain(&path) {
                    print.add_tree(&root, detail, effort);
                }
            }),
            Subject::State(command) => print.add_state(command.state(interruptible, launcher)?),
        }
        Ok(print)
    }

    fn add_tree(&mut self, root: &Path, detail: Detail, effort: &Effort) {
        let inventory = match read_tree(root, detail, effort) {
            Ok(inventory) => inventory,
            Err(error) => return self.add_unreadable(name_of(root, detail), error),
        };

        let mut items = Vec::with_capacity(inventory.len());
        for (relative, item) in &inventory {
            let name = name_of(&tree::within(root, relative), detail);
            if let Some(why) = &item.unreadable {
                self.unseen.push(format!("{name} {UNREADABLE}: {why}"));
            } else if item.is_mount_point() {
                self.unseen.push(format!("{name} is a mount point"));
            }
            items.push((name, describe(item, detail)));
        }
        // A large map is built faster at once than item by item.
        self.items.append(&mut items.into_iter().collect());
    }

    fn add_state(&mut self, printed: Printed) {
        match printed {
            Ok(state) => {
                self.items.insert(STATE.to_owned(), format!("{state:?}"));
                self.state = Some(state);
            }
            Err(error) => self.add_unreadable(STATE.to_owned(), error),
        }
    }

    fn add_unreadable(&mut self, name: String, why: impl Display) {
        self.unseen.push(format!("{name} {UNREADABLE}: {why}"));
        self.items.insert(name, UNREADABLE.to_owned());
    }

    /// Takes the secrets out. Names and commands can be had back, while what was found is only ever
    /// compared.
    pub fn cover(&mut self, veil: &mut Veil, secrets: &Secrets) -> Result<()> {
        self.subject = veil.cover(&self.subject, secrets)?;

        let mut items = Vec::with_capacity(self.items.len());
        for (name, found) in std::mem::take(&mut self.items) {
            let name = secrets.veil(&name).into_owned();
            let found = secrets.scrub(&found).into_owned();
            veil.note(&name, secrets);
            veil.note(&found, secrets);
            items.push((name, found));
        }
        self.items = items.into_iter().collect();

        for part in &mut self.unseen {
            secrets.scrub_in_place(part);
        }
        Ok(())
    }

    /// Puts these values back into its names and its command.
    pub fn unveil(&mut self, values: &Secrets) -> Result<()> {
        self.subject = unveiled(&self.subject, values)?;
        self.items = std::mem::take(&mut self.items)
            .into_iter()
            .map(|(name, found)| (values.unveil(&name).into_owned(), found))
            .collect();
        Ok(())
    }

    /// A line for each part that a later look at the resource has found to be otherwise.
    pub fn differences_from(&self, later: &Self, secrets: &Secrets) -> Vec<String> {
        if self.items == later.items {
            return Vec::new();
        }

        let names: BTreeSet<&String> = self.items.keys().chain(later.items.keys()).collect();
        let mut differences = Vec::new();
        for name in names {
            let old = self.items.get(name);
            let new = later.items.get(name);
            if let (Some(old), Some(new)) = (old, new)
                && is_same(old, new, secrets)
            {
                continue;
            }
            differences.push(format!(
                "{}: {name} was {}, and is now {}",
                self.id,
                shown(old, secrets),
                shown(new, secrets)
            ));
        }
        differences
    }
}

/// Whether a stored description, which has been scrubbed, says the same as a fresh one.
fn is_same(old: &str, new: &str, secrets: &Secrets) -> bool {
    // More secrets may be known now than when the old text was scrubbed.
    old == new || old == secrets.named_in(old).scrub(new)
}

fn shown(description: Option<&String>, secrets: &Secrets) -> String {
    match description {
        Some(text) => clip(&secrets.scrub(text), LONGEST_SHOWN),
        None => "absent".to_owned(),
    }
}
