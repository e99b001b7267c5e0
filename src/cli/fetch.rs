//! `fetch-competitors`: a suite's pinned downloads, into the user's cache.

use std::collections::HashMap;
use std::io::{IsTerminal, Write};

use anyhow::{Context, Result};

use super::value_parsers::{parse_assignment, tool_and_path};
use super::{current_folder, print};
use crate::host::{download, user_state};
use crate::model::{BYTES, Exit, Request, format_value, suggestion, text_of};
use crate::suite::{self, paths};

#[derive(clap::Args)]
pub struct Arguments {
    /// A suite file or a built-in suite [default: ./benchgate.toml, else search]
    suite: Option<String>,
    /// Take a local file in place of the download. Its hash must still match
    #[arg(long, value_name = "[TOOL=]FILE")]
    from: Vec<String>,
    /// A value for one of the suite's vars
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_assignment)]
    set: Vec<(String, String)>,
    /// Accepted as for `run`. What this command fetches is always kept
    #[arg(long)]
    keep_tools: bool,
}

/// Redraws one line on a terminal, when it has changed.
fn show_progress(shown: &mut String, received: u64, total: Option<u64>) {
    const WIDTH: usize = 30;
    let line = match total.filter(|total| *total > 0) {
        Some(total) => {
            let bar =
                "=".repeat((received.min(total) as f64 / total as f64 * WIDTH as f64) as usize);
            format!("[{bar:WIDTH$}] of {}", format_value(total as f64, BYTES))
        }
        None => format_value(received as f64, BYTES),
    };
    if line != *shown && std::io::stderr().is_terminal() {
        let _ = write!(std::io::stderr(), "  {line:50}\r");
        *shown = line;
    }
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let folder = current_folder()?;
    let source = suite::locate(arguments.suite.as_deref(), &folder)?;
    let sets = arguments.set.into_iter().collect();
    let suite = suite::parse(&Request {
        suite: source,
        directory: text_of(&folder),
        sets,
        ..Request::default()
    })?;
    let pinned = Vec::from_iter(
        suite
            .tools
            .iter()
            .filter_map(|tool| Some((tool, tool.download.as_ref()?))),
    );
    let mut local = HashMap::new();
    for (name, file) in arguments.from.iter().map(|text| tool_and_path(text)) {
        let ids = || pinned.iter().map(|(tool, _)| tool.id.as_str());
        let is_named = |id: &String| name.is_empty() || id.eq_ignore_ascii_case(name);
        let found = pinned
            .iter()
            .find(|(tool, _)| is_named(&tool.id) || tool.aliases.iter().any(is_named));
        let unknown = || {
            format!(
                "--from: the suite has no download `{name}`. {}",
                suggestion(name, ids())
            )
        };
        local.insert(
            &found.with_context(unknown)?.0.id,
            paths::resolve(file, &folder),
        );
    }
    if pinned.is_empty() {
        print(&format!(
            "The suite `{}` pins no downloads.\n",
            suite.about.name
        ));
    }
    for (tool, pin) in pinned {
        let (id, mut shown) = (&tool.id, String::new());
        let place = download::folder_in(&user_state::download_cache()?, id, pin);
        let mut progress = |received, total| {
            show_progress(&mut shown, received, total);
            true
        };
        let binary = match download::binary_in(&place, id, pin).filter(|_| !local.contains_key(id))
        {
            Some(binary) => binary,
            None => download::install(
                id,
                pin,
                local.get(id).map(|path| path.as_path()),
                &place,
                &mut progress,
            )?,
        };
        print(&format!(
            "{id} matches its pinned SHA-256, and is at {}\n",
            binary.display()
        ));
    }
    Ok(Exit::Done)
}
