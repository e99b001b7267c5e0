//! The UFFS daemon: stopped, started and put back. Its status is believed, and not the exit codes.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;
use std::str::FromStr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::client::Client;
use super::drive::Drive;
use super::program::{STOPPING, ask, poll};
use super::status::Status;

/// These variables keep every drive hot for the length of a stage.
const IDLE_TIMES: [(&str, &str); 2] = [
    ("UFFS_HOT_TO_WARM_IDLE_SECS", "3600"),
    ("UFFS_WARM_TO_PARKED_IDLE_SECS", "7200"),
];
const PRIMING_QUERIES: usize = 3;

/// The daemon is UFFS's server, which holds the index of each drive in memory.
pub struct Daemon<'a> {
    client: &'a Client,
}

/// The daemon's state is what a restore puts back. It leaves out what changes by itself: the
/// process id, the uptime and each drive's tier.
#[derive(Debug, PartialEq, derive_more::Display)]
pub enum State {
    #[display("stopped")]
    Stopped,
    #[display("running{}", spell_drives(_0))]
    Running(BTreeSet<Drive>),
    /// The daemon runs, and gives these words for why it is not ready.
    #[display("not ready: {_0}")]
    NotReady(String),
}

/// Spells each drive after a space, as in ` C: D:`.
fn spell_drives(drives: &BTreeSet<Drive>) -> String {
    drives.iter().map(|drive| format!(" {drive}:")).collect()
}

impl From<Status> for State {
    fn from(status: Status) -> Self {
        match status {
            Status::Stopped => Self::Stopped,
            Status::Ready(drives) => Self::Running(drives.into_keys().collect()),
            Status::NotReady(phase) => Self::NotReady(phase),
        }
    }
}

impl FromStr for State {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut words = text.split_whitespace();
        match words.next() {
            Some("stopped") => Ok(Self::Stopped),
            Some("running") => {
                let drives = words.map(str::parse).collect::<Result<_, _>>()?;
                Ok(Self::Running(drives))
            }
            _ => bail!(
                "the daemon's drives are not known, as it was `{text}`. Start it with `uffs --daemon start`."
            ),
        }
    }
}

impl<'a> Daemon<'a> {
    pub fn of(client: &'a Client) -> Self {
        Self { client }
    }
    pub fn status(&self) -> Result<Status> {
        let answer = self.client.ask(&["--daemon", "status", "--json"])?;
        Status::parse(&answer.success()?)
    }

    /// Returns how many records of a drive the daemon holds in memory.
    pub fn records(&self, drive: Drive) -> Result<u64> {
        let Status::Ready(drives) = self.status()? else {
            bail!("the UFFS daemon is not ready")
        };
        drives
            .get(&drive)
            .and_then(|index| index.records)
            .with_context(|| format!("{drive}: is not in memory"))
    }

    /// Returns the status once the daemon has stopped loading, or when the time is up.
    fn await_loaded(&self, limit: Duration) -> Result<Status> {
        poll(
            limit,
            || self.status(),
            |status| !matches!(status, Status::NotReady(_)),
        )
    }

    /// Fails unless the operator's daemon could be started again as it is.
    pub fn check_restorable(&self, limit: Duration) -> Result<()> {
        match self.await_loaded(limit)? {
            Status::Stopped => Ok(()),
            Status::NotReady(phase) => bail!(
                "after {} the UFFS daemon is not ready: {phase}. Wait for it, or end it with `uffs --daemon kill`.",
                humantime::format_duration(limit)
            ),
            Status::Ready(drives) => {
                for (drive, index) in drives {
                    ensure!(
                        !index.is_capture,
                        "the UFFS daemon holds {drive}: from a saved MFT, and only live drives can be given back to it. \
                         Stop it with `uffs --daemon stop`."
                    );
                }
                Ok(())
            }
        }
    }

    /// A daemon too sick to give its status has not stopped.
    fn stops_within(&self, limit: Duration) -> bool {
        let last_status = poll(limit, || self.status(), |status| *status == Status::Stopped);
        matches!(last_status, Ok(Status::Stopped))
    }

