//! Finds the link that made a file, and removes the links whose programs are gone.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use crate::disk::{OwnFolder, real_place};
use crate::model::{LinkObstacle, text_of};
use crate::runners::link_note::{KeptLink, LINKS, digest_of_program};

/// It lists the names of the programs that were linked, and are no longer as their linker left them.
const CHANGED: &str = "changed";
const HEADER_BYTES: u64 = 4096;

/// Whether a file is an ELF, PE or Mach-O program or shared library.
pub fn is_native(path: &Path) -> bool {
    // Opening a pipe would wait.
    if !path.is_file() {
        return false;
    }
    let mut header = Vec::new();
    let read = File::open(path).and_then(|file| file.take(HEADER_BYTES).read_to_end(&mut header));
    read.is_ok() && is_native_header(&header)
}

fn is_native_header(header: &[u8]) -> bool {
    let four_at = |offset: usize| header.get(offset..)?.first_chunk::<4>().copied();
    match header {
        [0x7f, b'E', b'L', b'F', ..] => {
            matches!(header.get(16..18), Some([2 | 3, 0] | [0, 2 | 3]))
        }
        [b'M', b'Z', ..] => {
            let start = four_at(0x3c).map(u32::from_le_bytes);
            start.and_then(|start| four_at(start as usize)) == Some(*b"PE\0\0")
        }
        // A program, a library or a bundle.
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] => matches!(four_at(12), Some([2 | 6 | 8, 0, 0, 0])),
        // A Java class begins alike, but its version is higher than any number of processors.
        [0xca, 0xfe, 0xba, 0xbe | 0xbf, 0, 0, 0, 1..=20, ..] => true,
        _ => false,
    }
}

fn name_of(path: &Path) -> String {
    text_of(path.file_name().unwrap_or_default())
}

/// Every file of a home, but for those of its links and repositories.
pub fn files_in(home: &Path) -> impl Iterator<Item = (PathBuf, Metadata)> + use<> {
    let is_searched =
        |entry: &walkdir::DirEntry| entry.file_name() != LINKS && entry.file_name() != ".git";
    let entries = WalkDir::new(home).into_iter().filter_entry(is_searched);
    let files = entries
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files.filter_map(|entry| Some((entry.path().to_owned(), entry.metadata().ok()?)))
}

/// The names of all that has been linked in a home, as far as they are still known.
fn linked_names(home: &Path, links: &[KeptLink]) -> HashSet<String> {
    let changed = fs::read_to_string(home.join(LINKS).join(CHANGED)).unwrap_or_default();
    let changed = changed.split_terminator('\0').map(str::to_owned);
    let outputs = links.iter().map(|link| name_of(&link.note.output.path));
    outputs.chain(changed).collect()
}

/// The link that made just these bytes, which lie at this path.
pub fn link_of(home: &Path, path: &Path, bytes: &[u8]) -> Result<KeptLink, LinkObstacle> {
    let digest = digest_of_program(bytes, home);
    if let Some(link) = digest.and_then(|digest| KeptLink::of(home, &digest)) {
        return Ok(link);
    }
    if linked_names(home, &KeptLink::all_in(home)).contains(&name_of(path)) {
        return Err(LinkObstacle::ChangedAfterLink);
    }
    Err(LinkObstacle::NoLinkSeen)
}

/// The folder of the link that made a file. Only a copy or a changed file has to be read for that.
fn folder_of_link(
    home: &Path,
    links: &[KeptLink],
    path: &Path,
    found: &Metadata,
) -> Option<PathBuf> {
    let mut outputs = links.iter().map(|link| &link.note.output);
    if !outputs.any(|output| output.length == found.len()) {
        return None;
    }
    let has_left_it = |link: &&KeptLink| {
        link.note.output.is_like(found) && link.path_now(&link.note.output.path) == path
    };
    if let [link] = Vec::from_iter(links.iter().filter(has_left_it))[..] {
        return Some(link.folder.clone());
    }
    let digest = digest_of_program(&fs::read(path).ok()?, home)?;
    Some(home.join(LINKS).join(digest))
}

/// Removes each link of a home whose program is not there, such as that of a configure check. No
/// `Program` of the home may be open.
pub fn tidy(home: &Path) -> Result<()> {
    let home = &real_place(home);
    let Ok(entries) = fs::read_dir(home.join(LINKS)) else {
        return Ok(());
    };
    let links = KeptLink::all_in(home);
    let linked_names = linked_names(home, &links);

    let mut needed = HashSet::new();
    let mut changed = BTreeSet::new();
    for (path, found) in files_in(home) {
        let folder = folder_of_link(home, &links, &path, &found);
        if let Some(folder) = folder.filter(|folder| folder.is_dir()) {
            needed.insert(folder);
        } else if linked_names.contains(&name_of(&path)) && is_native(&path) {
            changed.insert(name_of(&path) + "\0");
        }
    }

    let store = OwnFolder::at(home.join(LINKS));
    for entry in entries {
        let entry = entry?;
        if !needed.contains(&entry.path()) {
            store.remove(entry.file_name())?;
        }
    }
    if changed.is_empty() {
        return Ok(());
    }
    store.put(CHANGED, String::from_iter(changed).as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(start: &[u8], offset: usize, later: &[u8]) -> Vec<u8> {
        let mut header = start.to_vec();
        header.resize(offset, 0);
        header.extend(later);
        header
    }

    #[test]
    fn programs_and_libraries_are_told_from_objects_and_other_files() {
        assert!(is_native(&std::env::current_exe().unwrap()));
        for (header, is_program) in [
            (header(b"\x7fELF", 16, &[3, 0]), true),
            (header(b"\x7fELF", 16, &[1, 0]), false),
            (header(b"MZ", 0x3c, b"\x40\0\0\0PE\0\0"), true),
            (header(b"MZ", 0x3c, b"is no program"), false),
            (header(b"\xcf\xfa\xed\xfe", 12, &[6, 0, 0, 0]), true),
            (header(b"\xcf\xfa\xed\xfe", 12, &[1, 0, 0, 0]), false),
            (header(b"\xca\xfe\xba\xbe", 7, &[2]), true),
            (header(b"\xca\xfe\xba\xbe", 7, &[61]), false),
            (b"#!/bin/sh".to_vec(), false),
            (Vec::new(), false),
        ] {
            assert_eq!(is_native_header(&header), is_program, "{header:?}");
        }
    }
}
