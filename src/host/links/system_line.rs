//! The words that have GNU ld, gold, lld or mold repeat a link in another layout.

use anyhow::Result;
use fastrand::Rng;
use lazy_regex::{regex_captures, regex_is_match};
use object::{Object, ObjectSection};

use super::line::Line;
use super::padding::{Pad, Padding};
use crate::disk::OwnFolder;
use crate::model::{os_string, text_of};

/// Each pad is a file to write and to read, so a long line does not get one after every input.
const MOST_INNER_PADS: usize = 32;
/// A longer line goes into a response file.
const MOST_LINE_BYTES: usize = 100_000;
const FIRST_LLD_THAT_PADS: u32 = 20;

/// The options whose value is a file or a folder that the linker writes, without their dashes.
const SIDE_OUTPUTS: [&str; 17] = [
    "Map",
    "dependency-file",
    "out-implib",
    "reproduce",
    "why-extract",
    "print-archive-stats",
    "print-symbol-counts",
    "print-symbol-order",
    "time-trace-file",
    "opt-remarks-filename",
    "lto-obj-path",
    "thinlto-cache-dir",
    "plugin-opt=-fresolution",
    "plugin-opt=cache-dir",
    "plugin-opt=dwo_dir",
    "plugin-opt=obj-path",
    "plugin-opt=opt-remarks-filename",
];

/// The linkers that get an option of their own.
#[derive(Clone, Copy)]
pub enum Make {
    /// It can pad between the sections of an object, and between the members of an archive.
    PaddingLld,
    /// It leaves a child behind, which would still be at work when the clock starts.
    Mold,
    Other,
}

impl Make {
    /// Both sign what they link, whatever name they were called by.
    pub fn of(program: &object::File) -> Self {
        let section = program.section_by_name(".comment");
        let comment = section.and_then(|section| section.data().ok());
        let comment = String::from_utf8_lossy(comment.unwrap_or_default());
        if regex_is_match!(r"(^|\x00)mold [0-9]", &comment) {
            return Self::Mold;
        }
        let version = regex_captures!(r"Linker: [^\x00]*LLD ([0-9]+)", &comment);
        match version.and_then(|(_, number)| number.parse::<u32>().ok()) {
            Some(FIRST_LLD_THAT_PADS..) => Self::PaddingLld,
            _ => Self::Other,
        }
    }
}

fn words_of(pad: Pad) -> Vec<String> {
    let roots = pad.symbols.iter().map(|name| format!("--undefined={name}"));
    roots.chain([pad.path.clone()]).collect()
}

/// Has all that the linker writes beside the program go into this folder.
fn divert_side_outputs(words: &mut [String], folder: &OwnFolder) {
    for index in 0..words.len() {
        let option = words[index].trim_start_matches('-').to_owned();
        let dashes = "-".repeat(words[index].len() - option.len());
        if dashes.is_empty() {
            continue;
        }
        for (number, name) in SIDE_OUTPUTS.into_iter().enumerate() {
            let Some(rest) = option.strip_prefix(name) else {
                continue;
            };
            let place = text_of(folder.path(format!("output-{number}")));
            if rest.starts_with('=') {
                words[index] = format!("{dashes}{name}={place}");
            } else if rest.is_empty() && index + 1 < words.len() {
                words[index + 1] = place;
            }
        }
    }
}

/// The places of the words that a pad may follow, as far as they get one, from the last to the first.
fn places_for_pads(words: &[String], chance: &mut Rng) -> Vec<usize> {
    // After such an option, a pad might be taken for plain data.
    let sets_format = |word: &String| regex_is_match!(r"^(-b|-bbinary|--?format(=.*)?)$", word);
    let of_objects = words.iter().take_while(|word| !sets_format(word));
    let inputs = of_objects
        .enumerate()
        .filter(|(_, word)| regex_is_match!(r"^[^-].*\.(o|lo|obj|a|rlib)$", word));

    let mut places: Vec<usize> = inputs.map(|(place, _)| place).collect();
    chance.shuffle(&mut places);
    places.truncate(MOST_INNER_PADS);
    places.sort_by_key(|place| std::cmp::Reverse(*place));
    places
}

fn as_response_file(words: &[String]) -> Vec<u8> {
    let lines = words.iter().map(|word| {
        let escaped = word.replace('\\', r"\\").replace('"', "\\\"");
        format!("\"{escaped}\"\n")
    });
    os_string(&lines.collect::<String>()).into_encoded_bytes()
}

/// The words that link to `output` in the layout of a seed. All other files go into `folder`.
pub fn words(
    line: &Line,
    make: Make,
    padding: &Padding,
    seed: u64,
    folder: &OwnFolder,
    output: String,
) -> Result<Vec<String>> {
    let mut words = line.words();
    let names_flavor = words.get(1).is_some_and(|word| word == "-flavor");
    let mut arguments = words.split_off(words.len().min(if names_flavor { 3 } else { 1 }));
    divert_side_outputs(&mut arguments, folder);

    let mut chance = Rng::with_seed(seed);
    let mut front = words_of(padding.front(folder, &mut chance)?);
    for place in places_for_pads(&arguments, &mut chance) {
        let pad = padding.inner(folder, place, &mut chance)?;
        arguments.splice(place + 1..place + 1, words_of(pad));
    }
    front.extend(line.library_folders.iter().map(|path| format!("-L{path}")));
    match make {
        Make::PaddingLld => {
            let seed = chance.u32(..i32::MAX as u32);
            front.push(format!("--randomize-section-padding={seed}"));
        }
        Make::Mold => arguments.push("--no-fork".to_owned()),
        Make::Other => {}
    }
    // Of several outputs, every linker takes the last.
    let arguments = [front, arguments, vec!["-o".to_owned(), output]].concat();

    if arguments.iter().map(String::len).sum::<usize>() <= MOST_LINE_BYTES {
        return Ok([words, arguments].concat());
    }
    folder.put("arguments", &as_response_file(&arguments))?;
    words.push(format!("@{}", text_of(folder.path("arguments"))));
    Ok(words)
}
