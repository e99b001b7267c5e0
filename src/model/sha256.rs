//! SHA-256, as hexadecimal text.

use std::io::{self, BufRead, BufReader, Read};

use sha2::{Digest, Sha256};

pub fn sha256_of(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn sha256_of_stream(stream: impl Read) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(1 << 16, stream);
    let mut digest = Sha256::new();
    while let length @ 1.. = reader.fill_buf()?.len() {
        digest.update(reader.buffer());
        reader.consume(length);
    }
    Ok(hex::encode(digest.finalize()))
}
