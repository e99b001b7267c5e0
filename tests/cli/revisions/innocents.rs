//! `bisect` and `log` lay a slowdown on no commit that has not made it.

use super::{APP, Project};
use crate::support::Ran;
use crate::terminal::Terminal;
use crate::watch::Results;

#[track_caller]
fn assert_named(project: &Project, ran: Ran, subject: &str) {
    let ran = ran.exits(0);
    let hash = project.hash(subject);
    assert_eq!(
        ran.stdout.lines().last(),
        Some(hash.as_str()),
        "{}",
        ran.stdout
    );
}

#[track_caller]
fn assert_culprit_is_named(script: &str) {
    let Some(project) = Project::with(script) else {
        return;
    };
    let ran = project.run(&format!("bisect --good first {APP}"));
    assert_named(&project, ran, "culprit");
}

#[test]
fn a_spike_that_was_reverted_is_not_named() {
    for spike in [4000, 1300, 1200] {
        assert_culprit_is_named(&format!(
            "commits 1 2; cost {spike}; commit spike; commits 4 5; cost 1000; commit revert
             cost 1300; commit culprit; commit c8"
        ));
    }
}

#[test]
fn a_slowdown_within_a_spike_is_named() {
    assert_culprit_is_named(
        "cost 4000; commit spike; commit c2; cost 4300; commit culprit; commit c4
         cost 1300; commit revert; commit c6",
    );
}

#[test]
fn the_end_of_a_dip_is_not_named() {
    for dip in [700, 1000] {
        assert_culprit_is_named(&format!(
            "echo 0 > more; printf '#!/bin/sh\\nhead -c $(($(cat cost) + $(cat more))) /dev/zero\\n' > app.sh
             commit c1; echo 300 > more; commit culprit; cost $(({dip} - 300)); commit dip; commit c4
             cost 1000; commit undone; commits 6 8"
        ));
    }
}

#[test]
fn a_spike_on_a_branch_is_not_named_once_the_mainline_has_reverted_it() {
    assert_culprit_is_named(
        "git switch -qc topic; cost 4000; commit spike; cost 4300; commit culprit; commit b3
         git switch -q main; commit m1; git merge -q --no-edit topic; cost 1300; commit revert; commit m2",
    );
}

#[test]
fn a_slowdown_that_may_hide_among_commits_that_do_no_work_is_a_range() {
    let script = "commit c1; cost 200; commit stub; commit c3; cost 1300; commit mended; commit c5";
    let Some(project) = Project::with(script) else {
        return;
    };
    let ran = project.run(&format!("bisect --good first {APP}"));
    let ran = ran.exits(1).says("may have skipped the work");
    let range = format!("{}..{}", project.hash("c1"), project.hash("mended"));
    assert_eq!(ran.stdout.lines().last(), Some(range.as_str()));
}

/// The app prints the sum of what is in `cost` and in `more`, unless `skip` says that it leaves the second out.
const TWO_PARTS: &str = r#"echo 1000 > more; echo no > skip
printf '#!/bin/sh\nhead -c $(cat cost) /dev/zero; grep -q yes skip || head -c $(cat more) /dev/zero\n' > app.sh"#;

#[test]
fn a_revert_that_brings_back_work_which_has_grown_is_a_range() {
    let script = format!(
        "{TWO_PARTS}; commit good; commit c1; echo yes > skip; commit skipped; commit c3
         echo 3000 > more; commit culprit; commit c5; echo no > skip; commit revert; commit c7"
    );
    let Some(project) = Project::with(&script) else {
        return;
    };
    let ran = project.run(&format!("bisect --good good {APP}")).exits(1);
    let range = format!("{}..{}", project.hash("c1"), project.hash("revert"));
    assert_eq!(ran.stdout.lines().last(), Some(range.as_str()));
}

#[test]
fn a_slowdown_that_was_landed_again_is_named() {
    assert_culprit_is_named(
        "commit c1; cost 1500; commit landed; cost 1000; commit revert; commit c4
         cost 1500; commit culprit; commit c6",
    );
}

