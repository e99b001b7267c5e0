//! `REPORT-DRAFT.md` and its charts. Its last line tells whether a person has edited it, and which results it shows.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::charts::gallery::Gallery;
use super::charts::seal::{self, is_chart};
use super::files::{CHARTS, is_plain_name};
use super::{charts, markdown, sections};
use crate::analysis::Analysis;
use crate::bundle::{Bundle, DRAFT};
use crate::disk::{Batch, OwnFolder};
use crate::model::{RunState, WALL, sha256_of};

const SEAL: &str = "<!-- benchgate: results ";

/// A draft, taken apart at its seal.
struct Unsealed<'a> {
    /// All that stands before the seal, and all that a person has added after it.
    body: String,
    /// The digest of the results that the seal names, if there is a seal.
    results: Option<&'a str>,
}

/// Writes the draft and its charts. One that a person has edited is kept under another name.
pub fn write_draft(run: &RunState, analysis: &Analysis, batch: &mut Batch) -> Result<()> {
    set_edited_draft_aside(batch.folder())?;
    let gallery = write_charts(run, analysis, batch)?;
    remove_stale_charts(batch.folder(), &gallery)?;

    let blocks = sections::report(run, analysis, gallery);
    let body = markdown::render(&blocks) + "\n";
    batch.write_text(DRAFT, &sealed(&body, &results_digest(run)))
}

pub fn write_charts(run: &RunState, analysis: &Analysis, batch: &mut Batch) -> Result<Gallery> {
    let gallery = charts::of_run(run, analysis, Gallery::default())?;

    batch.folder().subfolder(CHARTS)?;
    for chart in &gallery.charts {
        let text = seal::sealed(&chart.file, &chart.svg);
        batch.write_text(Path::new(CHARTS).join(&chart.file), &text)?;
    }
    Ok(gallery)
}

/// A chart of the earlier draft that is not drawn again would be published with figures that no longer hold.
fn remove_stale_charts(folder: &OwnFolder, gallery: &Gallery) -> Result<()> {
    let Some(earlier) = untouched_draft(folder.root()) else {
        return Ok(());
    };

    for file in earlier.lines().filter_map(linked_chart) {
        let is_drawn_again = gallery.charts.iter().any(|chart| chart.file == file);
        if is_drawn_again || !is_plain_name(file) {
            continue;
        }

        let name = Path::new(CHARTS).join(file);
        if is_chart(&folder.path(&name)) {
            folder.remove(name)?;
        }
    }
    Ok(())
}

/// The file of the chart that a line of the draft shows.
fn linked_chart(line: &str) -> Option<&str> {
    let (_, target) = line.rsplit_once(&format!("]({CHARTS}/"))?;
    target.strip_suffix(')')
}

/// Renames a draft that a person has edited, and says to what. The same words are not kept twice.
pub fn set_edited_draft_aside(folder: &OwnFolder) -> Result<Option<PathBuf>> {
    let draft = folder.path(DRAFT);
    if !is_taken(&draft) || untouched_draft(folder.root()).is_some() {
        return Ok(None);
    }

    let kept = (1..)
        .map(|number| draft.with_extension(format!("edited-{number}.md")))
        .find(|path| !is_taken(path) || have_same_bytes(path, &draft))
        .context("no name is free for the edited draft")?;
    let kept_name = kept.strip_prefix(folder.root())?;
    folder
        .rename(DRAFT, kept_name)
        .context("cannot keep the edited draft")?;
    Ok(Some(kept))
}

/// Whether anything has the name, even a link that leads nowhere.
fn is_taken(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

fn have_same_bytes(one: &Path, other: &Path) -> bool {
    one.is_file() && other.is_file() && fs::read(one).ok() == fs::read(other).ok()
}

/// Whether the folder has a person's words, in its draft or in one that was set aside.
pub fn has_edited_draft(folder: &Path) -> bool {
    let draft = folder.join(DRAFT);
    if draft.with_extension("edited-1.md").exists() {
        return true;
    }
    draft.exists() && untouched_draft(folder).is_none()
}

/// The folder's draft with its seal, if a person has edited it and it shows these results.
pub fn edited_draft(run: &RunState, folder: &Path) -> Option<String> {
    let mut file = Bundle::at(folder).open_file(DRAFT).ok()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    if untouched_draft(folder).is_some() {
        return None;
    }

    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if unsealed(&text).results? != results_digest(run) {
        return None;
    }
    Some(text.into_owned())
}

/// The folder's draft without its seal, if it is just as benchgate wrote it.
fn untouched_draft(folder: &Path) -> Option<String> {
    let file = Bundle::at(folder).open_file(DRAFT).ok()?;
    let text = io::read_to_string(file).ok()?;

    let Unsealed { body, results } = unsealed(&text);
    if sealed(&body, results?) != text {
        return None;
    }
    Some(body)
}

/// The text to publish. There is none if the draft shows other results than those of this run.
pub fn text_for(run: &RunState, draft: &str) -> Option<String> {
    let Unsealed { body, results } = unsealed(draft);
    if results.is_some_and(|results| results != results_digest(run)) {
        return None;
    }
    Some(body)
}

fn sealed(body: &str, results: &str) -> String {
    format!("{body}{SEAL}{results}, text {} -->\n", digest(body))
}

fn unsealed(text: &str) -> Unsealed<'_> {
    let Some((before, rest)) = text.rsplit_once(SEAL) else {
        return Unsealed {
            body: text.to_owned(),
            results: None,
        };
    };

    let (seal, after) = rest.split_once("-->").unwrap_or((rest, ""));
    let added = after.trim_start_matches(['\r', '\n']);
    Unsealed {
        body: format!("{before}{added}"),
        results: seal.split(',').next(),
    }
}

/// A digest that differs for another run, and for this one once it has other rounds.
fn results_digest(run: &RunState) -> String {
    let mut cells = Vec::new();
    for cell in &run.cells {
        let total_time: f64 = cell.series(WALL).iter().sum();
        cells.push((cell.rounds(), total_time.to_bits()));
    }
    digest(&json!([run.started_at, cells]).to_string())
}

fn digest(text: &str) -> String {
    sha256_of(text)[..16].to_owned()
}
