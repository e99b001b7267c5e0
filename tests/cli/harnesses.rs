//! Named results, from the flags to the verdicts and the files. Printed figures keep the clock out of it.
#![cfg(unix)]

mod nothing_lost;
#[cfg(target_os = "linux")]
mod of_teams;
mod one_sided;
#[cfg(target_os = "linux")]
mod real;

use serde_json::json;

use crate::support::Sandbox;
use crate::watch::{RUN, Results, events, write_program};

const LINES: &str = r"--harness '^(?<name>\S+) (?<value>\S+) (?<unit>\S+)$'";

/// Two programs that print a result a line. In each, `$run` counts its runs from 1.
fn programs(old: &str, new: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, script) in [("old", old), ("new", new)] {
        write_program(
            &sandbox,
            name,
            &format!("echo >> {name}.runs; run=$(wc -l < {name}.runs); {script}"),
        );
    }
    sandbox
}

fn time(sandbox: &Sandbox, flags: &str) -> crate::support::Ran {
    sandbox.run(&format!("time {LINES} --bundle b {flags} ./old ./new"))
}

#[test]
fn of_a_thousand_results_what_moved_comes_first_and_the_rest_is_counted() {
    let all = "seq -f 'r%g 100 ns' 1000";
    let sandbox = programs(
        all,
        &format!("{all} | sed -e '/^r7 /s/100/120/; /^r900 /s/100 ns/0.5 us/; /^r8 /s/100/50/'"),
    );
    let ran = time(&sandbox, "--export-markdown comment.md")
        .exits(0)
        .says("2 slower, 1 faster of 1000 results");
    let ran = ran.says("The rest: 997 equivalent.");
    let listed = ran
        .stdout
        .lines()
        .filter_map(|line| line.split_whitespace().next())
        .filter(|word| word.starts_with('r'));
    assert_eq!(Vec::from_iter(listed), ["result", "r900", "r7", "r8"]);
    assert!(
        ran.stdout.lines().count() < 25 && sandbox.read("comment.md").lines().count() < 20,
        "{}",
        ran.stdout
    );
    let results = Results::of(&sandbox);
    assert_eq!(
        (results.named("slower"), results.comparisons().len()),
        (vec!["r900", "r7"], 1000)
    );
    // Each has a thousandth of alpha.
    assert_eq!(results.about("r7")["pairs"], 19);
    assert_eq!(sandbox.read("b/time.results.csv").lines().count(), 2001);
    sandbox.run("replay b").says("r900");
}

#[test]
fn rounds_that_are_counted_out_stay_so_unless_a_gate_needs_more() {
    let sandbox = programs("seq -f 'r%g 10 ms' 50", "seq -f 'r%g 20 ms' 50");
    time(&sandbox, "-r 10").exits(0).says("it takes 14 or more");
    assert_eq!(Results::of(&sandbox).named("inconclusive").len(), 50);
    time(&sandbox, "-r 10 --force --max-slowdown 5%")
        .exits(4)
        .says("40 more of its results");
    assert_eq!(Results::of(&sandbox).about("r1")["pairs"], 14);
}

#[test]
fn a_gap_that_one_odd_round_hides_gets_more_rounds() {
    let sandbox = programs(
        "seq -f 'r%g 10 ms' 50",
        "seq -f 'r%g 10 ms' 49; echo r50 $((run == 3 ? 9 : 12)) ms",
    );
    time(&sandbox, "").exits(0);
    assert_eq!(Results::of(&sandbox).named("slower"), ["r50"]);
}

#[test]
fn the_gate_judges_each_result_and_not_the_time_of_the_harness() {
    let sandbox = programs(
        "echo a 1 ms; echo b 1 ms",
        "sleep 0.02; echo a 1 ms; echo b 1 ms",
    );
    time(&sandbox, "--max-slowdown 5%").exits(0);
    time(&sandbox, "--max-slowdown 5% --force --metric wall").exits(4);
    let sandbox = programs("echo a 1 ms; echo b 1 ms", "echo a 1 ms; echo b 5 ms");
    time(&sandbox, "--max-slowdown 5%")
        .exits(4)
        .says("./new / b is more than 5% slower");
    let results = Results::of(&sandbox);
    assert_eq!(
        ["a", "b"].map(|name| &results.about(name)["gate"]),
        ["pass", "fail"]
    );
}

