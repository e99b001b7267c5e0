//! Whether a version meets a requirement, as npm and Python write those.
//!
//! The answer can withhold a verdict, so whatever is not understood admits every version.

use std::cmp::Ordering;

use lazy_regex::{regex, regex_captures};

/// The numbers that a version starts with, and what follows them, such as `rc1` or `.*`.
struct Version<'a> {
    numbers: Vec<u64>,
    rest: &'a str,
}

impl<'a> Version<'a> {
    fn read(text: &'a str) -> Option<Self> {
        // What follows a plus names a build, and no release.
        let (_, numbers, rest) = regex_captures!(r"^v?([0-9]+(?:\.[0-9]+)*)([^+]*)", text)?;
        let numbers = numbers.split('.').map(|number| number.parse().ok());
        Some(Self {
            numbers: numbers.collect::<Option<_>>()?,
            rest,
        })
    }

    fn number(&self, position: usize) -> u64 {
        self.numbers.get(position).copied().unwrap_or(0)
    }

    /// The order of two versions by so many of their numbers.
    fn compare(&self, other: &Self, count: usize) -> Ordering {
        let first =
            |version: &Self| -> Vec<u64> { (0..count).map(|at| version.number(at)).collect() };
        first(self).cmp(&first(other))
    }
}

pub fn admits(requirement: &str, version: &str) -> bool {
    let Some(version) = Version::read(version) else {
        return true;
    };
    requirement
        .split("||")
        .any(|range| range_admits(range, &version))
}

/// Whether every clause of a range holds.
fn range_admits(range: &str, version: &Version) -> bool {
    let clause = regex!(r"(===?|~=|!=|<=?|>=?|[=^~])?\s*(v?[0-9][\w.*+-]*)");
    let leftover = clause.replace_all(range, "");
    if !leftover.trim_matches([' ', ',']).is_empty() {
        return true;
    }
    clause.captures_iter(range).all(|found| {
        let operator = found.get(1).map_or("", |operator| operator.as_str());
        Version::read(&found[2]).is_none_or(|bound| clause_admits(operator, &bound, version))
    })
}

fn clause_admits(operator: &str, bound: &Version, version: &Version) -> bool {
    let given = bound.numbers.len();
    let order = version.compare(bound, given.max(version.numbers.len()));
    let starts_alike = |count| version.compare(bound, count).is_eq();
    let is_series = matches!(bound.rest, ".*" | ".x" | ".X" | ".x.x" | ".*.*");
    let is_same = order.is_eq() && version.rest == bound.rest;

    match operator {
        "!=" if is_series => !starts_alike(given),
        "!=" => !is_same,
        "" | "=" | "==" if is_series => starts_alike(given),
        "" | "=" if given < 3 => starts_alike(given),
        "" | "=" | "==" | "===" => is_same,
        ">=" => order.is_ge(),
        "<=" => order.is_le() || starts_alike(given),
        ">" => order.is_ge() && !is_same,
        "<" => order.is_le() && !is_same,
        "~=" => order.is_ge() && starts_alike(given - 1),
        "~" => order.is_ge() && starts_alike(given.min(2)),
        _ => {
            let zeros = bound
                .numbers
                .iter()
                .take_while(|number| **number == 0)
                .count();
            order.is_ge() && starts_alike(given.min(zeros + 1))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    #[test]
    fn each_operator_has_its_bounds() {
        for (requirement, admitted, refused) in [
            ("1.2.3", "1.2.3+local", "1.2.4"),
            ("==1.2", "1.2.0", "1.2.1"),
            ("==1.2.*", "1.2.9", "1.3"),
            ("==2.0rc1", "2.0rc1", "2.0"),
            ("1.x", "1.9.0", "2.0.0"),
            (">=1.2, <2", "1.10", "2.0"),
            (">= 1.2 < 2", "1.2.0", "1.1.9"),
            ("!=1.5", "1.6", "1.5.0"),
            ("~=1.4.2", "1.4.9", "1.5.0"),
            ("~1.4.2", "1.4.9", "1.4.1"),
            ("^1.4.2", "1.9.0", "2.0.0"),
            ("^0.4.2", "0.4.7", "0.5.0"),
            ("^1 || ^3", "3.1.0", "2.0.0"),
        ] {
            assert!(admits(requirement, admitted), "{requirement} {admitted}");
            assert!(!admits(requirement, refused), "{requirement} {refused}");
        }
    }

    #[test]
    fn what_is_not_understood_admits_every_version() {
        for requirement in [
            "*",
            "",
            "latest",
            "workspace:^2",
            "npm:other@2",
            "1 - 2",
            "file:../2",
        ] {
            assert!(admits(requirement, "7.0.0"), "{requirement}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_version_meets_the_bounds_that_it_sets(
            version in r"[0-9]{1,3}(\.[0-9]{1,3}){0,3}(rc1|-beta\.2)?",
            operator in prop::sample::select(vec!["", "==", ">=", "<=", "^", "~", "~="]),
            noise in ".{0,12}",
        ) {
            let requirement = format!("{operator}{version}");
            prop_assert!(admits(&requirement, &version));
            let with_choice = format!("{noise}||{requirement}");
            prop_assert!(admits(&with_choice, &version));
        }
    }
}
