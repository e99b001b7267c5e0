//! Rare turns of events in which a claim could be false, the host left changed, or a round lost.
#![cfg(unix)]

use rustix::process::Signal;

use crate::support::{Sandbox, finish, wait_until};
use crate::watch::{Background, RUN, Results, Sweeper, events, log, write_program};

fn stage(id: &str, keys: &str, run: &str) -> String {
    format!(
        "[[stage]]\nid = '{id}'\nrounds = 2\n{keys}\n[[stage.case]]\nid = '{id}'\nrun.{id} = {run}\n"
    )
}

const FILE: &str = "[[resource]]\nid = 'file'\npath = 'file'\n";

#[test]
fn a_cleanup_that_is_tried_again_cannot_destroy_a_restored_file() {
    for isolated in [true, false] {
        let cleanup = "cleanup.shell = 'rm -f file; test -e mended'";
        let keys = format!("touches = ['file']\nisolated = {isolated}\n{cleanup}");
        let sandbox = Sandbox::with_suite(&format!("{FILE}{}", stage("a", &keys, "'true'")));
        sandbox.write("file", "mine");
        sandbox.run(RUN).exits(3);
        assert_eq!(sandbox.read("file"), "mine");
        sandbox.write("mended", "");
        sandbox.run("restore b").exits(0);
        assert_eq!(sandbox.read("file"), "mine");
    }
}

#[test]
fn a_service_is_down_before_its_files_are_put_back_or_the_host_is_not_back() {
    for (stop, code) in [("(sleep 0.3; echo late > file; rm up) &", 0), ("true", 3)] {
        let service = format!(
            "[[tool]]\nid = 'a'\nservice = {{ start = 'touch up', ready = 'test -e up', stop.shell = '{stop}', timeout = 2 }}\n"
        );
        let sandbox = Sandbox::with_suite(&format!(
            "{FILE}{service}{}",
            stage("a", "touches = ['file']", "'true'")
        ));
        sandbox.write("file", "mine");
        sandbox.run(RUN).exits(code);
        assert_eq!(
            (sandbox.read("file"), sandbox.path("up").exists()),
            ("mine".into(), code == 3)
        );
    }
}

#[test]
fn a_service_that_dies_fails_its_cell() {
    let start = "start.shell = 'echo $$ > pid; exec sleep 999'";
    let run = "'./kill-service'";
    let tool = format!("[[tool]]\nid = 'a'\nservice = {{ {start}, ready = 'test -s pid' }}\n");
    let sandbox = Sandbox::with_suite(&(tool + &stage("a", "", run)));
    // It ends only when the service is dead, whether or not that has been reaped.
    write_program(
        &sandbox,
        "kill-service",
        "kill -9 $(cat pid)\nwhile ps -o stat= -p $(cat pid) | grep -qv Z; do sleep 0.01; done",
    );
    sandbox.run(RUN).exits(1);
    Results::of(&sandbox).assert_reason("a", "ERROR", "its service died");
}

#[test]
fn resuming_does_not_excuse_a_change_that_was_left() {
    let sandbox = Sandbox::with_suite(&format!("{FILE}{}", stage("a", "", "'touch file'")));
    sandbox.run(RUN).exits(3);
    sandbox.run("resume b").exits(3);
    std::fs::remove_file(sandbox.path("file")).unwrap();
    sandbox.run("resume b").exits(0);
}

#[test]
fn a_command_that_outlives_its_launcher_is_ended_before_the_undo() {
    let run = "{ shell = 'kill -9 $PPID; while :; do echo more >> file; sleep 0.01; done' }";
    let sandbox = Sandbox::with_suite(&format!(
        "{FILE}{}",
        stage("a", "touches = ['file']\nisolated = true", run)
    ));
    let _sweeper = Sweeper(&sandbox);
    sandbox.write("file", "mine");
    sandbox.run(RUN).exits(5);
    // A command that is still alive might not have written again yet.
    crate::watch::wait_until_nothing_runs(&sandbox);
    assert_eq!(sandbox.read("file"), "mine");
}

