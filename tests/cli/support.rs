//! A folder of its own for each test, and the real binary run inside it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const BENCHGATE: &str = env!("CARGO_BIN_EXE_benchgate");

#[cfg(unix)]
pub const OTHER_USER: u32 = 65534;

pub struct Sandbox(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// What was printed, without the breaks that fit it to the terminal.
    #[cfg(unix)]
    pub fn said(&self) -> String {
        self.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        for folder in ["work", "temp"] {
            std::fs::create_dir(sandbox.root().join(folder)).unwrap();
        }
        sandbox
    }

    /// A sandbox with this as its `benchgate.toml`, after the line that gives the format.
    pub fn with_suite(suite: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("benchgate.toml", &format!("format = 1\n{suite}"));
        sandbox
    }

    /// The folder that holds `work`, and benchgate's state, cache and temporary files beside it.
    pub fn root(&self) -> &Path {
        self.0.path()
    }

    /// A path in the folder in which commands run.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join("work").join(name).components().collect()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    #[track_caller]
    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// What keeps a run apart from the user's own, and from the other tests.
    pub fn variables(&self) -> Vec<(&'static str, PathBuf)> {
        let folders = [
            ("BENCHGATE_STATE_DIR", "state"),
            ("BENCHGATE_CACHE_DIR", "cache"),
            ("TMPDIR", "temp"),
            ("TMP", "temp"),
        ];
        folders
            .map(|(name, folder)| (name, self.root().join(folder)))
            .into()
    }

    /// benchgate with these arguments, which are split like a shell's words.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BENCHGATE);
        command
            .args(shell_words::split(arguments).unwrap())
            .current_dir(self.path(""))
            .envs(self.variables());
        command.stdin(Stdio::null());
        command
    }

    /// The same command with another copy of benchgate, which is made in the sandbox.
    #[cfg(unix)]
    pub fn command_of_copy(&self, arguments: &str) -> Command {
        let copy = self.root().join("benchgate");
        // A file that this process has had open for writing may be busy for a sibling test's child, so `cp` writes it.
        if !copy.exists() && std::fs::hard_link(BENCHGATE, &copy).is_err() {
            finish(Command::new("cp").arg(BENCHGATE).arg(&copy)).exits(0);
        }
        let mut command = Command::new(copy);
        command
            .args(shell_words::split(arguments).unwrap())
            .current_dir(self.path(""))
            .envs(self.variables());
        command.stdin(Stdio::null());
        command
    }

    /// benchgate without root: as another user if this is root, and else as this one.
    #[cfg(unix)]
    pub fn unprivileged(&self, arguments: &str) -> Command {
        use std::os::unix::{fs::PermissionsExt, process::CommandExt};
        let mut command = self.command_of_copy(arguments);
        if rustix::process::geteuid().is_root() {
            for folder in ["", "work", "temp"] {
                std::fs::set_permissions(
                    self.root().join(folder),
                    PermissionsExt::from_mode(0o777),
                )
                .unwrap();
            }
            command.uid(OTHER_USER).gid(OTHER_USER);
        }
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        finish(&mut self.command(arguments))
    }

    /// Runs with these lines as the answers at the gates.
    #[cfg(unix)]
    pub fn answer(&self, arguments: &str, answers: &str) -> Ran {
        let input = self.root().join("answers");
        std::fs::write(&input, answers).unwrap();
        finish(
            self.command(arguments)
                .stdin(std::fs::File::open(input).unwrap()),
        )
    }
}

pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        code: output.status.code(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

/// Waits for something that must happen. The limit only keeps a broken build from hanging.
#[track_caller]
pub fn wait_until(what: &str, mut happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(
            start.elapsed() < Duration::from_secs(90),
            "waited in vain for {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether a test can run. Under `.ci/run`, which installs everything, a lack is a failure.
#[track_caller]
pub fn provided(what: &str, present: bool) -> bool {
    if !present {
        assert!(
            std::env::var_os("BENCHGATE_TEST_EVERYTHING").is_none(),
            "this test needs {what}"
        );
        // Straight to stderr, because the harness hides what a passing test prints.
        let name = std::thread::current().name().unwrap_or_default().to_owned();
        std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("SKIPPED {name}: it needs {what}\n").as_bytes(),
        )
        .unwrap();
    }
    present
}

#[cfg(unix)]
#[track_caller]
pub fn has_programs(programs: &[&str]) -> bool {
    programs
        .iter()
        .all(|program| provided(program, which::which(program).is_ok()))
}

#[cfg(unix)]
#[track_caller]
pub fn is_root() -> bool {
    provided("root", rustix::process::geteuid().is_root())
}
