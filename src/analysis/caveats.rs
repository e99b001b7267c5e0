//! Finds the reasons why a verdict may not be about the tools. Each stands beside its verdict wherever that is shown.

use std::collections::BTreeSet;

use lazy_regex::regex_is_match;

use super::comparison::Comparison;
use super::reach::{is_reach_known, possible_stand_in, used_same_bytes};
use super::samples::Samples;
use super::tail::NEAR;
use super::verdict::Verdict;
use super::warning::Warning;
use crate::model::{CellId, DUET_CPU, DoubtKind, Gauge, RunState, WALL, is_interpreter, quote};

/// Past this ratio the two sides of a duet are hardly alike, and may disturb each other unequally.
const UNLIKE_RATIO: f64 = 1.2;

/// A shorter command is over within about one turn on the CPU.
const SHORTEST_DUET_SECONDS: f64 = 0.005;

const SHORTEST_SAMPLED_SECONDS: f64 = 0.02;

/// The warnings that hold for all that is compared between a cell and its reference.
pub fn of_sides(samples: &Samples, cell: CellId, reference: CellId) -> Vec<Warning> {
    let run = samples.run;
    let mut warnings = Vec::new();

    let keys = unlike_conditions(run, cell, reference);
    let are_alike = keys.is_empty();
    if !are_alike {
        warnings.push(Warning::UnlikeSides { keys });
    }

    let doubts = samples.doubts_of(cell);
    let has_doubt_on_output = doubts
        .on(cell)
        .iter()
        .any(|doubt| doubt.kind() == DoubtKind::OutputSize);
    for (silent, other) in [(cell, reference), (reference, cell)] {
        let other_has_output = run.cells[other].has_output && !lacks_output(samples, other);
        if other_has_output && lacks_output(samples, silent) && !has_doubt_on_output {
            warnings.push(Warning::NoOutput { silent, other });
        }
    }

    // Traced runs tell whether all that the sides use is the same, and not only their programs.
    if are_alike
        && !is_reach_known(run, cell, reference)
        && !run.settings.has_rules_of_release_1()
        && are_the_same(run, cell, reference)
    {
        warnings.push(Warning::SameProgram);
    }

    if let Some(file) = possible_stand_in(run, cell, reference) {
        warnings.push(Warning::UnexplainedFile { file: file.clone() });
    }
    if let Some(proof) = &run.cells[cell].proof
        && !proof.edited_inputs.is_empty()
    {
        let files = proof.edited_inputs.clone();
        warnings.push(Warning::EditedInput { files });
    }
    warnings
}

/// The warnings that come from the figures of one comparison.
pub fn of_figures(samples: &Samples, comparison: &Comparison) -> Vec<Warning> {
    let metric = &comparison.metric.name;
    let mut warnings = Vec::new();

    for cell in [comparison.cell, comparison.reference_cell] {
        if samples.is_at_memory_floor(cell, metric) {
            warnings.push(Warning::AtMemoryFloor { cell });
        }
    }
    if comparison.verdict.has_moved()
        && used_same_bytes(samples.run, comparison.cell, comparison.reference_cell)
    {
        warnings.push(Warning::SameBytesDiffer);
    }
    if is_equivalent_by_rounding(samples, comparison) {
        warnings.push(Warning::Rounded);
    }
    if !comparison.terms.has_rules_of_release_1 {
        warnings.extend(lopsided(samples, comparison));
    }
    if is_too_short_to_sample(samples, comparison) {
        warnings.push(Warning::TooShortToSample);
    }
    if samples.has_duets(comparison.cell) && metric == DUET_CPU {
        warnings.extend(of_duets(samples, comparison));
    }
    warnings
}

/// The keys of the untimed steps and settings in which two cells differ.
fn unlike_conditions(run: &RunState, cell: CellId, reference: CellId) -> Vec<String> {
    let own = &run.plan.cells[cell].conditions;
    let theirs = &run.plan.cells[reference].conditions;
    let keys: BTreeSet<&String> = own.keys().chain(theirs.keys()).collect();
    keys.into_iter()
        .filter(|key| own.get(*key) != theirs.get(*key))
        .cloned()
        .collect()
}

fn lacks_output(samples: &Samples, cell: CellId) -> bool {
    samples.run.cells[cell].has_run_without_output || samples.row_count(cell) == Some(0.0)
}

fn are_the_same(run: &RunState, cell: CellId, reference: CellId) -> bool {
    let Some(own) = command_with_hashes(run, cell) else {
        return false;
    };
    command_with_hashes(run, reference) == Some(own)
}

