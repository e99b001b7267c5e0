//! The command line: one file a command.

mod compare;
mod detach;
mod driver;
mod exports;
mod fetch;
mod flags;
mod home;
mod init;
mod launcher;
mod list;
mod outlet;
mod promote;
mod prune;
mod render_charts;
mod replay;
mod report;
mod restore;
mod revisions;
mod run;
mod serve;
mod signals;
mod status;
mod time;
mod value_parsers;
mod var_secrets;

use std::ffi::OsString;
use std::io::{IsTerminal, Write};

use anyhow::{Context, Result, bail};
use clap::{CommandFactory, Parser};

use crate::bundle::Bundle;
use crate::host::{Vault, user_state};
use crate::model::{Exit, panic_words, printable_lines, quote_path, text_of};
use crate::stages::StageError;
use crate::stages::recovery::{self, Unrestored};
use crate::{helpers, runners, suite};

const EXIT_CODES: &str = "Exit codes:
  0    done
  1    a cell is ERROR, a check failed, --max-slowdown could not decide (see --undecided), or bisect named no commit
  2    refused before anything changed
  3    the host is not as it was found
  4    slower than --max-slowdown
  5    benchgate itself failed; the run can be resumed
  130  aborted; the run can be resumed";

/// A terminal dashboard for benchmarks that people publish. Without a command, it opens the home screen.
#[derive(Parser)]
#[command(name = "benchgate", version, after_help = EXIT_CODES, max_term_width = 110, args_conflicts_with_subcommands = true)]
struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    /// Draw with ASCII characters only
    #[arg(long)]
    ascii: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Walk a suite's stages, asking at each gate
    Run(run::Arguments),
    /// Compare commands, with no suite file
    #[command(version)]
    Time(time::Arguments),
    /// Compare the work tree, or a revision, with where it branched off
    Diff(revisions::DiffArguments),
    /// Time up to 20 revisions of a range, in the same rounds
    Log(revisions::LogArguments),
    /// Find the commit that made a command slower
    Bisect(revisions::BisectArguments),
    /// Probe the host and show the matrix, and run nothing else
    Preflight(run::Arguments),
    /// Go on from the first unfinished round
    Resume(run::ResumeArguments),
    /// Put the host back: replay a bundle's undo list, last first
    Restore(restore::Arguments),
    /// Compare the host with what a run found
    Verify(restore::VerifyArguments),
    /// Say where a run stands, or how it ended
    Status(status::Arguments),
    /// Abort a live run cleanly
    Stop(status::Arguments),
    /// Open a bundle on the dashboard, or follow a live run
    Replay(replay::Arguments),
    /// Render every report file again from the journal
    Report(report::Arguments),
    /// Set bundles side by side; the first is the baseline
    Compare(compare::Arguments),
    /// Publish a finished bundle into a docs tree
    Promote(promote::Arguments),
    /// Draw charts from summary CSVs alone
    RenderCharts(render_charts::Arguments),
    /// Download and verify a suite's pinned tools into the user's cache
    FetchCompetitors(fetch::Arguments),
    /// Show a bundle in a web browser, read-only
    Serve(serve::Arguments),
    /// List suites, their profiles, and recent bundles
    List,
    /// Remove old bundles of `time`, `diff`, `log` and `bisect` from the state folder
    Prune(prune::Arguments),
    /// Write a starter suite, or a copy of a built-in one
    Init(init::Arguments),
    /// Print the JSON Schema of the suite file
    Schema,
    /// Print a shell's completion script
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// A step of a built-in suite
    #[command(hide = true, subcommand)]
    Helper(helpers::Helper),
}

pub fn main() -> Exit {
    let mut arguments = Vec::from_iter(std::env::args_os());
    if arguments
        .get(1)
        .is_some_and(|first| first == runners::server::ARGUMENT)
    {
        return launcher::serve();
    }
    // A panic is reported where it is caught, once the terminal is back.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    detach::recognize(&mut arguments);
    let (exit, message) = match std::panic::catch_unwind(|| dispatch(arguments)) {
        Ok(Ok(exit)) => return exit,
        Ok(Err(error)) if error.is::<Unrestored>() => (Exit::HostChanged, format!("{error:#}")),
        Ok(Err(error)) if matches!(error.downcast_ref(), Some(StageError::Interrupted)) => (
            Exit::Aborted,
            "aborted before anything had changed".to_owned(),
        ),
        Ok(Err(error)) => (Exit::Refused, format!("{error:#}")),
        Err(panic) => (Exit::OwnFailure, panic_words(&*panic)),
    };
    let _ = writeln!(
        std::io::stderr(),
        "benchgate: {}",
        printable_lines(&message).trim_end()
    );
    exit
}

