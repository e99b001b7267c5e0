//! Reads the words and variables of a linker, and turns a finished run of one into a note.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use lazy_regex::regex_is_match;

use super::ptrace::Thread;
use crate::model::{
    Secrets, StoredPath, Traces, is_named_like_a_secret, is_plain_word, path_of, text_of,
    text_of_bytes,
};
use crate::runners::link_note::{
    LINKER_VARIABLES, LinkNote, LinkWord, LinkedFile, Linker, NamedInput,
};

/// Response files may name others. This also ends a circle.
const MOST_NESTED_FILES: usize = 16;
const IMPORTS_FLAG: &str = "-importcfg";

/// A linker that is at work, with the processes that it has started.
pub struct Linking {
    words: Vec<String>,
    folder: PathBuf,
    variables: Vec<(String, String)>,
    pub read: BTreeSet<PathBuf>,
    pub written: BTreeSet<PathBuf>,
    pub has_run_linker: bool,
}

pub fn program_name(words: &[String]) -> &str {
    let program = words.first().map_or("", String::as_str);
    program.rsplit('/').next().unwrap_or_default()
}

fn is_go_linker(words: &[String]) -> bool {
    program_name(words) == "link" && words.iter().any(|word| word == IMPORTS_FLAG)
}

pub fn is_linker(words: &[String]) -> bool {
    let is_system_linker = regex_is_match!(
        r"^(.*-)?(ld|(ld\.)?(bfd|gold|lld|mold))(-[0-9.]+)?$",
        program_name(words)
    );
    // That is how mold runs a whole build.
    let runs_command = |word: &String| word == "-run" || word == "--run";
    (is_system_linker && !words.get(1).is_some_and(runs_command)) || is_go_linker(words)
}

pub fn variables_of(thread: Thread) -> Vec<(String, String)> {
    let text = text_of_bytes(&fs::read(thread.entry("environ")).unwrap_or_default());
    let pairs = text.split('\0').filter_map(|pair| pair.split_once('='));
    let owned = pairs.map(|(name, value)| (name.to_owned(), value.to_owned()));
    owned.collect()
}

/// Splits a response file as the GNU tools do. Unlike in a shell, a backslash escapes everywhere.
fn split_response(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if quote.is_none() && character.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (quote, character) {
            (_, '\\') => word.extend(characters.next()),
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            _ => word.push(character),
        }
    }
    words.extend(word);
    words
}

/// The last output that these words name.
fn output_in(words: &[String]) -> &str {
    let mut output = "a.out";
    let mut rest = words.iter().map(String::as_str);
    while let Some(word) = rest.next() {
        let named = match word {
            "-o" | "--output" => rest.next(),
            _ => word.strip_prefix("--output=").or(word.strip_prefix("-o")),
        };
        output = named.unwrap_or(output);
    }
    output
}

fn file_at(path: &Path) -> Option<LinkedFile> {
    let found = path.metadata().ok().filter(fs::Metadata::is_file)?;
    let is_in_go_cache = regex_is_match!("/[0-9a-f]{64}-d$", &text_of(path));
    Some(LinkedFile {
        path: StoredPath::of(path),
        length: found.len(),
        modified: found.modified().ok().filter(|_| !is_in_go_cache),
    })
}

/// Writes down the text of one link, and numbers the inputs that it names.
struct Scribe<'a> {
    linking: &'a Linking,
    numbers: HashMap<PathBuf, usize>,
    inputs: Vec<LinkedFile>,
    secrets: Secrets,
    hidden: Traces,
}

impl Scribe<'_> {
    fn veiled(&mut self, text: &str) -> String {
        let veiled = self.secrets.veil(text).into_owned();
        self.hidden.note(&self.secrets.named_in(&veiled));
        veiled
    }

    /// The number of a file that the link was made from. A shared library is none: nothing of it
    /// goes into the program but its name, which a saved copy would change.
    fn number_of(&mut self, path: &Path) -> Option<usize> {
        if let Some(number) = self.numbers.get(path) {
            return Some(*number);
        }
        let is_given = self.linking.read.contains(path) && !self.linking.written.contains(path);
        if !is_given || regex_is_match!(r"\.so(\.[0-9.]+)?$", &text_of(path)) {
            return None;
        }
        self.inputs.push(file_at(path)?);
        self.numbers.insert(path.to_owned(), self.inputs.len() - 1);
        Some(self.inputs.len() - 1)
    }

    /// The archive that a word such as `-lz` has led to. A later search might find a library that was built since.
    fn archive_for(&self, word: &str) -> Option<PathBuf> {
        let stem = format!("lib{}.", word.strip_prefix("-l")?);
        let is_named =
            |path: &&PathBuf| text_of(path.file_name().unwrap_or_default()).starts_with(&stem);
        match Vec::from_iter(self.linking.read.iter().filter(is_named))[..] {
            [path] if path.ends_with(format!("{stem}a")) => Some(path.clone()),
            _ => None,
        }
    }

    fn word(&mut self, word: &str) -> LinkWord {
        if let Some(archive) = self.archive_for(word) {
            return self.word(&text_of(archive));
        }
        let after_sign = word.find('=').map(|sign| sign + 1);
        let after_script_flag = word.starts_with("-T").then_some(2);
        for start in [Some(0), after_sign, after_script_flag]
            .into_iter()
            .flatten()
        {
            let (before, name) = word.split_at(start);
            if let Ok(path) = self.linking.folder.join(path_of(name)).canonicalize()
                && let Some(number) = self.number_of(&path)
            {
                let as_written = self.veiled(name);
                return LinkWord {
                    text: self.veiled(before),
                    input: Some(NamedInput { as_written, number }),
                };
            }
        }
        LinkWord {
            text: self.veiled(word),
            input: None,
        }
    }
}

