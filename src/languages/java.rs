//! Java, with the downloads of Maven and Gradle.

use std::path::{Path, PathBuf};

use lazy_regex::{regex_captures, regex_replace};

use super::language::Language;
use super::lookup::{in_home, name_of, path_in, text_in};
use super::place::Place;

pub const LANGUAGE: Language = Language {
    search_paths: &["CLASSPATH"],
    flag_variables: &["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"],
    stores,
    dependency_folder,
    own_code_in,
    interpreters: &["java"],
    extensions: &["java", "class", "jar"],
    ..Language::PLAIN
};

fn stores() -> Vec<PathBuf> {
    let gradle = path_in("GRADLE_USER_HOME").or_else(|| in_home(".gradle"));
    gradle.into_iter().chain(in_home(".m2")).collect()
}

/// The folder of one version of an artifact in Maven's repository.
fn dependency_folder(file: &Path) -> Option<&Path> {
    let is_in_repository = file
        .ancestors()
        .any(|above| above.ends_with(".m2/repository"));
    file.parent().filter(|_| is_in_repository)
}

/// `mvn install` puts what it has built among the downloads, in a folder that is named after the
/// artifact.
fn own_code_in(folder: &Path, places: &[Place]) -> Vec<PathBuf> {
    let artifact = folder.parent().unwrap_or(folder);
    if !artifact.join("maven-metadata-local.xml").exists() {
        return Vec::new();
    }
    let name = name_of(artifact);
    let is_made_at = |place: &Place| {
        let mut projects = place
            .work_tree
            .files()
            .filter(|file| file.ends_with("pom.xml"));
        projects.any(|file| artifact_of(&place.root().join(file)).as_ref() == Some(&name))
    };
    Vec::from_iter(places.iter().any(is_made_at).then(|| folder.to_owned()))
}

/// The artifact that a `pom.xml` makes. It is the first that the file names, but for its parent.
fn artifact_of(project: &Path) -> Option<String> {
    let text = text_in(project)?;
    let text = regex_replace!(r"(?s)<parent>.*?</parent>", &text, "");
    let (_, name) = regex_captures!(r"<artifactId>\s*([^<\s]+)", &text)?;
    Some(name.to_owned())
}
