//! Small programs that the runner's tests need, and that Windows does not come with.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Result, bail};

use crate::world::PAUSE;

/// Locks a file while it lives, so that a test can tell. It ends when the test removes `FILE.held`.
fn hold(file: &str) -> Result<()> {
    let (lock, held) = (File::create(file)?, format!("{file}.held"));
    lock.lock()?;
    std::fs::write(&held, "")?;
    while Path::new(&held).exists() {
        std::thread::sleep(PAUSE);
    }
    Ok(())
}

/// Starts a child that holds a file, and this process's pipes too.
fn leave(file: &str) -> Result<std::process::Child> {
    // It may be there from the round before.
    let _ = std::fs::remove_file(format!("{file}.held"));
    let child = Command::new(std::env::current_exe()?)
        .args(["hold", file])
        .spawn()?;
    while !Path::new(&format!("{file}.held")).exists() {
        std::thread::sleep(PAUSE);
    }
    Ok(child)
}

/// Presses Ctrl-C in another process's console.
#[cfg(windows)]
fn interrupt(process: u32) -> Result<()> {
    use windows_sys::Win32::System::Console::{
        AttachConsole, CTRL_C_EVENT, FreeConsole, GenerateConsoleCtrlEvent, SetConsoleCtrlHandler,
    };
    // SAFETY: these take no pointers. A handler of none makes this process ignore the event.
    let was_sent = unsafe {
        FreeConsole();
        AttachConsole(process) != 0
            && SetConsoleCtrlHandler(None, 1) != 0
            && GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) != 0
    };
    anyhow::ensure!(was_sent, std::io::Error::last_os_error());
    Ok(())
}

fn try_run(arguments: &[&str]) -> Result<()> {
    match arguments {
        ["hold", file] => hold(file)?,
        ["leave", file] => drop(leave(file)?),
        ["await-child", file] => drop(leave(file)?.wait()?),
        #[cfg(windows)]
        ["interrupt", process] => interrupt(process.parse()?)?,
        ["write", file, words @ ..] => std::fs::write(file, words.join("\n"))?,
        ["link", file, name] => {
            std::fs::remove_file(name).and_then(|()| std::fs::hard_link(file, name))?
        }
        ["variable", name] => println!(
            "value={}",
            std::env::var(name).unwrap_or_else(|_| "absent".to_owned())
        ),
        ["lines", count] => {
            std::io::stdout().write_all("a line\n".repeat(count.parse()?).as_bytes())?
        }
        _ => bail!("no such chore: {arguments:?}"),
    }
    Ok(())
}

pub fn run(arguments: &[&str]) -> ExitCode {
    try_run(arguments).map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::from(7)
        },
        |()| ExitCode::SUCCESS,
    )
}
