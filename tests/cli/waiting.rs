//! Slowdowns that a duet, a median or the kernel's sums would hide: waiting, a parallel path, slow runs and workers.
#![cfg(target_os = "linux")]

use crate::support::{Sandbox, has_programs, provided};
use crate::watch::{RUN, Results, build};

fn with_waiter() -> Option<Sandbox> {
    if !has_programs(&["gcc"]) {
        return None;
    }
    let sandbox = Sandbox::new();
    build(&sandbox, "gcc -O1 -pthread $PROGRAMS/waiter.c -o waiter");
    Some(sandbox)
}

/// Each tool prints a sum of the shell's as its cost.
fn costs(runs: &[(&str, &str)]) -> Sandbox {
    let mut suite = "[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\nprimary = 'cost'\n\
        metric = [{ name = 'cost', regex = '(\\d+)' }]\n"
        .to_owned();
    for (tool, sum) in runs {
        suite += &format!("run.{tool}.shell = 'echo $(({sum}))'\n");
    }
    Sandbox::with_suite(&suite)
}

#[test]
fn cpu_time_and_both_kinds_of_waiting_make_up_wall_time() {
    let Some(sandbox) = with_waiter() else {
        return;
    };
    sandbox
        .run("time -r 3 --metric wall,queued,blocked --bundle b -n one './waiter 2000 sleep=20000'")
        .exits(0);
    let results = Results::of(&sandbox);
    let [wall, cpu, queued, blocked] =
        ["wall", "cpu", "queued", "blocked"].map(|metric| results.samples("one", metric));
    for round in 0..3 {
        assert!(blocked[round] > 0.015, "{blocked:?}");
        assert!((wall[round] - cpu[round] - queued[round] - blocked[round]).abs() < 1e-6);
    }
}

#[test]
fn threads_and_children_have_no_figures_of_waiting() {
    let Some(sandbox) = with_waiter() else {
        return;
    };
    for command in ["./waiter 20000 threads=2", "./waiter 20000 | cat"] {
        sandbox
            .run(&format!(
                "time -r 1 --metric blocked --shell sh '{command}' '{command} '"
            ))
            .exits(0)
            .says("withheld")
            .says("one thread");
    }
}

#[test]
fn a_plain_run_does_not_read_its_waiting() {
    let sandbox = Sandbox::new();
    sandbox.run("time -r 1 true --bundle b").exits(0);
    assert!(!sandbox.read("b/events.jsonl").contains("queued"));
}

#[test]
fn more_waiting_fails_a_fine_limit_beside_duets() {
    let Some(sandbox) = with_waiter() else {
        return;
    };
    let commands = "'./waiter 2000 sleep=50000' './waiter 2000 sleep=58000'";
    sandbox
        .run(&format!(
            "time --duet --max-slowdown 4% --undecided fail {commands}"
        ))
        .exits(4)
        .says("is more than 4% slower");
}

#[test]
fn a_path_that_only_several_cpus_take_is_not_called_equivalent_and_fails_the_limit() {
    let has_several_cpus = std::thread::available_parallelism().is_ok_and(|count| count.get() > 1);
    let Some(sandbox) = with_waiter().filter(|_| provided("two CPUs", has_several_cpus)) else {
        return;
    };
    let commands = "'./waiter 5000' './waiter 5000 parallel=300'";
    sandbox
        .run(&format!(
            "time --duet -r 16 --margin 40% --max-slowdown 40% --bundle b {commands}"
        ))
        .exits(4)
        .says("in CPU time");
    let results = Results::of(&sandbox);
    assert_eq!(results.verdicts()[0], "inconclusive");
    assert_eq!(
        results.comparisons()[0]["findings"][0]["code"],
        "duets_disagree"
    );
}

#[test]
fn a_pass_takes_29_rounds_unless_they_are_set_and_says_what_share_it_has_ruled_out() {
    for (flags, rounds, share) in [("", 29, "10%"), ("--rounds 10", 10, "26.3%")] {
        let sandbox = costs(&[("old", "100"), ("new", "100")]);
        sandbox
            .run(&format!("{RUN} --max-slowdown 5% {flags}"))
            .exits(0)
            .says(&format!("in {share} of the runs"));
        sandbox.run("resume b").exits(0);

        let results = Results::of(&sandbox);
        assert_eq!(results.samples("new", "cost").len(), rounds);
        assert!(results.0["gate"]["slow_runs_under"].is_f64());
    }
}

#[test]
fn slow_runs_that_begin_after_the_wanted_rounds_do_not_pass() {
    let sum = "BG_ROUND > 20 && BG_ROUND % 5 == 0 ? 1000 : 100";
    costs(&[("old", "100"), ("new", sum)])
        .run(&format!("{RUN} --max-slowdown 5%"))
        .exits(1)
        .says("over 1.5 times worse in");
}

#[test]
fn slow_runs_pass_against_a_baseline_only_if_that_had_them() {
    for (slow_before, code) in [("100", 1), ("1000", 0)] {
        let sandbox = costs(&[("a", "BG_ROUND % 5 ? 100 : $(cat slow)")]);
        sandbox.write("slow", slow_before);
        sandbox
            .run("run --auto --rounds 30 --bundle before")
            .exits(0);
        sandbox.write("slow", "1000");
        sandbox
            .run(&format!("{RUN} --baseline before --max-slowdown 5%"))
            .exits(code);
        let has_doubt = sandbox.read("b/benchmarks.json").contains("\"slow_runs\"");
        assert_eq!(has_doubt, code == 1);
    }
}

#[test]
fn a_system_time_of_zero_is_put_down_to_ticks() {
    let Some(sandbox) = with_waiter() else {
        return;
    };
    let ran = sandbox
        .run("time -r 30 --metric system --bundle b -n a './waiter 3000' -n b './waiter 3001'")
        .exits(0);
    let results = Results::of(&sandbox);
    let has_zero = ["a", "b"]
        .iter()
        .any(|tool| results.samples(tool, "system").contains(&0.0));
    assert_eq!(ran.stdout.contains("ticks"), has_zero, "{}", ran.stdout);
}

#[test]
fn the_workers_of_a_server_count_whether_or_not_it_waits_for_them() {
    let counts = Sandbox::new()
        .run("time -r 1 --metric task_clock true")
        .code
        == Some(0);
    if !has_programs(&["gcc"]) || !provided("perf_event_open", counts) {
        return;
    }
    let modes = ["wait", "ignore", "detach"];
    let mut tools = String::new();
    let mut case =
        "[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\njudge = ['service_cpu']\n".to_owned();
    for mode in modes {
        tools += &format!(
            "[[tool]]\nid = '{mode}'\nservice.start = './server {mode} {mode}'\n\
             service.ready = 'test -p {mode}.answers'\n"
        );
        case += &format!("run.{mode} = './server ask {mode}'\n");
    }
    let sandbox = Sandbox::with_suite(&(tools + &case));
    build(&sandbox, "gcc -O1 $PROGRAMS/forking_server.c -o server");

    sandbox.run(&format!("{RUN} --rounds 2")).exits(0);
    for mode in modes {
        let seconds = Results::of(&sandbox).samples(mode, "service_cpu");
        let has_worker = |seconds: &f64| *seconds > 0.025;
        assert!(
            seconds.len() == 2 && seconds.iter().all(has_worker),
            "{mode}: {seconds:?}"
        );
    }
}
