//! What this user can do on this volume. Each refusal is the reason that an unsupported cell shows.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::layout::{Work, name_of, remove_folder};
use super::mounts;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Filesystem {
    Btrfs,
    Xfs,
}

/// Root in a container often lacks the right to mount, so this asks for the right and not the user.
fn may_mount(what: &str) -> Result<()> {
    const CAP_SYS_ADMIN: u64 = 1 << 21;
    ensure!(cfg!(target_os = "linux"), "{what} needs Linux");
    let status =
        fs::read_to_string("/proc/self/status").context("cannot read this process's rights")?;
    let rights = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("CapEff:")?.trim(), 16).ok());
    ensure!(
        rights.is_some_and(|rights| rights & CAP_SYS_ADMIN != 0),
        "{what} needs root. Run it with sudo."
    );
    Ok(())
}

/// The folder may be another run's, which an undo here would damage.
pub fn can_work(work: &Work) -> Result<()> {
    let root = work.root();
    ensure!(
        !work.target.is_file(),
        "{} is a file. Name a folder with --targets.",
        work.target.display()
    );
    if fs::symlink_metadata(&root).is_ok() {
        bail!(
            "{} is already there. Let the run that uses it end, or `benchgate restore` that run.",
            root.display()
        );
    }
    Ok(())
}

pub fn can_mount(filesystem: Filesystem) -> Result<()> {
    may_mount("a loop volume")?;
    ensure!(
        Path::new("/dev/loop-control").exists(),
        "there are no loop devices here. Name a folder with --targets."
    );
    let package = match filesystem {
        Filesystem::Btrfs => "btrfs-progs",
        Filesystem::Xfs => "xfsprogs",
    };
    let program = format!("mkfs.{}", name_of(filesystem));
    ensure!(
        which::which(&program).is_ok(),
        "{program} is missing. Install it with `apt install {package}`."
    );
    Ok(())
}

const NO_REFLINKS: &str =
    "this volume has no reflinks. Name a folder on Btrfs, XFS, APFS or ReFS with --targets";

/// Clones one nameless file into another, which leaves no trace. XFS can be made with or without reflinks.
#[cfg(target_os = "linux")]
pub fn can_reflink(target: &Path) -> Result<()> {
    let nameless =
        || tempfile::tempfile_in(target).with_context(super::layout::cannot("write in", target));
    reflink_copy::reflink_file(&nameless()?, &nameless()?).context(NO_REFLINKS)
}

#[cfg(not(target_os = "linux"))]
pub fn can_reflink(target: &Path) -> Result<()> {
    let disks = sysinfo::Disks::new_with_refreshed_list().context("cannot list the volumes")?;
    let holders = disks
        .iter()
        .filter(|disk| target.starts_with(disk.mount_point()));
    let filesystem = holders
        .max_by_key(|disk| disk.mount_point().as_os_str().len())
        .map(sysinfo::Disk::file_system);
    let has_reflinks = filesystem.is_some_and(|name| {
        ["apfs", "refs"]
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known))
    });
    ensure!(has_reflinks, NO_REFLINKS);
    Ok(())
}

/// The trial needs the work folder, whose mounts are on the undo list.
pub fn can_overlay(work: &Work, lower: Option<&Path>) -> Result<()> {
    may_mount("OverlayFS")?;
    let Some(lower) = lower else { return Ok(()) };
    let layer = work.root().join("trial");
    let view = layer.join("view");
    fs::create_dir(&layer)
        .and_then(|()| fs::create_dir(&view))
        .context("the work folder is not there")?;
    fs::create_dir_all(lower)?;
    mounts::make_layer(&layer)?;
    let mounted = mounts::mount_overlay(lower, &layer, &view);
    mounts::release(&view, "")?;
    remove_folder(&layer)?;
    mounted.ok().context("OverlayFS does not mount on this volume. Name a folder on ext4, Btrfs or XFS with --targets.")
}
