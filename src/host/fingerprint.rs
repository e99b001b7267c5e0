//! What every declared resource looks like, so that before and after can be compared item by item.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::effort::{Effort, Observer, never_stopping};
use super::environment::host_name;
use super::inventory::{self, ClosedFolders, Content, Detail, Inventory, Item};
use super::secrets::{Veil, unveiled};
use super::tree;
use crate::bundle::{AFTER, BEFORE, Bundle};
use crate::disk::sync_volume_of;
use crate::model::{Command, Invocation, Secrets, StoredPath, at_most, clip, sha256_of, text_of};
use crate::runners::{Job, Launcher, Leftovers, TAIL_BYTES};

const UNREADABLE: &str = "cannot be read";
const MOST_DIFFERENCES: usize = 50;
const MOST_UNSEEN: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimedCommand {
    pub command: Command,
    pub timeout: Duration,
}

impl TimedCommand {
    /// Why it would never be started, if a shell could misread one of its values.
    pub fn refusal(&self) -> Option<&str> {
        match &self.command.invocation {
            Invocation::Refused { why, .. } => Some(why),
            Invocation::Words(_) | Invocation::Shell(_) => None,
        }
    }
    /// Runs it to its end, whatever interrupts the run. The inner error says how it failed.
    pub fn output(
        &self,
        leftovers: Leftovers,
        launcher: &mut Launcher,
    ) -> Result<Result<String, String>> {
        self.output_of(
            Job {
                leftovers,
                ..Job::step(&self.command, self.timeout)
            },
            launcher,
        )
    }

    fn output_of(&self, job: Job, launcher: &mut Launcher) -> Result<Result<String, String>> {
        let outcome = launcher.run(job)?;
        Ok(match outcome.failed_end() {
            Some(end) => Err(format!(
                "`{}` failed: {}",
                self.command.display(),
                outcome.explain(end, self.timeout)
            )),
            None => Ok(outcome.stdout),
        })
    }

