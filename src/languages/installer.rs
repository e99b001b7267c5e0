//! Commands such as `go install`, which would put the programs of all sides in one folder.

use std::path::{Path, PathBuf};

use super::lookup::entries_of;
use super::place::Place;
use super::variables::Variables;

/// The folder in a side's annex that takes its installed programs.
const PROGRAMS: &str = "installed/bin";

/// How a toolchain is told where to install programs.
pub struct Installer {
    /// The variable that names the place.
    pub variable: &'static str,
    /// The variable names the folder above `bin`, and not that itself.
    pub adds_bin: bool,
    /// The folder in which the user's own installs lie.
    pub usual_folder: fn() -> Option<PathBuf>,
}

impl Installer {
    /// Gives the side a folder of its own, which comes first on its `PATH`.
    pub fn redirect(&self, place: &Place, variables: &mut Variables) {
        let programs = place.annex(PROGRAMS);
        match programs.parent() {
            Some(above) if self.adds_bin => variables.set(self.variable, above),
            _ => variables.set(self.variable, &programs),
        }
        if !variables.entries("PATH").contains(&programs) {
            variables.put_first("PATH", programs);
        }
    }

    /// The user's own installs of the programs that the side's build has installed for itself.
    pub fn namesakes(&self, place: &Place) -> Vec<PathBuf> {
        let Some(usual) = (self.usual_folder)() else {
            return Vec::new();
        };
        let namesake = |own: &Path| usual.join(own.file_name()?).canonicalize().ok();
        let installed = entries_of(&place.annex(PROGRAMS));
        installed.iter().filter_map(|own| namesake(own)).collect()
    }
}
