//! What a suite looks for in a command's output.

use regex::{Regex, RegexBuilder};

use super::error::{InvalidRegex, Mistake, Parsed};
use super::node::{Node, Table};
use crate::model::{Better, Extractor, Pattern, Stream};

/// A regex in which `^` and `$` stand for the ends of a line, whichever way lines end.
pub fn line_regex(pattern: &str) -> Result<Regex, InvalidRegex> {
    RegexBuilder::new(pattern)
        .multi_line(true)
        .crlf(true)
        .build()
        .map_err(InvalidRegex)
}

/// The stream under the key `from`.
pub fn read_stream(table: &Table) -> Parsed<Stream> {
    let streams = [("stdout", Stream::Stdout), ("stderr", Stream::Stderr)];
    Ok(table.choice("from", &streams)?.unwrap_or(Stream::Stdout))
}

/// Which way a value that is found is the better one, if the table says.
pub fn read_better(table: &Table) -> Parsed<Option<Better>> {
    let directions = [("lower", Better::Lower), ("higher", Better::Higher)];
    table.choice("better", &directions)
}

fn read_pointer(node: Node) -> Parsed<String> {
    let text = node.owned_text()?;
    if !text.is_empty() && !text.starts_with('/') {
        return node.fail(Mistake::NotAPointer { text });
    }
    Ok(text)
}

/// The extractor of a table that has a `regex` or a `json` key.
pub fn read_extractor(table: &Table) -> Parsed<Option<Extractor>> {
    let from = read_stream(table)?;
    let pattern = match (table.get("regex"), table.get("json")) {
        (None, None) => return Ok(None),
        (Some(node), None) => Pattern::Regex(node.accept(line_regex(node.text()?))?),
        (None, Some(node)) => Pattern::JsonPointer(read_pointer(node)?),
        (Some(_), Some(node)) => return node.fail(Mistake::TwoPatterns),
    };
    Ok(Some(Extractor { from, pattern }))
}
