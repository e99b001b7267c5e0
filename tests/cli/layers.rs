//! Holds the source to what docs/architecture.md says of its imports.
//!
//! A name counts where it is defined, so a re-export hides nothing. The code of every system is
//! read, and that of tests is not.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Peekable;
use std::path::Path;

use regex::Regex;

use crate::manual::files;

/// For each part, the other parts that it uses.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// The names in a path, such as those of `host::undo`. The crate's root has none.
type Names = Vec<String>;

/// One path in the code, and the name that it gets if it is imported.
struct Mention {
    path: Names,
    name: String,
}

/// What one file says of names.
struct Module {
    defined: BTreeSet<String>,
    /// The names that a `*` takes from it, with a `*` if it passes on all of another's.
    exported: BTreeSet<String>,
    /// The paths of its `use` statements.
    imports: Vec<Mention>,
    /// Every path that it has, those of `use` statements included.
    mentions: Vec<Mention>,
}

impl Module {
    /// Whether this rest of a path may follow a `*` that stands for the module's names.
    fn may_export(&self, rest: &[String]) -> bool {
        let is_exported = |name: &String| self.exported.contains(name);
        self.exported.contains("*") || rest.first().is_none_or(is_exported)
    }
}

/// The modules of `src`, by their paths.
struct Source(BTreeMap<Names, Module>);

/// Reads the rest of a path that starts with these names, and each branch if it has braces.
fn read_path<'a>(
    mut path: Names,
    tokens: &mut Peekable<impl Iterator<Item = &'a str>>,
    mentions: &mut Vec<Mention>,
) {
    while let Some(token) = tokens.next() {
        if token == "{" {
            while tokens.next_if_eq(&"}").is_none() {
                read_path(path.clone(), tokens, mentions);
                tokens.next_if_eq(&",");
            }
            return;
        }
        if token != "self" || path.is_empty() {
            path.push(token.to_owned());
        }
        if tokens.next_if_eq(&"::").is_none() {
            break;
        }
    }
    let name = match tokens.next_if_eq(&"as") {
        Some(_) => tokens.next().unwrap().to_owned(),
        None => path.last().unwrap().clone(),
    };
    mentions.push(Mention { path, name });
}

/// The patterns by which a file is read.
struct Syntax {
    tests: Regex,
    comment: Regex,
    definition: Regex,
    import: Regex,
    export: Regex,
    path: Regex,
    token: Regex,
}

impl Syntax {
    fn new() -> Self {
        let pattern = |text| Regex::new(text).unwrap();
        Self {
            tests: pattern(r"#\[cfg\((all\()?test\b.*\nmod tests \{"),
            comment: pattern(r"(?m)^ *//.*"),
            definition: pattern(
                r"(?m)^(pub\S* )?(?:(?:struct|enum|trait|type|const|static|fn|unsafe) )+(\w+)",
            ),
            import: pattern(r"(?m)^(?:pub\S* )?use ([^;]+);"),
            export: pattern(r"(?m)^pub\S* use ([^;]+);"),
            path: pattern(r"\b((?:crate|super|self)(?:::\w+)*(?:::\{[^;]+)?)"),
            token: pattern(r"::|\w+|\S"),
        }
    }

    /// The paths that start wherever the first group of this pattern does.
    fn mentions(&self, start: &Regex, code: &str) -> Vec<Mention> {
        let mut mentions = Vec::new();
        for found in start.captures_iter(code) {
            let tokens = self.token.find_iter(&found[1]).map(|token| token.as_str());
            read_path(Names::new(), &mut tokens.peekable(), &mut mentions);
        }
        mentions
    }

    fn module(&self, text: &str) -> Module {
        let without_tests = self.tests.split(text).next().unwrap();
        let code = self.comment.replace_all(without_tests, "");

        let mut defined = BTreeSet::new();
        let mut exported = BTreeSet::new();
        for definition in self.definition.captures_iter(&code) {
            defined.insert(definition[2].to_owned());
            if definition.get(1).is_some() {
                exported.insert(definition[2].to_owned());
            }
        }
        for export in self.mentions(&self.export, &code) {
            exported.insert(export.name);
        }
        let mut mentions = self.mentions(&self.import, &code);
        mentions.extend(self.mentions(&self.path, &code));
        Module {
            defined,
            exported,
            imports: self.mentions(&self.import, &code),
            mentions,
        }
    }
}

