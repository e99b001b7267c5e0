//! Loop volumes and overlays: what they show, and that they are gone however a run ends.

use std::fs;

use rustix::process::Signal;

use super::*;
use crate::support::wait_until;
use crate::watch::{
    Background, kill_everything, samples_of, undo_entries, wait_until_nothing_runs,
};

const MIB: f64 = 1_048_576.0;

/// The mounts and the loop devices that name the sandbox.
fn attached(sandbox: &Sandbox) -> Vec<String> {
    let devices = fs::read_dir("/sys/block")
        .unwrap()
        .map(|device| device.unwrap().path().join("loop/backing_file"));
    let tables = devices
        .chain(["/proc/self/mounts".into()])
        .flat_map(fs::read_to_string)
        .collect::<String>();
    tables
        .lines()
        .filter(|line| line.contains(sandbox.root().to_str().unwrap()))
        .map(str::to_owned)
        .collect()
}

/// Takes away what a failed test leaves mounted.
struct Unmounter<'a>(&'a Sandbox);

impl Drop for Unmounter<'_> {
    fn drop(&mut self) {
        self.0.run("helper cow unmount ..");
    }
}

#[test]
fn clones_and_overlays_cost_little_where_a_copy_costs_its_size() {
    let Some(sandbox) = with_source().filter(|_| has_loop_volumes()) else {
        return;
    };
    let _unmounter = Unmounter(&sandbox);
    sandbox.run(&format!("{RUN} --only-stage native")).exits(0);
    for volume in ["btrfs", "xfs"] {
        let value = |words: &[&str], name| {
            samples_of(&cells(&sandbox, &[words, &[volume]].concat())[0], name)[0] / MIB
        };
        assert!(value(&["view.v1", "git", "warm"], "volume_growth") > 31.0);
        for tool in ["reflink", "overlay"] {
            assert!(
                value(&["view.v1", tool, "cold"], "volume_growth") > 31.0,
                "a cold view pays for its base"
            );
            assert!(value(&["view.v1", tool, "warm"], "volume_growth") < 1.0);
            assert!((3.0..8.0).contains(&value(&["private-write.v1", tool], "volume_growth")));
            assert!(value(&["private-write.v1", tool], "accounted_bytes_before") >= 32.0);
            assert_eq!(
                cells(&sandbox, &["view.v1", tool])[0]["facts"]["backend"],
                tool
            );
        }
        let kept = sandbox.json(&format!("b/native-cow-benchmark-{volume}.json"));
        assert!(
            kept["results"]
                .as_array()
                .unwrap()
                .iter()
                .all(|cell| cell["target"] == volume)
        );
    }
    assert_all(
        &sandbox,
        &["stage native", "riftri"],
        "UNSUPPORTED",
        "--bin riftri=PATH",
    );
    assert!(sandbox.read("b/REPORT-DRAFT.md").contains("volume growth"));
    assert_eq!(attached(&sandbox), [""; 0]);
}

#[test]
fn a_dry_run_shows_the_mounts_and_makes_none() {
    let Some(sandbox) = with_source().filter(|_| has_loop_volumes()) else {
        return;
    };
    let shown = sandbox.run("run cow --dry-run").exits(0);
    shown
        .says("mkfs.btrfs")
        .says("the mount and the loop device of a volume")
        .says("the mounts of overlay views");
    assert_eq!(attached(&sandbox), [""; 0]);
    assert_eq!(shell(&sandbox, "ls -A ../temp"), "");
}

#[test]
fn mounts_and_loop_devices_are_gone_after_an_abort_a_kill_and_a_power_cut() {
    for signal in [Some(Signal::INT), Some(Signal::KILL), None] {
        let Some(sandbox) = with_source().filter(|_| has_loop_volumes()) else {
            return;
        };
        let _unmounter = Unmounter(&sandbox);
        let flags = "--targets xfs --tools overlay --only-stage native --rounds 1000";
        let mut run = Background::start(&sandbox, &format!("run cow --auto --bundle b {flags}"));
        wait_until("an overlay", || {
            attached(&sandbox)
                .iter()
                .any(|line| line.contains("views/1 overlay"))
        });
        match signal {
            Some(signal) => run.signal(signal),
            None => kill_everything(&sandbox),
        }
        assert_eq!(
            run.finish().code,
            (signal == Some(Signal::INT)).then_some(130)
        );
        wait_until_nothing_runs(&sandbox);
        if signal.is_none() {
            assert!(attached(&sandbox).len() >= 2 && undo_entries(&sandbox) > 0);
            sandbox.run("restore b").exits(0);
        }
        assert_eq!(
            (attached(&sandbox), undo_entries(&sandbox)),
            (Vec::new(), 0),
            "{signal:?}"
        );
        assert_eq!(shell(&sandbox, "ls -A ../temp"), "");
    }
}

