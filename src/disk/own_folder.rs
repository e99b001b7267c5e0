//! Folders that are benchgate's own: a bundle, a vault, the state folder, the workspace and the
//! copies in it.
//!
//! A bundle may come from anyone, and a copy holds whatever a revision has. So no link in one is
//! ever followed.

mod batch;
mod carrying;

pub use self::batch::Batch;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use tempfile::TempDir;

use super::places::{folder_of, metadata_if_present};
use super::replacement::{rename_over, unwritten};
use super::syncing::{create_folders, sync_folder};

/// A folder whose files benchgate may replace and remove. Every name is a path from its top.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnFolder {
    root: PathBuf,
}

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// Another thread may make the same folder at the same moment, as in a bundle that was moved away.
fn create_synced_folder(folder: &Path) -> io::Result<()> {
    if let Err(error) = fs::create_dir(folder)
        && !is_real_folder(folder)
    {
        return Err(error);
    }
    sync_folder(folder_of(folder))
}

impl OwnFolder {
    /// Takes the folder at this path for benchgate's own. It need not exist.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    /// Makes the folder itself, with those above it.
    pub fn create(&self) -> io::Result<()> {
        create_folders(&self.root).map(drop)
    }

    /// Makes the folder itself, which must not exist, so that only this user can enter it.
    pub fn create_private(&self) -> io::Result<()> {
        #[cfg(unix)]
        return std::os::unix::fs::DirBuilderExt::mode(&mut fs::DirBuilder::new(), 0o700)
            .create(&self.root);
        #[cfg(windows)]
        return fs::create_dir(&self.root);
    }

    /// The path of each folder on the way to a name and then of the name itself, outermost first.
    fn way_to(&self, name: &Path) -> Result<Vec<PathBuf>> {
        let mut way = Vec::new();
        let mut path = self.root.clone();
        for part in name.components() {
            let Component::Normal(part) = part else {
                bail!("`{}` leads out of {}", name.display(), self.root.display());
            };
            path.push(part);
            way.push(path.clone());
        }
        Ok(way)
    }

    /// Gives a folder in this one, which is made if it is missing. A link or a file on the way is
    /// refused.
    pub fn subfolder(&self, name: impl AsRef<Path>) -> Result<Self> {
        for folder in self.way_to(name.as_ref())? {
            match metadata_if_present(&folder)? {
                Some(found) if found.is_dir() => {}
                Some(_) => {
                    bail!(
                        "{} is a link or a file, so nothing is written under it. Remove it.",
                        folder.display()
                    )
                }
                None => create_synced_folder(&folder)
                    .with_context(|| format!("cannot create {}", folder.display()))?,
            }
        }
        Ok(Self::at(self.path(name)))
    }

    /// The path for a file, in a folder that exists.
    fn place_for(&self, name: &Path) -> Result<PathBuf> {
        self.way_to(name)?;
        self.subfolder(name.parent().unwrap_or(Path::new("")))?;
        Ok(self.path(name))
    }

    /// The path of an entry, unless it is missing or only a link leads there.
    pub(super) fn find(&self, name: &Path) -> Result<Option<PathBuf>> {
        let mut way = self.way_to(name)?;
        let path = way
            .pop()
            .with_context(|| format!("no entry of {} is named", self.root.display()))?;
        let is_direct = way.iter().all(|folder| is_real_folder(folder));
        if !is_direct || metadata_if_present(&path)?.is_none() {
            return Ok(None);
        }
        Ok(Some(path))
    }

    pub fn write(
        &self,
        name: impl AsRef<Path>,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.write_together(|batch| batch.write(name, fill))
    }

    pub fn write_text(&self, name: impl AsRef<Path>, text: &str) -> Result<()> {
        self.write_together(|batch| batch.write_text(name, text))
    }

    pub fn write_json(&self, name: impl AsRef<Path>, value: &impl Serialize) -> Result<()> {
        self.write_together(|batch| batch.write_json(name, value))
    }

    pub fn write_copy(&self, name: impl AsRef<Path>, source: &Path) -> Result<()> {
        self.write(name, |copy| {
            io::copy(&mut File::open(source)?, copy).map(drop)
        })
    }

    /// Gives a file a second name here or, where a link is not possible, a copy. The result says
    /// whether it is a copy.
    pub fn duplicate(&self, name: &str, source: &Path) -> Result<bool> {
        let path = self.place_for(name.as_ref())?;
        let link = path.with_added_extension("link");
        if fs::hard_link(source, &link).is_err() {
            self.write_copy(name, source)?;
            return Ok(true);
        }
        rename_over(&link, &path)
            .and_then(|()| sync_folder(folder_of(&path)))
            .with_context(|| unwritten(&path))?;
        Ok(false)
    }

    /// Opens a file to add to its end.
    pub fn append_to(&self, name: impl AsRef<Path>) -> Result<File> {
        let path = self.place_for(name.as_ref())?;
        if path.is_symlink() {
            self.remove(name)?;
        }
        File::options()
            .create(true)
            .append(true)
            .open(&path)
            .with_context(|| unwritten(&path))
    }

    pub fn rename(&self, old: impl AsRef<Path>, new: impl AsRef<Path>) -> Result<()> {
        let old = self.place_for(old.as_ref())?;
        let new = self.place_for(new.as_ref())?;
        let renamed = fs::rename(&old, &new).and_then(|()| sync_folder(folder_of(&new)));
        renamed.with_context(|| format!("cannot move {} to {}", old.display(), new.display()))
    }

