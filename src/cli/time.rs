//! `time`: commands from the command line, on the same engine as a suite.

mod parameters;
pub mod suite_text;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::current_folder;
use super::driver::{self, BundleChoice};
use super::exports::Exports;
use super::flags::{MeasurementFlags, RunFlags, fresh_settings};
use crate::host::user_state;
use crate::model::{Exit, Origin, Request, RunState, Settings, SuiteSource, parse_duration, text_of};
use crate::report::Export;
use crate::stages::SessionOptions;

#[derive(clap::Args)]
pub struct Arguments {
    /// The commands to compare. The first is the reference
    #[arg(required = true, value_name = "COMMAND")]
    commands: Vec<String>,
    /// Untimed runs of each command first
    #[arg(short, long, value_name = "N", default_value_t = 0)]
    warmup: u32,
    /// Run this once, before the rounds
    #[arg(short, long, value_name = "CMD")]
    setup: Option<String>,
    /// Run this before every run. Give it once, or once for each command
    #[arg(short, long, value_name = "CMD")]
    prepare: Vec<String>,
    /// Run this after every run. Give it once, or once for each command
    #[arg(short = 'C', long, value_name = "CMD")]
    conclude: Vec<String>,
    /// Run this once at the end, however the run ends
    #[arg(short, long, value_name = "CMD")]
    cleanup: Option<String>,
    /// Fill in {NAME} with each of these values, separated by commas
    #[arg(short = 'L', long, num_args = 2, value_names = ["NAME", "VALUES"], allow_hyphen_values = true)]
    parameter_list: Vec<String>,
    /// Fill in {NAME} with each number from MIN to MAX
    #[arg(short = 'P', long, num_args = 3, value_names = ["NAME", "MIN", "MAX"], allow_hyphen_values = true)]
    parameter_scan: Vec<String>,
    /// The step of a scan
    #[arg(short = 'D', long, value_name = "DELTA", requires = "parameter_scan", allow_hyphen_values = true)]
    parameter_step_size: Option<String>,
    /// A name for each command, in order
    #[arg(short = 'n', long, value_name = "NAME")]
    command_name: Vec<String>,
    /// Accept every exit code
    #[arg(short, long)]
    ignore_failure: bool,
    /// Run the commands under this shell, whose start is then part of their time; or `default`, or `none`
    #[arg(short = 'S', long, value_name = "SHELL")]
    shell: Option<String>,
    /// Use no shell. This is the default
    #[arg(short = 'N', conflicts_with = "shell")]
    no_shell: bool,
    /// The limit for one run [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// The outputs must match: in their number of rows, as lines in any order, or byte for byte
    #[arg(long, value_name = "HOW", value_parser = ["count", "lines", "bytes"], ignore_case = true)]
    agree: Option<String>,
    /// Also write the results here, with hyperfine's keys
    #[arg(long, value_name = "FILE", value_parser = super::flags::parse_path)]
    export_json: Option<PathBuf>,
    /// Also write the results here, with hyperfine's columns
    #[arg(long, value_name = "FILE", value_parser = super::flags::parse_path)]
    export_csv: Option<PathBuf>,
    /// Also write the results here, as Markdown. For any export, `-` is stdout
    #[arg(long, value_name = "FILE", value_parser = super::flags::parse_path)]
    export_markdown: Option<PathBuf>,
    #[command(flatten)]
    measuring: MeasurementFlags,
    #[command(flatten)]
    pub running: RunFlags,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    carry_out(&arguments, |_| suite_text::of_commands(&arguments), Export::Markdown, |_| {})
}

/// Runs the suite that a command line stands for. `suite_text` gets the files that are to be exported, and `adjust`
/// changes the defaults of a new bundle.
pub fn carry_out(
    arguments: &Arguments,
    suite_text: impl FnOnce(&[String]) -> Result<String>,
    markdown: Export,
    adjust: impl FnOnce(&mut Settings),
) -> Result<Exit> {
    let (running, folder) = (&arguments.running, current_folder()?);
    let paths = [&arguments.export_json, &arguments.export_csv, &arguments.export_markdown];
    let exports = Exports::checked([Export::Json, Export::Csv, markdown].into_iter().zip(paths), running.dry_run)?;
    let suite = SuiteSource { origin: Origin::CommandLine, text: suite_text(&exports.files())? };
    let exported = exports.files().into_iter().collect();
    let request = Request { suite, directory: text_of(folder), exports: exported, ..Request::default() };
    let options = |earlier: Option<&RunState>| {
        let earlier = earlier.filter(|_| !running.force);
        let mut settings = earlier.map_or_else(fresh_settings, |earlier| earlier.settings.clone());
        if earlier.is_none() {
            adjust(&mut settings);
        }
        let mut options = arguments.measuring.options(request, settings, running)?;
        options.settings.auto = true;
        Ok(SessionOptions { gateless: true, ..options })
    };
    let choice = BundleChoice::new(running, || Ok(user_state::time_shelf()))?;
    driver::carry_out(choice, running, options, |state| exports.write(state))
}
