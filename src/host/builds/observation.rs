//! Reads the traces of a build for who wrote each file, and what they had read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::flow::{CommandKey, Flow};
use super::graph::{Aspect, StepId};
use super::inventory::{Entry, Inventory, Kind};
use super::record::{Making, Origin, Product, Record};
use super::setback::Setback;
use crate::model::{
    BuildHabits, BuildRole, ChangeTime, Deed, FileUse, Peer, ProcessNumber, StoredPath, TraceEvent,
};

/// What a side's folder for temporary files is called in a record, as each side has another. Nothing
/// can be at this path.
pub const TEMPORARY: &str = "/dev/null/temporary";

/// What is known of toolchains, which a trace cannot tell.
pub struct Toolchains<'a> {
    /// The habits of the program that has these words.
    pub habits_of: fn(&[String]) -> BuildHabits,
    /// Whether a path outside is in a store that a toolchain keys or checks by content.
    pub is_store: &'a dyn Fn(&Path) -> bool,
}

/// What one run of a build's commands has done with files.
#[derive(Default)]
pub struct Observation {
    /// How each file was made that is still there.
    pub written: BTreeMap<PathBuf, Making>,
    /// All that was written, whether or not it is still there.
    pub ever_written: HashSet<PathBuf>,
    /// The products of earlier builds that were used before anything wrote them.
    pub used_as_kept: HashMap<PathBuf, Regard>,
    /// The files from outside that were read before anything wrote them.
    pub foreign_reads: HashMap<PathBuf, ChangeTime>,
    /// For each product, the jobs in which a manager ran it.
    pub runs: HashMap<PathBuf, Vec<StepId>>,
    pub managers: BTreeMap<CommandKey, StepId>,
    pub lines: Vec<Line>,
    /// Why the traces do not tell the whole story.
    pub gap: Option<Setback>,
}

/// One line of a makefile that was run, and what it did with the files of the home.
pub struct Line {
    pub command: CommandKey,
    pub outcome: StepId,
    pub has_read: bool,
    pub has_written: bool,
}

/// Whether what a program read can shape what it makes.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Regard {
    Disregarded,
    Heeded,
}

/// The reader of one trace.
struct Observer<'a> {
    home: &'a Path,
    temporary_folder: &'a Path,
    toolchains: &'a Toolchains<'a>,
    sources: &'a Inventory,
    kept: &'a BTreeMap<StoredPath, Product>,
    flow: Flow<'a>,
    seen: &'a mut Observation,
}

/// The files outside its home that a build read before it wrote them, each as it was at first.
pub fn foreign_reads(
    events: impl Iterator<Item = TraceEvent>,
    home: &Path,
) -> HashMap<PathBuf, ChangeTime> {
    let mut reads = HashMap::new();
    let mut written = HashSet::new();
    for event in events {
        match event.deed {
            Deed::Used { path, .. } if path.starts_with(home) => {}
            Deed::Used {
                path,
                usage: FileUse::Read(time) | FileUse::Executed(time),
            } if !path.ancestors().any(|above| written.contains(above)) => {
                reads.entry(path.to_path_buf()).or_insert(time);
            }
            Deed::Used {
                path,
                usage: FileUse::Wrote,
            }
            | Deed::Moved { to: path, .. }
            | Deed::Linked { to: path, .. } => {
                written.insert(path);
            }
            _ => {}
        }
    }
    reads
}

impl Observation {
    /// The stores that the build has written to. Their files come and go, and change no product.
    /// One that it only reads, such as the folder of a toolchain, is an input like any other.
    pub fn busy_stores(&self, toolchains: &Toolchains) -> HashSet<&Path> {
        let is_store = |path: &&Path| (toolchains.is_store)(path);
        let written = self.ever_written.iter();
        written
            .filter_map(|path| path.ancestors().take_while(is_store).last())
            .collect()
    }
    /// Takes in the trace of one command, whose steps join the record's graph.
    pub fn add(
        &mut self,
        events: impl Iterator<Item = TraceEvent>,
        [home, temporary_folder]: [&Path; 2],
        record: &mut Record,
        toolchains: &Toolchains,
    ) {
        let mut events = events.peekable();
        if events.peek().is_none() {
            self.gap = Some(Setback::Untraceable);
        }

        let mut observer = Observer {
            home,
            temporary_folder,
            toolchains,
            sources: &record.sources,
            kept: &record.products,
            flow: Flow::new(&mut record.graph),
            seen: self,
        };
        for event in events {
            observer.take(event.process, event.deed);
        }
        observer.flow.end_all();
    }
}

