//! Every result that a harness prints is judged, or is named as not judged.

use serde_json::json;

use crate::support::{Ran, Sandbox};
use crate::watch::{RUN, Results};

const LINES: &str = r"'^(?<name>\S+) (?<value>\S+) ?(?<unit>.*)$'";

/// Holds what two sides print to a limit of 5%.
fn gate(sandbox: &Sandbox, harness: &str, old: &str, new: &str) -> Ran {
    sandbox.write("old", old);
    sandbox.write("new", new);
    let flags = "--max-slowdown 5% --force --bundle b";
    sandbox.run(&format!(
        "time {flags} --harness {harness} -n old 'cat old' -n new 'cat new'"
    ))
}

/// The same with the old side as a baseline.
fn gate_by_baseline(sandbox: &Sandbox, harness: &str, old: &str, new: &str) -> Ran {
    let time = format!("time --harness {harness} 'cat printed' --force");
    sandbox.write("printed", old);
    sandbox
        .run(&format!("{time} -r 14 --bundle before"))
        .exits(0);
    sandbox.write("printed", new);
    sandbox.run(&format!(
        "{time} --baseline before --max-slowdown 5% --bundle b"
    ))
}

fn go_package(package: &str, lines: &str) -> String {
    format!("pkg: {package}\n{lines}\nPASS\nok  \t{package}\t1.0s\n")
}

fn google_report(rows: &[(u32, u32, f64)]) -> String {
    let row = |(family, repetition, time): &(u32, u32, f64)| {
        json!({"name": "parse", "family_index": family, "repetition_index": repetition,
               "real_time": time, "time_unit": "ns"})
    };
    json!({"benchmarks": Vec::from_iter(rows.iter().map(row))}).to_string()
}

#[test]
fn a_rate_in_words_is_better_when_higher() {
    let sandbox = Sandbox::new();
    let [old, new] =
        [1000, 500].map(|rate| format!("a {rate} requests per second\nops_per_sec {rate}\n"));
    gate(&sandbox, LINES, &old, &new).exits(4);
    assert_eq!(Results::of(&sandbox).named("slower"), ["a", "ops_per_sec"]);
}

#[test]
fn another_unit_waits_for_the_users_word_which_turns_no_time_round() {
    let sandbox = Sandbox::new();
    let (old, new) = ("a 80 points\nb 80 ms\n", "a 40 points\nb 40 ms\n");
    gate(&sandbox, LINES, old, new)
        .exits(1)
        .says("--better lower");
    gate_by_baseline(&sandbox, LINES, old, new)
        .exits(1)
        .says("--better lower");
    gate(&sandbox, &format!("{LINES} --better lower"), old, new).exits(0);
    gate(&sandbox, &format!("{LINES} --better higher"), old, new).exits(4);
    let results = Results::of(&sandbox);
    assert_eq!(
        [results.named("slower"), results.named("faster")],
        [["a"], ["b"]]
    );

    sandbox
        .run("resume b --better lower")
        .exits(2)
        .says("is better");
    sandbox
        .run("time --better higher true")
        .exits(2)
        .says("has neither");
    sandbox
        .run("time --better up true")
        .exits(2)
        .says("`lower` or `higher`");
}

#[test]
fn gos_own_word_on_a_unit_outranks_every_other() {
    let sandbox = Sandbox::new();
    let text = |hits| format!("BenchmarkA 9 50.5 ns/op {hits} hits/op\n");
    let [old, new] = [8.13, 4.07].map(text);
    gate(&sandbox, "go", &old, &new).exits(0);
    gate(&sandbox, "go --metric hits/op --better higher", &old, &new).exits(4);

    let [old, new] = [old, new].map(|text| text + "Unit hits/op assume=exact better=higher\n");
    gate(&sandbox, "go --metric hits/op --better lower", &old, &new).exits(4);
}

#[test]
fn a_suites_own_metric_has_its_direction_by_the_same_rule() {
    let run = |case: &str, metric: &str, unit: &str| {
        let sandbox = Sandbox::with_suite(&format!(
            r#"
            [[stage]]
            id = "s"
            [[stage.case]]
            id = "c"
            {case}
            metric = {{ name = "m", {metric} regex = '(?<value>\d+) (?<unit>\S+)' }}
            run.a = "echo 80 {unit}"
            run.b = "echo 40 {unit}"
            "#
        ));
        sandbox.run(&format!("{RUN} --metric m --max-slowdown 5%"))
    };
    run("", "", "MB/s").exits(4);
    run("", "unit = 'kB/s',", "MB/s").exits(4);
    run("", "", "points").exits(1).says("--better lower");
    run("better = 'higher'", "", "points").exits(4);
    run("better = 'higher'", "", "ms").exits(0);
    run("better = 'higher'", "better = 'lower',", "points").exits(0);
}

