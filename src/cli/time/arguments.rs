//! The flags of `time`: those of hyperfine 1.20 and 2.0, and benchgate's own.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::commands::Commands;
use crate::cli::exports::ExportFlags;
use crate::cli::flags::{MeasurementFlags, RunFlags};
use crate::cli::value_parsers::{
    parse_codes, parse_patience, parse_rounds, parse_time_unit, refuse_made_up_times,
};
use crate::model::{Agree, Multiple, OkCodes, Order, parse_duration};

fn agreement_parser() -> impl TypedValueParser<Value = Agree> {
    PossibleValuesParser::new(["count", "lines", "bytes"]).try_map(|how| how.parse::<Agree>())
}

/// The flags of `diff`, `log` and `bisect` that say how each revision's copy is made.
#[derive(clap::Args)]
pub struct CopyFlags {
    /// Run this in the copy of each revision first, under a shell
    #[arg(long, value_name = "CMD")]
    pub build: Option<String>,
    /// Build each revision from nothing, and not from a kept build
    #[arg(long)]
    pub fresh: bool,
    /// Lay head's version of this file or folder into every copy. For log and bisect, head is the work tree
    #[arg(long, value_name = "PATH")]
    pub same: Vec<String>,
    /// Each revision is meant to use its own version of this file or folder
    #[arg(long, value_name = "PATH")]
    pub own: Vec<String>,
}

/// The arguments of `time`, which `diff`, `log` and `bisect` take too.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub commands: Commands,
    /// Untimed runs of each command first [default: 0]
    #[arg(short, long, value_name = "N")]
    pub warmup: Option<u32>,
    /// At least this many rounds [default: 10]
    #[arg(short = 'm', long, value_name = "N", value_parser = parse_rounds, conflicts_with = "rounds")]
    pub min_runs: Option<u32>,
    /// At most this many rounds
    #[arg(short = 'M', long, value_name = "N", value_parser = parse_rounds, conflicts_with_all = ["rounds", "max_rounds"])]
    pub max_runs: Option<u32>,
    /// Add rounds while a verdict is open, for up to this long a command [default: 3s for `time`]
    #[arg(long, value_name = "TIME", value_parser = parse_patience)]
    pub min_benchmarking_time: Option<Duration>,
    /// Run this once, before the rounds
    #[arg(short, long, value_name = "CMD")]
    pub setup: Option<String>,
    /// Run this before every run. Give it once, or once for each command
    #[arg(short, long, value_name = "CMD")]
    pub prepare: Vec<String>,
    /// Run this after every run. Give it once, or once for each command
    #[arg(short = 'C', long, value_name = "CMD")]
    pub conclude: Vec<String>,
    /// Run this once at the end, however the run ends
    #[arg(short, long, value_name = "CMD")]
    pub cleanup: Option<String>,
    /// Let those four ask on the terminal. This is the default where a command names sudo or /dev/tty
    #[arg(long)]
    pub terminal: bool,
    /// Fill in {NAME} with each of these values, separated by commas
    #[arg(short = 'L', long, num_args = 2, value_names = ["NAME", "VALUES"], allow_hyphen_values = true)]
    pub parameter_list: Vec<String>,
    /// Fill in {NAME} with each number from MIN to MAX
    #[arg(short = 'P', long, num_args = 3, value_names = ["NAME", "MIN", "MAX"], allow_hyphen_values = true)]
    pub parameter_scan: Vec<String>,
    /// The step of a scan
    #[arg(
        short = 'D',
        long,
        value_name = "DELTA",
        requires = "parameter_scan",
        allow_hyphen_values = true
    )]
    pub parameter_step_size: Option<String>,
    /// A name for each command, in order
    #[arg(short = 'n', long, value_name = "NAME")]
    pub command_name: Vec<String>,
    /// One more command, which comes first and so is the reference
    #[arg(long, value_name = "CMD")]
    pub reference: Option<String>,
    /// Its name
    #[arg(long, value_name = "NAME", requires = "reference")]
    pub reference_name: Option<String>,
    /// Accept every exit code, or with =1,2 only those
    #[arg(short, long, value_name = "CODES", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    #[arg(value_parser = parse_codes)]
    pub ignore_failure: Option<OkCodes>,
    /// Variables to set, as 'A=1 B="x y"'. Give it once, or once for each command
    #[arg(long, value_name = "ASSIGNMENTS")]
    pub env: Vec<String>,
    /// The commands' stdin: a file, or null
    #[arg(long, value_name = "WHERE")]
    pub input: Option<String>,
    /// The commands' stdout: pipe, null, inherit or ./FILE. Give it once, or once for each command [default: pipe]
    #[arg(long, value_name = "WHERE")]
    pub output: Vec<String>,
    /// Show what the commands and their hooks print, in place of the dashboard
    #[arg(long, conflicts_with = "output")]
    pub show_output: bool,
    /// As --metric, under hyperfine's names, each perhaps with a unit: time_wall_clock:ms,time_cpu. Or `time`, or `all`
    #[arg(long, value_name = "A:UNIT,B", conflicts_with = "metric")]
    pub metrics: Option<String>,
    /// The unit of the times in tables: microsecond, millisecond or second
    #[arg(short = 'u', long, value_name = "UNIT", value_parser = parse_time_unit)]
    pub time_unit: Option<Multiple>,
    /// The order of the rows in tables
    #[arg(long, value_name = "METHOD", ignore_case = true)]
    pub sort: Option<Order>,
    /// The limit for one run [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub timeout: Option<Duration>,
    /// The outputs must match: in their number of rows, as lines in any order, or byte for byte
    #[arg(long, value_name = "HOW", value_parser = agreement_parser(), ignore_case = true)]
    pub agree: Option<Agree>,

    #[arg(long, hide = true, num_args = 0, default_missing_value = "", value_parser = refuse_made_up_times)]
    debug_mode: Option<bool>,
    #[command(flatten)]
    pub measuring: MeasurementFlags,
    #[command(flatten)]
    pub running: RunFlags,
    #[command(flatten)]
    pub exports: ExportFlags,
}

impl Arguments {
    /// The commands that are timed, with the reference first.
    pub fn timed_texts(&self) -> impl Iterator<Item = &String> {
        self.reference.iter().chain(&self.commands.texts)
    }

    /// The hooks, and then the commands.
    pub fn all_texts(&self) -> impl Iterator<Item = &String> {
        let hooks = self
            .setup
            .iter()
            .chain(&self.prepare)
            .chain(&self.conclude)
            .chain(&self.cleanup);
        hooks.chain(self.timed_texts())
    }

    /// Whether a hook may make what the commands need.
    pub fn prepares(&self) -> bool {
        self.setup.is_some() || !self.prepare.is_empty()
    }
}
