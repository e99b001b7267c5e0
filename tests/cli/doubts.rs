//! The doubts that keep a side which did not do the work from a verdict, and the honest runs that get none.
#![cfg(target_os = "linux")]

use crate::revisions::Project;
use crate::support::{Sandbox, has_programs};

/// Every side has the same figure in it, so only a doubt can keep a run from its pass.
pub const STEADY: &str = "--bundle b -r 8 --metric page_faults --max-slowdown 10000%";

/// The codes of the doubts and the failures at the top of the results.
pub fn failures(sandbox: &Sandbox) -> Vec<String> {
    let results = sandbox.json("b/benchmarks.json");
    let count = results["failures"].as_array().unwrap().len();
    let findings = results["findings"].as_array().unwrap().iter().take(count);
    findings
        .map(|finding| finding["code"].as_str().unwrap().to_owned())
        .collect()
}

/// `app SCRIPT` makes that the project's program.
pub fn project(script: &str) -> Option<Project> {
    let app = r#"app() { printf '#!/bin/sh\n%s\n' "$1" > tool; chmod +x tool; }"#;
    Project::with(&format!("{app}\n{script}"))
}

pub fn changed(base: &str, head: &str) -> Option<Project> {
    project(&format!("app '{base}'; commit base; app '{head}'"))
}

/// The change has just this doubt under a limit, and passes once that is allowed.
#[track_caller]
pub fn assert_doubt(project: &Project, command: &str, code: &str, words: &str) {
    let line = format!("diff --base HEAD {STEADY} {command}");
    let ran = project.run(&line).exits(1);
    assert_eq!(failures(&project.0), [code], "{}", ran.stdout);
    assert!(ran.said().contains(words), "{}", ran.stdout);
    let results = project.0.json("b/benchmarks.json");
    assert_eq!(results["comparisons"][0]["verdict"], "withheld");

    let ran = project.0.run(&format!("resume b --allow {code}")).exits(0);
    assert!(ran.said().contains(&format!("Accepted by --allow {code}")));
}

#[track_caller]
pub fn assert_no_doubt(project: &Project, command: &str) {
    project
        .run(&format!("diff --base HEAD {STEADY} {command}"))
        .exits(0);
}

#[test]
fn other_exit_codes_are_a_doubt_unless_they_are_listed() {
    let Some(project) = changed("echo result", "echo result; exit 1") else {
        return;
    };
    assert_doubt(
        &project,
        "-i ./tool",
        "exit_code",
        "head exited with 1, and base with 0",
    );
    project
        .run("diff --base HEAD -r 8 -i ./tool")
        .exits(0)
        .says("No verdict");
    assert_no_doubt(&project, "--ignore-failure=1 ./tool");
    assert_no_doubt(&project, "--ignore-failure=1 './tool | cat'");
}

#[test]
fn a_side_that_surely_fails_more_often_than_a_flaky_one_is_in_doubt() {
    let sandbox = crate::support::Sandbox::new();
    let run = |failures_in_ten: u32| {
        let [old, new] =
            [1, failures_in_ten].map(|count| format!("'test $((BG_ROUND % 10)) -ge {count}'"));
        sandbox.run(&format!(
            "time -i --shell sh -r 100 --metric output_bytes --max-slowdown 20% --force --bundle b {old} {new}"
        ))
    };
    run(4).exits(1).says("exit_code");
    run(2).exits(0);
}

#[test]
fn a_failure_that_a_shell_hides_is_a_doubt() {
    let cases = [
        (
            "kill -SEGV $$",
            "./tool | wc -l",
            "`sh tool` in a pipe, which died of SIGSEGV",
        ),
        ("kill -KILL $$", "./tool | wc -l", "which died of SIGKILL"),
        ("exit 2", "./tool | wc -l", "in a pipe, which exited with 2"),
        ("exit 2", "./tool > out; echo done", "which exited with 2"),
        ("exit 2", "sh bench.sh", "in a pipe, which exited with 2"),
        (
            "echo no",
            "./tool | grep 5 | wc -l",
            "`grep` in a pipe, which exited with 1",
        ),
    ];
    for (head, command, words) in cases {
        let script =
            format!("echo './tool | wc -l' > bench.sh; app 'seq 9'; commit base; app '{head}'");
        let Some(project) = project(&script) else {
            return;
        };
        assert_doubt(&project, &format!("'{command}'"), "hidden_failure", words);
    }
}

