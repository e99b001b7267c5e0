//! Each check of the suite, passing for an honest tool and failing for one that cheats.

use super::*;
use crate::watch::{failed_checks, samples_of};

const WITH_RIFTRI: &str = "--tools git,riftri --bin riftri=./riftri";

/// Each of these cells failed a check, or a hook, for this reason.
#[track_caller]
fn assert_failed(sandbox: &Sandbox, words: &[&str], reason: &str) {
    for cell in cells(sandbox, words) {
        let said = failed_checks(&cell) + cell["error"].as_str().unwrap_or_default();
        assert!(said.contains(reason), "{cell:#}");
    }
}

/// Runs one stage with a faulty Riftri alone, and expects these cells to fail for this reason.
#[track_caller]
fn assert_caught(fault: &str, stage: &str, words: &[&str], reason: &str) {
    let Some(sandbox) = with_source() else { return };
    let _volume = quiet_volume(&sandbox);
    let arguments =
        format!("{RUN} {SMALL} --tools riftri --bin riftri=./riftri --only-stage {stage}");
    finish(sandbox.command(&arguments).env("FAULT", fault))
        .exits(1)
        .says(reason);
    assert_failed(&sandbox, words, reason);
    assert_no_claim(&sandbox, words);
    assert_eq!(shell(&sandbox, "ls -A volume"), "");
}

#[test]
fn riftri_is_driven_through_both_interfaces_and_two_builds_are_paired() {
    let Some(sandbox) = with_source().filter(|_| is_root()) else {
        return;
    };
    let _volume = quiet_volume(&sandbox);
    let tools =
        "--tools riftri,riftri-candidate --bin riftri=./riftri --bin riftri-candidate=./riftri";
    sandbox
        .run(&format!("{RUN} {SMALL} {tools} --skip-stages native"))
        .exits(0)
        .says("same profile");
    assert_all(&sandbox, &["stage paired"], "COMPLETED", "");
    assert_all(&sandbox, &["checkout.v1"], "COMPLETED", "");
    for (interface, phases) in [("explicit", true), ("process", false)] {
        let found = cells(&sandbox, &["stage paired", "riftri-candidate", interface]);
        assert_eq!(found.len(), 3, "cold, cached and a batch");
        for cell in found {
            assert_eq!(
                !samples_of(&cell, "phase_arrival.base-ready").is_empty(),
                phases,
                "{cell:#}"
            );
            assert!(samples_of(&cell, "git_processes")[0] >= 2.0, "{cell:#}");
        }
    }
    let results = Results::of(&sandbox);
    assert!(
        results
            .comparisons()
            .iter()
            .any(|found| found["tool"] == "riftri-candidate" && found["reference"] == "riftri")
    );
}

#[test]
fn a_clone_passes_the_25_percent_check_and_a_full_copy_posing_as_one_fails_it() {
    for (fault, code) in [("", 0), ("copy", 1)] {
        let Some(sandbox) = with_source().filter(|_| has_loop_volumes()) else {
            return;
        };
        let arguments = format!("{RUN} {WITH_RIFTRI} --targets btrfs --only-stage native");
        finish(sandbox.command(&arguments).env("FAULT", fault)).exits(code);
        assert_all(&sandbox, &["stage native", "git"], "COMPLETED", "");
        if code == 1 {
            assert_failed(&sandbox, &["view.v1", "riftri", "warm"], "under 25%");
            assert_no_claim(&sandbox, &["view.v1", "riftri", "warm"]);
        } else {
            assert_all(&sandbox, &["stage native", "riftri"], "COMPLETED", "");
        }
    }
}

#[test]
fn hard_links_fail_isolation() {
    assert_caught("links", "paired", &["batch.v1"], "reached the view");
}

#[test]
fn hard_links_fail_the_private_write() {
    assert_caught(
        "links",
        "native",
        &["private-write.v1"],
        "payload.bin does not match the manifest",
    );
}

#[test]
fn a_changed_file_fails_the_manifest() {
    assert_caught(
        "changed",
        "paired",
        &["stage paired"],
        "src/main.txt does not match the manifest: its content differs",
    );
}

#[test]
fn a_base_that_is_made_again_fails_reuse() {
    assert_caught(
        "rebuilds",
        "paired",
        &["serial.v1", "warm"],
        "reuses the base",
    );
}

#[test]
fn a_full_view_posing_as_a_sparse_one_fails() {
    assert_caught(
        "unsparse",
        "sparse",
        &["checkout.v1", "sparse", "cold"],
        "and the manifest lists 2",
    );
}

#[test]
fn a_view_that_its_tool_leaves_behind_fails() {
    assert_caught(
        "stubborn",
        "sparse",
        &["checkout.v1"],
        "did not remove the view",
    );
}

#[test]
fn a_base_that_is_not_collected_fails() {
    assert_caught("litter", "sparse", &["checkout.v1"], "`bases` is not empty");
}

#[test]
fn every_kind_of_difference_fails_the_manifest() {
    let Some(sandbox) = with_source() else { return };
    shell(
        &sandbox,
        "cd source; ln -s top.txt link; git add .; git commit -qm link",
    );
    sandbox
        .run("helper cow fixture volume sparse --source source --sparse-dir src")
        .exits(0);
    sandbox.run("helper cow prepare volume git").exits(0);
    let changes = [
        ("full", "rm top.txt", "it is missing"),
        ("full", "echo >> top.txt", "8 bytes, not 7"),
        ("full", "chmod +x top.txt", "executable bit"),
        ("full", "ln -sf docs link", "link does not match"),
        ("full", "rm link; printf top.txt > link", "not a link"),
        (
            "full",
            "mv top.txt ../../top; ln -s ../../top top.txt",
            "not a regular file",
        ),
        (
            "full",
            "touch extra",
            "holds 6 files, and the manifest lists 5",
        ),
        ("full", "git rm -q --cached top.txt", "clean"),
        (
            "full",
            "git rm -q --cached top.txt; git commit -qm less",
            "is at the tree",
        ),
        (
            "sparse",
            "git update-index --skip-worktree top.txt; git config sparse.expectFilesOutsideOfPatterns true",
            "ls-files -t",
        ),
    ];
    for (checkout, change, reason) in changes {
        let view = format!("volume git 1 --checkout {checkout}");
        sandbox.run(&format!("helper cow add {view}")).exits(0);
        sandbox.run(&format!("helper cow verify {view}")).exits(0);
        shell(
            &sandbox,
            &format!("cd volume/benchgate-cow/git/views/1; {change}"),
        );
        sandbox
            .run(&format!("helper cow verify {view}"))
            .exits(1)
            .says(reason);
        sandbox.run("helper cow remove volume git").exits(0);
    }
}

#[test]
fn a_write_that_reaches_only_the_base_fails_isolation() {
    let Some(sandbox) = with_source() else { return };
    sandbox
        .run("helper cow fixture volume full --source source")
        .exits(0);
    sandbox
        .run("helper cow prepare volume riftri --bin ./riftri")
        .exits(0);
    finish(
        sandbox
            .command("helper cow add-witness volume riftri --bin ./riftri")
            .env("FAULT", "links"),
    )
    .exits(0);
    sandbox
        .run("helper cow isolated volume riftri")
        .exits(1)
        .says("reached the base");
    sandbox.run("helper cow untouched volume riftri").exits(0);
}
