//! Writes a commit's files into a copy, and checks them against its tree.
//!
//! The operator's own repository does the checkout, with the copy as its work tree and the copy's
//! index as its index. So every include, attribute, filter and key applies as it would at home.

use std::path::Path;

use anyhow::{Result, anyhow, bail};

use super::borrowing::put_text;
use super::call::Call;
use super::entries::{Entry, Mode};
use super::program::{Git, GitError};
use super::settings::Settings;
use super::source::Source;
use crate::disk::{OwnFolder, metadata_if_present};
use crate::host::os;
use crate::model::{quote, quote_path, text_of};

const SCRATCH: &str = ".git/scratch";

/// One repository that is being copied, with the place of its copy.
pub(super) struct Checkout<'a> {
    pub source: &'a Source,
    pub settings: &'a Settings,
    pub copy: &'a OwnFolder,
}

impl Checkout<'_> {
    /// Git in the operator's repository, writing into the copy.
    pub fn writing(&self) -> Call {
        let repository = &self.source.repository;
        let mut call = Call::from(repository)
            .fetching()
            .with_work_tree(self.copy.root())
            .with_variable("GIT_INDEX_FILE", &text_of(self.copy.path(".git/index")));
        for (key, value) in self.settings.for_copy(repository) {
            // The option has no way to write such a key.
            if !key.contains('=') {
                call = call.with_setting(&key, &value);
            }
        }
        call
    }

    /// A folder for what is needed only while the copy is made.
    pub fn scratch(&self) -> Result<OwnFolder> {
        self.copy.make_way_for_folder(SCRATCH)
    }

    /// Gives a call these records on its stdin, each with a null at its end.
    pub fn feed(&self, call: Call, records: impl IntoIterator<Item = String>) -> Result<Call> {
        let text: String = records.into_iter().map(|record| record + "\0").collect();
        let scratch = self.scratch()?;
        put_text(&scratch, "input", &text)?;
        Ok(call.with_input(scratch.path("input")))
    }

    /// Removes what was needed only while the copy was made.
    pub fn tidy(&self) -> Result<()> {
        self.copy.remove(SCRATCH)?;
        // Git LFS stores each file that it is asked to compare.
        self.copy.remove(".git/lfs")
    }

    /// How to get the data that Git LFS has for this commit.
    pub fn advice_on_large_files(&self) -> String {
        format!(
            "Fetch it with `{} lfs fetch --exclude= {} {}`",
            self.source.repository.command_line(),
            quote(self.settings.usual_remote()),
            self.source.commit.as_deref().unwrap_or("HEAD")
        )
    }

    fn explain(&self, error: GitError) -> anyhow::Error {
        let store = &self.source.repository.store;
        if error.mentions("Smudge error") || error.mentions("Error downloading") {
            let advice = self.advice_on_large_files();
            return anyhow!(
                "Git LFS lacks the data of a file. {advice}. It could not do so by itself: {error}"
            );
        }
        if error.mentions("git-lfs") && which::which("git-lfs").is_err() {
            return anyhow!("it has files in Git LFS, and git-lfs is not on PATH. Install that");
        }
        if error.mentions("filter") {
            let git = self.source.repository.command_line();
            return anyhow!(
                "a filter has failed: {error}. `{git} config --get-regexp ^filter` shows its command"
            );
        }
        anyhow!("Git cannot check it out from {}: {error}", store.display())
    }

    /// Fails unless the copy has each of these entries, of its kind and with its mode.
    pub fn check<'e>(&self, entries: impl IntoIterator<Item = &'e Entry>) -> Result<()> {
        for entry in entries {
            let found = self.mode_at(entry)?;
            let expected = match entry.mode {
                Mode::Link if !self.settings.makes_links() => Mode::File,
                Mode::Submodule => Mode::Folder,
                mode => mode,
            };
            if found == Some(expected) {
                continue;
            }
            bail!(
                "{} is {expected} in Git's tree, and {} in the copy. Check the repository with `git fsck`, and that the \
                 file system of {} has links, modes, and names that differ only in case",
                quote_path(&entry.path),
                found.map_or("missing".to_owned(), |found| found.to_string()),
                self.copy.root().display()
            );
        }
        Ok(())
    }

    /// What the copy has at an entry's path. Where modes mean nothing, a file has that of the entry.
    fn mode_at(&self, entry: &Entry) -> Result<Option<Mode>> {
        let Some(found) = metadata_if_present(&self.copy.path(&entry.path))? else {
            return Ok(None);
        };
        if found.is_symlink() {
            return Ok(Some(Mode::Link));
        }
        if found.is_dir() {
            return Ok(Some(Mode::Folder));
        }
        let is_executable = os::is_executable(&found)
            .filter(|_| self.settings.trusts_modes())
            .unwrap_or(entry.mode == Mode::Executable);
        Ok(Some(if is_executable {
            Mode::Executable
        } else {
            Mode::File
        }))
    }
}

impl Git<'_> {
    /// Writes the files of a commit, and an index of them.
    pub(super) fn check_out(&mut self, checkout: &Checkout, commit: &str) -> Result<()> {
        let command = [
            "read-tree",
            "--reset",
            "-u",
            "--no-sparse-checkout",
            "--no-recurse-submodules",
            commit,
        ];
        let written = self.attempt_writing(checkout.writing(), &command)?;
        written.map_err(|error| checkout.explain(error))
    }

    /// Writes these files anew, as the copy's index has them.
    pub(super) fn check_out_again(
        &mut self,
        checkout: &Checkout,
        call: Call,
        paths: &[&Path],
    ) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        // Git leaves a file alone that it has written itself.
        for path in paths {
            checkout.copy.remove(path)?;
        }
        let call = checkout.feed(call, paths.iter().map(text_of))?;
        let command = ["checkout-index", "--force", "--index", "-z", "--stdin"];
        let written = self.attempt_writing(call, &command)?;
        written.map_err(|error| checkout.explain(error))
    }
}
