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

use anyhow::{Result, bail};

use super::print;
use fixture::Tree;
use layout::{Checkout, Driver, ToolFolder, WorkFolder};
use probes::Filesystem;
use source::Source;

/// The steps that the `cow` suite calls.
#[derive(clap::Subcommand)]
pub enum Cow {
    /// Fail unless the source, its commit and the sparse folder exist
    CanRead(Source),
    /// Fail unless the tree has a folder for a sparse checkout
    CanSparse(Source),
    /// Fail if the target already holds a work folder
    CanWork(WorkFolder),
    /// Fail unless a loop volume can be made and mounted
    CanMount { filesystem: Filesystem },
    /// Fail unless files on the target's volume can be cloned
    CanReflink(WorkFolder),
    /// Fail unless OverlayFS can be mounted on the target; with a lower folder, try it
    CanOverlay {
        #[command(flatten)]
        work: WorkFolder,
        #[arg(long)]
        lower: Option<PathBuf>,
    },
    /// Fail if Riftri declines to make a view of the fixture on this volume
    CanRiftri {
        #[command(flatten)]
        driver: Driver,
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
        work: WorkFolder,
        tree: Tree,
        #[command(flatten)]
        source: Source,
    },
    /// Print what the fixture holds
    Facts(WorkFolder),
    /// Give a tool its own repository
    Prepare(Driver),
    /// Make a view
    Add {
        #[command(flatten)]
        driver: Driver,
        view: String,
        #[arg(long, default_value = "full")]
        checkout: Checkout,
    },
    /// Make a view that stays until `collect`, for the others to be compared with
    AddWitness(Driver),
    /// Overwrite 4 MiB of a view's payload
    Write(NamedView),
    /// Print the bytes that the file system charges for a view's payload, where it says
    Accounted(NamedView),
    /// Fail unless a view is clean and matches the manifest
    Verify {
        #[command(flatten)]
        named: NamedView,
        #[arg(long, default_value = "full")]
        checkout: Checkout,
    },
    /// Fail unless the witness and the base match the manifest
    Untouched(ToolFolder),
    /// Fail if a write to one view reaches another, or the base
    Isolated(ToolFolder),
    /// Remove every view but the witness, with its tool
    Remove(Driver),
    /// Remove every view and base, with its tool
    Collect(Driver),
}

/// These arguments name one view of one tool.
#[derive(clap::Args)]
pub struct NamedView {
    #[command(flatten)]
    tool_folder: ToolFolder,
    view: String,
}

impl NamedView {
    fn path(&self) -> PathBuf {
        self.tool_folder.view(&self.view)
    }
}

/// How Git and the systems say that a volume is full. Git does not always give the reason.
const FULL_VOLUME: [&str; 5] = [
    "No space left on device",
    "quota exceeded",
    "not enough space",
    "unable to write",
    "Unexpected checksum",
];

/// Runs one step, and adds advice to an error that tells of a full volume.
pub fn run(command: Cow) -> Result<()> {
    let Err(error) = dispatch(command) else {
        return Ok(());
    };
    let text = format!("{error:#}");
    if FULL_VOLUME.iter().any(|words| text.contains(words)) {
        bail!(
            "{text}\nthe volume is full, or cannot be written. Free some space, or raise --set volume_mib."
        );
    }
    Err(error)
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
            driver,
            checkout,
            log,
        } => probes::can_riftri(&driver, checkout, &log),
        Cow::Mounts { path } => print(mounts::describe(&path)?),
        Cow::Unmount { path, keep } => mounts::release(&path, &keep),
        Cow::Fixture { work, tree, source } => fixture::create(&work, tree, &source),
        Cow::Facts(work) => print(serde_json::to_string(&work.facts()?)?),
        Cow::Prepare(driver) => fixture::prepare(&driver),
        Cow::Add {
            driver,
            view,
            checkout,
        } => print(views::add(&driver, &view, checkout)?),
        Cow::AddWitness(driver) => views::add_witness(&driver),
        Cow::Write(named) => views::write_payload(&named.path()),
        Cow::Accounted(named) => print(views::accounted(&named.path())?),
        Cow::Verify { named, checkout } => {
            checks::verify(&named.tool_folder, &named.view, checkout)
        }
        Cow::Untouched(tool_folder) => checks::untouched(&tool_folder),
        Cow::Isolated(tool_folder) => checks::isolated(&tool_folder),
        Cow::Remove(driver) => views::remove_all(&driver, Some(layout::WITNESS)),
        Cow::Collect(driver) => views::collect(&driver),
    }
}
