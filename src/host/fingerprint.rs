//! What every declared resource looks like, so that before and after can be compared item by item.

mod description;
mod resource;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use self::resource::ResourcePrint;
pub use self::resource::Subject;
use super::effort::{Observer, never_stopping};
use super::environment::host_name;
use super::item::Detail;
use super::veil::Veil;
use crate::bundle::{AFTER, BEFORE, Bundle};
use crate::disk::sync_volume_of;
use crate::model::{Secrets, at_most};
use crate::runners::Launcher;

const MOST_DIFFERENCES: usize = 50;
const MOST_UNSEEN: usize = 10;

/// What a fingerprint is to look at, by the names of the resources.
pub type Subjects = Vec<(String, Subject)>;

/// What the declared resources of a host looked like at one time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub host: String,
    resources: Vec<ResourcePrint>,
    #[serde(default)]
    detail: Detail,
    /// In a bundle: the variables whose placeholders stand in it.
    #[serde(default, skip_serializing_if = "Veil::is_empty")]
    veil: Veil,
}

impl Fingerprint {
    fn of_this_host(resources: Vec<ResourcePrint>, detail: Detail) -> Self {
        Self {
            host: host_name(),
            resources,
            detail,
            veil: Veil::default(),
        }
    }

    /// Looks at the host. The result is of no use once the observer, or the launcher's interrupter,
    /// has stopped that.
    pub fn take(subjects: Subjects, launcher: &mut Launcher, observer: Observer) -> Result<Self> {
        let detail = Detail::Full;
        let interruptible = true;
        let mut resources = Vec::new();
        for (id, subject) in subjects {
            let print =
                ResourcePrint::take(id, subject, detail, interruptible, launcher, observer)?;
            resources.push(print);
        }
        Ok(Self::of_this_host(resources, detail))
    }

    /// Looks at the same resources in the same detail. Nothing can stop that.
    fn take_again(&self, launcher: &mut Launcher, observer: Observer) -> Result<Self> {
        let interruptible = false;
        let observer = &mut never_stopping(observer);
        let mut resources = Vec::new();
        for earlier in &self.resources {
            resources.push(ResourcePrint::take(
                earlier.id.clone(),
                earlier.subject.clone(),
                self.detail,
                interruptible,
                launcher,
                observer,
            )?);
        }
        Ok(Self::of_this_host(resources, self.detail))
    }

    /// The value that the state of this name had, if this process has read it.
    pub fn state_of(&self, name: &str) -> Option<&str> {
        let print = self.resources.iter().find(|print| print.id == name)?;
        print.state.as_deref()
    }

    /// The parts of the resources that can be neither saved nor checked.
    pub fn unseen(&self) -> Vec<String> {
        let mut parts = Vec::new();
        for print in &self.resources {
            for part in &print.unseen {
                parts.push(format!("{}: {part}", print.id));
            }
        }
        let rest = |more| format!("{more} more parts, which {BEFORE} lists");
        at_most(MOST_UNSEEN, parts.into_iter(), rest)
    }

    /// The one from before the run, as the bundle has it. [`Self::unveil`] makes it fit to compare
    /// with the host.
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

    /// Writes it into the bundle as the one from before the run.
    pub fn write_first(self, bundle: &Bundle, secrets: &Secrets) -> Result<()> {
        self.write(BEFORE, bundle, secrets)
    }

    fn write(mut self, name: &str, bundle: &Bundle, secrets: &Secrets) -> Result<()> {
        for print in &mut self.resources {
            print.cover(&mut self.veil, secrets)?;
        }
        bundle.folder().write_json(name, &self)
    }

    /// Puts the values of its variables back into its names and commands. It gives all the secrets
    /// that are then known.
    pub fn unveil(&mut self, known: &Secrets) -> Result<Secrets> {
        let values = std::mem::take(&mut self.veil).values(known)?;
        if !values.is_empty() {
            for print in &mut self.resources {
                print.unveil(&values)?;
            }
        }

        let mut secrets = known.clone();
        secrets.extend(&values);
        Ok(secrets)
    }

    /// Waits until its trees are on the disk. A command may have written one again that no stage
    /// has saved.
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
        for print in &mut self.resources {
            if let Subject::State(command) = &mut print.subject {
                command.call_this_program_for(gone)?;
            }
        }
        Ok(())
    }

    /// Looks at the same resources again, and says how they differ now. The observer cannot stop it.
    pub fn compare_with_host(
        &self,
        bundle: &Bundle,
        secrets: &Secrets,
        launcher: &mut Launcher,
        observer: Observer,
    ) -> Result<Vec<String>> {
        let now = self.take_again(launcher, observer)?;
        let mut differences = Vec::new();
        for (before, after) in self.resources.iter().zip(&now.resources) {
            differences.extend(before.differences_from(after, secrets));
        }

        // The file is a record for people. A full disk must not turn a restored host into a failure.
        let _ = now.write(AFTER, bundle, secrets);

        let rest = |more| format!("{more} more differences; compare {BEFORE} with {AFTER}");
        Ok(at_most(MOST_DIFFERENCES, differences.into_iter(), rest))
    }
}
