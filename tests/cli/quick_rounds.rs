//! Rounds so quick that the launcher plays several by itself. All must be as if the engine had seen each run.
#![cfg(unix)]

use std::time::Duration;

use crate::support::{Sandbox, wait_until};
use crate::watch::{
    Background, Results, events, failed_checks, kill_everything, wait_until_nothing_runs,
    write_program,
};

/// Has the programs `a` and `other`, which log each of their runs. `a` also does this in its 37th.
fn host(in_one_run: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let once = format!("[ $BG_ROUND != 37 ] || {{ {in_one_run}; }}");
    write_program(&sandbox, "a", &format!("echo 0 $BG_ROUND >> runs; {once}"));
    write_program(&sandbox, "other", "echo 1 $BG_ROUND >> runs");
    sandbox
}

fn logged_runs(sandbox: &Sandbox) -> Vec<String> {
    sandbox.read("runs").lines().map(str::to_owned).collect()
}

fn recorded_runs(sandbox: &Sandbox) -> Vec<String> {
    let samples = events(sandbox, "sample").into_iter();
    samples
        .map(|sample| format!("{} {}", sample["cell"], sample["round"]))
        .collect()
}

const TIME: &str = "time -r 60 --bundle b ./a ./other";

#[test]
fn each_run_is_made_once_and_recorded_in_its_order_whatever_one_of_them_does() {
    for (in_one_run, flags, trace) in [
        ("true", "", r#""round":60"#),
        ("sleep 0.1", "", r#""round":60"#),
        ("echo words", "", r#""anything":true"#),
        ("exit 3", "--ignore-failure=3", r#""exit_code":3"#),
        ("sleep 9 & true", "", r#""left_processes":true"#),
        ("rm -r b", "", r#""round":60"#),
    ] {
        let sandbox = host(in_one_run);
        sandbox.run(&format!("{TIME} {flags}"));
        assert_eq!(logged_runs(&sandbox).len(), 120, "{in_one_run}");
        assert_eq!(recorded_runs(&sandbox), logged_runs(&sandbox));
        assert!(sandbox.read("b/events.jsonl").contains(trace), "{trace}");
    }
}

#[test]
fn a_failure_is_that_of_its_own_cell_and_round() {
    let sandbox = host("echo broken >&2; exit 3");
    sandbox
        .run(TIME)
        .exits(1)
        .says("exit 3 in round 37: broken");
    assert_eq!(Results::of(&sandbox).statuses(), ["ERROR", "COMPLETED"]);

    let mut logged = logged_runs(&sandbox);
    logged.retain(|run| run != "0 37");
    assert_eq!(logged.len(), 36 + 60);
    assert_eq!(recorded_runs(&sandbox), logged);
}

#[test]
fn a_program_that_is_another_for_one_run_is_seen() {
    let sandbox = host("printf '#!/bin/sh\\nmv kept a' > new; chmod +x new; mv a kept; mv new a");
    sandbox.run(TIME).exits(1);
    let results = Results::of(&sandbox);
    assert!(failed_checks(&results.cells()[0]).contains("changed during the run"));
}

#[test]
fn a_kill_of_every_process_costs_only_the_run_that_is_under_way() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..5 {
        let sandbox = host("true");
        let _run = Background::start(&sandbox, &TIME.replace("60", "100000"));
        wait_until("some runs", || sandbox.path("runs").exists());
        std::thread::sleep(Duration::from_millis(random.u64(20..120)));
        kill_everything(&sandbox);
        wait_until_nothing_runs(&sandbox);

        let (logged, recorded) = (logged_runs(&sandbox), recorded_runs(&sandbox));
        assert!(logged.starts_with(&recorded));
        assert!(logged.len() <= recorded.len() + 1);
        sandbox.run("restore b").exits(0);
    }
}
