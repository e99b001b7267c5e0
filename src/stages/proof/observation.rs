//! What one traced run has shown of one side, before that is set against the other sides.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::authors::Author;
use super::contents;
use super::declarations::has_benchmark_of_pytest;
use super::go_benchmarks::BenchmarkRun;
use super::naming::Mention;
use super::origins::{Examiner, Origin};
use super::outsiders::{self, Outsider, Sources};
use super::places::{Place, Places, is_of_git};
use super::usage::{Usage, UsedPath};
use crate::host::digest::change_time;
use crate::host::git::is_compiled;
use crate::host::links::GoLinking;
use crate::model::{
    ChangeTime, DoubtCause, LinkObstacle, SideDoubt, TraceObstacle, TracedRun, sha256_of, text_of,
};
use crate::stages::planning::has_name_of_benchmark;

/// A file whose contents a side's run has used.
pub struct UsedFile {
    pub path: PathBuf,
    pub origin: Origin,
    pub is_executed: bool,
    /// The timed command names it, or its folder, as data.
    pub is_named_data: bool,
    /// It is a script of the copy that has the name of a benchmark, or declares one.
    pub is_benchmark: bool,
    /// Its size, if it is data that the side's setup or a step before the run has made.
    pub prepared_bytes: Option<u64>,
    /// Another side would have a file of its own in its place.
    is_private: bool,
    /// Its hash, if it is private and the run has not changed it.
    pub hash: Option<String>,
}

/// The evidence on one cell.
pub struct Observation {
    pub places: Places,
    pub obstacle: Option<TraceObstacle>,
    /// In the order of their first use.
    pub files: Vec<UsedFile>,
    /// The paths outside the copies on which its next run would depend, if another side wrote there.
    pub exposed: Vec<PathBuf>,
    /// The hash of all that it used of its own, if nothing else can have told its work.
    pub digest: Option<String>,
    /// It has these only with a digest, which they may belie.
    pub outsiders: Vec<Outsider>,
    /// It has these only with outsiders.
    pub sources: Sources,
    /// The data that it has from the real work tree, from the top of that.
    pub inputs_of_work_tree: BTreeSet<PathBuf>,
    /// Those of them that the change from its reference edits.
    pub edited_inputs: Vec<String>,
    pub doubts: Vec<SideDoubt>,
    /// Every file that it, or its build, has used and another side wrote.
    pub shared: Vec<PathBuf>,
    /// How the run has gone, apart from its files.
    pub run: TracedRun,
    /// The names of the results that its harness has given.
    pub results: BTreeSet<String>,
    /// What the run made and then ran. Some of it may be gone.
    pub made_code: Vec<PathBuf>,
    pub go_benchmarks: Vec<BenchmarkRun>,
    /// A native program of its own was running before its run.
    pub has_native_server: bool,
    /// It is a command of Go that links its program on every run.
    pub go_linking: Option<Result<GoLinking, LinkObstacle>>,
}

/// What an observation needs to know of the cell, beside its trace.
pub struct Circumstances<'a> {
    /// The command, with all that the suite sets for it.
    pub recipe: String,
    /// A connection is to its own service, which was traced too.
    pub has_service: bool,
    /// The files outside its copy that its build used.
    pub build_uses: &'a [(PathBuf, ChangeTime)],
}

impl UsedFile {
    /// Its path from the top of the side's copy, if it lies there.
    pub fn in_copy<'a>(&'a self, places: &Places) -> Option<&'a Path> {
        self.path.strip_prefix(&places.top).ok()
    }
}

impl Observation {
    pub fn of(usage: &Usage, circumstances: &Circumstances, examiner: &mut Examiner) -> Self {
        let mut observation = Self {
            places: examiner.places.clone(),
            obstacle: usage.obstacle,
            files: Vec::new(),
            exposed: Vec::new(),
            digest: None,
            outsiders: Vec::new(),
            sources: Sources::new(),
            inputs_of_work_tree: BTreeSet::new(),
            edited_inputs: Vec::new(),
            doubts: Vec::new(),
            shared: Vec::new(),
            run: TracedRun::default(),
            results: BTreeSet::new(),
            made_code: usage.made_code().cloned().collect(),
            go_benchmarks: usage.go_benchmarks.iter().cloned().collect(),
            has_native_server: usage.has_native_server,
            go_linking: None,
        };
        for (path, used) in &usage.paths {
            observation.add(path, used, examiner);
        }
        for (path, changed) in circumstances.build_uses {
            if let Some(cause) = examiner.of_build(path, *changed, usage) {
                observation.cast(path, cause);
            }
        }

        // What a broken trace lacks proves nothing.
        if usage.obstacle.is_none() {
            observation.check_own_files(usage);
            if circumstances.has_service || !usage.has_connected {
                observation.digest = observation.digest_of(usage, &circumstances.recipe);
            }
        }
        observation.note_inputs_of_work_tree(examiner);
        if observation.digest.is_some() {
            observation.note_outsiders(usage, examiner);
        }
        observation
    }

    /// A hook is not traced, so a file that one names counts as read.
    fn note_inputs_of_work_tree(&mut self, examiner: &Examiner) {
        let read = self.files_of(Origin::Input).map(|file| &file.path);
        let paths = read
            .chain(&examiner.named.of_timed_command)
            .chain(&examiner.named.by_hooks);
        let within = |path: &PathBuf| match self.places.of_path(path) {
            Place::WorkTree(within) => Some(within.to_owned()),
            _ => None,
        };
        self.inputs_of_work_tree = paths.filter_map(within).collect();
    }

