//! The settings of a repository, as Git has put them together from every file and include.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

use super::program::Git;
use super::repository::Repository;
use crate::model::{path_of, text_of};

/// These decide what a file's bytes and kind are, whether it counts as changed, or how a commit is
/// described.
const CARRIED_KEYS: [&str; 10] = [
    "core.abbrev",
    "core.autocrlf",
    "core.checkroundtripencoding",
    "core.eol",
    "core.filemode",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.symlinks",
    "core.usereplacerefs",
    "attr.tree",
];
/// These do so too, and name a file by a path from the top of the work tree.
const CARRIED_PATHS: [&str; 2] = ["core.attributesfile", "core.excludesfile"];
/// Whatever the operator has, a copy has all files, and an index that is one plain file.
const WHOLE_INDEX: [&str; 5] = [
    "core.sparsecheckout",
    "core.splitindex",
    "core.untrackedcache",
    "core.ignorestat",
    "index.sparse",
];

/// The last value of each key. A key is in lower case, but for the name in its middle.
pub(super) struct Settings(IndexMap<String, String>);

/// Whether Git takes a value for true.
pub(super) fn is_true(value: &str) -> bool {
    !["", "0", "false", "no", "off"].contains(&value.to_ascii_lowercase().as_str())
}

impl Settings {
    /// Reads the output of `git config --null --list`.
    pub fn parse(listing: &str) -> Self {
        let mut values = IndexMap::new();
        for record in listing.split_terminator('\0') {
            let (key, value) = record.split_once('\n').unwrap_or((record, "true"));
            values.insert(key.to_owned(), value.to_owned());
        }
        Self(values)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// The name and the value of each `SECTION.NAME.KEY`.
    pub fn named<'a>(
        &'a self,
        section: &'a str,
        key: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().filter_map(move |(whole, value)| {
            let (found_section, rest) = whole.split_once('.')?;
            let (name, found_key) = rest.rsplit_once('.')?;
            (found_section == section && found_key == key).then_some((name, value.as_str()))
        })
    }

    /// Whether Git believes what the file system says of a file being executable.
    pub fn trusts_modes(&self) -> bool {
        self.get("core.filemode").is_none_or(is_true)
    }

    /// Whether a link is checked out as one, and not as a file that holds its target.
    pub fn makes_links(&self) -> bool {
        self.get("core.symlinks").map_or(cfg!(unix), is_true)
    }

    /// The remotes from which a partial clone gets what it lacks, in the order in which Git tries
    /// them.
    pub fn promising_remotes(&self) -> IndexSet<&str> {
        let promisors = self
            .named("remote", "promisor")
            .filter(|(_, value)| is_true(value));
        let filtered = self.named("remote", "partialclonefilter");
        let mut names: IndexSet<&str> = promisors.chain(filtered).map(|(name, _)| name).collect();
        names.extend(self.get("extensions.partialclone"));
        names
    }

    /// The remote to name in advice.
    pub fn usual_remote(&self) -> &str {
        let names: Vec<&str> = self.named("remote", "url").map(|(name, _)| name).collect();
        match names.first() {
            Some(first) if !names.contains(&"origin") => first,
            _ => "origin",
        }
    }

    /// The keys and values under which a copy's files are what the repository's own would be.
    pub fn for_copy(&self, repository: &Repository) -> Vec<(String, String)> {
        let mut carried = Vec::new();
        for (key, value) in &self.0 {
            let is_filter = key.starts_with("filter.");
            if CARRIED_PATHS.contains(&key.as_str()) {
                carried.push((key.clone(), path_from_anywhere(repository, value)));
            } else if is_filter && !key.starts_with("filter.lfs.") {
                carried.push((key.clone(), filter_from_anywhere(repository, key, value)));
            } else if is_filter || CARRIED_KEYS.contains(&key.as_str()) {
                carried.push((key.clone(), value.clone()));
            }
        }
        carried.extend(WHOLE_INDEX.map(|key| (key.to_owned(), "false".to_owned())));
        carried
    }
}

fn path_from_anywhere(repository: &Repository, path: &str) -> String {
    let is_expanded_by_git = path.starts_with('~') || path.starts_with("%(");
    if path.is_empty() || is_expanded_by_git {
        return path.to_owned();
    }
    text_of(repository.root.join(path_of(path)))
}

/// Has a filter's command run in the operator's repository, where its script or its key may be.
/// Any other setting of a filter stays as it is.
fn filter_from_anywhere(repository: &Repository, key: &str, value: &str) -> String {
    // Git runs it with `sh` on every system.
    let [root, git_folder] = [&repository.root, &repository.git_folder]
        .map(|path| shell_words::quote(&text_of(path)).into_owned());
    let entering = format!("cd {root} || exit; export GIT_DIR={git_folder} GIT_WORK_TREE={root}");
    match key.rsplit('.').next() {
        _ if value.is_empty() => String::new(),
        Some("process") => format!("{entering}; {value}"),
        // In these, `%f` is the file.
        Some("clean" | "smudge") => format!("{}; {value}", entering.replace('%', "%%")),
        _ => value.to_owned(),
    }
}

/// The text of a config file with these keys and values.
pub(super) fn config_text(settings: &[(String, String)]) -> String {
    let escaped = |text: &str| {
        text.replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('\n', r"\n")
    };
    let mut text = String::new();
    for (whole, value) in settings {
        let (section, rest) = whole.split_once('.').unwrap_or_default();
        text += &match rest.rsplit_once('.') {
            Some((name, key)) => format!("[{section} \"{}\"]\n\t{key}", escaped(name)),
            None => format!("[{section}]\n\t{rest}"),
        };
        text += &format!(" = \"{}\"\n", escaped(value));
    }
    text
}

impl Git<'_> {
    pub(super) fn settings_of(&mut self, repository: &Repository) -> Result<Settings> {
        let listing = self.run(repository, &["config", "--null", "--list"])?;
        Ok(Settings::parse(&listing))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_value_counts_and_a_name_may_have_dots() {
        let settings = Settings::parse(
            "core.filemode\ntrue\0core.filemode\nOff\0remote.a.b.promisor\0remote.c.promisor\nno\0remote.c.url\nx\ny\0",
        );
        assert!(!settings.trusts_modes());
        assert_eq!(Vec::from_iter(settings.promising_remotes()), ["a.b"]);
        assert_eq!(settings.get("remote.c.url"), Some("x\ny"));
        assert_eq!(settings.usual_remote(), "c");
    }
}
