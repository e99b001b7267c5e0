//! The launcher's signals. It blocks them and has no handler, so `pkill benchgate` leaves someone
//! to restore the host, and a child that shares its memory can run no code of its own by surprise.

use std::io;
use std::time::{Duration, Instant};

use crate::runners::protocol::End;

/// What a shutdown, a closed session or `pkill` sends.
const STOPPING: [libc::c_int; 4] = [libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGQUIT];
/// Blocked, the first two turn into errors of the write that caused them, and the third lets the
/// terminal be handed on.
const OF_WRITES: [libc::c_int; 3] = [libc::SIGPIPE, libc::SIGXFSZ, libc::SIGTTOU];
/// A shutdown reaches one process after another, so the command may be the first to go.
const SHUTDOWN_LAG: Duration = Duration::from_millis(500);

fn set_of(signals: impl IntoIterator<Item = libc::c_int>) -> libc::sigset_t {
    // SAFETY: zeros are a valid set, and both calls only change it.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

fn block_only(set: &libc::sigset_t) -> io::Result<()> {
    // SAFETY: the set is valid, and the old one is not asked for.
    let result = unsafe { libc::sigprocmask(libc::SIG_SETMASK, set, std::ptr::null_mut()) };
    if result != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// Does the work while this thread has every signal blocked, as has any process that it starts.
pub fn with_all_blocked<T>(work: impl FnOnce() -> T) -> T {
    let [mut all, mut former] = [set_of([]), set_of([])];
    // SAFETY: both sets are valid.
    unsafe {
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut former);
    }
    let outcome = work();
    // SAFETY: the set is valid, and the old one is not asked for.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &former, std::ptr::null_mut()) };
    outcome
}

/// Blocks the signals that would stop the launcher, and removes every handler.
pub fn hold() -> io::Result<()> {
    block_only(&set_of(STOPPING.into_iter().chain(OF_WRITES)))?;
    // Rust's runtime handles the first two. If a parent left the third ignored, every exit status
    // would be thrown away.
    let others = [libc::SIGSEGV, libc::SIGBUS, libc::SIGCHLD];
    for signal in others.into_iter().chain(STOPPING).chain(OF_WRITES) {
        // SAFETY: the default action runs no code of this program.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    Ok(())
}

/// Unblocks every signal, in a child that is about to become another program. It is
/// async-signal-safe.
pub fn let_through() -> io::Result<()> {
    block_only(&set_of([]))
}

/// Takes the signals that ask the launcher to stop, and says whether any did. A hang-up asks
/// nothing.
fn take_stop() -> bool {
    let mut pending = set_of([]);
    // SAFETY: the set is valid.
    unsafe { libc::sigpending(&mut pending) };
    let mut must_stop = false;
    for signal in STOPPING {
        // SAFETY: the sets and the output are valid. The signal is pending, so the wait returns at
        // once.
        let was_taken = unsafe {
            libc::sigismember(&pending, signal) == 1
                && libc::sigwait(&set_of([signal]), &mut 0) == 0
        };
        if was_taken && signal != libc::SIGHUP {
            must_stop = true;
        }
    }
    must_stop
}

/// Whether the launcher was told to stop during a job that ended like this.
pub fn is_shutdown(ends: &[End]) -> bool {
    let was_stopped = |end: &End| match end {
        End::Signalled(signal) => STOPPING.contains(signal),
        // This is how a shell reports it.
        End::Exited(code) => *code == 128 + libc::SIGTERM,
        _ => false,
    };
    let patience = if ends.iter().any(was_stopped) {
        SHUTDOWN_LAG
    } else {
        Duration::ZERO
    };
    let start = Instant::now();
    while !take_stop() {
        if start.elapsed() >= patience {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}
