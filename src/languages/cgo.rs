//! Finds out how far the sides of a Go project must be kept apart in Go's cache.
//!
//! That cache goes by a package's own files and by the flags, and knows nothing of a file that C or
//! assembly includes from another folder.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::sync::PoisonError;

use lazy_regex::{regex, regex_is_match};
use memchr::memmem;

use super::lookup::{entries_of, name_of};
use super::place::{Place, Signs};

/// The variable in which a side gets a flag of its own.
pub const MARKED_FLAGS: &str = "CGO_CPPFLAGS";

/// The other variables that can lead the C compiler of a dependency to the repository.
const INCLUDE_PATHS: [&str; 6] = [
    "CGO_CFLAGS",
    "CGO_CXXFLAGS",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "PKG_CONFIG_PATH",
];

/// A larger file is no script.
const MOST_SEARCHED_BYTES: u64 = 1 << 20;

/// What each side compiles by itself, though Go's cache may have it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Isolation {
    Nothing,
    CgoPackages,
    AllPackages,
}

fn has(text: &[u8], word: &str) -> bool {
    memmem::find(text, word.as_bytes()).is_some()
}

fn imports_c(code: &[u8]) -> bool {
    has(code, r#""C""#)
        && regex_is_match!(
            r#"(?m)(\bimport[\s(]*|^\s*)"C"\s*($|[;)/])"#,
            &String::from_utf8_lossy(code)
        )
}

/// Whether assembly includes anything but the headers that come with Go.
fn includes_own_file(code: &[u8]) -> bool {
    let code = String::from_utf8_lossy(code);
    let mut included = regex!(r#"(?m)^\s*#\s*include\s*"([^"]*)""#).captures_iter(&code);
    included.any(|found| !regex_is_match!(r"^(textflag|funcdata|go_asm|asm_\w+)\.h$", &found[1]))
}

impl Signs {
    fn add(&mut self, other: Self) {
        self.includes_from_c |= other.includes_from_c;
        self.includes_from_assembly |= other.includes_from_assembly;
        self.may_lose_flag |= other.may_lose_flag;
        self.has_assembler_flags |= other.has_assembler_flags;
    }

    fn add_script(&mut self, text: &[u8]) {
        self.may_lose_flag |= has(text, MARKED_FLAGS);
        self.includes_from_c |= INCLUDE_PATHS.iter().any(|name| has(text, name));
        self.has_assembler_flags |= has(text, "asmflags");
    }

    fn add_file(&mut self, file: &Path) {
        let extension = file.extension().and_then(OsStr::to_str).unwrap_or_default();
        if regex_is_match!(
            r"\.(c|h|hh|hpp|hxx|inc|swig|swigcxx)(\.in)?$",
            &name_of(file)
        ) {
            self.includes_from_c = true;
            return;
        }
        let is_code = extension == "go" || extension == "s";
        let is_searched = |found: fs::Metadata| {
            found.is_file() && (is_code || found.len() <= MOST_SEARCHED_BYTES)
        };
        if extension == "md" || !file.metadata().is_ok_and(is_searched) {
            return;
        }

        let text = fs::read(file).unwrap_or_default();
        self.includes_from_c |= extension == "go" && imports_c(&text);
        self.includes_from_assembly |= extension == "s" && includes_own_file(&text);
        // A program that has Go's tools in it names all their variables.
        if !text.contains(&0) {
            self.add_script(&text);
        }
    }

    fn add_folder(&mut self, folder: &Path) {
        for path in entries_of(folder) {
            if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                self.add_file(&path);
            } else if !path.ends_with(".git") && !path.ends_with("node_modules") {
                self.add_folder(&path);
            }
        }
    }

    fn isolation(self) -> Isolation {
        let may_reach_assembly = self.has_assembler_flags && self.includes_from_c;
        if self.includes_from_assembly || self.may_lose_flag || may_reach_assembly {
            Isolation::AllPackages
        } else if self.includes_from_c {
            Isolation::CgoPackages
        } else {
            Isolation::Nothing
        }
    }
}

fn signs_of_work_tree(place: &Place) -> Option<Signs> {
    let work_tree = &place.work_tree;
    let search = || {
        let is_go = |file: &Path| file.extension().is_some_and(|ending| ending == "go");
        work_tree.files().find(|file| is_go(file))?;
        let mut signs = Signs::default();
        for file in work_tree.files() {
            signs.add_file(&place.root().join(file));
        }
        Some(signs)
    };
    *work_tree.cgo.of_work_tree.get_or_init(search)
}

/// Adds what `search` finds, if this is a Go project.
fn note(place: &Place, search: impl FnOnce(&mut Signs)) {
    if signs_of_work_tree(place).is_some() {
        let known = place.work_tree.cgo.of_the_rest.lock();
        search(&mut known.unwrap_or_else(PoisonError::into_inner));
    }
}

/// Looks at a new copy, since its revision may differ from the work tree in all this.
pub fn survey_copy(place: &Place) {
    note(place, |signs| signs.add_folder(&place.top));
}

/// Looks at the text of a command, or at a variable that is set for it.
pub fn survey_words(place: &Place, words: &str) {
    note(place, |signs| signs.add_script(words.as_bytes()));
}

/// Looks at a variable of the user's that has been led into the copy.
pub fn survey_redirected(place: &Place, variable: &str) {
    if variable == MARKED_FLAGS || INCLUDE_PATHS.contains(&variable) {
        note(place, |signs| signs.includes_from_c = true);
    }
}

/// Looks at the scripts among the files from outside that a build has read.
pub fn survey_outside<'a>(place: &Place, files: impl Iterator<Item = &'a Path>) {
    let may_be_script =
        |file: &&Path| !regex_is_match!(r"\.(go|s|S|c|h|hh|hpp|hxx|inc|a|o|so)$", &name_of(file));
    note(place, |signs| {
        files
            .filter(may_be_script)
            .for_each(|file| signs.add_file(file))
    });
}

pub fn isolation(place: &Place) -> Isolation {
    let Some(mut signs) = signs_of_work_tree(place) else {
        return Isolation::Nothing;
    };
    note(place, |of_the_rest| signs.add(*of_the_rest));
    signs.isolation()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_project_that_needs_it_gives_up_the_cache() {
        for (name, text, expected) in [
            (
                "main.go",
                "package main\nvar grade = \"C\"",
                Isolation::Nothing,
            ),
            ("sum.s", "#include \"textflag.h\"", Isolation::Nothing),
            ("README.md", "Set CGO_CPPFLAGS.", Isolation::Nothing),
            (
                "Makefile",
                "go build -asmflags=-trimpath",
                Isolation::Nothing,
            ),
            (
                "main.go",
                "package main\nimport \"C\"\n",
                Isolation::CgoPackages,
            ),
            ("size.h.in", "", Isolation::CgoPackages),
            (
                "Makefile",
                "CGO_CFLAGS=-Imade go build",
                Isolation::CgoPackages,
            ),
            (
                "Makefile",
                "export CGO_CPPFLAGS = -I.",
                Isolation::AllPackages,
            ),
            ("sum.s", "#include \"../size.txt\"", Isolation::AllPackages),
        ] {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join(name), text).unwrap();
            let mut signs = Signs::default();
            signs.add_folder(folder.path());
            assert_eq!(signs.isolation(), expected, "{name}: {text}");
        }
    }
}