fn dispatch(mut arguments: Vec<OsString>) -> Result<Exit> {
    // A helper hands its paths straight to the system. Every other command carries them as text.
    if arguments.get(1).is_none_or(|command| command != "helper") {
        arguments = arguments
            .into_iter()
            .map(|argument| text_of(argument).into())
            .collect();
    }
    let line = match CommandLine::try_parse_from(arguments) {
        Ok(line) => line,
        Err(usage) => {
            let _ = usage.print();
            return Ok(if usage.use_stderr() {
                Exit::Refused
            } else {
                Exit::Done
            });
        }
    };
    let Some(command) = line.command else {
        let help = || done(&CommandLine::command().render_help().to_string());
        return if crate::screens::can_have_dashboard() {
            home::run(line.ascii)
        } else {
            Ok(help())
        };
    };
    match command {
        Command::Run(arguments) => run::run(arguments, false),
        Command::Preflight(arguments) => run::run(arguments, true),
        Command::Resume(arguments) => run::resume(arguments),
        Command::Time(arguments) => time::run(arguments),
        Command::Diff(arguments) => revisions::diff(arguments),
        Command::Log(arguments) => revisions::log(arguments),
        Command::Bisect(arguments) => revisions::bisect(arguments),
        Command::Restore(arguments) => restore::run(arguments),
        Command::Verify(arguments) => restore::verify(arguments),
        Command::Status(arguments) => status::run(arguments),
        Command::Stop(arguments) => status::stop(arguments),
        Command::Replay(arguments) => replay::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Compare(arguments) => compare::run(arguments),
        Command::Promote(arguments) => promote::run(arguments),
        Command::RenderCharts(arguments) => render_charts::run(arguments),
        Command::FetchCompetitors(arguments) => fetch::run(arguments),
        Command::Serve(arguments) => serve::run(arguments),
        Command::List => list::run(),
        Command::Prune(arguments) => prune::run(arguments),
        Command::Init(arguments) => init::run(arguments),
        Command::Schema => Ok(done(&format!("{:#}\n", suite::schema::schema()))),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "benchgate", &mut script);
            let _ = std::io::stdout().write_all(&script);
            Ok(Exit::Done)
        }
        // What a helper says becomes a cell's reason, so it carries no prefix.
        Command::Helper(helper) => {
            let Err(error) = helpers::run(helper) else {
                return Ok(Exit::Done);
            };
            let _ = writeln!(std::io::stderr(), "{error:#}");
            Ok(Exit::CellFailed)
        }
    }
}

fn done(text: &str) -> Exit {
    print(text);
    Exit::Done
}

/// Prints text that may hold anything. A closed pipe or a lost terminal is no reason to fail.
fn print(text: &str) {
    let _ = std::io::stdout().write_all(printable_lines(text).as_bytes());
}

/// Another program gets it byte for byte.
fn print_export(text: &str) {
    match std::io::stdout().is_terminal() {
        true => print(text),
        false => drop(std::io::stdout().write_all(text.as_bytes())),
    }
}

/// Where an export goes to stdout, nothing else does.
fn print_around(words: &str, exported: &str) {
    match exported {
        "" => print(words),
        _ => drop(std::io::stderr().write_all(printable_lines(words).as_bytes())),
    }
    print_export(exported);
}

fn current_folder() -> Result<std::path::PathBuf> {
    std::env::current_dir().context("the current folder is gone. Change to one that exists")
}

/// Whether its folder is gone, while its vault still has what it takes to make it again.
fn is_lost(bundle: &Bundle) -> bool {
    !bundle.exists() && Vault::of(bundle).is_some()
}

/// The bundle that an argument names, which may not exist.
fn named_bundle(argument: &str) -> Result<Bundle> {
    if argument.eq_ignore_ascii_case("latest") && !Bundle::at(argument).exists() {
        let latest = user_state::remembered_bundles()
            .into_iter()
            .find(|bundle| bundle.exists() || is_lost(bundle));
        return latest.context(
            "there is no `latest` bundle yet. Make one with `benchgate run` or `benchgate time`.",
        );
    }
    Ok(Bundle::at(suite::paths::expand_home(argument)))
}

fn open_bundle(argument: &str) -> Result<Bundle> {
    let bundle = named_bundle(argument)?;
    if is_lost(&bundle) {
        let root = quote_path(bundle.root());
        bail!(
            "{root} was moved or removed during its run. If that is over, `benchgate restore {root}` makes it again."
        );
    }
    Bundle::open(bundle.root())
}

fn open_or_revive(argument: &str) -> Result<Bundle> {
    let bundle = named_bundle(argument)?;
    if is_lost(&bundle) {
        recovery::revive(&anchored(&bundle)?)?;
    }
    Bundle::open(bundle.root())
}

/// The same bundle, by a path that holds from any folder.
fn anchored(bundle: &Bundle) -> Result<Bundle> {
    Ok(Bundle::at(suite::paths::resolve(
        &text_of(bundle.root()),
        &current_folder()?,
    )))
}
