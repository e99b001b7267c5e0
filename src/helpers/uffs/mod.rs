//! What the `uffs` suite needs beyond single commands: the UFFS daemon, and a private instance of Everything.

mod daemon;
mod drive;
mod everything;
mod program;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use self::daemon::Daemon;
use self::drive::Drive;
use self::everything::Instance;
use crate::model::units::parse_duration;

#[derive(clap::Subcommand)]
pub enum Uffs {
    /// Fail unless this names a whole drive
    CheckDrive { drive: String },
    /// Print whether the daemon runs, and on which drives
    DaemonState(Daemon),
    /// Wait until the daemon is ready, if it runs
    AwaitDaemon(Waiting),
    /// Restart the daemon on these drives, and prime it
    StartDaemon {
        #[command(flatten)]
        waiting: Waiting,
        #[arg(required = true)]
        drives: Vec<Drive>,
    },
    /// Stop the daemon, if it runs
    StopDaemon(Daemon),
    /// Bring the daemon to a state that `daemon-state` printed
    RestoreDaemon {
        #[command(flatten)]
        waiting: Waiting,
        state: String,
    },
    /// Stop the daemon, and remove a drive's cache files
    PurgeCache {
        #[command(flatten)]
        daemon: Daemon,
        folder: PathBuf,
        drive: Drive,
    },
    /// Fail unless Everything's settings list this drive
    CheckIni { ini: PathBuf, drive: String },
    /// Copy Everything's settings into a folder, for an instance that indexes only these drives
    WriteIni { ini: PathBuf, folder: PathBuf, drives: Vec<Drive> },
    /// Fail if an instance of Everything has this name
    CheckInstanceIsFree(Instance),
    /// Fail unless the instance has indexed these drives
    CheckIndexed {
        #[command(flatten)]
        instance: Instance,
        drives: Vec<Drive>,
    },
}

#[derive(clap::Args)]
pub struct Waiting {
    #[command(flatten)]
    daemon: Daemon,
    /// How long the daemon may take to get ready
    #[arg(long, value_parser = parse_duration)]
    timeout: Duration,
}

pub fn run(helper: Uffs) -> Result<()> {
    // Parsed here and not by clap, so that the reason is the last line of stderr, which the matrix shows.
    let parsed = |drive: &str| drive.parse::<Drive>().map_err(anyhow::Error::msg);
    match helper {
        Uffs::CheckDrive { drive } => parsed(&drive).map(drop),
        Uffs::DaemonState(daemon) => Ok(writeln!(std::io::stdout(), "{}", daemon.state()?)?),
        Uffs::AwaitDaemon(Waiting { daemon, timeout }) => daemon.await_settled(timeout),
        Uffs::StartDaemon { waiting, drives } => waiting.daemon.restart_hot(&drives, waiting.timeout),
        Uffs::StopDaemon(daemon) => daemon.stop(),
        Uffs::RestoreDaemon { waiting, state } => waiting.daemon.restore(&state.parse()?, waiting.timeout),
        Uffs::PurgeCache { daemon, folder, drive } => daemon.purge_cache(&folder, drive),
        Uffs::CheckIni { ini, drive } => everything::check_ini(&ini, parsed(&drive)?),
        Uffs::WriteIni { ini, folder, drives } => everything::write_ini(&ini, &folder, &drives),
        Uffs::CheckInstanceIsFree(instance) => instance.check_is_free(),
        Uffs::CheckIndexed { instance, drives } => drives.iter().try_for_each(|drive| instance.check_indexed(*drive)),
    }
}