#[test]
fn a_failure_is_seen_even_if_the_parent_ignored_its_children() {
    use std::os::unix::process::CommandExt;
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("time -r 2 true false");
    // SAFETY: `signal` is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGCHLD, libc::SIG_IGN))) };
    finish(&mut command).exits(1).says("exit 1 in round 1");
}

#[test]
fn rounds_of_a_changed_program_never_join_the_earlier_ones() {
    for (setup, code) in [("", 2), ("setup = 'true'", 1)] {
        let sandbox = Sandbox::with_suite(&stage("a", setup, "'./program'"));
        write_program(&sandbox, "program", "exit 0");
        sandbox.run(RUN).exits(0);
        let kept = Results::of(&sandbox).samples("a", "wall");
        write_program(&sandbox, "program", "true");
        sandbox
            .run("resume b --rounds 4")
            .exits(code)
            .says("./program has changed");
        write_program(&sandbox, "program", "exit 0");
        sandbox.run("resume b --rounds 4").exits(0);
        assert_eq!(Results::of(&sandbox).samples("a", "wall")[..2], kept);
    }
}

#[test]
fn a_missing_program_is_named_before_anything_runs() {
    let sandbox = Sandbox::with_suite(&stage("a", "", "'touch ran'\nrun.b = 'no-such-program x'"));
    sandbox
        .run("run --auto --tools a,b")
        .exits(2)
        .says("no-such-program");
    assert!(!sandbox.path("ran").exists());
    sandbox.run(RUN).exits(0);
    assert!(sandbox.path("ran").exists());
    Results::of(&sandbox).assert_reason("b", "UNSUPPORTED", "no-such-program");
}

fn chain() -> Sandbox {
    let setting = |id: &str, needs: &str| {
        stage(
            id,
            &format!("needs = [{needs}]\nsetup.shell = 'echo {id} > mode'"),
            "'true'",
        )
    };
    let reader = stage("c", "needs = ['a', 'b']", "{ shell = 'cat mode >> log' }");
    Sandbox::with_suite(&[setting("a", ""), setting("b", ""), reader, setting("d", "")].concat())
}

#[test]
fn needed_setups_are_in_force_and_in_order_after_a_break_and_after_going_back() {
    let sandbox = chain();
    sandbox.answer("run --bundle b", "y\ny\nq\n").exits(130);
    sandbox.run("resume b --auto").exits(0);
    assert_eq!(log(&sandbox), "b, b");

    let sandbox = chain();
    sandbox
        .answer("run --bundle b", "y\ny\ny\ny\ny\nb\nb\ny\ns\ny\n")
        .exits(0);
    assert_eq!(log(&sandbox), "b, b, b, b");
}

#[test]
fn a_stage_is_not_measured_on_a_setup_or_an_undo_that_failed() {
    let needing = stage("a", "setup = 'false'", "'true'") + &stage("b", "needs = ['a']", "'true'");
    let restore = "restore.shell = 'test -e tried && rm mode || ! touch tried'";
    let stuck = format!("[[resource]]\nid = 'mode'\nstate.shell = 'ls mode; true'\n{restore}\n")
        + &stage(
            "a",
            "touches = ['mode']\nisolated = true\nsetup = 'touch mode'",
            "'true'",
        )
        + &stage("b", "", "'true'");
    for (suite, words) in [
        (needing, "in the stage a, which it needs"),
        (stuck, "could not undo mode"),
    ] {
        let sandbox = Sandbox::with_suite(&suite);
        sandbox.run(RUN).exits(1);
        Results::of(&sandbox).assert_reason("b", "ERROR", words);
    }
}

#[test]
fn a_new_way_of_judging_is_refused_on_resume() {
    let sandbox = Sandbox::with_suite(&stage("a", "", "'echo a'\nrun.b = 'echo b'"));
    sandbox.run(RUN).exits(0);
    sandbox.write(
        "benchgate.toml",
        &(sandbox.read("benchgate.toml") + "agree = 'bytes'"),
    );
    sandbox.run("resume b").exits(2).says("agree");
}

