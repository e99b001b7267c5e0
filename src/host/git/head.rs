//! The commit that a plain run is of.

use std::path::Path;
use std::time::Duration;

use super::call::Call;
use crate::runners::{Launcher, OnInterrupt};

/// A run can do without the answer.
const TIME_LIMIT: Duration = Duration::from_secs(10);

fn line_in(file: &Path) -> Option<String> {
    // A pipe would be waited for.
    let text = file
        .is_file()
        .then(|| std::fs::read_to_string(file).ok())??;
    Some(text.trim_end().to_owned())
}

/// What `HEAD` leads to, where each step is a file of its own, as it is after a commit or a checkout.
fn commit_in_files(git_folder: &Path) -> Option<String> {
    let head = line_in(&git_folder.join("HEAD"))?;
    let commit = match head.strip_prefix("ref: refs/heads/") {
        Some(branch) => line_in(&git_folder.join("refs/heads").join(branch))?,
        None => head,
    };
    let is_hash =
        [40, 64].contains(&commit.len()) && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then_some(commit)
}

/// The commit that is checked out at a folder, if it is in a repository and that can be told.
pub fn checked_out(folder: &Path, launcher: &mut Launcher) -> Option<String> {
    let real_folder = folder.canonicalize().ok()?;
    let mut git_folders = real_folder.ancestors().map(|above| above.join(".git"));
    let git_folder = git_folders.find(|path| path.exists())?;
    // To start Git takes as long as several runs of a quick command.
    if let Some(commit) = commit_in_files(&git_folder) {
        return Some(commit);
    }

    let command = Call::from(folder).command(&["rev-parse", "--verify", "HEAD"]);
    let outcome = launcher
        .run_step(&command, TIME_LIMIT, OnInterrupt::Stop)
        .ok()?;
    outcome
        .failed_end()
        .is_none()
        .then(|| outcome.stdout.trim().to_owned())
}
