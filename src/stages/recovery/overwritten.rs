//! Tells the operator what has become of the files that a restore displaced.

use std::path::Path;

use crate::bundle::DISPLACED;
use crate::model::{KeptApart, Overwritten, counted, quote, quote_path};

/// A note on the displaced files, if there are any. `bundle` is its path as it is to be shown.
pub fn overwritten_note(overwritten: &Overwritten, bundle: &Path) -> Option<String> {
    let mut sentences = Vec::new();

    if overwritten.kept > 0 {
        let place = quote_path(&bundle.join(DISPLACED));
        let files = counted(overwritten.kept, "file");
        sentences.push(format!(
            "Overwritten by the restore, and kept in {place}: {files}."
        ));
    }
    if let Some(KeptApart { files, folder }) = &overwritten.kept_apart {
        let place = quote(folder);
        let files = counted(*files, "file");
        sentences.push(format!(
            "Kept outside the bundle, for a secret or for lack of room, in {place}: {files}."
        ));
    }
    if overwritten.not_kept > 0 {
        let files = lost_files(overwritten);
        sentences.push(format!("Overwritten, with no room to keep them: {files}."));
    }

    if sentences.is_empty() {
        return None;
    }
    Some(sentences.join(" "))
}

/// The files that were not kept: by name as far as they are known, and then by number.
fn lost_files(overwritten: &Overwritten) -> String {
    let named = &overwritten.given_way;
    let mut parts: Vec<_> = named.iter().map(|file| quote(file)).collect();

    let unnamed = overwritten.not_kept.saturating_sub(named.len());
    if unnamed > 0 {
        let noun = if named.is_empty() {
            "file"
        } else {
            "smaller file"
        };
        parts.push(counted(unnamed, noun));
    }
    parts.join(", ")
}
