//! Each kind of thing that a folder can hold comes back as that kind, and nothing outside the resource is touched.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::files::{shell, wrecking};
use crate::support::{finish, has_programs, is_root};
use crate::watch::{Background, RUN, Tmpfs, tree, wait_for_file};

const HOLD: &str = "touch held; until [ -e go ]; do sleep 0.02; done";

#[test]
fn a_link_that_the_run_made_carries_no_change_out_of_the_resource() {
    for script in [
        "ln -f outside/same data/a",
        "rm data/a; echo theirs > outside/new; ln outside/new data/a",
        "echo changed > data/a; ln data/a outside/new",
        "mv data/twin outside; echo changed > data/pair",
        "ln -f data/a data/b",
        "rm -r data/folder; ln -s ../outside data/folder",
    ] {
        let sandbox = wrecking("data", &format!("{script}; {HOLD}"));
        shell(
            &sandbox,
            "mkdir -p data/folder outside; echo same | tee data/a data/b data/pair data/folder/same outside/same
             chmod 600 data/b outside/same; ln data/pair data/twin",
        );
        let before = tree(&sandbox.path("data"));
        let mut run = super::held(&sandbox);
        let outside = tree(&sandbox.path("outside"));
        sandbox.write("go", "");
        run.finish().exits(0);
        assert_eq!(tree(&sandbox.path("data")), before, "{script}");
        assert_eq!(tree(&sandbox.path("outside")), outside, "{script}");
        assert_eq!(
            fs::metadata(sandbox.path("data/a")).unwrap().nlink(),
            1,
            "{script}"
        );
    }
}

#[test]
fn the_saved_file_itself_keeps_its_name_outside() {
    let sandbox = wrecking("file", "echo changed > file");
    shell(&sandbox, "echo mine > file; ln file elsewhere");
    sandbox.run(RUN).exits(0);
    assert_eq!(
        [sandbox.read("file"), sandbox.read("elsewhere")],
        ["mine\n"; 2]
    );
}

#[test]
fn an_absent_resource_is_not_removed_through_a_link_above_it() {
    let sandbox = wrecking("above/cache", "rmdir above; ln -s outside above");
    shell(&sandbox, "mkdir above outside; echo theirs > outside/cache");
    sandbox.run(RUN).exits(3).says("replaced by a link");
    assert_eq!(sandbox.read("outside/cache"), "theirs\n");
}

#[test]
fn a_volume_that_is_mounted_over_the_resource_is_left_alone() {
    let sandbox = wrecking("data", HOLD);
    sandbox.write("data/file", "mine");
    let mut run = super::held(&sandbox);
    let Some(mount) = Tmpfs::mount(&sandbox, "data", "1m") else {
        return;
    };
    sandbox.write("data/theirs", "not ours");
    sandbox.write("go", "");
    run.finish().exits(3).says("mounted");
    assert_eq!(sandbox.read("data/theirs"), "not ours");
    drop(mount);
    sandbox.run("restore b").exits(0);
}

#[test]
fn an_entry_that_cannot_come_back_has_its_bytes_is_named_and_stops_no_other() {
    if !is_root() {
        return;
    }
    let sandbox = wrecking("data", "rm data/*");
    shell(
        &sandbox,
        "mkdir data; for f in a m z; do echo $f > data/$f; done; chmod 4755 data/m; chown 65534:65534 data data/[az]",
    );
    let before = tree(&sandbox.path("data"));
    finish(&mut sandbox.unprivileged(RUN))
        .exits(3)
        .says("data/m has another owner");
    assert_eq!(
        ["a", "m", "z"].map(|name| sandbox.read(&format!("data/{name}"))),
        ["a\n", "m\n", "z\n"]
    );
    assert_eq!(
        fs::metadata(sandbox.path("data/m")).unwrap().mode() & 0o7777,
        0o755
    );
    // As under sudo, which has a state folder of its own.
    finish(
        sandbox
            .command("restore b")
            .env("BENCHGATE_STATE_DIR", sandbox.root().join("roots")),
    )
    .exits(0);
    assert_eq!(tree(&sandbox.path("data")), before);
}

#[test]
fn holes_stay_holes_on_a_volume_that_could_not_hold_them_filled() {
    for script in ["echo x | dd of=small/image conv=notrunc", "rm small/image"] {
        let sandbox = wrecking("small/image", script);
        let Some(_mount) = Tmpfs::mount(&sandbox, "small", "1m") else {
            return;
        };
        shell(
            &sandbox,
            "echo head > small/image; truncate -s 1T small/image; echo tail >> small/image",
        );
        sandbox.run(RUN).exits(0);
        let ends = "test $(head -c 4 small/image)$(tail -c 5 small/image)$(stat -c %s small/image) = headtail1099511627781";
        shell(&sandbox, ends);
    }
}