/// The cell's command with the hash of each program in place of its name, if nothing else bears on its work.
fn command_with_hashes(run: &RunState, cell: CellId) -> Option<String> {
    let planned = &run.plan.cells[cell];
    let programs = &run.cells[cell].programs;

    // A hook, a variable or a server may give one command other work for each side.
    let has_own_values = |text: &String| text.contains("{{") || text.contains("BG_");
    if programs.is_empty() || planned.has_service || planned.conditions.values().any(has_own_values)
    {
        return None;
    }

    if run.plan.tool_of(cell).revision.is_some() {
        // Among many commits, most change no program.
        let is_among_many = run.plan.group_of(cell).cells.len() > 2;
        // In a copy of its own, any other program reads other files.
        let runs_own_binary = programs.keys().any(|name| is_own_binary(name));
        if is_among_many || !runs_own_binary {
            return None;
        }
    }

    let mut command = format!(" {} ", planned.command);
    for (name, hash) in programs {
        command = command.replace(&format!(" {} ", quote(name)), &format!(" {hash} "));
    }
    // Within a script a name may be quoted in any way, and then none was replaced.
    let hashes: BTreeSet<&String> = programs.values().collect();
    command.extend(hashes.into_iter().map(String::as_str));
    Some(command)
}

/// Whether it is at a path within a copy, and is no script.
fn is_own_binary(program: &str) -> bool {
    let is_relative_path = regex_is_match!(r"^[^/\\:~]+[/\\]", program);
    let is_script = regex_is_match!(r"(?i)\.(sh|bash|py|pl|rb|js|lua|cmd|bat|ps1)$", program);
    is_relative_path && !is_script && !is_interpreter(program)
}

fn is_equivalent_by_rounding(samples: &Samples, comparison: &Comparison) -> bool {
    // A count has no digits that could be missing.
    let is_exact = comparison.metric.may_be_zero;
    if comparison.verdict != Verdict::Equivalent || is_exact || comparison.is_unreached() {
        return false;
    }
    let own = samples.series(comparison.cell, comparison.subject());
    let theirs = samples.series(comparison.reference_cell, comparison.subject());
    is_coarse(own.iter().chain(theirs), comparison.terms.margin)
}

/// Whether every value is a multiple of some power of ten that is more than `margin` of the first.
fn is_coarse<'a>(values: impl Iterator<Item = &'a f64>, margin: f64) -> bool {
    let mut values = values.peekable();
    let first = match values.peek() {
        Some(first) if **first > 0.0 => **first,
        _ => return false,
    };
    let step = 10_f64.powf((first * margin).log10().floor() + 1.0);
    values.all(|value| {
        let steps = value / step;
        (steps - steps.round()).abs() < 1e-9
    })
}

fn lopsided(samples: &Samples, comparison: &Comparison) -> Option<Warning> {
    let subject = comparison.subject();
    let mut ratio = comparison.ratio?.value;
    let mut larger = comparison.cell;
    let mut smaller = comparison.reference_cell;

    let mut tail = samples.tail(larger, smaller, subject, 1.0);
    if tail.above <= tail.below {
        std::mem::swap(&mut larger, &mut smaller);
        tail = tail.inverse();
        ratio = 1.0 / ratio;
    }

    let alpha = samples.share_of(samples.alpha(), comparison.cell, subject);
    if ratio > NEAR || !tail.leans_above(alpha) {
        return None;
    }
    Some(Warning::Lopsided {
        larger,
        smaller,
        metric: comparison.metric.name.clone(),
        result: comparison.result.clone(),
        tail,
    })
}

fn is_too_short_to_sample(samples: &Samples, comparison: &Comparison) -> bool {
    let is_sampled = comparison.metric.name == Gauge::TreeMemory.name()
        && samples.run.environment.platform == "linux";
    let is_brief = |cell: CellId| {
        samples
            .typical(cell, WALL)
            .is_some_and(|usual| usual < SHORTEST_SAMPLED_SECONDS)
    };
    is_sampled && (is_brief(comparison.cell) || is_brief(comparison.reference_cell))
}

fn of_duets(samples: &Samples, duets: &Comparison) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let Some(ratio) = duets.ratio else {
        return warnings;
    };

    if let Some(wall) = samples.wall_beyond_duets(duets.cell, duets.reference_cell) {
        warnings.push(Warning::NotCpuWork { wall });
    }
    if ratio.value.max(1.0 / ratio.value) > UNLIKE_RATIO {
        warnings.push(Warning::FarFromOne);
    }
    let usual_seconds = samples.typical(duets.cell, DUET_CPU);
    if usual_seconds.is_some_and(|usual| usual < SHORTEST_DUET_SECONDS) {
        warnings.push(Warning::TooShortForDuet);
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_coarse_when_their_last_digit_is_worth_more_than_the_margin() {
        let cases: [(&[f64], bool); 7] = [
            (&[5.0, 5.0], true),
            (&[0.12, 0.13], true),
            (&[1200.0, 1200.0], true),
            (&[0.123, 0.123], false),
            (&[5.0, 5.01], false),
            (&[1_234_567.0], false),
            (&[], false),
        ];
        for (values, expected) in cases {
            assert_eq!(is_coarse(values.iter(), 0.02), expected, "{values:?}");
        }
    }
}
