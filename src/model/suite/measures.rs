//! What is read from a run: metrics, checks, and symptoms in its output.

use regex::Regex;

use super::step::Step;
use crate::model::formula::Formula;
use crate::model::harness::Stream;
use crate::model::key::Values;
use crate::model::metrics::MetricInfo;
use crate::model::template::Template;

/// Something to look for in a command's output.
#[derive(Clone, Debug)]
pub struct Extractor {
    pub from: Stream,
    pub pattern: Pattern,
}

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

#[derive(Clone, Debug)]
pub struct Probe {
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
        self.admits_tool(tool)
            && self
                .params
                .iter()
                .all(|(name, value)| params.get(name) == Some(value))
    }
}

#[derive(Clone, Debug)]
pub struct Metric {
    pub info: MetricInfo,
    pub source: MetricSource,
    /// A word to record, such as a backend, in place of a number.
    pub text: bool,
    pub optional: bool,
    pub filter: Filter,
}

impl Metric {
    pub fn in_output(&self) -> Option<&Extractor> {
        if let MetricSource::Output(extractor) = &self.source {
            Some(extractor)
        } else {
            None
        }
    }

    pub fn step(&self) -> Option<&Step> {
        if let MetricSource::Command { step, .. } = &self.source {
            Some(step)
        } else {
            None
        }
    }

    pub fn formula(&self) -> Option<&Formula> {
        if let MetricSource::Formula(formula) = &self.source {
            Some(formula)
        } else {
            None
        }
    }
}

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

#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub test: CheckTest,
    /// When the condition does not hold the check cannot be judged, and the cell is unsupported for this reason.
    pub judge_if: Option<(Formula, String)>,
    pub filter: Filter,
}

impl Check {
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let asserted = if let CheckTest::Assert(formula) = &self.test {
            Some(formula)
        } else {
            None
        };
        asserted
            .into_iter()
            .chain(self.judge_if.iter().map(|(condition, _)| condition))
    }

    pub fn in_output(&self) -> Option<&Extractor> {
        if let CheckTest::Output(extractor) = &self.test {
            Some(extractor)
        } else {
            None
        }
    }

    pub fn step(&self) -> Option<&Step> {
        if let CheckTest::Command(step) = &self.test {
            Some(step)
        } else {
            None
        }
    }
}

#[derive(Clone, Debug)]
pub enum CheckTest {
    Command(Step),
    Assert(Formula),
    Output(Extractor),
}
