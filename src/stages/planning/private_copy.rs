//! Where the copy of a revision lies, and what keeps its commands to it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::host::git::Repository;
use crate::languages::{self, Place, WorkTree};
use crate::model::{Surroundings, ToolId, path_of};

/// The name of a copy's work tree in its home.
const TOP: &str = "copy";

/// The place where one tool's revision is built and run.
#[derive(Clone)]
pub struct PrivateCopy {
    /// The repository that it is a copy of.
    pub repository: Repository,
    /// The top of its work tree.
    pub top: PathBuf,
    /// What the real work tree holds.
    pub work_tree: Arc<WorkTree>,
    /// Where its commands keep temporary files. It lies in the workspace.
    pub temporary_folder: PathBuf,
    /// Where its home lay while it was built, if that was elsewhere. Nothing is there any more.
    pub(super) building_place: Option<PathBuf>,
}

impl PrivateCopy {
    /// Every path has the same length, which can move a figure. What a build puts beside its tree
    /// is private too.
    pub(super) fn of(
        tool: ToolId,
        repository: Repository,
        work_tree: Arc<WorkTree>,
        workspace: &Path,
    ) -> Self {
        Self {
            repository,
            top: workspace.join(format!("{:04}", tool.0)).join(TOP),
            work_tree,
            temporary_folder: workspace.join(format!("t{:04}", tool.0)),
            building_place: None,
        }
    }

    /// Where it lies, as the languages take it.
    pub fn place(&self) -> Place {
        Place {
            work_tree: Arc::clone(&self.work_tree),
            top: self.top.clone(),
        }
    }

    /// The surroundings of a command that runs in it, before the suite's own settings.
    pub fn surroundings(&self) -> Surroundings {
        languages::surroundings(&self.place(), &self.temporary_folder)
    }

    /// The folder that holds its work tree, and is private to it.
    pub fn home(&self) -> &Path {
        self.top.parent().unwrap_or(&self.top)
    }

    pub(super) fn move_to(&mut self, home: &Path) {
        self.top = home.join(TOP);
    }

    /// Where its commands run.
    pub fn folder(&self) -> PathBuf {
        let folder = self.top.join(path_of(&self.repository.prefix));
        // The prefix ends with a separator, which must not be part of the path.
        folder.components().collect()
    }
}
