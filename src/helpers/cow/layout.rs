//! Where everything is in the work folder that the suite makes on a target.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// The view that stays while the timed ones come and go.
pub const WITNESS: &str = "witness";
/// The one file of the `native` stage's tree.
pub const PAYLOAD: &str = "payload.bin";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Tool {
    Git,
    Reflink,
    Overlay,
    Riftri,
    RiftriCandidate,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Checkout {
    Full,
    Sparse,
}

/// A value as the command line spells it.
pub fn name_of(value: impl clap::ValueEnum) -> String {
    value
        .to_possible_value()
        .map(|value| value.get_name().to_owned())
        .unwrap_or_default()
}

#[derive(Serialize, Deserialize)]
pub struct Facts {
    pub tree: String,
    pub sparse_dir: Option<String>,
    pub platform: String,
}

#[derive(clap::Args)]
pub struct Work {
    /// A folder on the volume under test
    #[arg(value_parser = |text: &str| std::path::absolute(text))]
    pub target: PathBuf,
}

impl Work {
    pub fn root(&self) -> PathBuf {
        self.target.join("benchgate-cow")
    }

    pub fn fixture(&self) -> PathBuf {
        self.root().join("fixture")
    }

    pub fn manifest(&self, checkout: Checkout) -> PathBuf {
        self.root()
            .join(name_of(checkout))
            .with_extension("manifest")
    }

    /// What `git ls-files -t` prints in a view that Git made itself.
    pub fn sparse_listing(&self) -> PathBuf {
        self.root().join("sparse.listing")
    }

    pub fn facts_file(&self) -> PathBuf {
        self.root().join("facts.json")
    }

    pub fn facts(&self) -> Result<Facts> {
        let path = self.facts_file();
        Ok(serde_json::from_slice(
            &std::fs::read(&path).with_context(cannot("read", &path))?,
        )?)
    }

    pub fn sparse_dir(&self, checkout: Checkout) -> Result<Option<String>> {
        match checkout {
            Checkout::Full => Ok(None),
            Checkout::Sparse => self
                .facts()?
                .sparse_dir
                .context("the fixture has no sparse folder")
                .map(Some),
        }
    }
}

/// One tool's part of the work folder. Tools share nothing that they could change.
#[derive(clap::Args)]
pub struct Workshop {
    #[command(flatten)]
    pub work: Work,
    pub tool: Tool,
}

impl Workshop {
    pub fn root(&self) -> PathBuf {
        self.work.root().join(name_of(self.tool))
    }

    pub fn repository(&self) -> PathBuf {
        self.root().join("repo")
    }

    pub fn views(&self) -> PathBuf {
        self.root().join("views")
    }

    pub fn view(&self, name: &str) -> PathBuf {
        self.views().join(name)
    }

    pub fn view_names(&self) -> Result<Vec<String>> {
        let entries =
            std::fs::read_dir(self.views()).with_context(cannot("list", &self.views()))?;
        let mut names: Vec<String> = entries
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect::<Result<_>>()?;
        names.sort();
        Ok(names)
    }

    pub fn bases(&self) -> PathBuf {
        self.root().join("bases")
    }

    pub fn base(&self, checkout: Checkout) -> PathBuf {
        self.bases().join(name_of(checkout))
    }

    /// The writable half of an overlay view.
    pub fn layer(&self, view: &str) -> PathBuf {
        self.root().join("layers").join(view)
    }

    /// What the tool printed when it made the witness. It names the base.
    pub fn witness_report(&self) -> PathBuf {
        self.root().join("witness.json")
    }
}

/// The context for an error of the file system.
pub fn cannot(verb: &str, path: &Path) -> impl FnOnce() -> String {
    move || format!("cannot {verb} {}", path.display())
}

pub fn remove_folder(path: &Path) -> Result<()> {
    match std::fs::remove_dir_all(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        result => result.with_context(cannot("remove", path)),
    }
}
