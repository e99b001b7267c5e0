//! The bundle that is to be published: whether it is fit for that, and the names that it gets.

use std::io::Read;

use anyhow::{Context, Result, bail};

use crate::analysis::Analysis;
use crate::bundle::{Bundle, DRAFT};
use crate::display::completeness;
use crate::model::{Plan, RunState, file_stem, quote_path};
use crate::report::draft;
use crate::report::markdown::TODO;

/// A bundle that is fit to publish, with the names under which it goes into a docs tree.
pub struct Capture<'a> {
    pub bundle: &'a Bundle,
    pub run: &'a RunState,
    pub analysis: Analysis<'a>,
    /// The text of its draft, without the seal.
    pub draft: String,
    /// What the names of all its published files start with.
    pub name: String,
    /// The file name of its published report.
    pub report: String,
}

impl<'a> Capture<'a> {
    /// `name` and `scope` are what the user has given for the two parts of the report's file name.
    pub fn of(
        bundle: &'a Bundle,
        run: &'a RunState,
        name: Option<&str>,
        scope: Option<&str>,
    ) -> Result<Self> {
        let analysis = Analysis::of(run);
        check_finished(bundle, run, &analysis)?;
        let draft = finished_draft(bundle, run)?;

        let name = match name {
            Some(name) => name.to_owned(),
            None => default_name(&run.started_at, &run.plan),
        };
        let stem = file_stem(&name);
        if name != stem {
            bail!(
                "--name `{name}` cannot start a file name. Use letters, digits, `.`, `_` and `-`, like {stem}."
            );
        }

        let scope = file_stem(scope.unwrap_or(&run.plan.suite.name)).to_lowercase();
        let report = format!("{name}-{scope}.md");
        Ok(Self {
            bundle,
            run,
            analysis,
            draft,
            name,
            report,
        })
    }

    /// The bytes of one of the bundle's files.
    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        read(self.bundle, name)
    }
}

fn read(bundle: &Bundle, name: &str) -> Result<Vec<u8>> {
    let mut file = bundle.open_file(name).with_context(|| {
        let root = quote_path(bundle.root());
        format!("the bundle has no usable {name}; `benchgate report {root}` writes it")
    })?;

    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn check_finished(bundle: &Bundle, run: &RunState, analysis: &Analysis) -> Result<()> {
    let root = quote_path(bundle.root());
    if bundle.is_live() {
        bail!("{root} is still running. Promote it when it has ended.");
    }
    if !run.is_complete() {
        let (_, what_is_missing) = completeness(run);
        bail!(
            "{what_is_missing} Only a complete run is published; `benchgate resume {root}` goes on with it."
        );
    }
    if analysis.as_baseline("").cells.is_empty() {
        bail!("{root} has no measured cell, so there is nothing to publish.");
    }
    Ok(())
}

/// The text of the draft, if a person has finished it and it shows the results of this run.
fn finished_draft(bundle: &Bundle, run: &RunState) -> Result<String> {
    let path = bundle.path(DRAFT);
    let bytes = read(bundle, DRAFT)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);

    // A mark counts even if a person has written into it.
    let start_of_mark = TODO.trim_end_matches(" -->");
    let mut marked = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        if line.contains(start_of_mark) {
            marked.push(format!("{}:{number}", path.display()));
        }
    }
    if !marked.is_empty() {
        bail!(
            "the draft still has TODO marks, at {}. Replace each with your own words.",
            marked.join(", ")
        );
    }

    let Some(finished) = draft::text_for(run, &text) else {
        let root = quote_path(bundle.root());
        bail!(
            "{} shows other results than the journal now holds. `benchgate report {root}` writes a new draft, \
             and keeps this one beside it.",
            path.display()
        );
    };
    Ok(finished)
}

/// The day of the run, and the version number of the suite's first tool if it has one.
fn default_name(started_at: &str, plan: &Plan) -> String {
    let date: String = started_at.chars().take("YYYY-MM-DD".len()).collect();
    match version_number(plan) {
        Some(number) => file_stem(&format!("{date}-v{number}")),
        None => file_stem(&date),
    }
}

/// `1.2.3` if the first tool calls itself `tool v1.2.3 (beta)`.
fn version_number(plan: &Plan) -> Option<&str> {
    let version = plan.tools.first()?.version.as_deref()?;
    version
        .split_whitespace()
        .map(|word| word.trim_start_matches('v'))
        .find(|word| word.starts_with(|first: char| first.is_ascii_digit()))
}