#[test]
fn a_preflight_leaves_a_finished_run_alone() {
    let sandbox = Sandbox::with_suite(&stage("a", "", "'false'"));
    sandbox.run(RUN).exits(1);
    sandbox
        .run("preflight --bundle b")
        .exits(2)
        .says("--dry-run");
    assert_eq!(Results::of(&sandbox).0["exit_code"], 1);
}

#[test]
fn a_setup_that_fails_while_rounds_are_added_costs_none_of_the_earlier_ones() {
    let sandbox = Sandbox::with_suite(&stage("a", "setup = 'test ! -e broken'", "'true'"));
    sandbox.run(RUN).exits(0);
    let kept = Results::of(&sandbox).samples("a", "wall");
    sandbox.write("broken", "");
    sandbox.run("resume b --rounds 3").exits(1);
    std::fs::remove_file(sandbox.path("broken")).unwrap();
    sandbox.run("resume b").exits(0);
    let samples = Results::of(&sandbox).samples("a", "wall");
    assert_eq!((&samples[..2], samples.len()), (&kept[..], 3));
}

#[test]
fn a_stage_that_is_skipped_while_rounds_are_added_keeps_its_result() {
    let sandbox = Sandbox::with_suite(&stage(
        "a",
        "",
        "{ shell = 'test $BG_ROUND -lt 4 || sleep 999' }",
    ));
    sandbox.run(RUN).exits(0);
    let mut run = Background::start(&sandbox, "resume b --rounds 9");
    wait_until("a third round", || events(&sandbox, "sample").len() == 3);
    run.signal(Signal::TERM);
    run.finish().exits(130);
    sandbox.answer("resume b --guided", "s\ny\n").exits(0);
    assert_eq!(Results::of(&sandbox).statuses(), ["COMPLETED"]);
}

#[test]
fn a_skip_ends_with_its_cause() {
    let sandbox = Sandbox::with_suite(
        &[
            stage("a", "", "'true'"),
            stage("b", "needs = ['a']", "'true'"),
            stage("c", "", "'true'"),
        ]
        .concat(),
    );
    let rounds = || ["a", "b", "c"].map(|tool| Results::of(&sandbox).samples(tool, "wall").len());
    sandbox
        .run(&format!("{RUN} --skip-stages a,report"))
        .exits(0);
    sandbox.run("resume b --only-stage a --rounds 3").exits(0);
    assert_eq!(rounds(), [3, 0, 2]);
    sandbox.run("resume b --rounds 4").exits(0);
    assert_eq!(rounds(), [4, 4, 4]);
}

#[test]
fn a_failed_cleanup_of_time_blocks_no_later_run() {
    let sandbox = Sandbox::new();
    sandbox
        .run("time -r 1 -c false true")
        .exits(1)
        .says("cleanup");
    sandbox.run("time -r 1 true").exits(0);
}

#[test]
fn an_export_goes_through_a_link_to_stdout_or_home_and_names_commands_as_typed() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink("real.csv", sandbox.path("link.csv")).unwrap();
    let exports = "--export-markdown - --export-csv link.csv --export-json=~/e.json";
    let mut command = sandbox.command(&format!(
        "time -r 1 -L n 1,2 -n 'n{{n}}' true 'echo {{n}}' {exports}"
    ));
    finish(command.env("HOME", sandbox.path("")))
        .exits(0)
        .says("| `n2`")
        .says("| `echo 2`");
    assert!(
        sandbox.path("link.csv").is_symlink() && sandbox.read("real.csv").contains("\necho 1,")
    );
    assert_eq!(sandbox.json("e.json")["results"][0]["name"], "n1");
}

#[test]
fn a_version_keeps_its_last_zero_or_is_refused() {
    let sandbox = Sandbox::with_suite(&format!(
        "vars.v = 3.9\n{}",
        stage("a", "", "'echo python{{var.v}}'")
    ));
    sandbox
        .run("run --dry-run --set v=3.10")
        .exits(0)
        .says("python3.10");
    sandbox.write(
        "benchgate.toml",
        &sandbox.read("benchgate.toml").replace("3.9", "3.10"),
    );
    sandbox.run("run --dry-run").exits(2).says("\"3.10\"");
}