    fn note_outsiders(&mut self, usage: &Usage, examiner: &mut Examiner) {
        let paths = self
            .files_of(Origin::Elsewhere)
            .map(|file| file.path.as_path());
        self.outsiders = outsiders::among(paths, usage, &self.places);
        if !self.outsiders.is_empty() {
            self.sources = outsiders::sources_of(usage, examiner);
        }
    }

    fn add(&mut self, path: &Path, used: &UsedPath, examiner: &mut Examiner) {
        let place = self.places.of_path(path);
        let is_outside = matches!(place, Place::WorkTree(_) | Place::Outside);
        let Some(changed) = used.contents else {
            if let Place::Building = place {
                self.cast(path, DoubtCause::AtBuildingPlace);
            } else if is_outside && used.is_missed && !used.is_changed {
                self.expose(path, examiner);
            }
            return;
        };

        let origin = examiner.of_run(path, used, changed);
        match &origin {
            Origin::InDoubt(cause) => self.cast(path, cause.clone()),
            Origin::Input | Origin::Elsewhere if is_outside => self.expose(path, examiner),
            _ => {}
        }

        let is_private =
            matches!(place, Place::Copy(_) | Place::Private(_)) || origin == Origin::Own;
        let mut hash = None;
        if is_private && change_time(path) == Some(changed) {
            hash = examiner.contents.of(path, examiner.places);
        }

        let is_named_data = match examiner.named.by_timed_command(path) {
            Some(Mention::Itself) => !used.is_executed,
            Some(Mention::Folder) => !used.is_code(),
            None => false,
        };
        let holds_benchmark =
            |within| has_name_of_benchmark(within) || has_benchmark_of_pytest(path);
        let is_benchmark = used.is_code()
            && matches!(place, Place::Copy(within) if holds_benchmark(within))
            && is_compiled(path).is_ok_and(|is_compiled| !is_compiled);
        let is_prepared = hash.is_some()
            && !used.is_code()
            && matches!(
                examiner.authors.of(path, changed),
                Some(Author::Setup(_) | Author::Run(_))
            );
        let prepared = is_prepared.then(|| path.metadata().ok()).flatten();
        self.files.push(UsedFile {
            path: path.to_owned(),
            origin,
            is_executed: used.is_executed,
            is_named_data,
            is_benchmark,
            prepared_bytes: prepared.map(|file| file.len()),
            is_private,
            hash,
        });
    }

    fn expose(&mut self, path: &Path, examiner: &Examiner) {
        if !examiner.knowledge.is_shared(path) {
            self.exposed.push(path.to_owned());
        }
    }

    /// Casts a doubt, or counts one more file for a doubt that has the same cause.
    pub fn cast(&mut self, file: &Path, cause: DoubtCause) {
        if let DoubtCause::WrittenBy { .. } = cause {
            self.shared.push(file.to_owned());
        }
        if let Some(known) = self.doubts.iter_mut().find(|known| known.cause == cause) {
            known.more_files += 1;
            return;
        }
        let file = self.shown(file);
        self.doubts.push(SideDoubt {
            file,
            more_files: 0,
            cause,
            is_allowed: false,
        });
    }

    /// A path in the copy is given from its top, as the copy's own path means nothing to the user.
    pub fn shown(&self, path: &Path) -> String {
        text_of(path.strip_prefix(&self.places.top).unwrap_or(path))
    }

    pub fn files_of(&self, origin: Origin) -> impl Iterator<Item = &UsedFile> {
        self.files.iter().filter(move |file| file.origin == origin)
    }

    fn check_own_files(&mut self, usage: &Usage) {
        // Any other doubt names the file that it used in their place.
        if !self.doubts.is_empty() || self.files_of(Origin::Own).next().is_some() {
            return;
        }
        let laid_in = self.files_of(Origin::LaidIn).next();
        match laid_in.map(|file| file.path.clone()) {
            Some(path) => self.cast(&path, DoubtCause::OnlyLaidIn),
            None => self.cast(usage.main_program(), DoubtCause::UsesNothingOwn),
        }
    }

    /// It covers what the side only asked about too, as a file may steer a run just by being there.
    fn digest_of(&self, usage: &Usage, recipe: &str) -> Option<String> {
        let places = &self.places;
        let name_of = |path: &Path| contents::of_name(path, places);
        let mut facts: BTreeMap<String, Vec<String>> = BTreeMap::new();

        for (path, used) in &usage.paths {
            let within = match places.of_path(path) {
                Place::Copy(within) | Place::Private(within) => within,
                _ => continue,
            };
            // Git's own files tell the revision, whatever has changed in it.
            if is_of_git(within) && used.contents.is_some() {
                return None;
            }
            if used.is_changed {
                continue;
            }
            let known = facts.entry(name_of(path)).or_default();
            known.push(contents::attributes(path, places));
            if used.is_listed {
                known.extend(contents::names_in(path));
            }
        }

        for file in &self.files {
            if file.is_private {
                let hash = file.hash.clone()?;
                facts.entry(name_of(&file.path)).or_default().push(hash);
            }
        }
        Some(sha256_of(serde_json::json!([recipe, facts]).to_string()))
    }
}
