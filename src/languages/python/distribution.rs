//! What is installed in a `site-packages`, and which of that is the project itself.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use lazy_regex::{regex, regex_captures, regex_is_match, regex_replace_all};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::layout::{is_environment, is_package_folder, package_folders_of};
use super::projects_around_commands;
use crate::disk::with_real_parents;
use crate::languages::lookup::{entries_of, json_in, name_of, text_in, toml_setting};
use crate::languages::place::Place;
use crate::model::{normalised, path_of, text_of_bytes};

/// The file in which an installer notes where it took a distribution from.
pub const ORIGIN: &str = "direct_url.json";

/// The list of a distribution's files, by which an installer removes them.
pub const LIST_OF_FILES: &str = "RECORD";

/// The bytes that a path in a URL has no place for.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// An installed distribution, as its `.dist-info` folder describes it.
pub struct Distribution {
    /// Its name, in the form in which names are compared.
    pub name: String,
    pub version: String,
    pub record: PathBuf,
}

/// A name without the differences that installers disregard.
pub fn plain_name(name: &str) -> String {
    regex_replace_all!(r"[-_.]+", name, "-").to_lowercase()
}

/// The paths in a list of files. Most are from the `site-packages`, but Poetry's are absolute.
pub fn paths_in_list(list: &str) -> Vec<PathBuf> {
    let mut rows = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .from_reader(list.as_bytes());
    let rows = rows.records().flatten();
    rows.filter_map(|row| Some(path_of(row.get(0)?))).collect()
}

pub fn path_in_url(url: &str) -> Option<PathBuf> {
    let encoded = url.strip_prefix(if cfg!(windows) { "file:///" } else { "file://" })?;
    let bytes: Vec<u8> = percent_decode_str(encoded).collect();
    Some(path_of(&text_of_bytes(&bytes)))
}

pub fn url_of(path: &Path) -> String {
    let start = if cfg!(windows) { "file:///" } else { "file://" };
    let encoded = percent_encode(path.as_os_str().as_encoded_bytes(), RESERVED);
    format!("{start}{encoded}")
}

/// Whether a file at the top of `site-packages` is one by which an editable install is found.
pub fn is_pointer(file: &Path) -> bool {
    file.parent().is_some_and(is_package_folder)
        && regex_is_match!(
            r"\.(pth|egg-link)$|^_.*(editable|_impl).*\.py$",
            &name_of(file)
        )
}

/// The paths of the work tree's top, as the editable installs of an environment have them.
pub fn spellings_of_root(environment: &Path, place: &Place) -> BTreeSet<PathBuf> {
    let files = package_folders_of(environment)
        .into_iter()
        .flat_map(|folder| entries_of(&folder));
    let mut spellings = BTreeSet::new();
    for text in files
        .filter(|file| is_pointer(file))
        .filter_map(|file| text_in(&file))
    {
        let quoted = regex!(r#"'(/[^'\n]+)'|"(/[^"\n]+)""#).captures_iter(&text);
        let quoted = quoted.map(|found| found.extract::<1>().1[0]);
        for path in text.lines().chain(quoted).map(path_of) {
            let is_top = |folder: &&Path| place.in_copy(folder).as_ref() == Some(&place.top);
            spellings.extend(path.ancestors().find(is_top).map(Path::to_owned));
        }
    }
    spellings
}

/// The files that hold the project's code, in a `site-packages` or in a whole environment.
pub fn own_code_in(folder: &Path, places: &[Place]) -> Vec<PathBuf> {
    let package_folders = if is_package_folder(folder) {
        vec![folder.to_owned()]
    } else {
        package_folders_of(folder)
    };
    // A tool's own environment may need a release of the project, as Poetry's needs tomlkit.
    let is_of_tool = is_package_folder(folder)
        && folder.ancestors().any(is_environment)
        && places.iter().all(|place| place.in_copy(folder).is_none());
    let mut names = Vec::new();
    if !is_of_tool {
        names.extend(places.iter().flat_map(project_names));
    }

    let mut code = Vec::new();
    for distribution in package_folders
        .iter()
        .flat_map(|folder| Distribution::all_in(folder))
    {
        if names.contains(&distribution.name)
            || places.iter().any(|place| distribution.is_from(place))
        {
            code.extend(distribution.code());
        }
    }
    code
}

/// The names of the projects that commands run in. A release of one is not the side's code either.
fn project_names(place: &Place) -> Vec<String> {
    let name_in = |folder: &Path| {
        let file = place.root().join(folder).join("pyproject.toml");
        toml_setting(&file, &["project", "name"])
            .or_else(|| toml_setting(&file, &["tool", "poetry", "name"]))
    };
    let names = projects_around_commands(place)
        .into_iter()
        .filter_map(name_in);
    names.map(|name| plain_name(&name)).collect()
}

impl Distribution {
    pub fn all_in(packages: &Path) -> Vec<Self> {
        entries_of(packages)
            .into_iter()
            .filter_map(Self::at)
            .collect()
    }

    /// The one that this folder describes, if that is a `.dist-info`.
    pub fn at(record: PathBuf) -> Option<Self> {
        let folder = name_of(&record);
        let (_, name, version) = regex_captures!(r"^(.+)-([^-]+)\.dist-info$", &folder)?;
        Some(Self {
            name: plain_name(name),
            version: version.to_owned(),
            record,
        })
    }

    /// The folder or the file that it was installed from, unless it came from an index.
    pub fn origin(&self) -> Option<PathBuf> {
        path_in_url(json_in(&self.record.join(ORIGIN))?["url"].as_str()?)
    }

    /// Whether it was built from the work tree or from a copy.
    pub fn is_from(&self, place: &Place) -> bool {
        let Some(origin) = self.origin() else {
            return false;
        };
        // A side may have been built at another place than its own, which lies beside that.
        if place
            .home()
            .parent()
            .is_some_and(|homes| origin.starts_with(homes))
        {
            return true;
        }
        // A committed wheel is a dependency, and so is a project that was cloned into an ignored
        // folder. An ignored wheel is what a build has left.
        let way = place.work_tree.way_to(&origin);
        way.is_some_and(|way| origin.is_file() == place.work_tree.is_ignored(&way))
    }

    /// The files that it has installed, but for its own record.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for path in paths_in_list(&text_in(&self.record.join(LIST_OF_FILES)).unwrap_or_default()) {
            if path.is_absolute() {
                files.push(with_real_parents(&path));
            } else {
                files.push(normalised(&self.record.with_file_name(path)));
            }
        }
        files.retain(|file| !file.starts_with(&self.record));
        files
    }

    /// Those of its files that do more than lead to its code.
    pub fn code(&self) -> Vec<PathBuf> {
        let entry_points = text_in(&self.record.join("entry_points.txt")).unwrap_or_default();
        let scripts: Vec<&str> = entry_points
            .lines()
            .filter_map(|line| Some(line.split_once('=')?.0.trim()))
            .collect();
        let packages = self.record.parent().unwrap_or(&self.record);
        let is_script = |file: &Path| {
            let name = name_of(file);
            !file.starts_with(packages) && scripts.contains(&name.trim_end_matches(".exe"))
        };

        let mut files = self.files();
        files.retain(|file| {
            !is_pointer(file) && !is_script(file) && super::source_of(file).is_none()
        });
        files
    }
}
