//! The benchmarks of a project with a Makefile: its targets that are named like one.

use anyhow::Result;
use lazy_regex::regex;

use super::native;
use super::project::{Folder, FoundCase, Project};
use crate::model::quote;

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const ENDINGS_OF_SOURCES: [&str; 4] = ["c", "cc", "cpp", "cxx"];

pub fn survey(folder: &Folder) -> Result<Option<Project>> {
    let Some(makefile) = MAKEFILES.into_iter().find(|name| folder.has(name)) else {
        return Ok(None);
    };
    let text = folder.read(makefile);

    let mut project = Project {
        kind: "make",
        build: vec!["make".to_owned()],
        example: "./app input.txt".to_owned(),
        ..Project::default()
    };
    let mut runner = None;
    for rule in regex!(r"(?miR)^([\w./-]*bench[\w-]*) *:([^=\n][^\n]*)?$").captures_iter(&text) {
        let target = &rule[1];
        let needed = rule.get(2).map_or("", |needed| needed.as_str());
        let files = sources_of(folder, target, needed);
        if files.is_empty() || is_phony(&text, target) {
            runner = runner.or(["bench", "benchmark", "benchmarks"]
                .into_iter()
                .find(|name| *name == target));
        } else if project.cases.iter().all(|case| case.id != target) {
            // An older side may lack this benchmark, and must still build.
            project
                .build
                .push(format!("(test ! -e {} || make {target})", quote(&files[0])));
            let source: String = files.iter().map(|file| folder.read(file)).collect();
            project
                .cases
                .extend(native::case_of(target, &format!("./{target}"), &source));
        }
    }

    if let Some(target) = runner.filter(|_| project.cases.is_empty()) {
        project.cases.push(FoundCase {
            id: target.to_owned(),
            run: format!("make -s {target}"),
            harness: None,
        });
    }
    Ok(Some(project))
}

fn is_phony(makefile: &str, target: &str) -> bool {
    let mut lists = regex!(r"(?m)^\.PHONY *:((?:.*\\\r?\n)*.*)").captures_iter(makefile);
    lists.any(|list| list[1].split_whitespace().any(|name| name == target))
}

/// The sources that a target is made of, with any that has its name first. One that only runs something has none.
fn sources_of(folder: &Folder, target: &str, needed: &str) -> Vec<String> {
    let stems = needed
        .split_whitespace()
        .filter_map(|file| file.rsplit_once('.'))
        .map(|(stem, _)| stem);
    let files_of = |stem: &str| ENDINGS_OF_SOURCES.map(|ending| format!("{stem}.{ending}"));
    let files = [target].into_iter().chain(stems).flat_map(files_of);
    files.filter(|file| folder.has(file)).collect()
}
