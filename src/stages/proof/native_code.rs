//! The native programs and libraries of its own that a side's traced run has used. Their layout bears on its time.

use std::path::{Path, PathBuf};

use lazy_regex::regex_is_match;

use super::observation::Observation;
use super::origins::Origin;
use crate::host::links::{GoLinking, is_native};
use crate::model::{LinkObstacle, text_of};

/// A program or a library that is a side's own.
pub struct NativeFile {
    pub path: PathBuf,
    /// Its path from the top of the copy, or from the side's home if it lies beside that.
    pub name: PathBuf,
    hash: Option<String>,
}

/// What one traced run has shown of a side's native code.
pub struct NativeCode {
    pub home: PathBuf,
    pub files: Vec<NativeFile>,
    /// The run made a native program, and then ran it. One that Go links for itself does not count.
    pub makes_program: bool,
    /// One of its files is a server that stays up.
    pub has_server: bool,
    /// It is a command of Go that links its program on every run.
    pub go_linking: Option<Result<GoLinking, LinkObstacle>>,
    /// Without a whole trace, `files` has only those that the command names.
    pub is_traced: bool,
    /// The hash of all that the side used of its own, where that is known.
    pub digest: Option<String>,
}

fn has_made_program(observation: &Observation) -> bool {
    // A file that is gone may have been a script, unless the run had the makings of a native one.
    let has_makings = || {
        observation.files.iter().any(|file| {
            let is_linker = file.is_executed
                && regex_is_match!(r"[/-](ld(\.\w+)?|lld|mold)$", &text_of(&file.path));
            is_linker || (file.origin == Origin::Own && is_native(&file.path))
        })
    };
    let is_of_go = |path: &Path| {
        observation.go_linking.is_some()
            && regex_is_match!(r"/(go-build[0-9]*|[0-9a-f]{64}-d)/", &text_of(path))
    };

    let mut made = observation.made_code.iter().filter(|path| !is_of_go(path));
    made.any(|path| {
        if path.exists() {
            is_native(path)
        } else {
            has_makings()
        }
    })
}

impl NativeCode {
    pub fn of(observation: &Observation) -> Self {
        let top = &observation.places.top;
        let home = top.parent().unwrap_or(top);

        let mut files = Vec::new();
        for file in observation.files_of(Origin::Own) {
            if file.is_executed && is_native(&file.path) {
                let within = file.path.strip_prefix(top).or(file.path.strip_prefix(home));
                files.push(NativeFile {
                    name: within.unwrap_or(&file.path).to_owned(),
                    path: file.path.clone(),
                    hash: file.hash.clone(),
                });
            }
        }
        files.sort_by(|one, other| one.name.cmp(&other.name));

        Self {
            home: home.to_owned(),
            files,
            makes_program: has_made_program(observation),
            has_server: observation.has_native_server,
            go_linking: observation.go_linking.clone(),
            is_traced: observation.obstacle.is_none(),
            digest: observation.digest.clone(),
        }
    }

    /// There is none if the side has used no such file, or has changed it.
    pub fn hash_of(&self, name: &Path) -> Option<&String> {
        let file = self.files.iter().find(|file| file.name == name)?;
        file.hash.as_ref()
    }

    pub fn has_any(&self) -> bool {
        !self.files.is_empty() || self.links_for_itself()
    }

    pub fn links_for_itself(&self) -> bool {
        self.makes_program || self.go_linking.is_some()
    }
}
