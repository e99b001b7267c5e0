//! The undos that run a suite's commands, and then check that those have had their effect.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::host::timed_command::{Printed, TimedCommand};
use crate::runners::{Launcher, Leftovers, end_recorded};

/// The time between two looks at a service that is going down.
const POLL: Duration = Duration::from_millis(50);

/// Reads a state, whatever interrupts the run.
fn read_state(state: &TimedCommand, launcher: &mut Launcher) -> Result<Printed> {
    let interruptible = false;
    state.state(interruptible, launcher)
}

/// Runs `restore`, unless the state is already as expected. `keep` gets the state that is about to
/// be overwritten.
pub fn set_state(
    state: &TimedCommand,
    restore: &TimedCommand,
    expected: &str,
    keep: impl FnOnce(String) -> Result<()>,
    launcher: &mut Launcher,
) -> Result<()> {
    // A state that cannot be read may be just what the restore mends.
    if let Ok(found) = read_state(state, launcher)? {
        if found == expected {
            return Ok(());
        }
        keep(found)?;
    }

    let restored = restore.output(Leftovers::Wanted, launcher)?;
    restored?;

    let now = read_state(state, launcher)??;
    if now != expected {
        bail!("it reads {now:?} after its restore command, and was {expected:?}");
    }
    Ok(())
}

/// Runs a service's `stop`, ends what is left of its processes, and waits until it is down.
pub fn stop_service(
    slot: usize,
    stop: Option<&TimedCommand>,
    ready: Option<&TimedCommand>,
    process_record: Option<&Path>,
    launcher: &mut Launcher,
) -> Result<()> {
    let stopped = match stop {
        Some(stop) => Some(stop.output(Leftovers::Named, launcher)?),
        None => None,
    };
    if let Some(record) = process_record {
        end_recorded(record, slot..slot.saturating_add(1))?;
    }

    // `stop` may fail on a service that is down already, and succeed before one is. Only `ready` can
    // tell.
    let (Some(stopped), Some(ready)) = (stopped, ready) else {
        return Ok(());
    };
    let start = Instant::now();
    while ready.output(Leftovers::Named, launcher)?.is_ok() {
        if let Err(error) = &stopped {
            bail!("it still answers, and {error}");
        }
        if start.elapsed() > ready.timeout {
            bail!("its `ready` still passes after its `stop`");
        }
        std::thread::sleep(POLL);
    }
    Ok(())
}
