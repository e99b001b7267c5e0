//! A path of benchgate's own is one word in a shell's script, whatever its folder is called.
#![cfg(unix)]

use std::fs;

use regex::Regex;

use crate::revisions::Project;
use crate::support::{Ran, Sandbox, finish};

const RUN: [&str; 4] = ["run", "--auto", "-r", "1"];

/// Runs in the work folder, which has been given this name, with the temporary files beside it under a like one.
fn run_in(sandbox: &Sandbox, name: &str, arguments: &[&str]) -> Ran {
    let [work, temporary] = [name, &format!("{name} temp")].map(|name| sandbox.root().join(name));
    fs::rename(sandbox.path(""), &work).unwrap();
    fs::create_dir_all(&temporary).unwrap();
    let ran = finish(
        sandbox
            .command("")
            .args(arguments)
            .current_dir(&work)
            .env("TMPDIR", temporary),
    );
    fs::rename(&work, sandbox.path("")).unwrap();
    ran
}

/// Seeded names, none of which holds a command that could do harm.
fn awkward_names() -> Vec<String> {
    let pieces = Vec::from_iter(" '\"$`\\*;&|()<>#!{},é\t".chars());
    let mut chance = fastrand::Rng::with_seed(25);
    let mut name =
        |_| String::from_iter((0..6).map(|_| pieces[chance.usize(..pieces.len())])) + "q";
    ["My Project".to_owned()]
        .into_iter()
        .chain((0..4).map(&mut name))
        .collect()
}

#[test]
fn the_root_and_the_results_are_one_word_bare_and_within_both_kinds_of_quotes() {
    let Some(project) = Project::with("cost 2000") else {
        return;
    };
    let reads_root = r#"test -f {root}/cost && test -f '{root}/cost' && test -f "{root}/cost" && sh -c 'test -f {root}/cost'"#;
    let timed = format!(
        r#"{reads_root} && echo a 1 > {{results}} && echo b 1 >> '{{results}}' && echo c 1 >> "{{results}}""#
    );
    for name in awkward_names() {
        let bundle = project.0.root().join("b");
        let mut arguments = vec![
            "diff",
            "--base",
            "HEAD",
            "-r",
            "1",
            "--harness",
            "(?<name>[abc]) (?<value>1)",
        ];
        arguments.extend(["--force", "--bundle", bundle.to_str().unwrap(), &timed]);
        arguments.extend(["--allow", "no_own_file"]);
        for hook in ["--build", "-s", "-p", "-C", "-c"] {
            arguments.extend([hook, reads_root]);
        }
        run_in(&project.0, &name, &arguments).exits(0);
        let results = project.0.json("../b/benchmarks.json");
        assert_eq!(
            results["results"][0]["harness"]["measurements"]
                .as_array()
                .unwrap()
                .len(),
            3,
            "{name}"
        );
    }
}

#[test]
fn so_is_every_path_of_a_suite_while_a_parameter_stays_as_typed() {
    let sandbox = Sandbox::with_suite(
        r#"
vars.place = { kind = "path", default = "." }
vars.words = "a b"
[[stage]]
id = "s"
setup = "sh -c 'test -d {{scratch}} && test -d {{target}} && test -d {{var.place}} && test -x {{benchgate}}'"
[[stage.case]]
id = "c"
params.test = ["-n x"]
before = "sh -c 'set -- {{var.words}}; test $# = 2 && test {{param.test}}'"
harness = '(?<name>a) (?<value>1)'
run.a.shell = "echo a 1 > {results} && test -s '{results}'"
"#,
    );
    for name in awkward_names() {
        run_in(&sandbox, &name, &RUN).exits(0);
    }
}

