//! Reading the earlier results that a run is compared with.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;

use super::files::read_text;
use super::{hyperfine_baseline, uffs};
use crate::analysis::Analysis;
use crate::bundle::Bundle;
use crate::model::{Baseline, FORMAT, major_version, text_of};

const ACCEPTED: &str =
    "Give a bundle's folder, the baseline.json that `promote` writes, or hyperfine's JSON export.";

/// Reads a bundle, a `baseline.json` that `promote` wrote, hyperfine's JSON, or the file that the UFFS benchmarks publish.
pub fn load_baseline(path: &Path) -> Result<Baseline> {
    let name = text_of(path);
    let mut baseline = match path.is_dir() {
        true => Analysis::of(&Bundle::open(path)?.load()?).as_baseline(&name),
        false => parse(&read_text(path)?)
            .with_context(|| format!("{name} cannot serve as a baseline"))?,
    };
    if baseline.cells.is_empty() {
        bail!(
            "{name} cannot serve as a baseline: it has no completed result. Give one from a run that finished."
        );
    }
    if baseline.name.is_empty() {
        baseline.name = name;
    }
    Ok(baseline)
}

fn parse(text: &str) -> Result<Baseline> {
    let malformed = |error: serde_json::Error| anyhow!("{error}. {ACCEPTED}");
    let document: Value = serde_json::from_str(text).map_err(malformed)?;
    let is_newer = |format: &&str| major_version(format) > major_version(FORMAT);
    if let Some(format) = document["schema_version"].as_str().filter(is_newer) {
        bail!("its format, {format}, is newer than this benchgate's {FORMAT}. Upgrade benchgate.");
    }
    if hyperfine_baseline::is_theirs(&document) {
        return hyperfine_baseline::parse(&document);
    }
    let Some(cells) = document["cells"].as_array() else {
        bail!("it has no list of `cells`. {ACCEPTED}")
    };
    let baseline: Baseline = if uffs::baseline::are_theirs(cells) {
        uffs::baseline::parse(text).map_err(malformed)?
    } else {
        for (index, cell) in cells.iter().enumerate() {
            let keys = ["stage", "benchmark_id", "tool", "target", "median"];
            if let Some(key) = keys.iter().find(|key| cell[**key].is_null()) {
                bail!("cell {} has no `{key}`. {ACCEPTED}", index + 1);
            }
        }
        serde_json::from_str(text).map_err(malformed)?
    };
    let mut medians = HashMap::new();
    for cell in &baseline.cells {
        if medians
            .insert(cell.key(), cell.median)
            .is_some_and(|earlier| earlier != cell.median)
        {
            bail!(
                "it has two results for {} with {} on {}. Remove one.",
                cell.benchmark_id,
                cell.tool,
                cell.target
            );
        }
    }
    Ok(baseline)
}
