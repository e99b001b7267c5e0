//! Tells whether a file outside the copies was made from a source in which two sides differ.
//!
//! No one sign is common to all compilers, so there are several. Each is one that the tools of
//! others do not have by chance: that they hold the name `main.c`, say, is not enough.

use std::fs;
use std::path::Path;

use indexmap::IndexSet;
use lazy_regex::{regex, regex_is_match};
use memchr::memmem;

use super::observation::Observation;
use super::origins::Origin;
use super::outsiders::{self, Outsider, plain_stem};
use crate::model::text_of;

/// These bound the time of the search.
const MOST_SOURCES: usize = 200;
const MOST_SEARCHED_BYTES: u64 = 256 << 20;
const MOST_BYTES_OF_SCRIPT: u64 = 1 << 20;
const MOST_PASSAGES: usize = 12;

const SHORTEST_PASSAGE: usize = 12;
/// Fewer passages, or shorter ones, may be in any program.
const FEWEST_PASSAGES: usize = 3;
const FEWEST_BYTES_OF_PASSAGES: usize = 60;

/// A source in which the sides differ, with what a compiler would leave of it.
struct Source<'a> {
    path: &'a Path,
    name: String,
    /// For each side's version: its lines, and apart from those its messages.
    passages: Vec<Vec<String>>,
    /// The scripts that ran and have its name in them.
    scripts: Vec<&'a str>,
}

fn has(bytes: &[u8], text: &str) -> bool {
    memmem::find(bytes, text.as_bytes()).is_some()
}

fn text_in(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

fn length_of(path: &Path) -> u64 {
    path.metadata().map_or(0, |found| found.len())
}

fn longest<'a>(passages: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut passages: IndexSet<&str> = passages.map(str::trim).collect();
    passages.retain(|passage| passage.len() >= SHORTEST_PASSAGE && passage.contains(' '));
    passages.sort_by_key(|passage| std::cmp::Reverse(passage.len()));
    passages
        .into_iter()
        .take(MOST_PASSAGES)
        .map(str::to_owned)
        .collect()
}

