//! The account of a gap in sentences: its parts, each cause, what is left, and what could not be seen.

use crate::analysis::{CellResult, Explanation, MovedFunction, MovedWait, TimeChange};
use crate::display::findings::reason_text;
use crate::model::{
    BlindSpot, Estimate, Frame, Plan, Runtime, SECONDS, WaitObject, clip_middle, counted,
    format_difference, metric_words, printable,
};

/// From this share of the time under the profiler on, code without a name is worth a word.
const NOTABLE_SHARE: f64 = 0.1;
/// Of a longer way through the stack, the start and the end are shown.
const LONGEST_WAY: usize = 4;
const LONGEST_NAME: usize = 80;

fn seconds(difference: f64) -> String {
    format_difference(difference, SECONDS)
}

fn with_interval(value: f64, interval: Option<(f64, f64)>) -> String {
    match interval {
        Some((low, high)) => format!("{} [{}, {}]", seconds(value), seconds(low), seconds(high)),
        None => seconds(value),
    }
}

fn change_words(change: TimeChange) -> String {
    with_interval(change.difference, change.low.zip(change.high))
}

/// The gap, then up to `most` causes with the largest first, and then what they leave open.
pub fn account(why: &Explanation, most: usize) -> Vec<String> {
    let functions = why
        .functions
        .iter()
        .map(|function| (function.change, function_line(function)));
    let waits = why.waits.iter().map(|wait| (wait.change, wait_line(wait)));
    let mut causes = Vec::from_iter(functions.chain(waits));
    causes
        .sort_by(|(left, _), (right, _)| right.difference.abs().total_cmp(&left.difference.abs()));
    let others = causes.split_off(most.min(causes.len()));

    let mut lines = vec![gap_line(why)];
    lines.extend(causes.into_iter().map(|(_, line)| line));
    if !others.is_empty() {
        let sum = others.iter().map(|(change, _)| change.difference).sum();
        lines.push(format!("{} more moved, by {}.", others.len(), seconds(sum)));
    }
    lines.extend(closing_line(why));
    lines
}

fn gap_line(why: &Explanation) -> String {
    let subject = match &why.result {
        Some(result) => format!("each iteration of {}", result.label()),
        None => metric_words(&why.metric).to_string(),
    };
    let Some(gap) = why.gap else {
        return format!("The timed rounds show no gap in {subject}.");
    };

    let parts = [
        (why.parts.cpu, "CPU work"),
        (why.parts.blocked, "blocked"),
        (why.parts.queued, "queued"),
        (
            why.parts.off_cpu.filter(|_| why.parts.blocked.is_none()),
            "off the CPU",
        ),
    ];
    let part = |(estimate, name): (Option<Estimate>, &str)| {
        let Estimate { value, interval } = estimate?;
        Some(format!("{} {name}", with_interval(value, interval)))
    };
    let parts = Vec::from_iter(parts.into_iter().filter_map(part));
    if parts.is_empty() {
        return format!("The gap in {subject} is {}.", seconds(gap));
    }
    format!(
        "The gap in {subject} is {}: {}.",
        seconds(gap),
        parts.join(", ")
    )
}

fn way_words(way: &[Frame]) -> String {
    let name = |frame: &Frame| {
        let mark = if frame.is_edited { " (edited)" } else { "" };
        format!("{}{mark}", clip_middle(&frame.name, LONGEST_NAME))
    };
    let mut names = Vec::from_iter(way.iter().map(name));
    if names.len() > LONGEST_WAY {
        names.splice(1..names.len() + 2 - LONGEST_WAY, ["…".to_owned()]);
    }
    names.join(" → ")
}

fn function_line(function: &MovedFunction) -> String {
    let mut line = clip_middle(&function.name, LONGEST_NAME);
    let mut remarks = Vec::from_iter(function.place.as_deref());
    remarks.extend(function.is_edited.then_some("edited"));
    if !remarks.is_empty() {
        line += &format!(" ({})", remarks.join(", "));
    }

    line += &format!(": {}", change_words(function.change));
    if !function.callees.is_empty() {
        line += &format!(", spent in {}", way_words(&function.callees));
    }
    if !function.callers.is_empty() {
        line += &format!(", called from {}", way_words(&function.callers));
    }
    line + "."
}

fn wait_line(wait: &MovedWait) -> String {
    let object = match &wait.object {
        WaitObject::File(name) => format!(" on {name}"),
        WaitObject::Files => " on various files".to_owned(),
        WaitObject::Socket => " on a socket".to_owned(),
        WaitObject::Pipe => " on a pipe".to_owned(),
        WaitObject::Nothing | WaitObject::Unknown(_) => String::new(),
    };
    let MovedWait {
        call,
        calls_before,
        calls_after,
        ..
    } = wait;
    format!(
        "{call}{object}: {calls_before:.0} → {calls_after:.0} calls, {}.",
        change_words(wait.change)
    )
}

