//! The benchmarks of a Node project: those of Vitest, or else a script that is named like one.

use anyhow::{Context, Result};
use lazy_regex::{regex_find, regex_is_match};
use serde_json::Value;

use super::project::{Folder, FoundCase, Project};

const SETUP: &str = "uses: actions/setup-node@v4\nwith:\n  node-version: lts/*";

/// From this version on, Vitest's benchmarks are part of its report on the tests.
const VITEST_WITH_ONE_REPORT: u32 = 5;

/// The package manager, and the command by which a workflow installs the dependencies.
fn manager_of(folder: &Folder) -> (&'static str, &'static str) {
    if folder.has("pnpm-lock.yaml") {
        return (
            "pnpm",
            "npm install --global pnpm && pnpm install --frozen-lockfile",
        );
    }
    if folder.has("yarn.lock") {
        return ("yarn", "corepack enable && yarn install");
    }
    (
        "npm",
        if folder.has("package-lock.json") {
            "npm ci"
        } else {
            "npm install"
        },
    )
}

/// The major version of the Vitest that is installed, or else of the one that the project asks for.
fn version_of_vitest(folder: &Folder, package: &Value) -> Option<u32> {
    let installed: Value =
        serde_json::from_str(&folder.read("node_modules/vitest/package.json")).unwrap_or_default();
    let versions = [
        &installed["version"],
        &package["devDependencies"]["vitest"],
        &package["dependencies"]["vitest"],
    ];
    let version = versions.into_iter().find_map(Value::as_str)?;
    Some(
        regex_find!(r"[0-9]+", version)
            .and_then(|major| major.parse().ok())
            .unwrap_or(VITEST_WITH_ONE_REPORT),
    )
}

pub fn survey(folder: &Folder) -> Result<Option<Project>> {
    if !folder.has("package.json") {
        return Ok(None);
    }
    let text = folder.read("package.json");
    let package: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .context("cannot read package.json")?;
    let (manager, installation) = manager_of(folder);
    let has_script = |name: &&str| package["scripts"][*name].is_string();

    let mut cases = Vec::new();
    let has_benchmark_files = folder
        .files()
        .any(|file| regex_is_match!(r"\.bench(mark)?\.[cm]?[jt]sx?$", file));
    if let Some(version) = version_of_vitest(folder, &package).filter(|_| has_benchmark_files) {
        let output = if version < VITEST_WITH_ONE_REPORT {
            "--outputJson {results}"
        } else {
            "--reporter=json --outputFile={results}"
        };
        let run = format!("node_modules/.bin/vitest bench --run {output}");
        cases.push(FoundCase {
            id: "vitest".to_owned(),
            run,
            harness: Some("vitest"),
        });
    } else if let Some(script) = ["bench", "benchmark"].into_iter().find(has_script) {
        cases.push(FoundCase {
            id: script.to_owned(),
            run: format!("{manager} run {script}"),
            harness: None,
        });
    }

    Ok(Some(Project {
        kind: "Node",
        build: Vec::from_iter(has_script(&"build").then(|| format!("{manager} run build"))),
        cases,
        example: "node bench.js".to_owned(),
        workflow_steps: vec![SETUP.to_owned(), format!("run: {installation}")],
    }))
}
