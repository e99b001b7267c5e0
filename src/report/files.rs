//! Where a report's files go. Their names may come from anyone's journal, so none may leave the folder.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::bundle::{
    AFTER, BACKUP, BEFORE, DRAFT, GIT_IGNORE, JOURNAL, LOGS, MANIFEST, RESULTS, TOOLS,
};
use crate::disk::LEDGER;
use crate::model::file_stem;

pub const PAGE: &str = "benchmarks.html";
pub const TABLE: &str = "benchmarks.txt";
pub const CHARTS: &str = "charts";
pub const SUITE: &str = "suite.toml";
pub const STATE: &str = "state.json";
pub const ENVIRONMENT: &str = "env.json";
pub const ENVIRONMENT_PAGE: &str = "env.md";
pub const DRIVES: &str = "drives.json";
pub const PREFLIGHT: &str = "preflight.json";
pub const MATRIX: &str = "matrix.json";

const RESULT_FILES: [&str; 4] = [RESULTS, PAGE, TABLE, STATE];
const PROVENANCE_FILES: [&str; 6] = [
    SUITE,
    ENVIRONMENT,
    ENVIRONMENT_PAGE,
    DRIVES,
    PREFLIGHT,
    MATRIX,
];
const ENGINE_FILES: [&str; 9] = [
    JOURNAL, MANIFEST, LOGS, BACKUP, TOOLS, BEFORE, AFTER, GIT_IGNORE, LEDGER,
];

const LARGEST_TEXT: u64 = 256 << 20;

/// The files that every report has, less its draft and its charts.
pub fn derived_names() -> impl Iterator<Item = &'static str> {
    RESULT_FILES.into_iter().chain(PROVENANCE_FILES)
}

/// The files and folders that any bundle may have at its top.
pub fn fixed_names() -> impl Iterator<Item = &'static str> {
    derived_names().chain([DRAFT, CHARTS]).chain(ENGINE_FILES)
}

/// Reads a file that a person may have saved: UTF-8, or what its byte order mark says.
pub fn read_text(path: &Path) -> Result<String> {
    let unreadable = || format!("cannot read {}", path.display());
    let file = File::open(path).with_context(unreadable)?;
    let mut bytes = Vec::new();
    file.take(LARGEST_TEXT + 1)
        .read_to_end(&mut bytes)
        .with_context(unreadable)?;

    if bytes.len() as u64 > LARGEST_TEXT {
        bail!(
            "{} passes the limit of 256 MiB for a baseline or a CSV file. Name a smaller one.",
            path.display()
        );
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned())
}

/// Whether it names one visible entry of a folder, on every system.
pub fn is_plain_name(name: &str) -> bool {
    let is_forbidden = |character: char| character.is_control() || r"/\:".contains(character);
    !name.is_empty()
        && !name.starts_with('.')
        && !name.ends_with(['.', ' '])
        && !name.contains(is_forbidden)
}

/// A name that the journal gives for a stage's file, if it is safe to use.
pub fn stage_file_name(name: String) -> Result<String> {
    let is_taken = fixed_names().any(|own| own.eq_ignore_ascii_case(&name));
    if is_taken || !is_plain_name(&name) {
        bail!(
            "{JOURNAL} names a stage's file `{name}`, which leaves the folder or is one of the bundle's own. \
             Give the stage a plain file name of its own."
        );
    }
    Ok(name)
}

/// Hands out file stems that differ, even where letter case does not count.
#[derive(Default)]
pub struct Stems {
    /// Those that have been handed out, in lower case.
    taken: HashSet<String>,
}

impl Stems {
    /// A stem for the text, with a number after it if it would not be new without one.
    pub fn take(&mut self, text: &str) -> String {
        let plain = file_stem(text);
        let mut stem = plain.clone();
        let mut number = 1;
        while !self.taken.insert(stem.to_lowercase()) {
            number += 1;
            stem = format!("{plain}-{number}");
        }
        stem
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_a_journal_stays_in_the_folder_and_off_the_bundles_own_files() {
        for name in [
            "../x.csv",
            "/x.csv",
            r"..\x.csv",
            "C:x.csv",
            "..",
            "",
            "Events.jsonl",
            "events.jsonl.",
            "a/b",
        ] {
            assert!(stage_file_name(name.to_owned()).is_err(), "{name}");
        }
        assert!(stage_file_name("cross-tool-summary.csv".to_owned()).is_ok());
    }

    #[test]
    fn like_names_get_stems_of_their_own() {
        let mut stems = Stems::default();
        assert_eq!(
            ["/a/b", "A b", "a-b-2"].map(|name| stems.take(name)),
            ["a-b", "A-b-2", "a-b-2-2"]
        );
    }
}
