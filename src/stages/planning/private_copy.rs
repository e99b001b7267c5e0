//! Where the copy of a revision lies, and what keeps its commands to it.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use lazy_regex::regex_is_match;

use crate::host::git::{REPOSITORY_VARIABLES, Repository};
use crate::model::{Surroundings, ToolId, path_of, text_of};

/// The variables that tell Cargo where to build.
const CARGO_FOLDERS: [&str; 3] = [
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
];

/// The place in the workspace where one tool's revision is built and run.
#[derive(Clone)]
pub struct PrivateCopy {
    /// The repository that it is a copy of.
    pub repository: Repository,
    /// The top of its work tree.
    pub top: PathBuf,
}

impl PrivateCopy {
    /// Every path has the same length, which can move a figure. What a build puts beside its tree
    /// is private too.
    pub(super) fn of(tool: ToolId, repository: Repository, workspace: &Path) -> Self {
        Self {
            repository,
            top: workspace.join(format!("{:04}", tool.0)).join("copy"),
        }
    }

    /// Where its commands run.
    pub fn folder(&self) -> PathBuf {
        let folder = self.top.join(path_of(&self.repository.prefix));
        // The prefix ends with a separator, which must not be part of the path.
        folder.components().collect()
    }
}

/// Whether Cargo is set to build every copy in one place.
pub fn cargo_shares_output(repository: &Repository) -> bool {
    if CARGO_FOLDERS
        .iter()
        .any(|name| std::env::var_os(name).is_some())
    {
        return true;
    }

    if let Some(home) = cargo_home()
        && regex_is_match!(
            r"(?m)^[^#\n]*\b(target|build)-dir\b",
            &cargo_settings_in(&home)
        )
    {
        return true;
    }

    // A project's own setting counts only if it leads out of the copy.
    let folder = repository.root.join(path_of(&repository.prefix));
    let of_project: String = folder
        .ancestors()
        .map(|folder| cargo_settings_in(&folder.join(".cargo")))
        .collect();
    regex_is_match!(
        r#"(?m)^[^#\n]*\b(target|build)-dir *= *["'](/|[A-Za-z]:|\.\./\.\.)"#,
        &of_project
    )
}

fn cargo_home() -> Option<PathBuf> {
    match std::env::var_os("CARGO_HOME") {
        Some(home) => Some(PathBuf::from(home)),
        None => Some(std::env::home_dir()?.join(".cargo")),
    }
}

/// The text of Cargo's settings in a folder, under either of their names.
fn cargo_settings_in(folder: &Path) -> String {
    let mut text = String::new();
    for name in ["config.toml", "config"] {
        text += &read_to_string(folder.join(name)).unwrap_or_default();
    }
    text
}

/// The surroundings of a command that runs in a copy, before the suite's own settings.
pub fn surroundings_in(folder: &Path, shares_cargo_output: bool) -> Surroundings {
    let mut env = vec![("PWD".to_owned(), text_of(folder))];
    if shares_cargo_output {
        for name in CARGO_FOLDERS {
            env.push((name.to_owned(), text_of(folder.join("target"))));
        }
    }
    Surroundings {
        cwd: text_of(folder),
        env,
        unset_env: REPOSITORY_VARIABLES.map(str::to_owned).into(),
    }
}
