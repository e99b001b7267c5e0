//! `prune`: removes old bundles from the state folder, where quick comparisons leave them.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::print;
use crate::bundle::{Bundle, JOURNAL};
use crate::host::{UndoList, user_state};
use crate::model::{BYTES, Exit, counted, format_value, parse_duration};
use crate::report::{Contents, OwnFiles, contents_of};

const USUAL_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
/// From either of these on, a run says that the bundles have piled up.
const MANY_BUNDLES: usize = 500;
const MANY_BYTES: u64 = 250 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only those that were last run longer ago than this [default: 30d, or any age with --keep]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    older_than: Option<Duration>,
    /// Keep the newest N, whatever their age
    #[arg(long, value_name = "N")]
    keep: Option<usize>,
    /// List them, and remove none
    #[arg(long)]
    dry_run: bool,
}

fn size_of(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files
        .filter_map(|entry| entry.metadata().ok())
        .map(|metadata| metadata.len())
        .sum()
}

fn size_text(bytes: u64) -> String {
    format_value(bytes as f64, BYTES)
}

/// A link, or a folder without a journal, is not benchgate's to remove.
fn bundles_on(shelf: &Path) -> impl Iterator<Item = (SystemTime, Bundle)> {
    let entries = std::fs::read_dir(shelf).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let bundles = folders.map(|entry| Bundle::at(entry.path()));
    bundles.filter_map(|bundle| {
        Some((
            bundle.path(JOURNAL).metadata().ok()?.modified().ok()?,
            bundle,
        ))
    })
}

/// Why an old bundle stays.
#[derive(derive_more::Display)]
enum Kept {
    #[display("it is running")]
    Running,
    #[display("its run has not put the host back")]
    Unrestored,
    #[display("its draft was edited")]
    EditedDraft,
    #[display("it holds {}, which is not benchgate's to remove", _0.display())]
    Foreign(PathBuf),
}

fn removable_files(bundle: &Bundle) -> Result<OwnFiles, Kept> {
    if bundle.is_live() {
        return Err(Kept::Running);
    }
    if UndoList::read(bundle).is_ok_and(|list| !list.entries().is_empty()) {
        return Err(Kept::Unrestored);
    }
    match contents_of(bundle) {
        Contents::OnlyOwn(files) => Ok(files),
        Contents::EditedDraft => Err(Kept::EditedDraft),
        Contents::Foreign(file) => Err(Kept::Foreign(file)),
    }
}

/// What to say after a run that has added this bundle.
pub fn size_notice(bundle: &Bundle) -> Option<String> {
    let shelf = user_state::time_shelf();
    let count = bundle
        .root()
        .starts_with(&shelf)
        .then(|| bundles_on(&shelf).take(MANY_BUNDLES).count())?;
    let amount = match count {
        MANY_BUNDLES => format!("{MANY_BUNDLES} bundles or more"),
        _ => Some(size_of(&shelf))
            .filter(|bytes| *bytes >= MANY_BYTES)
            .map(|it| size_text(it) + " of bundles")?,
    };
    Some(format!(
        "{} holds {amount}. `benchgate prune` removes old ones.\n",
        shelf.display()
    ))
}

pub fn run(
    Arguments {
        older_than,
        keep,
        dry_run,
    }: Arguments,
) -> Result<Exit> {
    let shelf = user_state::time_shelf();
    let age = older_than.unwrap_or(if keep.is_some() {
        Duration::ZERO
    } else {
        USUAL_AGE
    });
    let mut bundles = Vec::from_iter(bundles_on(&shelf));
    bundles.sort_by(|(left, one), (right, other)| (right, other.root()).cmp(&(left, one.root())));
    let is_old = |(time, _): &&(SystemTime, Bundle)| time.elapsed().unwrap_or_default() >= age;
    let (mut count, mut freed) = (0, 0);
    for (_, bundle) in bundles.iter().skip(keep.unwrap_or(0)).filter(is_old) {
        let (root, bytes) = (bundle.root(), size_of(bundle.root()));
        let files = match removable_files(bundle) {
            Ok(files) => files,
            Err(reason) => {
                print(&format!("Kept {}: {reason}.\n", root.display()));
                continue;
            }
        };
        match dry_run {
            true => print(&format!("{}  {}\n", root.display(), size_text(bytes))),
            false => files.remove()?,
        }
        (count, freed) = (count + 1, freed + bytes);
    }
    let verb = if dry_run { "Would remove" } else { "Removed" };
    let all = counted(bundles.len(), "bundle");
    print(&format!(
        "{verb} {count} of {all} in {}, with {}.\n",
        shelf.display(),
        size_text(freed)
    ));
    if count < bundles.len() && older_than.is_none() && keep.is_none() {
        print("For those of the last 30 days too, pass --older-than 7d or --keep 20.\n");
    }
    Ok(Exit::Done)
}
