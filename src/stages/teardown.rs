//! How a session ends, whatever ended it: undo, fingerprint, results.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::Result;

use super::error::{Mismatch, StageError};
use super::planning::pace_key;
use super::preparation::SCRATCH_ENTRY;
use super::recorder::Recorder;
use super::recovery::{UndoObserver, check_of, compare, undo_all, write_files};
use super::session::{Conclusion, Session};
use super::walk::Leaving;
use crate::host::environment::timestamp;
use crate::host::undo::Timing;
use crate::host::{tree, user_state};
use crate::model::event::{EndCause, Ending, Event, Progress};
use crate::model::findings::Exit;
use crate::report;

pub fn panic_words(panic: &(dyn Any + Send)) -> String {
    let words = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    format!("benchgate panicked: {}", words.unwrap_or("no reason was given"))
}

impl UndoObserver for Recorder {
    fn undoing(&mut self, what: &str) {
        // Every run has a scratch folder, so its end is no news.
        if what != SCRATCH_ENTRY {
            let _ = self.emit_anyway(Event::Working { on: format!("undoing {what}") });
        }
    }

    fn progress(&mut self, progress: Progress) {
        self.show(progress);
    }
}

impl Session {
    /// Walks the stages and tears down. An error is a refusal, which has left the bundle's results as they were.
    pub fn run(mut self) -> Result<Conclusion> {
        let preflight_only = self.options.preflight_only || self.choice.is_preflight_only();
        let walked =
            catch_unwind(AssertUnwindSafe(|| if preflight_only { Ok(Leaving::Finished) } else { self.walk() }));
        let went_home = matches!(walked, Ok(Ok(Leaving::WentHome)));
        let is_refused = matches!(&walked, Ok(Err(StageError::Internal(error))) if error.is::<Mismatch>());
        let (cause, message) = match walked {
            _ if self.controls.has_view_failed() => (EndCause::Failed, Some("benchgate's screen failed".to_owned())),
            Ok(Ok(_)) if preflight_only => (EndCause::PreflightOnly, None),
            Ok(Ok(Leaving::Finished)) => (EndCause::Finished, None),
            Ok(Ok(Leaving::WentHome) | Err(StageError::Interrupted)) => (EndCause::Aborted, None),
            Ok(Err(trouble)) => (EndCause::Failed, Some(format!("{:#}", trouble.into_error()))),
            Err(panic) => (EndCause::Failed, Some(panic_words(&*panic))),
        };
        let torn_down = self.tear_down(cause);
        if let Some(length) = self.memory.withdrawal_point.filter(|_| is_refused && self.state().is_host_restored()) {
            self.withdraw(length)?;
            anyhow::bail!(message.unwrap_or_default());
        }
        let mut exit = match torn_down {
            Ok(()) => self.end(cause, message),
            Err(error) => self.end(EndCause::Failed, Some(format!("{error:#}"))),
        };
        let saved =
            catch_unwind(AssertUnwindSafe(|| self.sync().and_then(|()| write_files(self.state(), &self.bundle))));
        let failure = saved
            .map_or_else(|panic| Some(panic_words(&*panic)), |saved| saved.err().map(|error| format!("{error:#}")));
        if failure.is_some() && cause != EndCause::Failed {
            exit = self.end(EndCause::Failed, failure);
        }
        self.remember_paces();
        self.launcher.close();
        if self.recorder.journal.is_in_place() {
            self.undo.close();
        }
        let is_untouched = went_home && !self.state().plan_approved && self.state().resumptions == 0;
        if is_untouched {
            self.locks.pop();
            // A plan that was only looked at is not worth a bundle. One that stays does no harm.
            let _ = tree::remove(self.bundle.root());
        }
        Ok(Conclusion { state: std::mem::take(&mut self.recorder.state), exit, went_home })
    }

    /// Takes this session out of the bundle, whose journal had this length before it.
    fn withdraw(&mut self, length: u64) -> Result<()> {
        self.recorder.journal.cut_back(length)?;
        self.sync()?;
        self.launcher.close();
        self.undo.close();
        report::write_provenance(&self.bundle.load()?, self.bundle.root())
    }

    /// It does all of its work even if it fails, which means only that the journal is short of it.
    fn tear_down(&mut self, cause: EndCause) -> Result<()> {
        self.controls.leave_stage();
        // On a full disk there is room only once the undoing has begun.
        let _ = self.recorder.emit_anyway(Event::TeardownStarted).and_then(|()| self.sync());
        let problems = undo_all(&self.bundle, &mut self.undo, Timing::Prompt, &mut self.launcher, &mut self.recorder);
        let mut check = check_of(&self.undo, problems);
        let _ = self.mend_bundle();
        // A stop need not wait for every file to be read again, where not one command has run.
        if cause != EndCause::Aborted || self.memory.starts_at_fingerprint != Some(self.launcher.starts) {
            let mut is_announced = false;
            let mut observer = |progress| {
                if !std::mem::replace(&mut is_announced, true) {
                    let _ = self.recorder.emit_anyway(Event::Working { on: "checking the host".to_owned() });
                }
                self.recorder.show(progress);
                true
            };
            compare(&self.bundle, &self.undo, &mut check, &mut self.launcher, &mut observer);
        }
        self.recorder.emit_anyway(Event::HostChecked(Box::new(check)))
    }

    fn end(&mut self, cause: EndCause, message: Option<String>) -> Exit {
        let exit = self.state().exit_for(cause);
        let ending = Ending { time: Some(timestamp()), cause, message, exit_code: Some(exit as u8) };
        match self.recorder.emit_anyway(Event::Ended(Box::new(ending))) {
            Err(error) if cause != EndCause::Failed => self.end(EndCause::Failed, Some(format!("{error:#}"))),
            _ => exit,
        }
    }

    fn remember_paces(&self) {
        let state = self.state();
        let pace = |cell| Some((pace_key(&state.plan, cell), state.pace(state.plan.cells[cell].group)?));
        let paces = std::collections::BTreeMap::from_iter(state.included_cells().filter_map(pace));
        // They only improve the estimates on later cards, and a quick comparison has no cards.
        if !paces.is_empty() && !self.options.gateless {
            let _ = user_state::remember_paces(paces);
        }
    }
}
