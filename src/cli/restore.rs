//! `restore` and `verify`: the host, after a run is over.

use std::io::{IsTerminal, Write};

use anyhow::Result;

use super::places::{anchored, open_bundle, open_or_revive};
use super::printing::print;
use super::signals;
use crate::model::{Exit, Progress};
use crate::stages::recovery::{self, Restoration, RestoreOptions};

/// The arguments of `restore`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A bundle's folder, or `latest`
    bundle: String,
    /// Give up on what still cannot be undone, so that new runs may start
    #[arg(long)]
    forget: bool,
    /// Take the bundle as this host's, though it has another name for it
    #[arg(long)]
    same_host: bool,
}

/// The arguments of `verify`.
#[derive(clap::Args)]
pub struct VerifyArguments {
    /// A bundle's folder, or `latest`
    bundle: String,
    /// Take the bundle as this host's, though it has another name for it
    #[arg(long)]
    same_host: bool,
}

/// Redraws one line on a terminal. What is printed next is longer, and covers it.
fn show(progress: Progress) -> bool {
    if std::io::stderr().is_terminal() {
        let _ = write!(std::io::stderr(), "{:24}\r", progress.to_string());
    }
    true
}

/// Says whether the host is as the run found it, and gives the exit code for that.
fn conclude(restoration: &Restoration) -> Exit {
    let is_restored = restoration.problems.is_empty();
    if is_restored {
        print("The host is as the run found it.\n");
    } else {
        print("The host is NOT as the run found it:\n");
    }
    for problem in &restoration.problems {
        print(&format!("  {problem}\n"));
    }
    for note in &restoration.notes {
        print(&format!("{note}\n"));
    }
    if is_restored {
        Exit::Done
    } else {
        Exit::HostChanged
    }
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let bundle = anchored(&open_or_revive(&arguments.bundle)?)?;
    let options = RestoreOptions {
        forget: arguments.forget,
        same_host: arguments.same_host,
    };

    signals::hold_off();
    let Some(restoration) = recovery::restore(&bundle, options, &mut show)? else {
        print("There is nothing to undo: the run put the host back itself.\n");
        return Ok(Exit::Done);
    };
    Ok(conclude(&restoration))
}

pub fn verify(arguments: VerifyArguments) -> Result<Exit> {
    let bundle = anchored(&open_bundle(&arguments.bundle)?)?;
    let mut restoration = recovery::verify(&bundle, arguments.same_host, &mut show)?;
    if bundle.is_live() {
        let note = "The run is still going, and puts the host back when it ends.";
        restoration.notes.push(note.to_owned());
    }
    Ok(conclude(&restoration))
}
