//! `diff`, and the `revision` key under it.

use super::{APP, Project};
use crate::support::{Sandbox, finish, has_programs};
use crate::watch::{Background, Results, tree, wait_for_file};

fn sizes(project: &Project) -> [f64; 2] {
    ["base", "head"].map(|tool| Results::of(&project.0).samples(tool, "output_bytes")[0])
}

#[test]
fn the_work_tree_is_set_against_where_it_branched_off() {
    let history = "git switch -qc topic; commit mine; git switch -q main; cost 5; commit theirs; git switch -q topic";
    let Some(project) = Project::with(&format!("{history}; cost 1330")) else {
        return;
    };
    let ran = project
        .run(&format!(
            "diff --max-slowdown 5% --export-markdown ../comment.md {APP}"
        ))
        .exits(4);
    let first = ran.stdout.lines().next().unwrap();
    let parts = [
        "head (the work tree",
        "\"mine\", with uncommitted changes",
        "base (the merge base with main",
        "first",
    ];
    assert!(parts.iter().all(|part| first.contains(part)), "{first}");
    assert_eq!(
        (sizes(&project), project.builds()),
        ([1000.0, 1330.0], vec!["first".into(), "mine".into()])
    );
    assert_eq!(
        Results::of(&project.0).cell("base")["revision"]["commit"],
        project.hash("first")
    );
    let comment = project.0.read("../comment.md");
    assert!(
        comment.starts_with("### ✗ Worse by more than 5%") && comment.lines().count() < 20,
        "{comment}"
    );
    project
        .0
        .run("report b --export-markdown -")
        .exits(0)
        .says(&comment);
    project
        .run(&format!("diff --base topic --head main {APP}"))
        .exits(0);
    assert_eq!(sizes(&project), [1000.0, 5.0]);
}

#[test]
fn a_copy_has_what_git_would_add_and_the_repository_stays_as_it_was() {
    let script = "echo ignored >> .gitignore; mkdir folder; echo a > folder/file; echo a > gone; commit second
        echo stashed > gone; git stash -q; rm gone; echo a > ignored; echo a > staged; git add staged
        echo a > \"$(printf 'new\\n\\377')\"; ln -s cost link; chmod +x build.sh; touch cost
        mkdir ../outside; echo precious > ../outside/file; rm -r folder; ln -s ../outside folder
        mkdir -p .git/hooks; printf '#!/bin/sh\\ntouch ../hooked\\n' > .git/hooks/post-checkout; chmod +x .git/hooks/*";
    let Some(project) = Project::with(script) else {
        return;
    };
    let before = tree(&project.0.path(""));
    let list = "set -f; echo $(ls -F | LC_ALL=C tr -cd \"a-z.@*/\\n\") $(git describe --tags) ${#PWD} >> {root}/../seen; touch made";
    let mut diff = project.0.command(&format!(
        "diff --setup 'touch set-up' -r 1 --build '{list}' 'cat set-up'"
    ));
    // As in a hook of Git's.
    finish(
        diff.env("GIT_DIR", project.0.path(".git"))
            .env("GIT_INDEX_FILE", project.0.path(".git/index")),
    )
    .exits(0);
    let seen = project.0.read("../seen");
    let [base, head] = [0, 1].map(|side| seen.lines().nth(side).unwrap().rsplit_once(' ').unwrap());
    assert_eq!(
        base.0,
        "app.sh build.sh cost folder/ gone notefirst notesecond second"
    );
    assert_eq!(
        head.0,
        "app.sh build.sh* cost folder@ link@ new notefirst notesecond staged second"
    );
    assert_eq!(base.1, head.1);
    assert_eq!(tree(&project.0.path("")), before);
    assert_eq!(project.shell("cat ../outside/file; ls ../temp"), "precious");
}

#[test]
fn each_side_has_its_own_submodule_and_runs_in_the_operators_subfolder() {
    let script = "git init -q -b main ../library; (cd ../library; cost 10; commit small; cost 20; commit large)
        git submodule -q add ../library deep/library; git -C deep/library checkout -q small; commit with-small
        git -C deep/library checkout -q large; commit with-large";
    let Some(project) = Project::with(script) else {
        return;
    };
    let diff = |flags: &str| {
        let mut command = project
            .0
            .command(&format!("diff {flags} --force --bundle ../b -r 1"));
        finish(
            command
                .args(["-S", "sh", "cd library; sh ../../app.sh"])
                .current_dir(project.0.path("deep")),
        )
    };
    diff("--base with-small").exits(0);
    assert_eq!(sizes(&project), [10.0, 20.0]);
    project.shell("cd deep/library; cost 30");
    diff("").exits(0);
    assert_eq!(sizes(&project), [20.0, 30.0]);
    diff("--base first")
        .exits(2)
        .says("the folder deep/ is not in base");
    project.shell("git submodule -q deinit -f --all");
    diff("--base with-small --head with-large").exits(0);
    assert_eq!(sizes(&project), [10.0, 20.0]);
}

