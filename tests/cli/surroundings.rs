//! Odd but lawful surroundings: the run goes ahead, and a convenience that fails is a warning.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::recovery::{CHANGING, assert_restored, changing, release};
use crate::support::{Sandbox, finish, is_root};
use crate::watch::RUN;

#[test]
fn an_empty_variable_counts_as_not_set() {
    let sandbox = changing(CHANGING);
    release(&sandbox);
    let mut run = sandbox.command(RUN);
    for name in [
        "HOME",
        "TMPDIR",
        "XDG_STATE_HOME",
        "XDG_CACHE_HOME",
        "BENCHGATE_CACHE_DIR",
        "TERM",
        "LANG",
        "COLUMNS",
    ] {
        run.env(name, "");
    }
    finish(&mut run).exits(0);
    assert_restored(&sandbox);
    finish(
        sandbox
            .command("time -r 1 --export-json - true")
            .env("TMPDIR", ""),
    )
    .exits(0)
    .says("\"mean\"");
}

#[test]
fn two_users_can_share_a_state_folder() {
    if !is_root() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.run("time -r 1 'echo first'").exits(0);
    fs::set_permissions(
        sandbox.root().join("state"),
        PermissionsExt::from_mode(0o1777),
    )
    .unwrap();
    finish(&mut sandbox.unprivileged("time -r 1 'echo second'")).exits(0);
    finish(&mut sandbox.unprivileged("status latest"))
        .exits(0)
        .says("echo second");
    sandbox.run("status latest").exits(0).says("echo first");
}

#[test]
fn a_state_folder_that_cannot_be_written_is_a_warning() {
    let sandbox = changing(CHANGING);
    release(&sandbox);
    crate::recovery::give_to_unprivileged(&sandbox);
    finish(&mut sandbox.unprivileged("time -r 1 --bundle first true")).exits(0);
    let state = sandbox.root().join("state");
    fs::set_permissions(&state, PermissionsExt::from_mode(0o555)).unwrap();
    finish(&mut sandbox.unprivileged(RUN))
        .exits(0)
        .says("stay in the bundle")
        .says("`latest` will not");
    assert_restored(&sandbox);
    finish(&mut sandbox.unprivileged("time -r 1 true"))
        .exits(0)
        .says("benchgate-time-");
    fs::set_permissions(&state, PermissionsExt::from_mode(0o755)).unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn every_folder_may_have_a_name_that_is_not_utf_8() {
    use std::os::unix::ffi::OsStrExt;

    use crate::watch::{Background, kill_everything};

    let sandbox = changing(&CHANGING.replace(
        "run.a.shell",
        "run.b = './program {{target}} {{scratch}}'\nrun.a.shell",
    ));
    crate::watch::write_program(&sandbox, "program", "test -d \"$1\" && test -d \"$2\"");
    let odd = sandbox
        .root()
        .join(std::ffi::OsStr::from_bytes(b"caf\xe9 \xff"));
    fs::create_dir_all(odd.join("temp")).unwrap();
    fs::rename(sandbox.path(""), odd.join("work")).unwrap();
    std::os::unix::fs::symlink(odd.join("work"), sandbox.path("")).unwrap();
    let command = |arguments: &str| {
        let mut command = sandbox.command(arguments);
        command
            .env("TMPDIR", odd.join("temp"))
            .env("BENCHGATE_STATE_DIR", odd.join("state"));
        command
    };
    let run = Background::of(
        &sandbox,
        command("run --auto --bundle").arg(odd.join("work/b")),
    );
    crate::watch::wait_for_file(&sandbox, "held");
    kill_everything(&sandbox);
    drop(run);
    release(&sandbox);
    finish(&mut command("time true"))
        .exits(2)
        .says(r"caf\xe9 \xff/work/b'");
    finish(&mut command("resume latest"))
        .exits(0)
        .says("2 cells measured");
    assert_restored(&sandbox);
    finish(command("report latest --out").arg(odd.join("again"))).exits(0);
    assert!(odd.join("again/benchmarks.json").exists());
    finish(&mut command("time -r 1 './program . .'")).exits(0);
}
