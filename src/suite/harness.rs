//! The harness of a case, from a suite's key or from `--harness`.

use super::error::{HarnessError, Parsed};
use super::keys::HARNESS;
use super::node::Node;
use super::patterns::{line_regex, read_better, read_stream};
use crate::harnesses;
use crate::model::{Harness, ResultPattern, Stream};

fn result_regex(text: &str) -> Result<regex::Regex, HarnessError> {
    let regex = line_regex(text)?;
    harnesses::check_groups(&regex)?;
    Ok(regex)
}

/// Reads the name of a format, or a regex with named groups.
pub fn parse_harness(text: &str) -> Result<Harness, HarnessError> {
    if let Some(format) = harnesses::format_named(text) {
        return Ok(format);
    }
    if !text.contains('(') {
        let name = text.to_owned();
        return Err(HarnessError::Unknown { name });
    }
    Ok(Harness::Pattern(ResultPattern {
        regex: result_regex(text)?,
        from: Stream::Stdout,
        unit: String::new(),
        better: None,
    }))
}

/// Reads what [`parse_harness`] does, or a table with a regex.
pub fn read_harness(node: Node) -> Parsed<Harness> {
    if !node.is_table() {
        return node.accept(parse_harness(node.text()?));
    }
    let table = node.table(&HARNESS)?;
    let regex = table.require("regex")?;
    Ok(Harness::Pattern(ResultPattern {
        from: read_stream(&table)?,
        unit: table.text("unit")?.unwrap_or_default(),
        better: read_better(&table)?,
        regex: regex.accept(result_regex(regex.text()?))?,
    }))
}