#[test]
fn namesakes_are_judged_apart_and_repetitions_together() {
    let sandbox = Sandbox::new();
    let old = google_report(&[(0, 0, 100.0), (0, 1, 100.0), (1, 0, 9e4)]);
    let new = google_report(&[(1, 0, 9e4), (0, 0, 300.0), (0, 1, 300.0)]);
    gate(&sandbox, "google-benchmark", &old, &new).exits(4);
    let results = Results::of(&sandbox);
    assert_eq!(
        [results.named("slower"), results.named("equivalent")],
        [["parse"], ["parse #2"]]
    );

    let [old, new] = [10, 30].map(|time| format!("a 500 ms\na {time} ms\na 900 ms\n"));
    gate(&sandbox, LINES, &old, &new).exits(4).says("a #2");
    let repeated = r"'(?<repetition>)(?<name>a) (?<value>\d+) (?<unit>ms)'";
    gate(&sandbox, repeated, &old, &new).exits(0);
}

#[test]
fn numbered_namesakes_pair_only_if_both_sides_have_as_many() {
    let sandbox = Sandbox::new();
    let line = |name, time| format!("{name}   time:   [1.0 us {time} us 99.0 us]\n");
    let old = line("cut...", 1.25) + &line("cut... #2", 9.25) + &line("case #1", 1.25);
    let new = line("cut...", 50.25) + &line("cut... #2", 1.25) + &line("cut... #3", 9.25);
    let new = new + &line("case #1", 1.25) + &line("case #2", 1.25);
    gate_by_baseline(&sandbox, "criterion", &old, &new)
        .exits(1)
        .says("3 benchmarks share");
    gate(&sandbox, "criterion", &old, &new).exits(1);
    let results = Results::of(&sandbox);
    assert_eq!(results.named("withheld"), ["cut...", "cut... #2"]);
    assert_eq!(results.named("equivalent"), ["case #1"]);
}

#[test]
fn a_namesake_that_comes_or_goes_leaves_the_other_paired() {
    let sandbox = Sandbox::new();
    let alone = |time: f64| go_package("a", &format!("BenchmarkX-4\t9\t{time} ns/op"));
    let beside = |time| alone(time) + &go_package("b", "BenchmarkX-4\t9\t1.25 ns/op");

    // The seed decides which side prints first.
    for seed in 0..4 {
        let go = format!("go --seed {seed}");
        gate(&sandbox, &go, &alone(50.5), &beside(50.5))
            .exits(0)
            .says("Added: b.BenchmarkX.");
        assert_eq!(Results::of(&sandbox).named("equivalent"), ["a.BenchmarkX"]);
    }
    gate(&sandbox, "go", &beside(50.5), &alone(90.5)).exits(4);
    gate_by_baseline(&sandbox, "go", &alone(50.5), &beside(50.5)).exits(0);
    gate_by_baseline(&sandbox, "go", &beside(50.5), &alone(90.5)).exits(4);

    // On one CPU, the end of a lone name looks like the count of CPUs.
    let sized =
        |time: f64| format!("BenchmarkX/size-10 9 {time} ns/op\nBenchmarkY-10 9 1.5 ns/op\n");
    gate(
        &sandbox,
        "go",
        &sized(50.5),
        &(sized(90.5) + "BenchmarkZ 9 1.5 ns/op\n"),
    )
    .exits(4);
}

#[test]
fn a_package_that_fails_passes_no_limit_though_its_exit_code_is_hidden() {
    let sandbox = Sandbox::new();
    let first = go_package("a", "BenchmarkA\t9\t50.5 ns/op");
    let old = first.clone() + &go_package("b", "BenchmarkB\t9\t50.5 ns/op");
    for end in [
        "FAIL\tb [build failed]\nFAIL\n",
        "--- FAIL: TestB (0.00s)\nFAIL\nFAIL\tb\t0.1s\n",
    ] {
        gate(&sandbox, "go", &old, &(first.clone() + end))
            .exits(1)
            .says("b: ");
        assert_eq!(Results::of(&sandbox).named("withheld"), ["b"]);
    }
    gate(&sandbox, "go", &old, &first)
        .exits(0)
        .says("Removed: BenchmarkB.");
}