#[test]
fn a_mount_that_was_there_before_stays() {
    let Some(sandbox) = with_source().filter(|_| is_root()) else {
        return;
    };
    let Some(_theirs) = Tmpfs::mount(&sandbox, "volume/a b", "1m") else {
        return;
    };
    let state = sandbox
        .run("helper cow mounts volume")
        .exits(0)
        .says("a b")
        .stdout;
    let _ours = Tmpfs::mount(&sandbox, "volume/c d", "1m");
    finish(
        sandbox
            .command("helper cow unmount volume --keep")
            .arg(state.trim_end()),
    )
    .exits(0);
    assert_eq!(sandbox.run("helper cow mounts volume").stdout, state);
}

#[test]
fn a_volume_without_reflinks_is_named_and_git_is_still_measured() {
    let Some(sandbox) = with_source().filter(|_| is_root()) else {
        return;
    };
    let Some(_volume) = Tmpfs::mount(&sandbox, "volume", "20m") else {
        return;
    };
    sandbox
        .run(&format!(
            "{RUN} {SMALL} --tools git,reflink --only-stage sparse"
        ))
        .exits(0);
    assert_all(
        &sandbox,
        &["checkout.v1", "reflink"],
        "UNSUPPORTED",
        "no reflinks",
    );
    assert_all(&sandbox, &["checkout.v1", "git"], "COMPLETED", "");
}

#[test]
fn without_root_it_uses_the_scratch_folder_and_says_what_is_unsupported() {
    let Some(sandbox) = with_source().filter(|_| is_root()) else {
        return;
    };
    let _volume = quiet_volume(&sandbox);
    let mut command = as_nobody(&sandbox, &format!("{RUN} --only-stage paired"));
    finish(command.env("TMPDIR", sandbox.path("volume"))).exits(0);
    assert_all(
        &sandbox,
        &["stage paired", "btrfs", "git"],
        "UNSUPPORTED",
        "needs root",
    );
    assert_all(
        &sandbox,
        &["stage paired", "scratch", "overlay"],
        "UNSUPPORTED",
        "needs root",
    );
    assert_all(
        &sandbox,
        &["stage paired", "scratch", "git"],
        "COMPLETED",
        "",
    );
}

#[test]
fn a_volume_that_fills_up_is_named_and_backs_no_claim() {
    // The first is too small for the fixture, and the second for a second view.
    for (size, words) in [("20m", &["view.v1"][..]), ("80m", &["view.v1", "warm"])] {
        let Some(sandbox) = with_source().filter(|_| is_root()) else {
            return;
        };
        let Some(_volume) = Tmpfs::mount(&sandbox, "volume", size) else {
            return;
        };
        sandbox
            .run(&format!(
                "{RUN} --targets volume --tools git --only-stage native"
            ))
            .exits(1);
        assert_all(&sandbox, words, "ERROR", "the volume is full");
        assert_no_claim(&sandbox, words);
        assert_eq!(shell(&sandbox, "ls -A volume"), "");
    }
}

#[test]
fn a_busy_volume_is_never_judged() {
    let Some(sandbox) = with_source().filter(|_| is_root()) else {
        return;
    };
    let Some(_volume) = Tmpfs::mount(&sandbox, "volume", "1g") else {
        return;
    };
    // The stand-in's view would pass or fail by chance, as this takes and frees space around it.
    let noise = fs::File::create(sandbox.path("volume/noise")).unwrap();
    let flags = "--targets volume --tools riftri --bin riftri=./riftri --only-stage native";
    std::thread::scope(|scope| {
        let run = scope.spawn(|| sandbox.run(&format!("{RUN} {flags}")));
        for step in (0..100).cycle().take_while(|_| !run.is_finished()) {
            noise.set_len(step << 20).unwrap();
            rustix::fs::fallocate(
                &noise,
                rustix::fs::FallocateFlags::empty(),
                step << 20,
                1 << 20,
            )
            .unwrap();
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        run.join().unwrap().exits(0);
    });
    assert_all(
        &sandbox,
        &["view.v1", "riftri", "warm"],
        "UNSUPPORTED",
        "use a quiet volume",
    );
}
