//! Several metrics, each with its verdict, and the built-in ones against amounts that are known.
#![cfg(unix)]

use serde_json::json;

use crate::support::Sandbox;
use crate::watch::{RUN, Results};

/// Each side prints a rate and a latency.
fn servers(keys: &str, old: &str, new: &str) -> Sandbox {
    Sandbox::with_suite(&format!(
        r#"
        [[stage]]
        id = "s"
        [[stage.case]]
        id = "c"
        run.old = "echo {old}"
        run.new = "echo {new}"
        metric = [
          {{ name = "throughput", unit = "req/s", better = "higher", regex = '^(\d+)' }},
          {{ name = "p99", unit = "ms", regex = 'in (?<value>[\d.]+) (?<unit>\S+)' }},
        ]
        {keys}
        "#
    ))
}

#[test]
fn each_metric_has_a_verdict_in_its_own_words_and_a_place_in_the_gate() {
    for (keys, flags) in [
        ("judge = ['throughput', 'p99']", ""),
        ("primary = 'p99'", "--metric 'throughput, p99'"),
    ] {
        let sandbox = servers(keys, "100 in 944 us", "150 in 1.09 ms");
        let ran = sandbox
            .run(&format!("{RUN} {flags} --max-slowdown 5%"))
            .exits(4);
        ran.says("new has 1.50× more throughput than old")
            .says("slower: 1.15 [1.15, 1.15] of the reference in p99");
        let results = Results::of(&sandbox);
        assert_eq!(results.cell("new")["primary"], "throughput");
        assert_eq!(results.verdicts(), ["faster", "slower"]);
        assert_eq!(
            ["throughput", "p99"].map(|metric| &results.about(metric)["gate"]),
            ["pass", "fail"]
        );
        assert!((results.samples("old", "p99")[0] - 0.944).abs() < 1e-12);
        assert!(
            sandbox.read("b/s.csv").contains("p99_verdict")
                && sandbox.path("b/charts/s-tools-p99.svg").exists()
        );
        assert!(
            sandbox
                .read("b/REPORT-DRAFT.md")
                .contains("P99; lower is better")
        );
    }
}

#[test]
fn a_baseline_holds_every_judged_metric_to_the_limit() {
    let sandbox = servers(
        "judge = ['throughput', 'p99']",
        "100 in 1 ms",
        "100 in 1 ms",
    );
    sandbox.write(
        "benchgate.toml",
        &sandbox
            .read("benchgate.toml")
            .replace("echo 100 in 1 ms", "cat printed"),
    );
    let printing = |latency: &str| sandbox.write("printed", &format!("100 in {latency} ms"));
    printing("1");
    sandbox
        .run("run --auto --tools new --bundle before")
        .exits(0);
    sandbox
        .run("run --auto --tools new --bundle same --baseline before --max-slowdown 5%")
        .exits(0);
    printing("2");
    sandbox
        .run("run --auto --tools new --bundle after --baseline before --max-slowdown 5%")
        .exits(4)
        .says("in p99");
    sandbox
        .run("compare before after")
        .exits(0)
        .says("new / p99")
        .says("+100.0%");
    sandbox
        .run("run --auto --tools new --bundle other --baseline before --max-slowdown 5% --metric throughput,cpu")
        .exits(1)
        .says("the baseline has no cpu");
}

#[test]
fn a_unit_is_converted_without_a_declared_one_and_one_of_another_kind_is_an_error() {
    let sandbox = servers("primary = 'p99'", "1 in 944 us", "1 in 1.09 ms");
    sandbox.write(
        "benchgate.toml",
        &sandbox
            .read("benchgate.toml")
            .replace("unit = \"ms\", ", ""),
    );
    sandbox
        .run(RUN)
        .exits(0)
        .says("944 µs")
        .says("new is slower than old");
    servers("", "1 in 1 ms", "1 in 1 MB")
        .run(RUN)
        .exits(1)
        .says("`MB` cannot be converted to `ms`");
}

#[test]
fn an_unknown_metric_lists_the_known_ones() {
    let sandbox = servers("", "1", "1");
    for command in [
        "time --metric wall,memory true",
        "run --auto --metric memory",
    ] {
        sandbox
            .run(command)
            .exits(2)
            .says("unknown metric `memory`")
            .says("peak_rss")
            .says("tree_memory");
    }
    servers("judge = ['p98']", "1", "1")
        .run(RUN)
        .exits(2)
        .says("benchgate.toml:")
        .says("Did you mean `p99`?");
    sandbox
        .run("time --metric service_cpu true")
        .exits(2)
        .says("service_cpu cannot be measured");
}

