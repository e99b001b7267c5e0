//! Checks the rows that a query wrote to a file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// Counts the rows that hold none of these texts, in any letter case.
pub fn count_bad(file: &Path, texts: &[String]) -> Result<u64> {
    let cannot_read = || format!("cannot read {}", file.display());
    let table = match File::open(file) {
        // UFFS writes no file when nothing matches.
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(0),
        opened => opened.with_context(cannot_read)?,
    };
    count_bad_in(table, texts).with_context(cannot_read)
}

fn count_bad_in(table: impl Read, texts: &[String]) -> io::Result<u64> {
    let texts: Vec<String> = texts.iter().map(|text| text.to_lowercase()).collect();
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .build(table);
    let mut bad = 0;
    // Each tool writes a header, and the two UFFS programs a blank line after it.
    for line in BufReader::new(decoded).split(b'\n').skip(1) {
        let row = String::from_utf8_lossy(&line?).to_lowercase();
        if row.trim().is_empty() {
            continue;
        }
        if !texts.iter().any(|text| row.contains(text)) {
            bad += 1;
        }
    }
    Ok(bad)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rows_without_any_of_the_texts_are_bad() {
        let texts = [".wav".to_owned(), ".CMake".to_owned()];
        let uffs = b"\"Path\"\n\n\"C:\\A.WAV\"\n\"C:\\\xff.cmake\"\n\"C:\\wav\"\n";
        let es = "\u{feff}Filename\r\n\"C:\\a.wav\"\r\n\"C:\\b\"\r\n\"C:\\c\"\r\n";
        let es: Vec<u8> = es.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(count_bad_in(&uffs[..], &texts).unwrap(), 1);
        assert_eq!(count_bad_in(&es[..], &texts).unwrap(), 2);
    }
}
