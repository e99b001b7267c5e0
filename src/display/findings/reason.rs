//! Why there is no verdict or no comparison, in words that follow a colon.

use super::doubt::doubt_words;
use super::proof;
use crate::analysis::{Analysis, ChangeNote, Difference, Reason};
use crate::display::tone::Tone;
use crate::model::{Finding, Gauge, Plan, SYSTEM, USER, params_text, printable, quote};

const NOT_REACHED: &str = "it exited with an error, and without this result";

pub fn reason_finding(plan: &Plan, reason: &Reason) -> Finding {
    Finding::new(reason, reason_text(plan, reason))
}

pub fn reason_text(plan: &Plan, reason: &Reason) -> String {
    let label = |cell: &_| plan.cell_label(*cell);

    match reason {
        Reason::NotCompleted { cell, status } => format!("{} is {}", label(cell), status.word()),
        Reason::FailedCheck { cell, check } => {
            format!("{} failed the check \"{check}\"", label(cell))
        }
        Reason::InDoubt { cell, doubt } => format!("{} {}", label(cell), doubt_words(plan, doubt)),
        Reason::NotReached => proof::NOT_REACHED.to_owned(),
        Reason::ResultError { cell, error } => {
            format!("{} reported an error: {error}", label(cell))
        }
        Reason::ResultNotReached { cell } => {
            format!("{} reported an error: {NOT_REACHED}", label(cell))
        }
        Reason::ComesAndGoes {
            cell,
            count,
            rounds,
        } => format!(
            "it comes and goes: {} had it in {count} of {rounds} rounds",
            label(cell)
        ),
        Reason::UnequalNamesakes { own, theirs } => format!(
            "{own} benchmarks share its name, and {theirs} on the other side, so they cannot be paired. \
             Give each a name of its own; Criterion prints only 100 bytes of one"
        ),
        Reason::OneLastDigit => {
            "the gap is one last digit, which rounding may have made. Print more digits, or time more work"
                .to_owned()
        }
        Reason::NoDirection { metric } => {
            format!("nothing says which way {metric} is better. Pass --better lower or --better higher")
        }
        Reason::UnknownTest { name } => {
            format!("the run used the test {name}, which takes a newer benchgate")
        }
        Reason::UnknownStoppingRule { name } => {
            format!("the run used the stopping rule {name}, which takes a newer benchgate")
        }
        Reason::UnknownDesign => {
            "the run used a kind of comparison that takes a newer benchgate".to_owned()
        }
        Reason::UnknownDirection { metric } => {
            format!("it takes a newer benchgate to tell what is better in {metric}")
        }
        Reason::OtherDuetReference => "some of its duets were with another reference".to_owned(),
        Reason::DuetsSeeOneCpu => "a duet shows it one CPU, and its ordinary runs use more. Their \
            CPU time must be equivalent too; add rounds"
            .to_owned(),
        Reason::DuetsDisagree { ordinary } => format!(
            "a duet shows it one CPU, and its ordinary runs disagree: their CPU time changed by {}. \
             Use --metric cpu without --duet",
            ordinary.as_change()
        ),
        Reason::BothAtMemoryFloor { metric } => {
            format!("both are at the launcher's floor for {metric}")
        }
        Reason::UnusableValue { metric } => unusable_value(metric),
        Reason::IntervalIncludesOne => "the interval includes 1; add rounds".to_owned(),
        Reason::TooFewRounds { fewest } => format!("too few rounds; it takes {fewest} or more"),
        Reason::OutOfTime { fewest } => {
            format!("too few rounds; it takes {fewest} or more. Raise --max-time")
        }

        Reason::NoResultYet => "it has no result yet".to_owned(),
        Reason::NotInBaseline { cell } => {
            format!("the baseline has no result named {}", label(cell))
        }
        Reason::CaseNotInBaseline { stage, case } => {
            format!("the baseline has no result with the id {stage} / {case}")
        }
        Reason::ToolNotInBaseline { tool, target } => {
            format!("the baseline has no result for {tool} on the target {target}")
        }
        Reason::MetricNotInBaseline { metric } if metric.unit.is_empty() => {
            format!("the baseline has no {}", metric.name)
        }
        Reason::MetricNotInBaseline { metric } => {
            format!("the baseline has no {} in {}", metric.name, metric.unit)
        }
        Reason::ParametersDiffer { before, now } => format!(
            "the parameters differ: {}, now {}",
            params_text(&**before),
            params_text(&**now)
        ),
        Reason::CommandDiffers(difference) => {
            format!("the command differs: {}", then_and_now(difference))
        }
        Reason::MethodDiffers(difference) => {
            format!("the method differs: {}", then_and_now(difference))
        }
        Reason::VersionDiffers(difference) => {
            format!("the tool version differs: {}", then_and_now(difference))
        }
        Reason::InputChanged { file } => format!(
            "{} is not the file that the baseline was measured on. Measure that again, or pass --allow input_differs",
            quote(file)
        ),
        Reason::FailedInBaseline { codes } => format!(
            "runs of the baseline failed with {}, and are no figures. Measure it again, or {}",
            exits_text(codes),
            listing_advice(codes)
        ),
        Reason::FailsSinceBaseline { codes } => format!(
            "runs failed with {}, and none of the baseline's did. Mend that, or {}",
            exits_text(codes),
            listing_advice(codes)
        ),
        Reason::MedianNotPositive => "a median is zero or negative".to_owned(),

        Reason::DidNotRun {
            status,
            explanation,
        } => format!(
            "it is {}: {}. Leave it out with --tools or --skip-stages if that is as it should be",
            status.word(),
            explanation.trim_end_matches('.')
        ),
        Reason::RanAlone => "it ran alone; give --baseline or a second tool".to_owned(),
        Reason::NothingInCommon => "the two sides have no result in common".to_owned(),
        Reason::OtherUnit => {
            "the other side has it in another unit or package. Give both the same".to_owned()
        }
        Reason::OtherName => "the other side has it under a name that differs only by options of the harness, \
            or by stray output. Give both the same, as --same does with the benchmark's source".to_owned(),
        Reason::LineUnmatched => "one side prints a line with its name that the regex does not match. Widen the regex".to_owned(),
        Reason::ResultSkipped => "its harness skipped it. Mend the cause, or remove the benchmark".to_owned(),
        Reason::MoreSkips { more } => format!(
            "it is missing, and its harness skipped {more} more than the other side's. pytest says why if it is run with -rs"
        ),
        Reason::ResultLost => NOT_REACHED.to_owned(),

        Reason::UnlikeExitCode { code } => format!("exit {code}, unlike either end"),
        Reason::LacksFigure => "it lacks the figure in a round".to_owned(),
        Reason::ForkNotBuilt => "where it parted from the good end cannot be built".to_owned(),
        Reason::CandidateFailed { error } | Reason::ProfilerFailed { error } => error.clone(),

        Reason::NoSymbols {
            cells,
            installed_program,
        } => {
            let sides = Vec::from_iter(cells.iter().map(label)).join(" and ");
            match installed_program.as_deref().map(printable) {
                Some(program) => format!(
                    "{sides} spends its time in the installed {program}, which has no symbols. Install its debug package."
                ),
                None => format!(
                    "the code of {sides} has no symbols. Build it and its libraries without stripping them."
                ),
            }
        }
    }
}

