//! A private instance of Everything: its settings, made from the operator's, and whether it answers.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::drive::Drive;
use super::program::{Answer, ask};

const SECTION: &str = "[Everything]";
const VOLUMES: &str = "ntfs_volume_paths";
/// Whatever else it indexed would turn up in a search of all drives.
const NOTHING_ELSE: [(&str, &str); 7] = [
    ("auto_include_fixed_volumes", "0"),
    ("auto_include_removable_volumes", "0"),
    ("auto_include_fixed_refs_volumes", "0"),
    ("auto_include_removable_refs_volumes", "0"),
    ("refs_volume_includes", ""),
    ("folders", ""),
    ("filelists", ""),
];
const NOT_RUNNING: i32 = 8;

#[derive(clap::Args)]
pub struct Instance {
    /// The path of es.exe
    es: PathBuf,
    name: String,
}

impl Instance {
    /// `None` if no engine has the name.
    fn ask(&self, arguments: &[&str]) -> Result<Option<Answer>> {
        let answer = ask(Command::new(&self.es)
            .args(["-instance", &self.name])
            .args(arguments))?;
        Ok(Some(answer).filter(|answer| {
            answer.status.code() != Some(NOT_RUNNING) && !answer.stderr.contains("Error 8")
        }))
    }

    pub fn check_is_free(&self) -> Result<()> {
        let Some(answer) = self.ask(&["-get-everything-version"])? else {
            return Ok(());
        };
        answer.success()?;
        bail!(
            "an Everything instance `{0}` is running already. End it: Everything.exe -instance {0} -exit",
            self.name
        )
    }

    pub fn check_indexed(&self, drive: Drive) -> Result<()> {
        let Some(answer) = self.ask(&[&format!("{drive}:"), "-get-result-count"])? else {
            bail!(
                "Everything's engine is not running. Use an elevated shell, and check that Everything.exe starts."
            );
        };
        let count = answer.success()?.trim().replace(',', "");
        ensure!(
            count.parse::<u64>().is_ok_and(|count| count > 0),
            "Everything has not indexed {drive}:. Use an elevated shell, or allow it longer with --set ready_timeout=10m."
        );
        Ok(())
    }
}

fn read_ini(ini: &Path) -> Result<String> {
    let bytes = std::fs::read(ini).with_context(|| {
        format!(
            "start Everything once and exit it, so that it writes its settings. Cannot read {}",
            ini.display()
        )
    })?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// The drive at each position of the volume list. A volume that is mounted in a folder has none.
fn volumes(settings: &str) -> Vec<Option<Drive>> {
    let list = settings
        .lines()
        .find_map(|line| line.strip_prefix(VOLUMES)?.strip_prefix('='))
        .unwrap_or_default();
    let mut quoted = false;
    let is_separator = |character| {
        quoted ^= character == '"';
        character == ',' && !quoted
    };
    list.split(is_separator)
        .map(|volume| volume.trim().trim_matches('"').parse().ok())
        .collect()
}

fn check_listed(settings: &str, drive: Drive) -> Result<()> {
    if !volumes(settings).contains(&Some(drive)) {
        bail!(
            "Everything.ini does not list {drive}:. Start Everything with the drive attached, then exit it."
        );
    }
    Ok(())
}

pub fn check_ini(ini: &Path, drive: Drive) -> Result<()> {
    check_listed(&read_ini(ini)?, drive)
}

fn private_settings(settings: &str, database: &str, drives: &[Drive]) -> Result<String> {
    drives
        .iter()
        .try_for_each(|drive| check_listed(settings, *drive))?;
    let flag = |volume: Option<Drive>| {
        if volume.is_some_and(|drive| drives.contains(&drive)) {
            "1"
        } else {
            "0"
        }
    };
    let flags = volumes(settings)
        .into_iter()
        .map(flag)
        .collect::<Vec<_>>()
        .join(",");
    let own = [
        ("ntfs_volume_includes", flags.as_str()),
        ("ntfs_volume_monitors", &flags),
        ("db_location", database),
    ];
    let changes = || own.iter().chain(&NOTHING_ELSE);
    let is_changed = |line: &str| {
        line.split_once('=')
            .is_some_and(|(key, _)| changes().any(|change| change.0 == key))
    };
    let mut lines: Vec<String> = settings
        .lines()
        .filter(|line| !is_changed(line))
        .map(str::to_owned)
        .collect();
    let section = lines.iter().position(|line| line.trim() == SECTION);
    let after = 1 + section.with_context(|| {
        format!("Everything.ini has no {SECTION} line. Let Everything write it.")
    })?;
    lines.splice(
        after..after,
        changes().map(|(key, value)| format!("{key}={value}")),
    );
    Ok(lines.join("\r\n") + "\r\n")
}

pub fn write_ini(ini: &Path, folder: &Path, drives: &[Drive]) -> Result<()> {
    let settings = private_settings(&read_ini(ini)?, &folder.to_string_lossy(), drives)?;
    std::fs::create_dir_all(folder)
        .and_then(|()| std::fs::write(folder.join("Everything.ini"), settings))
        .with_context(|| format!("cannot write to {}", folder.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SETTINGS: &str = "; a comment\r\n[Everything]\r\ndb_location=\r\nfolders=\"N:\"\r\nlanguage=1031\r\n\
                            ntfs_volume_paths=\"D:\",\"C:\\\\a,b\",\"\",\"c:\\\\\",\"E:\"\r\nntfs_volume_includes=1,1,1,0,1\r\n";

    #[test]
    fn the_lists_match_the_volumes_by_position() {
        let drives = ["C", "D"].map(|drive| drive.parse().unwrap());
        let settings = private_settings(SETTINGS, r"T:\a b", &drives).unwrap();
        let values = |key: &str| -> Vec<&str> {
            settings
                .lines()
                .filter_map(|line| line.strip_prefix(key)?.strip_prefix('='))
                .collect()
        };
        assert_eq!(values("ntfs_volume_includes"), ["1,0,0,1,0"]);
        assert_eq!(values("ntfs_volume_monitors"), ["1,0,0,1,0"]);
        assert_eq!(values("auto_include_fixed_volumes"), ["0"]);
        assert_eq!(values("db_location"), [r"T:\a b"]);
        assert_eq!(values("folders"), [""]);
        assert_eq!(values("language"), ["1031"]);
        assert!(settings.starts_with("; a comment\r\n[Everything]\r\n"));
    }

    #[test]
    fn a_drive_that_everything_has_not_seen_is_named() {
        let error = private_settings(SETTINGS, "", &["G".parse().unwrap()]).unwrap_err();
        assert!(error.to_string().contains("does not list G:"));
    }
}
