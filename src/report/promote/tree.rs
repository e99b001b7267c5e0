//! Changes to a docs tree, planned first and then made all together or not at all.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::disk::{Output, Outputs, OwnFolder, Right};

struct Change {
    /// From the root, with `/` between its parts.
    name: String,
    output: Output,
    before: Option<Vec<u8>>,
    after: Option<Vec<u8>>,
}

pub struct Tree {
    root: PathBuf,
    outputs: Outputs,
    changes: Vec<Change>,
}

impl Change {
    fn put(&self, content: Option<&[u8]>) -> Result<()> {
        match content {
            Some(bytes) => self.output.write(|file| file.write_all(bytes)),
            None => self
                .output
                .remove()
                .and_then(|()| self.output.sync_folder()),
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

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.path(name)?;
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read
                .map(Some)
                .with_context(|| format!("cannot read {}", path.display())),
        }
    }

    pub fn read_text(&self, name: &str) -> Result<Option<String>> {
        let text = self.read(name)?.map(String::from_utf8).transpose();
        text.with_context(|| {
            format!(
                "{} must be saved as UTF-8 for promote to edit it",
                self.root.join(name).display()
            )
        })
    }

    /// The names of the entries of one kind in a folder, in order.
    pub fn list(&self, folder: &str, is_wanted: fn(&fs::FileType) -> bool) -> Result<Vec<String>> {
        let entries = fs::read_dir(self.path(folder)?)
            .into_iter()
            .flatten()
            .flatten();
        let entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| is_wanted(&kind)));
        let mut names: Vec<String> = entries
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

    pub fn plan(&self) -> Vec<String> {
        let line = |change: &Change| match (&change.before, &change.after) {
            (None, _) => format!("create   {}", change.name),
            (_, None) => format!("remove   {}", change.name),
            _ => format!("rewrite  {}", change.name),
        };
        self.changes.iter().map(line).collect()
    }

    pub fn apply(&self) -> Result<()> {
        let mut new_folders = Vec::new();
        for (done, change) in self.changes.iter().enumerate() {
            let made = change.output.create_folders().and_then(|folders| {
                new_folders.extend(folders);
                change.put(change.after.as_deref())
            });
            if let Err(error) = made {
                return Err(
                    error.context(match self.undo(&self.changes[..done], &new_folders) {
                        Ok(()) => {
                            "nothing was published, and the docs tree is as it was".to_owned()
                        }
                        Err(trouble) => {
                            format!("the docs tree is only partly put back ({trouble:#})")
                        }
                    }),
                );
            }
        }
        Ok(())
    }

    fn undo(&self, changes: &[Change], new_folders: &[OwnFolder]) -> Result<()> {
        // New files go first, which makes room on a full disk for the old ones.
        let (created, others): (Vec<&Change>, Vec<&Change>) =
            changes.iter().partition(|change| change.before.is_none());
        let changes = created.into_iter().chain(others);
        let undone = changes.map(|change| change.put(change.before.as_deref()));
        let removed = new_folders
            .iter()
            .rev()
            .map(|folder| Ok(folder.remove_empty_folders()?));
        // Every step is tried, whatever became of the one before.
        Vec::from_iter(undone.chain(removed)).into_iter().collect()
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
