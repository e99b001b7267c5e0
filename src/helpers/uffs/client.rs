//! Runs uffs.exe, once its version is known to be new enough.
//!
//! What uffs.exe does not know as a command it takes for a query, and a query starts the daemon.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::program::{Answer, ask};
use crate::model::last_lines;

#[derive(PartialEq, PartialOrd, derive_more::Display)]
#[display("{major}.{minor}.{patch}")]
struct Version {
    major: u32,
    minor: u32,
    patch: u32,
}

/// The first version that knows `--daemon` and `--mcp`.
const OLDEST: Version = Version {
    major: 0,
    minor: 6,
    patch: 4,
};

/// This argument names a uffs.exe whose version has not been checked.
#[derive(clap::Args)]
pub struct Binary {
    /// The path of uffs.exe
    uffs: PathBuf,
}

/// A client is a uffs.exe that is new enough to be asked anything.
pub struct Client(PathBuf);

impl Binary {
    /// Returns a client for this uffs.exe, and fails if it is too old.
    pub fn check_version(self) -> Result<Client> {
        let answer = ask(Command::new(&self.uffs).arg("--version"))?;
        check_version(&answer.success()?)?;
        Ok(Client(self.uffs))
    }
}

impl Client {
    /// Prepares uffs.exe with these arguments, for a caller that has more to add.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.0);
        command.args(arguments);
        command
    }

    /// Runs uffs.exe with these arguments.
    pub fn ask(&self, arguments: &[&str]) -> Result<Answer> {
        ask(&mut self.command(arguments))
    }
}

/// Reads the version in `uffs 0.6.18`, or in `uffs.exe 0.6.47 (0a1b2c3)`.
fn parse_version(text: &str) -> Option<Version> {
    let word = text.split_whitespace().nth(1)?;
    let release = word.split(['-', '+']).next()?;
    let numbers: Vec<&str> = release.split('.').collect();
    let [major, minor, patch] = numbers[..] else {
        return None;
    };
    Some(Version {
        major: major.parse().ok()?,
        minor: minor.parse().ok()?,
        patch: patch.parse().ok()?,
    })
}

fn check_version(text: &str) -> Result<()> {
    let version = parse_version(text).with_context(|| {
        format!(
            "`uffs --version` gave no version, only `{}`. Pass --bin with UFFS's uffs.exe.",
            last_lines(text, 1)
        )
    })?;
    let advice = "Update it, or pass --bin with a newer uffs.exe.";

    ensure!(
        version >= OLDEST,
        "UFFS {version} is too old: the suite needs {OLDEST} or later. {advice}"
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
