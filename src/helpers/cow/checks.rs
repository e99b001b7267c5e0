//! What must hold of views: that they are the tree, and that they are private.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::git::{Finish, git};
use super::layout::{Checkout, Tool, WITNESS, Workshop, cannot};
use super::manifest::{self, Kind};

/// How many files of each view are written to.
const WRITTEN_FILES: usize = 8;

pub fn verify(workshop: &Workshop, name: &str, checkout: Checkout) -> Result<()> {
    let (work, view) = (&workshop.work, workshop.view(name));
    // Without its own .git, Git would answer for a repository above the view.
    ensure!(
        view.join(".git").exists(),
        "the view {name} is missing, or is no Git worktree"
    );
    manifest::check(&work.manifest(checkout), &view)
        .with_context(|| format!("in the view {name}"))?;
    let (tree, expected) = (
        git(&view, &["rev-parse", "HEAD^{tree}"]).finish()?,
        work.facts()?.tree,
    );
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
        let mut ordinary = BufReader::new(File::open(work.sparse_listing())?).split(0);
        git(&view, &["ls-files", "-t", "-z"]).each_record(|line| {
            let same = ordinary
                .next()
                .transpose()?
                .is_some_and(|expected| expected == line);
            let line = String::from_utf8_lossy(line);
            ensure!(
                same,
                "`git ls-files -t` differs from an ordinary sparse checkout at {line}"
            );
            Ok(())
        })?;
        ensure!(
            ordinary.next().is_none(),
            "`git ls-files -t` lists less than in an ordinary sparse checkout"
        );
    }
    Ok(())
}

/// The base of the full views. Plain Git has none.
fn base(workshop: &Workshop) -> Result<Option<PathBuf>> {
    if workshop.tool == Tool::Git {
        return Ok(None);
    }
    let path = workshop.witness_report();
    let report: serde_json::Value =
        serde_json::from_slice(&fs::read(&path).with_context(cannot("read", &path))?)?;
    Ok(Some(
        report["base_path"]
            .as_str()
            .context("the tool did not print its `base_path`")?
            .into(),
    ))
}

pub fn untouched(workshop: &Workshop) -> Result<()> {
    verify(workshop, WITNESS, Checkout::Full)?;
    let manifest = workshop.work.manifest(Checkout::Full);
    base(workshop)?.map_or(Ok(()), |base| {
        manifest::check(&manifest, &base).context("in the base")
    })
}

/// Changes a byte in place, in files spread over the tree, looks for it everywhere else, and changes it back.
pub fn isolated(workshop: &Workshop) -> Result<()> {
    let names = workshop.view_names()?;
    let mut folders: Vec<_> = names
        .iter()
        .map(|name| (format!("the view {name}"), workshop.view(name)))
        .collect();
    folders.extend(base(workshop)?.map(|base| ("the base".to_owned(), base)));
    ensure!(
        folders.len() > 1,
        "there is nothing to compare the view with"
    );
    for file in files_to_write(&workshop.work.manifest(Checkout::Full))? {
        for (writer, view) in &folders[..names.len()] {
            let original = first_byte(&view.join(&file))?;
            set_first_byte(&view.join(&file), !original)?;
            let seen: Result<Vec<u8>> = folders
                .iter()
                .map(|(_, folder)| first_byte(&folder.join(&file)))
                .collect();
            set_first_byte(&view.join(&file), original)?;
            for ((reader, _), byte) in folders.iter().zip(seen?) {
                let is_private = reader == writer || byte == original;
                ensure!(
                    is_private,
                    "a write to {} in {writer} reached {reader}",
                    file.display()
                );
                ensure!(
                    reader != writer || byte != original,
                    "a write to {} in {writer} was lost",
                    file.display()
                );
            }
        }
    }
    Ok(())
}

fn files_to_write(manifest: &Path) -> Result<Vec<PathBuf>> {
    let can_take_a_write = |entry: &Result<manifest::Entry>| {
        entry.as_ref().map_or(true, |entry| {
            matches!(entry.kind, Kind::File | Kind::Executable) && entry.size > 0
        })
    };
    let count = manifest::entries(manifest)?
        .filter(can_take_a_write)
        .count();
    ensure!(count > 0, "the tree has no file with content to write to");
    let chosen = manifest::entries(manifest)?
        .filter(can_take_a_write)
        .step_by(count.div_ceil(WRITTEN_FILES));
    chosen.map(|entry| Ok(entry?.path())).collect()
}

fn first_byte(path: &Path) -> Result<u8> {
    let mut byte = [0];
    File::open(path)
        .and_then(|mut file| file.read_exact(&mut byte))
        .with_context(cannot("read", path))?;
    Ok(byte[0])
}

fn set_first_byte(path: &Path, byte: u8) -> Result<()> {
    let written = File::options()
        .write(true)
        .open(path)
        .and_then(|mut file| file.write_all(&[byte]));
    written.with_context(cannot("write", path))
}
