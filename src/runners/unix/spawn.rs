//! Starts a process with as little as possible between the clock and its first instruction.
//!
//! There are two ways, with one interface: `Ready::new` before the clock, `Ready::start` on it, and a `Running` that
//! tells of the exit. Neither waits for the exec, so a command that is stuck there is timed out like any other.

#[cfg(any(
    test,
    not(all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ))
))]
mod copied;
#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod shared;

use std::ffi::{CStr, CString, c_char};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::rc::Rc;

#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
pub use self::copied::{Ready, Running};
#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
pub use self::shared::{Ready, Running};
use crate::model::{Command, Invocation, os_string, text_of};

/// This process's variables: each name, and its `NAME=value`.
#[derive(Clone)]
pub struct Inherited(Rc<[(String, CString)]>);

/// A command in the form that `execve` takes. It owns all that its pointers lead to.
pub struct Prepared {
    words: Vec<CString>,
    _variables: Vec<CString>,
    _inherited: Inherited,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    cwd: CString,
}

impl Inherited {
    pub fn read() -> Self {
        let entry = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            let entry = CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()).ok()?;
            Some((text_of(name), entry))
        };
        Self(std::env::vars_os().filter_map(entry).collect())
    }
}

fn c_string(text: &str) -> io::Result<CString> {
    Ok(CString::new(os_string(text).into_vec())?)
}

/// A list that ends in a null. The bytes of a `CString` stay where they are when it is moved.
fn pointers<'a>(strings: impl Iterator<Item = &'a CString>) -> Vec<*const c_char> {
    strings
        .map(|string| string.as_ptr())
        .chain([std::ptr::null()])
        .collect()
}

impl Prepared {
    pub fn new(command: &Command, inherited: &Inherited) -> io::Result<Self> {
        let surroundings = &command.surroundings;
        let words: Vec<&str> = match &command.invocation {
            Invocation::Words(words) if words.is_empty() => {
                return Err(io::Error::new(
                    io::ErrorKind::InvalidInput,
                    "the command is empty",
                ));
            }
            Invocation::Words(words) => words.iter().map(String::as_str).collect(),
            Invocation::Shell(script) => vec!["/bin/sh", "-c", script],
            Invocation::Refused { why, .. } => {
                return Err(io::Error::new(io::ErrorKind::InvalidInput, why.as_str()));
            }
        };
        let words = words
            .into_iter()
            .map(c_string)
            .collect::<io::Result<Vec<_>>>()?;
        let variables = surroundings
            .env
            .iter()
            .map(|(name, value)| c_string(&format!("{name}={value}")));
        let variables = variables.collect::<io::Result<Vec<_>>>()?;
        let kept = inherited
            .0
            .iter()
            .filter(|(name, _)| !surroundings.hides(name))
            .map(|(_, entry)| entry);
        Ok(Self {
            arguments: pointers(words.iter()),
            environment: pointers(kept.chain(&variables)),
            cwd: c_string(&surroundings.cwd)?,
            words,
            _variables: variables,
            _inherited: inherited.clone(),
        })
    }

    fn program(&self) -> &CStr {
        &self.words[0]
    }

    fn describe(&self) -> String {
        format!(
            "{} in {}",
            self.program().to_string_lossy(),
            self.cwd.to_string_lossy()
        )
    }
}

#[cfg(test)]
mod tests {
    /// The same tests for each way of starting.
    macro_rules! tests_of {
        ($way:ident) => {
            mod $way {
                use std::io::Read;
                use std::os::fd::AsFd;

                use rustix::event::{PollFd, PollFlags, poll};

                use super::super::$way::{Ready, Running};
                use super::super::{Inherited, Prepared};
                use crate::model::{Command, Invocation, Surroundings};
                use crate::runners::protocol::End;
                use crate::runners::unix::children;
                use crate::runners::unix::slots::SlotPid;

                fn ready(words: &[&str], cwd: &str) -> Ready {
                    let invocation = Invocation::Words(words.iter().map(|word| word.to_string()).collect());
                    let command = Command::new(invocation, Surroundings { cwd: cwd.into(), ..Surroundings::default() });
                    // The variables are dropped here, and the command must not need them.
                    Ready::new(Prepared::new(&command, &Inherited::read()).unwrap(), SlotPid::default()).unwrap()
                }

                fn finish(mut running: Running) -> End {
                    loop {
                        let _ = poll(&mut [PollFd::from_borrowed_fd(running.wakeup(), PollFlags::IN)], None);
                        if running.confirm_exit() {
                            let (_, end, _) = children::collect(Some(running.pid())).unwrap().unwrap();
                            return running.finish(end);
                        }
                    }
                }

                #[test]
                fn a_command_runs_in_its_folder_and_its_end_is_told() {
                    let (mut reader, writer) = std::io::pipe().unwrap();
                    let ready = ready(&["/bin/sh", "-c", "pwd; sleep 0.05; exit 3"], "/");
                    let running = ready.start([None, Some(writer.as_fd()), None]).unwrap();
                    assert_eq!(finish(running), End::Exited(3));
                    let mut output = [0; 2];
                    reader.read_exact(&mut output).unwrap();
                    assert_eq!(&output, b"/\n");
                }

                #[test]
                fn each_child_of_a_batch_has_its_own_error() {
                    let kinds = [("/no/such", "/", "No such"), ("/", "/", "denied"), ("/bin/sh", "/dev/null", "Not a dir")];
                    let batch = Vec::from_iter(kinds.iter().cycle().take(60));
                    let start = |(program, cwd, _): &&(&str, &str, &str)| ready(&[program], cwd).start([None; 3]).unwrap();
                    for (running, (_, _, words)) in Vec::from_iter(batch.iter().map(start)).into_iter().zip(batch) {
                        let end = finish(running);
                        assert!(matches!(&end, End::Failed(why) if why.contains(words)), "{end:?}");
                    }
                }
            }
        };
    }

    tests_of!(copied);
    #[cfg(all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ))]
    tests_of!(shared);
}
