//! Which files of a bundle are benchgate's own: no output may replace those, and no others may be removed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use lazy_regex::regex_is_match;

use super::charts::seal::{Author, author_of};
use super::draft::has_edited_draft;
use super::files::{CHARTS, fixed_names, read_text};
use super::stage_files;
use crate::bundle::{Bundle, DRAFT, JOURNAL, LOGS, TOOLS};
use crate::disk::{Need, Outputs, OwnFolder, PARTIAL_PREFIX, sync_folder};
use crate::model::{RunState, text_of};

/// What a bundle holds.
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

/// The names that the files at a bundle's top may have. Without its state, those of the stages are not known.
fn top_names(state: Option<&RunState>) -> BTreeSet<String> {
    let mut names = BTreeSet::from_iter(fixed_names().map(str::to_owned));
    if let Some(state) = state {
        let of_stages = state
            .stages
            .keys()
            .filter_map(|stage| stage_files::names(state, stage).ok());
        names.extend(of_stages.flat_map(stage_files::Names::all));
    }
    names
}

pub fn protect_bundle(outputs: &mut Outputs, bundle: &Bundle, state: Option<&RunState>) {
    for name in top_names(state) {
        outputs.protect(&bundle.path(name), Need::Bundle);
    }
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

/// `parts` are those of the file's path within the bundle.
fn is_own(parts: &[&str], file: &Path, top_names: &BTreeSet<String>) -> bool {
    match parts {
        [.., name] if name.starts_with(PARTIAL_PREFIX) => true,
        [TOOLS, _, ..] => true,
        [CHARTS, name] => is_own_chart(file, name),
        [LOGS, name] => regex_is_match!(
            r"^(run\.(lock|guard|holder)|\.reserve|running(\.\w+)?|(detached|(build|service|cell)-.*)\.log|events-.*\.jsonl)$",
            name
        ),
        // The results that `--force` has set aside.
        [LOGS, shelf, DRAFT] if shelf.starts_with("results-") => {
            !file.parent().is_some_and(has_edited_draft)
        }
        [LOGS, shelf, inner @ ..] if shelf.starts_with("results-") => {
            is_own(inner, file, top_names)
        }
        [name] => top_names.contains(*name),
        _ => false,
    }
}

pub fn contents_of(bundle: &Bundle) -> Contents {
    if has_edited_draft(bundle.root()) {
        return Contents::EditedDraft;
    }
    let top_names = top_names(bundle.load().ok().as_ref());
    let mut names = Vec::new();
    for entry in walkdir::WalkDir::new(bundle.root())
        .min_depth(1)
        .sort_by_file_name()
    {
        let entry = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry,
            Err(unread) => {
                return Contents::Foreign(unread.path().unwrap_or(bundle.root()).to_owned());
            }
        };
        let name = entry
            .path()
            .strip_prefix(bundle.root())
            .unwrap_or(entry.path());
        let parts = Vec::from_iter(name.iter().map(text_of));
        let parts = Vec::from_iter(parts.iter().map(String::as_str));
        if !entry.file_type().is_file() || !is_own(&parts, entry.path(), &top_names) {
            return Contents::Foreign(name.to_owned());
        }
        names.push(name.to_owned());
    }
    Contents::OnlyOwn(OwnFiles {
        folder: bundle.folder(),
        names,
    })
}

impl OwnFiles {
    /// Removes them, and the bundle's folder unless a file has come into it since.
    pub fn remove(mut self) -> Result<()> {
        // Until its journal goes, what is left is still a bundle, and another try finds it.
        self.names.sort_by_key(|name| name == Path::new(JOURNAL));
        for name in &self.names {
            self.folder.remove(name)?;
        }
        let root = self.folder.root();
        let removed = self
            .folder
            .remove_empty_folders()
            .and_then(|()| root.parent().map_or(Ok(()), sync_folder));
        removed.with_context(|| format!("cannot remove {}", root.display()))
    }
}
