//! What the tracer writes down of a link, so that the engine can repeat it.
//!
//! ```text
//! HOME/.benchgate-links/DIGEST/note    the link that made the program with this digest
//! HOME/.benchgate-links/DIGEST/7/a.o   its input 7, saved just before the build removed or changed it
//! ```

use std::fs::{self, Metadata};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use memchr::memmem;
use object::{Object, ObjectKind, ObjectSection};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::model::{StoredPath, Traces, text_of};

/// The folder of a home that holds its links.
pub const LINKS: &str = ".benchgate-links";
pub(super) const NOTE: &str = "note";
/// The tracer's argument that comes before the home in which it is to keep links.
pub(super) const LINKS_ARGUMENT: &str = "--links-in";

/// The variables that can change what a linker, or a compiler that it runs, makes. No other is kept.
pub const LINKER_VARIABLES: [&str; 22] = [
    "PATH",
    "LD_LIBRARY_PATH",
    "LD_RUN_PATH",
    "LDEMULATION",
    "GNUTARGET",
    "SOURCE_DATE_EPOCH",
    "LIBRARY_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "COLLECT_GCC",
    "COLLECT_GCC_OPTIONS",
    "COLLECT_AS_OPTIONS",
    "COLLECT_LTO_WRAPPER",
    "OFFLOAD_TARGET_NAMES",
    "OFFLOAD_TARGET_DEFAULT",
    "GOROOT",
    "GOOS",
    "GOARCH",
    "GOAMD64",
    "GOARM64",
    "GOEXPERIMENT",
    "GOFIPS140",
];

/// One run of a linker that has made a program or a shared library.
#[derive(Serialize, Deserialize)]
pub struct LinkNote {
    /// Where the home lay at the time. All paths here call it that.
    pub home: StoredPath,
    pub folder: StoredPath,
    pub linker: Linker,
    /// The linker and its arguments, with those of response files in their place.
    pub words: Vec<LinkWord>,
    pub variables: Vec<(String, String)>,
    /// The variables whose values were found in all this text, and have placeholders there.
    pub secrets: Traces,
    pub inputs: Vec<LinkedFile>,
    pub output: LinkedFile,
}

/// The kinds of linker, each with its own arguments.
#[derive(Serialize, Deserialize)]
pub enum Linker {
    /// GNU ld, or one that takes its place.
    System,
    Go {
        /// The lines of the file that `-importcfg` names.
        imports: Vec<LinkWord>,
        /// It leaves the last step to the system's linker, as it does for cgo.
        is_external: bool,
    },
}

/// An argument of a linker, or a line of a list that it reads.
#[derive(Serialize, Deserialize)]
pub struct LinkWord {
    /// All of it, or what comes before the path of an input.
    pub text: String,
    pub input: Option<NamedInput>,
}

/// The path of an input, at the end of a word.
#[derive(Serialize, Deserialize)]
pub struct NamedInput {
    pub as_written: String,
    /// Its place among the inputs of the link.
    pub number: usize,
}

/// A file as a linker found or left it. Its length and time outlast its way into another build.
#[derive(Clone, Serialize, Deserialize)]
pub struct LinkedFile {
    pub path: StoredPath,
    pub length: u64,
    /// There is none for a file that is named after its hash, and is touched whenever it is used.
    pub modified: Option<SystemTime>,
}

impl LinkedFile {
    pub fn is_like(&self, found: &Metadata) -> bool {
        let has_time = |time| found.modified().is_ok_and(|modified| modified == time);
        found.is_file() && found.len() == self.length && self.modified.is_none_or(has_time)
    }

    pub fn is_at(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|found| self.is_like(&found))
    }
}

/// A link, and the folder in which it is kept.
pub struct KeptLink {
    pub home: PathBuf,
    pub folder: PathBuf,
    pub note: LinkNote,
}

/// Where an input of a link is to be found.
pub enum InputPlace {
    Original(PathBuf),
    Saved(PathBuf),
}

impl KeptLink {
    /// The link that made the program with this digest.
    pub fn of(home: &Path, digest: &str) -> Option<Self> {
        let folder = home.join(LINKS).join(digest);
        let note = postcard::from_bytes(&fs::read(folder.join(NOTE)).ok()?).ok()?;
        Some(Self {
            home: home.to_owned(),
            folder,
            note,
        })
    }

    pub fn all_in(home: &Path) -> Vec<Self> {
        let entries = fs::read_dir(home.join(LINKS)).into_iter().flatten();
        let digests = entries.flatten().map(|entry| text_of(entry.file_name()));
        digests.filter_map(|name| Self::of(home, &name)).collect()
    }

    /// A path of the note, for the home as it lies now.
    pub fn path_now(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(&self.note.home) {
            Ok(name) => self.home.join(name),
            Err(_) => path.to_owned(),
        }
    }

    /// A saved input keeps its name, which a linker script or `-l` may ask for.
    pub(super) fn place_to_save(&self, number: usize) -> PathBuf {
        let name = self.note.inputs[number].path.file_name();
        let folder = self.folder.join(number.to_string());
        folder.join(name.unwrap_or_default())
    }

    /// Where each input is, unless one is no longer to be had as it was.
    pub fn input_places(&self) -> Option<Vec<InputPlace>> {
        let place_of = |(number, input): (usize, &LinkedFile)| {
            let original = self.path_now(&input.path);
            let saved = self.place_to_save(number);
            if input.is_at(&original) {
                return Some(InputPlace::Original(original));
            }
            input.is_at(&saved).then_some(InputPlace::Saved(saved))
        };
        self.note.inputs.iter().enumerate().map(place_of).collect()
    }
}

/// Where a program has the note with its Go build ID, which `go` fills in after the link.
pub fn place_of_go_id(program: &object::File) -> Option<Range<usize>> {
    let (start, length) = program.section_by_name(".note.go.buildid")?.file_range()?;
    Some(start as usize..start.checked_add(length)? as usize)
}

/// What tells an ELF program or shared library from every other, wherever its home lies.
pub fn digest_of_program(bytes: &[u8], home: &Path) -> Option<String> {
    let program = object::File::parse(bytes).ok()?;
    if !matches!(program.kind(), ObjectKind::Executable | ObjectKind::Dynamic) {
        return None;
    }
    let go_id = place_of_go_id(&program).unwrap_or_default();
    let home = home.as_os_str().as_encoded_bytes();

    let mut digest = Sha256::new();
    for part in [bytes.get(..go_id.start)?, bytes.get(go_id.end..)?] {
        let mut done = 0;
        for place in memmem::find_iter(part, home) {
            digest.update(&part[done..place]);
            digest.update(place.to_le_bytes());
            done = place + home.len();
        }
        digest.update(&part[done..]);
    }
    Some(hex::encode(digest.finalize()))
}
