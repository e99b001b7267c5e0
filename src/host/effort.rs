//! Long work on files: spread over threads, with its progress told and a way to stop it.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use crate::model::{FileStep, Progress};

const REPORT_INTERVAL: Duration = Duration::from_millis(100);
/// More threads than this only queue for the same folders.
const MOST_THREADS: usize = 8;
const SHARES_PER_THREAD: usize = 4;
/// What an entry counts for beside its bytes, so that a bar moves evenly over small files and large
/// ones.
pub const ENTRY_COST: u64 = 16 << 10;

/// A function that is told the progress of some work now and then, and answers whether to go on.
pub type Observer<'a> = &'a mut dyn FnMut(Progress) -> bool;

/// The observer with its answer ignored, for an undo and its check, which are never cut short.
pub fn never_stopping(observer: Observer<'_>) -> impl FnMut(Progress) -> bool {
    |progress| {
        observer(progress);
        true
    }
}

/// How far a piece of work has come, as its threads and its observer share it.
#[derive(Default)]
pub struct Effort {
    /// The step that is under way, and the amount that it has to do.
    step: Mutex<(FileStep, u64)>,
    done: AtomicU64,
    is_stopped: AtomicBool,
}

impl Effort {
    /// Does the work on another thread, so that the observer is heard even while that one waits for
    /// a disk.
    pub fn observed<T: Send>(observer: Observer, work: impl FnOnce(&Self) -> T + Send) -> T {
        let effort = Self::default();
        let (working, finished) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let worker = scope.spawn(|| {
                let _ends_with_the_work = working;
                work(&effort)
            });
            while finished.recv_timeout(REPORT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if !observer(effort.progress()) {
                    effort.is_stopped.store(true, Ordering::Relaxed);
                }
            }
            result_of(worker)
        })
    }

    fn progress(&self) -> Progress {
        let (step, total) = *self.step.lock().unwrap_or_else(PoisonError::into_inner);
        let done = self.done.load(Ordering::Relaxed).min(total);
        let percent = (done as f64 * 100.0 / total.max(1) as f64) as u8;
        Progress { step, percent }
    }

    /// Starts a step that has this amount to do.
    pub fn begin(&self, step: FileStep, total: u64) {
        *self.step.lock().unwrap_or_else(PoisonError::into_inner) = (step, total);
        self.done.store(0, Ordering::Relaxed);
    }

    /// Counts an amount as done. It fails once the work is to stop.
    pub fn advance(&self, amount: u64) -> io::Result<()> {
        self.done.fetch_add(amount, Ordering::Relaxed);
        if self.is_stopped.load(Ordering::Relaxed) {
            return Err(io::Error::other("it was stopped"));
        }
        Ok(())
    }
}

/// Waits for a thread, and passes on its panic if it had one.
fn result_of<T>(worker: ScopedJoinHandle<T>) -> T {
    match worker.join() {
        Ok(result) => result,
        Err(panic) => std::panic::resume_unwind(panic),
    }
}

/// Works through the shares that no other thread has taken. It gives each one's position and results.
fn take_shares<Item, Done>(
    shares: &[&[Item]],
    next_share: &AtomicUsize,
    work: impl Fn(&Item) -> Done,
) -> Vec<(usize, Vec<Done>)> {
    let mut finished = Vec::new();
    loop {
        let position = next_share.fetch_add(1, Ordering::Relaxed);
        let Some(share) = shares.get(position) else {
            return finished;
        };
        finished.push((position, share.iter().map(&work).collect()));
    }
}

/// Does the work for each item on several threads. The results are in the order of the items.
pub fn in_parallel<Item: Sync, Done: Send>(
    items: &[Item],
    work: impl Fn(&Item) -> Done + Sync,
) -> Vec<Done> {
    let processors = thread::available_parallelism().map_or(1, usize::from);
    let threads = processors.min(MOST_THREADS).min(items.len());
    if threads < 2 {
        return items.iter().map(work).collect();
    }

    // Neighbours share a folder, whose lock threads would fight over. So each takes many in a row.
    let share_length = items.len().div_ceil(threads * SHARES_PER_THREAD);
    let shares: Vec<&[Item]> = items.chunks(share_length).collect();
    let next_share = AtomicUsize::new(0);

    let mut finished = Vec::new();
    thread::scope(|scope| {
        let mut workers = Vec::new();
        for _ in 0..threads {
            workers.push(scope.spawn(|| take_shares(&shares, &next_share, &work)));
        }
        for worker in workers {
            finished.extend(result_of(worker));
        }
    });

    finished.sort_by_key(|(position, _)| *position);
    finished
        .into_iter()
        .flat_map(|(_, results)| results)
        .collect()
}
