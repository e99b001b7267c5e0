//! The operator's work tree, where a copy of it lies, and the way from one to the other.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use crate::disk::OwnFolder;
use crate::host::git::{Git, Repository};
use crate::model::{normalised, path_of};

/// The folder beside a copy for what it is given that has no place in its tree.
const ANNEX: &str = ".benchgate";

/// The operator's real work tree, as it was when the run was planned.
#[derive(Clone)]
pub struct WorkTree {
    /// Its top.
    pub root: PathBuf,
    /// The way from there to the folder in which commands run.
    pub prefix: PathBuf,
    /// The files that Git tracks, from the top.
    pub(super) tracked: BTreeSet<PathBuf>,
    /// The files that Git neither tracks nor ignores.
    pub(super) untracked: BTreeSet<PathBuf>,
    /// What Git ignores. A folder stands for all that is in it.
    pub(super) ignored: BTreeSet<PathBuf>,
    /// What a command puts into each copy by itself, as `ln -s {root}/node_modules .` does.
    fetched: BTreeSet<PathBuf>,
    pub(super) variables: VariablesByTop,
    pub(super) cgo: Arc<GoSurvey>,
}

/// What some files and commands show of the ways in which a Go project is built.
#[derive(Clone, Copy, Default)]
pub(super) struct Signs {
    /// C is compiled that may include a file of the repository.
    pub includes_from_c: bool,
    pub includes_from_assembly: bool,
    /// Something may set the variable that holds the side's flag.
    pub may_lose_flag: bool,
    /// Something may give a dependency's assembly a folder to include from.
    pub has_assembler_flags: bool,
}

/// All that has been found so far of how a repository's Go is built.
#[derive(Default)]
pub(super) struct GoSurvey {
    /// There are none without Go.
    pub of_work_tree: OnceLock<Option<Signs>>,
    pub of_the_rest: Mutex<Signs>,
}

/// The variables that have been worked out, for the top of each copy.
pub(super) type VariablesByTop = Arc<Mutex<HashMap<PathBuf, Vec<(String, String)>>>>;

/// Where one side's copy of a work tree lies.
#[derive(Clone)]
pub struct Place {
    pub work_tree: Arc<WorkTree>,
    /// The top of the copy. Its parent is private to the side too.
    pub top: PathBuf,
}

impl WorkTree {
    pub fn survey(repository: &Repository, git: &mut Git) -> Result<Self> {
        let root = &repository.root;
        Ok(Self {
            root: root.clone(),
            prefix: normalised(&path_of(&repository.prefix)),
            tracked: git.tracked_files(root)?,
            untracked: git.untracked_files(root)?,
            ignored: git.ignored_entries(root)?,
            fetched: BTreeSet::new(),
            variables: Arc::default(),
            cgo: Arc::default(),
        })
    }

    /// The same, where commands put these lent files and folders into each copy by themselves.
    pub fn with_fetched(&self, fetched: BTreeSet<PathBuf>) -> Self {
        Self {
            fetched,
            variables: Arc::default(),
            ..self.clone()
        }
    }

    /// The files that a copy of it has, from the top.
    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.tracked.iter().chain(&self.untracked)
    }

    /// Whether a path from the top is ignored, or lies in a folder that is.
    pub(super) fn is_ignored(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.ignored.contains(above))
    }

    /// The folder in which commands run and each above it, from the top and innermost first.
    pub(super) fn folders_above_commands(&self) -> impl Iterator<Item = &Path> {
        self.prefix.ancestors()
    }

    /// The way from the top to an absolute path that leads into the work tree, by whatever links.
    pub(super) fn way_to(&self, path: &Path) -> Option<PathBuf> {
        if !path.is_absolute() {
            return None;
        }
        let path = normalised(path);
        if let Ok(way) = path.strip_prefix(&self.root) {
            return Some(way.to_owned());
        }

        // The outermost comes first, as a link within the work tree may lead out of it again.
        let real_root = self.root.canonicalize().ok()?;
        let ancestors: Vec<&Path> = path.ancestors().collect();
        for ancestor in ancestors.into_iter().rev() {
            let real = ancestor.canonicalize().ok()?;
            if let Ok(start) = real.strip_prefix(&real_root) {
                return Some(normalised(&start.join(path.strip_prefix(ancestor).ok()?)));
            }
        }
        None
    }
}

impl Place {
    /// The top of the real work tree.
    pub fn root(&self) -> &Path {
        &self.work_tree.root
    }

    /// The folder that holds the copy, which is private to the side and is kept with its build.
    pub fn home(&self) -> &Path {
        self.top.parent().unwrap_or(&self.top)
    }

    /// The way to write there.
    pub(super) fn home_folder(&self) -> OwnFolder {
        OwnFolder::at(self.home())
    }

    /// Where commands run.
    pub(super) fn folder(&self) -> PathBuf {
        self.at(&self.work_tree.prefix)
    }

    /// The path in the copy for a way from the top.
    pub(super) fn at(&self, way: &Path) -> PathBuf {
        normalised(&self.top.join(way))
    }

    /// A path for something that the side is given, and that has no place in its tree.
    pub(super) fn annex(&self, name: impl AsRef<Path>) -> PathBuf {
        normalised(&self.home().join(ANNEX).join(name))
    }

    /// Where the side has its version of something that a command fetches from this path of the
    /// work tree. It lies as deep in the home as it would in the copy, so its links fit both places.
    pub fn fetched_from(&self, path: &Path) -> Option<PathBuf> {
        let way = path.strip_prefix(self.root()).ok()?;
        self.work_tree
            .fetched
            .contains(way)
            .then(|| self.annex(way))
    }

    /// Where the side is lent what the work tree has at this path from its top.
    pub(super) fn lent_at(&self, way: &Path) -> PathBuf {
        self.fetched_from(&self.root().join(way))
            .unwrap_or_else(|| self.at(way))
    }

    /// What stands in the copy for a path into the work tree.
    pub fn in_copy(&self, path: &Path) -> Option<PathBuf> {
        Some(self.at(&self.work_tree.way_to(path)?))
    }
}
