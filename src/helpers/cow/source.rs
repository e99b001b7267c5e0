//! The operator's repository, which is only ever read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::git::{Finish, git};
use crate::model::suggestion;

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

pub struct SourceTree {
    pub repository: PathBuf,
    pub id: String,
}

pub struct Resolved {
    /// `None` stands for the generated tree.
    pub tree: Option<SourceTree>,
    pub sparse_dir: Option<String>,
}

/// The folders at the top of the generated tree.
pub const GENERATED_FOLDERS: [&str; 4] = ["assets", "docs", "src", "tests"];

impl Source {
    pub fn resolve(&self) -> Result<Resolved> {
        git(Path::new("."), &["--version"]).finish()?;
        let tree = self.tree()?;
        let top_folders = match &tree {
            None => GENERATED_FOLDERS.map(str::to_owned).into(),
            Some(tree) => tree.top_folders()?,
        };
        let parts = self
            .sparse_dir
            .split(std::path::is_separator)
            .filter(|part| !matches!(*part, "" | "."));
        let named = parts.collect::<Vec<_>>().join("/");
        if self.sparse_dir.is_empty() {
            return Ok(Resolved {
                tree,
                sparse_dir: top_folders.into_iter().next(),
            });
        }
        let exists = top_folders.contains(&named)
            || (!named.is_empty() && tree.as_ref().is_some_and(|tree| tree.has(&named)));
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
        let inside = git(&repository, &["rev-parse", "--show-prefix"]).finish();
        let inside = inside.with_context(|| format!("{refusal}. Name the top of one"))?;
        ensure!(
            inside.is_empty(),
            "{refusal}, but the folder {inside} of one. Name its top."
        );
        let find = |name: String| {
            git(
                &repository,
                &["rev-parse", "--verify", "--end-of-options", &name],
            )
            .finish()
        };
        let Ok(id) = find(format!("{commit}^{{commit}}"))
            .and_then(|commit| find(format!("{commit}^{{tree}}")))
        else {
            bail!(
                "--set commit={commit}: {source} has no such commit. Name a branch, a tag or an id from `git log`."
            );
        };
        let empty = git(&repository, &["ls-tree", &id]).finish()?.is_empty();
        ensure!(
            !empty,
            "--set commit={commit}: its tree is empty. Name a commit that has files."
        );
        Ok(Some(SourceTree { repository, id }))
    }
}

impl SourceTree {
    fn top_folders(&self) -> Result<Vec<String>> {
        let listing = git(&self.repository, &["ls-tree", "-z", &self.id]).finish()?;
        let folders = listing
            .split('\0')
            .filter(|entry| entry.starts_with("040000"));
        Ok(folders
            .filter_map(|entry| Some(entry.split_once('\t')?.1.to_owned()))
            .collect())
    }

    fn has(&self, folder: &str) -> bool {
        let kind = git(
            &self.repository,
            &["cat-file", "-t", &format!("{}:{folder}", self.id)],
        )
        .finish();
        kind.is_ok_and(|kind| kind == "tree")
    }
}
