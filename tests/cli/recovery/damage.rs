//! Damaged bundles, full disks and failing undos: each names its cause and the way out, and destroys nothing.

use std::fs;

use super::{
    CHANGING, after_power_loss, assert_as_found, assert_restored, changing, held, release,
};
use crate::support::{Sandbox, finish};
use crate::watch::{
    RUN, Results, Tmpfs, events, log, undo_entries, vaults, wait_until_nothing_runs,
};

fn edit(sandbox: &Sandbox, name: &str, change: impl FnOnce(String) -> String) {
    let (old, new) = (sandbox.read(name), change(sandbox.read(name)));
    assert_ne!(old, new);
    sandbox.write(name, &new);
}

#[test]
fn a_torn_last_line_is_forgiven() {
    let sandbox = after_power_loss();
    edit(&sandbox, "b/events.jsonl", |journal| {
        journal + r#"{"event":"sample","cell":0,"rou"#
    });
    sandbox.run("resume b").exits(0);
    assert_eq!(events(&sandbox, "sample").len(), 4);
}

#[test]
fn damage_elsewhere_is_named_by_its_line_and_does_not_keep_the_host_from_coming_back() {
    let sandbox = after_power_loss();
    let line = sandbox
        .read("b/events.jsonl")
        .lines()
        .position(|line| line.contains(r#""event":"sample""#))
        .unwrap()
        + 1;
    edit(&sandbox, "b/events.jsonl", |journal| {
        journal.replacen(r#"{"event":"sample""#, "\0\0\0", 1)
    });
    let damaged = sandbox.read("b/events.jsonl");
    sandbox
        .run("resume b")
        .exits(2)
        .says(&format!("events.jsonl:{line}"));
    sandbox.run("restore b").exits(0);
    assert_restored(&sandbox);
    assert!(sandbox.read("b/events.jsonl").starts_with(&damaged));
}

#[test]
fn a_damaged_backup_replaces_nothing_and_the_other_undos_still_run() {
    let sandbox = after_power_loss();
    let backups = crate::watch::tree(&vaults(&sandbox)[0]);
    let (path, _) = backups
        .iter()
        .find(|(_, file)| file.ends_with("precious"))
        .unwrap();
    let backup = vaults(&sandbox)[0].join(path);
    let time = fs::metadata(&backup).unwrap().modified().unwrap();
    let overwrite = |text: &str| {
        fs::write(&backup, text).unwrap();
        fs::File::open(&backup).unwrap().set_modified(time).unwrap();
    };
    overwrite("precioux");
    sandbox
        .run("restore b")
        .exits(3)
        .says("backup")
        .says("By hand: take what is named from another copy");
    assert_eq!(
        [sandbox.read("data/file"), sandbox.read("mode")],
        ["changed\n", "an 'unusual' $value\n"]
    );
    assert_eq!(undo_entries(&sandbox), 1);
    overwrite("precious");
    sandbox.run("restore b").exits(0);
    assert_restored(&sandbox);
}

fn damage_manifest(folder: &std::path::Path) {
    let manifest = fs::read(folder.join("restore-manifest.json")).unwrap();
    fs::write(
        folder.join("restore-manifest.json"),
        &manifest[..manifest.len() / 2],
    )
    .unwrap();
}

#[test]
fn either_copy_of_the_undo_list_is_enough() {
    for in_bundle in [true, false] {
        let sandbox = after_power_loss();
        damage_manifest(&if in_bundle {
            sandbox.path("b")
        } else {
            vaults(&sandbox).remove(0)
        });
        sandbox
            .run("time -r 1 true")
            .exits(2)
            .says("benchgate restore")
            .says("work/b");
        sandbox.run("restore b").exits(0);
        assert_restored(&sandbox);
        sandbox.run("time -r 1 true").exits(0);
    }
}

#[test]
fn the_vault_has_a_spare_of_the_first_fingerprint() {
    let sandbox = after_power_loss();
    fs::remove_file(sandbox.path("b/fingerprint-before.json")).unwrap();
    sandbox.write("b/fingerprint-before.json", "");
    sandbox.run("restore b").exits(0);
    sandbox.run("verify b").exits(0);
}

#[test]
fn without_any_undo_list_the_backups_are_named_and_the_host_counts_as_changed() {
    for is_bundle_gone in [false, true] {
        let sandbox = after_power_loss();
        let vault = vaults(&sandbox).remove(0);
        [sandbox.path("b"), vault.clone()]
            .iter()
            .for_each(|folder| damage_manifest(folder));
        if is_bundle_gone {
            fs::remove_dir_all(sandbox.path("b")).unwrap();
        }
        let backups = vault.join("backup").display().to_string();
        sandbox.run("time -r 1 true").exits(2).says("work/b");
        sandbox
            .run("restore b")
            .exits(2)
            .says(&backups)
            .says("work/b --forget");
        sandbox.run("restore b --forget").exits(3).says(&backups);
        sandbox.run("resume b").exits(3).says("data");
        sandbox.run("time -r 1 true").exits(0);
    }
}

#[test]
fn a_damaged_manifest_is_named_and_the_backups_are_kept() {
    let sandbox = after_power_loss();
    let vault = vaults(&sandbox).remove(0);
    [sandbox.path("b"), vault.clone()]
        .iter()
        .for_each(|folder| damage_manifest(folder));
    let backups = crate::watch::tree(&vault.join("backup"));
    for command in ["restore b", "resume b", "run --auto --bundle b --force"] {
        sandbox
            .run(command)
            .exits(2)
            .says("restore-manifest.json")
            .says("--forget");
    }
    sandbox.run("restore b --forget").exits(3);
    sandbox.run("run --auto --bundle b --force").exits(0);
    assert_eq!(crate::watch::tree(&vault.join("backup")), backups);
}

#[test]
fn a_failing_undo_stays_in_the_manifest_until_it_works() {
    for broken in [
        "test ! -e broken || exit 1; ",
        "test ! -e broken || exit 0; ",
    ] {
        let sandbox = changing(&CHANGING.replace("'printf", &format!("'{broken}printf")));
        release(&sandbox);
        sandbox.write("broken", "");
        sandbox
            .run(RUN)
            .exits(3)
            .says("mode")
            .says("benchgate restore");
        assert_eq!(
            (sandbox.read("data/file"), undo_entries(&sandbox)),
            ("precious".into(), 1)
        );
        sandbox.run("time true").exits(2).says("work/b");
        fs::remove_file(sandbox.path("broken")).unwrap();
        sandbox.run("restore b").exits(0);
        assert_restored(&sandbox);
    }
}

#[test]
fn forget_gives_up_on_an_undo_that_can_never_work() {
    let sandbox = changing(&CHANGING.replace("echo cleanup >> log", "echo stuck >&2; exit 1"));
    release(&sandbox);
    sandbox.run(RUN).exits(3).says("stuck");
    sandbox.run("restore b").exits(3).says("--forget");
    sandbox
        .run("restore b --forget")
        .exits(3)
        .says("Gave up on");
    assert_restored(&sandbox);
    sandbox.run("time true -r 1").exits(0);
}

#[test]
fn a_state_that_cannot_be_read_is_never_changed() {
    let sandbox = changing(&CHANGING.replace("cat mode", "cat no-such-setting"));
    release(&sandbox);
    assert!(matches!(
        sandbox.run(RUN).says("no-such-setting").code,
        Some(1 | 2)
    ));
    assert_eq!(log(&sandbox), "");
    assert_as_found(&sandbox);
}

fn of_another_host() -> Sandbox {
    let sandbox = after_power_loss();
    let host = events(&sandbox, "started")[0]["environment"]["host_name"].to_string();
    let manifest = vaults(&sandbox)[0].join("restore-manifest.json");
    for name in [
        "b/events.jsonl",
        "b/restore-manifest.json",
        "b/fingerprint-before.json",
        manifest.to_str().unwrap(),
    ] {
        edit(&sandbox, name, |text| text.replace(&host, r#""elsewhere""#));
    }
    sandbox
}

#[test]
fn a_bundle_of_another_host_is_neither_restored_nor_resumed() {
    let sandbox = of_another_host();
    for command in ["restore b", "resume b", "verify b"] {
        sandbox
            .run(command)
            .exits(2)
            .says("elsewhere")
            .says("--same-host");
    }
    assert_eq!(
        (sandbox.read("data/file"), log(&sandbox)),
        ("changed\n".into(), "setup, 1, 2, 3".into())
    );
}

#[test]
fn each_way_out_that_is_named_for_a_renamed_host_works() {
    for (way_out, code) in [
        ("restore b --same-host", 0),
        ("resume b --same-host", 0),
        ("restore b --forget", 3),
    ] {
        let sandbox = of_another_host();
        sandbox.run("time -r 1 true").exits(2).says("--forget");
        sandbox.run(way_out).exits(code);
        assert_eq!(sandbox.read("data/file") == "precious", code == 0);
        sandbox.run("verify b --same-host").exits(code);
        sandbox.run("time -r 1 true").exits(0);
    }
}

#[test]
fn a_newer_major_version_is_refused_and_a_newer_minor_one_is_read() {
    let sandbox = changing(CHANGING);
    release(&sandbox);
    sandbox.run(RUN).exits(0);
    edit(&sandbox, "b/events.jsonl", |journal| {
        journal.replacen(r#""format":"1.0""#, r#""format":"1.9","novel":[1]"#, 1)
            + "{\"event\":\"novel\",\"x\":1}\n"
    });
    sandbox.run("resume b --rounds 5").exits(0);
    edit(&sandbox, "b/events.jsonl", |journal| {
        journal.replacen(r#""format":"1.9""#, r#""format":"2.0""#, 1)
    });
    let journal = sandbox.read("b/events.jsonl");
    sandbox
        .run("resume b")
        .exits(2)
        .says("newer")
        .says("Upgrade");
    assert_eq!(sandbox.read("b/events.jsonl"), journal);
}

#[test]
fn too_little_room_for_a_backup_is_found_before_the_change() {
    let sandbox = changing(CHANGING);
    let Some(_mount) = Tmpfs::mount(&sandbox, "small", "1m") else {
        return;
    };
    release(&sandbox);
    sandbox.write("data/large", &"x".repeat(2 << 20));
    let run = |bundle: &str| {
        finish(
            sandbox
                .command(&format!("run --auto --bundle {bundle}"))
                .env("BENCHGATE_STATE_DIR", sandbox.path("small/state")),
        )
    };
    run("small/b")
        .exits(5)
        .says("tmpfs")
        .says("no room")
        .says("--bundle");
    assert_eq!(log(&sandbox), "");
    assert_as_found(&sandbox);
    run("b").exits(0).says("had to go into the bundle");
    assert_restored(&sandbox);
}

#[test]
fn a_disk_that_fills_up_ends_the_run_restores_the_host_and_can_be_resumed() {
    let sandbox = changing(&CHANGING.replace("rounds = 4", "rounds = 150"));
    let Some(_mount) = Tmpfs::mount(&sandbox, "disk", "2m") else {
        return;
    };
    fs::create_dir(sandbox.path("disk/b")).unwrap();
    std::os::unix::fs::symlink("disk/b", sandbox.path("b")).unwrap();
    let mut run = held(&sandbox);
    fs::write(sandbox.path("disk/filler"), vec![1; 2 << 20]).unwrap_err();
    release(&sandbox);
    run.finish()
        .exits(5)
        .says("No space left")
        .says("benchgate resume");
    assert_as_found(&sandbox);
    wait_until_nothing_runs(&sandbox);
    fs::remove_file(sandbox.path("disk/filler")).unwrap();
    sandbox.run("resume b").exits(0);
    assert_restored(&sandbox);
    assert_eq!(Results::of(&sandbox).samples("a", "wall").len(), 150);
}
