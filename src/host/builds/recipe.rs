//! What a build is given beside its files: its commands, their folder and their variables.

use std::collections::{BTreeMap, BTreeSet};

use memchr::memmem;

use crate::model::{Command, Surroundings, sha256_of, text_of};

/// The variables that differ from one terminal or login to the next. Shells and libraries have many
/// of these names in them, so each counts only where a command or a source has it.
const OF_SESSION: &[&str] = &[
    "OLDPWD",
    "SHLVL",
    "TERM",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TERM_SESSION_ID",
    "TERMINATOR_UUID",
    "COLORTERM",
    "COLUMNS",
    "LINES",
    "SSH_AGENT_PID",
    "SSH_AUTH_SOCK",
    "SSH_CLIENT",
    "SSH_CONNECTION",
    "SSH_TTY",
    "TMUX",
    "TMUX_PANE",
    "STY",
    "WINDOW",
    "WINDOWID",
    "ZELLIJ",
    "ZELLIJ_PANE_ID",
    "ZELLIJ_SESSION_NAME",
    "KITTY_LISTEN_ON",
    "KITTY_PID",
    "KITTY_PUBLIC_KEY",
    "KITTY_WINDOW_ID",
    "WEZTERM_PANE",
    "WEZTERM_UNIX_SOCKET",
    "ALACRITTY_LOG",
    "ALACRITTY_SOCKET",
    "ALACRITTY_WINDOW_ID",
    "KONSOLE_DBUS_SERVICE",
    "KONSOLE_DBUS_SESSION",
    "KONSOLE_DBUS_WINDOW",
    "GNOME_TERMINAL_SCREEN",
    "GNOME_TERMINAL_SERVICE",
    "VSCODE_GIT_IPC_HANDLE",
    "VSCODE_IPC_HOOK_CLI",
    "WT_PROFILE_ID",
    "WT_SESSION",
    "WSL_INTEROP",
    "XDG_SESSION_CLASS",
    "XDG_SESSION_ID",
    "XDG_SESSION_TYPE",
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "XAUTHORITY",
    "GPG_TTY",
    "STARSHIP_SESSION_KEY",
    "ATUIN_HISTORY_ID",
    "ATUIN_SESSION",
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
    variables.retain(|name, _| name != "_");
    variables.retain(|name, _| !command.surroundings.hides(name));
    variables.extend(command.surroundings.env.iter().cloned());
    variables
}

fn is_of_session(name: &str) -> bool {
    OF_SESSION.contains(&name)
}

/// The whole names in a text that have one of these beginnings.
fn names_in(text: &[u8], beginnings: &[&str]) -> BTreeSet<String> {
    let is_of_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    // A small letter may be that of an option, as in `-eCI_JOB`.
    let goes_before = |byte: &u8| is_of_name(&byte) && !byte.is_ascii_lowercase();
    let mut names = BTreeSet::new();
    for beginning in beginnings {
        for start in memmem::find_iter(text, beginning) {
            if text[..start].last().is_some_and(goes_before) {
                continue;
            }
            let name = text[start..].iter().take_while(is_of_name);
            names.insert(name.copied().map(char::from).collect());
        }
    }
    names
}

/// The variables of a job that a file from outside names.
pub fn variables_named_outside(text: &[u8]) -> BTreeSet<String> {
    names_in(text, &OF_JOB)
}

/// The variables of a job or of a session that a source names.
pub fn variables_named_in_source(text: &[u8]) -> BTreeSet<String> {
    let mut names = names_in(text, OF_SESSION);
    names.retain(|name| is_of_session(name));
    names.extend(names_in(text, &OF_JOB));
    names
}

impl Recipe {
    /// `side_mark` is a word in the variables that only keeps a toolchain's cache from mixing sides.
    pub fn of(commands: &[Command], side_mark: &str) -> Self {
        let step = |command: &Command| {
            let Surroundings { cwd, env, .. } = &command.surroundings;
            let mut set_on_purpose = env.clone();
            set_on_purpose.retain(|(name, _)| is_of_session(name));
            let work = serde_json::json!([command.invocation, cwd, set_on_purpose]);

            let mut variables = variables_of(command);
            for value in variables.values_mut() {
                *value = value.replace(side_mark, "");
            }
            (work.to_string(), variables)
        };
        Self {
            steps: commands.iter().map(step).collect(),
        }
    }

    /// A hash of it, since a variable may be a secret. `named` are the variables of a job or of a
    /// session that the build's files name.
    pub fn digest(&self, named: &BTreeSet<String>) -> String {
        let mut steps = self.steps.clone();
        for (work, variables) in &mut steps {
            variables.retain(|name, _| {
                let differs = name == OF_SIDE || is_of_session(name) || begins_like(name, &OF_JOB);
                !differs || named.contains(name) || work.contains(name)
            });
        }
        sha256_of(serde_json::json!(steps).to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Invocation;

    #[test]
    fn a_variable_of_a_job_counts_only_where_it_is_named() {
        let digest = |script: &str, name: &str, value: &str, file: &str| {
            let surroundings = Surroundings {
                env: vec![(name.to_owned(), value.to_owned())],
                ..Surroundings::default()
            };
            let command = Command::new(Invocation::Shell(script.to_owned()), surroundings);
            Recipe::of(&[command], "mark").digest(&variables_named_in_source(file.as_bytes()))
        };
        for (script, name, file, counts) in [
            ("make", "CFLAGS", "", true),
            ("make", "BG_TOOL", "", false),
            ("make", "CI_level", "V = $(CI_level)", true),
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
