//! The interface of a format, and the readings that its reader gives.

use std::collections::HashMap;

use crate::model::{Better, MetricInfo, RESULT_TIME, SECONDS, clip, in_base_unit, is_rate};

/// The most figures of one run. A figure takes about 200 bytes in memory, however few it took to
/// print.
pub const MOST_FIGURES: usize = 250_000;
/// The most bytes in a figure's scope, name, metric and unit together.
pub const LONGEST_NAME: usize = 1000;

/// The way in which one harness prints its results.
pub struct Format {
    pub name: &'static str,
    /// How to make the harness print this format.
    pub advice: &'static str,
    /// The format's reader. Text of another kind gives no readings.
    pub read: fn(Printed) -> Result<Vec<Reading>, Unreadable>,
}

/// What one run of a harness printed.
#[derive(Clone, Copy)]
pub struct Printed<'a> {
    /// The text with the results: the run's stdout, or the file that it wrote.
    pub text: &'a str,
    /// The run's stdout.
    pub console: &'a str,
    /// The run exited with 0.
    pub has_succeeded: bool,
}

/// Why a reader gave up on a text.
#[derive(Debug)]
pub enum Unreadable {
    CutShort,
    Malformed(String),
    TooManyFigures,
    /// A name, of which this is the start, passes [`LONGEST_NAME`].
    NameTooLong(String),
}

/// The figures of one run. Each is held to the limits as it is added, so that no output can fill
/// the memory.
#[derive(Default, derive_more::Deref)]
pub struct Readings(Vec<Reading>);

impl Readings {
    pub fn of(readings: impl IntoIterator<Item = Reading>) -> Result<Self, Unreadable> {
        let mut all = Self::default();
        all.add_all(readings)?;
        Ok(all)
    }

    pub fn add(&mut self, reading: Reading) -> Result<(), Unreadable> {
        let name_length = reading.scope.len() + reading.name.len();
        let metric_length = reading.metric.name.len() + reading.metric.unit.len();
        if name_length + metric_length > LONGEST_NAME {
            return Err(Unreadable::NameTooLong(clip(&reading.name, 40)));
        }
        if self.0.len() == MOST_FIGURES {
            return Err(Unreadable::TooManyFigures);
        }
        self.0.push(reading);
        Ok(())
    }

    pub fn add_all(
        &mut self,
        readings: impl IntoIterator<Item = Reading>,
    ) -> Result<(), Unreadable> {
        for reading in readings {
            self.add(reading)?;
        }
        Ok(())
    }

    pub fn into_list(self) -> Vec<Reading> {
        self.0
    }
}

/// Why a named result has no figure.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ResultFailure {
    #[error("its {metric} is not a number")]
    NotANumber { metric: String },
    /// The harness reported an error in these words.
    #[error("{0}")]
    Reported(String),
    #[error("it printed no figures")]
    NoFigures,
    #[error("the benchmark failed")]
    BenchmarkFailed,
    #[error("the test failed")]
    TestFailed,
    #[error("a test failed, and pytest did not say which. Pass it -rfE")]
    UnnamedTestFailed,
    #[error("two benchmarks have this name. Rename one, or run one target at a time")]
    SharedName,
}

/// One figure of one named result.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// What goes before the name to tell it from its namesakes, such as a package and a dot.
    pub scope: String,
    pub name: String,
    pub metric: MetricInfo,
    /// The figure, or why the result has none.
    pub value: Result<f64, ResultFailure>,
    /// The figure is judged only if it is asked for by name.
    pub is_optional: bool,
}

impl Reading {
    /// A figure in any unit, converted to its base. More is better in a rate, and less in anything
    /// else.
    pub fn new(name: &str, metric: &str, value: f64, unit: &str) -> Self {
        let (scale, unit) = in_base_unit(unit);
        let better = if is_rate(&unit) {
            Better::Higher
        } else {
            Better::Lower
        };
        let may_be_zero = unit != SECONDS && better == Better::Lower;
        let scaled = value * scale;
        let value = if scaled.is_finite() {
            Ok(scaled)
        } else {
            Err(ResultFailure::NotANumber {
                metric: metric.to_owned(),
            })
        };
        Self {
            scope: String::new(),
            name: name.trim().to_owned(),
            metric: MetricInfo {
                name: metric.to_owned(),
                unit,
                better,
                may_be_zero,
            },
            value,
            is_optional: false,
        }
    }

    /// A figure whose metric is `time` if its unit is one of time, and else has the name of its
    /// unit.
    pub fn in_unit(name: &str, value: f64, unit: &str) -> Self {
        let (_scale, base_unit) = in_base_unit(unit);
        let metric = match base_unit.as_str() {
            SECONDS => RESULT_TIME,
            "" => "value",
            other => other,
        };
        Self::new(name, metric, value, unit)
    }

    /// The reading of a result that failed as a whole.
    pub fn failed(name: &str, failure: ResultFailure) -> Self {
        Self {
            value: Err(failure),
            ..Self::new(name, RESULT_TIME, 0.0, SECONDS)
        }
    }
}

/// Fails the results that share a name, for a format that repeats no result and does not say which
/// program each is of.
pub fn fail_namesakes(readings: Readings) -> Vec<Reading> {
    let mut readings = readings.into_list();
    let mut counts: HashMap<String, usize> = HashMap::new();
    for reading in &readings {
        *counts.entry(reading.name.clone()).or_default() += 1;
    }
    for reading in &mut readings {
        if counts[&reading.name] > 1 {
            reading.value = Err(ResultFailure::SharedName);
        }
    }
    readings
}

/// The number in a text, or NaN if it is none. Commas group thousands.
pub fn number(text: &str) -> f64 {
    text.replace(',', "").parse().unwrap_or(f64::NAN)
}
