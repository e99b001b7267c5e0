//! The pages of a docs tree: the new report, the one that it replaces, and the index that links to it.

use anyhow::{Result, bail};
use serde_json::Value;

use super::capture::Capture;
use super::links;
use super::raw::{self, RawFile};
use super::tree::Tree;
use crate::report::files::{CHARTS, SUITE, is_plain_name};
use crate::report::markdown::escape;

const INDEX: &str = "README.md";
/// Every published report ends with these words and a link, by which it is known as benchgate's.
const LAST_WORDS: &str = "The suite is published as";

/// A report that is published at the top of the docs tree.
pub struct Report {
    pub file: String,
    text: String,
}

impl Report {
    /// The report that the baseline names, or else one of benchgate's that the index links.
    pub fn current(tree: &Tree, baseline: &Value, index: &str) -> Result<Option<Self>> {
        if let Some(file) = baseline["report"].as_str()
            && may_be_report(file)
            && let Some(text) = tree.read_text(file)?
        {
            return Ok(Some(Self {
                file: file.to_owned(),
                text,
            }));
        }

        for target in links::targets(index) {
            let file = without_anchor(&target);
            // A page that cannot be read is not one that promote wrote.
            if may_be_report(file)
                && let Ok(Some(text)) = tree.read_text(file)
                && text.contains(&format!("\n{LAST_WORDS} [raw/"))
            {
                return Ok(Some(Self {
                    file: file.to_owned(),
                    text,
                }));
            }
        }
        Ok(None)
    }

    /// Plans a copy in the archive, with links that still lead where they did.
    pub fn archive(&self, tree: &mut Tree) -> Result<()> {
        let text = links::rewrite(&self.text, |target| self.target_from_archive(target));
        tree.create(format!("archive/{}", self.file), text)
    }

    fn target_from_archive(&self, target: &str) -> String {
        if without_anchor(target) == self.file {
            return target.to_owned();
        }
        match target.strip_prefix("archive/") {
            Some(sibling) if !sibling.is_empty() => sibling.to_owned(),
            _ => format!("../{target}"),
        }
    }
}

fn may_be_report(file: &str) -> bool {
    is_plain_name(file) && file.ends_with(".md") && file != INDEX
}

fn without_anchor(target: &str) -> &str {
    match target.split_once('#') {
        Some((file, _)) => file,
        None => target,
    }
}

/// Plans the new report: the draft, with its links leading to the published charts and data.
pub fn publish_draft(tree: &mut Tree, capture: &Capture, raw_files: &[RawFile]) -> Result<()> {
    let body = links::rewrite(&capture.draft, |target| {
        published_target(capture, raw_files, target)
    });

    // The reader of the page has the suite only under its published name.
    let suite = raw::published_path(capture, SUITE);
    let text = format!(
        "{}\n\n{LAST_WORDS} [{}]({suite}).\n",
        body.trim_end(),
        escape(&suite)
    );

    check_charts(tree, capture, &text)?;
    tree.create(capture.report.clone(), text)
}

fn published_target(capture: &Capture, raw_files: &[RawFile], target: &str) -> String {
    if let Some(chart) = target.strip_prefix("charts/") {
        return format!("{CHARTS}/{}/{chart}", capture.name);
    }
    if raw_files.iter().any(|file| file.name == target) {
        return raw::published_path(capture, target);
    }
    target.to_owned()
}

/// Fails if the report shows a chart that will not be published with it.
fn check_charts(tree: &Tree, capture: &Capture, report: &str) -> Result<()> {
    for target in links::targets(report) {
        if !target.starts_with("charts/") || tree.will_create(&target.replace("%20", " ")) {
            continue;
        }

        let file = target.rsplit('/').next().unwrap_or_default();
        let folder = capture.bundle.path(CHARTS);
        bail!(
            "the draft shows {file}, which is no file in {}. Put it there, or remove the link.",
            folder.display()
        );
    }
    Ok(())
}

/// The text of the index, or that of a new one.
pub fn read_index(tree: &Tree) -> Result<String> {
    let index = tree.read_text(INDEX)?;
    Ok(index.unwrap_or_else(|| "# Benchmarks\n".to_owned()))
}

/// Makes the index link to the new report, where it linked to the old one or else at its end.
pub fn point_index(
    tree: &mut Tree,
    mut index: String,
    old: Option<&str>,
    new: &str,
    chores: &mut Vec<String>,
) -> Result<()> {
    if let Some(old) = old {
        index = with_links_moved(&index, old, new);
        chores.push(format!(
            "Check what {INDEX} says around its link, and links elsewhere to {old}, now in archive/."
        ));
    }

    let has_link = links::targets(&index)
        .iter()
        .any(|target| target.starts_with(new));
    if !has_link {
        index = format!(
            "{}\n\nThe current report is [{new}]({new}).\n",
            index.trim_end()
        );
    }
    tree.set(INDEX, Some(index))
}

fn with_links_moved(page: &str, old: &str, new: &str) -> String {
    let page = links::rewrite(page, |target| match target.strip_prefix(old) {
        Some(anchor) if anchor.is_empty() || anchor.starts_with('#') => format!("{new}{anchor}"),
        _ => target.to_owned(),
    });

    // A link whose words were the old file's name gets the new one, as text or as code.
    page.replace(&format!("[{old}]({new}"), &format!("[{new}]({new}"))
        .replace(&format!("[`{old}`]({new}"), &format!("[`{new}`]({new}"))
}