fn closing_line(why: &Explanation) -> Option<String> {
    if why.rounds == 0 {
        return None;
    }
    let rounds = counted(why.rounds, "profiled round");
    let has_causes = !why.functions.is_empty() || !why.waits.is_empty();
    let Some((gap, unexplained)) = why.gap.zip(why.unexplained) else {
        if has_causes {
            return Some(format!("That is from {rounds}."));
        }
        return why
            .failure
            .is_none()
            .then(|| format!("No function was shown to have moved in {rounds}."));
    };

    // With the other sign, the causes have moved by more than the whole gap.
    let rest = if unexplained * gap > 0.0 {
        seconds(unexplained)
    } else {
        "none".to_owned()
    };
    if has_causes {
        return Some(format!("After {rounds}, {rest} is unexplained."));
    }
    Some(format!(
        "No function was shown to have moved in {rounds}, and {rest} is unexplained."
    ))
}

/// What the account cannot show, each with the way out.
pub fn limits_of_account(plan: &Plan, cell: &CellResult, why: &Explanation) -> Vec<String> {
    let mut limits = Vec::new();
    if let Some(unsampled) = why.unsampled.filter(|_| why.blind_spots.is_empty()) {
        limits.push(format!(
            "No sample has seen {} of the CPU work. That is so for Node's own threads and for a worker that it ends by force, and \
             for the kernel unless kernel.perf_event_paranoid is 1 or less.",
            seconds(unsampled)
        ));
    }
    if let Some(reason) = why.failure.as_ref().map(|reason| reason_text(plan, reason)) {
        if why.functions.is_empty() {
            limits.push(format!("No function can be named: {reason}"));
            limits.extend(why.blind_spots.iter().filter_map(blind_spot_words));
            return limits;
        }
        limits.push(format!("The profile ended early: {reason}"));
    }

    limits.extend(why.blind_spots.iter().filter_map(blind_spot_words));
    if why.without_symbols >= NOTABLE_SHARE {
        let percent = why.without_symbols * 100.0;
        limits.push(match why.chief_installed_program.as_deref().map(printable) {
            Some(program) => format!(
                "{percent:.0}% of the time is in code without symbols, above all in the installed {program}. Its debug package has them."
            ),
            None => format!(
                "{percent:.0}% of the time is in code without symbols. Build it without stripping them, or install its debug package."
            ),
        });
    }
    if why.generated >= NOTABLE_SHARE {
        limits.push(format!(
            "{:.0}% of the time is in code that is generated at run time. It has names if its runtime writes /tmp/perf-PID.map, \
             which most do at a flag such as --perf-basic-prof.",
            why.generated * 100.0
        ));
    }
    if plan.cells[cell.id].has_service && why.tree.calls.is_empty() && !why.comparisons.is_empty() {
        limits.push("The profile is of the client, and not of its server.".to_owned());
    }
    if cell.harness.is_some() && why.result.is_none() {
        limits.push(
            "No result that moved was run alone, and a harness that chooses its own number of iterations evens out these times."
                .to_owned(),
        );
    }
    limits
}

fn blind_spot_words(spot: &BlindSpot) -> Option<String> {
    let words = match spot {
        BlindSpot::NoPerf(obstacle) => {
            return Some(format!("No native function can be named: {obstacle}"));
        }
        BlindSpot::Unsampled(Runtime::Python) => {
            "A Python could not be sampled, so its functions have no names. It takes CPython 3.8 or later with ctypes, without -E, -I or -S, \
             and a command that sets PYTHONPATH must keep what that held."
        }
        BlindSpot::Unsampled(Runtime::Node) => {
            "A Node gave no samples, so its functions have no names. It must end by itself, and a command that sets NODE_OPTIONS \
             must keep what that held."
        }
        BlindSpot::Unsampled(Runtime::Java) => {
            "A Java gave no samples, so its methods have no names. It must end by itself, as a service does not, and a command \
             that sets JAVA_TOOL_OPTIONS must keep what that held."
        }
        BlindSpot::NoReaderForJava => {
            "Java's samples are read by jfr, which comes with a JDK. On Debian: apt install default-jdk-headless."
        }
        BlindSpot::UntracedCommand => {
            "No wait can be named, as the command may not be traced. Set the sysctl kernel.yama.ptrace_scope to 1 or 0, and in a \
             container allow ptrace."
        }
        BlindSpot::UntracedService => {
            "The waits of the service cannot be named, as it may not be traced. Set the sysctl kernel.yama.ptrace_scope to 0."
        }
        BlindSpot::Unknown(_) => return None,
    };
    Some(words.to_owned())
}
