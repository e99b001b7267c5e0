//! What must hold of views: that they are the tree, and that they are private.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::git::{RunCommand, git};
use super::layout::{Checkout, Tool, ToolFolder, WITNESS, WorkFolder, cannot};
use super::manifest::{self, Entry, Kind};

/// How many files of each view are written to.
const WRITTEN_FILES: usize = 8;

/// Fails unless a view matches the manifest, is at the fixture's tree, and is clean.
pub fn verify(tool_folder: &ToolFolder, name: &str, checkout: Checkout) -> Result<()> {
    let work = &tool_folder.work;
    let view = tool_folder.view(name);
    // Without its own .git, Git would answer for a repository above the view.
    ensure!(
        view.join(".git").exists(),
        "the view {name} is missing, or is no Git worktree"
    );
    manifest::check(&work.manifest(checkout), &view)
        .with_context(|| format!("in the view {name}"))?;
    let tree = git(&view, &["rev-parse", "HEAD^{tree}"]).run_to_end()?;
    let expected = work.facts()?.tree;
    ensure!(
        tree == expected,
        "the view {name} is at the tree {tree}, not {expected}"
    );
    git(&view, &["status", "--porcelain", "-z"]).each_record(|change| {
        bail!(
            "`git status` does not call the view {name} clean: {}",
            String::from_utf8_lossy(change)
        )
    })?;
    if checkout == Checkout::Sparse {
        check_sparse_listing(work, &view)?;
    }
    Ok(())
}

/// Fails unless Git lists the files of a view as it lists those of its own sparse checkout.
fn check_sparse_listing(work: &WorkFolder, view: &Path) -> Result<()> {
    let listing = File::open(work.sparse_listing())?;
    let mut ordinary = BufReader::new(listing).split(0);
    git(view, &["ls-files", "-t", "-z"]).each_record(|line| {
        let expected = ordinary.next().transpose()?;
        ensure!(
            expected.as_deref() == Some(line),
            "`git ls-files -t` differs from an ordinary sparse checkout at {}",
            String::from_utf8_lossy(line)
        );
        Ok(())
    })?;
    ensure!(
        ordinary.next().is_none(),
        "`git ls-files -t` lists less than in an ordinary sparse checkout"
    );
    Ok(())
}

/// Returns the base of the full views. Plain Git has none.
fn base(tool_folder: &ToolFolder) -> Result<Option<PathBuf>> {
    if tool_folder.tool == Tool::Git {
        return Ok(None);
    }
    let path = tool_folder.witness_report();
    let bytes = fs::read(&path).with_context(cannot("read", &path))?;
    let report: serde_json::Value = serde_json::from_slice(&bytes)?;
    let base = report["base_path"]
        .as_str()
        .context("the tool did not print its `base_path`")?;
    Ok(Some(PathBuf::from(base)))
}

/// Fails unless the witness and the base still match the manifest.
pub fn untouched(tool_folder: &ToolFolder) -> Result<()> {
    verify(tool_folder, WITNESS, Checkout::Full)?;
    let Some(base) = base(tool_folder)? else {
        return Ok(());
    };
    let manifest = tool_folder.work.manifest(Checkout::Full);
    manifest::check(&manifest, &base).context("in the base")
}

/// A view or a base, with the words that name it in an error.
struct NamedFolder {
    name: String,
    path: PathBuf,
}

/// Fails if a write to one view reaches another, or the base. It tries files that are spread over
/// the tree.
pub fn isolated(tool_folder: &ToolFolder) -> Result<()> {
    let mut folders = Vec::new();
    for name in tool_folder.view_names()? {
        folders.push(NamedFolder {
            name: format!("the view {name}"),
            path: tool_folder.view(&name),
        });
    }
    let view_count = folders.len();
    if let Some(path) = base(tool_folder)? {
        folders.push(NamedFolder {
            name: "the base".to_owned(),
            path,
        });
    }
    ensure!(
        folders.len() > 1,
        "there is nothing to compare the view with"
    );
    let manifest = tool_folder.work.manifest(Checkout::Full);
    for file in files_to_write(&manifest)? {
        for view in &folders[..view_count] {
            check_write_is_private(&file, view, &folders)?;
        }
    }
    Ok(())
}

/// Changes a byte of a view's file in place, looks for it in every folder, and changes it back.
fn check_write_is_private(file: &Path, view: &NamedFolder, folders: &[NamedFolder]) -> Result<()> {
    let path = view.path.join(file);
    let original = first_byte(&path)?;
    set_first_byte(&path, !original)?;
    let seen: Result<Vec<u8>> = folders
        .iter()
        .map(|folder| first_byte(&folder.path.join(file)))
        .collect();
    // The byte goes back even if a folder could not be read.
    set_first_byte(&path, original)?;
    let write = format!("a write to {} in {}", file.display(), view.name);
    for (folder, byte) in folders.iter().zip(seen?) {
        if folder.name == view.name {
            ensure!(byte != original, "{write} was lost");
        } else {
            ensure!(byte == original, "{write} reached {}", folder.name);
        }
    }
    Ok(())
}

/// Chooses files with content at even steps through the manifest.
fn files_to_write(manifest: &Path) -> Result<Vec<PathBuf>> {
    let count = manifest::entries(manifest)?.filter(has_content).count();
    ensure!(count > 0, "the tree has no file with content to write to");
    let step = count.div_ceil(WRITTEN_FILES);
    let mut files = Vec::new();
    for entry in manifest::entries(manifest)?
        .filter(has_content)
        .step_by(step)
    {
        files.push(entry?.path());
    }
    Ok(files)
}

/// Tells whether an entry is a file with a byte to change. An error passes, so that it can be
/// reported.
fn has_content(entry: &Result<Entry>) -> bool {
    let Ok(entry) = entry else {
        return true;
    };
    matches!(entry.kind, Kind::File | Kind::Executable) && entry.size > 0
}

fn first_byte(path: &Path) -> Result<u8> {
    let mut file = File::open(path).with_context(cannot("read", path))?;
    let mut byte = [0];
    file.read_exact(&mut byte)
        .with_context(cannot("read", path))?;
    Ok(byte[0])
}

fn set_first_byte(path: &Path, byte: u8) -> Result<()> {
    let mut file = File::options()
        .write(true)
        .open(path)
        .with_context(cannot("write", path))?;
    file.write_all(&[byte]).with_context(cannot("write", path))
}
