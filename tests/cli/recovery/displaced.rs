//! What a restore displaces is kept whatever its size, or else it stays. Only a full disk costs anything, by name.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::files::{shell, wrecking};
use crate::support::{Sandbox, finish};
use crate::watch::{RUN, Tmpfs, tree};

/// The files under a folder, each as its name and its size.
fn kept_in(folder: PathBuf) -> Vec<(String, u64)> {
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let mut files = Vec::from_iter(entries.map(|file| {
        (
            file.file_name().display().to_string(),
            file.metadata().unwrap().len(),
        )
    }));
    files.sort();
    files
}

fn kept(sandbox: &Sandbox) -> Vec<(String, u64)> {
    kept_in(sandbox.path("b/backup/displaced"))
}

fn files(expected: &[(&str, u64)]) -> Vec<(String, u64)> {
    expected
        .iter()
        .map(|(name, size)| ((*name).to_owned(), *size))
        .collect()
}

#[test]
fn a_large_file_is_kept_without_being_copied_and_so_are_many() {
    let many = "mkdir data/many; cd data/many; seq 6000 | xargs touch";
    let sandbox = wrecking(
        "data",
        &format!("mv thesis data; mv replacement data/old; {many}"),
    );
    shell(
        &sandbox,
        "mkdir data; echo old > data/old; head -c 70000000 /dev/zero > thesis; echo new > replacement",
    );
    let numbers =
        ["replacement", "thesis"].map(|name| sandbox.path(name).metadata().unwrap().ino());
    sandbox
        .run(RUN)
        .exits(0)
        .says("kept in b/backup/displaced: 6002 files");
    let shelf = fs::read_dir(sandbox.path("b/backup/displaced"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    assert_eq!(
        ["data/old", "data/thesis"].map(|name| shelf.join(name).metadata().unwrap().ino()),
        numbers
    );
    assert_eq!(sandbox.read("data/old"), "old\n");
}

#[test]
fn a_kept_file_shares_no_bytes_with_one_that_is_put_back() {
    let sandbox = wrecking(
        "data",
        "echo edited > data/file; ln data/file data/twin; ln outside data/stranger",
    );
    shell(
        &sandbox,
        "mkdir data; echo old > data/file; echo theirs > outside",
    );
    sandbox.run(RUN).exits(0);
    assert_eq!(
        kept(&sandbox),
        files(&[("file", 7), ("stranger", 7), ("twin", 7)])
    );
    assert_eq!(
        ["data/file", "outside"].map(|name| sandbox.path(name).metadata().unwrap().nlink()),
        [1, 1]
    );
}

#[test]
fn nothing_is_kept_of_the_scratch_folder_or_of_a_resource_that_says_so() {
    let sandbox = Sandbox::with_suite(
        r#"
resource = [{ id = "images", path = "images", keep = false }, { id = "own", path = "{{scratch}}/own" }]
[[stage]]
id = "s"
rounds = 1
touches = ["images", "own"]
[[stage.case]]
id = "c"
run.a.shell = 'echo new | tee images/old images/new "$BG_SCRATCH/own" "$BG_SCRATCH/other"'
"#,
    );
    sandbox.write("images/old", "old");
    let before = tree(&sandbox.path("images"));
    assert!(!sandbox.run(RUN).exits(0).stdout.contains("Overwritten"));
    assert_eq!(
        (tree(&sandbox.path("images")), kept(&sandbox)),
        (before, Vec::new())
    );
}

#[test]
fn a_file_that_fits_nowhere_stays_and_is_named_while_all_else_comes_back() {
    let sandbox = wrecking(
        "data",
        "mkdir data/new; mv thesis data/new; echo x | tee data/old data/new/small",
    );
    let Some(_mount) = Tmpfs::mount(&sandbox, "small", "2m") else {
        return;
    };
    shell(
        &sandbox,
        "mkdir data; echo old > data/old; head -c 3000000 /dev/zero > thesis",
    );
    let run = |arguments: &str| {
        finish(
            sandbox
                .command(arguments)
                .env("BENCHGATE_STATE_DIR", sandbox.path("small/state")),
        )
    };
    run("run --auto --bundle small/b")
        .exits(3)
        .says("data/new/thesis could not be kept, so it stays");
    assert_eq!(
        kept_in(sandbox.path("data")),
        files(&[("old", 4), ("thesis", 3_000_000)])
    );
    run("restore small/b")
        .exits(3)
        .says("thesis could not be kept");
    shell(&sandbox, "mv data/new/thesis .");
    run("restore small/b").exits(0);
    assert_eq!(
        kept_in(sandbox.path("small/b/backup/displaced")),
        files(&[("old", 2), ("small", 2)])
    );
}

#[test]
fn a_file_for_which_the_bundle_has_no_room_goes_to_the_state_folder() {
    let sandbox = wrecking("data", "mv thesis data");
    let Some(_mount) = Tmpfs::mount(&sandbox, "small", "2m") else {
        return;
    };
    shell(&sandbox, "mkdir data; head -c 3000000 /dev/zero > thesis");
    sandbox
        .run("run --auto --bundle small/b")
        .exits(0)
        .says("Kept outside the bundle")
        .says("state/displaced: 1 file");
    assert_eq!(
        kept_in(sandbox.root().join("state/displaced")),
        files(&[("thesis", 3_000_000)])
    );
}

#[test]
fn on_a_full_disk_only_what_the_run_wrote_gives_way_and_it_is_named() {
    for junk in ["junk", "grown"] {
        let fill = format!(
            "cd disk; rm data/saved; mv thesis data; echo edited > data/notes; cat /dev/zero >> data/{junk}"
        );
        let sandbox = wrecking("disk/data", &format!("({fill}); true"));
        let Some(_mount) = Tmpfs::mount(&sandbox, "disk", "12m") else {
            return;
        };
        shell(
            &sandbox,
            "cd disk; mkdir data; head -c 1000000 /dev/urandom > data/saved; echo old | tee data/notes data/grown
             head -c 5000000 /dev/zero > thesis; touch -t 202001010000 thesis",
        );
        let before = tree(&sandbox.path("disk/data"));
        let mut command = sandbox.command("run --auto --bundle disk/b");
        let ran = finish(command.env("BENCHGATE_STATE_DIR", sandbox.path("disk/state")));
        let named = format!(
            "no room to keep them: {}.",
            sandbox.path(&format!("disk/data/{junk}")).display()
        );
        ran.says(&named).says("The host was put back");
        assert_eq!(tree(&sandbox.path("disk/data")), before);
        assert_eq!(
            kept_in(sandbox.path("disk/b/backup/displaced")),
            files(&[("notes", 7), ("thesis", 5_000_000)])
        );
    }
}