/// The longest lines of some code, which a bundler keeps, and the longest messages, which a compiler does.
fn passages_of(code: &str) -> [Vec<String>; 2] {
    // Many files share their licence and their imports.
    let is_own = |line: &&str| {
        !regex_is_match!(
            r"^\s*(#|//|/?\*|--|;|(import|from|use|using|package)\s)",
            line
        )
    };
    let lines = || code.lines().filter(is_own);

    let statements = lines().filter(|line| line.contains(['=', '(', '{', '$']));
    let quoted =
        lines().flat_map(|line| regex!(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#).find_iter(line));
    let messages =
        quoted.flat_map(|found| regex!(r#"["']|\\.|%\S+|\$\S+|\{[^}]*\}"#).split(found.as_str()));
    [longest(statements), longest(messages)]
}

/// Whether a file has three quarters of these passages. It may be of a somewhat older version.
fn has_most_of(passages: &[String], bytes: &[u8]) -> bool {
    let mut found = Vec::new();
    for (tried, passage) in passages.iter().enumerate() {
        if has(bytes, passage) {
            found.push(passage.len());
        } else if tried + 1 - found.len() > passages.len() / 4 {
            return false;
        }
    }
    found.len() >= FEWEST_PASSAGES && found.iter().sum::<usize>() >= FEWEST_BYTES_OF_PASSAGES
}

pub fn is_compiled_source(path: &Path) -> bool {
    regex_is_match!(
        r"\.([ch](pp|xx)?|cc|hh|[sS]|rs|go|zig|nim|d|f90|hs|ml|swift|java|kt|scala|cs|pyx)$",
        &text_of(path)
    )
}

impl Source<'_> {
    /// Whether the outsider, which holds these bytes, was made from it. `root` is the real work tree.
    fn has_led_to(&self, outsider: &Outsider, bytes: &[u8], root: &Path) -> bool {
        if self
            .passages
            .iter()
            .any(|passages| has_most_of(passages, bytes))
        {
            return true;
        }
        if !outsider.is_binary || outsider.is_of_system {
            return false;
        }

        let is_namesake =
            outsider.has_name_of_project || plain_stem(&outsider.path) == plain_stem(self.path);
        if is_namesake && is_compiled_source(self.path) {
            return true;
        }

        // As in `test -e $kept/app || cc main.c -o $kept/app`. What lies in `bin` is more likely a tool.
        let name = text_of(outsider.path.file_name().unwrap_or_default());
        let is_tool = outsider
            .path
            .parent()
            .is_some_and(|folder| folder.ends_with("bin"));
        let is_made_by_script = self.scripts.iter().any(|script| script.contains(&name));
        if is_made_by_script && !is_tool && is_compiled_source(self.path) {
            return true;
        }

        let mut folders = outsider
            .path
            .ancestors()
            .skip(1)
            .take_while(|folder| !root.starts_with(folder));
        let is_in_projects_folder = folders.any(|folder| folder.file_name() == root.file_name());
        let was_made_in_work_tree = || {
            ["/", "\0"]
                .iter()
                .any(|end| has(bytes, &(text_of(root) + end)))
        };
        has(bytes, &self.name)
            && (is_made_by_script || is_in_projects_folder || was_made_in_work_tree())
    }
}

/// An outsider that the first side has used, and the changed source from which that was made.
pub fn made_from_change(sides: [&Observation; 2]) -> Option<(&Path, &Path)> {
    let [side, other] = sides;
    if side.outsiders.is_empty() || other.outsiders.is_empty() {
        return None;
    }
    let own_files = side
        .files_of(Origin::Own)
        .chain(side.files_of(Origin::LaidIn));
    let small = own_files.filter(|file| length_of(&file.path) <= MOST_BYTES_OF_SCRIPT);
    let mut scripts = Vec::from_iter(small.take(MOST_SOURCES).map(|file| text_in(&file.path)));
    scripts.retain(|text| !text.contains('\0'));

    let mut sources = Vec::new();
    for path in outsiders::changed_between([&side.sources, &other.sources])
        .into_iter()
        .take(MOST_SOURCES)
    {
        let name = text_of(path.file_name().unwrap_or_default());
        let versions = sides.map(|side| text_in(&side.places.top.join(path)));
        let source = Source {
            path,
            passages: versions.iter().flat_map(|code| passages_of(code)).collect(),
            scripts: scripts
                .iter()
                .map(String::as_str)
                .filter(|script| script.contains(&name))
                .collect(),
            name,
        };
        sources.push((path, source));
    }
    if sources.is_empty() {
        return None;
    }

    let mut room = MOST_SEARCHED_BYTES;
    for outsider in &side.outsiders {
        let mut bytes = Vec::new();
        if let Some(left) = room.checked_sub(length_of(&outsider.path)) {
            room = left;
            bytes = fs::read(&outsider.path).unwrap_or_default();
        }
        let is_its_source =
            |(_, source): &&(_, Source)| source.has_led_to(outsider, &bytes, &side.places.root);
        if let Some((path, _)) = sources.iter().find(is_its_source) {
            return Some((&outsider.path, path));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_licence_and_the_usual_words_are_no_sign_of_descent() {
        let licence = "# Licensed under the Apache License, Version 2.0 (the \"License\");\n\
            # Unless required by applicable law (or agreed to in writing), software\n\
            # distributed under the License is distributed on an \"AS IS\" BASIS (only),\n";
        let usual = "fail(\"out of memory\")\nfail(\"invalid argument\")\nsend(\"application/json\", \"Authorization\")\n";
        let stranger =
            format!("{licence}out of memory\0invalid argument\0application/json\0Authorization");
        for passages in passages_of(&format!("{licence}{usual}")) {
            assert!(!has_most_of(&passages, stranger.as_bytes()), "{passages:?}");
        }
    }
}
