//! What the `uffs` suite needs beyond single commands: UFFS's daemon and gateway, and a private
//! Everything.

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

/// The steps that the `uffs` suite calls.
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

/// These arguments name uffs.exe for a step that may have to wait for the daemon.
#[derive(clap::Args)]
pub struct Waiting {
    #[command(flatten)]
    binary: Binary,
    /// How long the daemon may take to get ready
    #[arg(long, value_parser = parse_duration)]
    timeout: Duration,
}

/// Runs one step.
///
/// The steps that check a drive parse it here and not through clap, so that the reason for a
/// refusal is the last line of stderr, which the matrix shows.
pub fn run(helper: Uffs) -> Result<()> {
    match helper {
        Uffs::CheckDrive { drive } => {
            drive.parse::<Drive>()?;
            Ok(())
        }
        Uffs::DaemonState(binary) => {
            let client = binary.check_version()?;
            let status = Daemon::of(&client).status()?;
            print(daemon::State::from(status))
        }
        Uffs::AwaitDaemon(waiting) => {
            let client = waiting.binary.check_version()?;
            Daemon::of(&client).check_restorable(waiting.timeout)
        }
        Uffs::StartDaemon { waiting, drives } => {
            let client = waiting.binary.check_version()?;
            Daemon::of(&client).restart_hot(&drives, waiting.timeout)
        }
        Uffs::StopDaemon(binary) => {
            let client = binary.check_version()?;
            Daemon::of(&client).stop()
        }
        Uffs::RestoreDaemon { waiting, state } => {
            let client = waiting.binary.check_version()?;
            Daemon::of(&client).restore(&state.parse()?, waiting.timeout)
        }
        Uffs::PurgeCache {
            binary,
            folder,
            drive,
        } => {
            let client = binary.check_version()?;
            Daemon::of(&client).purge_cache(&folder, drive)
        }
        Uffs::Records { binary, drive } => {
            let client = binary.check_version()?;
            print(Daemon::of(&client).records(drive)?)
        }
        Uffs::GatewayState(binary) => {
            let client = binary.check_version()?;
            print(Gateway::of(&client).state()?)
        }
        Uffs::StopGateway(binary) => {
            let client = binary.check_version()?;
            Gateway::of(&client).stop()
        }
        Uffs::RestoreGateway { waiting, state } => {
            let client = waiting.binary.check_version()?;
            Gateway::of(&client).restore(&state.parse()?, waiting.timeout)
        }
        Uffs::CountBadRows { file, texts } => print(rows::count_bad(&file, &texts)?),
        Uffs::CheckIni { ini, drive } => everything::check_ini(&ini, drive.parse()?),
        Uffs::WriteIni {
            ini,
            folder,
            drives,
        } => everything::write_ini(&ini, &folder, &drives),
        Uffs::CheckInstanceIsFree(instance) => instance.check_is_free(),
        Uffs::CheckIndexed { instance, drives } => {
            for drive in drives {
                instance.check_indexed(drive)?;
            }
            Ok(())
        }
    }
}
