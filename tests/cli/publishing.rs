//! `promote`: a bundle's way into a docs tree.

#![cfg(unix)]

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::reports::{finished_run, measure};
use crate::support::Sandbox;

fn finish_draft(sandbox: &Sandbox, bundle: &str) {
    let draft = format!("{bundle}/REPORT-DRAFT.md");
    sandbox.write(
        &draft,
        &sandbox
            .read(&draft)
            .replace("<!-- TODO -->", "See [the data](benchmarks.json)."),
    );
}

/// Every file and folder of the docs tree.
fn docs(sandbox: &Sandbox) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = walkdir::WalkDir::new(sandbox.path("docs"))
        .into_iter()
        .flatten();
    entries
        .map(|entry| (entry.path().to_owned(), std::fs::read(entry.path()).ok()))
        .collect()
}

fn published() -> Sandbox {
    let sandbox = finished_run();
    finish_draft(&sandbox, "first");
    sandbox
        .run("promote first --to docs --name 2026-01-v1 --scope 'Old and new'")
        .exits(0)
        .says("site/index.md");
    sandbox
}

#[test]
fn a_second_promotion_archives_the_first_and_every_link_holds() {
    let sandbox = published();
    let first = sandbox.read("docs/2026-01-v1-old-and-new.md");
    sandbox.write("docs/charts/2026-01-v1/by-hand.svg", "drawn by hand");
    sandbox.write("new.version", "2.1");
    measure(&sandbox, "second", (4, 1), "");
    finish_draft(&sandbox, "second");
    sandbox
        .run("promote second --to docs --name 2026-02-v2")
        .exits(0)
        .says("new was 2.0 and is now 2.1");

    let archived = sandbox.read("docs/archive/2026-01-v1-old-and-new.md");
    assert_eq!(archived.replace("](../", "]("), first);
    assert!(!sandbox.path("docs/2026-01-v1-old-and-new.md").exists());
    let index = sandbox.read("docs/README.md");
    assert!(
        index.contains("(2026-02-v2-figures.md)") && !index.contains("2026-01"),
        "{index}"
    );
    assert_eq!(
        sandbox.read("docs/charts/2026-02-v2/by-hand.svg"),
        "drawn by hand"
    );
    assert_eq!(
        sandbox.read("docs/raw/2026-01-v1_benchmarks.json"),
        sandbox.read("first/benchmarks.json")
    );
    assert!(!sandbox.path("docs/raw/2026-02-v2_state.json").exists());
    let mut links = 0;
    for page in docs(&sandbox)
        .into_keys()
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"))
    {
        for rest in std::fs::read_to_string(&page).unwrap().split("](").skip(1) {
            let target = rest.split(')').next().unwrap();
            assert!(
                page.with_file_name(target).is_file(),
                "{page:?} links to {target}"
            );
            links += 1;
        }
    }
    // Eight raw files, two charts, two links to the data and one to the suite for each capture, and the index.
    assert_eq!(links, 2 * (8 + 2 + 3) + 1);
}

#[test]
fn later_runs_are_compared_with_the_promoted_baseline() {
    let sandbox = published();
    sandbox.write("new.txt", "3");
    sandbox
        .run("run --auto --bundle later --baseline docs/baseline.json --max-slowdown 10%")
        .exits(4);
    let draft = sandbox.read("later/REPORT-DRAFT.md");
    assert!(
        draft
            .split_once("## Known regressions")
            .unwrap()
            .1
            .contains("| speed / read.v1 / new | +50.0% |")
    );
    assert!(
        sandbox
            .read("later/charts/vs-baseline.svg")
            .contains("2026-01-v1")
    );
    sandbox
        .run("compare docs/baseline.json later")
        .exits(0)
        .says("+50.0%");
}

