//! The data that a side's commands name, which is what the user shares on purpose.

use std::path::{Path, PathBuf};

use super::places::{Place, Places};
use crate::disk::real_place;
use crate::stages::planning::{CellSource, NamedBy, PathRole};

/// How a file is named.
#[derive(Clone, Copy, PartialEq)]
pub enum Mention {
    Itself,
    /// A folder that holds it is named.
    Folder,
}

/// The files and folders that are named as data, with their links resolved.
#[derive(Default)]
pub struct NamedData {
    pub of_timed_command: Vec<PathBuf>,
    /// A hook or a build may link to data, and a variable may lead to it.
    by_others: Vec<PathBuf>,
    /// Those of the others that a setup or a step around a run names.
    pub by_hooks: Vec<PathBuf>,
    /// A setup or a step around a run names a file of the side's copy.
    pub hooks_use_copy: bool,
}

fn mention_among(named: &[PathBuf], file: &Path) -> Option<Mention> {
    if named.iter().any(|path| path == file) {
        return Some(Mention::Itself);
    }
    let is_in_folder = named.iter().any(|folder| file.starts_with(folder));
    is_in_folder.then_some(Mention::Folder)
}

impl NamedData {
    pub fn of(source: CellSource, places: &Places) -> Self {
        let mut named = Self::default();
        for path in source.named_paths() {
            let real = real_place(&path.path);
            if path.by == NamedBy::Hook && real.starts_with(&places.top) && real.is_file() {
                named.hooks_use_copy = true;
            }
            if path.role != PathRole::Data {
                continue;
            }
            if path.by == NamedBy::Timed {
                named.of_timed_command.push(real);
            } else if !places.root.starts_with(&real) {
                // A hook that is told where the whole work tree is has named nothing in it.
                named.by_others.push(real.clone());
                if path.by == NamedBy::Hook {
                    named.by_hooks.push(real);
                }
            }
        }

        for (_, value) in std::env::vars_os() {
            let path = Path::new(&value);
            if path.is_absolute()
                && let real = real_place(path)
                && let Place::WorkTree(within) = places.of_path(&real)
                && !places.top.join(within).exists()
            {
                named.by_others.push(real);
            }
        }
        named
    }

    pub fn by_timed_command(&self, file: &Path) -> Option<Mention> {
        mention_among(&self.of_timed_command, file)
    }

    pub fn by_anything(&self, file: &Path) -> bool {
        self.by_timed_command(file).is_some() || mention_among(&self.by_others, file).is_some()
    }
}
