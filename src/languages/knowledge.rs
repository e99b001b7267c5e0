//! What the languages know about the files that a side has used.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use lazy_regex::regex_replace;

use super::LANGUAGES;
use super::language::Language;
use super::ledger::{Ledger, time_of_borrowed_builds};
use super::lookup::name_of;
use super::pins::{ChangedManifest, UnmetPin};
use super::place::Place;
use crate::disk::real_place;

/// The answers to the proof's questions about files. Make it once the sides are built, and give it
/// real paths, in which no link is left.
///
/// Ask [`Self::is_built_from_work_tree`] first: a file of which it holds casts a doubt on its side.
pub struct Knowledge {
    sides: Vec<Side>,
    places: Vec<Place>,
    stores: Vec<PathBuf>,
    /// The user's installs of programs that a side's build has installed for itself.
    namesakes: Vec<PathBuf>,
    /// The project's own code in each folder of dependencies that has been asked about.
    own_code: RefCell<HashMap<PathBuf, HashSet<PathBuf>>>,
}

/// One copy, by its real paths.
struct Side {
    root: PathBuf,
    home: PathBuf,
    ledger: Ledger,
}

impl Knowledge {
    /// For these copies, which are all that a run has.
    pub fn of(places: &[Place]) -> Self {
        let sides: Vec<Side> = places.iter().map(Side::at).collect();

        let stores = LANGUAGES.iter().flat_map(|language| (language.stores)());
        let mut stores: Vec<PathBuf> = stores.map(|store| real_place(&store)).collect();
        stores.retain(|store| !sides.iter().any(|side| side.root.starts_with(store)));

        let mut namesakes = Vec::new();
        for installer in LANGUAGES
            .iter()
            .filter_map(|language| language.installer.as_ref())
        {
            namesakes.extend(places.iter().flat_map(|place| installer.namesakes(place)));
        }
        Self {
            sides,
            places: places.to_vec(),
            stores,
            namesakes,
            own_code: RefCell::default(),
        }
    }

    /// Whether a file is a dependency, or lies in a store that is keyed or checked by content.
    ///
    /// In a side's home that holds for what it was lent. What its own build has installed there is
    /// the side's own, since another side may have another version.
    pub fn is_shared(&self, file: &Path) -> bool {
        let source = self.source_of(file);
        let file = source.as_deref().unwrap_or(file);
        if let Some(side) = self.side_with(file) {
            return side.was_lent(file);
        }
        if self.is_tracked(file) {
            return false;
        }
        match self.dependency_folder_of(file) {
            Some((language, folder)) => !self.is_own_code(language, folder, file),
            None => self.is_in_store(file),
        }
    }

    /// Whether a file lies among the user's downloads, or in a cache that is keyed or checked by
    /// content.
    pub fn is_in_store(&self, file: &Path) -> bool {
        self.stores.iter().any(|store| file.starts_with(store))
    }

    /// Whether a file holds the project's code as the user once built or installed it, though it
    /// may lie in a copy or outside the work tree. A side that uses one does not run its own code.
    pub fn is_built_from_work_tree(&self, file: &Path) -> bool {
        let source = self.source_of(file);
        let file = source.as_deref().unwrap_or(file);
        if self.side_with(file).is_some() {
            let time = file.metadata().and_then(|found| found.modified());
            return time.is_ok_and(|time| time == time_of_borrowed_builds());
        }
        match self.dependency_folder_of(file) {
            Some((language, folder)) => self.is_own_code(language, folder, file),
            None => self.namesakes.iter().any(|program| program == file),
        }
    }

    /// Whether Git ignores what the work tree has at this path from its top.
    pub fn is_ignored(&self, way: &Path) -> bool {
        self.places
            .iter()
            .any(|place| place.work_tree.is_ignored(way))
    }

    /// The source for which a compiled file stands, and of which a run reads only the attributes.
    pub fn source_of(&self, file: &Path) -> Option<PathBuf> {
        LANGUAGES
            .iter()
            .find_map(|language| (language.source_of)(file))
    }

    /// Whether this interpreter would run that file, by their names.
    pub fn is_code_for(&self, program: &Path, file: &Path) -> bool {
        let name = name_of(program);
        let name = regex_replace!(r"(?i)(-?[0-9][0-9.]*[a-z]?)?(\.exe)?$", &name, "");
        let extension = file.extension().unwrap_or_default();
        LANGUAGES.iter().any(|language| {
            language.interpreters.contains(&&*name)
                && language.extensions.iter().any(|known| extension == *known)
        })
    }

    /// A package that a side has used at a version which it does not ask for, where the other side
    /// asks for something else. The change of that dependency is then not what was measured.
    pub fn unmet_pin(&self, used: &[PathBuf], side: &Place, other: &Place) -> Option<UnmetPin> {
        let source = |file: &PathBuf| self.source_of(file).unwrap_or_else(|| file.clone());
        let used: Vec<PathBuf> = used.iter().map(source).collect();
        LANGUAGES.iter().find_map(|language| {
            let changed = ChangedManifest::between(side, other, language.is_manifest);
            if changed.is_empty() {
                return None;
            }
            (language.unmet_pin)(&used, &changed, side)
        })
    }

    fn side_with(&self, file: &Path) -> Option<&Side> {
        self.sides.iter().find(|side| file.starts_with(&side.home))
    }

    /// Whether a file is one of a work tree's own, as a dependency is once it is committed.
    fn is_tracked(&self, file: &Path) -> bool {
        self.sides.iter().zip(&self.places).any(|(side, place)| {
            let way = file.strip_prefix(&side.root);
            way.is_ok_and(|way| place.work_tree.tracked.contains(way))
        })
    }

    /// A folder that holds the whole work tree does not count.
    fn dependency_folder_of<'a>(&self, file: &'a Path) -> Option<(&'static Language, &'a Path)> {
        LANGUAGES.iter().find_map(|language| {
            let folder = (language.dependency_folder)(file)?;
            let holds_both =
                |side: &Side| side.root.starts_with(folder) && file.starts_with(&side.root);
            (!self.sides.iter().any(holds_both)).then_some((language, folder))
        })
    }

    fn is_own_code(&self, language: &Language, folder: &Path, file: &Path) -> bool {
        let mut known = self.own_code.borrow_mut();
        let own = known.entry(folder.to_owned()).or_insert_with(|| {
            (language.own_code_in)(folder, &self.places)
                .into_iter()
                .collect()
        });
        file.ancestors().any(|path| own.contains(path))
    }
}

impl Side {
    fn at(place: &Place) -> Self {
        Self {
            root: real_place(place.root()),
            home: real_place(place.home()),
            ledger: Ledger::of(place),
        }
    }

    /// Whether a file in the home is still what the side was given.
    fn was_lent(&self, file: &Path) -> bool {
        let way = file.strip_prefix(&self.home).unwrap_or(file);
        if self.ledger.has_written(way) {
            return true;
        }
        let outline = |file: &Path| {
            let found = file.metadata().ok()?;
            Some((found.len(), found.modified().ok()?))
        };
        let original = self.ledger.original_of(way);
        original.is_some_and(|original| outline(&original) == outline(file))
    }
}
