//! One sitting on a bundle: the way in to the engine, and the teardown that follows whatever ended it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyhow::Result;

use super::claim::Claim;
use super::controls::Controls;
use super::engine::Engine;
use super::error::{Mismatch, StageError};
use super::opening::{Opened, open};
use super::options::SessionOptions;
use super::planning::pace_key;
use super::recorder::Recorder;
use super::recovery::{UndoObserver, check_of, compare, undo_all, write_files};
use super::walk::{Leaving, Walk};
use crate::analysis::Analysis;
use crate::bundle::Bundle;
use crate::host::{Entry, Timing, timestamp, user_state};
use crate::model::{
    EndCause, Ending, Event, Exit, Progress, Publisher, RunState, panic_words, path_of,
};
use crate::report::{self, Contents, Exporting};

pub struct Conclusion {
    pub state: RunState,
    pub exit: Exit,
    /// The operator left at the plan, to choose something else.
    pub went_home: bool,
}

impl UndoObserver for Recorder {
    fn undoing(&mut self, entry: &Entry) {
        // Every run has a scratch folder, so its end is no news.
        if entry.action.path() != Some(&path_of(&self.state.plan.workspace)) {
            let _ = self.emit_anyway(Event::Working {
                on: format!("undoing {}", entry.what),
            });
        }
    }

    fn progress(&mut self, progress: Progress) {
        self.show(progress);
    }
}

/// Runs a session to its end on this thread. With `auto` in its settings it needs no view, and no instructions.
///
/// An error is a refusal, which has left the bundle's results as they were.
pub fn run(
    claim: Claim,
    options: SessionOptions,
    controls: Arc<Controls>,
    publisher: Publisher,
    on_open: impl FnOnce(&Bundle),
) -> Result<Conclusion> {
    let Opened {
        mut engine,
        choice,
        sinks,
        earlier_length,
        starts_at_fingerprint,
    } = open(claim, options, controls, publisher).map_err(StageError::into_error)?;
    let engine = &mut engine;
    on_open(&engine.bundle);
    let preflight_only = engine.options.preflight_only || choice.is_preflight_only();
    let mut walk = Walk::new(engine, &choice);
    let walked = catch_unwind(AssertUnwindSafe(|| {
        if preflight_only {
            Ok(Leaving::Finished)
        } else {
            walk.walk()
        }
    }));
    let withdrawal_point = earlier_length.filter(|_| !walk.has_started_a_stage);
    let went_home = matches!(walked, Ok(Ok(Leaving::WentHome)));
    let is_refused =
        matches!(&walked, Ok(Err(StageError::Internal(error))) if error.is::<Mismatch>());
    let (cause, message) = match walked {
        _ if engine.controls.has_view_failed() => (
            EndCause::Failed,
            Some("benchgate's screen failed".to_owned()),
        ),
        Ok(Ok(_)) if preflight_only => (EndCause::PreflightOnly, None),
        Ok(Ok(Leaving::Finished)) => (EndCause::Finished, None),
        Ok(Ok(Leaving::WentHome) | Err(StageError::Interrupted)) => (EndCause::Aborted, None),
        Ok(Err(error)) => (EndCause::Failed, Some(format!("{:#}", error.into_error()))),
        Err(panic) => (EndCause::Failed, Some(panic_words(&*panic))),
    };
    // A stop need not wait for every file to be read again, where not one command has run.
    let torn_down = tear_down(
        engine,
        starts_at_fingerprint.filter(|_| cause == EndCause::Aborted),
    );
    if let Some(length) =
        withdrawal_point.filter(|_| is_refused && engine.state().is_host_restored())
    {
        withdraw(engine, length)?;
        anyhow::bail!(message.unwrap_or_default());
    }
    let mut exit = match torn_down {
        Ok(()) => end(engine, cause, message),
        Err(error) => end(engine, EndCause::Failed, Some(format!("{error:#}"))),
    };
    let saved = catch_unwind(AssertUnwindSafe(|| {
        engine
            .sync()
            .and_then(|()| write_files(engine.state(), &engine.bundle, Exporting::All))
    }));
    let failure = saved.map_or_else(
        |panic| Some(panic_words(&*panic)),
        |saved| saved.err().map(|error| format!("{error:#}")),
    );
    if failure.is_some() && cause != EndCause::Failed {
        exit = end(engine, EndCause::Failed, failure);
    }
    remember_paces(engine);
    sinks.remember();
    engine.launcher.close();
    if engine.recorder.journal.is_in_place() {
        engine.undo.close();
    }
    let is_untouched =
        went_home && !engine.state().plan_approved && engine.state().resumptions == 0;
    if is_untouched {
        engine.locks.pop();
        // A plan that was only looked at is not worth a bundle. One that stays does no harm.
        if let Contents::OnlyOwn(files) = report::contents_of(&engine.bundle) {
            let _ = files.remove();
        }
    }
    Ok(Conclusion {
        state: std::mem::take(&mut engine.recorder.state),
        exit,
        went_home,
    })
}

