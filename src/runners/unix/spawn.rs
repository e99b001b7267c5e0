//! Starts a process with as little as possible between the clock and its first instruction.

use std::ffi::{CString, c_char};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
#[cfg(target_os = "linux")]
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::process::Pid;

use super::children::timed_marker;
use super::survivors::SlotPid;
use crate::model::command::{Command, Invocation};

pub struct Spawner {
    inherited: Vec<(String, CString)>,
}

/// A command in the form that `execve` takes. The pointers lead into `owned` and into the [`Spawner`].
pub struct Prepared {
    owned: Vec<CString>,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    cwd: CString,
}

pub struct Spawned {
    pub pid: Pid,
    /// Becomes readable when the process exits.
    pub exit: OwnedFd,
}

impl Prepared {
    pub fn describe(&self) -> String {
        format!("{} in {}", self.owned[0].to_string_lossy(), self.cwd.to_string_lossy())
    }
}

/// What the child needs between the fork and the exec.
struct Birth<'a> {
    command: &'a Prepared,
    /// The child has its own copies of these.
    outputs: [Option<RawFd>; 2],
    slot: SlotPid,
}

impl<'a> Birth<'a> {
    fn new(command: &'a Prepared, outputs: [Option<BorrowedFd>; 2], slot: SlotPid) -> Self {
        Self { command, outputs: outputs.map(|output| Some(output?.as_raw_fd())), slot }
    }

    /// Becomes the command. It returns only on failure, with the error number.
    ///
    /// # Safety
    /// Call it only in a newly forked child. It makes async-signal-safe calls alone, and allocates nothing.
    unsafe fn execute(&self) -> i32 {
        // SAFETY: the strings and the null-terminated lists live in `command`, which outlives the exec.
        unsafe {
            libc::setpgid(0, 0);
            self.slot.note(libc::getpid());
            for (number, output) in [(1, self.outputs[0]), (2, self.outputs[1])] {
                if let Some(output) = output {
                    libc::dup2(output, number);
                }
            }
            if libc::chdir(self.command.cwd.as_ptr()) == 0 {
                libc::execve(
                    self.command.arguments[0],
                    self.command.arguments.as_ptr(),
                    self.command.environment.as_ptr(),
                );
            }
        }
        io::Error::last_os_error().raw_os_error().unwrap_or(libc::EINVAL)
    }
}

impl Spawner {
    pub fn new() -> Self {
        let entry = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            let entry = CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()).ok()?;
            Some((name.to_string_lossy().into_owned(), entry))
        };
        Self { inherited: std::env::vars_os().filter_map(entry).collect() }
    }

    /// A `timed` command gets a variable by which its leftovers are known, even if they leave its group.
    pub fn prepare(&self, command: &Command, timed: bool) -> io::Result<Prepared> {
        let surroundings = &command.surroundings;
        let words: Vec<&str> = match &command.invocation {
            Invocation::Words(words) if words.is_empty() => return Err(io::Error::other("the command is empty")),
            Invocation::Words(words) => words.iter().map(String::as_str).collect(),
            Invocation::Shell(script) => vec!["/bin/sh", "-c", script],
        };
        let word_count = words.len();
        let variables =
            surroundings.env.iter().map(|(name, value)| format!("{name}={value}")).chain(timed.then(timed_marker));
        let owned =
            words.into_iter().map(CString::new).chain(variables.map(CString::new)).collect::<Result<Vec<_>, _>>()?;
        let inherited = self.inherited.iter().filter(|(name, _)| !surroundings.hides(name)).map(|(_, entry)| entry);
        let end = [std::ptr::null()];
        Ok(Prepared {
            arguments: owned[..word_count].iter().map(|word| word.as_ptr()).chain(end).collect(),
            environment: inherited.chain(&owned[word_count..]).map(|entry| entry.as_ptr()).chain(end).collect(),
            cwd: CString::new(surroundings.cwd.as_str())?,
            owned,
        })
    }
}

/// A child that may not have reached its exec yet, and so may still be using this process's memory.
pub struct Starting<'a> {
    #[cfg(target_os = "linux")]
    cradle: std::ptr::NonNull<Cradle<'a>>,
    #[cfg(not(target_os = "linux"))]
    _command: &'a Prepared,
}

#[cfg(target_os = "linux")]
struct Cradle<'a> {
    birth: Birth<'a>,
    error: AtomicI32,
    /// The kernel clears it when the child execs or exits.
    occupied: AtomicI32,
    stack: Box<[std::mem::MaybeUninit<u128>]>,
}

