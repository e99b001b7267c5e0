//! The benchmarks of a Python project: the tests that take the fixture of pytest-benchmark.

use anyhow::Result;
use lazy_regex::regex_is_match;

use super::project::{Folder, FoundCase, Project};
use crate::model::quote;

const SETTINGS_FILES: [&str; 5] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "pytest.ini",
    "tox.ini",
];
const SHORT: &str = "--benchmark-only --benchmark-enable --benchmark-max-time=0.02 --benchmark-min-rounds=3 --benchmark-json={results}";
const SETUP: &str = "uses: actions/setup-python@v5\nwith:\n  python-version: \"3.x\"";

/// How the project's own Python is started, and how a workflow installs what that needs.
fn python_of(folder: &Folder) -> (&'static str, String) {
    if folder.has("uv.lock") {
        return (
            "uv run python",
            "pipx install uv && uv sync --all-groups".to_owned(),
        );
    }
    if folder.has("poetry.lock") {
        return (
            "poetry run python",
            "pipx install poetry && poetry install".to_owned(),
        );
    }

    let mut wanted = "pytest pytest-benchmark".to_owned();
    if folder.has("pyproject.toml") || folder.has("setup.py") {
        wanted += " -e .";
    }
    if folder.has("requirements.txt") {
        wanted += " -r requirements.txt";
    }
    if folder.has(".venv/bin/python") {
        return (
            ".venv/bin/python",
            format!("python3 -m venv .venv && .venv/bin/pip install {wanted}"),
        );
    }
    (
        if cfg!(windows) { "python" } else { "python3" },
        format!("pip install {wanted}"),
    )
}

pub fn survey(folder: &Folder) -> Result<Option<Project>> {
    if !SETTINGS_FILES.iter().any(|file| folder.has(file)) && !folder.has("requirements.txt") {
        return Ok(None);
    }

    let has_benchmark = |file: &&str| {
        file.ends_with(".py")
            && regex_is_match!(
                r"def test\w*\([^)]*(?-u:\b)benchmark(?-u:\b)",
                &folder.read(file)
            )
    };
    let (python, installation) = python_of(folder);
    // A count of coverage would be timed too.
    let counts_coverage = SETTINGS_FILES
        .iter()
        .any(|file| folder.read(file).contains("--cov"));
    let without_coverage = if counts_coverage { " -o addopts=" } else { "" };

    // With one command for all, a side that lacks a file could run none of them.
    let case_of = |file: &str| FoundCase {
        id: file.trim_end_matches(".py").to_owned(),
        run: format!(
            "{python} -m pytest -q -p no:cacheprovider{without_coverage} {} {SHORT}",
            quote(file)
        ),
        harness: Some("pytest-benchmark"),
    };
    let cases = folder.files().filter(has_benchmark).map(case_of).collect();

    Ok(Some(Project {
        kind: "Python",
        build: Vec::new(),
        cases,
        example: format!("{python} bench.py"),
        workflow_steps: vec![SETUP.to_owned(), format!("run: {installation}")],
    }))
}
