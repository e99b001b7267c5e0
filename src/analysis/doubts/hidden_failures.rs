//! Which ends of the processes within a command are failures that its exit code hides.
//!
//! Many programs fail as a matter of course, and many helpers are killed by whoever started them. So most ends count
//! only where the other side shows that it could have gone otherwise.

use lazy_regex::regex_is_match;

use crate::model::{Fate, ProcessEnd, ProcessRole};

/// Whether the end is a failure even if every side has it.
pub fn is_certain(end: &ProcessEnd) -> bool {
    match end.role {
        ProcessRole::PipedInCommand => matches!(end.fate, Fate::Signalled(_)),
        ProcessRole::InCommand | ProcessRole::PipedInScript => end.fate.is_crash(),
        ProcessRole::InScript | ProcessRole::Helper => false,
    }
}

/// The first failure among one side's processes that the other side does not share. One that is certain is left out,
/// as its own side answers for it.
pub fn unlike_end<'a>(own: &'a [ProcessEnd], theirs: &[ProcessEnd]) -> Option<&'a ProcessEnd> {
    own.iter()
        .filter(|end| end.fate.is_failure() && !is_certain(end))
        .find(|end| sets_apart(end, theirs))
}

fn sets_apart(failure: &ProcessEnd, theirs: &[ProcessEnd]) -> bool {
    let is_shared = theirs.iter().any(|other| other.fate == failure.fate);
    if failure.fate.is_crash() {
        return !is_shared;
    }
    if !failure.role.is_piped() && (asks_a_question(failure) || does_a_chore(failure)) {
        return false;
    }

    let mut same_calls = theirs
        .iter()
        .filter(|other| other.program == failure.program && other.arguments == failure.arguments)
        .peekable();
    if same_calls.peek().is_some() {
        return same_calls.all(|other| ![failure.fate, Fate::Excused].contains(&other.fate));
    }

    // The other side runs something else in its place. What a script runs outside a pipe, it has had the chance to check.
    let is_plain_failure = matches!(failure.fate, Fate::Exited(_)) && !asks_a_question(failure);
    is_plain_failure && failure.role != ProcessRole::InScript && !is_shared
}

/// Whether its exit code is the answer "no", as when `grep` finds nothing.
fn asks_a_question(end: &ProcessEnd) -> bool {
    let can_ask = regex_is_match!(
        r"^([efz]?grep|rg|ag|ack|ugrep|pgrep|diff|cmp|test|\[|expr|which|tty)$",
        &end.program
    );
    can_ask && end.fate == Fate::Exited(1)
}

/// Whether it fails only because another side's run has done the same already.
fn does_a_chore(end: &ProcessEnd) -> bool {
    regex_is_match!(r"^(mkdir|mkfifo|rm|rmdir|ln|kill)$", &end.program)
}
