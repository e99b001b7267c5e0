//! `status` and `stop`: a run seen from outside.

use std::time::Duration;

use anyhow::{Context, Result};

use super::{is_lost, named_bundle, open_bundle, print, signals};
use crate::bundle::{Bundle, DRAFT, lock};
use crate::disk::is_same_place;
use crate::display::{UNLIMITED_WIDTH, results_text};
use crate::host::user_state;
use crate::model::{EndCause, Exit, Phase, RunState, format_estimate, path_of, quote, text_of};
use crate::stages::recovery::overwritten_note;

#[derive(clap::Args)]
pub struct Arguments {
    /// A bundle's folder
    #[arg(default_value = "latest")]
    bundle: String,
}

/// Where the bundle is, and the command that its run calls for next.
pub fn whereabouts(state: &RunState, path: &str) -> String {
    let (mut text, quoted) = (format!("Bundle: {path}\n"), quote(path));
    let Some(ending) = &state.ending else {
        return text;
    };
    if state.assembled && state.gates_opened > 0 {
        text += &format!(
            "Report: {}\n",
            std::path::Path::new(path).join(DRAFT).display()
        );
    }
    let check = state.host_check.as_ref();
    text.extend(
        check
            .and_then(|check| overwritten_note(&check.overwritten, &path_of(path)))
            .map(|note| note + "\n"),
    );
    match check {
        _ if state.is_host_restored() => {}
        Some(check) if check.nothing_to_undo => {
            text += &format!(
                "Nothing is left to undo that with. Mend it by hand, then: benchgate verify {quoted}\n"
            )
        }
        _ => text += &format!("To put the host back: benchgate restore {quoted}\n"),
    }
    if ending.cause != EndCause::Finished && !(state.is_complete() && state.assembled) {
        text += &format!("To go on: benchgate resume {quoted}\n");
    }
    text
}

fn doing(state: &RunState) -> String {
    match state.phase {
        Phase::AtGate(_) => "waits at a gate".to_owned(),
        Phase::InStage(stage) => {
            let ((done, wanted), id) = (state.progress(stage), &state.plan.stages[stage].id);
            let left = state
                .time_left(stage)
                .map(|left| format!(", {} left", format_estimate(Some(left))));
            let verb = if state.paused { "is paused" } else { "is" };
            format!(
                "{verb} in stage {}, {id}: {done} of {wanted} runs{}",
                stage.number(),
                left.unwrap_or_default()
            )
        }
        Phase::Preparing => "is preparing".to_owned(),
        Phase::Teardown | Phase::Ended => "is putting the host back".to_owned(),
    }
}

fn living_holder(stem: &std::path::Path) -> Option<lock::Holder> {
    lock::holder(stem).filter(|_| lock::is_held_by_owner(stem))
}

/// The process of the run, if that is alive.
fn owner(bundle: &Bundle) -> Option<u32> {
    living_holder(&bundle.lock_stem()).map(|holder| holder.pid)
}

/// The process of a run whose bundle is not made yet, or has been removed from under it.
fn owner_without_bundle(bundle: &Bundle) -> Option<u32> {
    let holder = living_holder(&user_state::machine_lock_place())?;
    (is_same_place(&holder.bundle, bundle.root()) && !bundle.is_live()).then_some(holder.pid)
}

fn describe(bundle: &Bundle) -> Result<Exit> {
    let state = bundle.load()?;
    let process = owner(bundle)
        .filter(|_| state.ending.is_none())
        .map(|pid| format!("Process {pid} {}.\n", doing(&state)));
    print(&process.unwrap_or_default());
    print(&results_text(&state, UNLIMITED_WIDTH));
    print(&whereabouts(&state, &text_of(bundle.root())));
    Ok(Exit::Done)
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    match owner_without_bundle(&named_bundle(&arguments.bundle)?) {
        Some(pid) => Ok(super::done(&format!(
            "Process {pid} is still going. Its bundle is not there, and is made after the command that is running.\n"
        ))),
        None => describe(&open_bundle(&arguments.bundle)?),
    }
}

pub fn stop(arguments: Arguments) -> Result<Exit> {
    let bundle = named_bundle(&arguments.bundle)?;
    match owner(&bundle).or_else(|| owner_without_bundle(&bundle)) {
        Some(pid) => signals::request_stop(&bundle, pid).with_context(|| {
            format!("cannot stop process {pid}. Run this as the user who started it, on its host")
        })?,
        None => open_bundle(&arguments.bundle)
            .map(|_| print("The run is not going, so there is nothing to stop.\n"))?,
    }
    while owner_without_bundle(&bundle).is_some() || bundle.is_live() {
        std::thread::sleep(Duration::from_millis(50));
    }
    if !bundle.exists() && !is_lost(&bundle) {
        return Ok(super::done(
            "The run was stopped before it had changed anything.\n",
        ));
    }
    let bundle = open_bundle(&text_of(bundle.root()))?;
    describe(&bundle)?;
    Ok(if bundle.load()?.is_host_restored() {
        Exit::Done
    } else {
        Exit::HostChanged
    })
}
