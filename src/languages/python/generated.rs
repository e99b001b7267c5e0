//! The ignored files that an editable install leaves among the project's sources.

use std::path::Path;

use anyhow::Result;
use lazy_regex::{regex_captures, regex_is_match};

use crate::languages::lender::Lender;
use crate::languages::lookup::{name_of, text_in};
use crate::languages::mirror::{Treatment, mirror};
use crate::model::path_of;

pub fn lend(lender: &mut Lender) -> Result<()> {
    let place = lender.place;
    for way in &place.work_tree.ignored {
        let (original, path) = (place.root().join(way), place.at(way));
        if !path.parent().is_some_and(Path::is_dir) {
            continue;
        }

        let name = name_of(way);
        if regex_is_match!(r"^(\w*_)?version(_\w*)?\.py$|^__about__\.py$", &name) {
            lend_version(lender, &original, &path)?;
        } else if name.ends_with(".egg-info") && original.is_dir() {
            lend_metadata(lender, &original, &path)?;
        } else if let Some((_, module)) = regex_captures!(
            r"^(\w+)\.(?:(?:cpython-|pypy|abi3).*\.so|(?:.*\.)?pyd)$",
            &name
        ) {
            lend_extension(lender, &original, &path, module)?;
        }
    }
    Ok(())
}

/// A package often cannot be imported without the number that its install took from Git's tags.
fn lend_version(lender: &mut Lender, original: &Path, path: &Path) -> Result<()> {
    if let Some(text) = text_in(original)
        && lender.claim(path)?
    {
        lender.write(path, &text)?;
    }
    Ok(())
}

/// An install by `setup.py develop` has its version and its entry points only here.
fn lend_metadata(lender: &mut Lender, original: &Path, path: &Path) -> Result<()> {
    // The list of sources is the work tree's, and a build would go by it.
    let treatment_of = |file: &Path, _: &_| {
        if file.ends_with("SOURCES.txt") {
            return Treatment::LeaveOut;
        }
        Treatment::Copy
    };
    mirror(lender, &original.canonicalize()?, path, &treatment_of)
}

/// Without its extension a package may fall back on other code, and a change of the extension would
/// pass unseen. With the work tree's, the proof can say that the side needs a build.
fn lend_extension(lender: &mut Lender, original: &Path, path: &Path, module: &str) -> Result<()> {
    // What was compiled from Python would only hide the side's own source.
    if path
        .with_file_name(path_of(&format!("{module}.py")))
        .exists()
    {
        return Ok(());
    }
    if original.is_file() && lender.claim(path)? {
        lender.copy_built(original, path)?;
    }
    Ok(())
}
