//! Each side is linked anew for its rounds, so that a verdict is about the code.
#![cfg(target_os = "linux")]

use std::collections::BTreeSet;

use serde_json::Value;

use super::Project;
use crate::support::{Ran, has_programs};
use crate::watch::Results;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/placed.c");

const BY_PAGES: &str = "--build make --metric page_faults --seed 1 --bundle b";

/// It logs the offset of its hot function beside the work tree, in a file for each side.
const LOGGED: &str = "--shell sh './app {root}/../offsets'";

/// A project whose work tree has this added to its settings.
fn edited(settings: &str) -> Option<Project> {
    if !has_programs(&["gcc", "make"]) {
        return None;
    }
    Project::with(&format!(
        r"cp '{SOURCE}' app.c
        printf '#define PAGES 1000\n#define SIDE \42base\42\n' > settings.h
        printf 'app: app.o\n\t$(CC) app.o -o app\napp.o: app.c settings.h\n' > Makefile
        printf 'CFLAGS = -O2 -fno-toplevel-reorder\n' >> Makefile
        printf 'app\napp.o\n' > .gitignore
        commit base
        sed -i s/base/head/ settings.h
        printf '{settings}' >> settings.h"
    ))
}

/// A function that is never called moves the hot one by 32 bytes.
fn with_dead_code() -> Option<Project> {
    edited(r#"#define DEAD_BYTES "24"\n"#)
}

fn diff(project: &Project, arguments: &str) -> Ran {
    project.shell("rm -f ../offsets-*");
    project.run(&format!("diff --base HEAD {BY_PAGES} {arguments}"))
}

fn comparison(project: &Project) -> Value {
    project.0.json("b/benchmarks.json")["comparisons"][0].clone()
}

fn layouts(project: &Project) -> Value {
    Results::of(&project.0).cell("head")["layouts"].clone()
}

/// The offset in each timed round of a side.
fn offsets(project: &Project, side: &str) -> Vec<u64> {
    let log = project.shell(&format!(
        "grep -v '^0 ' ../offsets-{side} | cut -d ' ' -f 2"
    ));
    log.lines().map(|line| line.parse().unwrap()).collect()
}

#[track_caller]
fn assert_about_the_files(project: &Project, ran: &Ran, cause: &str, words: &str) {
    let said = ran.said();
    assert!(
        said.contains("The verdict is about these two files"),
        "{said}"
    );
    assert!(said.contains(words), "{said}");
    assert_eq!(layouts(project)["fixed"], cause);
    assert_eq!(comparison(project)["layouts"], Value::Null);
    assert_ne!(comparison(project)["verdict"], "withheld");
}

#[test]
fn dead_code_names_a_winner_only_between_the_two_files() {
    let Some(project) = with_dead_code() else {
        return;
    };

    let ran = diff(&project, "-r 30 --layouts off ./app").exits(0);
    let verdict = comparison(&project)["verdict"].clone();
    assert!(verdict == "faster" || verdict == "slower", "{}", ran.stdout);
    assert_about_the_files(&project, &ran, "off", "--layouts auto");

    let ran = diff(&project, "-r 30 ./app").exits(0);
    let verdict = comparison(&project)["verdict"].clone();
    assert!(
        verdict == "inconclusive" || verdict == "equivalent",
        "{}",
        ran.stdout
    );
    assert!(ran.said().contains("over 30 layouts"), "{}", ran.stdout);
    assert!(!ran.said().contains("these two files"), "{}", ran.stdout);
    assert_eq!(comparison(&project)["layouts"], 30);
}

#[test]
fn real_work_fails_the_limit_across_layouts() {
    let Some(project) = edited(r"#undef PAGES\n#define PAGES 1500\n") else {
        return;
    };
    diff(
        &project,
        "--max-slowdown 5% --export-markdown comment.md ./app",
    )
    .exits(4);

    let count = &comparison(&project)["layouts"];
    assert!(count.as_u64() >= Some(8), "{count}");
    assert!(
        project
            .0
            .read("comment.md")
            .contains(&format!("{count} layouts"))
    );
}

#[test]
fn each_round_has_its_own_layout_and_a_resume_goes_on_with_the_sequence() {
    let Some(project) = with_dead_code() else {
        return;
    };
    diff(&project, &format!("-r 16 {LOGGED}")).exits(0);
    let unbroken = ["base", "head"].map(|side| offsets(&project, side));
    for of_side in &unbroken {
        assert_eq!(of_side.len(), 16);
        assert!(BTreeSet::from_iter(of_side).len() >= 14, "{of_side:?}");
    }
    let shifts = unbroken[0]
        .iter()
        .zip(&unbroken[1])
        .map(|(base, head)| head.wrapping_sub(*base));
    assert!(
        BTreeSet::from_iter(shifts).len() >= 14,
        "the sides share their pads"
    );

    diff(&project, &format!("-r 9 {LOGGED}")).exits(0);
    project.0.run("resume b -r 16").exits(0);
    assert_eq!(
        ["base", "head"].map(|side| offsets(&project, side)),
        unbroken
    );
    assert_eq!(layouts(&project)["count"], 16);

    project
        .0
        .run("resume b -r 20 --layouts off")
        .exits(2)
        .says("the setting `layouts`");
}

#[test]
fn fewer_layouts_share_the_rounds_and_are_what_the_interval_counts() {
    let Some(project) = edited(r"#undef PAGES\n#define PAGES 1100\n") else {
        return;
    };
    diff(&project, &format!("-r 40 --layouts 8 {LOGGED}")).exits(0);

    let head = offsets(&project, "head");
    assert!(
        head.chunks(5)
            .all(|rounds| BTreeSet::from_iter(rounds).len() == 1),
        "{head:?}"
    );
    assert!(BTreeSet::from_iter(&head).len() >= 7, "{head:?}");

    // Eight units bound an interval only by the least and the greatest of them.
    let comparison = comparison(&project);
    let pages = |work: f64, offset: &u64| work + (100 * (offset / 16 % 4)) as f64;
    let base = offsets(&project, "base");
    let ratios = head
        .iter()
        .zip(&base)
        .map(|(head, base)| pages(1100.0, head) / pages(1000.0, base));
    let greatest = ratios.fold(0.0, f64::max);
    assert!(
        (comparison["high"].as_f64().unwrap() - greatest).abs() < 0.07,
        "{greatest} {comparison}"
    );
    assert_eq!(
        (&comparison["layouts"], &comparison["pairs"]),
        (&8.into(), &40.into())
    );
}

#[test]
fn a_number_of_layouts_that_can_do_nothing_is_refused() {
    let Some(project) = with_dead_code() else {
        return;
    };
    diff(&project, "--layouts 3 ./app")
        .exits(2)
        .says("it takes 8");
    diff(&project, "--layouts 0 ./app")
        .exits(2)
        .says("`auto`, `off`, or a number");
    project
        .run("time --layouts 10 true")
        .exits(2)
        .says("benchgate diff --build");
}

#[test]
fn a_program_that_does_otherwise_in_another_layout_goes_without() {
    let Some(project) = with_dead_code() else {
        return;
    };
    let ran = diff(&project, "-r 8 --env 'MOOD=address' ./app").exits(0);
    assert_about_the_files(&project, &ran, "other_output", "wrote other output");

    // Output that differs from run to run anyway says nothing against a layout.
    diff(&project, "-r 8 --env 'MOOD=process' ./app").exits(0);
    assert_eq!(layouts(&project)["count"], 8);
}

#[test]
fn a_crash_in_a_later_layout_is_no_failure_of_the_change() {
    let Some(project) = with_dead_code() else {
        return;
    };
    diff(&project, &format!("-r 12 {LOGGED}")).exits(0);
    let [base, head] = ["base", "head"].map(|side| offsets(&project, side));
    let far = base.iter().chain(&head).max().unwrap() - 1;
    assert!(base[0] <= far && head[0] <= far, "the trial would see it");

    let crashing = format!("-r 12 --env 'MOOD=crash FAR={far}'");
    let ran = diff(&project, &format!("{crashing} {LOGGED}")).exits(0);
    assert_about_the_files(&project, &ran, "other_end", "ended otherwise");
    let head = offsets(&project, "head");
    assert_eq!(
        BTreeSet::from_iter(&head[head.len() - 12..]).len(),
        1,
        "{head:?}"
    );
}

#[test]
fn a_failure_that_no_layout_explains_stands() {
    let Some(project) = with_dead_code() else {
        return;
    };
    let flaky = "--shell sh './app && test $(grep -c head settings.h)-$BG_ROUND != 1-3'";
    diff(&project, &format!("-r 8 {flaky}"))
        .exits(1)
        .says("exit 1 in round 3");
}

#[test]
fn a_program_that_the_build_strips_or_the_command_makes_is_judged_as_a_file() {
    let Some(project) = with_dead_code() else {
        return;
    };
    let stripped = "--build 'make && strip app' --metric page_faults -r 8 --bundle b ./app";
    let ran = project
        .run(&format!("diff --base HEAD {stripped}"))
        .exits(0);
    assert_about_the_files(&project, &ran, "unlinkable", "app was stripped");

    let ran = diff(&project, "-r 8 'cc app.o -o own && ./own'").exits(0);
    assert_about_the_files(&project, &ran, "made_by_run", "move that into --build");
}

#[test]
fn a_failure_in_the_trial_of_a_layout_stands() {
    let Some(project) = with_dead_code() else {
        return;
    };
    // The first run of a side is the traced one. The second is of its build, and the third of its first layout.
    for failing_run in [2, 3] {
        let once =
            format!("--shell sh './app; echo >> runs; test $(wc -l < runs) != {failing_run}'");
        diff(&project, &format!("-r 8 {once}"))
            .exits(1)
            .says("exit 1 in an untimed run");
    }
}

#[test]
fn output_that_alternates_is_not_blamed_on_a_layout() {
    let Some(project) = with_dead_code() else {
        return;
    };
    let alternating = "--shell sh './app; echo >> runs; echo $(($(wc -l < runs) % 2))'";
    diff(&project, &format!("-r 8 {alternating}")).exits(0);
    assert_eq!(layouts(&project)["count"], 8);
}

#[test]
fn a_layout_takes_the_archive_that_the_build_took() {
    let Some(project) = with_dead_code() else {
        return;
    };
    let build = "make app.o && ar rc libapp.a app.o && cc -L. -lapp -o app && cc -shared -fPIC app.c -o libapp.so";
    let flags = "--metric page_faults -r 8 --bundle b";
    project.shell("sed -i s/__executable_start/__ehdr_start/ app.c; git commit -qm named app.c");
    let ran = project
        .run(&format!("diff --base HEAD --build '{build}' {flags} ./app"))
        .exits(0);
    assert_eq!(layouts(&project)["count"], 8, "{}", ran.stdout);
}

#[test]
fn code_that_would_not_move_is_judged_as_a_file() {
    let Some(project) = with_dead_code().filter(|_| has_programs(&["clang", "ld.lld"])) else {
        return;
    };
    let ordered = "echo hot > order && clang -O2 -ffunction-sections -fuse-ld=lld app.c -o app \
                   -Wl,--symbol-ordering-file=order,-z,separate-code";
    let flags = "--metric page_faults -r 8 --bundle b";
    let ran = project
        .run(&format!(
            "diff --base HEAD --build '{ordered}' {flags} ./app"
        ))
        .exits(0);
    assert_about_the_files(&project, &ran, "unlinkable", "put some functions first");

    let ran = diff(
        &project,
        "-r 8 --shell sh 'd=$(mktemp -d); cp app $d; $d/app; rm -r $d'",
    )
    .exits(0);
    assert_about_the_files(&project, &ran, "made_by_run", "anew for every run");

    project.shell("echo '#include <unistd.h>\nint main(void) { return pause(); }' > server.c; git add server.c; git commit -qm server server.c");
    let served = "--build 'make && cc server.c -o server' --setup './server > /dev/null 2>&1 & echo $! > pid' \
                  --cleanup 'kill $(cat pid)'";
    let ran = project
        .run(&format!("diff --base HEAD {served} {flags} ./app"))
        .exits(0);
    assert_about_the_files(&project, &ran, "standing_service", "its server stays up");
}

#[test]
fn a_command_that_builds_for_itself_has_layouts() {
    let Some(project) = with_dead_code() else {
        return;
    };
    let command = "--shell sh 'make -s && ./app {root}/../offsets'";
    project
        .run(&format!("diff --base HEAD -r 8 --bundle b {command}"))
        .exits(0);

    assert_eq!(layouts(&project)["count"], 8);
    assert!(BTreeSet::from_iter(offsets(&project, "head")).len() >= 6);
}

#[test]
fn the_report_has_how_much_layout_alone_moves_the_program() {
    let Some(project) = with_dead_code() else {
        return;
    };
    for flags in ["", "--duet"] {
        let ran = project
            .run(&format!(
                "diff --base HEAD --build make -r 8 {flags} --bundle b ./app"
            ))
            .exits(0);
        let spread = &layouts(&project)["spread"];
        assert_eq!(spread["layouts"], 8, "{}", ran.stdout);
        assert!(
            spread["fastest"].as_f64() < spread["slowest"].as_f64(),
            "{spread}"
        );
        assert!(ran.said().contains("build as it came"), "{}", ran.stdout);
        assert!(
            project
                .0
                .read("b/REPORT-DRAFT.md")
                .contains("build as it came")
        );
    }
}

#[test]
fn the_key_of_a_suite_sets_them_and_the_flag_wins() {
    let Some(project) = with_dead_code() else {
        return;
    };
    project.0.write(
        "../suite.toml",
        r#"format = 1
        layouts = "off"
        tool = [{ id = "base", revision = "HEAD", build = "make" }, { id = "head", revision = "WORKTREE", build = "make" }]
        [[stage]]
        id = "only"
        case = [
            { id = "as-built", run = { base = "./app", head = "./app" } },
            { id = "varied", run = { base = "./app", head = "./app" }, layouts = 12 },
        ]"#,
    );
    project.shell("mv ../suite.toml .");
    let of_cases = || {
        let results = project.0.json("b/benchmarks.json")["results"].clone();
        [1, 3].map(|cell| results[cell]["layouts"]["count"].as_u64())
    };

    project.run("run suite.toml --auto --bundle b").exits(0);
    assert_eq!(of_cases(), [None, Some(12)]);
    project
        .run("run suite.toml --auto --layouts auto --bundle b")
        .exits(0);
    assert_eq!(of_cases(), [Some(10), Some(10)]);
}

#[test]
fn only_a_verdict_on_unlike_native_programs_is_said_to_be_about_files() {
    let Some(project) = with_dead_code() else {
        return;
    };
    project.shell(
        "make -s; mv app new; git stash -q; make -s; mv app old; git stash pop -q; cost 2000",
    );
    let is_about_files = |arguments: &str| {
        let ran = project
            .run(&format!("{arguments} -r 8 --bundle b"))
            .exits(0);
        ran.said().contains("about these two files")
    };

    assert!(is_about_files("time ./old ./new"));
    project.0.write("wrapper.sh", "exec \"$@\"\n");
    assert!(is_about_files(
        "time 'sh wrapper.sh ./old' 'sh wrapper.sh ./new'"
    ));
    assert!(is_about_files(
        "time 'env LD_LIBRARY_PATH=a ./old' 'env LD_LIBRARY_PATH=b ./old'"
    ));
    assert!(!is_about_files("time 'cksum old' 'cksum new'"));
    assert!(!is_about_files("time ./old './old ../offsets'"));
    assert!(!is_about_files("diff --base HEAD 'sh app.sh'"));
    assert_eq!(layouts(&project), Value::Null);
}

#[test]
fn a_search_steps_over_commits_that_only_move_code() {
    let Some(project) = edited("") else {
        return;
    };
    project.shell(
        r#"for number in 1 2 3 4; do
            printf '#define SIDE ""\n#define PAGES %s\n#define DEAD_BYTES "%s"\n' $((number < 3 ? 1000 : 1600)) $((number * 16)) > settings.h
            commit c$number
        done"#,
    );
    let ran = project
        .run(&format!("bisect --good base {BY_PAGES} ./app"))
        .exits(0);

    let search = &project.0.json("b/benchmarks.json")["bisection"];
    assert_eq!(search["culprit"]["subject"], "c3", "{}", ran.stdout);
    assert!(
        search["confirmation"]["layouts"].as_u64() >= Some(8),
        "{search}"
    );
}

#[test]
fn finished_rounds_stand_when_a_later_session_cannot_vary_the_layouts() {
    let Some(project) = with_dead_code().filter(|_| crate::why::has_perf()) else {
        return;
    };
    let moody = "--shell sh 'MOOD=$(cat {root}/../mood) ./app'";
    project.shell("echo calm > ../mood");
    diff(&project, &format!("-r 8 {moody}")).exits(0);
    let verdict = comparison(&project);

    project.shell("echo address > ../mood");
    project
        .0
        .run("resume b --why --allow stale_rounds")
        .exits(0);
    assert_eq!(comparison(&project)["ratio"], verdict["ratio"]);
    let head = Results::of(&project.0).cell("head").clone();
    assert_eq!(head["attempts_set_aside"], 0);
    assert!(
        head["why"]["failure"].to_string().contains("linked anew"),
        "{}",
        head["why"]
    );
}

#[test]
fn the_rounds_under_the_profiler_have_layouts_too() {
    let Some(project) = with_dead_code().filter(|_| crate::why::has_perf()) else {
        return;
    };
    diff(&project, &format!("-r 8 --why {LOGGED}")).exits(0);

    let why = Results::of(&project.0).cell("head")["why"].clone();
    assert!(why["failure"].is_null(), "{why:#}");
    let rounds = why["rounds"].as_u64().unwrap() as usize;
    let untimed = project.shell(&format!(
        "tail -n {rounds} ../offsets-head | sort -u | wc -l"
    ));
    assert!(
        rounds >= 8 && untimed.parse::<usize>().unwrap() > rounds / 2,
        "{untimed} in {rounds}"
    );
}