#[test]
fn a_result_of_one_side_is_listed_and_one_that_fails_or_comes_and_goes_is_withheld() {
    let old = "for name in same broken gone flaky; do echo $name 1 ms; done";
    let third_run = "echo broken oops ms";
    let other_runs = "echo broken 1 ms; echo flaky 9 ms";
    let sandbox = programs(
        old,
        &format!(
            "echo same 1 ms; echo fresh 1 ms; if [ $run = 3 ]; then {third_run}; else {other_runs}; fi"
        ),
    );
    time(&sandbox, "")
        .exits(0)
        .says("Added: fresh.")
        .says("Removed: gone.")
        .says("it comes and goes")
        .says("reported an error");
    let results = Results::of(&sandbox);
    assert_eq!(
        [results.named("withheld"), results.named("equivalent")],
        [vec!["broken", "flaky"], vec!["same"]]
    );
    let harness = &results.cell("./new")["harness"];
    assert_eq!(
        [&harness["added"], &harness["removed"]],
        [&json!(["fresh"]), &json!(["gone"])]
    );
    sandbox
        .run("resume b --max-slowdown 5%")
        .exits(1)
        .says("could not judge")
        .says("only one side has them: 2 results");
    time(&programs("echo a 1 ms", "echo b 1 ms"), "--max-slowdown 5%")
        .exits(1)
        .says("no result in common");
}

#[test]
fn a_baseline_holds_each_result_to_the_limit() {
    let sandbox = Sandbox::new();
    let run = |text: &str, flags: &str| {
        sandbox.write("printed", text);
        sandbox.run(&format!("time {LINES} 'cat printed' {flags}"))
    };
    run("a 1 ms\nb 1 ms\n", "--bundle before")
        .exits(0)
        .says("1.00 ms");
    run("a 1 ms\nc 1 ms\n", "--baseline before --max-slowdown 5%")
        .exits(0)
        .says("only one side has them: 2 results");
    run(
        "a 1 ms\nb 5 ms\n",
        "--baseline before --max-slowdown 5% --bundle after",
    )
    .exits(4)
    .says("/ b is more than 5%");
    sandbox
        .run("compare before after --max-slowdown 5%")
        .exits(4)
        .says("+400.0%");
}

#[test]
fn results_come_from_the_named_file_and_never_from_an_earlier_runs() {
    let writes = r#"echo '{"a": {"latency": {"value": 5}}}' > "$1""#;
    let sandbox = programs(writes, &format!("[ $run = 2 ] || {writes}"));
    sandbox
        .run("time --harness BMF --bundle b './old {results}' './new {results}'")
        .exits(1);
    let results = Results::of(&sandbox);
    results.assert_reason("./new {results}", "ERROR", "its results cannot be read");
    assert_eq!(
        results.cell("./old {results}")["harness"]["measurements"][0]["value"],
        5e-9
    );
    let case = "[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\nrun.a = './old {{results}}'\nrun.b.shell = './old {results}'\n";
    sandbox.write("benchgate.toml", &format!("format = 1\n{case}"));
    sandbox.run("run --auto").exits(2).says("has no `harness`");
    sandbox
        .run(&format!("{RUN} --force --harness bmf"))
        .exits(0)
        .says("1 equivalent");
}

#[test]
fn a_suite_gives_a_regex_its_stream_its_unit_and_its_direction() {
    let sandbox = Sandbox::with_suite(
        r#"
        [[stage]]
        id = "s"
        [[stage.case]]
        id = "c"
        harness = { regex = '(?<name>\S+): (?<value>\d+)', from = "stderr", unit = "frames", better = "higher" }
        run.a.shell = "echo '=<b>: 60' >&2"
        run.b.shell = "echo '=<b>: 30' >&2"
        "#,
    );
    sandbox.run(RUN).exits(0).says("less frames");
    assert_eq!(Results::of(&sandbox).named("slower"), ["=<b>"]);
    assert!(
        sandbox.read("b/s.results.csv").contains(",'=<b>,")
            && !sandbox.read("b/benchmarks.html").contains("=<b>")
    );
}

#[test]
fn output_without_whole_results_is_that_cells_error_with_its_first_lines() {
    let go = r"printf 'goos: linux\nBenchmarkA\t10\t5 ns/op\n'";
    let cases = [
        (
            "echo Usage: new FILE",
            "holds no result of `go`",
            "`Usage: new FILE`",
        ),
        (go, "stops before the PASS", "`goos: linux`"),
        (
            "echo 'test a ... bench: 5 ns/iter (+/- 1)'",
            "It reads as the harness `libtest`",
            "`test a",
        ),
        ("true", "is empty", "go test"),
        (
            "seq -f 'Benchmark%g 1 5 ns/op' 10001",
            "limit of 10,000 results",
            "filter",
        ),
    ];
    for (script, fault, seen) in cases {
        let sandbox = programs(&format!("{go}; echo PASS"), script);
        sandbox
            .run("time --harness go -r 2 --bundle b ./old ./new")
            .exits(1)
            .says(seen);
        let results = Results::of(&sandbox);
        results.assert_reason("./new", "ERROR", fault);
        assert_eq!(results.statuses()[0], "COMPLETED");
    }
}

