//! Every side runs the same benchmark: `--same`, `--own`, and files that only head has.

use super::Project;
use crate::support::has_programs;
use crate::watch::Results;

pub const BYTES: &str = "-r 1 --metric output_bytes --bundle b";

/// How many bytes each of these tools has printed.
pub fn sizes<const N: usize>(project: &Project, tools: [&str; N]) -> [f64; N] {
    tools.map(|tool| Results::of(&project.0).samples(tool, "output_bytes")[0])
}

fn sizes_in_log<const N: usize>(project: &Project, tags: [&str; N]) -> [f64; N] {
    tags.map(|tag| sizes(project, [&project.hash(tag)[..7]])[0])
}

#[test]
fn a_folder_is_replaced_whole_and_the_card_and_the_report_say_so() {
    let script = "mkdir data; printf 12345 > data/old; printf 1 > data/both; commit second
        rm data/old; printf 12 > data/both; printf 1234567 > data/new; printf 123 > data/app; cost 2000";
    let Some(project) = Project::with(script) else {
        return;
    };
    let arguments = format!("diff {BYTES} --same data/ 'sh app.sh; cat data/*'");
    project
        .run(&format!("{arguments} --dry-run"))
        .exits(0)
        .says("lay data into every copy");
    project
        .run(&format!("{arguments} --export-markdown ../comment.md"))
        .exits(0);
    assert_eq!(sizes(&project, ["base", "head"]), [1009.0, 2009.0]);
    assert!(project.0.read("../comment.md").contains("version of data"));
}

#[test]
fn what_only_head_has_is_laid_in_however_it_is_named() {
    let script =
        "mkdir sub; echo 'sh app.sh; cat \"$@\"' > sub/bench.sh; printf 123 > input; cost 2000";
    let Some(project) = Project::with(script) else {
        return;
    };
    for command in [
        "'sh sub/bench.sh input'",
        "'sh sub/bench.sh < input | cat'",
        "--input input 'sh sub/bench.sh'",
        "'(mkdir -p sub; cd sub && cat ../input); sh app.sh'",
        "'dd if=input; sh app.sh'",
        "--build 'cp input made' 'sh sub/bench.sh made'",
    ] {
        project
            .run(&format!("diff {BYTES} {command}"))
            .exits(0)
            .says("Not every revision has");
        assert_eq!(
            sizes(&project, ["base", "head"]),
            [1003.0, 2003.0],
            "{command}"
        );
    }

    for command in [
        "'[ ! -e input ] || cat input; sh app.sh'",
        "--own input 'cat input; sh app.sh'",
    ] {
        project
            .run(&format!("diff {BYTES} --allow input_differs {command}"))
            .exits(0);
        assert_eq!(
            sizes(&project, ["base", "head"]),
            [1000.0, 2003.0],
            "{command}"
        );
    }
}

#[test]
fn a_new_script_that_needs_its_neighbours_is_told_to_bring_its_folder() {
    let script = "mkdir sub; echo 'set -e; . sub/part.sh' > sub/bench.sh; echo 'sh app.sh' > sub/part.sh; cost 2000";
    let Some(project) = Project::with(script) else {
        return;
    };
    project
        .run(&format!("diff {BYTES} 'sh sub/bench.sh'"))
        .exits(1)
        .says("--same sub");
    project
        .run(&format!("diff {BYTES} --same sub 'sh sub/bench.sh'"))
        .exits(0);
    assert_eq!(sizes(&project, ["base", "head"]), [1000.0, 2000.0]);
}

#[test]
fn a_head_that_is_a_commit_gives_its_version_and_not_the_work_tree() {
    let script = "echo 'sh app.sh; printf 12' > bench.sh; cost 2000; commit second; echo 'printf 345' >> bench.sh";
    let Some(project) = Project::with(script) else {
        return;
    };
    project
        .run(&format!(
            "diff {BYTES} --base first --head second 'sh bench.sh'"
        ))
        .exits(0);
    assert_eq!(sizes(&project, ["base", "head"]), [1002.0, 2002.0]);
}

#[test]
fn a_history_runs_the_work_trees_benchmark_and_each_commits_own_program() {
    let script = "echo 'sh app.sh; printf 1' > bench.sh; install app.sh run; cost 2000; commit second
        echo 'printf 2' >> bench.sh; echo 'printf 1234' >> run; cost 3000; commit third; echo 'printf 3' >> bench.sh";
    let Some(project) = Project::with(script) else {
        return;
    };
    project
        .run(&format!("log HEAD {BYTES} 'sh bench.sh'"))
        .exits(0)
        .says("the work tree's version");
    assert_eq!(
        sizes_in_log(&project, ["first", "second", "third"]),
        [1003.0, 2003.0, 3003.0]
    );

    project
        .run(&format!(
            "log second..third {BYTES} --same bench.sh 'sh bench.sh'"
        ))
        .exits(0);
    assert_eq!(
        sizes_in_log(&project, ["second", "third"]),
        [2003.0, 3003.0]
    );

    project
        .run(&format!("log HEAD {BYTES} ./run"))
        .says("--same run");
    assert_eq!(
        sizes_in_log(&project, ["second", "third"]),
        [2000.0, 3004.0]
    );
}

