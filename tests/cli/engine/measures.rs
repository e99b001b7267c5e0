//! Metrics, checks and agreement, and the verdicts that rest on them. Printed figures keep the clock out of it.

use crate::support::Sandbox;
use crate::watch::{RUN, Results, log};

/// One case, with these keys.
fn case(keys: &str) -> Sandbox {
    super::logging(&format!(
        "[[stage]]\nid = 's'\nrounds = 8\n[[stage.case]]\nid = 'c'\n{keys}"
    ))
}

const RATE: &str = r#"primary = "rate"
    metric = [{ name = "rate", unit = "MiB/s", regex = '(\S+) MiB/s', better = "higher" }]"#;

fn rates(reference: &str, other: &str) -> Sandbox {
    case(&format!(
        "{RATE}\nrun.a.shell = 'echo {reference} MiB/s'\nrun.b.shell = 'echo {other} MiB/s'"
    ))
}

#[test]
fn metrics_come_from_stdout_stderr_json_probes_and_formulas() {
    let sandbox = case(
        r#"rounds = 2
        run.a.shell = '''echo 1 ms; echo "$BG_ROUND"0 ms; echo '{"end": {"bytes": 8}}'; echo took 3 >&2'''
        metric = [
            { name = "last", regex = '(\d+) ms' },
            { name = "took", regex = 'took (\d+)', from = "stderr" },
            { name = "bytes", json = "/end/bytes" },
            { name = "probed", probe = "echo 5", regex = '\d+' },
            { name = "derived", formula = "last / bytes" },
            { name = "absent", regex = 'never (\d+)', optional = true },
        ]"#,
    );
    sandbox.run(RUN).exits(0);
    let results = Results::of(&sandbox);
    let found =
        ["last", "took", "bytes", "probed", "derived"].map(|name| results.samples("a", name));
    assert_eq!(
        found,
        [
            [10.0, 20.0],
            [3.0, 3.0],
            [8.0, 8.0],
            [5.0, 5.0],
            [1.25, 2.5]
        ]
    );
    assert!(results.samples("a", "absent").is_empty());
}

#[test]
fn the_verdict_reads_the_ratio_by_what_is_better() {
    let cases = [
        ("200", "faster", "more rate", 2.0),
        ("50", "slower", "less rate", 0.5),
        ("101", "equivalent", "equivalent", 1.01),
    ];
    for (other, verdict, words, ratio) in cases {
        let sandbox = rates("100", other);
        sandbox.run(RUN).exits(0).says(words);
        let results = Results::of(&sandbox);
        let comparison = &results.comparisons()[0];
        assert_eq!(
            [
                &comparison["tool"],
                &comparison["reference"],
                &comparison["verdict"]
            ],
            ["b", "a", verdict]
        );
        assert!(
            (comparison["ratio"].as_f64().unwrap() - ratio).abs() < 1e-9,
            "{comparison}"
        );
    }
}

#[test]
fn margin_confidence_and_the_order_of_tools_change_the_verdict() {
    for (flags, verdict) in [
        ("--margin 20%", "equivalent"),
        ("--confidence 0.999", "inconclusive"),
        ("--tools b,a", "slower"),
    ] {
        let sandbox = rates("100", "110");
        sandbox.run(&format!("{RUN} {flags}")).exits(0);
        assert_eq!(Results::of(&sandbox).verdicts(), [verdict], "{flags}");
    }
}

#[test]
fn a_metric_that_is_missing_zero_or_no_number_backs_no_claim() {
    for (printed, code, status) in [
        ("", 1, "ERROR"),
        ("NaN", 1, "ERROR"),
        ("inf", 1, "ERROR"),
        ("0", 0, "COMPLETED"),
    ] {
        let sandbox = rates("100", printed);
        sandbox.run(RUN).exits(code);
        let results = Results::of(&sandbox);
        assert_eq!(
            (results.statuses(), results.verdicts()),
            (vec!["COMPLETED", status], vec!["withheld"])
        );
        assert!(results.comparisons()[0]["ratio"].is_null());
    }
}

#[test]
fn compare_by_pairs_the_values_of_a_parameter() {
    let sandbox = case(&format!(
        "{RATE}\nparams = {{ threads = [1, 4] }}\ncompare_by = 'threads'\nrun.a = 'echo {{{{param.threads}}}} MiB/s'"
    ));
    sandbox.run(RUN).exits(0);
    let results = Results::of(&sandbox);
    assert_eq!(results.verdicts(), ["faster"]);
    assert_eq!(results.comparisons()[0]["parameters"]["threads"], 4);
}

#[test]
fn until_decided_stops_at_the_first_verdict_or_at_the_most_rounds() {
    for (other, rounds, verdict) in [
        ("200", 8, "faster"),
        ("$((50 + BG_ROUND % 2 * 150))", 14, "inconclusive"),
    ] {
        let sandbox = rates("100", other);
        sandbox
            .run(&format!("{RUN} --rounds 2 --until-decided --max-rounds 14"))
            .exits(0);
        let results = Results::of(&sandbox);
        assert_eq!(
            (results.samples("b", "rate").len(), results.verdicts()),
            (rounds, vec![verdict])
        );
    }
}

#[test]
fn max_slowdown_raises_the_rounds_until_it_can_fail() {
    for (other, code) in [("50", 4), ("95", 0), ("200", 0), ("0", 1)] {
        let sandbox = rates("100", other);
        sandbox
            .run(&format!("{RUN} --rounds 1 --max-slowdown 10%"))
            .exits(code)
            .says("8 rounds");
        assert_eq!(Results::of(&sandbox).samples("b", "rate").len(), 8);
    }
}

