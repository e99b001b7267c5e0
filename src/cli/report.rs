//! `report`: renders every report file again from the journal.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::exports::ExportFlags;
use super::{open_bundle, print_around};
use crate::analysis::Analysis;
use crate::bundle::{Bundle, DRAFT, write_text};
use crate::display::completeness;
use crate::model::{Exit, Export};
use crate::report;

#[derive(clap::Args)]
pub struct Arguments {
    /// A bundle's folder, or `latest`
    bundle: String,
    /// Write the files here, and leave the bundle as it is
    #[arg(long, value_name = "DIR", value_parser = super::flags::parse_path)]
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
        bail!("{} is another bundle, whose results would be overwritten. Give --out a new folder.", folder.display());
    }
    if target.is_live() {
        bail!("{} is still running, and writes its own reports. Give --out DIR to see them now.", folder.display());
    }
    let mut words = String::new();
    let mut write = || {
        std::fs::create_dir_all(folder)?;
        let edited = report::edited_draft(&state, folder).or_else(|| report::edited_draft(&state, bundle.root()));
        if let Some(kept) = report::set_edited_draft_aside(folder)? {
            words += &format!("The edited draft is kept as {}.\n", kept.display());
        }
        if let Some(text) = &edited {
            write_text(&folder.join(DRAFT), text)?;
            words += "The draft and the page have your words. For a draft without them, remove it first.\n";
        }
        report::write_results(&analysis, folder)?;
        if edited.is_some() {
            report::write_charts(&analysis, folder).map(drop)
        } else {
            report::write_draft(&analysis, folder)
        }
    };
    write().with_context(|| format!("cannot put the reports in {} (--out names another folder)", folder.display()))?;
    words += &format!("{}\n", completeness(&state).1);
    words += &format!("Wrote {}, with the page, charts and data beside it.\n", folder.join(DRAFT).display());
    print_around(&words, &exports.write(&state)?);
    Ok(Exit::Done)
}
