//! Keeps each command's descendants apart, whatever they do to their groups, sessions and environments.
//!
//! On Linux an orphan goes to its nearest ancestor that asked for orphans, and the launcher does. So after a timed run,
//! every child that it has is that command's. For that to hold, it must have no others: when a hook leaves a daemon,
//! or a service starts, the launcher forks. The new process serves on with no children. The old one stays behind as the
//! keeper of that daemon and of all that it starts, until they have ended or the run has.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, RawFd};
use std::path::{Path, PathBuf};

use rustix::process::{Signal, getpid};

use super::children;
use super::processes::{self, Process};
use super::spawn::Running;
use super::survivors::{self, Entry, Origin};
use crate::runners::log::{Log, Pump};
use crate::runners::protocol;

/// A service, and the pipe through which its keeper tells of its end.
pub struct Watched {
    pub service: Running,
    pub report: PipeWriter,
}

/// What a service prints, and the log into which its keeper copies that.
pub struct ServiceOutput {
    pub pipe: PipeReader,
    pub log: Log,
}

#[derive(Default)]
pub struct Keepers {
    keepers: Vec<(Origin, Process)>,
    record: Option<PathBuf>,
}

fn this_process() -> io::Result<Process> {
    processes::find(getpid().as_raw_nonzero().get())
        .ok_or_else(|| io::Error::other("/proc does not show this process"))
}

fn adopt_orphans() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid()))?;
    Ok(())
}

impl Keepers {
    /// The first keeper takes the orphans of a launcher that is killed.
    ///
    /// The child of a fork also starts without the pages that loading the binary touched. That lowers the floor under
    /// every command's peak memory.
    pub fn begin() -> io::Result<Self> {
        adopt_orphans()?;
        let mut keepers = Self::default();
        keepers.hand_over(Origin::Command, None)?;
        Ok(keepers)
    }

    /// Notes the keepers so far, and all later ones, in a file from which another process can find them.
    pub fn record_in(&mut self, record: &Path) -> io::Result<()> {
        self.record = Some(record.to_owned());
        self.keepers
            .iter()
            .try_for_each(|(origin, keeper)| self.note(Entry::keeper(*origin, keeper)))
    }

    pub fn of_service(&self, slot: usize) -> Option<Process> {
        self.keepers
            .iter()
            .rfind(|(origin, _)| *origin == Origin::Service(slot))
            .map(|(_, keeper)| keeper.clone())
    }

    fn note(&self, entry: Entry) -> io::Result<()> {
        self.record
            .as_ref()
            .map_or(Ok(()), |record| survivors::note(record, &entry))
    }

    /// Notes processes that will have no keeper.
    pub fn note_unkept(&self, origin: Origin, processes: &[Process]) -> io::Result<()> {
        processes
            .iter()
            .try_for_each(|process| self.note(Entry::process(origin, process)))
    }

    /// Returns in a new process, which has no children. The calling one stays with those that it has.
    pub fn hand_over(
        &mut self,
        origin: Origin,
        service: Option<(Watched, ServiceOutput)>,
    ) -> io::Result<()> {
        let keeper = this_process()?;
        self.note(Entry::keeper(origin, &keeper))?;
        // SAFETY: the launcher has one thread, so the child of the fork may go on as it likes.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                self.keepers
                    .retain(|(_, old)| processes::find(old.identity.pid).is_some());
                self.keepers.push((origin, keeper));
                adopt_orphans()
            }
            _ => self.keep(origin, &keeper, service),
        }
    }

    fn keep(
        &self,
        origin: Origin,
        keeper: &Process,
        service: Option<(Watched, ServiceOutput)>,
    ) -> ! {
        let needed = service.iter().flat_map(|(watched, output)| {
            [
                watched.report.as_raw_fd(),
                output.pipe.as_raw_fd(),
                output.log.descriptor(),
            ]
        });
        let_go_of_all_but(&Vec::from_iter(needed));
        let (mut watched, output) = service.unzip();
        // A keeper never forks, so it may have a thread. Without one the pipe closes, and the service's end tells of it.
        let pump = output.and_then(|ServiceOutput { pipe, log }| log.pump(pipe).ok());
        let mut noted = std::collections::HashSet::new();
        loop {
            if origin != Origin::Command {
                let kept = Vec::from_iter(
                    processes::list()
                        .into_iter()
                        .filter(|child| child.is_kept_by(keeper)),
                );
                if kept.is_empty() && watched.is_none() {
                    break;
                }
                // For the day that the keeper is killed too. A full disk costs only that.
                let new = Vec::from_iter(
                    kept.into_iter()
                        .filter(|child| noted.insert(child.identity)),
                );
                let _ = self.note_unkept(origin, &new);
            }
            let Ok(Some((pid, end, _))) = children::collect_next() else {
                break;
            };
            if let Some(Watched {
                service,
                mut report,
            }) = watched.take_if(|watched| watched.service.pid() == pid)
            {
                pump.iter().for_each(Pump::catch_up);
                // A launcher that has gone has no use for it.
                let _ = protocol::send(&mut report, &service.finish(end));
            }
        }
        // Where orphans go to the system, a daemon is nobody's child, and would die of writing to a closed pipe.
        pump.into_iter().for_each(Pump::finish);
        // SAFETY: it ends the process at once, and runs none of the launcher's clean-up.
        unsafe { libc::_exit(0) }
    }
}

/// What a keeper has that is still running goes to the system, like any other daemon.
impl Drop for Keepers {
    fn drop(&mut self) {
        self.keepers
            .iter()
            .for_each(|(_, keeper)| keeper.signal(Signal::KILL));
    }
}

/// A keeper must hold neither the engine's pipes nor the run's locks, whose closing others wait for.
///
/// Each descriptor is pointed at `/dev/null` and not closed, so that whatever owns it still owns one.
fn let_go_of_all_but(kept: &[RawFd]) {
    let Ok(null) = std::fs::File::open("/dev/null") else {
        return;
    };
    let folder = if cfg!(target_os = "linux") {
        "/proc/self/fd"
    } else {
        "/dev/fd"
    };
    let names = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let open =
        Vec::from_iter(names.filter_map(|entry| entry.file_name().to_str()?.parse::<i32>().ok()));
    for descriptor in open
        .into_iter()
        .filter(|descriptor| !kept.contains(descriptor))
    {
        // SAFETY: it changes only what the descriptor leads to, and a keeper uses none of them again.
        unsafe { libc::dup2(null.as_raw_fd(), descriptor) };
    }
}
