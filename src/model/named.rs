//! The many figures of one run: the results that a harness prints, and the functions that the profiler finds.

use std::collections::{BTreeMap, BTreeSet};

use lazy_regex::regex;
use serde::{Deserialize, Serialize};

use super::ids::ResultId;
use super::metrics::MetricInfo;

/// The most named results that one comparison may have. Each metric of a result counts.
pub const MOST_RESULTS: usize = 10_000;
/// The metric of a result that is a time.
pub const RESULT_TIME: &str = "time";
/// The metric beside a time that is a median. A call that is slow only now and then shows in it.
pub const MEAN_TIME: &str = "mean_time";
/// The CPU time in a function's own code, without that of the functions which it calls.
pub const SELF_TIME: &str = "self_time";

/// One figure that a harness prints in each run: the name of its benchmark, and what it measures.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct NamedResult {
    pub name: String,
    pub metric: MetricInfo,
}

impl NamedResult {
    /// Its name, with its metric unless that is time.
    pub fn label(&self) -> String {
        self.label_under(&self.name)
    }

    fn label_under(&self, name: &str) -> String {
        if self.metric.is_duration() && self.metric.name == RESULT_TIME {
            return name.to_owned();
        }
        format!("{name} ({})", self.metric.name)
    }

    /// All that a user may call it. What it was called before it had a namesake still holds.
    pub fn spellings(&self) -> impl Iterator<Item = String> {
        let bare = bare_name(&self.name);
        let names = [self.name.as_str(), bare, without_number(bare)];
        names
            .into_iter()
            .flat_map(|name| [name.to_owned(), self.label_under(name)])
    }
}

/// What a run has shown of the named results of its group, beside their values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ResultNotes {
    /// The new names of earlier results, which need their package or file now that they have a namesake.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub renamed: BTreeMap<String, String>,
    /// By the name of a result, where the two differ.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub full_names: BTreeMap<String, String>,
    /// What a result's last printed digit is worth, where it is new or finer than before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub last_digits: Vec<(ResultId, f64)>,
    /// The unit that is printed after a new result, if its regex leaves that out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread_units: Vec<(ResultId, String)>,
}

/// The benchmarks that a cell's harness has spoken of, without giving a result for them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Omissions {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub skipped: BTreeSet<String>,
    /// How many it has skipped without naming them.
    pub unnamed_skips: usize,
    /// Results of another side or of the baseline, whose names stand in text that the regex does not match.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unmatched: BTreeSet<String>,
}

impl Omissions {
    /// Whether the result is skipped, or the benchmark that it is a part of.
    pub fn has_skipped(&self, name: &str) -> bool {
        let name = without_number(bare_name(name));
        // Go may end a name with the count of CPUs.
        let without_count = name
            .trim_end_matches(|letter: char| letter.is_ascii_digit())
            .strip_suffix('-');
        let parents = name.match_indices('/').map(|(slash, _)| &name[..slash]);
        let mut candidates = parents.chain([name]).chain(without_count);
        candidates.any(|candidate| self.skipped.contains(candidate))
    }
}

impl ResultNotes {
    pub fn is_empty(&self) -> bool {
        self.renamed.is_empty()
            && self.full_names.is_empty()
            && self.last_digits.is_empty()
            && self.unread_units.is_empty()
    }
}

/// The name of the second benchmark of a name, or of a later one. Criterion writes its own in the same way.
pub fn numbered_name(name: &str, number: usize) -> String {
    format!("{name} #{number}")
}

/// The name from which [`numbered_name`] would give this one, or else this one.
pub fn without_number(name: &str) -> &str {
    match name.rsplit_once(" #") {
        Some((first, number)) if number.parse::<usize>().is_ok() => first,
        _ => name,
    }
}

/// A result's name without the package or the file that it gets beside a namesake.
pub fn bare_name(name: &str) -> &str {
    // Go has `package.BenchmarkName`.
    if let Some(dot) = name.find(".Benchmark") {
        return &name[dot + 1..];
    }
    // pytest has `file.py::test_name`, perhaps with a class between the two.
    if name.contains(".py::")
        && let Some((_, bare)) = name.rsplit_once("::")
    {
        return bare;
    }
    // Vitest has `file.ts > name`, and JMH `package.Class.method`.
    let scoped = regex!(r"^(?:[^>]+\.[cm]?[jt]sx? > (.+)|(?:[a-z][a-z0-9_]*\.)+([A-Z]\w*\.\w.*))$");
    scoped
        .captures(name)
        .map_or(name, |found| found.extract::<1>().1[0])
}
