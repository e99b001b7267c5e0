//! The benchmarks of a project with a Makefile: its targets that are named like one.

use anyhow::Result;
use lazy_regex::regex;

use super::native;
use super::project::{Folder, FoundCase, Project};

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
        let source = source_of(folder, target, needed);
        if source.is_empty() {
            runner = runner.or(["bench", "benchmark", "benchmarks"]
                .into_iter()
                .find(|name| *name == target));
        } else if project.cases.iter().all(|case| case.id != target) {
            project.build.push(format!("make {target}"));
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

/// The text of the sources that a target is made of. It is empty for one that only runs something.
fn source_of(folder: &Folder, target: &str, needed: &str) -> String {
    let stems = needed
        .split_whitespace()
        .filter_map(|file| file.rsplit_once('.'))
        .map(|(stem, _)| stem);
    let mut source = String::new();
    for stem in stems.chain([target]) {
        for ending in ENDINGS_OF_SOURCES {
            source += &folder.read(format!("{stem}.{ending}"));
        }
    }
    source
}
