//! Riftri's commands, other than the timed ones that the suite file spells out.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::git::{Finish, isolated};
use super::layout::{Checkout, cannot};
use super::{Driven, fixture, manifest, views};
use crate::model::last_lines;

/// Its exit code for a volume, a tree or a request that it does not support.
const POLICY_REFUSAL: i32 = 3;

/// Riftri with these arguments, and then the repository.
fn riftri(driven: &Driven, arguments: &[&str]) -> Result<Command> {
    let mut command = isolated(
        driven
            .bin
            .as_ref()
            .context("name Riftri's binary with --bin")?
            .as_os_str(),
    );
    command.args(arguments).arg(driven.workshop.repository());
    Ok(command)
}

pub fn enable(driven: &Driven) -> Result<()> {
    riftri(driven, &["enable"])?.finish().map(drop)
}

fn add_command(driven: &Driven, name: &str, checkout: Checkout) -> Result<Command> {
    let mut command = riftri(
        driven,
        &["worktree", "add", "--detach", "--json", "--repository"],
    )?;
    if let Some(folder) = driven.workshop.work.sparse_dir(checkout)? {
        command.args(["--sparse-dir", &folder]);
    }
    command.arg(driven.workshop.view(name)).arg("HEAD");
    Ok(command)
}

pub fn add(driven: &Driven, name: &str, checkout: Checkout) -> Result<String> {
    // Its stderr passes straight through, because the phases are timed as they arrive.
    let output = add_command(driven, name, checkout)?
        .stdout(Stdio::piped())
        .start()?
        .wait_with_output()?;
    ensure!(output.status.success(), "`riftri worktree add` failed");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Tries a view, and fails only if Riftri declines it. Any other failure is an error for the runs to show.
pub fn can_add(driven: &Driven, checkout: Checkout, log: &Path) -> Result<()> {
    let (workshop, repository) = (&driven.workshop, driven.workshop.repository());
    if !repository.exists() {
        return Ok(());
    }
    let mut trial = add_command(driven, "trial", checkout)?;
    trial
        .stdout(Stdio::null())
        .stderr(File::create(log).with_context(cannot("write", log))?);
    let status = trial.start()?.wait()?;
    if status.code() == Some(POLICY_REFUSAL) {
        let said = last_lines(&String::from_utf8_lossy(&fs::read(log)?), 1);
        bail!(
            "Riftri declines this volume or tree: {}",
            said.trim_start_matches("Error: ")
        );
    }
    // The first cold run collects again, and reports a failure.
    let _ = views::collect(driven);
    if status.success() && fixture::has_attributes(&repository)? {
        // Git itself checked these files out, so a difference is not Riftri's fault.
        manifest::check(&workshop.work.manifest(Checkout::Full), &repository).context(
            "the tree's attributes change its files, and Riftri does not allow turning them off",
        )?;
    }
    Ok(())
}

/// Retires the journals of views that are gone. Until then they keep their bases from being collected.
pub fn repair(driven: &Driven) -> Result<()> {
    riftri(driven, &["repair"])?.finish().map(drop)
}

pub fn remove(driven: &Driven, view: &Path) -> Result<()> {
    riftri(driven, &["worktree", "remove", "--repository"])?
        .arg(view)
        .finish()
        .map(drop)
}

pub fn collect(driven: &Driven) -> Result<()> {
    riftri(driven, &["gc"])?.arg("--apply").finish()?;
    let status = riftri(driven, &["status"])?.arg("--json").finish()?;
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
