//! `render-charts`: charts from summary CSVs alone.

use std::path::PathBuf;

use anyhow::Result;

use super::print;
use super::value_parsers::{parse_label, parse_path};
use crate::model::Exit;
use crate::report;

#[derive(clap::Args)]
pub struct Arguments {
    /// A stage's CSV from a bundle, or a summary of the UFFS benchmarks
    #[arg(long, required = true, num_args = 1.., value_name = "FILE", value_parser = parse_path)]
    csv: Vec<PathBuf>,
    /// The folder for the charts
    #[arg(long, value_name = "DIR", value_parser = parse_path)]
    out: PathBuf,
    /// Show a tool under another name; repeatable
    #[arg(long, value_name = "TOOL=TEXT", value_parser = parse_label)]
    label: Vec<(String, String)>,
    /// The name to show for UFFS
    #[arg(long, value_name = "TEXT")]
    uffs_label: Option<String>,
    /// The name to show for Everything
    #[arg(long, value_name = "TEXT")]
    es_label: Option<String>,
    /// The name to show for UFFS-C++
    #[arg(long, value_name = "TEXT")]
    cpp_label: Option<String>,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let named = [
        ("uffs", arguments.uffs_label),
        ("es", arguments.es_label),
        ("cpp", arguments.cpp_label),
    ];
    let named = named
        .into_iter()
        .filter_map(|(tool, label)| Some((tool.to_owned(), label?)));
    let labels: Vec<(String, String)> = named.chain(arguments.label).collect();
    print(
        &(report::write_summary_charts(&arguments.csv, &labels, &arguments.out)?.join("\n") + "\n"),
    );
    Ok(Exit::Done)
}
