//! The bundles that quick comparisons leave.

use std::fs;
use std::path::PathBuf;

use crate::support::Sandbox;
use crate::watch::{Background, wait_for_file};

fn shelf(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = fs::read_dir(sandbox.root().join("state/time"))
        .unwrap()
        .flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
    paths.sort();
    paths
}

#[test]
fn only_old_bundles_go_and_only_when_asked() {
    let sandbox = Sandbox::new();
    (0..3).for_each(|_| drop(sandbox.run("time -r 1 true").exits(0)));
    let all = shelf(&sandbox);
    filetime::set_file_mtime(all[0].join("events.jsonl"), filetime::FileTime::zero()).unwrap();
    sandbox
        .run("prune --dry-run")
        .exits(0)
        .says("Would remove 1 of 3");
    assert_eq!(shelf(&sandbox), all);
    sandbox.run("prune").exits(0).says("Removed 1 of 3");
    assert_eq!(shelf(&sandbox), all[1..]);
    sandbox.run("prune --keep 1").exits(0);
    assert_eq!(shelf(&sandbox), all[2..]);
    sandbox.run("status latest").exits(0);
}

#[test]
fn a_live_run_an_edited_draft_and_what_is_no_bundle_stay() {
    let sandbox = Sandbox::new();
    sandbox.run("time -r 1 true").exits(0);
    let edited = shelf(&sandbox).remove(0);
    fs::write(edited.join("REPORT-DRAFT.md"), "my words").unwrap();
    fs::create_dir(edited.with_file_name("notes")).unwrap();
    let _run = Background::start(&sandbox, "time -r 1 -p 'touch begun' 'sleep 999'");
    wait_for_file(&sandbox, "begun");
    sandbox
        .run("prune --keep 0")
        .exits(0)
        .says("is running")
        .says("was edited");
    assert_eq!(shelf(&sandbox).len(), 3);
}

#[test]
fn a_run_says_when_they_have_piled_up() {
    let sandbox = Sandbox::new();
    assert!(
        !sandbox
            .run("time -r 1 true")
            .exits(0)
            .stdout
            .contains("prune")
    );
    let first = &shelf(&sandbox)[0];
    for number in 2..500 {
        let copy = first.with_file_name(number.to_string());
        fs::create_dir(&copy).unwrap();
        fs::copy(first.join("events.jsonl"), copy.join("events.jsonl")).unwrap();
    }
    sandbox
        .run("time -r 1 true")
        .exits(0)
        .says("benchgate prune");
    assert_eq!(shelf(&sandbox).len(), 500);
}

#[test]
fn a_run_says_when_they_have_grown_large() {
    let sandbox = Sandbox::new();
    sandbox.run("time -r 1 true").exits(0);
    fs::File::create(shelf(&sandbox)[0].join("large"))
        .unwrap()
        .set_len(300 << 20)
        .unwrap();
    // The samples of so many rounds make a large bundle.
    sandbox
        .run("time -r 2500 true")
        .exits(0)
        .says("MiB of bundles. `benchgate prune`");
    assert_eq!(shelf(&sandbox).len(), 2);
}
