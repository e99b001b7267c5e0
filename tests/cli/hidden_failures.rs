//! Failures that a pipe, a script or a wrapper hides, and their honest look-alikes.
#![cfg(target_os = "linux")]

use crate::doubts::{STEADY, assert_doubt, assert_no_doubt, changed, failures, project};
use crate::support::{Sandbox, has_programs};
use crate::watch::write_program;

#[test]
fn a_stage_that_fails_on_both_sides_is_a_doubt() {
    let Some(project) = changed("cat; echo 1", "cat; echo 2") else {
        return;
    };
    for (command, words) in [
        (
            "cat missing | ./tool",
            "`cat` in a pipe, which exited with 1",
        ),
        ("{ echo; cat missing; } | ./tool", "`cat` in a pipe"),
        (
            "./missing | ./tool",
            "`missing` in a pipe, which was not found",
        ),
    ] {
        assert_doubt(&project, &format!("'{command}'"), "hidden_failure", words);
    }
    for command in [
        "-i 'cat missing | ./tool'",
        "--ignore-failure=1 'cat missing | ./tool'",
        "'{ cat missing || true; } | ./tool'",
        "'echo cost | xargs grep nothing | ./tool'",
        "'for f in cost missing; do [ -e $f ] && cat $f; done | ./tool'",
    ] {
        assert_no_doubt(&project, command);
    }
}

#[test]
fn a_failure_is_found_whatever_its_arguments_and_under_find() {
    let script = r#"echo 'out=$(mktemp); ./tool -o "$out"; rm "$out"' > run.sh; app true; commit base; app 'exit 1'"#;
    let Some(project) = project(script) else {
        return;
    };
    for command in ["'sh run.sh'", r#"'find cost -exec ./tool {} ";"'"#] {
        assert_doubt(
            &project,
            command,
            "hidden_failure",
            "`sh tool`, which exited with 1",
        );
    }
}

#[test]
fn a_program_that_a_script_cannot_start_is_a_doubt() {
    let shells = if has_programs(&["bash"]) {
        &["sh", "bash"][..]
    } else {
        &["sh"]
    };
    for (call, change) in [
        ("./tool", "mv tool renamed"),
        ("./tool", "chmod -x tool"),
        ("PATH=$PWD:$PATH; tool", "mv tool renamed"),
    ] {
        let script = format!("echo '{call}; echo done' > run.sh; app true; commit base; {change}");
        let Some(project) = project(&script) else {
            return;
        };
        for shell in shells {
            assert_doubt(
                &project,
                &format!("'{shell} run.sh'"),
                "hidden_failure",
                "was not found or could not",
            );
        }
    }
}

#[test]
fn a_script_may_gain_probes() {
    let probes = "./optional; no-such-program; command -v another; ls missing";
    let Some(project) = changed("ls cost", &format!("{probes}; ls cost")) else {
        return;
    };
    assert_no_doubt(&project, "./tool");
}

#[test]
fn a_side_that_works_only_once_is_a_doubt() {
    let work = "mkdir lock || exit 1; seq 9";
    let Some(project) = changed(&format!("{work}; rmdir lock"), work) else {
        return;
    };
    assert_doubt(
        &project,
        "'./tool | wc -l'",
        "hidden_failure",
        "which exited with 1",
    );
}

#[test]
fn a_build_that_fails_in_a_pipe_is_an_error() {
    let Some(project) = changed("ls missing | cat; true", "exit 2") else {
        return;
    };
    let line = format!("diff --base HEAD {STEADY} --build './tool 2>&1 | tail -n 5' 'sh app.sh'");
    let ran = project.run(&line).exits(1);
    assert!(ran.said().contains("build failed"), "{}", ran.stdout);
    project
        .run(&format!("{line} --allow hidden_failure"))
        .exits(0);

    project.shell("git checkout -q tool; echo 'yes | head -1' >> tool");
    project.run(&line).exits(0);
}

#[test]
fn a_few_words_more_are_a_doubt_only_from_a_side_that_is_far_quicker() {
    let Some(project) = changed("true", "sleep 0.05; echo done") else {
        return;
    };
    assert_no_doubt(&project, "./tool");
    assert_no_doubt(&project, "'./tool > out'");

    let Some(project) = changed("sleep 0.2", "echo usage") else {
        return;
    };
    assert_doubt(&project, "./tool", "output_size", "head wrote 6 B");
}

#[test]
fn a_crash_is_found_behind_a_wrapper() {
    let sandbox = Sandbox::new();
    sandbox.write("old", "seq 9\n");
    sandbox.write("new", "kill -SEGV $$\n");
    for wrapper in ["env A=1", "timeout 60"] {
        let [old, new] =
            ["old", "new"].map(|side| format!(r#""{wrapper} sh -c 'sh {side} | wc -l'""#));
        sandbox
            .run(&format!("time {STEADY} --force {old} {new}"))
            .exits(1);
        assert_eq!(failures(&sandbox), ["hidden_failure"]);
    }
}

#[test]
fn compare_finds_a_crash_in_the_pipe_of_a_run_that_had_no_limit() {
    let sandbox = Sandbox::new();
    for (bundle, script) in [("old", "seq 9\n"), ("new", "kill -SEGV $$\n")] {
        sandbox.write("app.sh", script);
        let line = format!("time --bundle {bundle} -r 12 --metric page_faults 'sh app.sh | wc -l'");
        sandbox.run(&line).exits(0);
    }
    sandbox
        .run("compare old new --max-slowdown 10000%")
        .exits(1)
        .says("SIGSEGV");
}

#[test]
fn compare_finds_a_failure_in_the_script_of_a_run_that_had_no_limit() {
    let sandbox = Sandbox::new();
    write_program(&sandbox, "all", "sh app.sh; echo done");
    for command in ["./all", "'sh all'", "'sh app.sh; echo done'"] {
        for (bundle, script) in [("old", "true\n"), ("new", "exit 3\n")] {
            sandbox.write("app.sh", script);
            let line = format!("time --force --bundle {bundle} --metric page_faults {command}");
            sandbox.run(&line).exits(0);
        }
        sandbox
            .run("compare old new --max-slowdown 10000%")
            .exits(1)
            .says("exited with 3");
    }
}

#[test]
fn a_script_runs_no_more_often_than_was_counted_out() {
    let sandbox = Sandbox::new();
    sandbox.run("time -r 7 'echo >> runs'").exits(0);
    assert_eq!(sandbox.read("runs").len(), 7);
}

#[test]
fn compare_says_which_pass_rests_on_no_traced_run() {
    let sandbox = Sandbox::new();
    for (flags, is_said) in [
        ("-r 12", true),
        ("-r 12 --max-slowdown 10000% --baseline old", false),
    ] {
        let line = "--metric page_faults 'sh -c true'";
        sandbox
            .run(&format!("time --force --bundle old -r 12 {line}"))
            .exits(0);
        sandbox
            .run(&format!("time --force --bundle new {flags} {line}"))
            .exits(0);
        let ran = sandbox
            .run("compare old new --max-slowdown 10000%")
            .exits(0);
        assert_eq!(ran.said().contains("was not traced"), is_said);
    }
}

#[test]
fn a_stage_that_fails_wins_no_ordinary_table() {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .run("time -r 10 'sleep 0.02 | cat' './missing | cat'")
        .exits(0)
        .says("`missing` in a pipe, which was not found");
    assert!(!ran.said().contains("faster"), "{}", ran.said());
}
