//! The interface of a format.

use std::collections::HashMap;

use crate::model::{Better, MetricInfo, RESULT_TIME, SECONDS, clip, in_base_unit, is_rate};

pub struct Format {
    pub name: &'static str,
    /// How to make the harness print it.
    pub advice: &'static str,
    /// Text of another kind gives no readings.
    pub read: fn(Printed) -> Result<Vec<Reading>, Unreadable>,
}

/// What one run left.
#[derive(Clone, Copy)]
pub struct Printed<'a> {
    /// Where the results are: its stdout, or the file that it wrote.
    pub text: &'a str,
    /// Its stdout.
    pub console: &'a str,
    /// It exited with 0.
    pub has_succeeded: bool,
}

#[derive(Debug)]
pub enum Unreadable {
    CutShort,
    Malformed(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// What goes before the name to tell it from its namesakes, such as a package and a dot.
    pub scope: String,
    pub name: String,
    pub metric: MetricInfo,
    /// Or the error that the harness reported.
    pub value: Result<f64, String>,
    /// It is judged only if it is asked for by name.
    pub is_optional: bool,
}

impl Reading {
    /// A figure in any unit, converted to its base. More is better in a rate, and less in anything else.
    pub fn new(name: &str, metric: &str, value: f64, unit: &str) -> Self {
        let (scale, unit) = in_base_unit(unit);
        let better = if is_rate(&unit) { Better::Higher } else { Better::Lower };
        let may_be_zero = unit != SECONDS && better == Better::Lower;
        let value = Some(value * scale).filter(|value| value.is_finite());
        Self {
            scope: String::new(),
            name: name.trim().to_owned(),
            metric: MetricInfo { name: metric.to_owned(), unit, better, may_be_zero },
            value: value.ok_or_else(|| format!("its {metric} is not a number")),
            is_optional: false,
        }
    }

    /// Its metric is `time` if it is one, and else has the name of its unit.
    pub fn in_unit(name: &str, value: f64, unit: &str) -> Self {
        match in_base_unit(unit).1.as_str() {
            SECONDS => Self::new(name, RESULT_TIME, value, unit),
            "" => Self::new(name, "value", value, unit),
            base => Self::new(name, base, value, unit),
        }
    }

    pub fn failed(name: &str, reason: &str) -> Self {
        Self { value: Err(clip(reason.trim(), 200)), ..Self::new(name, RESULT_TIME, 0.0, SECONDS) }
    }
}

/// For a format that repeats no result, and does not say which program each is of.
pub fn fail_namesakes(mut readings: Vec<Reading>) -> Vec<Reading> {
    let mut counts = HashMap::<_, usize>::new();
    readings.iter().for_each(|reading| *counts.entry(reading.name.clone()).or_default() += 1);
    for reading in readings.iter_mut().filter(|reading| counts[&reading.name] > 1) {
        reading.value = Err("two benchmarks have this name. Rename one, or run one target at a time".to_owned());
    }
    readings
}

/// NaN for text that is no number. Commas group thousands.
pub fn number(text: &str) -> f64 {
    text.replace(',', "").parse().unwrap_or(f64::NAN)
}
