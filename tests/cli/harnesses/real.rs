//! Each format, as the real harness prints it.

use std::process::Command;

use serde_json::Value;

use crate::support::{Sandbox, finish, has_programs, provided};
use crate::watch::{Results, build, write_program};

/// `name metric` for each figure of a cell, with its median.
fn figures(cell: &Value) -> Vec<(String, f64)> {
    let name = |found: &Value| {
        format!(
            "{} {}",
            found["result"].as_str().unwrap(),
            found["name"].as_str().unwrap()
        )
    };
    cell["harness"]["measurements"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (name(it), it["value"].as_f64().unwrap()))
        .collect()
}

fn names(cell: &Value) -> Vec<String> {
    let mut names = Vec::from_iter(figures(cell).into_iter().map(|(name, _)| name));
    names.sort();
    names
}

#[track_caller]
fn assert_near(cell: &Value, expected: &[f64]) {
    let found = figures(cell);
    let is_near =
        |((_, value), expected): (&(String, f64), &f64)| (value / expected - 1.0).abs() < 0.001;
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_near),
        "{found:?}"
    );
}

fn has_google_benchmark() -> bool {
    has_programs(&["g++"])
        && provided(
            "libbenchmark-dev",
            std::path::Path::new("/usr/include/benchmark").exists(),
        )
}

#[test]
fn of_fifty_results_of_two_builds_the_slower_one_is_named_and_no_other() {
    if !has_google_benchmark() {
        return;
    }
    let sandbox = Sandbox::new();
    build(
        &sandbox,
        "for build in 0 17; do g++ -O1 -DSLOWER=$build $PROGRAMS/fifty.cc -lbenchmark -o $build; done",
    );
    // The gate goes on for as long as a busy machine needs, and the confidence keeps chance from failing the test.
    let flags = "--harness google-benchmark --max-slowdown 1% --max-rounds 600 --confidence 0.999 --bundle b";
    sandbox
        .run(&format!(
            "time {flags} './0 --benchmark_format=json' './17 --benchmark_format=json'"
        ))
        .exits(4);
    let results = Results::of(&sandbox);
    assert_eq!(
        [results.named("slower"), results.named("faster")],
        [vec!["stir/17/iterations:300"], vec![]]
    );
    assert_eq!(results.comparisons().len(), 50);
}

#[test]
fn google_benchmark_has_aggregates_errors_bare_nans_and_a_unit_for_each_row() {
    if !has_google_benchmark() {
        return;
    }
    let sandbox = Sandbox::new();
    build(&sandbox, "g++ $PROGRAMS/traps.cc -lbenchmark -o traps");
    let time = "time --harness google-benchmark -r 1 --force --bundle b";
    let commands =
        "-n a './traps --benchmark_format=json' -n b './traps --benchmark_out={results}'";
    sandbox
        .run(&format!("{time} {commands}"))
        .exits(0)
        .says("reported an error: no NaN here");
    let results = Results::of(&sandbox);
    results
        .cells()
        .iter()
        .for_each(|cell| assert_near(cell, &[0.002; 3]));
    assert_eq!(results.named("withheld"), ["failing"]);
    sandbox
        .run(&format!("{time} {commands} --metric bytes_per_second"))
        .exits(0);
    assert_near(Results::of(&sandbox).cell("b"), &[500.0; 3]);
    sandbox
        .run(&format!("{time} ./traps"))
        .exits(1)
        .says("--benchmark_format=json");
}

