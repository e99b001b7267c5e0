//! Results outside the bundle, in the shapes that hyperfine writes, so that its scripts go on working.

mod json;
mod kept;
mod markup;
mod metrics;
mod tables;

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

pub use self::kept::{
    Exporting, claim_kept_exports, exports_still_own, replace_stale_exports, write_kept_exports,
};

pub use self::metrics::HYPERFINE_METRICS;
use super::bundle_files::protect_bundle;
use super::{comment, markdown, spreadsheet};
use crate::analysis::Analysis;
use crate::bundle::Bundle;
use crate::disk::{Output, Outputs, Right, real_place};
use crate::model::Export;

pub fn render_export(analysis: &Analysis, export: Export, out: &mut dyn Write) -> io::Result<()> {
    let text = match export {
        Export::Json => serde_json::to_writer_pretty(&mut *out, &json::version_2(analysis))
            .map(|()| "\n".into())?,
        Export::JsonV1 => serde_json::to_writer_pretty(&mut *out, &json::version_1(analysis))
            .map(|()| "\n".into())?,
        Export::Csv => return spreadsheet::write_to(out, tables::csv_rows(analysis)),
        Export::Markdown => markdown::render(&tables::blocks(analysis)),
        Export::Asciidoc => markup::asciidoc(&tables::blocks(analysis)),
        Export::Orgmode => markup::orgmode(&tables::blocks(analysis)),
        Export::Comment => comment::render(analysis),
        Export::Unknown => {
            return Err(io::Error::other(
                "this form of export takes a newer benchgate",
            ));
        }
    };
    out.write_all(text.as_bytes())
}

/// Allows an export to a file that the user has named, unless the command needs that or it is part of any bundle.
pub fn admit_export(outputs: &mut Outputs, path: &Path) -> Result<Output> {
    let place = real_place(path);
    for bundle in place
        .ancestors()
        .skip(1)
        .map(Bundle::at)
        .filter(Bundle::exists)
    {
        protect_bundle(outputs, &bundle, None);
    }
    let output = outputs.admit(path, Right::Named)?;
    output.check_place().map(|()| output)
}
