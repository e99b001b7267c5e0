//! The interface of a format.

use std::collections::HashMap;

use crate::model::{Better, MetricInfo, RESULT_TIME, SECONDS, clip, in_base_unit, is_rate};

/// A figure takes about 200 bytes in memory, however few it took to print.
pub const MOST_FIGURES: usize = 250_000;
pub const LONGEST_NAME: usize = 1000;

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
    TooManyFigures,
    /// With the start of the name.
    NameTooLong(String),
}

/// The figures of one run. Each is held to the limits as it is added, so that no output can fill the memory.
#[derive(Default, derive_more::Deref)]
pub struct Readings(Vec<Reading>);

impl Readings {
    pub fn of(readings: impl IntoIterator<Item = Reading>) -> Result<Self, Unreadable> {
        let mut all = Self::default();
        all.add(readings)?;
        Ok(all)
    }

    pub fn add(&mut self, readings: impl IntoIterator<Item = Reading>) -> Result<(), Unreadable> {
        for reading in readings {
            let Reading {
                scope,
                name,
                metric,
                ..
            } = &reading;
            if scope.len() + name.len() + metric.name.len() + metric.unit.len() > LONGEST_NAME {
                return Err(Unreadable::NameTooLong(clip(name, 40)));
            }
            if self.0.len() == MOST_FIGURES {
                return Err(Unreadable::TooManyFigures);
            }
            self.0.push(reading);
        }
        Ok(())
    }

    pub fn into_list(self) -> Vec<Reading> {
        self.0
    }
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
        let better = if is_rate(&unit) {
            Better::Higher
        } else {
            Better::Lower
        };
        let may_be_zero = unit != SECONDS && better == Better::Lower;
        let value = Some(value * scale).filter(|value| value.is_finite());
        Self {
            scope: String::new(),
            name: name.trim().to_owned(),
            metric: MetricInfo {
                name: metric.to_owned(),
                unit,
                better,
                may_be_zero,
            },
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
        Self {
            value: Err(clip(reason.trim(), 200)),
            ..Self::new(name, RESULT_TIME, 0.0, SECONDS)
        }
    }
}

/// For a format that repeats no result, and does not say which program each is of.
pub fn fail_namesakes(readings: Readings) -> Vec<Reading> {
    let mut readings = readings.into_list();
    let mut counts = HashMap::<_, usize>::new();
    readings
        .iter()
        .for_each(|reading| *counts.entry(reading.name.clone()).or_default() += 1);
    for reading in readings
        .iter_mut()
        .filter(|reading| counts[&reading.name] > 1)
    {
        reading.value = Err(
            "two benchmarks have this name. Rename one, or run one target at a time".to_owned(),
        );
    }
    readings
}

/// NaN for text that is no number. Commas group thousands.
pub fn number(text: &str) -> f64 {
    text.replace(',', "").parse().unwrap_or(f64::NAN)
}
