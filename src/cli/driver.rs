//! Puts a session together: the engine on one thread, a view on this one, and signals to both.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::flags::Manner;
use super::signals::{self, Signal};
use super::{anchored, detach, print, status};
use crate::bundle::Bundle;
use crate::host::environment::timestamp;
use crate::model::control::{Feed, Instruction, feed};
use crate::model::findings::Exit;
use crate::model::os_text::{path_of, text_of};
use crate::model::state::RunState;
use crate::model::table::UNLIMITED_WIDTH;
use crate::screens::{Console, Instruct, Look, Quitter, WatchOptions, plain};
use crate::stages::{self, Brief, Claim, Conclusion, Controls, Session};

/// The bundle that a command is to fill.
pub struct Errand {
    bundle: Bundle,
    /// Its path, as the operator would type it.
    shown: String,
    force: bool,
}

impl Errand {
    /// Without `--bundle`, it is a new folder on the shelf, named after the time.
    pub fn new(manner: &Manner, shelf: impl FnOnce() -> Result<PathBuf>) -> Result<Self> {
        let path = match &manner.bundle {
            Some(path) => super::open_bundle(path).map_or_else(|_| path_of(path), |bundle| bundle.root().to_owned()),
            None => {
                let (shelf, stamp) = (shelf()?, timestamp().replace(['-', ':'], ""));
                let names = std::iter::once(stamp.clone()).chain((2..u32::MAX).map(|count| format!("{stamp}-{count}")));
                names
                    .map(|name| shelf.join(name))
                    .find(|path| !path.exists())
                    .context("no name is free for a bundle")?
            }
        };
        Ok(Self { shown: text_of(&path), bundle: anchored(&Bundle::at(path))?, force: manner.force })
    }

    pub fn claim(self, brief: impl FnOnce(Option<&RunState>) -> Result<Brief>) -> Result<(Claim, Brief)> {
        let claim = Claim::take(self.bundle, self.force)?;
        let brief = Brief { bundle: self.shown, ..brief(claim.earlier.as_ref())? };
        Ok((claim, brief))
    }
}

/// Runs a session in the manner asked for. `export` gets its final state, and gives what is to be printed last.
pub fn carry_out(
    errand: Errand,
    manner: &Manner,
    brief: impl FnOnce(Option<&RunState>) -> Result<Brief>,
    export: impl FnOnce(&RunState) -> Result<String>,
) -> Result<Exit> {
    let look = manner.look();
    if manner.dry_run {
        return rehearse(errand, look, brief);
    }
    if manner.detach && !detach::is_detached() {
        return detach::start();
    }
    let (claim, brief) = errand.claim(brief)?;
    let (log, preflight_only) = (manner.detach.then(|| detach::Log::of(&claim.bundle)), brief.preflight_only);
    let uses_console = super::is_on_terminal() && !manner.plain && !preflight_only;
    let mut console =
        uses_console.then(|| Console::open(look)).transpose().context("cannot use this terminal; pass --plain")?;
    let mut out: Box<dyn std::io::Write + Send> =
        log.map_or_else(|| Box::new(std::io::stdout()) as _, |log| Box::new(log) as _);
    let Conclusion { state, mut exit, .. } = match &mut console {
        Some(console) => on_console(console, claim, brief)?,
        None => drive(claim, brief, None, |feed, instruct| plain::watch(feed, look, &mut out, instruct))?,
    };
    let mut words = match preflight_only {
        true => format!("{}\n{}", plain::matrix(&state, look), status::whereabouts(&state, &state.bundle)),
        false => last_words(&state, console.as_ref().map_or(UNLIMITED_WIDTH, Console::width)),
    };
    let exported = export(&state).unwrap_or_else(|error| {
        exit = if exit == Exit::HostChanged { exit } else { Exit::OwnFailure };
        format!("{error:#}. The results are in the bundle.\n")
    });
    if !exported.is_empty() {
        words.extend(["\n", &exported]);
    }
    match console {
        Some(console) => console.close(&words),
        None => {
            let gap = if state.gates_opened > 0 && !preflight_only { "\n" } else { "" };
            let _ = write!(out, "{gap}{}", look.apply(&crate::model::text::printable_lines(&words)));
        }
    }
    Ok(exit)
}

fn rehearse(errand: Errand, look: Look, brief: impl FnOnce(Option<&RunState>) -> Result<Brief>) -> Result<Exit> {
    let earlier = stages::check_folder(&errand.bundle)?.then(|| errand.bundle.load()).transpose()?;
    let brief = Brief { bundle: errand.shown, ..brief(earlier.as_ref())? };
    let state = stages::rehearse(&brief, &errand.bundle, earlier.filter(|_| !errand.force))
        .map_err(stages::Trouble::into_error)?;
    print(&format!(
        "{}{}\nThis was a dry run: nothing was timed or written.\n",
        plain::matrix(&state, look),
        plain::cards(&state, look)
    ));
    Ok(Exit::Done)
}

/// What stays in the scrollback.
pub fn last_words(state: &RunState, columns: usize) -> String {
    // A run without gates has shown no matrix, where these would have stood.
    let unseen = state.plan.warnings.iter().filter(|_| state.gates_opened == 0).map(|warning| format!("{warning}\n"));
    let is_old = state.resumptions > 0 && !state.has_new_samples && state.cells.iter().any(|cell| cell.rounds() > 0);
    let age = if is_old {
        format!("! Nothing was measured now: these results are from the run of {}.\n", state.started_at)
    } else {
        String::new()
    };
    String::from_iter(unseen) + &state.results_text(columns) + &age + &status::whereabouts(state, &state.bundle)
}

pub fn on_console(console: &mut Console, claim: Claim, brief: Brief) -> Result<Conclusion> {
    let options = WatchOptions { can_go_home: brief.can_go_home, stay_for_results: !brief.settings.auto };
    if !brief.gateless {
        console.notice("Looking at this machine and its tools…");
    }
    drive(claim, brief, Some(console.quitter()), |feed, instruct| console.watch(feed, instruct, options))
}

fn drive(
    claim: Claim,
    brief: Brief,
    quitter: Option<Quitter>,
    view: impl FnOnce(Feed, Instruct),
) -> Result<Conclusion> {
    let (controls, (publisher, feed)) = (Arc::new(Controls::default()), feed());
    let [for_view, for_signals] = [controls.clone(), controls.clone()];
    let is_plain = quitter.is_none();
    signals::on_signal(move |signal| {
        for_signals.instruct(if signal == Signal::Stop { Instruction::Abort } else { Instruction::OperatorGone });
        quitter.iter().for_each(Quitter::quit);
    });
    let engine = std::thread::Builder::new().name("engine".to_owned()).spawn(move || {
        let session = Session::open(claim, brief, controls, publisher).map_err(stages::Trouble::into_error)?;
        signals::listen_for_stop(session.bundle());
        detach::report_start(session.bundle());
        let conclusion = session.run()?;
        if is_plain {
            // All that is left is to print. If nobody reads that, a signal must still end the process.
            let code = conclusion.exit as i32;
            signals::on_signal(move |_| {
                std::thread::sleep(Duration::from_secs(2));
                std::process::exit(code);
            });
        }
        Ok(conclusion)
    })?;
    view(feed, Arc::new(move |instruction| for_view.instruct(instruction)));
    engine.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
