//! Charges the time in which a whole command stands still to the call that it waits for.
//!
//! A thread that waits while another works costs no time. So only those spans count in which every thread is within a
//! call, and each goes to the call whose end sets the command going again.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use indexmap::IndexMap;

use crate::model::{Wait, WaitObject};
use crate::runners::unix::tracer::ptrace::Thread;

/// The calls of one kind keep apart at most so many files: those that took the longest.
const MOST_FILES: usize = 10;

/// A kind of call, and what it is made on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub name: &'static str,
    pub object: WaitObject,
}

/// The threads of a command, and what they have waited for so far. Times count from any one moment.
#[derive(Default)]
pub struct Standstills {
    /// The call of each thread that is within one.
    threads: HashMap<Thread, Option<Call>>,
    /// The first threads of processes.
    leaders: HashSet<Thread>,
    /// Since when every thread is within a call.
    still_since: Option<Duration>,
    waits: IndexMap<Call, Wait>,
}

impl Call {
    fn is_on_file(&self) -> bool {
        matches!(self.object, WaitObject::File(_))
    }

    /// A named pipe is opened like a file, and may have a thread wait for ever.
    fn waits_for_storage(&self) -> bool {
        self.is_on_file() && (self.name.contains("sync") || self.name.contains("write"))
    }
}

impl Standstills {
    /// The thread is there, and within no call that may wait.
    pub fn works(&mut self, thread: Thread) {
        self.threads.insert(thread, None);
        self.still_since = None;
    }

    pub fn leads(&mut self, thread: Thread) {
        self.leaders.insert(thread);
    }

    pub fn knows(&self, thread: Thread) -> bool {
        self.threads.contains_key(&thread)
    }

    pub fn is_within_call(&self, thread: Thread) -> bool {
        self.threads.get(&thread).is_some_and(Option::is_some)
    }

    pub fn enters(&mut self, thread: Thread, call: Call, now: Duration) {
        self.wait_in(&call).count += 1;
        self.threads.insert(thread, Some(call));
        self.look_for_standstill(now);
    }

    /// `busy` is the part of the call in which the thread ran or was queued.
    pub fn leaves(&mut self, thread: Thread, now: Duration, busy: Duration) {
        let still_since = self.still_since.take();
        let Some(Some(own)) = self.threads.insert(thread, None) else {
            return;
        };
        let Some(since) = still_since else {
            return;
        };

        let awaited = self.awaited_instead(thread, &own).cloned().unwrap_or(own);
        self.wait_in(&awaited).seconds += now.saturating_sub(since + busy).as_secs_f64();
    }

    /// A timer that ticks is not what is waited for while the disk works, or while a first thread has a wait of its own.
    fn awaited_instead(&self, thread: Thread, own: &Call) -> Option<&Call> {
        if own.is_on_file() {
            return None;
        }
        let for_storage = self
            .threads
            .values()
            .flatten()
            .find(|call| call.waits_for_storage());
        let of_leaders = self
            .leaders
            .iter()
            .filter_map(|leader| self.threads.get(leader)?.as_ref());
        let mut of_leaders = of_leaders
            .filter(|_| own.object == WaitObject::Nothing && !self.leaders.contains(&thread));
        for_storage
            .or_else(|| of_leaders.find(|call| call.is_on_file() || call.name.ends_with("sleep")))
    }

    pub fn ends(&mut self, thread: Thread, now: Duration) {
        self.threads.remove(&thread);
        self.look_for_standstill(now);
    }

    fn look_for_standstill(&mut self, now: Duration) {
        if self.threads.values().all(Option::is_some) {
            self.still_since.get_or_insert(now);
        }
    }

    fn wait_in(&mut self, call: &Call) -> &mut Wait {
        self.waits.entry(call.clone()).or_insert_with(|| Wait {
            call: call.name.to_owned(),
            object: call.object.clone(),
            ..Wait::default()
        })
    }

    /// The longest come first.
    pub fn into_waits(mut self) -> Vec<Wait> {
        let mut all = std::mem::take(&mut self.waits);
        all.sort_by(|_, left, _, right| right.seconds.total_cmp(&left.seconds));

        let mut files_of_calls: HashMap<&str, usize> = HashMap::new();
        for (mut call, wait) in all {
            let files = files_of_calls.entry(call.name).or_default();
            *files += usize::from(call.is_on_file());
            if call.is_on_file() && *files > MOST_FILES {
                call.object = WaitObject::Files;
            }
            let kept = self.wait_in(&call);
            kept.count += wait.count;
            kept.seconds += wait.seconds;
        }
        self.waits.into_values().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: Thread = Thread(1);
    const SECOND: Thread = Thread(2);

    fn at(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    fn call(name: &'static str) -> Call {
        Call {
            name,
            object: WaitObject::Nothing,
        }
    }

    fn on_file(name: &'static str, file: &str) -> Call {
        Call {
            name,
            object: WaitObject::File(file.to_owned()),
        }
    }

    fn seconds_in(standstills: Standstills) -> Vec<(String, f64)> {
        let waits = standstills.into_waits().into_iter();
        waits.map(|wait| (wait.call, wait.seconds)).collect()
    }

    #[test]
    fn a_parent_is_charged_neither_for_the_work_nor_for_the_sleep_of_its_child() {
        let mut standstills = Standstills::default();
        standstills.works(SECOND);
        standstills.enters(FIRST, call("wait4"), at(0));
        standstills.enters(SECOND, call("nanosleep"), at(10));
        standstills.leaves(SECOND, at(15), at(1));
        standstills.ends(SECOND, at(20));
        standstills.leaves(FIRST, at(21), at(1));
        assert_eq!(
            seconds_in(standstills),
            [("nanosleep".into(), 4.0), ("wait4".into(), 0.0)]
        );
    }

    #[test]
    fn a_timer_takes_no_time_from_a_write_to_the_disk() {
        let mut standstills = Standstills::default();
        standstills.enters(SECOND, call("futex"), at(0));
        standstills.works(FIRST);
        standstills.enters(FIRST, on_file("fsync", "data.db"), at(1));
        standstills.leaves(SECOND, at(5), at(0));
        standstills.enters(SECOND, call("futex"), at(5));
        standstills.leaves(FIRST, at(7), at(0));
        assert_eq!(
            seconds_in(standstills),
            [("fsync".into(), 6.0), ("futex".into(), 0.0)]
        );
    }

    #[test]
    fn a_heartbeat_takes_no_time_from_the_sleep_of_the_first_thread() {
        let mut standstills = Standstills::default();
        standstills.leads(FIRST);
        standstills.enters(FIRST, call("nanosleep"), at(0));
        standstills.enters(SECOND, call("poll"), at(0));
        standstills.leaves(SECOND, at(5), at(0));
        assert_eq!(
            seconds_in(standstills),
            [("nanosleep".into(), 5.0), ("poll".into(), 0.0)]
        );
    }

    #[test]
    fn many_files_are_counted_together() {
        let mut standstills = Standstills::default();
        for number in 0..200 {
            standstills.enters(FIRST, on_file("fsync", &number.to_string()), at(number));
            standstills.leaves(FIRST, at(number + 1), at(0));
        }
        let waits = standstills.into_waits();
        let rest = &waits[MOST_FILES];
        assert_eq!(
            (&rest.object, rest.count, rest.seconds),
            (&WaitObject::Files, 190, 190.0)
        );
    }
}
