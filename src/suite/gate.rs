//! The keys by which a suite judges a change: its limits, and the terms that flags would otherwise set.
//!
//! They take no vars, so they can be read from a file of any commit without the rest of it.

use std::time::Duration;

use super::error::{Mistake, Parsed};
use super::keys::{CASE, STAGE};
use super::node::{Entry, Node, Table};
use crate::model::{
    CaseLimits, IfUndecided, Limit, LimitRule, MOST_ROUNDS, SuiteLimits, parse_confidence,
    parse_duration, parse_percent, value_text,
};

const UNDECIDED: [(&str, IfUndecided); 3] = [
    ("pass", IfUndecided::Pass),
    ("fail", IfUndecided::Fail),
    ("estimate", IfUndecided::Estimate),
];

/// What a suite says of its limits and verdicts. A field that has the name of a flag is the key for that.
#[derive(Default)]
pub struct Gate {
    pub limits: SuiteLimits,
    pub max_time: Option<Duration>,
    pub max_rounds: Option<u32>,
    pub margin: Option<f64>,
    pub confidence: Option<f64>,
    pub undecided: Option<IfUndecided>,
    pub until_decided: bool,
    /// Its cases stand at the top of the file, and are for every side of a change.
    pub has_shared_cases: bool,
    pub has_baseline: bool,
}

/// `text` is the whole file, of which `root` is the top.
pub fn read_gate(root: &Table, text: &str) -> Parsed<Gate> {
    let mut cases = Vec::new();
    for case in root.tables("case", &CASE)? {
        cases.push(read_case_limits(&case, None, text)?);
    }
    let has_shared_cases = !cases.is_empty();

    for stage in root.tables("stage", &STAGE)? {
        for case in stage.tables("case", &CASE)? {
            cases.push(read_case_limits(&case, stage.text("id")?, text)?);
        }
    }

    Ok(Gate {
        limits: SuiteLimits {
            general: root.optional("max_slowdown", read_percent)?,
            cases,
        },
        max_time: root.optional("max_time", |node| {
            node.accept(parse_duration(&as_text(node)?))
        })?,
        max_rounds: root.optional("max_rounds", read_max_rounds)?,
        margin: root.optional("margin", read_percent)?,
        confidence: root.optional("confidence", |node| {
            node.accept(parse_confidence(&as_text(node)?))
        })?,
        undecided: root.choice("undecided", &UNDECIDED)?,
        until_decided: root.flag("until_decided")?,
        has_shared_cases,
        has_baseline: root.has("baseline"),
    })
}

fn as_text(node: Node) -> Parsed<String> {
    Ok(value_text(&node.plain()?))
}

fn read_percent(node: Node) -> Parsed<f64> {
    node.accept(parse_percent(&as_text(node)?))
}

fn read_max_rounds(node: Node) -> Parsed<u32> {
    let text = as_text(node)?;
    let range = 1..=MOST_ROUNDS;
    match text.trim().parse() {
        Ok(count) if range.contains(&count) => Ok(count),
        _ => node.fail(Mistake::NotACount {
            key: "max_rounds",
            range,
            text,
        }),
    }
}

/// What an entry of `limits` says.
pub fn read_limit(entry: &Entry) -> Parsed<Limit> {
    // TOML splits a bare name at its dots.
    if entry.value.is_table() {
        return entry.fail(Mistake::UnquotedPattern);
    }

    let text = as_text(entry.value)?;
    if text.trim().eq_ignore_ascii_case("off") {
        return Ok(Limit::Off);
    }
    match parse_percent(&text) {
        Ok(share) => Ok(Limit::AtMost(share)),
        Err(why) => entry.value.fail(Mistake::NotALimit(why)),
    }
}

fn read_case_limits(case: &Table, stage: Option<String>, text: &str) -> Parsed<CaseLimits> {
    let line_at = |offset: usize| text[..offset].matches('\n').count() + 1;

    let mut rules = Vec::new();
    for entry in case.entries("limits")? {
        rules.push(LimitRule {
            key: entry.name.to_owned(),
            limit: read_limit(&entry)?,
            line: line_at(entry.name_span.start),
        });
    }

    let id = case.require("id")?;
    Ok(CaseLimits {
        stage,
        id: id.owned_text()?,
        line: line_at(id.span().start),
        rules,
    })
}
