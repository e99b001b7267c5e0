//! Linux's mounts and loop devices under one path: listing them, and taking them away. Elsewhere
//! there are none.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::git::RunCommand;
use super::layout::cannot;

/// How long a mount may stay busy, as it does while a killed process ends.
const PATIENCE: Duration = Duration::from_secs(20);

/// An attachment is a mount or a loop device that must go before its folder or image can.
#[derive(PartialEq, derive_more::Display)]
enum Attachment {
    #[display("mount {_0:?}")]
    Mount(PathBuf),
    #[display("loop device {_0:?}")]
    LoopDevice(PathBuf),
}

impl Attachment {
    fn release(&self) -> Result<String> {
        match self {
            Self::Mount(path) => Command::new("umount")
                .arg("--no-mtab")
                .arg(path)
                .run_to_end(),
            Self::LoopDevice(path) => Command::new("losetup")
                .arg("--detach")
                .arg(path)
                .run_to_end(),
        }
    }
}

/// Reads a path as the kernel's mount table writes it, where `\040` is a space.
fn unescape(field: &str) -> PathBuf {
    // The backslash comes last, so that it cannot start another escape.
    let path = field
        .replace("\\040", " ")
        .replace("\\011", "\t")
        .replace("\\012", "\n")
        .replace("\\134", "\\");
    PathBuf::from(path)
}

/// Lists the mounts under a path, the latest first.
fn mounts(path: &Path) -> Result<Vec<Attachment>> {
    if !cfg!(target_os = "linux") {
        return Ok(Vec::new());
    }
    let Ok(path) = fs::canonicalize(path) else {
        return Ok(Vec::new());
    };
    let table = fs::read("/proc/self/mounts").context("cannot read the mount table")?;
    let mut mounts = Vec::new();
    for line in String::from_utf8_lossy(&table).lines().rev() {
        let Some(field) = line.split(' ').nth(1) else {
            continue;
        };
        let point = unescape(field);
        if point.starts_with(&path) {
            mounts.push(Attachment::Mount(point));
        }
    }
    Ok(mounts)
}

/// Lists the loop devices of the image `PATH.img`.
fn loop_devices(path: &Path) -> Vec<Attachment> {
    let Ok(image) = fs::canonicalize(path.with_added_extension("img")) else {
        return Vec::new();
    };
    let Ok(devices) = fs::read_dir("/sys/block") else {
        return Vec::new();
    };
    let mut attached = Vec::new();
    for device in devices.flatten() {
        let Ok(backing) = fs::read_to_string(device.path().join("loop/backing_file")) else {
            continue;
        };
        if Path::new(backing.trim_end_matches('\n')) == image {
            let node = Path::new("/dev").join(device.file_name());
            attached.push(Attachment::LoopDevice(node));
        }
    }
    attached
}

fn attachments(path: &Path) -> Result<Vec<Attachment>> {
    let mut attachments = mounts(path)?;
    attachments.extend(loop_devices(path));
    Ok(attachments)
}

/// Lists the mounts and loop devices of a path, one a line.
pub fn describe(path: &Path) -> Result<String> {
    let lines: Vec<String> = attachments(path)?
        .iter()
        .map(Attachment::to_string)
        .collect();
    if lines.is_empty() {
        return Ok("nothing mounted".to_owned());
    }
    Ok(lines.join("\n"))
}

fn next_to_release(path: &Path, kept: &str) -> Result<Option<Attachment>> {
    for attachment in attachments(path)? {
        let description = attachment.to_string();
        if !kept.lines().any(|line| line == description) {
            return Ok(Some(attachment));
        }
    }
    Ok(None)
}

/// Takes away whatever `kept`, an earlier description, does not list.
pub fn release(path: &Path, kept: &str) -> Result<()> {
    let start = Instant::now();
    // The list is read again each time, because a loop device goes by itself with its mount.
    while let Some(next) = next_to_release(path, kept)? {
        let outcome = next.release();
        if start.elapsed() > PATIENCE && attachments(path)?.contains(&next) {
            let reason = match outcome {
                Ok(_) => "it is in use".to_owned(),
                Err(error) => error.to_string(),
            };
            bail!(
                "the {next} is still there: {reason}. End what uses it, and run `benchgate restore`."
            );
        }
        if outcome.is_err() || matches!(next, Attachment::LoopDevice(_)) {
            std::thread::sleep(Duration::from_millis(50));
        }
    }
    Ok(())
}

/// Makes the two folders that OverlayFS needs for the writable half of a view.
pub fn make_layer(layer: &Path) -> Result<()> {
    for part in ["upper", "work"] {
        fs::create_dir_all(layer.join(part)).with_context(cannot("make", layer))?;
    }
    Ok(())
}

/// Mounts a view that shows the lower folder, and keeps its changes in the layer.
pub fn mount_overlay(lower: &Path, layer: &Path, view: &Path) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "OverlayFS needs Linux");
    // Only short relative names go into the options, where a comma or a colon would split a path.
    #[cfg(unix)]
    std::os::unix::fs::symlink(lower, layer.join("lower"))
        .with_context(cannot("link to", lower))?;
    let options = "lowerdir=lower,upperdir=upper,workdir=work";
    let mut mount = Command::new("mount");
    mount
        .args(["--no-mtab", "-t", "overlay", "-o", options, "overlay"])
        .arg(view)
        .current_dir(layer);
    mount
        .run_to_end()
        .with_context(cannot("mount an overlay of", lower))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_escaped_backslash_does_not_start_another_escape() {
        assert_eq!(unescape(r"/a\040b/c\134040"), Path::new(r"/a b/c\040"));
    }
}
