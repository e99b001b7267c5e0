//! Publishes a finished bundle into a docs tree.

mod links;
mod tree;

use std::fs::FileType;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;
use serde_json::{Value, json};

use self::tree::Tree;
use super::files::{CHARTS, DRIVES, ENVIRONMENT, MATRIX, PREFLIGHT, SUITE, is_plain_name};
use super::markdown::{TODO, escape};
use super::{draft, protect_bundle, sections, stage_files};
use crate::analysis::Analysis;
use crate::bundle::{Bundle, DRAFT, RESULTS};
use crate::disk::Outputs;
use crate::display::completeness;
use crate::model::{FORMAT, RunState, file_stem, quote_path};

const BASELINE: &str = "baseline.json";
const INDEX: &str = "README.md";
const RAW_INDEX: &str = "raw/README.md";

/// Every published report ends with these words and a link, by which it is known as benchgate's.
const LAST_WORDS: &str = "The suite is published as";

/// A promotion that has been checked and planned. Nothing is written before [`Promotion::apply`].
pub struct Promotion {
    tree: Tree,
    /// What is left for a person.
    pub chores: Vec<String>,
    /// What the report says against itself, at its top.
    pub marks: Vec<String>,
}

struct Capture<'a> {
    bundle: &'a Bundle,
    state: &'a RunState,
    name: String,
    report: String,
}

impl Promotion {
    pub fn plan(
        bundle: &Bundle,
        docs: &Path,
        name: Option<&str>,
        scope: Option<&str>,
    ) -> Result<Self> {
        let state = bundle.load()?;
        let draft = finished_draft(bundle, &state)?;
        let name = name.map_or_else(|| default_name(&state), str::to_owned);
        if name != file_stem(&name) {
            let stem = file_stem(&name);
            bail!(
                "--name `{name}` cannot start a file name. Use letters, digits, `.`, `_` and `-`, like {stem}."
            );
        }
        let report = format!(
            "{name}-{}.md",
            file_stem(scope.unwrap_or(&state.plan.suite.name)).to_lowercase()
        );
        let capture = Capture {
            bundle,
            state: &state,
            name,
            report,
        };
        let marks = sections::caveats(&Analysis::of(&state));
        let mut outputs = Outputs::default();
        protect_bundle(&mut outputs, bundle, Some(&state));
        let mut promotion = Self {
            tree: Tree::at(docs, outputs),
            chores: Vec::new(),
            marks,
        };
        let earlier = promotion.earlier_baseline(&capture)?;
        let index = promotion
            .tree
            .read_text(INDEX)?
            .unwrap_or_else(|| "# Benchmarks\n".to_owned());
        let current = promotion.current_report(&earlier, &index)?;

        // What adds comes before what replaces, so that even a kill half way loses nothing.
        let raw = promotion.copy_raw(&capture)?;
        promotion.copy_charts(&capture, current.as_ref().map_or("", |(file, _)| file))?;
        if let Some((file, text)) = &current {
            let moved = |target: &str| match target.strip_prefix("archive/") {
                _ if target.split('#').next() == Some(file) => target.to_owned(),
                Some(sibling) if !sibling.is_empty() => sibling.to_owned(),
                _ => format!("../{target}"),
            };
            promotion
                .tree
                .create(format!("archive/{file}"), links::rewrite(text, moved))?;
        }
        let published = links::rewrite(&draft, |target| match target.strip_prefix("charts/") {
            Some(chart) => format!("{CHARTS}/{}/{chart}", capture.name),
            None if raw.iter().any(|(file, _)| file == target) => {
                format!("raw/{}_{target}", capture.name)
            }
            None => target.to_owned(),
        });
        // The reader of the page has the suite only under its published name.
        let suite = format!("raw/{}_{SUITE}", capture.name);
        let published = format!(
            "{}\n\n{LAST_WORDS} [{}]({suite}).\n",
            published.trim_end(),
            escape(&suite)
        );
        let mut charts = links::targets(&published)
            .into_iter()
            .filter(|target| target.starts_with("charts/"));
        if let Some(chart) =
            charts.find(|chart| !promotion.tree.will_create(&chart.replace("%20", " ")))
        {
            let file = chart.rsplit('/').next().unwrap_or_default();
            let folder = bundle.path(CHARTS);
            bail!(
                "the draft shows {file}, which is no file in {}. Put it there, or remove the link.",
                folder.display()
            );
        }
        promotion.tree.create(capture.report.clone(), published)?;
        promotion.index_raw(&capture, &raw)?;
        promotion.point_index(
            &capture,
            &index,
            current.as_ref().map(|(file, _)| file.as_str()),
        )?;
        promotion.rewrite_baseline(&capture, &earlier)?;
        if let Some((file, _)) = &current {
            promotion.tree.set(file, None)?;
        }
        let pages = state.plan.suite.quoted_in.iter();
        promotion
            .chores
            .extend(pages.map(|page| format!("Update the figures that {page} quotes.")));
        Ok(promotion)
    }

