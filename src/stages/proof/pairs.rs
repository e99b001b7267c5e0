//! The doubts that show only when one side is set against another.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use walkdir::WalkDir;

use super::contents::Contents;
use super::measures::{Measures, holds_fixtures};
use super::observation::{Observation, UsedFile};
use super::origins::Origin;
use super::{descent, go_benchmarks, outsiders};

use crate::model::{DoubtCause, text_of};
use crate::stages::planning::has_name_of_benchmark;

/// An input that a setup has made is too small when the other side's is over this many times its size.
const WIDEST_INPUT_GAP: u64 = 10;

/// A side, and the one that it is compared with.
pub struct Pair<'a> {
    pub sides: [&'a Observation; 2],
    pub contents: &'a mut Contents,
}

/// A library's name without its version, which an installed one need not share with a built one.
fn without_version(name: &OsStr) -> String {
    let name = text_of(name);
    match name.split_once(".so.") {
        Some((stem, _)) => format!("{stem}.so"),
        None => name,
    }
}

impl Pair<'_> {
    /// The own files that either side has used and that pass the test, from the tops of the copies.
    fn own_files(&self, is_wanted: impl Fn(&UsedFile) -> bool) -> IndexSet<PathBuf> {
        let mut paths = IndexSet::new();
        for side in self.sides {
            let wanted = side.files_of(Origin::Own).filter(|file| is_wanted(file));
            let in_copy = wanted.filter_map(|file| file.in_copy(&side.places));
            paths.extend(in_copy.map(Path::to_owned));
        }
        paths
    }

    /// By what each side read, where that is known. A hook may have removed the file since.
    fn differ(&mut self, path: &Path, hashes: &[HashMap<&Path, &String>; 2]) -> bool {
        match (hashes[0].get(path), hashes[1].get(path)) {
            (Some(one), Some(other)) => one != other,
            _ => self
                .contents
                .differ(path, self.sides.map(|side| &side.places)),
        }
    }

    fn scripts_of_benchmarks(&self) -> IndexSet<PathBuf> {
        let mut scripts = self.own_files(|file| file.is_benchmark);

        if !scripts.is_empty() {
            scripts.extend(self.own_files(|file| holds_fixtures(&file.path)));
        }
        scripts
    }

    /// What the benchmarks of Go have read of the data that is kept for tests.
    fn data_of_go_benchmarks(&self, measures: Measures) -> IndexSet<PathBuf> {
        let has_benchmarks = !self.sides[0].go_benchmarks.is_empty();
        let mut data = self.own_files(|_| has_benchmarks);
        data.retain(|path| go_benchmarks::is_test_data(path) && measures.is_in_both_copies(path));
        data
    }

    /// The data files that the command names and the scripts of the benchmark in which the sides differ, if other
    /// files that ran differ too. Those under `meant` are part of the change.
    pub fn changed_inputs(
        &mut self,
        meant: &[PathBuf],
        measures: Measures,
    ) -> Vec<(PathBuf, DoubtCause)> {
        let hashes = self.sides.map(|side| {
            let files = side.files.iter();
            files
                .filter_map(|file| file.in_copy(&side.places).zip(file.hash.as_ref()))
                .collect()
        });

        let is_meant = |path: &PathBuf| meant.iter().any(|own| path.starts_with(own));
        let mut inputs = self.own_files(|file| file.is_named_data);
        let mut scripts = self.scripts_of_benchmarks();
        scripts.retain(|path| self.differ(path, &hashes) && measures.must_be_alike(path));
        inputs.extend(scripts);
        inputs.extend(self.data_of_go_benchmarks(measures));
        inputs.retain(|path| !is_meant(path) && self.differ(path, &hashes));
        if inputs.is_empty() {
            return Vec::new();
        }

        let mut others = self.own_files(|_| true).into_iter();
        let Some(other) = others.find(|path| !inputs.contains(path) && self.differ(path, &hashes))
        else {
            return Vec::new();
        };
        let root = &self.sides[0].places.root;
        let with_cause = |input: PathBuf| {
            let cause = DoubtCause::InputDiffers {
                other_file: text_of(&other),
                is_made: !root.join(&input).exists(),
            };
            (input, cause)
        };
        inputs.into_iter().map(with_cause).collect()
    }

    /// Data that both sides' hooks have made and their runs have read, and of which one has far less. A hook is not
    /// traced, so this is what shows of a failure in its pipe.
    pub fn stunted_input(&self, meant: &[PathBuf]) -> Option<(PathBuf, DoubtCause)> {
        let [own, theirs] = self.sides.map(|side| {
            let files = side.files_of(Origin::Own);
            let sizes =
                files.filter_map(|file| file.in_copy(&side.places).zip(file.prepared_bytes));
            BTreeMap::from_iter(sizes)
        });
        own.into_iter().find_map(|(path, bytes)| {
            let other_bytes = *theirs.get(path)?;
            let is_far_apart =
                bytes.min(other_bytes).saturating_mul(WIDEST_INPUT_GAP) < bytes.max(other_bytes);
            let is_meant = meant.iter().any(|own| path.starts_with(own));
            let cause = DoubtCause::PreparedInputDiffers { bytes, other_bytes };
            (is_far_apart && !is_meant).then(|| (path.to_owned(), cause))
        })
    }

    /// A file among `brought` that the first side has read. Where the runs are alike in all else, it may be the change.
    pub fn laid_in_change(&self, brought: &[&Path]) -> Option<(PathBuf, DoubtCause)> {
        let side = self.sides[0];
        let data = side
            .files_of(Origin::LaidIn)
            .filter(|file| !file.is_executed);
        let path = data
            .filter_map(|file| file.in_copy(&side.places))
            .filter(|path| !has_name_of_benchmark(path))
            .find(|path| brought.iter().any(|laid| path.starts_with(laid)))?;
        Some((path.to_owned(), DoubtCause::ChangeIsLaidIn))
    }

    /// A program from outside that was given the project's data and none of its code, while the change is to a source
    /// that must be compiled. It is likely an older build.
    pub fn installed_program(&self) -> Option<(PathBuf, DoubtCause)> {
        let [side, other] = self.sides;
        let changed = outsiders::changed_between([&side.sources, &other.sources]);
        let has_changed_code = changed.into_iter().any(descent::is_compiled_source);
        if !has_changed_code || !side.files_of(Origin::Own).all(|file| file.is_named_data) {
            return None;
        }

        let is_outsider = |file: &&UsedFile| {
            let mut binaries = side.outsiders.iter().filter(|outsider| outsider.is_binary);
            binaries.any(|outsider| outsider.path == file.path)
        };
        let program = side
            .files
            .iter()
            .filter(|file| file.is_executed)
            .find(is_outsider)?;
        Some((program.path.clone(), DoubtCause::OnlyNamedData))
    }

    /// The data that the first side has from the real work tree, and of which the two copies have
    /// different versions. The change is not measured there.
    pub fn edited_inputs_of_work_tree(&mut self) -> Vec<String> {
        let both = self.sides.map(|side| &side.places);
        let is_in_both =
            |path: &&PathBuf| both.iter().all(|places| places.top.join(path).is_file());
        let inputs = self.sides[0].inputs_of_work_tree.iter().filter(is_in_both);
        inputs
            .filter(|path| self.contents.differ(path, both))
            .map(text_of)
            .collect()
    }

    /// A file outside the copies that was made before the run from a source in which the sides differ.
    pub fn older_product(&self) -> Option<(PathBuf, DoubtCause)> {
        let (product, source) = descent::made_from_change(self.sides)?;
        let source = text_of(source);
        Some((product.to_owned(), DoubtCause::MadeEarlierFrom { source }))
    }

    /// A file outside the copies that was used in place of one in which the sides differ: a program or
    /// a library of the same name, or the same bytes. It was installed or cached from the project
    /// before the run, and must not let the change pass for one that reaches nothing.
    pub fn stand_in(&mut self) -> Option<(PathBuf, DoubtCause)> {
        let mut by_name: HashMap<String, &Path> = HashMap::new();
        let mut by_length: HashMap<u64, Vec<&Path>> = HashMap::new();
        let mut own = HashSet::new();

        let side = self.sides[0];
        for file in &side.files {
            match file.in_copy(&side.places) {
                Some(within) => drop(own.insert(within)),
                None if matches!(file.origin, Origin::Dependency | Origin::Elsewhere) => {
                    if file.is_executed
                        && let Some(name) = file.path.file_name()
                    {
                        by_name.insert(without_version(name), &file.path);
                    }
                    if let Ok(found) = file.path.metadata()
                        && found.len() > 0
                    {
                        by_length.entry(found.len()).or_default().push(&file.path);
                    }
                }
                None => {}
            }
        }

        let both = self.sides.map(|side| &side.places);
        for places in both {
            let entries = WalkDir::new(&places.top).into_iter();
            for entry in entries
                .filter_entry(|entry| entry.file_name() != ".git")
                .flatten()
            {
                let within = entry.path().strip_prefix(&places.top).ok()?;
                if !entry.file_type().is_file() || own.contains(within) {
                    continue;
                }
                let length = entry.metadata().map_or(0, |found| found.len());
                let as_long = by_length.get(&length).into_iter().flatten();
                let namesake = by_name.get(&without_version(entry.file_name()));
                let mut twins = as_long.filter(|outside| {
                    self.contents.of(outside, places) == self.contents.of(entry.path(), places)
                });

                if let Some(outside) = namesake.or_else(|| twins.next())
                    && self.contents.differ(within, both)
                {
                    let own_file = text_of(within);
                    return Some((outside.to_path_buf(), DoubtCause::StandsInFor { own_file }));
                }
            }
        }
        None
    }
}