#[test]
fn two_builds_of_cargo_never_share_their_output() {
    let program =
        |bytes: u32| format!(r#"echo 'fn main() {{ print!("{{:{bytes}}}", 0) }}' > src/main.rs"#);
    let manifest =
        r#"mkdir src; printf '[package]\nname = "app"\nedition = "2021"\n' > Cargo.toml"#;
    let Some(project) = Project::with(&format!(
        "{manifest}; {}; commit rust; {}",
        program(10),
        program(20)
    )) else {
        return;
    };
    project.shell("touch -d 2001-01-01T00:00:00 src/main.rs");
    let mut diff = project
        .0
        .command("diff -r 1 --bundle b --build 'cargo build --offline' target/debug/app");
    finish(
        diff.env("CARGO_TARGET_DIR", project.0.path("../shared-target"))
            .env_remove("RUSTFLAGS"),
    )
    .exits(0);
    assert_eq!(sizes(&project), [10.0, 20.0]);
    project.shell(
        r#"mkdir .cargo; echo "build.target-dir = '$PWD/../shared-target'" > .cargo/config.toml"#,
    );
    let mut diff = project
        .0
        .command("diff -r 1 --build 'cargo build --offline' target/debug/app");
    finish(diff.env_remove("CARGO_TARGET_DIR").env_remove("RUSTFLAGS")).exits(0);
    assert!(!project.0.path("../shared-target").exists());
}

#[test]
fn a_failed_build_shows_its_progress_and_its_first_error_and_names_its_log() {
    let Some(project) = Project::with("echo 'int main() { return first + second; }' > broken.c")
    else {
        return;
    };
    if !has_programs(&["cc"]) {
        return;
    }
    let build = "echo compiling; [ ! -e broken.c ] || { cc broken.c; seq 100000; exit 2; }";
    project
        .run(&format!("diff --bundle b --build '{build}' true"))
        .exits(1)
        .says("building head (2 of 2)");
    let results = Results::of(&project.0);
    results.assert_reason("head", "ERROR", "broken.c:1:21: error");
    results.assert_reason("head", "ERROR", "Its log is b/logs/build-head.log");
    assert!(
        project
            .0
            .read("b/logs/build-head.log")
            .contains("\ncompiling\nbroken.c")
    );
    project.shell("rm -r b");
    let mut terminal = crate::terminal::Terminal::open(
        &project.0,
        "diff --build 'echo linking >&2; sleep 60' true",
    );
    terminal
        .wait_for("building base (1 of 2): linking")
        .send("q")
        .exits(130);
}

#[test]
fn what_cannot_be_compared_is_named_before_anything_is_built() {
    let Some(project) = Project::with("commit second; git revert --no-edit HEAD") else {
        return;
    };
    let refused = |flags: &str, words: &str| {
        project
            .run(&format!("diff {flags} {APP}"))
            .exits(2)
            .says(words);
        assert!(project.builds().is_empty() && !project.0.path("b").exists());
    };
    refused("", "are the same tree");
    refused("--base first", "are the same tree");
    refused("--base nowhere", "unknown revision `nowhere`");
    refused("--base=--output=x", "unknown revision");
    project.shell("touch input.txt; rm app.sh");
    refused("'sh app.sh'", "app.sh is in base, and is missing in head");
    project.shell("git checkout -q app.sh");
    project
        .run(&format!("diff 'cat cost {{root}}/input.txt' {APP}"))
        .exits(0);
    project.shell("git branch -m other");
    refused("", "Name the base with --base");
    Sandbox::new()
        .run("diff true")
        .exits(2)
        .says("is not in the work tree of a Git repository");
    finish(project.0.command("diff true").env("PATH", "/nowhere"))
        .exits(2)
        .says("needs Git");
}

#[test]
fn a_shallow_clone_is_told_what_to_fetch_and_then_works() {
    let script =
        "git switch -qc topic; cost 2000; commit mine; git clone -q --depth 1 file://$PWD ../clone";
    let Some(project) = Project::with(&format!("{script}; git switch -q main")) else {
        return;
    };
    let diff = |flags: &str| {
        finish(
            project
                .0
                .command(&format!("diff {flags} {APP}"))
                .current_dir(project.0.path("../clone")),
        )
    };
    diff("").exits(2).says("shallow clone");
    let said = diff("--base origin/main")
        .exits(2)
        .says("fetch-depth: 0")
        .stderr;
    project.shell("cd ../clone; git fetch -q --depth 1 origin main:refs/remotes/origin/main");
    diff("--base origin/main...HEAD")
        .exits(2)
        .says("no commit in common");
    diff("--base main")
        .exits(2)
        .says("Did you mean `origin/main`?");
    diff("--base origin/main --max-slowdown 5%").exits(4);
    project.shell(&format!(
        "cd ../clone; rm -r b; {}",
        said.split('`').nth(3).unwrap()
    ));
    diff("--base origin/main...HEAD --max-slowdown 5%").exits(4);
}

#[test]
fn a_resumed_run_keeps_its_commits_and_refuses_an_edited_work_tree() {
    let Some(project) = Project::with("cost 2000") else {
        return;
    };
    project
        .run(&format!("diff --base first -r 3 {APP}"))
        .exits(0);
    project.shell("git tag -f first $(git commit-tree -m moved HEAD^{tree})");
    project.0.run("resume b -r 5").exits(0);
    assert_eq!(
        Results::of(&project.0).cell("head")["attempts_set_aside"],
        0
    );
    project
        .0
        .run(&format!("diff --base first {APP}"))
        .exits(2)
        .says("the revision of base was");
    project.shell("cost 3000");
    project
        .0
        .run("resume b -r 7")
        .exits(2)
        .says("the revision of head was");
}

#[test]
fn a_build_that_differs_each_time_is_measured_anew_after_a_break() {
    let Some(project) = Project::with("cost 2000") else {
        return;
    };
    project
        .run("diff -r 3 --bundle b --build 'install app.sh app; echo \"# $$\" >> app' ./app")
        .exits(0);
    project
        .0
        .run("resume b -r 5")
        .exits(0)
        .says("1 attempt set aside");
}

#[test]
fn an_edit_during_the_builds_is_not_measured_and_a_stop_leaves_no_copy() {
    let Some(project) = Project::with("cost 2000") else {
        return;
    };
    project
        .run("diff -r 1 --bundle b --build 'install app.sh app; echo 5 > {root}/cost' ./app")
        .exits(0);
    assert_eq!(sizes(&project), [1000.0, 2000.0]);
    let mut running = Background::start(
        &project.0,
        "diff --build 'touch {root}/../began; sleep 60' true",
    );
    wait_for_file(&project.0, "../began");
    running.signal(rustix::process::Signal::TERM);
    running.finish().exits(130);
    assert_eq!(project.shell("ls ../temp"), "");
}

#[test]
fn a_suite_takes_revisions_with_their_binaries_and_placeholders() {
    let suite = r#"format = 1
        tool = [
          { id = "base", revision = "first", bin = "./app", build = "install app.sh app" },
          { id = "head", revision = "WORKTREE", bin = "./app", build = "install app.sh {{copy}}/app" },
          { id = "plain" },
        ]
        [[stage]]
        id = "s"
        case = { id = "c", primary = "output_bytes", run = { base = "{{bin}}", head = "{{bin}}", plain = "ls {{root}}" } }
    "#;
    let Some(project) = Project::with("cost 2000") else {
        return;
    };
    project.0.write("benchgate.toml", suite);
    project
        .run("run --dry-run")
        .exits(0)
        .says("copy base")
        .says("build head");
    project
        .run("run --auto --bundle b --export-markdown -")
        .exits(0)
        .says("1 worse and 0 better");
    assert_eq!(sizes(&project), [1000.0, 2000.0]);
    Results::of(&project.0).assert_reason(
        "plain",
        "UNSUPPORTED",
        "only for a tool with a `revision`",
    );
    project
        .0
        .write("benchgate.toml", &format!("{suite}bisect = true"));
    project
        .run("run --auto")
        .exits(2)
        .says("the same two tools");
}

#[test]
fn files_of_the_real_work_tree_are_pointed_out() {
    let Some(project) = Project::with(
        "echo '*.txt' >> .gitignore; commit second; touch input.txt; install app.sh app",
    ) else {
        return;
    };
    project
        .run("diff --base first -r 1 'cat input.txt'")
        .exits(1)
        .says("--same input.txt");
    project
        .run("diff --base first -r 1 ./app")
        .exits(1)
        .says("which a build must make");
}

#[test]
fn edits_that_git_hides_count_and_filters_apply_to_both_sides() {
    let script = "git config filter.tens.smudge 'sed s/$/0/'; git config filter.tens.clean 'sed s/0$//'
        echo 'cost filter=tens' > .gitattributes; cost 900; commit filtered; git update-index --assume-unchanged cost";
    let Some(project) = Project::with(script) else {
        return;
    };
    project
        .run(&format!("diff {APP}"))
        .exits(2)
        .says("same tree");
    project.shell("cost 910");
    project.run(&format!("diff {APP}")).exits(0);
    assert_eq!(sizes(&project), [900.0, 910.0]);
}

#[test]
fn a_merge_in_progress_and_an_export_are_not_taken_for_my_changes() {
    let script = "git switch -qc topic; commit mine; git switch -q main; cost 1500; commit theirs; git switch -q topic
        git merge -q --no-commit main";
    let Some(project) = Project::with(script) else {
        return;
    };
    project
        .run(&format!("diff {APP}"))
        .exits(2)
        .says("a merge is in progress");
    project.shell("git merge --abort");
    project
        .run(&format!("diff -r 2 --export-markdown comment.md {APP}"))
        .exits(0);
    project.0.run("resume b -r 3").exits(0);
    project
        .run(&format!(
            "diff --base HEAD --export-markdown comment.md {APP}"
        ))
        .exits(2)
        .says("same tree");
}
