//! Everything that is written about a run. All of it derives from the state, and so from the journal.

mod baseline;
mod document;
mod files;
mod hyperfine;
mod markdown;
mod provenance;
mod results;
mod setting;
mod spreadsheet;
mod stage_files;
mod uffs;

use std::path::Path;

use anyhow::{Context, Result};

pub use self::baseline::load_baseline;
pub use self::hyperfine::{Export, write_export};
pub use self::provenance::{write_provenance, write_state};
pub use self::stage_files::write_stage;
use crate::bundle::{LOGS, RESULTS, write_text};
use crate::model::state::RunState;
use crate::model::suite::Better;
use crate::model::table::UNLIMITED_WIDTH;
use crate::model::text::{file_stem, printable_lines};

/// Writes every file but the draft and its charts. The one that matters most comes first, in case the disk is full.
pub fn write_results(state: &RunState, folder: &Path) -> Result<()> {
    results::write(state, &Vec::from_iter(state.included_cells()), &folder.join(RESULTS))?;
    write_text(&folder.join(files::TABLE), &state.results_text(UNLIMITED_WIDTH))?;
    write_provenance(state, folder)?;
    stage_files::started_stages(state).try_for_each(|stage| write_stage(state, stage, folder))?;
    write_failure_logs(state, folder)
}

/// Writes the draft of the report.
pub fn write_draft(state: &RunState, folder: &Path) -> Result<()> {
    let mut blocks = vec![document::Block::Code(state.results_text(UNLIMITED_WIDTH))];
    blocks.extend(setting::environment(state));
    write_text(&folder.join(crate::bundle::DRAFT), &markdown::render(&blocks))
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
