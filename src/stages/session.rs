//! One sitting on a bundle: the way in to the engine, and the ending that follows its teardown.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyhow::{Result, bail};

use super::claim::Claim;
use super::controls::Controls;
use super::engine::Engine;
use super::error::{Mismatch, StageError};
use super::named_files;
use super::opening::{Opened, open};
use super::options::{SessionOptions, StageChoice};
use super::planning::pace_key;
use super::result_files::write_files;
use super::teardown::tear_down;
use super::walk::{Leaving, Walk};
use crate::analysis::Analysis;
use crate::bundle::Bundle;
use crate::host::{timestamp, user_state};
use crate::model::{EndCause, Ending, Event, Exit, Publisher, RunState, panic_words};
use crate::report::{self, Contents, Exporting};

/// How a session has ended, and the state that it has left.
pub struct Conclusion {
    pub state: RunState,
    pub exit: Exit,
    /// The operator left at the plan, to choose something else.
    pub went_home: bool,
}

/// How the walk through the stages has ended.
struct Walked {
    cause: EndCause,
    /// What has gone wrong, if the cause is a failure.
    message: Option<String>,
    went_home: bool,
    /// Before any stage began, the bundle's rounds proved to be of something else than this session
    /// would measure.
    is_refused: bool,
}

/// Runs a session to its end on this thread. With `auto` in its settings it needs no view, and no
/// instructions.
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

    let Walked {
        cause,
        message,
        went_home,
        is_refused,
    } = walk_stages(engine, &choice);

    // A stop need not wait for every file to be read again, where not one command has run.
    let starts_when_checked = if cause == EndCause::Aborted {
        starts_at_fingerprint
    } else {
        None
    };
    let torn_down = tear_down(engine, starts_when_checked);

    if let Some(length) = earlier_length
        && is_refused
        && engine.state().is_host_restored()
    {
        withdraw(engine, length)?;
        bail!(message.unwrap_or_default());
    }

    let mut exit = match torn_down.and_then(|()| named_files::forget_outputs(engine)) {
        Ok(()) => end(engine, cause, message),
        Err(error) => end(engine, EndCause::Failed, Some(format!("{error:#}"))),
    };
    if let Some(failure) = save_results(engine)
        && cause != EndCause::Failed
    {
        exit = end(engine, EndCause::Failed, Some(failure));
    }

    remember_paces(engine);
    sinks.remember();
    engine.launcher.close();
    // Without a journal in the bundle, the vault has the only one.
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

/// Walks from gate to gate. Even a panic comes back from here, so that the teardown follows.
fn walk_stages(engine: &mut Engine, choice: &StageChoice) -> Walked {
    let preflight_only = engine.options.preflight_only || choice.is_preflight_only();

    let mut walk = Walk::new(engine, choice);
    let walked = if preflight_only {
        Ok(Ok(Leaving::Finished))
    } else {
        catch_unwind(AssertUnwindSafe(|| walk.walk()))
    };

    let went_home = matches!(walked, Ok(Ok(Leaving::WentHome)));
    let is_mismatch =
        matches!(&walked, Ok(Err(StageError::Internal(error))) if error.is::<Mismatch>());
    let is_refused = is_mismatch && !walk.has_started_a_stage;

    let failed = |message: String| (EndCause::Failed, Some(message));
    let (cause, message) = if engine.controls.has_view_failed() {
        failed("benchgate's screen failed".to_owned())
    } else {
        match walked {
            Ok(Ok(_)) if preflight_only => (EndCause::PreflightOnly, None),
            Ok(Ok(Leaving::Finished)) => (EndCause::Finished, None),
            Ok(Ok(Leaving::WentHome) | Err(StageError::Interrupted)) => (EndCause::Aborted, None),
            Ok(Err(error)) => failed(format!("{:#}", error.into_error())),
            Err(panic) => failed(panic_words(&*panic)),
        }
    };

    Walked {
        cause,
        message,
        went_home,
        is_refused,
    }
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

/// Records the end of the session, and gives its exit code. An end that the journal cannot take is
/// followed by a failure.
fn end(engine: &mut Engine, cause: EndCause, message: Option<String>) -> Exit {
    let exit = Analysis::of(engine.state()).exit_for(cause);
    let ending = Ending {
        time: Some(timestamp()),
        cause,
        message,
        exit_code: Some(exit as u8),
    };

    let recorded = engine.recorder.emit_anyway(Event::Ended(Box::new(ending)));
    if let Err(error) = recorded
        && cause != EndCause::Failed
    {
        return end(engine, EndCause::Failed, Some(format!("{error:#}")));
    }
    exit
}

/// Puts the journal and the result files on the disk. Gives the message of an error or a panic.
fn save_results(engine: &mut Engine) -> Option<String> {
    let save = || {
        engine.sync()?;
        write_files(engine.state(), &engine.bundle, Exporting::All)
    };

    match catch_unwind(AssertUnwindSafe(save)) {
        Ok(Ok(())) => None,
        Ok(Err(error)) => Some(format!("{error:#}")),
        Err(panic) => Some(panic_words(&*panic)),
    }
}

/// Notes how long a run of each cell took. That only improves the estimates on later cards, so a
/// failure does not matter.
fn remember_paces(engine: &Engine) {
    // A quick comparison has no cards.
    if engine.options.gateless {
        return;
    }

    let state = engine.state();
    let mut paces = BTreeMap::new();
    for group in state.included_groups() {
        let Some(pace) = state.pace(group) else {
            continue;
        };
        for cell in &state.plan.groups[group].cells {
            paces.insert(pace_key(&state.plan, *cell), pace);
        }
    }

    if !paces.is_empty() {
        let _ = user_state::remember_paces(paces);
    }
}