#[test]
fn a_count_of_zero_is_a_figure() {
    let sandbox = Sandbox::new();
    let time = |commands: &str| {
        sandbox.run(&format!(
            "time --metric output_bytes --max-slowdown 5% --force --bundle b {commands}"
        ))
    };
    time("true 'test 1'").exits(0);
    assert_eq!(Results::of(&sandbox).verdicts(), ["equivalent"]);
    time("'echo abc' true").exits(0).says("fewer output bytes");
    time("true 'echo abc'")
        .exits(4)
        .says("more output bytes from 0");
    let results = Results::of(&sandbox);
    assert_eq!(
        (results.verdicts(), &results.about("output_bytes")["ratio"]),
        (vec!["slower"], &json!(null))
    );
    assert_eq!(results.samples("echo abc", "output_bytes")[0], 4.0);
    sandbox.run("report b --out again").exits(0);
    sandbox.run("compare b b --max-slowdown 5%").exits(0);
}

#[test]
fn a_suites_own_metric_keeps_a_name_that_is_also_built_in() {
    let sandbox = servers("judge = ['cpu', 'cycles']", "100 in 1 ms", "200 in 1 ms");
    sandbox.write(
        "benchgate.toml",
        &sandbox
            .read("benchgate.toml")
            .replace("throughput", "cpu")
            .replace("p99", "cycles"),
    );
    sandbox.run(RUN).exits(0);
    let results = Results::of(&sandbox);
    assert_eq!(
        (
            results.samples("new", "cpu"),
            results.samples("new", "cycles")
        ),
        (vec![200.0; 10], vec![1.0; 10])
    );
}

#[cfg(target_os = "linux")]
mod on_linux {
    use super::*;
    use crate::support::{has_programs, provided};
    use crate::watch::{Sweeper, build};

    const MEBIBYTE: f64 = (1 << 20) as f64;

    fn with_workers() -> Sandbox {
        let sandbox = Sandbox::new();
        build(&sandbox, "gcc -O1 $PROGRAMS/workers.c -o workers");
        sandbox
    }

    #[test]
    fn tree_memory_is_the_known_sum_with_shared_pages_counted_once() {
        if !has_programs(&["gcc"]) {
            return;
        }
        let sandbox = with_workers();
        sandbox.run("time -r 2 --metric tree_memory --bundle b -L count 1,4,32 './workers {count} 8 64'").exits(0);
        for (cell, count) in Results::of(&sandbox).cells().iter().zip([1.0, 4.0, 32.0]) {
            let samples = crate::watch::samples_of(cell, "tree_memory");
            let is_near = |bytes: &f64| (bytes / MEBIBYTE / (count * 8.0 + 64.0) - 1.0).abs() < 0.1;
            assert!(
                samples.len() == 2 && samples.iter().all(is_near),
                "{count}: {samples:?}"
            );
        }
    }

    #[test]
    fn four_workers_of_half_the_size_use_more_memory_though_the_largest_is_smaller() {
        if !has_programs(&["gcc"]) {
            return;
        }
        let sandbox = with_workers();
        let commands = "-n one './workers 1 64 0' -n four './workers 4 32 0'";
        let ran = sandbox
            .run(&format!(
                "time -r 8 --metric tree_memory,peak_rss --bundle b {commands}"
            ))
            .exits(0);
        ran.says("× more memory than one, by memory of all processes")
            .says("× less memory than one");
        assert_eq!(Results::of(&sandbox).verdicts(), ["slower", "faster"]);
    }

    #[test]
    fn every_run_has_the_counts_of_its_wait_and_the_table_has_cpu_time_and_memory() {
        let sandbox = Sandbox::new();
        let ran = sandbox
            .run("time -r 1 --bundle b -n dd 'dd if=/dev/zero bs=32M count=1' -n idle 'sleep 0.01'")
            .exits(0);
        ran.says("cpu  largest process").says("≤");
        let results = Results::of(&sandbox);
        let of = |tool, metric| results.samples(tool, metric)[0];
        assert_eq!(
            [
                of("dd", "output_bytes"),
                of("idle", "output_bytes"),
                of("idle", "written_bytes")
            ],
            [32.0 * MEBIBYTE, 0.0, 0.0]
        );
        assert!((of("dd", "cpu") - of("dd", "user") - of("dd", "system")).abs() < 1e-9);
        assert!(
            of("dd", "page_faults") > of("idle", "page_faults")
                && of("idle", "context_switches") >= 1.0
        );
    }

    #[test]
    fn what_goes_to_the_disk_and_comes_from_it_is_counted() {
        let sandbox = Sandbox::new();
        let write = "dd if=/dev/zero of=file bs=1M count=8 oflag=direct";
        let is_on_disk = sandbox.run(&format!("time -r 1 '{write}'")).code == Some(0)
            && rustix::fs::statfs(sandbox.path("")).is_ok_and(|found| found.f_type != 0x0102_1994);
        if !provided("a temporary folder on a disk", is_on_disk) {
            return;
        }
        let read = "dd if=file of=/dev/null bs=1M iflag=direct";
        sandbox
            .run(&format!(
                "time -r 1 --bundle b -n write '{}' -n read '{read}'",
                write.replace("=file", "=other")
            ))
            .exits(0);
        let results = Results::of(&sandbox);
        for (tool, metric) in [("write", "written_bytes"), ("read", "read_bytes")] {
            assert!(
                (8.0..9.0).contains(&(results.samples(tool, metric)[0] / MEBIBYTE)),
                "{metric}"
            );
        }
    }

