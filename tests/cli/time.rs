//! `benchgate time`: a comparison with no suite file.
#![cfg(unix)]

mod exports;
mod flags;
mod prompts;
mod prune;
mod shells;

use crate::support::Sandbox;
use crate::terminal::Terminal;
use crate::watch::{Results, log, samples_of, tree, write_program};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    write_program(&sandbox, "say", r#"echo "$*" >> log"#);
    sandbox
}

fn sorted_log(sandbox: &Sandbox) -> String {
    let mut lines: Vec<String> = sandbox.read("log").lines().map(str::to_owned).collect();
    lines.sort();
    lines.join(", ")
}

#[test]
fn it_compares_with_the_first_command_and_leaves_nothing_in_the_folder() {
    let sandbox = Sandbox::new();
    sandbox
        .run("time true 'sleep 0.01'")
        .exits(0)
        .says("sleep 0.01")
        .says("reference");
    assert_eq!(tree(&sandbox.path("")).len(), 1);
    let bundles = tree(&sandbox.root().join("state"));
    let found = bundles
        .keys()
        .find(|path| path.ends_with("benchmarks.json"))
        .unwrap();
    let results = Results(sandbox.json(sandbox.root().join("state").join(found).to_str().unwrap()));
    assert_eq!(results.comparisons()[0]["reference"], "true");
    assert!(results.comparisons()[0]["pairs"].as_u64() >= Some(10));
    sandbox.run("status latest").exits(0).says("is complete");
}

#[test]
fn on_a_terminal_it_returns_to_the_shell_by_itself_and_leaves_the_table() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, "time -r 2 -n first true -n second true");
    let text = terminal.exits(0).scrollback();
    assert!(
        text.contains("first") && text.contains("second") && text.contains("median"),
        "{text}"
    );
    assert!(terminal.is_put_back());
}

#[test]
fn hooks_run_under_a_shell_in_hyperfines_order() {
    let sandbox = sandbox();
    let hooks = "-s 'echo setup >> log' -p './say prepare' -C './say conclude' -c './say cleanup'";
    sandbox
        .run(&format!("time -w 1 -r 1 {hooks} './say run'"))
        .exits(0);
    assert_eq!(
        log(&sandbox),
        "setup, prepare, run, conclude, prepare, run, conclude, cleanup"
    );
}

#[test]
fn each_command_may_have_its_own_prepare() {
    let sandbox = sandbox();
    sandbox
        .run("time -r 1 -p './say for a' -p './say for b' './say a' './say b'")
        .exits(0);
    assert!(
        ["for a, a, for b, b", "for b, b, for a, a"].contains(&log(&sandbox).as_str()),
        "{}",
        log(&sandbox)
    );
}

#[test]
fn parameters_are_listed_or_scanned() {
    for (flags, expected) in [
        ("-L n 1,5 './say {n}'", "1, 5"),
        ("-P n 1 3 './say {n}'", "1, 2, 3"),
        ("-P n 0.1 0.3 -D 0.1 './say {n}'", "0.1, 0.2, 0.3"),
        ("-P n -1 1 './say {n}'", "-1, 0, 1"),
        ("-L x a,b -L y 1,2 './say {x}{y}'", "a1, a2, b1, b2"),
        (
            "-L n 1 './say {n} {other} {{round}}'",
            "1 {other} {{round}}",
        ),
        (
            "-L n 1,2 -p './say before {n}' './say {n}'",
            "1, 2, before 1, before 2",
        ),
        ("-L n 1,2 --shell sh 'echo {n} >> log'", "1, 2"),
        ("-L program ./say,true '{program} ran'", "ran"),
    ] {
        let sandbox = sandbox();
        sandbox.run(&format!("time -r 1 {flags}")).exits(0);
        assert_eq!(sorted_log(&sandbox), expected, "{flags}");
    }
}

#[test]
fn one_command_is_compared_across_its_parameter_unless_the_setup_uses_it() {
    for (flags, comparisons) in [("", 2), ("-s './say {n}'", 0)] {
        let sandbox = sandbox();
        let ran = sandbox
            .run(&format!(
                "time -r 1 --bundle b -L n 1,2,3 {flags} 'echo {{n}}'"
            ))
            .exits(0);
        assert_eq!(
            ran.stdout.contains("no ratio") && ran.stdout.contains("`benchgate diff`"),
            comparisons == 0
        );
        let results = Results::of(&sandbox);
        assert_eq!(
            (results.cells().len(), results.comparisons().len()),
            (3, comparisons)
        );
    }
}

