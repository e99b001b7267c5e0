//! Which ends of the processes within a command are failures that its exit code hides.
//!
//! Many programs fail as a matter of course, and many helpers are killed by whoever started them. So most ends count
//! only where the other side shows that it could have gone otherwise.

use lazy_regex::regex_is_match;

use crate::model::{Fate, ProcessEnd, ProcessRole};

/// How `xargs` tells that some call has exited with a code other than 0.
const CODE_OF_XARGS: i32 = 123;

/// Whether the end is a failure even if every side has it.
pub fn is_certain(end: &ProcessEnd) -> bool {
    match end.role {
        ProcessRole::PipedInCommand => matches!(end.fate, Fate::Signalled(_)),
        ProcessRole::InCommand | ProcessRole::PipedInScript => end.fate.is_crash(),
        ProcessRole::InScript | ProcessRole::Helper => false,
    }
}

/// A stage of the command's own pipe that has failed. Without the pipe that would be an error, whatever the other side does.
pub fn failed_stage(ends: &[ProcessEnd]) -> Option<&ProcessEnd> {
    let has_answer_of_no = ends.iter().any(asks_a_question);
    let passes_answer_on = |end: &ProcessEnd| {
        has_answer_of_no && end.program == "xargs" && end.fate == Fate::Exited(CODE_OF_XARGS)
    };
    ends.iter()
        .filter(|end| end.ends_stage && end.fate.is_failure())
        .find(|end| !asks_a_question(end) && !passes_answer_on(end))
}

/// The first failure among one side's processes that the other side does not share. One that is certain is left out,
/// as its own side answers for it.
pub fn unlike_end<'a>(own: &'a [ProcessEnd], theirs: &[ProcessEnd]) -> Option<&'a ProcessEnd> {
    own.iter()
        .filter(|end| end.fate.is_failure() && !is_certain(end))
        .find(|end| sets_apart(end, own, theirs))
}

fn sets_apart(failure: &ProcessEnd, own: &[ProcessEnd], theirs: &[ProcessEnd]) -> bool {
    if failure.fate == Fate::NotStarted {
        return only_other_side_runs(&failure.program, own, theirs);
    }
    let is_shared = theirs.iter().any(|other| other.fate == failure.fate);
    if failure.fate.is_crash() {
        return !is_shared;
    }
    if !failure.role.is_piped() && (asks_a_question(failure) || does_a_chore(failure)) {
        return false;
    }

    let mut same_calls = theirs
        .iter()
        .filter(|other| is_same_call(other, failure))
        .peekable();
    if same_calls.peek().is_some() {
        return same_calls.all(|other| ![failure.fate, Fate::Excused].contains(&other.fate));
    }

    // The other side runs something else in its place. What a script or a program runs outside a pipe, it has had the
    // chance to check.
    let is_plain_failure = matches!(failure.fate, Fate::Exited(_)) && !asks_a_question(failure);
    let may_be_checked = [ProcessRole::InScript, ProcessRole::Helper].contains(&failure.role);
    let is_unchecked = !may_be_checked && !is_shared;
    is_plain_failure && (is_unchecked || takes_place_of_success(failure, own, theirs))
}

fn is_same_call(one: &ProcessEnd, other: &ProcessEnd) -> bool {
    one.program == other.program && one.arguments == other.arguments
}

/// Whether its program always succeeds on the other side, and does so in a call that this side lacks. The two calls
/// then differ only in a word such as a temporary name. A probe that a script has gained takes no call's place.
fn takes_place_of_success(failure: &ProcessEnd, own: &[ProcessEnd], theirs: &[ProcessEnd]) -> bool {
    let calls = || {
        theirs
            .iter()
            .filter(|other| other.program == failure.program)
    };
    // A build tool tries things out, and does so only on a side that it has to build.
    let own_calls = own.iter().filter(|end| end.program == failure.program);
    if failure.role == ProcessRole::Helper && own_calls.count() != calls().count() {
        return false;
    }

    let is_lacking = |call: &ProcessEnd| !own.iter().any(|end| is_same_call(end, call));
    calls().all(|call| call.fate == Fate::Exited(0)) && calls().any(is_lacking)
}

/// Whether the other side has run a program with this name, and this side never has. An empty name fits any.
fn only_other_side_runs(name: &str, own: &[ProcessEnd], theirs: &[ProcessEnd]) -> bool {
    let is_unstarted = |end: &ProcessEnd| end.fate == Fate::NotStarted;
    if theirs
        .iter()
        .any(|other| is_unstarted(other) && other.program == name)
    {
        return false;
    }
    // A script has the name of its interpreter before its own.
    let has_name =
        |other: &&ProcessEnd| name.is_empty() || other.program.split(' ').any(|word| word == name);
    let is_run_here = |other: &ProcessEnd| {
        own.iter()
            .any(|end| !is_unstarted(end) && end.program == other.program)
    };

    let started = theirs.iter().filter(|other| !is_unstarted(other));
    started.filter(has_name).any(|other| !is_run_here(other))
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
