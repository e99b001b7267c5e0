//! `promote`: publishes a finished bundle into a docs tree.

use std::path::PathBuf;

use anyhow::Result;

use super::places::open_bundle;
use super::printing::print;
use super::signals;
use super::value_parsers::parse_path;
use crate::analysis::Analysis;
use crate::bundle::Bundle;
use crate::model::Exit;
use crate::report::{Promotion, write_page};

/// The arguments of `promote`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A bundle's folder, or `latest`
    bundle: String,
    /// The docs tree, such as docs/benchmarks
    #[arg(long, value_name = "DIR", value_parser = parse_path)]
    to: PathBuf,
    /// What the capture's files start with [default: the run's date and its first tool's version]
    #[arg(long, value_name = "DATE-VERSION")]
    name: Option<String>,
    /// What the report covers, for its file name [default: the suite's name]
    #[arg(long, value_name = "WORDS")]
    scope: Option<String>,
    /// Show the plan and write nothing
    #[arg(long)]
    dry_run: bool,
}

fn print_list(heading: &str, items: &[String]) {
    if !items.is_empty() {
        print(&format!("{heading}\n  {}\n", items.join("\n  ")));
    }
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let bundle = open_bundle(&arguments.bundle)?;
    let promotion = Promotion::plan(
        &bundle,
        &arguments.to,
        arguments.name.as_deref(),
        arguments.scope.as_deref(),
    )?;
    let heading = format!("In {}:", arguments.to.display());
    print_list(&heading, &promotion.steps());

    if arguments.dry_run {
        print("Nothing was written: this is a dry run.\n");
    } else {
        signals::hold_off();
        promotion.apply()?;
        print("Published.\n");
        renew_page(&bundle)?;
    }

    for mark in &promotion.marks {
        print(&format!("! The page is marked. {mark}\n"));
    }
    print_list("Left for you:", &promotion.chores);
    Ok(Exit::Done)
}

/// Gives the bundle's own page the words of the draft. A bundle that cannot be written is published
/// all the same.
fn renew_page(bundle: &Bundle) -> Result<()> {
    let state = bundle.load()?;
    let written = bundle
        .folder()
        .write_together(|batch| write_page(&state, &Analysis::of(&state), batch));
    if let Err(error) = written {
        print(&format!(
            "The bundle's page lacks the words of the draft: {error:#}\n"
        ));
    }
    Ok(())
}
