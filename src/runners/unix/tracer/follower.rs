//! The tracer's loop: it keeps track of a command's processes and threads, and answers each stop.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::calls;
use super::filter::OWN_PROCESSOR;
use super::journal::Journal;
use super::listener::{Listener, Question, keep_call_whole};
use super::ptrace::{Stop, Thread, next_stop};
use super::witness::{Intent, Witness};
use crate::model::{Deed, ProcessNumber, TraceObstacle};

const COMMAND: ProcessNumber = ProcessNumber(0);

/// All that the tracer knows of a command's living threads.
pub struct Follower {
    command: Thread,
    journal: Journal,
    threads: HashMap<Thread, Followed>,
    /// The threads that have stopped before the stop of their maker told of them.
    early_threads: HashSet<Thread>,
    processes_so_far: u32,
    has_seen_a_call: bool,
}

/// One traced thread.
struct Followed {
    process: ProcessNumber,
    /// Its end is that of its process.
    is_first: bool,
    /// What the call that it is making will have done.
    intent: Option<Intent>,
}

/// The first thread of a thread's own process, and that of its parent.
fn relatives_of(thread: Thread) -> Option<[Thread; 2]> {
    let status = fs::read(thread.entry("status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let named = |key: &str| {
        let value = status.lines().find_map(|line| line.strip_prefix(key))?;
        Some(Thread(value.trim().parse().ok()?))
    };
    Some([named("Tgid:")?, named("PPid:")?])
}

/// A follower that hears of calls in two ways at once: by stops, and through a listener.
pub struct SharedFollower(Mutex<Follower>);

impl SharedFollower {
    pub fn of(command: Thread, journal: Journal) -> Self {
        Self(Mutex::new(Follower::of(command, journal)))
    }

    fn lock(&self) -> MutexGuard<'_, Follower> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_processes(&self) -> bool {
        !self.lock().threads.is_empty()
    }

    /// Answers stops until the command ends, and gives its status. Called again, it goes on until all
    /// that the command has left has ended.
    pub fn until_command_ends(&self) -> Option<i32> {
        loop {
            let (thread, stop) = next_stop()?;
            if let Some(wait_status) = self.lock().take_stop(thread, stop) {
                return Some(wait_status);
            }
        }
    }

    /// Answers the listener's calls for as long as any can come.
    pub fn listen_to(&self, listener: &Listener) {
        while let Some(question) = listener.next_question() {
            self.lock().take_question(&question);
            listener.let_pass(&question);
        }
    }
}

impl Follower {
    fn of(command: Thread, journal: Journal) -> Self {
        let first = Followed {
            process: COMMAND,
            is_first: true,
            intent: None,
        };
        Self {
            command,
            journal,
            threads: HashMap::from([(command, first)]),
            early_threads: HashSet::new(),
            processes_so_far: 1,
            has_seen_a_call: false,
        }
    }

    /// Gives the command's status if this is its end.
    fn take_stop(&mut self, thread: Thread, stop: Stop) -> Option<i32> {
        let end = match stop {
            Stop::Ended { wait_status } if thread == self.command => Some(wait_status),
            _ => None,
        };
        if end.is_some() && !self.has_seen_a_call {
            self.journal.note_obstacle(COMMAND, TraceObstacle::Refused);
        }

        self.answer(thread, stop);
        self.journal.flush();
        if end.is_some() {
            // Its pid may now be given to another process.
            self.command = Thread(0);
        }
        end
    }

    fn take_question(&mut self, question: &Question) {
        let thread = question.thread;
        if let Some(call) = calls::with_number(question.number)
            && let Err(error) = self.witness(thread).before(call, &question.arguments)
        {
            self.note_failure(thread, &error);
        }
        self.journal.flush();
    }

    fn answer(&mut self, thread: Thread, stop: Stop) {
        if !self.threads.contains_key(&thread) && !matches!(stop, Stop::Ended { .. }) {
            self.early_threads.insert(thread);
            self.take_in(thread, None);
        }

        match stop {
            Stop::Ended { wait_status } => self.note_end(thread, wait_status),
            Stop::Suspended => thread.stay_suspended(),
            Stop::Signal(signal) => {
                if signal == libc::SIGPIPE {
                    self.journal.note(self.process_of(thread), Deed::LostReader);
                }
                // This fails only for a thread that has been killed.
                let _ = keep_call_whole(thread);
                thread.deliver(signal);
            }
            Stop::Woken => thread.go_on(),
            Stop::Ending => {
                if let Some(transfer) = thread.transfer() {
                    self.journal
                        .note(self.process_of(thread), Deed::Transferred(transfer));
                }
                thread.go_on();
            }
            Stop::Cloned => {
                if let Ok(made) = thread.other_thread()
                    && !self.early_threads.remove(&made)
                {
                    self.take_in(made, Some(thread));
                }
                thread.go_on();
            }
            Stop::BeforeCall => self.begin_call(thread),
            Stop::AfterCall => {
                if let Ok(state) = thread.call_state() {
                    self.end_call(thread, state.number_or_result);
                }
                thread.go_on();
            }
            Stop::Replaced => {
                self.take_over_call(thread);
                self.end_call(thread, 0);
                self.journal.note(self.process_of(thread), thread.streams());
                thread.go_on();
            }
        }
    }

