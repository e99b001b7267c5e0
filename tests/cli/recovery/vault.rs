//! The undo list, the backups and the finished rounds outlive the bundle, and the program's own file.

use std::fs;

use rustix::process::Signal;

use super::{
    CHANGING, after_power_loss, assert_as_found, assert_restored, changing, held, release,
};
use crate::support::{Sandbox, finish};
use crate::watch::{
    Background, RUN, Results, Tmpfs, kill_everything, log, vaults, wait_for_file,
    wait_until_nothing_runs,
};

/// A suite whose every run starts with this.
fn with_hook(script: &str) -> Sandbox {
    changing(&CHANGING.replace(
        "rounds = 4",
        &format!("rounds = 4\nbefore.shell = '{script}'"),
    ))
}

#[track_caller]
fn assert_whole(sandbox: &Sandbox) {
    assert_restored(sandbox);
    let results = Results::of(sandbox);
    assert_eq!(
        (
            results.samples("a", "wall").len(),
            &results.cell("a")["attempts_set_aside"]
        ),
        (4, &0.into())
    );
    assert_eq!(vaults(sandbox), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_run_whose_commands_remove_or_move_its_bundle_ends_with_a_whole_one() {
    for script in [
        "rm -rf b",
        "rm -rf b/*",
        "rm -f b/*.json*",
        "test -e moved || mv b moved",
    ] {
        let sandbox = with_hook(script);
        release(&sandbox);
        sandbox.run(RUN).exits(0);
        assert_whole(&sandbox);
        sandbox.run("verify b").exits(0);
    }
}

#[test]
fn the_launcher_of_a_killed_run_makes_the_bundle_again() {
    let sandbox = with_hook("test ! -e hold || rm -rf b");
    let run = held(&sandbox);
    run.signal(Signal::KILL);
    wait_until_nothing_runs(&sandbox);
    assert_restored(&sandbox);
    release(&sandbox);
    sandbox.run("resume b").exits(0);
    assert_whole(&sandbox);
}

#[test]
fn a_bundle_that_is_gone_after_a_power_loss_is_restored_and_resumed_by_its_path() {
    for name in ["b", "latest"] {
        let sandbox = after_power_loss();
        fs::remove_dir_all(sandbox.path("b")).unwrap();
        for command in [RUN, "time true", "status b"] {
            sandbox.run(command).exits(2).says("benchgate restore");
        }
        sandbox.run(&format!("restore {name}")).exits(0);
        sandbox.run("resume b").exits(0);
        assert_whole(&sandbox);
        assert_eq!(
            log(&sandbox),
            "setup, 1, 2, 3, cleanup, setup, 3, 4, cleanup"
        );
    }
}

#[test]
fn a_bundle_that_was_moved_is_resumed_where_it_is() {
    let sandbox = after_power_loss();
    fs::rename(sandbox.path("b"), sandbox.path("moved")).unwrap();
    sandbox.run("resume moved").exits(0);
    assert_eq!(sandbox.json("moved/benchmarks.json")["complete"], true);
    assert!(!sandbox.path("b").exists());
    assert_as_found(&sandbox);
    sandbox.run("time -r 1 true").exits(0);
}

#[test]
fn a_copy_of_the_bundle_undoes_nothing_once_its_run_has_put_the_host_back() {
    let moved_during_the_run = with_hook("test -e copy || mv b copy");
    release(&moved_during_the_run);
    moved_during_the_run.run(RUN).exits(0);
    let copied_after_a_kill = after_power_loss();
    super::files::shell(&copied_after_a_kill, "cp -a b copy");
    copied_after_a_kill.run("restore b").exits(0);
    for sandbox in [moved_during_the_run, copied_after_a_kill] {
        let before = log(&sandbox);
        sandbox.run("verify copy").exits(0);
        sandbox.run("restore copy").exits(0);
        assert_eq!(log(&sandbox), before);
        assert_eq!(
            sandbox.json("copy/restore-manifest.json")["entries"],
            serde_json::json!([])
        );
        sandbox.run("resume copy").exits(0);
        assert_as_found(&sandbox);
    }
}

#[test]
fn without_its_vault_a_bundle_undoes_what_needs_no_backup() {
    let sandbox = after_power_loss();
    fs::remove_dir_all(sandbox.root().join("state")).unwrap();
    sandbox.run("restore b").exits(3).says("another copy");
    assert_eq!(sandbox.read("mode"), "an 'unusual' $value\n");
}

#[test]
fn a_vault_is_found_in_a_state_folder_that_was_moved() {
    let sandbox = after_power_loss();
    let moved = sandbox.root().join("moved");
    fs::rename(sandbox.root().join("state"), &moved).unwrap();
    finish(
        sandbox
            .command("restore b")
            .env("BENCHGATE_STATE_DIR", moved),
    )
    .exits(0);
    assert_restored(&sandbox);
}

#[test]
fn a_bundle_that_was_moved_into_a_resource_is_not_removed_with_it() {
    let sandbox = after_power_loss();
    sandbox.write("data/newer", "written after the crash");
    fs::rename(sandbox.path("b"), sandbox.path("data/b")).unwrap();
    sandbox.run("restore data/b").exits(3).says("Move that out");
    assert_eq!(sandbox.read("data/newer"), "written after the crash");
    fs::rename(sandbox.path("data/b"), sandbox.path("b")).unwrap();
    sandbox.run("resume b").exits(0);
    assert_whole(&sandbox);
}

#[test]
fn a_run_can_be_seen_and_stopped_while_its_bundle_is_gone() {
    for (gone, stop) in [("b", "stop b"), ("b", "stop"), ("b/logs", "stop b")] {
        let sandbox = changing(CHANGING);
        let mut run = held(&sandbox);
        fs::remove_dir_all(sandbox.path(gone)).unwrap();
        sandbox.run("restore b").exits(2).says("benchgate stop");
        sandbox
            .run("status b")
            .exits(0)
            .says(&format!("Process {} is still going", run.pid()));
        sandbox.run(stop).exits(0).says("aborted");
        run.finish().exits(130);
        assert_restored(&sandbox);
    }
}

#[test]
fn the_rounds_outlive_a_bundle_on_another_volume() {
    let sandbox = changing(CHANGING);
    let Some(_mount) = Tmpfs::mount(&sandbox, "other", "4m") else {
        return;
    };
    let run = Background::start(&sandbox, "run --auto --bundle other/b");
    wait_for_file(&sandbox, "held");
    kill_everything(&sandbox);
    drop(run);
    release(&sandbox);
    fs::remove_dir_all(sandbox.path("other/b")).unwrap();
    sandbox.run("resume other/b").exits(0);
    assert_as_found(&sandbox);
    assert_eq!(
        log(&sandbox),
        "setup, 1, 2, 3, cleanup, setup, 3, 4, cleanup"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn no_restore_needs_the_file_of_the_program_that_ran() {
    for is_everything_killed in [false, true] {
        let cleanup = r#"cleanup.shell = '"$BG_BENCHGATE" --version && echo cleanup >> log'"#;
        let sandbox =
            changing(&CHANGING.replace(r#"cleanup.shell = "echo cleanup >> log""#, cleanup));
        let run = Background::of(&sandbox, &mut sandbox.command_of_copy(RUN));
        wait_for_file(&sandbox, "held");
        fs::remove_file(sandbox.root().join("benchgate")).unwrap();
        if is_everything_killed {
            kill_everything(&sandbox);
            sandbox.run("restore b").exits(0);
        } else {
            run.signal(Signal::KILL);
            wait_until_nothing_runs(&sandbox);
        }
        assert_restored(&sandbox);
        assert_eq!(log(&sandbox), "setup, 1, 2, 3, cleanup");
    }
}
