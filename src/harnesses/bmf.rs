//! The Bencher Metric Format: measures by name, for results by name.

use indexmap::IndexMap;
use serde::Deserialize;

use super::json::documents;
use super::reading::{Format, Printed, Reading, Readings, Unreadable};

pub const FORMAT: Format = Format {
    name: "bmf",
    advice: r#"It is JSON like {"parse": {"latency": {"value": 88.0}}}."#,
    read,
};

/// The units of Bencher's own measures, as the format itself has none.
const UNITS: [(&str, &str); 4] = [
    ("latency", "ns"),
    ("throughput", "ops/s"),
    ("file-size", "bytes"),
    ("build-time", "s"),
];

#[derive(Deserialize)]
struct Figure {
    #[serde(deserialize_with = "Option::deserialize")]
    value: Option<f64>,
}

/// The figures of each result, by the names of the results and then of their measures.
type Report = IndexMap<String, IndexMap<String, Figure>>;

/// A measure's name and unit. One of Bencher's own has its usual spelling, and any other no unit.
fn metric_of(measure: &str) -> (&str, &str) {
    let slug = measure.replace(' ', "-");
    let known = UNITS
        .into_iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(&slug));
    known.unwrap_or((measure, ""))
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let reports: Vec<Report> = documents(printed.text)?;
    let mut readings = Readings::default();
    for (name, measures) in reports.iter().flatten() {
        for (measure, figure) in measures {
            let (metric, unit) = metric_of(measure);
            let value = figure.value.unwrap_or(f64::NAN);
            readings.add(Reading::new(name, metric, value, unit))?;
        }
    }
    Ok(readings.into_list())
}