    fn process_of(&self, thread: Thread) -> ProcessNumber {
        let followed = self.threads.get(&thread);
        followed.map_or(COMMAND, |followed| followed.process)
    }

    fn take_in(&mut self, thread: Thread, maker: Option<Thread>) {
        let Some([first_thread, parent]) = relatives_of(thread) else {
            // It was killed before it could do anything.
            return;
        };
        let is_first = first_thread == thread;
        let mut process = self.process_of(first_thread);
        if is_first {
            process = ProcessNumber(self.processes_so_far);
            self.processes_so_far += 1;
            let parent = self.process_of(maker.unwrap_or(parent));
            self.journal.note(parent, Deed::Started(process));
        }

        let followed = Followed {
            process,
            is_first,
            intent: None,
        };
        self.threads.insert(thread, followed);
    }

    fn note_end(&mut self, thread: Thread, wait_status: i32) {
        let Some(followed) = self.threads.remove(&thread) else {
            return;
        };
        if !followed.is_first {
            return;
        }
        let status = ExitStatus::from_raw(wait_status);
        let deed = match status.signal() {
            Some(signal) => Deed::Signalled(signal),
            None => Deed::Exited(status.code().unwrap_or_default()),
        };
        self.journal.note(followed.process, deed);
    }

    fn witness(&mut self, thread: Thread) -> Witness<'_> {
        Witness {
            thread,
            process: self.process_of(thread),
            journal: &mut self.journal,
        }
    }

    fn begin_call(&mut self, thread: Thread) {
        let intent = self.read_call(thread).unwrap_or_else(|error| {
            self.note_failure(thread, &error);
            None
        });
        match (&mut self.journal.links, &intent) {
            (Some(links), Some(Intent::Uses(path, uses))) => links.before_use(path, uses),
            (Some(links), Some(Intent::Does(Deed::Moved { from, to }))) => {
                links.before_move([from, to])
            }
            _ => {}
        }
        let needs_result =
            matches!(&intent, Some(intent) if !matches!(intent, Intent::Executes(..)));
        if let Some(followed) = self.threads.get_mut(&thread) {
            followed.intent = intent;
        }

        if needs_result {
            thread.finish_call();
        } else {
            thread.go_on();
        }
    }

    fn read_call(&mut self, thread: Thread) -> io::Result<Option<Intent>> {
        let state = thread.call_state()?;
        self.has_seen_a_call = true;

        if state.processor != OWN_PROCESSOR {
            let process = self.process_of(thread);
            self.journal
                .note_obstacle(process, TraceObstacle::HiddenCalls);
            return Ok(None);
        }
        // The command may have a filter of its own, which stops it at other calls.
        let Some(call) = calls::with_number(state.number_or_result) else {
            return Ok(None);
        };
        self.witness(thread).before(call, &state.arguments)
    }

    /// A thread that becomes another program takes the id of its process's first thread.
    fn take_over_call(&mut self, thread: Thread) {
        if let Ok(former) = thread.other_thread()
            && former != thread
            && let Some(former) = self.threads.remove(&former)
            && let Some(followed) = self.threads.get_mut(&thread)
        {
            followed.intent = former.intent;
        }
    }

    fn end_call(&mut self, thread: Thread, result: i64) {
        let followed = self.threads.get_mut(&thread);
        if let Some(intent) = followed.and_then(|followed| followed.intent.take())
            && let Err(error) = self.witness(thread).after(intent, result)
        {
            self.note_failure(thread, &error);
        }
    }

    /// A process may forbid that it is looked into. Any other error means that the call fails too,
    /// or that the thread has been killed.
    fn note_failure(&mut self, thread: Thread, error: &io::Error) {
        let is_forbidden = error.kind() == io::ErrorKind::PermissionDenied;
        if is_forbidden || error.raw_os_error() == Some(libc::ENOSYS) {
            let process = self.process_of(thread);
            self.journal
                .note_obstacle(process, TraceObstacle::HiddenCalls);
        }
    }
}
