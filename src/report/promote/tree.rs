//! Changes to a docs tree, planned first and then made all together or not at all.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::disk::{Output, Outputs, OwnFolder, Right};

/// What is to become of one file. `None` stands for no file.
struct Change {
    /// Its path from the root, with `/` between the parts.
    name: String,
    output: Output,
    before: Option<Vec<u8>>,
    after: Option<Vec<u8>>,
}

/// A folder of the user's, with the changes that are planned for it. What is read from it shows none of those.
pub struct Tree {
    root: PathBuf,
    outputs: Outputs,
    changes: Vec<Change>,
}

impl Change {
    /// Notes in `new_folders` those that it had to create, even if it then fails.
    fn make(&self, new_folders: &mut Vec<OwnFolder>) -> Result<()> {
        new_folders.extend(self.output.create_folders()?);
        self.put(self.after.as_deref())
    }

    fn take_back(&self) -> Result<()> {
        self.put(self.before.as_deref())
    }

    fn put(&self, content: Option<&[u8]>) -> Result<()> {
        let Some(bytes) = content else {
            self.output.remove()?;
            return self.output.sync_folder();
        };
        self.output.write(|file| file.write_all(bytes))
    }

    fn line(&self) -> String {
        match (&self.before, &self.after) {
            (None, _) => format!("create   {}", self.name),
            (Some(_), None) => format!("remove   {}", self.name),
            (Some(_), Some(_)) => format!("rewrite  {}", self.name),
        }
    }
}

impl Tree {
    pub fn at(root: &Path, outputs: Outputs) -> Self {
        Self {
            root: root.to_owned(),
            outputs,
            changes: Vec::new(),
        }
    }

    /// The path of an entry. A link on the way could lead out of the tree, so it is refused.
    fn path(&self, name: &str) -> Result<PathBuf> {
        let mut path = self.root.clone();
        for part in name.split('/') {
            path.push(part);
            if path.is_symlink() {
                let path = path.display();
                bail!(
                    "{path} is a link, and promote goes through none. Put the file or folder itself there."
                );
            }
        }
        Ok(path)
    }

    /// The bytes of a file, if there is one.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.path(name)?;
        match fs::read(&path) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    pub fn read_text(&self, name: &str) -> Result<Option<String>> {
        let Some(bytes) = self.read(name)? else {
            return Ok(None);
        };

        let path = self.root.join(name);
        let text = String::from_utf8(bytes).with_context(|| {
            format!(
                "{} must be saved as UTF-8 for promote to edit it",
                path.display()
            )
        })?;
        Ok(Some(text))
    }

    /// The names of the entries of one kind in a folder, in order. A folder that cannot be read has none.
    pub fn list(&self, folder: &str, is_wanted: fn(&fs::FileType) -> bool) -> Result<Vec<String>> {
        let Ok(entries) = fs::read_dir(self.path(folder)?) else {
            return Ok(Vec::new());
        };

        let mut names: Vec<String> = entries
            .flatten()
            .filter(|entry| entry.file_type().is_ok_and(|kind| is_wanted(&kind)))
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();
        names.sort();
        Ok(names)
    }

    pub fn must_be_free(&self, name: &str) -> Result<()> {
        let path = self.path(name)?;
        if path.exists() {
            bail!(
                "{} is already there, and no earlier capture is overwritten. Give another --name.",
                path.display()
            );
        }
        Ok(())
    }

    /// Plans a new file. It fails if the name is taken.
    pub fn create(&mut self, name: String, content: impl Into<Vec<u8>>) -> Result<()> {
        self.must_be_free(&name)?;
        let output = self.outputs.admit(&self.path(&name)?, Right::New)?;
        self.changes.push(Change {
            name,
            output,
            before: None,
            after: Some(content.into()),
        });
        Ok(())
    }

    pub fn will_create(&self, name: &str) -> bool {
        self.changes.iter().any(|change| change.name == name)
    }

    /// Plans to write a file whether or not it is there, or with `None` to remove it.
    ///
    /// Nothing may be lost by that: the file is benchgate's, or its text lives on in the new one or in a copy.
    pub fn set(&mut self, name: &str, content: Option<String>) -> Result<()> {
        let before = self.read(name)?;
        let output = self
            .outputs
            .admit(&self.path(name)?, Right::Own(&|_| true))?;
        self.changes.push(Change {
            name: name.to_owned(),
            output,
            before,
            after: content.map(String::into_bytes),
        });
        Ok(())
    }

    /// A line for each change, in the order in which they will be made.
    pub fn plan(&self) -> Vec<String> {
        self.changes.iter().map(Change::line).collect()
    }

    /// Makes every change. If one fails, those before it are taken back.
    pub fn apply(&self) -> Result<()> {
        let mut new_folders = Vec::new();
        for (done, change) in self.changes.iter().enumerate() {
            let Err(error) = change.make(&mut new_folders) else {
                continue;
            };

            let aftermath = match undo(&self.changes[..done], &new_folders) {
                Ok(()) => "nothing was published, and the docs tree is as it was".to_owned(),
                Err(trouble) => format!("the docs tree is only partly put back ({trouble:#})"),
            };
            return Err(error.context(aftermath));
        }
        Ok(())
    }
}

/// Every step is tried, whatever became of the one before. The error is that of the first that failed.
fn undo(changes: &[Change], new_folders: &[OwnFolder]) -> Result<()> {
    // New files go first, which makes room on a full disk for the old ones.
    let (created, others): (Vec<&Change>, Vec<&Change>) =
        changes.iter().partition(|change| change.before.is_none());

    let mut first_error = None;
    for change in created.into_iter().chain(others) {
        if let Err(error) = change.take_back() {
            first_error.get_or_insert(error);
        }
    }
    for folder in new_folders.iter().rev() {
        if let Err(error) = folder.remove_empty_folders() {
            first_error.get_or_insert(error.into());
        }
    }

    match first_error {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_that_fails_takes_the_earlier_ones_back() {
        let root = tempfile::tempdir().unwrap();
        for name in ["kept.md", "moved.md"] {
            fs::write(root.path().join(name), name).unwrap();
        }
        let mut tree = Tree::at(root.path(), Outputs::default());
        tree.create("new/deep/a".to_owned(), "a").unwrap();
        tree.set("kept.md", Some("changed".to_owned())).unwrap();
        tree.set("moved.md", None).unwrap();
        tree.create("blocked/b".to_owned(), "b").unwrap();
        fs::write(root.path().join("blocked"), "a file").unwrap();
        assert!(tree.apply().unwrap_err().to_string().contains("as it was"));
        assert_eq!(
            tree.list(".", |_| true).unwrap(),
            ["blocked", "kept.md", "moved.md"]
        );
        for name in ["kept.md", "moved.md"] {
            assert_eq!(tree.read_text(name).unwrap().unwrap(), name);
        }
    }
}
