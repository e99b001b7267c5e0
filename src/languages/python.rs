//! Python, whose environments lead to the work tree once the project is installed as editable.
//!
//! A side gets a copy of each virtual environment, which leads to its own tree. Any other
//! interpreter is led there by a hook, and gets an environment of the side's own to install into.

mod distribution;
mod environment;
mod generated;
mod layout;
mod lending;
mod pins;
mod poetry;
mod system;
mod uv;

use std::path::{Path, PathBuf};

use anyhow::Result;
use lazy_regex::{regex, regex_captures, regex_is_match};

use self::distribution::own_code_in;
use self::environment::Environments;
use self::layout::{conda_environment_with, is_environment, package_folder_with};
use super::language::{Language, is_named};
use super::lender::Lender;
use super::lookup::{cache_folders, name_of, paths_in};
use super::place::Place;
use super::variables::Variables;
use crate::model::{path_of, text_of};

pub const LANGUAGE: Language = Language {
    is_manifest,
    search_paths: &["PYTHONPATH", "MYPYPATH"],
    set_variables,
    lock_files: &LOCK_FILES,
    local_settings: &[".python-version"],
    path_dependencies,
    furnish,
    stores,
    holds_dependencies: is_environment,
    dependency_folder,
    own_code_in,
    source_of,
    interpreters: &["python", "pypy", "pytest", "py.test"],
    extensions: &["py", "pyc", "pyw", "pyz"],
    unmet_pin: pins::unmet_pin,
    ..Language::PLAIN
};

const LOCK_FILES: [&str; 5] = [
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "pylock.toml",
    "Pipfile.lock",
];

fn is_manifest(file: &Path) -> bool {
    let projects = ["pyproject.toml", "setup.py", "setup.cfg", "Pipfile"];

    if is_named(file, &projects) || is_named(file, &LOCK_FILES) {
        return true;
    }
    file.extension().is_some_and(|extension| extension == "txt")
        && regex_is_match!(r"(requirements|constraints)([^/]*|/[^/]*)$", &text_of(file))
}

fn path_dependencies(manifest: &str) -> Vec<&str> {
    let found = regex!(r#"(?m)(?:\bpath\s*=\s*["']|^-e\s+)([^"'\r\n]+)"#).captures_iter(manifest);
    found
        .filter_map(|found| Some(found.get(1)?.as_str()))
        .collect()
}

fn stores() -> Vec<PathBuf> {
    let mut stores = paths_in(&["PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR"]);
    for name in ["pip", "uv", "pypoetry", "pdm", "pipenv", "virtualenv"] {
        stores.extend(cache_folders(name));
    }
    stores
}

/// The `site-packages` that a file lies in, or the environment that it is a part of.
fn dependency_folder(file: &Path) -> Option<&Path> {
    let environment = || {
        let mut above = file.ancestors().skip(1).take(2);
        above.find(|folder| is_environment(folder))
    };
    package_folder_with(file)
        .or_else(environment)
        .or_else(|| conda_environment_with(file))
}

/// pytest adds its own version to the name of a file that it has rewritten.
fn source_of(file: &Path) -> Option<PathBuf> {
    let folder = file
        .parent()
        .filter(|folder| folder.ends_with("__pycache__"))?;
    let name = name_of(file);
    let (_, module) = regex_captures!(r"^(.+?)\.[a-z]+-?[0-9]+[^/]*\.pyc(?:\.[0-9]+)?$", &name)?;
    Some(folder.with_file_name(path_of(&format!("{module}.py"))))
}

/// Whether the work tree has a Python project anywhere.
fn has_project(place: &Place) -> bool {
    place.work_tree.files().any(|file| is_manifest(file))
}

/// The folders of the projects that commands run in, from the top and innermost first.
fn projects_around_commands(place: &Place) -> Vec<&Path> {
    let manifests: Vec<&PathBuf> = place
        .work_tree
        .files()
        .filter(|file| is_manifest(file))
        .collect();
    let is_project = |folder: &&Path| manifests.iter().any(|file| file.parent() == Some(folder));
    place
        .work_tree
        .folders_above_commands()
        .filter(is_project)
        .collect()
}

fn set_variables(place: &Place, variables: &mut Variables) {
    let environments = Environments::of(place);
    if environments.all.is_empty() && !has_project(place) {
        return;
    }
    system::set_hook(place, variables);
    if system::needs_own_environment(place, &environments) {
        system::set_variables(place, variables);
    }
    environments.set_variables(place, variables);
}

fn furnish(lender: &mut Lender) -> Result<()> {
    let place = lender.place;
    let environments = Environments::of(place);
    if environments.all.is_empty() && !has_project(place) {
        return Ok(());
    }

    generated::lend(lender)?;
    for environment in &environments.all {
        lending::lend(lender, environment)?;
    }
    system::write_hook(lender)?;
    if system::needs_own_environment(place, &environments) {
        system::make_environment(lender)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compiled_module_stands_for_its_source() {
        for (compiled, source) in [
            ("p/__pycache__/x.cpython-311.pyc", Some("p/x.py")),
            ("p/__pycache__/x.cpython-311.opt-1.pyc", Some("p/x.py")),
            ("p/__pycache__/x.y.pypy39.pyc", Some("p/x.y.py")),
            (
                "__pycache__/test_x.cpython-311-pytest-8.3.2.pyc",
                Some("test_x.py"),
            ),
            ("p/__pycache__/x.cpython-311.pyc.1403", Some("p/x.py")),
            ("p/x.pyc", None),
            ("p/__pycache__/x.f-12.py311.nbi", None),
        ] {
            assert_eq!(source_of(Path::new(compiled)), source.map(PathBuf::from));
        }
    }
}
