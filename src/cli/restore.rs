//! `restore` and `verify`: the host, after a run is over.

use anyhow::Result;

use super::{anchored, open_bundle, print, signals};
use crate::model::findings::Exit;
use crate::stages::recovery::{self, Restoration};

#[derive(clap::Args)]
pub struct Arguments {
    /// A bundle's folder, or `latest`
    bundle: String,
    /// Give up on what still cannot be undone, so that new runs may start
    #[arg(long)]
    forget: bool,
}

#[derive(clap::Args)]
pub struct VerifyArguments {
    /// A bundle's folder, or `latest`
    bundle: String,
}

fn conclude(problems: &[String], notes: &[String]) -> Exit {
    let (verdict, exit) = match problems {
        [] => ("The host is as the run found it.", Exit::Done),
        _ => ("The host is NOT as the run found it:", Exit::HostChanged),
    };
    print(&format!("{verdict}\n"));
    problems.iter().for_each(|problem| print(&format!("  {problem}\n")));
    notes.iter().for_each(|note| print(&format!("{note}\n")));
    exit
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let bundle = anchored(&open_bundle(&arguments.bundle)?)?;
    // An undo is never cut short.
    signals::on_signal(|_| {});
    match recovery::restore(&bundle, arguments.forget)? {
        Some(Restoration { notes, problems }) => Ok(conclude(&problems, &notes)),
        None => Ok(super::done("There is nothing to undo: the run put the host back itself.\n")),
    }
}

pub fn verify(arguments: VerifyArguments) -> Result<Exit> {
    let bundle = anchored(&open_bundle(&arguments.bundle)?)?;
    let note = bundle.is_live().then(|| "The run is still going, and puts the host back when it ends.".to_owned());
    Ok(conclude(&recovery::verify(&bundle)?, note.as_slice()))
}
