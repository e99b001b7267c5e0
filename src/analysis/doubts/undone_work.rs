//! Whether the traced runs of two sides show that one has left the work undone, though it has exited with 0.
//!
//! Only what the command asks for counts: the paths that it names, and the output that its shell sends on. How much a
//! program reads, logs or keeps in temporary files on the way is its own affair, and is what an optimisation changes.

use crate::model::{Counterpart, DoubtCause, Handling, Outlet, Work};

/// An output is too small when the other side's is over this many times its size.
pub const WIDEST_OUTPUT_GAP: u64 = 10;

/// The kernel's counts include a program's start, which varies by a few bytes.
const FEWEST_TELLING_BYTES: u64 = 256;

/// An output of which one side has made far less than the other.
struct Shortfall {
    outlet: Outlet,
    less: u64,
    more: u64,
}

fn is_far_less(less: u64, more: u64) -> bool {
    less.saturating_mul(WIDEST_OUTPUT_GAP) < more
}

/// The doubt if only one of the two has opened its input.
pub fn unlike_input(own: &Work, other: Counterpart, theirs: &Work) -> Option<DoubtCause> {
    let of_own = unread_input(own, theirs);
    let input = of_own.or_else(|| unread_input(theirs, own))?;
    Some(DoubtCause::InputUnread {
        input: input.to_owned(),
        other,
        is_own: of_own.is_some(),
    })
}

/// The doubt if one of the two has sent far less to a pipe, a file or the null device.
pub fn unlike_hidden_output(own: &Work, other: Counterpart, theirs: &Work) -> Option<DoubtCause> {
    let (outlet, bytes, other_bytes) = match shortfall(own, theirs) {
        Some(Shortfall { outlet, less, more }) => (outlet, less, more),
        None => {
            let Shortfall { outlet, less, more } = shortfall(theirs, own)?;
            (outlet, more, less)
        }
    };
    Some(DoubtCause::HiddenOutputDiffers {
        outlet,
        bytes,
        other,
        other_bytes,
    })
}

/// Each name that both commands have, with what the first has done there and what the second has.
fn shared_paths<'a>(
    first: &'a Work,
    second: &'a Work,
) -> impl Iterator<Item = (&'a str, &'a Handling, &'a Handling)> {
    first.paths.iter().filter_map(|path| {
        let namesake = second.paths.iter().find(|other| other.name == path.name)?;
        Some((path.name.as_str(), &path.handling, &namesake.handling))
    })
}

/// The largest input that only the busy side has opened, unless the idle one has opened a fair share of all input.
fn unread_input<'a>(idle: &'a Work, busy: &'a Work) -> Option<&'a str> {
    let mut opened_bytes = 0;
    let mut unread = Vec::new();
    for (name, of_idle, of_busy) in shared_paths(idle, busy) {
        match (of_idle, of_busy) {
            (Handling::Untouched | Handling::LookedAt, Handling::Read(bytes)) => {
                unread.push((*bytes, name))
            }
            (_, Handling::Read(bytes)) => opened_bytes += bytes,
            _ => {}
        }
    }

    let unread_bytes: u64 = unread.iter().map(|(bytes, _)| bytes).sum();
    let (_, largest) = unread.into_iter().max()?;
    is_far_less(opened_bytes, opened_bytes + unread_bytes).then_some(largest)
}

fn shortfall(idle: &Work, busy: &Work) -> Option<Shortfall> {
    in_files(idle, busy)
        .or_else(|| in_pipe(idle, busy))
        .or_else(|| in_discards(idle, busy))
}

/// The named files count together. A side that has only looked at one may have found it up to date.
fn in_files(idle: &Work, busy: &Work) -> Option<Shortfall> {
    let mut less = 0;
    let mut made = Vec::new();
    for (name, of_idle, of_busy) in shared_paths(idle, busy) {
        if let Handling::Made(bytes) = of_idle {
            less += bytes;
        }
        if let (Handling::Made(_) | Handling::Untouched, Handling::Made(bytes)) = (of_idle, of_busy)
        {
            made.push((*bytes, name));
        }
    }

    let more = made.iter().map(|(bytes, _)| bytes).sum();
    let (_, largest) = made.into_iter().max()?;
    let outlet = Outlet::File {
        name: largest.to_owned(),
    };
    is_far_less(less, more).then_some(Shortfall { outlet, less, more })
}

/// A writer's count has its logs too, so the reader must bear it out: the same reader has read that much more.
fn in_pipe(idle: &Work, busy: &Work) -> Option<Shortfall> {
    idle.pipes.iter().find_map(|pipe| {
        let full = busy
            .pipes
            .iter()
            .find(|other| other.mark == pipe.mark && other.reader == pipe.reader)?;
        let surplus = full.read_bytes.checked_sub(pipe.read_bytes)?;

        let less = pipe.written_bytes;
        let more = full.written_bytes.min(less + surplus);
        let outlet = Outlet::Pipe {
            reader: pipe.reader.clone(),
        };
        (more >= FEWEST_TELLING_BYTES && is_far_less(less, more)).then_some(Shortfall {
            outlet,
            less,
            more,
        })
    })
}

fn in_discards(idle: &Work, busy: &Work) -> Option<Shortfall> {
    idle.discards.iter().find_map(|discard| {
        let full = busy
            .discards
            .iter()
            .find(|other| other.mark == discard.mark)?;
        let (less, more) = (discard.most, full.least);
        let outlet = Outlet::NullDevice;
        (more >= FEWEST_TELLING_BYTES && is_far_less(less, more)).then_some(Shortfall {
            outlet,
            less,
            more,
        })
    })
}
