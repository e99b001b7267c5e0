//! What Windows has its own way of doing: elevation, drives and power.

mod files;

use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use windows_sys::Win32::Storage::FileSystem::{
    GetDiskFreeSpaceExW, GetDriveTypeW, GetLogicalDrives, GetVolumeInformationW, GetVolumePathNameW,
};
use windows_sys::Win32::System::Power::{GetSystemPowerStatus, SYSTEM_POWER_STATUS};
use windows_sys::Win32::UI::Shell::IsUserAnAdmin;

pub use self::files::*;
use crate::model::{CpuPower, Drive};

/// What `GetDriveTypeW` says of a network drive.
const REMOTE: u32 = 4;
const LONGEST_PATH: usize = 32 << 10;

fn wide(path: &Path) -> Vec<u16> {
    path.as_os_str().encode_wide().chain([0]).collect()
}

pub fn is_elevated() -> bool {
    // SAFETY: it takes nothing. Without elevation the group counts only for denial, so the answer is no.
    unsafe { IsUserAnAdmin() != 0 }
}

/// A folder that is the same for every user. In ProgramData, one could not write to a lock that another had made.
pub fn machine_folder() -> PathBuf {
    std::env::var_os("PUBLIC")
        .filter(|folder| !folder.is_empty())
        .map_or_else(std::env::temp_dir, PathBuf::from)
}

/// No tree has a mount point to avoid: a volume that is mounted in a folder is a link, and no link is followed.
pub fn mounts() -> io::Result<Vec<(PathBuf, String)>> {
    Ok(Vec::new())
}

/// Network drives are left out, because one that is offline takes many seconds to say so.
fn local_roots() -> impl Iterator<Item = PathBuf> {
    // SAFETY: it takes nothing.
    let present = unsafe { GetLogicalDrives() };
    let letters = ('A'..='Z')
        .enumerate()
        .filter(move |(bit, _)| present >> bit & 1 == 1);
    // SAFETY: the name ends in a null.
    let is_local = |root: &PathBuf| unsafe { GetDriveTypeW(wide(root).as_ptr()) } != REMOTE;
    letters
        .map(|(_, letter)| PathBuf::from(format!(r"{letter}:\")))
        .filter(is_local)
}

fn filesystem_at(root: &[u16]) -> Option<String> {
    let mut name = [0; 64];
    let nothing = null_mut();
    let room = name.len() as u32;
    // SAFETY: the root ends in a null, the buffer has the length that is passed, and the other outputs may be null.
    let found = unsafe {
        GetVolumeInformationW(
            root.as_ptr(),
            null_mut(),
            0,
            nothing,
            nothing,
            nothing,
            name.as_mut_ptr(),
            room,
        ) != 0
    };
    if !found {
        return None;
    }
    let padded = String::from_utf16_lossy(&name);
    Some(padded.trim_end_matches('\0').to_owned())
}

/// The file system that holds a path, or will.
pub fn filesystem_of(path: &Path) -> Option<String> {
    let path = std::path::absolute(path).ok()?;
    let existing = wide(path.ancestors().find(|ancestor| ancestor.exists())?);
    let mut root = vec![0; LONGEST_PATH];
    // SAFETY: the name ends in a null, and the buffer has the length that is passed.
    let found = unsafe {
        GetVolumePathNameW(existing.as_ptr(), root.as_mut_ptr(), LONGEST_PATH as u32) != 0
    };
    if found { filesystem_at(&root) } else { None }
}

pub fn drives() -> Vec<Drive> {
    // Only for the kind of disk: it leaves out some drives.
    let disks = sysinfo::Disks::new_with_refreshed_list().ok();
    let drive = |root: PathBuf| {
        let name = wide(&root);
        let mut free = 0;
        let mut total = 0;
        // SAFETY: the name ends in a null, and the outputs are valid or null.
        let is_sized =
            unsafe { GetDiskFreeSpaceExW(name.as_ptr(), &mut free, &mut total, null_mut()) != 0 };
        let kind = disks
            .iter()
            .flatten()
            .find(|disk| disk.mount_point() == root)
            .map(sysinfo::Disk::kind);
        let kind =
            kind.filter(|kind| matches!(kind, sysinfo::DiskKind::HDD | sysinfo::DiskKind::SSD));
        Some(Drive {
            mount_point: root.to_string_lossy().into_owned(),
            filesystem: filesystem_at(&name)?,
            kind: kind.map(|kind| kind.to_string()),
            total_bytes: is_sized.then_some(total),
            free_bytes: is_sized.then_some(free),
        })
    };
    local_roots().filter_map(drive).collect()
}

pub fn cpu_power() -> CpuPower {
    let mut status = SYSTEM_POWER_STATUS::default();
    // SAFETY: the output is valid.
    let is_known = unsafe { GetSystemPowerStatus(&mut status) != 0 } && status.ACLineStatus <= 1;
    CpuPower {
        ac_online: is_known.then_some(status.ACLineStatus == 1),
        ..CpuPower::default()
    }
}

/// Windows keeps none.
pub fn load_average() -> Option<f64> {
    None
}

/// No build is kept on Windows, so nothing is asked of a volume.
pub fn room_at(_: &Path) -> Option<u64> {
    None
}

pub fn forbids_programs(_: &Path) -> bool {
    false
}
