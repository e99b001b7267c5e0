//! Brings a bundle up to date after a restore that no session was there to record.

use anyhow::Result;

use crate::bundle::{Bundle, journal};
use crate::host::UndoList;
use crate::model::{Event, HostCheck, RunState, feed};
use crate::report::{self, Exporting};
use crate::stages::clock::Clock;
use crate::stages::recorder::Recorder;
use crate::stages::result_files::write_files;

/// Adds the outcome of a restore to the journal, ends the run if it has no end, and writes its
/// results.
pub fn record(bundle: &Bundle, list: &UndoList, check: HostCheck) -> Result<()> {
    let mut state = RunState::default();
    let mut reader = journal::Reader::open(bundle)?;
    reader.fold_into(&mut state, drop)?;
    let exporting = Exporting::Only(report::exports_still_own(&state, bundle));

    let journal = journal::Writer::open(bundle, reader.length)?;
    // No view is there to follow the events.
    let (publisher, _) = feed();
    let secrets = list.secrets().clone();
    let mut recorder = Recorder::new(journal, state, publisher, secrets, Clock::default());

    recorder.emit(Event::HostChecked(Box::new(check)))?;
    if recorder.state.ending.is_none() {
        recorder.emit(Event::Ended(Box::default()))?;
    }
    recorder.journal.sync()?;

    write_files(&recorder.state, bundle, exporting)
}
