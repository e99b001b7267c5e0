//! Reads the earlier results that a run is compared with.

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
const REQUIRED_KEYS: [&str; 5] = ["stage", "benchmark_id", "tool", "target", "median"];

/// Reads a bundle, a `baseline.json` that `promote` wrote, hyperfine's JSON, or the file that the UFFS benchmarks publish.
pub fn load_baseline(path: &Path) -> Result<Baseline> {
    let name = text_of(path);
    let mut baseline = if path.is_dir() {
        let run = Bundle::open(path)?.load()?;
        Analysis::of(&run).as_baseline(&name)
    } else {
        let text = read_text(path)?;
        parse(&text).with_context(|| format!("{name} cannot serve as a baseline"))?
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
    let document: Value = serde_json::from_str(text).map_err(malformed)?;
    if let Some(format) = document["schema_version"].as_str()
        && major_version(format) > major_version(FORMAT)
    {
        bail!("its format, {format}, is newer than this benchgate's {FORMAT}. Upgrade benchgate.");
    }
    if hyperfine_baseline::is_theirs(&document) {
        return hyperfine_baseline::parse(&document);
    }

    let Some(cells) = document["cells"].as_array() else {
        bail!("it has no list of `cells`. {ACCEPTED}");
    };
    let baseline = if uffs::baseline::are_theirs(cells) {
        uffs::baseline::parse(text).map_err(malformed)?
    } else {
        check_required_keys(cells)?;
        serde_json::from_str(text).map_err(malformed)?
    };

    check_one_result_a_cell(&baseline)?;
    Ok(baseline)
}

fn malformed(error: serde_json::Error) -> anyhow::Error {
    anyhow!("{error}. {ACCEPTED}")
}

/// Without this check, a key that is missing would be read as empty or as zero.
fn check_required_keys(cells: &[Value]) -> Result<()> {
    for (index, cell) in cells.iter().enumerate() {
        for key in REQUIRED_KEYS {
            if cell[key].is_null() {
                bail!("cell {} has no `{key}`. {ACCEPTED}", index + 1);
            }
        }
    }
    Ok(())
}

fn check_one_result_a_cell(baseline: &Baseline) -> Result<()> {
    let mut medians = HashMap::new();
    for cell in &baseline.cells {
        let earlier = medians.insert(cell.key(), cell.median);
        if earlier.is_some_and(|earlier| earlier != cell.median) {
            bail!(
                "it has two results for {} with {} on {}. Remove one.",
                cell.benchmark_id,
                cell.tool,
                cell.target
            );
        }
    }
    Ok(())
}
