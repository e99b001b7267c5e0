//! Puts a session together: the engine on one thread, a view on this one, and signals to both.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::exports::Exports;
use super::flags::RunFlags;
use super::outlet::Outlet;
use super::signals::{self, Signal};
use super::{anchored, detach, print, print_export, prune, status};
use crate::analysis::Analysis;
use crate::bundle::Bundle;
use crate::display::{UNLIMITED_WIDTH, headline, results_text, search_answer};
use crate::host::timestamp;
use crate::model::{Exit, Feed, Instruction, RunState, feed, path_of, printable_lines, text_of};
use crate::screens::{Console, Instruct, Look, Remote, WatchOptions, plain};
use crate::stages::{self, Claim, Conclusion, Controls, SessionOptions};

/// Gives a session's options, from the bundle's earlier sessions.
pub trait OptionsAfter: FnOnce(Option<&RunState>) -> Result<SessionOptions> {}
impl<T: FnOnce(Option<&RunState>) -> Result<SessionOptions>> OptionsAfter for T {}

/// The bundle that a command is to fill.
pub struct BundleChoice {
    bundle: Bundle,
    /// Its path, as the operator would type it.
    shown: String,
    force: bool,
}

impl BundleChoice {
    /// Without `--bundle`, it is a new folder on the shelf, named after the time.
    pub fn new(running: &RunFlags, shelf: impl FnOnce() -> Result<PathBuf>) -> Result<Self> {
        let path = match &running.bundle {
            Some(path) => super::open_bundle(path)
                .map_or_else(|_| path_of(path), |bundle| bundle.root().to_owned()),
            None => {
                let (shelf, stamp) = (shelf()?, timestamp().replace(['-', ':'], ""));
                let names = std::iter::once(stamp.clone())
                    .chain((2..u32::MAX).map(|count| format!("{stamp}-{count}")));
                let mut paths = names.map(|name| shelf.join(name));
                paths
                    .find(|path| !path.exists())
                    .context("no name is free for a bundle")?
            }
        };
        Ok(Self {
            shown: text_of(&path),
            bundle: anchored(&Bundle::at(path))?,
            force: running.force,
        })
    }

    pub fn claim(self, options: impl OptionsAfter) -> Result<(Claim, SessionOptions)> {
        let claim = Claim::take(self.bundle, self.force)?;
        let options = SessionOptions {
            bundle: self.shown,
            ..options(claim.earlier.as_ref())?
        };
        Ok((claim, options))
    }
}

/// Runs a session as the flags ask.
pub fn carry_out(
    choice: BundleChoice,
    running: &RunFlags,
    options: impl OptionsAfter,
    exports: Exports,
) -> Result<Exit> {
    if running.dry_run {
        return rehearse(choice, running.look(), options);
    }
    if running.detach && !detach::is_detached() {
        return detach::start();
    }
    let (claim, mut options) = choice.claim(options)?;
    let (bundle, preflight_only) = (claim.bundle.clone(), options.preflight_only);
    let outlet = Outlet::choose(running, &options, exports.use_stdout())?;
    let look = outlet.look;
    options.access = outlet.access;
    let console = (outlet.is_dashboard && !preflight_only).then(|| Console::open(look));
    let mut console = console
        .transpose()
        .context("cannot use this terminal; pass --plain")?;
    let mut out = outlet.writer(&bundle);
    let Conclusion {
        state, mut exit, ..
    } = match &mut console {
        Some(console) => on_console(console, claim, options)?,
        None => drive(claim, options, None, |feed, instruct| {
            plain::watch(feed, look, &mut out, instruct)
        })?,
    };
    let mut words = match preflight_only {
        true => format!(
            "{}\n{}",
            plain::matrix(&state, look),
            status::whereabouts(&state, &state.bundle)
        ),
        false => last_words(
            &state,
            console.as_ref().map_or(UNLIMITED_WIDTH, Console::width),
        ),
    };
    let exported = exports
        .left_by(&state)
        .write(&state)
        .unwrap_or_else(|error| {
            exit = if exit == Exit::HostChanged {
                exit
            } else {
                Exit::OwnFailure
            };
            words += &format!("{error:#}. The results are in the bundle.\n");
            String::new()
        });
    words.extend(prune::size_notice(&bundle));
    // Scripts take the last line of stdout for the commit, whatever else is there.
    let exported = exported
        + &search_answer(&state)
            .map(|answer| answer + "\n")
            .unwrap_or_default();
    if let Some(console) = console {
        console.close(&(words + &exported));
        return Ok(exit);
    }
    if outlet.is_silent && exit != Exit::Done {
        out = Box::new(std::io::stderr());
    }
    let gap = if state.gates_opened > 0 && !preflight_only {
        "\n"
    } else {
        ""
    };
    let _ = write!(out, "{gap}{}", look.apply(&printable_lines(&words)));
    match detach::is_detached() {
        true => drop(out.write_all(exported.as_bytes())),
        false => print_export(&exported),
    }
    Ok(exit)
}

