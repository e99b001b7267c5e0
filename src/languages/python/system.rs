//! Interpreters that are in no virtual environment: the system's, pyenv's and conda's.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;

use super::environment::{Environment, Environments};
use super::layout::{MARKER, PROGRAMS, package_folders_of};
use super::{lending, projects_around_commands};
use crate::languages::lender::Lender;
use crate::languages::lookup::{in_home, path_in};
use crate::languages::place::Place;
use crate::languages::variables::Variables;
use crate::model::{Command, Invocation, Surroundings, text_of};
use crate::runners::OnInterrupt;

/// The folders in a side's annex. The hook knows the second by its name too.
const HOOK: &str = "python/hook";
const OWN_ENVIRONMENT: &str = "python/system";
const OWN_USER_BASE: &str = "python/user";

const QUESTION: &str = "import sys; del sys.path[0]; import importlib.util, json; print(json.dumps({\
    'program': sys.executable, 'version': '%d.%d' % sys.version_info[:2], \
    'environment': sys.prefix if sys.prefix != sys.base_prefix else None, \
    'has_pip': bool(importlib.util.find_spec('pip'))}))";

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// What an interpreter says of itself.
#[derive(Deserialize)]
struct Interpreter {
    program: PathBuf,
    version: String,
    /// The virtual environment that it turns out to be in, as one behind pyenv's shims may.
    environment: Option<PathBuf>,
    has_pip: bool,
}

pub fn set_hook(place: &Place, variables: &mut Variables) {
    variables.put_first("PYTHONPATH", place.annex(HOOK));
}

pub fn write_hook(lender: &mut Lender) -> Result<()> {
    let place = lender.place;
    let folder = place.annex(HOOK);
    lender.claim(&folder)?;

    let depth = folder.strip_prefix(place.home())?.iter().count();
    let to_home: PathBuf = std::iter::repeat_n("..", depth).collect();
    let to_top = to_home.join(place.top.strip_prefix(place.home())?);
    lender.write(&folder.join("top"), &text_of(to_top))?;
    lender.write(&folder.join("root"), &text_of(place.root()))?;
    lender.write(&folder.join("sitecustomize.py"), include_str!("hook.py"))
}

/// Whether `pip install` in a copy would otherwise change the user's interpreter for good.
pub fn needs_own_environment(place: &Place, environments: &Environments) -> bool {
    cfg!(unix) && environments.active.is_none() && !projects_around_commands(place).is_empty()
}

/// Where `pip install --user` installs. Other systems lay that folder out in several ways.
fn user_base() -> Option<PathBuf> {
    let folder = path_in("PYTHONUSERBASE").or_else(|| in_home(".local"));
    folder.filter(|_| cfg!(target_os = "linux"))
}

pub fn set_variables(place: &Place, variables: &mut Variables) {
    if user_base().is_some() {
        let own = place.annex(OWN_USER_BASE);
        variables.put_first("PATH", own.join(PROGRAMS));
        variables.set("PYTHONUSERBASE", own);
    }

    let own = place.annex(OWN_ENVIRONMENT);
    variables.put_first("PATH", own.join(PROGRAMS));
    // uv and Poetry would install into an active environment of conda's.
    if path_in("CONDA_DEFAULT_ENV").is_some_and(|name| name != Path::new("base")) {
        variables.set("VIRTUAL_ENV", own);
    }
}

/// Makes an empty virtual environment through which the interpreter's own packages are seen.
pub fn make_environment(lender: &mut Lender) -> Result<()> {
    extend_user_base(lender)?;

    let own = lender.place.annex(OWN_ENVIRONMENT);
    let mut found = Vec::new();
    for name in ["python3", "python"] {
        found.extend(ask(lender, name)?.map(|interpreter| (name, interpreter)));
    }
    let Some((_, interpreter)) = found.first() else {
        return Ok(());
    };
    if let Some(path) = interpreter.environment.clone() {
        return lending::lend(lender, &Environment { path, own });
    }

    lender.claim(&own)?;

    let version = &interpreter.version;
    lender.make_folder(&own.join(format!("lib/python{version}/site-packages")))?;
    let home = text_of(interpreter.program.parent().unwrap_or(&interpreter.program));
    let settings =
        format!("home = {home}\ninclude-system-site-packages = true\nversion = {version}\n");
    lender.write(&own.join(MARKER), &settings)?;

    let programs = own.join(PROGRAMS);
    let versioned = programs.join(format!("python{version}"));
    lender.link(&versioned, &interpreter.program)?;
    for (name, other) in &found {
        if other.program.parent() == interpreter.program.parent() && other.version == *version {
            lender.link(&programs.join(name), &interpreter.program)?;
        }
    }

    if interpreter.has_pip {
        let header = lending::script_header(&versioned, "");
        let script = format!(
            "{header}import runpy\nrunpy.run_module('pip', run_name='__main__', alter_sys=True)\n"
        );
        for name in ["pip", "pip3", &format!("pip{version}")] {
            lender.write(&programs.join(name), &script)?;
        }
    }
    Ok(())
}

/// Has the side's folder for `pip install --user` show what the user's holds.
fn extend_user_base(lender: &mut Lender) -> Result<()> {
    let Some(users) = user_base() else {
        return Ok(());
    };
    let own = lender.place.annex(OWN_USER_BASE);
    lender.claim(&own)?;

    for packages in package_folders_of(&users) {
        // Such files are read in the order of their names, and the side's own installs come first.
        let file = own.join(packages.strip_prefix(&users)?).join("~users.pth");
        let literal = serde_json::Value::from(text_of(&packages));
        lender.write(&file, &format!("import site; site.addsitedir({literal})\n"))?;
    }
    Ok(())
}

/// Asks the interpreter that has this name in the copy's folder, where pyenv may choose another.
fn ask(lender: &mut Lender, name: &str) -> Result<Option<Interpreter>> {
    let words = [name, "-c", QUESTION].map(str::to_owned);
    let folder = text_of(lender.place.folder());
    let surroundings = Surroundings {
        env: vec![("PWD".to_owned(), folder.clone())],
        cwd: folder,
        ..Surroundings::default()
    };
    let command = Command::new(Invocation::Words(words.into()), surroundings);
    let outcome = lender
        .launcher
        .run_step(&command, TIME_LIMIT, OnInterrupt::Stop)?;
    Ok(serde_json::from_str(&outcome.stdout).ok())
}
