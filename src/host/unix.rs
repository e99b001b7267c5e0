//! What Linux and macOS have their own way of doing: mounts, drives and power.

mod files;

use std::fs;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

pub use self::files::*;
use crate::model::{CpuPower, Drive};

pub fn is_elevated() -> bool {
    rustix::process::geteuid().is_root()
}

/// A folder that is the same for every user, so that the lock sees a run under `sudo` too.
pub fn machine_folder() -> PathBuf {
    PathBuf::from("/tmp")
}

/// Every mount point with its file system, in the order of mounting. Bind mounts count.
pub fn mounts() -> io::Result<Vec<(PathBuf, String)>> {
    if !cfg!(target_os = "linux") {
        let disks = sysinfo::Disks::new_with_refreshed_list().map_err(io::Error::other)?;
        let mount = |disk: &sysinfo::Disk| {
            (
                disk.mount_point().into(),
                disk.file_system().to_string_lossy().into(),
            )
        };
        return Ok(disks.iter().map(mount).collect());
    }
    let mount = |line: &[u8]| {
        let mut fields = line.split(|byte| *byte == b' ').skip(1);
        Some((
            unescape(fields.next()?),
            String::from_utf8_lossy(fields.next()?).into_owned(),
        ))
    };
    Ok(fs::read("/proc/self/mounts")?
        .split(|byte| *byte == b'\n')
        .filter_map(mount)
        .collect())
}

/// The mount table writes a space as `\040`.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|byte| *byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        bytes.push(
            digits
                .iter()
                .fold(0_u8, |value, digit| value << 3 | digit & 7),
        );
        bytes.extend(rest);
    }
    std::ffi::OsString::from_vec(bytes).into()
}

/// The file system that holds a path, or will.
pub fn filesystem_of(path: &Path) -> Option<String> {
    let path = path
        .ancestors()
        .find_map(|ancestor| fs::canonicalize(ancestor).ok())?;
    let holders = mounts()
        .ok()?
        .into_iter()
        .filter(|(point, _)| path.starts_with(point));
    holders
        .max_by_key(|(point, _)| point.as_os_str().len())
        .map(|(_, filesystem)| filesystem)
}

pub fn drives() -> Vec<Drive> {
    let drive = |disk: &sysinfo::Disk| Drive {
        mount_point: disk.mount_point().to_string_lossy().into_owned(),
        filesystem: disk.file_system().to_string_lossy().into_owned(),
        kind: matches!(disk.kind(), sysinfo::DiskKind::HDD | sysinfo::DiskKind::SSD)
            .then(|| disk.kind().to_string()),
        total_bytes: Some(disk.total_space()).filter(|bytes| *bytes > 0),
        free_bytes: Some(disk.available_space()).filter(|_| disk.total_space() > 0),
    };
    sysinfo::Disks::new_with_refreshed_list()
        .map(|disks| disks.iter().map(drive).collect())
        .unwrap_or_default()
}

pub fn cpu_power() -> CpuPower {
    let read = |path: &Path| {
        fs::read_to_string(path)
            .ok()
            .map(|text| text.trim().to_owned())
    };
    let frequency = Path::new("/sys/devices/system/cpu/cpu0/cpufreq");
    let supplies = fs::read_dir("/sys/class/power_supply")
        .into_iter()
        .flatten()
        .flatten()
        .map(|supply| supply.path());
    let mains = supplies.filter(|supply| read(&supply.join("type")).as_deref() == Some("Mains"));
    CpuPower {
        governor: read(&frequency.join("scaling_governor")),
        reported_frequency_khz: read(&frequency.join("scaling_cur_freq"))
            .and_then(|text| text.parse().ok()),
        ac_online: mains
            .filter_map(|supply| read(&supply.join("online")))
            .map(|online| online == "1")
            .max(),
    }
}

pub fn load_average() -> Option<f64> {
    sysinfo::System::load_average().ok().map(|load| load.one)
}
