//! What `uffs --daemon status --json` says. Before 0.6.24 it ignores `--json`, and prints text.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::drive::Drive;
use crate::model::last_lines;

/// The status is what the daemon says of itself.
#[derive(Debug, PartialEq)]
pub enum Status {
    Stopped,
    /// The daemon runs, and gives these words for why it is not ready.
    NotReady(String),
    Ready(BTreeMap<Drive, Index>),
}

/// An index is what the daemon holds of one drive.
#[derive(Debug, PartialEq)]
pub struct Index {
    /// A parked or cold drive has no count.
    pub records: Option<u64>,
    /// Whether the index was read from a saved MFT, and not from the volume.
    pub is_capture: bool,
}

const CAPTURE_PREFIX: &str = "file:";

#[derive(Deserialize)]
struct Reply {
    running: bool,
    status: Option<Process>,
    #[serde(default)]
    drives: Vec<DriveReply>,
}

#[derive(Deserialize)]
struct Process {
    status: Phase,
}

#[derive(Deserialize)]
struct Phase {
    state: String,
}

#[derive(Deserialize)]
struct DriveReply {
    letter: String,
    records: u64,
    source: String,
}

impl Status {
    /// Reads a status in either of its forms, JSON or text.
    pub fn parse(text: &str) -> Result<Self> {
        if text.trim_start().starts_with('{') {
            Self::from_json(text)
        } else {
            Self::from_text(text)
        }
    }

    /// Makes the status of a daemon that runs. One that is refreshing holds all its drives and
    /// answers queries, so it counts as ready.
    fn running(phase: &str, drives: BTreeMap<Drive, Index>) -> Self {
        let first_word = phase.split_whitespace().next().unwrap_or_default();
        match first_word.to_lowercase().as_str() {
            "ready" | "refreshing" => Self::Ready(drives),
            _ => Self::NotReady(phase.to_owned()),
        }
    }

    fn from_json(text: &str) -> Result<Self> {
        const UNKNOWN: &str = "`uffs --daemon status --json` has an unknown form. Pass --bin with UFFS 0.6.4 to 0.6.47";
        let reply: Reply = serde_json::from_str(text).context(UNKNOWN)?;
        if !reply.running {
            return Ok(Self::Stopped);
        }
        let mut drives = BTreeMap::new();
        for entry in reply.drives {
            let Ok(drive) = entry.letter.parse() else {
                bail!(UNKNOWN);
            };
            let index = Index {
                records: (entry.records > 0).then_some(entry.records),
                is_capture: entry.source.starts_with(CAPTURE_PREFIX),
            };
            drives.insert(drive, index);
        }
        let process = reply.status.context(UNKNOWN)?;
        Ok(Self::running(&process.status.state, drives))
    }

    fn from_text(text: &str) -> Result<Self> {
        let lines = || text.lines().map(str::trim);
        if lines().any(|line| line.starts_with("Daemon is not running")) {
            return Ok(Self::Stopped);
        }
        let Some(phase) = lines().find_map(|line| line.strip_prefix("Status:")) else {
            let said = last_lines(text, 1);
            bail!(
                "`uffs --daemon status` gave no status, only `{said}`. Pass --bin with UFFS 0.6.4 to 0.6.47."
            );
        };
        let drives = lines().filter_map(parse_drive_line).collect();
        Ok(Self::running(phase.trim(), drives))
    }
}

/// Reads a line such as `[Warm]   C: —  3,409,074 records (live) — ...`.
fn parse_drive_line(line: &str) -> Option<(Drive, Index)> {
    let (_tier, rest) = line.strip_prefix('[')?.split_once(']')?;
    let drive = rest.split_whitespace().next()?.parse().ok()?;
    let (up_to_count, source) = rest.split_once(" records (").unwrap_or_default();
    let count = up_to_count.split_whitespace().last().unwrap_or_default();
    let index = Index {
        records: count.replace(',', "").parse().ok(),
        is_capture: source.starts_with(CAPTURE_PREFIX),
    };
    Some((drive, index))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_and_the_json_say_the_same() {
        let text = "Daemon PID:    4242\r\nStatus:        Ready\r\nDrives:\r\n  [Parked] E: — body released\r\n  \
                    [Warm]   C: —  3,409,074 records (live) — 1 GB\r\n  [Hot]    G: — 7 records (file:g.iocp)\r\n";
        let json = r#"{"running": true, "status": {"status": {"state": "ready"}, "pid": 4242}, "drives": [
            {"letter": "E", "records": 0, "source": "parked", "tier": "parked"},
            {"letter": "C", "records": 3409074, "source": "live"},
            {"letter": "G", "records": 7, "source": "file:g.iocp"}]}"#;
        let drives = [
            ("C", Some(3_409_074), false),
            ("E", None, false),
            ("G", Some(7), true),
        ];
        let drives = drives.map(|(drive, records, is_capture)| {
            (
                drive.parse().unwrap(),
                Index {
                    records,
                    is_capture,
                },
            )
        });
        let expected = Status::Ready(drives.into());
        assert_eq!(Status::parse(text).unwrap(), expected);
        assert_eq!(Status::parse(json).unwrap(), expected);
    }

    #[test]
    fn a_daemon_that_is_loading_is_neither_stopped_nor_ready() {
        let status =
            Status::parse("Status:        Loading (1/2 drives)\n  [Warm]   C: — 1 records (live)")
                .unwrap();
        assert_eq!(status, Status::NotReady("Loading (1/2 drives)".to_owned()));
    }

    #[test]
    fn an_unknown_answer_is_not_taken_for_a_stopped_daemon() {
        for text in ["Daemon is not running.\n", "{\n  \"running\": false\n}\n"] {
            assert_eq!(Status::parse(text).unwrap(), Status::Stopped);
        }
        for text in ["", "{}", r#"{"running": true}"#, "● running  PID 1"] {
            assert!(Status::parse(text).is_err(), "{text}");
        }
    }
}
