//! For the `cow` suite: its fixture, its two ways of making a view, and its checks.

mod base;
mod checks;
mod fixture;
mod git;
mod layout;
mod manifest;
mod mounts;
mod probes;
mod riftri;
mod source;
mod views;

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::print;
use fixture::Tree;
use layout::{Checkout, Work, Workshop};
use probes::Filesystem;
use source::Source;

#[derive(clap::Subcommand)]
pub enum Cow {
    /// Fail unless the source, its commit and the sparse folder exist
    CanRead(Source),
    /// Fail unless the tree has a folder for a sparse checkout
    CanSparse(Source),
    /// Fail if the target already holds a work folder
    CanWork(Work),
    /// Fail unless a loop volume can be made and mounted
    CanMount { filesystem: Filesystem },
    /// Fail unless files on the target's volume can be cloned
    CanReflink(Work),
    /// Fail unless OverlayFS can be mounted on the target; with a lower folder, try it
    CanOverlay {
        #[command(flatten)]
        work: Work,
        #[arg(long)]
        lower: Option<PathBuf>,
    },
    /// Fail if Riftri declines to make a view of the fixture on this volume
    CanRiftri {
        #[command(flatten)]
        driven: Driven,
        #[arg(long, default_value = "full")]
        checkout: Checkout,
        /// A file for what Riftri says
        #[arg(long)]
        log: PathBuf,
    },
    /// List what is mounted under a path, and the loop devices of the image PATH.img
    Mounts { path: PathBuf },
    /// Unmount and detach what `mounts` lists
    Unmount {
        path: PathBuf,
        /// An earlier list from `mounts`, whose entries stay
        #[arg(long, default_value = "")]
        keep: String,
    },
    /// Make the work folder, with the fixture and its manifest
    Fixture {
        #[command(flatten)]
        work: Work,
        tree: Tree,
        #[command(flatten)]
        source: Source,
    },
    /// Print what the fixture holds
    Facts(Work),
    /// Give a tool its own repository
    Prepare(Driven),
    /// Make a view
    Add {
        #[command(flatten)]
        driven: Driven,
        view: String,
        #[arg(long, default_value = "full")]
        checkout: Checkout,
    },
    /// Make a view that stays until `collect`, for the others to be compared with
    AddWitness(Driven),
    /// Overwrite 4 MiB of a view's payload
    Write(Viewed),
    /// Print the bytes that the file system charges for a view's payload, where it says
    Accounted(Viewed),
    /// Fail unless a view is clean and matches the manifest
    Verify {
        #[command(flatten)]
        viewed: Viewed,
        #[arg(long, default_value = "full")]
        checkout: Checkout,
    },
    /// Fail unless the witness and the base match the manifest
    Untouched(Workshop),
    /// Fail if a write to one view reaches another, or the base
    Isolated(Workshop),
    /// Remove every view but the witness, with its tool
    Remove(Driven),
    /// Remove every view and base, with its tool
    Collect(Driven),
}

#[derive(clap::Args)]
pub struct Driven {
    #[command(flatten)]
    workshop: Workshop,
    /// The tool's binary, for git and Riftri
    #[arg(long)]
    bin: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Viewed {
    #[command(flatten)]
    workshop: Workshop,
    view: String,
}

/// How Git and the systems say that a volume is full. Git does not always give the reason.
const FULL_VOLUME: [&str; 5] = [
    "No space left on device",
    "quota exceeded",
    "not enough space",
    "unable to write",
    "Unexpected checksum",
];

pub fn run(command: Cow) -> Result<()> {
    dispatch(command).map_err(|error| match format!("{error:#}") {
        text if FULL_VOLUME.iter().any(|words| text.contains(words)) => {
            anyhow!("{text}\nthe volume is full, or cannot be written. Free some space, or raise --set volume_mib.")
        }
        _ => error,
    })
}

fn dispatch(command: Cow) -> Result<()> {
    match command {
        Cow::CanRead(source) => source.resolve().map(drop),
        Cow::CanSparse(source) => source.can_sparse(),
        Cow::CanWork(work) => probes::can_work(&work),
        Cow::CanMount { filesystem } => probes::can_mount(filesystem),
        Cow::CanReflink(work) => probes::can_reflink(&work.target),
        Cow::CanOverlay { work, lower } => probes::can_overlay(&work, lower.as_deref()),
        Cow::CanRiftri {
            driven,
            checkout,
            log,
        } => riftri::can_add(&driven, checkout, &log),
        Cow::Mounts { path } => print(mounts::describe(&path)?),
        Cow::Unmount { path, keep } => mounts::release(&path, &keep),
        Cow::Fixture { work, tree, source } => fixture::create(&work, tree, &source),
        Cow::Facts(work) => print(serde_json::to_string(&work.facts()?)?),
        Cow::Prepare(driven) => fixture::prepare(&driven),
        Cow::Add {
            driven,
            view,
            checkout,
        } => print(views::add(&driven, &view, checkout)?),
        Cow::AddWitness(driven) => views::add_witness(&driven),
        Cow::Write(Viewed { workshop, view }) => views::write_payload(&workshop.view(&view)),
        Cow::Accounted(Viewed { workshop, view }) => {
            print(views::accounted(&workshop.view(&view))?)
        }
        Cow::Verify { viewed, checkout } => {
            checks::verify(&viewed.workshop, &viewed.view, checkout)
        }
        Cow::Untouched(workshop) => checks::untouched(&workshop),
        Cow::Isolated(workshop) => checks::isolated(&workshop),
        Cow::Remove(driven) => views::remove_all(&driven, Some(layout::WITNESS)),
        Cow::Collect(driven) => views::collect(&driven),
    }
}
