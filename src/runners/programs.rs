//! Locates the programs that commands name, and benchgate's own.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crate::model::{Command, Invocation, os_string, path_of, text_of};

/// Why a command has no program to start.
#[derive(Debug, thiserror::Error)]
pub enum LocateError {
    /// The command was refused when it was put together, for this reason.
    #[error("{0}")]
    Refused(String),
    #[error("`{program}` was not found, or is not executable")]
    NotFound { program: String },
}

/// A path that leads to this program, on Linux also after its file was replaced or removed.
pub fn own_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    if cfg!(target_os = "linux") && !path.exists() {
        return Ok(format!("/proc/{}/exe", std::process::id()).into());
    }
    Ok(path)
}

/// The `PATH` that a command will have.
fn path_variable(command: &Command) -> Option<OsString> {
    let variables = &command.surroundings.env;
    match variables.iter().rfind(|(name, _)| name == "PATH") {
        Some((_, value)) => Some(os_string(value)),
        None => std::env::var_os("PATH"),
    }
}

fn with_home_expanded(path: PathBuf) -> PathBuf {
    if let Ok(rest) = path.strip_prefix("~")
        && let Some(home) = std::env::home_dir()
    {
        return home.join(rest);
    }
    path
}

/// Where a command's program is, by the command's own `PATH` and folder.
pub fn locate(program: &str, command: &Command) -> Option<PathBuf> {
    let program = with_home_expanded(path_of(program));
    let folder = path_of(&command.surroundings.cwd);
    which::which_in(program, path_variable(command), folder).ok()
}

/// Makes the program's path absolute, so that it is not located on the clock or in a later
/// environment.
pub fn with_located_program(command: &Command) -> Result<Command, LocateError> {
    if let Invocation::Refused { why, .. } = &command.invocation {
        return Err(LocateError::Refused(why.clone()));
    }
    let mut located = command.clone();
    if let Invocation::Words(words) = &mut located.invocation
        && let Some(program) = words.first_mut()
        && !Path::new(program).is_absolute()
    {
        let Some(path) = locate(program, command) else {
            return Err(LocateError::NotFound {
                program: program.clone(),
            });
        };
        *program = text_of(path);
    }
    Ok(located)
}
