//! Finds the edits of a benchmark that lies in a source of a Rust library, beside the code that it measures.

use std::collections::HashSet;
use std::path::Path;

use lazy_regex::regex_is_match;

use super::growth::as_benchmark;
use super::outline::{Statement, outline_of};
use crate::model::text_of;

/// How two versions of such a source differ.
#[derive(Debug, Default, PartialEq)]
pub struct Edits {
    /// The benchmarks that both have and that differ, or use something of their own module that does.
    pub benchmarks: Vec<String>,
    /// The library's code differs too.
    pub has_edited_code: bool,
}

/// A source, with its library's code apart from what only tests and benchmarks have.
#[derive(Default)]
struct Parts<'a> {
    code: Vec<Vec<&'a str>>,
    benchmarks: Vec<(String, Item<'a>)>,
    /// The other items of the modules of tests and benchmarks.
    helpers: Vec<Item<'a>>,
    /// The macros that the file defines, and that make a benchmark.
    makers: Vec<&'a str>,
    modules: HashSet<Vec<&'a str>>,
}

#[derive(Clone)]
struct Item<'a> {
    /// The path of its module within the file.
    module: Vec<&'a str>,
    statement: &'a Statement<'a>,
}

fn is_name_of_tests(name: &str) -> bool {
    regex_is_match!("(^|_)(tests?|bench(es|marks?)?)$", name)
}

/// The name that an item of a module defines, or to which it adds methods.
fn subject_of<'a>(item: &Statement<'a>) -> Option<&'a str> {
    const KINDS: [&str; 10] = [
        "for", "fn", "struct", "enum", "trait", "type", "static", "const", "impl", "!",
    ];
    let opening = item
        .head
        .split(|token| ["{", "=", ":"].contains(token))
        .next()?;
    KINDS.iter().find_map(|kind| {
        let after = opening.iter().skip_while(|token| *token != kind).skip(1);
        let mut outside_generics = after.scan(0, |depth, token| {
            *depth += i32::from(*token == "<") - i32::from(*token == ">");
            Some((*depth == 0 && ![">", "mut"].contains(token)).then_some(*token))
        });
        outside_generics.find_map(|name| name)
    })
}

/// Whether one of these words is the name of the item, or of something that it declares as `thread_local!` does.
fn is_named_in(item: &Statement, words: &HashSet<&str>) -> bool {
    if item.head.get(1) != Some(&"!") || item.head[0] == "macro_rules" {
        return subject_of(item).is_some_and(|name| words.contains(name));
    }
    let tokens = item.tokens();
    let declares =
        |word: &str| ["static", "ref", "const", "fn", "struct", "(", "{"].contains(&word);
    tokens
        .windows(2)
        .any(|pair| declares(pair[0]) && words.contains(pair[1]) && !declares(pair[1]))
}

impl<'a> Parts<'a> {
    /// A macro that makes a benchmark gets its name first.
    fn name_of_benchmark(&self, item: &Statement) -> Option<String> {
        match item.tokens()[item.marks.len()..] {
            ["macro_rules", ..] => None,
            [maker, "!", _, name, ..]
                if self.makers.contains(&maker) || maker.contains("bench") =>
            {
                Some(name.to_owned())
            }
            _ => as_benchmark(item)?.label,
        }
    }

    fn add(&mut self, block: &'a [Statement<'a>], module: &[&'a str], is_of_tests: bool) {
        self.modules.insert(module.to_vec());
        for statement in block {
            let mut is_only_for_tests = is_of_tests || statement.marks.contains(&"test");
            if let ["macro_rules", "!", name, ..] = statement.head[..]
                && statement.tokens().contains(&"bench")
            {
                self.makers.push(name);
                is_only_for_tests = true;
            }
            let item = Item {
                module: module.to_vec(),
                statement,
            };
            let opening = statement
                .head
                .windows(3)
                .find(|words| words[0] == "mod" && words[2] == "{");
            if let Some(name) = self.name_of_benchmark(statement) {
                self.benchmarks.push((name, item));
            } else if let Some(words) = opening {
                let inner = [module, &words[1..2]].concat();
                self.add(
                    &statement.inner,
                    &inner,
                    is_only_for_tests || is_name_of_tests(words[1]),
                );
            } else if is_only_for_tests {
                self.helpers.push(item);
            } else {
                self.code.push(statement.tokens());
            }
        }
    }

    /// The benchmarks of this name, and all that they use of the helpers, in the modules that the other version has too.
    fn measure_of(&self, name: &str, other: &Self) -> Vec<Vec<&'a str>> {
        let if_shared = |item: &Item<'a>| {
            other
                .modules
                .contains(&item.module)
                .then_some(item.statement)
        };
        let namesakes = self.benchmarks.iter().filter(|(own, _)| own == name);
        let mut used = Vec::from_iter(namesakes.filter_map(|(_, item)| if_shared(item)));
        let mut unused = Vec::from_iter(self.helpers.iter().filter_map(if_shared));
        let mut words: HashSet<&str> = used.iter().flat_map(|item| item.words()).collect();
        while let Some(position) = unused.iter().position(|item| is_named_in(item, &words)) {
            let item = unused.remove(position);
            words.extend(item.words());
            used.push(item);
        }

        let without_commas = |item: &Statement<'a>| {
            let mut tokens = item.tokens();
            tokens.retain(|token| *token != ",");
            tokens
        };
        let mut measure = Vec::from_iter(used.into_iter().map(without_commas));
        for import in unused.iter().filter(|item| item.head[0] == "use") {
            measure.extend(paths_in(&import.tokens(), &words));
        }
        measure.sort();
        measure
    }
}

