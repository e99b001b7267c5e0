//! Finds the benchmarks that a harness speaks of without giving a result, so that they do not pass for removed ones.

use std::collections::{BTreeSet, HashMap};

use lazy_regex::{Regex, regex, regex_captures};

use super::{
    catch2, divan, go, google_benchmark, libtest, pytest_benchmark, vitest, without_colors,
};
use crate::model::{Harness, MOST_RESULTS, Omissions};

/// `text` has the results, and `console` is the run's stdout. `lacking` has the names of results that were expected.
pub fn omissions(
    harness: &Harness,
    text: &str,
    console: &str,
    lacking: &BTreeSet<&str>,
) -> Omissions {
    let text = without_colors(text);
    let mut found = Omissions::default();
    match harness {
        Harness::Pattern(pattern) => {
            found.unmatched = named_outside_matches(&pattern.regex, &text, lacking)
        }
        Harness::Format(name) if *name == go::FORMAT.name => {
            found.skipped = names_in(&text, regex!(r"--- SKIP: (Benchmark\S*)"));
        }
        Harness::Format(name) if *name == libtest::FORMAT.name => {
            found.skipped = names_in(&text, regex!(r"(?m)^test (.+?) +\.\.\. ignored"));
        }
        Harness::Format(name)
            if *name == google_benchmark::FORMAT.name && text.contains("\"skipped\"") =>
        {
            let names = google_benchmark::skipped_names(&text).unwrap_or_default();
            found.skipped = names.into_iter().take(MOST_RESULTS).collect();
        }
        Harness::Format(name) if *name == pytest_benchmark::FORMAT.name => {
            found.unnamed_skips = skips_of_pytest(&without_colors(console)).unwrap_or(0);
        }
        Harness::Format(name) if *name == divan::FORMAT.name => {
            let names = divan::ignored_names(&text).unwrap_or_default();
            found.skipped = names.into_iter().take(MOST_RESULTS).collect();
        }
        Harness::Format(name) if *name == catch2::FORMAT.name => {
            found.unnamed_skips = catch2::count_skips(&text)
        }
        Harness::Format(name) if *name == vitest::FORMAT.name => {
            // Before version 5, only the table on the console has them, and may have one twice.
            let in_table = names_in(
                &without_colors(console),
                regex!(r"(?m)^ +↓ (.*) \[skipped\]"),
            )
            .len();
            found.unnamed_skips = vitest::count_skips(&text).unwrap_or(0).max(in_table);
        }
        Harness::Format(_) => {}
    }
    found
}

fn names_in(text: &str, line: &Regex) -> BTreeSet<String> {
    let lines = line.captures_iter(text).take(MOST_RESULTS);
    lines.map(|found| found[1].to_owned()).collect()
}

/// The count in pytest's last line. It names no test of a file that was skipped as a whole.
fn skips_of_pytest(console: &str) -> Option<usize> {
    let (_, count) = regex_captures!(
        r"(?m)^[= ]*(?:[0-9]+ \w+, )*([0-9]+) skipped[, ].*in [0-9.]+s",
        console
    )?;
    count.parse().ok()
}

fn words_of(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let words = regex!(r"\w+(?:[-/.]\w+)*").find_iter(text);
    words.map(|word| (word.start(), word.as_str()))
}

/// The names that begin a line which the regex has passed over, or that stand beside a number in one.
fn named_outside_matches(regex: &Regex, text: &str, names: &BTreeSet<&str>) -> BTreeSet<String> {
    let mut by_first_word: HashMap<&str, Vec<(&str, &str)>> = HashMap::new();
    for name in names {
        if let Some((start, word)) = words_of(name).next() {
            by_first_word
                .entry(word)
                .or_default()
                .push((name, &name[start..]));
        }
    }

    let mut found = BTreeSet::new();
    for line in regex.split(text).flat_map(str::lines).map(str::trim) {
        let has_number = line.contains(|letter: char| letter.is_ascii_digit());
        for (start, word) in words_of(line).take_while(|(start, _)| has_number || *start == 0) {
            for (name, from_first_word) in by_first_word.get(word).into_iter().flatten() {
                let rest = line[start..].strip_prefix(from_first_word);
                if rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric)) {
                    found.insert((*name).to_owned());
                }
            }
        }
    }
    found
}
