//! Each side runs its own code with the user's dependencies, in projects of the usual languages.
//!
//! In every project the base prints 10 bytes, and the work tree 20.

mod compiled;
mod node;
mod python;

use std::ffi::OsString;
use std::path::PathBuf;

use super::Project;
use crate::support::{Ran, finish, has_programs};
use crate::watch::Results;

/// A project, and the variables with which its user runs benchgate.
struct Trial {
    project: Project,
    variables: Vec<(&'static str, OsString)>,
}

impl Trial {
    /// What the script leaves is the base, and `edit` makes the work tree of it.
    fn with(programs: &[&str], script: &str, edit: &str) -> Option<Self> {
        if !has_programs(programs) {
            return None;
        }
        let project = Project::with(&format!("{script}\ncommit base\n{edit}"))?;
        Some(Self {
            project,
            variables: Vec::new(),
        })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.project.0.path(name)
    }

    fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, value.into()));
    }

    fn put_first_on_path(&mut self, name: &str) {
        let inherited = std::env::var_os("PATH").unwrap();
        let entries = std::iter::once(self.path(name)).chain(std::env::split_paths(&inherited));
        self.set("PATH", std::env::join_paths(entries).unwrap());
    }

    /// Every file of the user's, in the work tree and in `../user`, with its size and its time.
    fn users_files(&self) -> String {
        self.project.shell(
            "mkdir -p ../user; find . ../user -name .git -prune -o ! -type d -printf '%p %s %T@ %l\\n' | sort",
        )
    }

    /// Runs `diff` for one round, which must change none of the user's files.
    #[track_caller]
    fn diff(&self, arguments: &str) -> Ran {
        self.project.shell("rm -rf ../b");
        let before = self.users_files();
        let flags = "-r 1 -w 0 --metric output_bytes --bundle ../b";
        let mut command = self.project.0.command(&format!("diff {flags} {arguments}"));
        for name in ["RUSTFLAGS", "CARGO_TARGET_DIR", "VIRTUAL_ENV"] {
            command.env_remove(name);
        }
        let ran = finish(command.envs(self.variables.clone()));
        assert_eq!(self.users_files(), before, "{arguments}");
        ran
    }

    /// What the base and the work tree print, in bytes.
    #[track_caller]
    fn sizes(&self, arguments: &str) -> [f64; 2] {
        self.diff(arguments).exits(0);
        self.project.shell("cp -R ../b b");
        let results = Results::of(&self.project.0);
        self.project.shell("rm -r b");
        ["base", "head"].map(|tool| results.samples(tool, "output_bytes")[0])
    }

    /// Checks that there is no verdict, for a reason that has these words.
    #[track_caller]
    fn is_in_doubt(&self, arguments: &str, words: &str) {
        self.diff(arguments).exits(1).says(words);
    }

    #[track_caller]
    fn runs_own_code(&self, arguments: &str) {
        assert_eq!(self.sizes(arguments), [10.0, 20.0], "{arguments}");
    }
}

#[test]
fn a_search_path_into_the_work_tree_leads_into_each_copy_and_other_variables_stay() {
    let script = r#"
        mkdir bin tools; printf 'tools\ndata\n' >> .gitignore; echo 10 > data
        printf '#!/bin/sh\nhead -c "$(cat "$DATA")" /dev/zero\n' > bin/own; chmod +x bin/own
        ln -s "$(command -v env)" tools/env; ln -s work ../alias"#;
    let Some(mut trial) = Trial::with(&[], script, "echo 'printf 0123456789' >> bin/own") else {
        return;
    };
    trial.set("DATA", trial.path("data"));
    trial.put_first_on_path("bin");
    trial.runs_own_code("own");
    trial.put_first_on_path("../alias/bin");
    trial.runs_own_code("own");

    trial
        .project
        .shell("mv tools/env tools/launch; ln -sf \"$(command -v sh)\" tools/launch");
    trial.put_first_on_path("tools");
    trial.runs_own_code("'launch bin/own'");
}

#[test]
fn what_a_side_keeps_among_its_temporary_files_is_its_own() {
    let script = r#"cost 10; echo '[ -e "$TMPDIR/kept" ] || cp cost "$TMPDIR/kept"; head -c "$(cat "$TMPDIR/kept")" /dev/zero' > run.sh"#;
    let Some(trial) = Trial::with(&[], script, "cost 20") else {
        return;
    };
    trial.runs_own_code("'sh run.sh'");
    assert_eq!(trial.project.shell("ls -A ../temp"), "");

    trial
        .project
        .shell(r#"echo 'printf %s "$TMPDIR"' > run.sh; commit shown; cost 30"#);
    let [base, head] = trial.sizes("'sh run.sh'");
    assert_eq!(base, head);
}
