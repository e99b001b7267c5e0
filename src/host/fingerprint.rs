//! What every declared resource looks like, so that before and after can be compared item by item.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::environment::host_name;
use super::tree::{self, Content, Item};
use crate::bundle::{Bundle, Durability, write_json};
use crate::model::command::Command;
use crate::model::text::clip;
use crate::runners::launcher::{Launcher, TAIL_BYTES};

pub const BEFORE: &str = "fingerprint-before.json";
const AFTER: &str = "fingerprint-after.json";
const UNREADABLE: &str = "cannot be read";
const MOST_DIFFERENCES: usize = 50;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimedCommand {
    pub command: Command,
    pub timeout: Duration,
}

impl TimedCommand {
    /// Runs it to its end, whatever interrupts the run. The inner error says how it failed.
    pub fn output(&self, launcher: &mut Launcher) -> Result<Result<String, String>> {
        let outcome = launcher.run_step(&self.command, self.timeout, false)?;
        Ok(match outcome.trouble() {
            Some(end) => Err(format!("`{}` failed: {}", self.command.display(), outcome.explain(end, self.timeout))),
            None => Ok(outcome.stdout),
        })
    }

    /// What a `state` command prints, without its last newline.
    pub fn state(&self, launcher: &mut Launcher) -> Result<Result<String, String>> {
        Ok(self.output(launcher)?.and_then(|text| {
            match text.len() < TAIL_BYTES && !text.contains(['\u{fffd}', '\0']) {
                true => Ok(text
                    .strip_suffix("\r\n")
                    .filter(|_| cfg!(windows))
                    .or(text.strip_suffix('\n'))
                    .unwrap_or(&text)
                    .to_owned()),
                false => Err("a state must be text of under 64 KiB. Declare a file as a `path` resource".to_owned()),
            }
        }))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Path(PathBuf),
    State(TimedCommand),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Print {
    id: String,
    subject: Subject,
    items: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub host: String,
    resources: Vec<Print>,
}

fn describe(item: &Item) -> String {
    let owner = item.attributes.owner.map(|(user, group)| format!(", owner {user}:{group}")).unwrap_or_default();
    match &item.content {
        Content::Folder => format!("a folder, mode {:o}{owner}", item.attributes.mode),
        Content::File { sha256 } => format!("a file, mode {:o}{owner}, SHA-256 {sha256}", item.attributes.mode),
        Content::Link { target } => format!("a link to {}{owner}", target.path().display()),
        Content::Special => "a special file or a mount point".to_owned(),
    }
}

fn path_items(path: &Path) -> BTreeMap<String, String> {
    let mut items = BTreeMap::new();
    for root in tree::link_chain(path) {
        let name = |relative: &Path| tree::within(&root, relative).display().to_string();
        match tree::take_inventory(&root) {
            Ok(inventory) => items.extend(inventory.iter().map(|(relative, item)| (name(relative), describe(item)))),
            Err(_) => drop(items.insert(name(Path::new("")), UNREADABLE.to_owned())),
        }
    }
    items
}

impl Fingerprint {
    pub fn take(subjects: impl IntoIterator<Item = (String, Subject)>, launcher: &mut Launcher) -> Result<Self> {
        let mut resources = Vec::new();
        for (id, subject) in subjects {
            let items = match &subject {
                Subject::Path(path) => path_items(path),
                Subject::State(command) => {
                    let state = command.state(launcher)?.map_or(UNREADABLE.to_owned(), |state| format!("{state:?}"));
                    BTreeMap::from([("its state".to_owned(), state)])
                }
            };
            resources.push(Print { id, subject, items });
        }
        Ok(Self { host: host_name(), resources })
    }

    pub fn read_first(bundle: &Bundle) -> Result<Self> {
        serde_json::from_reader(std::io::BufReader::new(bundle.open_file(BEFORE)?)).with_context(|| {
            format!("{} is damaged, so the host cannot be compared with it", bundle.path(BEFORE).display())
        })
    }

    pub fn write_first(&self, bundle: &Bundle) -> Result<()> {
        write_json(&bundle.path(BEFORE), Durability::Synced, self)
    }

    /// Looks at the same resources again, and says how they differ now.
    pub fn compare_with_host(&self, bundle: &Bundle, launcher: &mut Launcher) -> Result<Vec<String>> {
        let now = Self::take(self.resources.iter().map(|print| (print.id.clone(), print.subject.clone())), launcher)?;
        // The file is a record for people. A full disk must not turn a restored host into a failure.
        let _ = write_json(&bundle.path(AFTER), Durability::Derived, &now);
        let mut differences = Vec::new();
        for (before, after) in self.resources.iter().zip(&now.resources) {
            for name in before.items.keys().chain(after.items.keys()).collect::<BTreeSet<_>>() {
                let shown = |print: &Print| print.items.get(name).map_or("absent".to_owned(), |item| clip(item, 120));
                if before.items.get(name) != after.items.get(name) {
                    differences.push(format!(
                        "{}: {name} was {}, and is now {}",
                        before.id,
                        shown(before),
                        shown(after)
                    ));
                }
            }
        }
        if differences.len() > MOST_DIFFERENCES {
            let more = differences.split_off(MOST_DIFFERENCES).len();
            differences.push(format!("{more} more differences; compare {BEFORE} with {AFTER}"));
        }
        Ok(differences)
    }
}