    #[test]
    fn a_counter_covers_the_children_and_one_that_is_not_there_is_refused_before_the_run() {
        let sandbox = Sandbox::new();
        let ran = sandbox.run("time -r 1 --metric instructions --bundle hardware 'touch ran'");
        match ran.code {
            Some(0) => assert!(
                sandbox
                    .json("hardware/benchmarks.json")
                    .to_string()
                    .contains("\"instructions\"")
            ),
            _ => drop(ran.exits(2).says("instructions cannot be measured")),
        }
        assert_eq!(
            sandbox.path("ran").exists(),
            sandbox.path("hardware").exists()
        );
        let script = "sh -c 'head -c 30000000 /dev/urandom | cksum'";
        let ran = sandbox.run(&format!(
            "time -r 2 --metric task_clock --bundle b -n child \"{script}\""
        ));
        if !provided(
            "perf_event_open",
            !ran.stderr.contains("cannot be measured"),
        ) {
            return;
        }
        ran.exits(0);
        let results = Results::of(&sandbox);
        for (counted, waited) in results
            .samples("child", "task_clock")
            .iter()
            .zip(results.samples("child", "cpu"))
        {
            assert!(
                (0.5..1.9).contains(&(counted / waited)),
                "{counted} s against {waited} s"
            );
        }
    }

    #[test]
    fn the_work_of_a_server_is_its_own_and_not_its_clients() {
        let sandbox = Sandbox::with_suite(
            r#"
            [[tool]]
            id = "sh"
            service.setup = "mkfifo asked answered"
            service.start.shell = """while read count < asked; do
                while [ $count -gt 0 ]; do count=$((count - 1)); done; echo > answered; done"""
            [[stage]]
            id = "s"
            [[stage.case]]
            id = "c"
            rounds = 2
            judge = "service_cpu"
            params = { count = [0, 100000] }
            compare_by = "count"
            run.sh.shell = "echo $BG_PARAM_COUNT > asked; cat answered"
            "#,
        );
        let _sweeper = Sweeper(&sandbox);
        sandbox.run(RUN).exits(0);
        let results = Results::of(&sandbox);
        let [idle, busy] =
            [0, 1].map(|cell| crate::watch::samples_of(&results.cells()[cell], "service_cpu"));
        let client = crate::watch::samples_of(&results.cells()[1], "cpu");
        assert!(
            busy[1] > 10.0 * idle[1] && busy[1] > 3.0 * client[1],
            "{idle:?} {busy:?} {client:?}"
        );
    }
}

#[test]
#[cfg(unix)]
fn a_prefix_alone_is_no_unit() {
    let sandbox = Sandbox::with_suite(
        r#"
        [[stage]]
        id = "s"
        [[stage.case]]
        id = "c"
        primary = "rate"
        metric = { name = "rate", better = "higher", regex = '([0-9.]+)(?<unit>\w*)' }
        run = { a = "echo 950k", b = "echo 1.05M" }
        "#,
    );
    sandbox.run(RUN).exits(0).says("+10.5%");
}

#[test]
#[cfg(unix)]
fn a_baseline_in_another_unit_is_not_judged() {
    let suite = |unit: &str, value: u32| {
        let metric = format!("metric = {{ name = 'p99', unit = '{unit}', regex = '.+' }}");
        let case = format!("judge = ['output_bytes', 'p99']\n{metric}\nrun.a = 'cat value'");
        (
            format!("format = 1\n[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\n{case}"),
            format!("{value:03}"),
        )
    };
    let sandbox = Sandbox::new();
    for ((text, value), flags, exit) in [
        (suite("us", 944), "--bundle old", 0),
        (suite("ms", 2), "--baseline old --max-slowdown 5%", 1),
    ] {
        sandbox.write("benchgate.toml", &text);
        sandbox.write("value", &value);
        let ran = sandbox.run(&format!("run --auto {flags}")).exits(exit);
        if exit == 1 {
            ran.says("could not judge s / c / a: the baseline has no p99 in ms");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn wall_time_that_is_named_beside_duets_is_held_to_the_baseline() {
    let sandbox = Sandbox::new();
    let run = |seconds: &str, flags: &str| {
        sandbox.write("script", &format!("sleep {seconds}"));
        sandbox.run(&format!(
            "time --duet --metric output_bytes,wall -r 12 'sh script' 'sh script b' {flags}"
        ))
    };
    run("0", "--bundle old").exits(0);
    run("0.06", "--baseline old --max-slowdown 50%").exits(4);
}