#[test]
fn what_cannot_work_is_refused_with_the_way_out() {
    let sandbox = programs("echo a 1 ms", "echo a 1 ms");
    sandbox
        .run("time --harness jhm ./old")
        .exits(2)
        .says("google-benchmark, go, criterion");
    sandbox
        .run("time --harness '(?<name>x) (1)' ./old")
        .exits(2)
        .says("(?<value>");
    time(&sandbox, "--duet").exits(2).says("times itself");
    time(&sandbox, "--metric B/op")
        .exits(1)
        .says("The metrics are time, wall");
}

#[test]
fn a_resumed_run_keeps_its_results_paired() {
    let sandbox = programs("echo a 1 ms", "echo a 3 ms; echo b 1 ms");
    time(&sandbox, "-r 3").exits(0);
    // As if it was killed within its third round.
    let journal = sandbox.read("b/events.jsonl");
    sandbox.write(
        "b/events.jsonl",
        &journal[..journal.rfind(r#"{"event":"sample""#).unwrap()],
    );
    sandbox.run("resume b -r 12").exits(0);
    let results = Results::of(&sandbox);
    assert_eq!(
        (results.named("slower"), &results.about("a")["pairs"]),
        (vec!["a"], &json!(12))
    );
    assert_eq!(events(&sandbox, "sample").len(), 25);
    sandbox
        .run("resume b --harness go")
        .exits(2)
        .says("harness");
}

#[test]
fn a_result_that_a_crash_or_a_new_name_hides_does_not_pass_the_gate() {
    let sandbox = programs("echo a 1 ms; echo b 1 ms", "echo a 1 ms; exit 101");
    time(&sandbox, "-i --max-slowdown 5%")
        .exits(1)
        .says("exited with an error, and without this result");
    let sandbox = programs("echo a 1 ms; echo b 1 ms", "echo a 1 ms; echo b 9 cycles");
    time(&sandbox, "--max-slowdown 5%")
        .exits(1)
        .says("in another unit or package");
    let go =
        |packages: &str| format!(r"printf 'pkg: %s\nBenchmark%s 1 %s ns/op\nPASS\n' {packages}");
    let sandbox = programs(
        &go("a Other 1 a Parse 1"),
        &go("a Other 1 b Parse 5 c Parse 1"),
    );
    sandbox
        .run("time --harness go --max-slowdown 5% ./old ./new")
        .exits(1)
        .says("in another unit or package");
    let sandbox = Sandbox::new();
    let run = |script: &str, flags: &str| {
        sandbox.write("script", script);
        sandbox.run(&format!("time {LINES} -i 'sh script' {flags}"))
    };
    run("echo a 1 ms; echo b 1 ms", "--bundle before").exits(0);
    run("echo a 1 ms; exit 1", "--baseline before --max-slowdown 5%")
        .exits(1)
        .says("without this result");
}

#[test]
fn a_rate_is_better_when_higher_however_it_is_spelled() {
    let sandbox = programs(
        "echo copy 200 MBps; echo draw 60 fps; echo get 1.2 Mops/s",
        "echo copy 100 MBps; echo draw 40 fps; echo get 900 Kops/s",
    );
    time(&sandbox, "").exits(0);
    assert_eq!(
        Results::of(&sandbox).named("slower"),
        ["copy", "draw", "get"]
    );
}

#[test]
fn namesakes_that_cannot_be_told_apart_are_withheld() {
    let script = r"printf '%s   time:   [1 us %s us 9 us]\n' parse 1 parse 1000 lex 2";
    let sandbox = programs(script, script);
    sandbox
        .run("time --harness criterion --bundle b ./old ./new")
        .exits(0)
        .says("two benchmarks have this name");
    assert_eq!(Results::of(&sandbox).named("withheld"), ["parse"]);
}

#[test]
fn a_harness_leaves_another_cases_metric_to_that_case() {
    let sandbox = Sandbox::with_suite(
        r#"
        [[stage]]
        id = "s"
        case = [
          { id = "micro", harness = "libtest", run.a = "echo 'test a ... bench: 5 ns/iter (+/- 1)'" },
          { id = "load", metric = { name = "p99", regex = '\d+' }, run.a = "echo 5" },
        ]
        "#,
    );
    sandbox.run(&format!("{RUN} --metric p99")).exits(0);
    let results = Results::of(&sandbox);
    assert_eq!(results.statuses(), ["COMPLETED"; 2]);
    let p99_of_case = |case: usize| crate::watch::samples_of(&results.cells()[case], "p99");
    assert!(p99_of_case(0).is_empty());
    assert_eq!(p99_of_case(1).first(), Some(&5.0));
}
