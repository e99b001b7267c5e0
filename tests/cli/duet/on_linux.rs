//! Real duets. Commands log what they see, so that few of these tests depend on a clock.

use std::collections::BTreeSet;

use crate::engine::logging;
use crate::support::Sandbox;
use crate::watch::{RUN, Results, events, log, samples_of, wait_until_nothing_runs, write_program};

fn case(keys: &str) -> Sandbox {
    let sandbox = logging(&format!(
        "[[stage]]\nid = 's'\nrounds = 2\n[[stage.case]]\nid = 'c'\nduet = true\n{keys}"
    ));
    write_program(
        &sandbox,
        "spin",
        "i=0; while [ $i -lt $1 ]; do i=$((i + 1)); done",
    );
    // It succeeds by itself, and does as its arguments say when it is run again in the same round.
    write_program(
        &sandbox,
        "again",
        r#"mark=$1; shift; mkdir "ran-$mark" 2> /dev/null || exec "$@""#,
    );
    sandbox
}

#[test]
fn the_two_run_at_once_on_one_cpu_after_their_ordinary_runs() {
    let sandbox = case("run = { a = './meet a b {{round}}', b = './meet b a {{round}}' }");
    let script = r#"if mkdir "$1$3" 2> /dev/null; then kind=alone; else
            kind=duet; touch "$1$3/here"; until [ -e "$2$3/here" ]; do sleep 0.01; done
        fi
        ./say $kind $(grep Cpus_allowed_list /proc/$$/status | cut -f2)"#;
    write_program(&sandbox, "meet", script);
    sandbox.run(&format!("{RUN} --rounds 12 --seed 1")).exits(0);
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let all = status
        .lines()
        .find_map(|line| line.strip_prefix("Cpus_allowed_list:\t"))
        .unwrap();
    let lines = sandbox.read("log");
    let mut cpus = BTreeSet::new();
    for round in Vec::from_iter(lines.lines()).chunks(4) {
        assert_eq!(round[..2], [format!("alone {all}"), format!("alone {all}")]);
        assert_eq!(round[2], round[3]);
        cpus.insert(
            round[2]
                .strip_prefix("duet ")
                .unwrap()
                .parse::<u32>()
                .unwrap(),
        );
    }
    assert_eq!(
        cpus.len() > 1,
        all.parse::<u32>().is_err(),
        "{cpus:?} of {all}"
    );
}

#[test]
fn the_hooks_of_both_surround_a_duet_in_an_order_that_the_seed_draws() {
    let orders = |seed: u32| {
        let sandbox = case(
            "before = './say {{tool}}'\nafter = './say after'\nrun = { a = 'true a', b = 'true b' }",
        );
        sandbox
            .run(&format!("{RUN} --rounds 12 --seed {seed}"))
            .exits(0);
        let lines = sandbox.read("log");
        Vec::from_iter(
            Vec::from_iter(lines.lines())
                .chunks(8)
                .map(|round| round[4..].join(" ")),
        )
    };
    assert_eq!(
        BTreeSet::from_iter(orders(1)),
        ["a b after after", "b a after after"]
            .map(str::to_owned)
            .into()
    );
    assert_eq!(orders(1), orders(1));
    assert_ne!(orders(1), orders(2));
}

#[test]
fn each_tool_is_set_against_the_reference_of_its_own_duet_and_wall_time_is_judged_too() {
    let sandbox = case("run = { a = './spin 10000', more = './spin 60000', less = './spin 1000' }");
    sandbox
        .run(&format!("{RUN} --rounds 12"))
        .exits(0)
        .says("far from 1")
        .says("by wall time");
    let results = Results::of(&sandbox);
    let keys = results
        .comparisons()
        .iter()
        .map(|found| format!("{} {}", found["tool"], found["metric"]).replace('"', ""));
    assert_eq!(
        Vec::from_iter(keys),
        ["more duet_cpu", "more wall", "less duet_cpu", "less wall"]
    );
    assert_eq!(
        [results.verdicts()[0], results.verdicts()[2]],
        ["slower", "faster"]
    );
    assert_eq!(results.cell("a")["primary"], "duet_cpu");
    assert_ne!(
        results.samples("more", "duet_reference_cpu"),
        results.samples("less", "duet_reference_cpu")
    );
    assert!(
        results
            .cells()
            .iter()
            .all(|cell| samples_of(cell, "duet_cpu").len() == 12)
    );
    assert!(
        sandbox
            .read("b/s.csv")
            .lines()
            .next()
            .unwrap()
            .contains("wall_ratio,wall_low,wall_high,wall_verdict")
    );
    assert!(
        sandbox
            .read("b/REPORT-DRAFT.md")
            .contains("A duet cannot see a sleep")
    );
}

