//! Where everything is in the work folder that the suite makes on a target.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// The view that stays while the timed ones come and go.
pub const WITNESS: &str = "witness";
/// The one file of the `native` stage's tree.
pub const PAYLOAD: &str = "payload.bin";

/// A tool is one way of making views.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Tool {
    Git,
    Reflink,
    Overlay,
    Riftri,
    RiftriCandidate,
}

impl Tool {
    pub fn is_riftri(self) -> bool {
        matches!(self, Self::Riftri | Self::RiftriCandidate)
    }
}

/// A checkout is how much of the tree a view holds.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Checkout {
    Full,
    Sparse,
}

/// Spells a value as the command line does.
pub fn name_of(value: impl clap::ValueEnum) -> String {
    value
        .to_possible_value()
        .map(|value| value.get_name().to_owned())
        .unwrap_or_default()
}

/// The facts say what a fixture holds, and on which platform it was made.
#[derive(Serialize, Deserialize)]
pub struct Facts {
    pub tree: String,
    pub sparse_dir: Option<String>,
    pub platform: String,
}

/// The work folder holds all that the suite makes on one target.
#[derive(clap::Args)]
pub struct WorkFolder {
    /// A folder on the volume under test
    #[arg(value_parser = |text: &str| std::path::absolute(text))]
    pub target: PathBuf,
}

impl WorkFolder {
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

    /// Names the file that holds what `git ls-files -t` prints in a sparse view that Git made
    /// itself.
    pub fn sparse_listing(&self) -> PathBuf {
        self.root().join("sparse.listing")
    }

    pub fn facts_file(&self) -> PathBuf {
        self.root().join("facts.json")
    }

    pub fn facts(&self) -> Result<Facts> {
        let path = self.facts_file();
        let bytes = std::fs::read(&path).with_context(cannot("read", &path))?;
        Ok(serde_json::from_slice(&bytes)?)
    }

    /// Returns the folder to which a checkout is narrowed. A full checkout has none.
    pub fn sparse_dir(&self, checkout: Checkout) -> Result<Option<String>> {
        if checkout == Checkout::Full {
            return Ok(None);
        }
        let facts = self.facts()?;
        let folder = facts
            .sparse_dir
            .context("the fixture has no sparse folder")?;
        Ok(Some(folder))
    }
}

/// A tool folder is one tool's part of the work folder. Tools share nothing that they could change.
#[derive(clap::Args)]
pub struct ToolFolder {
    #[command(flatten)]
    pub work: WorkFolder,
    pub tool: Tool,
}

impl ToolFolder {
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

    /// Lists the tool's views, sorted by name.
    pub fn view_names(&self) -> Result<Vec<String>> {
        let views = self.views();
        let mut names = Vec::new();
        for entry in std::fs::read_dir(&views).with_context(cannot("list", &views))? {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        names.sort();
        Ok(names)
    }

    pub fn bases(&self) -> PathBuf {
        self.root().join("bases")
    }

    pub fn base(&self, checkout: Checkout) -> PathBuf {
        self.bases().join(name_of(checkout))
    }

    /// Names the folder that holds the writable half of an overlay view.
    pub fn layer(&self, view: &str) -> PathBuf {
        self.root().join("layers").join(view)
    }

    /// Names the file that holds what the tool printed when it made the witness. That report names
    /// the base.
    pub fn witness_report(&self) -> PathBuf {
        self.root().join("witness.json")
    }
}

/// A driver runs one tool: it knows the tool's folder and its binary.
#[derive(clap::Args)]
pub struct Driver {
    #[command(flatten)]
    pub tool_folder: ToolFolder,
    /// The tool's binary, for git and Riftri
    #[arg(long)]
    pub bin: Option<PathBuf>,
}

/// Makes the context for an error of the file system, such as `cannot read PATH`.
pub fn cannot(verb: &str, path: &Path) -> impl FnOnce() -> String {
    move || format!("cannot {verb} {}", path.display())
}

/// Removes a folder with all that it holds. One that is not there is no error.
pub fn remove_folder(path: &Path) -> Result<()> {
    match std::fs::remove_dir_all(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        result => result.with_context(cannot("remove", path)),
    }
}
