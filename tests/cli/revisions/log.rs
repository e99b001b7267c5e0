//! `log`.

use super::{APP, Project};
use crate::watch::Results;

/// The subjects of the steps that have this verdict.
fn steps(project: &Project, verdict: &str) -> Vec<String> {
    let results = Results::of(&project.0);
    let cells = results
        .cells()
        .iter()
        .filter(|cell| cell["step"]["verdict"] == verdict);
    cells
        .map(|cell| cell["revision"]["subject"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn the_commit_that_ends_a_stretch_of_skipped_work_is_not_blamed_alone() {
    let script =
        "cost 10; commit skips; commit hidden; cost 3000; commit mends; cost 4000; commit later";
    let Some(project) = Project::with(script) else {
        return;
    };
    let ran = project.run(&format!("log first..main {APP}")).exits(0);
    assert_eq!(
        ran.stdout.matches("after a dip").count(),
        1,
        "{}",
        ran.stdout
    );

    let [first, mends] = ["first", "mends"].map(|name| project.hash(name));
    ran.says(&format!(
        "diff --base {} --head {}",
        &first[..12],
        &mends[..12]
    ));
}

#[test]
fn each_revision_is_set_against_the_first_and_the_steps_are_marked() {
    let script = "commits 1 2; cost 1200; commit up; commit c3; cost 900; commit down
        git commit -q --allow-empty -m \"$(printf '<b>|\\033[2J')\"";
    let Some(project) = Project::with(script) else {
        return;
    };
    let ran = project
        .run(&format!(
            "log first..main --export-markdown ../comment.md {APP}"
        ))
        .exits(0);
    let line = |subject: &str| {
        ran.stdout
            .lines()
            .find(|line| line.contains(&format!("  {subject}  ")))
            .unwrap()
    };
    assert!(
        line("up").ends_with("+20.0%")
            && line("down").ends_with("1.33× fewer output bytes")
            && line("c3").ends_with(']')
    );
    assert_eq!(
        [steps(&project, "slower"), steps(&project, "faster")],
        [["up"], ["down"]]
    );
    assert_eq!(project.builds().len(), 7);
    let chart = project.0.read("b/charts/history.svg");
    assert!(chart.contains(" down") && !chart.contains("<b>") && !ran.stdout.contains('\x1b'));
    let comment = project.0.read("../comment.md");
    assert!(comment.contains("| `up` | +20.0%"), "{comment}");
    crate::terminal::Terminal::open(&project.0, "replay b")
        .wait_for("HISTORY")
        .wait_for("+20.0%")
        .send("q")
        .exits(0);
}

#[test]
fn a_long_range_is_thinned_and_goes_on_without_a_commit_that_does_not_build() {
    let script = "touch broken; commit start; rm broken; commits 1 20; cost 2000; commits 21 38";
    let Some(project) = Project::with(script) else {
        return;
    };
    project
        .run(&format!("log start.. -r 14 {APP}"))
        .exits(1)
        .says("build failed");
    let expected = Vec::from_iter(
        ["start".to_owned()]
            .into_iter()
            .chain((1..20).map(|it| format!("c{}", 2 * it))),
    );
    assert_eq!(
        (project.builds(), steps(&project, "slower")),
        (expected, vec!["c22".to_owned()])
    );
    project
        .run(&format!("log main..first {APP}"))
        .exits(2)
        .says("wrong order");
    project
        .run(&format!("log first {APP}"))
        .exits(2)
        .says("no commit before it");
}

#[test]
fn a_revision_that_lacks_the_command_costs_only_its_own_row() {
    let Some(project) = Project::with("install app.sh run; commit c1; cost 2000; commit c2") else {
        return;
    };
    project
        .run("log main --metric output_bytes --own run --bundle b ./run")
        .exits(1)
        .says("ERROR");
    assert_eq!(steps(&project, "slower"), ["c2"]);
}
