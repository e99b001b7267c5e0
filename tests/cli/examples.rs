//! The suites under `examples/`, run as their comments say.
#![cfg(unix)]

use std::process::Command;

use crate::support::{Sandbox, finish, has_programs};
use crate::watch::{Results, Sweeper, wait_until_nothing_runs};

fn example(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let text =
        std::fs::read_to_string(format!("{}/examples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    sandbox.write(name, &text);
    sandbox
}

/// Runs a script in the repository `project`, in which `commit TAG` commits everything.
fn in_repository(sandbox: &Sandbox, script: &str) -> String {
    let start = "git init -q project; cd project\n\
                 commit() { git add -A; git -c user.name=test -c user.email=test@example.com commit -qm $1; git tag $1; }";
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", &format!("{start}\n{script}")])
        .current_dir(sandbox.path(""))
        .env("GIT_CONFIG_GLOBAL", "/dev/null");
    finish(&mut shell).exits(0).stdout
}

#[test]
fn two_revisions_are_built_and_gated() {
    if has_programs(&["git"]) {
        gate_revisions(example("two-revisions.toml"), 2);
    }
}

#[test]
fn the_example_of_release_1_still_gates_two_revisions() {
    if has_programs(&["git", "tar"]) {
        let sandbox = Sandbox::new();
        sandbox.write(
            "two-revisions.toml",
            include_str!("../fixtures/two-archives.toml"),
        );
        gate_revisions(sandbox, 1);
    }
}

fn gate_revisions(sandbox: Sandbox, exit_for_unknown: i32) {
    sandbox.write("input.txt", "b\na\n");
    in_repository(
        &sandbox,
        r#"printf '#!/bin/sh\nsort "$1"\n' > app.sh; commit quick
           printf '#!/bin/sh\nsleep 0.3; sort "$1"\n' > app.sh; commit slow
           printf '#!/bin/sh\ncat "$1"\n' > app.sh; commit wrong"#,
    );
    let gate = |base: &str, head: &str, rounds: u32| {
        sandbox.run(&format!(
            "run two-revisions.toml --auto --max-slowdown 5% --rounds {rounds} --set repository=project \
             --set base={base} --set head={head} --set 'build=install app.sh app' --set binary=app --targets input.txt"
        ))
    };
    gate("quick", "slow", 12).exits(4).says("slower");
    gate("slow", "quick", 8).exits(0);
    gate("quick", "wrong", 8).exits(1).says("withheld");
    gate("quick", "no-such-revision", 8)
        .exits(exit_for_unknown)
        .says("no-such-revision");
    assert_eq!(in_repository(&sandbox, "git status --porcelain"), "");
}

#[test]
fn two_servers_are_compared_by_their_clients_throughput() {
    if !has_programs(&["redis-server", "redis-cli", "redis-benchmark"]) {
        return;
    }
    let sandbox = example("two-servers.toml");
    let _sweeper = Sweeper(&sandbox);
    sandbox
        .run("run two-servers.toml --auto --bundle b --rounds 2 --set requests=1000")
        .exits(0);
    let results = Results::of(&sandbox);
    assert_eq!(results.statuses(), ["COMPLETED"; 4]);
    assert_eq!(results.samples("synced", "throughput").len(), 2);
    assert_eq!(
        results
            .comparisons()
            .iter()
            .filter(|found| found["metric"] == "throughput")
            .count(),
        2
    );
    wait_until_nothing_runs(&sandbox);
}

#[cfg(target_os = "linux")]
#[test]
fn two_servers_get_verdicts_on_throughput_latency_and_their_own_memory() {
    if !has_programs(&["redis-server", "redis-cli", "redis-benchmark"]) {
        return;
    }
    let sandbox = example("server-metrics.toml");
    assert!(sandbox.read("server-metrics.toml").lines().count() < 20);
    let _sweeper = Sweeper(&sandbox);
    sandbox
        .run("run server-metrics.toml --auto --bundle b --rounds 8")
        .exits(0)
        .says("less memory than plain");
    let results = Results::of(&sandbox);
    assert!(
        ["throughput", "p99", "service_memory"]
            .iter()
            .all(|metric| results.about(metric)["low"].is_f64())
    );
    // Its 20,000 values of 1,000 bytes are all there by the last round.
    assert!(
        results.samples("plain", "service_memory")[7] > 19e6
            && results.samples("capped", "service_memory")[7] < 15e6
    );
    wait_until_nothing_runs(&sandbox);
}

#[test]
fn cold_is_compared_with_warm_and_the_setting_comes_back() {
    if !has_programs(&["git"]) {
        return;
    }
    for setting in ["", "git config core.preloadIndex On"] {
        let sandbox = example("cold-and-warm.toml");
        in_repository(
            &sandbox,
            &format!("echo 1 > file; commit first; echo 2 > staged; git add staged; {setting}"),
        );
        let state = || {
            ["config", "index"]
                .map(|name| std::fs::read(sandbox.path("project/.git").join(name)).unwrap())
        };
        let before = state();
        sandbox
            .run("run cold-and-warm.toml --auto --bundle b --rounds 2 --targets project")
            .exits(0);
        assert_eq!(state(), before);
        let results = Results::of(&sandbox);
        assert_eq!(results.statuses(), ["COMPLETED"; 2]);
        assert_eq!(results.comparisons()[0]["parameters"]["index"], "cold");
    }
}

#[test]
fn compressors_are_compared_on_time_size_and_memory() {
    if cfg!(target_os = "linux") && has_programs(&["gzip", "zstd", "xz"]) {
        let sandbox = example("compressors.toml");
        sandbox.write(
            "input",
            &String::from_iter((0..20_000).map(|number| format!("{number}\n"))),
        );
        let ran = sandbox
            .run("run compressors.toml --auto --bundle b --rounds 2 --targets ./input")
            .exits(0);
        let smallest = ran
            .stdout
            .lines()
            .find(|line| line.contains("has the best median in output bytes"));
        assert!(smallest.unwrap().trim_start().starts_with("xz"));
        for metric in ["output_bytes", "tree_memory"] {
            assert!(
                sandbox
                    .read(&format!("b/charts/compress-trade-off-{metric}.svg"))
                    .contains("zstd")
            );
        }
    }
}

#[test]
fn sort_is_swept_over_its_input_and_its_threads() {
    if cfg!(target_os = "linux") && has_programs(&["sort", "shuf"]) {
        let ran = example("scaling.toml")
            .run("run scaling.toml --auto --rounds 2 --set largest=200000")
            .exits(0);
        ran.says("grows as length to the power")
            .says("the speed-up from 1 to 4 threads");
    }
}
