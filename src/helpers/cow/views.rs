//! Makes, changes and removes views, each in its tool's way.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::base::{self, Base};
use super::git::{RunCommand, git, git_from, sparse_checkout_arguments};
use super::layout::{
    Checkout, Driver, PAYLOAD, Tool, ToolFolder, WITNESS, cannot, name_of, remove_folder,
};
use super::{mounts, riftri};

impl Driver {
    /// Prepares Git to run in a folder. If Git is the tool under test, it is the tool's binary.
    fn git(&self, folder: &Path, arguments: &[&str]) -> Command {
        if self.tool_folder.tool == Tool::Git
            && let Some(bin) = &self.bin
        {
            return git_from(bin.as_os_str(), folder, arguments);
        }
        git(folder, arguments)
    }
}

/// Makes a view, and gives the tool's report of it as JSON.
pub fn add(driver: &Driver, name: &str, checkout: Checkout) -> Result<String> {
    match driver.tool_folder.tool {
        Tool::Git => add_plain(driver, name, checkout),
        Tool::Reflink | Tool::Overlay => add_over_base(&driver.tool_folder, name, checkout),
        Tool::Riftri | Tool::RiftriCandidate => riftri::add(driver, name, checkout),
    }
}

fn add_plain(driver: &Driver, name: &str, checkout: Checkout) -> Result<String> {
    let tool_folder = &driver.tool_folder;
    let view = tool_folder.view(name);
    let mut add = driver.git(&tool_folder.repository(), &["worktree", "add", "--detach"]);
    if let Some(sparse_dir) = tool_folder.work.sparse_dir(checkout)? {
        add.arg("--no-checkout")
            .arg(&view)
            .arg("HEAD")
            .run_to_end()?;
        let narrow = sparse_checkout_arguments(&sparse_dir);
        driver.git(&view, &narrow).run_to_end()?;
        driver
            .git(&view, &["read-tree", "-mu", "HEAD"])
            .run_to_end()?;
    } else {
        add_with_retries(add.arg(&view).arg("HEAD"))?;
    }
    Ok(json!({ "backend": "copy" }).to_string())
}

/// `git worktree add` dies if it reads the records of a worktree that another is just writing. Then
/// it is run again.
fn add_with_retries(add: &mut Command) -> Result<String> {
    const RETRIES: usize = 5;
    for _ in 0..RETRIES {
        match add.run_to_end() {
            Err(error) if error.to_string().contains("/commondir: ") => {}
            outcome => return outcome,
        }
    }
    add.run_to_end()
}

/// Tells the suite, which times each phase by its line, that one has ended.
fn report_phase(name: &str) -> std::io::Result<()> {
    let line = format!("phase: {name}\n");
    std::io::stderr().write_all(line.as_bytes())
}

fn add_over_base(tool_folder: &ToolFolder, name: &str, checkout: Checkout) -> Result<String> {
    let view = tool_folder.view(name);
    let base = Base::obtain(tool_folder, checkout)?;
    report_phase("base-ready")?;
    // Git can fail on another worktree's records while they are half written.
    let lock = base::lock(tool_folder)?;
    let records = base::register(tool_folder, &view, checkout)?;
    drop(lock);
    if tool_folder.tool == Tool::Reflink {
        base.clone_into(&view)?;
    } else {
        let layer = tool_folder.layer(name);
        mounts::make_layer(&layer)?;
        fs::copy(view.join(".git"), layer.join("upper/.git"))?;
        mounts::mount_overlay(&base.path, &layer, &view)?;
    }
    report_phase("files-ready")?;
    // Without the refresh, the cost of reading every file would only move to the first `git
    // status`.
    fs::copy(base.index(), records.join("index")).with_context(cannot("copy", &base.index()))?;
    git(&view, &["update-index", "--refresh"]).run_to_end()?;
    report_phase("index-ready")?;
    let report = json!({
        "backend": name_of(tool_folder.tool),
        "base_path": base.path,
        "reused_base": base.reused,
    });
    Ok(report.to_string())
}

