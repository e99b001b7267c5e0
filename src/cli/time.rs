//! `time`: commands from the command line, on the same engine as a suite.
//!
//! The flags become a typed suite file, which is written as TOML. What runs is read from that text,
//! by the reader of every other suite, so it is the very suite that a later `resume` finds.

mod arguments;
mod commands;
mod counts;
mod entries;
mod parameters;
mod secret_places;
mod settings;
mod shared_cases;
mod subcommand;
mod suite_file;
mod suites;
mod translator;
mod typed_secrets;
mod words;

use anyhow::{Result, bail};

pub use self::arguments::{Arguments, CopyFlags};
pub use self::shared_cases::of_shared_suite;
pub use self::subcommand::Subcommand;
pub use self::suites::{FromFile, RevisionTool, Translation, of_revisions};
use super::driver::{self, BundleChoice};
use super::flags::fresh_settings;
use super::places::current_folder;
use super::terms::{with_limits, with_terms};
use crate::host::user_state;
use crate::model::{Exit, Origin, Request, RunState, Settings, SuiteSource, text_of};
use crate::suite;

pub fn run(arguments: Arguments) -> Result<Exit> {
    if arguments.commands.texts.is_empty() {
        bail!("name a command to time");
    }
    carry_out(Subcommand::Time, &arguments, |_| {
        suites::of_commands(&arguments)
    })
}

/// Runs the suite that a command line stands for. `translate` gets the files that are to be
/// exported.
pub fn carry_out(
    subcommand: Subcommand,
    arguments: &Arguments,
    translate: impl FnOnce(&[String]) -> Result<Translation>,
) -> Result<Exit> {
    let running = &arguments.running;

    let exports = arguments
        .exports
        .checked(subcommand.markdown(), running.dry_run)?;
    let translation = translate(&exports.files())?;

    let folder = match &translation.from_file {
        Some(file) => file.shared.folder.clone(),
        None => current_folder()?,
    };
    let mut request = Request {
        suite: SuiteSource {
            origin: Origin::CommandLine,
            text: translation.text,
        },
        directory: text_of(folder),
        secrets: translation.secrets,
        traces: translation.traces,
        search_arguments: translation.search_arguments,
        ..Request::default()
    };
    exports.add_to(&mut request);
    let change = translation.from_file.iter().flat_map(|file| &file.change);
    request.allow.extend(
        change
            .flat_map(|change| &change.doubts)
            .map(|doubt| doubt.kind),
    );

    let options = |earlier: Option<&RunState>| {
        let settings = starting_settings(subcommand, arguments, translation.from_file, earlier);
        let mut options = arguments.measuring.options(request, settings, running)?;
        // The preflight says what is wrong with a suite.
        options.suite = suite::parse(&options.request).ok();
        options.settings.auto = true;
        options.gateless = true;
        options.notes = translation.notes;
        options.fresh = translation.fresh;
        Ok(options)
    };
    let choice = BundleChoice::new(running, || Ok(user_state::time_shelf()))?;
    driver::carry_out(choice, running, options, exports)
}

/// The settings over which the flags that `time` shares with `run` are laid.
fn starting_settings(
    subcommand: Subcommand,
    arguments: &Arguments,
    from_file: Option<FromFile>,
    earlier: Option<&RunState>,
) -> Settings {
    let mut settings = match earlier {
        Some(earlier) if !arguments.running.force => earlier.settings.clone(),
        _ => subcommand.with_own_defaults(fresh_settings()),
    };
    // The file and the commits are read anew each time, so that a new trailer needs no new rounds.
    if let Some(FromFile { shared, change }) = from_file {
        settings = with_terms(settings, &shared.gate);
        settings.may_add_cases = true;
        if change.is_some() {
            settings = with_limits(settings, &shared.gate, &shared.name, change);
        }
    }
    if let Some(most) = arguments.max_runs {
        settings.max_rounds = most;
        settings.has_stated_max_rounds = true;
    }
    settings
}
