//! What Git lists: the entries of a commit and of the index, and the changes in a work tree.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::program::Git;
use super::repository::Repository;
use crate::model::path_of;

/// What Git records of a path, apart from its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, derive_more::Display)]
pub(super) enum Mode {
    #[display("a file")]
    File,
    #[display("an executable file")]
    Executable,
    #[display("a link")]
    Link,
    #[display("a folder")]
    Folder,
    #[display("a submodule")]
    Submodule,
}

/// A path in a commit or in the index.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub path: PathBuf,
    pub mode: Mode,
    /// The hash of its content, or the commit of a submodule.
    pub object: String,
}

/// A path in the index, with what only the index knows of it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct IndexEntry {
    pub entry: Entry,
    /// 0, or else which version of a conflict it is.
    pub stage: u8,
    /// Git does not look for it in the work tree, as it does not outside a sparse checkout.
    pub is_skipped: bool,
    pub is_assumed_unchanged: bool,
}

/// A path that `git status` lists.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Change {
    pub path: PathBuf,
    /// `git add --intent-to-add` has put it into the index, without its content.
    pub is_intended: bool,
}

/// How much of a work tree a list of changes is about.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    TrackedFiles,
    Everything,
}

impl Mode {
    const ALL: [Self; 5] = [
        Self::File,
        Self::Executable,
        Self::Link,
        Self::Folder,
        Self::Submodule,
    ];

    pub fn digits(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
            Self::Folder => "040000",
            Self::Submodule => "160000",
        }
    }

    fn parse(digits: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mode| mode.digits() == digits)
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

impl IndexEntry {
    /// Whether `git status` leaves out an edit of it.
    pub fn is_unwatched(&self) -> bool {
        self.is_skipped || self.is_assumed_unchanged
    }
}

/// Reads each record of a listing that was made with `-z`. None may be passed over, since a copy
/// would lack it.
fn records<T>(listing: &str, parse: fn(&str) -> Option<T>) -> Result<Vec<T>> {
    let records = listing.split_terminator('\0');
    records
        .map(|record| {
            parse(record).with_context(|| format!("Git has listed {record:?}, which is no entry"))
        })
        .collect()
}

/// The entries in the output of `git ls-tree -z`.
pub(super) fn tree_entries(listing: &str) -> Result<Vec<Entry>> {
    records(listing, |record| {
        let (facts, path) = record.split_once('\t')?;
        let mut facts = facts.split(' ');
        Some(Entry {
            path: path_of(path),
            mode: Mode::parse(facts.next()?)?,
            object: facts.nth(1)?.to_owned(),
        })
    })
}

/// Reads a record of `git ls-files -v --stage`.
fn index_entry(record: &str) -> Option<IndexEntry> {
    let (facts, path) = record.split_once('\t')?;
    let mut facts = facts.split(' ');
    let tag: char = facts.next()?.parse().ok()?;
    let entry = Entry {
        path: path_of(path),
        mode: Mode::parse(facts.next()?)?,
        object: facts.next()?.to_owned(),
    };
    Some(IndexEntry {
        entry,
        stage: facts.next()?.parse().ok()?,
        is_skipped: tag.eq_ignore_ascii_case(&'s'),
        is_assumed_unchanged: tag.is_ascii_lowercase(),
    })
}

/// Reads a record of `git status --porcelain`: a letter for the index, one for the work tree, a
/// space and the path.
fn change(record: &str) -> Option<Change> {
    let (letters, path) = record.split_at_checked(3)?;
    Some(Change {
        path: path_of(path),
        is_intended: matches!(letters, " A " | "DA "),
    })
}

impl Git<'_> {
    /// The entries of the index at or under these paths, or all of them. Git joins a split index,
    /// and expands a sparse one.
    pub(super) fn index_of(
        &mut self,
        repository: &Repository,
        paths: &[&str],
    ) -> Result<Vec<IndexEntry>> {
        let query = [&["ls-files", "-v", "--stage", "-z", "--"], paths].concat();
        records(&self.run(repository, &query)?, index_entry)
    }

    pub(super) fn changes_in(
        &mut self,
        repository: &Repository,
        reach: Reach,
    ) -> Result<Vec<Change>> {
        let mut query = vec!["status", "--porcelain", "-z", "--no-renames"];
        query.extend(match reach {
            Reach::TrackedFiles => ["--untracked-files=no", "--ignore-submodules=all"],
            Reach::Everything => ["--untracked-files=all", "--ignore-submodules=none"],
        });
        records(&self.run(repository, &query)?, change)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    fn entries() -> impl Strategy<Value = Entry> {
        let parts = (
            "[a \t\n\"é]{1,8}",
            prop::sample::select(&Mode::ALL[..]),
            "[0-9a-f]{40}",
        );
        parts.prop_map(|(path, mode, object)| Entry {
            path: path.into(),
            mode,
            object,
        })
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_entry_with_any_name_is_read_as_it_was_listed(entry in entries(), stage in 0..4u8) {
            let (mode, object, path) = (entry.mode.digits(), &entry.object, entry.path.display());
            let in_tree = tree_entries(&format!("{mode} blob {object}\t{path}\0")).unwrap();
            prop_assert_eq!(in_tree, std::slice::from_ref(&entry));

            let in_index = index_entry(&format!("s {mode} {object} {stage}\t{path}")).unwrap();
            prop_assert!(in_index.is_skipped && in_index.is_assumed_unchanged);
            prop_assert_eq!((&in_index.entry, in_index.stage), (&entry, stage));
            prop_assert_eq!(&change(&format!("?? {path}")).unwrap().path, &entry.path);
        }

        #[test]
        fn what_is_no_entry_is_an_error(record in "[0-9 aé]{1,12}") {
            prop_assert!(tree_entries(&record).is_err());
            prop_assert!(records(&record, index_entry).is_err());
        }
    }
}