/// Makes the witness, and keeps the tool's report of it.
pub fn add_witness(driver: &Driver) -> Result<()> {
    let report = add(driver, WITNESS, Checkout::Full)?;
    let path = driver.tool_folder.witness_report();
    fs::write(&path, report).with_context(cannot("write", &path))
}

/// Overwrites the first 4 MiB of a view's payload, and waits for the disk.
pub fn write_payload(view: &Path) -> Result<()> {
    let path = view.join(PAYLOAD);
    let mut bytes = vec![0; 4 << 20];
    fastrand::Rng::with_seed(2).fill(&mut bytes);
    let mut file = File::options()
        .write(true)
        .open(&path)
        .with_context(cannot("write", &path))?;
    file.write_all(&bytes)
        .with_context(cannot("write", &path))?;
    file.sync_all().with_context(cannot("write", &path))
}

/// Returns the bytes that the file system charges for a view's payload.
#[cfg(unix)]
pub fn accounted(view: &Path) -> Result<String> {
    use std::os::unix::fs::MetadataExt;

    let path = view.join(PAYLOAD);
    let metadata = fs::metadata(&path).with_context(cannot("read", &path))?;
    let bytes = metadata.blocks() * 512;
    Ok(bytes.to_string())
}

/// Says that this system does not tell what it charges for a file.
#[cfg(not(unix))]
pub fn accounted(_: &Path) -> Result<String> {
    Ok("unknown".to_owned())
}

/// Removes the tool's views, and gives the first error. One view that will not go does not keep the
/// others.
pub fn remove_all(driver: &Driver, except: Option<&str>) -> Result<()> {
    let mut outcome = Ok(());
    for name in driver.tool_folder.view_names()? {
        if except == Some(name.as_str()) {
            continue;
        }
        let removed = remove(driver, &name);
        if outcome.is_ok() {
            outcome = removed;
        }
    }
    outcome
}

fn remove(driver: &Driver, name: &str) -> Result<()> {
    let Err(error) = remove_with_tool(driver, name) else {
        return Ok(());
    };
    // A view that a failed or stopped run left half made is not the tool's fault a second time.
    let is_tools_fault = is_whole(&driver.tool_folder.view(name));
    remove_without_tool(driver, name)?;
    if is_tools_fault {
        return Err(error.context(format!("its tool did not remove the view {name}")));
    }
    Ok(())
}

fn is_whole(view: &Path) -> bool {
    if !view.join(".git").is_file() {
        return false;
    }
    let changes = git(view, &["status", "--porcelain"]).run_to_end();
    changes.is_ok_and(|changes| changes.is_empty())
}

fn remove_without_tool(driver: &Driver, name: &str) -> Result<()> {
    let tool_folder = &driver.tool_folder;
    let view = tool_folder.view(name);
    mounts::release(&view, "")?;
    remove_folder(&view)?;
    remove_folder(&tool_folder.layer(name))?;
    remove_folder(&tool_folder.repository().join(".git/worktrees").join(name))?;
    if tool_folder.tool.is_riftri() {
        riftri::repair(driver)?;
    }
    Ok(())
}

fn remove_with_tool(driver: &Driver, name: &str) -> Result<()> {
    let tool_folder = &driver.tool_folder;
    let view = tool_folder.view(name);
    if tool_folder.tool == Tool::Overlay {
        mounts::release(&view, "")?;
        remove_folder(&tool_folder.layer(name))?;
    }
    if tool_folder.tool.is_riftri() {
        riftri::remove(driver, &view)?;
    } else {
        let mut remove = driver.git(
            &tool_folder.repository(),
            &["worktree", "remove", "--force"],
        );
        remove.arg(&view).run_to_end()?;
    }
    ensure!(!view.exists(), "it is still there");
    Ok(())
}

/// Removes every view and base of a tool.
pub fn collect(driver: &Driver) -> Result<()> {
    let tool_folder = &driver.tool_folder;
    // A collection that failed is tried again at teardown, when the work folder is gone.
    if !tool_folder.repository().exists() {
        return Ok(());
    }
    remove_all(driver, None)?;
    if tool_folder.tool.is_riftri() {
        return riftri::collect(driver);
    }
    remove_folder(&tool_folder.bases())?;
    remove_folder(&tool_folder.repository().join(".git/worktrees"))
}
