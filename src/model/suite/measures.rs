//! What is read from a run: metrics, checks, and symptoms in its output.

use regex::Regex;

use super::step::Step;
use crate::model::formula::Formula;
use crate::model::harness::Stream;
use crate::model::key::Values;
use crate::model::metrics::{Better, MetricInfo};
use crate::model::template::Template;

/// Something to look for in a command's output.
#[derive(Clone, Debug)]
pub struct Extractor {
    pub from: Stream,
    pub pattern: Pattern,
}

/// How a value is found in a command's output.
#[derive(Clone, Debug)]
pub enum Pattern {
    Regex(Regex),
    JsonPointer(String),
}

impl Pattern {
    pub fn source(&self) -> &str {
        match self {
            Self::Regex(regex) => regex.as_str(),
            Self::JsonPointer(pointer) => pointer,
        }
    }
}

/// Output that decides how a run went, whatever its exit code.
#[derive(Clone, Debug)]
pub struct Symptom {
    pub extractor: Extractor,
    pub reason: Option<String>,
}

/// A command that tells how many records a target has, and the regex that finds the number in its
/// output.
#[derive(Clone, Debug)]
pub struct RecordCounter {
    pub step: Step,
    pub regex: Template,
}

/// Narrows a metric or a check to some of a case's cells.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub tools: Vec<String>,
    pub params: Values,
}

impl Filter {
    pub(super) fn admits_tool(&self, tool: &str) -> bool {
        self.tools.is_empty() || self.tools.iter().any(|id| id == tool)
    }

    pub fn admits(&self, tool: &str, params: &Values) -> bool {
        let has_value = |(name, value)| params.get(name) == Some(value);
        self.admits_tool(tool) && self.params.iter().all(has_value)
    }
}

/// A value that a case reads or derives for each run, beside those that every run has.
#[derive(Clone, Debug)]
pub struct Metric {
    pub info: MetricInfo,
    /// The better direction, if the suite states it.
    pub stated: Option<Better>,
    pub source: MetricSource,
    /// A word to record, such as a backend, in place of a number.
    pub text: bool,
    pub optional: bool,
    pub filter: Filter,
}

impl Metric {
    /// How it is found in the timed command's own output, if it is.
    pub fn in_output(&self) -> Option<&Extractor> {
        match &self.source {
            MetricSource::Output(extractor) => Some(extractor),
            _ => None,
        }
    }

    /// The untimed command that it is read from, if it has one.
    pub fn step(&self) -> Option<&Step> {
        match &self.source {
            MetricSource::Command { step, .. } => Some(step),
            _ => None,
        }
    }

    pub fn formula(&self) -> Option<&Formula> {
        match &self.source {
            MetricSource::Formula(formula) => Some(formula),
            _ => None,
        }
    }
}

/// Where the value of a case's own metric comes from.
#[derive(Clone, Debug)]
pub enum MetricSource {
    Output(Extractor),
    Command {
        step: Step,
        extractor: Extractor,
        before_run: bool,
    },
    Formula(Formula),
}

/// Something that must hold of a run, or its cell fails.
#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub test: CheckTest,
    /// When the condition does not hold the check cannot be judged, and the cell is unsupported for this reason.
    pub judge_if: Option<(Formula, String)>,
    pub filter: Filter,
}

impl Check {
    /// What it asserts, and the condition under which it is judged.
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let asserted = match &self.test {
            CheckTest::Assert(formula) => Some(formula),
            _ => None,
        };
        let condition = self.judge_if.as_ref().map(|(condition, _)| condition);
        asserted.into_iter().chain(condition)
    }

    /// What it looks for in the timed command's own output, if it does.
    pub fn in_output(&self) -> Option<&Extractor> {
        match &self.test {
            CheckTest::Output(extractor) => Some(extractor),
            _ => None,
        }
    }

    /// The untimed command that must succeed, if it has one.
    pub fn step(&self) -> Option<&Step> {
        match &self.test {
            CheckTest::Command(step) => Some(step),
            _ => None,
        }
    }
}

/// How a check is decided: by a command that succeeds, a formula that holds, or output that is
/// there.
#[derive(Clone, Debug)]
pub enum CheckTest {
    Command(Step),
    Assert(Formula),
    Output(Extractor),
}
