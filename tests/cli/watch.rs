//! Watches a run from outside: its results, its processes, and the files that it changes.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::support::{Ran, Sandbox, wait_until};

/// The whole of `benchgate.toml`, into the bundle `b`.
pub const RUN: &str = "run --auto --bundle b";

/// A bundle's `benchmarks.json`.
pub struct Results(pub Value);

impl Results {
    #[track_caller]
    pub fn of(sandbox: &Sandbox) -> Self {
        Self(sandbox.json("b/benchmarks.json"))
    }

    pub fn cells(&self) -> &[Value] {
        self.0["results"].as_array().unwrap()
    }

    pub fn comparisons(&self) -> &[Value] {
        self.0["comparisons"].as_array().unwrap()
    }

    /// The first cell of a tool.
    #[track_caller]
    pub fn cell(&self, tool: &str) -> &Value {
        self.cells()
            .iter()
            .find(|cell| cell["tool"] == tool)
            .unwrap_or_else(|| panic!("no {tool} in {:#}", self.0))
    }

    pub fn statuses(&self) -> Vec<&str> {
        self.cells()
            .iter()
            .map(|cell| cell["status"].as_str().unwrap())
            .collect()
    }

    pub fn verdicts(&self) -> Vec<&str> {
        self.comparisons()
            .iter()
            .map(|comparison| comparison["verdict"].as_str().unwrap())
            .collect()
    }

    /// The named results that have this verdict.
    pub fn named(&self, verdict: &str) -> Vec<&str> {
        let chosen = self
            .comparisons()
            .iter()
            .filter(|comparison| comparison["verdict"] == verdict);
        chosen
            .filter_map(|comparison| comparison["result"].as_str())
            .collect()
    }

    /// The first comparison of this named result, or of this metric of the whole run.
    #[track_caller]
    pub fn about(&self, name: &str) -> &Value {
        let is_it = |found: &&Value| {
            found["result"] == name || (found["result"].is_null() && found["metric"] == name)
        };
        self.comparisons()
            .iter()
            .find(is_it)
            .unwrap_or_else(|| panic!("no {name} in {:#}", self.0["comparisons"]))
    }

    pub fn samples(&self, tool: &str, metric: &str) -> Vec<f64> {
        samples_of(self.cell(tool), metric)
    }

    #[track_caller]
    pub fn assert_reason(&self, tool: &str, status: &str, words: &str) {
        let cell = self.cell(tool);
        assert!(
            cell["status"] == status
                && cell["error"]
                    .as_str()
                    .is_some_and(|why| why.contains(words)),
            "{cell:#}"
        );
    }
}

/// The names and details of a cell's checks that failed.
#[cfg(unix)]
pub fn failed_checks(cell: &Value) -> String {
    let failed = cell["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["passed"] == false);
    failed
        .flat_map(|check| [&check["name"], &check["detail"]])
        .filter_map(Value::as_str)
        .collect()
}

pub fn samples_of(cell: &Value, metric: &str) -> Vec<f64> {
    let measurements = cell["measurements"].as_array().into_iter().flatten();
    let samples = measurements
        .filter(|found| found["name"] == metric)
        .flat_map(|found| found["samples"].as_array());
    samples
        .flatten()
        .map(|sample| sample.as_f64().unwrap())
        .collect()
}

/// The whole lines of the journal of the bundle `b` that are events of one kind.
pub fn events(sandbox: &Sandbox, kind: &str) -> Vec<Value> {
    let journal = fs::read_to_string(sandbox.path("b/events.jsonl")).unwrap_or_default();
    let lines = journal
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n'));
    lines
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|event| event["event"] == kind)
        .collect()
}

/// What is still to be undone for the bundle `b`.
pub fn undo_entries(sandbox: &Sandbox) -> usize {
    sandbox.json("b/restore-manifest.json")["entries"]
        .as_array()
        .unwrap()
        .len()
}

/// The lines that commands appended to the file `log`, joined with commas.
pub fn log(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.path("log"))
        .unwrap_or_default()
        .lines()
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn write_program(sandbox: &Sandbox, name: &str, script: &str) {
    // A file that this process has had open for writing may be busy for a sibling test's child, so `sh` writes it.
    let write =
        r#"mkdir -p "$(dirname "$1")" && printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1""#;
    assert!(
        Command::new("sh")
            .args(["-c", write, "sh"])
            .arg(sandbox.path(name))
            .arg(script)
            .status()
            .unwrap()
            .success()
    );
}

