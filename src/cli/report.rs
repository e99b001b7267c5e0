//! `report`: renders every report file again from the journal.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::exports::ExportFlags;
use super::places::open_bundle;
use super::printing::print_with_exports;
use super::signals;
use super::value_parsers::parse_path;
use crate::analysis::Analysis;
use crate::bundle::{Bundle, DRAFT};
use crate::disk::Outputs;
use crate::display::completeness;
use crate::model::{Exit, Export};
use crate::report::{self, Rendered, Rendering};

/// The arguments of `report`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A bundle's folder, or `latest`
    bundle: String,
    /// Write the files here, and leave the bundle as it is
    #[arg(long, value_name = "DIR", value_parser = parse_path)]
    out: Option<PathBuf>,
    #[command(flatten)]
    exports: ExportFlags,
}

/// The reports of a bundle may go neither into another bundle, nor into one that is running.
fn check_folder(folder: &Path, bundle: &Bundle) -> Result<()> {
    let target = Bundle::at(folder);
    if target.exists() && folder.canonicalize()? != bundle.root().canonicalize()? {
        bail!(
            "{} is another bundle, whose results would be overwritten. Give --out a new folder.",
            folder.display()
        );
    }
    if target.is_live() {
        bail!(
            "{} is still running, and writes its own reports. Give --out DIR to see them now.",
            folder.display()
        );
    }
    Ok(())
}

/// What has become of the operator's own words in the draft.
fn words_on_draft(rendered: &Rendered) -> String {
    let mut words = String::new();
    if let Some(kept) = &rendered.set_aside {
        words += &format!("The edited draft is kept as {}.\n", kept.display());
    }
    if rendered.has_own_words {
        words +=
            "The draft and the page have your words. For a draft without them, remove it first.\n";
    }
    words
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let bundle = open_bundle(&arguments.bundle)?;
    let exports = arguments.exports.checked(Export::Comment, false)?;
    let state = bundle.load()?;
    let analysis = Analysis::of(&state);
    let folder = arguments.out.as_deref().unwrap_or(bundle.root());
    check_folder(folder, &bundle)?;

    let mut outputs = Outputs::default();
    let rendering = Rendering::admit(&state, &analysis, &bundle, folder, &mut outputs)?;
    report::protect_bundle(&mut outputs, &bundle, Some(&state));
    outputs.protect_read_files(&state.request.read_files);
    let exports = exports.apart_from(outputs)?;

    signals::hold_off();
    let rendered = rendering.write().with_context(|| {
        format!(
            "cannot put the reports in {} (--out names another folder)",
            folder.display()
        )
    })?;

    let mut words = words_on_draft(&rendered);
    words += &format!("{}\n", completeness(&state).1);
    words += &format!(
        "Wrote {}, with the page, charts and data beside it.\n",
        folder.join(DRAFT).display()
    );
    print_with_exports(&words, &exports.write(&state)?);
    Ok(Exit::Done)
}
