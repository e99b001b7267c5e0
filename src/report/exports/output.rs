//! Where an export may go, and what is written there for each form.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use super::{csv, json, markup, table};
use crate::analysis::Analysis;
use crate::bundle::Bundle;
use crate::disk::{Output, Outputs, Right, real_place};
use crate::model::{Export, RunState};
use crate::report::bundle_files::protect_bundle;
use crate::report::{comment, markdown, spreadsheet};

/// Allows an export to a file that the user has named, unless the command needs that or it is part of any bundle.
pub fn admit_export(outputs: &mut Outputs, path: &Path) -> Result<Output> {
    for folder in real_place(path).ancestors().skip(1) {
        let bundle = Bundle::at(folder);
        if bundle.exists() {
            protect_bundle(outputs, &bundle, None);
        }
    }

    let output = outputs.admit(path, Right::Named)?;
    output.check_place()?;
    Ok(output)
}

pub fn render_export(
    run: &RunState,
    analysis: &Analysis,
    export: Export,
    out: &mut dyn Write,
) -> io::Result<()> {
    let origin = &run.request.suite.origin;
    let blocks = || table::blocks(analysis, origin);
    match export {
        Export::Json => write_json(out, &json::version_2(run, analysis)),
        Export::JsonV1 => write_json(out, &json::version_1(analysis, origin)),
        Export::Csv => spreadsheet::write_to(out, csv::rows(analysis, origin)),
        Export::Markdown => out.write_all(markdown::render(&blocks()).as_bytes()),
        Export::Asciidoc => out.write_all(markup::asciidoc(&blocks()).as_bytes()),
        Export::Orgmode => out.write_all(markup::orgmode(&blocks()).as_bytes()),
        Export::Comment => out.write_all(comment::render(run, analysis).as_bytes()),
        Export::Unknown => Err(io::Error::other(
            "this form of export takes a newer benchgate",
        )),
    }
}

fn write_json(out: &mut dyn Write, document: &json::Document) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    out.write_all(b"\n")
}
