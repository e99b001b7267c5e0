//! Going on with a bundle: what is kept, what is done again, and what is refused.
#![cfg(unix)]

use rustix::process::Signal;

use crate::engine::logging;
use crate::recovery::{CHANGING, assert_restored, changing, held, release};
use crate::support::{Sandbox, finish};
use crate::watch::{RUN, Results, events, log, write_program};

fn interrupted(suite: &str) -> Sandbox {
    let sandbox = changing(suite);
    let mut run = held(&sandbox);
    run.signal(Signal::TERM);
    run.finish().exits(130);
    drop(run);
    release(&sandbox);
    sandbox.write("log", "");
    sandbox
}

fn replace_in_suite(sandbox: &Sandbox, old: &str, new: &str) {
    assert!(sandbox.read("benchgate.toml").contains(old));
    sandbox.write(
        "benchgate.toml",
        &sandbox.read("benchgate.toml").replace(old, new),
    );
}

#[test]
fn resume_repeats_setup_and_warm_up_and_redoes_only_the_unfinished_round() {
    for command in ["resume b", RUN] {
        let sandbox = interrupted(&CHANGING.replace("rounds = 4", "rounds = 4\nwarmup = 1"));
        let kept = Results::of(&sandbox).samples("a", "wall");
        sandbox.run(command).exits(0);
        assert_eq!(log(&sandbox), "setup, 0, 3, 4, cleanup");
        let samples = Results::of(&sandbox).samples("a", "wall");
        assert_eq!((&samples[..2], samples.len()), (&kept[..], 4));
        assert!(
            sandbox
                .read("b/REPORT-DRAFT.md")
                .contains("resumed after a break")
        );
        assert_restored(&sandbox);
    }
}

#[test]
fn half_a_round_is_dropped_so_that_no_pair_crosses_the_break() {
    // Whichever tool comes second in round 2 is held. Each prints the number of its session.
    let sandbox = changing(
        r#"[[stage]]
        id = "s"
        rounds = 3
        setup.shell = "echo >> sessions"
        [[stage.case]]
        id = "c"
        metric = [{ name = "session", regex = '\d+' }]
        run = { a = "./tool {{round}}", b = "./tool {{round}}" }"#,
    );
    let script = "if [ $1 = 2 ] && [ -e hold ] && ! mkdir first; then touch held; sleep 999; fi; wc -l < sessions";
    write_program(&sandbox, "tool", script);
    let mut run = held(&sandbox);
    run.signal(Signal::INT);
    run.finish().exits(130);
    release(&sandbox);
    sandbox.run("resume b").exits(0);
    let results = Results::of(&sandbox);
    assert_eq!(
        [
            results.samples("a", "session"),
            results.samples("b", "session")
        ],
        [[1.0, 2.0, 2.0]; 2]
    );
}

#[test]
fn comments_titles_and_rounds_may_change() {
    let sandbox = interrupted(CHANGING);
    replace_in_suite(
        &sandbox,
        "rounds = 4",
        "# a remark\ntitle = 'Better words'\nrounds = 5",
    );
    sandbox.run("resume b").exits(0);
    assert_eq!(log(&sandbox), "setup, 3, 4, 5, cleanup");
}

#[test]
fn resume_needs_neither_the_suite_file_nor_the_same_folder() {
    let sandbox = interrupted(CHANGING);
    std::fs::remove_file(sandbox.path("benchgate.toml")).unwrap();
    finish(sandbox.command("resume work/b").current_dir(sandbox.root())).exits(0);
    assert_eq!(log(&sandbox), "setup, 3, 4, cleanup");
}

#[test]
fn the_operators_own_changes_between_sessions_are_what_comes_back() {
    let sandbox = interrupted(CHANGING);
    sandbox.write("data/file", "edited since");
    sandbox.run("resume b").exits(0);
    assert_eq!(sandbox.read("data/file"), "edited since");
}

const PINNED: &str = r#"
    vars = { level = 1 }
    tool = [{ id = "packer", bin = "./packer" }]
    [[stage]]
    id = "speed"
    rounds = 1
    setup = "true"
    env = { MODE = "plain" }
    case = [{ id = "small", run.packer = "{{bin}} -{{var.level}}" }]
"#;

fn finished(flags: &str) -> Sandbox {
    let sandbox = logging(PINNED);
    write_program(&sandbox, "packer", "./say $1");
    sandbox.run(&format!("{RUN} {flags}")).exits(0);
    sandbox
}