impl Observer<'_> {
    fn take(&mut self, process: ProcessNumber, deed: Deed) {
        match deed {
            Deed::Started(child) => self.flow.start(process, child),
            Deed::Became { words, pipes } => {
                let habits = (self.toolchains.habits_of)(&words);
                let manager = self.flow.replace(process, &words, habits, &pipes);
                self.seen.managers.extend(manager);
                self.begin_line(process);
            }
            Deed::MadePipe(pipe) => self.flow.make_pipe(process, pipe),
            Deed::Exited(_) | Deed::Signalled(_) => self.flow.end(process),
            Deed::Used { path, usage } => self.take_use(process, &path, usage),
            Deed::Moved { from, to } => self.take_move(process, &from, &to),
            Deed::Linked { from, to } => self.take_link(process, &from, &to),
            Deed::Obstructed(_) => self.seen.gap = Some(Setback::Untraceable),
            // A manager only downloads, though that may be through a proxy on this machine.
            Deed::Connected(Peer::Local)
                if self.flow.process(process).habits.role != BuildRole::Manager =>
            {
                self.seen.gap = Some(Setback::UsesServer);
            }
            Deed::Connected(_)
            | Deed::Reached(_)
            | Deed::LostReader
            | Deed::HasOwnGoFlags
            | Deed::Streams { .. }
            | Deed::Transferred(_) => {}
        }
    }

    fn begin_line(&mut self, number: ProcessNumber) {
        if !std::mem::take(&mut self.flow.process(number).awaits_line) {
            return;
        }
        let outcome = self.flow.outcome(number);
        let process = self.flow.process(number);
        process.line = Some(self.seen.lines.len());
        self.seen.lines.push(Line {
            command: process.command.clone(),
            outcome,
            has_read: false,
            has_written: false,
        });
    }

    fn line_of(&mut self, process: ProcessNumber) -> Option<&mut Line> {
        self.seen.lines.get_mut(self.flow.process(process).line?)
    }

    fn name_of(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(self.temporary_folder) {
            Ok(name) => Path::new(TEMPORARY).join(name),
            Err(_) => path.strip_prefix(self.home).unwrap_or(path).to_owned(),
        }
    }

    /// The `.git` of a copy, if the name lies within one.
    fn repository_around<'p>(&self, name: &'p Path) -> Option<&'p Path> {
        name.ancestors().skip(1).find(|above| {
            let entry = || self.sources.get(*above);
            above.ends_with(".git") && entry().is_some_and(|entry| entry.kind == Kind::Repository)
        })
    }

    fn take_use(&mut self, process: ProcessNumber, path: &Path, usage: FileUse) {
        let name = &*self.name_of(path);
        if let Some(repository) = self.repository_around(name) {
            return self.take_input(process, repository, Aspect::Content);
        }

        let is_inspector = self.flow.process(process).habits.role == BuildRole::Inspector;
        match usage {
            FileUse::Read(time) | FileUse::Executed(time) => {
                if path == name && !self.seen.ever_written.contains(name) {
                    self.seen.foreign_reads.entry(name.into()).or_insert(time);
                }
                if let FileUse::Executed(_) = usage {
                    self.take_run(process, name);
                }
                self.take_input(process, name, Aspect::Content);
            }
            FileUse::Looked if is_inspector => self.take_input(process, name, Aspect::Content),
            FileUse::Looked | FileUse::Missed => self.take_input(process, name, Aspect::Presence),
            FileUse::Listed => self.take_input(process, name, Aspect::Names),
            FileUse::Kept => {
                self.take_input(process, name, Aspect::Content);
                self.take_write(process, name).additions += 1;
            }
            FileUse::Wrote => drop(self.take_write(process, name)),
            FileUse::Removed => drop(self.seen.written.remove(name)),
        }
    }

    fn making_of(&self, name: &Path) -> Option<&Making> {
        let kept = || Some(&self.kept.get(name)?.making);
        self.seen.written.get(name).or_else(kept)
    }

    fn take_input(&mut self, process: ProcessNumber, name: &Path, aspect: Aspect) {
        let habits = self.flow.process(process).habits;
        let making = self.making_of(name);
        let is_made = making.is_some() && !self.sources.contains_key(name);
        let is_disregarded = is_made && ((habits.is_own_note)(name) || (habits.disregards)(name));

        let mut makers = Vec::new();
        if aspect == Aspect::Content {
            makers.extend(making.iter().flat_map(|making| &making.makers));
            if self.kept.contains_key(name) && !self.seen.ever_written.contains(name) {
                self.note_kept_use(name, is_disregarded);
            }
        }
        if is_disregarded {
            return;
        }

        // Every shell looks at the folder that it is in.
        let is_folder = || name == "" || self.sources.get(name).is_some_and(Entry::is_folder);
        if name.is_relative()
            && !(aspect == Aspect::Presence && (is_made || is_folder()))
            && let Some(line) = self.line_of(process)
        {
            line.has_read = true;
        }

        let input = self.flow.graph.input(name, aspect);
        if (habits.passes_on)(name) {
            self.flow.take_in_for_children(process, input, &makers);
        } else {
            self.flow.take_in(process, input, &makers);
        }
    }

    fn note_kept_use(&mut self, name: &Path, is_disregarded: bool) {
        let uses = &mut self.seen.used_as_kept;
        let regard = uses.entry(name.into()).or_insert(Regard::Disregarded);
        if !is_disregarded {
            *regard = Regard::Heeded;
        }
    }

    fn take_run(&mut self, number: ProcessNumber, name: &Path) {
        let process = self.flow.process(number);
        let is_its_program = std::mem::take(&mut process.awaits_program);
        let Some(job) = process.job.filter(|_| is_its_program) else {
            return;
        };
        let program = match self.making_of(name).map(|making| &making.origin) {
            Some(Origin::SecondName { of, .. }) => of.to_path_buf(),
            Some(Origin::Job(_)) => name.to_owned(),
            // The manager has copied it, so its removal would not have the job done again.
            Some(Origin::Bookkeeping) if name.is_relative() => {
                self.seen.gap = Some(Setback::Untraceable);
                return;
            }
            _ => return,
        };
        self.seen.runs.entry(program).or_default().push(job);
    }

    fn take_write(&mut self, number: ProcessNumber, name: &Path) -> &mut Making {
        if name.is_relative()
            && let Some(line) = self.line_of(number)
        {
            line.has_written = true;
        }
        let maker = self.flow.outcome(number);
        let process = self.flow.process(number);

        self.seen.ever_written.insert(name.into());
        let making = self.seen.written.entry(name.into()).or_default();
        making.command = process.command.clone();
        if (process.habits.is_own_note)(name) {
            making.origin = Origin::Bookkeeping;
            making.makers.clear();
            return making;
        }

        making.origin = process.manager.clone().map_or(Origin::Command, Origin::Job);
        if making.makers.last() != Some(&maker) {
            making.makers.push(maker);
        }
        making
    }

    fn take_move(&mut self, process: ProcessNumber, from: &Path, to: &Path) {
        let (from, to) = (&*self.name_of(from), &*self.name_of(to));
        if self.repository_around(to).is_some() {
            return;
        }
        self.take_input(process, from, Aspect::Content);

        let written = &mut self.seen.written;
        written.remove(to);
        let later = written
            .range(from.to_owned()..)
            .map(|(name, _)| name.clone());
        let moved: Vec<PathBuf> = later.take_while(|name| name.starts_with(from)).collect();
        for old_name in moved {
            let mut new_name = to.to_owned();
            new_name.extend(old_name.strip_prefix(from).into_iter().flatten());
            if let Some(making) = self.seen.written.remove(&old_name) {
                self.seen.written.insert(new_name.clone(), making);
                self.take_write(process, &new_name);
            }
        }
        self.take_write(process, to);
    }

    fn take_link(&mut self, process: ProcessNumber, from: &Path, to: &Path) {
        let (from, to) = (&*self.name_of(from), &*self.name_of(to));
        if self.repository_around(to).is_some() {
            return;
        }
        self.take_input(process, from, Aspect::Content);

        let makers = self.making_of(from).map(|making| making.makers.clone());
        let linker = self.flow.process(process);
        let manager = linker.manager.clone().filter(|_| linker.is_manager());
        let making = self.take_write(process, to);
        if let Some(manager) = manager {
            let of = StoredPath::of(from);
            making.origin = Origin::SecondName { manager, of };
            making.makers = makers.unwrap_or_default();
        }
    }
}
