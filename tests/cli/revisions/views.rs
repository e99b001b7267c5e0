//! What each side's build finds in its copy, and what it would find in the real repository.

use std::process::Command;

use super::Project;
use crate::support::{Ran, finish};

/// Lists each path but `.git` with its kind, whether it can be run, and its content.
pub const FILES: &str = r#"
find . -name .git -prune -o -print | LC_ALL=C sort | while read -r path; do
  if [ -L "$path" ]; then echo "$path -> $(readlink "$path")"
  elif [ -d "$path" ]; then echo "$path/"
  elif [ -e "$path" ]; then echo "$path $(ls -l "$path" | cut -c4) $(cksum < "$path")"
  fi
done | LC_ALL=C tr -c '\n -~' '?'
"#;

/// A project whose Git reads no settings of the real user's, whatever its version.
pub struct Home(pub Project);

impl Home {
    /// The script runs in the work tree, after its first commit.
    pub fn with(script: &str) -> Option<Self> {
        let home = Self(Project::with("mkdir ../home")?);
        home.shell(script);
        Some(home)
    }

    fn settings(&self) -> [(&'static str, String); 4] {
        let home = self.0.0.root().join("home").display().to_string();
        [
            ("GIT_CONFIG_GLOBAL", format!("{home}/.gitconfig")),
            ("GIT_CONFIG_NOSYSTEM", "1".to_owned()),
            ("XDG_CONFIG_HOME", format!("{home}/.config")),
            ("HOME", home),
        ]
    }

    pub fn shell(&self, script: &str) -> String {
        let exports = self
            .settings()
            .map(|(name, value)| format!("export {name}='{value}'\n"));
        self.0.shell(&(exports.concat() + script))
    }

    /// benchgate in a folder, which is given from the work tree. Nothing is kept of an earlier run.
    pub fn command(&self, folder: &str, arguments: &str) -> Command {
        self.shell("rm -rf ../cache ../seen");
        let mut command = self.0.0.command(arguments);
        command
            .envs(self.settings())
            .env_remove("GIT_NO_LAZY_FETCH")
            .current_dir(self.0.0.path(folder));
        command
    }

    pub fn run(&self, folder: &str, arguments: &str) -> Ran {
        finish(&mut self.command(folder, arguments))
    }

    /// A `diff` whose builds run a script, and keep what it prints.
    pub fn looking(&self, folder: &str, flags: &str, script: &str) -> Command {
        let root = self.0.0.root().display();
        self.0.0.write("../look.sh", script);
        let build = format!("(sh -e {root}/look.sh; echo ====) >> {root}/seen 2>&1");
        self.command(
            folder,
            &format!("diff {flags} -r 1 --build '{build}' 'cat cost'"),
        )
    }

    /// What the script printed in the copies of base and of head.
    #[track_caller]
    pub fn seen_by(&self, command: &mut Command) -> [String; 2] {
        finish(command).exits(0);
        let seen = self.0.0.read("../seen");
        let mut sides = seen.split("====\n").map(|side| side.trim().to_owned());
        [sides.next().unwrap(), sides.next().unwrap()]
    }

    #[track_caller]
    pub fn views(&self, folder: &str, flags: &str, script: &str) -> [String; 2] {
        self.seen_by(&mut self.looking(folder, flags, script))
    }

    /// Asserts that the copies have what the work tree has, and what a checkout of the base then
    /// gives there. Nothing in the work tree may be ignored.
    #[track_caller]
    pub fn assert_copies_are_checkouts(&self, folder: &str, base: &str) {
        let [of_base, of_head] = self.views(folder, &format!("--base {base}"), FILES);
        assert_eq!(of_head, self.shell(&format!("cd {folder}; {FILES}")));
        let checkout = format!("git checkout -qf --recurse-submodules {base}; git clean -qffd");
        assert_eq!(
            of_base,
            self.shell(&format!("cd {folder}; {checkout}; {FILES}"))
        );
    }

    /// Whether Git is at least at this minor version. What an older one lacks cannot be in its
    /// repositories.
    pub fn has_git(&self, minor: u32) -> bool {
        let version = self.shell("git version | cut -d' ' -f3");
        let mut numbers = version
            .split('.')
            .map(|number| number.parse::<u32>().unwrap());
        (numbers.next().unwrap(), numbers.next().unwrap()) >= (2, minor)
    }
}

/// The first command that a message gives in backticks, after these words.
#[track_caller]
pub fn advice_in(ran: &Ran, lead: &str) -> String {
    let said = format!("{}{}", ran.stdout, ran.stderr);
    let (_, rest) = said.split_once(lead).unwrap_or_else(|| panic!("{said}"));
    let words: Vec<&str> = rest.split('`').nth(1).unwrap().split_whitespace().collect();
    words.join(" ")
}
