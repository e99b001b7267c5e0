//! The files that a command writes in the user's places, and the rules that admit them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::ledger::Ledger;
use super::own_folder::OwnFolder;
use super::places::{
    FileIdentity, folder_of, hash_of_place, is_same_place, metadata_if_present, real_place,
    with_real_parents,
};
use super::replacement::{Replacement, put_in_place, unwritten};
use super::syncing::{create_folders, sync_folder};
use crate::model::{ReadFiles, text_of};

/// The variable that names a file which all the commands of a step in GitHub Actions add to.
const STEP_SUMMARY_VARIABLE: &str = "GITHUB_STEP_SUMMARY";

/// What a file is to the command, so that no output may land on it.
#[derive(Clone, Copy, Debug, PartialEq, derive_more::Display)]
pub enum Need {
    #[display("the input of a command")]
    Input,
    #[display("a file that a command names")]
    Argument,
    #[display("a tool's program")]
    Program,
    #[display("a target")]
    Target,
    #[display("part of a resource, which is to stay as it was found")]
    Resource,
    #[display("the baseline")]
    Baseline,
    #[display("a file that the run has read, such as its input or its baseline")]
    Read,
    #[display("the suite")]
    Suite,
    #[display("a file that the charts are drawn from")]
    Source,
    #[display("one of a bundle's own files")]
    Bundle,
    #[display("part of benchgate's own state")]
    State,
    #[display("another output of this command")]
    Output,
}

/// Why benchgate may write at a path.
#[derive(Clone, Copy)]
pub enum Right<'a> {
    /// The user named this very file. It is replaced, and a link or a device is written through.
    Named,
    /// benchgate chose the name, so nothing may have it.
    New,
    /// benchgate chose the name, so a file that has it must pass this test of being benchgate's.
    Own(&'a dyn Fn(&Path) -> bool),
}

/// What one command reads and what it is to write. Asking changes nothing, so a clash is refused
/// before the work.
#[derive(Clone, Default)]
pub struct Outputs {
    needed: Places,
    /// The files that a command names. Each must stay, unless one of the `ledgers` vouches for it.
    preserved: Places,
    /// The files that earlier sessions have read.
    read_files: ReadFiles,
    ledgers: Vec<Ledger>,
    /// A path that starts in one of these must not leave it through a link.
    fences: Vec<PathBuf>,
}

/// Files and folders, under whatever name they are asked for. A folder stands for all that is in
/// it.
#[derive(Clone, Default)]
struct Places {
    by_real_path: HashMap<PathBuf, Need>,
    by_identity: HashMap<FileIdentity, Need>,
}

impl Places {
    fn add(&mut self, path: &Path, need: Need) {
        self.by_real_path.entry(real_place(path)).or_insert(need);
        if let Some(identity) = FileIdentity::of(path) {
            self.by_identity.entry(identity).or_insert(need);
        }
    }

    fn find(&self, path: &Path) -> Option<Need> {
        for place in real_place(path).ancestors() {
            if let Some(need) = self.by_real_path.get(place) {
                return Some(*need);
            }
        }
        self.by_identity.get(&FileIdentity::of(path)?).copied()
    }
}

/// How an output gets its bytes.
#[derive(Clone, Copy, PartialEq)]
enum Manner {
    Replace,
    Append,
    /// A device or a pipe, or a file that this process was handed open.
    Stream,
}

/// A file that may be written or removed.
#[derive(Clone)]
pub struct Output {
    path: PathBuf,
    manner: Manner,
}

fn manner_of(path: &Path) -> Manner {
    let is_step_summary = std::env::var_os(STEP_SUMMARY_VARIABLE)
        .is_some_and(|summary| !summary.is_empty() && is_same_place(summary.as_ref(), path));
    let is_of_this_process = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
        .iter()
        .any(|place| path.starts_with(place));
    let is_special = path
        .metadata()
        .is_ok_and(|found| !found.is_file() && !found.is_dir());
    if is_step_summary {
        Manner::Append
    } else if is_of_this_process || is_special {
        Manner::Stream
    } else {
        Manner::Replace
    }
}

impl Right<'_> {
    fn manner_at(self, path: &Path) -> Manner {
        if matches!(self, Self::Named) {
            manner_of(path)
        } else {
            Manner::Replace
        }
    }
}

/// Whether what is written at this path cannot be taken back or brought up to date.
pub fn is_stream(path: &Path) -> bool {
    manner_of(path) != Manner::Replace
}

impl Outputs {
    /// No output may land on this file, or anywhere in this folder.
    pub fn protect(&mut self, path: &Path, need: Need) {
        self.needed.add(path, need);
    }

