//! The last line of a chart's file, which tells whether a person has edited or renamed it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::canvas::FONT_FAMILY;
use crate::model::sha256_of;

const SEAL: &str = "<!-- benchgate: chart ";
/// No chart comes near this size.
const LARGEST_CHART: u64 = 64 << 20;

/// Who has written the file that is found in the place of a chart.
#[derive(PartialEq)]
pub enum Author {
    /// The file has a seal that fits its name and its text.
    Benchgate,
    /// The file starts as a chart does, and has no seal by which an edit would show.
    EarlierRelease,
    User,
}

/// The text of the file that has this name and shows this chart.
pub fn sealed(name: &str, svg: &str) -> String {
    let hash = sha256_of(format!("{name}\n{svg}"));
    format!("{svg}{SEAL}{} -->\n", &hash[..16])
}

/// Every chart, of every release, starts with a title in the same type.
fn starts_like_a_chart(text: &str) -> bool {
    const TITLE_WITHIN: usize = 1000;
    let title_type = format!(
        r##"font-family="{FONT_FAMILY}" font-size="18" opacity="1" fill="#1F2937" font-weight="bold">"##
    );
    text.starts_with("<svg width=") && text.find(&title_type).is_some_and(|at| at < TITLE_WITHIN)
}

fn read(file: &Path) -> Option<String> {
    // Opening a pipe would wait.
    if !file.is_file() {
        return None;
    }
    let opened = File::open(file).ok()?;
    io::read_to_string(opened.take(LARGEST_CHART)).ok()
}

/// A file that cannot be read counts as the user's, so that it is left alone.
pub fn author_of(file: &Path) -> Author {
    let Some(text) = read(file) else {
        return Author::User;
    };
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    // Git may have changed the line ends.
    let text = text.replace("\r\n", "\n");
    match text.rsplit_once(SEAL) {
        Some((svg, _)) if sealed(&name, svg) == text => Author::Benchgate,
        None if starts_like_a_chart(&text) => Author::EarlierRelease,
        _ => Author::User,
    }
}

/// Whether benchgate drew this file, and it shows no sign of an edit.
pub fn is_chart(file: &Path) -> bool {
    author_of(file) != Author::User
}
