//! The benchmarks of a Go module: a case for each package that has any.

use anyhow::Result;
use indexmap::IndexSet;
use lazy_regex::regex_is_match;

use super::project::{Folder, FoundCase, Project, split_path};
use crate::model::quote;

const SETUP: &str = "uses: actions/setup-go@v5\nwith:\n  go-version: stable";

pub fn survey(folder: &Folder) -> Result<Option<Project>> {
    if !folder.has("go.mod") {
        return Ok(None);
    }

    let inner_modules: Vec<&str> = folder
        .files()
        .filter_map(|file| file.strip_suffix("go.mod"))
        .filter(|module| module.ends_with('/'))
        .collect();
    let has_benchmark = |file: &&str| {
        let is_of_module = !file.starts_with('_')
            && !file.contains("/_")
            && !inner_modules.iter().any(|module| file.starts_with(module));
        file.ends_with("_test.go")
            && is_of_module
            && regex_is_match!(r"(?m)^func Benchmark\w*\(", &folder.read(file))
    };
    let packages: IndexSet<&str> = folder
        .files()
        .filter(has_benchmark)
        .map(|file| split_path(file).0.trim_end_matches('/'))
        .collect();

    let case_of = |package: &str| {
        let (id, path) = match package {
            "" => ("root", ".".to_owned()),
            _ => (package, quote(&format!("./{package}"))),
        };
        let run = format!("go test -vet=off -run ^$ -bench . -benchtime 20ms {path}");
        FoundCase {
            id: id.to_owned(),
            run,
            harness: Some("go"),
        }
    };
    let cases: Vec<FoundCase> = packages.into_iter().map(case_of).collect();

    // `go test` builds what it runs.
    let build = if cases.is_empty() {
        vec!["go build -o app .".to_owned()]
    } else {
        Vec::new()
    };
    Ok(Some(Project {
        kind: "Go",
        build,
        cases,
        example: "./app input.txt".to_owned(),
        workflow_steps: vec![SETUP.to_owned()],
    }))
}
