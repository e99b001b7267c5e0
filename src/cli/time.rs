//! `time`: commands from the command line, on the same engine as a suite.

mod arguments;
mod commands;
mod entries;
mod parameters;
mod secret_places;
mod settings;
pub mod suite_text;
mod translator;
mod typed_secrets;
mod words;

use anyhow::Result;

pub use self::arguments::Arguments;
use self::suite_text::Translation;
use super::current_folder;
use super::driver::{self, BundleChoice};
use super::flags::fresh_settings;
use crate::host::user_state;
use crate::model::{Exit, Export, Origin, Request, RunState, Settings, SuiteSource, text_of};
use crate::stages::SessionOptions;

pub fn run(arguments: Arguments) -> Result<Exit> {
    carry_out(
        &arguments,
        |_| suite_text::of_commands(&arguments),
        Export::Markdown,
        |_| {},
    )
}

/// Runs the suite that a command line stands for. `translate` gets the files that are to be exported, and `adjust`
/// changes the defaults of a new bundle.
pub fn carry_out(
    arguments: &Arguments,
    translate: impl FnOnce(&[String]) -> Result<Translation>,
    markdown: Export,
    adjust: impl FnOnce(&mut Settings),
) -> Result<Exit> {
    let (running, folder) = (&arguments.running, current_folder()?);
    let exports = arguments.exports.checked(markdown, running.dry_run)?;
    let Translation {
        text,
        notes,
        secrets,
        traces,
    } = translate(&exports.files())?;
    let suite = SuiteSource {
        origin: Origin::CommandLine,
        text,
    };
    let mut request = Request {
        suite,
        directory: text_of(folder),
        secrets,
        traces,
        ..Request::default()
    };
    exports.add_to(&mut request);
    let options = |earlier: Option<&RunState>| {
        let earlier = earlier.filter(|_| !running.force);
        let mut settings = earlier.map_or_else(fresh_settings, |earlier| earlier.settings.clone());
        if earlier.is_none() {
            adjust(&mut settings);
        }
        settings.max_rounds = arguments.max_runs.unwrap_or(settings.max_rounds);
        let mut options = arguments.measuring.options(request, settings, running)?;
        options.settings.auto = true;
        Ok(SessionOptions {
            gateless: true,
            notes,
            ..options
        })
    };
    let choice = BundleChoice::new(running, || Ok(user_state::time_shelf()))?;
    driver::carry_out(choice, running, options, exports)
}
