//! What a traced command has done with the data that it names: whether it has opened its input, and what it has left.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use lazy_regex::regex_is_match;

use super::planning::{CellSource, NamedBy, PathRole};
use crate::disk::real_place;
use crate::model::{Deed, FileUse, HandledPath, Handling, Peer, Spelling, Usage, clip, text_of};

/// A wildcard may name a whole disk. The largest are kept, which are the same for every side.
const MOST_PATHS: usize = 100;
const LONGEST_NAME: usize = 100;

/// What the processes have done with one path.
#[derive(Clone, Copy, Default)]
struct Touch {
    is_looked_at: bool,
    /// They opened or listed what it held before they ran.
    is_read: bool,
    is_written: bool,
    /// They added to what it held, or removed it.
    is_altered: bool,
}

/// The paths of a trace.
#[derive(Default)]
pub struct Touches {
    paths: BTreeMap<PathBuf, Touch>,
    /// Whether each place of a stream took only stderr. The first program to get it decides, as a script may swap them.
    takes_only_errors: HashMap<PathBuf, bool>,
    /// A server may have done the reading and the writing.
    has_connected: bool,
}

fn length_of(path: &Path) -> u64 {
    let file = path.metadata().ok().filter(|file| file.is_file());
    file.map_or(0, |file| file.len())
}

impl Touches {
    pub fn note(&mut self, deed: &Deed) {
        match deed {
            Deed::Used { path, usage } => self.note_use(path, *usage),
            Deed::Moved { from, to } | Deed::Linked { from, to } => {
                self.touch(from).is_altered = true;
                let touch = self.touch(to);
                touch.is_written = true;
                // The files of a folder that is moved into place were written under other names.
                touch.is_altered |= to.is_dir();
            }
            Deed::Streams { output, errors } => {
                self.takes_only_errors
                    .entry(output.to_path_buf())
                    .or_insert(false);
                self.takes_only_errors
                    .entry(errors.to_path_buf())
                    .or_insert(true);
            }
            Deed::Connected(peer) => self.has_connected |= *peer != Peer::System,
            _ => {}
        }
    }

    fn touch(&mut self, path: &Path) -> &mut Touch {
        self.paths.entry(path.to_owned()).or_default()
    }

    fn note_use(&mut self, path: &Path, usage: FileUse) {
        let touch = self.touch(path);
        match usage {
            FileUse::Read(_) | FileUse::Executed(_) | FileUse::Listed => {
                touch.is_read |= !touch.is_written
            }
            FileUse::Wrote => touch.is_written = true,
            FileUse::Kept => touch.is_altered = true,
            FileUse::Removed => touch.is_altered |= !path.exists(),
            FileUse::Looked => touch.is_looked_at = true,
            FileUse::Missed => {}
        }
    }

    /// What has become of each path that the cell's timed command names as data.
    pub fn handled(&self, source: CellSource) -> Vec<HandledPath> {
        let resolver = source.resolver;
        let mut places: IndexMap<String, Vec<PathBuf>> = IndexMap::new();
        for path in named_data(source) {
            if is_meant_to_be_missing(source, &path) {
                continue;
            }
            let text = text_of(&path);
            let text = resolver.variables.veil(&text);
            let text = resolver.secrets.scrub(&text);
            let name = clip(text.rsplit('/').next().unwrap_or_default(), LONGEST_NAME);
            if places.len() < MOST_PATHS || places.contains_key(&name) {
                places.entry(name).or_default().push(real_place(&path));
            }
        }

        let handled = places.into_iter().map(|(name, places)| HandledPath {
            name,
            handling: self.handling_of(&places),
        });
        handled.collect()
    }

    /// Several places have one name where a wildcard stands for their folders.
    fn handling_of(&self, places: &[PathBuf]) -> Handling {
        let touched: Vec<(&PathBuf, &Touch)> =
            places.iter().flat_map(|place| self.within(place)).collect();
        let has = |is_so: fn(&Touch) -> bool| touched.iter().any(|(_, touch)| is_so(touch));

        if has(|touch| touch.is_read) {
            let read = touched.iter().filter(|(_, touch)| touch.is_read);
            // A folder that is only listed is an input too.
            return Handling::Read(
                read.map(|(path, _)| length_of(path) + u64::from(path.is_dir()))
                    .sum(),
            );
        }

        let is_result = |(path, touch): &&(&PathBuf, &Touch)| {
            touch.is_written && !touch.is_altered && !self.is_log(path)
        };
        let lengths: Vec<u64> = touched
            .iter()
            .filter(is_result)
            .map(|(path, _)| length_of(path))
            .collect();
        if !lengths.is_empty() {
            return Handling::Made(lengths.iter().sum());
        }

        if self.has_connected || has(|touch| touch.is_written || touch.is_altered) {
            return Handling::Otherwise;
        }
        if has(|touch| touch.is_looked_at) {
            return Handling::LookedAt;
        }
        Handling::Untouched
    }

    fn within<'a>(&'a self, place: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a Touch)> {
        let from_place = self
            .paths
            .range::<Path, _>((Bound::Included(place), Bound::Unbounded));
        from_place.take_while(move |(path, _)| path.starts_with(place))
    }

    fn is_log(&self, path: &Path) -> bool {
        let name = text_of(path.file_name().unwrap_or_default());
        let is_named_so = regex_is_match!(r"(?i)(^|[^a-z])log(file)?([^a-z]|$)", &name);
        is_named_so || self.takes_only_errors.get(path) == Some(&true)
    }
}

/// Whether the revision lacks this file, and `own` says that each side is to have its own version of it.
fn is_meant_to_be_missing(source: CellSource, path: &Path) -> bool {
    let Some(copy) = source.resolver.copies.get(&source.tool) else {
        return false;
    };
    let is_under = |own: &PathBuf| path.starts_with(copy.top.join(own));
    source.resolver.own_paths(source.tool).iter().any(is_under) && !path.exists()
}

/// The largest come first. A plain word is among them though nothing has that name, as a side may have failed to make it.
fn named_data(source: CellSource) -> Vec<PathBuf> {
    let named = source.named_paths().into_iter();
    let data = named.filter(|named| named.role == PathRole::Data && named.by == NamedBy::Timed);
    let mut paths: Vec<PathBuf> = data.map(|named| named.path).collect();

    for mention in source.command_in_round(0).mentions(&[]) {
        if mention.usage == Usage::Data && matches!(mention.spelling, Spelling::Word) {
            paths.push(mention.path);
        }
    }
    paths.sort();
    paths.dedup();
    paths.sort_by_cached_key(|path| Reverse(length_of(path)));
    paths
}
