//! A baseline that is no measure of this run: its runs have failed, or it comes from another host.

#![cfg(unix)]

use serde_json::json;

use crate::support::Sandbox;

/// It is so wide that the clock cannot fail it.
const LIMIT: &str = "--max-slowdown 100000%";

#[test]
fn failed_runs_in_an_export_are_no_figures_unless_their_code_is_listed() {
    let sandbox = Sandbox::new();
    let export = |code: serde_json::Value| {
        let mut codes = vec![json!(0); 19];
        codes.push(code);
        let runs = codes
            .iter()
            .map(|code| json!({"time_wall_clock": {"value": 1.0}, "exit_code": code}));
        [
            json!({"command": "true", "measurements": Vec::from_iter(runs)}),
            json!({"command": "true", "times": vec![1.0; 20], "exit_codes": codes}),
        ]
    };
    for (code, flags, exit) in [
        (json!(0), "", 0),
        (json!(124), "", 1),
        (json!(124), "-i", 1),
        (json!(124), "-i=124", 0),
        (json!(null), "", 1),
    ] {
        for result in export(code) {
            sandbox.write("old.json", &json!({"results": [result]}).to_string());
            let ran = sandbox.run(&format!(
                "time -r 10 {flags} --baseline old.json {LIMIT} true"
            ));
            let is_told = ran.stdout.contains("runs of the baseline failed");
            assert_eq!((ran.code, is_told), (Some(exit), exit == 1), "{ran:?}");
        }
    }
}

#[test]
fn runs_that_were_kept_by_ignoring_failures_compare_with_nothing() {
    let sandbox = Sandbox::new();
    let time = |code: u8, flags: &str| {
        sandbox.write("app.sh", &format!("exit {code}"));
        sandbox.run(&format!("time -r 12 {flags} 'sh app.sh'"))
    };
    time(3, "-i --bundle failed").exits(0);
    time(0, "-i --bundle sound").exits(0);
    time(3, "-i=3 --bundle listed").exits(0);

    time(0, &format!("-i --baseline failed {LIMIT}"))
        .exits(1)
        .says("exited with 0, and the baseline with 3");
    time(3, &format!("-i --baseline sound {LIMIT}")).exits(1);
    time(0, &format!("-i --baseline sound {LIMIT}")).exits(0);
    time(3, &format!("-i=3 --baseline listed {LIMIT}")).exits(0);
    sandbox
        .run("compare failed sound")
        .exits(2)
        .says("baseline failed with exit 3");
}

#[test]
fn another_host_is_named_before_any_figure() {
    let sandbox = Sandbox::new();
    let cell = json!({"stage": "time", "benchmark_id": "commands", "tool": "true", "target": "default",
                      "median": 1.0, "unit": "s"});
    let baseline = json!({"host": "runner (Example Q9000)", "cells": [cell]});
    sandbox.write("old.json", &baseline.to_string());

    let line = format!(
        "time -r 10 --baseline old.json {LIMIT} --bundle b --export-markdown table.md true"
    );
    let terminal = sandbox.run(&line).exits(0).stdout;
    let compared = sandbox
        .run(&format!("compare old.json b {LIMIT}"))
        .exits(0)
        .stdout;
    for text in [terminal, compared, sandbox.read("table.md")] {
        let host = text.find("from another host").unwrap_or(usize::MAX);
        assert!(
            text.contains("Q9000") && Some(host) < text.find("within --max-slowdown"),
            "{text}"
        );
    }
    for file in ["b/REPORT-DRAFT.md", "b/charts/vs-baseline.svg"] {
        assert!(sandbox.read(file).contains("from another host"), "{file}");
    }
    assert_eq!(
        sandbox.json("b/benchmarks.json")["baseline"]["other_host"],
        baseline["host"]
    );

    let at_home = sandbox.run("time -r 10 --baseline b true").exits(0);
    assert!(!at_home.stdout.contains("another host"));
}

#[test]
fn another_host_is_named_on_the_plan_and_while_the_rounds_run() {
    let sandbox = Sandbox::with_suite(
        "[[stage]]\nid = 's'\nrounds = 2\n[[stage.case]]\nid = 'c'\n\
         run.sh = { shell = 'while test -e hold; do sleep 0.05; done' }",
    );
    let cell = json!({"stage": "s", "benchmark_id": "c", "tool": "sh", "target": "default",
                      "median": 1.0, "unit": "s"});
    let baseline = json!({"host": "runner (Example Q9000)", "cells": [cell]});
    sandbox.write("old.json", &baseline.to_string());
    sandbox.write("hold", "");

    let mut terminal = crate::terminal::Terminal::open(&sandbox, "run --baseline old.json");
    terminal.wait_for("Q9000").answer("MATRIX", "y");
    terminal.answer("GATE 1", "y").wait_for("LIVE 1");
    terminal.wait_for("from another host");
    std::fs::remove_file(sandbox.path("hold")).unwrap();
    terminal.wait_for("GATE 2");
}
