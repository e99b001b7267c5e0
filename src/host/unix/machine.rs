//! The machine under Linux and macOS: its mounts, its drives and its power.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use sysinfo::{Disk, DiskKind, Disks};

use crate::model::{CpuPower, Drive};

/// A folder that is the same for every user, so that the lock sees a run under `sudo` too.
pub fn machine_folder() -> PathBuf {
    PathBuf::from("/tmp")
}

/// Every mount point with its file system, in the order of mounting. Bind mounts count.
pub fn mounts() -> io::Result<Vec<(PathBuf, String)>> {
    if cfg!(target_os = "linux") {
        let table = fs::read("/proc/self/mounts")?;
        let lines = table.split(|byte| *byte == b'\n');
        return Ok(lines.filter_map(mount_in).collect());
    }

    let disks = Disks::new_with_refreshed_list().map_err(io::Error::other)?;
    let mut mounts = Vec::new();
    for disk in disks.iter() {
        let filesystem = disk.file_system().to_string_lossy().into_owned();
        mounts.push((disk.mount_point().to_owned(), filesystem));
    }
    Ok(mounts)
}

/// The mount point and the file system in a line of the mount table, which follow the device.
fn mount_in(line: &[u8]) -> Option<(PathBuf, String)> {
    let mut fields = line.split(|byte| *byte == b' ').skip(1);
    let point = unescape(fields.next()?);
    let filesystem = String::from_utf8_lossy(fields.next()?).into_owned();
    Some((point, filesystem))
}

/// The path in a field of the mount table, which writes a space as `\040`.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|byte| *byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        if let Some((digits, rest)) = piece.split_at_checked(3) {
            bytes.push(octal_byte(digits));
            bytes.extend(rest);
        }
    }
    OsString::from_vec(bytes).into()
}

fn octal_byte(digits: &[u8]) -> u8 {
    digits
        .iter()
        .fold(0, |value, digit| (value << 3) | (digit & 7))
}

/// The file system that holds a path, or will.
pub fn filesystem_of(path: &Path) -> Option<String> {
    let existing = path
        .ancestors()
        .find_map(|ancestor| fs::canonicalize(ancestor).ok())?;
    let (_, filesystem) = mounts()
        .ok()?
        .into_iter()
        .filter(|(point, _)| existing.starts_with(point))
        .max_by_key(|(point, _)| point.as_os_str().len())?;
    Some(filesystem)
}

pub fn drives() -> Vec<Drive> {
    match Disks::new_with_refreshed_list() {
        Ok(disks) => disks.iter().map(drive_of).collect(),
        Err(_) => Vec::new(),
    }
}

fn drive_of(disk: &Disk) -> Drive {
    let mut drive = Drive {
        mount_point: disk.mount_point().to_string_lossy().into_owned(),
        filesystem: disk.file_system().to_string_lossy().into_owned(),
        kind: None,
        total_bytes: None,
        free_bytes: None,
    };
    if matches!(disk.kind(), DiskKind::HDD | DiskKind::SSD) {
        drive.kind = Some(disk.kind().to_string());
    }
    if disk.total_space() > 0 {
        drive.total_bytes = Some(disk.total_space());
        drive.free_bytes = Some(disk.available_space());
    }
    drive
}

/// The value of a file under /sys.
fn read_setting(path: &Path) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    Some(text.trim().to_owned())
}

pub fn cpu_power() -> CpuPower {
    let folder = Path::new("/sys/devices/system/cpu/cpu0/cpufreq");
    let frequency = read_setting(&folder.join("scaling_cur_freq"));
    CpuPower {
        governor: read_setting(&folder.join("scaling_governor")),
        reported_frequency_khz: frequency.and_then(|text| text.parse().ok()),
        ac_online: is_plugged_in(),
    }
}

/// Whether any mains supply is online, if the machine knows of one.
fn is_plugged_in() -> Option<bool> {
    let mut answer = None;
    for supply in fs::read_dir("/sys/class/power_supply").ok()?.flatten() {
        let read = |name: &str| read_setting(&supply.path().join(name));
        if read("type").as_deref() != Some("Mains") {
            continue;
        }
        match read("online").as_deref() {
            Some("1") => return Some(true),
            Some(_) => answer = Some(false),
            None => {}
        }
    }
    answer
}

pub fn load_average() -> Option<f64> {
    let load = sysinfo::System::load_average().ok()?;
    Some(load.one)
}

/// The bytes that this user may still write on the volume that holds a path.
pub fn room_at(path: &Path) -> Option<u64> {
    let volume = rustix::fs::statvfs(path).ok()?;
    // A file system that does not know its size says that it has none.
    (volume.f_blocks > 0).then(|| volume.f_bavail.saturating_mul(volume.f_frsize))
}

/// Whether the volume that holds a path is mounted so that nothing on it can be run.
pub fn forbids_programs(path: &Path) -> bool {
    const NO_PROGRAMS: u64 = 8;
    let volume = rustix::fs::statvfs(path);
    cfg!(target_os = "linux") && volume.is_ok_and(|volume| volume.f_flag.bits() & NO_PROGRAMS != 0)
}
