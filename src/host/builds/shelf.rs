//! The builds of one repository, which one run at a time may use.
//!
//! ```text
//! sides/QXZJ-private  where a side lies while it is built; nothing is there while commands run
//! sides/0001-private  where it lies while it runs
//! kept/TIME-BYTES     its products and their record, between runs
//! in-place            if this is there, each side is built where it runs
//! ```

use std::collections::BTreeMap;
use std::fs;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use lazy_regex::regex_captures;
use walkdir::WalkDir;

use super::record::{RECORD, Record};
use super::removal::remove_tree;
use crate::bundle::lock::Lock;
use crate::disk::OwnFolder;
use crate::model::{StoredPath, ToolId};

pub(super) const SIDES: &str = "sides";
/// It is as long as the number of a side, and so odd that a piece of it can be told in a program.
const BUILDING: &str = "QXZJ";
/// A compiler may put the last eight bytes of a path into an instruction. This keeps what differs
/// between two homes out of those.
const SUFFIX: &str = "-private";
pub(super) const KEPT: &str = "kept";
const IN_PLACE: &str = "in-place";

/// The folder of one repository in the cache, and the lock on it.
pub struct Shelf {
    folder: OwnFolder,
    _lock: Lock,
}

/// The home of a build that a new one might start from.
pub struct EarlierBuild {
    pub home: OwnFolder,
    /// It is a side of this run, so its files are copied and not taken.
    pub is_in_use: bool,
}

/// A build that no run is using.
pub struct KeptBuild {
    pub home: PathBuf,
    pub last_used: SystemTime,
    pub bytes: u64,
}

impl KeptBuild {
    /// Its name holds both facts, so that nothing has to be opened to trim the cache.
    fn name(last_used: SystemTime, bytes: u64) -> String {
        let time = last_used.duration_since(UNIX_EPOCH).unwrap_or_default();
        format!("{:016}-{bytes}", time.as_micros())
    }

    fn at(home: PathBuf) -> Option<Self> {
        let name = home.file_name()?.to_str()?;
        let (_, time, bytes) = regex_captures!(r"^([0-9]{16})-([0-9]+)$", name)?;
        Some(Self {
            last_used: UNIX_EPOCH + Duration::from_micros(time.parse().ok()?),
            bytes: bytes.parse().ok()?,
            home,
        })
    }

    pub(super) fn shelf(&self) -> &Path {
        self.home.ancestors().nth(2).unwrap_or(&self.home)
    }
}

/// The folders in a folder, without links to any.
pub(super) fn folders_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.map(|entry| entry.path())
}

/// The kept builds of one shelf, the last used first.
pub(super) fn kept_in(shelf: &Path) -> Vec<KeptBuild> {
    let mut builds = Vec::from_iter(folders_in(&shelf.join(KEPT)).filter_map(KeptBuild::at));
    builds.sort_by_key(|build| std::cmp::Reverse(build.last_used));
    builds
}

impl Shelf {
    /// There is none while another run has it. What a killed run has left is put away.
    pub(super) fn open(folder: OwnFolder, user: &Path) -> Result<Option<Self>> {
        let Some(lock) = Lock::acquire(&folder.path("run"), user)? else {
            return Ok(None);
        };
        folder.subfolder(SIDES)?;
        folder.subfolder(KEPT)?;

        let shelf = Self {
            folder,
            _lock: lock,
        };
        shelf.put_sides_away()?;
        Ok(Some(shelf))
    }

    /// The folder that holds the homes of the sides.
    pub fn sides(&self) -> OwnFolder {
        OwnFolder::at(self.folder.path(SIDES))
    }

    pub fn home_of(&self, tool: ToolId) -> OwnFolder {
        OwnFolder::at(self.sides().path(format!("{:04}{SUFFIX}", tool.0)))
    }

    /// The one home in which every side is built, unless each is built in its own.
    pub fn building_place(&self) -> Option<OwnFolder> {
        let is_in_place = self.folder.path(IN_PLACE).exists();
        (!is_in_place).then(|| OwnFolder::at(self.sides().path(format!("{BUILDING}{SUFFIX}"))))
    }

    pub fn build_in_place_from_now_on(&self) -> Result<()> {
        self.folder.write_text(IN_PLACE, "")
    }

    /// Moves a home to where there is none.
    pub fn move_home(&self, home: &OwnFolder, place: &OwnFolder) -> Result<()> {
        if home == place {
            return Ok(());
        }
        // A daemon of an earlier build may have written there.
        self.discard(place)?;
        let name = place.root().strip_prefix(self.folder.root())?;
        self.folder.move_here(name, home.root())
    }

    pub fn discard(&self, home: &OwnFolder) -> Result<()> {
        remove_tree(home.root())
    }

    fn homes_of_sides(&self) -> Vec<OwnFolder> {
        let entries = fs::read_dir(self.sides().root())
            .into_iter()
            .flatten()
            .flatten();
        let mut homes: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        homes.sort();
        homes.into_iter().map(OwnFolder::at).collect()
    }

    /// Those that no side needs come first, as it costs nothing to take their files.
    pub(super) fn earlier_builds(&self) -> Vec<EarlierBuild> {
        let kept = kept_in(self.folder.root())
            .into_iter()
            .map(|build| EarlierBuild {
                home: OwnFolder::at(build.home),
                is_in_use: false,
            });
        let sides = self.homes_of_sides().into_iter().map(|home| EarlierBuild {
            home,
            is_in_use: true,
        });
        kept.chain(sides).collect()
    }

    pub fn put_sides_away(&self) -> Result<()> {
        for home in self.homes_of_sides() {
            self.put_away(&home)?;
        }
        Ok(())
    }

    /// Keeps the products of a side for later builds. Its sources go, with all that its runs wrote.
    pub fn put_away(&self, home: &OwnFolder) -> Result<()> {
        let record = Record::of(home.root()).filter(|_| !home.root().is_symlink());
        let Some(record) = record else {
            return self.discard(home);
        };
        let Ok(bytes) = remove_all_but_products(home, &record) else {
            return self.discard(home);
        };

        let name = KeptBuild::name(SystemTime::now(), bytes);
        self.folder
            .move_here(Path::new(KEPT).join(name), home.root())
    }
}

/// Whether a name is one of these, or that of a folder with one.
fn holds_any<T>(entries: &BTreeMap<StoredPath, T>, name: &Path) -> bool {
    let mut later = entries.range::<Path, _>((Bound::Included(name), Bound::Unbounded));
    later
        .next()
        .is_some_and(|(entry, _)| entry.starts_with(name))
}

/// Gives the size of what is left.
fn remove_all_but_products(home: &OwnFolder, record: &Record) -> Result<u64> {
    let mut bytes = 0;
    let mut walk = WalkDir::new(home.root()).min_depth(1).into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry?;
        let name = entry.path().strip_prefix(home.root())?;
        if name == RECORD || holds_any(&record.products, name) || holds_any(&record.links, name) {
            bytes += entry.metadata()?.len();
            continue;
        }
        if entry.file_type().is_dir() {
            walk.skip_current_dir();
        }
        remove_tree(entry.path())?;
    }
    Ok(bytes)
}
