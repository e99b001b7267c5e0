//! What the stand-ins share: the imaginary drives, the log of calls, and servers that are real processes.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use regex::{Regex, RegexBuilder};

const RECORDS: [(&str, u64); 5] = [
    ("C", 3_510_215),
    ("D", 7_066_038),
    ("E", 2_928_074),
    ("F", 2_221_343),
    ("G", 15_162),
];
/// None ends in `.dbt`, as on most real drives. NTFS's own files start with `$`.
const NAMES: &str = "$MFT $LogFile notepad.exe win.ini winmm.dll a.dll b.dll a.txt a.wav a.idrc config.cmake my.config";
pub const PAUSE: Duration = Duration::from_millis(40);

pub fn local_data() -> PathBuf {
    std::env::var_os("LOCALAPPDATA")
        .expect("LOCALAPPDATA is set")
        .into()
}

/// A file in the folder that the test made for the stand-ins.
pub fn file(name: &str) -> PathBuf {
    local_data().join("stand-in").join(name)
}

/// A test asks for a fault by making a file of that name.
pub fn has_fault(name: &str) -> bool {
    file(name).exists()
}

pub fn log(line: &str) {
    let mut log = File::options()
        .create(true)
        .append(true)
        .open(file("calls.log"))
        .unwrap();
    log.write_all(format!("{line}\n").as_bytes()).unwrap();
}

pub fn drives() -> impl Iterator<Item = &'static str> {
    RECORDS.iter().map(|(letter, _)| *letter)
}

pub fn records(drive: &str) -> Result<u64> {
    RECORDS
        .iter()
        .find(|(letter, _)| *letter == drive)
        .map(|found| found.1)
        .context(format!("no drive `{drive}`"))
}

pub fn regex(pattern: &str) -> Result<Regex> {
    Ok(RegexBuilder::new(pattern).case_insensitive(true).build()?)
}

/// Wildcards match a whole name, and text without any matches a part of one.
pub fn wildcards(pattern: &str) -> String {
    let escaped = regex::escape(pattern);
    if pattern.contains('*') {
        format!("^{}$", escaped.replace(r"\*", ".*"))
    } else {
        escaped
    }
}

/// The paths on these drives whose names match.
pub fn search(drives: &[&str], matches: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    drives
        .iter()
        .try_for_each(|drive| records(drive).map(drop))?;
    let names = || NAMES.split(' ').filter(|name| matches(name));
    Ok(drives
        .iter()
        .flat_map(|drive| names().map(move |name| format!(r"{drive}:\files\{name}")))
        .collect())
}

/// What both UFFS programs write: a header, a blank line, and the rows.
pub fn uffs_table(rows: &[String]) -> String {
    rows.iter().fold("\"Path\"\n\n".to_owned(), |table, row| {
        format!("{table}\"{row}\"\n")
    })
}

/// A process that holds `NAME.lock` for as long as it lives, and stays until `NAME.state` is removed.
pub struct Server(pub String);

impl Server {
    fn part(&self, extension: &str) -> PathBuf {
        file(&format!("{}.{extension}", self.0))
    }

    fn is_alive(&self) -> bool {
        File::open(self.part("lock")).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    pub fn state(&self) -> Option<String> {
        std::fs::read_to_string(self.part("state"))
            .ok()
            .filter(|_| self.is_alive())
    }

    /// Runs this program again with arguments that make it serve, and waits until it does.
    pub fn start(&self, arguments: &[&str]) -> Result<()> {
        // It keeps this process's stdout and stderr, as a careless daemon would.
        let mut process = Command::new(std::env::current_exe()?)
            .args(arguments)
            .stdin(Stdio::null())
            .spawn()?;
        while self.state().is_none() {
            ensure!(process.try_wait()?.is_none(), "the {} died", self.0);
            std::thread::sleep(PAUSE);
        }
        Ok(())
    }

    pub fn serve(&self, state: &str) -> Result<()> {
        std::fs::write(self.part("state"), state)?;
        let lock = File::create(self.part("lock"))?;
        lock.lock()?;
        while self.part("state").exists() {
            std::thread::sleep(PAUSE);
        }
        Ok(())
    }

    pub fn stop(&self) {
        while self.is_alive() {
            // A reader may have it open, or it may be gone already.
            let _ = std::fs::remove_file(self.part("state"));
            std::thread::sleep(PAUSE);
        }
    }
}
