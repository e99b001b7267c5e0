//! The system calls in which a thread may wait: their names, and what each is made on.

use std::ffi::c_long;
use std::path::Path;

use super::standstills::Call;
use crate::model::WaitObject;
use crate::runners::unix::tracer::OWN_PROCESSOR;
use crate::runners::unix::tracer::ptrace::{CallState, Thread};

/// Which argument of a call tells what it is made on.
#[derive(Clone, Copy)]
enum On {
    Nothing,
    /// The first.
    Descriptor,
    /// The one at this position.
    Path(usize),
}

const OF_EVERY_PROCESSOR: &[(c_long, &str, On)] = &[
    (libc::SYS_read, "read", On::Descriptor),
    (libc::SYS_readv, "readv", On::Descriptor),
    (libc::SYS_pread64, "pread", On::Descriptor),
    (libc::SYS_preadv, "preadv", On::Descriptor),
    (libc::SYS_write, "write", On::Descriptor),
    (libc::SYS_writev, "writev", On::Descriptor),
    (libc::SYS_pwrite64, "pwrite", On::Descriptor),
    (libc::SYS_pwritev, "pwritev", On::Descriptor),
    (libc::SYS_splice, "splice", On::Descriptor),
    (libc::SYS_copy_file_range, "copy_file_range", On::Descriptor),
    (libc::SYS_fsync, "fsync", On::Descriptor),
    (libc::SYS_fdatasync, "fdatasync", On::Descriptor),
    (libc::SYS_syncfs, "syncfs", On::Descriptor),
    (libc::SYS_sync, "sync", On::Nothing),
    (libc::SYS_msync, "msync", On::Nothing),
    (libc::SYS_flock, "flock", On::Descriptor),
    (libc::SYS_fcntl, "fcntl", On::Descriptor),
    (libc::SYS_ioctl, "ioctl", On::Descriptor),
    (libc::SYS_fallocate, "fallocate", On::Descriptor),
    (libc::SYS_ftruncate, "ftruncate", On::Descriptor),
    (libc::SYS_getdents64, "getdents", On::Descriptor),
    (libc::SYS_close, "close", On::Descriptor),
    (libc::SYS_openat, "openat", On::Path(1)),
    (libc::SYS_statx, "statx", On::Path(1)),
    (libc::SYS_newfstatat, "fstatat", On::Path(1)),
    (libc::SYS_mkdirat, "mkdirat", On::Path(1)),
    (libc::SYS_unlinkat, "unlinkat", On::Path(1)),
    (libc::SYS_renameat2, "renameat2", On::Path(3)),
    (libc::SYS_execve, "execve", On::Path(0)),
    (libc::SYS_connect, "connect", On::Descriptor),
    (libc::SYS_accept, "accept", On::Descriptor),
    (libc::SYS_accept4, "accept", On::Descriptor),
    (libc::SYS_recvfrom, "recvfrom", On::Descriptor),
    (libc::SYS_recvmsg, "recvmsg", On::Descriptor),
    (libc::SYS_sendto, "sendto", On::Descriptor),
    (libc::SYS_sendmsg, "sendmsg", On::Descriptor),
    (libc::SYS_nanosleep, "nanosleep", On::Nothing),
    (libc::SYS_clock_nanosleep, "clock_nanosleep", On::Nothing),
    (libc::SYS_futex, "futex", On::Nothing),
    (libc::SYS_semop, "semop", On::Nothing),
    (libc::SYS_semtimedop, "semtimedop", On::Nothing),
    (libc::SYS_ppoll, "ppoll", On::Nothing),
    (libc::SYS_pselect6, "pselect", On::Nothing),
    (libc::SYS_epoll_pwait, "epoll_pwait", On::Nothing),
    (libc::SYS_io_uring_enter, "io_uring_enter", On::Nothing),
    (libc::SYS_io_getevents, "io_getevents", On::Nothing),
    (libc::SYS_wait4, "wait4", On::Nothing),
    (libc::SYS_waitid, "waitid", On::Nothing),
    (libc::SYS_rt_sigsuspend, "sigsuspend", On::Nothing),
    (libc::SYS_rt_sigtimedwait, "sigtimedwait", On::Nothing),
    (libc::SYS_restart_syscall, "restart_syscall", On::Nothing),
];

#[cfg(target_arch = "x86_64")]
const OF_THIS_PROCESSOR: &[(c_long, &str, On)] = &[
    (libc::SYS_open, "open", On::Path(0)),
    (libc::SYS_mkdir, "mkdir", On::Path(0)),
    (libc::SYS_unlink, "unlink", On::Path(0)),
    (libc::SYS_rename, "rename", On::Path(1)),
    (libc::SYS_renameat, "renameat", On::Path(3)),
    (libc::SYS_sendfile, "sendfile", On::Descriptor),
    (libc::SYS_sync_file_range, "sync_file_range", On::Descriptor),
    (libc::SYS_poll, "poll", On::Nothing),
    (libc::SYS_select, "select", On::Nothing),
    (libc::SYS_epoll_wait, "epoll_wait", On::Nothing),
    (libc::SYS_pause, "pause", On::Nothing),
];
#[cfg(not(target_arch = "x86_64"))]
const OF_THIS_PROCESSOR: &[(c_long, &str, On)] = &[];

/// The call that the thread is about to make, if that is one in which it may wait.
pub fn call_of(thread: Thread, state: &CallState) -> Option<Call> {
    if state.processor != OWN_PROCESSOR {
        return None;
    }
    let mut known = OF_EVERY_PROCESSOR.iter().chain(OF_THIS_PROCESSOR);
    let (_, name, on) = known.find(|(number, ..)| *number == state.number_or_result)?;

    let object = match *on {
        On::Nothing => None,
        On::Descriptor => behind_descriptor(thread, state.arguments[0] as i32),
        On::Path(position) => {
            let path = thread.read_path(state.arguments[position]).ok();
            path.and_then(|path| file_at(&path))
        }
    };
    Some(Call {
        name,
        object: object.unwrap_or_default(),
    })
}

fn behind_descriptor(thread: Thread, descriptor: i32) -> Option<WaitObject> {
    let target = thread.entry(&format!("fd/{descriptor}")).read_link().ok()?;
    if target.is_absolute() {
        return file_at(&target);
    }
    match target.to_str()?.split_once(':')? {
        ("socket", _) => Some(WaitObject::Socket),
        ("pipe", _) => Some(WaitObject::Pipe),
        _ => None,
    }
}

fn file_at(path: &Path) -> Option<WaitObject> {
    let name = path.file_name()?.to_string_lossy();
    Some(WaitObject::File(
        name.trim_end_matches(" (deleted)").to_owned(),
    ))
}