#[test]
fn an_unusable_rate_blocks_no_limit_beside_a_time_that_is_judged() {
    let sandbox = Sandbox::new();
    let text = |time: u32, rate| format!("BenchmarkA 9 {time} ns/op {rate} MB/s\n");
    for (old, new) in [("0.00", "0.00"), ("+Inf", "+Inf"), ("0.02", "0.01")] {
        gate(&sandbox, "go", &text(5000, old), &text(5000, new)).exits(0);
        gate(&sandbox, "go", &text(5000, old), &text(9000, new)).exits(4);
    }
    let zero = text(5000, "0.00");
    gate_by_baseline(&sandbox, "go", &zero, &zero).exits(0);
    gate(&sandbox, "go --metric MB/s", &zero, &zero).exits(1);
}

#[test]
fn long_names_are_shortened_and_stay_apart() {
    let sandbox = Sandbox::new();
    let long = "x".repeat(2000);
    let [old, new] = [10, 30].map(|time| format!("{long}a 10 ms\n{long}b {time} ms\n"));
    gate(&sandbox, LINES, &old, &new).exits(4);
    let results = Results::of(&sandbox);
    let lengths = |verdict| {
        Vec::from_iter(
            results
                .named(verdict)
                .iter()
                .map(|name| name.chars().count()),
        )
    };
    assert_eq!([lengths("slower"), lengths("equivalent")], [[113], [113]]);
}

#[test]
fn a_gap_of_one_last_digit_names_no_winner() {
    let sandbox = Sandbox::new();
    let line = |time: &str| format!("test add ... bench: {time} ns/iter (+/- 0)\n");
    gate_by_baseline(&sandbox, "libtest", &line("1"), &line("2"))
        .exits(1)
        .says("one last digit");
    let cases = [
        ("1", "2", 1, "inconclusive"),
        ("2", "1", 0, "inconclusive"),
        ("30", "31", 0, "inconclusive"),
        ("1", "3", 4, "slower"),
        ("1.00", "2.00", 4, "slower"),
        ("100", "200", 4, "slower"),
    ];
    for (old, new, code, verdict) in cases {
        gate(&sandbox, "libtest", &line(old), &line(new)).exits(code);
        assert_eq!(
            Results::of(&sandbox).named(verdict),
            ["add"],
            "{old} to {new}"
        );
    }

    gate(&sandbox, "libtest", &line("2"), &line("1")).says("Only one last digit apart: add.");

    let [old, new] = [1, 2].map(|count| format!("BenchmarkA 9 {count} allocs/op\n"));
    gate(&sandbox, "go", &old, &new).exits(4);
}

#[test]
fn a_number_that_may_be_misread_has_no_figure() {
    let sandbox = Sandbox::new();
    let text = "a 1,163 us\nb 831,3 ns\nc 12 ns\n";
    gate(&sandbox, LINES, text, text).exits(1).says("LC_ALL=C");
    assert_eq!(Results::of(&sandbox).named("withheld"), ["a", "b"]);
    gate(&sandbox, LINES, "a 998 us\n", "a 1,002 us\n").exits(0);

    let digits = r"'(?<name>[a-z]+): (?<value>[\d.]+)'";
    gate(&sandbox, digits, "a: 900\n", "a: 1,900\n")
        .exits(1)
        .says("only a part");
    gate(&sandbox, digits, "a: 900\n", "a: 1.9e+03\n")
        .exits(1)
        .says("only a part");
}

#[test]
fn a_lone_comma_groups_no_thousands_where_the_locale_has_it_as_its_decimal_mark() {
    let sandbox = Sandbox::with_suite(
        "[[stage]]\nid = 's'\nrounds = 2\n[[stage.case]]\nid = 'c'\nrun.cat = 'cat printed'\n\
         metric = [{ name = 'took', regex = 'a (\\S+)' }]",
    );
    sandbox.write("printed", "a 1,163 us\n");
    let harness = format!("time -r 2 --force --bundle b --harness {LINES}");

    for (line, locale, is_refused) in [
        (format!("{harness} 'cat printed'"), "de_DE.UTF-8", true),
        (format!("{harness} 'cat printed'"), "en_US.UTF-8", false),
        (format!("{harness} 'LC_ALL=C cat printed'"), "fr_FR", false),
        (
            format!("{harness} --env LC_ALL=fr_FR 'cat printed'"),
            "C",
            true,
        ),
        (format!("{RUN} --force"), "de_DE.UTF-8", true),
        (format!("{RUN} --force"), "C.UTF-8", false),
    ] {
        let mut command = sandbox.command(&line);
        command.env_remove("LC_ALL").env("LC_NUMERIC", locale);
        let ran = crate::support::finish(&mut command);
        let journal = sandbox.read("b/events.jsonl");
        let says_why = journal.contains("Run it with LC_ALL=C");
        assert_eq!(says_why, is_refused, "{line} {locale}\n{}", ran.stdout);
    }
}
