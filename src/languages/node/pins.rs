//! The versions that `package.json` and the lock files ask for, against those that are installed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use lazy_regex::{Captures, regex};
use serde_json::Value;

use super::PACKAGES;
use crate::disk::real_place;
use crate::languages::lookup::{json_in, name_of};
use crate::languages::pins::{ChangedManifest, ChangedPins, Pins, UnmetPin, pins_of};
use crate::languages::place::Place;
use crate::model::text_of;

pub fn unmet_pin(used: &[PathBuf], changed: &[ChangedManifest], side: &Place) -> Option<UnmetPin> {
    let changed: Vec<ChangedPins> = changed
        .iter()
        .map(|file| file.changed_pins(read_pins))
        .collect();
    // To find a package, Node reads its manifest. That alone is no use of it.
    let code = used.iter().filter(|file| !file.ends_with("package.json"));
    let packages: BTreeSet<&Path> = code.filter_map(|file| package_of(file)).collect();

    for top in [&side.top, &side.annex(""), side.root()].map(real_place) {
        for package in packages.iter().filter(|package| package.starts_with(&top)) {
            let unmet = changed
                .iter()
                .find_map(|pins| unmet_by(package, pins, &top));
            if unmet.is_some() {
                return unmet;
            }
        }
    }
    None
}

/// The folder of the installed package that a file belongs to.
fn package_of(file: &Path) -> Option<&Path> {
    file.ancestors().find(|folder| {
        let above = folder.parent().unwrap_or(folder);
        let is_in_scope = name_of(above).starts_with('@')
            && above
                .parent()
                .is_some_and(|above| above.ends_with(PACKAGES));
        is_in_scope || above.ends_with(PACKAGES)
    })
}

fn unmet_by(package: &Path, pins: &ChangedPins, top: &Path) -> Option<UnmetPin> {
    let manifest = json_in(&package.join("package.json"))?;
    let (name, version) = (manifest["name"].as_str()?, manifest["version"].as_str()?);
    let file = top.join(pins.file);
    let project = file.parent()?;

    if file.ends_with("package.json") {
        // Another package may have a version of its own, which this file says nothing about.
        let mut candidates = project
            .ancestors()
            .map(|above| above.join(PACKAGES).join(name));
        let found = candidates.find_map(|candidate| candidate.canonicalize().ok())?;
        return pins.unmet(name, name, version).filter(|_| found == package);
    }
    let way = text_of(package.strip_prefix(project).ok()?);
    pins.unmet(&way, name, version)
        .or_else(|| pins.unmet(name, name, version))
}

/// The pins of a file, each under the package's name or, for npm, under its path.
fn read_pins(file: &Path, text: &str) -> Pins {
    let pair = |found: Captures| (found[1].to_owned(), found[2].to_owned());
    if file.ends_with("pnpm-lock.yaml") {
        let entry = regex!(r"(?m)^  '?/?((?:@[^/\s]+/)?[^@/\s']+)[@/]([0-9][^:('_\s]*)");
        return without_repeats(pins_of(entry.captures_iter(text).map(pair)));
    }
    if file.ends_with("yarn.lock") {
        let entry = regex!(r#"(?m)^"?(@?[^@\s"]+)@.*:\r?\n +version:? "?([^"\s]+)"#);
        return without_repeats(pins_of(entry.captures_iter(text).map(pair)));
    }

    let document: Value = serde_json::from_str(text).unwrap_or_default();
    let mut pairs = Vec::new();
    for section in [
        "dependencies",
        "devDependencies",
        "optionalDependencies",
        "packages",
    ] {
        for (key, entry) in document[section].as_object().into_iter().flatten() {
            if let Some(wanted) = entry.get("version").unwrap_or(entry).as_str() {
                pairs.push((key.clone(), wanted.to_owned()));
            }
        }
    }
    pins_of(pairs)
}

/// A lock file names a package once for each way in which it is used.
fn without_repeats(mut pins: Pins) -> Pins {
    for versions in pins.values_mut() {
        versions.sort();
        versions.dedup();
    }
    pins
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_lock_file_gives_its_versions() {
        for (file, text, key) in [
            (
                "pnpm-lock.yaml",
                "packages:\n\n  '@s/a@1.2.3':\n    x: y\nsnapshots:\n  '@s/a@1.2.3(b@2.0.0)': {}\n",
                "@s/a",
            ),
            ("pnpm-lock.yaml", "packages:\n  /a/1.2.3_b@2.0.0:\n", "a"),
            (
                "yarn.lock",
                "\"@s/a@^1\", \"@s/a@^1.2\":\n  version \"1.2.3\"\n",
                "@s/a",
            ),
            ("yarn.lock", "\"a@npm:^1\":\n  version: 1.2.3\n", "a"),
            (
                "package-lock.json",
                r#"{"packages": {"node_modules/a": {"version": "1.2.3"}}}"#,
                "node_modules/a",
            ),
            (
                "package.json",
                r#"{"version": "9.0.0", "devDependencies": {"a": "1.2.3"}}"#,
                "a",
            ),
        ] {
            let expected = pins_of([(key.to_owned(), "1.2.3".to_owned())]);
            assert_eq!(read_pins(Path::new(file), text), expected, "{text}");
        }
    }
}
