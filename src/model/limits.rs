//! The limits that a suite file sets, and what a change may do to them.
//!
//! A change is held to the stricter of its own file and its base's. Only a trailer in one of its commits raises that.

use serde::{Deserialize, Serialize};

use super::doubt::DoubtKind;
use super::metrics::{CPU, DUET_CPU, WALL};
use super::named::NamedResult;

pub const ACCEPT_SLOWDOWN: &str = "Accept-Slowdown";
pub const ACCEPT_DOUBT: &str = "Accept-Doubt";

/// What a suite says of one metric or one result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// A share: 0.05 is 5%.
    AtMost(f64),
    /// It is not judged.
    Off,
}

/// One entry of a case's `limits`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LimitRule {
    /// The name of a metric, or a pattern of the names of results in which `*` stands for any text.
    pub key: String,
    pub limit: Limit,
    /// Its line in the suite's file.
    pub line: usize,
}

/// One case of a suite, with its `limits`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CaseLimits {
    /// A case at the top of the file has none.
    pub stage: Option<String>,
    pub id: String,
    /// Its first line in the suite's file.
    pub line: usize,
    pub rules: Vec<LimitRule>,
}

/// All the limits of one suite file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SuiteLimits {
    /// Its `max_slowdown`, which holds where no rule does.
    pub general: Option<f64>,
    pub cases: Vec<CaseLimits>,
}

/// A trailer that raises the limit of a case or of a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AcceptedSlowdown {
    pub name: String,
    /// It is off for a rise that no percentage covers, such as one from zero.
    pub limit: Limit,
    pub commit: String,
}

/// A trailer that accepts a kind of doubt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AcceptedDoubt {
    pub kind: DoubtKind,
    pub commit: String,
}

/// One way in which the suite file differs from base's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "is")]
pub enum SuiteChange {
    /// Base has no suite.
    NewFile,
    /// Base has one that cannot be read, so its limits are not known.
    UnreadableBase,
    AddedCase {
        id: String,
    },
    RemovedCase {
        id: String,
    },
    /// A key was added, removed or given another value: at the top, or in a case.
    Key {
        case: Option<String>,
        key: String,
        /// The values as they are written, which are kept only for the keys of the gate itself.
        before: KeyValue,
        after: KeyValue,
    },
}

/// What one side's file has under a key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyValue {
    Absent,
    Shown(String),
    /// It may be long, or hold a secret.
    Withheld,
}

/// What `diff` has learned from the base and from the commits of the change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChangeTerms {
    pub of_base: Option<SuiteLimits>,
    pub suite_changes: Vec<SuiteChange>,
    pub slowdowns: Vec<AcceptedSlowdown>,
    pub doubts: Vec<AcceptedDoubt>,
}

/// The limits of a run whose suite file has a say in them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// What a message calls the suite's file.
    pub file: String,
    pub own: SuiteLimits,
    /// `--max-slowdown`, which takes the place of every figure of both files.
    pub by_flag: Option<f64>,
    /// There are some if the run judges a change.
    pub change: Option<ChangeTerms>,
}

/// What a limit is asked for.
#[derive(Clone, Copy)]
pub struct Limited<'a> {
    pub stage: &'a str,
    pub case: &'a str,
    pub metric: &'a str,
    pub result: Option<&'a NamedResult>,
}

/// Whether the whole name fits a pattern in which `*` stands for any text.
fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest_of_pattern)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, end) = rest_of_pattern
        .rsplit_once('*')
        .unwrap_or(("", rest_of_pattern));
    let between = name
        .strip_prefix(start)
        .and_then(|rest| rest.strip_suffix(end));
    let Some(mut rest) = between else {
        return false;
    };

    for piece in middle.split('*') {
        match rest.split_once(piece) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    true
}

impl LimitRule {
    /// Whether its key is a pattern that fits the result's name, alone or with its metric.
    pub fn fits(&self, result: &NamedResult) -> bool {
        result.spellings().any(|name| fits(&self.key, &name))
    }

    fn count_of_literal_letters(&self) -> usize {
        self.key.chars().filter(|letter| *letter != '*').count()
    }
}

impl CaseLimits {
    /// Of the patterns that fit, the one that spells the most out counts. A pattern comes before a metric.
    fn limit_of(&self, limited: Limited) -> Option<Limit> {
        let of_metric = |name: &str| self.rules.iter().find(|rule| rule.key == name);
        let rule = match limited.result {
            Some(result) => {
                let fitting = self.rules.iter().filter(|rule| rule.fits(result));
                let closest = fitting.max_by_key(|rule| rule.count_of_literal_letters());
                closest.or_else(|| of_metric(limited.metric))
            }
            // These are judged as finer measures of the time that a command takes.
            None if [DUET_CPU, CPU].contains(&limited.metric) => {
                of_metric(limited.metric).or_else(|| of_metric(WALL))
            }
            None => of_metric(limited.metric),
        };
        rule.map(|rule| rule.limit)
    }
}

impl SuiteLimits {
    pub fn case(&self, stage: &str, id: &str) -> Option<&CaseLimits> {
        let is_in_stage = |case: &CaseLimits| case.stage.as_ref().is_none_or(|own| own == stage);
        self.cases
            .iter()
            .find(|case| case.id == id && is_in_stage(case))
    }

    /// There is none if the file says nothing that applies.
    fn limit_of(&self, limited: Limited) -> Option<Limit> {
        let case = self.case(limited.stage, limited.case);
        let of_case = case.and_then(|case| case.limit_of(limited));
        of_case.or(self.general.map(Limit::AtMost))
    }