/// Runs a compiler, or any other script that must succeed. `$PROGRAMS` is the folder of the tests' sources.
#[cfg(target_os = "linux")]
#[track_caller]
pub fn build(sandbox: &Sandbox, script: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).env(
        "PROGRAMS",
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs"),
    );
    crate::support::finish(shell.current_dir(sandbox.path(""))).exits(0);
}

#[track_caller]
pub fn wait_for_file(sandbox: &Sandbox, name: &str) {
    wait_until(name, || sandbox.path(name).exists());
}

#[cfg(target_os = "linux")]
fn extended_attributes(path: &Path) -> BTreeMap<String, String> {
    let mut names = vec![0; 4096];
    let length = rustix::fs::llistxattr(path, &mut names[..]).unwrap_or(0);
    let read = |name: &[u8]| {
        let mut value = vec![0; 4096];
        let length = rustix::fs::lgetxattr(path, name, &mut value[..]).unwrap_or(0);
        (
            name.escape_ascii().to_string(),
            hex::encode(&value[..length]),
        )
    };
    names[..length]
        .split(|byte| *byte == 0)
        .filter(|name| !name.is_empty())
        .map(read)
        .collect()
}

#[cfg(not(target_os = "linux"))]
fn extended_attributes(_: &Path) -> BTreeMap<String, String> {
    BTreeMap::new()
}

/// Every path under a folder, with all that a restore promises to bring back.
pub fn tree(root: &Path) -> BTreeMap<PathBuf, String> {
    let mut first_names = BTreeMap::new();
    let describe = |entry: walkdir::DirEntry| {
        let (about, name) = (
            entry.metadata().ok()?,
            entry.path().strip_prefix(root).unwrap().to_owned(),
        );
        let bytes = || fs::read(entry.path()).unwrap_or(b"unreadable".into());
        let content = match about.file_type() {
            kind if kind.is_symlink() => {
                format!("link to {:?}", fs::read_link(entry.path()).unwrap())
            }
            kind if kind.is_file() && about.len() < 4096 => bytes().escape_ascii().to_string(),
            kind if kind.is_file() => {
                let has_holes = about.blocks() * 512 < about.len() / 2;
                format!(
                    "holes: {has_holes}, {}",
                    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes()))
                )
            }
            _ => format!("device {}", about.rdev()),
        };
        let (mode, owner, time) = (
            about.mode(),
            (about.uid(), about.gid()),
            (about.mtime(), about.mtime_nsec()),
        );
        let (first_name, extended) = (
            first_names.entry(about.ino()).or_insert(name.clone()),
            extended_attributes(entry.path()),
        );
        let described =
            format!("{mode:o} {owner:?} {time:?} {first_name:?} {extended:?} {content}");
        Some((name, described))
    };
    walkdir::WalkDir::new(root)
        .follow_root_links(false)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter_map(describe)
        .collect()
}

/// The folders in the state folder that hold a run's undo list and backups.
pub fn vaults(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = fs::read_dir(sandbox.root().join("state"))
        .into_iter()
        .flatten()
        .flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("undo-"))
        .map(|entry| entry.path())
        .collect()
}

/// The names and ids of the processes that were started in the sandbox, known by their working folder.
pub fn processes(sandbox: &Sandbox) -> BTreeMap<u32, String> {
    let (mut system, root) = (
        System::new().unwrap(),
        sandbox.root().canonicalize().unwrap(),
    );
    let details = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cwd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let ours = system
        .processes()
        .values()
        .filter(|process| process.cwd().is_some_and(|cwd| cwd.starts_with(&root)));
    ours.map(|process| {
        (
            process.pid().as_u32(),
            process.name().to_string_lossy().into_owned(),
        )
    })
    .collect()
}

#[track_caller]
pub fn wait_until_nothing_runs(sandbox: &Sandbox) {
    // A listing misses a process that forks and exits during it, so it takes two in a row.
    wait_until("every process to end", || {
        processes(sandbox).is_empty() && processes(sandbox).is_empty()
    });
}

/// Sends a signal to a process, which may have ended already.
pub fn signal(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
}

