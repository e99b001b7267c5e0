//! The words that have a harness run only some of its benchmarks.
//!
//! A filter may let more through than was asked for, and never less. So where a command is not surely understood, it gets none.

use indexmap::IndexSet;
use lazy_regex::regex_is_match;

/// The system takes no longer argument.
const LONGEST_FILTER: usize = 30_000;

/// Criterion cuts a name of this many bytes.
const LONGEST_NAME_OF_CRITERION: usize = 100;

/// The flags of Cargo and of Criterion that are followed by a value. Any other plain word is a filter.
const FLAGS_WITH_VALUES: [&str; 20] = [
    "--bench",
    "--bin",
    "--color",
    "--config",
    "--example",
    "--exclude",
    "--features",
    "--manifest-path",
    "--measurement-time",
    "--noise-threshold",
    "--nresamples",
    "--package",
    "--profile",
    "--sample-size",
    "--save-baseline",
    "--target",
    "--target-dir",
    "--warm-up-time",
    "-F",
    "-p",
];

/// Gives the words to put after a command, from its own words and the names of the results that it is to print.
pub type Filter = fn(&[String], &[&str]) -> Option<Vec<String>>;

/// For a harness that has no filter for single benchmarks.
pub fn none(_: &[String], _: &[&str]) -> Option<Vec<String>> {
    None
}

pub fn of_criterion(words: &[String], names: &[&str]) -> Option<Vec<String>> {
    let is_filter = |pair: &[String]| {
        !pair[1].starts_with('-') && !FLAGS_WITH_VALUES.contains(&pair[0].as_str())
    };
    let has_own_filter = words.windows(2).skip(1).any(is_filter) || has_word(words, "--exact");
    if has_own_filter
        || names
            .iter()
            .any(|name| name.len() >= LONGEST_NAME_OF_CRITERION)
    {
        return None;
    }
    for_cargo_bench(words, format!("^{}$", any_of(names.iter().copied())?))
}

/// Divan's filter sees the path of a benchmark, which lacks its count of threads.
pub fn of_divan(words: &[String], names: &[&str]) -> Option<Vec<String>> {
    if has_word(words, "--exact") {
        return None;
    }
    let paths = names
        .iter()
        .map(|name| name.split("::t=").next().unwrap_or(name));
    for_cargo_bench(words, format!("{}$", any_of(paths)?))
}

/// The last `-bench` counts. It names whole functions, and so would undo a filter on their parts.
pub fn of_go(words: &[String], names: &[&str]) -> Option<Vec<String>> {
    // A test binary that is run by itself has the same flag under a longer name.
    let is_binary = words.iter().any(|word| word.starts_with("-test.bench"));
    let flag = if is_binary { "-test.bench" } else { "-bench" };
    let filters_parts = words
        .windows(2)
        .any(|pair| pair[0] == flag && pair[1].contains('/'))
        || words
            .iter()
            .any(|word| word.starts_with(&format!("{flag}=")) && word.contains('/'));
    if !(is_binary || starts_with(words, "go", "test")) || filters_parts || has_word(words, "-args")
    {
        return None;
    }

    let functions = names
        .iter()
        .map(|name| name[name.find("Benchmark")?..].split(['/', '-']).next());
    let functions: Vec<&str> = functions.collect::<Option<_>>()?;
    Some(vec![format!("{flag}=^{}$", any_of(functions.into_iter())?)])
}

pub fn of_google_benchmark(words: &[String], names: &[&str]) -> Option<Vec<String>> {
    if !words.iter().any(|word| word.starts_with("--benchmark_")) {
        return None;
    }
    Some(vec![format!(
        "--benchmark_filter=^{}$",
        any_of(names.iter().copied())?
    )])
}

/// The last `-k` counts. It names functions, with all their parameters.
pub fn of_pytest(words: &[String], names: &[&str]) -> Option<Vec<String>> {
    let is_pytest = words.iter().any(|word| file_name(word) == "pytest");
    let functions: IndexSet<&str> = names
        .iter()
        .filter_map(|name| name.split('[').next()?.rsplit("::").next())
        .collect();
    let are_plain = functions
        .iter()
        .all(|function| regex_is_match!(r"^\w+$", function));
    let expression = Vec::from_iter(functions).join(" or ");
    if !is_pytest || !are_plain || has_word(words, "--") || expression.len() > LONGEST_FILTER {
        return None;
    }
    Some(vec!["-k".to_owned(), expression])
}

fn for_cargo_bench(words: &[String], filter: String) -> Option<Vec<String>> {
    if !starts_with(words, "cargo", "bench") {
        return None;
    }
    if has_word(words, "--") {
        return Some(vec![filter]);
    }
    Some(vec!["--".to_owned(), filter])
}

fn file_name(word: &str) -> &str {
    word.rsplit(['/', '\\'])
        .next()
        .unwrap_or(word)
        .trim_end_matches(".exe")
}

fn starts_with(words: &[String], program: &str, subcommand: &str) -> bool {
    matches!(words, [first, second, ..] if file_name(first) == program && second == subcommand)
}

fn has_word(words: &[String], wanted: &str) -> bool {
    words.iter().any(|word| word == wanted)
}

/// A regex that every dialect reads alike, as any sign in a name stands for any text.
fn any_of<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    let pattern_of = |name: &str| {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_/: ".contains(letter);
        name.split(|letter| !is_plain(letter))
            .collect::<Vec<_>>()
            .join(".+")
    };
    let patterns: IndexSet<String> = names.map(pattern_of).collect();
    let regex = format!("({})", Vec::from_iter(patterns).join("|"));
    (regex.len() <= LONGEST_FILTER).then_some(regex)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added(filter: Filter, command: &str, names: &[&str]) -> Option<String> {
        Some(filter(&shell_words::split(command).unwrap(), names)?.join(" "))
    }

    #[test]
    fn only_a_command_that_is_understood_gets_a_filter() {
        let cases: [(Filter, &str, &str, Option<&str>); 10] = [
            (
                of_criterion,
                "cargo bench",
                "a/b (1)",
                Some("-- ^(a/b .+1.+)$"),
            ),
            (
                of_criterion,
                "cargo bench --bench x -- --sample-size 10",
                "a",
                Some("^(a)$"),
            ),
            (of_criterion, "cargo bench lexer", "a", None),
            (of_criterion, "cargo bench -- --noplot lexer", "a", None),
            (of_criterion, "sh -c 'cargo bench'", "a", None),
            (
                of_divan,
                "cargo bench",
                "text::shared::t=2",
                Some("-- (text::shared)$"),
            ),
            (
                of_go,
                "go test -bench . ./...",
                "m/a.BenchmarkSub/size-10",
                Some("-bench=^(BenchmarkSub)$"),
            ),
            (
                of_go,
                "go test -bench Sub/size",
                "BenchmarkSub/size-10",
                None,
            ),
            (
                of_pytest,
                "uv run pytest",
                "a.py::test_a[x::y]",
                Some("-k test_a"),
            ),
            (
                of_google_benchmark,
                "./app --benchmark_format=json",
                "BM<int>/8",
                Some("--benchmark_filter=^(BM.+int.+/8)$"),
            ),
        ];
        for (filter, command, name, expected) in cases {
            assert_eq!(
                added(filter, command, &[name]).as_deref(),
                expected,
                "{command}"
            );
        }
    }
}
