//! Charts from summary CSVs alone. Those hold no samples, so these show no interval and give no verdict.

mod stage_charts;
mod stage_rows;

use std::hash::Hash;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::charts::gallery::PlacedGallery;
use super::files::read_text;
use super::sheet::{Sheet, Summaries};
use super::uffs;
use crate::disk::{Need, Outputs};
use crate::model::counted;

/// The rows of all the files that have been read, by their layout.
#[derive(Default)]
struct AllRows {
    of_stages: Summaries<stage_rows::Setting>,
    of_uffs: Summaries<uffs::summaries::Setting>,
}

impl AllRows {
    /// Adds the rows of one file, and says what it held.
    fn add(&mut self, text: &str) -> Result<String> {
        let sheet = Sheet::find(text, &[uffs::summaries::LAYOUT, stage_rows::LAYOUT])?;
        if sheet.layout == stage_rows::LAYOUT {
            let rows = stage_rows::read(&sheet)?;
            return Ok(merge(&mut self.of_stages, rows));
        }
        let rows = uffs::summaries::read(sheet)?;
        Ok(merge(&mut self.of_uffs, rows))
    }

    fn has_tool(&self, name: &str) -> bool {
        let of_stages = self.of_stages.keys().map(|key| &key.tool);
        let of_uffs = self.of_uffs.keys().map(|key| &key.tool);
        of_stages
            .chain(of_uffs)
            .any(|tool| tool.eq_ignore_ascii_case(name))
    }
}

/// Adds a file's rows to the others, and says how many there were and what became of them.
fn merge<S: Hash + Eq>(all: &mut Summaries<S>, rows: Summaries<S>) -> String {
    let failed = rows.values().filter(|figures| figures.is_none()).count();
    let repeated = rows.keys().filter(|key| all.contains_key(*key)).count();

    let mut account = counted(rows.len(), "row");
    if failed > 0 {
        account += &format!(", {failed} left out for not passing");
    }
    if repeated > 0 {
        account += &format!(", {repeated} in place of an earlier file's");
    }

    all.extend(rows);
    account
}

/// Draws the charts into a folder, and says what it found and wrote. `labels` pairs a tool with the text to show.
pub fn write_summary_charts(
    files: &[PathBuf],
    labels: &[(String, String)],
    folder: &Path,
) -> Result<Vec<String>> {
    let mut rows = AllRows::default();
    let mut lines = Vec::new();
    for file in files {
        let text = read_text(file)?;
        let account = rows
            .add(&text)
            .with_context(|| format!("cannot chart {}", file.display()))?;
        lines.push(format!("{}: {account}", file.display()));
    }

    let mut gallery = uffs::charts::draw(&rows.of_uffs, labels)?;
    stage_charts::add(&mut gallery, &rows.of_stages, labels)?;
    lines.append(&mut gallery.remarks);
    for (name, _) in labels {
        if !uffs::charts::knows(name) && !rows.has_tool(name) {
            lines.push(format!(
                "The label for `{name}` is not used: no row has that tool."
            ));
        }
    }
    if gallery.charts.is_empty() {
        bail!(
            "there is nothing to chart. It takes a COMPLETED row of a stage, or {}.\n{}",
            uffs::summaries::CHARTABLE,
            lines.join("\n")
        );
    }

    let mut outputs = Outputs::default();
    for file in files {
        outputs.protect(file, Need::Source);
    }
    let placed = PlacedGallery::admit(gallery, folder, &mut outputs)?;
    lines.extend(placed.write()?);
    Ok(lines)
}
