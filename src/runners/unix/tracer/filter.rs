//! The seccomp filter, which stops a process at the watched calls and lets all others run at full
//! speed.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, SECCOMP_RET_ALLOW,
    SECCOMP_RET_ERRNO, SECCOMP_RET_TRACE, SECCOMP_RET_USER_NOTIF, sock_filter,
};

use super::calls::{self, Call};
use super::listener;

/// The kernel's name for the calling convention of this build.
pub const OWN_PROCESSOR: u32 = if cfg!(target_arch = "x86_64") {
    0xC000_003E
} else {
    0xC000_00B7
};

/// Where a filter finds the parts of a call.
const NUMBER: u32 = 0;
const PROCESSOR: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;

fn instruction(code: u32, value: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k: value,
    }
}

fn load(offset: u32) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn answer(action: u32) -> sock_filter {
    instruction(BPF_RET | BPF_K, action)
}

/// Runs the block if the test holds for what was loaded, and else skips it.
fn when(test: u32, value: u32, block: Vec<sock_filter>) -> Vec<sock_filter> {
    let mut jump = instruction(BPF_JMP | test | BPF_K, value);
    jump.jf = block.len() as u8;
    [vec![jump], block].concat()
}

/// Gives one answer if an argument has the flag, and another if it has not.
fn by_flag(argument: usize, flag: libc::c_int, with: u32, without: u32) -> Vec<sock_filter> {
    let mut block = vec![load(FIRST_ARGUMENT + 8 * argument as u32)];
    block.extend(when(BPF_JSET, flag as u32, vec![answer(with)]));
    block.push(answer(without));
    block
}

/// `to_listener` is the action for a call that a listener can take.
fn answer_to(call: Call, to_listener: u32) -> Vec<sock_filter> {
    match call {
        // This is how the C library asks about a file that is already open. Rust sets the flag only then too.
        Call::Look {
            flags: Some(flags), ..
        } => by_flag(flags, libc::AT_EMPTY_PATH, SECCOMP_RET_ALLOW, to_listener),
        Call::Clone => by_flag(
            0,
            libc::CLONE_UNTRACED,
            SECCOMP_RET_TRACE,
            SECCOMP_RET_ALLOW,
        ),
        Call::Map(_) => {
            let of_code = by_flag(3, libc::MAP_ANONYMOUS, SECCOMP_RET_ALLOW, SECCOMP_RET_TRACE);
            let mut block = vec![load(FIRST_ARGUMENT + 8 * 2)];
            block.extend(when(BPF_JSET, libc::PROT_EXEC as u32, of_code));
            block.push(answer(SECCOMP_RET_ALLOW));
            block
        }
        _ if listener::takes(call) => vec![answer(to_listener)],
        _ => vec![answer(SECCOMP_RET_TRACE)],
    }
}

fn program(to_listener: u32) -> Vec<sock_filter> {
    let mut of_own_processor = vec![load(NUMBER)];
    for (number, call) in calls::watched() {
        of_own_processor.extend(when(BPF_JEQ, number as u32, answer_to(call, to_listener)));
    }
    // A file that is opened through io_uring would not be seen. Programs do without it, as many
    // kernels and containers refuse it too.
    let lacking = answer(SECCOMP_RET_ERRNO | libc::ENOSYS as u32);
    let io_uring = libc::SYS_io_uring_setup as u32;
    of_own_processor.extend(when(BPF_JEQ, io_uring, vec![lacking]));
    of_own_processor.push(answer(SECCOMP_RET_ALLOW));

    let mut program = vec![load(PROCESSOR)];
    program.extend(when(BPF_JEQ, OWN_PROCESSOR, of_own_processor));
    program.push(answer(SECCOMP_RET_TRACE));
    program
}

/// Puts the filter on this process and on all that it starts, for good. It gives the descriptor
/// for a listener, if there can be one.
pub fn install() -> io::Result<Option<OwnedFd>> {
    // The kernel takes a filter from anyone who gives up what a setuid program would grant.
    rustix::thread::set_no_new_privs(true)?;

    // With the second flag, which came with Linux 5.19, no signal cuts a call short once it is heard.
    let for_listener =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // A process can have only one listener, and a container may have taken that.
    if listener::IS_USABLE
        && let Ok(descriptor) = put_on(program(SECCOMP_RET_USER_NOTIF), for_listener)
    {
        // SAFETY: the descriptor is new, and nothing else owns it.
        return Ok(Some(unsafe { OwnedFd::from_raw_fd(descriptor) }));
    }
    put_on(program(SECCOMP_RET_TRACE), 0)?;
    Ok(None)
}

fn put_on(mut instructions: Vec<sock_filter>, flags: libc::c_ulong) -> io::Result<libc::c_int> {
    let program = libc::sock_fprog {
        len: instructions.len() as u16,
        filter: instructions.as_mut_ptr(),
    };
    // Without the flag, kernels before 5.16 slow a filtered process down to guard against speculation.
    // SAFETY: the program and its instructions outlive the call, which only reads them.
    let result = unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW | flags,
            &raw const program,
        )
    };
    if result < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(result as libc::c_int)
}
