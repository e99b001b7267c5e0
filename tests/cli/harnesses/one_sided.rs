//! A result that only looks added or removed passes no limit, and one that really is fails none.

use serde_json::json;

use crate::support::{Ran, Sandbox};

const WITH_UNIT: &str = r"'(?<name>\w+): (?<value>[\d.]+) (?<unit>\w+)'";
const WITHOUT_UNIT: &str = r"'(?<name>\w+): (?<value>[\d.]+)'";

/// Holds what two sides print to a limit, in one run and against a baseline.
fn gates(harness: &str, old: &str, new: &str) -> [Ran; 2] {
    let sandbox = Sandbox::new();
    let time = format!("time -r 12 --force --harness {harness}");
    sandbox.write("old", old);
    sandbox.write("printed", old);
    sandbox
        .run(&format!("{time} --bundle before 'cat printed'"))
        .exits(0);

    sandbox.write("printed", new);
    ["'cat old' 'cat printed'", "--baseline before 'cat printed'"]
        .map(|sides| sandbox.run(&format!("{time} --max-slowdown 20% --bundle b {sides}")))
}

#[track_caller]
fn assert_exits(harness: &str, old: &str, new: &str, code: i32, words: &str) {
    for ran in gates(harness, old, new) {
        let ran = ran.exits(code);
        let said = ran.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn stray_output_before_a_name_of_criterion_hides_no_slowdown() {
    let figures = |time: u32| format!("time:   [1.00 ms {time}.00 ms 9.00 ms]\n");
    let short = |name: &str, time| format!("{name:24}{}", figures(time));
    let long = |name: &str, time| format!("{name}\n{}", short("", time));
    let with_other = |line: String| short("a", 2) + &line;

    let old = with_other(short("g/f", 2));
    assert_exits(
        "criterion",
        &old,
        &with_other(format!("tick {}", short("g/f", 8))),
        4,
        "g/f",
    );
    assert_exits(
        "criterion",
        &old,
        &with_other(short("big/f", 8)),
        0,
        "only one side",
    );

    let name = "a group/a function/a parameter";
    let new = with_other(long(&format!("tick{name}"), 8));
    assert_exits(
        "criterion",
        &with_other(long(name, 2)),
        &new,
        1,
        "stray output",
    );
}

fn google_report(name: &str, is_skipped: bool) -> String {
    let row = |name, is_skipped| json!({"name": name, "skipped": is_skipped, "real_time": 1.5, "time_unit": "ns"});
    json!({"benchmarks": [row("A", false), row(name, is_skipped)]}).to_string()
}

#[test]
fn an_option_of_google_benchmark_makes_no_new_result_and_an_argument_does() {
    let old = google_report("F/8/iterations:200", false);
    for (name, code, words) in [
        ("F/8/iterations:50", 1, "options of the harness"),
        ("F/8/min_time:0.100/real_time", 1, "options of the harness"),
        ("F/16/iterations:200", 0, "only one side"),
    ] {
        assert_exits(
            "google-benchmark",
            &old,
            &google_report(name, false),
            code,
            words,
        );
    }
}

#[test]
fn a_line_that_the_regex_no_longer_matches_is_not_removed() {
    let fitting = "parse: 812345 ns\nload: 20000 ns\n";
    let unfit = "parse: 2.41234e+06 ns\nload: 20000 ns\n";
    assert_exits(WITH_UNIT, fitting, unfit, 1, "Widen the regex");
    let [paired, _] = gates(WITH_UNIT, unfit, fitting);
    paired.exits(1);

    let renamed = "will parse later\nparse_all: 9 ns\nparse-2 is off\nload: 20000 ns\n";
    assert_exits(WITH_UNIT, fitting, renamed, 0, "only one side");
}

#[test]
fn a_unit_that_the_regex_leaves_out_turns_no_loss_into_a_gain() {
    let [paired, _] = gates(
        WITH_UNIT,
        "a: 1200 MB/s\nb: 10 ms\n",
        "a: 600 MB/s\nb: 10 ms\n",
    );
    paired.exits(1).says("Widen");
    assert_exits(
        WITHOUT_UNIT,
        "a: 1200 MB/s\n",
        "a: 600 MB/s\n",
        4,
        "more than 20%",
    );
    assert_exits(WITHOUT_UNIT, "a: 900 ms\n", "a: 1.80 s\n", 1, "unit");

    assert_exits(WITH_UNIT, "a: 900 ns/op\n", "a: 800 ns/op\n", 0, "within");
    assert_exits(
        WITHOUT_UNIT,
        "a: 900 good\n",
        "a: 800 better\n",
        0,
        "within",
    );
}

#[test]
fn a_skipped_benchmark_is_not_removed() {
    let go = |line: &str| format!("BenchmarkA-2\t9\t50.5 ns/op\n{line}\nPASS\n");
    let measured = go("BenchmarkF/small-2\t9\t50.5 ns/op");
    let skipped = go("--- SKIP: BenchmarkF");
    assert_exits("go", &measured, &skipped, 1, "skipped it");
    assert_exits("go", &skipped, &measured, 0, "only one side");
    assert_exits("go", &skipped, &skipped, 0, "within");

    let [old, new] = [false, true].map(|is_skipped| google_report("F", is_skipped));
    assert_exits("google-benchmark", &old, &new, 1, "skipped it");

    let bench = "bench: 50 ns/iter (+/- 0)";
    let [old, new] =
        [bench, "ignored"].map(|end| format!("test a ... {bench}\ntest f ... {end}\n"));
    assert_exits("libtest", &old, &new, 1, "skipped it");
}

#[test]
fn a_result_of_pytest_is_removed_only_if_no_more_tests_are_skipped() {
    let sandbox = Sandbox::new();
    let write = |side: &str, names: &[&str], skips: u32| {
        let test = |name: &&str| json!({"name": name, "fullname": name, "stats": {"median": 0.5}});
        let report = json!({"benchmarks": Vec::from_iter(names.iter().map(test))});
        sandbox.write(
            side,
            &format!("echo '{report}' > \"$1\"; echo '== 1 passed, {skips} skipped in 0.1s =='"),
        );
    };
    write("old", &["test_a", "test_f"], 3);
    for (skips, code) in [(3, 0), (4, 1)] {
        write("new", &["test_a"], skips);
        let flags = "-r 12 --max-slowdown 20% --harness pytest-benchmark";
        sandbox
            .run(&format!(
                "time {flags} 'sh old {{results}}' 'sh new {{results}}'"
            ))
            .exits(code);
    }
}