#[test]
fn an_amount_on_a_branch_that_is_older_than_a_speedup_is_named() {
    let script = format!(
        "{TWO_PARTS}; cost 9000; commit fork; git switch -qc topic; commits 1 2; echo 3000 > more
         commit culprit; commits 4 5; git switch -q main; cost 1000; commit good; commits 6 7
         git merge -q --no-edit topic; commit c8"
    );
    let Some(project) = Project::with(&script) else {
        return;
    };
    let ran = project.run(&format!("bisect --good good {APP}"));
    assert_named(&project, ran, "culprit");
    let share = project.0.json("b/benchmarks.json")["bisection"]["share"].as_f64();
    assert!((share.unwrap() - 1.0).abs() < 0.01, "{share:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_commit_that_lengthens_the_benchmark_is_not_named() {
    let script =
        "echo 'sh app.sh' > bench.sh; commit good; commit c1; cost 1500; commit culprit; commit c3
        echo 'for n in 1 2 3 4; do sh app.sh; done' > bench.sh; commit longer; commit c5";
    let Some(project) = Project::with(script) else {
        return;
    };
    let line = "bisect --good good --metric output_bytes --bundle b 'sh bench.sh'";
    project.run(line).exits(1).says("input_differs");
    let ran = project.run(&format!("{line} --same bench.sh"));
    assert_named(&project, ran, "culprit");
}

#[test]
fn resume_tries_again_what_failed_to_build_or_run() {
    let fails = "[ ! -e note-c1 ] || [ -e note-c3 ] || [ ! -e {root}/../down ]";
    let as_build = format!("--build '({fails}) && install app.sh app'");
    let as_hook = format!("--build 'install app.sh app' --prepare '{fails}'");
    for flags in [as_build, as_hook] {
        let script = "commit c1; cost 1300; commit culprit; commit c3; touch ../down";
        let Some(project) = Project::with(script) else {
            return;
        };
        let line = format!("bisect --good first {flags} --metric output_bytes --bundle b ./app");
        project.run(&line).exits(1).says("cannot be tested");
        project.0.run("resume b").exits(1).says("cannot be tested");

        project.shell("rm ../down");
        assert_named(&project, project.0.run("resume b"), "culprit");
        project.0.run("status b").says("complete");
    }
}

#[test]
fn log_tells_what_it_left_out_and_gives_the_line_that_finds_the_commit() {
    let Some(project) = Project::with("commits 1 20; cost 2000; commit culprit; commits 22 38")
    else {
        return;
    };
    let line = format!("log first.. -r 14 -i=3,4 -L n 1 --export-markdown ../comment.md {APP}");
    let ran = project.run(&line).exits(0);

    let results = Results::of(&project.0);
    let mut steps = results.cells().iter().map(|cell| &cell["step"]);
    let step = steps.find(|step| step["verdict"] == "slower").unwrap();
    assert_eq!(step["commits"], 2);
    assert_eq!(project.0.json("b/benchmarks.json")["commits_left_out"], 19);

    let command = step["find_with"].as_str().unwrap();
    for text in [ran.stdout, project.0.read("../comment.md")] {
        for words in ["20 of 39 commits", "over 2 commits", command] {
            assert!(text.contains(words), "no `{words}` in\n{text}");
        }
    }
    let chart = project.0.read("b/charts/history.svg");
    assert!(chart.contains("Left out") && chart.contains("over 2 commits"));
    Terminal::open(&project.0, "replay b")
        .wait_for("20 of 39 commits")
        .send("q")
        .exits(0);

    let arguments = command.strip_prefix("benchgate ").unwrap();
    assert_named(&project, project.run(arguments), "culprit");
}

#[test]
fn a_step_spans_the_commits_that_did_not_build_and_its_line_holds_no_secret() {
    let script = "touch broken; cost 2000; commit culprit; rm broken; commit mended";
    let Some(project) = Project::with(script) else {
        return;
    };
    project
        .run(&format!("log first.. --env API_TOKEN=hunter2hunter2 {APP}"))
        .exits(1)
        .says("over 2 commits")
        .says("benchgate bisect --good");
    assert_eq!(project.shell("grep -rl hunter2 b || true"), "");
}