/// Each of these names that an import brings, with the modules that stand before it there.
fn paths_in<'a>(import: &[&'a str], names: &HashSet<&str>) -> Vec<Vec<&'a str>> {
    let mut modules = Vec::new();
    let mut paths = Vec::new();
    for pair in import.windows(2) {
        if ["::", "as"].contains(&pair[1]) {
            modules.push(pair[0]);
        } else if names.contains(pair[0]) {
            paths.push([&modules, &pair[..1]].concat());
        }
    }
    paths
}

pub fn edits_between(path: &Path, sources: [&str; 2]) -> Edits {
    let [Some(one), Some(other)] = sources.map(|source| outline_of(path, source)) else {
        return Edits::default();
    };
    let stem = path.file_stem().unwrap_or_default();
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    let is_of_tests = [stem, folder]
        .iter()
        .any(|name| is_name_of_tests(&text_of(name)));
    let [own, theirs] = [&one, &other].map(|outline| {
        let mut parts = Parts::default();
        parts.add(outline, &[], is_of_tests);
        parts
    });

    let is_edited = |name: &&String| {
        let is_shared = theirs.benchmarks.iter().any(|(other, _)| other == *name);
        is_shared && own.measure_of(name, &theirs) != theirs.measure_of(name, &own)
    };
    let names = own.benchmarks.iter().map(|(name, _)| name);
    Edits {
        benchmarks: names.filter(is_edited).cloned().collect(),
        has_edited_code: own.code != theirs.code,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"pub fn sum(rows: &[u64]) -> u64 {
    rows.iter().sum()
}

#[cfg(test)]
mod checks {
    use super::sum;
    const ROWS: u64 = 100;
    const UNUSED: u64 = 1;

    struct Table<T>(T);

    impl<T> Default for Table<T> {
        fn default() -> Self {
            Self((0..ROWS).collect())
        }
    }

    #[test]
    fn adds() {
        assert_eq!(sum(&[1, 2]), 3);
    }

    #[bench]
    fn sums(b: &mut Bencher) {
        let table = Table::default();
        b.iter(|| sum(&table.0));
    }
}
"#;

    #[test]
    fn a_macro_hides_neither_a_benchmark_nor_its_data() {
        let source = "mod tests {\n    thread_local! { static ROWS: u64 = 7; }\n    macro_rules! sized {\n        \
            ($name:ident, $size:expr) => { #[bench] fn $name(b: &mut B) { run(b, $size, 3, ROWS) } };\n    }\n    \
            sized!(small, 10);\n    // More.\n}\n";
        for (old, new, counts) in [
            ("10", "4", true),
            ("7", "1", true),
            ("3", "1", true),
            ("// More.", "sized!(large, 99);", false),
            (
                "mod tests",
                "mod benches {\n    const ROWS: u8 = 1;\n    #[bench]\n    fn small() {}\n}\nmod tests",
                false,
            ),
        ] {
            let edits = edits_between("src/lib.rs".as_ref(), [&source.replace(old, new), source]);
            assert_eq!(edits.benchmarks.len(), usize::from(counts), "{new}");
        }
    }

    #[test]
    fn only_an_edit_of_a_benchmark_or_of_its_helpers_counts() {
        for (old, new, counts, is_of_code) in [
            ("&table.0", "&table.0[..1]", true, false),
            (
                "        b.iter",
                "        let sum = |_| 0;\n        b.iter",
                true,
                false,
            ),
            ("= 100", "= 10", true, false),
            ("0..ROWS", "9..ROWS", true, false),
            ("super::sum", "super::quick::sum", true, false),
            ("super::sum", "super::{mean, sum}", false, false),
            ("= 1;", "= 2;", false, false),
            ("[1, 2]), 3", "[2, 2]), 4", false, false),
            (
                "    #[test]",
                "    #[divan::bench]\n    fn more() {}\n    #[test]",
                false,
                false,
            ),
            ("b.iter", "// A note.\n        b.iter", false, false),
            ("rows.iter()", "rows.iter().rev()", false, true),
        ] {
            assert!(SOURCE.contains(old));
            let edits = edits_between("src/lib.rs".as_ref(), [&SOURCE.replace(old, new), SOURCE]);
            let wanted = Edits {
                benchmarks: Vec::from_iter(counts.then(|| "sums".to_owned())),
                has_edited_code: is_of_code,
            };
            assert_eq!(edits, wanted, "{new}");
        }
    }
}
