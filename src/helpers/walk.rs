//! For the `search` suite: the plain directory walk that it times, and its probes.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::model::printable;

/// A file name in which `*` stands for any text. ASCII letters match in either case.
struct Pattern<'a>(Vec<&'a [u8]>);

impl<'a> Pattern<'a> {
    fn new(text: &'a str) -> Self {
        Self(text.split('*').map(str::as_bytes).collect())
    }

    fn matches(&self, name: &[u8]) -> bool {
        let [first, middle @ .., last] = self.0.as_slice() else {
            return self.0[0].eq_ignore_ascii_case(name);
        };
        let Some(length) = name.len().checked_sub(first.len() + last.len()) else {
            return false;
        };
        let (start, rest) = name.split_at(first.len());
        let (between, end) = rest.split_at(length);
        let after = |text: &'_ [u8], from: usize, piece: &[u8]| {
            let found = text[from..]
                .windows(piece.len())
                .position(|window| window.eq_ignore_ascii_case(piece));
            found.map(|at| from + at + piece.len())
        };
        let mut pieces = middle.iter().filter(|piece| !piece.is_empty());
        start.eq_ignore_ascii_case(first)
            && end.eq_ignore_ascii_case(last)
            && pieces
                .try_fold(0, |from, piece| after(between, from, piece))
                .is_some()
    }
}

pub fn walk(folder: &Path, patterns: &[String]) -> Result<()> {
    can_list(folder)?;
    let patterns: Vec<Pattern> = patterns.iter().map(|text| Pattern::new(text)).collect();
    match list(
        folder,
        &patterns,
        BufWriter::with_capacity(64 << 10, io::stdout().lock()),
    ) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the list"),
    }
}

fn list(folder: &Path, patterns: &[Pattern], mut output: impl Write) -> io::Result<()> {
    for entry in WalkDir::new(folder).min_depth(1) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let name = entry.file_name().as_encoded_bytes();
                if patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(name)) {
                    output.write_all(entry.path().as_os_str().as_encoded_bytes())?;
                    output.write_all(b"\n")?;
                }
            }
            Ok(_) => {}
            // A folder that cannot be read is ordinary, so it is named and the walk goes on.
            Err(error) => drop(writeln!(io::stderr(), "{}", printable(&error.to_string()))),
        }
    }
    output.flush()
}

pub fn can_list(folder: &Path) -> Result<()> {
    let advice = || {
        format!(
            "{} is not a folder that can be listed. Name one with --targets",
            folder.display()
        )
    };
    std::fs::read_dir(folder).map(drop).with_context(advice)
}

/// Wine's where.exe may print nothing and succeed, which would be timed as a very fast search.
pub fn can_where(program: &Path) -> Result<()> {
    let output = Command::new(program).arg("cmd.exe").output();
    let output = output.with_context(|| format!("cannot start {}", program.display()))?;
    let searches = output.status.success()
        && output
            .stdout
            .trim_ascii_end()
            .to_ascii_lowercase()
            .ends_with(b"\\cmd.exe");
    let advice = "Pin a working one with --bin find=PATH.";
    ensure!(
        searches,
        "{} does not find cmd.exe, so it does not search. {advice}",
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
