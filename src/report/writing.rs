//! Writes the files of a run's results, in their order.

use anyhow::Result;

use super::draft::edited_draft;
use super::files::{PAGE, TABLE};
use super::page;
use super::provenance::write_provenance;
use super::results_file::ResultsFile;
use super::stage_files::{started_stages, write_stage};
use crate::analysis::Analysis;
use crate::bundle::{LOGS, RESULTS};
use crate::disk::Batch;
use crate::display::{UNLIMITED_WIDTH, text_of_results};
use crate::model::{RunState, file_stem, printable_lines};

/// The file that tells why one cell has failed.
pub struct FailureLog {
    /// Its path within the bundle.
    pub name: String,
    text: String,
}

/// Writes every file but the draft and its charts. The one that matters most comes first, in case the disk is full.
pub fn write_results(run: &RunState, analysis: &Analysis, batch: &mut Batch) -> Result<()> {
    let cells: Vec<_> = analysis.cells().collect();
    batch.write_json(RESULTS, &ResultsFile::of(run, analysis, &cells))?;
    batch.write_text(TABLE, &text_of_results(run, analysis, UNLIMITED_WIDTH))?;
    write_provenance(run, batch)?;

    for stage in started_stages(run) {
        write_stage(run, analysis, stage, batch)?;
    }
    batch.place_meanwhile()?;
    write_page(run, analysis, batch)?;

    for log in failure_logs(analysis) {
        batch.write_text(log.name, &log.text)?;
    }
    Ok(())
}

/// Writes the page, which follows the folder's draft if a person has edited that.
pub fn write_page(run: &RunState, analysis: &Analysis, batch: &mut Batch) -> Result<()> {
    let draft = edited_draft(run, batch.folder().root());
    let page = page::render(run, analysis, draft.as_deref())?;
    batch.write_text(PAGE, &page)
}

/// A log for each cell that has failed.
pub fn failure_logs(analysis: &Analysis) -> Vec<FailureLog> {
    let mut logs = Vec::new();
    for cell in analysis.cells() {
        let Some(failure) = &cell.failure else {
            continue;
        };
        let name = analysis.plan().cell_name(cell.id);
        let text = format!(
            "{name}\n$ {}\n{}\n\n{}\n",
            cell.command, failure.reason, failure.stderr
        );
        logs.push(FailureLog {
            name: format!("{LOGS}/cell-{}-{}.log", cell.id.0, file_stem(&name)),
            text: printable_lines(&text),
        });
    }
    logs
}
