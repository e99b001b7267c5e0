//! Finds, parses and validates suite files.

mod binaries;
mod case;
mod changes;
mod error;
mod gate;
mod harness;
mod keys;
mod measures;
mod metric_names;
mod node;
mod outline;
pub mod paths;
mod patterns;
mod presentation;
mod reader;
mod runs;
pub mod schema;
mod settings;
mod source;
mod stage;
#[cfg(test)]
mod tests;
mod tools;
mod top_level;
mod typed;
mod vars;

use std::path::Path;

use anyhow::{Result, anyhow};

pub use self::changes::{changes, take_cases};
pub use self::gate::Gate;
pub use self::harness::parse_harness;
pub use self::keys::SUITE_FORMAT;
pub use self::metric_names::{known_metrics, unknown_metric};
pub use self::node::is_this_system;
pub use self::outline::{Outline, outline};
pub use self::patterns::line_regex;
pub use self::source::{
    BUILT_IN, DEFAULT_FILE, STARTER, built_in, decode, find_upwards, folder, locate, read_file,
    top_of_repository,
};
pub use self::vars::var_values;
use crate::model::{Origin, Request, Suite, path_of};

/// Reads the suite of a request, with the values of its `--set`.
pub fn parse(request: &Request) -> Result<Suite> {
    let text = &request.suite.text;
    let file = shown_file(request);
    let default_name = file.file_stem().unwrap_or_default().to_string_lossy();
    let overrides = vars::Overrides {
        sets: &request.sets,
        directory: &path_of(&request.directory),
        suite_folder: &folder(request),
    };

    let error = match top_level::read_suite(text, &default_name, &overrides) {
        Ok(suite) => return Ok(suite),
        Err(error) => error,
    };
    // The operator has not seen the text that a command line stands for, so none of it is quoted.
    if request.suite.origin == Origin::CommandLine {
        return Err(anyhow!(error.mistake.to_string()));
    }
    Err(anyhow!(error.with_excerpt(text, &file.to_string_lossy())))
}

/// What a suite's text says of its limits and verdicts. There is nothing if it cannot be read.
pub fn gate_of(text: &str) -> Option<Gate> {
    top_level::read_only_gate(text).ok()
}

/// What a message calls the file of a suite.
pub fn shown_file(request: &Request) -> &Path {
    match &request.suite.origin {
        Origin::File(path) => {
            let path = Path::new(path);
            path.strip_prefix(&request.directory).unwrap_or(path)
        }
        Origin::BuiltIn(name) => Path::new(name),
        Origin::CommandLine | Origin::Unknown(_) => Path::new("time"),
    }
}
