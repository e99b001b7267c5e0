//! What the `uffs` suite needs beyond single commands: UFFS's daemon and gateway, and a private Everything.

mod client;
mod daemon;
mod drive;
mod everything;
mod gateway;
mod program;
mod rows;
mod status;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use self::client::Binary;
use self::daemon::Daemon;
use self::drive::Drive;
use self::everything::Instance;
use self::gateway::Gateway;
use super::print;
use crate::model::parse_duration;

#[derive(clap::Subcommand)]
pub enum Uffs {
    /// Fail unless this names a whole drive
    CheckDrive { drive: String },
    /// Print whether the daemon runs, and on which drives
    DaemonState(Binary),
    /// Wait until the daemon is ready, if it runs, and fail unless it could be put back
    AwaitDaemon(Waiting),
    /// Restart the daemon on these drives, and prime it
    StartDaemon {
        #[command(flatten)]
        waiting: Waiting,
        #[arg(required = true)]
        drives: Vec<Drive>,
    },
    /// Stop the daemon, if it runs
    StopDaemon(Binary),
    /// Bring the daemon to a state that `daemon-state` printed
    RestoreDaemon {
        #[command(flatten)]
        waiting: Waiting,
        state: String,
    },
    /// Stop the daemon, and remove a drive's cache files
    PurgeCache {
        #[command(flatten)]
        binary: Binary,
        folder: PathBuf,
        drive: Drive,
    },
    /// Fail unless Everything's settings list this drive
    CheckIni { ini: PathBuf, drive: String },
    /// Copy Everything's settings into a folder, for an instance that indexes only these drives
    WriteIni {
        ini: PathBuf,
        folder: PathBuf,
        drives: Vec<Drive>,
    },
    /// Fail if an instance of Everything has this name
    CheckInstanceIsFree(Instance),
    /// Fail unless the instance has indexed these drives
    CheckIndexed {
        #[command(flatten)]
        instance: Instance,
        drives: Vec<Drive>,
    },
    /// Print how many records the daemon holds of a drive
    Records {
        #[command(flatten)]
        binary: Binary,
        drive: Drive,
    },
    /// Print whether the MCP gateway runs, and where
    GatewayState(Binary),
    /// Stop the MCP gateway, if it runs
    StopGateway(Binary),
    /// Bring the MCP gateway to a state that `gateway-state` printed
    RestoreGateway {
        #[command(flatten)]
        waiting: Waiting,
        state: String,
    },
    /// Print how many rows of a search's file hold none of these texts
    CountBadRows {
        file: PathBuf,
        #[arg(required = true)]
        texts: Vec<String>,
    },
}

#[derive(clap::Args)]
pub struct Waiting {
    #[command(flatten)]
    binary: Binary,
    /// How long the daemon may take to get ready
    #[arg(long, value_parser = parse_duration)]
    timeout: Duration,
}

pub fn run(helper: Uffs) -> Result<()> {
    // Parsed here and not by clap, so that the reason is the last line of stderr, which the matrix shows.
    let parsed = |drive: &str| drive.parse::<Drive>().map_err(anyhow::Error::msg);
    match helper {
        Uffs::CheckDrive { drive } => parsed(&drive).map(drop),
        Uffs::DaemonState(binary) => print(daemon::State::from(
            Daemon(&binary.check_version()?).status()?,
        )),
        Uffs::AwaitDaemon(Waiting { binary, timeout }) => {
            Daemon(&binary.check_version()?).check_restorable(timeout)
        }
        Uffs::StartDaemon {
            waiting: Waiting { binary, timeout },
            drives,
        } => Daemon(&binary.check_version()?).restart_hot(&drives, timeout),
        Uffs::StopDaemon(binary) => Daemon(&binary.check_version()?).stop(),
        Uffs::RestoreDaemon {
            waiting: Waiting { binary, timeout },
            state,
        } => Daemon(&binary.check_version()?).restore(&state.parse()?, timeout),
        Uffs::PurgeCache {
            binary,
            folder,
            drive,
        } => Daemon(&binary.check_version()?).purge_cache(&folder, drive),
        Uffs::Records { binary, drive } => print(Daemon(&binary.check_version()?).records(drive)?),
        Uffs::GatewayState(binary) => print(Gateway(&binary.check_version()?).state()?),
        Uffs::StopGateway(binary) => Gateway(&binary.check_version()?).stop(),
        Uffs::RestoreGateway {
            waiting: Waiting { binary, timeout },
            state,
        } => Gateway(&binary.check_version()?).restore(&state.parse()?, timeout),
        Uffs::CountBadRows { file, texts } => print(rows::count_bad(&file, &texts)?),
        Uffs::CheckIni { ini, drive } => everything::check_ini(&ini, parsed(&drive)?),
        Uffs::WriteIni {
            ini,
            folder,
            drives,
        } => everything::write_ini(&ini, &folder, &drives),
        Uffs::CheckInstanceIsFree(instance) => instance.check_is_free(),
        Uffs::CheckIndexed { instance, drives } => drives
            .iter()
            .try_for_each(|drive| instance.check_indexed(*drive)),
    }
}
