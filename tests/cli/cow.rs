//! The built-in `cow` suite, with real Git and real volumes, and a stand-in for Riftri.
#![cfg(target_os = "linux")]

mod checks;
mod riftri;
mod trees;
mod volumes;

use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::Value;

use crate::support::{BENCHGATE, Sandbox, finish, has_programs, is_root, provided};
use crate::watch::{Results, Tmpfs, write_program};

const RUN: &str = "run cow --auto --bundle b --rounds 1 --set workers=2";
/// The small repository of `with_source`, on the folder `volume`.
const SMALL: &str = "--set source=source --targets volume";

#[track_caller]
fn shell(sandbox: &Sandbox, script: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(sandbox.path(""));
    command
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_NOSYSTEM", "1");
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "test")
            .env(format!("GIT_{role}_EMAIL"), "test@localhost");
    }
    finish(&mut command).exits(0).stdout.trim().to_owned()
}

/// A sandbox with a small repository, `source`, an empty folder, `volume`, and the stand-in, `riftri`.
fn with_source() -> Option<Sandbox> {
    has_programs(&["git", "flock"]).then(|| {
        let sandbox = Sandbox::new();
        for name in [
            "top.txt",
            "docs/guide.txt",
            "src/main.txt",
            "src/deep/more.txt",
        ] {
            sandbox.write(&format!("source/{name}"), name);
        }
        write_program(&sandbox, "riftri", include_str!("cow/riftri.sh"));
        shell(
            &sandbox,
            "mkdir volume; cd source; git init -q; git add .; git commit -qm first",
        );
        sandbox
    })
}

/// With root, keeps `volume` in memory, where a reading need not wait for a busy disk to hold still.
fn quiet_volume(sandbox: &Sandbox) -> Option<Tmpfs> {
    rustix::process::geteuid()
        .is_root()
        .then(|| Tmpfs::mount(sandbox, "volume", "400m"))
        .flatten()
}

fn has_loop_volumes() -> bool {
    is_root()
        && has_programs(&["mkfs.btrfs", "mkfs.xfs"])
        && provided(
            "loop devices",
            Sandbox::new().run("helper cow can-mount xfs").code == Some(0),
        )
}

/// benchgate as a user without root, who is given the sandbox. It needs root.
pub fn as_nobody(sandbox: &Sandbox, arguments: &str) -> Command {
    const NOBODY: u32 = 65534;
    // The build folder may be closed to other users.
    let program = sandbox.root().join("benchgate");
    finish(Command::new("cp").arg(BENCHGATE).arg(&program)).exits(0);
    finish(
        Command::new("chown")
            .args(["-R", &format!("{NOBODY}:{NOBODY}")])
            .arg(sandbox.root()),
    )
    .exits(0);
    let mut command = Command::new(program);
    command
        .args(sandbox.command(arguments).get_args())
        .current_dir(sandbox.path(""))
        .envs(sandbox.variables());
    command.env("HOME", sandbox.root()).uid(NOBODY).gid(NOBODY);
    command
}

/// The cells that have all of these words as their case, tool, target, the value of a parameter, or `stage ID`.
#[track_caller]
fn cells(sandbox: &Sandbox, words: &[&str]) -> Vec<Value> {
    let has = |cell: &Value, word: &str| {
        let own = ["benchmark_id", "tool", "target"].map(|key| &cell[key]);
        own.into_iter()
            .chain(cell["parameters"].as_object().unwrap().values())
            .any(|value| value == word)
            || word
                .strip_prefix("stage ")
                .is_some_and(|stage| cell["stage"] == stage)
    };
    let results = Results::of(sandbox);
    let found = Vec::from_iter(
        results
            .cells()
            .iter()
            .filter(|cell| words.iter().all(|word| has(cell, word)))
            .cloned(),
    );
    assert!(!found.is_empty(), "no cell is {words:?}");
    found
}

#[track_caller]
fn assert_all(sandbox: &Sandbox, words: &[&str], status: &str, reason: &str) {
    for cell in cells(sandbox, words) {
        assert!(
            cell["status"] == status && cell["error"].as_str().unwrap_or_default().contains(reason),
            "{cell:#}"
        );
    }
}

/// The run is marked incomplete, and its failed cells have no ratio.
#[track_caller]
fn assert_no_claim(sandbox: &Sandbox, words: &[&str]) {
    let results = Results::of(sandbox);
    assert_eq!(
        (&results.0["complete"], &results.0["host_restored"]),
        (&false.into(), &true.into())
    );
    for cell in cells(sandbox, words) {
        let is_its = |found: &&Value| {
            ["benchmark_id", "tool", "parameters"]
                .iter()
                .all(|key| found[key] == cell[key])
        };
        assert!(
            results
                .comparisons()
                .iter()
                .filter(is_its)
                .all(|found| found["ratio"].is_null()),
            "{cell:#}"
        );
    }
}
