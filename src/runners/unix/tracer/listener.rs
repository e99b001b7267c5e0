//! A quicker way to hear of the calls that only ask about a file, of which a compiler makes a thousand.
//!
//! At a stop of ptrace, the thread and the tracer wake each other on different processors, and that
//! takes far longer than the call. The filter can instead put a call before a listener, which the
//! kernel runs on the processor of the thread. The thread waits as it would at a stop.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

use super::calls::{self, Call};
use super::ptrace::Thread;

/// Only there can [`keep_call_whole`] do its work.
pub const IS_USABLE: bool = cfg!(target_arch = "x86_64");

const WAKE_ON_SAME_PROCESSOR: usize = 1;
const ROOM_FOR_DESCRIPTOR: usize = rustix::cmsg_space!(ScmRights(1));

/// Where x86-64 has the result and the number of a call among a thread's registers.
const RESULT_REGISTER: usize = 10;
const NUMBER_REGISTER: usize = 15;
/// The kernel's own results for a call that a signal has cut short.
const RESTART_IF_HANDLER_ASKS: i64 = -512;
const RESTART_ALWAYS: i64 = -513;

/// The tracer's end of a filter.
pub struct Listener(OwnedFd);

/// A call that a thread is waiting to make.
pub struct Question {
    id: u64,
    pub thread: Thread,
    pub number: i64,
    pub arguments: [u64; 6],
}

/// Whether a call is for the listener. Its result must not matter, and it must never wait for long.
pub fn takes(call: Call) -> bool {
    matches!(call, Call::Look { .. } | Call::LookAtLink(_) | Call::List)
}

/// A signal may reach a thread that waits for the listener. Its call would then fail with `EINTR`,
/// which no program expects of such a call, so this has it made again after the handler.
pub fn keep_call_whole(thread: Thread) -> io::Result<()> {
    if !IS_USABLE || thread.register(RESULT_REGISTER)? != RESTART_IF_HANDLER_ASKS {
        return Ok(());
    }
    if calls::with_number(thread.register(NUMBER_REGISTER)?).is_some_and(takes) {
        thread.set_register(RESULT_REGISTER, RESTART_ALWAYS)?;
    }
    Ok(())
}

/// Passes a new filter's descriptor from the command's process to the tracer.
pub fn hand_over(descriptor: &OwnedFd, tracer: &UnixStream) -> io::Result<()> {
    let descriptors = [descriptor.as_fd()];
    let mut room = [MaybeUninit::uninit(); ROOM_FOR_DESCRIPTOR];
    let mut enclosed = SendAncillaryBuffer::new(&mut room);
    enclosed.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(
        tracer,
        &[IoSlice::new(&[0])],
        &mut enclosed,
        SendFlags::empty(),
    )?;
    Ok(())
}

impl Listener {
    /// Waits for the descriptor. There is none if the command has started without.
    pub fn handed_over_by(command: &UnixStream) -> Option<Self> {
        let mut room = [MaybeUninit::uninit(); ROOM_FOR_DESCRIPTOR];
        let mut enclosed = RecvAncillaryBuffer::new(&mut room);
        let mut byte = [0];
        let buffers = &mut [IoSliceMut::new(&mut byte)];
        recvmsg(command, buffers, &mut enclosed, RecvFlags::empty()).ok()?;
        let RecvAncillaryMessage::ScmRights(mut descriptors) = enclosed.drain().next()? else {
            return None;
        };

        let listener = Self(descriptors.next()?);
        // Before Linux 6.6 this fails, and the listener is no quicker than a stop.
        // SAFETY: the request takes no pointer.
        let _ = unsafe {
            listener.request(libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, WAKE_ON_SAME_PROCESSOR)
        };
        Some(listener)
    }

    /// # Safety
    /// Where the request takes `data` for a pointer, that must lead to the structure that it names.
    unsafe fn request(&self, request: libc::Ioctl, data: usize) -> io::Result<()> {
        // SAFETY: the caller vouches for the arguments.
        if unsafe { libc::ioctl(self.0.as_raw_fd(), request, data) } < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(())
    }

    /// Waits for the next call. There is none when every process with the filter has ended.
    pub fn next_question(&self) -> Option<Question> {
        loop {
            // SAFETY: the structure holds only numbers, and the kernel wants them zero.
            let mut heard: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: the pointer leads to the structure of this request.
            let result =
                unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut heard as usize) };
            if result.is_ok() {
                return Some(Question {
                    id: heard.id,
                    thread: Thread(heard.pid as libc::pid_t),
                    number: heard.data.nr.into(),
                    arguments: heard.data.args,
                });
            }
            // Otherwise a signal has had the thread take its call back.
            if self.is_abandoned() {
                return None;
            }
        }
    }

    /// Waits until there is a call, or until none can come any more.
    fn is_abandoned(&self) -> bool {
        let mut watched = [PollFd::new(&self.0, PollFlags::IN)];
        poll(&mut watched, None).is_ok() && watched[0].revents().contains(PollFlags::HUP)
    }

    /// Lets the thread make its call. This fails only if it has been killed meanwhile.
    pub fn let_pass(&self, question: &Question) {
        let answer = libc::seccomp_notif_resp {
            id: question.id,
            val: 0,
            error: 0,
            flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        };
        // SAFETY: the pointer leads to the structure of this request.
        while let Err(error) =
            unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const answer as usize) }
            && error.kind() == io::ErrorKind::Interrupted
        {}
    }
}
