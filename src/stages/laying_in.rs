//! Lays one version of the benchmark's files into the copy of each revision.
//!
//! That version is taken once, into the workspace, so that the operator may go on editing and a
//! commit that a search builds much later still gets the same bytes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail};

use super::engine::Engine;
use super::error::Mismatch;
use super::planning::{Cause, LaidIn, left_out};
use crate::disk::OwnFolder;
use crate::host::git::{Git, Listing, copy_file};

use crate::model::{ToolId, WORK_TREE, quote_path};

/// The folder of the workspace that has a numbered folder for each path.
const SHELF: &str = "same";
/// The name of the shelf until all is on it.
const UNFINISHED_SHELF: &str = "same-unfinished";

/// The least that every file system with fine times can tell apart.
const TIME_STEP: Duration = Duration::from_nanos(100);
const LONG_AGO: Duration = Duration::from_secs(25 * 365 * 24 * 3600);

/// Lays into the tool's copy what the plan has for it. The copy is made, and not yet built.
pub fn lay_in(engine: &mut Engine, tool: ToolId, copy: &OwnFolder) -> Result<()> {
    let resolver = engine.resolver();
    if resolver.laid_in.is_empty() {
        return Ok(());
    }
    let shelf = resolver.workspace().join(SHELF);
    if !shelf.exists() {
        fill_shelf(engine)?;
    }

    for (number, laid) in resolver.laid_in.iter().enumerate() {
        if laid.repository.root == resolver.copies[&tool].repository.root {
            replace(laid, &shelf.join(number.to_string()), copy)
                .with_context(|| format!("cannot lay {} into it", quote_path(&laid.path)))?;
        }
    }
    Ok(())
}

/// Takes the version of each path, and holds it to the one that the plan has.
fn fill_shelf(engine: &mut Engine) -> Result<()> {
    let resolver = engine.resolver();
    let versions = take_all(engine)?;
    let has_rounds = resolver
        .plan
        .tools
        .keys()
        .any(|tool| engine.state().has_rounds_of(tool));
    for (laid, version) in resolver.laid_in.iter().zip(versions) {
        if version == laid.version {
            continue;
        }
        if has_rounds {
            return Err(Mismatch::WorkTreeChanged.into());
        }
        // The work tree was edited since the plan was drawn. The record is of what is measured.
        engine
            .planner
            .plan_mut()
            .identity
            .insert(laid.key(&resolver.secrets), version);
    }
    resolver.workspace_folder().rename(UNFINISHED_SHELF, SHELF)
}

fn take_all(engine: &mut Engine) -> Result<Vec<String>> {
    let resolver = engine.resolver();
    let workspace = resolver.workspace_folder();
    workspace.remove(UNFINISHED_SHELF)?;
    let shelf = workspace.make_way_for_folder(UNFINISHED_SHELF)?;

    let mut whole_copies = WholeCopies {
        shelf: &shelf,
        made: Vec::new(),
    };
    let mut versions = Vec::new();
    for (number, laid) in resolver.laid_in.iter().enumerate() {
        let root = &laid.repository.root;
        let left_out = left_out(&engine.state().request, &engine.bundle, &resolver, root);
        let git = &mut Git::spooling_in(resolver.workspace(), &mut engine.launcher);
        let place = shelf.make_way_for_folder(number.to_string())?;

        let of_work_tree = if laid.giver.revision.name == WORK_TREE {
            Some(git.work_tree_files(&laid.repository, &laid.path, &left_out)?)
        } else {
            None
        };
        match &of_work_tree {
            Some(listing) if listing.unseen.is_empty() => take(listing, root, &place)?,
            _ => {
                let top = whole_copies.top_of(laid, &left_out, git)?;
                take(&Listing::of_disk(&top, &laid.path)?, &top, &place)?;
            }
        }
        versions.push(match of_work_tree {
            Some(listing) => listing.digest(place.root())?,
            None => laid.version.clone(),
        });
    }
    shelf.remove(WholeCopies::FOLDER)?;
    Ok(versions)
}

/// The copies of whole revisions, for files that are not on the disk. Made as any other copy is,
/// they have their filters, large files and submodules right.
struct WholeCopies<'a> {
    shelf: &'a OwnFolder,
    /// The root and the revision's name of each.
    made: Vec<(PathBuf, String)>,
}

impl WholeCopies<'_> {
    const FOLDER: &'static str = "whole";

    fn top_of(&mut self, laid: &LaidIn, left_out: &[PathBuf], git: &mut Git) -> Result<PathBuf> {
        let revision = &laid.giver.revision;
        let wanted = (laid.repository.root.clone(), revision.name.clone());
        let number = self.made.iter().position(|made| *made == wanted);
        let top = Path::new(Self::FOLDER).join(number.unwrap_or(self.made.len()).to_string());
        if number.is_none() {
            let source = git.source(&laid.repository, revision, left_out)?;
            git.copy(&source, self.shelf, &top)?;
            self.made.push(wanted);
        }
        Ok(self.shelf.path(top))
    }
}

fn time_of(path: &Path) -> Result<SystemTime> {
    Ok(path.symlink_metadata()?.modified()?)
}

/// Copies the listed files from under a top, with their times.
fn take(listing: &Listing, top: &Path, place: &OwnFolder) -> Result<()> {
    for file in &listing.files {
        copy_file(top, place, file).with_context(|| format!("cannot copy {}", quote_path(file)))?;
        place.set_time(file, time_of(&top.join(file))?)?;
    }
    Ok(())
}

/// Puts what is on the shelf in place of all that the copy has at the path.
fn replace(laid: &LaidIn, shelf: &Path, copy: &OwnFolder) -> Result<()> {
    let wanted = Listing::of_disk(shelf, &laid.path)?;
    if wanted.is_empty() {
        bail!("{} has no file there", laid.giver.name);
    }
    // Files that are right already keep their times, so nothing is built again for them.
    let has_same_names = Listing::of_disk(copy.root(), &laid.path)? == wanted;
    if has_same_names && wanted.is_alike_under(copy.root(), shelf)? {
        return Ok(());
    }

    copy.remove(&laid.path)?;
    for file in &wanted.files {
        copy_file(shelf, copy, file)?;
    }
    set_times(laid, &wanted, shelf, copy)
}

/// Makes the files newer than all that may have been made from the versions that they replace, and
/// keeps their order among themselves.
///
/// A program that nobody has asked for is made older than any source instead. If the revision has a
/// rule for it, `make` then puts the revision's own in its place.
fn set_times(laid: &LaidIn, files: &Listing, shelf: &Path, copy: &OwnFolder) -> Result<()> {
    let mut real_times = Vec::new();
    let mut now = UNIX_EPOCH;
    for file in &files.files {
        real_times.push(time_of(&shelf.join(file))?);
        now = now.max(time_of(&copy.path(file))?);
    }
    let in_order = Vec::from_iter(BTreeSet::from_iter(real_times.iter().copied()));

    for (file, real_time) in files.files.iter().zip(real_times) {
        let time = if laid.cause == Cause::LackingCode {
            real_time.max(UNIX_EPOCH + LONG_AGO + Duration::from_secs(1)) - LONG_AGO
        } else {
            let rank = in_order.partition_point(|earlier| *earlier < real_time);
            now + TIME_STEP * u32::try_from(rank + 1)?
        };
        copy.set_time(file, time)?;
    }
    Ok(())
}
