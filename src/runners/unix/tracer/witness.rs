//! Looks at a thread that has stopped at a call, and logs what that call does with files.
//!
//! A call that only reads is settled before it is made, which spares the thread a second stop.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use lazy_regex::regex_captures;
use rustix::process::{getegid, geteuid};

use super::calls::{Call, OpenFlags, PathArguments};
use super::journal::Journal;
use super::links::has_own_go_flags;
use super::paths::{Destination, LastLink, follow};
use super::ptrace::Thread;
use crate::model::{
    ChangeTime, Deed, FileUse, LocalAddress, Peer, PipeEnd, ProcessNumber, StoredPath,
    TraceObstacle, path_of, text_of_bytes,
};

/// One stopped thread, and the log for what it does.
pub struct Witness<'a> {
    pub thread: Thread,
    pub process: ProcessNumber,
    pub journal: &'a mut Journal,
}

/// What a call will have done if it succeeds.
pub enum Intent {
    Uses(PathBuf, Vec<FileUse>),
    Does(Deed),
    Connects(Peer, Option<LocalAddress>),
    /// The two descriptors will be at this address.
    MakesPipe(u64),
    /// It will run this file, which the tracer hears of by a stop of another kind.
    Executes(PathBuf, ChangeTime),
}

fn change_time(file: &Metadata) -> ChangeTime {
    ChangeTime::of(file.ctime(), file.ctime_nsec())
}

/// Whether a program would run with privileges that this user lacks.
fn is_privileged(path: &Path, program: &Metadata) -> bool {
    let is_other_user = program.mode() & libc::S_ISUID != 0 && program.uid() != geteuid().as_raw();
    let is_other_group = program.mode() & libc::S_ISGID != 0 && program.gid() != getegid().as_raw();
    let capabilities = rustix::fs::getxattr(path, "security.capability", &mut [0; 64]);
    is_other_user || is_other_group || (capabilities.is_ok() && !geteuid().is_root())
}

/// The number of a pipe or a socket, from the name that the kernel gives it.
fn pipe_number(name: &Path) -> Option<u64> {
    let (_, number) = regex_captures!(r"^(?:pipe|socket):\[([0-9]+)\]$", name.to_str()?)?;
    number.parse().ok()
}

