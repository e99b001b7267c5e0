//! The evidence as a bundle keeps it: in brief for the journal, and file by file in `logs`.

use serde::Serialize;

use super::observation::Observation;
use super::origins::Origin;
use crate::model::{
    FileCounts, Proof, Secrets, TraceObstacle, UnexplainedFile, sha256_of, text_of,
};

/// So many of a side's own files are named on its screen.
const MOST_NAMED: usize = 12;
/// A command that walks a disk would fill the bundle.
const MOST_LISTED: usize = 20_000;

/// Every file whose contents a cell's traced run has used.
#[derive(Serialize)]
pub struct Listing {
    cell: String,
    obstacle: Option<TraceObstacle>,
    files: Vec<ListedFile>,
    /// How many further files there are.
    left_out: usize,
}

#[derive(Serialize)]
struct ListedFile {
    /// One that is in the side's copy is given from the top of that.
    path: String,
    origin: Origin,
    executed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    hash: Option<String>,
}

impl Observation {
    pub fn listing(&self, cell: String, secrets: &Secrets) -> Listing {
        let mut files = Vec::new();
        for file in self.files.iter().take(MOST_LISTED) {
            files.push(ListedFile {
                path: secrets.scrub(&self.shown(&file.path)).into_owned(),
                origin: file.origin.clone(),
                executed: file.is_executed,
                hash: file.hash.clone(),
            });
        }
        Listing {
            cell,
            obstacle: self.obstacle,
            left_out: self.files.len() - files.len(),
            files,
        }
    }

    /// `listing` is the name of the file that has the rest.
    pub fn in_brief(&self, listing: String) -> Proof {
        let mut counts = FileCounts::default();
        for file in &self.files {
            let count = match file.origin {
                Origin::Own => &mut counts.own,
                Origin::LaidIn => &mut counts.laid_in,
                Origin::Input => &mut counts.inputs,
                Origin::Dependency => &mut counts.dependencies,
                Origin::Elsewhere | Origin::InDoubt(_) => &mut counts.others,
            };
            *count += 1;
        }

        let own_files = self.files_of(Origin::Own).take(MOST_NAMED);
        Proof {
            obstacle: self.obstacle,
            counts,
            own_files: own_files.map(|file| self.shown(&file.path)).collect(),
            digest: self.digest.clone(),
            doubts: self.doubts.clone(),
            listing,
            unexplained: self.unexplained_file(),
            edited_inputs: self
                .edited_inputs
                .iter()
                .take(MOST_NAMED)
                .cloned()
                .collect(),
        }
    }

    fn unexplained_file(&self) -> Option<UnexplainedFile> {
        let outsider = self.outsiders.iter().find(|outsider| outsider.is_binary)?;
        let sources = Vec::from_iter(
            self.sources
                .iter()
                .map(|(path, hash)| (text_of(path), hash)),
        );
        Some(UnexplainedFile {
            file: text_of(&outsider.path),
            digest_of_sources: sha256_of(serde_json::json!(sources).to_string()),
        })
    }
}
