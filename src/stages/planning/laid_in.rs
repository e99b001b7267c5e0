//! What the plan has of a path that every copy gets in one version.

use std::path::{Component, Path, PathBuf};

use crate::host::git::Repository;
use crate::model::{Revision, Secrets, path_of, quote_path, text_of};

/// A file or a folder of which every copy of a repository gets one version.
#[derive(Clone)]
pub struct LaidIn {
    pub repository: Repository,
    /// From the top of a copy.
    pub path: PathBuf,
    pub giver: Giver,
    pub cause: Cause,
    /// What tells this version from another: a commit, or a digest of the work tree's files.
    pub version: String,
}

/// The revision whose version of a path is laid in.
#[derive(Clone)]
pub struct Giver {
    pub revision: Revision,
    /// The id of its tool, or else "the work tree".
    pub name: String,
}

/// Why a path is laid in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    /// `same` names it.
    Asked,
    /// A command names it, and some revision lacks it.
    Lacking,
    /// The same, for a file that is run. A build may be meant to make such a file.
    LackingCode,
}

impl LaidIn {
    /// The key of its entry in the plan's identity.
    pub fn key(&self, secrets: &Secrets) -> String {
        let key = format!("{}'s version of {}", self.giver.name, text_of(&self.path));
        secrets.scrub(&key).into_owned()
    }

    /// Its path as a command would write it.
    pub(super) fn shown(&self) -> String {
        as_written(&self.repository, &self.path)
    }
}

/// How a command writes a path that is given from the top of the repository.
pub(super) fn as_written(repository: &Repository, path: &Path) -> String {
    let prefix = path_of(&repository.prefix);
    let mut written = PathBuf::new();
    for folder in prefix.ancestors() {
        if let Ok(rest) = path.strip_prefix(folder) {
            written.extend(rest);
            break;
        }
        written.push(Component::ParentDir);
    }
    if written.as_os_str().is_empty() {
        written.push(Component::CurDir);
    }
    quote_path(&written)
}
