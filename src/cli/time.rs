//! `time`: commands from the command line, on the same engine as a suite.

mod parameters;
mod suite_text;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::current_folder;
use super::driver::{self, BundleChoice};
use super::flags::{MeasurementFlags, RunFlags};
use crate::analysis::Analysis;
use crate::host::user_state;
use crate::model::{Exit, Origin, Request, RunState, SuiteSource, parse_duration, text_of};
use crate::report::{Export, write_export};
use crate::runners::temporary_folder;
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
    /// Also write the results here, as a table. For any export, `-` is stdout
    #[arg(long, value_name = "FILE", value_parser = super::flags::parse_path)]
    export_markdown: Option<PathBuf>,
    #[command(flatten)]
    measuring: MeasurementFlags,
    #[command(flatten)]
    running: RunFlags,
}

fn is_stdout(path: &Path) -> bool {
    path == "-" || path == "/dev/stdout"
}

/// Gives what is to be printed. A link or a device is written through, and never replaced.
fn export_to(analysis: &Analysis, export: Export, path: &Path) -> Result<String> {
    if !is_stdout(path) && path.symlink_metadata().map_or(true, |found| found.is_file()) {
        return write_export(analysis, export, path).map(|()| String::new());
    }
    let draft = tempfile::NamedTempFile::new_in(temporary_folder())?.into_temp_path();
    write_export(analysis, export, &draft)?;
    let text = std::fs::read_to_string(&draft)?;
    if is_stdout(path) {
        return Ok(text);
    }
    std::fs::write(path, text).map(|()| String::new()).with_context(|| format!("cannot export to {}", path.display()))
}

/// Found out now, an export that cannot be written costs no measuring.
fn check_writable(path: &Path, is_dry_run: bool) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if is_stdout(path) {
        return Ok(());
    }
    if path.is_dir() || !folder.is_dir() {
        bail!("cannot export to {}. Name a file in a folder that exists.", path.display());
    }
    if !is_dry_run && !path.exists() {
        tempfile::tempfile_in(folder).with_context(|| format!("cannot export to {}", path.display()))?;
    }
    Ok(())
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let (running, folder) = (&arguments.running, current_folder()?);
    let paths = [&arguments.export_json, &arguments.export_csv, &arguments.export_markdown];
    let exports = [Export::Json, Export::Csv, Export::Markdown].into_iter().zip(paths);
    let exports = Vec::from_iter(exports.filter_map(|(export, path)| Some((export, path.as_deref()?))));
    exports.iter().try_for_each(|(_, path)| check_writable(path, running.dry_run))?;
    let suite = SuiteSource { origin: Origin::CommandLine, text: suite_text::write(&arguments)? };
    let request = Request { suite, directory: text_of(folder), ..Request::default() };
    let options = |earlier: Option<&RunState>| {
        let mut options = arguments.measuring.options(request, earlier.filter(|_| !running.force), running)?;
        options.settings.auto = true;
        Ok(SessionOptions { gateless: true, ..options })
    };
    let choice = BundleChoice::new(running, || Ok(user_state::time_shelf()))?;
    driver::carry_out(choice, running, options, |state| {
        exports.into_iter().map(|(export, path)| export_to(&Analysis::of(state), export, path)).collect()
    })
}
