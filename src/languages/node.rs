//! JavaScript and TypeScript, with the `node_modules` of npm, pnpm and Yarn.

mod pins;

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use anyhow::Result;
use lazy_regex::{regex, regex_is_match};

use super::language::{Language, is_named};
use super::lender::Lender;
use super::lookup::{
    cache_folders, entries_of, in_home, json_in, name_of, path_in, paths_in, text_in,
};
use super::mirror::{Treatment, mirror};
use super::place::Place;
use super::relocation::Relocation;

pub const LANGUAGE: Language = Language {
    is_manifest: |file| file.ends_with("package.json") || is_named(file, &LOCK_FILES),
    search_paths: &["NODE_PATH"],
    flag_variables: &["NODE_OPTIONS"],
    lock_files: &LOCK_FILES,
    local_settings: &[".nvmrc", ".node-version"],
    path_dependencies,
    furnish,
    stores,
    holds_dependencies: |folder| folder.ends_with(PACKAGES),
    dependency_folder: |file| {
        file.ancestors()
            .filter(|above| above.ends_with(PACKAGES))
            .last()
    },
    own_code_in,
    interpreters: &["node", "nodejs", "bun", "deno", "tsx", "ts-node"],
    extensions: &[
        "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "node", "wasm",
    ],
    unmet_pin: pins::unmet_pin,
    ..Language::PLAIN
};

const PACKAGES: &str = "node_modules";

const LOCK_FILES: [&str; 4] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "yarn.lock",
];

/// The hidden entries of `node_modules` that package managers make. Any other is some tool's cache,
/// or what it has generated from the project.
const OF_PACKAGE_MANAGERS: [&str; 11] = [
    ".bin",
    ".package-lock.json",
    ".pnpm",
    ".modules.yaml",
    ".pnpm-workspace-state.json",
    ".pnpm-workspace-state-v1.json",
    ".yarn-integrity",
    ".yarn-state.yml",
    ".store",
    ".bun",
    ".deno",
];

fn stores() -> Vec<PathBuf> {
    let mut stores = paths_in(&[
        "npm_config_cache",
        "NPM_CONFIG_CACHE",
        "npm_config_store_dir",
        "YARN_CACHE_FOLDER",
        "COREPACK_HOME",
        "NODE_COMPILE_CACHE",
    ]);
    let names = [
        ".npm",
        ".pnpm-store",
        ".local/share/pnpm/store",
        "Library/pnpm/store",
        ".yarn/berry",
        ".bun/install/cache",
    ];
    stores.extend(names.into_iter().filter_map(in_home));
    stores.extend(path_in("PNPM_HOME").map(|folder| folder.join("store")));
    stores.extend(path_in("XDG_DATA_HOME").map(|folder| folder.join("pnpm/store")));
    for name in ["npm-cache", "pnpm", "yarn", "node", "node-gyp"] {
        stores.extend(cache_folders(name));
    }
    stores
}

fn path_dependencies(manifest: &str) -> Vec<&str> {
    let found = regex!(r#""(?:file|link):([^"]+)""#).captures_iter(manifest);
    found
        .filter_map(|found| Some(found.get(1)?.as_str()))
        .collect()
}

fn own_code_in(folder: &Path, places: &[Place]) -> Vec<PathBuf> {
    let mut own = own_packages_in(folder);
    // Within a project, a release of itself is a tool like any other. Elsewhere it is what
    // `npm install --global` has left.
    if places.iter().any(|place| place.in_copy(folder).is_some()) {
        return own;
    }
    for place in places {
        for way in place.work_tree.folders_above_commands() {
            let manifest =
                json_in(&place.root().join(way).join("package.json")).unwrap_or_default();
            own.extend(manifest["name"].as_str().map(|name| folder.join(name)));
        }
    }
    own
}

/// The packages that were copied from a folder, and not linked to it. They hold what that folder
/// held when they were installed.
fn own_packages_in(folder: &Path) -> Vec<PathBuf> {
    let is_archive = |source: &str| regex_is_match!(r"\.(tgz|tar)\b", source);
    let mut own = Vec::new();

    for entry in entries_of(&folder.join(".pnpm")) {
        let name = name_of(&entry);
        if regex_is_match!(r"(^|@)file\+[^.]", &name) && !is_archive(&name) {
            own.push(entry);
        }
    }

    let installed = json_in(&folder.join(".package-lock.json")).unwrap_or_default();
    for (way, package) in installed["packages"].as_object().into_iter().flatten() {
        let source = package["resolved"].as_str().unwrap_or_default();
        if source.starts_with("file:") && !source.starts_with("file:..") && !is_archive(source) {
            own.push(folder.with_file_name(way));
        }
    }
    own
}

/// Each `node_modules` of the work tree that is not committed, from the top.
fn package_folders(place: &Place) -> BTreeSet<&Path> {
    let work_tree = &place.work_tree;
    let entries = work_tree.ignored.iter().chain(&work_tree.untracked);
    entries
        .filter_map(|entry| (LANGUAGE.dependency_folder)(entry))
        .collect()
}

fn furnish(lender: &mut Lender) -> Result<()> {
    let place = lender.place;
    let relocation = Relocation::new(place).with(place.root(), &place.top);

    for way in package_folders(place) {
        // A revision may lack the package that the folder belongs to.
        if let Ok(original) = place.root().join(way).canonicalize()
            && original.is_dir()
            && place.at(way).parent().is_some_and(Path::is_dir)
        {
            let own = own_packages_in(&original);
            let treatment_of =
                |entry: &Path, found: &Metadata| treatment(entry, found, &own, &relocation);
            mirror(lender, &original, &place.lent_at(way), &treatment_of)?;
        }
    }
    Ok(())
}

fn treatment(
    entry: &Path,
    found: &Metadata,
    own: &[PathBuf],
    relocation: &Relocation,
) -> Treatment {
    let folder = entry.parent().unwrap_or(entry);
    let is_hidden = folder.ends_with(PACKAGES) && name_of(entry).starts_with('.');
    if is_hidden && !is_named(entry, &OF_PACKAGE_MANAGERS) {
        return Treatment::LeaveOut;
    }

    // pnpm writes absolute paths into the scripts that start programs, and into its records.
    if found.is_file()
        && (is_hidden || folder.ends_with(".bin"))
        && let Some(text) = text_in(entry)
    {
        let own_text = relocation.apply(&text);
        if own_text != text {
            return Treatment::Write(own_text);
        }
    }

    if own.iter().any(|package| entry.starts_with(package)) {
        return Treatment::CopyAsBuilt;
    }
    Treatment::Copy
}