    pub fn steps(&self) -> Vec<String> {
        self.tree.plan()
    }

    pub fn apply(&self) -> Result<()> {
        self.tree.apply()
    }

    /// The baseline that is to be replaced. One that another program wrote is archived, and any other file is refused.
    fn earlier_baseline(&mut self, capture: &Capture) -> Result<Value> {
        let Some(bytes) = self.tree.read(BASELINE)? else {
            return Ok(Value::Null);
        };
        let baseline: Value = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
            .with_context(|| format!("the docs tree's {BASELINE} is damaged; mend or remove it"))?;
        if !baseline["cells"].is_array() {
            bail!(
                "the docs tree has a {BASELINE} that holds no benchmark results, and promote would replace it. Move it \
                 away, or give --to a folder of its own."
            );
        }
        if !baseline["schema_version"].is_string() || !baseline["report"].is_string() {
            self.tree.create(
                format!("archive/baseline-before-{}.json", capture.name),
                bytes,
            )?;
        }
        Ok(baseline)
    }

    /// The name and text of the report that the baseline names, or else of one of benchgate's that the index links.
    fn current_report(&self, earlier: &Value, index: &str) -> Result<Option<(String, String)>> {
        let named = earlier["report"].as_str().map(str::to_owned);
        let linked = links::targets(index)
            .into_iter()
            .filter_map(|target| target.split('#').next().map(str::to_owned));
        let is_page = |name: &String| is_plain_name(name) && name.ends_with(".md") && name != INDEX;
        if let Some(name) = named.filter(is_page)
            && let Some(text) = self.tree.read_text(&name)?
        {
            return Ok(Some((name, text)));
        }
        for name in linked.filter(is_page) {
            // A page that cannot be read is not one that promote wrote.
            let text = self.tree.read_text(&name).ok().flatten();
            if let Some(text) = text.filter(|text| text.contains(&format!("\n{LAST_WORDS} [raw/")))
            {
                return Ok(Some((name, text)));
            }
        }
        Ok(None)
    }

    /// Gives each file's name in the bundle, and what it holds.
    fn copy_raw(&mut self, capture: &Capture) -> Result<Vec<(String, String)>> {
        let mut files = Vec::new();
        for stage in stage_files::started_stages(capture.state) {
            let (names, id) = (
                stage_files::names(capture.state, stage)?,
                &capture.state.plan.stages[stage].id,
            );
            files.push((names.csv, format!("Stage {id}, a row for each cell")));
            files.push((names.text, format!("Stage {id}, as a table")));
            files.extend(
                names
                    .named_results
                    .map(|file| (file, format!("Stage {id}, a row for each named result"))),
            );
            files.extend(
                names
                    .per_target
                    .into_iter()
                    .map(|(_, file)| (file, format!("Stage {id}, on one target"))),
            );
        }
        let provenance = [
            (RESULTS, "Every sample and comparison"),
            (DRIVES, "The drives and targets"),
            (ENVIRONMENT, "The host"),
            (MATRIX, "Every cell, and why some could not run"),
            (PREFLIGHT, "The tools, with versions and hashes"),
            (SUITE, "The suite, as it was run"),
        ];
        files.extend(provenance.map(|(file, holds)| (file.to_owned(), holds.to_owned())));
        for (file, _) in &files {
            self.tree.create(
                format!("raw/{}_{file}", capture.name),
                read(capture.bundle, file)?,
            )?;
        }
        Ok(files)
    }

    fn index_raw(&mut self, capture: &Capture, files: &[(String, String)]) -> Result<()> {
        const HEADER: &str = "| File | Measured | Holds |";
        let index = self
            .tree
            .read_text(RAW_INDEX)?
            .unwrap_or_else(|| "# Raw captures\n".to_owned());
        let mut text = index.trim_end().to_owned();
        let last_table = text
            .lines()
            .rev()
            .take_while(|line| line.starts_with('|'))
            .last();
        if last_table != Some(HEADER) {
            text += &format!("\n\n{HEADER}\n|---|---|---|");
        }
        for (file, holds) in files {
            let (file, date) = (
                format!("{}_{file}", capture.name),
                escape(&capture.state.started_at),
            );
            text += &format!(
                "\n| [{}]({}) | {date} | {} |",
                escape(&file),
                file.replace(' ', "%20"),
                escape(holds)
            );
        }
        self.tree.set(RAW_INDEX, Some(text + "\n"))
    }

