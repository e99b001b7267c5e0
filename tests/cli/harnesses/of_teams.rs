//! Divan, Catch2 and Vitest as the real programs print them, and the filters that spare settled results their rounds.

use std::path::Path;
use std::process::Command;

use crate::support::{Sandbox, finish, has_programs, provided};
use crate::watch::{Results, build, events, write_program};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const CURRENT_NODE: &str = "/opt/node-current/bin/node";

/// The second command does 1,000 times the work in `sum`, which no noise hides.
fn compare(sandbox: &Sandbox, harness: &str, command: &str, more_for_new: &str) -> Results {
    let line = format!(
        "time --harness {harness} -i -r 1 --force --bundle b -n old '{command}' -n new 'env STEPS=1000000 {more_for_new} {command}'"
    );
    sandbox.run(&line).exits(0);
    Results::of(sandbox)
}

fn names_with_a_ratio(results: &Results) -> Vec<&str> {
    let with_ratio = results
        .comparisons()
        .iter()
        .filter(|comparison| comparison["ratio"].is_f64());
    let mut names: Vec<&str> = with_ratio
        .filter_map(|comparison| comparison["result"].as_str())
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}

#[track_caller]
fn assert_is_slower(results: &Results, name: &str) {
    assert!(
        results.about(name)["ratio"].as_f64().unwrap() > 1.5,
        "{}",
        results.about(name)
    );
}

#[test]
fn divan_has_a_tree_with_arguments_threads_counters_and_ignored_benchmarks() {
    let manifest = format!("{ROOT}/tests/programs/divan/Cargo.toml");
    let flags = [
        "--locked",
        "--offline",
        "--profile=dev",
        "--manifest-path",
        &manifest,
        "--target-dir",
        &format!("{ROOT}/target/divan-sample"),
    ]
    .map(str::to_owned);
    let built = finish(
        Command::new(env!("CARGO"))
            .args(["bench", "--no-run"])
            .args(&flags),
    );
    if !provided("the crates of tests/programs/divan", built.code == Some(0)) {
        return;
    }

    let sandbox = Sandbox::new();
    let program = built.stderr.rsplit(['(', ')']).nth(1).unwrap();
    write_program(
        &sandbox,
        "bench",
        &format!("cd '{ROOT}'; '{program}' --bench --sample-count 20"),
    );
    let results = compare(&sandbox, "divan", "./bench", "");
    assert_eq!(
        names_with_a_ratio(&results),
        [
            "sum",
            "text::copy::5 ns",
            "text::copy::a b",
            "text::shared::t=1",
            "text::shared::t=2"
        ]
    );
    assert_is_slower(&results, "sum");
    assert!(sandbox.read("b/events.jsonl").contains("left_out"));
}

#[test]
fn catch2_has_namesakes_long_names_and_failures() {
    if !has_programs(&["g++"]) || !provided("catch2", Path::new("/usr/include/catch2").exists()) {
        return;
    }
    let sandbox = Sandbox::new();
    build(&sandbox, "g++ $PROGRAMS/catch2.cc -o bench");
    let command = "./bench *,[broken] --reporter xml --benchmark-samples 5 --benchmark-warmup-time 1 --benchmark-no-analysis";
    let results = compare(&sandbox, "catch2", command, "");
    let long_name = "a name that is too long for its column, with <signs> & \"quotes\"";
    assert_eq!(
        names_with_a_ratio(&results),
        [long_name, "numbers/few/both", "sum", "text/both"]
    );
    assert_eq!(results.named("withheld"), ["throws", "fails later"]);
    assert_is_slower(&results, "sum");

    sandbox
        .run("time --harness catch2 -r 1 './bench text --benchmark-samples 2'")
        .exits(1)
        .says("--reporter xml");
}

