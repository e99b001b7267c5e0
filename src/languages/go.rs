//! Go, whose caches are keyed by content, and whose workspace may be declared above the repository.

use std::env::split_paths;
use std::path::{Path, PathBuf};

use anyhow::Result;
use lazy_regex::{Captures, Regex, regex};

use super::cgo::{self, Isolation, MARKED_FLAGS};
use super::installer::Installer;
use super::language::{Language, is_named};
use super::lender::Lender;
use super::lookup::{cache_folders, in_home, path_in, settings_folder, text_in};
use super::place::Place;
use super::variables::Variables;
use crate::model::{Command, normalised, path_of, text_of};

pub const LANGUAGE: Language = Language {
    is_manifest: |file| is_named(file, &["go.mod", WORKSPACE]),
    flag_variables: &[
        "GOFLAGS",
        "CGO_CFLAGS",
        "CGO_CPPFLAGS",
        "CGO_CXXFLAGS",
        "CGO_LDFLAGS",
    ],
    set_variables,
    installer: Some(Installer {
        variable: "GOBIN",
        adds_bin: false,
        usual_folder: || setting("GOBIN").or_else(|| Some(go_path()?.join("bin"))),
    }),
    local_settings: &[WORKSPACE, "go.work.sum"],
    path_dependencies,
    furnish,
    stores,
    interpreters: &["go"],
    extensions: &["go"],
    ..Language::PLAIN
};

const MARK: &str = "BENCHGATE_SIDE_";
/// Go has this in the key of every package, and uses it only to debug its compiler.
const KEY_OF_ALL_PACKAGES: &str = "GOSSADIR";
const WORKSPACE: &str = "go.work";

fn settings_file() -> Option<PathBuf> {
    path_in("GOENV").or_else(|| Some(settings_folder("go")?.join("env")))
}

/// A path or a text that is set by a variable, or by `go env -w`.
fn setting(name: &str) -> Option<PathBuf> {
    let written = || {
        let text = text_in(&settings_file()?)?;
        let value = text
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
        Some(path_of(value))
    };
    path_in(name).or_else(written)
}

fn go_path() -> Option<PathBuf> {
    match setting("GOPATH") {
        Some(list) => split_paths(&list).next(),
        None => in_home("go"),
    }
}

fn stores() -> Vec<PathBuf> {
    let mut stores = cache_folders("go-build");
    stores.extend(["GOCACHE", "GOMODCACHE"].into_iter().filter_map(setting));
    stores.extend(go_path().map(|folder| folder.join("pkg")));
    stores.extend(settings_folder("go").map(|folder| folder.join("telemetry")));
    stores
}

/// A folder in a `use` or a `replace`: what leads up to it, and then its path, quoted or not.
fn folder_pattern() -> &'static Regex {
    regex!(r#"(?m)(^\s*(?:use\s+)?|=>\s*)(?:"([./][^"\n]*)"|(\.[^\s)]*|/[^/\s)][^\s)]*))"#)
}

fn folder_in<'a>(found: &Captures<'a>) -> &'a str {
    let path = found.get(2).or(found.get(3));
    path.map_or("", |path| path.as_str())
}

fn path_dependencies(manifest: &str) -> Vec<&str> {
    let found = folder_pattern().captures_iter(manifest);
    found.map(|found| folder_in(&found)).collect()
}

/// The file of the workspace that the user's commands are in, unless the revisions have their own.
fn users_workspace(place: &Place) -> Option<PathBuf> {
    let folder = place.root().join(&place.work_tree.prefix);
    let file = match setting("GOWORK") {
        Some(file) => file,
        None => folder
            .ancestors()
            .map(|above| above.join(WORKSPACE))
            .find(|file| file.is_file())?,
    };
    let way = place.work_tree.way_to(&file);
    let is_of_revision = way.is_some_and(|way| !place.work_tree.is_ignored(&way));
    (file.is_absolute() && !is_of_revision).then_some(file)
}

/// Where the side has its version of a workspace's file.
fn own_workspace(place: &Place, file: &Path) -> PathBuf {
    place
        .in_copy(file)
        .unwrap_or_else(|| place.home().join(WORKSPACE))
}

fn set_variables(place: &Place, variables: &mut Variables) {
    if let Some(file) = setting("GOWORK").filter(|file| file.is_absolute()) {
        variables.set("GOWORK", own_workspace(place, &file));
    }
}

/// Gives the side keys of its own in Go's cache, for the packages that may include a file of its copy.
pub fn keep_apart_in_cache(place: &Place, side_mark: &str, variables: &mut Vec<(String, String)>) {
    // The user's own flags may lead into the copy.
    for (name, _) in variables.iter() {
        cgo::survey_redirected(place, name);
    }
    let isolation = cgo::isolation(place);
    if isolation == Isolation::Nothing {
        return;
    }

    let own = variables
        .extract_if(.., |(name, _)| name == MARKED_FLAGS)
        .next();
    let flags = own
        .map(|(_, flags)| flags)
        .or_else(|| setting(MARKED_FLAGS).map(text_of));
    let mut flags = Vec::from_iter(flags);
    flags.push(format!("-D{MARK}{side_mark}"));
    variables.push((MARKED_FLAGS.to_owned(), flags.join(" ")));

    if isolation == Isolation::AllPackages {
        variables.push((KEY_OF_ALL_PACKAGES.to_owned(), format!("{MARK}{side_mark}")));
    }
}

/// Takes note of a command that will run in the copy, as it may undo what keeps the sides apart.
pub fn note_command(place: &Place, command: &Command) {
    cgo::survey_words(place, &serde_json::json!(command.invocation).to_string());
    let surroundings = &command.surroundings;
    for (name, value) in surroundings
        .env
        .iter()
        .filter(|(_, value)| !value.contains(MARK))
    {
        cgo::survey_words(place, &format!("{name}={value}"));
    }
    if surroundings
        .unset_env
        .iter()
        .any(|name| name == MARKED_FLAGS)
    {
        cgo::survey_words(place, MARKED_FLAGS);
    }
}

/// Takes note of the files from outside that the copy's build has read. If that gives true, one of
/// them may have let it take another side's objects, and it has to be done again.
pub fn must_build_again<'a>(place: &Place, read: impl Iterator<Item = &'a Path>) -> bool {
    let mut of_go = stores();
    of_go.extend(settings_file());
    let before = cgo::isolation(place);
    let others = read.filter(|file| !of_go.iter().any(|own| file.starts_with(own)));
    cgo::survey_outside(place, others);
    cgo::isolation(place) > before
}

/// Gives the side the user's workspace, with the copy's modules in place of the work tree's.
fn furnish(lender: &mut Lender) -> Result<()> {
    let place = lender.place;
    cgo::survey_copy(place);
    let Some(file) = users_workspace(place) else {
        return Ok(());
    };
    let own = own_workspace(place, &file);
    let Some(text) = text_in(&file) else {
        return Ok(());
    };

    let own_text = folder_pattern().replace_all(&text, |found: &Captures| {
        let folder = normalised(&file.with_file_name(path_of(folder_in(found))));
        let folder = place.in_copy(&folder).unwrap_or(folder);
        format!("{}{}", &found[1], serde_json::Value::from(text_of(folder)))
    });
    if lender.claim(&own)? {
        lender.write(&own, &own_text)?;
    }

    let sums = own.with_added_extension("sum");
    if let Some(text) = text_in(&file.with_added_extension("sum"))
        && lender.claim(&sums)?
    {
        lender.write(&sums, &text)?;
    }
    Ok(())
}
