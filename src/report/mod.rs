//! Everything that is written about a run. Every figure in it comes from `analysis`, and so from the journal.

mod baseline;
mod charts;
mod columns;
mod comment;
mod commits;
mod compare;
mod document;
mod draft;
mod exports;
mod files;
mod hyperfine_baseline;
mod listings;
mod markdown;
mod page;
mod promote;
mod prose;
mod provenance;
mod regressions;
mod sections;
mod setting;
mod sheet;
mod spreadsheet;
mod stage_files;
mod stage_section;
mod studies;
mod summaries;
#[cfg(test)]
mod tests;
mod trend;
mod uffs;
mod web;

use std::path::Path;

use anyhow::Result;

pub use self::baseline::load_baseline;
pub use self::compare::compare;
pub use self::draft::{edited_draft, has_edited_draft, set_edited_draft_aside, write_charts, write_draft};
pub use self::exports::{
    HYPERFINE_METRICS, check_place, check_writable, render_export, replace_stale_exports, write_export,
    write_kept_exports,
};
pub use self::hyperfine_baseline::baseline_caveat;
pub use self::promote::Promotion;
pub use self::provenance::{write_provenance, write_state};
pub use self::stage_files::write_stage;
pub use self::summaries::write_summary_charts;
pub use self::trend::Trend;
pub use self::web::serve;
use crate::analysis::Analysis;
use crate::bundle::{Durability, LOGS, RESULTS, write_json, write_text};
use crate::display::{UNLIMITED_WIDTH, results_text};
use crate::model::{RunState, file_stem, printable_lines};

/// Writes every file but the draft and its charts. The one that matters most comes first, in case the disk is full.
pub fn write_results(analysis: &Analysis, folder: &Path) -> Result<()> {
    let state = analysis.run;
    write_json(&folder.join(RESULTS), Durability::Derived, &analysis.results(state.included_cells()))?;
    write_text(&folder.join(files::TABLE), &results_text(analysis, UNLIMITED_WIDTH))?;
    write_provenance(state, folder)?;
    stage_files::started_stages(state).try_for_each(|stage| write_stage(analysis, stage, folder))?;
    write_page(analysis, folder)?;
    write_failure_logs(state, folder)
}

/// It follows the folder's draft, if a person has edited that.
pub fn write_page(analysis: &Analysis, folder: &Path) -> Result<()> {
    let page = page::render(analysis, edited_draft(analysis.run, folder).as_deref())?;
    write_text(&folder.join(files::PAGE), &page)
}

fn write_failure_logs(state: &RunState, folder: &Path) -> Result<()> {
    for (cell, failure) in state.included_cells().filter_map(|cell| Some((cell, state.cells[cell].failure.as_ref()?))) {
        let name = state.plan.cell_name(cell);
        let path = files::subfolder(folder, LOGS)?.join(format!("cell-{}-{}.log", cell.0, file_stem(&name)));
        let log = format!("{name}\n$ {}\n{}\n\n{}\n", state.plan.cells[cell].command, failure.reason, failure.stderr);
        write_text(&path, &printable_lines(&log))?;
    }
    Ok(())
}
