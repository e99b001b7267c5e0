//! uffs.exe, as its sources from 0.5.120 to 0.6.47 have it. A test names the version in the file `version`.

mod daemon;
mod gateway;
mod search;

use std::process::ExitCode;

use anyhow::{Result, bail};

use crate::world;

type Version = [u32; 3];

const NEWEST: &str = "0.6.47";
/// Before this, `--daemon` and `--mcp` were searches.
const DASHED_COMMANDS: Version = [0, 6, 4];
/// It brought `--json`, a new status text and a longer `--version`.
const JSON_STATUS: Version = [0, 6, 24];

fn version_text() -> String {
    std::fs::read_to_string(world::file("version")).unwrap_or_else(|_| NEWEST.to_owned())
}

fn version() -> Version {
    Vec::from_iter(version_text().split('.').map(|part| part.parse().unwrap()))
        .try_into()
        .unwrap()
}

fn dispatch(arguments: &[&str]) -> Result<()> {
    match arguments {
        ["--version"] if version() >= JSON_STATUS => {
            println!("uffs.exe {} (0a1b2c3)", version_text())
        }
        ["--version"] => println!("uffs {}", version_text()),
        ["--stand-in-daemon", drives @ ..] => daemon::serve(drives)?,
        ["--stand-in-gateway", transport] => gateway::serve(transport)?,
        ["--daemon", request @ ..] if version() >= DASHED_COMMANDS => daemon::manage(request)?,
        ["--mcp", request @ ..] if version() >= DASHED_COMMANDS => gateway::manage(request)?,
        [pattern, flags @ ..] => search::run(pattern, flags)?,
        [] => bail!("no arguments"),
    }
    Ok(())
}

pub fn run(arguments: &[&str]) -> Result<ExitCode> {
    let Err(error) = dispatch(arguments) else {
        return Ok(ExitCode::SUCCESS);
    };
    eprintln!("Error: {error:#}");
    Ok(ExitCode::FAILURE)
}
