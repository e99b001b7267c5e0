//! Reasons why a verdict may not be about the tools. Each stands beside its verdict wherever that is shown.

use std::collections::BTreeSet;

use lazy_regex::regex_is_match;

use super::comparison::{Comparison, Verdict};
use super::samples::Samples;
use super::tail::{FAR, NEAR};
use crate::model::{
    CellId, DUET_CPU, Gauge, PEAK_RSS, RunState, WALL, counted, is_interpreter, metric_words, quote,
};

/// Past this ratio the two sides of a duet are hardly alike, and may disturb each other unequally.
const UNLIKE_RATIO: f64 = 1.2;
/// A shorter command is over within about one turn on the CPU.
const SHORTEST_DUET_SECONDS: f64 = 0.005;
const SHORTEST_SAMPLED_SECONDS: f64 = 0.02;

/// Whether every value is a multiple of some power of ten that is more than `margin` of the first.
fn is_coarse<'a>(mut values: impl Iterator<Item = &'a f64> + Clone, margin: f64) -> bool {
    let Some(first) = values.clone().next().filter(|first| **first > 0.0) else {
        return false;
    };
    let step = 10_f64.powf((first * margin).log10().floor() + 1.0);
    values.all(|value| (value / step - (value / step).round()).abs() < 1e-9)
}

/// Those that hold for all that is compared between a cell and its reference.
pub fn of_sides(samples: &Samples, sides: [CellId; 2]) -> Vec<String> {
    let run = samples.run;
    let mut caveats = Vec::new();
    let [own, theirs] = sides.map(|side| &run.plan.cells[side].conditions);
    let unlike = own
        .keys()
        .chain(theirs.keys())
        .filter(|key| own.get(*key) != theirs.get(*key));
    let unlike = Vec::from_iter(BTreeSet::from_iter(unlike.cloned())).join(", ");
    if !unlike.is_empty() {
        caveats.push(format!(
            "unlike sides: their untimed steps or settings differ ({unlike}), and the gap may be due to that"
        ));
    }
    let lacks_output = |cell: CellId| {
        run.cells[cell].has_run_without_output || samples.row_count(cell) == Some(0.0)
    };
    for [side, other] in [sides, [sides[1], sides[0]]] {
        if lacks_output(side) && run.cells[other].has_output && !lacks_output(other) {
            let [silent, other] = [side, other].map(|cell| run.plan.cell_label(cell));
            caveats
                .push(format!("no output: {silent} wrote none, and may have done no work, where {other} wrote some"));
        }
    }
    if !run.settings.has_rules_of_release_1() && unlike.is_empty() && are_the_same(run, sides) {
        caveats.push(
            "same program: both sides are the same bytes, with the same arguments".to_owned(),
        );
    }
    caveats
}

pub fn of_figures(samples: &Samples, comparison: &Comparison) -> Vec<String> {
    let run = samples.run;
    let sides = [comparison.cell, comparison.reference_cell];
    let mut caveats = Vec::new();
    for side in sides
        .into_iter()
        .filter(|side| samples.is_at_memory_floor(*side, &comparison.metric))
    {
        let label = run.plan.cell_label(side);
        caveats.push(format!(
            "at the launcher's floor: the true {PEAK_RSS} of {label} may be far lower"
        ));
    }
    let values = sides
        .iter()
        .flat_map(|side| samples.series(*side, comparison.subject()));
    // A count has no digits that could be missing.
    let is_exact = comparison.info.may_be_zero;
    if comparison.verdict == Verdict::Equivalent
        && !is_exact
        && is_coarse(values, comparison.margin)
    {
        caveats.push(
            "rounded: the metric has too few digits to show a difference of the margin's size"
                .to_owned(),
        );
    }
    if !run.settings.has_rules_of_release_1() {
        caveats.extend(lopsided(samples, comparison));
    }
    let is_brief = |side: &CellId| {
        samples
            .typical(*side, WALL)
            .is_some_and(|usual| usual < SHORTEST_SAMPLED_SECONDS)
    };
    if comparison.metric == Gauge::TreeMemory.name()
        && run.environment.platform == "linux"
        && sides.iter().any(is_brief)
    {
        caveats.push(
            "too short to sample: under 20 ms, the peak of its memory may fall between samples"
                .to_owned(),
        );
    }
    if comparison.metric == DUET_CPU && run.plan.group_of(comparison.cell).has_duets() {
        caveats.extend(of_duet(samples, comparison));
    }
    caveats
}

