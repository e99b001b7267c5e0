//! How a session ends, whatever ended it: undo, fingerprint, results.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::Result;

use super::planning::pace_key;
use super::preparation::SCRATCH_ENTRY;
use super::recovery::{differences, undo_all, write_files};
use super::session::{Conclusion, Session};
use super::trouble::Trouble;
use super::walk::Leaving;
use crate::host::environment::timestamp;
use crate::host::undo::Timing;
use crate::host::{tree, user_state};
use crate::model::event::{EndCause, Ending, Event};
use crate::model::findings::Exit;

pub fn panic_words(panic: &(dyn Any + Send)) -> String {
    let words = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    format!("benchgate panicked: {}", words.unwrap_or("no reason was given"))
}

impl Session {
    /// Walks the stages and tears down.
    pub fn run(mut self) -> Conclusion {
        let preflight_only = self.brief.preflight_only || self.choice.is_preflight_only();
        let walked =
            catch_unwind(AssertUnwindSafe(|| if preflight_only { Ok(Leaving::Finished) } else { self.walk() }));
        let went_home = matches!(walked, Ok(Ok(Leaving::WentHome)));
        let (cause, message) = match walked {
            _ if self.controls.has_view_failed() => (EndCause::Failed, Some("benchgate's screen failed".to_owned())),
            Ok(Ok(_)) if preflight_only => (EndCause::PreflightOnly, None),
            Ok(Ok(Leaving::Finished)) => (EndCause::Finished, None),
            Ok(Ok(Leaving::WentHome) | Err(Trouble::Interrupted)) => (EndCause::Aborted, None),
            Ok(Err(trouble)) => (EndCause::Failed, Some(format!("{:#}", trouble.into_error()))),
            Err(panic) => (EndCause::Failed, Some(panic_words(&*panic))),
        };
        let mut exit = match self.tear_down() {
            Ok(()) => self.end(cause, message),
            Err(error) => self.end(EndCause::Failed, Some(format!("{error:#}"))),
        };
        let saved = catch_unwind(AssertUnwindSafe(|| {
            self.recorder.journal.sync().and_then(|()| write_files(self.state(), &self.bundle))
        }));
        let failure = saved
            .map_or_else(|panic| Some(panic_words(&*panic)), |saved| saved.err().map(|error| format!("{error:#}")));
        if failure.is_some() && cause != EndCause::Failed {
            exit = self.end(EndCause::Failed, failure);
        }
        self.remember_paces();
        self.launcher.close();
        let is_untouched = went_home && !self.state().plan_approved && self.state().resumptions == 0;
        if is_untouched {
            self._locks.pop();
            // A plan that was only looked at is not worth a bundle. One that stays does no harm.
            let _ = tree::remove(self.bundle.root());
        }
        Conclusion { state: std::mem::take(&mut self.recorder.state), exit, went_home }
    }

    /// It does all of its work even if it fails, which means only that the journal is short of it.
    fn tear_down(&mut self) -> Result<()> {
        self.controls.leave_stage();
        let recorder = &mut self.recorder;
        // On a full disk there is room only once the undoing has begun.
        let _ = recorder.emit_anyway(Event::TeardownStarted).and_then(|()| recorder.journal.sync());
        let tell = |what: &str| {
            // Every run has a scratch folder, so its end is no news.
            if what != SCRATCH_ENTRY {
                let _ = recorder.emit_anyway(Event::Working { on: format!("undoing {what}") });
            }
        };
        let mut problems = undo_all(&self.bundle, &mut self.undo, Timing::Prompt, &mut self.launcher, tell);
        problems.extend(differences(&self.bundle, &mut self.launcher));
        self.recorder.emit_anyway(Event::HostChecked { problems })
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
        if !paces.is_empty() && !self.brief.gateless {
            let _ = user_state::remember_paces(paces);
        }
    }
}
