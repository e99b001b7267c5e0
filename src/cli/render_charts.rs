//! `render-charts`: charts from summary CSVs alone.

use std::path::PathBuf;

use anyhow::Result;

use super::printing::print;
use super::value_parsers::{parse_label, parse_path};
use crate::model::Exit;
use crate::report;

/// The arguments of `render-charts`.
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
    let mut labels = Vec::new();
    for (tool, label) in named {
        if let Some(label) = label {
            labels.push((tool.to_owned(), label));
        }
    }
    labels.extend(arguments.label);

    let lines = report::write_summary_charts(&arguments.csv, &labels, &arguments.out)?;
    print(&format!("{}\n", lines.join("\n")));
    Ok(Exit::Done)
}