#[test]
fn go_has_packages_several_figures_talkative_benchmarks_and_a_suffix_that_may_be_missing() {
    if !has_programs(&["go"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let start = "package p\nimport (\"fmt\"; \"os\"; \"testing\")\nvar kept []byte\nvar _, _ = fmt.Print, os.Getenv\n\
                 func BenchmarkBoth(b *testing.B) { b.ReportMetric(7, \"ns/op\") }\n";
    let more = r#"
        func BenchmarkTalks(b *testing.B) { fmt.Print("took 9 ns/op\nand no line break"); b.ReportMetric(5, "ns/op") }
        func BenchmarkSub(b *testing.B) { b.Run("size-10", func(b *testing.B) { b.Log("hello"); b.ReportMetric(3, "ns/op") }) }
        func BenchmarkHeap(b *testing.B) {
            b.ReportAllocs()
            for i := 0; i < b.N && os.Getenv("GOMAXPROCS") == "2"; i++ { kept = make([]byte, 1024) }
            b.ReportMetric(2, "ns/op")
        }
        func BenchmarkEarly(b *testing.B) { b.Fatal("broken") }
        func BenchmarkLate(b *testing.B) { if b.N > 1 { b.Error("broken") } }
        func BenchmarkSkips(b *testing.B) { b.Skip() }
    "#;
    sandbox.write("go.mod", "module m\ngo 1.19\n");
    sandbox.write("a/a_test.go", &format!("{start}{more}"));
    sandbox.write("z/z_test.go", start);
    write_program(
        &sandbox,
        "go-bench",
        "GOCACHE=$PWD/cache GOPATH=$PWD/path GOMAXPROCS=$1 go test -vet=off -bench . -benchtime 100x ./a ./z",
    );
    let time = "time --harness go --force --bundle b -n one './go-bench 1' -n two './go-bench 2'";
    sandbox
        .run(&format!("{time} -r 1"))
        .exits(1)
        .says("accept its exit code with -i");
    sandbox
        .run(&format!("{time} -i"))
        .exits(0)
        .says("more allocs/op from 0");
    let results = Results::of(&sandbox);
    let heap = [
        "BenchmarkHeap B/op",
        "BenchmarkHeap allocs/op",
        "BenchmarkHeap time",
    ];
    let others = [
        "BenchmarkSub/size-10 time",
        "BenchmarkTalks time",
        "m/a.BenchmarkBoth time",
        "m/z.BenchmarkBoth time",
    ];
    results
        .cells()
        .iter()
        .for_each(|cell| assert_eq!(names(cell), [&heap[..], &others].concat()));
    assert!(figures(results.cell("two")).contains(&("BenchmarkTalks time".to_owned(), 5e-9)));
    assert_eq!(
        [results.named("slower"), results.named("withheld")],
        [["BenchmarkHeap"; 2], ["BenchmarkEarly", "BenchmarkLate"]]
    );
}

#[test]
fn criterion_has_long_names_changes_colours_and_units_that_differ() {
    let root = env!("CARGO_MANIFEST_DIR");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--locked",
        "--offline",
        "--target-dir",
        &format!("{root}/target/criterion-sample"),
    ]);
    if !provided(
        "the crates of tests/programs/criterion",
        finish(cargo.current_dir(format!("{root}/tests/programs/criterion"))).code == Some(0),
    ) {
        return;
    }
    let sandbox = Sandbox::new();
    let flags = "--bench --noplot --warm-up-time 0.002 --measurement-time 0.02 \"$@\"";
    write_program(
        &sandbox,
        "bench",
        &format!(
            "CRITERION_HOME=$PWD/home '{root}/target/criterion-sample/debug/criterion-sample' {flags}"
        ),
    );
    sandbox
        .run("time --harness criterion --bundle b -n old ./bench -n new 'env SLOW=1 ./bench --color always'")
        .exits(0);
    let results = Results::of(&sandbox);
    assert_near(results.cell("old"), &[944e-6, 5e-6, 70e-6]);
    assert_eq!(
        names(results.cell("new")),
        [
            "a name so long that it gets a line of its own time",
            "group/copy time",
            "short one time"
        ]
    );
    assert_eq!(results.named("slower"), ["short one"]);
    // Its folder still has the others.
    sandbox
        .run("time --harness criterion -r 1 --force --bundle b './bench short'")
        .exits(0);
    assert_near(&Results::of(&sandbox).cells()[0], &[944e-6]);
    sandbox
        .run("time --harness libtest -r 1 --force --bundle b './bench --output-format bencher'")
        .exits(0);
    assert_near(&Results::of(&sandbox).cells()[0], &[944e-6, 5e-6, 70e-6]);
}

