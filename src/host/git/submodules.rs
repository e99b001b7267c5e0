//! Finds the repository that has a submodule's commit, in whichever form the operator has it.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail};

use super::entries::{Entry, Mode};
use super::program::Git;
use super::repository::Repository;
use super::settings::Settings;
use super::source::is_repository_at;
use crate::model::{path_of, quote_path, short_hash, text_of};

const GITMODULES: &str = ".gitmodules";

/// A commit that another repository names, with the repository that has it.
pub(super) struct Submodule {
    pub path: PathBuf,
    pub repository: Repository,
    pub commit: String,
}

/// What leads to the repository of a submodule that is not checked out at its path.
struct Directory {
    /// The `.gitmodules` of the commit, which has its name.
    of_commit: Settings,
    /// That of the work tree, which has the path that it was moved to.
    of_work_tree: Settings,
    settings: Settings,
}

/// Whether a name or a path from `.gitmodules` stays within the folder that it is joined to.
fn leads_inward(path: &Path) -> bool {
    let mut parts = path.components().peekable();
    parts.peek().is_some() && parts.all(|part| matches!(part, Component::Normal(_)))
}

/// Whether a folder has more than hidden files.
fn has_files(folder: &Path) -> bool {
    let is_shown = |entry: fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    fs::read_dir(folder).is_ok_and(|entries| entries.flatten().any(is_shown))
}

impl Directory {
    fn name_of(&self, path: &Path) -> Option<&str> {
        let mut paths = self.of_commit.named("submodule", "path");
        let (name, _) = paths.find(|(_, listed)| path_of(listed) == path)?;
        leads_inward(&path_of(name)).then_some(name)
    }

    /// The places where the outer repository may keep this one. Each linked work tree has its own.
    fn stores_of(&self, outer: &Repository, name: &str) -> Vec<PathBuf> {
        let mut stores = Vec::new();
        if let Some(store) = self.settings.get(&format!("submodule.{name}.gitdir")) {
            stores.push(outer.root.join(path_of(store)));
        }
        for folder in [&outer.git_folder, &outer.store] {
            stores.push(folder.join("modules").join(path_of(name)));
        }
        stores.dedup();
        // The folder may only be on the way to a submodule with a slash in its name.
        stores.retain(|store| store.join("HEAD").is_file());
        stores
    }

    fn present_path_of(&self, name: &str) -> Option<PathBuf> {
        let path = path_of(self.of_work_tree.get(&format!("submodule.{name}.path"))?);
        leads_inward(&path).then_some(path)
    }
}

impl Git<'_> {
    /// The submodules among these entries of a commit. One that the operator has never checked out
    /// is left out, and stays empty as it would in their work tree.
    pub(super) fn submodules_among<'a>(
        &mut self,
        outer: &Repository,
        commit: &str,
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> Result<Vec<Submodule>> {
        let mut directory = None;
        let mut submodules = Vec::new();
        for entry in entries {
            if entry.mode != Mode::Submodule {
                continue;
            }
            if let Some(repository) = self.repository_with(outer, commit, entry, &mut directory)? {
                submodules.push(Submodule {
                    path: entry.path.clone(),
                    repository,
                    commit: entry.object.clone(),
                });
            }
        }
        Ok(submodules)
    }

    /// Fails if a submodule among these entries, or one within that, cannot be copied.
    pub(super) fn check_submodules<'a>(
        &mut self,
        outer: &Repository,
        commit: &str,
        entries: impl IntoIterator<Item = &'a Entry>,
    ) -> Result<()> {
        for inner in self.submodules_among(outer, commit, entries)? {
            let entries = self.entries_of(&inner.repository, &inner.commit)?;
            self.check_submodules(&inner.repository, &inner.commit, &entries)?;
        }
        Ok(())
    }

    /// The repository that has the commit of this entry. The directory is read when it is first
    /// needed.
    fn repository_with(
        &mut self,
        outer: &Repository,
        commit: &str,
        entry: &Entry,
        directory: &mut Option<Directory>,
    ) -> Result<Option<Repository>> {
        let at_its_path = self.checked_out_at(outer, &entry.path)?;
        if let Some(repository) = &at_its_path
            && self.find_commit(repository, &entry.object)?.is_some()
        {
            return Ok(at_its_path);
        }

        // It was removed or moved, or another has taken its path.
        let directory = match directory {
            Some(directory) => directory,
            None => directory.insert(self.directory_of(outer, commit)?),
        };
        let mut others = Vec::new();
        if let Some(name) = directory.name_of(&entry.path) {
            if let Some(path) = directory.present_path_of(name) {
                others.extend(self.checked_out_at(outer, &path)?);
            }
            others.extend(
                directory
                    .stores_of(outer, name)
                    .into_iter()
                    .map(Repository::kept_at),
            );
        }
        for repository in &others {
            if self.find_commit(repository, &entry.object)?.is_some() {
                return Ok(Some(repository.clone()));
            }
        }

        let Some(lacking) = others.first().or(at_its_path.as_ref()) else {
            self.refuse_if_replaced(outer, commit, &entry.path)?;
            return Ok(None);
        };
        bail!(
            "{} needs the commit {} of its submodule {}, which is not here. Fetch it with `{} fetch {} {}`",
            short_hash(commit),
            short_hash(&entry.object),
            quote_path(&entry.path),
            lacking.command_line(),
            self.settings_of(lacking)?.usual_remote(),
            entry.object
        )
    }

    fn checked_out_at(&mut self, outer: &Repository, path: &Path) -> Result<Option<Repository>> {
        if !outer.has_work_tree || !is_repository_at(&outer.root, path)? {
            return Ok(None);
        }
        self.open_submodule(&outer.root.join(path)).map(Some)
    }

    fn directory_of(&mut self, outer: &Repository, commit: &str) -> Result<Directory> {
        let mut of_commit = String::new();
        if !self.entries_at(outer, commit, &[GITMODULES])?.is_empty() {
            let blob = format!("{commit}:{GITMODULES}");
            let query = ["config", "--null", "--list", "--blob", &blob];
            of_commit = self.read_from(outer, commit, &query)?;
        }
        let mut of_work_tree = String::new();
        if outer.has_work_tree && outer.root.join(GITMODULES).is_file() {
            of_work_tree =
                self.run(outer, &["config", "--null", "--list", "--file", GITMODULES])?;
        }
        Ok(Directory {
            of_commit: Settings::parse(&of_commit),
            of_work_tree: Settings::parse(&of_work_tree),
            settings: self.settings_of(outer)?,
        })
    }

    /// Where the project has since taken in the files of a submodule, the operator has not chosen to
    /// do without them. An empty folder on one side would pass for a change.
    fn refuse_if_replaced(&mut self, outer: &Repository, commit: &str, path: &Path) -> Result<()> {
        if !outer.has_work_tree || !has_files(&outer.root.join(path)) {
            return Ok(());
        }
        let tracked = self.index_of(outer, &[&text_of(path)])?;
        if tracked
            .iter()
            .all(|tracked| tracked.entry.mode == Mode::Submodule)
        {
            return Ok(());
        }
        let (commit, path) = (short_hash(commit), quote_path(path));
        bail!(
            "{commit} has a submodule at {path}, where the work tree has files, and it was never cloned here. Check \
             out {commit}, run `git submodule update --init --recursive {path}` and `git submodule deinit {path}`, \
             and go back"
        )
    }
}