/// The system's own metrics lack a value for causes that are known.
fn unusable_value(metric: &str) -> String {
    if [USER, SYSTEM].contains(&metric) {
        return format!(
            "{metric} time was zero in a round. The kernel splits CPU time by ticks, which a short \
             run may miss: use --metric cpu"
        );
    }
    let unusable = format!("{metric} was missing, zero or negative in a round");
    match metric.parse() {
        Ok(Gauge::Queued | Gauge::Blocked) => format!(
            "{unusable}. Linux tells it only of a command that has one thread and no children: use \
             --metric wall"
        ),
        Ok(Gauge::ServiceCpu) => format!(
            "{unusable}. If the server ignores SIGCHLD, its workers can be counted only where \
             perf_event_open is allowed"
        ),
        _ => unusable,
    }
}

/// `the host was A, now B`.
pub fn change_note(note: &ChangeNote) -> String {
    let (what, difference) = match note {
        ChangeNote::ToolVersion { tool, difference } => (tool.as_str(), difference),
        ChangeNote::Host(difference) => ("the host", difference),
        ChangeNote::Var { name, difference } => (name.as_str(), difference),
    };
    format!("{what} was {}", then_and_now(difference))
}

fn exits_text(codes: &[i32]) -> String {
    let exits = codes.iter().map(|code| format!("exit {code}"));
    exits.collect::<Vec<_>>().join(" or ")
}

fn listing_advice(codes: &[i32]) -> String {
    let list = codes
        .iter()
        .map(i32::to_string)
        .collect::<Vec<_>>()
        .join(",");
    format!("if that is no failure, list it in both runs: -i={list}, or `ok_codes` in a suite")
}

/// What must be read before any figure against a baseline that comes from another host.
pub fn other_host_statement(analysis: &Analysis) -> Option<(Tone, String)> {
    let Difference { before, now } = analysis.other_host()?;
    let text = format!(
        "The baseline is from another host, so a change since then may be the host's. It was measured on {before}, \
         and this run on {now}."
    );
    Some((Tone::Caution, printable(&text)))
}

fn then_and_now(Difference { before, now }: &Difference) -> String {
    format!("{before}, now {now}")
}
