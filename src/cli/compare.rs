//! `compare`: bundles side by side, with the first as the baseline.

use std::path::Path;

use anyhow::{Result, bail};

use super::{open_bundle, print};
use crate::analysis::GateTerms;
use crate::model::{Exit, IfUndecided, parse_percent};
use crate::report;

#[derive(clap::Args)]
pub struct Arguments {
    /// A bundle, `latest`, or a baseline.json
    baseline: String,
    /// The bundles to set beside it
    #[arg(required = true, value_name = "BUNDLE")]
    bundles: Vec<String>,
    /// Exit with 4 if a cell is slower than the baseline by more than this
    #[arg(long, value_name = "X%", value_parser = parse_percent)]
    max_slowdown: Option<f64>,
    /// The exit code when that is neither shown nor ruled out [default: estimate]
    #[arg(long, value_name = "HOW", ignore_case = true, requires = "max_slowdown")]
    undecided: Option<IfUndecided>,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let baseline = match Path::new(&arguments.baseline) {
        file if file.is_file() => report::load_baseline(file)?,
        _ => report::load_baseline(open_bundle(&arguments.baseline)?.root())?,
    };
    let load = |name: String| Ok((name.clone(), open_bundle(&name)?.load()?));
    let runs = arguments.bundles.into_iter().map(load).collect::<Result<Vec<_>>>()?;
    let undecided = arguments.undecided.unwrap_or_default();
    let outcome = report::compare(&baseline, &runs, arguments.max_slowdown.map(|limit| GateTerms { limit, undecided }));
    print(&outcome.text);
    if outcome.exit == Exit::Refused {
        bail!("no cell compares. Only completed cells with the same id, command, parameters and method do.");
    }
    Ok(outcome.exit)
}
