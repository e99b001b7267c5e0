//! Finds the commits that have the opposite of one commit's change: its reverts, and what it reverts itself.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use indexmap::IndexMap;
use lazy_regex::regex_captures;

use super::program::Git;
use super::repository::Repository;
use crate::model::{Reversal, Revision};

/// A command line has room for only so many.
const MOST_PATHS: usize = 200;
/// To rewrite each line that a commit has rewritten takes back this share of its change.
const LEAST_SHARE: f64 = 0.5;

/// They keep the operator's settings from changing what `git log` prints. A merge is set against its first parent.
const PLAIN_LOG: [&str; 9] = [
    "log",
    "--diff-merges=first-parent",
    "--no-renames",
    "--no-follow",
    "--no-relative",
    "--no-color",
    "--no-notes",
    "--no-ext-diff",
    "--no-textconv",
];
const LINES: [&str; 3] = ["--patch", "--unified=0", "--full-index"];
const HASHES: [&str; 2] = ["--raw", "--no-abbrev"];

/// What a commit has done to one file. Where Git shows no lines, the hash of the file stands for them.
#[derive(Default)]
struct Edit<'a> {
    added: HashSet<&'a str>,
    removed: HashSet<&'a str>,
}

/// The edits of one commit, by their files.
type Edits<'a> = HashMap<&'a str, Edit<'a>>;

impl Git<'_> {
    /// The reversals of a commit among those that the newer end has and the older lacks. The fullest come first.
    ///
    /// A search can do without them, so there are none if Git lacks what it takes to tell.
    pub fn reversals_of(
        &mut self,
        repository: &Repository,
        commit: &str,
        [older, newer]: [&Revision; 2],
    ) -> Result<Vec<Reversal>> {
        let of_names = ["-1", "--format=", "--name-only", "-z", commit, "--"];
        let Ok(names) = self.attempt(repository, &[&PLAIN_LOG[..], &of_names].concat())? else {
            return Ok(Vec::new());
        };
        let paths = Vec::from_iter(names.split_terminator('\0').take(MOST_PATHS));
        if paths.is_empty() {
            return Ok(Vec::new());
        }

        let range = format!("{}..{}", older.commit, newer.commit);
        let of_range = [
            "--format=commit %H",
            "--reverse",
            "--full-history",
            &range,
            "--",
        ];
        // A partial clone may have the hashes of the files, and not their lines.
        for detail in [&LINES[..], &HASHES] {
            let query = [&PLAIN_LOG[..], detail, &of_range, &paths].concat();
            if let Ok(log) = self.attempt(repository, &query)? {
                return Ok(reversals_in(&log, commit));
            }
        }
        Ok(Vec::new())
    }
}

fn reversals_in(log: &str, commit: &str) -> Vec<Reversal> {
    let commits = parse(log);
    let Some(own) = commits.get(commit) else {
        return Vec::new();
    };

    let mut reversals = Vec::new();
    for (other, edits) in &commits {
        let shares = own
            .iter()
            .filter_map(|(file, edit)| Some(edit.share_reversed_by(edits.get(file)?)));
        let share = shares.fold(0.0, f64::max);
        if share >= LEAST_SHARE {
            let commit = (*other).to_owned();
            reversals.push(Reversal { commit, share });
        }
    }
    reversals.sort_by(|left, right| right.share.total_cmp(&left.share));
    reversals
}

fn parse(log: &str) -> IndexMap<&str, Edits<'_>> {
    let mut commits: IndexMap<&str, Edits> = IndexMap::new();
    let mut commit = "";
    let mut file = "";
    let mut hashes = ("", "");
    let mut is_in_hunk = false;

    for line in log.lines() {
        let edits = commits.entry(commit).or_default();
        if let Some(hash) = line.strip_prefix("commit ") {
            commit = hash;
            is_in_hunk = false;
        } else if let Some(names) = line.strip_prefix("diff ") {
            file = names;
            is_in_hunk = false;
        } else if is_in_hunk {
            edits.entry(file).or_default().add_line(line);
        } else if line.starts_with("@@") {
            is_in_hunk = true;
        } else if let Some((_, old, new)) = regex_captures!(r"^index (\w+)\.\.(\w+)", line) {
            hashes = (old, new);
        } else if line.starts_with("Binary files ") {
            edits.insert(file, Edit::of_hashes(hashes));
        } else if let Some((_, old, new, path)) =
            regex_captures!(r"^:\d+ \d+ (\w+) (\w+) \w+\t(.*)", line)
        {
            edits.insert(path, Edit::of_hashes((old, new)));
        }
    }
    commits
}

impl<'a> Edit<'a> {
    fn of_hashes((old, new): (&'a str, &'a str)) -> Self {
        Self {
            added: HashSet::from([new]),
            removed: HashSet::from([old]),
        }
    }

    fn add_line(&mut self, line: &'a str) {
        // Brackets and blank lines come and go in any commit.
        if !line.contains(char::is_alphanumeric) {
            return;
        }
        if let Some(added) = line.strip_prefix('+') {
            self.added.insert(added.trim());
        } else if let Some(removed) = line.strip_prefix('-') {
            self.removed.insert(removed.trim());
        }
    }

    /// A line that is only moved or indented is neither added nor removed.
    fn share_reversed_by(&self, other: &Self) -> f64 {
        let added = &self.added - &self.removed;
        let removed = &self.removed - &self.added;
        let changed = added.len() + removed.len();
        if changed == 0 {
            return 0.0;
        }

        let taken_out = &added & &(&other.removed - &other.added);
        let put_back = &removed & &(&other.added - &other.removed);
        (taken_out.len() + put_back.len()) as f64 / changed as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(log: &str, commit: &str) -> Vec<(String, f64)> {
        let reversals = reversals_in(log, commit).into_iter();
        reversals.map(|found| (found.commit, found.share)).collect()
    }

    #[test]
    fn a_revert_comes_before_a_rewrite_and_a_move_is_neither() {
        let patch = |commit: &str, lines: &str| {
            format!(
                "commit {commit}\n\ndiff --git a/f b/f\nindex 1..2 100644\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n{lines}\n"
            )
        };
        let log = [
            patch("slow", "-quick()\n+slow()\n+}"),
            patch("move", "-slow()\n+  slow()"),
            patch("rewrite", "-slow()\n+slower()"),
            patch("other", "-commit one\n+diff two\n-}"),
            patch("revert", "-slow()\n+quick()\n+more()"),
        ];
        let expected = [("revert".to_owned(), 1.0), ("rewrite".to_owned(), 0.5)];
        assert_eq!(shares(&log.concat(), "slow"), expected);
    }

    #[test]
    fn files_without_lines_go_by_their_hashes() {
        let raw =
            "commit a\n\n:100644 100644 11 22 M\tf g\ncommit b\n\n:100644 100644 22 11 M\tf g";
        let binary = "commit a\n\ndiff --git a/f b/f\nindex 11..22 100644\nBinary files a/f and b/f differ\n\
                      commit b\n\ndiff --git a/f b/f\nindex 22..11 100644\nBinary files a/f and b/f differ";
        for log in [raw, binary] {
            assert_eq!(shares(log, "b"), [("a".to_owned(), 1.0)]);
        }
    }
}
