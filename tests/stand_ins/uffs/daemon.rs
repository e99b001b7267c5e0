//! The daemon: its process, its cache files, and `uffs --daemon`.

use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::{JSON_STATUS, version};
use crate::world::{self, Server};

const IDLE_TIMES: [&str; 2] = [
    "UFFS_HOT_TO_WARM_IDLE_SECS",
    "UFFS_WARM_TO_PARKED_IDLE_SECS",
];
/// With the fault `slow-load`, the daemon is ready once it has been asked this often.
const SLOW_LOAD_LOOKS: usize = 3;

fn server() -> Server {
    Server("daemon".to_owned())
}

/// `None` if it does not run.
pub fn drives() -> Option<Vec<String>> {
    Some(
        server()
            .state()?
            .lines()
            .next()?
            .split(',')
            .map(str::to_owned)
            .collect(),
    )
}

/// The daemon's process. Its state is a line of drives and a line of idle times.
pub fn serve(drives: &[&str]) -> Result<()> {
    let cache = world::local_data().join("uffs").join("cache");
    std::fs::create_dir_all(&cache)?;
    for drive in drives {
        let found = cache.join(format!("{drive}_index.uffs")).exists();
        world::log(&format!(
            "daemon loads {drive} from {}",
            if found { "the cache" } else { "the MFT" }
        ));
        for kind in ["index", "compact"] {
            std::fs::write(
                cache.join(format!("{drive}_{kind}.uffs")),
                format!("{:?}", SystemTime::now()),
            )?;
        }
    }
    let idle_times = IDLE_TIMES
        .map(|name| std::env::var(name).unwrap_or_default())
        .join(" ");
    world::log(&format!("daemon idles {idle_times}"));
    server().serve(&format!("{}\n{idle_times}", drives.join(",")))
}

/// Starts it unless it runs. Given no drives, it loads them all.
pub fn ensure_running(wanted: &[&str]) -> Result<()> {
    if drives().is_none() {
        let drives = world::drives().filter(|drive| wanted.is_empty() || wanted.contains(drive));
        server().start(&Vec::from_iter(
            std::iter::once("--stand-in-daemon").chain(drives),
        ))?;
    }
    // The real one says so after two minutes, and the daemon goes on loading.
    ensure!(!is_loading(), "Daemon did not become ready in time");
    Ok(())
}

fn is_loading() -> bool {
    let calls = std::fs::read_to_string(world::file("calls.log")).unwrap_or_default();
    let since_start = calls.rsplit("daemon idles").next().unwrap_or_default();
    let is_slow = world::has_fault("slow-load")
        && since_start.matches("--daemon status").count() < SLOW_LOAD_LOOKS;
    is_slow || world::has_fault("never-ready")
}

fn phase() -> &'static str {
    if is_loading() {
        "loading"
    } else if world::has_fault("refreshing") {
        "refreshing"
    } else {
        "ready"
    }
}

fn source(drive: &str) -> String {
    if world::has_fault("capture") {
        format!(r"file:C:\captures\{drive}_mft.iocp")
    } else {
        "live".to_owned()
    }
}

/// The suite's idle times keep a drive from being parked.
fn is_parked() -> bool {
    world::has_fault("parked") && server().state().is_some_and(|state| state.ends_with("\n "))
}

fn with_commas(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", with_commas(number / 1000), number % 1000)
    }
}

fn print_old_text(drives: &[String]) -> Result<()> {
    let status = match phase() {
        "loading" => "Loading (0/1 drives)",
        "refreshing" => "Refreshing (C:)",
        _ => "Ready",
    };
    println!(
        "Daemon PID:    {}\nUptime:        {}s\nStatus:        {status}",
        std::process::id(),
        fastrand::u16(..)
    );
    println!("Drives:");
    for drive in drives {
        if is_parked() {
            println!("  [Parked] {drive}: — bloom + trie kept resident; body released");
        } else {
            let records = with_commas(world::records(drive)?);
            println!(
                "  [Warm]   {drive}: — {records:>10} records ({}) — 1 MB  [rec=1]",
                source(drive)
            );
        }
    }
    Ok(())
}

fn print_json(drives: &[String]) -> Result<()> {
    let describe = |drive: &String| {
        Ok(if is_parked() {
            json!({"letter": drive, "records": 0, "source": "parked", "tier": "parked"})
        } else {
            json!({"letter": drive, "records": world::records(drive)?, "source": source(drive), "tier": "warm"})
        })
    };
    let drives = drives
        .iter()
        .map(describe)
        .collect::<Result<Vec<Value>>>()?;
    let status = json!({"status": {"state": phase()}, "uptime_secs": fastrand::u16(..), "pid": std::process::id()});
    println!(
        "{:#}",
        json!({"running": true, "status": status, "drives": drives, "stats": null})
    );
    Ok(())
}

fn print_status(wants_json: bool) -> Result<()> {
    let loaded = drives().map(|drives| if is_loading() { Vec::new() } else { drives });
    match (loaded, version() >= JSON_STATUS, wants_json) {
        (None, false, _) => println!("Daemon is not running."),
        (None, true, false) => println!("○ Daemon  not running"),
        (None, true, true) => println!("{:#}", json!({"running": false})),
        (Some(drives), false, _) => print_old_text(&drives)?,
        (Some(drives), true, false) => {
            println!(
                "● running  PID {}\n  Drives: {} loaded",
                std::process::id(),
                drives.len()
            )
        }
        (Some(drives), true, true) => print_json(&drives)?,
    }
    Ok(())
}

pub fn manage(request: &[&str]) -> Result<()> {
    match request {
        ["status"] => print_status(false)?,
        ["status", "--json"] => print_status(true)?,
        ["stop"] if drives().is_none() => println!("Daemon is not running."),
        ["stop"] => {
            if !world::has_fault("deaf-daemon") {
                server().stop();
            }
            // The real daemon often goes before it has answered.
            bail!("Shutdown RPC failed: connection closed");
        }
        ["kill"] => server().stop(),
        ["start", ..] if drives().is_some() => println!("Daemon is already running."),
        ["start", flags @ ..] => {
            let wanted = flags.chunks(2).map(|pair| {
                if let ["--drive", drive] = pair {
                    Some(*drive)
                } else {
                    None
                }
            });
            ensure_running(
                &wanted
                    .collect::<Option<Vec<_>>>()
                    .context("unknown flags")?,
            )?;
        }
        _ => bail!("unknown request {request:?}"),
    }
    Ok(())
}
