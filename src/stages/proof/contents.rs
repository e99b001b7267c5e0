//! Hashes what a side's files hold, in such a way that the path of its own copy makes no difference.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::places::Places;
use crate::host::digest::change_time;
use crate::model::{ChangeTime, sha256_of, text_of};

const PIECE_BYTES: u64 = 1 << 20;

/// Hashes of files, each of which is read again only when it has changed.
#[derive(Default)]
pub struct Contents {
    known: HashMap<PathBuf, (ChangeTime, String)>,
}

/// Overwrites every mention of these folders. Those of all sides are equally long.
fn blot_out(bytes: &mut [u8], folders: &[PathBuf]) {
    for folder in folders {
        let folder = folder.as_os_str().as_encoded_bytes();
        let starts: Vec<usize> = memchr::memmem::find_iter(bytes, folder).collect();
        for start in starts {
            bytes[start..start + folder.len()].fill(0);
        }
    }
}

fn hash_without(mut file: impl Read, folders: &[PathBuf], piece_bytes: u64) -> io::Result<String> {
    let longest = folders.iter().map(|folder| folder.as_os_str().len()).max();
    let mut hash = Sha256::new();
    let mut window = Vec::new();

    while file.by_ref().take(piece_bytes).read_to_end(&mut window)? > 0 {
        blot_out(&mut window, folders);
        // A mention may begin at the end of this piece, so that stays for the next.
        let done = window.len().saturating_sub(longest.unwrap_or(0));
        hash.update(&window[..done]);
        window.drain(..done);
    }
    hash.update(&window);
    Ok(hex::encode(hash.finalize()))
}

/// The hash of a path as a text, such as the target of a link.
pub fn of_name(path: &Path, places: &Places) -> String {
    let mut bytes = path.as_os_str().as_encoded_bytes().to_vec();
    blot_out(&mut bytes, &places.own_spellings);
    sha256_of(bytes)
}

/// All that asking about a path tells of it, but for its times.
pub fn attributes(path: &Path, places: &Places) -> String {
    let Ok(found) = path.symlink_metadata() else {
        return "missing".to_owned();
    };
    if let Ok(target) = fs::read_link(path) {
        return format!("link {}", of_name(&target, places));
    }
    if found.is_dir() {
        return "folder".to_owned();
    }
    format!("{} bytes, {:?}", found.len(), found.permissions())
}

/// The names in a folder, in order.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.map(|entry| text_of(entry.file_name())).collect();
    names.sort();
    names
}

impl Contents {
    /// The hash of a plain file that this side uses, unless it cannot be read.
    pub fn of(&mut self, path: &Path, places: &Places) -> Option<String> {
        let changed = change_time(path)?;
        if let Some((known_change, hash)) = self.known.get(path)
            && *known_change == changed
        {
            return Some(hash.clone());
        }
        if !path.is_file() {
            return None;
        }

        let file = File::open(path).ok()?;
        let hash = hash_without(file, &places.own_spellings, PIECE_BYTES).ok()?;
        self.known.insert(path.to_owned(), (changed, hash.clone()));
        Some(hash)
    }

    /// Whether two sides' copies differ in the file at this path from their tops.
    pub fn differ(&mut self, path: &Path, [one, other]: [&Places; 2]) -> bool {
        self.of(&one.top.join(path), one) != self.of(&other.top.join(path), other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_own_folder_makes_no_difference_wherever_the_pieces_end() {
        let hash = |text: &str, folder: &str, piece_bytes| {
            hash_without(text.as_bytes(), &[folder.into()], piece_bytes).unwrap()
        };
        let mut chance = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let parts = ["HOME", "/w/", "0", "text", "/w/0002"];
            let pattern: String = (0..20).map(|_| chance.choice(parts).unwrap()).collect();
            let pattern = format!("{pattern};HOME;").replace("HOME", "HOME;");
            let one = pattern.replace("HOME", "/w/0007");
            let other = pattern.replace("HOME", "/w/0008");

            let own = hash(&one, "/w/0007", chance.u64(1..30));
            assert_eq!(own, hash(&other, "/w/0008", chance.u64(1..30)));
            assert_ne!(own, hash(&one, "/w/0008", chance.u64(1..30)));
            assert_ne!(own, hash(&format!("{one}x"), "/w/0007", chance.u64(1..30)));
        }
    }
}
