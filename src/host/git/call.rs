//! The options and variables of a Git command, under which a look changes nothing and nothing asks.

use std::path::{Path, PathBuf};

use crate::model::{Command, Invocation, Surroundings, text_of};

/// Git sets these for its hooks. They would lead every command back to the operator's repository.
pub const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];

/// These would change what a path stands for, which settings are listed, or where an answer goes.
const MISLEADING_VARIABLES: [&str; 5] = [
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_CONFIG",
    "GIT_REDIRECT_*",
];

/// No hook runs, nothing stays behind in the background, and no helper asks for a password.
const SETTINGS: [&str; 6] = [
    "core.hooksPath=/dev/null",
    // Before 2.36, `false` would be the name of a program.
    "core.fsmonitor=",
    "gc.auto=0",
    "maintenance.auto=false",
    "log.showSignature=false",
    "credential.interactive=false",
];

const VARIABLES: [(&str, &str); 7] = [
    // A mere look would refresh the index.
    ("GIT_OPTIONAL_LOCKS", "0"),
    // Nobody may be there to answer. SSH can ask only if the operator has lent steps the terminal.
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("SSH_ASKPASS", "false"),
    // Errors are told from warnings by their first word. Filters keep their locale.
    ("LANGUAGE", "en"),
];

/// A partial clone would fetch each object that it misses. The second variable stops a Git that is
/// too old to know the first.
const OFFLINE_VARIABLES: [(&str, &str); 2] =
    [("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "none")];

/// Where and how Git is run: all of a command but its arguments.
#[derive(Clone, Default)]
pub(super) struct Call {
    folder: PathBuf,
    options: Vec<String>,
    variables: Vec<(String, String)>,
    may_fetch: bool,
    /// The file that is its stdin.
    pub input: Option<PathBuf>,
}

impl From<&Path> for Call {
    fn from(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            ..Self::default()
        }
    }
}

impl From<&PathBuf> for Call {
    fn from(folder: &PathBuf) -> Self {
        folder.as_path().into()
    }
}

impl From<&Call> for Call {
    fn from(call: &Call) -> Self {
        call.clone()
    }
}

impl Call {
    /// Git in the repository of the copy with this top, and never in one above it.
    pub fn in_copy(top: &Path) -> Self {
        Self::from(top)
            .with_git_folder(Path::new(".git"))
            .with_work_tree(top)
    }

    /// Names the repository, so that Git does not search for one.
    pub fn with_git_folder(mut self, folder: &Path) -> Self {
        self.options.push(format!("--git-dir={}", text_of(folder)));
        self
    }

    /// Of several work trees, the last counts.
    pub fn with_work_tree(mut self, top: &Path) -> Self {
        self.options.push(format!("--work-tree={}", text_of(top)));
        self
    }

    pub fn with_setting(mut self, key: &str, value: &str) -> Self {
        self.options.push("-c".to_owned());
        self.options.push(format!("{key}={value}"));
        self
    }

    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn with_input(mut self, file: PathBuf) -> Self {
        self.input = Some(file);
        self
    }

    /// Lets the command reach the repository's remotes, as far as the operator's own commands may.
    pub fn fetching(mut self) -> Self {
        self.may_fetch = true;
        self
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut words = vec!["git", "--literal-pathspecs"];
        for setting in SETTINGS {
            words.extend(["-c", setting]);
        }
        words.extend(self.options.iter().map(String::as_str));
        words.extend(arguments);
        let words = words.into_iter().map(str::to_owned).collect();

        let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
        let mut env = Vec::from(VARIABLES.map(owned));
        if !self.may_fetch {
            env.extend(OFFLINE_VARIABLES.map(owned));
        }
        env.extend(self.variables.clone());

        let unset = REPOSITORY_VARIABLES.into_iter().chain(MISLEADING_VARIABLES);
        let surroundings = Surroundings {
            cwd: text_of(&self.folder),
            env,
            unset_env: unset.map(str::to_owned).collect(),
        };
        Command::new(Invocation::Words(words), surroundings)
    }
}
