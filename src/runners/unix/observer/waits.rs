//! Stops a command and its service at every system call, to see what they wait for.

use std::collections::HashMap;
use std::io::{self, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use super::blocking_calls::call_of;
use super::standstills::Standstills;
use crate::model::WaitObject;
use crate::runners::observation::Observation;
use crate::runners::unix::gauges::ThreadTimes;
use crate::runners::unix::processes::numbered_entries;
use crate::runners::unix::tracer::ptrace::{Stop, Thread, next_stop};
use crate::runners::unix::tracer::{fork, give_up};

/// All that is kept from one stop to the next.
struct Follower {
    began: Instant,
    standstills: Standstills,
    /// What the scheduler had counted for each thread as its call began.
    entries: HashMap<Thread, ThreadTimes>,
    /// The same of the tracer, at the latest call of any thread. It learns of a call's end only when it has its own turn.
    own_times: ThreadTimes,
}

/// Runs the command to its end. All that is still traced then goes on by itself once this process ends.
pub fn follow(
    mut command: Command,
    service: &[i32],
    observation: &mut Observation,
) -> io::Result<ExitStatus> {
    let (mut gate, opener) = io::pipe()?;
    let Some(child) = fork()? else {
        drop(opener);
        let _ = gate.read_to_end(&mut Vec::new());
        give_up(&command.exec());
    };

    let mut follower = Follower {
        began: Instant::now(),
        standstills: Standstills::default(),
        entries: HashMap::new(),
        own_times: times_of_tracer(),
    };
    let is_traced = child.attach_loosely().is_ok();
    follower.standstills.works(child);
    for pid in service {
        follower.standstills.leads(Thread(*pid));
        for thread in numbered_entries(&format!("/proc/{pid}/task")).map(Thread) {
            match thread.attach_loosely() {
                Ok(()) => follower.standstills.works(thread),
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    observation.has_untraced_service = true;
                }
                // It has ended meanwhile.
                Err(_) => {}
            }
        }
    }
    drop(opener);

    let status = follower.until_end_of(child)?;
    let mut waits = follower.standstills.into_waits();
    if observation.has_untraced_service {
        // The command may have waited while its service worked, which the profile shows already.
        waits.retain(|wait| {
            let is_on_file = matches!(wait.object, WaitObject::File(_) | WaitObject::Files);
            is_on_file || wait.call.ends_with("sleep")
        });
    }
    observation.waits = is_traced.then_some(waits);
    Ok(status)
}

fn times_of(thread: Thread) -> ThreadTimes {
    ThreadTimes::read(&thread.entry("schedstat")).unwrap_or_default()
}

fn times_of_tracer() -> ThreadTimes {
    ThreadTimes::read(Path::new("/proc/thread-self/schedstat")).unwrap_or_default()
}

impl Follower {
    fn until_end_of(&mut self, command: Thread) -> io::Result<ExitStatus> {
        while let Some((thread, stop)) = next_stop() {
            let mut signal = 0;
            match stop {
                Stop::Ended { wait_status } if thread == command => {
                    return Ok(ExitStatus::from_raw(wait_status));
                }
                Stop::Ended { .. } => {
                    self.standstills.ends(thread, self.began.elapsed());
                    continue;
                }
                Stop::Suspended => {
                    thread.stay_suspended();
                    continue;
                }
                Stop::AfterCall => self.note_call(thread),
                Stop::Signal(number) => signal = number,
                Stop::Replaced => self.note_new_program(thread),
                Stop::Woken if !self.standstills.knows(thread) => self.standstills.works(thread),
                Stop::Woken | Stop::Cloned | Stop::BeforeCall | Stop::Ending => {}
            }
            thread.go_to_next_call(signal);
        }
        Err(io::Error::last_os_error())
    }

    /// A thread that becomes another program takes the id of its process, and its own is not heard of again.
    fn note_new_program(&mut self, thread: Thread) {
        if let Ok(former) = thread.other_thread() {
            self.standstills.ends(former, self.began.elapsed());
        }
        self.standstills.leads(thread);
        self.standstills.works(thread);
    }

    fn note_call(&mut self, thread: Thread) {
        let now = self.began.elapsed();
        let Ok(state) = thread.call_state() else {
            return;
        };
        if !state.is_before_call() {
            if self.standstills.is_within_call(thread) {
                let busy = self.busy_part_of_call(thread);
                self.standstills.leaves(thread, now, busy);
            }
            return;
        }

        let Some(call) = call_of(thread, &state) else {
            return;
        };
        self.own_times = times_of_tracer();
        self.entries.insert(thread, times_of(thread));
        self.standstills.enters(thread, call, self.began.elapsed());
    }

    /// For how long the call that has just ended was not asleep.
    fn busy_part_of_call(&mut self, thread: Thread) -> Duration {
        const ALL_OF_IT: Duration = Duration::from_secs(u32::MAX as u64);

        let Some(before) = self.entries.remove(&thread) else {
            return ALL_OF_IT;
        };
        let after = times_of(thread);
        // It takes one turn on a CPU to make any call, and a second to come back from a sleep.
        if after.turns < before.turns + 2 {
            return ALL_OF_IT;
        }
        let of_thread =
            (after.running + after.queued).saturating_sub(before.running + before.queued);
        let of_tracer = times_of_tracer()
            .queued
            .saturating_sub(self.own_times.queued);
        of_thread + of_tracer
    }
}
