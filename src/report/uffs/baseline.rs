//! Reads the `baseline.json` of the UFFS benchmarks, which has medians alone.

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
    /// It is null where UFFS did not run, but it is never left out.
    #[serde(deserialize_with = "Option::deserialize")]
    uffs_p50_ms: Option<f64>,
    es_p50_ms: Option<f64>,
}

pub fn are_theirs(cells: &[Value]) -> bool {
    cells.iter().any(|cell| cell.get("drive").is_some())
}

pub fn parse(text: &str) -> serde_json::Result<Baseline> {
    let published: PublishedBaseline = serde_json::from_str(text)?;

    let mut cells = Vec::new();
    for cell in &published.cells {
        if let Some(milliseconds) = cell.uffs_p50_ms {
            cells.push(cell.of_tool("uffs", milliseconds));
        }
        if let Some(milliseconds) = cell.es_p50_ms {
            cells.push(cell.of_tool("everything", milliseconds));
        }
    }

    Ok(Baseline {
        name: published.report.unwrap_or_default(),
        measured: published.measured,
        cells,
        ..Baseline::default()
    })
}

impl PublishedCell {
    /// A published cell has the medians of two tools, each of which is a cell here.
    fn of_tool(&self, tool: &str, milliseconds: f64) -> BaselineCell {
        BaselineCell {
            stage: "cross-tool".to_owned(),
            benchmark_id: self.pattern.trim().to_lowercase(),
            tool: tool.to_owned(),
            target: drive_id(&self.drive),
            median: milliseconds / 1e3,
            unit: SECONDS.to_owned(),
            ..BaselineCell::default()
        }
    }
}

/// The version that their `baseline.json` gives for a tool.
pub fn published_version<'a>(baseline: &'a Value, tool: &str) -> Option<&'a str> {
    let their_name = if tool == "everything" { "es" } else { tool };
    baseline[format!("{their_name}_version")].as_str()
}
