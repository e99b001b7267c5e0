//! A verdict is about the tools: not about how they were handled, an old result, or the instrument's floor.
#![cfg(unix)]

use crate::support::{Sandbox, finish};
use crate::watch::{RUN, Results, log, tree, write_program};

fn case(keys: &str) -> Sandbox {
    Sandbox::with_suite(&format!(
        "[[stage]]\nid = 's'\nrounds = 8\n[[stage.case]]\nid = 'c'\n{keys}"
    ))
}

fn warnings(sandbox: &Sandbox) -> String {
    Results::of(sandbox).comparisons()[0]["warnings"].to_string()
}

#[test]
fn where_one_sides_output_is_kept_on_the_clock_every_sides_is() {
    for sink in ["pipe", "null"] {
        let sandbox = case(&format!(
            r#"sink = "{sink}"
            after.shell = 'cat "$BG_SCRATCH/../stdout" >> log'
            run = {{ a = "echo a", b = {{ command = "echo b", fail_when.regex = "FATAL" }} }}"#
        ));
        sandbox.run(RUN).exits(0);
        assert_eq!(
            [
                log(&sandbox).matches('a').count(),
                log(&sandbox).matches('b').count()
            ],
            [8, 8]
        );
    }
}

#[test]
fn sides_with_unlike_untimed_steps_or_settings_have_a_warning_beside_their_verdict() {
    let sandbox = Sandbox::new();
    sandbox
        .run("time --bundle b -r 8 -p true -p 'sleep 0.01' true true")
        .exits(0)
        .says("unlike sides")
        .says("Mind the warning");
    assert!(
        warnings(&sandbox).contains("(before)")
            && sandbox.read("b/time.csv").contains("unlike sides")
    );
    assert!(sandbox.read("b/time.txt").contains("  ! "));
    sandbox
        .run("time --bundle b --force -r 1 -L n 0,0.01 -p 'sleep {n}' 'true {n}'")
        .exits(0)
        .says("unlike sides");
    for (keys, named) in [
        ("sink = 'null'", "(sink)"),
        ("env.A = '1', cwd = '/'", "(cwd, env)"),
        ("timeout = 9", "[]"),
    ] {
        let sandbox = case(&format!(
            "before = 'echo {{{{tool}}}}'\nrun = {{ a = 'true', b = {{ command = 'true', {keys} }} }}"
        ));
        sandbox.run(RUN).exits(0);
        assert!(
            warnings(&sandbox).contains(named),
            "{keys}: {}",
            warnings(&sandbox)
        );
    }
}

#[test]
fn a_side_with_no_output_beside_one_with_some_has_a_warning() {
    for (keys, a, b, silent) in [
        ("", "echo rows", "true", Some("b")),
        ("", "true", "echo rows", Some("a")),
        (
            "",
            "echo rows",
            "test $BG_ROUND = 5 || echo rows",
            Some("b"),
        ),
        ("sink = 'file'", "echo rows", "true", Some("b")),
        ("sink = 'null'\nwarmup = 1", "echo rows", "true", Some("b")),
        (
            "output_file = 'out'",
            "echo rows > out",
            ": > out; echo done",
            Some("b"),
        ),
        (
            "count_rows = true\nheader_lines = 1",
            "echo title; echo row",
            "echo title",
            Some("b"),
        ),
        ("", "true a", "true b", None),
        ("", "echo rows", "echo", None),
    ] {
        let sandbox = case(&format!("{keys}\nrun.a.shell = '{a}'\nrun.b.shell = '{b}'"));
        sandbox.run(RUN).exits(0);
        let expected = silent.map_or("[]".to_owned(), |tool| {
            format!("no output: {tool} wrote none")
        });
        assert!(
            warnings(&sandbox).contains(&expected),
            "{keys} {a} {b}: {}",
            warnings(&sandbox)
        );
    }
}

#[test]
fn a_program_that_changes_during_the_run_gets_no_verdict() {
    for run in [
        "'./program'",
        "'{{bin}}'",
        "'env X=1 ./program'",
        "{ shell = 'true && ./program | cat' }",
        "'sh -c ./program'",
    ] {
        let sandbox = Sandbox::with_suite(&format!(
            "tool = [{{ id = 'a' }}, {{ id = 'b', bin = './program' }}]\n[[stage]]\nid = 's'\nrounds = 8\n[[stage.case]]\nid = 'c'\n\
             run.a.shell = 'test $BG_ROUND != 4 || mv rebuilt program'\nrun.b = {run}"
        ));
        write_program(&sandbox, "program", "exit 0");
        write_program(&sandbox, "rebuilt", "true");
        sandbox
            .run(RUN)
            .exits(1)
            .says("program changed during the run");
        assert_eq!(Results::of(&sandbox).verdicts(), ["withheld"], "{run}");
    }
}