fn rehearse(choice: BundleChoice, look: Look, options: impl OptionsAfter) -> Result<Exit> {
    let earlier = stages::check_folder(&choice.bundle)?
        .then(|| choice.bundle.load())
        .transpose()?;
    let options = SessionOptions {
        bundle: choice.shown,
        ..options(earlier.as_ref())?
    };
    let state = stages::rehearse(&options, &choice.bundle, earlier.filter(|_| !choice.force))
        .map_err(stages::StageError::into_error)?;
    let compared = headline(&state).map(|text| text + "\n").unwrap_or_default();
    let plan = plain::matrix(&state, look) + &plain::cards(&state, look);
    print(&format!(
        "{compared}{plan}\nThis was a dry run: nothing was timed or written.\n"
    ));
    Ok(Exit::Done)
}

/// What stays in the scrollback.
pub fn last_words(state: &RunState, columns: usize) -> String {
    // A run without gates has shown no matrix, where these would have stood.
    let unseen = state
        .plan
        .warnings
        .iter()
        .filter(|_| state.gates_opened == 0)
        .map(|warning| format!("{warning}\n"));
    let is_old = state.resumptions > 0
        && !state.has_new_samples
        && state.cells.iter().any(|cell| cell.rounds() > 0);
    let age = is_old.then(|| {
        format!(
            "! Nothing was measured now: these results are from the run of {}.\n",
            state.started_at
        )
    });
    let results = results_text(&Analysis::of(state), columns);
    unseen
        .chain([results])
        .chain(age)
        .chain([status::whereabouts(state, &state.bundle)])
        .collect()
}

pub fn on_console(
    console: &mut Console,
    claim: Claim,
    options: SessionOptions,
) -> Result<Conclusion> {
    let watching = WatchOptions {
        can_go_home: options.can_go_home,
        stay_for_results: !options.settings.auto,
    };
    if !options.gateless {
        console.notice("Looking at this machine and its tools…");
    }
    drive(claim, options, Some(console.remote()), |feed, instruct| {
        console.watch(feed, instruct, watching)
    })
}

fn drive(
    claim: Claim,
    options: SessionOptions,
    console: Option<Remote>,
    view: impl FnOnce(Feed, Instruct),
) -> Result<Conclusion> {
    let (controls, (publisher, feed)) = (Arc::new(Controls::default()), feed());
    let [for_view, for_signals] = [controls.clone(), controls.clone()];
    let is_plain = console.is_none();
    signals::on_signal(move |signal| {
        match signal {
            Signal::Stop => for_signals.instruct(Instruction::Abort),
            Signal::HangUp => for_signals.instruct(Instruction::OperatorGone),
            Signal::Suspend => for_signals.set_suspended(true),
            Signal::Continue => for_signals.set_suspended(false),
        }
        console.iter().for_each(|console| signal.tell(console));
    });
    let engine = std::thread::Builder::new()
        .name("engine".to_owned())
        .spawn(move || {
            let conclusion = stages::run(claim, options, controls, publisher, |bundle| {
                signals::listen_for_stop(bundle);
                detach::report_start(bundle);
            })?;
            if is_plain {
                // All that is left is to print. If nobody reads that, a signal must still end the process.
                let code = conclusion.exit as i32;
                signals::on_signal(move |signal| {
                    if matches!(signal, Signal::Stop | Signal::HangUp) {
                        std::thread::sleep(Duration::from_secs(2));
                        std::process::exit(code);
                    }
                });
            }
            Ok(conclusion)
        })?;
    view(
        feed,
        Arc::new(move |instruction| for_view.instruct(instruction)),
    );
    engine
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
