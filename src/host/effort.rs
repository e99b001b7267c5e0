//! Long work on files: spread over threads, with its progress told and a way to stop it.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::model::{FileStep, Progress};

const REPORT_INTERVAL: Duration = Duration::from_millis(100);
/// More threads than this only queue for the same folders.
const MOST_THREADS: usize = 8;
/// What an entry counts for beside its bytes, so that a bar moves evenly over small files and large ones.
pub const ENTRY_COST: u64 = 16 << 10;

/// Is told the progress now and then, and answers whether to go on.
pub type Observer<'a> = &'a mut dyn FnMut(Progress) -> bool;

/// For an undo and its check, which are never cut short.
pub fn never_stopping(observer: Observer<'_>) -> impl FnMut(Progress) -> bool {
    |progress| {
        observer(progress);
        true
    }
}

#[derive(Default)]
pub struct Effort {
    step: Mutex<(FileStep, u64)>,
    done: AtomicU64,
    is_stopped: AtomicBool,
}

impl Effort {
    /// Does the work on another thread, so that the observer is heard even while that one waits for a disk.
    pub fn observed<T: Send>(observer: Observer, work: impl FnOnce(&Self) -> T + Send) -> T {
        let effort = Self::default();
        let (working, finished) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            let worker = scope.spawn(|| {
                let _ends_with_the_work = working;
                work(&effort)
            });
            while finished.recv_timeout(REPORT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if !observer(effort.progress()) {
                    effort.is_stopped.store(true, Ordering::Relaxed);
                }
            }
            worker
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn progress(&self) -> Progress {
        let (step, total) = *self.step.lock().unwrap_or_else(PoisonError::into_inner);
        let done = self.done.load(Ordering::Relaxed).min(total);
        Progress {
            step,
            percent: (done as f64 * 100.0 / total.max(1) as f64) as u8,
        }
    }

    pub fn begin(&self, step: FileStep, total: u64) {
        *self.step.lock().unwrap_or_else(PoisonError::into_inner) = (step, total);
        self.done.store(0, Ordering::Relaxed);
    }

    /// Fails once the work is to stop.
    pub fn advance(&self, amount: u64) -> io::Result<()> {
        self.done.fetch_add(amount, Ordering::Relaxed);
        if self.is_stopped.load(Ordering::Relaxed) {
            Err(io::Error::other("it was stopped"))
        } else {
            Ok(())
        }
    }
}

/// The results are in the order of the items.
pub fn in_parallel<Item: Sync, Done: Send>(
    items: &[Item],
    work: impl Fn(&Item) -> Done + Sync,
) -> Vec<Done> {
    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MOST_THREADS)
        .min(items.len());
    if threads < 2 {
        return items.iter().map(work).collect();
    }
    // Neighbours share a folder, whose lock threads would fight over. So each takes a long run of them.
    let runs = Vec::from_iter(items.chunks(items.len().div_ceil(threads * 4)));
    let next = AtomicUsize::new(0);
    let take_runs = || {
        let positions = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let taken = positions.map_while(|position| Some((position, *runs.get(position)?)));
        Vec::from_iter(
            taken.map(|(position, run)| (position, Vec::from_iter(run.iter().map(&work)))),
        )
    };
    let mut done = std::thread::scope(|scope| {
        let workers = Vec::from_iter((0..threads).map(|_| scope.spawn(take_runs)));
        let joined = workers.into_iter().map(|worker| worker.join());
        Vec::from_iter(
            joined.flat_map(|runs| runs.unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
        )
    });
    done.sort_by_key(|(position, _)| *position);
    done.into_iter().flat_map(|(_, run)| run).collect()
}