#[test]
fn hooks_may_put_each_sides_program_in_place_and_the_results_have_its_hash() {
    let sandbox =
        case("before = 'cp {{tool}}.sh program'\nrun = { a = './program', b = './program' }");
    write_program(&sandbox, "a.sh", "exit 0");
    write_program(&sandbox, "b.sh", "true");
    sandbox.run(RUN).exits(0);
    for tool in ["a", "b"] {
        let hash = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(
            sandbox.read(&format!("{tool}.sh")),
        ));
        assert_eq!(
            Results::of(&sandbox).cell(tool)["programs"]["./program"],
            hash
        );
    }
}

#[test]
fn rounds_of_another_program_in_a_script_never_join_the_earlier_ones() {
    let sandbox = case("run.a.shell = './program | cat'");
    write_program(&sandbox, "program", "exit 0");
    sandbox.run(RUN).exits(0);
    write_program(&sandbox, "program", "true");
    sandbox
        .run("resume b --rounds 9")
        .exits(2)
        .says("./program has changed");
}

fn built(keys: &str) -> Sandbox {
    let sandbox = Sandbox::with_suite(&format!(
        "[[tool]]\nid = 'app'\nbin = '{{{{scratch}}}}/app'\nbuild = 'cp source {{{{scratch}}}}/app'\n{keys}\n\
         [[stage]]\nid = 's'\nrounds = 2\ncase = [{{ id = 'c', run.app = '{{{{bin}}}}' }}]"
    ));
    write_program(&sandbox, "source", "# 1.0");
    sandbox.run(RUN).exits(0);
    sandbox
}

#[test]
fn a_build_that_makes_another_binary_is_refused_and_leaves_the_results_as_they_were() {
    for (keys, command, words) in [
        ("", "resume b --rounds 3", "the binary of app differs"),
        ("", RUN, "the binary of app differs"),
        (
            "version = 'cat source'",
            "resume b",
            "app was at version 1.0",
        ),
    ] {
        let sandbox = built(keys);
        let files = || {
            Vec::from_iter(
                tree(&sandbox.path("b"))
                    .into_keys()
                    .map(|name| (std::fs::read(sandbox.path("b").join(&name)).ok(), name)),
            )
        };
        let is_result = |(_, name): &(_, std::path::PathBuf)| {
            !name.starts_with("logs") && name != "restore-manifest.json"
        };
        let before = Vec::from_iter(files().into_iter().filter(is_result));
        write_program(&sandbox, "source", "# 1.1");
        sandbox.run(command).exits(2).says(words).says("--force");
        assert!(
            files().into_iter().filter(is_result).eq(before),
            "{command}"
        );
        sandbox.run(&format!("{command} --force")).exits(0);
    }
}

#[test]
fn a_finished_bundle_that_is_only_shown_again_says_so() {
    let sandbox = built("");
    for command in [RUN, "resume b"] {
        sandbox
            .run(command)
            .exits(0)
            .says("Nothing was measured now");
    }
    assert!(
        !sandbox
            .run("resume b --rounds 3")
            .exits(0)
            .stdout
            .contains("Nothing was measured")
    );
    std::fs::remove_file(sandbox.path("source")).unwrap();
    sandbox.run(RUN).exits(2).says("build failed");
}

#[cfg(target_os = "linux")]
#[test]
fn two_programs_below_the_memory_floor_are_not_equivalent() {
    let sandbox = case("primary = 'peak_rss'\nrun = { a = 'true', b = 'true' }");
    sandbox.run(RUN).exits(0).says("floor for peak_rss");
    assert_eq!(Results::of(&sandbox).verdicts(), ["withheld"]);
    let sandbox = case(
        "primary = 'peak_rss'\nrun = { a = 'true', b = 'dd if=/dev/zero of=/dev/null bs=60M count=1' }",
    );
    sandbox
        .run(RUN)
        .exits(0)
        .says("the true peak_rss of a may be far lower");
    assert_eq!(Results::of(&sandbox).verdicts(), ["slower"]);
}

#[test]
fn a_tie_in_figures_that_are_rounded_has_a_warning() {
    for (figure, expected) in [("5", "rounded"), ("5.03", "[]")] {
        let metric = r"primary = 'm'
            metric = [{ name = 'm', regex = '[\d.]+' }]";
        let sandbox = case(&format!(
            "{metric}\nrun = {{ a = 'echo {figure}', b = 'echo {figure} too' }}"
        ));
        sandbox.run(RUN).exits(0);
        assert_eq!(Results::of(&sandbox).verdicts(), ["equivalent"]);
        assert!(warnings(&sandbox).contains(expected), "{figure}");
    }
}

#[test]
fn a_formula_cannot_fill_the_memory() {
    let formula = ["'a'*99999999"; 12].join("~");
    let sandbox = case(&format!(
        "run.a = 'true'\n[vars]\nlarge.formula = \"{formula}\""
    ));
    finish(&mut sandbox.command("run --dry-run"))
        .exits(2)
        .says("only numbers");
}