impl Witness<'_> {
    fn note(&mut self, path: &Path, usage: FileUse) {
        self.journal.note_use(self.process, path, usage);
    }

    /// Where a path of the call leads. The links on the way decide that, so they count as looked at.
    fn destination(
        &mut self,
        place: PathArguments,
        arguments: &[u64],
        last_link: LastLink,
    ) -> io::Result<Destination> {
        let path = self.thread.named_path(place, arguments)?;
        Ok(self.destination_of(&path, last_link))
    }

    fn destination_of(&mut self, path: &Path, last_link: LastLink) -> Destination {
        let destination = follow(path, last_link);
        for link in &destination.links {
            self.note(link, FileUse::Looked);
        }
        destination
    }

    fn note_look(&mut self, destination: &Destination) {
        let usage = match destination.found {
            Some(_) => FileUse::Looked,
            None => FileUse::Missed,
        };
        self.note(&destination.path, usage);
    }

    /// Logs what is plain before a call is made, and gives what depends on its result.
    pub fn before(&mut self, call: Call, arguments: &[u64]) -> io::Result<Option<Intent>> {
        let mut name = |place| self.destination(place, arguments, LastLink::Meant);

        let intent = match call {
            Call::Open(place, flags) => return self.before_opening(place, flags, arguments),
            Call::Execute(place) => return self.before_executing(place, arguments),
            Call::Look { at, flags } => {
                let flags = flags.map_or(0, |argument| arguments[argument] as i32);
                let last_link = last_link_by(flags & libc::AT_SYMLINK_NOFOLLOW);
                let destination = self.destination(at, arguments, last_link)?;
                self.note_look(&destination);
                return Ok(None);
            }
            Call::LookAtLink(place) => {
                let path = self.thread.named_path(place, arguments)?;
                if self.journal.is_new_question(self.process, &path) {
                    let destination = self.destination_of(&path, LastLink::Meant);
                    self.note_look(&destination);
                }
                return Ok(None);
            }
            Call::List => {
                let folder = self.thread.open_file(arguments[0] as i32)?;
                self.note(&folder, FileUse::Listed);
                return Ok(None);
            }
            Call::Map(descriptor) => {
                let path = self.thread.open_file(arguments[descriptor] as i32)?;
                if let Ok(file) = path.metadata() {
                    self.note(&path, FileUse::Executed(change_time(&file)));
                }
                return Ok(None);
            }
            Call::Debug | Call::Clone => {
                self.journal
                    .note_obstacle(self.process, TraceObstacle::Debugger);
                return Ok(None);
            }
            Call::Make(place) => Intent::Uses(name(place)?.path, vec![FileUse::Wrote]),
            Call::Remove(place) => Intent::Uses(name(place)?.path, vec![FileUse::Removed]),
            Call::Truncate(place) => {
                let file = self.destination(place, arguments, LastLink::Followed)?;
                Intent::Uses(file.path, vec![FileUse::Kept, FileUse::Wrote])
            }
            Call::Move(from, to) => Intent::Does(Deed::Moved {
                from: StoredPath::of(name(from)?.path),
                to: StoredPath::of(name(to)?.path),
            }),
            Call::Link(from, to) => Intent::Does(Deed::Linked {
                from: StoredPath::of(name(from)?.path),
                to: StoredPath::of(name(to)?.path),
            }),
            Call::MakePipe(argument) => Intent::MakesPipe(arguments[argument]),
            Call::Connect => {
                let (peer, address) = self.thread.peer_of(arguments)?;
                Intent::Connects(peer, address)
            }
        };
        Ok(Some(intent))
    }

    fn open_flags(&self, flags: OpenFlags, arguments: &[u64]) -> io::Result<i32> {
        match flags {
            OpenFlags::In(argument) => Ok(arguments[argument] as i32),
            OpenFlags::Always(flags) => Ok(flags),
            OpenFlags::Behind(argument) => {
                let mut flags = [0; 8];
                self.thread.read(arguments[argument], &mut flags)?;
                Ok(u64::from_ne_bytes(flags) as i32)
            }
        }
    }

    fn before_opening(
        &mut self,
        place: PathArguments,
        flags: OpenFlags,
        arguments: &[u64],
    ) -> io::Result<Option<Intent>> {
        let flags = self.open_flags(flags, arguments)?;
        let has = |flag: i32| flags & flag != 0;
        let last_link = last_link_by(flags & libc::O_NOFOLLOW);
        let destination = self.destination(place, arguments, last_link)?;

        let file = match &destination.found {
            None if has(libc::O_CREAT) => {
                return Ok(Some(Intent::Uses(destination.path, vec![FileUse::Wrote])));
            }
            Some(file) if file.is_file() && !has(libc::O_PATH | libc::O_DIRECTORY) => file,
            _ => {
                self.note_look(&destination);
                return Ok(None);
            }
        };
        let read = FileUse::Read(change_time(file));
        if !has(libc::O_WRONLY | libc::O_RDWR | libc::O_TRUNC) {
            self.note(&destination.path, read);
            return Ok(None);
        }

        let uses = if has(libc::O_TRUNC) || file.len() == 0 {
            vec![FileUse::Wrote]
        } else if has(libc::O_RDWR) {
            vec![read, FileUse::Kept, FileUse::Wrote]
        } else {
            vec![FileUse::Kept, FileUse::Wrote]
        };
        Ok(Some(Intent::Uses(destination.path, uses)))
    }

    fn before_executing(
        &mut self,
        place: PathArguments,
        arguments: &[u64],
    ) -> io::Result<Option<Intent>> {
        let destination = self.destination(place, arguments, LastLink::Followed)?;
        let Some(program) = &destination.found else {
            self.note_look(&destination);
            return Ok(None);
        };
        if program.is_file() && is_privileged(&destination.path, program) {
            self.journal
                .note_obstacle(self.process, TraceObstacle::Setuid);
        }
        let changed = change_time(program);
        Ok(Some(Intent::Executes(destination.path, changed)))
    }

    /// Logs what a call has done that has ended with this result.
    pub fn after(&mut self, intent: Intent, result: i64) -> io::Result<()> {
        // A connection that is under way may yet succeed.
        let is_under_way = result == -i64::from(libc::EINPROGRESS);
        if result < 0 && !is_under_way {
            return Ok(());
        }
        match intent {
            Intent::Uses(path, uses) => {
                for usage in uses {
                    self.note(&path, usage);
                }
            }
            Intent::Does(deed) => self.journal.note(self.process, deed),
            Intent::Connects(peer, address) => {
                self.journal.note(self.process, Deed::Connected(peer));
                if let Some(address) = address {
                    self.journal.note(self.process, Deed::Reached(address));
                }
            }
            Intent::MakesPipe(address) => self.note_pipe_at(address)?,
            Intent::Executes(path, changed) => {
                self.note_new_program()?;
                self.note(&path, FileUse::Executed(changed));
                self.note_mapped_programs()?;
            }
        }
        Ok(())
    }

    fn note_pipe_at(&mut self, address: u64) -> io::Result<()> {
        for offset in [0, size_of::<i32>() as u64] {
            let mut descriptor = [0; size_of::<i32>()];
            self.thread.read(address + offset, &mut descriptor)?;
            let name = self.thread.open_file(i32::from_ne_bytes(descriptor))?;

            // The ends of a pipe share a number, and those of a pair of sockets do not.
            let is_second_end = offset > 0 && name.as_os_str().as_encoded_bytes()[0] == b'p';
            if let Some(pipe) = pipe_number(&name)
                && !is_second_end
            {
                self.journal.note(self.process, Deed::MadePipe(pipe));
            }
        }
        Ok(())
    }

    /// Logs the words of a new program, and the pipes and the open files that it takes over.
    fn note_new_program(&mut self) -> io::Result<()> {
        let line = text_of_bytes(&fs::read(self.thread.entry("cmdline"))?);
        let words = Vec::from_iter(line.split_terminator('\0').map(str::to_owned));
        if let Some(links) = &mut self.journal.links {
            links.note_program(self.process, self.thread, &words);
        }
        if has_own_go_flags(self.thread, &words) {
            self.journal.note(self.process, Deed::HasOwnGoFlags);
        }

        let mut pipes = Vec::new();
        let mut files = Vec::new();
        for entry in fs::read_dir(self.thread.entry("fd"))? {
            let link = entry?.path();
            let name = fs::read_link(&link)?;
            // The permissions of the link tell how the file was opened.
            let mode = link.symlink_metadata()?.mode();
            let can_read = mode & libc::S_IRUSR != 0;
            let can_write = mode & libc::S_IWUSR != 0;

            if let Some(pipe) = pipe_number(&name) {
                pipes.push(PipeEnd {
                    pipe,
                    can_read,
                    can_write,
                });
            } else if let Ok(file) = link.metadata()
                && file.is_file()
                && file.nlink() > 0
            {
                let read = FileUse::Read(change_time(&file));
                files.push((name, if can_write { FileUse::Wrote } else { read }));
            }
        }

        self.journal
            .note(self.process, Deed::Became { words, pipes });
        for (path, usage) in files {
            self.note(&path, usage);
        }
        Ok(())
    }

    /// Logs the files that the kernel has mapped by itself: a script's interpreter, and the loader.
    fn note_mapped_programs(&mut self) -> io::Result<()> {
        let maps = text_of_bytes(&fs::read(self.thread.entry("maps"))?);
        let mut names: Vec<&str> = maps
            .lines()
            .filter_map(|line| Some(&line[line.find('/')?..]))
            .collect();
        names.dedup();

        for name in names {
            let path = path_of(name);
            if let Ok(file) = path.metadata() {
                self.note(&path, FileUse::Executed(change_time(&file)));
            }
        }
        Ok(())
    }
}

fn last_link_by(flag_not_to_follow: i32) -> LastLink {
    if flag_not_to_follow == 0 {
        LastLink::Followed
    } else {
        LastLink::Meant
    }
}
