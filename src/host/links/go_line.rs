//! The words that have Go's linker repeat a link in another layout.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use fastrand::Rng;
use memchr::memmem;

use super::line::Line;
use super::padding::Padding;
use crate::disk::OwnFolder;
use crate::model::{os_string, sha256_of, text_of};
use crate::runners::link_note::{LinkWord, place_of_go_id};

/// An ELF note has three numbers and the name `Go` before its text.
const NOTE_HEADER_BYTES: usize = 16;
const ID_DIGITS: usize = 40;
const EXTERNAL_FLAGS: &str = "-extldflags";

/// Whether a linker has the flag that shuffles functions.
pub fn can_shuffle(linker: &Path) -> bool {
    fs::read(linker).is_ok_and(|bytes| memmem::find(&bytes, b"randlayout").is_some())
}

/// The flag for the layout of a seed. With 0, nothing would be shuffled.
pub fn layout_flag(seed: u64) -> String {
    format!("-randlayout={}", Rng::with_seed(seed).i32(1..))
}

/// One field of a list of Go's flags, which knows quotes and no escapes.
pub fn quoted(field: &str) -> String {
    let quote = if field.contains('\'') { '"' } else { '\'' };
    format!("{quote}{field}{quote}")
}

/// The ID by which `go build` knows that a program is up to date.
pub fn build_id_of(program: &object::File, bytes: &[u8]) -> Option<String> {
    let note = bytes.get(place_of_go_id(program)?)?;
    let text = std::str::from_utf8(note.get(NOTE_HEADER_BYTES..)?).ok()?;
    Some(text.trim_end_matches('\0').to_owned())
}

/// The last flags that these words have for the system's linker.
fn external_flags(words: &[String]) -> &str {
    let mut flags = "";
    let mut rest = words.iter();
    while let Some(word) = rest.next() {
        let word = word
            .strip_prefix('-')
            .filter(|rest| rest.starts_with('-'))
            .unwrap_or(word);
        match word.strip_prefix(EXTERNAL_FLAGS) {
            Some("") => flags = rest.next().map_or("", String::as_str),
            Some(joined) => flags = joined.strip_prefix('=').unwrap_or(flags),
            None => {}
        }
    }
    flags
}

/// What a link by Go's linker needs beyond its words.
pub struct GoLine<'a> {
    pub imports: &'a [LinkWord],
    pub build_id: Option<&'a str>,
    /// The shuffle leaves C code where it is, so an external link gets a pad too.
    pub padding: Option<&'a Padding>,
}

impl GoLine<'_> {
    /// The words that link to `output` in the layout of a seed. All other files go into `folder`.
    pub fn words(
        &self,
        line: &Line,
        seed: u64,
        folder: &OwnFolder,
        output: String,
    ) -> Result<Vec<String>> {
        let imports = self.imports.iter().map(|import| line.word(import) + "\n");
        let imports = os_string(&imports.collect::<String>());
        folder.put("imports", imports.as_encoded_bytes())?;

        let mut words = line.words();
        // Go reads every list that it is given, so the old one has to make way.
        let flag = words.iter().position(|word| word == "-importcfg");
        let list = flag.and_then(|flag| words.get_mut(flag + 1));
        *list.context("the link has no list of packages")? = text_of(folder.path("imports"));

        let main_package = words.pop().context("the link has no package")?;
        // A profiler goes by this ID, which would otherwise be the same in all layouts.
        let own_id = sha256_of(format!("{seed} {:?}", self.build_id));
        words.insert(words.len().min(1), format!("-B=0x{}", &own_id[..ID_DIGITS]));

        // Of a flag that is given twice, the last counts.
        if let Some(padding) = self.padding {
            let pad = padding.front(folder, &mut Rng::with_seed(seed))?;
            let roots = pad.symbols.join(",-u,");
            let (own, pad) = (external_flags(&words), quoted(&pad.path));
            words.push(format!("{EXTERNAL_FLAGS}={own} {pad} -Wl,-u,{roots}"));
        }
        words.extend(self.build_id.map(|id| format!("-buildid={id}")));
        words.extend([format!("-o={output}"), layout_flag(seed), main_package]);
        Ok(words)
    }
}