#[test]
fn a_search_keeps_the_bytes_that_it_began_with_and_a_resume_refuses_others() {
    let script = "commits 1 3; cost 2000; commit slow; commits 4 6; echo 'sh app.sh' > bench.sh";
    let Some(project) = Project::with(script) else {
        return;
    };
    let edit = "--build 'echo exit 3 > {root}/bench.sh'";
    let ran = project
        .run(&format!(
            "bisect --good first {edit} --metric output_bytes --bundle b 'sh bench.sh'"
        ))
        .exits(0);
    assert_eq!(ran.stdout.lines().last(), Some(&*project.hash("slow")));

    project
        .0
        .run("resume b")
        .exits(2)
        .says("version of bench.sh");
    project.shell("echo 'sh app.sh' > bench.sh");
    project.0.run("resume b").exits(0);
}

#[test]
fn nothing_is_laid_through_a_link_and_an_ignored_file_can_be_asked_for() {
    let script = "mkdir ../outside; printf mine > ../outside/file; ln -s \"$PWD/../outside\" data; commit second
        rm data; mkdir data; printf 12 > data/file; printf 123 > app; cost 2000";
    let Some(project) = Project::with(script) else {
        return;
    };
    project
        .run(&format!(
            "diff {BYTES} --same data/file --same app 'sh app.sh; cat data/file app'"
        ))
        .exits(0);
    assert_eq!(sizes(&project, ["base", "head"]), [1005.0, 2005.0]);
    assert_eq!(project.0.read("../outside/file"), "mine");
}

#[test]
fn make_remakes_what_follows_from_a_laid_in_file_and_keeps_no_program_of_heads() {
    if !has_programs(&["make"]) {
        return;
    }
    let script = r"printf 'all: table run\ntable: seed\n\tcp seed table\nrun: cost\n\techo head -c $$(cat cost) /dev/zero > run\n' > Makefile
        printf 1 > seed; make table; commit second; printf 12345 > seed; cost 2000; rm table; make";
    let Some(project) = Project::with(script) else {
        return;
    };
    let flags = "--build make --same seed --allow no_own_file";
    project
        .run(&format!("diff {BYTES} {flags} 'sh run; cat table'"))
        .exits(0);
    assert_eq!(sizes(&project, ["base", "head"]), [1005.0, 2005.0]);
}

#[test]
fn a_folder_has_its_submodules_its_odd_names_and_what_a_sparse_checkout_hides() {
    let script = r#"git init -q ../inner; (cd ../inner; printf 1 > file; git add file; git commit -qm inner)
        mkdir data; git submodule -q add ../inner data/inner; printf 1 > data/hidden; commit second
        printf 12 > data/hidden; commit third; printf 123 > data/inner/file; printf 1234 > "data/$(printf 'a \377')"; cost 2000"#;
    let Some(project) = Project::with(script) else {
        return;
    };
    let command = "'sh app.sh; cat data/a* data/hidden data/inner/file'";
    project
        .run(&format!("diff {BYTES} --base second --same data {command}"))
        .exits(0);
    assert_eq!(sizes(&project, ["base", "head"]), [1009.0, 2009.0]);

    project.shell("git update-index --skip-worktree data/hidden; rm data/hidden");
    let paths = "--same data/hidden --same data/inner/file";
    project
        .run(&format!(
            "diff {BYTES} --base second {paths} 'sh app.sh; cat data/hidden data/inner/file'"
        ))
        .exits(0);
    assert_eq!(sizes(&project, ["base", "head"]), [1005.0, 2005.0]);
}

#[test]
fn a_path_that_cannot_be_meant_is_refused() {
    let script = "mkdir sub; touch sub/file; commit second; git mv app.sh main.sh; mv build.sh make.sh; echo : >> make.sh; cp /bin/true built";
    let Some(project) = Project::with(script) else {
        return;
    };
    for (arguments, message) in [
        ("--same nowhere true", "the work tree has no file there"),
        ("--same . true", "the whole repository"),
        ("--same .git/config true", "Git's own"),
        ("--own ../elsewhere true", "outside the repository"),
        ("--same cost --own ./cost true", "cost is under both"),
        (
            "--same sub --own {root}/sub/file true",
            "sub/file is under both",
        ),
        ("--allow worktree true", "Did you mean `work_tree`?"),
        ("'sh main.sh'", "--same main.sh"),
        ("'sh make.sh'", "--same make.sh"),
        ("./built", "have Git ignore it"),
    ] {
        project
            .run(&format!("diff {arguments}"))
            .exits(2)
            .says(message);
    }
}

#[test]
fn a_suite_has_its_last_revision_for_head_in_whatever_order_it_is_run() {
    let script =
        "mkdir sub; printf 1 > sub/input; commit second; printf 123 > sub/input; cost 2000";
    let Some(project) = Project::with(script) else {
        return;
    };
    let suite = r#"
        format = 1
        same = "input"
        tool = [{ id = "old", revision = "HEAD" }, { id = "new", revision = "WORKTREE" }]
        [[stage]]
        id = "s"
        [[stage.case]]
        id = "c"
        run.old = { shell = "cat input; cd ..; sh app.sh" }
        run.new = { shell = "cat input; cd ..; sh app.sh" }
    "#;
    project.0.write("sub/suite.toml", suite);
    project
        .run(&format!(
            "run sub/suite.toml --auto --tools new,old {BYTES}"
        ))
        .exits(0);
    assert_eq!(sizes(&project, ["old", "new"]), [1003.0, 2003.0]);
}
