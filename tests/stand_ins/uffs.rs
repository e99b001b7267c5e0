//! uffs.exe with its daemon and cache files, and the C++ uffs.com.

use std::process::{Command, ExitCode, Stdio};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};

use crate::world::{self, Server};

const IDLE_TIMES: [&str; 2] = ["UFFS_HOT_TO_WARM_IDLE_SECS", "UFFS_WARM_TO_PARKED_IDLE_SECS"];

fn daemon() -> Server {
    Server("daemon".to_owned())
}

fn with_commas(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", with_commas(number / 1000), number % 1000) }
}

/// The daemon's process. Its state is a line of drives, a line of idle times, and whether it ever gets ready.
fn serve(drives: &[&str]) -> Result<()> {
    let cache = world::local_data().join("uffs").join("cache");
    std::fs::create_dir_all(&cache)?;
    for drive in drives {
        let found = cache.join(format!("{drive}_index.uffs")).exists();
        world::log(&format!("daemon loads {drive} from {}", if found { "the cache" } else { "the MFT" }));
        for kind in ["index", "compact"] {
            std::fs::write(cache.join(format!("{drive}_{kind}.uffs")), format!("{:?}", SystemTime::now()))?;
        }
    }
    let idle_times = IDLE_TIMES.map(|name| std::env::var(name).unwrap_or_default()).join(" ");
    world::log(&format!("daemon idles {idle_times}"));
    let status = if world::has_fault("never-ready") { "Loading (0/1 drives)" } else { "Ready" };
    daemon().serve(&format!("{}\n{idle_times}\n{status}", drives.join(",")))
}

fn start(drives: &[&str]) -> Result<()> {
    drives.iter().try_for_each(|drive| world::records(drive).map(drop))?;
    let mut command = Command::new(std::env::current_exe()?);
    // It keeps this process's stdout and stderr, as a careless daemon would.
    let mut process = command.arg("--stand-in-daemon").args(drives).stdin(Stdio::null()).spawn()?;
    while daemon().state().is_none() {
        ensure!(process.try_wait()?.is_none(), "the daemon died");
        std::thread::sleep(world::PAUSE);
    }
    Ok(())
}

fn print_status() -> Result<()> {
    let Some(state) = daemon().state() else {
        println!("Daemon is not running.");
        return Ok(());
    };
    let [drives, _, status] = state.lines().collect::<Vec<_>>()[..] else { bail!("a broken state") };
    println!("Daemon PID:    {}\nUptime:        {}s\nStatus:        {status}", std::process::id(), fastrand::u16(..));
    for drive in drives.split(',').filter(|_| status == "Ready") {
        println!("  [Warm]   {drive}: — {:>10} records (live) — 1 MB", with_commas(world::records(drive)?));
    }
    Ok(())
}

fn search(pattern: &str, flags: &[&str]) -> Result<()> {
    let (drives, flags): (Vec<&str>, _) = match flags {
        ["--drive", drive, rest @ ..] => (vec![drive], rest),
        [list, rest @ ..] if list.starts_with("--drives=") => (list["--drives=".len()..].split(',').collect(), rest),
        _ => (vec!["C"], flags),
    };
    if daemon().state().is_none() {
        start(&drives)?;
    }
    let state = daemon().state().context("the daemon is gone")?;
    let loaded: Vec<&str> = state.lines().take(1).flat_map(|line| line.split(',')).collect();
    ensure!(drives.iter().all(|drive| loaded.contains(drive)), "the daemon does not hold {drives:?}");
    let names = world::regex(&pattern.strip_prefix('>').map_or_else(|| world::wildcards(pattern), str::to_owned))?;
    let rows = world::search(&drives, |name| names.is_match(name))?;
    match flags {
        [] => print!("{}", world::table("Path", &rows)),
        ["--no-output"] => {}
        ["--count"] => println!("# count 1\ncount\n{}", rows.len()),
        ["--columns", "Path", "--hide-system", "--hide-ads", out] if out.starts_with("--out=") => {
            // Everything has no full scan, so its instance is not up yet for that one.
            while world::has_fault("slow-search") && pattern != "*" {
                std::fs::write(world::file("searching"), "")?;
                std::thread::sleep(world::PAUSE);
            }
            std::fs::write(&out["--out=".len()..], world::table("Path", &rows))?;
        }
        _ => bail!("unknown flags {flags:?}"),
    }
    Ok(())
}

pub fn rust_tool(arguments: &[&str]) -> Result<ExitCode> {
    match arguments {
        ["--version"] => println!("uffs 0.5.120"),
        ["--daemon", "status"] => print_status()?,
        ["--daemon", "stop"] if world::has_fault("deaf-daemon") => bail!("the daemon does not answer"),
        ["--daemon", "stop" | "kill"] => daemon().stop(),
        ["--daemon", "start", flags @ ..] => {
            ensure!(flags.chunks(2).all(|pair| matches!(pair, ["--drive", _])), "unknown flags {flags:?}");
            ensure!(daemon().state().is_none(), "the daemon is running already");
            start(&flags.chunks(2).map(|pair| pair[1]).collect::<Vec<_>>())?;
        }
        ["--stand-in-daemon", drives @ ..] => serve(drives)?,
        [pattern, flags @ ..] if !pattern.starts_with('-') => search(pattern, flags)?,
        _ => bail!("unknown flags {arguments:?}"),
    }
    Ok(ExitCode::SUCCESS)
}

#[cfg(windows)]
fn stdout_is_a_pipe() -> bool {
    use std::os::windows::io::AsRawHandle;
    use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_PIPE, GetFileType};
    // SAFETY: the call only reads, and fails on a bad handle.
    unsafe { GetFileType(std::io::stdout().as_raw_handle()) == FILE_TYPE_PIPE }
}

#[cfg(not(windows))]
fn stdout_is_a_pipe() -> bool {
    std::fs::metadata("/dev/stdout").is_ok_and(|stdout| std::os::unix::fs::FileTypeExt::is_fifo(&stdout.file_type()))
}

pub fn cpp_tool(arguments: &[&str]) -> Result<ExitCode> {
    let (pattern, extensions, drives, out) = match *arguments {
        [pattern, drives, "--columns=path", out] => (pattern, None, drives, out),
        [pattern, extensions, drives, "--columns=path", out] => (pattern, Some(extensions), drives, out),
        _ => bail!("unknown flags {arguments:?}"),
    };
    let value =
        |flag: &str, name: &str| flag.strip_prefix(name).map(str::to_owned).context(format!("unknown flag {flag}"));
    let extensions = extensions.map(|flag| value(flag, "--ext=")).transpose()?;
    let has_extension = |name: &str| extensions.iter().all(|list| list.split(',').any(|end| name.ends_with(end)));
    let names = world::regex(&world::wildcards(pattern))?;
    // Like the real one, it misses some files.
    let matches = |name: &str| names.is_match(name) && has_extension(name) && name != "b.dll";
    let rows = world::search(&value(drives, "--drives=")?.split(',').collect::<Vec<_>>(), matches)?;
    std::fs::write(
        value(out, "--out=")?,
        if stdout_is_a_pipe() { String::new() } else { world::table("Path", &rows) },
    )?;
    Ok(ExitCode::SUCCESS)
}
