//! Which code is the project's own, and what its files are called wherever it lies.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use lazy_regex::{regex_captures, regex_is_match};

use crate::model::{Frame, text_of};

/// The crates and namespaces that no project is the author of.
const COMMON_LIBRARIES: [&str; 11] = [
    "__rustc",
    "std",
    "core",
    "alloc",
    "hashbrown",
    "__gnu_cxx",
    "boost",
    "absl",
    "benchmark",
    "Catch",
    "v8",
];

/// The project that one side runs.
#[derive(Default)]
pub struct Project {
    top: PathBuf,
    /// The crates that Cargo fetches for it.
    fetched_crates: HashSet<String>,
    go_module: Option<String>,
}

/// The text of the nearest file of this name, from the folder upwards.
fn nearest_file(folder: &Path, name: &str) -> Option<String> {
    let mut places = folder.ancestors();
    places.find_map(|place| std::fs::read_to_string(place.join(name)).ok())
}

fn fetched_crates(lock_file: &str) -> Option<HashSet<String>> {
    let lock: toml::Table = lock_file.parse().ok()?;
    let packages = lock.get("package")?.as_array()?.iter();
    let fetched = packages.filter(|package| package.get("source").is_some());
    let names = fetched.filter_map(|package| package.get("name")?.as_str());
    Some(names.map(|name| name.replace('-', "_")).collect())
}

impl Project {
    /// `top` is that of the side's copy, or else the folder in which its command runs.
    pub fn at(top: &Path, command_folder: &Path) -> Self {
        let lock_file = nearest_file(command_folder, "Cargo.lock");
        let go_file = nearest_file(command_folder, "go.mod").unwrap_or_default();
        let go_module = regex_captures!(r#"(?m)^module +"?([^" \r\n]+)"#, &go_file);
        Self {
            top: top.canonicalize().unwrap_or_else(|_| top.to_owned()),
            fetched_crates: lock_file
                .and_then(|text| fetched_crates(&text))
                .unwrap_or_default(),
            go_module: go_module.map(|(_, module)| module.to_owned()),
        }
    }

    /// The text without the path to the project, which differs from side to side.
    pub fn without_top(&self, text: &str) -> String {
        if self.top.parent().is_none() {
            return text.to_owned();
        }
        text.replace(&format!("{}/", text_of(&self.top)), "")
    }

    /// A frame of interpreted code. The runtime's own files stand in angle brackets.
    pub fn frame_in_source(&self, name: &str, line: Option<u32>, path: &str) -> Frame {
        let of_library = regex_captures!(
            r"^.*(?:site-packages|dist-packages|node_modules)/(.*)$",
            path
        );
        let (file, is_own) = if let Some((_, within)) = of_library {
            (within.to_owned(), self.has_source(within))
        } else if let Some((_, of_runtime)) = regex_captures!(r"^<(?:frozen )?(.*)>$", path) {
            (of_runtime.to_owned(), false)
        } else {
            (self.name_of_file(Path::new(path)), !path.is_empty())
        };
        Frame {
            name: name.to_owned(),
            file,
            line,
            is_own,
            ..Frame::default()
        }
    }

    /// A project may be installed among its own dependencies.
    fn has_source(&self, path: &str) -> bool {
        ["", "src"]
            .iter()
            .any(|folder| self.top.join(folder).join(path).is_file())
    }

    fn name_of_file(&self, path: &Path) -> String {
        match path.strip_prefix(&self.top) {
            Ok(within) => text_of(within),
            Err(_) if path.is_relative() => text_of(path),
            Err(_) => text_of(Path::new(path.file_name().unwrap_or_default())),
        }
    }

    /// Whether a program or a shared library may hold code of the project's.
    pub fn may_have_built(&self, binary: &str) -> bool {
        let is_of_system =
            regex_is_match!(r"^/(usr|lib[0-9]*|s?bin|opt|nix|snap)/|/\.rustup/", binary);
        let is_within = self.top.parent().is_some() && Path::new(binary).starts_with(&self.top);
        let is_installed = regex_is_match!(r"/(site-packages|node_modules)/", binary);
        binary.starts_with('/') && (is_within || !is_of_system) && !is_installed
    }

    /// Whether a function of C, C++ or Rust is no library's that was linked in.
    pub fn has_written(&self, function: &str) -> bool {
        if let Some((_, first)) = regex_captures!(r"([A-Za-z_][A-Za-z0-9_]*)::", function) {
            return !COMMON_LIBRARIES.contains(&first) && !self.fetched_crates.contains(first);
        }
        !regex_is_match!(
            r"^(_start$|_init$|__|operator (new|delete)|(mem(cpy|move|set|cmp|chr)|str(len|cmp|cpy|chr)|[cm]alloc|realloc|free)$)|@plt$",
            function
        )
    }

    /// Go puts the path of its package before the name of every function.
    pub fn has_written_in_go(&self, function: &str) -> bool {
        if function.starts_with("main.") {
            return true;
        }
        match &self.go_module {
            Some(module) => function
                .strip_prefix(module)
                .is_some_and(|rest| rest.starts_with(['.', '/']) || rest.starts_with("_test.")),
            None => regex_is_match!(r"^[a-z0-9-]+\.[a-z.]+/", function),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn project() -> Project {
        let lock = "[[package]]\nname = \"app\"\n[[package]]\nname = \"serde-json\"\nsource = \"registry\"\n";
        Project {
            top: "/work/0001/copy".into(),
            fetched_crates: fetched_crates(lock).unwrap(),
            go_module: Some("example.com/app".to_owned()),
        }
    }

    #[test]
    fn a_library_that_is_linked_in_is_not_the_projects() {
        for (function, is_own) in [
            ("parse", true),
            ("app::parse", true),
            ("<u32 as app::Sum>::add", true),
            ("<alloc::vec::Vec<T> as core::clone::Clone>::clone", false),
            ("serde_json::de::from_str", false),
            ("__rustc::__rust_dealloc", false),
            ("memcpy@plt", false),
            ("_start", false),
        ] {
            assert_eq!(project().has_written(function), is_own, "{function}");
        }
        for (function, is_own) in [
            ("main.parse", true),
            ("example.com/app/lexer.(*Lexer).Next", true),
            ("example.com/apples.Pick", false),
            ("runtime.mallocgc", false),
            ("cmpbody", false),
        ] {
            assert_eq!(project().has_written_in_go(function), is_own, "{function}");
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_file_is_named_without_the_path_of_its_copy() {
        for (path, file, is_own) in [
            ("/work/0001/copy/app/rows.py", "app/rows.py", true),
            (
                "/work/0001/copy/.venv/lib/site-packages/six.py",
                "six.py",
                false,
            ),
            (
                "/work/0001/copy/node_modules/a/node_modules/b/index.js",
                "b/index.js",
                false,
            ),
            (
                "<frozen importlib._bootstrap>",
                "importlib._bootstrap",
                false,
            ),
            ("/elsewhere/run.py", "run.py", true),
            ("", "", false),
        ] {
            let frame = project().frame_in_source("f", None, path);
            assert_eq!((frame.file.as_str(), frame.is_own), (file, is_own));
        }
    }
}
