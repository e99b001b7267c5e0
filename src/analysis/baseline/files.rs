//! The files that a command names, as a baseline keeps them. On other data, a command does other work.

use crate::analysis::reason::Reason;
use crate::model::{
    Baseline, BaselineCell, BaselineFile, CellId, FileMark, FilePart, RunState, dialect_of,
    is_interpreter,
};

const DIGITS_OF_HASH: usize = 4;

/// The files of the cell's group that its own command, its stdin or its variables name.
pub fn named_files(run: &RunState, cell: CellId) -> Vec<BaselineFile> {
    let planned = &run.plan.cells[cell];
    let mut files = Vec::new();
    for (path, file) in &run.groups[planned.group].named_files {
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let is_named = planned.command.contains(name) || planned.method.contains(name);
        if !is_named || file.part == FilePart::OfStep {
            continue;
        }
        let (hash, length) = match &file.mark {
            FileMark::Sha256(hash) => (hash.get(..DIGITS_OF_HASH).map(str::to_owned), None),
            // Each checkout has its own times of modification.
            FileMark::Attributes { length, .. } => (None, Some(*length)),
            _ => continue,
        };
        files.push(BaselineFile {
            name: name.to_owned(),
            is_code: file.part == FilePart::Code,
            hash,
            length,
        });
    }
    files
}

/// Fails if a data file is not that of the baseline. Where only data has changed, that is the change to be measured.
pub fn check_inputs(
    run: &RunState,
    cell: CellId,
    baseline: &Baseline,
    old: &BaselineCell,
) -> Result<(), Reason> {
    if !run.settings.must_earn_pass || old.files.is_empty() {
        return Ok(());
    }
    let files = named_files(run, cell);
    let has_changed = |file: &&BaselineFile| {
        let is_known = old.files.iter().any(|known| known.name == file.name);
        is_known && !old.files.contains(file)
    };
    let (code, data): (Vec<_>, Vec<_>) = files
        .iter()
        .filter(has_changed)
        .partition(|file| file.is_code);
    let Some(input) = data.first() else {
        return Ok(());
    };

    let is_other_commit = baseline.commit.as_deref() != run.plan.main_commit();
    if code.is_empty() && !is_other_commit && !runs_unnamed_code(run, cell) {
        return Ok(());
    }
    Err(Reason::InputChanged {
        file: input.name.clone(),
    })
}

/// An interpreter imports code that no command names, and a server or a revision's copy has its own.
fn runs_unnamed_code(run: &RunState, cell: CellId) -> bool {
    let mut programs = run.cells[cell].programs.keys();
    let may_import = programs.any(|name| is_interpreter(name) && dialect_of(name).is_none());
    may_import || run.plan.cells[cell].has_service || run.is_of_revision(cell)
}
