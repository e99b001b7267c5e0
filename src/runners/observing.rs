//! The engine's end of the observer, which runs a command for `--why`.
//!
//! The observer is this binary again, put in front of the command's words. A profiler attaches to it from outside, so the
//! command has the surroundings that it was timed in.

use std::ffi::OsString;
use std::io;

use super::observation::Orders;
use super::programs::{own_program, with_located_program};
use crate::model::{Command, Invocation, text_of};

/// The first argument that makes this binary an observer. Its orders and the command's words follow.
const OBSERVER_ARGUMENT: &str = "--internal-observer";

/// Does not return if this process's arguments ask for an observer.
pub fn serve_as_observer(arguments: &[OsString]) {
    if arguments
        .get(1)
        .is_some_and(|first| first == OBSERVER_ARGUMENT)
    {
        #[cfg(all(
            target_os = "linux",
            any(target_arch = "x86_64", target_arch = "aarch64")
        ))]
        super::os::observer::observe(&arguments[2..]);
    }
}

impl Orders {
    /// The command as it runs under an observer. One that cannot start stays as it is, so that the launcher says why.
    pub fn wrap(&self, command: &Command) -> io::Result<Command> {
        let mut wrapped = command.clone();
        let located = with_located_program(command).ok();
        let Some(own_words) = located.and_then(|located| located.invocation.into_unix_words())
        else {
            return Ok(wrapped);
        };

        let mut words = vec![
            text_of(own_program()?),
            OBSERVER_ARGUMENT.to_owned(),
            serde_json::to_string(self)?,
        ];
        words.extend(own_words);
        wrapped.invocation = Invocation::Words(words);
        wrapped
            .veiled
            .get_or_insert_with(|| Box::new(command.clone()));
        Ok(wrapped)
    }
}
