//! Where things lie in an installation of Python.

use std::path::{Path, PathBuf};

use crate::languages::language::is_named;
use crate::languages::lookup::entries_of;

/// The file that makes a folder a virtual environment.
pub const MARKER: &str = "pyvenv.cfg";

/// The folder of an environment's programs.
pub const PROGRAMS: &str = if cfg!(windows) { "Scripts" } else { "bin" };

pub fn is_package_folder(folder: &Path) -> bool {
    is_named(folder, &["site-packages", "dist-packages"])
}

pub fn is_environment(folder: &Path) -> bool {
    folder.join(MARKER).is_file()
}

/// The `site-packages` under a prefix, of which there is one for each version of Python.
pub fn package_folders_of(prefix: &Path) -> Vec<PathBuf> {
    let mut libraries = vec![prefix.join("Lib")];
    for name in ["lib", "lib64"] {
        let folder = prefix.join(name);
        if !folder.is_symlink() {
            libraries.extend(entries_of(&folder));
        }
    }
    let folders = libraries
        .iter()
        .map(|library| library.join("site-packages"));
    folders.filter(|folder| folder.is_dir()).collect()
}

/// The environment into which conda has installed a file. What is newer than conda's last change
/// may be the project's own, as `make install` leaves it.
pub fn conda_environment_with(file: &Path) -> Option<&Path> {
    let modified = |path: &Path| path.metadata().ok()?.modified().ok();
    let mut above = file.ancestors().skip(1);
    let (folder, changed) =
        above.find_map(|folder| Some((folder, modified(&folder.join("conda-meta"))?)))?;
    (modified(file)? <= changed).then_some(folder)
}

/// The outermost `site-packages` that a file lies in.
pub fn package_folder_with(file: &Path) -> Option<&Path> {
    file.ancestors()
        .filter(|above| is_package_folder(above))
        .last()
}
