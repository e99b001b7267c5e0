//! Rust's Cargo, which can be set to build every copy in one place.

use std::path::{Path, PathBuf};

use anyhow::Result;
use lazy_regex::regex;

use super::installer::Installer;
use super::language::{Language, is_named};
use super::lender::Lender;
use super::lookup::{in_home, path_in, paths_in, text_in, toml_setting, toml_value};
use super::place::Place;
use super::variables::Variables;
use crate::model::normalised;

pub const LANGUAGE: Language = Language {
    is_manifest: |file| is_named(file, &["Cargo.toml"]) || is_named(file, &SETTINGS),
    flag_variables: &["RUSTFLAGS"],
    set_variables,
    installer: Some(Installer {
        variable: "CARGO_INSTALL_ROOT",
        adds_bin: true,
        usual_folder: || Some(path_in("CARGO_INSTALL_ROOT").or_else(home)?.join("bin")),
    }),
    lock_files: &["Cargo.lock"],
    local_settings: &[
        SETTINGS[0],
        SETTINGS[1],
        "rust-toolchain.toml",
        "rust-toolchain",
    ],
    path_dependencies,
    furnish,
    stores,
    ..Language::PLAIN
};

/// The names of Cargo's settings in any folder.
const SETTINGS: [&str; 2] = [".cargo/config.toml", ".cargo/config"];

/// Settings may include others, and this many of them are read. That also ends a circle.
const MOST_SETTINGS: usize = 256;

/// One of the two folders in which Cargo builds.
struct Output {
    /// The variables that name it.
    variables: &'static [&'static str],
    /// Its key under `[build]` in the settings.
    key: &'static str,
}

const PROGRAMS: Output = Output {
    variables: &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"],
    key: "target-dir",
};

const INTERMEDIATE_FILES: Output = Output {
    variables: &["CARGO_BUILD_BUILD_DIR"],
    key: "build-dir",
};

fn home() -> Option<PathBuf> {
    path_in("CARGO_HOME").or_else(|| in_home(".cargo"))
}

fn stores() -> Vec<PathBuf> {
    let mut stores = Vec::from_iter(path_in("RUSTUP_HOME").or_else(|| in_home(".rustup")));
    if let Some(home) = home() {
        let names = [
            "registry",
            "git",
            ".global-cache",
            ".package-cache",
            ".package-cache-mutate",
        ];
        stores.extend(names.map(|name| home.join(name)));
        stores.push(home.join(".global-cache-journal"));
    }
    stores
}

fn path_dependencies(manifest: &str) -> Vec<&str> {
    let found = regex!(r#"\bpath\s*=\s*["']([^"']+)"#).captures_iter(manifest);
    found
        .filter_map(|found| Some(found.get(1)?.as_str()))
        .collect()
}

/// Every file of settings that a build in the work tree or in the copy may read.
fn settings_files(place: &Place) -> Vec<PathBuf> {
    let work_tree = &place.work_tree;
    let mut files = Vec::new();
    if let Some(home) = home() {
        files.extend([home.join("config.toml"), home.join("config")]);
    }
    let folder = place.root().join(&work_tree.prefix);
    for above in folder.ancestors().chain(place.home().ancestors()) {
        files.extend(SETTINGS.map(|name| above.join(name)));
    }
    let of_project = work_tree.files().chain(&work_tree.ignored);
    let of_project = of_project.filter(|file| is_named(file, &SETTINGS));
    files.extend(of_project.map(|file| place.root().join(file)));
    files.retain(|file| file.is_file());

    let mut next = 0;
    while next < files.len().min(MOST_SETTINGS) {
        files.extend(included_by(&files[next]));
        next += 1;
    }
    files
}

fn included_by(file: &Path) -> Vec<PathBuf> {
    let list = text_in(file).and_then(|text| toml_value(&text, &["include"]));
    let entries = list.iter().filter_map(toml::Value::as_array).flatten();
    let paths = entries.filter_map(|entry| entry.get("path").unwrap_or(entry).as_str());
    paths.map(|path| file.with_file_name(path)).collect()
}

impl Output {
    /// The folders that it is set to and that would not move with a copy, by their paths for the
    /// work tree.
    fn shared_folders(&self, place: &Place) -> Vec<PathBuf> {
        let root = place.root();
        // Each setting is relative to a folder.
        let mut settings = Vec::new();
        for value in paths_in(self.variables) {
            settings.push((root.join(&place.work_tree.prefix), value));
        }
        for file in settings_files(place) {
            if let Some(value) = toml_setting(&file, &["build", self.key])
                && let Some(base) = file.ancestors().nth(2)
            {
                settings.push((base.to_owned(), value.into()));
            }
        }

        let mut shared = Vec::new();
        for (base, value) in settings {
            let folder = normalised(&base.join(&value));
            let is_fixed = value.is_absolute() || value.starts_with("{cargo-cache-home}");
            if is_fixed || !base.starts_with(root) || !folder.starts_with(root) {
                shared.push(folder);
            }
        }
        shared
    }
}

fn own_target_folder(place: &Place) -> PathBuf {
    place.folder().join("target")
}

fn set_variables(place: &Place, variables: &mut Variables) {
    for output in [PROGRAMS, INTERMEDIATE_FILES] {
        if output.shared_folders(place).is_empty() {
            continue;
        }
        for name in output.variables {
            variables.set(name, own_target_folder(place));
        }
    }
}

/// Has the relative path by which the user knows the target folder lead to the side's own.
fn furnish(lender: &mut Lender) -> Result<()> {
    let place = lender.place;
    let own = own_target_folder(place);
    for folder in PROGRAMS.shared_folders(place) {
        let beside = || {
            Some(
                place
                    .home()
                    .join(folder.strip_prefix(place.root().parent()?).ok()?),
            )
        };
        let Some(path) = place.in_copy(&folder).or_else(beside) else {
            continue;
        };
        let is_apart = !path.starts_with(&own) && !own.starts_with(&path);
        if is_apart && cfg!(unix) && lender.claim(&path)? {
            lender.link(&path, &own)?;
        }
    }
    Ok(())
}
