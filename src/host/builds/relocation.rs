//! Puts one path in place of another of the same length, in the files and links of a home.
//!
//! Every side is built at one path, so that a build tool sees an ordinary incremental build. Each
//! then runs at a path of its own, which takes the place of that one byte for byte.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem::Finder;

use super::inventory::{CHUNK_BYTES, Entry, Kind};
use crate::disk::OwnFolder;
use crate::host::os;
use crate::model::{StoredPath, path_of, text_of_bytes};

/// A string is cut into pieces of this size, or into larger ones.
const PIECE_BYTES: usize = 8;
/// How the files begin that hold text as it is, and a checksum of that.
const CHECKED_FORMATS: [&[u8]; 2] = [b"PK\x03\x04", b"\x89PNG"];

/// Has these entries call their home by the path at which it now lies. Their times stay.
pub fn relocate<'a>(
    home: &OwnFolder,
    entries: impl Iterator<Item = (&'a StoredPath, &'a Entry)>,
) -> Result<()> {
    let mut entries: Vec<_> = entries.collect();
    entries.retain(|(_, entry)| !entry.content.places.is_empty());

    let mut names_inside: HashMap<u64, u64> = HashMap::new();
    for (name, _) in &entries {
        *names_inside
            .entry(identity_of(&home.path(name))?.0)
            .or_default() += 1;
    }

    for (name, entry) in entries {
        let path = home.path(name);
        let relocated = match entry.kind {
            Kind::File => {
                let (number, names) = identity_of(&path)?;
                let is_shared = names_inside
                    .get(&number)
                    .is_none_or(|inside| names > *inside);
                relocate_file(home, name, entry, is_shared)
            }
            Kind::Link => relocate_link(home, name, entry),
            Kind::Folder | Kind::Repository => continue,
        };
        relocated.with_context(|| format!("{} holds the path of its build", name.display()))?;
        home.set_time(name, entry.time())?;
    }
    Ok(())
}

/// Whether a program has pieces of the old path that lie apart from the whole of it, and that the
/// new path does not have. A compiler cuts up a string that is to be copied.
pub fn has_path_in_pieces(program: &Path, entry: &Entry, [old, new]: [&Path; 2]) -> Result<bool> {
    let [old, new] = [old, new].map(|path| path.as_os_str().as_encoded_bytes());
    let pairs = old.windows(PIECE_BYTES).zip(new.windows(PIECE_BYTES));
    let pieces = pairs
        .filter(|(old, new)| old != new)
        .map(|(old, _)| Finder::new(old));
    let pieces: Vec<Finder> = pieces.collect();

    let mut file = os::open_to_read(program)?;
    let mut window = Vec::new();
    let mut count = 0;
    while file.by_ref().take(CHUNK_BYTES).read_to_end(&mut window)? > 0 {
        count += pieces
            .iter()
            .flat_map(|piece| piece.find_iter(&window))
            .count();
        window.drain(..window.len().saturating_sub(PIECE_BYTES - 1));
    }
    Ok(count > pieces.len() * entry.content.places.len())
}

/// The number of a file, and how many names it has.
pub fn identity_of(path: &Path) -> Result<(u64, u64)> {
    let identity = os::identify(path, &path.symlink_metadata()?);
    let (number, lineage) = identity.with_context(|| format!("cannot open {}", path.display()))?;
    Ok((number, lineage.names))
}

fn relocate_file(home: &OwnFolder, name: &Path, entry: &Entry, is_shared: bool) -> Result<()> {
    let mut start = Vec::new();
    os::open_to_read(&home.path(name))?
        .take(4)
        .read_to_end(&mut start)?;
    if CHECKED_FORMATS.contains(&start.as_slice()) {
        bail!("a checksum covers it");
    }

    // Its other name may be in a store, or in another side.
    if is_shared {
        home.unshare(name)?;
    }
    let path = home.root().as_os_str().as_encoded_bytes();
    home.overwrite(name, &entry.content.places, path)
}

fn relocate_link(home: &OwnFolder, name: &Path, entry: &Entry) -> Result<()> {
    let path = home.root().as_os_str().as_encoded_bytes();
    let mut target = fs::read_link(home.path(name))?
        .into_os_string()
        .into_encoded_bytes();
    for place in &entry.content.places {
        let span = *place as usize..*place as usize + path.len();
        ensure!(span.end <= target.len(), "it has changed");
        target[span].copy_from_slice(path);
    }
    let target = path_of(&text_of_bytes(&target));
    home.put_link(name, |link| os::create_link(&target, link))
}