    /// Keeps outputs off a file that a command names, unless it is as benchgate wrote it.
    pub fn preserve(&mut self, file: &Path) {
        self.preserved.add(file, Need::Argument);
    }

    /// Keeps outputs off the files that a run has read, as its own session did.
    pub fn protect_read_files(&mut self, files: &ReadFiles) {
        self.read_files.needed.extend(files.needed.iter().cloned());
        self.read_files.named.extend(files.named.iter().cloned());
    }

    /// Takes the word of a ledger of absolute paths for what benchgate has written.
    pub fn trust(&mut self, ledger: Ledger) {
        self.ledgers.push(ledger);
    }

    /// Whether benchgate has written at this path before, whatever is there since.
    pub fn was_output(&self, path: &Path) -> bool {
        let name = text_of(real_place(path));
        self.ledgers.iter().any(|ledger| ledger.knows(&name))
    }

    fn is_as_written(&self, file: &Path) -> bool {
        let names = [text_of(real_place(file)), text_of(file)];
        let vouches = |ledger: &Ledger| names.iter().any(|name| ledger.vouches_for(name, file));
        self.ledgers.iter().any(vouches)
    }

    /// Whether a command names this file, and a write would replace bytes that are not benchgate's.
    pub fn is_preserved(&self, file: &Path) -> bool {
        if !file.is_file() || is_stream(file) {
            return false;
        }
        let is_named = self.preserved.find(file).is_some()
            || self.read_files.named.contains(&hash_of_place(file));
        is_named && !self.is_as_written(file)
    }

    /// No output may follow a link out of this folder.
    pub fn fence(&mut self, folder: &Path) {
        self.fences.push(folder.to_owned());
    }

    fn need_at(&self, path: &Path) -> Option<Need> {
        if let Some(need) = self.needed.find(path) {
            Some(need)
        } else if path.exists() && self.read_files.needed.contains(&hash_of_place(path)) {
            Some(Need::Read)
        } else if self.is_preserved(path) {
            Some(Need::Argument)
        } else {
            None
        }
    }

    fn refuse_escape(&self, path: &Path) -> Result<()> {
        for fence in self.fences.iter().filter(|fence| path.starts_with(fence)) {
            let place = real_place(path);
            if !place.starts_with(real_place(fence)) {
                bail!(
                    "{} leads out of its private copy, to {}, so it is not written. Name another file.",
                    path.display(),
                    place.display()
                );
            }
        }
        Ok(())
    }

    /// Fails unless a write at this path would be allowed.
    pub fn check(&self, path: &Path, right: Right) -> Result<()> {
        let shown = path.display();
        self.refuse_escape(path)?;
        if right.manner_at(path) == Manner::Stream {
            return Ok(());
        }
        if let Some(need) = self.need_at(path) {
            let advice = match (need, right) {
                (Need::Output, _) => "Give each its own file",
                (_, Right::Named) => "Name another file",
                (_, Right::New | Right::Own(_)) => "Choose another folder",
            };
            bail!("{shown} is {need}, and would be overwritten. {advice}.");
        }
        let found = metadata_if_present(path).with_context(|| unwritten(path))?;
        let is_free = match (right, found) {
            (Right::Named, _) | (_, None) => true,
            (Right::New, Some(_)) => false,
            (Right::Own(is_own), Some(found)) => found.is_file() && is_own(path),
        };
        if !is_free {
            bail!(
                "{shown} is not as benchgate wrote it, and would be overwritten. Move it away, or choose another folder."
            );
        }
        Ok(())
    }

    /// Allows a write at this path, which from then on no other output may have.
    pub fn admit(&mut self, path: &Path, right: Right) -> Result<Output> {
        self.check(path, right)?;
        let manner = right.manner_at(path);
        if manner == Manner::Replace {
            self.needed.add(path, Need::Output);
        }
        Ok(Output {
            path: path.to_owned(),
            manner,
        })
    }

    /// Allows these files of a folder, which are written as if the folder were benchgate's own.
    pub fn admit_in(&mut self, folder: &Path, names: &[String], right: Right) -> Result<OwnFolder> {
        for name in names {
            self.admit(&folder.join(name), right)?;
        }
        Ok(OwnFolder::at(folder))
    }
}

impl Output {
    /// The file that is replaced. A link that the user named stays, and leads to the new one.
    fn file(&self) -> PathBuf {
        if self.manner == Manner::Replace && self.path.is_symlink() {
            real_place(&self.path)
        } else {
            self.path.clone()
        }
    }

