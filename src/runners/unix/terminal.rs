//! The operator's terminal, for a step that asks for a password.
//!
//! A command's process group is in the background, so the kernel stops it when it reads the
//! terminal. Only then does it get the foreground. Until then Ctrl-C reaches benchgate, whatever
//! the command would do with it.

use std::fs::File;

use std::time::Duration;

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, getpgid, getppid, kill_process_group, waitid,
};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};

use crate::runners::protocol::{End, Job};

/// A stop wakes nobody, so it is looked for this often.
pub const LOOKING_INTERVAL: Duration = Duration::from_millis(100);

/// The operator's terminal, which the launcher hands to a command that asks on it.
pub struct Terminal {
    file: File,
    /// benchgate's process group.
    owner: Pid,
    /// The terminal's modes from before, while a command has it.
    saved_modes: Option<Termios>,
}

impl Terminal {
    /// Opens the terminal. There is none for a launcher in a session of its own.
    pub fn open() -> Option<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .open("/dev/tty")
            .ok()?;
        Some(Self {
            file,
            owner: getpgid(getppid()).ok()?,
            saved_modes: None,
        })
    }

    /// Lets the command go on, if it was stopped for wanting the terminal.
    pub fn serve(&mut self, job: &Job, command: Pid) -> Result<(), End> {
        let if_stopped = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG;
        let Ok(Some(status)) = waitid(WaitId::Pid(command), if_stopped) else {
            return Ok(());
        };
        match status.stopping_signal() {
            // Ctrl-Z at a prompt would leave nobody to take the terminal back.
            Some(libc::SIGTSTP) if self.saved_modes.is_some() => {}
            Some(libc::SIGTTIN | libc::SIGTTOU) => self.hand_to(job, command)?,
            _ => return Ok(()),
        }
        // It may have ended since.
        let _ = kill_process_group(command, Signal::CONT);
        Ok(())
    }

    /// Puts a command in the foreground, if it may be there.
    fn hand_to(&mut self, job: &Job, command: Pid) -> Result<(), End> {
        let refusal = |why: &str| End::Failed(format!("it asked on the terminal, {why}"));
        if !job.may_ask {
            return Err(refusal(
                "and the wait would be timed. Let a setup ask first, as `sudo -v` does",
            ));
        }
        if tcgetpgrp(&self.file) != Ok(self.owner) {
            return Err(refusal(
                "and benchgate is in the background. Run it in the foreground",
            ));
        }
        self.saved_modes = tcgetattr(&self.file).ok();
        tcsetpgrp(&self.file, command)
            .map_err(|error| refusal(&format!("which it cannot have: {error}")))
    }

    /// Gives the terminal back to benchgate, and says whether a command had it.
    pub fn take_back(&mut self) -> bool {
        let Some(modes) = self.saved_modes.take() else {
            return false;
        };
        // These fail only when the terminal or benchgate is gone.
        let _ = tcsetpgrp(&self.file, self.owner);
        let _ = tcsetattr(&self.file, OptionalActions::Now, &modes);
        true
    }
}
