//! Their `baseline.json`: medians alone.

use serde::Deserialize;
use serde_json::Value;

use super::summaries::drive_id;
use crate::model::{Baseline, BaselineCell, SECONDS};

#[derive(Deserialize)]
struct PublishedBaseline {
    report: Option<String>,
    measured: Option<String>,
    cells: Vec<PublishedCell>,
}

#[derive(Deserialize)]
struct PublishedCell {
    drive: String,
    pattern: String,
    /// Null where it did not run, but never left out.
    #[serde(deserialize_with = "Option::deserialize")]
    uffs_p50_ms: Option<f64>,
    es_p50_ms: Option<f64>,
}

pub fn are_theirs(cells: &[Value]) -> bool {
    cells.iter().any(|cell| cell.get("drive").is_some())
}

pub fn parse(text: &str) -> serde_json::Result<Baseline> {
    let PublishedBaseline {
        report,
        measured,
        cells,
    } = serde_json::from_str(text)?;
    let cells = cells.iter().flat_map(|cell| {
        [("uffs", cell.uffs_p50_ms), ("everything", cell.es_p50_ms)]
            .into_iter()
            .filter_map(|(tool, median)| {
                Some(BaselineCell {
                    stage: "cross-tool".to_owned(),
                    benchmark_id: cell.pattern.trim().to_lowercase(),
                    tool: tool.to_owned(),
                    target: drive_id(&cell.drive),
                    median: median? / 1e3,
                    unit: SECONDS.to_owned(),
                    ..BaselineCell::default()
                })
            })
    });
    Ok(Baseline {
        name: report.unwrap_or_default(),
        measured,
        cells: cells.collect(),
        ..Baseline::default()
    })
}

/// The version that their `baseline.json` gives for a tool.
pub fn published_version<'a>(baseline: &'a Value, tool: &str) -> Option<&'a str> {
    baseline[format!("{}_version", if tool == "everything" { "es" } else { tool })].as_str()
}
