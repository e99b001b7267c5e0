//! The bare spawn loop, a terminal that counts bytes, and what the kernel knows about a process.

use std::ffi::{CStr, c_int, c_void};
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::ptr::{null, null_mut};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::bench::seconds;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

const TICKS_A_SECOND: f64 = 100.0;
const TRUE: &CStr = c"/bin/true";

/// The seconds for each `vfork`, `execve` and `wait4` of `/bin/true`: the least that any timer can report.
pub fn bare_loop(runs: usize) -> Result<Vec<f64>> {
    extern "C" fn child(_: *mut c_void) -> c_int {
        // SAFETY: the path and the list of arguments are terminated, and `execv` touches no memory of the parent's.
        unsafe { libc::execv(TRUE.as_ptr(), [TRUE.as_ptr(), null()].as_ptr()) }
    }
    let mut stack = vec![0_u128; 4096];
    let one_run = |_| {
        let (start, mut status) = (Instant::now(), -1);
        // `vfork` is this `clone` on the caller's stack, which Rust cannot share safely.
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: the child has a stack of its own, and this thread sleeps until the child has left it.
        let pid = unsafe {
            libc::clone(
                child,
                stack.as_mut_ptr_range().end.cast(),
                flags,
                null_mut(),
            )
        };
        // SAFETY: `status` outlives the call, and the usage may be null.
        ensure!(
            pid > 0
                && unsafe { libc::wait4(pid, &mut status, 0, null_mut()) } == pid
                && status == 0,
            "/bin/true failed"
        );
        Ok(start.elapsed().as_secs_f64())
    };
    (0..runs).map(one_run).collect()
}

/// A thread in whose commands every sync succeeds at once and does nothing.
///
/// They inherit its filter. To give each one its own would put a fork and the filter's compilation on the clock.
pub struct WithoutSyncs {
    commands: Sender<Command>,
    times: Receiver<Result<f64>>,
}

impl WithoutSyncs {
    pub fn start() -> Self {
        let (commands, received) = channel();
        let (timed, times) = channel();
        std::thread::spawn(move || match skip_syncs_of_this_thread() {
            Ok(()) => received
                .iter()
                .try_for_each(|command| timed.send(seconds(command))),
            Err(error) => timed.send(Err(error.into())),
        });
        Self { commands, times }
    }

    pub fn seconds(&self, command: Command) -> Result<f64> {
        // A thread that has ended has said why.
        let _ = self.commands.send(command);
        self.times.recv()?
    }
}

fn skip_syncs_of_this_thread() -> std::io::Result<()> {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
    let instruction = |code: u32, value: u32, skipped_if_not: u8| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skipped_if_not,
        k: value,
    };
    let load_number_of_call = instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0);
    let mut filter = vec![load_number_of_call];
    for call in [
        libc::SYS_fsync,
        libc::SYS_fdatasync,
        libc::SYS_syncfs,
        libc::SYS_sync,
    ] {
        filter.push(instruction(BPF_JMP | BPF_JEQ | BPF_K, call as u32, 1));
        // An error with the number 0 is a success.
        filter.push(instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO, 0));
    }
    filter.push(instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0));

    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    rustix::thread::set_no_new_privs(true)?;
    // SAFETY: the program and its instructions outlive the call.
    match unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    }
}

/// The largest peak memory of the children that have been waited for, in bytes.
pub fn children_peak_memory() -> f64 {
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    usage.ru_maxrss as f64 * 1024.0
}

/// The time that a program's first process spends on a core, to the kernel's tick, without that of its children.
pub fn cpu_seconds(mut command: Command) -> Result<f64> {
    let mut child = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    // Its accounts can be read until it is collected.
    waitid(
        WaitId::Pid(Pid::from_child(&child)),
        WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
    )?;
    let statistics = fs::read_to_string(format!("/proc/{}/stat", child.id()))?;
    ensure!(child.wait()?.success(), "{command:?} failed");
    let user_and_system = statistics
        .rsplit(") ")
        .next()
        .unwrap_or_default()
        .split(' ')
        .skip(11)
        .take(2);
    Ok(user_and_system
        .map(str::parse::<f64>)
        .sum::<Result<f64, _>>()?
        / TICKS_A_SECOND)
}

