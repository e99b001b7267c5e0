//! `restore` and `verify`: the host, after a run is over.

use std::io::{IsTerminal, Write};

use anyhow::Result;

use super::{anchored, open_bundle, open_or_revive, print, signals};
use crate::model::{Exit, Progress};
use crate::stages::recovery::{self, Restoration, RestoreOptions};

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

fn conclude(problems: &[String], notes: &[String]) -> Exit {
    let (verdict, exit) = match problems {
        [] => ("The host is as the run found it.", Exit::Done),
        _ => ("The host is NOT as the run found it:", Exit::HostChanged),
    };
    print(&format!("{verdict}\n"));
    problems
        .iter()
        .for_each(|problem| print(&format!("  {problem}\n")));
    notes.iter().for_each(|note| print(&format!("{note}\n")));
    exit
}

pub fn run(
    Arguments {
        bundle,
        forget,
        same_host,
    }: Arguments,
) -> Result<Exit> {
    let bundle = anchored(&open_or_revive(&bundle)?)?;
    signals::hold_off();
    match recovery::restore(&bundle, RestoreOptions { forget, same_host }, &mut show)? {
        Some(Restoration { notes, problems }) => Ok(conclude(&problems, &notes)),
        None => Ok(super::done(
            "There is nothing to undo: the run put the host back itself.\n",
        )),
    }
}

pub fn verify(arguments: VerifyArguments) -> Result<Exit> {
    let bundle = anchored(&open_bundle(&arguments.bundle)?)?;
    let Restoration {
        mut notes,
        problems,
    } = recovery::verify(&bundle, arguments.same_host, &mut show)?;
    notes.extend(
        bundle
            .is_live()
            .then(|| "The run is still going, and puts the host back when it ends.".to_owned()),
    );
    Ok(conclude(&problems, &notes))
}