/// The child shares this process's memory until the exec, so nothing is copied and nothing is mapped. Unlike `vfork`
/// it does not suspend the parent, whose waking would be on the clock.
#[cfg(target_os = "linux")]
pub fn spawn<'a>(
    command: &'a Prepared,
    outputs: [Option<BorrowedFd>; 2],
    slot: SlotPid,
) -> io::Result<(Spawned, Starting<'a>)> {
    extern "C" fn child(cradle: *mut libc::c_void) -> libc::c_int {
        // SAFETY: `Starting` keeps the cradle, and changes nothing in it, until this child has left. The two share
        // `errno`, which the parent has no reason to set before then.
        unsafe {
            let cradle = cradle.cast::<Cradle>();
            (*cradle).error.store((*cradle).birth.execute(), Ordering::Release);
            libc::_exit(127)
        }
    }
    let (birth, stack) = (Birth::new(command, outputs, slot), Box::new_uninit_slice(2048));
    let cradle = Box::leak(Box::new(Cradle { birth, error: 0.into(), occupied: 1.into(), stack }));
    let starting = Starting { cradle: cradle.into() };
    let (cradle, mut exit) = (starting.cradle.as_ptr(), -1 as libc::c_int);
    let flags = libc::CLONE_VM | libc::CLONE_PIDFD | libc::CLONE_CHILD_CLEARTID | libc::SIGCHLD;
    // SAFETY: the stack is aligned and is the child's alone, and every pointer outlives the child's use of it.
    let pid = unsafe {
        let (stack_top, no_storage) = ((*cradle).stack.as_mut_ptr_range().end, std::ptr::null_mut::<libc::c_void>());
        libc::clone(
            child,
            stack_top.cast(),
            flags,
            cradle.cast(),
            &raw mut exit,
            no_storage,
            (*cradle).occupied.as_ptr(),
        )
    };
    let Some(pid) = Pid::from_raw(pid.max(0)) else {
        starting.cradle().occupied.store(0, Ordering::Release);
        return Err(io::Error::last_os_error());
    };
    if exit < 0 {
        return Err(io::Error::other("benchgate needs Linux 5.3 or later"));
    }
    // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
    Ok((Spawned { pid, exit: unsafe { OwnedFd::from_raw_fd(exit) } }, starting))
}

#[cfg(target_os = "linux")]
impl<'a> Starting<'a> {
    fn cradle(&self) -> &Cradle<'a> {
        // SAFETY: it lives until `drop`, and the child changes only its atomics and what its stack points to.
        unsafe { self.cradle.as_ref() }
    }

    /// Waits until the child has become the command, or has failed to.
    pub fn settle(&self) -> io::Result<()> {
        while self.cradle().occupied.load(Ordering::Acquire) != 0 {
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
        match self.cradle().error.load(Ordering::Acquire) {
            0 => Ok(()),
            error => Err(io::Error::from_raw_os_error(error)),
        }
    }
}

#[cfg(target_os = "linux")]
impl Drop for Starting<'_> {
    fn drop(&mut self) {
        let _ = self.settle();
        // SAFETY: it came from a box, and the child has left it.
        drop(unsafe { Box::from_raw(self.cradle.as_ptr()) });
    }
}

#[cfg(not(target_os = "linux"))]
impl Starting<'_> {
    /// Here `spawn` has waited for the exec already.
    pub fn settle(&self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(not(target_os = "linux"))]
pub fn spawn<'a>(
    command: &'a Prepared,
    outputs: [Option<BorrowedFd>; 2],
    slot: SlotPid,
) -> io::Result<(Spawned, Starting<'a>)> {
    use std::io::{Read, Write};

    let birth = Birth::new(command, outputs, slot);
    // The exec closes this pipe. Only a failure writes to it.
    let (mut verdict, mut failure) = io::pipe()?;
    // SAFETY: the launcher has one thread, and the child makes async-signal-safe calls alone.
    let pid = unsafe {
        let pid = libc::fork();
        if pid == 0 {
            let _ = failure.write(&birth.execute().to_ne_bytes());
            libc::_exit(127);
        }
        pid
    };
    let pid = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error)?;
    drop(failure);
    let mut error = [0; 4];
    if verdict.read_exact(&mut error).is_ok() {
        return Err(io::Error::from_raw_os_error(i32::from_ne_bytes(error)));
    }
    // SAFETY: a zeroed `kevent` is valid, and the new queue has no other owner.
    let (queue, watching) = unsafe {
        let queue = match libc::kqueue() {
            -1 => return Err(io::Error::last_os_error()),
            queue => OwnedFd::from_raw_fd(queue),
        };
        let mut change: libc::kevent = std::mem::zeroed();
        change.ident = pid.as_raw_nonzero().get() as usize;
        (change.filter, change.flags, change.fflags) = (libc::EVFILT_PROC, libc::EV_ADD, libc::NOTE_EXIT);
        let watching = libc::kevent(queue.as_raw_fd(), &change, 1, std::ptr::null_mut(), 0, std::ptr::null()) == 0;
        (queue, watching)
    };
    // A process that has exited cannot be watched. The closed pipe is readable at once, which says the same.
    Ok((Spawned { pid, exit: if watching { queue } else { verdict.into() } }, Starting { _command: command }))
}
