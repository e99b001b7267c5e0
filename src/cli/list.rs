//! `list`: the suites that can be run here, and this user's recent bundles.

use std::path::Path;

use anyhow::Result;

use super::{current_folder, print};
use crate::bundle::Bundle;
use crate::host::user_state;
use crate::model::{Exit, pad, text_of, width};
use crate::screens::HomeBundle;
use crate::suite::{self, Outline};

const MOST_BUNDLES: usize = 10;

/// The suite files in a folder, the default one first, and then the built-in suites. Each has the name that `run` takes.
pub fn suites(folder: &Path) -> Vec<(String, Outline)> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut files =
        Vec::from_iter(files.filter(|name| name.ends_with(".toml") && folder.join(name).is_file()));
    files.sort_by_key(|name| (name != suite::DEFAULT_FILE, name.clone()));
    let own = files.into_iter().filter_map(|name| {
        let outline = suite::read_file(&folder.join(&name))
            .ok()
            .and_then(|source| suite::outline(&source.text));
        // A broken default file is listed, so that running it can say what is wrong.
        outline
            .or_else(|| (name == suite::DEFAULT_FILE).then(Outline::default))
            .map(|outline| (name, outline))
    });
    own.chain(
        suite::BUILT_IN
            .iter()
            .filter_map(|(name, text)| Some(((*name).to_owned(), suite::outline(text)?))),
    )
    .collect()
}

fn summarize(bundle: &Bundle, folder: &Path) -> HomeBundle {
    let path = bundle
        .root()
        .strip_prefix(folder)
        .ok()
        .filter(|path| path.file_name().is_some());
    let path = text_of(path.unwrap_or(bundle.root()));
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

pub fn bundles(folder: &Path) -> Vec<HomeBundle> {
    user_state::recent_bundles()
        .iter()
        .take(MOST_BUNDLES)
        .map(|bundle| summarize(bundle, folder))
        .collect()
}

fn section(title: &str, rows: &[(String, String)]) -> String {
    let columns = rows.iter().map(|(name, _)| width(name)).max().unwrap_or(0);
    let lines = rows.iter().map(|(name, about)| {
        format!("  {}  {about}", pad(name, columns))
            .trim_end()
            .to_owned()
            + "\n"
    });
    format!("{title}\n{}", String::from_iter(lines))
}

pub fn run() -> Result<Exit> {
    let (folder, mut rows) = (current_folder()?, Vec::new());
    for (name, outline) in suites(&folder) {
        rows.push((name, outline.title));
        rows.extend(
            outline
                .profiles
                .into_iter()
                .map(|(id, title)| (format!("  --profile {id}"), title)),
        );
    }
    print(&section("Suites", &rows));
    match Vec::from_iter(
        bundles(&folder)
            .into_iter()
            .map(|bundle| (bundle.path, bundle.summary)),
    ) {
        rows if rows.is_empty() => {
            print("\nThere are no bundles yet. `benchgate run` makes one.\n")
        }
        rows => print(&section("\nRecent bundles", &rows)),
    }
    Ok(Exit::Done)
}