#[test]
fn access_lists_capabilities_and_devices_come_back() {
    if !is_root() || !has_programs(&["setfacl", "setfattr"]) {
        return;
    }
    for script in [
        "rm -r data",
        "setfacl -Rb data; setfattr -n user.new -v 1 data/file; rm data/null",
        "chown 9 data/file",
    ] {
        let sandbox = wrecking("data", script);
        shell(
            &sandbox,
            "mkdir data; touch data/file; mknod data/null c 1 3; setfacl -m u:7:r data/file; setfacl -dm u:8:rw data
             setfattr -n security.capability -v 0x0100000200200000000000000000000000000000 data/file",
        );
        let before = tree(&sandbox.path("data"));
        sandbox.run(RUN).exits(0);
        assert_eq!(tree(&sandbox.path("data")), before, "{script}");
    }
}

#[test]
fn the_folders_above_come_back_with_their_modes() {
    let sandbox = wrecking("top/private/data", "rm -r top");
    shell(
        &sandbox,
        "mkdir -p top/private; echo mine > top/private/data; chmod 700 top/private; chmod 751 top",
    );
    sandbox.run(RUN).exits(0);
    let mode = |name| fs::metadata(sandbox.path(name)).unwrap().mode() & 0o777;
    assert_eq!(
        (
            mode("top"),
            mode("top/private"),
            sandbox.read("top/private/data")
        ),
        (0o751, 0o700, "mine\n".into())
    );
}

#[test]
fn work_that_is_saved_during_the_run_is_kept_and_the_card_says_that_it_is_undone() {
    let sandbox = wrecking(
        "data",
        &format!("head -c 70000000 /dev/zero > data/output; {HOLD}"),
    );
    sandbox.write("data/notes", "draft");
    let mut run = Background::start(&sandbox, RUN);
    wait_for_file(&sandbox, "held");
    sandbox.write("data/notes", "my new chapter");
    sandbox.write("go", "");
    run.finish()
        .exits(0)
        .says("any edit is undone")
        .says("kept in b/backup/displaced: 2 files");
    assert_eq!(sandbox.read("data/notes"), "draft");
    assert!(
        tree(&sandbox.path("b/backup/displaced"))
            .values()
            .any(|file| file.ends_with("my new chapter"))
    );
}

#[test]
fn what_cannot_be_read_is_named_first_and_hides_no_change_beside_it() {
    for (script, code, words) in [
        ("true", 0, "Not checked: it: "),
        ("echo changed > data/open", 3, "data/open was"),
    ] {
        let sandbox = wrecking("data", script);
        sandbox.write(
            "benchgate.toml",
            &sandbox
                .read("benchgate.toml")
                .replace("touches = ['it']", ""),
        );
        shell(
            &sandbox,
            "mkdir -p data/closed; touch data/open; chmod 666 data/open; chmod 0 data/closed",
        );
        finish(&mut sandbox.unprivileged("run --dry-run"))
            .exits(0)
            .says("neither saved nor checked");
        let ran = finish(&mut sandbox.unprivileged(RUN))
            .exits(code)
            .says(words);
        let (before_the_run, _) = ran.stdout.split_once("GATE").unwrap();
        assert!(
            before_the_run.contains("data/closed") && !ran.stdout.contains("as it was found.\n✓"),
            "{ran:?}"
        );
        shell(&sandbox, "chmod 700 data/closed");
    }
}

#[test]
fn a_mount_point_within_a_resource_is_named_as_not_saved() {
    let sandbox = wrecking("data", "echo changed > data/file");
    let Some(_mount) = Tmpfs::mount(&sandbox, "data/mounted", "1m") else {
        return;
    };
    sandbox.write("data/file", "mine");
    sandbox
        .run(RUN)
        .exits(0)
        .says("neither saved nor checked")
        .says("data/mounted is a mount point")
        .says("Not checked");
    assert_eq!(sandbox.read("data/file"), "mine");
}

#[test]
fn a_tree_of_very_many_files_comes_back_and_its_backup_can_be_unpacked_by_hand() {
    if !has_programs(&["tar", "diff"]) {
        return;
    }
    let sandbox = wrecking(
        "data",
        &format!("rm -r data/1 data/twin; echo x | tee data/2/* data/large; {HOLD}"),
    );
    let long_name = "n".repeat(150);
    for number in 0..5100 {
        sandbox.write(
            &format!("data/{}/{number}{long_name}", number % 7),
            &number.to_string().repeat(number % 300),
        );
    }
    shell(
        &sandbox,
        "seq 50000 > data/large; cp -r data copy; ln data/3/3n* data/twin",
    );
    let before = tree(&sandbox.path("data"));
    let mut run = super::held(&sandbox);
    let backup = crate::watch::vaults(&sandbox)[0].join("backup/2");
    let unpack = "cd by-hand; for pack in *.tar; do tar -xf $pack; done; diff -r -x twin -x '3n*' data ../copy";
    shell(
        &sandbox,
        &format!("cp -r {} by-hand; {unpack}", backup.display()),
    );
    sandbox.write("go", "");
    run.finish().exits(0);
    assert!(tree(&sandbox.path("data")) == before);
}