    fn shares(&self) -> impl Iterator<Item = f64> {
        let rules = self.cases.iter().flat_map(|case| &case.rules);
        rules
            .filter_map(|rule| rule.limit.share())
            .chain(self.general)
    }
}

impl Limit {
    fn share(self) -> Option<f64> {
        match self {
            Self::AtMost(share) => Some(share),
            Self::Off => None,
        }
    }
}

impl AcceptedSlowdown {
    pub fn names(&self, result: &NamedResult) -> bool {
        result.spellings().any(|name| name == self.name)
    }

    fn covers(&self, limited: Limited) -> bool {
        self.name == limited.case || limited.result.is_some_and(|result| self.names(result))
    }
}

impl Limits {
    fn files(&self) -> impl Iterator<Item = &SuiteLimits> {
        let of_base = self.change.iter().flat_map(|change| &change.of_base);
        std::iter::once(&self.own).chain(of_base)
    }

    /// The one figure that stands for them all where only one can be told. There is none if nothing has a limit.
    pub fn general(&self) -> Option<f64> {
        let of_files = self
            .files()
            .filter_map(|file| file.general)
            .reduce(f64::min);
        let strictest = || self.files().flat_map(SuiteLimits::shares).reduce(f64::min);
        self.by_flag.or(of_files).or_else(strictest)
    }

    /// The share by which it may be worse. There is none if it is not judged.
    pub fn share_of(&self, limited: Limited) -> Option<f64> {
        let said: Vec<Limit> = self
            .files()
            .filter_map(|file| file.limit_of(limited))
            .collect();
        let strictest = said
            .iter()
            .filter_map(|limit| limit.share())
            .reduce(f64::min);
        let is_off = !said.is_empty() && strictest.is_none();
        if is_off {
            return None;
        }

        let accepted = self.change.iter().flat_map(|change| &change.slowdowns);
        let mut share = self.by_flag.or(strictest)?;
        for slowdown in accepted.filter(|slowdown| slowdown.covers(limited)) {
            share = share.max(slowdown.limit.share()?);
        }
        Some(share)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{MetricInfo, RESULT_TIME, SECONDS, seeded};

    fn file(general: Option<f64>, rules: &[(&str, Limit)]) -> SuiteLimits {
        let rule = |(key, limit): &(&str, Limit)| LimitRule {
            key: (*key).to_owned(),
            limit: *limit,
            line: 1,
        };
        let case = CaseLimits {
            id: "micro".to_owned(),
            rules: rules.iter().map(rule).collect(),
            ..CaseLimits::default()
        };
        SuiteLimits {
            general,
            cases: vec![case],
        }
    }

    fn share_of(limits: &Limits, name: &str) -> Option<f64> {
        let result = NamedResult {
            name: name.to_owned(),
            metric: MetricInfo::cost(RESULT_TIME, SECONDS),
        };
        limits.share_of(Limited {
            stage: "diff",
            case: "micro",
            metric: RESULT_TIME,
            result: Some(&result),
        })
    }

    #[test]
    fn the_closest_rule_of_the_stricter_file_holds_until_a_flag_or_a_trailer_says_otherwise() {
        use Limit::{AtMost, Off};
        let mut limits = Limits {
            own: file(
                Some(0.05),
                &[
                    ("lexer/big", AtMost(0.2)),
                    ("lexer/*", AtMost(0.02)),
                    ("net*", Off),
                    ("disk", Off),
                ],
            ),
            ..Limits::default()
        };
        let shares = |limits: &Limits| {
            ["lexer/big", "lexer/small", "network", "disk", "other"]
                .map(|name| share_of(limits, name))
        };
        assert_eq!(
            shares(&limits),
            [Some(0.2), Some(0.02), None, None, Some(0.05)]
        );

        let accepted = AcceptedSlowdown {
            name: "other".to_owned(),
            limit: AtMost(0.5),
            commit: String::new(),
        };
        limits.change = Some(ChangeTerms {
            of_base: Some(file(Some(0.1), &[("network", Off)])),
            slowdowns: vec![accepted],
            ..ChangeTerms::default()
        });
        assert_eq!(
            shares(&limits),
            [Some(0.1), Some(0.02), None, Some(0.1), Some(0.5)]
        );

        limits.by_flag = Some(0.3);
        assert_eq!(
            shares(&limits),
            [Some(0.3), Some(0.3), None, Some(0.3), Some(0.5)]
        );
    }

    #[test]
    fn a_result_keeps_its_limit_when_it_gets_a_namesake() {
        let names = [
            ("BenchmarkParse", "m/a.BenchmarkParse"),
            ("test_parse", "tests/test_a.py::test_parse"),
            ("text > parse", "src/a.bench.ts > text > parse"),
            ("Parser.parse[size=1]", "org.one.Parser.parse[size=1]"),
            ("parse", "parse #2"),
        ];
        for (key, name) in names {
            let own = file(Some(0.5), &[(key, Limit::AtMost(0.02))]);
            let limits = Limits {
                own,
                ..Limits::default()
            };
            assert_eq!(share_of(&limits, name), Some(0.02), "{name}");
            assert_eq!(share_of(&limits, &format!("{name}s")), Some(0.5), "{name}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_pattern_fits_what_its_regex_matches(pattern in "[ab*]{0,6}", name in "[ab]{0,6}") {
            let regex = regex::Regex::new(&format!("^{}$", pattern.replace('*', ".*"))).unwrap();
            prop_assert_eq!(fits(&pattern, &name), regex.is_match(&name));
        }
    }
}
