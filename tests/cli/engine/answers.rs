//! The gates, answered a line at a time, and the modes that stop short of them.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::logging;
use crate::support::Sandbox;
use crate::watch::{Results, events, log, tree, undo_entries};

fn gated() -> Sandbox {
    let stage = |id: &str, needs: &str| {
        format!(
            r#"[[stage]]
            id = "{id}"
            needs = [{needs}]
            rounds = 1
            touches = ["setting"]
            setup = {{ shell = "echo {id} > setting" }}
            case = [{{ id = "c", run.a = "./say {id}" }}]
            "#
        )
    };
    let stages = [stage("one", ""), stage("two", "'one'"), stage("three", "")].concat();
    let sandbox = logging(&format!(
        "resource = [{{ id = 'setting', path = 'setting' }}]\n{stages}"
    ));
    sandbox.write("setting", "as found");
    sandbox
}

fn answered(answers: &str) -> (Sandbox, Option<i32>) {
    let sandbox = gated();
    let lines: String = answers
        .split_whitespace()
        .map(|answer| format!("{answer}\n"))
        .collect();
    let code = sandbox.answer("run --bundle b", &lines).code;
    (sandbox, code)
}

#[test]
fn each_answer_does_its_job() {
    for (answers, expected, code) in [
        ("y y y y y", "one, two, three", 0),
        ("Y a", "one, two, three", 0),
        ("y s y y", "three", 0),
        ("y y s y y", "one, three", 0),
        ("y y b y y y y", "one, one, two, three", 0),
        ("y y b s y y y", "one, two, three", 0),
        ("y s b y y y y", "one, two, three", 0),
        ("y b y y q", "one", 130),
        ("y what y", "one", 130),
        ("q", "", 130),
        ("", "", 130),
    ] {
        let (sandbox, exit) = answered(answers);
        assert_eq!(
            (log(&sandbox).as_str(), exit),
            (expected, Some(code)),
            "{answers}"
        );
    }
}

#[test]
fn skipping_a_stage_skips_those_that_need_it() {
    let results = Results::of(&answered("y s y y").0);
    assert_eq!(results.statuses(), ["SKIPPED", "SKIPPED", "COMPLETED"]);
    assert!(
        results.cells()[1]["error"]
            .as_str()
            .unwrap()
            .contains("one")
    );
    assert_eq!(results.0["complete"], true);
}

#[test]
fn a_stage_measured_again_keeps_its_old_rounds_only_in_the_journal() {
    let (sandbox, _) = answered("y y b y q");
    let samples = events(&sandbox, "sample");
    assert_eq!(samples.len(), 2);
    assert_eq!(
        Results::of(&sandbox).samples("a", "wall"),
        [samples[1]["wall"].as_f64().unwrap() / 1e9]
    );
}

#[test]
fn a_dry_run_shows_every_card_and_writes_nothing() {
    let sandbox = gated();
    let before = tree(sandbox.root());
    sandbox
        .run("run --dry-run")
        .exits(0)
        .says("say one")
        .says("say two")
        .says("say three")
        .says("setting");
    assert_eq!(tree(sandbox.root()), before);
}

#[test]
fn preflight_runs_no_stage_and_resume_goes_on_from_it() {
    let sandbox = gated();
    sandbox.run("preflight --bundle b").exits(0);
    assert!(sandbox.path("b/matrix.json").exists());
    assert_eq!(
        (log(&sandbox), sandbox.read("setting")),
        (String::new(), "as found".into())
    );
    sandbox.run("resume b").exits(130);
    assert_eq!(log(&sandbox), "");
    sandbox.run("resume b --auto").exits(0);
    assert_eq!(log(&sandbox), "one, two, three");
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 40, ..Config::default() })]

    #[test]
    fn no_answers_run_an_unapproved_stage_or_leave_out_teardown(
        answers in prop::collection::vec(prop::sample::select(&["y", "y", "y", "y", "s", "s", "b", "b", "e", "x", "q"]), 0..14),
    ) {
        let (sandbox, code) = answered(&answers.join(" "));
        // The journal says which gate each answer met, but it cannot invent an approval that was not typed.
        let decisions = events(&sandbox, "decided");
        let approvals: Vec<_> = decisions.iter().filter(|event| event["decision"] == "proceed").collect();
        prop_assert!(approvals.len() <= answers.iter().filter(|answer| **answer == "y").count());
        let approved = approvals.iter().filter_map(|event| event["gate"]["stage"].as_u64());
        let approved: Vec<&str> = approved.map(|stage| ["one", "two", "three"][stage as usize]).collect();
        prop_assert_eq!(log(&sandbox), approved.join(", "));
        prop_assert!(approved.is_empty() || approvals[0]["gate"] == "plan");
        prop_assert!(approved.iter().take_while(|stage| **stage != "one").all(|stage| *stage != "two"));

        prop_assert!(matches!(code, Some(0 | 130)), "{code:?}");
        prop_assert_eq!(sandbox.read("setting"), "as found");
        prop_assert_eq!(undo_entries(&sandbox), 0);
        prop_assert_eq!(events(&sandbox, "host_checked").len(), 1);
    }
}
