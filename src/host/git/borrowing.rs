//! The `.git` of a copy: a repository that borrows the operator's objects, so that a build may ask
//! Git for its version.
//!
//! Its files are written as gitrepository-layout(5) describes them, which takes no process for each
//! setting and no transfer for the tags. None has the copy's own path, so a copy may be moved.

use std::path::Path;

use anyhow::Result;

use super::program::Git;
use super::settings::{Settings, config_text};
use super::source::Source;
use crate::disk::OwnFolder;
use crate::model::{os_string, text_of};

/// The files of the store that decide what the history is, and how files are converted or ignored.
const CARRIED_FILES: [&str; 4] = ["shallow", "info/grafts", "info/attributes", "info/exclude"];

/// Writes text that may stand for bytes that are not UTF-8.
pub(super) fn put_text(copy: &OwnFolder, name: &str, text: &str) -> Result<()> {
    copy.put(name, os_string(text).as_encoded_bytes())
}

/// A folder as a line of the file `alternates`.
fn alternates_line(objects: &Path) -> String {
    let path = text_of(objects);
    if !path.contains('\n') {
        return path + "\n";
    }
    let escaped = path
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n");
    format!("\"{escaped}\"\n")
}

/// Writes the settings of the copy, in which these submodules are checked out.
pub(super) fn write_config(
    source: &Source,
    settings: &Settings,
    submodules: &[&Path],
    copy: &OwnFolder,
) -> Result<()> {
    let mut config = Vec::new();
    let mut set = |key: &str, value: &str| config.push((key.to_owned(), value.to_owned()));
    match settings.get("extensions.objectformat") {
        None | Some("sha1") => set("core.repositoryformatversion", "0"),
        Some(format) => {
            set("core.repositoryformatversion", "1");
            set("extensions.objectformat", format);
        }
    }
    set("core.bare", "false");
    // `--recurse-submodules` enters only those that are active.
    for path in submodules {
        set(
            "submodule.active",
            &format!(":(top,literal){}", text_of(path)),
        );
    }
    config.extend(settings.for_copy(&source.repository));
    put_text(copy, ".git/config", &config_text(&config))
}

impl Git<'_> {
    /// Makes all of the copy's repository but its settings and its index.
    pub(super) fn make_borrowing_repository(
        &mut self,
        source: &Source,
        copy: &OwnFolder,
    ) -> Result<()> {
        let store = &source.repository.store;
        for folder in [".git/refs/heads", ".git/refs/tags"] {
            copy.make_way_for_folder(folder)?;
        }
        let head = source.commit.as_deref().unwrap_or("ref: refs/heads/main");
        put_text(copy, ".git/HEAD", &format!("{head}\n"))?;
        put_text(
            copy,
            ".git/objects/info/alternates",
            &alternates_line(&store.join("objects")),
        )?;
        for name in CARRIED_FILES {
            if store.join(name).is_file() {
                copy.put_copy(Path::new(".git").join(name), &store.join(name))?;
            }
        }

        let query = [
            "for-each-ref",
            "--format=%(objectname) %(refname)",
            "refs/replace",
            "refs/tags",
        ];
        let refs = self.run(&source.repository, &query)?;
        if refs.is_empty() {
            return Ok(());
        }
        put_text(copy, ".git/packed-refs", &(refs + "\n"))
    }
}
