//! Finds the virtual environments that a command may use, and names the side's copy of each.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::distribution::spellings_of_root;
use super::layout::{MARKER, PROGRAMS, is_environment};
use super::{has_project, poetry, projects_around_commands, uv};
use crate::languages::lookup::{entries_of, in_home, path_in, text_in};
use crate::languages::place::Place;
use crate::languages::variables::Variables;
use crate::model::{normalised, path_of};

/// A virtual environment of the user's, and where a side has its copy.
#[derive(Clone)]
pub struct Environment {
    /// Its path as the user has it, which may be a link.
    pub path: PathBuf,
    pub own: PathBuf,
}

/// The virtual environments that a side gets a copy of.
#[derive(Default)]
pub struct Environments {
    pub all: Vec<Environment>,
    /// The one that is activated, or whose interpreter is the first on `PATH`.
    pub active: Option<Environment>,
    /// The one that Poetry or Pipenv keeps for the project, outside it.
    managed: Option<Environment>,
    /// The one that uv is told to use for the project.
    of_uv: Option<Environment>,
}

/// The environment that is activated, or whose interpreter is the first on `PATH`.
fn active_environment() -> Option<PathBuf> {
    let on_path = || {
        let interpreter = which::which("python3")
            .or_else(|_| which::which("python"))
            .ok()?;
        Some(interpreter.parent()?.parent()?.to_owned())
    };
    let candidates = path_in("VIRTUAL_ENV").into_iter().chain(on_path());
    candidates
        .map(|folder| normalised(&folder))
        .find(|folder| is_environment(folder))
}

/// The environment that Pipenv keeps for a project.
fn environment_of_pipenv(project: &Path) -> Option<PathBuf> {
    let shelf = path_in("WORKON_HOME").or_else(|| in_home(".local/share/virtualenvs"))?;
    entries_of(&shelf).into_iter().find(|folder| {
        text_in(&folder.join(".project")).is_some_and(|text| path_of(text.trim_end()) == project)
    })
}

/// The environments in the work tree that are not committed, from the top.
fn environments_in(place: &Place) -> BTreeSet<&Path> {
    let work_tree = &place.work_tree;
    let entries = work_tree.ignored.iter().chain(&work_tree.untracked);
    let folders = entries.filter_map(|entry| match entry.parent() {
        Some(folder) if entry.ends_with(MARKER) => Some(folder),
        // An untracked link to an environment is listed like a file.
        _ => is_environment(&place.root().join(entry)).then_some(entry.as_path()),
    });
    folders
        .filter(|folder| place.at(folder) != place.top)
        .collect()
}

impl Environments {
    pub fn of(place: &Place) -> Self {
        let mut found = Self::default();
        for way in environments_in(place) {
            found.add(place, place.root().join(way), "");
        }

        let leads_to_root = |folder: &PathBuf| !spellings_of_root(folder, place).is_empty();
        found.active = active_environment()
            .filter(|folder| {
                has_project(place) || place.in_copy(folder).is_some() || leads_to_root(folder)
            })
            .map(|folder| found.add(place, folder, "python/active"));

        found.of_uv = path_in("UV_PROJECT_ENVIRONMENT")
            .filter(|folder| folder.is_absolute() && has_project(place))
            .map(|folder| found.add(place, folder, "python/uv"));

        if let Some(way) = projects_around_commands(place).first()
            && found.active.is_none()
        {
            let project = normalised(&place.root().join(way));
            found.managed = poetry::environment_of(&project)
                .or_else(|| environment_of_pipenv(&project))
                .map(|folder| found.add(place, folder, "python/managed"));
        }
        found
    }

    /// Notes an environment, which has this name in the side's annex unless it is in the work tree.
    fn add(&mut self, place: &Place, path: PathBuf, name: &str) -> Environment {
        let is_same =
            |known: &&Environment| same_file::is_same_file(&known.path, &path).unwrap_or(false);
        if let Some(known) = self.all.iter().find(is_same).filter(|_| !name.is_empty()) {
            let own = known.own.clone();
            return Environment { path, own };
        }
        let way = place
            .work_tree
            .way_to(&path)
            .filter(|way| way != Path::new(""));
        let own = way.map(|way| place.lent_at(&way));
        let own = own.unwrap_or_else(|| place.annex(name));
        let environment = Environment { path, own };
        self.all.push(environment.clone());
        environment
    }

    pub fn set_variables(&self, place: &Place, variables: &mut Variables) {
        poetry::set_variables(place, variables);
        if !self.all.is_empty() {
            uv::set_variables(variables);
        }
        if let Some(environment) = &self.of_uv {
            variables.set("UV_PROJECT_ENVIRONMENT", &environment.own);
        }
        // Poetry and Pipenv name an environment after the project's path, but take an active one.
        if let Some(environment) = &self.managed {
            variables.set("VIRTUAL_ENV", &environment.own);
        }

        let Some(active) = &self.active else {
            return;
        };
        if path_in("VIRTUAL_ENV").is_some() {
            variables.set("VIRTUAL_ENV", &active.own);
        }
        let (users, own) = (active.path.join(PROGRAMS), active.own.join(PROGRAMS));
        let mut entries = variables.entries("PATH");
        // pyenv activates an environment without an entry for it.
        let position = entries
            .iter()
            .position(|entry| *entry == users || *entry == own);
        entries.retain(|entry| *entry != users && *entry != own);
        entries.insert(position.unwrap_or(0), own);
        variables.set_entries("PATH", entries);
    }
}