#[test]
fn max_slowdown_fails_when_it_has_nothing_to_compare_with() {
    case("run.a = 'true'")
        .run(&format!("{RUN} --max-slowdown 10%"))
        .exits(1)
        .says("could not judge");
}

#[test]
fn max_slowdown_judges_against_a_baseline_when_there_is_one() {
    let sandbox = case(&format!("{RATE}\nrun.a = 'cat rate'"));
    sandbox.write("rate", "100 MiB/s");
    sandbox.run("run --auto --bundle old").exits(0);
    sandbox
        .run("run --auto --bundle same --baseline old --max-slowdown 10%")
        .exits(0);
    sandbox.write("rate", "50 MiB/s");
    sandbox
        .run("run --auto --bundle worse --baseline old --max-slowdown 10%")
        .exits(4);
}

#[test]
fn each_kind_of_check_can_pass_and_can_withhold_the_verdict() {
    for (test, code) in [
        ("run = 'true'", 0),
        ("run = 'test {{round}} != 5'", 1),
        ("assert = 'rate > 50'", 0),
        ("assert = 'rate > 150'", 1),
        ("regex = 'MiB'", 0),
        ("regex = '200'", 1),
    ] {
        let sandbox = case(&format!(
            "{RATE}\nrun.a = 'echo 100 MiB/s'\nrun.b = 'echo 200 MiB/s'\ncheck = [{{ name = 'it holds', {test} }}]"
        ));
        let ran = sandbox.run(RUN).exits(code);
        let results = Results::of(&sandbox);
        assert_eq!(
            results.verdicts(),
            [if code == 0 { "faster" } else { "withheld" }],
            "{test}"
        );
        assert_eq!(results.0["complete"], code == 0);
        assert!(code == 0 || ran.stdout.contains("it holds"));
    }
}

#[test]
fn outputs_must_agree_as_far_as_the_case_asks() {
    for (keys, other, code) in [
        ("agree = 'bytes'", r"x\ny\n", 0),
        ("agree = 'bytes'", r"y\nx\n", 1),
        ("agree = 'lines'", r"y\nx\n", 0),
        ("agree = 'lines'", r"x\nodd\n", 1),
        ("agree = 'count'", r"x\nodd\n", 0),
        ("agree = 'count'", r"x\n", 1),
        ("agree = 'count'\ntolerance = 1", r"x\n", 0),
        ("agree = 'lines'\nheader_lines = 1", r"title\ny\n", 0),
    ] {
        let sandbox = case(&format!(
            "{keys}\nrun.a = '''printf 'x\\ny\\n' '''\nrun.b = '''printf '{other}' '''"
        ));
        let ran = sandbox.run(&format!("{RUN} --rounds 1")).exits(code);
        assert_eq!(
            Results::of(&sandbox).verdicts() == ["withheld"],
            code == 1,
            "{keys} {other}"
        );
        if code == 1 && other.contains("odd") {
            ran.says("only b: odd").says("only a: y");
        }
    }
}

#[test]
fn agreement_is_read_from_an_untimed_run() {
    for (warmup, expected) in [(0, "0, 1"), (2, "0, 0, 1")] {
        let sandbox = case(&format!(
            "warmup = {warmup}\nagree = 'lines'\nrun.a = './say {{{{round}}}}'\nrun.b = 'true'"
        ));
        sandbox.run(&format!("{RUN} --rounds 1")).exits(0);
        assert_eq!(log(&sandbox), expected);
    }
}

#[test]
fn output_can_turn_a_run_into_an_error_or_show_it_unsupported() {
    let sandbox = case(
        r#"fail_when = { json = "/error" }
        unsupported_when = { regex = "no direct I/O", from = "stderr", reason = "choose another disk" }
        run.a = '''echo '{"error": "peer is busy"}' '''
        run.b.shell = "echo no direct I/O >&2; exit 1"
        run.c = "echo {}""#,
    );
    sandbox.run(RUN).exits(1);
    let results = Results::of(&sandbox);
    results.assert_reason("a", "ERROR", "peer is busy");
    results.assert_reason("b", "UNSUPPORTED", "choose another disk");
    assert_eq!(results.cell("c")["status"], "COMPLETED");
}

#[test]
fn the_time_of_hooks_is_not_the_time_of_the_run() {
    // The run's own time can be anything under load, but it cannot exceed the time that passed less the hooks'.
    let sandbox =
        case("rounds = 1\nbefore = 'sleep 0.5'\nafter = 'sleep 0.5'\nrun.a = 'sleep 0.1'");
    let start = std::time::Instant::now();
    sandbox.run(RUN).exits(0);
    let wall = Results::of(&sandbox).samples("a", "wall")[0];
    assert!(
        (0.1..start.elapsed().as_secs_f64() - 1.0).contains(&wall),
        "{wall}"
    );
}

#[test]
fn a_missing_output_file_is_no_rows_only_where_the_suite_says_so() {
    let sandbox = Sandbox::with_suite(
        r#"[[stage]]
        id = "s"
        rounds = 1
        output_file = "out"
        count_rows = true
        header_lines = 2
        [[stage.case]]
        id = "c"
        run.writes = { shell = "printf 'name\n\nrow\n' > out", output_optional = true }
        run.silent = { command = "true", output_optional = true }
        run.strict = "true"
        "#,
    );
    sandbox.run(RUN).exits(1);
    let results = Results::of(&sandbox);
    assert_eq!(
        [
            &results.cell("writes")["rows"],
            &results.cell("silent")["rows"]
        ],
        [1, 0]
    );
    results.assert_reason("strict", "ERROR", "cannot be read");
}
