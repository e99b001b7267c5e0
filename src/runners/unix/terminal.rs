//! The operator's terminal, for a step that asks for a password.
//!
//! A command's process group is in the background, so the kernel stops it when it reads the terminal. Only then does
//! it get the foreground. Until then Ctrl-C reaches benchgate, whatever the command would do with it.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::time::Duration;

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, getpgid, getppid, kill_process_group, waitid,
};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};

use crate::runners::protocol::{End, Job};

/// A stop wakes nobody, so it is looked for this often.
pub const LOOKING_INTERVAL: Duration = Duration::from_millis(100);

/// Leaves a process in this session, where sudo remembers its password, but out of reach of Ctrl-C.
pub fn share_terminal(command: &mut std::process::Command) {
    command.process_group(0);
}

pub struct Terminal {
    file: File,
    /// benchgate's process group.
    owner: Pid,
    /// Its modes from before, while a command has it.
    lent: Option<Termios>,
}

impl Terminal {
    /// There is none for a launcher in a session of its own.
    pub fn open() -> Option<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .open("/dev/tty")
            .ok()?;
        Some(Self {
            file,
            owner: getpgid(getppid()).ok()?,
            lent: None,
        })
    }

    /// Lets the command go on, if it was stopped for wanting the terminal.
    pub fn serve(&mut self, job: &Job, command: Pid) -> Result<(), End> {
        let status = waitid(
            WaitId::Pid(command),
            WaitIdOptions::STOPPED | WaitIdOptions::NOHANG,
        )
        .ok()
        .flatten();
        let refusal = |why: &str| End::Failed(format!("it asked on the terminal, {why}"));
        match status.and_then(|status| status.stopping_signal()) {
            // Ctrl-Z at a prompt would leave nobody to take the terminal back.
            Some(libc::SIGTSTP) if self.lent.is_some() => {}
            Some(libc::SIGTTIN | libc::SIGTTOU) if !job.may_ask => {
                return Err(refusal(
                    "and the wait would be timed. Let a setup ask first, as `sudo -v` does",
                ));
            }
            Some(libc::SIGTTIN | libc::SIGTTOU) if tcgetpgrp(&self.file) != Ok(self.owner) => {
                return Err(refusal(
                    "and benchgate is in the background. Run it in the foreground",
                ));
            }
            Some(libc::SIGTTIN | libc::SIGTTOU) => {
                self.lent = tcgetattr(&self.file).ok();
                tcsetpgrp(&self.file, command)
                    .map_err(|error| refusal(&format!("which it cannot have: {error}")))?;
            }
            _ => return Ok(()),
        }
        // It may have ended since.
        let _ = kill_process_group(command, Signal::CONT);
        Ok(())
    }

    /// Says whether a command had it.
    pub fn take_back(&mut self) -> bool {
        let Some(modes) = self.lent.take() else {
            return false;
        };
        // These fail only when the terminal or benchgate is gone.
        let _ = tcsetpgrp(&self.file, self.owner).and(tcsetattr(
            &self.file,
            OptionalActions::Now,
            &modes,
        ));
        true
    }
}
