//! `prune`: removes old bundles from the state folder, where quick comparisons leave them, and old
//! builds from the cache.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::printing::print;
use crate::bundle::{Bundle, JOURNAL};
use crate::host::builds::Cache;
use crate::host::{UndoList, user_state};
use crate::model::{BYTES, Exit, counted, format_value, parse_duration};
use crate::report::{Contents, OwnFiles, contents_of};

const USUAL_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
/// From either of these on, a run says that the bundles have piled up.
const MANY_BUNDLES: usize = 500;
const MANY_BYTES: u64 = 250 << 20;
/// Smaller bundles are too many before they are too heavy.
const LARGE_BUNDLE: u64 = MANY_BYTES / MANY_BUNDLES as u64;

/// The arguments of `prune`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Only the bundles and builds that were last used longer ago than this [default: 30d, or any age with --keep]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    older_than: Option<Duration>,
    /// Keep the newest N of each, whatever their age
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

/// A bundle in the state folder.
struct Shelved {
    bundle: Bundle,
    last_run: SystemTime,
}

impl Shelved {
    /// A link, or a folder without a journal, is not benchgate's to remove.
    fn of(entry: DirEntry) -> Option<Self> {
        if !entry.file_type().ok()?.is_dir() {
            return None;
        }
        let bundle = Bundle::at(entry.path());
        let journal = bundle.path(JOURNAL).metadata().ok()?;
        let last_run = journal.modified().ok()?;
        Some(Self { bundle, last_run })
    }

    /// The name tells apart two that were run at the same time.
    fn recency(&self) -> (SystemTime, &Path) {
        (self.last_run, self.bundle.root())
    }
}

fn bundles_on(shelf: &Path) -> impl Iterator<Item = Shelved> {
    let entries = std::fs::read_dir(shelf).into_iter().flatten().flatten();
    entries.filter_map(Shelved::of)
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

/// How much a shelf holds with this new bundle, if that is much.
fn excess_on(shelf: &Path, new_bundle: &Path) -> Option<String> {
    if bundles_on(shelf).take(MANY_BUNDLES).count() == MANY_BUNDLES {
        return Some(format!("{MANY_BUNDLES} bundles or more"));
    }
    // To weigh a full shelf takes longer than a short run.
    if size_of(new_bundle) < LARGE_BUNDLE {
        return None;
    }
    let bytes = size_of(shelf);
    if bytes < MANY_BYTES {
        return None;
    }
    Some(format!("{} of bundles", size_text(bytes)))
}

/// What to say after a run that has added this bundle, if the bundles have piled up.
pub fn size_notice(bundle: &Bundle) -> Option<String> {
    let shelf = user_state::time_shelf();
    if !bundle.root().starts_with(&shelf) {
        return None;
    }
    let amount = excess_on(&shelf, bundle.root())?;
    Some(format!(
        "{} holds {amount}. `benchgate prune` removes old ones.\n",
        shelf.display()
    ))
}

/// Removes one bundle, or in a dry run lists it. It gives the bytes that this frees, or none for a
/// bundle that has to stay.
fn remove(bundle: &Bundle, dry_run: bool) -> Result<Option<u64>> {
    let root = bundle.root().display();
    let bytes = size_of(bundle.root());
    let files = match removable_files(bundle) {
        Ok(files) => files,
        Err(reason) => {
            print(&format!("Kept {root}: {reason}.\n"));
            return Ok(None);
        }
    };
    if dry_run {
        print(&format!("{root}  {}\n", size_text(bytes)));
    } else {
        files.remove()?;
    }
    Ok(Some(bytes))
}

/// Removes the builds beyond the newest `keep` that are old enough. The result says whether any
/// stay for being too young.
fn prune_builds(least_age: Duration, keep: usize, dry_run: bool) -> Result<bool> {
    let cache = Cache::find()?;
    if !dry_run {
        cache.tidy()?;
    }
    let builds = cache.builds();
    if builds.is_empty() {
        return Ok(false);
    }

    let mut count = 0;
    let mut freed = 0;
    let mut has_young = false;
    for build in builds.iter().skip(keep) {
        let home = build.home.display();
        if build.last_used.elapsed().unwrap_or_default() < least_age {
            has_young = true;
            continue;
        }
        if dry_run {
            print(&format!("{home}  {}\n", size_text(build.bytes)));
        } else if !cache.remove(build)? {
            print(&format!("Kept {home}: a run is using its repository.\n"));
            continue;
        }
        count += 1;
        freed += build.bytes;
    }

    let verb = if dry_run { "Would remove" } else { "Removed" };
    let all = counted(builds.len(), "build");
    let root = cache.root().display();
    print(&format!(
        "{verb} {count} of {all} in {root}, with {}.\n",
        size_text(freed)
    ));
    Ok(has_young)
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let Arguments {
        older_than,
        keep,
        dry_run,
    } = arguments;
    let least_age = match (older_than, keep) {
        (Some(age), _) => age,
        (None, Some(_)) => Duration::ZERO,
        (None, None) => USUAL_AGE,
    };
    let shelf = user_state::time_shelf();
    let mut bundles: Vec<Shelved> = bundles_on(&shelf).collect();
    bundles.sort_by(|one, other| other.recency().cmp(&one.recency()));

    let mut count = 0;
    let mut freed = 0;
    for shelved in bundles.iter().skip(keep.unwrap_or(0)) {
        let age = shelved.last_run.elapsed().unwrap_or_default();
        if age < least_age {
            continue;
        }
        if let Some(bytes) = remove(&shelved.bundle, dry_run)? {
            count += 1;
            freed += bytes;
        }
    }

    let verb = if dry_run { "Would remove" } else { "Removed" };
    let all = counted(bundles.len(), "bundle");
    print(&format!(
        "{verb} {count} of {all} in {}, with {}.\n",
        shelf.display(),
        size_text(freed)
    ));
    let has_young_builds = prune_builds(least_age, keep.unwrap_or(0), dry_run)?;
    if (count < bundles.len() || has_young_builds) && older_than.is_none() && keep.is_none() {
        print("For those of the last 30 days too, pass --older-than 7d or --keep 20.\n");
    }
    Ok(Exit::Done)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shelf_is_weighed_only_after_a_large_bundle() {
        let shelf = tempfile::tempdir().unwrap();
        let excess_after = |name: &str, bytes: u64| {
            let bundle = shelf.path().join(name);
            std::fs::create_dir(&bundle).unwrap();
            let journal = std::fs::File::create(bundle.join(JOURNAL)).unwrap();
            journal.set_len(bytes).unwrap();
            excess_on(shelf.path(), &bundle)
        };
        assert_eq!(excess_after("large", 1 << 20), None);
        assert_eq!(
            excess_after("huge", 299 << 20),
            Some(format!("{} of bundles", size_text(300 << 20)))
        );
        assert_eq!(excess_after("small", 50 << 10), None);
    }
}