    /// Removes a file, a link, or a folder with all that it holds, if it is there.
    pub fn remove(&self, name: impl AsRef<Path>) -> Result<()> {
        let Some(path) = self.find(name.as_ref())? else {
            return Ok(());
        };
        // On Windows a link to a folder is removed as a folder is.
        let is_folder = path.is_dir() && (cfg!(windows) || !path.is_symlink());
        let removed = if is_folder {
            fs::remove_dir_all(&path)
        } else {
            fs::remove_file(&path)
        };
        removed.with_context(|| format!("cannot remove {}", path.display()))
    }

    /// Removes the folder itself, and those in it, as far as they hold no file.
    pub fn remove_empty_folders(&self) -> io::Result<()> {
        let innermost_first = walkdir::WalkDir::new(&self.root)
            .min_depth(1)
            .contents_first(true);
        for entry in innermost_first {
            let entry = entry?;
            if entry.file_type().is_dir() {
                fs::remove_dir(entry.path())?;
            }
        }
        fs::remove_dir(&self.root)
    }
}

/// These writes are for the workspace, which goes at teardown. Nothing there needs to outlast a
/// power cut, so nothing waits for the disk.
impl OwnFolder {
    /// Makes a folder in this one. A link or a file on the way is removed, as a checkout would
    /// remove it.
    pub fn make_way_for_folder(&self, name: impl AsRef<Path>) -> Result<Self> {
        for folder in self.way_to(name.as_ref())? {
            if !is_real_folder(&folder) {
                self.remove(folder.strip_prefix(&self.root)?)?;
                fs::create_dir(&folder)
                    .with_context(|| format!("cannot create {}", folder.display()))?;
            }
        }
        Ok(Self::at(self.path(name)))
    }

    /// The path for a file, with nothing at it.
    pub(super) fn make_way_for_file(&self, name: &Path) -> Result<PathBuf> {
        self.make_way_for_folder(name.parent().unwrap_or(Path::new("")))?;
        self.remove(name)?;
        Ok(self.path(name))
    }

    /// Writes a file in place of whatever has its name.
    pub fn put(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        let path = self.make_way_for_file(name.as_ref())?;
        fs::write(&path, bytes).with_context(|| unwritten(&path))
    }

    /// Copies a file, with its mode, in place of whatever has this name.
    pub fn put_copy(&self, name: impl AsRef<Path>, source: &Path) -> Result<()> {
        fs::copy(source, self.make_way_for_file(name.as_ref())?)?;
        Ok(())
    }

    /// Like [`Self::put_copy`], for a copy that is to have this time of modification.
    pub fn put_dated_copy(
        &self,
        name: &Path,
        source: &Path,
        time: std::time::SystemTime,
    ) -> Result<()> {
        self.put_copy(name, source)?;
        Ok(filetime::set_file_mtime(self.path(name), time.into())?)
    }

    /// Like [`Self::put`], for a file that is to be executed.
    pub fn put_script(&self, name: &Path, bytes: &[u8]) -> Result<()> {
        let path = self.make_way_for_file(name)?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
        let file = options.write(true).create_new(true).open(&path);
        file.and_then(|mut file| file.write_all(bytes))
            .with_context(|| unwritten(&path))
    }

    /// Clears a name for a link, which `create` makes at the path that it is given.
    pub fn put_link(
        &self,
        name: impl AsRef<Path>,
        create: impl FnOnce(&Path) -> io::Result<()>,
    ) -> Result<()> {
        Ok(create(&self.make_way_for_file(name.as_ref())?)?)
    }

    /// Makes a folder in this one that is removed when it is dropped.
    pub fn temporary_subfolder(&self) -> io::Result<TempDir> {
        tempfile::tempdir_in(&self.root)
    }

    /// Finds out whether the folder takes so many bytes, with a file that has no name.
    pub fn try_writing(&self, bytes: usize) -> io::Result<()> {
        tempfile::tempfile_in(&self.root)?.write_all(&vec![1; bytes])
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_written_or_removed_through_a_link_or_above_the_folder() {
        let inside = tempfile::tempdir().unwrap();
        let outside = tempfile::tempdir().unwrap();
        let folder = OwnFolder::at(inside.path());
        let precious = outside.path().join("precious");
        fs::write(&precious, "mine").unwrap();
        let link = |name: &str, target: &Path| {
            std::os::unix::fs::symlink(target, folder.path(name)).unwrap()
        };
        link("out", outside.path());
        for name in ["replaced", "put", "appended"] {
            link(name, &precious);
        }

        assert!(folder.write_text("out/precious", "lost").is_err());
        assert!(folder.write_text("../escaped", "lost").is_err());
        assert!(folder.write_text(&precious, "lost").is_err());
        folder.remove("out/precious").unwrap();
        folder.write_text("replaced", "new").unwrap();
        folder.put("put", b"new").unwrap();
        folder
            .append_to("appended")
            .unwrap()
            .write_all(b"new")
            .unwrap();
        folder.put("out/precious", b"new").unwrap();

        assert_eq!(fs::read_to_string(&precious).unwrap(), "mine");
        for name in ["replaced", "put", "appended", "out/precious"] {
            assert_eq!(
                fs::read_to_string(folder.path(name)).unwrap(),
                "new",
                "{name}"
            );
        }
    }
}
