//! Linux's mounts and loop devices under one path: listing them, and taking them away. Elsewhere there are none.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::git::Finish;
use super::layout::cannot;

/// How long a mount may stay busy, as it does while a killed process ends.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(PartialEq, derive_more::Display)]
enum Held {
    #[display("mount {_0:?}")]
    Mount(PathBuf),
    #[display("loop device {_0:?}")]
    LoopDevice(PathBuf),
}

impl Held {
    fn release(&self) -> Result<String> {
        match self {
            Self::Mount(path) => Command::new("umount").arg("--no-mtab").arg(path).finish(),
            Self::LoopDevice(path) => Command::new("losetup").arg("--detach").arg(path).finish(),
        }
    }
}

/// A path as the kernel's mount table writes it, where `\040` is a space.
fn unescape(field: &str) -> PathBuf {
    let escapes = [
        ("\\040", " "),
        ("\\011", "\t"),
        ("\\012", "\n"),
        ("\\134", "\\"),
    ];
    escapes
        .iter()
        .fold(field.to_owned(), |text, (escape, character)| {
            text.replace(escape, character)
        })
        .into()
}

/// The mounts under a path, the latest first.
fn mounts(path: &Path) -> Result<Vec<Held>> {
    let Some(path) = fs::canonicalize(path)
        .ok()
        .filter(|_| cfg!(target_os = "linux"))
    else {
        return Ok(Vec::new());
    };
    let table = fs::read("/proc/self/mounts").context("cannot read the mount table")?;
    let table = String::from_utf8_lossy(&table);
    let points = table
        .lines()
        .rev()
        .filter_map(|line| line.split(' ').nth(1).map(unescape));
    Ok(points
        .filter(|point| point.starts_with(&path))
        .map(Held::Mount)
        .collect())
}

fn loop_devices(path: &Path) -> Vec<Held> {
    let Ok(image) = fs::canonicalize(path.with_added_extension("img")) else {
        return Vec::new();
    };
    let devices = fs::read_dir("/sys/block").into_iter().flatten().flatten();
    let attached = devices.filter(|device| {
        let backing = fs::read_to_string(device.path().join("loop/backing_file"));
        backing.is_ok_and(|backing| Path::new(backing.trim_end_matches('\n')) == image)
    });
    attached
        .map(|device| Held::LoopDevice(Path::new("/dev").join(device.file_name())))
        .collect()
}

fn held(path: &Path) -> Result<Vec<Held>> {
    Ok(mounts(path)?
        .into_iter()
        .chain(loop_devices(path))
        .collect())
}

pub fn describe(path: &Path) -> Result<String> {
    let lines: Vec<String> = held(path)?.iter().map(Held::to_string).collect();
    Ok(if lines.is_empty() {
        "nothing mounted".to_owned()
    } else {
        lines.join("\n")
    })
}

/// Takes away whatever `kept`, an earlier description, does not list.
pub fn release(path: &Path, kept: &str) -> Result<()> {
    let start = Instant::now();
    // The list is read again each time, because a loop device goes by itself with its mount.
    while let Some(next) = held(path)?
        .into_iter()
        .find(|held| kept.lines().all(|line| line != held.to_string()))
    {
        let outcome = next.release();
        if start.elapsed() > PATIENCE && held(path)?.contains(&next) {
            let reason = outcome
                .err()
                .map_or("it is in use".to_owned(), |error| error.to_string());
            bail!(
                "the {next} is still there: {reason}. End what uses it, and run `benchgate restore`."
            );
        }
        if outcome.is_err() || matches!(next, Held::LoopDevice(_)) {
            std::thread::sleep(Duration::from_millis(50));
        }
    }
    Ok(())
}

pub fn make_layer(layer: &Path) -> Result<()> {
    let made = ["upper", "work"]
        .iter()
        .try_for_each(|part| fs::create_dir_all(layer.join(part)));
    made.with_context(cannot("make", layer))
}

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
        .finish()
        .with_context(cannot("mount an overlay of", lower))
        .map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_escaped_backslash_does_not_start_another_escape() {
        assert_eq!(unescape(r"/a\040b/c\134040"), Path::new(r"/a b/c\040"));
    }
}
