//! The change is what a limit judges, doing its work, whatever else the suite or the flags ask for.
#![cfg(target_os = "linux")]

use crate::revisions::Project;
use crate::support::Sandbox;

const LIMIT: &str = "--metric output_bytes --max-slowdown 20%";

/// `app N` makes the project's program write N bytes for each of its argument.
fn project(script: &str) -> Option<Project> {
    let app = r#"app() { printf '#!/bin/sh\nhead -c $((%s * $1)) /dev/zero\n' "$1" > tool; chmod +x tool; }"#;
    Project::with(&format!("{app}\n{script}"))
}

fn suite(top: &str, revisions: [&str; 2], stage: &str, case: &str) -> String {
    let mut suite = format!("format = 1\n{top}\n");
    let mut runs = String::new();
    for revision in revisions {
        let id = if revision == "HEAD" { "base" } else { "head" };
        suite += &format!("[[tool]]\nid = '{id}'\nrevision = '{revision}'\nbin = './tool'\n");
        runs += &format!("run.{id} = './tool {{{{param.n}}}}'\n");
    }
    format!("{suite}[[stage]]\nid = 's'\n{stage}\n[[stage.case]]\nid = 'c'\n{case}\n{runs}")
}

#[test]
fn a_gain_since_the_baseline_pays_for_no_loss_against_base() {
    let Some(project) = project("app 50; commit old; echo '#' >> tool") else {
        return;
    };
    let diff = "diff --base HEAD -r 12 './tool 1'";
    project
        .run(&format!("{diff} --metric output_bytes --bundle ../old"))
        .exits(0);
    project.shell("sed -i s/50/10/ tool; git commit -qam quicker");

    for (bytes, code) in [(11, 0), (40, 4)] {
        project.shell(&format!("git checkout -q tool; sed -i s/10/{bytes}/ tool"));
        project
            .run(&format!("{diff} {LIMIT} --baseline ../old --bundle b"))
            .exits(code);
    }
}

#[test]
fn a_sweep_sets_head_against_base_under_a_limit() {
    for (bytes, values, code) in [(70, "[4, 3]", 4), (11, "[3, 9]", 0)] {
        let Some(project) = project(&format!("app 10; commit base; app {bytes}")) else {
            return;
        };
        let case = format!("params.n = {values}\ncompare_by = 'n'");
        project
            .0
            .write("s.toml", &suite("", ["HEAD", "WORKTREE"], "", &case));
        project
            .run(&format!("run s.toml --auto --rounds 10 --bundle b {LIMIT}"))
            .exits(code);
        project.0.run("resume b").exits(code);
    }
}

#[test]
fn the_tool_under_test_is_never_the_exempt_reference() {
    let Some(project) = project("app 10; commit base; app 60") else {
        return;
    };
    for (top, stage, code) in [
        ("", "", 2),
        ("under_test = 'head'", "", 2),
        ("under_test = 'head'", "reference = 'base'", 4),
        ("under_test = 'base'", "", 0),
    ] {
        project.0.write(
            "s.toml",
            &suite(top, ["WORKTREE", "HEAD"], stage, "params.n = [1]"),
        );
        project
            .run(&format!("run s.toml --auto --rounds 8 --bundle b {LIMIT}"))
            .exits(code);
    }
}

#[test]
fn sides_that_fail_in_every_round_pass_only_if_their_code_is_listed() {
    let sandbox = Sandbox::new();
    let time = |flags: &str| {
        sandbox.run(&format!(
            "time -r 8 {flags} 'echo a; exit 2' 'echo b; exit 2'"
        ))
    };
    time(&format!("{LIMIT} -i")).exits(1).says("every round");
    time(&format!("{LIMIT} -i=2")).exits(0);
    time(&format!("{LIMIT} -i --allow exit_code")).exits(0);
    time("-i").exits(0);
}

#[test]
fn other_code_on_other_data_does_not_compare_with_a_baseline() {
    let sandbox = Sandbox::new();
    let time = |flags: &str| sandbox.run(&format!("time -r 10 {flags} 'sh app.sh in.txt'"));
    let gate = format!("{LIMIT} --baseline before");
    sandbox.write("app.sh", "cat $1");
    sandbox.write("in.txt", "1234567890");
    time("--metric output_bytes --bundle before").exits(0);

    // Where only the data has changed, that is the change.
    sandbox.write("in.txt", "12");
    time(&gate).exits(0);

    sandbox.write("app.sh", "cat $1 $1 $1");
    time(&gate).exits(1).says("input_differs");
    time(&format!("{gate} --allow input_differs")).exits(0);

    sandbox.write("in.txt", "1234567890");
    time(&gate).exits(4);
}