#[test]
fn vitest_has_one_format_before_its_version_5_and_another_since() {
    let cases: [(u8, &str, &[&str], &str); 2] = [
        (
            3,
            "--outputJson {results}",
            &["numbers > both", "sum", "text > both"],
            "text > throws",
        ),
        (
            5,
            "--reporter=json --outputFile={results}",
            &["sum > plain", "text > both > few", "text > both > many"],
            "text throws",
        ),
    ];
    for (version, output, names, broken) in cases {
        let modules = format!("/opt/vitest-{version}/node_modules");
        if !provided(
            &modules,
            Path::new(&modules).exists() && Path::new(CURRENT_NODE).exists(),
        ) {
            return;
        }
        let sandbox = Sandbox::new();
        sandbox.write("package.json", r#"{"type": "module"}"#);
        build(
            &sandbox,
            &format!(
                "cp $PROGRAMS/vitest/version-{version}.bench.js .; mkdir node_modules; ln -s {modules}/vitest node_modules"
            ),
        );

        let command = format!("{CURRENT_NODE} node_modules/vitest/vitest.mjs bench --run {output}");
        let results = compare(&sandbox, "vitest", &command, "BROKEN=1");
        assert_eq!(names_with_a_ratio(&results), names);
        assert_eq!(results.named("withheld"), [broken]);
        assert_is_slower(
            &results,
            names.iter().find(|name| name.starts_with("sum")).unwrap(),
        );
    }
}

#[test]
fn a_benchmark_that_vitest_3_skips_is_not_taken_for_removed() {
    let modules = "/opt/vitest-3/node_modules";
    if !provided(
        modules,
        Path::new(modules).exists() && Path::new(CURRENT_NODE).exists(),
    ) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("package.json", r#"{"type": "module"}"#);
    sandbox.write(
        "a.bench.js",
        "import { bench } from 'vitest'; const brief = { time: 1, warmupTime: 1 };
         bench('kept', () => {}, brief); (process.env.SKIP ? bench.skip : bench)('slow', () => {}, brief);",
    );
    build(
        &sandbox,
        &format!("mkdir node_modules; ln -s {modules}/vitest node_modules"),
    );

    let command = format!(
        "{CURRENT_NODE} node_modules/vitest/vitest.mjs bench --run --outputJson {{results}}"
    );
    let flags = "-r 8 --harness vitest --max-slowdown 900% --bundle b";
    sandbox
        .run(&format!("time {flags} '{command}' 'env SKIP=1 {command}'"))
        .exits(1)
        .says("skipped 1 more");
}

#[test]
fn later_rounds_run_only_the_results_that_are_open_with_an_old_go_and_a_current_one() {
    for go in ["go", "/opt/go-current/bin/go"] {
        if !has_programs(&[go]) {
            return;
        }
        let sandbox = Sandbox::new();
        sandbox.write("go.mod", "module m\ngo 1.19\n");
        // The new side of `Open` lies by turns under the limit and over it, so it is never decided.
        let source = r#"package m
            import ("os"; "strconv"; "testing")
            func note(name string) { file, _ := os.OpenFile("../ran", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0644); file.WriteString(name + "\n"); file.Close() }
            func BenchmarkSteady(b *testing.B) { note("round " + os.Getenv("HYPERFINE_ITERATION")); b.ReportMetric(1000, "ns/op") }
            func BenchmarkOpen(b *testing.B) {
                b.Run("size-1", func(b *testing.B) {
                    round, _ := strconv.Atoi(os.Getenv("HYPERFINE_ITERATION"))
                    b.ReportMetric(float64(1000 + round % 2 * 80 * len(os.Getenv("NEW"))), "ns/op")
                })
            }"#;
        sandbox.write("m_test.go", source);
        let cache = format!("GOFLAGS=-vet=off GOCACHE={ROOT}/target/go-cache");
        let command = format!("'{go} test -run ^$ -bench . -benchtime 1x'");
        let line = format!(
            "time --harness go --max-slowdown 5% --max-rounds 33 --bundle b --env '{cache}' --env '{cache} NEW=1' -n old {command} -n new {command}"
        );
        sandbox.run(&line).exits(0).says("undecided");

        let results = Results::of(&sandbox);
        let rounds_of_steady = results.about("BenchmarkSteady")["pairs"].as_u64().unwrap();
        assert!(rounds_of_steady <= 29, "{rounds_of_steady}");
        assert_eq!(results.about("BenchmarkSteady")["verdict"], "equivalent");
        assert_eq!(results.about("BenchmarkOpen/size-1")["pairs"], 33);
        assert_eq!(events(&sandbox, "results_closed").len(), 1);
        let ran = sandbox.read("../ran");
        assert!(
            ran.contains("round 5\n") && !ran.contains("round 30\n"),
            "{ran}"
        );

        sandbox.run("resume b --max-rounds 35").exits(0);
        assert_eq!(
            Results::of(&sandbox).about("BenchmarkOpen/size-1")["pairs"],
            35
        );
    }
}