impl Source {
    fn read() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let texts = files("src", "rs").into_iter().map(|(file, text)| {
            let name = file.strip_prefix(&root).unwrap().to_str().unwrap();
            (name.replace('\\', "/"), text)
        });
        Self::of(texts)
    }

    /// The source with these files, each of which has its path under `src` and its text.
    fn of(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let syntax = Syntax::new();
        let mut modules = BTreeMap::new();
        for (file, text) in files {
            let names = file.trim_end_matches(".rs").split('/');
            let path: Names = names
                .filter(|name| !["mod", "lib"].contains(name))
                .map(str::to_owned)
                .collect();
            let is_for_tests = |name: &String| name == "tests" || name == "sample_run";
            if path.iter().any(is_for_tests) {
                modules.insert(path, syntax.module(""));
            } else if file != "main.rs" {
                modules.insert(path, syntax.module(&text));
            }
        }
        Self(modules)
    }

    /// The modules that define what a path names. There may be one for each system.
    fn homes(&self, module: &[String], path: &[String]) -> Vec<Names> {
        let Some((name, rest)) = path.split_first() else {
            return vec![module.to_vec()];
        };
        match name.as_str() {
            "crate" => return self.homes(&[], rest),
            "super" => return self.homes(&module[..module.len() - 1], rest),
            "*" if !self.0[module].may_export(rest) => return Vec::new(),
            "self" | "*" => return self.homes(module, rest),
            _ => {}
        }

        let child = [module, std::slice::from_ref(name)].concat();
        if self.0.contains_key(&child) {
            return self.homes(&child, rest);
        }
        if self.0[module].defined.contains(name) {
            return vec![module.to_vec()];
        }

        let mut homes = Vec::new();
        for import in &self.0[module].imports {
            if !self.is_in_crate(module, &import.path) {
                continue;
            }
            if import.name == *name {
                homes.extend(self.homes(module, &[&import.path, rest].concat()));
            } else if import.name == "*" {
                homes.extend(self.homes(module, &[&import.path, path].concat()));
            }
        }
        homes
    }

    /// Whether a path starts at a module of this crate.
    fn is_in_crate(&self, module: &[String], path: &[String]) -> bool {
        let is_relative = ["crate", "super", "self"].contains(&path[0].as_str());
        is_relative || self.0.contains_key(&[module, &path[..1]].concat())
    }

    /// What the files and folders in a folder use of each other.
    fn imports_within(&self, folder: &[String]) -> Imports {
        let part_of = |module: &Names| Some(module.strip_prefix(folder)?.first()?.clone());

        let mut imports = Imports::new();
        for (path, module) in &self.0 {
            let Some(part) = part_of(path) else {
                continue;
            };
            let used = imports.entry(part.clone()).or_default();
            for mention in &module.mentions {
                if self.is_in_crate(path, &mention.path) {
                    used.extend(self.homes(path, &mention.path).iter().filter_map(part_of));
                }
            }
            used.remove(&part);
        }
        imports
    }

    /// The parts that import each other in a circle, for each folder that has such parts.
    fn circles(&self) -> BTreeMap<String, Imports> {
        let mut circles = BTreeMap::new();
        for folder in self.0.keys() {
            let found = in_circles(self.imports_within(folder));
            if !found.is_empty() {
                circles.insert(folder.join("/"), found);
            }
        }
        circles
    }
}

/// Those that are in a circle, or lead from one to another.
fn in_circles(mut imports: Imports) -> Imports {
    loop {
        let before = imports.clone();
        let is_used = |part: &String| before.values().any(|used| used.contains(part));
        imports.retain(|part, used| {
            used.retain(|other| before.contains_key(other));
            !used.is_empty() && is_used(part)
        });
        if imports == before {
            return imports;
        }
    }
}

/// What the table in docs/architecture.md says that each folder uses.
fn documented_imports() -> Imports {
    let row = Regex::new(r"(?m)^\| `(\w+)` \|[^|]*\|([^|]*)\|\r?$").unwrap();
    let mut table = Imports::new();
    for cells in row.captures_iter(include_str!("../../docs/architecture.md")) {
        let in_backticks = cells[2].split('`').skip(1).step_by(2);
        table.insert(
            cells[1].to_owned(),
            in_backticks.map(str::to_owned).collect(),
        );
    }
    table
}

#[test]
fn each_folder_uses_just_what_the_table_says() {
    let source = Source::read();
    let mut found = Imports::new();
    for (path, module) in &source.0 {
        let Some(folder) = path.first() else {
            continue;
        };
        let used = found.entry(folder.clone()).or_default();
        for mention in &module.mentions {
            if let [start, other, ..] = mention.path.as_slice()
                && start == "crate"
                && other != folder
            {
                used.insert(other.clone());
            }
        }
    }
    // The table lets it use any.
    found.get_mut("cli").unwrap().clear();
    assert_eq!(found, documented_imports());
}

#[test]
fn the_parts_of_no_folder_import_each_other_in_a_circle() {
    let circles = Source::read().circles();
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn a_circle_is_seen_at_any_depth_however_it_is_written() {
    let parent = "pub use self::{first::First as Renamed, first::*};\nuse first as alias;";
    for (second, is_circle) in [
        ("use super::first::First;", true),
        ("use super::{Renamed, first::{self}};", true),
        ("use crate::outer::inner::First;", true),
        ("use super::Renamed;", true),
        ("use super::alias;", true),
        ("fn make() { super::First::new(); }", true),
        ("// use super::first::First;", false),
        ("#[cfg(test)]\nmod tests {\nuse super::super::First;", false),
    ] {
        let files = [
            ("lib.rs", ""),
            ("outer/mod.rs", ""),
            ("outer/inner.rs", parent),
            ("outer/inner/first.rs", "pub struct First;"),
            ("outer/inner/first/part.rs", "use super::super::second;"),
            ("outer/inner/second.rs", second),
        ];
        let source = Source::of(files.map(|(name, text)| (name.to_owned(), text.to_owned())));
        let has_circle = source.circles().contains_key("outer/inner");
        assert_eq!(has_circle, is_circle, "{second}");
    }
}
