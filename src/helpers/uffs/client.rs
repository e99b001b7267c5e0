//! uffs.exe. What it does not know as a command is a search, and a search starts the daemon.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::program::ask;
use crate::model::last_lines;

type Version = [u32; 3];

/// The first that knows `--daemon` and `--mcp`.
const OLDEST: Version = [0, 6, 4];

#[derive(clap::Args)]
pub struct Binary {
    /// The path of uffs.exe
    uffs: PathBuf,
}

/// A uffs.exe that is new enough to be asked anything.
pub struct Client(PathBuf);

impl Binary {
    pub fn check_version(self) -> Result<Client> {
        check_version(&ask(Command::new(&self.uffs).arg("--version"))?.success()?)?;
        Ok(Client(self.uffs))
    }
}

impl Client {
    pub fn command<const COUNT: usize>(&self, arguments: [&str; COUNT]) -> Command {
        let mut command = Command::new(&self.0);
        command.args(arguments);
        command
    }
}

/// From `uffs 0.6.18`, or `uffs.exe 0.6.47 (0a1b2c3)`.
fn parse_version(text: &str) -> Option<Version> {
    let numbers = text
        .split_whitespace()
        .nth(1)?
        .split(['-', '+'])
        .next()?
        .split('.');
    numbers
        .map(|number| number.parse().ok())
        .collect::<Option<Vec<u32>>>()?
        .try_into()
        .ok()
}

fn check_version(text: &str) -> Result<()> {
    let version = parse_version(text).with_context(|| {
        format!(
            "`uffs --version` gave no version, only `{}`. Pass --bin with UFFS's uffs.exe.",
            last_lines(text, 1)
        )
    })?;
    let advice = "Update it, or pass --bin with a newer uffs.exe.";
    let [found, oldest] =
        [version, OLDEST].map(|version| version.map(|number| number.to_string()).join("."));
    ensure!(
        version >= OLDEST,
        "UFFS {found} is too old: the suite needs {oldest} or later. {advice}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_as_numbers() {
        for text in [
            "uffs 0.6.4\n",
            "uffs 0.6.18",
            "uffs.exe 0.6.47 (0a1b2c3-dirty)\r\n",
            "uffs 1.0.0-rc.1",
        ] {
            assert!(check_version(text).is_ok(), "{text}");
        }
        for (text, words) in [
            ("uffs 0.5.120", "too old"),
            ("uffs 0.6.3", "too old"),
            ("a b", "no version"),
        ] {
            assert!(
                check_version(text).unwrap_err().to_string().contains(words),
                "{text}"
            );
        }
    }
}
