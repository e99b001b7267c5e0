//! Everything that is written about a run. All of it derives from the state, and so from the journal.

mod baseline;
mod charts;
mod compare;
mod document;
mod draft;
mod files;
mod glance;
mod hyperfine;
mod markdown;
mod page;
mod promote;
mod provenance;
mod results;
mod sections;
mod setting;
mod spreadsheet;
mod stage_files;
mod summaries;
#[cfg(test)]
mod tests;
mod uffs;
mod web;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub use self::baseline::load_baseline;
pub use self::compare::compare;
pub use self::draft::{set_edited_draft_aside, write_draft};
pub use self::hyperfine::{Export, write_export};
pub use self::promote::Promotion;
pub use self::provenance::{write_provenance, write_state};
pub use self::stage_files::write_stage;
pub use self::web::serve;
use crate::bundle::{LOGS, RESULTS, write_text};
use crate::model::state::RunState;
use crate::model::suite::Better;
use crate::model::table::UNLIMITED_WIDTH;
use crate::model::text::{counted, file_stem, printable_lines};

/// Writes every file but the draft and its charts. The one that matters most comes first, in case the disk is full.
pub fn write_results(state: &RunState, folder: &Path) -> Result<()> {
    results::write(state, &Vec::from_iter(state.included_cells()), &folder.join(RESULTS))?;
    write_text(&folder.join(files::TABLE), &state.results_text(UNLIMITED_WIDTH))?;
    write_provenance(state, folder)?;
    stage_files::started_stages(state).try_for_each(|stage| write_stage(state, stage, folder))?;
    write_text(&folder.join(files::PAGE), &page::render(state)?)?;
    write_failure_logs(state, folder)
}

/// Draws the charts of summary CSVs into a folder, and says what it found and wrote.
pub fn write_summary_charts(files: &[PathBuf], labels: &[(String, String)], folder: &Path) -> Result<Vec<String>> {
    let (mut all, mut lines) = (summaries::Summaries::new(), Vec::new());
    for file in files {
        let rows = summaries::read(file)?;
        let failed = rows.values().filter(|figures| figures.is_none()).count();
        let mut line = format!("{}: {}", file.display(), counted(rows.len(), "row"));
        let repeated = rows.keys().filter(|key| all.contains_key(*key)).count();
        for (count, fate) in [(failed, "left out for not passing"), (repeated, "in place of an earlier file's")] {
            line.extend((count > 0).then(|| format!(", {count} {fate}")));
        }
        lines.push(line);
        all.extend(rows);
    }
    let gallery = charts::of_summaries(&all, labels)?;
    lines.extend(gallery.remarks);
    if gallery.charts.is_empty() {
        bail!(
            "there is nothing to chart. It takes a COMPLETED row of a stage, or a passing HOT row of UFFS that is a \
             full_scan or has a rival on its drive and pattern.\n{}",
            lines.join("\n")
        );
    }
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    for chart in gallery.charts {
        let path = folder.join(chart.file);
        write_text(&path, &chart.svg)?;
        lines.push(format!("Wrote {}", path.display()));
    }
    Ok(lines)
}

fn write_failure_logs(state: &RunState, folder: &Path) -> Result<()> {
    for (cell, failure) in state.included_cells().filter_map(|cell| Some((cell, state.cells[cell].failure.as_ref()?))) {
        let name = state.plan.cell_name(cell);
        let path = files::subfolder(folder, LOGS)?.join(format!("cell-{cell}-{}.log", file_stem(&name)));
        let log = format!("{name}\n$ {}\n{}\n\n{}\n", state.plan.cells[cell].command, failure.reason, failure.stderr);
        write_text(&path, &printable_lines(&log))?;
    }
    Ok(())
}

/// Reads a file that a person may have saved: UTF-8, or what its byte order mark says.
fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn better_word(better: Better) -> &'static str {
    match better {
        Better::Lower => "lower",
        Better::Higher => "higher",
    }
}
