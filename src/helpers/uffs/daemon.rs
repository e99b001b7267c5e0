//! The UFFS daemon: stopped, started and put back. Its status is believed, and not the exit codes.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;
use std::str::FromStr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::client::Client;
use super::drive::Drive;
use super::program::{STOPPING, ask, poll};
use super::status::Status;

/// They keep every drive hot for the length of a stage.
const IDLE_TIMES: [(&str, &str); 2] = [
    ("UFFS_HOT_TO_WARM_IDLE_SECS", "3600"),
    ("UFFS_WARM_TO_PARKED_IDLE_SECS", "7200"),
];
const PRIMING_QUERIES: usize = 3;

pub struct Daemon<'a>(pub &'a Client);

/// What is put back. It leaves out what changes by itself: the process id, the uptime and each drive's tier.
#[derive(Debug, PartialEq, derive_more::Display)]
pub enum State {
    #[display("stopped")]
    Stopped,
    #[display("running{}", String::from_iter(_0.iter().map(|drive| format!(" {drive}:"))))]
    Running(BTreeSet<Drive>),
    /// With the daemon's own words for it.
    #[display("not ready: {_0}")]
    NotReady(String),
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
            Some("running") => words
                .map(str::parse)
                .collect::<Result<_, String>>()
                .map(Self::Running)
                .map_err(|why| anyhow!(why)),
            _ => bail!(
                "the daemon's drives are not known, as it was `{text}`. Start it with `uffs --daemon start`."
            ),
        }
    }
}

impl Daemon<'_> {
    pub fn status(&self) -> Result<Status> {
        Status::parse(&ask(&mut self.0.command(["--daemon", "status", "--json"]))?.success()?)
    }

    pub fn records(&self, drive: Drive) -> Result<u64> {
        let Status::Ready(drives) = self.status()? else {
            bail!("the UFFS daemon is not ready")
        };
        drives
            .get(&drive)
            .and_then(|index| index.records)
            .with_context(|| format!("{drive}: is not in memory"))
    }

    /// The status once it has stopped loading, or when the time is up.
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
            Status::Ready(drives) => match drives.iter().find(|(_, index)| index.is_capture) {
                Some((drive, _)) => bail!(
                    "the UFFS daemon holds {drive}: from a saved MFT, and only live drives can be given back to it. \
                     Stop it with `uffs --daemon stop`."
                ),
                None => Ok(()),
            },
        }
    }

    /// A daemon too sick to give its status has not stopped.
    fn stops_within(&self, limit: Duration) -> bool {
        matches!(
            poll(limit, || self.status(), |status| *status == Status::Stopped),
            Ok(Status::Stopped)
        )
    }

    pub fn stop(&self) -> Result<()> {
        if self.stops_within(Duration::ZERO) {
            return Ok(());
        }
        let was_accepted = ask(&mut self.0.command(["--daemon", "stop"]))?
            .status
            .success();
        if was_accepted && self.stops_within(STOPPING) {
            return Ok(());
        }
        // Even if it has gone: UFFS's watchdog takes a stop that reported a failure for a crash, and starts it again.
        ask(&mut self.0.command(["--daemon", "kill"]))?;
        let has_stopped = self.stops_within(STOPPING);
        ensure!(
            has_stopped,
            "the UFFS daemon will not stop. Run `uffs --daemon kill` from an elevated shell."
        );
        Ok(())
    }

    /// Given no drives, it loads them all.
    pub fn start(
        &self,
        drives: &BTreeSet<Drive>,
        variables: &[(&str, &str)],
        limit: Duration,
    ) -> Result<()> {
        let mut command = self.0.command(["--daemon", "start"]);
        command.args(
            drives
                .iter()
                .flat_map(|drive| ["--drive".to_owned(), drive.to_string()]),
        );
        let start = Instant::now();
        // The command fails after two minutes, while the daemon goes on loading.
        let answer = ask(command.envs(variables.iter().copied()))?;
        match self.await_loaded(limit.saturating_sub(start.elapsed()))? {
            Status::Ready(loaded) => {
                match drives.iter().find(|drive| !loaded.contains_key(drive)) {
                    Some(drive) => {
                        bail!(
                            "the UFFS daemon did not load {drive}:. Use an elevated shell, and only NTFS drives."
                        )
                    }
                    None => Ok(()),
                }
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

    pub fn restart_hot(&self, drives: &[Drive], limit: Duration) -> Result<()> {
        self.stop()?;
        self.start(&drives.iter().copied().collect(), &IDLE_TIMES, limit)?;
        for drive in drives.iter().flat_map(|drive| [drive; PRIMING_QUERIES]) {
            ask(&mut self
                .0
                .command(["*", "--drive", &drive.to_string(), "--no-output"]))?
            .success()?;
        }
        Ok(())
    }

    pub fn restore(&self, state: &State, limit: Duration) -> Result<()> {
        self.stop()?;
        match state {
            State::Running(drives) => self.start(drives, &[], limit),
            _ => Ok(()),
        }
    }

    pub fn purge_cache(&self, folder: &Path, drive: Drive) -> Result<()> {
        ensure!(
            folder.is_absolute(),
            "`{}` is not a full path. Set LOCALAPPDATA.",
            folder.display()
        );
        // A daemon may write its cache as it stops.
        self.stop()?;
        for file in ["index", "compact"].map(|kind| folder.join(format!("{drive}_{kind}.uffs"))) {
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
