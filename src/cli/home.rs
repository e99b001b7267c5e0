//! `benchgate` alone: the home screen, and what is chosen on it.

use std::path::Path;

use anyhow::{Context, Result};

use super::driver::{last_words, on_console};
use super::places::{current_folder, open_bundle};
use super::{list, replay, run, signals};
use crate::model::Exit;
use crate::screens::{Console, Home, HomeChoice, HomeSuite, Look};
use crate::stages::{Conclusion, StageError};

/// Runs a suite or resumes a bundle. There is no conclusion if the operator came back from the plan.
fn start(
    console: &mut Console,
    suite: Option<String>,
    bundle: Option<String>,
) -> Result<Option<Conclusion>> {
    let mut arguments = run::Arguments {
        suite,
        ..run::Arguments::default()
    };
    arguments.flags.running.bundle = bundle;

    let choice = arguments.choice()?;
    let (claim, mut options) = choice.claim(|earlier| arguments.options(earlier))?;
    options.can_go_home = true;

    let conclusion = on_console(console, claim, options)?;
    if conclusion.went_home {
        return Ok(None);
    }
    Ok(Some(conclusion))
}

/// Replays a bundle. The operator always comes back from that, so there is no conclusion.
fn look_back(console: &mut Console, path: &str) -> Result<Option<Conclusion>> {
    replay::show(console, &open_bundle(path)?)?;
    Ok(None)
}

/// What the home screen lists in this folder, with a message on what went wrong before.
fn home_in(folder: &Path, message: Option<String>) -> Home {
    let suites = list::suites(folder)
        .into_iter()
        .map(|(name, outline)| HomeSuite {
            name,
            title: outline.title,
        });
    Home {
        suites: suites.collect(),
        bundles: list::bundles(folder),
        message,
    }
}

pub fn run(ascii: bool) -> Result<Exit> {
    let folder = current_folder()?;
    let look = Look {
        ascii,
        ..Look::default()
    };
    let mut console =
        Console::open(look).context("cannot use this terminal. Try `benchgate run --plain`")?;

    let mut message = None;
    loop {
        // A session puts in its own handler, so this one is put back each time.
        let remote = console.remote();
        signals::on_signal(move |signal| signal.tell(&remote));

        let home = home_in(&folder, message.take());
        let outcome = match console.home(&home) {
            HomeChoice::Quit => return Ok(Exit::Done),
            HomeChoice::Run(suite) => {
                start(&mut console, Some(home.suites[suite].name.clone()), None)
            }
            HomeChoice::Resume(bundle) => {
                start(&mut console, None, Some(home.bundles[bundle].path.clone()))
            }
            HomeChoice::Replay(bundle) => look_back(&mut console, &home.bundles[bundle].path),
        };

        match outcome {
            Ok(None) => {}
            Ok(Some(conclusion)) => {
                let words = last_words(&conclusion.state, console.width());
                console.close(&words);
                return Ok(conclusion.exit);
            }
            Err(error) if error.is::<StageError>() => return Err(error),
            Err(error) => message = Some(format!("{error:#}")),
        }
    }
}