    fn copy_charts(&mut self, capture: &Capture, current_report: &str) -> Result<()> {
        let folder = format!("{CHARTS}/{}", capture.name);
        self.tree.must_be_free(&folder)?;
        let mut made =
            Tree::at(capture.bundle.root(), Outputs::default()).list(CHARTS, FileType::is_file)?;
        made.retain(|file| is_plain_name(file));
        for file in &made {
            self.tree.create(
                format!("{folder}/{file}"),
                read(capture.bundle, &format!("{CHARTS}/{file}"))?,
            )?;
        }
        let folders = self.tree.list(CHARTS, FileType::is_dir)?;
        let previous = folders
            .iter()
            .rfind(|name| current_report.starts_with(&format!("{name}-")))
            .or(folders.last());
        let Some(previous) = previous.map(|name| format!("{CHARTS}/{name}")) else {
            return Ok(());
        };
        for file in self
            .tree
            .list(&previous, FileType::is_file)?
            .into_iter()
            .filter(|file| !made.contains(file))
        {
            let chart = self
                .tree
                .read(&format!("{previous}/{file}"))?
                .unwrap_or_default();
            self.tree.create(format!("{folder}/{file}"), chart)?;
            self.chores
                .push(format!("Check {folder}/{file}: it is carried forward from {previous}, and not from this run."));
        }
        Ok(())
    }

    fn point_index(&mut self, capture: &Capture, index: &str, current: Option<&str>) -> Result<()> {
        let new = &capture.report;
        let mut text = index.to_owned();
        if let Some(old) = current {
            text = links::rewrite(index, |target| match target.strip_prefix(old) {
                Some(rest) if rest.is_empty() || rest.starts_with('#') => format!("{new}{rest}"),
                _ => target.to_owned(),
            });
            for (open, close) in [("[", "]("), ("[`", "`](")] {
                text = text.replace(
                    &format!("{open}{old}{close}{new}"),
                    &format!("{open}{new}{close}{new}"),
                );
            }
            self.chores.push(format!(
                "Check what {INDEX} says around its link, and links elsewhere to {old}, now in archive/."
            ));
        }
        if !links::targets(&text)
            .iter()
            .any(|target| target.starts_with(new))
        {
            text = format!(
                "{}\n\nThe current report is [{new}]({new}).\n",
                text.trim_end()
            );
        }
        self.tree.set(INDEX, Some(text))
    }

    fn rewrite_baseline(&mut self, capture: &Capture, earlier: &Value) -> Result<()> {
        let tools = capture.state.plan.tools.iter();
        let versions: IndexMap<&str, &str> = tools
            .filter_map(|tool| Some((tool.id.as_str(), tool.version.as_deref()?)))
            .collect();
        for (tool, new) in &versions {
            let old = earlier["tools"][tool]
                .as_str()
                .or_else(|| super::uffs::baseline::published_version(earlier, tool));
            if let Some(old) =
                old.filter(|old| old != new && !new.split_whitespace().any(|word| word == *old))
            {
                self.chores.push(format!(
                    "{tool} was {old} and is now {new}: update the places that pin its version."
                ));
            }
        }
        let baseline = Analysis::of(capture.state).as_baseline(&capture.name);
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
        self.tree.set(BASELINE, Some(format!("{document:#}\n")))
    }
}

fn read(bundle: &Bundle, name: &str) -> Result<Vec<u8>> {
    let advice = || {
        format!(
            "the bundle has no usable {name}; `benchgate report {}` writes it",
            quote_path(bundle.root())
        )
    };
    let mut bytes = Vec::new();
    bundle
        .open_file(name)
        .with_context(advice)?
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The text of the draft, if the bundle and the draft are fit to publish.
fn finished_draft(bundle: &Bundle, state: &RunState) -> Result<String> {
    let (root, path) = (quote_path(bundle.root()), bundle.path(DRAFT));
    if bundle.is_live() {
        bail!("{root} is still running. Promote it when it has ended.");
    }
    if !state.is_complete() {
        bail!(
            "{} Only a complete run is published; `benchgate resume {root}` goes on with it.",
            completeness(state).1
        );
    }
    if Analysis::of(state).as_baseline("").cells.is_empty() {
        bail!("{root} has no measured cell, so there is nothing to publish.");
    }
    let bytes = read(bundle, DRAFT)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let marked = (1..)
        .zip(text.lines())
        .filter(|(_, line)| line.contains(TODO.trim_end_matches(" -->")));
    let marked: Vec<String> = marked
        .map(|(number, _)| format!("{}:{number}", path.display()))
        .collect();
    if !marked.is_empty() {
        bail!(
            "the draft still has TODO marks, at {}. Replace each with your own words.",
            marked.join(", ")
        );
    }
    draft::text_for(state, &text).with_context(|| {
        format!(
            "{} shows other results than the journal now holds. `benchgate report {root}` writes a new draft, \
             and keeps this one beside it.",
            path.display()
        )
    })
}

/// The day of the run, and the version number of the suite's first tool if it has one.
fn default_name(state: &RunState) -> String {
    let date: String = state.started_at.chars().take(10).collect();
    let version = state
        .plan
        .tools
        .first()
        .and_then(|tool| tool.version.as_deref())
        .unwrap_or_default();
    let mut words = version
        .split_whitespace()
        .map(|word| word.trim_start_matches('v'));
    let number = words.find(|word| word.starts_with(|first: char| first.is_ascii_digit()));
    file_stem(&number.map_or(date.clone(), |number| format!("{date}-v{number}")))
}
