//! Makes, changes and removes views, each in its tool's way.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::base::{self, Base};
use super::git::{Finish, git, git_from};
use super::layout::{Checkout, PAYLOAD, Tool, WITNESS, Workshop, cannot, name_of, remove_folder};
use super::{Driven, mounts, riftri};

impl Driven {
    /// Git in a folder: the binary under test, if that is Git.
    fn git(&self, folder: &Path, arguments: &[&str]) -> Command {
        match self
            .bin
            .as_ref()
            .filter(|_| self.workshop.tool == Tool::Git)
        {
            Some(bin) => git_from(bin.as_os_str(), folder, arguments),
            None => git(folder, arguments),
        }
    }
}

/// Makes a view, and gives the tool's report of it as JSON.
pub fn add(driven: &Driven, name: &str, checkout: Checkout) -> Result<String> {
    match driven.workshop.tool {
        Tool::Git => add_plain(driven, name, checkout),
        Tool::Reflink | Tool::Overlay => add_over_base(&driven.workshop, name, checkout),
        Tool::Riftri | Tool::RiftriCandidate => riftri::add(driven, name, checkout),
    }
}

fn add_plain(driven: &Driven, name: &str, checkout: Checkout) -> Result<String> {
    let (workshop, view) = (&driven.workshop, driven.workshop.view(name));
    let mut add = driven.git(&workshop.repository(), &["worktree", "add", "--detach"]);
    match workshop.work.sparse_dir(checkout)? {
        None => despite_siblings(add.arg(&view).arg("HEAD"))?,
        Some(folder) => {
            add.arg("--no-checkout").arg(&view).arg("HEAD").finish()?;
            driven
                .git(
                    &view,
                    &[
                        "sparse-checkout",
                        "set",
                        "--cone",
                        "--skip-checks",
                        "--",
                        &folder,
                    ],
                )
                .finish()?;
            driven.git(&view, &["read-tree", "-mu", "HEAD"]).finish()?
        }
    };
    Ok(json!({ "backend": "copy" }).to_string())
}

/// `git worktree add` dies if it reads the records of a worktree that another is just writing. Then it is run again.
fn despite_siblings(add: &mut Command) -> Result<String> {
    const RETRIES: usize = 5;
    for _ in 0..RETRIES {
        match add.finish() {
            Err(error) if error.to_string().contains("/commondir: ") => {}
            outcome => return outcome,
        }
    }
    add.finish()
}

fn add_over_base(workshop: &Workshop, name: &str, checkout: Checkout) -> Result<String> {
    let phase = |name: &str| std::io::stderr().write_all(format!("phase: {name}\n").as_bytes());
    let (view, base) = (workshop.view(name), Base::obtain(workshop, checkout)?);
    phase("base-ready")?;
    // Git can fail on another worktree's records while they are half written.
    let records =
        base::lock(workshop).and_then(|_lock| base::register(workshop, &view, checkout))?;
    if workshop.tool == Tool::Reflink {
        base.clone_into(&view)?;
    } else {
        let layer = workshop.layer(name);
        mounts::make_layer(&layer)?;
        fs::copy(view.join(".git"), layer.join("upper/.git"))?;
        mounts::mount_overlay(&base.path, &layer, &view)?;
    }
    phase("files-ready")?;
    // Without the refresh, the cost of reading every file would only move to the first `git status`.
    fs::copy(base.index(), records.join("index")).with_context(cannot("copy", &base.index()))?;
    git(&view, &["update-index", "--refresh"]).finish()?;
    phase("index-ready")?;
    Ok(json!({ "backend": name_of(workshop.tool), "base_path": base.path, "reused_base": base.reused }).to_string())
}

pub fn add_witness(driven: &Driven) -> Result<()> {
    let path = driven.workshop.witness_report();
    fs::write(&path, add(driven, WITNESS, Checkout::Full)?).with_context(cannot("write", &path))
}

pub fn write_payload(view: &Path) -> Result<()> {
    let path = view.join(PAYLOAD);
    let mut bytes = vec![0; 4 << 20];
    fastrand::Rng::with_seed(2).fill(&mut bytes);
    let written = File::options()
        .write(true)
        .open(&path)
        .and_then(|mut file| {
            file.write_all(&bytes)?;
            file.sync_all()
        });
    written.with_context(cannot("write", &path))
}

#[cfg(unix)]
pub fn accounted(view: &Path) -> Result<String> {
    let path = view.join(PAYLOAD);
    let metadata = fs::metadata(&path).with_context(cannot("read", &path))?;
    Ok((std::os::unix::fs::MetadataExt::blocks(&metadata) * 512).to_string())
}

#[cfg(not(unix))]
pub fn accounted(_: &Path) -> Result<String> {
    Ok("unknown".to_owned())
}

pub fn remove_all(driven: &Driven, except: Option<&str>) -> Result<()> {
    let names = driven.workshop.view_names()?;
    // One view that will not go must not keep the others.
    let results: Vec<_> = names
        .iter()
        .filter(|name| Some(name.as_str()) != except)
        .map(|name| remove(driven, name))
        .collect();
    results.into_iter().collect()
}

fn remove(driven: &Driven, name: &str) -> Result<()> {
    let (workshop, view) = (&driven.workshop, driven.workshop.view(name));
    let Err(error) = remove_with_tool(driven, name) else {
        return Ok(());
    };
    // A view that a failed or stopped run left half made is not the tool's fault a second time.
    let is_whole = view.join(".git").is_file()
        && git(&view, &["status", "--porcelain"])
            .finish()
            .is_ok_and(|changes| changes.is_empty());
    mounts::release(&view, "")?;
    remove_folder(&view)?;
    remove_folder(&workshop.layer(name))?;
    remove_folder(&workshop.repository().join(".git/worktrees").join(name))?;
    if matches!(workshop.tool, Tool::Riftri | Tool::RiftriCandidate) {
        riftri::repair(driven)?;
    }
    if is_whole {
        Err(error.context(format!("its tool did not remove the view {name}")))
    } else {
        Ok(())
    }
}

fn remove_with_tool(driven: &Driven, name: &str) -> Result<()> {
    let (workshop, view) = (&driven.workshop, driven.workshop.view(name));
    match workshop.tool {
        Tool::Riftri | Tool::RiftriCandidate => riftri::remove(driven, &view)?,
        tool => {
            if tool == Tool::Overlay {
                mounts::release(&view, "")?;
                remove_folder(&workshop.layer(name))?;
            }
            driven
                .git(&workshop.repository(), &["worktree", "remove", "--force"])
                .arg(&view)
                .finish()?;
        }
    }
    ensure!(!view.exists(), "it is still there");
    Ok(())
}

pub fn collect(driven: &Driven) -> Result<()> {
    let workshop = &driven.workshop;
    // A collection that failed is tried again at teardown, when the work folder is gone.
    if !workshop.repository().exists() {
        return Ok(());
    }
    remove_all(driven, None)?;
    match workshop.tool {
        Tool::Riftri | Tool::RiftriCandidate => riftri::collect(driven),
        _ => remove_folder(&workshop.bases())
            .and_then(|()| remove_folder(&workshop.repository().join(".git/worktrees"))),
    }
}