    /// Fails unless the file's folder exists, and the file is no folder itself.
    pub fn check_place(&self) -> Result<()> {
        if self.path.is_dir() || !folder_of(&self.file()).is_dir() {
            bail!(
                "cannot export to {}. Name a file in a folder that exists.",
                self.path.display()
            );
        }
        Ok(())
    }

    /// Fails if the file cannot be written, before that costs any measuring. The trial is a file
    /// that has no name.
    pub fn check_writable(&self) -> Result<()> {
        self.check_place()?;
        if self.manner == Manner::Replace {
            tempfile::tempfile_in(folder_of(&self.file())).with_context(|| {
                format!(
                    "cannot export to {}. Name a file in a folder that you can write",
                    self.path.display()
                )
            })?;
        }
        Ok(())
    }

    /// Makes the folders above the file that are missing, and gives those, outermost first.
    pub fn create_folders(&self) -> Result<Vec<OwnFolder>> {
        let folder = folder_of(&self.path);
        let new_folders = create_folders(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(new_folders.into_iter().map(OwnFolder::at).collect())
    }

    pub fn write(&self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.write_after(fill, |_| ())
    }

    /// Writes the file. Before the new bytes replace the old, `note` is told where it can read
    /// them.
    pub fn write_after(
        &self,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        note: impl FnOnce(&Path),
    ) -> Result<()> {
        if self.manner != Manner::Replace {
            return self
                .write_through(fill)
                .with_context(|| unwritten(&self.path));
        }
        let replacement = Replacement::prepare(&self.file(), fill)?;
        note(replacement.waiting_at());
        put_in_place(vec![replacement])
    }

    fn write_through(&self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        // A descriptor that the shell has opened on a file may have taken other text already.
        let file = File::options().create(true).append(true).open(&self.path)?;
        let found = file.metadata().ok().filter(fs::Metadata::is_file);
        let mut writer = BufWriter::new(&file);
        if self.manner == Manner::Append && found.as_ref().is_some_and(|found| found.len() > 0) {
            // Markdown needs a blank line before a table.
            writer.write_all(b"\n\n")?;
        }
        fill(&mut writer)?;
        writer.flush()?;
        if found.is_some() {
            file.sync_all()?;
        }
        Ok(())
    }

    /// Removes the file, if it is there. Of a link, only the link goes.
    pub fn remove(&self) -> Result<()> {
        if self.manner != Manner::Replace || metadata_if_present(&self.path)?.is_none() {
            return Ok(());
        }
        fs::remove_file(&self.path)
            .with_context(|| format!("cannot remove {}", self.path.display()))
    }

    /// Waits until the file's removal is on the disk.
    pub fn sync_folder(&self) -> Result<()> {
        sync_folder(folder_of(&with_real_parents(&self.path)))
            .with_context(|| unwritten(&self.path))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn refusal(outputs: &Outputs, path: &Path, right: Right) -> String {
        outputs
            .check(path, right)
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default()
    }

    #[test]
    fn a_needed_file_is_known_under_every_name() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        fs::write(path("input"), "rows").unwrap();
        fs::create_dir(path("inner")).unwrap();
        fs::hard_link(path("input"), path("hard")).unwrap();
        symlink("input", path("soft")).unwrap();
        symlink("later", path("dangling")).unwrap();
        let mut outputs = Outputs::default();
        outputs.protect(&path("input"), Need::Input);
        outputs.protect(&path("later"), Need::Input);
        for name in [
            "input",
            "hard",
            "soft",
            "inner/../input",
            "later",
            "dangling",
        ] {
            assert!(
                refusal(&outputs, &path(name), Right::Named).contains("the input of a command"),
                "{name}"
            );
        }
        assert_eq!(refusal(&outputs, &path("input.csv"), Right::Named), "");
    }

    #[test]
    fn a_name_that_benchgate_chose_replaces_only_its_own_file() {
        let folder = tempfile::tempdir().unwrap();
        let chart = folder.path().join("chart");
        fs::write(&chart, "drawn").unwrap();
        let outputs = Outputs::default();
        assert!(refusal(&outputs, &chart, Right::New).contains("Move it away"));
        assert!(refusal(&outputs, &chart, Right::Own(&|_| false)).contains("Move it away"));
        assert_eq!(refusal(&outputs, &chart, Right::Own(&|_| true)), "");
    }

    #[test]
    fn a_named_link_is_written_through_and_the_file_keeps_its_mode() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        let link = folder.path().join("link");
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        symlink("file", &link).unwrap();
        Outputs::default()
            .admit(&link, Right::Named)
            .unwrap()
            .write(|file| file.write_all(b"new"))
            .unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
}