    /// What a `state` command prints, without its last newline.
    pub fn state(
        &self,
        interruptible: bool,
        launcher: &mut Launcher,
    ) -> Result<Result<String, String>> {
        let job = Job {
            interruptible,
            ..Job::step(&self.command, self.timeout)
        };
        Ok(self.output_of(job, launcher)?.and_then(|text| {
            if text.len() >= TAIL_BYTES || text.contains(['\u{fffd}', '\0']) {
                return Err(
                    "a state must be text of under 64 KiB. Declare a file as a `path` resource"
                        .to_owned(),
                );
            }
            let without_crlf = text.strip_suffix("\r\n").filter(|_| cfg!(windows));
            Ok(without_crlf
                .or(text.strip_suffix('\n'))
                .unwrap_or(&text)
                .to_owned())
        }))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Path(StoredPath),
    State(TimedCommand),
}

/// By the names of their resources.
pub type Subjects = Vec<(String, Subject)>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Print {
    id: String,
    subject: Subject,
    items: BTreeMap<String, String>,
    /// The parts in which a change would not show, each with the reason.
    #[serde(default)]
    unseen: Vec<String>,
    /// What a state's command printed, if this process ran it. Only its item goes into a file.
    #[serde(skip)]
    state: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub host: String,
    resources: Vec<Print>,
    #[serde(default)]
    detail: Detail,
    /// In a bundle: the variables whose placeholders stand in it.
    #[serde(default, skip_serializing_if = "Veil::is_empty")]
    veil: Veil,
}

fn describe(item: &Item, detail: Detail) -> String {
    let mode = item.attributes.mode;
    let mut rest = item
        .attributes
        .owner
        .map(|(user, group)| format!(", owner {user}:{group}"))
        .unwrap_or_default();
    if let Some(extended) = item
        .attributes
        .extended
        .as_ref()
        .filter(|extended| !extended.is_empty())
    {
        rest += &format!(
            ", extended attributes {}",
            &sha256_of(serde_json::json!(extended).to_string())[..16]
        );
    }
    match &item.content {
        // All that can be seen of it, so that most changes to it still show.
        _ if item.unreadable.is_some() => {
            let (seconds, nanoseconds) = item.modified;
            format!(
                "closed, mode {mode:o}{rest}, {} bytes, modified at {seconds}.{nanoseconds:09}",
                item.size
            )
        }
        Content::Folder => format!("a folder, mode {mode:o}{rest}"),
        Content::File { sha256 } => {
            format!(
                "a file, mode {mode:o}{rest}, SHA-256 {}",
                sha256.as_deref().unwrap_or_default()
            )
        }
        Content::Link { target } => format!("a link to {}{rest}", name_of(target.path(), detail)),
        _ if detail == Detail::Basic => "a special file or a mount point".to_owned(),
        Content::Pipe => format!("a pipe, mode {mode:o}{rest}"),
        Content::Socket => format!("a socket, mode {mode:o}{rest}"),
        Content::Device { number, .. } => format!("the device {number:#x}, mode {mode:o}{rest}"),
        Content::MountPoint | Content::Unknown => "a mount point".to_owned(),
    }
}

fn name_of(path: &Path, detail: Detail) -> String {
    if detail == Detail::Basic {
        path.display().to_string()
    } else {
        text_of(path)
    }
}

fn read_tree(root: &Path, detail: Detail, effort: &Effort) -> std::io::Result<Inventory> {
    let mut inventory = inventory::list(root, detail, ClosedFolders::Leave, effort)?;
    inventory::hash_files(root, &mut inventory, detail, |_, _| true, effort)?;
    // A basic fingerprint has one item for a tree with any part that cannot be read.
    match inventory
        .values()
        .find_map(|item| item.unreadable.clone())
        .filter(|_| detail == Detail::Basic)
    {
        Some(why) => Err(std::io::Error::other(why)),
        None => Ok(inventory),
    }
}

impl Print {
    /// Takes the secrets out. Names and commands can be had back, while what was found is only ever compared.
    fn cover(&mut self, veil: &mut Veil, secrets: &Secrets) -> Result<()> {
        self.subject = veil.cover(&self.subject, secrets)?;
        let cover_item = |(name, found): (String, String)| {
            let item = (
                secrets.veil(&name).into_owned(),
                secrets.scrub(&found).into_owned(),
            );
            veil.note(&item.0, secrets);
            veil.note(&item.1, secrets);
            item
        };
        self.items = std::mem::take(&mut self.items)
            .into_iter()
            .map(cover_item)
            .collect();
        self.unseen
            .iter_mut()
            .for_each(|part| secrets.scrub_in_place(part));
        Ok(())
    }
    fn add_tree(&mut self, root: &Path, detail: Detail, effort: &Effort) {
        let inventory = match read_tree(root, detail, effort) {
            Ok(inventory) => inventory,
            Err(error) => return self.add_unreadable(name_of(root, detail), &error.to_string()),
        };
        let name = |relative: &Path| name_of(&tree::within(root, relative), detail);
        self.items.append(
            &mut inventory
                .iter()
                .map(|(relative, item)| (name(relative), describe(item, detail)))
                .collect(),
        );
        for (relative, item) in &inventory {
            match &item.unreadable {
                Some(why) => self
                    .unseen
                    .push(format!("{} {UNREADABLE}: {why}", name(relative))),
                None if item.content == Content::MountPoint => self
                    .unseen
                    .push(format!("{} is a mount point", name(relative))),
                None => {}
            }
        }
    }

    fn add_unreadable(&mut self, name: String, why: &str) {
        self.unseen.push(format!("{name} {UNREADABLE}: {why}"));
        self.items.insert(name, UNREADABLE.to_owned());
    }
}

impl Fingerprint {
    /// It is of no use once the observer, or the launcher's interrupter, has stopped it.
    pub fn take(subjects: Subjects, launcher: &mut Launcher, observer: Observer) -> Result<Self> {
        Self::take_with(subjects, Detail::Full, true, launcher, observer)
    }

    fn take_with(
        subjects: Subjects,
        detail: Detail,
        interruptible: bool,
        launcher: &mut Launcher,
        observer: Observer,
    ) -> Result<Self> {
        const STATE: &str = "its state";
        let mut resources = Vec::new();
        for (id, subject) in subjects {
            let mut print = Print {
                id,
                subject: subject.clone(),
                items: BTreeMap::new(),
                unseen: Vec::new(),
                state: None,
            };
            match subject {
                Subject::Path(path) => Effort::observed(observer, |effort| {
                    tree::link_chain(&path)
                        .iter()
                        .for_each(|root| print.add_tree(root, detail, effort));
                }),
                Subject::State(command) => match command.state(interruptible, launcher)? {
                    Ok(state) => {
                        print.items.insert(STATE.to_owned(), format!("{state:?}"));
                        print.state = Some(state);
                    }
                    Err(why) => print.add_unreadable(STATE.to_owned(), &why),
                },
            }
            resources.push(print);
        }
        Ok(Self {
            host: host_name(),
            resources,
            detail,
            veil: Veil::default(),
        })
    }

