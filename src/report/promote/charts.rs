//! The `charts` folder of a docs tree, which has a folder for each capture.

use std::fs::FileType;

use anyhow::Result;

use super::capture::Capture;
use super::tree::Tree;
use crate::disk::Outputs;
use crate::report::files::{CHARTS, is_plain_name};

/// Plans a copy of the capture's charts. Those that only the previous capture has are carried forward, each with a chore.
pub fn copy(
    tree: &mut Tree,
    capture: &Capture,
    current_report: Option<&str>,
    chores: &mut Vec<String>,
) -> Result<()> {
    let folder = format!("{CHARTS}/{}", capture.name);
    tree.must_be_free(&folder)?;

    let own_charts = charts_of(capture)?;
    for file in &own_charts {
        let chart = capture.read(&format!("{CHARTS}/{file}"))?;
        tree.create(format!("{folder}/{file}"), chart)?;
    }

    let Some(previous) = previous_folder(tree, current_report)? else {
        return Ok(());
    };
    for file in tree.list(&previous, FileType::is_file)? {
        if own_charts.contains(&file) {
            continue;
        }
        let chart = tree
            .read(&format!("{previous}/{file}"))?
            .unwrap_or_default();
        tree.create(format!("{folder}/{file}"), chart)?;
        chores.push(format!(
            "Check {folder}/{file}: it is carried forward from {previous}, and not from this run."
        ));
    }
    Ok(())
}

/// The names of the files in the bundle's own folder of charts.
fn charts_of(capture: &Capture) -> Result<Vec<String>> {
    let bundle = Tree::at(capture.bundle.root(), Outputs::default());
    let mut files = bundle.list(CHARTS, FileType::is_file)?;
    files.retain(|file| is_plain_name(file));
    Ok(files)
}

/// The folder with the charts of the current report, or else the last folder by name.
fn previous_folder(tree: &Tree, current_report: Option<&str>) -> Result<Option<String>> {
    let names = tree.list(CHARTS, FileType::is_dir)?;
    let report = current_report.unwrap_or_default();
    let of_report = names
        .iter()
        .rfind(|name| report.starts_with(&format!("{name}-")));

    let previous = of_report.or(names.last());
    Ok(previous.map(|name| format!("{CHARTS}/{name}")))
}
