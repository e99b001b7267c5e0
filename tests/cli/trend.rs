//! Many bundles over time: their rows, their chart, and the files for Otava and Bencher.
#![cfg(unix)]

use std::process::Command;

use crate::manual::{blocks, files};
use crate::revisions::Project;
use crate::support::{Sandbox, finish, has_programs};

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
    let table = project.0.read("../trend.csv");
    assert!(
        table
            .lines()
            .nth(1)
            .unwrap()
            .ends_with(",time / commands / app / output_bytes"),
        "{table}"
    );
}

#[test]
fn the_one_result_of_many_that_moved_leads_with_a_line_that_finds_its_commit() {
    let results = r#"for n in $(seq 25 49); do echo "<r$n> $((n == 47 ? $(cat cost) : 1000)) ns"; done; [ -e gone ] || echo "rare 5 ns""#;
    let Some(project) = Project::with(&format!("echo '{results}' > results.sh")) else {
        return;
    };
    let suite = "format = 1\n[[case]]\nid = 'many'\nrun = 'sh results.sh'\nharness = '(?<name>\\S+) (?<value>\\d+) (?<unit>ns)'";
    project.0.write("benchgate.toml", suite);
    for (night, work) in (1..).zip([
        "",
        "touch gone;",
        "rm gone; commits 1 2; cost 2000; commit slow;",
        "",
    ]) {
        project.shell(&format!("{work} commit n{night}"));
        project
            .0
            .run(&format!("run --auto -r 8 --bundle ../nights/{night}"))
            .exits(0);
    }

    let line = "compare ../nights/1 ../nights/2 ../nights/3 ../nights/4 --out ../page --export-csv ../trend.csv";
    let printed = project.0.run(line).exits(0).stdout;
    let lines: Vec<&str> = printed.lines().collect();
    let [good, bad] =
        ["n2", "n3"].map(|tag| project.shell(&format!("git rev-parse --short=7 {tag}")));
    assert!(
        lines[1].contains("<r47> (time) is worse: +100"),
        "{printed}"
    );
    assert!(
        lines[2].contains(&format!("nights/3), between {good} and {bad}")),
        "{printed}"
    );
    let search = project
        .0
        .run(lines[3].trim().strip_prefix("benchgate ").unwrap())
        .exits(0);
    assert!(
        search
            .stdout
            .trim_end()
            .ends_with(&project.shell("git rev-parse slow"))
    );

    let page = project.0.read("../page/index.html");
    assert_eq!(page.matches("<svg").count(), 27);
    assert!(
        page.find("&lt;r47&gt;") < page.find("&lt;r25&gt;")
            && !page.contains("<r47>")
            && !page.contains("<script")
    );
    let table = project.0.read("../trend.csv");
    assert!(
        !table.contains(",,") && table.lines().nth(2).unwrap().ends_with("rare / time"),
        "{table}"
    );

    project.0.run(line).exits(0);
    project.0.write("../page/index.html", "mine");
    project.0.run(line).exits(2).says("index.html");
}

#[test]
fn two_exports_of_hyperfine_compare() {
    let sandbox = Sandbox::new();
    for (name, seconds) in [("before.json", 8.0), ("after.json", 10.0)] {
        let export =
            serde_json::json!({"results": [{"command": "app", "times": vec![seconds; 20]}]});
        sandbox.write(name, &export.to_string());
    }
    sandbox
        .run("compare before.json after.json")
        .exits(0)
        .says("is worse: +25.0%");
    sandbox
        .run("compare before.json after.json --max-slowdown 5%")
        .exits(2)
        .says("--baseline");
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
        &recipes("yaml")[0].replace(
            "cases / parse / head / wall",
            "time / commands / app / output_bytes",
        ),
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
