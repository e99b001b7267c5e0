//! Holds the source to what docs/architecture.md says of its imports.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

use crate::manual::files;

type Imports = BTreeMap<String, BTreeSet<String>>;

/// Each file of a folder of `src`, as the parts of its path inside that folder, with its code less its tests.
fn sources(folder: &str) -> Vec<(Vec<String>, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("src")
        .join(folder);
    let source = |(path, text): (std::path::PathBuf, String)| {
        let inner = path.strip_prefix(&root).unwrap().with_extension("");
        let parts = Vec::from_iter(inner.iter().map(|part| part.to_str().unwrap().to_owned()));
        (
            parts,
            text.split("#[cfg(test)]\nmod tests {")
                .next()
                .unwrap()
                .to_owned(),
        )
    };
    let all = files(&format!("src/{folder}"), "rs")
        .into_iter()
        .map(source);
    all.filter(|(parts, _)| {
        !parts
            .iter()
            .any(|part| part == "tests" || part == "sample_run")
    })
    .collect()
}

/// The names that follow this start of a path, alone or in braces.
fn names_after(start: &str, code: &str) -> BTreeSet<String> {
    let path = Regex::new(&format!(r"(?:^|[^:\w]){start}::(\w+|\{{[^}}]*\}})")).unwrap();
    let lists = path.captures_iter(code).map(|found| found[1].to_owned());
    let names = |list: String| {
        Vec::from_iter(
            list.split([',', '{', '}'])
                .map(|name| name.trim().to_owned()),
        )
    };
    lists
        .flat_map(names)
        .filter(|name| !name.is_empty())
        .collect()
}

/// Those that are in a circle, or lead to one.
fn in_circles(mut imports: Imports) -> Imports {
    while let Some(leaf) = imports.keys().find(|name| {
        imports[*name]
            .iter()
            .all(|used| !imports.contains_key(used))
    }) {
        imports.remove(&leaf.clone());
    }
    imports
}

#[test]
fn each_folder_uses_just_what_the_table_says() {
    let row = Regex::new(r"(?m)^\| `(\w+)` \|[^|]*\|([^|]*)\|\r?$").unwrap();
    let uses =
        |text: &str| BTreeSet::from_iter(text.split('`').skip(1).step_by(2).map(str::to_owned));
    let rows = row.captures_iter(include_str!("../../docs/architecture.md"));
    let table = Imports::from_iter(rows.map(|row| (row[1].to_owned(), uses(&row[2]))));
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src"))
        .unwrap()
        .flatten();
    let folders = entries
        .filter(|entry| entry.path().is_dir())
        .map(|entry| entry.file_name().into_string().unwrap());
    let imports_of = |folder: String| {
        let used = sources(&folder)
            .into_iter()
            .flat_map(|(_, code)| names_after("crate", &code));
        (
            folder.clone(),
            used.filter(|name| *name != folder).collect(),
        )
    };
    let mut found = Imports::from_iter(folders.map(imports_of));
    assert_eq!(in_circles(found.clone()), Imports::new());
    found.get_mut("cli").unwrap().clear();
    assert_eq!(found, table);
}

#[test]
fn the_parts_of_these_folders_import_each_other_in_no_circle() {
    for folder in [
        "model",
        "analysis",
        "display",
        "report",
        "stages",
        "stages/planning",
        "suite",
        "cli",
        "cli/time",
    ] {
        let mut imports = Imports::new();
        for (parts, code) in sources(folder)
            .into_iter()
            .filter(|(parts, _)| parts[0] != "mod")
        {
            let mut used = names_after(&format!("crate::{}", folder.replace('/', "::")), &code);
            let depth = parts.iter().filter(|part| *part != "mod").count();
            used.extend(names_after(&vec!["super"; depth].join("::"), &code));
            imports
                .entry(parts[0].clone())
                .or_default()
                .extend(used.into_iter().filter(|name| *name != parts[0]));
        }
        assert!(
            imports
                .values()
                .any(|used| used.iter().any(|name| imports.contains_key(name))),
            "{folder}"
        );
        assert_eq!(in_circles(imports), Imports::new(), "{folder}");
    }
}
