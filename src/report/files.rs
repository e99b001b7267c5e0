//! Where a report's files go. Their names may come from anyone's journal, so none may leave the folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::bundle::{AFTER, BACKUP, BEFORE, DRAFT, JOURNAL, LOGS, MANIFEST, RESULTS, TOOLS};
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

const RESULT_FILES: [&str; 6] = [RESULTS, DRAFT, PAGE, TABLE, CHARTS, STATE];
const PROVENANCE_FILES: [&str; 6] = [SUITE, ENVIRONMENT, ENVIRONMENT_PAGE, DRIVES, PREFLIGHT, MATRIX];
const ENGINE_FILES: [&str; 7] = [JOURNAL, MANIFEST, LOGS, BACKUP, TOOLS, BEFORE, AFTER];

/// Reads a file that a person may have saved: UTF-8, or what its byte order mark says.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Whether it names one visible entry of a folder, on every system.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && !name.ends_with(['.', ' '])
        && !name.contains(|character: char| character.is_control() || r"/\:".contains(character))
}

/// A name that the journal gives for a stage's file, if it is safe to use.
pub fn stage_file_name(name: String) -> Result<String> {
    let mut own = RESULT_FILES.iter().chain(&PROVENANCE_FILES).chain(&ENGINE_FILES);
    if !is_plain_name(&name) || own.any(|own| own.eq_ignore_ascii_case(&name)) {
        bail!(
            "{JOURNAL} names a stage's file `{name}`, which leaves the folder or is one of the bundle's own. \
             Give the stage a plain file name of its own."
        );
    }
    Ok(name)
}

/// Makes a folder directly under `folder`. A link in its place is refused.
pub fn subfolder(folder: &Path, name: &str) -> Result<PathBuf> {
    let path = folder.join(name);
    match fs::symlink_metadata(&path) {
        Ok(found) if found.is_dir() => {}
        Ok(_) => bail!("{} is a link or a file, so nothing is written under it. Remove it.", path.display()),
        Err(_) => fs::create_dir(&path).with_context(|| format!("cannot create {}", path.display()))?,
    }
    Ok(path)
}

/// Hands out file stems that differ, even where letter case does not count.
#[derive(Default)]
pub struct Stems(std::collections::HashSet<String>);

impl Stems {
    pub fn take(&mut self, text: &str) -> String {
        let stem = file_stem(text);
        let (mut candidate, mut number) = (stem.clone(), 1);
        while !self.0.insert(candidate.to_lowercase()) {
            number += 1;
            candidate = format!("{stem}-{number}");
        }
        candidate
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_a_journal_stays_in_the_folder_and_off_the_bundles_own_files() {
        for name in ["../x.csv", "/x.csv", r"..\x.csv", "C:x.csv", "..", "", "Events.jsonl", "events.jsonl.", "a/b"] {
            assert!(stage_file_name(name.to_owned()).is_err(), "{name}");
        }
        assert!(stage_file_name("cross-tool-summary.csv".to_owned()).is_ok());
    }

    #[test]
    fn like_names_get_stems_of_their_own() {
        let mut stems = Stems::default();
        assert_eq!(["/a/b", "A b", "a-b-2"].map(|name| stems.take(name)), ["a-b", "A-b-2", "a-b-2-2"]);
    }
}
