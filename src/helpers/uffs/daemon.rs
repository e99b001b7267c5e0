//! The UFFS daemon. Any bare word is a search and starts it, so only `--daemon status` is used to look at it.

use std::collections::BTreeSet;
use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::drive::Drive;
use super::program::ask;
use crate::model::text::last_lines;

/// They keep every drive hot for the length of a stage.
const IDLE_TIMES: [(&str, &str); 2] =
    [("UFFS_HOT_TO_WARM_IDLE_SECS", "3600"), ("UFFS_WARM_TO_PARKED_IDLE_SECS", "7200")];
const PRIMING_QUERIES: usize = 3;
const STOPPING: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Daemon {
    /// The path of uffs.exe
    uffs: PathBuf,
}

/// What is put back. It leaves out what changes by itself: the process id, the uptime and each drive's tier.
#[derive(Debug, PartialEq)]
pub enum State {
    Stopped,
    Running(BTreeSet<Drive>),
    /// With the daemon's own words for it.
    NotReady(String),
}

impl State {
    fn from_status(text: &str) -> Result<Self> {
        let lines = || text.lines().map(str::trim);
        if lines().any(|line| line.starts_with("Daemon is not running")) {
            return Ok(Self::Stopped);
        }
        let drive = |line: &str| line.strip_prefix('[')?.split_once(']')?.1.split_whitespace().next()?.parse().ok();
        match lines().find_map(|line| line.strip_prefix("Status:")).map(str::trim) {
            Some("Ready") => Ok(Self::Running(lines().filter_map(drive).collect())),
            Some(status) => Ok(Self::NotReady(status.to_owned())),
            None => bail!(
                "`uffs --daemon status` gave no status, only `{}`. Pass --bin with a uffs.exe like 0.5.120.",
                last_lines(text, 1)
            ),
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Stopped => write!(formatter, "stopped"),
            Self::Running(drives) => {
                write!(formatter, "running")?;
                drives.iter().try_for_each(|drive| write!(formatter, " {drive}:"))
            }
            Self::NotReady(status) => write!(formatter, "not ready: {status}"),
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
                words.map(str::parse).collect::<Result<_, String>>().map(Self::Running).map_err(|why| anyhow!(why))
            }
            _ => bail!("the daemon's drives are not known, as it was `{text}`. Start it with `uffs --daemon start`."),
        }
    }
}

impl Daemon {
    fn command<const COUNT: usize>(&self, arguments: [&str; COUNT]) -> Command {
        let mut command = Command::new(&self.uffs);
        command.args(arguments);
        command
    }

    pub fn state(&self) -> Result<State> {
        State::from_status(&ask(&mut self.command(["--daemon", "status"]))?.success()?)
    }

    /// The first state that is wanted, or the last one seen when the time is up.
    fn await_state(&self, limit: Duration, is_wanted: impl Fn(&State) -> bool) -> Result<State> {
        let start = Instant::now();
        loop {
            let state = self.state()?;
            if is_wanted(&state) || start.elapsed() > limit {
                return Ok(state);
            }
            std::thread::sleep(PAUSE);
        }
    }

    pub fn await_settled(&self, limit: Duration) -> Result<()> {
        match self.await_state(limit, |state| !matches!(state, State::NotReady(_)))? {
            state @ State::NotReady(_) => bail!(
                "after {} the UFFS daemon is {state}. Wait for it, or end it with `uffs --daemon kill`.",
                humantime::format_duration(limit)
            ),
            _ => Ok(()),
        }
    }

    pub fn stop(&self) -> Result<()> {
        // A daemon too sick to give its status must still be ended.
        let is_stopped =
            |limit| matches!(self.await_state(limit, |state| *state == State::Stopped), Ok(State::Stopped));
        if is_stopped(Duration::ZERO) {
            return Ok(());
        }
        for verb in ["stop", "kill"] {
            let accepted = ask(&mut self.command(["--daemon", verb]))?.status.success();
            if is_stopped(if accepted { STOPPING } else { Duration::ZERO }) {
                return Ok(());
            }
        }
        bail!("the UFFS daemon will not stop. Run `uffs --daemon kill` from an elevated shell.")
    }

    fn start(&self, drives: &BTreeSet<Drive>, variables: &[(&str, &str)], limit: Duration) -> Result<()> {
        let mut command = self.command(["--daemon", "start"]);
        command.args(drives.iter().flat_map(|drive| ["--drive".to_owned(), drive.to_string()]));
        ask(command.envs(variables.iter().copied()))?.success()?;
        match self.await_state(limit, |state| matches!(state, State::Running(_)))? {
            State::Running(loaded) => drives.difference(&loaded).next().map_or(Ok(()), |drive| {
                bail!("the UFFS daemon did not load {drive}:. Use an elevated shell, and only NTFS drives.")
            }),
            state => bail!(
                "the UFFS daemon never got ready: after {} it is {state}. \
                 Use an elevated shell, or allow it longer with --set ready_timeout=10m.",
                humantime::format_duration(limit)
            ),
        }
    }

    pub fn restart_hot(&self, drives: &[Drive], limit: Duration) -> Result<()> {
        self.stop()?;
        self.start(&drives.iter().copied().collect(), &IDLE_TIMES, limit)?;
        for drive in drives.iter().flat_map(|drive| [drive; PRIMING_QUERIES]) {
            ask(&mut self.command(["*", "--drive", &drive.to_string(), "--no-output"]))?.success()?;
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
        ensure!(folder.is_absolute(), "`{}` is not a full path. Set LOCALAPPDATA.", folder.display());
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
        let status = "Daemon PID:    4242\r\nUptime:        5m\r\nStatus:        Ready\r\n  [Parked] E: — bloom only\r\n  \
                      [Warm]   C: —  3,409,074 records (live) — 1 GB\r\n  [Cold]   D: —\r\n";
        let state = State::from_status(status).unwrap();
        assert_eq!(state.to_string(), "running C: D: E:");
        assert_eq!(state.to_string().parse::<State>().unwrap(), state);
    }

    #[test]
    fn a_daemon_that_is_loading_is_neither_stopped_nor_running() {
        let state = State::from_status("Status:        Loading (1/2 drives)\n  [Warm]   C: — 1 records").unwrap();
        assert_eq!(state, State::NotReady("Loading (1/2 drives)".to_owned()));
        assert!(state.to_string().parse::<State>().is_err());
    }

    #[test]
    fn an_unknown_answer_is_not_taken_for_a_stopped_daemon() {
        assert_eq!(State::from_status("Daemon is not running.\n").unwrap(), State::Stopped);
        assert!(State::from_status("").is_err());
    }
}