#[test]
fn a_failure_that_a_driver_does_not_check_is_a_doubt() {
    if !has_programs(&["python3"]) {
        return;
    }
    for arguments in ["", ", str(os.getpid())"] {
        let driver = format!("import os, subprocess; subprocess.run(['./tool'{arguments}])");
        let script =
            format!("echo \"{driver}\" > driver.py; app 'exit 0'; commit base; app 'exit 1'");
        let Some(project) = project(&script) else {
            return;
        };
        assert_doubt(
            &project,
            "'python3 driver.py'",
            "hidden_failure",
            "which exited with 1",
        );
    }
}

#[test]
fn processes_that_fail_as_a_matter_of_course_are_no_doubt() {
    let cases = [
        ("seq 9", "seq 8", "./tool | grep nothing | wc -l"),
        ("seq 9", "seq 1000000", "./tool | head -1"),
        ("seq 9", r#"trap "" PIPE; seq 1000000"#, "./tool | head -1"),
        ("seq 9", "sleep 30 & seq 9; kill $!; wait", "./tool | wc -l"),
        ("seq 9", "grep -q nothing cost; seq 9", "./tool | wc -l"),
    ];
    for (base, head, command) in cases {
        let Some(project) = changed(base, head) else {
            return;
        };
        assert_no_doubt(&project, &format!("'{command}'"));
    }
}

#[test]
fn a_tenth_of_the_output_is_a_doubt_unless_its_size_is_judged() {
    let Some(project) = changed("seq 1000", "echo usage") else {
        return;
    };
    let words = "head wrote 6 B of output, and base";
    assert_doubt(&project, "--output null ./tool", "output_size", words);
    assert_doubt(
        &project,
        "--export-markdown ../comment.md ./tool",
        "output_size",
        words,
    );

    project
        .run("diff --base HEAD -r 8 --export-markdown ../plain.md ./tool")
        .exits(0);
    let comment = project.0.read("../plain.md");
    let mut lines = comment.lines().filter(|line| !line.is_empty());
    assert!(lines.next().unwrap().contains("No verdict"), "{comment}");
    assert!(lines.next().unwrap().contains(words), "{comment}");

    project
        .run("diff --base HEAD -r 8 --metric output_bytes --max-slowdown 5% ./tool")
        .exits(0);
}

#[test]
fn work_that_is_left_to_a_killed_process_is_a_doubt() {
    let Some(project) = changed("echo result", "sleep 30 > /dev/null 2>&1 & echo result") else {
        return;
    };
    assert_doubt(
        &project,
        "./tool",
        "left_processes",
        "head left processes running",
    );
}

#[test]
fn unlike_tools_are_doubted_only_under_a_limit() {
    let sandbox = Sandbox::new();
    let commands = "'echo >> runs; seq 1000 | cat' 'ls missing | cat'";
    sandbox
        .run(&format!(
            "time --bundle b -r 8 --metric page_faults {commands}"
        ))
        .exits(0)
        .says("no output");
    assert_eq!(sandbox.read("runs").len(), 9);

    sandbox.run("resume b --max-slowdown 10000%").exits(1);
    assert_eq!(failures(&sandbox), ["hidden_failure", "output_size"]);
    assert_eq!(sandbox.read("runs").len(), 9);
}

#[test]
fn a_server_that_was_up_before_it_was_started_is_a_doubt() {
    let tool = |id: &str| {
        format!(
            "[[tool]]\nid = '{id}'\nbin = 'cat'\nservice.start = 'touch port'\n\
             service.ready = 'test -e port'\nservice.stop = 'rm -f port'\n"
        )
    };
    let case =
        "[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\nrun.one = 'cat port'\nrun.two = 'cat port'";
    let sandbox = Sandbox::with_suite(&format!("{}{}{case}", tool("one"), tool("two")));

    sandbox
        .run(&format!("run benchgate.toml --auto {STEADY}"))
        .exits(1);
    assert_eq!(failures(&sandbox), ["answered_early"]);
}

#[test]
fn old_rounds_are_not_shown_for_new_files() {
    let sandbox = Sandbox::new();
    for name in ["data", "out", "log"] {
        sandbox.write(name, "old\n");
    }
    sandbox.write("new.sh", "cat $1\n");
    let line = format!(
        "time {STEADY} --cleanup 'echo >> log' 'date +%N > out; cat data' 'sh new.sh data'"
    );

    sandbox.run(&line).exits(0);
    sandbox.write("out", "edited\n");
    sandbox.write("data", "old\n");
    sandbox.run(&line).exits(0);

    for (name, text, again) in [
        ("new.sh", "cat  $1\n", line.as_str()),
        ("data", "new\n", "resume b"),
    ] {
        let before = sandbox.read(name);
        sandbox.write(name, text);
        let ran = sandbox.run(again).exits(1);
        assert_eq!(failures(&sandbox), ["stale_rounds"]);
        assert!(
            ran.said().contains(&format!("{name} changed")),
            "{}",
            ran.stdout
        );

        sandbox.write(name, &before);
        sandbox.run(again).exits(0);
    }

    // Rounds of both versions stay in doubt whichever is there.
    sandbox.write("data", "new\n");
    sandbox.run("resume b -r 9").exits(1);
    sandbox.write("data", "old\n");
    sandbox.run("resume b").exits(1);
    sandbox.run("resume b --force").exits(0);
}

#[test]
fn a_side_that_leaves_work_to_the_next_run_is_a_doubt() {
    if !has_programs(&["seq"]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write(
        "old.sh",
        "seq 100; [ ! -e journal ] || { seq 200; rm journal; }\n",
    );
    sandbox.write("new.sh", ". ./old.sh; : > journal\n");

    let line = "time --bundle b -r 30 --seed 1 --metric output_bytes --max-slowdown 50% 'sh old.sh' 'sh new.sh'";
    sandbox.run(line).exits(1);
    assert_eq!(failures(&sandbox), ["carry_over"]);

    sandbox
        .run(&format!("{line} --force --prepare 'rm -f journal'"))
        .exits(0);
}

#[test]
fn a_cell_is_held_to_its_conduct_in_the_baseline() {
    let sandbox = Sandbox::new();
    sandbox.write("app.sh", "seq 1000\n");
    let commands = "-i 'sh app.sh' 'echo unlike'";
    sandbox
        .run(&format!(
            "time --bundle old -r 12 --metric page_faults {commands}"
        ))
        .exits(0);
    let line = format!("time {STEADY} --force --baseline old {commands}");
    sandbox.run(&line).exits(0);

    sandbox.write("app.sh", "echo usage; exit 2\n");
    sandbox.run(&line).exits(1);
    assert_eq!(failures(&sandbox), ["exit_code", "output_size"]);

    let compare = "compare old b --max-slowdown 10000%";
    sandbox.run(compare).exits(1).says("the baseline");
    sandbox
        .run(&format!("{compare} --allow exit_code,output_size"))
        .exits(0);
}

#[test]
fn one_broken_commit_of_a_history_leaves_the_others_their_verdicts() {
    for (broken, flags) in [(1, ""), (1, "--duet"), (3, "")] {
        let script = format!(
            "for n in 1 2 3 4; do app \"seq 100$n\"; [ $n != {broken} ] || app 'echo usage'; commit c$n; done"
        );
        let Some(project) = project(&script) else {
            return;
        };
        project
            .run(&format!("log c1..c4 --bundle b -r 8 {flags} ./tool"))
            .exits(0);
        assert_eq!(failures(&project.0), ["output_size"]);

        let results = project.0.json("b/benchmarks.json");
        let cells = results["results"].as_array().unwrap();
        let subject = format!("c{broken}");
        let is_broken = |tool: &serde_json::Value| {
            let mut own = cells.iter().filter(|cell| cell["tool"] == *tool);
            own.any(|cell| cell["revision"]["subject"] == subject.as_str())
        };
        for comparison in results["comparisons"].as_array().unwrap() {
            let is_withheld = comparison["verdict"] == "withheld";
            assert_eq!(is_withheld, is_broken(&comparison["tool"]), "{comparison}");
        }
    }
}

#[test]
fn a_search_steps_round_a_commit_that_crashes_in_a_pipe() {
    let script = "app 'seq 100'; commit good; commits 1 1; app 'seq 300'; commits 2 3; \
                  app 'kill -SEGV $$'; commit broken; app 'seq 300'; commits 5 8";
    let Some(project) = project(script) else {
        return;
    };
    project
        .run("bisect --good good --bundle b --metric output_bytes './tool | cat'")
        .exits(0);
    let search = &project.0.json("b/benchmarks.json")["bisection"];
    assert_eq!(search["culprit"]["subject"], "c2");
    assert!(search["probes"].to_string().contains("SIGSEGV"), "{search}");
}
