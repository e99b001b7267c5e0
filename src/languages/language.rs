//! What the file of a language says about it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::installer::Installer;
use super::lender::Lender;
use super::pins::{ChangedManifest, UnmetPin};
use super::place::Place;
use super::variables::Variables;

/// A language or a toolchain. Each starts from [`Language::PLAIN`], and fills in what it has.
pub struct Language {
    /// Whether the file at this path from the top declares a project or pins its dependencies.
    pub is_manifest: fn(&Path) -> bool,
    /// The variables that hold one path or a list of them, at which code is looked for.
    pub search_paths: &'static [&'static str],
    /// The variables that hold flags, which may name code.
    pub flag_variables: &'static [&'static str],
    /// Sets whatever else a command in a copy needs. The copy may not exist yet.
    pub set_variables: fn(&Place, &mut Variables),
    /// Its command that installs the project's programs in one folder of the user's.
    pub installer: Option<Installer>,
    /// The lock files that every copy gets from the work tree, where Git does not track them.
    pub lock_files: &'static [&'static str],
    /// The settings that every copy gets from the work tree, where Git ignores them.
    pub local_settings: &'static [&'static str],
    /// The paths at which the text of a manifest has dependencies.
    pub path_dependencies: fn(&str) -> Vec<&str>,
    /// Gives a copy whatever else it needs.
    pub furnish: fn(&mut Lender) -> Result<()>,
    /// The user's folders of downloaded dependencies, and those that a tool keys or checks by
    /// content.
    pub stores: fn() -> Vec<PathBuf>,
    /// Whether a folder of the work tree is one of dependencies that `furnish` lends.
    pub holds_dependencies: fn(&Path) -> bool,
    /// The folder of installed dependencies in which a file lies, wherever that is.
    pub dependency_folder: fn(&Path) -> Option<&Path>,
    /// The files and folders in a folder of dependencies that hold the project's own code.
    pub own_code_in: fn(&Path, &[Place]) -> Vec<PathBuf>,
    /// The source for which a compiled file stands, if the language checks one against the other.
    pub source_of: fn(&Path) -> Option<PathBuf>,
    /// The names of the programs that run its scripts, without a version.
    pub interpreters: &'static [&'static str],
    /// The extensions of those scripts.
    pub extensions: &'static [&'static str],
    /// A package among a side's used files that is not at the version which that side asks for.
    pub unmet_pin: fn(&[PathBuf], &[ChangedManifest], &Place) -> Option<UnmetPin>,
}

impl Language {
    /// A language that needs nothing.
    pub const PLAIN: Self = Self {
        is_manifest: |_| false,
        search_paths: &[],
        flag_variables: &[],
        set_variables: |_, _| {},
        installer: None,
        lock_files: &[],
        local_settings: &[],
        path_dependencies: |_| Vec::new(),
        furnish: |_| Ok(()),
        stores: Vec::new,
        holds_dependencies: |_| false,
        dependency_folder: |_| None,
        own_code_in: |_, _| Vec::new(),
        source_of: |_| None,
        interpreters: &[],
        extensions: &[],
        unmet_pin: |_, _, _| None,
    };
}

/// Whether the last part of a path is one of these names.
pub fn is_named(path: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| path.ends_with(name))
}
