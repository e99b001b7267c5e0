//! Ruby, with its gems.

use std::path::{Path, PathBuf};

use lazy_regex::regex_replace;

use super::language::{Language, is_named};
use super::lookup::{entries_of, name_of};
use super::place::Place;

pub const LANGUAGE: Language = Language {
    search_paths: &["RUBYLIB", "BUNDLE_GEMFILE"],
    flag_variables: &["RUBYOPT"],
    lock_files: &["Gemfile.lock"],
    local_settings: &[".ruby-version"],
    dependency_folder,
    own_code_in,
    interpreters: &["ruby", "jruby", "truffleruby"],
    extensions: &["rb", "rake"],
    ..Language::PLAIN
};

/// The folder into which gems are installed, wherever RubyGems or Bundler has put it.
fn dependency_folder(file: &Path) -> Option<&Path> {
    let is_part = |path: &&Path| is_named(path, &["gems", "specifications", "extensions", "bin"]);
    let mut candidates = file.ancestors().filter(is_part).filter_map(Path::parent);
    candidates.find(|folder| folder.join("specifications").is_dir())
}

/// The installed gems of which the work tree has the specification.
fn own_code_in(folder: &Path, places: &[Place]) -> Vec<PathBuf> {
    let files = places.iter().flat_map(|place| place.work_tree.files());
    let own_names: Vec<String> = files
        .filter_map(|file| Some(name_of(file).strip_suffix(".gemspec")?.to_owned()))
        .collect();

    let mut gems = entries_of(&folder.join("gems"));
    gems.retain(|gem| {
        let name = name_of(gem);
        let name = regex_replace!(r"-[0-9].*", &name, "");
        own_names.iter().any(|own| *own == name)
    });
    gems
}
