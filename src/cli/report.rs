//! `report`: renders every report file again from the journal.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::exports::ExportFlags;
use super::value_parsers::parse_path;
use super::{open_bundle, print_around, signals};
use crate::analysis::Analysis;
use crate::bundle::{Bundle, DRAFT};
use crate::disk::Outputs;
use crate::display::completeness;
use crate::model::{Exit, Export};
use crate::report::{self, Rendered, Rendering};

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

pub fn run(arguments: Arguments) -> Result<Exit> {
    let bundle = open_bundle(&arguments.bundle)?;
    let exports = arguments.exports.checked(Export::Comment, false)?;
    let state = bundle.load()?;
    let analysis = Analysis::of(&state);
    let folder = arguments.out.as_deref().unwrap_or(bundle.root());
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
    let mut outputs = Outputs::default();
    let rendering = Rendering::admit(&analysis, &bundle, folder, &mut outputs)?;
    report::protect_bundle(&mut outputs, &bundle, Some(&state));
    outputs.protect_read_files(&state.request.read_files);
    let exports = exports.apart_from(outputs)?;
    signals::hold_off();
    let unwritten = || {
        format!(
            "cannot put the reports in {} (--out names another folder)",
            folder.display()
        )
    };
    let Rendered {
        set_aside,
        has_own_words,
    } = rendering.write().with_context(unwritten)?;
    let mut words = String::new();
    if let Some(kept) = set_aside {
        words += &format!("The edited draft is kept as {}.\n", kept.display());
    }
    if has_own_words {
        words +=
            "The draft and the page have your words. For a draft without them, remove it first.\n";
    }
    words += &format!("{}\n", completeness(&state).1);
    words += &format!(
        "Wrote {}, with the page, charts and data beside it.\n",
        folder.join(DRAFT).display()
    );
    print_around(&words, &exports.write(&state)?);
    Ok(Exit::Done)
}
