//! The files of the user's choosing that take the stdout of timed commands.
//!
//! A command that names such a file may want what it holds, or may only work on the run's own
//! output. Which it is cannot be seen, so what the file holds is never lost without a copy.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::planning::file_uses::FileUses;
use crate::disk::{Need, Outputs, Right, is_stream};
use crate::host::user_state;
use crate::model::{Notice, RunState};

/// A larger file is read again for its hash only if a command names it.
const MOST_HASHED_BYTES: u64 = 16 << 20;

/// One file that takes the stdout of timed commands.
struct Sink {
    path: PathBuf,
    /// When the file was last written before the session, if it was there.
    modified: Option<SystemTime>,
    /// Whether some command names the file.
    is_named: bool,
    /// Whether a command names the file, and benchgate did not write what it holds.
    needs_copy: bool,
}

/// The sink files of a session.
pub struct Sinks(Vec<Sink>);

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

fn preserve(outputs: &mut Outputs, named: &HashSet<PathBuf>) {
    for path in named.iter().filter(|path| path.is_file()) {
        outputs.preserve(path);
    }
}

fn check_all<'a>(outputs: &Outputs, files: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    for file in files {
        outputs.check(file, Right::Named)?;
    }
    Ok(())
}

impl Sinks {
    /// Fails if the output of a command would land on a file that is needed. Adds that output, and
    /// the files that commands name, to `outputs`.
    pub fn admit(
        uses: &FileUses,
        earlier: Option<&RunState>,
        outputs: &mut Outputs,
    ) -> Result<Self> {
        check_all(outputs, uses.output_files.union(&uses.sink_files))?;
        // A command names its `output_file` in order to write it.
        let files: Vec<&PathBuf> = uses
            .sink_files
            .difference(&uses.output_files)
            .filter(|file| !is_stream(file))
            .collect();
        // A session that was killed has left output that no ledger vouches for.
        let is_first_session = earlier.is_none();
        let is_restored = |file: &Path| uses.resources.iter().any(|top| file.starts_with(top));

        preserve(outputs, &uses.named_by_timed_commands);
        if is_first_session {
            check_all(outputs, files.iter().copied())?;
        }
        preserve(outputs, &uses.named_by_setups);
        if is_first_session {
            let is_new_output = |file: &&PathBuf| !outputs.was_output(file) && !is_restored(file);
            check_all(outputs, files.iter().copied().filter(is_new_output))?;
        }
        preserve(outputs, &uses.named_by_hooks);

        let named: HashSet<&PathBuf> = uses.named().collect();
        let sinks = files.into_iter().map(|file| Sink {
            path: file.clone(),
            modified: modified(file),
            is_named: named.contains(file),
            needs_copy: outputs.is_preserved(file) && !is_restored(file),
        });
        let sinks = Self(sinks.collect());
        for file in uses.output_files.union(&uses.sink_files) {
            outputs.protect(file, Need::Output);
        }
        Ok(sinks)
    }

    /// Copies what a command may have wanted of the files, and gives a note for each copy.
    pub fn keep_earlier_bytes(&self) -> Result<Vec<Notice>> {
        let mut notices = Vec::new();
        for sink in self.0.iter().filter(|sink| sink.needs_copy) {
            let shown = sink.path.display();
            let copy = user_state::keep_copy(&sink.path).with_context(|| {
                format!("cannot keep what {shown} holds. Move it away, or name another file")
            })?;
            notices.push(Notice::OutputFileKept {
                path: sink.path.clone(),
                copy,
            });
        }
        let named = self.0.iter().filter(|sink| sink.is_named);
        user_state::note_coming_outputs(named.map(|sink| sink.path.as_path()));
        Ok(notices)
    }

    /// Notes the files that the session has written, so that the next run may replace them.
    pub fn remember(&self) {
        let mut written = Vec::new();
        for sink in &self.0 {
            let Ok(found) = sink.path.metadata() else {
                continue;
            };
            let is_written = found.modified().ok() != sink.modified;
            if is_written && (sink.is_named || found.len() <= MOST_HASHED_BYTES) {
                written.push(sink.path.clone());
            }
        }
        user_state::note_written_files(&written);
    }
}
