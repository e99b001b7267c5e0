//! What this user can do on this volume. Each refusal is the reason that an unsupported cell shows.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};

use super::git::{RunCommand, has_attributes};
use super::layout::{Checkout, Driver, WorkFolder, cannot, name_of, remove_folder};
use super::{manifest, mounts, riftri, views};
use crate::model::last_lines;

/// The file systems with which the suite can make a loop volume.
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
    let field = status.lines().find_map(|line| line.strip_prefix("CapEff:"));
    let rights = u64::from_str_radix(field.unwrap_or_default().trim(), 16).unwrap_or(0);
    ensure!(
        rights & CAP_SYS_ADMIN != 0,
        "{what} needs root. Run it with sudo."
    );
    Ok(())
}

/// Fails if the target is a file, or has a work folder. That folder may be another run's, which an
/// undo here would damage.
pub fn can_work(work: &WorkFolder) -> Result<()> {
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

/// Fails unless a loop volume with this file system can be made and mounted.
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

/// Clones one nameless file into another, which leaves no trace. XFS can be made with or without
/// reflinks.
#[cfg(target_os = "linux")]
pub fn can_reflink(target: &Path) -> Result<()> {
    let original = tempfile::tempfile_in(target).with_context(cannot("write in", target))?;
    let clone = tempfile::tempfile_in(target).with_context(cannot("write in", target))?;
    reflink_copy::reflink_file(&original, &clone).context(NO_REFLINKS)
}

/// Fails unless the target's volume has a file system that is known to clone files.
#[cfg(not(target_os = "linux"))]
pub fn can_reflink(target: &Path) -> Result<()> {
    let disks = sysinfo::Disks::new_with_refreshed_list().context("cannot list the volumes")?;
    let holders = disks
        .iter()
        .filter(|disk| target.starts_with(disk.mount_point()));
    let innermost = holders.max_by_key(|disk| disk.mount_point().as_os_str().len());
    let name = innermost.context(NO_REFLINKS)?.file_system();
    let has_reflinks = name.eq_ignore_ascii_case("apfs") || name.eq_ignore_ascii_case("refs");
    ensure!(has_reflinks, NO_REFLINKS);
    Ok(())
}

/// Fails unless this user may mount OverlayFS. Given a lower folder, it tries a mount, which needs
/// the work folder, whose mounts are on the undo list.
pub fn can_overlay(work: &WorkFolder, lower: Option<&Path>) -> Result<()> {
    may_mount("OverlayFS")?;
    let Some(lower) = lower else { return Ok(()) };
    let layer = work.root().join("trial");
    let view = layer.join("view");
    for folder in [&layer, &view] {
        fs::create_dir(folder).context("the work folder is not there")?;
    }
    fs::create_dir_all(lower)?;
    mounts::make_layer(&layer)?;
    let mounted = mounts::mount_overlay(lower, &layer, &view);
    mounts::release(&view, "")?;
    remove_folder(&layer)?;
    ensure!(
        mounted.is_ok(),
        "OverlayFS does not mount on this volume. Name a folder on ext4, Btrfs or XFS with --targets."
    );
    Ok(())
}

/// Tries a view, and fails only if Riftri declines it. Any other failure is an error for the runs
/// to show.
pub fn can_riftri(driver: &Driver, checkout: Checkout, log: &Path) -> Result<()> {
    let repository = driver.tool_folder.repository();
    if !repository.exists() {
        return Ok(());
    }
    let mut trial = riftri::add_command(driver, "trial", checkout)?;
    let log_file = File::create(log).with_context(cannot("write", log))?;
    trial.stdout(Stdio::null()).stderr(log_file);
    let status = trial.start()?.wait()?;
    if status.code() == Some(riftri::POLICY_REFUSAL) {
        let said = last_lines(&String::from_utf8_lossy(&fs::read(log)?), 1);
        bail!(
            "Riftri declines this volume or tree: {}",
            said.trim_start_matches("Error: ")
        );
    }
    // The first cold run collects again, and reports a failure.
    let _ = views::collect(driver);
    if status.success() && has_attributes(&repository)? {
        // Git itself checked these files out, so a difference is not Riftri's fault.
        let manifest = driver.tool_folder.work.manifest(Checkout::Full);
        manifest::check(&manifest, &repository).context(
            "the tree's attributes change its files, and Riftri does not allow turning them off",
        )?;
    }
    Ok(())
}
