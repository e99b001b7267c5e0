//! Drives the library's links for the tests, one layout at a time. It is a program since the
//! launcher and the tracer are the running binary again.
//!
//! - `relinker build HOME SCRIPT` runs a script, and keeps its links.
//! - `relinker each HOME FILE SCRIPT SEED…` runs a script while each layout of a file stands in.
//! - `relinker go HOME SCRIPT SEED…` runs a script in each layout that it links for itself.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use benchgate::links::{self, GoLinking, Program};
use benchgate::model::{Command, Invocation, Surroundings, TraceEvent, text_of};
use benchgate::{Launcher, OnInterrupt, Tracing};

fn command_of(script: &str) -> Result<Command> {
    let surroundings = Surroundings {
        cwd: text_of(std::env::current_dir()?),
        ..Surroundings::default()
    };
    Ok(Command::new(
        Invocation::Shell(script.to_owned()),
        surroundings,
    ))
}

fn run(command: &Command, launcher: &mut Launcher) -> Result<()> {
    let outcome = launcher.run_step(command, Duration::from_secs(600), OnInterrupt::Stop)?;
    ensure!(
        outcome.failed_end().is_none(),
        "{}{}",
        outcome.stdout,
        outcome.stderr
    );
    Ok(())
}

fn trace(home: &Path, script: &str, launcher: &mut Launcher) -> Result<Vec<TraceEvent>> {
    let tracing = Tracing::begin(&std::env::temp_dir())?.keeping_links(home);
    run(&tracing.wrap(&command_of(script)?), launcher)?;
    links::tidy(home)?;
    Ok(tracing.events()?.collect())
}

fn in_layout(script: &str, seed: &str) -> Result<Command> {
    let mut command = command_of(script)?;
    command
        .surroundings
        .env
        .push(("SEED".to_owned(), seed.to_owned()));
    Ok(command)
}

fn main() -> Result<ExitCode> {
    let arguments: Vec<String> = std::env::args_os().skip(1).map(text_of).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let mut launcher = Launcher::default();
    match arguments[..] {
        ["build", home, script] => drop(trace(Path::new(home), script, &mut launcher)?),
        ["each", home, file, script, ref seeds @ ..] => {
            let program = Program::open(Path::new(home), Path::new(file));
            let mut program = program.map_err(|obstacle| anyhow!("{obstacle:?}"))?;
            for seed in seeds {
                let linked = program.link(seed.parse()?, &mut launcher)?;
                program.stand_in(&linked)?;
                run(&in_layout(script, seed)?, &mut launcher)?;
                ensure!(program.is_standing(), "the layout no longer stands");
            }
        }
        ["go", home, script, ref seeds @ ..] => {
            let events = trace(Path::new(home), script, &mut launcher)?;
            let Some(linking) = GoLinking::of(&events) else {
                bail!("it does not link for itself");
            };
            let linking = linking.map_err(|obstacle| anyhow!("{obstacle:?}"))?;
            println!("needs a warm-up: {}", linking.needs_warm_up());
            for seed in seeds {
                let mut command = in_layout(script, seed)?;
                let variables = linking.variables(seed.parse()?, &command);
                command.surroundings.env.extend(variables);
                run(&command, &mut launcher)?;
            }
        }
        _ => return Ok(benchgate::run_command_line()),
    }
    Ok(ExitCode::SUCCESS)
}
