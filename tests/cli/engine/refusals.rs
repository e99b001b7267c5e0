//! Bad input is named, with exit code 2, before anything runs.

use super::{THREE_STAGES, logging};
use crate::support::Sandbox;
use crate::watch::{RUN, log, tree};

#[track_caller]
fn assert_refused(sandbox: &Sandbox, arguments: &str, words: &str) {
    let before = tree(&sandbox.path("")).into_keys().collect::<Vec<_>>();
    sandbox.run(arguments).exits(2).says(words);
    assert_eq!(
        tree(&sandbox.path("")).into_keys().collect::<Vec<_>>(),
        before,
        "{arguments}"
    );
}

#[test]
fn a_bad_flag_is_named() {
    let sandbox = logging(THREE_STAGES);
    for (flags, words) in [
        ("--rounds 0", "--rounds"),
        ("--rounds many", "--rounds"),
        ("--confidence 1", "confidence"),
        ("--margin wide", "percentage"),
        ("--max-slowdown 0.05", "%"),
        (
            "--max-slowdown 5% --max-rounds 5",
            "cannot be decided in 5 rounds",
        ),
        ("--max-slowdown 5% --max-time 1ms", "nothing can be decided"),
        (
            "--max-slowdown 5% --rounds 30 --max-time 1m",
            "--max-time limits",
        ),
        ("--max-time 1m", "--max-time limits"),
        ("--max-time soon --until-decided", "duration"),
        ("--undecided fail", "Add --max-slowdown"),
        ("--max-slowdown 5% --undecided maybe", "estimate"),
        ("--tools z", "`z`"),
        ("--bin z=say", "`z`"),
        ("--targets no/such/folder", "no/such/folder"),
        ("--only-stage tow", "two"),
        ("--from-stage 9", "9"),
        ("--profile smal", "small"),
        ("--set level=1", "level"),
        ("--set level", "NAME=VALUE"),
        ("--baseline no-such-bundle", "no-such-bundle"),
    ] {
        assert_refused(&sandbox, &format!("{RUN} {flags}"), words);
    }
}

#[test]
fn a_mistake_in_the_last_stage_is_found_before_the_first() {
    let sandbox = logging(&format!("{THREE_STAGES}\nwarmpu = 1"));
    assert_refused(&sandbox, RUN, "benchgate.toml:15");
    assert_refused(&sandbox, "run serach --auto", "search");
}

#[test]
fn a_suite_in_which_nothing_can_run_is_refused_with_the_reasons() {
    let stage = "[[stage]]\nid = 's'\ncase = [{ id = 'c', run.a = 'true' }]";
    for (suite, words) in [
        (
            stage.replace("run.a = 'true'", "run.not-installed = '{{bin}}'"),
            "not-installed",
        ),
        (
            format!("target = [{{ path = 'no-such-data' }}]\n{stage}"),
            "no-such-data",
        ),
        (
            format!("requires.shell = 'echo buy a GPU >&2; false'\n{stage}"),
            "buy a GPU",
        ),
    ] {
        assert_refused(&Sandbox::with_suite(&suite), RUN, words);
    }
}

#[test]
fn a_matrix_past_the_limit_is_refused() {
    let values = format!("{:?}", (0..80).collect::<Vec<_>>());
    let sandbox = Sandbox::with_suite(&format!(
        "[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\nparams = {{ x = {values}, y = {values} }}\n\
         run = {{ a = 'true', b = 'true' }}"
    ));
    assert_refused(&sandbox, RUN, "limit");
}

#[test]
fn a_bundle_path_that_cannot_be_used_is_refused() {
    let sandbox = logging(THREE_STAGES);
    sandbox.write("notes/thesis.txt", "years of work");
    assert_refused(&sandbox, "run --auto --bundle notes", "notes");
    assert_refused(&sandbox, "run --auto --bundle notes --force", "notes");
    assert_refused(
        &sandbox,
        "run --auto --bundle notes/thesis.txt/b",
        "thesis.txt",
    );
    assert_eq!(
        (log(&sandbox), sandbox.read("notes/thesis.txt")),
        (String::new(), "years of work".into())
    );
}

#[test]
fn commands_that_take_a_bundle_say_when_there_is_none() {
    let sandbox = Sandbox::new();
    for command in ["resume", "restore", "verify", "status", "stop"] {
        assert_refused(&sandbox, &format!("{command} nothing-here"), "nothing-here");
        assert_refused(&sandbox, &format!("{command} latest"), "benchgate");
    }
}
