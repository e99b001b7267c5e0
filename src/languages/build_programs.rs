//! The programs of builds whose habits a trace alone would misread.
//!
//! Without an entry here, a build is as right as with one, but more of it is done again.

use std::ffi::OsStr;
use std::path::Path;

use lazy_regex::regex_is_match;

use crate::model::{BuildHabits, BuildRole};

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

/// The habits of the program that has these words.
pub fn habits_of(words: &[String]) -> BuildHabits {
    let program = words.first().map_or("", |word| file_name(Path::new(word)));
    let usual = BuildHabits::default();
    match program {
        "make" | "gmake" => BuildHabits {
            role: BuildRole::Interpreter,
            disregards: lists_headers,
            ..usual
        },
        "ninja" | "ninja-build" => BuildHabits {
            role: BuildRole::Scheduler,
            is_own_note: |path| file_name(path).starts_with(".ninja_"),
            disregards: lists_headers,
            ..usual
        },
        "cmake" if words.iter().any(|word| word == "cmake_depends") => BuildHabits {
            is_own_note: |_| true,
            ..usual
        },
        "cmake" => BuildHabits {
            is_own_note: is_log_of_cmake,
            // A second run words some entries otherwise. If that matters, its makefiles differ too.
            disregards: |path| file_name(path) == "CMakeCache.txt",
            ..usual
        },
        "cargo" => BuildHabits {
            role: BuildRole::Manager,
            is_own_note: is_note_of_cargo,
            // It does not run a build script again for a change under `[env]`.
            passes_on: |path| {
                path.ends_with(".cargo/config.toml") || path.ends_with(".cargo/config")
            },
            ..usual
        },
        "rustc" => BuildHabits {
            is_own_note: is_incremental_state,
            // It lists this folder to find crates by their hashes, whatever else is there.
            disregards: |path| file_name(path) == "deps",
            ..usual
        },
        // With its cache of inodes, ccache does not open a header that it knows.
        "ccache" | "git" | "stat" | "du" | "ls" | "wc" | "rsync" => BuildHabits {
            role: BuildRole::Inspector,
            ..usual
        },
        _ => usual,
    }
}

/// Whether it is one of the files in which a compiler or CMake lists what an object depends on.
fn lists_headers(path: &Path) -> bool {
    regex_is_match!(
        r"\.(d|P|Po|Plo|dep|deps|depend)$|^(compiler_)?depend\.make$",
        file_name(path)
    )
}

fn is_log_of_cmake(path: &Path) -> bool {
    let logs = [
        "CMakeOutput.log",
        "CMakeError.log",
        "CMakeConfigureLog.yaml",
    ];
    logs.contains(&file_name(path))
}

/// All that Cargo writes by itself is a note, but for the lock file and what it installs.
fn is_note_of_cargo(path: &Path) -> bool {
    let is_installed = path.parent().is_some_and(|folder| folder.ends_with("bin"));
    file_name(path) != "Cargo.lock" && !is_installed
}

fn is_incremental_state(path: &Path) -> bool {
    let text = path.to_string_lossy();
    regex_is_match!(r"/incremental/[^/]+-[0-9a-z]{12,}(/|$)", &text)
}