/// Takes this session out of the bundle, whose journal had this length before it.
fn withdraw(engine: &mut Engine, length: u64) -> Result<()> {
    engine.recorder.journal.cut_back(length)?;
    engine.sync()?;
    engine.launcher.close();
    engine.undo.close();
    let earlier = engine.bundle.load()?;
    engine
        .bundle
        .folder()
        .write_together(|batch| report::write_provenance(&earlier, batch))
}

/// It does all of its work even if it fails, which means only that the journal is short of it.
fn tear_down(engine: &mut Engine, starts_when_checked: Option<u64>) -> Result<()> {
    engine.controls.leave_stage();
    // On a full disk there is room only once the undoing has begun.
    let _ = engine
        .recorder
        .emit_anyway(Event::TeardownStarted)
        .and_then(|()| engine.sync());
    let problems = undo_all(
        &engine.bundle,
        &mut engine.undo,
        Timing::Prompt,
        &mut engine.launcher,
        &mut engine.recorder,
    );
    let mut check = check_of(&engine.undo, problems);
    let _ = engine.mend_bundle();
    if starts_when_checked != Some(engine.launcher.starts) {
        let mut is_announced = false;
        let mut observer = |progress| {
            if !std::mem::replace(&mut is_announced, true) {
                let _ = engine.recorder.emit_anyway(Event::Working {
                    on: "checking the host".to_owned(),
                });
            }
            engine.recorder.show(progress);
            true
        };
        compare(
            &engine.bundle,
            &engine.undo,
            &mut check,
            &mut engine.launcher,
            &mut observer,
        );
    }
    engine
        .recorder
        .emit_anyway(Event::HostChecked(Box::new(check)))
}

fn end(engine: &mut Engine, cause: EndCause, message: Option<String>) -> Exit {
    let exit = Analysis::of(engine.state()).exit_for(cause);
    let ending = Ending {
        time: Some(timestamp()),
        cause,
        message,
        exit_code: Some(exit as u8),
    };
    match engine.recorder.emit_anyway(Event::Ended(Box::new(ending))) {
        Err(error) if cause != EndCause::Failed => {
            end(engine, EndCause::Failed, Some(format!("{error:#}")))
        }
        _ => exit,
    }
}

fn remember_paces(engine: &Engine) {
    let state = engine.state();
    let mut paces = std::collections::BTreeMap::new();
    for (group, pace) in state
        .included_groups()
        .filter_map(|group| Some((group, state.pace(group)?)))
    {
        paces.extend(
            state.plan.groups[group]
                .cells
                .iter()
                .map(|cell| (pace_key(&state.plan, *cell), pace)),
        );
    }
    // They only improve the estimates on later cards, and a quick comparison has no cards.
    if !paces.is_empty() && !engine.options.gateless {
        let _ = user_state::remember_paces(paces);
    }
}
