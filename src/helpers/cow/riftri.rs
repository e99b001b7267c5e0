//! Riftri's commands, other than the timed ones that the suite file spells out.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::git::{RunCommand, isolated};
use super::layout::{Checkout, Driver};

/// Riftri's exit code for a volume, a tree or a request that it does not support.
pub const POLICY_REFUSAL: i32 = 3;

/// Prepares Riftri with these arguments, and then the repository.
fn riftri(driver: &Driver, arguments: &[&str]) -> Result<Command> {
    let bin = driver
        .bin
        .as_ref()
        .context("name Riftri's binary with --bin")?;
    let mut command = isolated(bin.as_os_str());
    command.args(arguments).arg(driver.tool_folder.repository());
    Ok(command)
}

/// Turns Riftri on in the tool's repository.
pub fn enable(driver: &Driver) -> Result<()> {
    riftri(driver, &["enable"])?.run_to_end()?;
    Ok(())
}

/// Prepares the command that makes a view.
pub fn add_command(driver: &Driver, name: &str, checkout: Checkout) -> Result<Command> {
    let mut command = riftri(
        driver,
        &["worktree", "add", "--detach", "--json", "--repository"],
    )?;
    if let Some(folder) = driver.tool_folder.work.sparse_dir(checkout)? {
        command.args(["--sparse-dir", &folder]);
    }
    command.arg(driver.tool_folder.view(name)).arg("HEAD");
    Ok(command)
}

/// Makes a view, and returns Riftri's report of it as JSON.
pub fn add(driver: &Driver, name: &str, checkout: Checkout) -> Result<String> {
    let mut command = add_command(driver, name, checkout)?;
    // Riftri's stderr passes straight through, because the phases are timed as they arrive.
    let child = command.stdout(Stdio::piped()).start()?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "`riftri worktree add` failed");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Retires the journals of views that are gone. Until then they keep their bases from being
/// collected.
pub fn repair(driver: &Driver) -> Result<()> {
    riftri(driver, &["repair"])?.run_to_end()?;
    Ok(())
}

pub fn remove(driver: &Driver, view: &Path) -> Result<()> {
    let mut command = riftri(driver, &["worktree", "remove", "--repository"])?;
    command.arg(view).run_to_end()?;
    Ok(())
}

/// Has Riftri remove its bases, and fails if its status still lists anything.
pub fn collect(driver: &Driver) -> Result<()> {
    riftri(driver, &["gc"])?.arg("--apply").run_to_end()?;
    let status = riftri(driver, &["status"])?.arg("--json").run_to_end()?;
    let status: Value =
        serde_json::from_str(&status).context("`riftri status --json` did not print JSON")?;
    for list in ["bases", "worktrees", "diagnostic_issues"] {
        let left = &status[list];
        ensure!(
            left.as_array().is_some_and(Vec::is_empty),
            "after `riftri gc`, `{list}` is not empty: {left}"
        );
    }
    Ok(())
}