#[test]
fn a_change_that_only_sleeps_fails_by_its_wall_time() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(
        "time --duet --max-slowdown 50% 'sleep 0.01' 'sleep 0.3' --export-markdown e.md --bundle b",
    );
    ran.exits(4)
        .says("of the reference in wall time")
        .says("not CPU work");
    assert!(sandbox.read("e.md").contains("CPU time in duets"));
    assert!(sandbox.read("b/suite.toml").contains("duet = true"));
}

#[test]
fn the_side_that_fails_in_a_duet_is_named_and_the_other_goes_on() {
    for (keys, action, words) in [
        ("", "false", "exit 1 in the duet of round 1"),
        (
            "ok_codes = 'any'",
            "false",
            "exit 1 in the duet of round 1, after exit 0",
        ),
        (
            "timeout = '1s'",
            "sleep 100",
            "the duet of round 1 did not finish",
        ),
    ] {
        let sandbox = case(&format!(
            "{keys}\nrun = {{ a = 'true', b = './again {{{{round}}}} {action}' }}"
        ));
        sandbox.run(RUN).exits(1).says("may share a file");
        let results = Results::of(&sandbox);
        results.assert_reason("b", "ERROR", words);
        assert_eq!(
            (results.verdicts(), results.samples("a", "wall").len()),
            (vec!["withheld"; 2], 2)
        );
        wait_until_nothing_runs(&sandbox);
    }
}

#[test]
fn a_run_that_is_stopped_in_a_duet_keeps_its_whole_rounds_and_resumes() {
    let keys =
        "after = './say after'\nrun = { a = 'true', b = './again {{round}} ./stall {{round}}' }";
    let sandbox = case(keys);
    write_program(
        &sandbox,
        "stall",
        "if [ $1 = 2 ] && mkdir stalled; then sleep 100; fi",
    );
    let mut run = crate::watch::Background::start(&sandbox, RUN);
    crate::watch::wait_for_file(&sandbox, "stalled");
    run.signal(rustix::process::Signal::INT);
    run.finish().exits(130);
    assert_eq!(
        (
            events(&sandbox, "sample").len(),
            log(&sandbox).matches("after").count()
        ),
        (2, 8)
    );
    sandbox.run("resume b").exits(0);
    assert_eq!(
        Results::of(&sandbox)
            .samples("b", "duet_reference_cpu")
            .len(),
        2
    );
}

#[test]
fn duets_with_a_reference_that_dropped_out_back_no_claim() {
    let symptom = "unsupported_when = { regex = 'no.2' }";
    let sandbox = case(&format!(
        "{symptom}\nrun = {{ a = 'echo no {{{{round}}}}', b = 'echo b', c = 'echo c' }}"
    ));
    sandbox.run(RUN).exits(0);
    let results = Results::of(&sandbox);
    let mut comparisons = results.comparisons().iter();
    let duets_of_c = comparisons
        .find(|found| found["tool"] == "c" && found["metric"] == "duet_cpu")
        .unwrap();
    assert_eq!(duets_of_c["verdict"], "withheld");
    assert_eq!(
        duets_of_c["reason"],
        "some of its duets were with another reference"
    );
}

#[test]
fn commands_that_cannot_run_at_once_are_refused() {
    let both = "run = { a = './say a', b = './say b' }";
    for (keys, words) in [
        (format!("workers = 2\n{both}"), "`workers`"),
        (format!("output_file = 'out'\n{both}"), "one `output_file`"),
        (
            format!("{both}\n[[tool]]\nid = 'a'\nservice.start = 'sleep 9'"),
            "a has a service",
        ),
        (
            "before = 'cp {{tool}} app'\nrun = { a = './say', b = './say' }".to_owned(),
            "only in what is prepared",
        ),
    ] {
        let sandbox = case(&keys);
        sandbox.run(RUN).exits(2).says(words);
        assert!(!sandbox.path("log").exists() && !sandbox.path("b").exists());
    }
    case(&format!("output_file = '{{{{tool}}}}.out'\n{both}"))
        .run(RUN)
        .exits(0);
}

#[test]
fn duets_cannot_join_the_rounds_of_a_bundle_and_its_baseline_is_of_wall_time() {
    let sandbox = Sandbox::new();
    sandbox
        .run("time -r 2 'true a' 'true b' --bundle plain")
        .exits(0);
    sandbox
        .run("resume plain --duet")
        .exits(2)
        .says("with duets");
    sandbox
        .run("time -r 2 'true a' 'true b' --duet --baseline plain --bundle b")
        .exits(0)
        .says("too short for a duet");
    let results = Results::of(&sandbox);
    assert_eq!(
        results.0["baseline"]["changes"][0]["after"],
        results.cells()[0]["measurements"][0]["value"]
    );
}
