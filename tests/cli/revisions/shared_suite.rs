//! One suite file for `diff`, `log`, `bisect` and `run`: its limits, what a change may do to them, and its trailers.

use super::Project;
use crate::support::{Ran, finish};
use crate::watch::Results;

/// A count of bytes keeps the clock out of it.
const SUITE: &str = r#"format = 1
build = "install app.sh app && true"
max_slowdown = "5%"

[[case]]
id = "parse"
run = "./app | cat"
judge = "output_bytes"

[[case]]
id = "micro"
run = "sh micro.sh"
harness = '(?<name>\S+) (?<value>\d+) (?<unit>ns)'
limits = { "lexer/*" = "2%", "network/*" = "off" }
"#;

/// `micro A B C` sets the three results of the harness.
const MICRO: &str = r#"micro() { echo "printf 'lexer/big %s ns\nnetwork/get %s ns\nother %s ns\n' $*" > micro.sh; }"#;

/// The suite is committed on main, and the change is on a branch.
fn changed(change: &str) -> Option<Project> {
    let project = Project::with(&format!(
        "{MICRO}\nmicro 1000 1000 1000; mkdir deep; touch deep/file"
    ))?;
    project.0.write("benchgate.toml", SUITE);
    project.shell(&format!(
        "{MICRO}\ncommit base; git checkout -qb change\n{change}"
    ));
    Some(project)
}

fn diff(project: &Project, flags: &str) -> Ran {
    project.run(&format!("diff -r 12 --bundle b {flags}"))
}

#[track_caller]
fn assert_says(ran: &Ran, words: &[&str]) {
    for words in words {
        assert!(
            ran.said().contains(words),
            "no `{words}` in:\n{}",
            ran.stdout
        );
    }
}

#[test]
fn each_case_and_result_is_held_to_its_own_limit_and_a_flag_wins() {
    let Some(project) = changed("cost 1040; micro 1010 9000 1040") else {
        return;
    };
    assert_says(
        &diff(&project, "").exits(0),
        &["2 cells within limits of 2% to 5%"],
    );
    diff(&project, "--max-slowdown 3%").exits(4);

    project.shell(&format!("{MICRO}\nmicro 1031 1000 1000"));
    let ran = diff(&project, "--export-markdown ../comment.md").exits(4);
    assert!(
        ran.stdout
            .lines()
            .any(|line| line.trim() == "Accept-Slowdown: lexer/big 4%"),
        "{}",
        ran.stdout
    );
    assert!(
        project
            .0
            .read("../comment.md")
            .starts_with("### ✗ Worse by more than 2%")
    );

    diff(&project, "--max-slowdown 50%").exits(0);
    diff(&project, "--case parse").exits(0);
    assert_eq!(Results::of(&project.0).cells().len(), 2);
    diff(&project, "--case pars").exits(2).says("`parse`");
}

#[test]
fn every_verb_finds_the_file_from_a_subfolder() {
    let Some(project) = changed("commits 1 2; cost 2000; commit slow; commits 3 4") else {
        return;
    };
    let from_below = |arguments: &str| {
        project.shell("rm -rf ../b");
        let mut command = project.0.command(&format!("{arguments} --bundle ../../b"));
        finish(command.current_dir(project.0.path("deep")))
    };

    from_below("diff -r 12").exits(4);
    from_below("log base..HEAD --case parse -r 12")
        .exits(0)
        .says("slow");
    let search = from_below("bisect --good base").exits(0);
    assert!(
        search.stdout.trim_end().ends_with(&project.hash("slow")),
        "{}",
        search.stdout
    );

    from_below("run --auto -r 12").exits(0);
    let results = project.0.json("../b/benchmarks.json");
    assert_eq!(results["results"].as_array().unwrap().len(), 2);
    assert!(results["gate"].is_null() && !project.0.path("app").exists());

    project.shell("mv ../b ../before; cost 2200");
    from_below("run --auto -r 12 --baseline ../../before").exits(4);
}

