//! Results outside the bundle, in the shapes that hyperfine writes, so that its scripts go on working.

mod json;
mod markup;
mod metrics;
mod tables;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};

pub use self::metrics::HYPERFINE_METRICS;
use super::{comment, markdown, spreadsheet};
use crate::analysis::Analysis;
use crate::bundle::{Durability, write_atomically};
use crate::model::{Export, RunState, path_of};

pub fn render_export(analysis: &Analysis, export: Export, out: &mut dyn Write) -> io::Result<()> {
    let text = match export {
        Export::Json => serde_json::to_writer_pretty(&mut *out, &json::version_2(analysis)).map(|()| "\n".into())?,
        Export::JsonV1 => serde_json::to_writer_pretty(&mut *out, &json::version_1(analysis)).map(|()| "\n".into())?,
        Export::Csv => return spreadsheet::write_to(out, tables::csv_rows(analysis)),
        Export::Markdown => markdown::render(&tables::blocks(analysis)),
        Export::Asciidoc => markup::asciidoc(&tables::blocks(analysis)),
        Export::Orgmode => markup::orgmode(&tables::blocks(analysis)),
        Export::Comment => comment::render(analysis),
        Export::Unknown => return Err(io::Error::other("this form of export takes a newer benchgate")),
    };
    out.write_all(text.as_bytes())
}

/// A link or a device is written through, and never replaced.
fn is_replaced(path: &Path) -> bool {
    path.symlink_metadata().map_or(true, |found| found.is_file())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn write_export(analysis: &Analysis, export: Export, path: &Path) -> Result<()> {
    if is_replaced(path) {
        return write_atomically(path, Durability::Derived, |file| render_export(analysis, export, file));
    }
    let write = |mut file: BufWriter<File>| render_export(analysis, export, &mut file).and_then(|()| file.flush());
    File::create(path)
        .map(BufWriter::new)
        .and_then(write)
        .with_context(|| format!("cannot export to {}", path.display()))
}

/// Found out now, an export that cannot be written costs no measuring.
pub fn check_place(path: &Path) -> Result<()> {
    if path.is_dir() || !folder_of(path).is_dir() {
        bail!("cannot export to {}. Name a file in a folder that exists.", path.display());
    }
    Ok(())
}

/// The same, by making a file that has no name.
pub fn check_writable(path: &Path) -> Result<()> {
    check_place(path)?;
    if is_replaced(path) {
        let advice = || format!("cannot export to {}. Name a file in a folder that you can write", path.display());
        tempfile::tempfile_in(folder_of(path)).with_context(advice)?;
    }
    Ok(())
}

/// Every one is tried, whichever fails.
pub fn write_kept_exports(analysis: &Analysis) -> Result<()> {
    let kept = analysis.run.request.kept_exports.iter().filter(|_| analysis.run.has_begun());
    Vec::from_iter(kept.map(|(path, export)| write_export(analysis, *export, &path_of(path)))).into_iter().collect()
}

/// What another run has left under these names must not pass for this one's results, should the machine go down.
pub fn replace_stale_exports(run: &RunState) -> Result<()> {
    let stale = run.request.kept_exports.iter().filter(|(path, _)| run.resumptions == 0 && path_of(path).exists());
    stale.into_iter().try_for_each(|(path, export)| write_export(&Analysis::of(run), *export, &path_of(path)))
}
