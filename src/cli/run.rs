//! `run`, `preflight` and `resume`: from a suite and flags to the options of a session.

use anyhow::{Result, bail};

use super::driver::{self, BundleChoice};
use super::exports::ExportFlags;
use super::flags::{MeasurementFlags, RunFlags, SelectionFlags, fresh_settings};
use super::{current_folder, open_bundle, open_or_revive};
use crate::model::{Exit, Export, Origin, Request, RunState, SuiteSource, path_of, text_of};
use crate::stages::SessionOptions;
use crate::suite;

/// Where a bundle goes without `--bundle`.
const SHELF: &str = "LOG/bench";

#[derive(Default, clap::Args)]
pub struct Arguments {
    /// A suite file or a built-in suite [default: ./benchgate.toml, else search]
    pub suite: Option<String>,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(clap::Args)]
pub struct ResumeArguments {
    /// A bundle's folder, or `latest`
    #[arg(
        value_name = "BUNDLE",
        required_unless_present = "bundle",
        conflicts_with = "bundle"
    )]
    resumed: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Default, clap::Args)]
pub struct Flags {
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    measuring: MeasurementFlags,
    #[command(flatten)]
    pub running: RunFlags,
    #[command(flatten)]
    exports: ExportFlags,
}

/// An earlier session's suite: from its file if that is still there, so that edits are seen.
fn read_again(source: &SuiteSource) -> Result<SuiteSource> {
    match &source.origin {
        Origin::File(path) if path_of(path).is_file() => suite::read_file(&path_of(path)),
        _ => Ok(source.clone()),
    }
}

impl Arguments {
    pub fn options(&self, earlier: Option<&RunState>) -> Result<SessionOptions> {
        let (flags, folder) = (&self.flags, current_folder()?);
        let suite = match earlier.filter(|_| self.suite.is_none()) {
            Some(earlier) => read_again(&earlier.request.suite)?,
            None => suite::locate(self.suite.as_deref(), &folder)?,
        };
        let fresh = || Request {
            directory: text_of(&folder),
            ..Request::default()
        };
        let inherited = earlier.map_or_else(fresh, |earlier| earlier.request.clone());
        let mut request = Request {
            suite,
            kept_exports: Default::default(),
            ..inherited
        };
        flags.selection.read_secrets_again(&mut request)?;
        let settings = earlier.map_or_else(fresh_settings, |earlier| earlier.settings.clone());
        let mut options = flags.measuring.options(request, settings, &flags.running)?;
        flags
            .exports
            .checked(Export::Comment, true)?
            .add_to(&mut options.request);
        flags.selection.apply(&mut options, &folder);
        options.gateless = options.request.suite.origin == Origin::CommandLine;
        Ok(options)
    }

    pub fn choice(&self) -> Result<BundleChoice> {
        BundleChoice::new(&self.flags.running, || Ok(SHELF.into()))
    }
}

pub fn run(arguments: Arguments, preflight_only: bool) -> Result<Exit> {
    let running = &arguments.flags.running;
    // Starting over with `run` takes nothing from the old run, as its flags may be what is to change.
    let options = |earlier: Option<&RunState>| {
        let options = arguments.options(earlier.filter(|_| !running.force))?;
        Ok(SessionOptions {
            preflight_only,
            checks_builds: true,
            ..options
        })
    };
    let exports = arguments
        .flags
        .exports
        .checked(Export::Comment, running.dry_run)?;
    driver::carry_out(arguments.choice()?, running, options, exports)
}

pub fn resume(ResumeArguments { resumed, mut flags }: ResumeArguments) -> Result<Exit> {
    let open = if flags.running.dry_run {
        open_bundle
    } else {
        open_or_revive
    };
    let bundle = open(&resumed.or(flags.running.bundle.take()).unwrap_or_default())?;
    flags.running.bundle = Some(text_of(bundle.root()));
    let arguments = Arguments { suite: None, flags };
    let options = |earlier: Option<&RunState>| match earlier {
        Some(_) => Ok(SessionOptions {
            keeps_commits: !arguments.flags.running.force,
            ..arguments.options(earlier)?
        }),
        None => bail!(
            "its journal does not say what was run. Start again with `benchgate run --force` and the same --bundle."
        ),
    };
    let running = &arguments.flags.running;
    let exports = arguments
        .flags
        .exports
        .checked(Export::Comment, running.dry_run)?;
    driver::carry_out(arguments.choice()?, running, options, exports)
}
