//! The older files outside the copies that a side has used, and that nothing accounts for.
//!
//! One of them may have been compiled from the project before the run. It is then the same for every
//! side, and would let a real change pass for one that does not reach the command.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use lazy_regex::{regex_is_match, regex_replace_all};
use walkdir::{DirEntry, WalkDir};

use super::origins::Examiner;
use super::places::Places;
use super::usage::Usage;
use crate::languages::holds_dependencies;
use crate::model::{is_interpreter, text_of};

/// A text has no zero in so many of its first bytes.
const PROBED_BYTES: u64 = 4096;
/// A larger file is data.
const MOST_BYTES_OF_SOURCE: u64 = 4 << 20;
/// A command that walks a disk reads more, and those are data.
const MOST_OUTSIDERS: usize = 2000;

/// A file that belongs neither to the system, nor to a toolchain, nor to the dependencies.
pub struct Outsider {
    pub path: PathBuf,
    /// It is no text, so what it was made from may not show in it.
    pub is_binary: bool,
    pub has_name_of_project: bool,
    /// It lies among the system's files, and counts only for its name.
    pub is_of_system: bool,
}

/// The hash of each file of a copy from which code may be made, by its path from the top.
pub type Sources = BTreeMap<PathBuf, String>;

fn is_binary(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(PROBED_BYTES).read_to_end(&mut start));
    read.is_ok() && start.contains(&0)
}

/// What is left of a name such as `libfast_sum-1.2.so.1` to tell what it was made from: `fastsum`.
pub fn plain_stem(path: &Path) -> String {
    let name = text_of(path.file_name().unwrap_or_default()).to_lowercase();
    regex_replace_all!(r"^lib|[-_][0-9a-f]{8,}.*|-[0-9].*|\..*|[-_]", &name, "").into_owned()
}

fn is_of_system(path: &Path) -> bool {
    regex_is_match!(
        r"^/(usr|s?bin|lib\w*|etc|run|var/lib|snap|(nix|gnu)/store|home/linuxbrew)/",
        &text_of(path)
    ) && !path.starts_with("/usr/local")
}

/// Whether a file came with one of these interpreters, or is one that starts them.
fn is_of_toolchain(path: &Path, interpreters: &[&PathBuf]) -> bool {
    let name = text_of(path.file_name().unwrap_or_default());
    if is_interpreter(&name)
        || regex_is_match!(
            r"^(uvx|rustup|pnpm|mise|asdf|volta(-shim)?|cmake|ninja)$",
            &name
        )
    {
        return true;
    }
    interpreters.iter().any(|interpreter| {
        let Some(prefix) = interpreter
            .parent()
            .filter(|folder| folder.ends_with("bin"))
            .and_then(Path::parent)
        else {
            return false;
        };
        let Ok(within) = path.strip_prefix(prefix) else {
            return false;
        };
        // Anything may be installed in such a place, so only the interpreter's name tells its files.
        let is_common = regex_is_match!(
            r"^(/|/usr|.*/\.?local|/root|/home/[^/]+)$",
            &text_of(prefix)
        ) || std::env::home_dir().is_some_and(|home| home == prefix);
        if !is_common {
            return !within.starts_with("bin");
        }
        let language = plain_stem(interpreter);
        let language = language.trim_end_matches(char::is_numeric);
        within
            .iter()
            .nth(1)
            .is_some_and(|part| plain_stem(Path::new(part)).starts_with(language))
    })
}

