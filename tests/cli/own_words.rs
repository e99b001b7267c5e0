//! What the operator writes in the draft, on its way to the page and into a docs tree.
#![cfg(unix)]

use std::process::Command;

use crate::support::{Sandbox, finish, has_programs};

const DRAFT: &str = "b/REPORT-DRAFT.md";
const PAGE: &str = "b/benchmarks.html";

/// A finished run, whose draft has these words in place of its marks.
fn edited(save: fn(String) -> String) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("time -r 2 --bundle b true 'echo a'").exits(0);
    sandbox.write(
        DRAFT,
        &save(
            sandbox
                .read(DRAFT)
                .replace("<!-- TODO -->", "We **like** it. <script>x</script>"),
        ),
    );
    sandbox
}

#[test]
fn the_words_reach_the_page_as_text_and_the_rest_keeps_its_charts() {
    for save in [
        |text| text,
        |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n")),
    ] {
        let sandbox = edited(save);
        let (draft, before) = (sandbox.read(DRAFT), sandbox.read(PAGE));
        sandbox.run("report b").exits(0).says("have your words");
        sandbox.run("report b --out again").exits(0);
        let words = "<div class=\"prose\"><p>We <strong>like</strong> it. &lt;script&gt;x&lt;/script&gt; </p>\n</div>\n";
        for page in [sandbox.read(PAGE), sandbox.read("again/benchmarks.html")] {
            assert!(
                page.contains(words) && page.replace(words, "") == before,
                "{page}"
            );
        }
        assert_eq!(sandbox.read(DRAFT), draft.trim_start_matches('\u{feff}'));
    }
}

#[test]
fn words_about_other_results_leave_the_page_and_are_kept() {
    let sandbox = edited(|text| text);
    sandbox.run("report b").exits(0);
    sandbox.run("resume b --rounds 3").exits(0);
    assert!(
        !sandbox.read(PAGE).contains("like")
            && sandbox
                .read("b/REPORT-DRAFT.edited-1.md")
                .contains("**like**")
    );
}

#[test]
fn promote_publishes_the_suite_and_says_that_the_page_is_marked_even_if_the_mark_was_cut() {
    let sandbox = edited(|text| {
        String::from_iter(
            text.split_inclusive('\n')
                .filter(|line| !line.contains("Not fit")),
        )
    });
    sandbox
        .run("promote b --to docs --name one")
        .exits(0)
        .says("Not fit to publish");
    assert_eq!(
        sandbox.read("docs/raw/one_suite.toml"),
        sandbox.read("b/suite.toml")
    );
    assert!(
        sandbox
            .read("docs/one-time.md")
            .contains("](raw/one_suite.toml)")
    );
    assert!(
        sandbox.read(PAGE).contains("<strong>like</strong>")
            && sandbox.read(PAGE).contains("Not fit to publish")
    );
}

#[test]
fn a_suite_says_how_many_rounds_are_fit_to_publish_but_never_too_few_for_an_interval() {
    for (key, rounds, is_marked) in [
        ("", 10, true),
        ("rounds_to_publish = 10", 10, false),
        ("rounds_to_publish = 2", 2, true),
    ] {
        let sandbox = Sandbox::with_suite(&format!(
            "{key}\n[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\nrun.true = 'true'"
        ));
        sandbox
            .run(&format!("run --auto --bundle b --rounds {rounds}"))
            .exits(0);
        assert_eq!(
            sandbox.read(DRAFT).contains("Not fit to publish"),
            is_marked,
            "{key}"
        );
    }
}

#[test]
fn a_bundle_does_not_show_in_git_status() {
    if !has_programs(&["git"]) {
        return;
    }
    let sandbox = Sandbox::with_suite(
        "[[stage]]\nid = 's'\nrounds = 1\n[[stage.case]]\nid = 'c'\nrun.true = 'true'",
    );
    let git = |words: &[&str]| {
        finish(
            Command::new("git")
                .args(words)
                .current_dir(sandbox.path("")),
        )
        .exits(0)
        .stdout
    };
    git(&["init", "--quiet"]);
    for flags in ["", "--bundle b", "--bundle b --force"] {
        sandbox.run(&format!("run --auto {flags}")).exits(0);
        assert_eq!(git(&["status", "--porcelain"]), "?? benchgate.toml\n");
    }
}
