//! Riftri's commands, other than the timed ones that the suite file spells out.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Driven;
use super::git::Finish;
use super::layout::Checkout;

/// Riftri with these arguments, and then the repository.
fn riftri(driven: &Driven, arguments: &[&str]) -> Result<Command> {
    let mut command = Command::new(driven.bin.as_ref().context("name Riftri's binary with --bin")?);
    command.args(arguments).arg(driven.workshop.repository());
    Ok(command)
}

pub fn enable(driven: &Driven) -> Result<()> {
    riftri(driven, &["enable"])?.finish().map(drop)
}

pub fn add(driven: &Driven, name: &str, checkout: Checkout) -> Result<String> {
    let mut command = riftri(driven, &["worktree", "add", "--detach", "--json", "--repository"])?;
    if let Some(folder) = driven.workshop.work.sparse_dir(checkout)? {
        command.args(["--sparse-dir", &folder]);
    }
    // Its stderr passes straight through, because the phases are timed as they arrive.
    let output =
        command.arg(driven.workshop.view(name)).arg("HEAD").stdout(Stdio::piped()).start()?.wait_with_output()?;
    ensure!(output.status.success(), "`riftri worktree add` failed");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn remove(driven: &Driven, view: &Path) -> Result<()> {
    riftri(driven, &["worktree", "remove", "--repository"])?.arg(view).finish().map(drop)
}

pub fn collect(driven: &Driven) -> Result<()> {
    riftri(driven, &["gc"])?.arg("--apply").finish()?;
    let status = riftri(driven, &["status"])?.arg("--json").finish()?;
    let status: Value = serde_json::from_str(&status).context("`riftri status --json` did not print JSON")?;
    for list in ["bases", "worktrees", "diagnostic_issues"] {
        let left = &status[list];
        ensure!(left.as_array().is_some_and(Vec::is_empty), "after `riftri gc`, `{list}` is not empty: {left}");
    }
    Ok(())
}
