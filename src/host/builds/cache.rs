//! The folder in which builds are kept, and the size to which it is held.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use lazy_regex::regex_is_match;

use super::removal::remove_tree;
use super::shelf::{KEPT, KeptBuild, SIDES, Shelf, folders_in, kept_in};
use crate::disk::{OwnFolder, hash_of_place, real_place};
use crate::host::{os, user_state};
use crate::model::{parse_size, text_of};

const SIZE_VARIABLE: &str = "BENCHGATE_CACHE_SIZE";
const USUAL_SIZE: u64 = 10 << 30;
const MOST_OF_ONE_REPOSITORY: usize = 6;
/// A volume with less room than this counts as full.
const LEAST_ROOM: u64 = 64 << 20;
const SHELF_DIGITS: usize = 16;
/// It tells backup programs to pass over the folder.
const TAG: (&str, &str) = (
    "CACHEDIR.TAG",
    "Signature: 8a477f597d28d172789f06886806bc55\n",
);

/// This user's kept builds, of all repositories.
pub struct Cache {
    folder: OwnFolder,
    most_bytes: u64,
}

fn stated_size() -> Result<u64> {
    let Some(text) = std::env::var_os(SIZE_VARIABLE) else {
        return Ok(USUAL_SIZE);
    };
    parse_size(&text_of(text)).map_err(|error| anyhow!("{SIZE_VARIABLE}: {error}"))
}

impl Cache {
    /// Finds the cache, and writes nothing.
    pub fn find() -> Result<Self> {
        Ok(Self {
            folder: OwnFolder::at(real_place(&user_state::build_cache()?)),
            most_bytes: stated_size()?,
        })
    }

    pub fn root(&self) -> &Path {
        self.folder.root()
    }

    pub fn is_turned_off(&self) -> bool {
        self.most_bytes == 0
    }

    pub fn is_full(&self) -> bool {
        os::room_at(self.root()).is_some_and(|room| room < LEAST_ROOM)
    }

    /// Takes the shelf of a repository for the run in this bundle, or says why that cannot be.
    pub fn open_shelf(&self, repository: &Path, bundle: &Path) -> Result<Shelf> {
        let root = self.root().display();
        if self.root().starts_with(real_place(repository)) {
            bail!("{root} lies in the work tree, whose settings a build there would find");
        }
        self.create()
            .with_context(|| format!("cannot write {root}"))?;
        if os::is_anothers(self.root()) {
            bail!("{root} is another user's");
        }
        if os::forbids_programs(self.root()) {
            bail!("no program may be run in {root}");
        }
        if self.is_full() {
            bail!("{root} is full");
        }

        let folder = self
            .folder
            .subfolder(&hash_of_place(repository)[..SHELF_DIGITS])?;
        Shelf::open(folder, bundle)?.context("another run is using those of this repository")
    }

    fn create(&self) -> Result<()> {
        if !self.root().exists() {
            OwnFolder::at(self.root().parent().context("it has no parent")?).create()?;
            // Another run may have been quicker.
            let _ = self.folder.create_private();
        }
        let (name, signature) = TAG;
        if !self.folder.path(name).exists() {
            self.folder.put(name, signature.as_bytes())?;
        }
        Ok(())
    }

    fn shelves(&self) -> impl Iterator<Item = PathBuf> + use<> {
        folders_in(self.root()).filter(|shelf| {
            let name = text_of(shelf.file_name().unwrap_or_default());
            regex_is_match!("^[0-9a-f]{16}$", &name) && shelf.join(KEPT).is_dir()
        })
    }

    /// Every build that no run is using, the last used first.
    pub fn builds(&self) -> Vec<KeptBuild> {
        let mut builds = Vec::from_iter(self.shelves().flat_map(|shelf| kept_in(&shelf)));
        builds.sort_by_key(|build| std::cmp::Reverse(build.last_used));
        builds
    }

    /// Puts away the sides that killed runs have left, so that they count as kept builds.
    pub fn tidy(&self) -> Result<()> {
        for shelf in self.shelves() {
            if folders_in(&shelf.join(SIDES)).next().is_some() {
                Shelf::open(OwnFolder::at(shelf), self.root())?;
            }
        }
        Ok(())
    }

    /// Removes a build, unless a run has its repository. The result says whether it is gone.
    pub fn remove(&self, build: &KeptBuild) -> Result<bool> {
        let Some(_shelf) = Shelf::open(OwnFolder::at(build.shelf()), self.root())? else {
            return Ok(false);
        };
        remove_tree(&build.home)?;
        Ok(true)
    }

    /// Removes the builds that were used longest ago, until the rest are within the limits.
    pub fn trim(&self) -> Result<()> {
        self.tidy()?;
        let mut staying: Vec<KeptBuild> = Vec::new();
        let mut room = self.most_bytes;
        for build in self.builds() {
            let siblings = staying
                .iter()
                .filter(|other| other.shelf() == build.shelf());
            if build.bytes > room || siblings.count() == MOST_OF_ONE_REPOSITORY {
                self.remove(&build)?;
                continue;
            }
            room -= build.bytes;
            staying.push(build);
        }
        Ok(())
    }
}
