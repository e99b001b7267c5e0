//! Pinned downloads. Nothing is unpacked or run until its SHA-256 has been checked.

mod size_limit;
mod transfer;
mod unpacking;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use walkdir::{DirEntry, WalkDir};

pub use self::transfer::Progress;
use self::transfer::{Origin, fetch};
use self::unpacking::{binary_name, make_executable, unpack};
use super::{digest, tree};
use crate::model::{Download, file_stem};

/// The folder that a download is installed in, within a cache or a bundle's `tools`.
pub fn folder_in(shelf: &Path, tool: &str, download: &Download) -> PathBuf {
    shelf.join(format!("{}-{}", file_stem(tool), &download.sha256[..16]))
}

/// The binary in an installed download.
pub fn binary_in(folder: &Path, tool: &str, download: &Download) -> Option<PathBuf> {
    let wanted = match &download.extract {
        Some(path) => path.clone(),
        None => binary_name(tool),
    };
    // Archives often wrap everything in a folder named after the version, so any depth will do.
    let entries = WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .filter(|entry| entry.file_type().is_file() && entry.path().ends_with(&wanted))
        .min_by_key(DirEntry::depth)
        .map(DirEntry::into_path)
}

/// Fetches, checks and unpacks a download into `folder`, whole or not at all, and gives its binary.
///
/// A `local` file takes the place of its URL.
pub fn install(
    tool: &str,
    download: &Download,
    local: Option<&Path>,
    folder: &Path,
    progress: Progress,
) -> Result<PathBuf> {
    let origin = match local {
        Some(file) => Origin::File(file.to_owned()),
        None => Origin::Url(download.url.clone()),
    };
    let staging = folder.with_added_extension("partial");
    tree::remove(&staging)?;
    fs::create_dir_all(&staging).with_context(|| format!("cannot create {}", staging.display()))?;

    let staged = stage(tool, download, &origin, &staging, progress);
    let installed = staged.and_then(|unpacked| move_into_place(&unpacked, folder));
    tree::remove(&staging)?;
    installed?;

    binary_in(folder, tool, download).context("the binary has gone")
}

fn move_into_place(unpacked: &Path, folder: &Path) -> Result<()> {
    tree::remove(folder)?;
    fs::rename(unpacked, folder)?;
    Ok(())
}

/// Fetches, checks and unpacks a download within `staging`, and gives the folder with its files.
fn stage(
    tool: &str,
    download: &Download,
    origin: &Origin,
    staging: &Path,
    progress: Progress,
) -> Result<PathBuf> {
    let way_out = format!(
        "Get the file another way, then run `benchgate fetch-competitors --from {tool}=FILE`"
    );
    let archive = staging.join("download");
    let size = fetch(origin, download.size_limit, &archive, progress)
        .map_err(|error| anyhow!("cannot fetch {origin}: {error:#}. {way_out}"))?;

    let expected = &download.sha256;
    let found = digest::of_file(&archive)?;
    if found != *expected {
        bail!(
            "{origin} is not the pinned file, so nothing was installed. Expected SHA-256 {expected}, \
             got {found} ({size} bytes). {way_out}"
        );
    }

    let unpacked = staging.join("unpacked");
    fs::create_dir(&unpacked)?;
    unpack(tool, download, &archive, &unpacked)
        .with_context(|| format!("cannot unpack {origin}"))?;

    let Some(binary) = binary_in(&unpacked, tool, download) else {
        let wanted = download.extract.as_deref().unwrap_or(tool);
        bail!("{origin} holds no `{wanted}`. Set `extract` to the binary's path in it");
    };
    make_executable(&binary)?;
    Ok(unpacked)
}
