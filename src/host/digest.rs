//! SHA-256, as hexadecimal text.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

pub fn of_bytes(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn of_file(path: &Path) -> io::Result<String> {
    let (mut reader, mut digest) = (BufReader::with_capacity(1 << 16, File::open(path)?), Sha256::new());
    while let length @ 1.. = reader.fill_buf()?.len() {
        digest.update(reader.buffer());
        reader.consume(length);
    }
    Ok(hex::encode(digest.finalize()))
}