#[test]
fn a_shell_whose_quoting_is_unknown_is_not_given_a_bare_path_with_a_space() {
    let Some(project) =
        Project::with("cost 2000; for name in fish other; do ln -s /bin/sh ../$name; done")
    else {
        return;
    };
    for shell in ["fish", "other"] {
        let shell = format!("--shell={}", project.0.root().join(shell).display());
        let run = |hook| {
            run_in(
                &project.0,
                "My Project",
                &[
                    "diff", "--base", "HEAD", "-r", "1", &shell, "-p", hook, "cat cost",
                ],
            )
        };
        run("touch {root}/made")
            .exits(2)
            .says("would not stay one word");
        assert!(!project.0.root().join("My").exists());
        run("test -f '{root}/cost'").exits(0);
    }
}

/// Runs `diff` in `My Project` with these flags, and checks that the folder `My` beside it survives.
fn diff_beside_my(project: &Project, flags: &[&str]) -> Ran {
    let neighbour = project.0.root().join("My");
    fs::create_dir_all(&neighbour).unwrap();
    fs::create_dir_all(project.0.path("cache")).unwrap();
    let mut arguments = vec!["diff", "--base", "HEAD", "-r", "1", "cat cost"];
    arguments.extend(flags);
    let ran = run_in(&project.0, "My Project", &arguments);
    assert!(neighbour.exists(), "{flags:?}");
    ran
}

#[test]
fn a_script_is_found_behind_keywords_assignments_and_redirections() {
    let Some(project) = Project::with("cost 2000") else {
        return;
    };
    for hook in [
        r#"if eval "rm -rf {root}/cache"; then :; fi"#,
        r#"X=1 eval "rm -rf {root}/cache"; true"#,
        r#"trap -- "rm -rf {root}/cache" EXIT; true"#,
        r#"sh 2>/dev/null -c "rm -rf {root}/cache"; true"#,
    ] {
        diff_beside_my(&project, &["-p", hook]).exits(0);
        assert!(!project.0.path("cache").exists(), "{hook}");
    }
}

#[test]
fn a_path_that_may_be_read_again_is_refused() {
    let Some(project) = Project::with("cost 2000") else {
        return;
    };
    for hook in [
        "sh <<EOF\nrm -rf {root}/cache\nEOF",
        r#"echo "rm -rf {root}/cache" | sh"#,
        r#""${BASH:-sh}" -c "rm -rf {root}/cache"; true"#,
        r#"x="$(case a in a) rm -rf {root}/cache;; esac)"; true"#,
        r#"env -S "rm -rf {root}/cache""#,
        r#"rm -rf "${CACHE:-"{root}/cache"}"; true"#,
    ] {
        diff_beside_my(&project, &["-p", hook])
            .exits(2)
            .says("would not stay one word");
        assert!(project.0.path("cache").exists(), "{hook}");
    }
}

#[test]
fn the_variable_that_a_refusal_advises_carries_the_path() {
    let Some(project) = Project::with("cost 2000") else {
        return;
    };
    let hook = r#"echo 'rm -rf "$DIR/cache"' | sh"#;
    diff_beside_my(&project, &["--env", "DIR={root}", "-p", hook]).exits(0);
    assert!(!project.0.path("cache").exists());
}

#[test]
fn a_target_is_not_piped_into_a_shell() {
    let sandbox = Sandbox::with_suite(
        r#"
[[stage]]
id = "s"
[[stage.case]]
id = "c"
run.a = "sh -c 'echo touch {{target}}/made | sh'"
"#,
    );
    run_in(&sandbox, "My Project", &RUN)
        .exits(2)
        .says("would not stay one word");
    assert!(!sandbox.root().join("My").exists());
}

