//! `benchgate` alone: the home screen, and what is chosen on it.

use anyhow::{Context, Result};

use super::driver::{last_words, on_console};
use super::{current_folder, list, open_bundle, replay, run, signals};
use crate::model::Exit;
use crate::screens::{Console, Home, HomeChoice, HomeSuite, Look};
use crate::stages::{Conclusion, SessionOptions, StageError};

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
    let (claim, options) = arguments
        .choice()?
        .claim(|earlier| arguments.options(earlier))?;
    Ok(Some(on_console(
        console,
        claim,
        SessionOptions {
            can_go_home: true,
            ..options
        },
    )?)
    .filter(|conclusion| !conclusion.went_home))
}

pub fn run(ascii: bool) -> Result<Exit> {
    let folder = current_folder()?;
    let mut console = Console::open(Look {
        ascii,
        ..Look::default()
    })
    .context("cannot use this terminal. Try `benchgate run --plain`")?;
    let mut message = None;
    loop {
        let remote = console.remote();
        signals::on_signal(move |signal| signal.tell(&remote));
        let suites = list::suites(&folder)
            .into_iter()
            .map(|(name, outline)| HomeSuite {
                name,
                title: outline.title,
            });
        let home = Home {
            suites: suites.collect(),
            bundles: list::bundles(&folder),
            message: message.take(),
        };
        let outcome = match console.home(&home) {
            HomeChoice::Quit => return Ok(Exit::Done),
            HomeChoice::Run(suite) => {
                start(&mut console, Some(home.suites[suite].name.clone()), None)
            }
            HomeChoice::Resume(bundle) => {
                start(&mut console, None, Some(home.bundles[bundle].path.clone()))
            }
            HomeChoice::Replay(bundle) => open_bundle(&home.bundles[bundle].path)
                .and_then(|bundle| replay::show(&mut console, &bundle))
                .map(|_| None),
        };
        match outcome {
            Ok(None) => {}
            Ok(Some(Conclusion { state, exit, .. })) => {
                let words = last_words(&state, console.width());
                console.close(&words);
                return Ok(exit);
            }
            Err(error) if error.is::<StageError>() => return Err(error),
            Err(error) => message = Some(format!("{error:#}")),
        }
    }
}