impl Linking {
    /// Looks at a thread that has just become a linker.
    pub fn begin(thread: Thread, words: &[String]) -> Option<Self> {
        Some(Self {
            words: words.to_vec(),
            folder: fs::read_link(thread.entry("cwd")).ok()?,
            variables: variables_of(thread),
            read: BTreeSet::new(),
            written: BTreeSet::new(),
            has_run_linker: false,
        })
    }

    /// The text of a list that goes into the note, and so is no input to be kept.
    fn take_list(&mut self, name: &str) -> Option<String> {
        let path = self.folder.join(path_of(name)).canonicalize().ok()?;
        if !path.is_file() {
            return None;
        }
        self.read.remove(&path);
        Some(text_of_bytes(&fs::read(path).ok()?))
    }

    fn with_responses(&mut self, words: Vec<String>, depth: usize) -> Vec<String> {
        let mut all = Vec::new();
        for word in words {
            let name = word.strip_prefix('@').filter(|_| depth < MOST_NESTED_FILES);
            match name.and_then(|name| self.take_list(name)) {
                Some(text) => all.extend(self.with_responses(split_response(&text), depth + 1)),
                None => all.push(word),
            }
        }
        all
    }

    fn secrets(&self) -> Secrets {
        let is_secret = |(name, value): &&(String, String)| {
            is_named_like_a_secret(name) && !is_plain_word(value) && !Path::new(value).exists()
        };
        self.variables.iter().filter(is_secret).cloned().collect()
    }

    /// The note of a link that has just ended well, while all its files are still there.
    pub fn into_note(mut self, home: &Path) -> Option<LinkNote> {
        let words = self.with_responses(self.words.clone(), 0);
        let mut imports = None;
        if is_go_linker(&words) {
            let name = words.iter().skip_while(|word| *word != IMPORTS_FLAG).nth(1);
            imports = Some(self.take_list(name?)?);
        }
        let output = self.folder.join(path_of(output_in(&words)));
        let output = file_at(&output.canonicalize().ok()?)?;
        self.read.remove(&*output.path);

        let mut scribe = Scribe {
            linking: &self,
            numbers: HashMap::new(),
            inputs: Vec::new(),
            secrets: self.secrets(),
            hidden: Traces::default(),
        };
        let words = words.iter().map(|word| scribe.word(word)).collect();
        let linker = imports.map_or(Linker::System, |text| Linker::Go {
            imports: text.lines().map(|line| scribe.word(line)).collect(),
            is_external: self.has_run_linker,
        });

        // What it has found by itself, such as a library for `-l`, must stay as it is too.
        for path in &self.read {
            if path.starts_with(home) || regex_is_match!(r"\.(a|o)$", &text_of(path)) {
                scribe.number_of(path);
            }
        }
        let variables = self.variables.iter();
        let variables = variables
            .filter(|(name, _)| LINKER_VARIABLES.contains(&name.as_str()))
            .map(|(name, value)| (name.clone(), scribe.veiled(value)))
            .collect();

        Some(LinkNote {
            home: StoredPath::of(home),
            folder: StoredPath::of(&self.folder),
            linker,
            words,
            variables,
            secrets: scribe.hidden,
            inputs: scribe.inputs,
            output,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn linkers_are_known_by_their_names() {
        for line in [
            "/usr/bin/ld a.o",
            "x86_64-linux-gnu-ld.gold a.o",
            "ld.lld-14 a.o",
            "rust-lld -flavor gnu",
            "mold a.o",
            "/go/pkg/tool/link -importcfg list a.a",
        ] {
            assert!(is_linker(&words(line)), "{line}");
        }
        for line in ["ldd a", "build", "mold -run make", "link a b", "/ld/cc"] {
            assert!(!is_linker(&words(line)), "{line}");
        }
    }

    #[test]
    fn the_last_output_counts() {
        assert_eq!(output_in(&words("ld a.o")), "a.out");
        assert_eq!(output_in(&words("ld -o one -otwo --oformat elf")), "two");
        assert_eq!(output_in(&words("ld --output=one -o -odd")), "-odd");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_words_of_a_response_file_come_back(
            words in prop::collection::vec(r#"[a é'"\\\n]{0,5}"#, 0..5),
            quote in prop::sample::select(vec!["'", "\""]),
        ) {
            let quoted = words.iter().map(|word| {
                let escaped = word.replace('\\', r"\\").replace(quote, &format!(r"\{quote}"));
                format!("{quote}{escaped}{quote}\n")
            });
            prop_assert_eq!(split_response(&quoted.collect::<String>()), words);
        }
    }
}