#[test]
fn a_change_that_shapes_the_numbers_is_refused_by_name() {
    let refused = |change: &dyn Fn(&Sandbox), flags: &str, name: &str| {
        let sandbox = finished("");
        let journal = sandbox.read("b/events.jsonl");
        change(&sandbox);
        sandbox
            .run(&format!("resume b --rounds 2 {flags}"))
            .exits(2)
            .says(name)
            .says("--force");
        assert_eq!(
            (sandbox.read("b/events.jsonl"), log(&sandbox)),
            (journal, "-1".into())
        );
    };
    refused(
        &|sandbox| replace_in_suite(sandbox, "{{bin}} -", "{{bin}} --fast -"),
        "",
        "small",
    );
    refused(
        &|sandbox| replace_in_suite(sandbox, "plain", "turbo"),
        "",
        "speed",
    );
    refused(
        &|sandbox| replace_in_suite(sandbox, r#""true""#, r#""sync""#),
        "",
        "speed",
    );
    refused(
        &|sandbox| write_program(sandbox, "packer", "./say swapped"),
        "",
        "packer",
    );
    refused(&|_| (), "--set level=2", "level");
}

#[test]
fn more_rounds_are_added_to_a_finished_bundle_with_its_first_flags() {
    let sandbox = finished("--set level=7 --seed 5");
    sandbox.run("resume b").exits(0);
    assert_eq!(log(&sandbox), "-7");
    sandbox.run("resume b --rounds 3").exits(0);
    assert_eq!(log(&sandbox), "-7, -7, -7");
    sandbox.run("resume b --rounds 2").exits(0);
    let results = Results::of(&sandbox);
    assert_eq!(
        (results.samples("packer", "wall").len(), &results.0["seed"]),
        (3, &5.into())
    );
}

#[test]
fn force_starts_over_and_keeps_the_old_journal_aside() {
    let sandbox = finished("");
    let old = sandbox.read("b/events.jsonl");
    sandbox
        .run(&format!("{RUN} --set level=2 --force"))
        .exits(0);
    assert_eq!(
        (log(&sandbox), events(&sandbox, "sample").len()),
        ("-1, -2".into(), 1)
    );
    let mut logs = std::fs::read_dir(sandbox.path("b/logs")).unwrap();
    assert!(logs.any(|file| std::fs::read_to_string(file.unwrap().path()).is_ok_and(|text| text == old)));
}

#[test]
fn redo_probes_the_host_again_and_keeps_the_rounds() {
    let sandbox = logging(
        r#"tool = [{ id = "late", supports = "test -e installed" }]
        [[stage]]
        id = "one"
        case = [{ id = "c", run.early = "./say early" }]
        [[stage]]
        id = "two"
        case = [{ id = "c", run.late = "./say late" }]"#,
    );
    sandbox.run(&format!("{RUN} --rounds 1")).exits(0);
    sandbox.write("installed", "");
    sandbox.run("resume b --redo").exits(0);
    assert_eq!(log(&sandbox), "early, late");
}

#[test]
fn a_comparison_with_an_error_is_measured_again_whole() {
    let sandbox = logging(
        r#"[[stage]]
        id = "s"
        rounds = 2
        [[stage.case]]
        id = "sound"
        run.other = "./say other"
        [[stage.case]]
        id = "flaky"
        run = { steady = "./say steady", shaky.shell = "[ $BG_ROUND = 1 ] || [ -e mended ]" }"#,
    );
    sandbox.run(RUN).exits(1);
    sandbox.write("mended", "");
    sandbox.run("resume b").exits(0);
    assert_eq!(
        log(&sandbox),
        "other, other, steady, steady, steady, steady"
    );
    assert_eq!(Results::of(&sandbox).comparisons()[0]["pairs"], 2);
    assert!(
        sandbox
            .read("b/REPORT-DRAFT.md")
            .contains("1 attempt set aside")
    );
}

const NEEDING: &str = r#"
    [[stage]]
    id = "index"
    rounds = 1
    setup = "./say index setup"
    case = [{ id = "c", run.a = "./say index" }]
    [[stage]]
    id = "query"
    rounds = 1
    needs = ["index"]
    case = [{ id = "c", run.a = "./say query" }]
"#;

#[test]
fn a_skipped_stage_stays_skipped_until_only_stage_names_it() {
    let sandbox = logging(NEEDING);
    sandbox.answer("run --bundle b", "y\ny\ns\ny\n").exits(0);
    sandbox.run("resume b --auto").exits(0);
    assert_eq!(log(&sandbox), "index setup, index");
    sandbox.run("resume b --auto --only-stage query").exits(0);
    assert_eq!(log(&sandbox), "index setup, index, index setup, query");
    assert_eq!(Results::of(&sandbox).statuses(), ["COMPLETED"; 2]);
}

#[test]
fn a_guided_run_resumes_at_the_gate_where_it_stopped() {
    let sandbox = logging(NEEDING);
    sandbox.answer("run --bundle b", "y\ny\nq\n").exits(130);
    sandbox.run("resume b").exits(130);
    assert_eq!(log(&sandbox), "index setup, index");
    sandbox.answer("resume b", "y\ny\n").exits(0);
    assert_eq!(log(&sandbox), "index setup, index, index setup, query");
}