#[test]
fn what_is_refused_leaves_the_tree_as_it_was() {
    let sandbox = published();
    let before = docs(&sandbox);
    let refused = |arguments: &str, cause: &str| {
        sandbox
            .run(&format!("promote {arguments} --to docs"))
            .exits(2)
            .says(cause);
        assert_eq!(docs(&sandbox), before);
    };
    refused(
        "first --name 2026-01-v1",
        "no earlier capture is overwritten",
    );
    refused("first --name ../up", "cannot start a file name");
    measure(&sandbox, "second", (4, 1), "");
    refused("second", "TODO marks, at second/REPORT-DRAFT.md:");
    sandbox.write(
        "second/REPORT-DRAFT.md",
        &sandbox.read("first/REPORT-DRAFT.md"),
    );
    refused("second", "shows other results");
    sandbox.write("second/REPORT-DRAFT.md", "![A chart](charts/lost.svg)");
    refused("second", "shows lost.svg");
    std::fs::remove_file(sandbox.path("new.txt")).unwrap();
    sandbox.run("run --auto --bundle failed").exits(1);
    refused("failed", "incomplete");

    sandbox
        .run("promote first --to docs --dry-run")
        .exits(0)
        .says("-v1.0-figures.md")
        .says("rewrite  baseline.json");
    assert_eq!(docs(&sandbox), before);
    std::fs::remove_file(sandbox.path("first/env.json")).unwrap();
    std::os::unix::fs::symlink("../old.txt", sandbox.path("first/env.json")).unwrap();
    refused("first", "not a plain file inside the bundle");
}

#[test]
fn a_write_that_fails_half_way_is_taken_back() {
    let sandbox = published();
    let before = docs(&sandbox);
    // No file may pass a few kilobytes, so the small captures are written and a larger one is not.
    let mut limited = std::process::Command::new("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 4; exec \"$0\" promote first --to docs",
        crate::support::BENCHGATE,
    ]);
    limited
        .current_dir(sandbox.path(""))
        .envs(sandbox.variables());
    crate::support::finish(&mut limited)
        .exits(2)
        .says("the docs tree is as it was");
    assert_eq!(docs(&sandbox), before);
}

#[test]
fn a_baseline_or_a_dated_page_that_is_no_benchmarks_stays() {
    let sandbox = finished_run();
    finish_draft(&sandbox, "first");
    sandbox.write("docs/README.md", "See the [roadmap](2026-01-roadmap.md).\n");
    sandbox.write("docs/2026-01-roadmap.md", "plans");
    sandbox.write("docs/baseline.json", r#"{"mine": 1}"#);
    let before = docs(&sandbox);
    sandbox
        .run("promote first --to docs")
        .exits(2)
        .says("holds no benchmark results");
    assert_eq!(docs(&sandbox), before);
    for name in ["v1", "v2"] {
        std::fs::remove_file(sandbox.path("docs/baseline.json")).unwrap();
        sandbox
            .run(&format!("promote first --to docs --name {name}"))
            .exits(0);
    }
    assert_eq!(sandbox.read("docs/2026-01-roadmap.md"), "plans");
    assert!(
        sandbox
            .read("docs/README.md")
            .starts_with("See the [roadmap](2026-01-roadmap.md).\n")
    );
    assert!(sandbox.path("docs/archive/v1-figures.md").exists());
}

#[test]
fn a_tree_that_another_program_kept_is_taken_over() {
    let sandbox = finished_run();
    finish_draft(&sandbox, "first");
    sandbox.write(
        "docs/README.md",
        "Read [the report](./2025-06-theirs.md#top) and [the method](method.md).\n",
    );
    sandbox.write(
        "docs/2025-06-theirs.md",
        "[method](method.md), [older](archive/2024.md), [site](https://a.example)\n",
    );
    let theirs = r#"{"report": "2025-06-theirs.md", "cells": []}"#;
    sandbox.write("docs/baseline.json", theirs);
    sandbox.run("promote first --to docs --name v2").exits(0);
    assert_eq!(sandbox.read("docs/archive/baseline-before-v2.json"), theirs);
    assert_eq!(
        sandbox.read("docs/README.md"),
        "Read [the report](v2-figures.md#top) and [the method](method.md).\n"
    );
    let archived = sandbox.read("docs/archive/2025-06-theirs.md");
    assert_eq!(
        archived,
        "[method](../method.md), [older](2024.md), [site](https://a.example)\n"
    );
}
