//! For the `search` suite: the plain directory walk that it times, and its probes.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::model::printable;

/// A file name in which `*` stands for any text. ASCII letters match in either case.
struct Pattern<'a> {
    /// The texts around the stars. There is always at least one.
    pieces: Vec<&'a [u8]>,
}

impl<'a> Pattern<'a> {
    fn new(text: &'a str) -> Self {
        let pieces = text.split('*').map(str::as_bytes).collect();
        Self { pieces }
    }

    fn matches(&self, name: &[u8]) -> bool {
        let [first, middle @ .., last] = self.pieces.as_slice() else {
            return self.pieces[0].eq_ignore_ascii_case(name);
        };
        let Some(length) = name.len().checked_sub(first.len() + last.len()) else {
            return false;
        };
        let (start, rest) = name.split_at(first.len());
        let (between, end) = rest.split_at(length);
        start.eq_ignore_ascii_case(first)
            && end.eq_ignore_ascii_case(last)
            && holds_in_order(between, middle)
    }
}

/// Tells whether a text holds these pieces one after another, in any letter case.
fn holds_in_order(mut text: &[u8], pieces: &[&[u8]]) -> bool {
    for piece in pieces {
        if piece.is_empty() {
            continue;
        }
        let mut windows = text.windows(piece.len());
        let Some(start) = windows.position(|window| window.eq_ignore_ascii_case(piece)) else {
            return false;
        };
        text = &text[start + piece.len()..];
    }
    true
}

/// Prints the regular files under a folder whose names match a pattern, or all if there is none.
pub fn walk(folder: &Path, patterns: &[String]) -> Result<()> {
    can_list(folder)?;
    let patterns: Vec<Pattern> = patterns.iter().map(|text| Pattern::new(text)).collect();
    let output = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match list(folder, &patterns, output) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the list"),
    }
}

fn list(folder: &Path, patterns: &[Pattern], mut output: impl Write) -> io::Result<()> {
    for entry in WalkDir::new(folder).min_depth(1) {
        let entry = match entry {
            Ok(entry) => entry,
            // A folder that cannot be read is ordinary, so it is named and the walk goes on.
            Err(error) => {
                let _ = writeln!(io::stderr(), "{}", printable(&error.to_string()));
                continue;
            }
        };
        if !entry.file_type().is_file() {
            continue;
        }
        let name = entry.file_name().as_encoded_bytes();
        if patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(name)) {
            output.write_all(entry.path().as_os_str().as_encoded_bytes())?;
            output.write_all(b"\n")?;
        }
    }
    output.flush()
}

/// Fails unless the path is a folder that can be listed.
pub fn can_list(folder: &Path) -> Result<()> {
    let advice = || {
        format!(
            "{} is not a folder that can be listed. Name one with --targets",
            folder.display()
        )
    };
    std::fs::read_dir(folder).with_context(advice)?;
    Ok(())
}

/// Fails unless this where.exe finds a file. Wine's may print nothing and succeed, which would be
/// timed as a very fast run.
pub fn can_where(program: &Path) -> Result<()> {
    let output = Command::new(program)
        .arg("cmd.exe")
        .output()
        .with_context(|| format!("cannot start {}", program.display()))?;
    let printed = output.stdout.trim_ascii_end().to_ascii_lowercase();
    ensure!(
        output.status.success() && printed.ends_with(b"\\cmd.exe"),
        "{} does not find cmd.exe, so it does not search. Pin a working one with --bin find=PATH.",
        program.display()
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_pattern_matches_what_its_regex_does(pattern in "[aAb*]{0,5}", name in "[aAbé]{0,5}") {
            let regex = regex::Regex::new(&format!("(?i)^{}$", pattern.replace('*', ".*"))).unwrap();
            prop_assert_eq!(Pattern::new(&pattern).matches(name.as_bytes()), regex.is_match(&name));
        }
    }
}