/// Whether it is at a path within a copy, and is no script.
fn is_own_binary(program: &str) -> bool {
    let is_script = regex_is_match!(r"(?i)\.(sh|bash|py|pl|rb|js|lua|cmd|bat|ps1)$", program);
    regex_is_match!(r"^[^/\\:~]+[/\\]", program) && !is_script && !is_interpreter(program)
}

fn are_the_same(run: &RunState, sides: [CellId; 2]) -> bool {
    let [own, theirs] = sides.map(|cell| {
        let hashed = |text: String, (name, hash): (&String, &String)| {
            text.replace(&format!(" {} ", quote(name)), &format!(" {hash} "))
        };
        let planned = &run.plan.cells[cell];
        // A hook, a variable or a server may give one command other work for each side.
        let is_set_apart = planned
            .conditions
            .values()
            .any(|text| text.contains("{{") || text.contains("BG_"));
        let programs = &run.cells[cell].programs;
        // In a copy of its own, any other program reads other files. Among many commits, most change no program.
        let may_differ = run.plan.tool_of(cell).revision.is_some()
            && (run.plan.group_of(cell).cells.len() > 2
                || !programs.keys().any(|name| is_own_binary(name)));
        let is_known = !programs.is_empty() && !is_set_apart && !planned.has_service && !may_differ;
        is_known.then(|| {
            programs
                .iter()
                .fold(format!(" {} ", planned.command), hashed)
        })
    });
    own.is_some() && own == theirs
}

fn lopsided(samples: &Samples, comparison: &Comparison) -> Option<String> {
    let Comparison {
        cell,
        reference_cell: reference,
        metric,
        ..
    } = comparison;
    let ratio = comparison.ratio?;
    let tail = samples.tail(*cell, *reference, comparison.subject(), 1.0);
    let alpha = samples.alpha_for(*cell, comparison.subject(), samples.run.settings.alpha());
    let (tail, ratio, sides) = match tail.above > tail.below {
        true => (tail, ratio, [*cell, *reference]),
        false => (tail.inverse(), 1.0 / ratio, [*reference, *cell]),
    };
    (ratio <= NEAR && tail.leans_above(alpha)).then(|| {
        let [larger, smaller] = sides.map(|side| samples.run.plan.cell_label(side));
        format!(
            "lopsided: {larger} had over {FAR} times the {} of {smaller} in {} of {}, and the reverse in {}",
            metric_words(metric) + &comparison.result.as_ref().map(|name| format!(" in {name}")).unwrap_or_default(),
            tail.above,
            counted(tail.rounds, "round"),
            tail.below
        )
    })
}

fn of_duet(samples: &Samples, duet: &Comparison) -> Vec<String> {
    let mut caveats = Vec::new();
    let Some(ratio) = duet.estimate() else {
        return caveats;
    };
    if let Some(wall) = samples.wall_beyond_duets(duet.cell, duet.reference_cell) {
        caveats.push(format!(
            "not CPU work: by wall time the ratio is {}. A duet cannot see a sleep, a wait or a lost thread",
            wall.as_ratio()
        ));
    }
    if ratio.value.max(1.0 / ratio.value) > UNLIKE_RATIO {
        caveats.push(
            "far from 1: a duet is for two builds of one program, and may misjudge the size of this gap".to_owned(),
        );
    }
    if samples
        .typical(duet.cell, DUET_CPU)
        .is_some_and(|usual| usual < SHORTEST_DUET_SECONDS)
    {
        caveats.push(
            "too short for a duet: under 5 ms the two hardly take turns, so it gains nothing"
                .to_owned(),
        );
    }
    caveats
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
