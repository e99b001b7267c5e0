//! `replay`: a bundle on the dashboard. It writes nothing and runs nothing.

use anyhow::{Context, Result};

use super::places::open_bundle;
use super::printing::print;
use super::signals;
use crate::bundle::Bundle;
use crate::bundle::journal::Reader;
use crate::display::{UNLIMITED_WIDTH, results_text};
use crate::model::{Exit, RunState};
use crate::screens::{Console, Look, Recording, can_have_dashboard};

/// The arguments of `replay`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A bundle's folder, or `latest`
    bundle: String,
    /// Print the results instead of opening the dashboard
    #[arg(long)]
    plain: bool,
    /// Draw with ASCII characters only
    #[arg(long)]
    ascii: bool,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let bundle = open_bundle(&arguments.bundle)?;
    let look = Look {
        ascii: arguments.ascii,
        ..Look::default()
    };
    let results = |state: &RunState, columns| {
        format!(
            "{}Bundle: {}\n",
            results_text(state, columns),
            bundle.root().display()
        )
    };
    if arguments.plain || !can_have_dashboard() {
        let state = bundle.load()?;
        print(&look.apply(&results(&state, UNLIMITED_WIDTH)));
        return Ok(Exit::Done);
    }

    let mut console = Console::open(look).context("cannot use this terminal; pass --plain")?;
    let remote = console.remote();
    signals::on_signal(move |signal| signal.tell(&remote));

    let state = show(&mut console, &bundle)?;
    let last_words = results(&state, console.width());
    console.close(&last_words);
    Ok(Exit::Done)
}

/// Replays until the reader leaves, and returns the state at the end of the journal.
pub fn show(console: &mut Console, bundle: &Bundle) -> Result<RunState> {
    let mut reader = Reader::open(bundle)?;
    let mut read_on = |recording: &mut Recording| -> Result<()> {
        // This is asked first, so that a run that ends in between is not taken for one that was cut short.
        recording.live = bundle.is_live();
        reader.fold_into(&mut recording.state, |record| {
            recording.records.push(record)
        })?;
        if !recording.live {
            recording.state.cut_short();
        }
        Ok(())
    };
    let mut recording = Recording::default();
    read_on(&mut recording)?;
    console.replay(&mut recording, read_on)?;
    Ok(recording.state)
}
