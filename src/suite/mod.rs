//! Finds, parses and validates suite files.

mod binaries;
mod keys;
mod measures;
mod node;
pub mod paths;
mod presentation;
mod reader;
pub mod schema;
mod stage;
#[cfg(test)]
mod tests;
mod top_level;
mod vars;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Context, Result, anyhow, bail};

pub use measures::{known_metrics, parse_harness, unknown_metric};
pub use node::is_this_system;
pub use reader::line_regex;
pub use top_level::SUITE_FORMAT;
pub use vars::var_values;

use crate::model::{Origin, Request, Suite, SuiteSource, path_of, suggestion, text_of};

pub const DEFAULT_FILE: &str = "benchgate.toml";
pub const STARTER: &str = include_str!("../../assets/templates/starter.toml");
pub const BUILT_IN: [(&str, &str); 4] = [
    ("search", include_str!("../../assets/suites/search.toml")),
    ("host", include_str!("../../assets/suites/host.toml")),
    ("cow", include_str!("../../assets/suites/cow.toml")),
    ("uffs", include_str!("../../assets/suites/uffs.toml")),
];

const LARGEST_SUITE: u64 = 1 << 20;

pub fn built_in(name: &str) -> Option<SuiteSource> {
    let (name, text) = BUILT_IN
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name.trim()))?;
    Some(SuiteSource {
        origin: Origin::BuiltIn((*name).to_owned()),
        text: (*text).to_owned(),
    })
}

/// The suite that the operator means: a file, a built-in one, or the default.
pub fn locate(name: Option<&str>, directory: &Path) -> Result<SuiteSource> {
    let path = paths::resolve(name.unwrap_or(DEFAULT_FILE), directory);
    if path.exists() && !path.is_dir() {
        return read_file(&path);
    }
    if let Some(source) = built_in(name.unwrap_or(BUILT_IN[0].0)) {
        return Ok(source);
    }
    if path.join(DEFAULT_FILE).is_file() {
        return read_file(&path.join(DEFAULT_FILE));
    }
    let name = name.unwrap_or_default();
    let advice = suggestion(name, BUILT_IN.map(|(name, _)| name));
    bail!(
        "`{name}` is neither a suite file nor a built-in suite. {advice} `benchgate init` writes a new one."
    )
}

pub fn read_file(path: &Path) -> Result<SuiteSource> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_SUITE + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read the suite {}", path.display()))?;
    if bytes.len() as u64 > LARGEST_SUITE {
        bail!(
            "{} is larger than the limit of 1 MiB for a suite. Split it, or use `params`.",
            path.display()
        );
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        bail!(
            "{} is not UTF-8, nor UTF-16 with a byte order mark. Save it as UTF-8.",
            path.display()
        );
    }
    Ok(SuiteSource {
        origin: Origin::File(text_of(path)),
        text: text.replace("\r\n", "\n"),
    })
}

/// The folder in which a suite's commands run, and from which its relative paths start.
pub fn folder(request: &Request) -> PathBuf {
    match &request.suite.origin {
        Origin::File(path) => path_of(path)
            .parent()
            .map_or_else(|| path_of(path), Path::to_owned),
        _ => path_of(&request.directory),
    }
}

pub fn parse(request: &Request) -> Result<Suite> {
    let (text, directory) = (&request.suite.text, Path::new(&request.directory));
    let file = match &request.suite.origin {
        Origin::File(path) => Path::new(path)
            .strip_prefix(directory)
            .unwrap_or(Path::new(path)),
        Origin::BuiltIn(name) => Path::new(name),
        Origin::CommandLine | Origin::Unknown(_) => Path::new("time"),
    };
    let suite_folder = &folder(request);
    let overrides = vars::Overrides {
        sets: &request.sets,
        directory: &path_of(&request.directory),
        suite_folder,
    };
    top_level::read_suite(
        text,
        &file.file_stem().unwrap_or_default().to_string_lossy(),
        &overrides,
    )
    .map_err(|error| {
        let Some(span) = error
            .span
            .filter(|_| request.suite.origin != Origin::CommandLine)
        else {
            return anyhow!(error.message);
        };
        let file = file.to_string_lossy();
        let snippet = Snippet::source(text)
            .path(&*file)
            .annotation(AnnotationKind::Primary.span(span));
        anyhow!(
            Renderer::plain().render(&[Level::ERROR
                .no_name()
                .primary_title(&error.message)
                .element(snippet)])
        )
    })
}

/// What a list shows of a suite.
#[derive(Default)]
pub struct Outline {
    pub title: String,
    /// Each profile's id and title.
    pub profiles: Vec<(String, String)>,
}

/// Read without validation, as a suite may need values that only `--set` gives. Other TOML files have none.
pub fn outline(text: &str) -> Option<Outline> {
    let table = text
        .parse::<toml::Table>()
        .ok()
        .filter(|table| table.contains_key("format") && table.contains_key("stage"))?;
    let word = |value: Option<&toml::Value>| {
        value
            .and_then(toml::Value::as_str)
            .unwrap_or_default()
            .to_owned()
    };
    let profiles = table
        .get("profile")
        .and_then(toml::Value::as_array)
        .into_iter()
        .flatten();
    Some(Outline {
        title: word(table.get("title").or(table.get("name"))),
        profiles: profiles
            .map(|profile| (word(profile.get("id")), word(profile.get("title"))))
            .collect(),
    })
}
