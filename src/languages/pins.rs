//! Finds the dependencies that two sides ask for at different versions.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::lookup::text_in;
use super::place::Place;
use super::requirement::admits;

/// A package that a side has used, at a version which its revision rules out.
#[derive(Clone, Debug, PartialEq)]
pub struct UnmetPin {
    pub package: String,
    /// The version that is installed.
    pub installed: String,
    /// What the side asks for, as its file has it.
    pub wanted: String,
    /// That file, from the top of the copy.
    pub file: PathBuf,
}

/// A manifest or a lock file that two sides both have, with different texts.
pub struct ChangedManifest {
    /// Its path from the top.
    pub path: PathBuf,
    own: String,
    other: String,
}

/// What one file asks of each package. It may allow several versions of one.
pub type Pins = HashMap<String, Vec<String>>;

/// The pins of one file that are not the same on the other side.
pub struct ChangedPins<'a> {
    pub file: &'a Path,
    pins: Pins,
}

impl ChangedManifest {
    pub fn between(side: &Place, other: &Place, is_manifest: fn(&Path) -> bool) -> Vec<Self> {
        let compare = |path: &PathBuf| {
            let own = text_in(&side.at(path))?;
            let other = text_in(&other.at(path))?;
            let path = path.clone();
            (own != other).then_some(Self { path, own, other })
        };
        let manifests = side.work_tree.files().filter(|file| is_manifest(file));
        manifests.filter_map(compare).collect()
    }

    /// A package that only one side names has not changed its version, so it is left out.
    pub fn changed_pins(&self, read: fn(&Path, &str) -> Pins) -> ChangedPins<'_> {
        let of_other = read(&self.path, &self.other);
        let mut pins = read(&self.path, &self.own);
        pins.retain(|name, own| of_other.get(name).is_some_and(|other| other != own));
        ChangedPins {
            file: &self.path,
            pins,
        }
    }
}

impl ChangedPins<'_> {
    /// The pin under this key, if it rules out the installed version of the package.
    pub fn unmet(&self, key: &str, package: &str, installed: &str) -> Option<UnmetPin> {
        let wanted = self.pins.get(key)?;
        if wanted
            .iter()
            .any(|requirement| admits(requirement, installed))
        {
            return None;
        }
        Some(UnmetPin {
            package: package.to_owned(),
            installed: installed.to_owned(),
            wanted: wanted.join(" or "),
            file: self.file.to_owned(),
        })
    }
}

/// Gathers pairs of a package and what is asked of it.
pub fn pins_of(pairs: impl IntoIterator<Item = (String, String)>) -> Pins {
    let mut pins = Pins::new();
    for (package, requirement) in pairs {
        pins.entry(package).or_default().push(requirement);
    }
    pins
}
