//! Where the copy of a revision lies, and what keeps its commands to it.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use lazy_regex::regex_is_match;

use crate::host::git::{REPOSITORY_VARIABLES, Repository};
use crate::model::{Surroundings, ToolId, path_of, text_of};

const CARGO_FOLDERS: [&str; 3] = [
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
];

#[derive(Clone)]
pub struct PrivateCopy {
    pub repository: Repository,
    /// The top of its work tree.
    pub top: PathBuf,
}

impl PrivateCopy {
    /// Every path has the same length, which can move a figure. What a build puts beside its tree is private too.
    pub(super) fn of(tool: ToolId, repository: Repository, workspace: &Path) -> Self {
        Self {
            repository,
            top: workspace.join(format!("{:04}", tool.0)).join("copy"),
        }
    }

    /// Where its commands run.
    pub fn folder(&self) -> PathBuf {
        self.top
            .join(path_of(&self.repository.prefix))
            .components()
            .collect()
    }
}

/// Whether Cargo is set to build every copy in one place.
pub fn cargo_shares_output(repository: &Repository) -> bool {
    let settings_in = |folder: PathBuf| {
        String::from_iter(
            ["config.toml", "config"]
                .map(|name| read_to_string(folder.join(name)).unwrap_or_default()),
        )
    };
    let home = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or(std::env::home_dir().map(|it| it.join(".cargo")));
    let of_user = home.map(settings_in).unwrap_or_default();
    let folder = repository.root.join(path_of(&repository.prefix));
    let of_project = String::from_iter(
        folder
            .ancestors()
            .map(|folder| settings_in(folder.join(".cargo"))),
    );
    CARGO_FOLDERS
        .iter()
        .any(|name| std::env::var_os(name).is_some())
        || regex_is_match!(r"(?m)^[^#\n]*\b(target|build)-dir\b", &of_user)
        || regex_is_match!(
            r#"(?m)^[^#\n]*\b(target|build)-dir *= *["'](/|[A-Za-z]:|\.\./\.\.)"#,
            &of_project
        )
}

/// The surroundings of a command that runs in a copy, before the suite's own settings.
pub fn surroundings_in(folder: &Path, shares_cargo_output: bool) -> Surroundings {
    let mut env = vec![("PWD".to_owned(), text_of(folder))];
    if shares_cargo_output {
        env.extend(CARGO_FOLDERS.map(|name| (name.to_owned(), text_of(folder.join("target")))));
    }
    Surroundings {
        cwd: text_of(folder),
        env,
        unset_env: REPOSITORY_VARIABLES.map(str::to_owned).into(),
    }
}
