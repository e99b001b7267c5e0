//! Makes the private copy of a revision or of a work tree, step by step.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::borrowing::write_config;
use super::call::Call;
use super::checkout::Checkout;
use super::entries::{Entry, Mode};
use super::program::Git;
use super::source::{Source, found_at};
use super::times::set_real_times;
use crate::disk::OwnFolder;
use crate::host::os;
use crate::model::quote_path;

impl Git<'_> {
    /// Makes the copy at `top` in this folder, and checks it against Git's tree. Whatever links the
    /// revision has, nothing outside the copy is changed, but that objects may be fetched.
    pub fn copy(&mut self, source: &Source, outer: &OwnFolder, top: &Path) -> Result<()> {
        let copy = outer.make_way_for_folder(top)?;
        // The file system's clock may lag the system's, and what a build writes must not be older.
        let start = copy
            .make_way_for_folder(".git")?
            .root()
            .metadata()?
            .modified()?;
        self.fill(source, &copy, start)
    }

    /// Has the index of a copy note its files as they now are. Without that, `git diff-index` takes
    /// a file that was touched or moved for a changed one.
    pub fn refresh_index(&mut self, top: &Path) -> Result<()> {
        let command = [
            "update-index",
            "-q",
            "--unmerged",
            "--ignore-submodules",
            "--refresh",
        ];
        self.run(Call::in_copy(top), &command)?;
        Ok(())
    }

    /// Fills the copy of one repository. A file that has no real time gets that of `start`.
    fn fill(&mut self, source: &Source, copy: &OwnFolder, start: SystemTime) -> Result<()> {
        let repository = &source.repository;
        let settings = &self.settings_of(repository)?;
        let checkout = &Checkout {
            source,
            settings,
            copy,
        };
        self.make_borrowing_repository(source, copy)?;

        let mut tree = Vec::new();
        if let Some(commit) = &source.commit {
            self.fetch_missing(repository, settings, commit, copy)?;
            tree = self.entries_of(repository, commit)?;
            self.check_out(checkout, commit)?;
        }
        if let Some(index) = &source.index {
            remove_edited(source, copy)?;
            self.stage(checkout, &tree, index)?;
        }
        let stored = source.stored_entries(&tree);
        checkout.check(stored.iter().copied())?;
        self.fill_in_large_files(checkout, &stored)?;
        copy_edited(checkout)?;
        self.copy_inner_repositories(checkout, &stored, start)?;

        match &source.index {
            Some(index) => {
                self.mark_edits(checkout, index)?;
                set_real_times(checkout, &stored, start)?;
            }
            None => self.set_checkout_times(checkout, &tree, start)?,
        }
        self.refresh_index(copy.root())?;
        checkout.tidy()
    }

    /// Copies the submodules among these entries and the parts of a work tree, and writes the
    /// settings that name them.
    fn copy_inner_repositories(
        &mut self,
        checkout: &Checkout,
        stored: &[&Entry],
        start: SystemTime,
    ) -> Result<()> {
        let Checkout {
            source,
            settings,
            copy,
        } = checkout;
        let mut committed = Vec::new();
        if let Some(commit) = &source.commit {
            for inner in
                self.submodules_among(&source.repository, commit, stored.iter().copied())?
            {
                committed.push((
                    inner.path,
                    Source::of_commit(&inner.repository, &inner.commit),
                ));
            }
        }
        let committed = committed.iter().map(|(path, inner)| (path, inner));
        let checked_out = source.parts.iter().map(|part| (&part.path, &part.source));

        let mut paths = Vec::new();
        for (path, inner) in committed.chain(checked_out) {
            // The commit may have a link there, or files of its own, where the work tree has a
            // repository.
            copy.remove(path)?;
            self.fill(inner, &copy.make_way_for_folder(path)?, start)
                .with_context(|| format!("in {}", quote_path(path)))?;
            paths.push(path.as_path());
        }
        write_config(source, settings, &paths, copy)
    }
}

/// Removes the commit's version of each edited path, and the folders that have gone with them. All
/// removals come first, as a file may have taken a folder's place, or the other way round.
fn remove_edited(source: &Source, copy: &OwnFolder) -> Result<()> {
    let mut folders = BTreeSet::new();
    for path in &source.edited {
        copy.remove(path)?;
        folders.extend(path.ancestors().skip(1));
    }
    folders.remove(Path::new(""));

    let innermost_first = folders.into_iter().rev();
    for folder in innermost_first {
        let is_gone = found_at(&source.repository.root, folder)?.is_none();
        if is_gone
            && fs::read_dir(copy.path(folder)).is_ok_and(|mut entries| entries.next().is_none())
        {
            copy.remove(folder)?;
        }
    }
    Ok(())
}

fn copy_edited(checkout: &Checkout) -> Result<()> {
    let Checkout {
        source,
        settings,
        copy,
    } = checkout;
    for path in &source.edited {
        copy_file(&source.repository.root, copy, path)
            .with_context(|| format!("cannot copy {}", path.display()))?;
    }
    if settings.trusts_modes() {
        return Ok(());
    }

    // The other side has the mode that Git records, and the work tree's means nothing.
    for staged in source.index.iter().flat_map(|index| &index.entries) {
        let Entry { path, mode, .. } = &staged.entry;
        if mode.is_file() && source.is_edited_at(path) {
            copy.set_executable(path, *mode == Mode::Executable)?;
        }
    }
    Ok(())
}

/// Copies what the work tree at `root` has at a path: a file with its holes, a link, or a folder
/// without what it holds.
pub fn copy_file(root: &Path, copy: &OwnFolder, path: &Path) -> Result<()> {
    let original = root.join(path);
    match found_at(root, path)? {
        Some(found) if found.is_symlink() => copy.put_link(path, |link| {
            os::create_link(&fs::read_link(original)?, link)
        }),
        Some(found) if found.is_file() => match os::extents(&original, &found) {
            Some(extents) => copy.put_copy_with_holes(path, &original, &extents),
            None => copy.put_copy(path, &original),
        },
        Some(found) if found.is_dir() => copy.make_way_for_folder(path).map(drop),
        _ => Ok(()),
    }
}