/// Waits until a process has taken the signals sent to it, and all its threads are asleep again.
/// Only Linux shows that, so elsewhere this returns at once.
#[track_caller]
pub fn wait_until_signals_are_handled(pid: u32) {
    wait_until("the signals to be handled", || {
        let Ok(threads) = fs::read_dir(format!("/proc/{pid}/task")) else {
            return true;
        };
        threads.flatten().all(|thread| is_at_rest(&thread.path()))
    });
}

fn is_at_rest(thread: &Path) -> bool {
    let Ok(status) = fs::read_to_string(thread.join("status")) else {
        return true;
    };
    let is_asleep_or_dead = status.contains("State:\tS") || status.contains("State:\tZ");
    is_asleep_or_dead && status.contains("ShdPnd:\t0000000000000000")
}

/// Kills the chosen processes of the sandbox. All are frozen first, so that none sees another die.
pub fn kill_at_once(sandbox: &Sandbox, chosen: impl Fn(&str) -> bool) {
    let mut frozen = Vec::new();
    loop {
        let found = processes(sandbox)
            .into_iter()
            .filter(|(pid, name)| chosen(name) && !frozen.contains(pid));
        let fresh: Vec<u32> = found.map(|(pid, _)| pid).collect();
        if fresh.is_empty() {
            break;
        }
        fresh.iter().for_each(|pid| signal(*pid, Signal::STOP));
        frozen.extend(fresh);
    }
    frozen.iter().for_each(|pid| signal(*pid, Signal::KILL));
    wait_until("the killed to be gone", || {
        processes(sandbox).keys().all(|pid| !frozen.contains(pid))
    });
}

/// What a power cut does to processes.
pub fn kill_everything(sandbox: &Sandbox) {
    while !processes(sandbox).is_empty() {
        kill_at_once(sandbox, |_| true);
    }
}

/// Ends whatever a failed test would leave running in its sandbox.
pub struct Sweeper<'a>(pub &'a Sandbox);

impl Drop for Sweeper<'_> {
    fn drop(&mut self) {
        kill_everything(self.0);
    }
}

/// benchgate, running beside the test.
pub struct Background<'a> {
    child: Child,
    output: tempfile::NamedTempFile,
    _sweeper: Sweeper<'a>,
}

impl<'a> Background<'a> {
    pub fn start(sandbox: &'a Sandbox, arguments: &str) -> Self {
        Self::of(sandbox, &mut sandbox.command(arguments))
    }

    pub fn of(sandbox: &'a Sandbox, command: &mut Command) -> Self {
        let output = tempfile::NamedTempFile::new().unwrap();
        let append = || File::options().append(true).open(&output).unwrap();
        let child = command
            .process_group(0)
            .stdout(append())
            .stderr(append())
            .spawn()
            .unwrap();
        Self {
            child,
            output,
            _sweeper: Sweeper(sandbox),
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, which: Signal) {
        signal(self.pid(), which);
    }

    pub fn type_line(&mut self, line: &str) {
        std::io::Write::write_all(
            self.child.stdin.as_mut().unwrap(),
            format!("{line}\n").as_bytes(),
        )
        .unwrap();
    }

    #[track_caller]
    pub fn finish(&mut self) -> Ran {
        wait_until("benchgate to exit", || {
            self.child.try_wait().unwrap().is_some()
        });
        let stdout = String::from_utf8_lossy(&fs::read(&self.output).unwrap()).into_owned();
        Ran {
            code: self.child.wait().unwrap().code(),
            stdout,
            stderr: String::new(),
        }
    }
}

impl Drop for Background<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A small file system in memory, on a folder of the sandbox. It needs root.
pub struct Tmpfs(PathBuf);

impl Tmpfs {
    pub fn mount(sandbox: &Sandbox, name: &str, size: &str) -> Option<Self> {
        let path = sandbox.path(name);
        fs::create_dir_all(&path).unwrap();
        let mount = Command::new("mount")
            .args(["-t", "tmpfs", "-o", &format!("size={size}"), "tmpfs"])
            .arg(&path)
            .output();
        let mounted = mount.is_ok_and(|output| output.status.success());
        crate::support::provided("the right to mount a tmpfs", mounted).then(|| Self(path))
    }
}

impl Drop for Tmpfs {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("-l").arg(&self.0).output();
    }
}
