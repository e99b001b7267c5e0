//! Writes the files that derive from the journal, at the end of a session or of a late restore.

use anyhow::Result;

use crate::analysis::Analysis;
use crate::bundle::Bundle;
use crate::model::RunState;
use crate::report::{self, Exporting};

/// Every file that derives from the journal of a run that has ended.
pub(super) fn write_files(state: &RunState, bundle: &Bundle, exporting: Exporting) -> Result<()> {
    let analysis = &Analysis::of(state);
    let folder = bundle.folder();
    if state.assembled {
        // Else the page would follow a draft that is about to be replaced. Writing the new one tells of a failure.
        let _ = report::set_edited_draft_aside(&folder);
    }

    folder.write_together(|batch| {
        report::write_results(state, analysis, batch)?;
        if state.assembled {
            report::write_draft(state, analysis, batch)?;
        }
        Ok(())
    })?;

    report::write_kept_exports(state, analysis, bundle, &exporting)?;
    if state.has_begun() {
        super::exports::remember(state, bundle);
    }
    Ok(())
}
