//! `--why`, with the real perf.
#![cfg(target_os = "linux")]

mod accounts;

use std::process::Command;

use crate::support::{Sandbox, finish, has_programs, provided, wait_until};
use crate::watch::{Results, build, events, write_program};

/// So sure that a test which names no other function does not fail by chance.
const WHY: &str = "time --why --confidence 0.999 --bundle b";

pub fn has_perf() -> bool {
    let folder = tempfile::tempdir().unwrap();
    let trial = [
        "record",
        "-e",
        "cpu-clock",
        "--no-buildid",
        "--no-bpf-event",
        "true",
    ];
    has_programs(&["perf", "gcc"])
        && provided(
            "the right to profile",
            finish(Command::new("perf").args(trial).current_dir(&folder)).code == Some(0),
        )
}

fn two_builds() -> Sandbox {
    let sandbox = Sandbox::new();
    build(
        &sandbox,
        "gcc -O1 -DPARSE=100 $PROGRAMS/phases.c -o old; gcc -O1 -DPARSE=300 $PROGRAMS/phases.c -o new",
    );
    sandbox
}

#[test]
fn the_slower_function_comes_first_and_its_neighbour_is_not_listed() {
    if !has_perf() {
        return;
    }
    for flags in ["", "--duet"] {
        let sandbox = two_builds();
        let ran = sandbox
            .run(&format!(
                "{WHY} {flags} --until-decided ./old ./new --export-markdown why.md"
            ))
            .exits(0);
        let ran = ran.says("is unexplained").says("page_faults");
        let results = Results::of(&sandbox);
        let why = &results.cell("./new")["why"];
        assert_eq!(why["functions"][0]["name"], "parse", "{why:#}");
        assert!(
            why["gap"].as_f64() > Some(0.0) && why["unexplained"].is_f64(),
            "{why:#}"
        );
        // Its share of the time has halved, and its time has not moved.
        assert!(
            ["inconclusive", "equivalent"]
                .contains(&results.about("render")["verdict"].as_str().unwrap())
        );
        for text in [ran.stdout, sandbox.read("why.md")] {
            assert!(text.contains("parse") && !text.contains("render"), "{text}");
        }
    }
}

#[test]
fn a_profile_is_added_to_a_finished_run_and_goes_on_after_a_kill() {
    if !has_perf() {
        return;
    }
    let sandbox = two_builds();
    sandbox.run("time -r 8 --bundle b ./old ./new").exits(0);
    let mut killed = sandbox
        .command("resume b --why")
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    wait_until("two profiled rounds", || {
        events(&sandbox, "profiled").len() >= 2
    });
    killed.kill().and_then(|()| killed.wait()).unwrap();
    wait_until("the restore", || sandbox.run("resume b").code == Some(0));
    let results = Results::of(&sandbox);
    assert_eq!(
        results.cell("./new")["why"]["rounds"],
        events(&sandbox, "profiled").len()
    );
    assert_eq!(
        (results.named("slower")[0], events(&sandbox, "sample").len()),
        ("parse", 16)
    );
}

#[test]
fn a_stripped_side_makes_no_function_look_new() {
    if !has_perf() {
        return;
    }
    let sandbox = two_builds();
    build(&sandbox, "gcc -s -O1 -DPARSE=100 $PROGRAMS/phases.c -o old");
    sandbox
        .run(&format!("{WHY} -r 2 ./old ./new"))
        .exits(0)
        .says("./old has no symbols")
        .says("page_faults");
    assert_eq!(Results::of(&sandbox).comparisons().len(), 1);
}

#[test]
fn a_program_of_the_system_does_not_make_a_side_look_stripped() {
    if !has_perf() {
        return;
    }
    let sandbox = Sandbox::new();
    build(
        &sandbox,
        "gcc -O1 -DPARSE=100 $PROGRAMS/phases.c -o old; gcc -O1 -DPARSE=0 $PROGRAMS/phases.c -o new
        head -c 3000000 /dev/urandom > noise",
    );
    sandbox
        .run(&format!(
            "{WHY} -r 2 --shell sh ./old './new; gzip < noise > /dev/null' -n before -n after"
        ))
        .exits(0)
        .says("above all in the installed gzip");

    let results = Results::of(&sandbox);
    let why = &results.cell("after")["why"];
    assert!(why["failure"].is_null(), "{why:#}");
    assert!(results.named("slower").contains(&"(gzip)"), "{why:#}");
    assert!(why["without_symbols"].as_f64() > Some(0.1), "{why:#}");
}

#[test]
fn a_command_that_fails_under_the_profiler_keeps_its_verdict() {
    if !has_perf() {
        return;
    }
    let sandbox = Sandbox::new();
    write_program(&sandbox, "shy", "[ -z \"$BENCHGATE_SAMPLES\" ]");
    sandbox
        .run("time --why -r 8 --bundle b true ./shy")
        .exits(0)
        .says("exit 1 in a run under the profiler");
    let results = Results::of(&sandbox);
    let comparison = results.about("wall");
    assert!(comparison["low"].is_f64(), "{comparison:#}");
    assert_ne!(comparison["verdict"], "withheld", "{comparison:#}");
    assert_eq!(results.statuses(), ["COMPLETED"; 2]);
}

#[test]
fn without_perf_it_says_what_to_do_and_sets_the_metrics_side_by_side() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("{WHY} -r 2 /bin/true '/bin/echo x'"));
    let ran = finish(command.env("PATH", sandbox.path("")))
        .exits(0)
        .says("apt install linux-perf");
    let row = ran
        .stdout
        .lines()
        .find(|line| line.contains("output_bytes"))
        .unwrap();
    assert_eq!(
        Vec::from_iter(row.split_whitespace()).join(" "),
        "output_bytes 0 B 2 B from 0"
    );
}

#[test]
fn a_profile_that_is_added_later_leaves_the_verdicts_as_they_were() {
    let sandbox = Sandbox::new();
    sandbox.write("short", "1");
    sandbox.write("long", "1234");
    // The size of the output gives a verdict that no load can change.
    sandbox
        .run("time -w 1 -r 10 --metric output_bytes,wall --bundle b 'cat short' 'cat long'")
        .exits(0);
    let before = Results::of(&sandbox);
    assert_eq!(before.about("output_bytes")["verdict"], "slower");

    // From here on, a warm-up or a round of either command would fail.
    for input in ["short", "long"] {
        std::fs::remove_file(sandbox.path(input)).unwrap();
    }
    let ran = sandbox.run("resume b --why").exits(0);
    assert!(!ran.stdout.contains("after a break"), "{}", ran.stdout);
    let after = Results::of(&sandbox);
    assert_eq!(after.comparisons(), before.comparisons());
    assert_eq!(after.statuses(), ["COMPLETED"; 2]);
}
