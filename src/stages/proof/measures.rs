//! Finds the files of a benchmark in which two sides differ, so that they are not given the same measure.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::compiled_benchmarks::{
    compiled_sources, has_run_in_rust, programs_of, sources_of_benchmarks,
};
use super::contents::Contents;
use super::growth::{Version, differ_only_in_other_benchmarks};
use super::observation::Observation;
use super::origins::Origin;
use super::{go_benchmarks, rust_benchmarks};
use crate::model::{DoubtCause, text_of};

/// The benchmarks of a side, and of the one that it is compared with.
#[derive(Clone, Copy)]
pub struct Measures<'a> {
    pub sides: [&'a Observation; 2],
    /// Each result of a harness is judged by itself, so a side may have some that the other lacks.
    pub judges_only_results: bool,
}

/// A source of a Rust library in which a benchmark that has run is edited.
struct EditedLibrary {
    path: PathBuf,
    has_edited_code: bool,
}

/// The benchmarks of pytest get their data from the fixtures there.
pub fn holds_fixtures(path: &Path) -> bool {
    path.ends_with("conftest.py")
}

/// The text of the side's other files that may ask for a fixture of this one, or have one that it hides.
fn neighbours_of(path: &Path, side: &Observation) -> String {
    let files = side.files_of(Origin::Own);
    files
        .filter(|file| holds_fixtures(&file.path) || (file.is_benchmark && holds_fixtures(path)))
        .filter(|file| file.in_copy(&side.places) != Some(path))
        .filter_map(|file| Some(fs::read_to_string(&file.path).ok()? + "\n"))
        .collect()
}

impl Measures<'_> {
    fn sources_at(&self, path: &Path) -> Option<[String; 2]> {
        let [one, other] = self
            .sides
            .map(|side| fs::read_to_string(side.places.top.join(path)));
        Some([one.ok()?, other.ok()?])
    }

    pub fn is_in_both_copies(&self, path: &Path) -> bool {
        self.sides
            .iter()
            .all(|side| side.places.top.join(path).is_file())
    }

    /// Whether any difference between the sides' versions of this source is one in their measure.
    pub fn must_be_alike(&self, path: &Path) -> bool {
        self.is_in_both_copies(path) && !(self.judges_only_results && self.has_only_grown(path))
    }

    fn has_only_grown(&self, path: &Path) -> bool {
        let Some(sources) = self.sources_at(path) else {
            return false;
        };
        let neighbours = self.sides.map(|side| neighbours_of(path, side));
        let versions = [0, 1].map(|side| Version {
            neighbours: &neighbours[side],
            source: &sources[side],
            results: &self.sides[side].results,
        });
        differ_only_in_other_benchmarks(path, versions)
    }

    fn changed_go_benchmarks(&self) -> IndexSet<PathBuf> {
        let runs = &self.sides[0].go_benchmarks;
        if runs.is_empty() {
            return IndexSet::new();
        }
        let tops = self.sides.map(|side| side.places.top.as_path());
        let sources = compiled_sources(self.sides[0]);
        let test_files = Vec::from_iter(sources.filter(|path| go_benchmarks::is_test_file(path)));
        runs.iter()
            .flat_map(|run| go_benchmarks::changed_files(run, tops, &test_files))
            .collect()
    }

    fn edited_library(&self, path: PathBuf) -> Option<EditedLibrary> {
        let [own, theirs] = self.sources_at(&path)?;
        if own == theirs || !own.contains("bench") {
            return None;
        }
        let edits = rust_benchmarks::edits_between(&path, [&own, &theirs]);

        let side = self.sides[0];
        let is_judged =
            |benchmark: &String| match self.judges_only_results && !side.results.is_empty() {
                // Divan lets a benchmark choose another name for its result.
                true if !own.contains("divan") => {
                    side.results.iter().any(|result| result.contains(benchmark))
                }
                _ => has_run_in_rust(side, benchmark),
            };
        edits
            .benchmarks
            .iter()
            .any(is_judged)
            .then_some(EditedLibrary {
                path,
                has_edited_code: edits.has_edited_code,
            })
    }

    fn edited_libraries(&self, passed_over: &[PathBuf]) -> Vec<EditedLibrary> {
        if programs_of(self.sides[0]).is_empty() {
            return Vec::new();
        }
        let sources = compiled_sources(self.sides[0]);
        sources
            .filter(|path| path.extension().is_some_and(|ending| ending == "rs"))
            .filter(|path| !passed_over.contains(path))
            .filter_map(|path| self.edited_library(path))
            .collect()
    }

    /// The sources of compiled benchmarks in which the sides differ, if other code differs too. Those under
    /// `meant` are part of the change.
    pub fn changed_compiled_benchmarks(
        &self,
        contents: &mut Contents,
        meant: &[PathBuf],
    ) -> Vec<(PathBuf, DoubtCause)> {
        let both = self.sides.map(|side| &side.places);
        let is_meant = |path: &Path| meant.iter().any(|own| path.starts_with(own));
        let cause = |other_file: &Path| DoubtCause::InputDiffers {
            other_file: text_of(other_file),
            is_made: false,
        };

        let mut changed = sources_of_benchmarks(self.sides[0]);
        let libraries = self.edited_libraries(&changed);
        changed.retain(|path| contents.differ(path, both) && self.must_be_alike(path));
        changed.extend(self.changed_go_benchmarks());
        for library in libraries {
            if library.has_edited_code && !is_meant(&library.path) {
                return vec![(library.path.clone(), cause(&library.path))];
            }
            changed.push(library.path);
        }
        changed.retain(|path| !is_meant(path));
        if changed.is_empty() {
            return Vec::new();
        }

        let mut others =
            compiled_sources(self.sides[0]).filter(|path| !go_benchmarks::is_test_file(path));
        let Some(other) =
            others.find(|path| !changed.contains(path) && contents.differ(path, both))
        else {
            return Vec::new();
        };
        changed
            .into_iter()
            .map(|path| (path, cause(&other)))
            .collect()
    }
}