#[test]
fn a_doubtful_command_is_refused_before_a_build_and_each_way_out_works() {
    let Some(project) = Project::with("cost 2000; touch x.c") else {
        return;
    };
    let built = project.0.root().join("built");
    let build = format!("touch '{}'", built.display());
    // A function stands in for ssh, and has its arguments read again as the far side would.
    let ssh = r#"ssh() { shift; sh -c "$*"; }"#;
    for (doubtful, with_variable) in [
        (
            r#"ls "${CACHE:-{root}/cache}""#.to_owned(),
            r#"ls "${CACHE:-$DIR/cache}""#.to_owned(),
        ),
        (
            r#"CC=ls; "$CC" -c {root}/x.c"#.to_owned(),
            r#"CC=ls; "$CC" -c "$DIR/x.c""#.to_owned(),
        ),
        (
            r#"sh -c "cd $HOME; ls {root}""#.to_owned(),
            r#"sh -c 'cd "$HOME"; ls "$DIR"'"#.to_owned(),
        ),
        (
            format!("{ssh}; ssh far ls {{root}}"),
            format!(r#"{ssh}; ssh far 'ls "$DIR"'"#),
        ),
        (
            "echo ls {root} | sh".to_owned(),
            r#"echo 'ls "$DIR"' | sh"#.to_owned(),
        ),
    ] {
        diff_beside_my(&project, &["--build", &build, "-p", &doubtful])
            .exits(2)
            .says("would not stay one word");
        assert!(!built.exists(), "{doubtful}");

        diff_beside_my(&project, &["--env", "DIR={root}", "-p", &with_variable]).exits(0);
        let arguments = [
            "diff", "--base", "HEAD", "-r", "1", "cat cost", "-p", &doubtful,
        ];
        run_in(&project.0, "plain", &arguments).exits(0);
    }
}

#[test]
fn the_variable_of_a_target_may_be_piped_into_a_shell() {
    let sandbox = Sandbox::with_suite(
        r#"
[[stage]]
id = "s"
[[stage.case]]
id = "c"
run.a.shell = """echo 'touch "$BG_TARGET/made"' | sh"""
"#,
    );
    run_in(&sandbox, "My Project", &RUN).exits(0);
    assert!(sandbox.path("made").exists());
}

/// A suite whose first stage leaves a trace, and whose second has a command of every kind. Each of
/// those is `true`, but for the one of this kind, which pipes a path into a shell.
fn suite_with_doubtful(kind: &str) -> Sandbox {
    let suite = r#"
[[target]]
id = "t"
path = "."
setup = @target-setup
[[tool]]
id = "a"
[[tool]]
id = "b"
build = @build
supports = @supports
service = { setup = @service-setup, start = @start, stop = @stop }
[[resource]]
id = "r"
state = @state
restore = @restore
[[stage]]
id = "first"
case = [{ id = "c", run.a = "touch trace" }]
[[stage]]
id = "second"
touches = ["r"]
requires = @requires
setup = @stage-setup
cleanup = @stage-cleanup
[[stage.case]]
id = "d"
setup = @case-setup
cleanup = @case-cleanup
before = @before
after = @after
run.b = @timed
"#;
    let suite = suite.replace(&format!("@{kind}"), r#""sh -c 'echo ls {{scratch}} | sh'""#);
    let other_kinds = Regex::new(r"@[\w-]+").unwrap();
    Sandbox::with_suite(&other_kinds.replace_all(&suite, "'true'"))
}

#[test]
fn a_doubtful_command_of_any_kind_is_refused_before_the_first_stage() {
    for kind in [
        "target-setup",
        "build",
        "supports",
        "service-setup",
        "start",
        "stop",
        "state",
        "restore",
        "requires",
        "stage-setup",
        "stage-cleanup",
        "case-setup",
        "case-cleanup",
        "before",
        "after",
        "timed",
    ] {
        let sandbox = suite_with_doubtful(kind);
        run_in(&sandbox, "My Project", &RUN)
            .exits(2)
            .says("command `sh -c 'echo ls {{scratch}} | sh'` cannot run")
            .says("would not stay one word");
        assert!(!sandbox.path("trace").exists(), "{kind}");
    }
}

#[test]
fn a_dry_run_is_refused_too_but_not_a_run_that_leaves_the_doubtful_stage_out() {
    let sandbox = suite_with_doubtful("timed");
    run_in(&sandbox, "My Project", &["run", "--dry-run"])
        .exits(2)
        .says("the timed command");

    let arguments = [RUN.as_slice(), &["--skip-stages", "second"]].concat();
    run_in(&sandbox, "My Project", &arguments).exits(0);
    assert!(sandbox.path("trace").exists());
}

#[test]
fn the_path_of_a_binary_counts_before_it_is_built() {
    let sandbox = Sandbox::with_suite(
        r#"
[[tool]]
id = "a"
bin = "./made"
build = "cp /bin/true made"
[[stage]]
id = "s"
case = [{ id = "c", run.a = "sh -c 'echo {{bin}} | sh'" }]
"#,
    );
    run_in(&sandbox, "My Project", &RUN)
        .exits(2)
        .says("would not stay one word");
    assert!(!sandbox.path("made").exists());
}

/// A suite whose second stage changes the file `mode`, and whose restore pipes the state into a
/// shell. The first stage runs this script.
fn suite_with_piped_state(state: &str, first_script: &str) -> Sandbox {
    let suite = r#"
[[resource]]
id = "mode"
state = "cat mode"
restore = "sh -c 'echo echo {{state}} | sh > mode'"
[[stage]]
id = "first"
case = [{ id = "c", run.a.shell = "FIRST" }]
[[stage]]
id = "second"
touches = ["mode"]
setup.shell = "echo changed > mode"
case = [{ id = "d", run.a = "true" }]
"#;
    let sandbox = Sandbox::with_suite(&suite.replace("FIRST", first_script));
    sandbox.write("mode", state);
    sandbox
}

#[test]
fn a_state_that_its_restore_could_not_be_given_refuses_the_run() {
    let state = "db://me:hunter2hunter2@here and there\n";
    let sandbox = suite_with_piped_state(state, "touch trace");
    let ran = run_in(&sandbox, "plain", &RUN)
        .exits(2)
        .says("the restore command")
        .says("here and there` would not stay one word");
    assert!(!ran.stderr.contains("hunter2"));
    assert!(!sandbox.path("trace").exists());
    assert_eq!(sandbox.read("mode"), state);

    sandbox.write("mode", "plain\n");
    run_in(&sandbox, "plain", &RUN).exits(0);
    assert_eq!(sandbox.read("mode"), "plain\n");
}

#[test]
fn a_state_that_turns_awkward_during_the_run_is_not_changed_by_the_stage_that_saves_it() {
    let sandbox = suite_with_piped_state("plain\n", "echo two words > mode");
    // The first stage has changed what it did not declare, so the host is not as it was found.
    run_in(&sandbox, "plain", &RUN)
        .exits(3)
        .says("the resource mode cannot be saved: `two words` would not stay one word");
    assert_eq!(sandbox.read("mode"), "two words\n");
}

#[test]
fn a_command_of_a_finished_stage_refuses_a_resume_only_if_it_would_run_again() {
    let sandbox = Sandbox::with_suite(
        r#"
[[stage]]
id = "first"
rounds = 1
case = [{ id = "c", run.a = "sh -c 'echo ls {{scratch}} | sh'" }]
[[stage]]
id = "second"
rounds = 1
case = [{ id = "d", run.a = "cat ready" }]
"#,
    );
    sandbox.run("run --auto --bundle b").exits(1);
    sandbox.write("ready", "");

    let resume = |flags: &str| {
        let temporary = sandbox.root().join("My Temp");
        fs::create_dir_all(&temporary).unwrap();
        finish(
            sandbox
                .command(&format!("resume b {flags}"))
                .env("TMPDIR", temporary),
        )
    };
    resume("--rounds 2")
        .exits(2)
        .says("would not stay one word");
    resume("").exits(0).says("2 cells measured");
}

#[test]
fn a_setup_does_not_run_if_a_value_that_came_late_rules_out_its_cleanup() {
    let sandbox = Sandbox::with_suite(
        r#"
[[tool]]
id = "a"
bin = ["absent-from-the-path", "./made"]
build = "cp /bin/true made"
[[stage]]
id = "s"
setup = "touch trace"
cleanup = "sh -c 'rm trace; echo {{bin}} | sh'"
case = [{ id = "c", run.a = "{{bin}}" }]
"#,
    );
    run_in(&sandbox, "My Project", &RUN)
        .exits(5)
        .says("the cleanup of s could never run");
    assert!(!sandbox.path("trace").exists());
}
