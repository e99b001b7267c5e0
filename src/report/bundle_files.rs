//! Which files of a bundle are benchgate's own: no output may replace those, and no others may be removed.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use lazy_regex::regex_is_match;
use walkdir::WalkDir;

use super::charts::seal::{Author, author_of};
use super::draft::has_edited_draft;
use super::files::{CHARTS, fixed_names, read_text};
use super::stage_files::StageNames;
use crate::analysis::Analysis;
use crate::bundle::{Bundle, DRAFT, JOURNAL, LOGS, TOOLS};
use crate::disk::{Need, Outputs, OwnFolder, PARTIAL_PREFIX, sync_folder};
use crate::model::{RunState, text_of};

/// The start of the name of a folder with the results that `--force` has set aside.
const SET_ASIDE_PREFIX: &str = "results-";

/// What a bundle holds, which says whether it may be removed.
pub enum Contents {
    OnlyOwn(OwnFiles),
    EditedDraft,
    /// The first file that benchgate did not write, or that a restore has kept for its owner.
    Foreign(PathBuf),
}

/// All the files of a bundle, each of which benchgate wrote.
pub struct OwnFiles {
    folder: OwnFolder,
    names: Vec<PathBuf>,
}

impl OwnFiles {
    /// Removes them, and the bundle's folder unless a file has come into it since.
    pub fn remove(mut self) -> Result<()> {
        // Until its journal goes, what is left is still a bundle, and another try finds it.
        self.names.sort_by_key(|name| name == Path::new(JOURNAL));
        for name in &self.names {
            self.folder.remove(name)?;
        }

        self.remove_folders()
            .with_context(|| format!("cannot remove {}", self.folder.root().display()))
    }

    fn remove_folders(&self) -> io::Result<()> {
        self.folder.remove_empty_folders()?;
        if let Some(parent) = self.folder.root().parent() {
            sync_folder(parent)?;
        }
        Ok(())
    }
}

/// Keeps any output from replacing one of the bundle's own files.
pub fn protect_bundle(outputs: &mut Outputs, bundle: &Bundle, run: Option<&RunState>) {
    for name in top_names(run) {
        outputs.protect(&bundle.path(name), Need::Bundle);
    }
}

pub fn contents_of(bundle: &Bundle) -> Contents {
    let root = bundle.root();
    if has_edited_draft(root) {
        return Contents::EditedDraft;
    }

    let top_names = top_names(bundle.load().ok().as_ref());
    let mut names = Vec::new();
    for entry in WalkDir::new(root).min_depth(1).sort_by_file_name() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(unread) => return Contents::Foreign(unread.path().unwrap_or(root).to_owned()),
        };
        if entry.file_type().is_dir() {
            continue;
        }

        let file = entry.path();
        let name = file.strip_prefix(root).unwrap_or(file);
        let parts: Vec<String> = name.iter().map(text_of).collect();
        let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
        if !entry.file_type().is_file() || !is_own(&parts, file, &top_names) {
            return Contents::Foreign(name.to_owned());
        }
        names.push(name.to_owned());
    }

    Contents::OnlyOwn(OwnFiles {
        folder: bundle.folder(),
        names,
    })
}

/// The names that the files at a bundle's top may have. Without its run, those of the stages are not known.
fn top_names(run: Option<&RunState>) -> BTreeSet<String> {
    let mut names: BTreeSet<String> = fixed_names().map(str::to_owned).collect();
    let Some(run) = run else {
        return names;
    };

    let analysis = Analysis::of(run);
    for stage in run.plan.stages.keys() {
        if let Ok(of_stage) = StageNames::of(&analysis, stage) {
            names.extend(of_stage.all());
        }
    }
    names
}

/// `parts` are those of the file's path within the bundle.
fn is_own(parts: &[&str], file: &Path, top_names: &BTreeSet<String>) -> bool {
    match parts {
        [.., name] if name.starts_with(PARTIAL_PREFIX) => true,
        [TOOLS, _, ..] => true,
        [CHARTS, name] => is_own_chart(file, name),
        [LOGS, name] => is_own_log(name),
        [LOGS, folder, DRAFT] if folder.starts_with(SET_ASIDE_PREFIX) => {
            !file.parent().is_some_and(has_edited_draft)
        }
        [LOGS, folder, inner @ ..] if folder.starts_with(SET_ASIDE_PREFIX) => {
            is_own(inner, file, top_names)
        }
        [name] => top_names.contains(*name),
        _ => false,
    }
}

fn is_own_log(name: &str) -> bool {
    regex_is_match!(
        r"^(run\.(lock|guard|holder)|\.reserve|running(\.\w+)?|(detached|(build|service|cell)-.*)\.log|events-.*\.jsonl)$",
        name
    )
}

/// A chart without a seal may be the user's copy, unless the draft beside its folder shows it.
fn is_own_chart(file: &Path, name: &str) -> bool {
    match author_of(file) {
        Author::Benchgate => true,
        Author::User => false,
        Author::EarlierRelease => {
            let top = file.ancestors().nth(2).unwrap_or(file);
            let link = format!("]({CHARTS}/{name})");
            read_text(&top.join(DRAFT)).is_ok_and(|draft| draft.contains(&link))
        }
    }
}
