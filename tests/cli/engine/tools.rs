//! Finding, probing, building and serving tools.

use super::logging;
use crate::support::Sandbox;
use crate::watch::{RUN, Results, Sweeper, log, processes, write_program};

const ONE_ROUND: &str = "[[stage]]\nid = 's'\nrounds = 1\n[[stage.case]]\nid = 'c'";

#[test]
fn the_first_binary_that_exists_is_used_unless_one_is_pinned() {
    for (flags, expected) in [
        ("", "second"),
        ("--bin ./third", "third"),
        ("--bin a=third --tools ALIAS", "third"),
    ] {
        let sandbox = logging(&format!(
            r#"tool = [{{ id = "a", aliases = ["alias"], bin = ["./first", "./second", "./third"], version = "{{{{bin}}}} -V" }}]
            {ONE_ROUND}
            run.a = "{{{{bin}}}}""#
        ));
        for (name, version) in [("second", "2.0.1"), ("third", "3.0.1")] {
            write_program(
                &sandbox,
                name,
                &format!(r#"if [ "$1" ]; then echo tool {version}; else ./say {name}; fi"#),
            );
        }
        sandbox.run(&format!("{RUN} {flags}")).exits(0);
        assert_eq!(log(&sandbox), expected);
        assert_eq!(
            Results::of(&sandbox).cell("a")["tool_version"],
            if flags.is_empty() { "2.0.1" } else { "3.0.1" }
        );
    }
}

#[test]
fn a_missing_tool_is_unsupported_unless_the_operator_named_it() {
    let sandbox = Sandbox::with_suite(&format!(
        r#"tool = [{{ id = "gone", bin = ["./bin/gone", "gone-from-path"], install = "Install the gone package." }}]
        {ONE_ROUND}
        run = {{ gone = "{{{{bin}}}}", here = "true" }}"#
    ));
    sandbox
        .run(&format!("{RUN} --tools gone,here"))
        .exits(2)
        .says("bin/gone")
        .says("PATH");
    sandbox
        .run(&format!("{RUN} --bin gone=./nowhere"))
        .exits(2)
        .says("nowhere");
    assert!(!sandbox.path("b").exists());
    sandbox.run(RUN).exits(0);
    Results::of(&sandbox).assert_reason("gone", "UNSUPPORTED", "Install the gone package.");
}

#[test]
fn a_target_that_one_tool_supports_is_measured_alone() {
    let sandbox = Sandbox::with_suite(&format!(
        r#"target = [{{ id = "file", path = "benchgate.toml" }}, {{ id = "folder", path = "." }}]
        tool = [{{ id = "a", supports = {{ shell = 'test -f "$BG_TARGET" || {{ echo only files >&2; exit 1; }}' }} }}]
        {ONE_ROUND}
        run = {{ a = "true", b = "true" }}"#
    ));
    sandbox.run(RUN).exits(0).says("only files");
    assert_eq!(
        Results::of(&sandbox).statuses(),
        ["COMPLETED", "COMPLETED", "UNSUPPORTED", "COMPLETED"]
    );
}

#[test]
fn targets_are_chosen_by_id_or_by_path() {
    let sandbox = logging(&format!(
        r#"target = [{{ id = "x", path = "." }}, {{ id = "y", path = "say" }}]
        {ONE_ROUND}
        run.a.shell = './say "${{BG_TARGET##*/}}"'"#
    ));
    sandbox.write("other", "");
    sandbox.run(&format!("{RUN} --targets 'y, other'")).exits(0);
    assert_eq!(log(&sandbox), "say, other");
}

#[test]
fn a_stage_that_the_host_cannot_run_is_unsupported_and_changes_nothing() {
    let sandbox = logging(&format!(
        r#"[[stage]]
        id = "privileged"
        requires = {{ shell = "echo needs a GPU >&2; exit 1" }}
        setup = "./say never"
        case = [{{ id = "c", run.a = "./say never" }}]
        {ONE_ROUND}
        run.b = "./say ran""#
    ));
    sandbox.run(RUN).exits(0);
    Results::of(&sandbox).assert_reason("a", "UNSUPPORTED", "needs a GPU");
    assert_eq!(log(&sandbox), "ran");
}

fn built() -> Sandbox {
    let sandbox = logging(&format!(
        r#"[[tool]]
        id = "made"
        bin = "./made"
        build = ["./say build", "cp source made"]
        version = "{{{{bin}}}}"
        [[tool]]
        id = "broken"
        bin = "./broken"
        build = {{ shell = "echo syntax error >&2; exit 1" }}
        {ONE_ROUND}
        run = {{ made = "{{{{bin}}}}", broken = "{{{{bin}}}}" }}"#
    ));
    write_program(&sandbox, "source", "echo made 7.1");
    sandbox
}

#[test]
fn a_build_waits_for_the_approval_of_the_plan() {
    let sandbox = built();
    sandbox.run("run --dry-run").exits(0).says("cp source made");
    sandbox.run("preflight --bundle p").exits(0).says("pending");
    sandbox.answer("run --bundle b", "q\n").exits(130);
    assert_eq!(log(&sandbox), "");
}

#[test]
fn a_built_binary_is_probed_and_a_failed_build_is_an_error() {
    let sandbox = built();
    sandbox.run(RUN).exits(1).says("syntax error");
    let results = Results::of(&sandbox);
    assert_eq!(
        (results.statuses(), log(&sandbox)),
        (vec!["COMPLETED", "ERROR"], "build".into())
    );
    assert_eq!(results.cell("made")["tool_version"], "7.1");
}

fn served(service: &str) -> Sandbox {
    logging(&format!(
        r#"[[tool]]
        id = "server"
        [tool.service]
        {service}
        {ONE_ROUND}
        rounds = 2
        run.server.shell = "test -f up && ./say run"
        run.plain = "true""#
    ))
}

const SERVER: &str = r#"start.shell = "./say start; sleep 0.1; touch up; exec sleep 999"
    ready = "test -f up"
    stop.shell = "./say stop; rm -f up""#;

#[test]
fn a_service_is_up_for_its_cells_and_gone_afterwards() {
    for (exclusive, expected) in [
        (false, "start, run, run, stop"),
        (true, "start, run, stop, start, run, stop"),
    ] {
        let sandbox = served(&format!("{SERVER}\nexclusive = {exclusive}"));
        let _sweeper = Sweeper(&sandbox);
        sandbox.run(RUN).exits(0);
        assert_eq!(log(&sandbox), expected);
        assert!(processes(&sandbox).values().all(|name| name != "sleep"));
    }
}

#[test]
fn a_service_that_dies_or_never_gets_ready_fails_only_its_tool() {
    for (service, words) in [
        (
            "start = 'sleep 999'\nready = 'false'\ntimeout = '300ms'",
            "ready",
        ),
        (
            "start.shell = 'echo port in use >&2; exit 1'\nready = 'false'\ntimeout = '5s'",
            "port in use",
        ),
    ] {
        let sandbox = served(service);
        let _sweeper = Sweeper(&sandbox);
        sandbox.run(RUN).exits(1).says(words);
        assert_eq!(Results::of(&sandbox).statuses(), ["ERROR", "COMPLETED"]);
        assert!(processes(&sandbox).values().all(|name| name != "sleep"));
    }
}
