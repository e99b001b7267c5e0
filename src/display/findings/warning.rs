//! The reasons to read a verdict or a figure with care, in words.

use indexmap::{IndexMap, IndexSet};

use super::proof::{obstacle_words, untraced_words};
use crate::analysis::{Analysis, CellResult, FAR, Warning};
use crate::model::{CellId, Finding, PEAK_RSS, Plan, counted, format_change, metric_words, quote};

/// The code of a line that counts the findings that are left out of a long list.
pub(super) const MORE: &str = "more";

/// For each cell, of the warnings of its comparisons.
const MOST_OF_COMPARISONS: usize = 12;

pub fn warning_finding(plan: &Plan, warning: &Warning) -> Finding {
    Finding::new(warning, warning_text(plan, warning))
}

fn warning_text(plan: &Plan, warning: &Warning) -> String {
    let label = |cell: &CellId| plan.cell_label(*cell);

    match warning {
        Warning::UnlikeSides { keys } => format!(
            "unlike sides: their untimed steps or settings differ ({}), and the gap may be due to that",
            keys.join(", ")
        ),
        Warning::NoOutput { silent, other } => format!(
            "no output: {} wrote none, and may have done no work, where {} wrote some",
            label(silent),
            label(other)
        ),
        Warning::SameProgram => "same program: both sides are the same bytes, with the same arguments".to_owned(),
        Warning::SameBytesDiffer => "same bytes: the traced runs used the same bytes of their copies, so the gap may not be due to the change".to_owned(),
        Warning::UnexplainedFile { file } => format!(
            "unexplained file: the sides used none of what has changed, but both used {}. If that was made from the project, the change was not measured",
            quote(file)
        ),
        Warning::EditedInput { files } => format!(
            "edited input: both sides read the work tree's {}, which the change has edited. To measure that edit, name it by a \
             relative path in the command, or after `<` under a shell",
            Vec::from_iter(files.iter().map(|file| quote(file))).join(", ")
        ),
        Warning::NotTraced(obstacle) => untraced_words(*obstacle),
        Warning::ShellNotTraced(obstacle) => format!("not traced: {}. A failure within it may be hidden", obstacle_words(*obstacle)),
        Warning::StaleRounds { file } => format!("stale rounds: {} has changed since. Start over with --force", quote(file)),
        Warning::AtMemoryFloor { cell } => format!("at the launcher's floor: the true {PEAK_RSS} of {} may be far lower", label(cell)),
        Warning::Rounded => "rounded: the metric has too few digits to show a difference of the margin's size".to_owned(),
        Warning::Lopsided { larger, smaller, metric, result, tail } => {
            let mut figure = metric_words(metric);
            if let Some(result) = result {
                figure += &format!(" in {result}");
            }
            format!(
                "lopsided: {} had over {FAR} times the {figure} of {} in {} of {}, and the reverse in {}",
                label(larger),
                label(smaller),
                tail.above,
                counted(tail.rounds, "round"),
                tail.below
            )
        }
        Warning::TooShortToSample => "too short to sample: under 20 ms, the peak of its memory may fall between samples".to_owned(),
        Warning::NotCpuWork { wall } => format!(
            "not CPU work: by wall time the ratio is {}. A duet cannot see a sleep, a wait or a lost thread",
            wall.as_ratio()
        ),
        Warning::FarFromOne => "far from 1: a duet is for two builds of one program, and may misjudge the size of this gap".to_owned(),
        Warning::TooShortForDuet => "too short for a duet: under 5 ms the two hardly take turns, so it gains nothing".to_owned(),

        Warning::ResultErrors { count } => format!("errors: its harness reported one for {}", counted(*count, "result")),
        Warning::NotPurged => "not purged: its purge step runs only with --drop-os-cache".to_owned(),
        Warning::Drift { change } => format!("drift: the median moved by {} from the first half to the second", format_change(*change)),
        Warning::RatioDrift { reference, early, late } => format!(
            "drift: against {} it went from {} in the first half to {} in the second",
            label(reference),
            format_change(*early),
            format_change(*late)
        ),
        Warning::SlowFirstRun => "slow first run: it took over twice the median; add a warm-up".to_owned(),
        Warning::NearTimeFloor => "near the launcher's floor: under 5 ms, starting a process is much of the time".to_owned(),
        Warning::Resumed { breaks } => {
            let rounds: Vec<String> = breaks.iter().map(u32::to_string).collect();
            format!("resumed after a break that followed round {}", rounds.join(", "))
        }
        Warning::MeasuredAgain { attempts_set_aside } => format!("measured again: {} set aside", counted(*attempts_set_aside as usize, "attempt")),
    }
}

/// The warnings on a cell, without those that it has as doubts.
pub fn cell_warnings(plan: &Plan, cell: &CellResult) -> Vec<Finding> {
    let is_doubt = |warning: &Finding| {
        cell.doubts
            .iter()
            .any(|doubt| doubt.kind().code() == warning.code)
    };
    let mut warnings = all_warnings(plan, cell);
    warnings.retain(|warning| !is_doubt(warning));
    warnings
}

/// What the engine saw, then the warnings of the cell's comparisons, each once, and then those on its own figures.
fn all_warnings(plan: &Plan, cell: &CellResult) -> Vec<Finding> {
    let mut findings = cell.flags.clone();
    if cell.rounds == 0 {
        return findings;
    }

    let of_comparisons: IndexSet<Finding> = cell
        .timed_comparisons()
        .flat_map(|comparison| &comparison.warnings)
        .map(|warning| warning_finding(plan, warning))
        .collect();
    let left_out = of_comparisons.len().saturating_sub(MOST_OF_COMPARISONS);
    findings.extend(of_comparisons.into_iter().take(MOST_OF_COMPARISONS));
    if left_out > 0 {
        findings.push(Finding::new(
            MORE,
            format!("and {left_out} more warnings about its results"),
        ));
    }

    for warning in &cell.warnings {
        findings.push(warning_finding(plan, warning));
    }
    findings
}

/// The warnings of all cells, each once, with the cells that it concerns.
pub fn gathered_warnings(analysis: &Analysis) -> Vec<String> {
    let plan = analysis.plan();
    let mut concerned: IndexMap<String, Vec<CellId>> = IndexMap::new();
    for cell in analysis.cells() {
        for warning in cell_warnings(plan, &cell) {
            concerned.entry(warning.text).or_default().push(cell.id);
        }
    }

    let mut lines = Vec::new();
    for (warning, cells) in concerned {
        let subject = match cells[..] {
            [cell] if plan.groups.len() == 1 => plan.cell_label(cell),
            [cell] => plan.cell_name(cell),
            _ => counted(cells.len(), "cell"),
        };
        lines.push(format!("{subject}: {warning}"));
    }
    lines
}
