//! Everything.exe, which indexes what its ini says, and its client es.exe, as the source of 1.1.0.30 has it.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use crate::world::{self, Server};

fn instance(name: &str) -> Server {
    Server(format!("everything-{name}"))
}

fn serve(ini: &str, name: &str) -> Result<()> {
    let settings = std::fs::read_to_string(ini)?;
    let value = |key: &str| {
        settings
            .lines()
            .find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
            .context(format!("no {key}"))
    };
    let (volumes, includes) = (
        value("ntfs_volume_paths")?.split(','),
        value("ntfs_volume_includes")?,
    );
    ensure!(
        volumes.clone().count() == includes.split(',').count(),
        "the lists differ in length"
    );
    ensure!(
        value("ntfs_volume_monitors")? == includes,
        "an indexed volume is not monitored"
    );
    let takes_all = value("auto_include_fixed_volumes")? != "0";
    let included = volumes
        .zip(includes.split(','))
        .filter(|(_, flag)| *flag == "1" || takes_all);
    let drives = included
        .map(|(volume, _)| volume.trim_matches(['"', ':']))
        .collect::<Vec<_>>()
        .join(",");
    world::log(&format!("everything indexes {drives}"));
    // Like the real one, it writes to its database and to the ini that it was given.
    std::fs::write(
        Path::new(value("db_location")?).join("Everything.db"),
        &drives,
    )?;
    std::fs::write(ini, format!("{settings}window_x=1\r\n"))?;
    while world::has_fault("no-engine") {
        std::thread::sleep(world::PAUSE);
    }
    instance(name).serve(&drives)
}

pub fn engine(arguments: &[&str]) -> Result<ExitCode> {
    match arguments {
        ["-config", ini, "-instance", name, "-startup"] => serve(ini, name)?,
        ["-instance", name, "-exit"] => instance(name).stop(),
        _ => bail!("unknown flags {arguments:?}"),
    }
    Ok(ExitCode::SUCCESS)
}

fn export(drives: &[&str], query: &str, file: &str) -> Result<()> {
    let term = |term: &str| world::wildcards(&term.replace("ext:", "*."));
    let names = world::regex(&query.split('|').map(term).collect::<Vec<_>>().join("|"))?;
    let mut rows = world::search(drives, |name| {
        names.is_match(name) && !name.starts_with('$')
    })?;
    if world::has_fault("stale-index") {
        rows.extend((0..4).map(|number| format!(r"C:\deleted\{number}")));
    }
    if world::has_fault("wrong-rows") {
        rows.iter_mut()
            .take(2)
            .for_each(|row| *row = r"C:\files\other".to_owned());
    }
    let table = rows.iter().fold("Filename\r\n".to_owned(), |table, row| {
        format!("{table}\"{row}\"\r\n")
    });
    Ok(std::fs::write(file, table)?)
}

pub fn client(arguments: &[&str]) -> Result<ExitCode> {
    let (name, request) = match arguments {
        ["-version"] => {
            println!("1.1.0.30");
            return Ok(ExitCode::SUCCESS);
        }
        ["-instance", name, request @ ..] => (*name, request),
        request => ("", request),
    };
    let has_crashed = request.contains(&"-export-csv") && world::has_fault("engine-crashes");
    let Some(state) = instance(name).state().filter(|_| !has_crashed) else {
        eprintln!(
            "Error 8: Everything IPC window not found. Please make sure Everything is running."
        );
        return Ok(ExitCode::from(8));
    };
    let indexed = |place: &str| {
        state
            .split(',')
            .filter(|drive| place.starts_with(drive))
            .collect::<Vec<_>>()
    };
    match request {
        ["-get-everything-version"] => println!("1.4.1.1032"),
        [place, "-get-result-count"] => {
            println!(
                "{}",
                indexed(place)
                    .first()
                    .map_or(Ok(0), |drive| world::records(drive))?
            )
        }
        [place, query, "-export-csv", file] if place.ends_with(r":\") => {
            export(&indexed(place), query, file)?
        }
        [query, "-export-csv", file] => export(&state.split(',').collect::<Vec<_>>(), query, file)?,
        _ => bail!("unknown flags {request:?}"),
    }
    Ok(ExitCode::SUCCESS)
}
