//! Gives a side a folder of dependencies that is like the user's.
//!
//! It is a copy, since a build may change what it finds there, and since Node finds a package's
//! neighbours from its real path.

use std::fs::{Metadata, read_link};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::lender::Lender;
use super::lookup::entries_of;
use crate::model::normalised;

/// What becomes of one entry of the user's folder.
pub enum Treatment {
    Copy,
    /// The side gets a link to the user's file.
    Link,
    /// The side gets this text in its place.
    Write(String),
    /// It was built from the work tree, so the proof is to know it.
    CopyAsBuilt,
    LeaveOut,
}

/// One folder of the user's, and its counterpart of one side.
struct Mirror<'a> {
    original: &'a Path,
    folder: &'a Path,
    treatment_of: &'a dyn Fn(&Path, &Metadata) -> Treatment,
}

/// Lends a folder, unless the revision has one there. `treatment_of` gets the paths in `original`,
/// which must have no link in it.
pub fn mirror(
    lender: &mut Lender,
    original: &Path,
    folder: &Path,
    treatment_of: &dyn Fn(&Path, &Metadata) -> Treatment,
) -> Result<()> {
    if !lender.claim_for_copy(original, folder)? {
        return Ok(());
    }
    let mirror = Mirror {
        original,
        folder,
        treatment_of,
    };
    mirror.fill(lender, original, folder)
}

impl Mirror<'_> {
    fn fill(&self, lender: &mut Lender, original: &Path, folder: &Path) -> Result<()> {
        lender.make_folder(folder)?;
        for entry in entries_of(original) {
            let path = folder.join(entry.strip_prefix(original)?);
            if let Err(error) = self.lend(lender, &entry, &path)
                && !is_out_of_reach(&entry, &error)
            {
                return Err(error);
            }
        }
        Ok(())
    }

    fn lend(&self, lender: &mut Lender, entry: &Path, path: &Path) -> Result<()> {
        let found = entry.symlink_metadata()?;
        if found.is_symlink() {
            let target = self.target_for(lender, entry)?;
            return lender.link(path, &target);
        }
        // A pipe or a socket has nothing to copy.
        if !found.is_dir() && !found.is_file() {
            return Ok(());
        }

        match (self.treatment_of)(entry, &found) {
            Treatment::LeaveOut => Ok(()),
            _ if found.is_dir() => self.fill(lender, entry, path),
            Treatment::Copy => lender.copy(entry, &found, path),
            Treatment::CopyAsBuilt => lender.copy_built(entry, path),
            Treatment::Link => lender.link(path, entry),
            Treatment::Write(text) => lender.write(path, &text),
        }
    }

    /// Where the side's counterpart of a link is to lead.
    fn target_for(&self, lender: &Lender, link: &Path) -> Result<PathBuf> {
        let written = read_link(link)?;
        let target = normalised(&link.with_file_name(&written));
        if let Ok(within) = target.strip_prefix(self.original) {
            return Ok(normalised(&self.folder.join(within)));
        }

        let place = lender.place;
        let Some(way) = place.work_tree.way_to(&target) else {
            return Ok(target);
        };
        // Such is the link to an interpreter that has been unpacked in the work tree.
        if written.is_absolute() && place.work_tree.is_ignored(&way) && target.is_file() {
            return Ok(target);
        }
        Ok(place.at(&way))
    }
}

/// Whether an entry has gone since it was listed, or is one that the user could not use either.
fn is_out_of_reach(entry: &Path, error: &anyhow::Error) -> bool {
    let is_unreadable = |error: &io::Error| {
        matches!(
            error.kind(),
            ErrorKind::NotFound | ErrorKind::PermissionDenied
        )
    };
    error.downcast_ref().is_some_and(is_unreadable) && std::fs::File::open(entry).is_err()
}
