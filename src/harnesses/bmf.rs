//! The Bencher Metric Format: measures by name, for results by name. In its version 1 each result
//! has a list of variants, which have the measures.

use super::filters;
use super::json::{Json, Object, for_each_document};
use super::namesakes::tell_apart_by_order;
use super::number::Number;
use super::reading::{Format, Printed, Reading, Readings, Unreadable};
use crate::model::Quantity;

pub const FORMAT: Format = Format {
    name: "bmf",
    advice: r#"It is JSON like {"parse": {"latency": {"value": 88.0}}}."#,
    read,
    filter: filters::none,
};

/// The units of Bencher's own measures, as the format itself has none.
const UNITS: [(&str, &str); 4] = [
    ("latency", "ns"),
    ("throughput", "ops/s"),
    ("file-size", "bytes"),
    ("build-time", "s"),
];
const VALUE: &str = "value";
const MEASURES: &str = "measures";

/// A measure's name and unit. One of Bencher's own has its usual spelling, and any other no unit.
fn metric_of(measure: &str) -> (&str, &str) {
    let slug = measure.replace(' ', "-");
    let known = UNITS
        .into_iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(&slug));
    known.unwrap_or((measure, ""))
}

fn reading_of(name: &str, measure: &str, number: Number) -> Reading {
    let (metric, unit) = metric_of(measure);
    let telling_name = if metric == VALUE { name } else { metric };
    Reading::of_quantity(name, metric, number, unit, Quantity::of(telling_name, unit))
}

/// Whether it has any measure, as a program may also log objects of another shape.
fn is_report(document: &Object) -> Result<bool, Unreadable> {
    for (_, result) in &document.0 {
        for (_, figures) in result.object()?.0 {
            if figures.object()?.get(VALUE).is_some() {
                return Ok(true);
            }
        }
        for variant in result.elements()? {
            if variant.object()?.get(MEASURES).is_some() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// `parse[size=64]`, with the parameters in the order of their names.
fn name_of_variant(name: &str, variant: &Object) -> Result<String, Unreadable> {
    let parameters = variant.get("parameters").map(Json::object).transpose()?;
    let mut assignments = Vec::new();
    for (parameter, value) in parameters.unwrap_or_default().0 {
        assignments.push(format!("{parameter}={}", value.text()));
    }
    if assignments.is_empty() {
        return Ok(name.to_owned());
    }
    assignments.sort();
    Ok(format!("{name}[{}]", assignments.join(",")))
}

fn add_measures(readings: &mut Readings, name: &str, measures: Json) -> Result<(), Unreadable> {
    for (measure, figures) in measures.object()?.0 {
        let figures = figures.object()?;
        let value = figures.get(VALUE);
        if value.is_some() || figures.0.is_empty() {
            let number = value.map_or(Number::NONE, Json::number);
            readings.add(reading_of(name, &measure, number))?;
            continue;
        }

        // In place of one value, a measure may have several with names of their own.
        for (statistic, figure) in figures.0 {
            let mut reading = reading_of(name, &measure, figure.number());
            reading.metric.name += &format!(".{statistic}");
            readings.add(reading)?;
        }
    }
    Ok(())
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let mut readings = Readings::default();
    for_each_document(printed.text, |document| {
        if !is_report(&document)? {
            return Ok(());
        }
        for (name, result) in document.0 {
            add_measures(&mut readings, &name, result)?;
            for variant in result.elements()? {
                let variant = variant.object()?;
                if let Some(measures) = variant.get(MEASURES) {
                    add_measures(&mut readings, &name_of_variant(&name, &variant)?, measures)?;
                }
            }
        }
        Ok(())
    })?;
    Ok(tell_apart_by_order(readings))
}