    /// The value that the state of this name had, if this process has read it.
    pub fn state_of(&self, name: &str) -> Option<&str> {
        let print = self.resources.iter().find(|print| print.id == name)?;
        print.state.as_deref()
    }

    /// The parts of the resources that can be neither saved nor checked.
    pub fn unseen(&self) -> Vec<String> {
        let all = self.resources.iter().flat_map(|print| {
            print
                .unseen
                .iter()
                .map(|part| format!("{}: {part}", print.id))
        });
        at_most(MOST_UNSEEN, all, |more| {
            format!("{more} more parts, which {BEFORE} lists")
        })
    }

    /// It is as the bundle has it, and [`Self::unveil`] makes it fit to compare with the host.
    pub fn read_first(bundle: &Bundle) -> Result<Self> {
        let mut text = Vec::new();
        bundle.open_file(BEFORE)?.read_to_end(&mut text)?;
        serde_json::from_slice(&text).with_context(|| {
            format!(
                "{} is damaged, so the host cannot be compared with it",
                bundle.path(BEFORE).display()
            )
        })
    }

    fn write(mut self, name: &str, bundle: &Bundle, secrets: &Secrets) -> Result<()> {
        for print in &mut self.resources {
            print.cover(&mut self.veil, secrets)?;
        }
        bundle.folder().write_json(name, &self)
    }

    pub fn write_first(self, bundle: &Bundle, secrets: &Secrets) -> Result<()> {
        self.write(BEFORE, bundle, secrets)
    }

    /// Puts the values of its variables back into its names and commands. It gives all the secrets that are then known.
    pub fn unveil(&mut self, known: &Secrets) -> Result<Secrets> {
        let values = std::mem::take(&mut self.veil).values(known)?;
        for print in self.resources.iter_mut().filter(|_| !values.is_empty()) {
            print.subject = unveiled(&print.subject, &values)?;
            let items = std::mem::take(&mut print.items).into_iter();
            print.items = items
                .map(|(name, found)| (values.unveil(&name).into_owned(), found))
                .collect();
        }
        let mut secrets = known.clone();
        secrets.extend(&values);
        Ok(secrets)
    }

    /// Waits until its trees are on the disk. A command may have written one again that no stage has saved.
    pub fn sync(&self) -> Result<()> {
        for print in &self.resources {
            if let Subject::Path(path) = &print.subject {
                sync_volume_of(path)
                    .with_context(|| format!("cannot write {} to the disk", path.display()))?;
            }
        }
        Ok(())
    }

    /// Has its commands call this program in place of a benchgate whose file is gone.
    pub fn call_this_program_for(&mut self, gone: &Path) -> Result<()> {
        self.resources
            .iter_mut()
            .try_for_each(|print| match &mut print.subject {
                Subject::State(command) => command.call_this_program_for(gone),
                Subject::Path(_) => Ok(()),
            })
    }

    /// Looks at the same resources again, and says how they differ now. The observer cannot stop it.
    pub fn compare_with_host(
        &self,
        bundle: &Bundle,
        secrets: &Secrets,
        launcher: &mut Launcher,
        observer: Observer,
    ) -> Result<Vec<String>> {
        let subjects = self
            .resources
            .iter()
            .map(|print| (print.id.clone(), print.subject.clone()));
        let now = Self::take_with(
            subjects.collect(),
            self.detail,
            false,
            launcher,
            &mut never_stopping(observer),
        )?;
        let mut differences = Vec::new();
        let pairs = self.resources.iter().zip(&now.resources);
        for (before, after) in pairs.filter(|(before, after)| before.items != after.items) {
            for name in before
                .items
                .keys()
                .chain(after.items.keys())
                .collect::<BTreeSet<_>>()
            {
                let shown = |print: &Print| {
                    print
                        .items
                        .get(name)
                        .map_or("absent".to_owned(), |item| clip(&secrets.scrub(item), 120))
                };
                let is_same = match (before.items.get(name), after.items.get(name)) {
                    // More secrets may be known now than when the old text was scrubbed.
                    (Some(old), Some(new)) => {
                        old == new || *old == secrets.named_in(old).scrub(new)
                    }
                    _ => false,
                };
                if !is_same {
                    let [old, new] = [before, after].map(shown);
                    differences.push(format!("{}: {name} was {old}, and is now {new}", before.id));
                }
            }
        }
        // The file is a record for people. A full disk must not turn a restored host into a failure.
        let _ = now.write(AFTER, bundle, secrets);
        let rest = |more| format!("{more} more differences; compare {BEFORE} with {AFTER}");
        Ok(at_most(MOST_DIFFERENCES, differences.into_iter(), rest))
    }
}
