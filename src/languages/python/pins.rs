//! The versions that a project's files ask for, against those that are installed.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use lazy_regex::{Captures, regex};

use super::distribution::{Distribution, is_pointer, plain_name};
use super::layout::package_folder_with;
use crate::disk::real_place;
use crate::languages::lookup::toml_value;
use crate::languages::pins::{ChangedManifest, ChangedPins, Pins, UnmetPin, pins_of};
use crate::languages::place::Place;

pub fn unmet_pin(used: &[PathBuf], changed: &[ChangedManifest], side: &Place) -> Option<UnmetPin> {
    let folders: BTreeSet<&Path> = used
        .iter()
        .filter_map(|file| package_folder_with(file))
        .collect();
    let code: HashSet<&PathBuf> = used
        .iter()
        .filter(|file| !is_read_at_every_start(file))
        .collect();
    let changed: Vec<ChangedPins> = changed
        .iter()
        .filter(|file| is_of_commands(&file.path, used, side))
        .map(|file| file.changed_pins(read_pins))
        .collect();

    for installed in folders.into_iter().flat_map(Distribution::all_in) {
        let Distribution { name, version, .. } = &installed;
        if let Some(unmet) = changed
            .iter()
            .find_map(|pins| pins.unmet(name, name, version))
            && !installed.is_from(side)
            && installed.files().iter().any(|file| code.contains(file))
        {
            return Some(unmet);
        }
    }
    None
}

fn is_read_at_every_start(file: &Path) -> bool {
    is_pointer(file) || file.iter().any(|part| part == "_distutils_hack")
}

/// Whether a manifest is that of a project in which commands run, or whose code was used. That of
/// the manual or of an example says nothing about what is installed.
fn is_of_commands(manifest: &Path, used: &[PathBuf], side: &Place) -> bool {
    let folder = manifest.parent().unwrap_or(manifest);
    let project = match folder.parent() {
        Some(above) if folder.ends_with("requirements") => above,
        _ => folder,
    };
    let in_copy = real_place(&side.at(project));
    side.work_tree.prefix.starts_with(project) || used.iter().any(|file| file.starts_with(&in_copy))
}

fn read_pins(file: &Path, text: &str) -> Pins {
    if file.ends_with("Pipfile.lock") {
        return pins_of_pipenv(text);
    }
    if file.ends_with("pyproject.toml") {
        // What the build needs is installed apart, so it is left out.
        let sections: [&[&str]; 3] = [
            &["project", "dependencies"],
            &["project", "optional-dependencies"],
            &["dependency-groups"],
        ];
        let lists = sections.iter().filter_map(|keys| toml_value(text, keys));
        return requirements_in(&lists.map(|list| list.to_string()).collect::<String>());
    }
    match toml_value(text, &["package"]).or_else(|| toml_value(text, &["packages"])) {
        Some(packages) => pins_of_lock_file(&packages),
        None => requirements_in(text),
    }
}

fn pins_of_lock_file(packages: &toml::Value) -> Pins {
    let pair = |package: &toml::Value| {
        let version = package.get("version")?.as_str()?;
        Some((
            plain_name(package.get("name")?.as_str()?),
            format!("=={version}"),
        ))
    };
    pins_of(packages.as_array().into_iter().flatten().filter_map(pair))
}

fn pins_of_pipenv(text: &str) -> Pins {
    let document: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    let sections = ["default", "develop"].map(|name| document[name].as_object());
    let packages = sections.into_iter().flatten().flatten();
    pins_of(packages.filter_map(|(name, package)| {
        Some((plain_name(name), package["version"].as_str()?.to_owned()))
    }))
}

/// The requirements that start a line or a quoted string.
fn requirements_in(text: &str) -> Pins {
    let requirement = regex!(
        r#"(?m)(?:^[ \t]*|["'])([A-Za-z0-9][\w.-]*) *(?:\[[^\]\n]*\])?[ (]*((?:(?:===?|~=|!=|<=?|>=?) *[0-9][\w.*+]*[ ,]*)+)"#
    );
    let pair = |found: Captures| {
        (
            plain_name(&found[1]),
            found[2].trim_end_matches([' ', ',']).to_owned(),
        )
    };
    pins_of(requirement.captures_iter(text).map(pair))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_file_gives_its_requirements() {
        for (file, text, wanted) in [
            (
                "uv.lock",
                "[[package]]\nname = \"a_B\"\nversion = \"1.2\"\n",
                "==1.2",
            ),
            (
                "Pipfile.lock",
                r#"{"default": {"a.b": {"version": "==1.2"}}}"#,
                "==1.2",
            ),
            (
                "requirements.txt",
                "# c==3\nA-b[x]==1.2 \\\n  --hash=sha256:0\n",
                "==1.2",
            ),
            (
                "setup.py",
                "setup(install_requires=['a-b>=1,<2', 'c'])",
                ">=1,<2",
            ),
            (
                "pyproject.toml",
                "build-system.requires = ['c>=3']\nproject.dependencies = ['a-b (>=1, <2); python_version < \"3.9\"']",
                ">=1, <2",
            ),
        ] {
            let expected = pins_of([("a-b".to_owned(), wanted.to_owned())]);
            assert_eq!(read_pins(Path::new(file), text), expected, "{text}");
        }
    }
}
