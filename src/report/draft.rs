//! `REPORT-DRAFT.md` and its charts. Its last line tells whether a person has edited it, and which results it shows.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::charts::gallery::Gallery;
use super::charts::seal::{self, is_chart};
use super::files::{CHARTS, is_plain_name};
use super::{charts, markdown, sections};
use crate::analysis::Analysis;
use crate::bundle::{Bundle, DRAFT};
use crate::disk::{Batch, OwnFolder};
use crate::model::{RunState, WALL, sha256_of};

const SEAL: &str = "<!-- benchgate: results ";

fn digest(bytes: impl AsRef<[u8]>) -> String {
    sha256_of(bytes)[..16].to_owned()
}

fn results_digest(state: &RunState) -> String {
    let cells = state.cells.iter().map(|cell| {
        (
            cell.rounds(),
            cell.series(WALL).iter().sum::<f64>().to_bits(),
        )
    });
    digest(serde_json::json!([state.started_at, Vec::from_iter(cells)]).to_string())
}

fn sealed(body: &str, results: &str) -> String {
    format!("{body}{SEAL}{results}, text {} -->\n", digest(body))
}

/// The text without its seal, and the digest of the results that the seal names.
fn unsealed(text: &str) -> (String, Option<&str>) {
    let Some((body, rest)) = text.rsplit_once(SEAL) else {
        return (text.to_owned(), None);
    };
    let (seal, added) = rest.split_once("-->").unwrap_or((rest, ""));
    (
        format!("{body}{}", added.trim_start_matches(['\r', '\n'])),
        seal.split(',').next(),
    )
}

/// The text to publish. `None` if the draft shows other results than these.
pub fn text_for(state: &RunState, draft: &str) -> Option<String> {
    let (text, results) = unsealed(draft);
    results
        .is_none_or(|results| results == results_digest(state))
        .then_some(text)
}

/// The folder's draft, if it is just as benchgate wrote it.
fn untouched_draft(folder: &Path) -> Option<String> {
    let text = std::io::read_to_string(Bundle::at(folder).open_file(DRAFT).ok()?).ok()?;
    let (body, results) = unsealed(&text);
    (sealed(&body, results?) == text).then_some(body)
}

/// The folder's draft with its seal, if a person has edited it and it shows these results.
pub fn edited_draft(state: &RunState, folder: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    Bundle::at(folder)
        .open_file(DRAFT)
        .ok()?
        .read_to_end(&mut bytes)
        .ok()?;
    let text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
    (untouched_draft(folder).is_none() && unsealed(&text).1? == results_digest(state))
        .then_some(text)
}

/// Whether the folder has a person's words, in its draft or in one that was set aside.
pub fn has_edited_draft(folder: &Path) -> bool {
    let draft = folder.join(DRAFT);
    draft.with_extension("edited-1.md").exists()
        || (draft.exists() && untouched_draft(folder).is_none())
}

/// Renames a draft that a person has edited, and says to what. The same words are not kept twice.
pub fn set_edited_draft_aside(folder: &OwnFolder) -> Result<Option<PathBuf>> {
    let (draft, exists) = (folder.path(DRAFT), |path: &Path| {
        fs::symlink_metadata(path).is_ok()
    });
    if !exists(&draft) || untouched_draft(folder.root()).is_some() {
        return Ok(None);
    }
    let is_its_place = |path: &PathBuf| {
        !exists(path)
            || (path.is_file() && draft.is_file() && fs::read(path).ok() == fs::read(&draft).ok())
    };
    let mut names = (1..).map(|number| draft.with_extension(format!("edited-{number}.md")));
    let kept = names
        .find(is_its_place)
        .context("no name is free for the edited draft")?;
    folder
        .rename(DRAFT, kept.strip_prefix(folder.root())?)
        .context("cannot keep the edited draft")?;
    Ok(Some(kept))
}

pub fn write_charts(analysis: &Analysis, batch: &mut Batch) -> Result<Gallery> {
    let gallery = charts::of_run(analysis.run, analysis, Gallery::default())?;
    batch.folder().subfolder(CHARTS)?;
    for chart in &gallery.charts {
        let text = seal::sealed(&chart.file, &chart.svg);
        batch.write_text(Path::new(CHARTS).join(&chart.file), &text)?;
    }
    Ok(gallery)
}

/// Writes the draft and its charts. One that a person has edited is kept under another name.
pub fn write_draft(analysis: &Analysis, batch: &mut Batch) -> Result<()> {
    set_edited_draft_aside(batch.folder())?;
    let gallery = write_charts(analysis, batch)?;
    let folder = batch.folder();
    // A chart of the earlier draft that is not drawn again would be published with figures that no longer hold.
    let (earlier, link) = (
        untouched_draft(folder.root()).unwrap_or_default(),
        format!("]({CHARTS}/"),
    );
    let linked = earlier
        .lines()
        .filter_map(|line| line.rsplit_once(&link)?.1.strip_suffix(')'));
    for file in linked.filter(|file| {
        is_plain_name(file) && gallery.charts.iter().all(|chart| chart.file != *file)
    }) {
        let name = Path::new(CHARTS).join(file);
        if is_chart(&folder.path(&name)) {
            folder.remove(name)?;
        }
    }
    let body = markdown::render(&sections::report(analysis, gallery)) + "\n";
    batch.write_text(DRAFT, &sealed(&body, &results_digest(analysis.run)))
}
