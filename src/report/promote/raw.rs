//! The `raw` folder of a docs tree, which has the data of every capture and an index of them.

use anyhow::Result;

use super::capture::Capture;
use super::tree::Tree;
use crate::bundle::RESULTS;
use crate::report::files::{DRIVES, ENVIRONMENT, MATRIX, PREFLIGHT, SUITE};
use crate::report::markdown::escape;
use crate::report::stage_files::{StageNames, started_stages};

const INDEX: &str = "raw/README.md";
const HEADER: &str = "| File | Measured | Holds |";

/// The files that every capture has, each with what it holds.
const OF_EVERY_CAPTURE: [(&str, &str); 6] = [
    (RESULTS, "Every sample and comparison"),
    (DRIVES, "The drives and targets"),
    (ENVIRONMENT, "The host"),
    (MATRIX, "Every cell, and why some could not run"),
    (PREFLIGHT, "The tools, with versions and hashes"),
    (SUITE, "The suite, as it was run"),
];

/// A file of the bundle that is published as it is.
pub struct RawFile {
    /// Its name in the bundle.
    pub name: String,
    /// What the index says that it holds.
    holds: String,
}

/// The path in the docs tree of the capture's file with this name.
pub fn published_path(capture: &Capture, name: &str) -> String {
    format!("raw/{}", published_name(capture, name))
}

fn published_name(capture: &Capture, name: &str) -> String {
    format!("{}_{name}", capture.name)
}

/// Plans a copy of each of the capture's data files, and says which they are.
pub fn copy(tree: &mut Tree, capture: &Capture) -> Result<Vec<RawFile>> {
    let mut files = Vec::new();
    for stage in started_stages(capture.run) {
        let names = StageNames::of(&capture.analysis, stage)?;
        files.extend(files_of_stage(
            names,
            &capture.analysis.plan().stages[stage].id,
        ));
    }
    for (name, holds) in OF_EVERY_CAPTURE {
        files.push(RawFile {
            name: name.to_owned(),
            holds: holds.to_owned(),
        });
    }

    for file in &files {
        let bytes = capture.read(&file.name)?;
        tree.create(published_path(capture, &file.name), bytes)?;
    }
    Ok(files)
}

fn files_of_stage(names: StageNames, stage: &str) -> Vec<RawFile> {
    let file = |name: String, holds: &str| RawFile {
        name,
        holds: format!("Stage {stage}, {holds}"),
    };

    let mut files = vec![
        file(names.csv, "a row for each cell"),
        file(names.text, "as a table"),
    ];
    if let Some(name) = names.named_results {
        files.push(file(name, "a row for each named result"));
    }
    for (_, name) in names.per_target {
        files.push(file(name, "on one target"));
    }
    files
}

/// Adds a row for each file to the table at the end of the index, or else to a new table.
pub fn add_to_index(tree: &mut Tree, capture: &Capture, files: &[RawFile]) -> Result<()> {
    let index = tree.read_text(INDEX)?;
    let mut text = index
        .as_deref()
        .unwrap_or("# Raw captures\n")
        .trim_end()
        .to_owned();

    let header_of_last_table = text
        .lines()
        .rev()
        .take_while(|line| line.starts_with('|'))
        .last();
    if header_of_last_table != Some(HEADER) {
        text += &format!("\n\n{HEADER}\n|---|---|---|");
    }

    let date = escape(&capture.run.started_at);
    for file in files {
        let name = published_name(capture, &file.name);
        let link = format!("[{}]({})", escape(&name), name.replace(' ', "%20"));
        text += &format!("\n| {link} | {date} | {} |", escape(&file.holds));
    }
    tree.set(INDEX, Some(text + "\n"))
}
