//! hyperfine's flags, and the keys of a suite that they stand for.

use super::{sandbox, sorted_log};
use crate::support::Sandbox;
use crate::watch::{RUN, Results, log};

fn rounds(arguments: &str) -> u64 {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("time --bundle b {arguments}"))
        .exits(0);
    Results::of(&sandbox).cells()[0]["rounds"].as_u64().unwrap()
}

#[test]
fn rounds_are_added_only_while_there_is_time_and_a_verdict_is_open() {
    let patient = "--min-benchmarking-time 1h";
    assert_eq!(rounds(&format!("{patient} -M 250 true")), 250);
    // Under this margin nothing is equivalent, and at this confidence nothing wins by luck.
    assert_eq!(
        rounds(&format!(
            "{patient} -M 40 --margin 0.0001% --confidence 99.9999% true true"
        )),
        40
    );
    assert!(rounds(&format!("{patient} -M 100 true 'sleep 0.2'")) < 100);
    assert_eq!(rounds("'sleep 0.31'"), 10);
    assert_eq!(rounds("--min-benchmarking-time 0 -m 13 true"), 13);
    assert_eq!(rounds("-M 3 true"), 3);
    assert_eq!(rounds(&format!("{patient} -r 4 true")), 4);
}

#[test]
fn each_run_knows_its_number_and_so_do_its_hooks() {
    let sandbox = sandbox();
    let say = "./say $HYPERFINE_ITERATION $BG_ROUND";
    sandbox
        .run(&format!(
            "time -w 2 -r 2 --shell sh -p '{say}' -C '{say}' '{say}'"
        ))
        .exits(0);
    assert_eq!(
        log(&sandbox),
        ["warmup-0 0", "warmup-1 0", "0 1", "1 2"]
            .map(|line| [line; 3].join(", "))
            .join(", ")
    );
}

#[test]
fn names_hold_parameters_or_are_given_for_each_value() {
    for (line, names) in [
        ("-n 'v{n}' 'seq {n}'", &["v1", "v2"][..]),
        (
            "-n w -n x -n y -n z 'seq {n}' 'echo {n}'",
            &["w", "x", "y", "z"],
        ),
        (
            "--reference true --reference-name base -n 'v{n}' 'seq {n}'",
            &["base", "v1", "base", "v2"],
        ),
    ] {
        let sandbox = Sandbox::new();
        let ran = sandbox
            .run(&format!(
                "time -r 1 --bundle b -L n 1,2 {line} --export-json e.json"
            ))
            .exits(0);
        let exported = sandbox.json("e.json")["results"]
            .as_array()
            .unwrap()
            .clone();
        assert_eq!(
            Vec::from_iter(
                exported
                    .iter()
                    .map(|result| result["name"].as_str().unwrap())
            ),
            names
        );
        for text in [
            ran.stdout,
            sandbox.read("b/REPORT-DRAFT.md"),
            sandbox.read("b/time.csv"),
        ] {
            assert!(names.iter().all(|name| text.contains(name)), "{text}");
        }
    }
}

#[test]
fn the_reference_comes_first_wherever_it_is_typed() {
    let sandbox = Sandbox::new();
    sandbox
        .run("time -r 1 --bundle b 'echo a' --reference 'echo b'")
        .exits(0);
    assert_eq!(
        Results::of(&sandbox).comparisons()[0]["reference"],
        "echo b"
    );
}

#[test]
fn every_run_reads_all_of_the_input_and_writes_the_output_anew() {
    let sandbox = sandbox();
    sandbox.write("in", "text\n");
    sandbox
        .run("time -w 1 -r 2 --input in --output ./out 'tee -a log'")
        .exits(0);
    assert_eq!(
        (log(&sandbox).as_str(), sandbox.read("out").as_str()),
        ("text, text, text", "text\n")
    );
    sandbox
        .run("time -r 1 --input in --output ./in cat")
        .exits(2)
        .says("is the input of a command");
    sandbox
        .run("time -r 1 --output ./a --output ./b 'echo 1' 'echo 2'")
        .exits(0);
    assert_eq!([sandbox.read("a"), sandbox.read("b")], ["1\n", "2\n"]);
    sandbox
        .run("time -r 1 --output null 'test /dev/stdout -ef /dev/null'")
        .exits(0);
    sandbox
        .run("time -r 1 --output pipe 'test -p /dev/stdout'")
        .exits(0);
}

#[test]
fn output_is_shown_only_when_asked() {
    for (flags, count) in [("--show-output", 2), ("--output inherit", 2), ("", 0)] {
        let ran = Sandbox::new()
            .run(&format!("time -r 2 {flags} 'expr 7770 + 7'"))
            .exits(0);
        assert_eq!(
            ran.stdout.lines().filter(|line| *line == "7777").count(),
            count,
            "{flags}"
        );
    }
}

#[test]
fn variables_are_for_all_commands_or_for_each() {
    for (flags, expected) in [
        (r#"--env 'A="x y"'"#, "x y, x y"),
        ("--env A=1 --env A=2", "1, 2"),
    ] {
        let sandbox = sandbox();
        sandbox
            .run(&format!(
                "time -r 1 --shell sh {flags} './say $A' './say $A'"
            ))
            .exits(0);
        assert_eq!(sorted_log(&sandbox), expected);
    }
}

#[test]
fn only_the_listed_exit_codes_are_ignored() {
    let sandbox = Sandbox::new();
    sandbox
        .run("time -r 1 --shell sh --ignore-failure=1,3 'exit 3'")
        .exits(0);
    sandbox
        .run("time -r 1 --shell sh --ignore-failure=1,3 'exit 2'")
        .exits(1);
}

#[test]
fn without_a_style_only_a_failure_is_told() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("time -r 1 --style none true").exits(0);
    assert_eq!(ran.stdout + &ran.stderr, "");
    assert!(
        sandbox
            .run("time -r 1 --style none false")
            .exits(1)
            .says("ERROR")
            .stdout
            .is_empty()
    );
}

#[test]
fn a_suite_has_the_same_keys() {
    let sandbox = Sandbox::with_suite(
        r#"sort = "mean-time"
        show = "wall:us"
        export = { markdown = "e.md", json_v1 = "e.json" }
        [[stage]]
        id = "s"
        rounds = 2
        [[stage.case]]
        id = "c"
        input = "benchgate.toml"
        run_variable = "N"
        run.slow = { shell = "sleep 0.3" }
        run.quick = { shell = "echo $N; head -1", sink_file = "out" }"#,
    );
    sandbox.run(RUN).exits(0);
    assert_eq!(sandbox.read("out"), "1\nformat = 1\n");
    let table = sandbox.read("e.md");
    assert!(
        table.contains("µs") && table.find("quick").unwrap() < table.find("slow").unwrap(),
        "{table}"
    );
    assert_eq!(sandbox.json("e.json")["results"][0]["command"], "slow");
}

#[test]
fn an_export_of_either_hyperfine_is_a_baseline() {
    let old =
        r#"{"results": [{"command": "true", "median": 100.0, "times": [99.0, 100.0, 101.0]}]}"#;
    let new = r#"{"schema_version": 2, "results": [{"command": "true", "measurements":
        [{"time_wall_clock": {"value": 100.0, "unit": "second"}, "exit_code": 0}]}]}"#;
    for export in [old, new] {
        let sandbox = Sandbox::new();
        sandbox.write("theirs.json", export);
        sandbox
            .run("time -r 2 --bundle b --baseline theirs.json true")
            .exits(0)
            .says("how it was measured");
        assert_eq!(
            Results::of(&sandbox).0["baseline"]["changes"][0]["before"],
            100.0
        );
    }
}
