//! The `baseline.json` of a docs tree, which has the medians of its current report.

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::capture::Capture;
use super::tree::Tree;
use crate::model::{FORMAT, Plan};
use crate::report::uffs;

const BASELINE: &str = "baseline.json";

/// The baseline that is to be replaced, or null. One that another program wrote is archived, and any other file is refused.
pub fn take_earlier(tree: &mut Tree, capture: &Capture) -> Result<Value> {
    let Some(bytes) = tree.read(BASELINE)? else {
        return Ok(Value::Null);
    };

    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let baseline: Value = serde_json::from_str(&text)
        .with_context(|| format!("the docs tree's {BASELINE} is damaged; mend or remove it"))?;
    if !baseline["cells"].is_array() {
        bail!(
            "the docs tree has a {BASELINE} that holds no benchmark results, and promote would replace it. Move it \
             away, or give --to a folder of its own."
        );
    }

    let is_own = baseline["schema_version"].is_string() && baseline["report"].is_string();
    if !is_own {
        tree.create(
            format!("archive/baseline-before-{}.json", capture.name),
            bytes,
        )?;
    }
    Ok(baseline)
}

/// Makes the capture the baseline. Each tool whose version has changed gets a chore.
pub fn rewrite(
    tree: &mut Tree,
    capture: &Capture,
    earlier: &Value,
    chores: &mut Vec<String>,
) -> Result<()> {
    let versions = versions_of(capture.analysis.plan());
    for (tool, new) in &versions {
        if let Some(old) = earlier_version(earlier, tool)
            && !is_same_version(old, new)
        {
            chores.push(format!(
                "{tool} was {old} and is now {new}: update the places that pin its version."
            ));
        }
    }

    let baseline = capture.analysis.as_baseline(&capture.name);
    let document = json!({
        "schema_version": FORMAT,
        "name": baseline.name,
        "report": capture.report,
        "measured": baseline.measured,
        "host": baseline.host,
        "tools": versions,
        "vars": baseline.vars,
        "cells": baseline.cells,
    });
    tree.set(BASELINE, Some(format!("{document:#}\n")))
}

/// The version of each tool that states one, by the tool's id.
fn versions_of(plan: &Plan) -> IndexMap<&str, &str> {
    let mut versions = IndexMap::new();
    for tool in &plan.tools {
        if let Some(version) = &tool.version {
            versions.insert(tool.id.as_str(), version.as_str());
        }
    }
    versions
}

fn earlier_version<'a>(baseline: &'a Value, tool: &str) -> Option<&'a str> {
    baseline["tools"][tool]
        .as_str()
        .or_else(|| uffs::baseline::published_version(baseline, tool))
}

/// Another program's baseline may have only the number, where the tool prints its name too.
fn is_same_version(old: &str, new: &str) -> bool {
    old == new || new.split_whitespace().any(|word| word == old)
}
