//! What a build is given beside its files: its commands, their folder and their variables.

use std::collections::{BTreeMap, BTreeSet};

use memchr::memmem;

use crate::model::{Command, sha256_of, text_of};

/// How the variables begin that differ from one terminal or login to the next.
const OF_SESSION: [&str; 30] = [
    "OLDPWD",
    "SHLVL",
    "TERM",
    "COLORTERM",
    "COLUMNS",
    "LINES",
    "SSH_",
    "TMUX",
    "STY",
    "WINDOW",
    "ZELLIJ",
    "KITTY_",
    "WEZTERM_",
    "ALACRITTY_",
    "KONSOLE_",
    "GNOME_TERMINAL_",
    "VSCODE_",
    "WT_",
    "WSL_INTEROP",
    "XDG_SESSION_",
    "DBUS_",
    "DISPLAY",
    "XAUTHORITY",
    "GPG_TTY",
    "STARSHIP_",
    "ATUIN_",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "SYSTEMD_EXEC_PID",
    "SUDO_COMMAND",
];

/// How the variables begin that differ from one side or one job of CI to the next. A build may well
/// use one, so each counts where a command, or a file that the build reads, has its name.
const OF_JOB: [&str; 9] = [
    "BG_TOOL",
    "BG_BIN",
    "BG_SCRATCH",
    "BENCHGATE_",
    "GITHUB_",
    "RUNNER_",
    "ACTIONS_",
    "CI_",
    "BUILDKITE_",
];

/// Every compiler has this name in it, so it counts only where a command has it too.
const OF_SIDE: &str = "TMPDIR";

/// The commands of one build, as far as they can shape its products.
pub struct Recipe {
    /// For each command: what it runs and where, and all its variables.
    steps: Vec<(String, BTreeMap<String, String>)>,
}

fn begins_like(name: &str, beginnings: &[&str]) -> bool {
    beginnings
        .iter()
        .any(|beginning| name.starts_with(beginning))
}

fn variables_of(command: &Command) -> BTreeMap<String, String> {
    let inherited = std::env::vars_os().map(|(name, value)| (text_of(name), text_of(value)));
    let mut variables: BTreeMap<String, String> = inherited.collect();
    variables.retain(|name, _| name != "_" && !begins_like(name, &OF_SESSION));
    variables.retain(|name, _| !command.surroundings.hides(name));
    variables.extend(command.surroundings.env.iter().cloned());
    variables
}

/// The variables of a job that a text names.
pub fn variables_named_in(text: &[u8]) -> BTreeSet<String> {
    let is_of_name =
        |byte: &&u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || **byte == b'_';
    let mut names = BTreeSet::new();
    for beginning in OF_JOB {
        for start in memmem::find_iter(text, beginning) {
            if text[..start].last().as_ref().is_some_and(is_of_name) {
                continue;
            }
            let name = text[start..].iter().take_while(is_of_name);
            names.insert(name.copied().map(char::from).collect());
        }
    }
    names
}

impl Recipe {
    pub fn of(commands: &[Command]) -> Self {
        let step = |command: &Command| {
            let work = serde_json::json!([command.invocation, command.surroundings.cwd]);
            (work.to_string(), variables_of(command))
        };
        Self {
            steps: commands.iter().map(step).collect(),
        }
    }

    /// A hash of it, since a variable may be a secret. `named` are the variables of a job that the
    /// build's files name.
    pub fn digest(&self, named: &BTreeSet<String>) -> String {
        let mut steps = self.steps.clone();
        for (work, variables) in &mut steps {
            variables.retain(|name, _| {
                let differs = name == OF_SIDE || begins_like(name, &OF_JOB);
                !differs || named.contains(name) || work.contains(name)
            });
        }
        sha256_of(serde_json::json!(steps).to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Invocation, Surroundings};

    #[test]
    fn a_variable_of_a_job_counts_only_where_it_is_named() {
        let digest = |script: &str, name: &str, value: &str, file: &str| {
            let surroundings = Surroundings {
                env: vec![(name.to_owned(), value.to_owned())],
                ..Surroundings::default()
            };
            let command = Command::new(Invocation::Shell(script.to_owned()), surroundings);
            Recipe::of(&[command]).digest(&variables_named_in(file.as_bytes()))
        };
        for (script, name, file, counts) in [
            ("make", "CFLAGS", "", true),
            ("make", "BG_TOOL", "", false),
            ("make $BG_TOOL", "BG_TOOL", "", true),
            ("make", "GITHUB_SHA", "V = $(GITHUB_SHA)", true),
            (
                "make",
                "GITHUB_SHA",
                "V = $(MY_GITHUB_SHA) $(GITHUB_SHAPE)",
                false,
            ),
        ] {
            let differs = digest(script, name, "1", file) != digest(script, name, "2", file);
            assert_eq!(differs, counts, "{script} {name} {file}");
        }
    }
}
