//! Everything that is written about a run. Every figure in it comes from `analysis`, and so from the journal.

mod again;
mod baseline;
mod bundle_files;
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
mod results_file;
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

use anyhow::Result;

pub use self::again::{Rendered, Rendering};
pub use self::baseline::load_baseline;
pub use self::bundle_files::{Contents, OwnFiles, contents_of, protect_bundle};
pub use self::compare::compare;
use self::draft::edited_draft;
pub use self::draft::{set_edited_draft_aside, write_draft};
pub use self::exports::{
    Exporting, HYPERFINE_METRICS, admit_export, claim_kept_exports, exports_still_own,
    render_export, replace_stale_exports, write_kept_exports,
};
pub use self::hyperfine_baseline::is_from_an_export;
pub use self::promote::Promotion;
pub use self::provenance::{write_provenance, write_state};
use self::results_file::ResultsFile;
pub use self::stage_files::write_stage;
pub use self::summaries::write_summary_charts;
pub use self::trend::Trend;
pub use self::web::serve;
use crate::analysis::Analysis;
use crate::bundle::{LOGS, RESULTS};
use crate::disk::Batch;
use crate::display::{UNLIMITED_WIDTH, text_of_results};
use crate::model::{RunState, file_stem, printable_lines};

/// Writes every file but the draft and its charts. The one that matters most comes first, in case the disk is full.
pub fn write_results(analysis: &Analysis, batch: &mut Batch) -> Result<()> {
    let state = analysis.run;
    let cells: Vec<_> = analysis.cells().collect();
    batch.write_json(RESULTS, &ResultsFile::of(state, analysis, &cells))?;
    batch.write_text(
        files::TABLE,
        &text_of_results(state, analysis, UNLIMITED_WIDTH),
    )?;
    write_provenance(state, batch)?;
    stage_files::started_stages(state).try_for_each(|stage| write_stage(analysis, stage, batch))?;
    write_page(analysis, batch)?;
    failure_logs(state).try_for_each(|(name, log)| batch.write_text(name, &log))
}

/// It follows the folder's draft, if a person has edited that.
pub fn write_page(analysis: &Analysis, batch: &mut Batch) -> Result<()> {
    let page = page::render(
        analysis,
        edited_draft(analysis.run, batch.folder().root()).as_deref(),
    )?;
    batch.write_text(files::PAGE, &page)
}

/// The name and the text of a log for each cell that has failed.
fn failure_logs(state: &RunState) -> impl Iterator<Item = (String, String)> {
    state.included_cells().filter_map(|cell| {
        let failure = state.cells[cell].failure.as_ref()?;
        let name = state.plan.cell_name(cell);
        let log = format!(
            "{name}\n$ {}\n{}\n\n{}\n",
            state.plan.cells[cell].command, failure.reason, failure.stderr
        );
        Some((
            format!("{LOGS}/cell-{}-{}.log", cell.0, file_stem(&name)),
            printable_lines(&log),
        ))
    })
}
