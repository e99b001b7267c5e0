//! `list`: the suites that can be run here, and this user's recent bundles.

use std::path::Path;

use anyhow::Result;

use super::places::current_folder;
use super::printing::print;
use crate::bundle::Bundle;
use crate::host::user_state;
use crate::model::{Exit, pad, text_of, width};
use crate::screens::HomeBundle;
use crate::suite::{self, Outline};

const MOST_BUNDLES: usize = 10;

/// The names of the TOML files in a folder, with that of the default suite first.
fn toml_files(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.ends_with(".toml") && folder.join(name).is_file())
        .collect();
    names.sort_by_key(|name| (name != suite::DEFAULT_FILE, name.clone()));
    names
}

fn outline_of(file: &Path) -> Option<Outline> {
    let source = suite::read_file(file).ok()?;
    suite::outline(&source.text)
}

/// The suite files in a folder, the default one first, and then the built-in suites. Each has the name that `run` takes.
pub fn suites(folder: &Path) -> Vec<(String, Outline)> {
    let mut suites = Vec::new();
    for name in toml_files(folder) {
        if let Some(outline) = outline_of(&folder.join(&name)) {
            suites.push((name, outline));
        } else if name == suite::DEFAULT_FILE {
            // A broken default file is listed, so that running it can say what is wrong.
            suites.push((name, Outline::default()));
        }
    }
    for (name, text) in suite::BUILT_IN {
        if let Some(outline) = suite::outline(text) {
            suites.push((name.to_owned(), outline));
        }
    }
    suites
}

fn summarize(bundle: &Bundle, folder: &Path) -> HomeBundle {
    let path = match bundle.root().strip_prefix(folder) {
        Ok(inner) if inner.file_name().is_some() => text_of(inner),
        _ => text_of(bundle.root()),
    };
    let Ok(state) = bundle.load() else {
        return HomeBundle {
            path,
            summary: "cannot be read".to_owned(),
            resumable: false,
        };
    };
    let standing = match &state.ending {
        None => "still going",
        Some(_) if !state.is_host_put_back() => "host NOT put back",
        Some(_) if state.is_complete() => "complete",
        Some(_) => "incomplete",
    };
    let day = state.started_at.split('T').next().unwrap_or_default();
    let summary = format!("{} · {day} · {standing}", state.plan.suite.name);
    HomeBundle {
        path,
        summary,
        resumable: state.ending.is_some() && !state.is_complete(),
    }
}

/// This user's newest bundles. One that is inside the folder has its path from there.
pub fn bundles(folder: &Path) -> Vec<HomeBundle> {
    user_state::recent_bundles()
        .iter()
        .take(MOST_BUNDLES)
        .map(|bundle| summarize(bundle, folder))
        .collect()
}

fn section(title: &str, rows: &[(String, String)]) -> String {
    let columns = rows.iter().map(|(name, _)| width(name)).max().unwrap_or(0);
    let mut text = format!("{title}\n");
    for (name, about) in rows {
        let line = format!("  {}  {about}", pad(name, columns));
        text += line.trim_end();
        text.push('\n');
    }
    text
}

pub fn run() -> Result<Exit> {
    let folder = current_folder()?;

    let mut suite_rows = Vec::new();
    for (name, outline) in suites(&folder) {
        suite_rows.push((name, outline.title));
        for (id, title) in outline.profiles {
            suite_rows.push((format!("  --profile {id}"), title));
        }
    }
    print(&section("Suites", &suite_rows));

    let bundle_rows: Vec<_> = bundles(&folder)
        .into_iter()
        .map(|bundle| (bundle.path, bundle.summary))
        .collect();
    if bundle_rows.is_empty() {
        print("\nThere are no bundles yet. `benchgate run` makes one.\n");
    } else {
        print(&section("\nRecent bundles", &bundle_rows));
    }
    Ok(Exit::Done)
}
