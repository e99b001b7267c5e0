//! Watches a command's linkers, and keeps in its home what it takes to repeat each link.
//!
//! An input is saved only when the command is about to remove or change it. The tracer answers one
//! stop at a time, so nothing can happen to a file between a linker's end and its note.
//!
//! No failure here may fail the command. Its program then has no link, or lacks an input.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::link_line::{Linking, is_linker, program_name, variables_of};
use super::ptrace::Thread;
use crate::model::{Deed, FileUse, ProcessNumber, text_of};
use crate::runners::link_note::{KeptLink, LINKS, LinkedFile, NOTE, digest_of_program};

/// The links of one traced command.
pub struct LinkWatcher {
    home: PathBuf,
    linkings: HashMap<ProcessNumber, Linking>,
    /// For each process that is a linker or was started by one, that linker.
    linkers: HashMap<ProcessNumber, ProcessNumber>,
    /// The inputs that are still in their places, each for all the links that need it.
    needed: BTreeMap<PathBuf, Vec<Need>>,
}

/// An input as one link needs it, and where that link looks for it once it has gone.
struct Need {
    file: LinkedFile,
    place: PathBuf,
}

/// Whether a thread has become `go`, under other `GOFLAGS` than the whole command was given.
pub fn has_own_go_flags(thread: Thread, words: &[String]) -> bool {
    const NAME: &str = "GOFLAGS";
    if program_name(words) != "go" {
        return false;
    }
    let own = variables_of(thread)
        .into_iter()
        .find(|(name, _)| name == NAME);
    own.map(|(_, flags)| flags) != std::env::var_os(NAME).map(text_of)
}

impl Need {
    /// A file that is about to lose its name only needs another.
    fn save(&self, original: &Path, is_removed: bool) -> io::Result<()> {
        if !self.file.is_at(original) || self.place.exists() {
            return Ok(());
        }
        fs::create_dir_all(self.place.parent().unwrap_or(&self.place))?;
        if is_removed && fs::hard_link(original, &self.place).is_ok() {
            return Ok(());
        }
        fs::copy(original, &self.place)?;
        File::open(&self.place)?.set_modified(original.metadata()?.modified()?)
    }
}

impl LinkWatcher {
    /// It also guards the inputs of the links that earlier commands have left in this home.
    pub fn of(home: PathBuf) -> Self {
        let earlier = KeptLink::all_in(&home);
        let mut watcher = Self {
            home,
            linkings: HashMap::new(),
            linkers: HashMap::new(),
            needed: BTreeMap::new(),
        };
        for link in &earlier {
            watcher.guard_inputs(link);
        }
        watcher
    }

    fn guard_inputs(&mut self, link: &KeptLink) {
        for (number, file) in link.note.inputs.iter().enumerate() {
            let needs = self.needed.entry(link.path_now(&file.path)).or_default();
            needs.push(Need {
                file: file.clone(),
                place: link.place_to_save(number),
            });
        }
    }

    fn linking_of(&mut self, process: ProcessNumber) -> Option<&mut Linking> {
        self.linkings.get_mut(self.linkers.get(&process)?)
    }

    /// Of linkers that run each other, the outermost counts.
    pub fn note_program(&mut self, process: ProcessNumber, thread: Thread, words: &[String]) {
        if !is_linker(words) {
            self.linkings.remove(&process);
            return;
        }
        if let Some(outer) = self.linking_of(process) {
            outer.has_run_linker = true;
            return;
        }
        if let Some(linking) = Linking::begin(thread, words) {
            self.linkings.insert(process, linking);
            self.linkers.insert(process, process);
        }
    }

    pub fn note(&mut self, process: ProcessNumber, deed: &Deed) {
        if let Deed::Exited(_) | Deed::Signalled(_) = deed {
            self.linkers.remove(&process);
            if let Some(linking) = self.linkings.remove(&process)
                && *deed == Deed::Exited(0)
            {
                self.keep(linking);
            }
            return;
        }

        let Some(linking) = self.linking_of(process) else {
            return;
        };
        match deed {
            Deed::Started(child) => {
                self.linkers.insert(*child, self.linkers[&process]);
            }
            Deed::Used {
                path,
                usage: FileUse::Read(_),
            } => {
                linking.read.insert(path.to_path_buf());
            }
            Deed::Used {
                path,
                usage: FileUse::Wrote,
            }
            | Deed::Moved { to: path, .. } => {
                linking.written.insert(path.to_path_buf());
            }
            _ => {}
        }
    }

    fn keep(&mut self, linking: Linking) -> Option<()> {
        let note = linking.into_note(&self.home)?;
        let digest = digest_of_program(&fs::read(&note.output.path).ok()?, &self.home)?;
        let earlier = KeptLink::of(&self.home, &digest);
        if earlier.is_some_and(|link| link.input_places().is_some()) {
            return Some(());
        }

        let folder = self.home.join(LINKS).join(digest);
        if fs::remove_dir_all(&folder).is_ok() {
            for needs in self.needed.values_mut() {
                needs.retain(|need| !need.place.starts_with(&folder));
            }
        }
        fs::create_dir_all(&folder).ok()?;
        fs::write(folder.join(NOTE), postcard::to_stdvec(&note).ok()?).ok()?;

        let home = self.home.clone();
        self.guard_inputs(&KeptLink { home, folder, note });
        Some(())
    }

    /// Saves the file at this path if a link needs it, as a call is about to use it in these ways.
    pub fn before_use(&mut self, path: &Path, uses: &[FileUse]) {
        for need in self.needed.remove(path).unwrap_or_default() {
            let _ = need.save(path, uses == [FileUse::Removed]);
        }
    }

    /// Saves what links need of the files and folders that a call is about to move or replace.
    pub fn before_move(&mut self, paths: [&Path; 2]) {
        for path in paths {
            let later = self.needed.range(path.to_owned()..).map(|(file, _)| file);
            let inside = later.take_while(|file| file.starts_with(path));
            for file in Vec::from_iter(inside.cloned()) {
                self.before_use(&file, &[FileUse::Wrote]);
            }
        }
    }
}
