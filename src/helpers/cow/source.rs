//! The operator's repository, which is only ever read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::git::{RunCommand, git};
use crate::model::suggestion;

/// The source is where the fixture's tree comes from, as the operator named it.
#[derive(clap::Args)]
pub struct Source {
    /// A Git repository; empty for a generated tree
    #[arg(long, default_value = "")]
    source: String,
    #[arg(long, default_value = "HEAD")]
    commit: String,
    /// Empty for the tree's first folder
    #[arg(long, default_value = "")]
    sparse_dir: String,
}

/// A source tree is a tree object that exists in the operator's repository.
pub struct SourceTree {
    pub repository: PathBuf,
    pub id: String,
}

/// A resolved source names only what is known to exist.
#[derive(Default)]
pub struct Resolved {
    /// `None` stands for the generated tree.
    pub tree: Option<SourceTree>,
    /// The folder for sparse checkouts. There is none if the tree has no folder.
    pub sparse_dir: Option<String>,
}

/// The folders at the top of the generated tree.
pub const GENERATED_FOLDERS: [&str; 4] = ["assets", "docs", "src", "tests"];

/// The mode with which `git ls-tree` lists a folder.
const FOLDER_MODE: &str = "040000";

impl Source {
    /// Finds the tree and the sparse folder, and fails with advice if either is not there.
    pub fn resolve(&self) -> Result<Resolved> {
        git(Path::new("."), &["--version"]).run_to_end()?;
        let tree = self.tree()?;
        let top_folders = match &tree {
            None => GENERATED_FOLDERS.map(str::to_owned).into(),
            Some(tree) => tree.top_folders()?,
        };
        if self.sparse_dir.is_empty() {
            let sparse_dir = top_folders.into_iter().next();
            return Ok(Resolved { tree, sparse_dir });
        }
        let named = as_git_path(&self.sparse_dir);
        let exists = top_folders.contains(&named)
            || tree.as_ref().is_some_and(|tree| tree.has_folder(&named));
        let advice = suggestion(&named, top_folders.iter().map(String::as_str));
        ensure!(
            exists,
            "--set sparse_dir={}: the tree has no such folder. {advice}",
            self.sparse_dir
        );
        Ok(Resolved {
            tree,
            sparse_dir: Some(named),
        })
    }

    /// Fails unless the tree has a folder for a sparse checkout.
    pub fn can_sparse(&self) -> Result<()> {
        ensure!(
            self.resolve()?.sparse_dir.is_some(),
            "the tree has no folder, so no checkout of it is sparse"
        );
        Ok(())
    }

    fn tree(&self) -> Result<Option<SourceTree>> {
        let Self { source, commit, .. } = self;
        if source.is_empty() {
            ensure!(
                commit == "HEAD",
                "--set commit={commit} needs a repository. Name it with --set source=PATH."
            );
            return Ok(None);
        }
        let repository = PathBuf::from(source);
        let refusal = format!("--set source={source}: this is no Git repository");
        let inside = git(&repository, &["rev-parse", "--show-prefix"]).run_to_end();
        let inside = inside.with_context(|| format!("{refusal}. Name the top of one"))?;
        ensure!(
            inside.is_empty(),
            "{refusal}, but the folder {inside} of one. Name its top."
        );
        let Ok(id) = tree_of_commit(&repository, commit) else {
            bail!(
                "--set commit={commit}: {source} has no such commit. Name a branch, a tag or an id from `git log`."
            );
        };
        let empty = git(&repository, &["ls-tree", &id]).run_to_end()?.is_empty();
        ensure!(
            !empty,
            "--set commit={commit}: its tree is empty. Name a commit that has files."
        );
        Ok(Some(SourceTree { repository, id }))
    }
}

/// Spells a relative path as Git does: with `/` between its parts, and none that is empty or `.`.
fn as_git_path(path: &str) -> String {
    let parts: Vec<&str> = path
        .split(std::path::is_separator)
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    parts.join("/")
}

fn tree_of_commit(repository: &Path, revision: &str) -> Result<String> {
    let commit = object_id(repository, &format!("{revision}^{{commit}}"))?;
    object_id(repository, &format!("{commit}^{{tree}}"))
}

fn object_id(repository: &Path, name: &str) -> Result<String> {
    let arguments = ["rev-parse", "--verify", "--end-of-options", name];
    git(repository, &arguments).run_to_end()
}

impl SourceTree {
    fn top_folders(&self) -> Result<Vec<String>> {
        let listing = git(&self.repository, &["ls-tree", "-z", &self.id]).run_to_end()?;
        let mut folders = Vec::new();
        for entry in listing.split('\0') {
            if entry.starts_with(FOLDER_MODE)
                && let Some((_details, name)) = entry.split_once('\t')
            {
                folders.push(name.to_owned());
            }
        }
        Ok(folders)
    }

    fn has_folder(&self, path: &str) -> bool {
        // Git would take an empty path for the whole tree.
        if path.is_empty() {
            return false;
        }
        let object = format!("{}:{path}", self.id);
        let kind = git(&self.repository, &["cat-file", "-t", &object]).run_to_end();
        kind.is_ok_and(|kind| kind == "tree")
    }
}