#[test]
fn a_command_can_be_compared_with_itself() {
    let sandbox = Sandbox::new();
    sandbox.run("time -r 2 --bundle b true true").exits(0);
    let results = Results::of(&sandbox);
    assert_eq!(results.statuses(), ["COMPLETED"; 2]);
    let [comparison] = results.comparisons() else {
        panic!("not one comparison in {:#}", results.0);
    };
    assert_eq!(comparison["reference"], results.cells()[0]["tool"]);
    assert_ne!(comparison["reference"], results.cells()[1]["tool"]);
}

#[test]
fn failures_timeouts_and_disagreement_give_exit_code_1() {
    let sandbox = Sandbox::new();
    sandbox.run("time -r 2 true false").exits(1).says("ERROR");
    sandbox.run("time -r 2 -i true false").exits(0);
    sandbox
        .run("time -r 2 -i --timeout 200ms 'sleep 999'")
        .exits(1)
        .says("did not finish");
    sandbox
        .run("time -r 2 --agree lines 'echo a' 'echo a'")
        .exits(0);
    sandbox
        .run("time -r 2 --agree lines 'echo a' 'echo b'")
        .exits(1)
        .says("withheld");
}

#[test]
fn bad_input_is_refused_before_the_first_run() {
    for (arguments, words) in [
        ("no-such-program", "no-such-program"),
        ("-m 5 -M 4", "--max-runs"),
        ("-m 5 -r 4", "--min-runs"),
        ("--input missing", "does not exist"),
        ("--output out", "./out"),
        ("--env A", "NAME=value"),
        ("--env A=1 --env A=2 -s true true", "--prepare"),
        ("--metrics time_wall", "time_wall_clock"),
        ("--metrics time_cpu:MB", "ms"),
        ("-u fortnight", "ms"),
        ("--debug-mode", "--dry-run"),
        ("--export-json a --export-csv ./a", "its own file"),
        ("''", "empty"),
        ("\"echo 'open\"", "quote"),
        ("-r 0", "round"),
        ("-P n 1 5 -D 0", "step"),
        ("-P n 5 1", "5"),
        ("-P n 1 1000000000000", "limit"),
        ("-P n one two", "one"),
        ("-p true -p true -p true true", "--prepare"),
        ("-n a -n b", "name"),
        ("--export-json missing/out.json", "missing"),
        ("--export-csv .", "cannot"),
        ("--bundle say/b", "say"),
    ] {
        let sandbox = sandbox();
        sandbox
            .run(&format!("time './say ran' {arguments}"))
            .exits(2)
            .says(words);
        assert_eq!(log(&sandbox), "", "{arguments}");
    }
}

#[test]
fn the_exports_hold_the_same_figures_as_the_bundle() {
    let sandbox = Sandbox::new();
    let exports = "--export-json out.json --export-csv out.csv --export-markdown out.md";
    sandbox
        .run(&format!(
            "time -r 3 --bundle b {exports} -n first true -n second 'echo 1'"
        ))
        .exits(0);
    for name in ["out.json", "out.csv", "out.md"] {
        assert!(
            sandbox.read(name).contains("first") && sandbox.read(name).contains("second"),
            "{name}"
        );
    }
    let exported = sandbox.json("out.json").to_string();
    for sample in samples_of(&Results::of(&sandbox).cells()[1], "wall") {
        assert!(exported.contains(&serde_json::Value::from(sample).to_string()));
    }
}

#[test]
fn max_slowdown_fails_a_slower_command() {
    let sandbox = Sandbox::new();
    sandbox
        .run("time -r 12 --max-slowdown 10% true 'sleep 0.3'")
        .exits(4)
        .says("slower");
}

#[test]
fn rounds_can_be_added_to_it() {
    let sandbox = sandbox();
    sandbox.run("time -r 1 './say once'").exits(0);
    sandbox.run("resume latest --rounds 2").exits(0);
    assert_eq!(log(&sandbox), "once, once");
}
