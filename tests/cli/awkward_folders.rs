//! A path of benchgate's own is one word in a shell's script, whatever its folder is called.
#![cfg(unix)]

use std::fs;

use crate::revisions::Project;
use crate::support::{Ran, Sandbox, finish};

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
        run_in(&sandbox, &name, &["run", "--auto", "-r", "1"]).exits(0);
    }
}

#[test]
fn a_shell_whose_quoting_is_unknown_is_not_given_a_bare_path_with_a_space() {
    let Some(project) =
        Project::with("cost 2000; for name in fish other; do ln -s /bin/sh ../$name; done")
    else {
        return;
    };
    for (shell, code) in [("fish", 1), ("other", 2)] {
        let shell = format!("--shell={}", project.0.root().join(shell).display());
        let run = |hook| {
            run_in(
                &project.0,
                "My Project",
                &[
                    "diff", "--base", "HEAD", "-r", "1", &shell, "-p", hook, "true",
                ],
            )
        };
        run("touch {root}/made")
            .exits(code)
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
    let mut arguments = vec!["diff", "--base", "HEAD", "-r", "1", "true"];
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
            .exits(1)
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
    run_in(&sandbox, "My Project", &["run", "--auto", "-r", "1"])
        .exits(1)
        .says("would not stay one word");
    assert!(!sandbox.root().join("My").exists());
}
