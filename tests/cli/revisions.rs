//! `diff`, `log` and `bisect` on repositories that the tests make. A count of bytes keeps the clock out of most.
#![cfg(unix)]

mod bisect;
mod causes;
mod copies;
mod diff;
mod fetching;
mod head;
mod init;
mod innocents;
mod kept_builds;
mod languages;
mod layouts;
mod log;
mod outside_files;
mod own_code;
mod proof;
mod random_histories;
mod same;
mod shared_suite;
mod submodules;
mod tracer;
mod unlike_measures;
mod views;

use std::process::Command;

use crate::support::{Ran, Sandbox, finish, has_programs};

/// `cost N` has the app print N bytes. `commit NAME` commits everything, with that subject and that tag.
const PRELUDE: &str = r#"
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=protocol.file.allow GIT_CONFIG_VALUE_0=always
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.com GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.com
cost() { echo "$1" > cost; }
commit() { echo "$1" > "note-$1"; git add -A; git commit -qm "$1"; git tag "$1"; }
commits() { for number in $(seq "$1" "$2"); do commit "c$number"; done; }
"#;

/// Its build notes each commit in `builds`, beside the work tree.
const START: &str = r#"
git init -q -b main
printf 'app\n' > .gitignore
printf '#!/bin/sh\nhead -c "$(cat cost)" /dev/zero\n' > app.sh
printf 'git log -1 --format=%%s >> "$1/../builds"\n[ ! -e broken ] || { cat broken; exit 2; }\ninstall app.sh app\n' > build.sh
cost 1000
commit first
"#;

/// The flags with which a test's app is built and judged.
pub const APP: &str = "--build 'sh build.sh {root}' --metric output_bytes --bundle b ./app";

pub struct Project(pub Sandbox);

impl Project {
    /// The sandbox's work folder is the work tree. There is none without Git.
    pub fn with(script: &str) -> Option<Self> {
        let project = Self(has_programs(&["git"]).then(Sandbox::new)?);
        project.shell(&format!("{START}\n{script}"));
        Some(project)
    }

    pub fn shell(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", &format!("{PRELUDE}\n{script}")])
            .current_dir(self.0.path(""));
        finish(&mut shell).exits(0).stdout.trim().to_owned()
    }

    /// With a bundle that starts afresh.
    pub fn run(&self, arguments: &str) -> Ran {
        self.shell("rm -rf b ../builds");
        self.0.run(arguments)
    }

    fn hash(&self, name: &str) -> String {
        self.shell(&format!("git rev-parse {name}"))
    }

    /// The subjects of the commits that were built, in order.
    fn builds(&self) -> Vec<String> {
        self.shell("cat ../builds 2>/dev/null || true")
            .lines()
            .map(str::to_owned)
            .collect()
    }
}
