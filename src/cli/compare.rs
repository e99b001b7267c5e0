//! `compare`: bundles side by side, with the first as the baseline.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use super::exports::Destination;
use super::places::open_bundle;
use super::printing::print;
use super::search_arguments;
use super::value_parsers::parse_path;
use crate::analysis::{Analysis, LimitTerms};
use crate::disk::{Need, Outputs};
use crate::model::{Baseline, DoubtKind, Exit, IfUndecided, RunState, parse_percent};
use crate::report::{self, Trend};

type Writer = fn(&Trend, &mut dyn Write) -> io::Result<()>;

/// The arguments of `compare`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A bundle, `latest`, a baseline.json, or hyperfine's JSON export
    baseline: String,
    /// The bundles to set beside it, or without a limit such files
    #[arg(required_unless_present_any = ["out", "export_csv", "export_bmf"], value_name = "BUNDLE")]
    bundles: Vec<String>,
    /// Exit with 4 if a cell is slower than the baseline by more than this
    #[arg(long, value_name = "X%", value_parser = parse_percent)]
    max_slowdown: Option<f64>,
    /// The exit code when that is neither shown nor ruled out [default: estimate]
    #[arg(
        long,
        value_name = "HOW",
        ignore_case = true,
        requires = "max_slowdown"
    )]
    undecided: Option<IfUndecided>,
    /// Judge a cell in spite of this kind of doubt, by the code that its message names
    #[arg(
        long,
        value_name = "CODE",
        value_delimiter = ',',
        requires = "max_slowdown"
    )]
    allow: Vec<DoubtKind>,
    /// Write a page and charts of each figure over time, into this folder
    #[arg(long, value_name = "DIR", value_parser = parse_path)]
    out: Option<PathBuf>,
    /// Write a row for each bundle, as Apache Otava reads it. For any export, `-` is stdout
    #[arg(long, value_name = "FILE", value_parser = parse_path)]
    export_csv: Option<PathBuf>,
    /// Write the latest bundle in the Bencher Metric Format
    #[arg(long, value_name = "FILE", value_parser = parse_path)]
    export_bmf: Option<PathBuf>,
}

/// Loads the baseline from a file, which no output may then replace, or else from a bundle.
fn load_baseline(name: &str, outputs: &mut Outputs) -> Result<Baseline> {
    let file = Path::new(name);
    if file.is_file() {
        outputs.protect(file, Need::Baseline);
        return report::load_baseline(file);
    }
    report::load_baseline(open_bundle(name)?.root())
}

/// Loads each bundle, and protects from the outputs both it and the files that its run read.
fn load_runs(names: &[String], outputs: &mut Outputs) -> Result<Vec<(String, RunState)>> {
    let mut runs = Vec::new();
    for name in names {
        let bundle = open_bundle(name)?;
        let state = bundle.load()?;
        report::protect_bundle(outputs, &bundle, Some(&state));
        outputs.protect_read_files(&state.request.read_files);
        runs.push((name.clone(), state));
    }
    Ok(runs)
}

fn admit_exports(
    arguments: &Arguments,
    outputs: &mut Outputs,
) -> Result<Vec<(Destination, Writer)>> {
    let flags: [(_, Writer); 2] = [
        (&arguments.export_csv, Trend::write_csv),
        (&arguments.export_bmf, Trend::write_bmf),
    ];
    let mut exports = Vec::new();
    for (path, write) in flags {
        let Some(path) = path else {
            continue;
        };
        let destination = Destination::admit(path, outputs)?;
        destination.check_writable()?;
        exports.push((destination, write));
    }
    Ok(exports)
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let mut outputs = Outputs::default();
    let baseline = load_baseline(&arguments.baseline, &mut outputs)?;
    let (files, bundles): (Vec<String>, Vec<String>) = arguments
        .bundles
        .iter()
        .cloned()
        .partition(|name| Path::new(name).is_file());
    if let Some(file) = files.first().filter(|_| arguments.max_slowdown.is_some()) {
        bail!(
            "--max-slowdown judges the rounds of a bundle, and {file} is a file. Leave it out, or time the new build with `benchgate time --baseline`."
        );
    }
    let mut runs = load_runs(&bundles, &mut outputs)?;
    for (_, state) in &mut runs {
        Arc::make_mut(&mut state.plan)
            .allow
            .extend(&arguments.allow);
    }
    let exports = admit_exports(&arguments, &mut outputs)?;

    let undecided = arguments.undecided.unwrap_or_default();
    let wants_trend =
        runs.len() > 1 || !files.is_empty() || !exports.is_empty() || arguments.out.is_some();
    let mut points = vec![baseline.clone()];
    if wants_trend {
        for (name, state) in &runs {
            points.push(Analysis::of(state).as_baseline(name));
        }
    }
    for file in &files {
        points.push(load_baseline(file, &mut outputs)?);
    }
    let mut trend = Trend::of(points);
    for (_, state) in &runs {
        trend
            .search_arguments
            .extend(search_arguments::of_cells(state));
    }
    let terms = arguments
        .max_slowdown
        .map(|limit| LimitTerms { limit, undecided });
    let outcome = if files.is_empty() {
        report::compare(&baseline, &runs, terms, &trend)
    } else {
        report::compare_figures(&trend)
    };

    // The charts are admitted before anything is written.
    let charts = match &arguments.out {
        Some(folder) => Some(trend.charts_for(folder, &mut outputs)?),
        None => None,
    };
    let mut exported = String::new();
    for (destination, write) in exports {
        exported += &destination.write(|file| write(&trend, file))?;
    }
    let mut words = outcome.text;
    if let Some(charts) = charts {
        for line in charts.write()? {
            words += &format!("{line}\n");
        }
    }

    // What goes to stdout is for another program, which could not read the rest.
    if exported.is_empty() {
        print(&words);
    } else {
        print(&exported);
    }

    // The first night of a series has nothing to compare yet.
    if arguments.bundles.is_empty() && arguments.max_slowdown.is_none() {
        return Ok(Exit::Done);
    }
    if outcome.exit == Exit::Refused {
        bail!(
            "no cell compares. Only completed cells with the same id, command, parameters and method do."
        );
    }
    Ok(outcome.exit)
}
