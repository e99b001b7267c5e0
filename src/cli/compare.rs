//! `compare`: bundles side by side, with the first as the baseline.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::exports::Destination;
use super::value_parsers::parse_path;
use super::{open_bundle, print};
use crate::analysis::{Analysis, GateTerms};
use crate::disk::{Need, Outputs};
use crate::model::{Exit, IfUndecided, parse_percent};
use crate::report::{self, Trend};

type Writer = fn(&Trend, &mut dyn Write) -> io::Result<()>;

#[derive(clap::Args)]
pub struct Arguments {
    /// A bundle, `latest`, or a baseline.json
    baseline: String,
    /// The bundles to set beside it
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
    /// Draw each figure over time, into this folder
    #[arg(long, value_name = "DIR", value_parser = parse_path)]
    out: Option<PathBuf>,
    /// Write a row for each bundle, as Apache Otava reads it. For any export, `-` is stdout
    #[arg(long, value_name = "FILE", value_parser = parse_path)]
    export_csv: Option<PathBuf>,
    /// Write the latest bundle in the Bencher Metric Format
    #[arg(long, value_name = "FILE", value_parser = parse_path)]
    export_bmf: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let mut outputs = Outputs::default();
    let baseline = match Path::new(&arguments.baseline) {
        file if file.is_file() => {
            outputs.protect(file, Need::Baseline);
            report::load_baseline(file)?
        }
        _ => report::load_baseline(open_bundle(&arguments.baseline)?.root())?,
    };
    let mut runs = Vec::new();
    for name in arguments.bundles {
        let bundle = open_bundle(&name)?;
        let state = bundle.load()?;
        report::protect_bundle(&mut outputs, &bundle, Some(&state));
        outputs.protect_read_files(&state.request.read_files);
        runs.push((name, state));
    }
    let asked: [(_, Writer); 2] = [
        (&arguments.export_csv, Trend::write_csv),
        (&arguments.export_bmf, Trend::write_bmf),
    ];
    let mut exports = Vec::new();
    for (path, write) in asked
        .into_iter()
        .filter_map(|(path, write)| Some((path.as_deref()?, write)))
    {
        let destination = Destination::admit(path, &mut outputs)?;
        destination.check_writable()?;
        exports.push((destination, write));
    }
    let undecided = arguments.undecided.unwrap_or_default();
    let wants_trend = runs.len() > 1 || !exports.is_empty() || arguments.out.is_some();
    let later = runs
        .iter()
        .filter(|_| wants_trend)
        .map(|(name, state)| Analysis::of(state).as_baseline(name));
    let trend = Trend::of([baseline.clone()].into_iter().chain(later).collect());
    let gate = arguments
        .max_slowdown
        .map(|limit| GateTerms { limit, undecided });
    let outcome = report::compare(&baseline, &runs, gate, &trend);
    let charts = arguments
        .out
        .map(|folder| trend.charts_for(&folder, &mut outputs))
        .transpose()?;
    let exported = exports
        .into_iter()
        .map(|(destination, write)| destination.write(|file| write(&trend, file)));
    let exported = exported.collect::<Result<String>>()?;
    let drawn = charts.map(|charts| charts.write()).transpose()?;
    // What goes to stdout is for another program, which could not read the rest.
    match exported.is_empty() {
        true => print(
            &drawn
                .into_iter()
                .flatten()
                .fold(outcome.text, |text, line| text + &line + "\n"),
        ),
        false => print(&exported),
    }
    // The first night of a series has nothing to compare yet.
    if runs.is_empty() && gate.is_none() {
        return Ok(Exit::Done);
    }
    if outcome.exit == Exit::Refused {
        bail!(
            "no cell compares. Only completed cells with the same id, command, parameters and method do."
        );
    }
    Ok(outcome.exit)
}