#[test]
fn a_change_cannot_loosen_its_own_gate_unseen() {
    let Some(project) = changed("cost 1100") else {
        return;
    };
    for loosened in [
        SUITE.replace("\"5%\"", "\"50%\""),
        SUITE.replace("max_slowdown = \"5%\"", ""),
        SUITE.replace(
            "id = \"parse\"",
            "id = \"parse\"\nlimits.output_bytes = \"off\"",
        ),
        SUITE.replace(
            "id = \"parse\"",
            "id = \"renamed\"\nlimits.output_bytes = \"50%\"",
        ),
    ] {
        project.0.write("benchgate.toml", &loosened);
        assert_says(&diff(&project, "").exits(4), &["benchgate.toml"]);
    }

    let without_case = SUITE.replace(
        "[[case]]\nid = \"parse\"\nrun = \"./app | cat\"\njudge = \"output_bytes\"",
        "allow = [\"exit_code\"]",
    );
    project.0.write("benchgate.toml", &without_case);
    diff(&project, "--export-markdown ../comment.md").exits(0);
    let comment = project.0.read("../comment.md");
    let before_the_figures = &comment[..comment.find("Comparing").unwrap()];
    assert!(
        before_the_figures.contains("removes the case") && before_the_figures.contains("allow"),
        "{comment}"
    );
}

#[test]
fn the_limits_of_base_hold_however_its_file_is_stored() {
    for storing in [
        r"sed 's/$/\r/' benchgate.toml > deep/gate; mv deep/gate benchgate.toml",
        "mv benchgate.toml deep/gate; ln -s deep linked; ln -s linked/gate benchgate.toml",
    ] {
        let Some(project) = changed(&format!("{storing}; commit stored; cost 1100")) else {
            return;
        };
        project
            .0
            .write("benchgate.toml", &SUITE.replace("\"5%\"", "\"50%\""));
        assert_says(
            &diff(&project, "--base stored --case parse").exits(4),
            &["edits `max_slowdown`"],
        );
    }
}

#[test]
fn a_passing_trouble_of_base_does_not_make_a_case_an_added_one() {
    let trouble = r#"echo "[ -e $PWD/../head-has-run ] || exit 1" >> app.sh; commit troubled"#;
    let change =
        r#"cost 2000; git checkout first -- app.sh; echo "touch $PWD/../head-has-run" >> app.sh"#;
    let Some(project) = changed(&format!("{trouble}; {change}")) else {
        return;
    };
    project
        .0
        .write("benchgate.toml", &SUITE.replace("./app | cat", "./app"));
    let ran = diff(&project, "--base troubled --case parse --allow shared_file").exits(4);
    assert!(!ran.said().contains("is added"), "{}", ran.stdout);
}

#[test]
fn a_rise_from_zero_is_accepted_in_its_own_metric_alone() {
    let suite = "format = 1\nmax_slowdown = '5%'\n[[case]]\nid = 'micro'\nrun = 'sh micro.sh'\nharness = 'go'";
    let figures = |time: u32, count: u32| {
        format!("echo 'echo BenchmarkZ 100 {time} ns/op {count} allocs/op' > micro.sh")
    };
    let Some(project) = changed(&figures(1000, 0)) else {
        return;
    };
    project.0.write("benchgate.toml", suite);
    project.shell(&format!("commit none; {}", figures(1000, 1)));
    let trailer = "Accept-Slowdown: BenchmarkZ (allocs/op) off";
    assert_says(&diff(&project, "--base none").exits(4), &[trailer]);

    project.shell(&format!("git commit -qa -m one -m '{trailer}'"));
    assert_says(
        &diff(&project, "--base none").exits(0),
        &["may be any amount worse"],
    );
    project.shell(&figures(2000, 1));
    diff(&project, "--base none").exits(4);
}

#[test]
fn a_metric_stays_judged_when_the_change_takes_its_limit_out() {
    let suite = |limits: &str| {
        format!("format = 1\n[[case]]\nid = \"parse\"\nrun = \"sh app.sh\"\n{limits}")
    };
    let Some(project) = changed("") else {
        return;
    };
    project
        .0
        .write("benchgate.toml", &suite("limits.output_bytes = \"5%\""));
    project.shell("commit limited; cost 1100");
    project.0.write("benchgate.toml", &suite(""));
    diff(&project, "--base limited").exits(4);
}

