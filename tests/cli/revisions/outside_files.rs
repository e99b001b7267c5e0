//! Files outside the copies that both sides use, and that may hide a change.
#![cfg(target_os = "linux")]

use super::Project;
use crate::support::has_programs;

const DIFF: &str = "diff --base HEAD --metric output_bytes --bundle b -r 8 --max-slowdown 50% --export-markdown ../comment.md";

const PROGRAM: &str = r#"mkdir ../old ../old/bin
printf '#include <stdio.h>\nint main(void) { printf("%%*d", 10, 0); }\n' > main.c"#;

fn codes(project: &Project) -> Vec<String> {
    let results = project.0.json("b/benchmarks.json");
    let findings = results["comparisons"][0]["findings"]
        .as_array()
        .unwrap()
        .iter();
    findings
        .map(|finding| finding["code"].as_str().unwrap().to_owned())
        .collect()
}

/// What a pull request shows before anything is unfolded.
fn top_of_comment(project: &Project) -> String {
    let comment = project.0.read("../comment.md");
    comment.split("<details>").next().unwrap().to_owned()
}

/// A project whose script has made `run.sh` and something outside, and whose sources have changed since.
fn with_older_product(script: &str) -> Option<Project> {
    let edit = "sed -i 's/ 10/ 30/' *.c";
    has_programs(&["cc"])
        .then(|| Project::with(&format!("{PROGRAM}\n{script}\ncommit second; {edit}")))?
}

#[test]
fn what_was_made_earlier_from_a_changed_source_casts_a_doubt() {
    let messages = r#"printf 'const char *words[] = {"the table has no room for a row", "a row is wider than its table", "the header was read twice"};' >> main.c"#;
    let ways = [
        r#"echo "[ -x $PWD/../old/kept ] || cc -s main.c -o $PWD/../old/kept; $PWD/../old/kept" > run.sh; sh run.sh"#.to_owned(),
        "mv main.c rows.c; cc -s rows.c -o ../old/bin/rows; echo $PWD/../old/bin/rows > run.sh".to_owned(),
        "cc -s main.c -o ../old/bin/work; echo $PWD/../old/bin/work > run.sh".to_owned(),
        "cc -g main.c -o ../old/bin/other; echo $PWD/../old/bin/other > run.sh".to_owned(),
        "mkdir ../old/work; cc main.c -o ../old/work/7f3a; echo $PWD/../old/work/7f3a > run.sh".to_owned(),
        format!("{messages}; cc -s main.c -o ../old/bin/other; echo $PWD/../old/bin/other > run.sh"),
        format!("{messages}; cat main.c app.sh > ../old/bundle; echo cat $PWD/../old/bundle > run.sh"),
    ];
    for way in ways {
        let Some(project) = with_older_product(&way) else {
            return;
        };
        let ran = project.run(&format!("{DIFF} 'sh run.sh'"));
        assert!(
            ran.said().contains("made before this run from"),
            "{way}\n{}",
            ran.stdout
        );
        ran.exits(1).says("work_tree");

        project.shell("git checkout -q .; echo words > README");
        project.run(&format!("{DIFF} 'sh run.sh'")).exits(0);
        assert_eq!(codes(&project), ["not_reached"], "{way}");
    }
}

#[test]
fn a_program_of_unknown_origin_leaves_the_verdict_to_the_rounds() {
    let script = "cc -s main.c -o ../old/bin/other; echo $PWD/../old/bin/other > run.sh";
    let Some(project) = with_older_product(script) else {
        return;
    };
    let ran = project.run(&format!("{DIFF} 'sh run.sh'")).exits(0);
    assert_eq!(codes(&project), ["unexplained_file"]);
    assert!(ran.said().contains("old/bin/other"), "{}", ran.stdout);
    assert!(top_of_comment(&project).contains("old/bin/other"));
}

#[test]
fn the_tools_of_others_cast_no_doubt() {
    let script = r#"mkdir -p ../old/lib; cp /bin/sh ../old/bin/dash; echo 'width = 10' > ../old/settings
        echo 'int sorted = 10;' > sort.c; echo "$PWD/../old/bin/dash -c 'sort $PWD/../old/settings'" > run.sh"#;
    let Some(project) = with_older_product(script) else {
        return;
    };
    project.run(&format!("{DIFF} 'sh run.sh'")).exits(0);
    assert_eq!(codes(&project), ["not_reached"]);

    // It has a `main.c` of its own.
    project.shell(
        "cd ../old; echo 'int main(void) { return 0; }' > main.c; cc -g main.c -o bin/tool; cd ../work
        git stash -q; echo \"$PWD/../old/bin/tool; echo\" > run.sh; commit third; git stash pop -q",
    );
    project.run(&format!("{DIFF} 'sh run.sh'")).exits(0);
}

#[test]
fn an_edited_input_that_both_sides_read_from_the_work_tree_is_named() {
    let script = "printf 'cat \"$@\"' > run.sh; mkdir cases; seq 10 | tee cases/same > cases/rows; commit second; seq 99 > cases/rows";
    let Some(project) = Project::with(script) else {
        return;
    };
    let words = "both sides read the work tree's cases/rows, which the change has edited";
    for command in [
        "'sh run.sh {root}/cases/rows'",
        "--input cases/rows 'sh run.sh -'",
        "-S 'sh run.sh {root}/cases/*'",
        "--setup 'cp {root}/cases/rows taken' 'sh run.sh taken'",
    ] {
        let ran = project.run(&format!("{DIFF} {command}")).exits(0);
        assert!(ran.said().contains(words), "{command}\n{}", ran.stdout);
        assert!(
            top_of_comment(&project).contains("which the change has edited"),
            "{command}"
        );
        assert!(
            codes(&project).contains(&"edited_input".to_owned()),
            "{command}"
        );
    }

    for command in [
        "'sh run.sh {root}/cases/same'",
        "--same cases 'sh run.sh {root}/cases/rows cost'",
    ] {
        project.shell("echo words > README");
        project.run(&format!("{DIFF} {command}")).exits(0);
        assert_eq!(codes(&project), ["not_reached"], "{command}");
    }
    project
        .run(&format!("{DIFF} -S 'sh run.sh < cases/rows'"))
        .exits(4);
}
