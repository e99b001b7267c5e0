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

/// The format has no units. These are those of Bencher's own measures.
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

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let mut readings = Readings::default();
    for (name, measures) in documents::<IndexMap<String, IndexMap<String, Figure>>>(printed.text)?
        .iter()
        .flatten()
    {
        for (measure, figure) in measures {
            let known = UNITS
                .iter()
                .find(|(known, _)| known.eq_ignore_ascii_case(&measure.replace(' ', "-")));
            let (measure, unit) = known.copied().unwrap_or((measure, ""));
            readings.add([Reading::new(
                name,
                measure,
                figure.value.unwrap_or(f64::NAN),
                unit,
            )])?;
        }
    }
    Ok(readings.into_list())
}