#[test]
fn a_trailer_accepts_a_slowdown_or_a_doubt_for_its_change_alone() {
    let message =
        r"printf 'slower\n\nAccept-Slowdown: parse 12%%\r\naccept-slowdown: lexer/big 20%%\n'";
    let Some(project) = changed(&format!(
        "cost 1100; micro 1100 1000 1000; {message} | git commit -qaF -; commit later"
    )) else {
        return;
    };
    let commit = &project.hash("HEAD~1")[..7];
    assert_says(
        &diff(&project, "").exits(0),
        &[&format!(
            "Accepted by the commit {commit}: parse may be up to 12% worse"
        )],
    );

    project.shell("cost 1200");
    assert_says(
        &diff(&project, "").exits(4),
        &["Accept-Slowdown: parse 20%"],
    );
    assert_says(
        &diff(&project, "--base HEAD").exits(4),
        &["Accept-Slowdown: parse 10%"],
    );

    project.shell("cost 1100; echo 'sleep 30 >/dev/null 2>&1 &' >> app.sh");
    assert_says(
        &diff(&project, "--case parse").exits(1),
        &["Accept-Doubt: left_processes"],
    );
    project.shell(r"printf 'daemon\n\nAccept-Doubt: left_processes\n' | git commit -qaF -");
    let commit = &project.hash("HEAD")[..7];
    assert_says(
        &diff(&project, "--case parse").exits(0),
        &[&format!("Accepted by the commit {commit}: head left")],
    );
}

#[test]
fn a_case_that_only_head_can_run_is_added_and_one_that_only_base_can_is_an_error() {
    let Some(project) = changed(
        r#"echo '[ "$1" != new ] || touch ../never' >> app.sh; echo 'exit 3' > tool.sh; commit old; echo 'echo 1' > tool.sh"#,
    ) else {
        return;
    };
    for run in ["sh tool.sh", "./made-by-head"] {
        let build = "install app.sh app && if grep -q echo tool.sh; then cp app made-by-head; fi";
        let suite = SUITE.replace("install app.sh app && true", build)
            + &format!("[[case]]\nid = \"new\"\nrun = \"{run}\"\n");
        project.0.write("benchgate.toml", &suite);
        assert_says(
            &diff(&project, "--base old").exits(0),
            &["The case `new` is added", "2 cells within"],
        );
        assert_says(
            &diff(&project, "--base old --case new").exits(0),
            &["Nothing was held to a limit"],
        );
    }

    project.0.write("benchgate.toml", SUITE);
    project.shell("echo 'exit 3' > micro.sh");
    assert_says(
        &diff(&project, "").exits(1),
        &["Head can no longer run the case `micro` of benchgate.toml:11"],
    );

    // A base that cannot be built has not shown that any case is new.
    project.shell("git checkout micro.sh");
    diff(
        &project,
        "--base old --build 'grep -q echo tool.sh && install app.sh app'",
    )
    .exits(1);
}

#[test]
fn bad_limits_and_trailers_are_named_with_their_place() {
    let Some(project) = changed("cost 1001") else {
        return;
    };
    let bad_suites = [
        ("\"5%\"", "\"fast\"", 2, "benchgate.toml:3"),
        ("\"2%\"", "0.02", 2, "benchgate.toml:14"),
        (
            "judge = \"output_bytes\"",
            "limits.peak_rs = \"5%\"",
            2,
            "Did you mean `peak_rss`?",
        ),
        (
            "lexer/*",
            "lexr/*",
            1,
            "benchgate.toml:14: the limit on `lexr/*` matches no",
        ),
    ];
    for (good, bad, code, words) in bad_suites {
        project.0.write("benchgate.toml", &SUITE.replace(good, bad));
        diff(&project, "").exits(code).says(words);
    }

    project.0.write("benchgate.toml", SUITE);
    project.shell("commit change");
    let bad_trailers = [
        ("Accept-Slowdown: parse", 2, "a name and a percentage"),
        ("Accept-Slowdown: parse much", 2, "not a percentage"),
        ("Accept-Doubt: exit_cod", 2, "`exit_code`"),
        (
            "Accept-Slowdown: pars 9%",
            1,
            "names `pars`, which is no case and no result",
        ),
    ];
    for (trailer, code, words) in bad_trailers {
        project.shell(&format!("git commit -q --amend -m change -m '{trailer}'"));
        diff(&project, "")
            .exits(code)
            .says(words)
            .says(&project.hash("HEAD")[..7]);
    }

    project.shell("git rm -q benchgate.toml");
    diff(&project, "").exits(2).says("benchgate init");
}
