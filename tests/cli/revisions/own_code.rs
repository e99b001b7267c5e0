//! A command's path into the work tree means the side's own program or script.

use super::Project;
use super::same::{BYTES, sizes};
use crate::support::finish;

/// `print` has its cost in its own text, and `bench.sh` finds it beside itself.
const SCRIPT: &str = r#"
printf '#!/bin/sh\nhead -c 1000 /dev/zero\n' > print; chmod +x print; commit second
sed s/1000/2000/ print > new; cat new > print; rm new
echo 'sh "$(dirname "$0")/print"' > bench.sh; printf 123 > ../input; mkdir data; echo data >> .gitignore; cp ../input data/"#;

#[test]
fn each_side_runs_its_own_code_wherever_a_command_names_it() {
    let Some(project) = Project::with(SCRIPT) else {
        return;
    };
    for (arguments, extra) in [
        ("{root}/print", 0.0),
        ("'sh {root}/bench.sh'", 0.0),
        ("'env A=1 timeout 60 {root}/print'", 0.0),
        ("'sh < {root}/print'", 0.0),
        ("'cd {root} && ./print && cat data/input'", 3.0),
        (r#"'sh -c "{root}/print"; cat {root}/data/input'"#, 3.0),
        (r#"--env DIR={root} -S sh '"$DIR/print"'"#, 0.0),
        ("'PATH={root}:$PATH env print'", 0.0),
        ("--build '{root}/print > made' --own made 'cat made'", 0.0),
        (
            "--prepare 'sh {root}/bench.sh > made' --own made 'cat made'",
            0.0,
        ),
    ] {
        project
            .run(&format!("diff {BYTES} --allow work_tree {arguments}"))
            .exits(0);
        assert_eq!(
            sizes(&project, ["base", "head"]),
            [1000.0 + extra, 2000.0 + extra],
            "{arguments}"
        );
    }
}

#[test]
fn the_operators_pwd_is_one_word_and_means_the_copy_even_by_way_of_a_link() {
    let Some(project) = Project::with(&format!(
        "{SCRIPT}; ln -s \"$PWD\" \"../it's a; link\"; mkdir '../my temp'"
    )) else {
        return;
    };
    let link = project.0.root().join("it's a; link");
    for command in ["PWD/print", "sh PWD/bench.sh", "env A=1 PWD/print | cat"] {
        project.shell("rm -rf b");
        let mut diff = project.0.command(&format!("diff {BYTES}"));
        diff.arg(command.replace("PWD", link.to_str().unwrap()));
        diff.env("PWD", &link)
            .env("TMPDIR", project.0.root().join("my temp"));
        finish(&mut diff).exits(0);
        assert_eq!(
            sizes(&project, ["base", "head"]),
            [1000.0, 2000.0],
            "{command}"
        );
    }
}

#[test]
fn an_ignored_program_is_the_copys_only_if_the_build_makes_it() {
    let Some(project) = Project::with(&format!(
        "{SCRIPT}; echo 'sh print; printf 1' > app; chmod +x app"
    )) else {
        return;
    };
    for (build, extra) in [
        ("", 1.0),
        ("--build true", 1.0),
        ("--build 'install print app'", 0.0),
    ] {
        project
            .run(&format!(
                "diff {BYTES} --allow work_tree {build} -S sh {{root}}/app"
            ))
            .exits(0);
        assert_eq!(
            sizes(&project, ["base", "head"]),
            [1000.0 + extra, 2000.0 + extra],
            "{build}"
        );
    }
    project
        .run(&format!(
            "diff {BYTES} --allow work_tree --build '{{root}}/app > made' --own made 'cat made'"
        ))
        .exits(0);
    assert_eq!(sizes(&project, ["base", "head"]), [1001.0, 2001.0]);
}

#[test]
fn a_service_is_each_sides_own() {
    let Some(project) = Project::with(SCRIPT) else {
        return;
    };
    let suite = r#"
        format = 1
        own = "served"
        [[tool]]
        id = "old"
        revision = "HEAD"
        service = { start = { shell = '"$BG_ROOT/print" > part; mv part served; exec sleep 60' }, ready = "test -e served", stop = "rm served" }
        [[tool]]
        id = "new"
        revision = "WORKTREE"
        service = { start = { shell = '"$BG_ROOT/print" > part; mv part served; exec sleep 60' }, ready = "test -e served", stop = "rm served" }
        [[stage]]
        id = "s"
        case = { id = "c", run = { old = "cat served", new = "cat served" } }
    "#;
    project.0.write("benchgate.toml", suite);
    project.run(&format!("run --auto {BYTES}")).exits(0);
    assert_eq!(sizes(&project, ["old", "new"]), [1000.0, 2000.0]);
}
