//! What `init` finds in a project, and the suite that it writes for that.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::model::text_of;

/// Folders that hold what is installed or built, and not the project's own source.
const FOREIGN_FOLDERS: [&str; 9] = [
    "build",
    "dist",
    "node_modules",
    "site-packages",
    "target",
    "testdata",
    "third_party",
    "vendor",
    "venv",
];

/// A project, as far as a gate needs to know it.
#[derive(Default)]
pub struct Project {
    /// Its build tool or its language.
    pub kind: &'static str,
    pub build: Vec<String>,
    pub cases: Vec<FoundCase>,
    /// A command that may be worth timing, for a project without benchmarks.
    pub example: String,
    /// The steps of a workflow that install what it needs, each as the lines of an item of YAML.
    pub workflow_steps: Vec<String>,
}

/// One benchmark program.
pub struct FoundCase {
    pub id: String,
    pub run: String,
    pub harness: Option<&'static str>,
}

/// The top folder of a project.
pub struct Folder {
    pub root: PathBuf,
    files: OnceCell<Vec<String>>,
}

impl Folder {
    pub fn at(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            files: OnceCell::new(),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    /// The text of a file. It is empty if that cannot be read.
    pub fn read(&self, name: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&std::fs::read(self.root.join(name)).unwrap_or_default())
            .into_owned()
    }

    /// The project's own files in order, by their paths from the top with forward slashes.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        let list = || {
            let entries = WalkDir::new(&self.root)
                .min_depth(1)
                .sort_by_file_name()
                .into_iter();
            let files = entries
                .filter_entry(is_own)
                .flatten()
                .filter(|entry| entry.file_type().is_file());
            let from_top = |entry: DirEntry| {
                let names: Vec<String> = entry
                    .path()
                    .strip_prefix(&self.root)
                    .ok()?
                    .iter()
                    .map(text_of)
                    .collect();
                Some(names.join("/"))
            };
            files.filter_map(from_top).collect()
        };
        self.files.get_or_init(list).iter().map(String::as_str)
    }
}

fn is_own(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_foreign = name.starts_with('.') || FOREIGN_FOLDERS.contains(&name.as_ref());
    !(entry.file_type().is_dir() && is_foreign)
}

/// The folder of a path from the top, with a slash at its end, and the file's name.
pub fn split_path(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

fn in_toml(text: &str) -> String {
    toml::Value::from(text).to_string()
}

impl Project {
    pub fn suite(&self) -> String {
        let mut lines = vec![
            "# `benchgate diff` holds a change to these limits. `log`, `bisect` and `run` time the same cases.".to_owned(),
            "format = 1".to_owned(),
        ];
        if !self.build.is_empty() {
            lines.push(format!("build = {}", in_toml(&self.build.join(" && "))));
        }
        lines.push(r#"max_slowdown = "5%""#.to_owned());
        let has_harness = self.cases.iter().any(|case| case.harness.is_some());
        // A run of a harness is long, so that a time could end its rounds before the fewest that decide.
        if has_harness {
            lines.push("max_rounds = 30    # for each case; a noisy machine needs more".to_owned());
        }

        for case in &self.cases {
            lines.extend([String::new(), "[[case]]".to_owned()]);
            lines.push(format!("id = {}", in_toml(&case.id)));
            lines.push(format!("run = {}", in_toml(&case.run)));
            match case.harness {
                Some(harness) => lines.push(format!("harness = {}", in_toml(harness))),
                None => lines.push(
                    "# This is timed as a whole. If it runs for a fixed time, name its `harness`."
                        .to_owned(),
                ),
            }
        }

        lines.push(String::new());
        match has_harness {
            true => lines.push(r#"# In a case, for some of its results: limits = { "lexer/*" = "2%", "network/*" = "off" }"#.to_owned()),
            false => lines.extend([
                "# [[case]]".to_owned(),
                r#"# id = "typical""#.to_owned(),
                format!("# run = {}", in_toml(&self.example)),
                r#"# limits = { wall = "3%", peak_rss = "10%" }"#.to_owned(),
            ]),
        }
        lines.join("\n") + "\n"
    }
}
