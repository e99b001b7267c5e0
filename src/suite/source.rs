//! Locates the text of a suite: in a file, or among those that are built in.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::paths;
use crate::model::{Origin, Request, SuiteSource, path_of, suggestion, text_of};

pub const DEFAULT_FILE: &str = "benchgate.toml";
pub const STARTER: &str = include_str!("../../assets/templates/starter.toml");
/// The name and the text of each built-in suite. The first is the default.
pub const BUILT_IN: [(&str, &str); 4] = [
    ("search", include_str!("../../assets/suites/search.toml")),
    ("host", include_str!("../../assets/suites/host.toml")),
    ("cow", include_str!("../../assets/suites/cow.toml")),
    ("uffs", include_str!("../../assets/suites/uffs.toml")),
];

const LARGEST_SUITE: u64 = 1 << 20;

/// The built-in suite of this name, in any letter case.
pub fn built_in(name: &str) -> Option<SuiteSource> {
    let (name, text) = BUILT_IN
        .into_iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name.trim()))?;
    Some(SuiteSource {
        origin: Origin::BuiltIn(name.to_owned()),
        text: text.to_owned(),
    })
}

/// The suite that the operator means: a file, a built-in one, or the default.
pub fn locate(name: Option<&str>, directory: &Path) -> Result<SuiteSource> {
    let path = paths::resolve(name.unwrap_or(DEFAULT_FILE), directory);
    if path.exists() && !path.is_dir() {
        return read_file(&path);
    }

    if name.is_none()
        && let Some(above) = find_upwards(directory)
    {
        return read_file(&above);
    }

    let [(default_name, _), ..] = BUILT_IN;
    let name = name.unwrap_or(default_name);
    if let Some(source) = built_in(name) {
        return Ok(source);
    }

    let inside = path.join(DEFAULT_FILE);
    if inside.is_file() {
        return read_file(&inside);
    }

    let advice = suggestion(name, BUILT_IN.map(|(name, _)| name));
    bail!(
        "`{name}` is neither a suite file nor a built-in suite. {advice} `benchgate init` writes a new one."
    )
}

/// The top of the Git repository that has this folder.
pub fn top_of_repository(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// The nearest default suite, in this folder or in one above it within its repository.
pub fn find_upwards(folder: &Path) -> Option<PathBuf> {
    let top = top_of_repository(folder).unwrap_or(folder);
    let within = folder
        .ancestors()
        .take_while(|above| above.starts_with(top));
    within
        .map(|above| above.join(DEFAULT_FILE))
        .find(|file| file.is_file())
}

/// The text of a suite, in any of the encodings and line endings that editors save. Other bytes have none.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        return None;
    }
    Some(text.replace("\r\n", "\n"))
}

fn first_bytes(path: &Path, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(count).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read_file(path: &Path) -> Result<SuiteSource> {
    let bytes = first_bytes(path, LARGEST_SUITE + 1)
        .with_context(|| format!("cannot read the suite {}", path.display()))?;
    if bytes.len() as u64 > LARGEST_SUITE {
        bail!(
            "{} is larger than the limit of 1 MiB for a suite. Split it, or use `params`.",
            path.display()
        );
    }

    let Some(text) = decode(&bytes) else {
        bail!(
            "{} is not UTF-8, nor UTF-16 with a byte order mark. Save it as UTF-8.",
            path.display()
        );
    };
    Ok(SuiteSource {
        origin: Origin::File(text_of(path)),
        text,
    })
}

/// The folder in which a suite's commands run, and from which its relative paths start.
pub fn folder(request: &Request) -> PathBuf {
    let Origin::File(path) = &request.suite.origin else {
        return path_of(&request.directory);
    };
    let file = path_of(path);
    file.parent().unwrap_or(&file).to_owned()
}