    /// Stops the daemon if it runs, and kills it if it will not stop.
    pub fn stop(&self) -> Result<()> {
        if self.stops_within(Duration::ZERO) {
            return Ok(());
        }
        let answer = self.client.ask(&["--daemon", "stop"])?;
        if answer.status.success() && self.stops_within(STOPPING) {
            return Ok(());
        }
        // Even if it has gone: UFFS's watchdog takes a stop that reported a failure for a crash,
        // and starts it again.
        self.client.ask(&["--daemon", "kill"])?;
        let has_stopped = self.stops_within(STOPPING);
        ensure!(
            has_stopped,
            "the UFFS daemon will not stop. Run `uffs --daemon kill` from an elevated shell."
        );
        Ok(())
    }

    /// Starts the daemon on these drives, and waits until it is ready. Given no drives, the daemon
    /// loads them all.
    pub fn start(
        &self,
        drives: &BTreeSet<Drive>,
        variables: &[(&str, &str)],
        limit: Duration,
    ) -> Result<()> {
        let mut command = self.client.command(&["--daemon", "start"]);
        for drive in drives {
            command.arg("--drive").arg(drive.to_string());
        }
        command.envs(variables.iter().copied());
        let start = Instant::now();
        // The command fails after two minutes, while the daemon goes on loading.
        let answer = ask(&mut command)?;
        let time_left = limit.saturating_sub(start.elapsed());
        match self.await_loaded(time_left)? {
            Status::Ready(loaded) => {
                for drive in drives {
                    ensure!(
                        loaded.contains_key(drive),
                        "the UFFS daemon did not load {drive}:. Use an elevated shell, and only NTFS drives."
                    );
                }
                Ok(())
            }
            Status::NotReady(phase) => bail!(
                "the UFFS daemon never got ready: after {} its status is {phase}. \
                 Use an elevated shell, or allow it longer with --set ready_timeout=10m.",
                humantime::format_duration(limit)
            ),
            Status::Stopped => {
                answer.success()?;
                bail!(
                    "the UFFS daemon ended as soon as it had started. Use an elevated shell, and only NTFS drives."
                )
            }
        }
    }

    /// Restarts the daemon on these drives, and primes each with a few queries.
    pub fn restart_hot(&self, drives: &[Drive], limit: Duration) -> Result<()> {
        self.stop()?;
        let distinct_drives = drives.iter().copied().collect();
        self.start(&distinct_drives, &IDLE_TIMES, limit)?;
        for drive in drives {
            let letter = drive.to_string();
            let query = ["*", "--drive", &letter, "--no-output"];
            for _ in 0..PRIMING_QUERIES {
                self.client.ask(&query)?.success()?;
            }
        }
        Ok(())
    }

    /// Brings the daemon to a state that it was in before.
    pub fn restore(&self, state: &State, limit: Duration) -> Result<()> {
        self.stop()?;
        match state {
            State::Running(drives) => self.start(drives, &[], limit),
            State::Stopped | State::NotReady(_) => Ok(()),
        }
    }

    /// Stops the daemon, and removes a drive's files from the cache in this folder.
    pub fn purge_cache(&self, folder: &Path, drive: Drive) -> Result<()> {
        ensure!(
            folder.is_absolute(),
            "`{}` is not a full path. Set LOCALAPPDATA.",
            folder.display()
        );
        // A daemon may write its cache as it stops.
        self.stop()?;
        for kind in ["index", "compact"] {
            let file = folder.join(format!("{drive}_{kind}.uffs"));
            match std::fs::remove_file(&file) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                result => result.with_context(|| format!("cannot remove {}", file.display()))?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_state_holds_every_drive_and_nothing_volatile() {
        let status = "Uptime: 5m\nStatus: Ready\n  [Parked] E: — bloom only\n  [Warm]   C: —  3 records (live)\n";
        let state = State::from(Status::parse(status).unwrap());
        assert_eq!(state.to_string(), "running C: E:");
        assert_eq!(state.to_string().parse::<State>().unwrap(), state);
    }

    #[test]
    fn a_daemon_that_was_loading_cannot_be_put_back() {
        assert!(
            State::NotReady("loading".to_owned())
                .to_string()
                .parse::<State>()
                .is_err()
        );
    }
}