/// The outsiders among the files that a side has used from elsewhere, with those first that it has run.
pub fn among<'a>(
    files: impl Iterator<Item = &'a Path>,
    usage: &Usage,
    places: &Places,
) -> Vec<Outsider> {
    let mut interpreters = Vec::from_iter(&usage.programs);
    interpreters.retain(|program| is_interpreter(&text_of(program)));
    let project = plain_stem(&places.root);

    let mut paths = Vec::new();
    for path in files {
        let is_in_repository = path.starts_with(&places.top) || path.starts_with(&places.root);
        let is_explained = (is_of_system(path) && plain_stem(path) != project)
            || is_of_toolchain(path, &interpreters);
        if !is_in_repository && !is_explained {
            paths.push(path);
        }
    }
    paths.sort_by_key(|path| !usage.paths[*path].is_code());

    let outsider = |path: &Path| Outsider {
        path: path.to_owned(),
        is_binary: is_binary(path),
        has_name_of_project: !project.is_empty() && plain_stem(path) == project,
        is_of_system: is_of_system(path),
    };
    paths
        .into_iter()
        .take(MOST_OUTSIDERS)
        .map(outsider)
        .collect()
}

fn is_prose(name: &str) -> bool {
    name != "CMakeLists.txt"
        && regex_is_match!(
            r"\.(md|rst|txt|adoc|svg|log|[1-9])$|^[A-Z][-A-Z_0-9]+$",
            name
        )
}

/// The sources of the side's copy. What its run has written there is none.
pub fn sources_of(usage: &Usage, examiner: &mut Examiner) -> Sources {
    let (places, knowledge) = (examiner.places, examiner.knowledge);
    let within = |entry: &DirEntry| {
        entry
            .path()
            .strip_prefix(&places.top)
            .unwrap_or(entry.path())
            .to_owned()
    };
    let is_passed_over = |entry: &DirEntry| {
        let name = text_of(entry.file_name());
        if name.starts_with('.') || knowledge.is_ignored(&within(entry)) {
            return true;
        }
        if entry.file_type().is_dir() {
            return holds_dependencies(entry.path()) || entry.path().join("CACHEDIR.TAG").exists();
        }
        is_prose(&name)
            || usage
                .paths
                .get(entry.path())
                .is_some_and(|used| used.is_changed)
    };

    let mut sources = Sources::new();
    let entries = WalkDir::new(&places.top).min_depth(1).into_iter();
    for entry in entries
        .filter_entry(|entry| !is_passed_over(entry))
        .flatten()
    {
        let is_small_file = entry
            .metadata()
            .is_ok_and(|found| found.is_file() && found.len() <= MOST_BYTES_OF_SOURCE);
        if is_small_file
            && !is_binary(entry.path())
            && let Some(hash) = examiner.contents.of(entry.path(), places)
        {
            sources.insert(within(&entry), hash);
        }
    }
    sources
}

/// The sources that only one of two sides has, or in which they differ.
pub fn changed_between([one, other]: [&Sources; 2]) -> Vec<&Path> {
    let mut seen = HashSet::new();
    let paths = one.keys().chain(other.keys());
    paths
        .filter(|path| one.get(*path) != other.get(*path) && seen.insert(*path))
        .map(PathBuf::as_path)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interpreter_accounts_for_its_own_files_and_not_for_what_is_installed_beside_it() {
        for (interpreter, file, is_its_own) in [
            (
                "/usr/local/bin/python3.12",
                "/usr/local/lib/python3.12/lib-dynload/math.so",
                true,
            ),
            (
                "/usr/local/bin/python3.12",
                "/usr/local/lib/libpython3.12.so.1.0",
                true,
            ),
            (
                "/usr/local/bin/python3.12",
                "/usr/local/lib/libsum.so",
                false,
            ),
            (
                "/opt/conda/bin/python3.12",
                "/opt/conda/lib/libz.so.1",
                true,
            ),
            ("/opt/conda/bin/python3.12", "/opt/conda/bin/sum", false),
            ("/home/me/.local/bin/uv", "/home/me/.local/bin/uv", true),
            (
                "/home/me/.local/bin/uv",
                "/home/me/.local/lib/libsum.so",
                false,
            ),
            ("/usr/bin/dash", "/usr/local/bin/sum", false),
        ] {
            let found = is_of_toolchain(Path::new(file), &[&interpreter.into()]);
            assert_eq!(found, is_its_own, "{interpreter} {file}");
        }
    }
}
