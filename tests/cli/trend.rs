//! Many bundles over time: their rows, their chart, and the files for Otava and Bencher.
#![cfg(unix)]

use std::process::Command;

use crate::manual::{blocks, files};
use crate::revisions::Project;
use crate::support::{finish, has_programs};

/// A bundle for each night, at a commit and on a day of its own. From the night `step` on, the cost is higher.
fn nights(count: usize, step: usize) -> Option<(Project, String)> {
    let project = Project::with("")?;
    let mut bundles = String::new();
    for night in 1..=count {
        let cost = if night < step { 1000 } else { 1200 } + night % 3;
        project.shell(&format!("cost {cost}; commit n{night}"));
        let bundle = format!("../nights/{night:02}");
        project
            .0
            .run(&format!(
                "time -r 8 --metric output_bytes,wall -n app --bundle {bundle} 'sh app.sh'"
            ))
            .exits(0);
        let journal = project.0.read(&format!("{bundle}/events.jsonl"));
        let day = &journal[journal.find(r#""time":""#).unwrap() + 8..][..10];
        project.0.write(
            &format!("{bundle}/events.jsonl"),
            &journal.replace(day, &format!("2026-03-{night:02}")),
        );
        bundles += &format!(" {bundle}");
    }
    Some((project, bundles))
}

#[test]
fn each_bundle_has_a_row_with_its_date_and_commit() {
    let Some((project, bundles)) = nights(5, 4) else {
        return;
    };
    let ran = project
        .0
        .run(&format!(
            "compare {bundles} --out ../charts --export-bmf ../bmf.json"
        ))
        .exits(0);
    let commit = project.shell("git rev-parse --short=7 n4");
    let is_its_row = |line: &str| {
        ["nights/04", "2026-03-04", &commit, "+20.0%"]
            .iter()
            .all(|it| line.contains(it))
    };
    assert!(ran.stdout.lines().any(is_its_row), "{}", ran.stdout);
    assert!(project.0.read("../charts/trend.svg").contains("03-05"));
    let latest = &project.0.json("../bmf.json")["time / commands / app"];
    assert_eq!(latest["output_bytes"]["value"], 1202.0);
    assert!(latest["latency"]["lower_value"].as_f64().unwrap() > 1e4);
    project
        .0
        .run("time --harness bmf -r 1 'cat ../bmf.json'")
        .exits(0)
        .says("latency");
    let first = project
        .0
        .run("compare ../nights/01 --export-csv -")
        .exits(0)
        .stdout;
    assert!(
        first.starts_with("time,commit,bundle,time / commands / app / output_bytes,")
            && first.lines().count() == 2
    );
}

#[test]
fn a_run_of_another_command_has_no_figure_in_the_trend() {
    let Some((project, bundles)) = nights(2, 9) else {
        return;
    };
    project
        .0
        .run("time -r 1 --metric output_bytes -n app --bundle ../other 'sh ./app.sh'")
        .exits(0);
    project
        .0
        .run(&format!(
            "compare {bundles} ../other --export-csv ../trend.csv"
        ))
        .exits(0)
        .says("none");
    assert!(
        project
            .0
            .read("../trend.csv")
            .lines()
            .nth(1)
            .unwrap()
            .contains("nights/01,,")
    );
}

fn recipes(language: &str) -> Vec<String> {
    blocks(&files("docs/ci.md", "md")[0].1, language).collect()
}

#[test]
fn otava_finds_the_night_of_the_change_with_the_recipe_of_the_manual() {
    let Some((project, bundles)) = nights(16, 9).filter(|_| has_programs(&["otava"])) else {
        return;
    };
    project
        .0
        .run(&format!("compare {bundles} --export-csv trend.csv"))
        .exits(0);
    project.0.write(
        "otava.yaml",
        &recipes("yaml")[1].replace("/ wall", "/ output_bytes"),
    );
    let mut otava = Command::new("otava");
    otava.args([
        "analyze",
        "nightly",
        "--config-file",
        "otava.yaml",
        "--output",
        "json",
    ]);
    let found: serde_json::Value = serde_json::from_str(
        &finish(otava.current_dir(project.0.path("")))
            .exits(0)
            .stdout,
    )
    .unwrap();
    let changes = found["nightly"].as_array().unwrap();
    assert_eq!(
        (changes.len(), &changes[0]["attributes"]["commit"]),
        (1, &project.shell("git rev-parse n9").into()),
        "{found}"
    );
}

#[test]
fn the_workflow_of_the_manual_passes_actionlint_and_its_step_gates_a_branch() {
    let script = r#"printf 'all:\n\tinstall app.sh app\n' > Makefile; touch input.txt; commit made
        git update-ref refs/remotes/origin/main HEAD; echo 'sleep 0.1' >> app.sh; commit slower"#;
    let Some(project) = Project::with(script).filter(|_| has_programs(&["actionlint", "make"]))
    else {
        return;
    };
    let workflow = &recipes("yaml")[0];
    project.0.write("../workflow.yml", workflow);
    finish(Command::new("actionlint").arg(project.0.path("../workflow.yml"))).exits(0);
    let mut step = Command::new("sh");
    step.args([
        "-ec",
        &workflow[workflow.find("benchgate diff").unwrap()..]
            .replace("benchgate", crate::support::BENCHGATE),
    ]);
    step.envs(project.0.variables())
        .env("GITHUB_BASE_REF", "main")
        .env("GITHUB_STEP_SUMMARY", "../summary");
    finish(step.current_dir(project.0.path(""))).exits(4);
    assert!(
        project
            .0
            .read("../summary")
            .starts_with("### ✗ Worse by more than 5%")
    );
}
