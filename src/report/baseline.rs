//! Reading the earlier results that a run is compared with.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::read_text;
use super::uffs::PublishedBaseline;
use crate::bundle::Bundle;
use crate::model::baseline::Baseline;
use crate::model::event::FORMAT;
use crate::model::os_text::text_of;

const ACCEPTED: &str = "Give a bundle's folder, or the baseline.json that `promote` writes.";

/// Reads a bundle, a `baseline.json` that `promote` wrote, or the one that the UFFS benchmarks publish.
pub fn load_baseline(path: &Path) -> Result<Baseline> {
    let name = text_of(path);
    let mut baseline = match path.is_dir() {
        true => Bundle::open(path)?.load()?.as_baseline(&name),
        false => parse(&read_text(path)?).with_context(|| format!("{name} cannot serve as a baseline"))?,
    };
    if baseline.cells.is_empty() {
        bail!("{name} cannot serve as a baseline: it has no completed result. Give one from a run that finished.");
    }
    if baseline.name.is_empty() {
        baseline.name = name;
    }
    Ok(baseline)
}

fn decode<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| anyhow::anyhow!("{error}. {ACCEPTED}"))
}

fn parse(text: &str) -> Result<Baseline> {
    let document: Value = decode(text)?;
    let major = |format: &str| format.split('.').next()?.parse::<u32>().ok();
    if let Some(format) = document["schema_version"].as_str().filter(|format| major(format) > major(FORMAT)) {
        bail!("its format, {format}, is newer than this benchgate's {FORMAT}. Upgrade benchgate.");
    }
    let Some(cells) = document["cells"].as_array() else { bail!("it has no list of `cells`. {ACCEPTED}") };
    let baseline: Baseline = if cells.iter().any(|cell| cell.get("drive").is_some()) {
        decode::<PublishedBaseline>(text)?.into()
    } else {
        for (index, cell) in cells.iter().enumerate() {
            let keys = ["stage", "benchmark_id", "tool", "target", "median"];
            if let Some(key) = keys.iter().find(|key| cell[**key].is_null()) {
                bail!("cell {} has no `{key}`. {ACCEPTED}", index + 1);
            }
        }
        decode(text)?
    };
    let mut medians = HashMap::new();
    for cell in &baseline.cells {
        let key = (&cell.stage, &cell.benchmark_id, &cell.tool, &cell.target, json!(cell.parameters).to_string());
        if medians.insert(key, cell.median).is_some_and(|earlier| earlier != cell.median) {
            bail!("it has two results for {} with {} on {}. Remove one.", cell.benchmark_id, cell.tool, cell.target);
        }
    }
    Ok(baseline)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PUBLISHED: &str = r#"{"report": "old.md", "cells": [
        {"drive": "C+D", "pattern": "exact", "uffs_p50_ms": 20, "es_p50_ms": 70, "rows": 3},
        {"drive": "c:", "pattern": "full_scan", "uffs_p50_ms": 1500, "es_p50_ms": null}]}"#;

    fn load(bytes: &[u8]) -> Result<Baseline> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        load_baseline(file.path())
    }

    #[test]
    fn the_published_form_gives_a_cell_for_each_tool_that_ran() {
        let wide: Vec<u8> = format!("\u{feff}{PUBLISHED}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let cells = load(&wide).unwrap().cells;
        let found = Vec::from_iter(cells.iter().map(|cell| (cell.tool.as_str(), cell.target.as_str(), cell.median)));
        assert_eq!(found, [("uffs", "C,D", 0.02), ("everything", "C,D", 0.07), ("uffs", "C", 1.5)]);
    }

    #[test]
    fn what_is_no_baseline_is_named() {
        let twice = PUBLISHED.replace("c:", "C+D").replace("full_scan", "exact");
        let cases = [
            (r#"{"results": []}"#, "no list of `cells`"),
            (r#"{"cells": []}"#, "no completed result"),
            (r#"{"cells": [{"stage": "a", "benchmark_id": "b", "tool": "c", "target": "d"}]}"#, "no `median`"),
            (r#"{"schema_version": "2.0", "cells": []}"#, "Upgrade"),
            ("{\n\"cells\": [,]}", "line 2"),
            (&PUBLISHED.replace("\"uffs_p50_ms\": 20,", ""), "uffs_p50_ms"),
            (&twice, "two results for exact"),
        ];
        for (text, cause) in cases {
            let error = format!("{:#}", load(text.as_bytes()).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
