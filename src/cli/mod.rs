//! The command line: one file a command.

mod signals;

use std::io::Write;
use std::path::Path;

use anyhow::Result;

use crate::bundle::Bundle;
use crate::model::text::printable_lines;

/// Prints text that may hold anything. A closed pipe or a lost terminal is no reason to fail.
fn print(text: &str) {
    let _ = std::io::stdout().write_all(printable_lines(text).as_bytes());
}

/// The bundle that an argument names.
fn open_bundle(argument: &str) -> Result<Bundle> {
    Bundle::open(Path::new(argument))
}