#[test]
fn libtest_has_commas_decimals_failures_and_tests_that_are_ignored() {
    if !has_programs(&["rustc"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let source = "#![feature(test)] extern crate test; use test::Bencher;
        #[bench] fn naps(b: &mut Bencher) { b.bytes = 1 << 20; b.iter(|| std::thread::sleep(std::time::Duration::from_millis(1))) }
        #[bench] fn breaks(_: &mut Bencher) { panic!() }
        #[bench] #[ignore] fn waits(_: &mut Bencher) {}
        #[test] fn checks() {}";
    sandbox.write("bench.rs", source);
    build(&sandbox, "RUSTC_BOOTSTRAP=1 rustc --test bench.rs");
    sandbox
        .run("time --harness libtest -i -r 1 --bundle b './bench --bench' './bench --bench breaks'")
        .exits(0);
    let results = Results::of(&sandbox);
    let found = figures(&results.cells()[0]);
    assert!(
        matches!(found.as_slice(), [(name, 0.001..1.0)] if name == "naps time"),
        "{found:?}"
    );
    // The second run ended with an error, and without `naps`.
    assert_eq!(results.named("withheld"), ["breaks", "naps"]);
}

#[test]
fn pytest_benchmark_lists_a_test_that_fails_later() {
    if !has_programs(&["pytest-benchmark"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let tests = "import os, pytest\n\
        def test_sound(benchmark): benchmark(sum, range(9))\n\
        @pytest.mark.parametrize('text', ['a::b - c', 'plain'])\n\
        def test_late(benchmark, text): benchmark(len, text); assert text == 'plain' or 'old' in __file__\n\
        def test_within(benchmark): benchmark(lambda: 1 / ('old' in __file__))\n";
    ["old/test_it.py", "new/test_it.py"]
        .iter()
        .for_each(|file| sandbox.write(file, tests));
    let pytest = which::which("pytest-benchmark")
        .unwrap()
        .canonicalize()
        .unwrap()
        .with_file_name("pytest");
    write_program(
        &sandbox,
        "pytest",
        &format!("'{}' --benchmark-max-time=0.001 \"$@\"", pytest.display()),
    );
    let time = |flags: &str| {
        let commands = format!(
            "'./pytest old --benchmark-json={{results}}' './pytest new {flags} --benchmark-json={{results}}'"
        );
        sandbox
            .run(&format!(
                "time --harness pytest-benchmark -i -r 1 --force --bundle b {commands}"
            ))
            .exits(0)
    };
    time("");
    let results = Results::of(&sandbox);
    let mut withheld = results.named("withheld");
    withheld.dedup();
    assert_eq!(withheld, ["test_late[a::b - c]", "test_within"]);
    assert!(sandbox.read("b/benchmarks.json").contains("mean_time"));
    assert!(
        results.about("test_sound")["ratio"].is_f64()
            && results.about("test_late[plain]")["ratio"].is_f64()
    );
    time("-rN").says("pytest did not say which");
    assert_eq!(Results::of(&sandbox).named("withheld").len(), 8);
}

#[test]
fn go_has_namesakes_in_a_package_and_in_its_test_package() {
    if !has_programs(&["go"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let benchmark = |name: &str, time: u32| {
        format!("func Benchmark{name}(b *testing.B) {{ b.ReportMetric({time}, \"ns/op\") }}\n")
    };
    let inner = [benchmark("A", 1), benchmark("B", 2), benchmark("C", 3)].concat();
    let outer = benchmark("C", 9) + &benchmark("A", 7);
    sandbox.write("go.mod", "module m\ngo 1.19\n");
    for (package, benchmarks) in [("p", inner), ("p_test", outer)] {
        let text = format!("package {package}\nimport \"testing\"\n{benchmarks}");
        sandbox.write(&format!("{package}_test.go"), &text);
    }
    let go_test = "GOCACHE=$PWD/cache GOPATH=$PWD/path go test -vet=off -benchtime 1x";
    write_program(&sandbox, "bench", &format!("{go_test} -count 2 -bench ."));

    let all = [("A", 1), ("B", 2), ("C", 3), ("C #2", 9), ("A #2", 7)];
    for (command, expected) in [
        ("./bench".to_owned(), &all[..]),
        (format!("{go_test} -bench A"), &[("A", 1), ("A #2", 7)]),
        (format!("{go_test} -bench kB -count 2"), &[("B", 2)]),
    ] {
        let line = format!("time --harness go -r 1 --force --bundle b -n go '{command}'");
        sandbox.run(&line).exits(0);
        let mut found: Vec<(String, u32)> = figures(Results::of(&sandbox).cell("go"))
            .into_iter()
            .map(|(name, time)| (name, (time * 1e9).round() as u32))
            .collect();
        let mut expected: Vec<(String, u32)> = expected
            .iter()
            .map(|(name, time)| (format!("Benchmark{name} time"), *time))
            .collect();
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "{command}");
    }
}
