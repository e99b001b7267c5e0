//! A private instance of Everything: its settings, made from the operator's, and whether it
//! answers.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::drive::Drive;
use super::program::{Answer, ask, decode};

const SECTION: &str = "[Everything]";
const VOLUMES: &str = "ntfs_volume_paths";
/// These settings keep the instance from indexing anything else, which would turn up in a query of
/// all drives.
const NOTHING_ELSE: [(&str, &str); 7] = [
    ("auto_include_fixed_volumes", "0"),
    ("auto_include_removable_volumes", "0"),
    ("auto_include_fixed_refs_volumes", "0"),
    ("auto_include_removable_refs_volumes", "0"),
    ("refs_volume_includes", ""),
    ("folders", ""),
    ("filelists", ""),
];
/// The exit code of es.exe when no engine has the name.
const NOT_RUNNING: i32 = 8;

/// An instance is a named engine of Everything, with the es.exe that talks to it.
#[derive(clap::Args)]
pub struct Instance {
    /// The path of es.exe
    es: PathBuf,
    name: String,
}

impl Instance {
    /// Runs es.exe against the instance. Returns `None` if no engine has the name.
    fn ask(&self, arguments: &[&str]) -> Result<Option<Answer>> {
        let mut command = Command::new(&self.es);
        command.args(["-instance", &self.name]).args(arguments);
        let answer = ask(&mut command)?;
        if answer.status.code() == Some(NOT_RUNNING) || answer.stderr.contains("Error 8") {
            return Ok(None);
        }
        Ok(Some(answer))
    }

    /// Fails if an engine with the instance's name is running.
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

    /// Fails unless the instance is running and finds something on the drive.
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
    Ok(decode(&bytes))
}

/// Returns the drive at each position of the volume list. A volume that is mounted in a folder has
/// none.
fn volumes(settings: &str) -> Vec<Option<Drive>> {
    let list = settings
        .lines()
        .find_map(|line| line.strip_prefix(VOLUMES)?.strip_prefix('='))
        .unwrap_or_default();
    let volumes = split_list(list).into_iter();
    volumes
        .map(|volume| volume.trim().trim_matches('"').parse().ok())
        .collect()
}

/// Splits a list at each comma that is not between quotes.
fn split_list(list: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut is_quoted = false;
    for (position, character) in list.char_indices() {
        if character == '"' {
            is_quoted = !is_quoted;
        } else if character == ',' && !is_quoted {
            items.push(&list[start..position]);
            start = position + 1;
        }
    }
    items.push(&list[start..]);
    items
}

fn check_listed(settings: &str, drive: Drive) -> Result<()> {
    if !volumes(settings).contains(&Some(drive)) {
        bail!(
            "Everything.ini does not list {drive}:. Start Everything with the drive attached, then exit it."
        );
    }
    Ok(())
}

/// Fails unless the settings in this file list the drive.
pub fn check_ini(ini: &Path, drive: Drive) -> Result<()> {
    check_listed(&read_ini(ini)?, drive)
}

/// Returns a `1` or a `0` for each position of the volume list: whether it is one of these drives.
fn volume_flags(settings: &str, drives: &[Drive]) -> String {
    let mut flags = Vec::new();
    for volume in volumes(settings) {
        let is_chosen = volume.is_some_and(|drive| drives.contains(&drive));
        flags.push(if is_chosen { "1" } else { "0" });
    }
    flags.join(",")
}

/// Turns the operator's settings into those of an instance that indexes only these drives.
fn private_settings(settings: &str, database: &str, drives: &[Drive]) -> Result<String> {
    for drive in drives {
        check_listed(settings, *drive)?;
    }
    let flags = volume_flags(settings, drives);
    let mut changes = vec![
        ("ntfs_volume_includes", flags.as_str()),
        ("ntfs_volume_monitors", flags.as_str()),
        ("db_location", database),
    ];
    changes.extend(NOTHING_ELSE);
    with_changes(settings, &changes)
}

/// Sets these keys at the top of Everything's section, and drops their old lines.
fn with_changes(settings: &str, changes: &[(&str, &str)]) -> Result<String> {
    let is_changed = |key: &str| changes.iter().any(|(changed, _)| *changed == key);
    let mut lines = Vec::new();
    for line in settings.lines() {
        let is_replaced = line.split_once('=').is_some_and(|(key, _)| is_changed(key));
        if !is_replaced {
            lines.push(line.to_owned());
        }
    }
    let Some(heading) = lines.iter().position(|line| line.trim() == SECTION) else {
        bail!("Everything.ini has no {SECTION} line. Let Everything write it.");
    };
    let top = heading + 1;
    let new_lines = changes.iter().map(|(key, value)| format!("{key}={value}"));
    lines.splice(top..top, new_lines);
    Ok(lines.join("\r\n") + "\r\n")
}

/// Writes the settings of a private instance into a folder, which will hold its database too.
pub fn write_ini(ini: &Path, folder: &Path, drives: &[Drive]) -> Result<()> {
    let original = read_ini(ini)?;
    let settings = private_settings(&original, &folder.to_string_lossy(), drives)?;
    let cannot_write = || format!("cannot write to {}", folder.display());
    std::fs::create_dir_all(folder).with_context(cannot_write)?;
    std::fs::write(folder.join("Everything.ini"), settings).with_context(cannot_write)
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