/// A program on a terminal of 80 by 24 whose output is read at once.
pub struct OnTerminal {
    child: Box<dyn Child + Send + Sync>,
    _master: Box<dyn MasterPty + Send>,
    output: Arc<Mutex<Vec<u8>>>,
    program: PathBuf,
    folder: PathBuf,
}

impl OnTerminal {
    pub fn start(command: &Command) -> Result<Self> {
        let folder = command
            .get_current_dir()
            .context("the command has no folder")?
            .canonicalize()?;
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(&folder);
        builder.env("TERM", "xterm-256color");
        builder.env_remove("NO_COLOR");
        command
            .get_envs()
            .for_each(|(name, value)| builder.env(name, value.unwrap_or_default()));
        let pair = native_pty_system().openpty(PtySize::default())?;
        let (child, mut reader) = (
            pair.slave.spawn_command(builder)?,
            pair.master.try_clone_reader()?,
        );
        let output = Arc::new(Mutex::new(Vec::new()));
        std::thread::spawn({
            let (output, mut buffer) = (output.clone(), [0; 1 << 14]);
            move || {
                while let (Ok(count @ 1..), Ok(mut output)) =
                    (reader.read(&mut buffer), output.lock())
                {
                    output.extend(&buffer[..count]);
                }
            }
        });
        Ok(Self {
            child,
            _master: pair.master,
            output,
            program: Path::new(command.get_program()).canonicalize()?,
            folder,
        })
    }

    pub fn output(&self) -> Vec<u8> {
        self.output
            .lock()
            .map(|output| output.clone())
            .unwrap_or_default()
    }

    fn text(&self) -> String {
        let mut emulator = vt100::Parser::default();
        emulator.process(&self.output());
        emulator.screen().contents()
    }

    pub fn wait_for(&mut self, text: &str, interval: Duration) -> Result<()> {
        while !self.text().contains(text) {
            ensure!(
                self.child.try_wait()?.is_none(),
                "it ended without showing `{text}`:\n{}",
                self.text()
            );
            std::thread::sleep(interval);
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        ensure!(
            self.child.wait()?.success(),
            "{} failed:\n{}",
            self.program.display(),
            self.text()
        );
        Ok(())
    }

    /// As `finish`, with the program's peak memory in bytes. `getrusage` would count the commands that it ran.
    pub fn finish_with_own_peak(&mut self) -> Result<f64> {
        let status = format!(
            "/proc/{}/status",
            self.child.process_id().context("it has no process id")?
        );
        let read = || {
            let text = fs::read_to_string(&status).ok()?;
            text.split_once("VmHWM:")?
                .1
                .split_whitespace()
                .next()?
                .parse::<f64>()
                .ok()
        };
        let readings =
            std::iter::from_fn(read).inspect(|_| std::thread::sleep(Duration::from_millis(20)));
        let kibibytes = readings.last().context("it ended at once")?;
        self.finish().map(|()| kibibytes * 1024.0)
    }

    /// The time that the program's own processes have been on a core: a launcher's too, and no command's.
    pub fn own_cpu_seconds(&self) -> Result<f64> {
        let points_to =
            |link: PathBuf, path: &Path| fs::read_link(link).is_ok_and(|found| found == path);
        let processes = fs::read_dir("/proc")?.flatten().map(|entry| entry.path());
        let own = processes.filter(|path| {
            points_to(path.join("cwd"), &self.folder) && points_to(path.join("exe"), &self.program)
        });
        let threads = own
            .flat_map(|path| fs::read_dir(path.join("task")))
            .flatten()
            .flatten();
        let statistics =
            threads.flat_map(|thread| fs::read_to_string(thread.path().join("schedstat")));
        let nanoseconds: f64 = statistics
            .filter_map(|line| line.split(' ').next()?.parse::<f64>().ok())
            .sum();
        ensure!(
            nanoseconds > 0.0,
            "this kernel keeps no schedstat, or the program has ended:\n{}",
            self.text()
        );
        Ok(nanoseconds / 1e9)
    }
}

impl Drop for OnTerminal {
    fn drop(&mut self) {
        if let (Ok(None), Some(pid)) = (self.child.try_wait(), self.child.process_id()) {
            // SAFETY: the child has not been waited for, so the id is still its own.
            unsafe { libc::kill(pid as i32, libc::SIGTERM) };
            let _ = self.child.wait();
        }
    }
}
