//! Many revisions in the same rounds: each one's ratio to the first, and the steps that have a verdict.

use super::text_table::TextTable;
use super::verdicts::{Detail, outcome, tone_of, verdict_words, with_size};
use super::whisker::{CommitRow, commit_table};
use crate::analysis::{Analysis, CellResult};
use crate::model::{Estimate, GroupId, RunState, counted, format_percent, metric_words};

/// The groups that have a history to show.
pub fn histories(run: &RunState) -> impl Iterator<Item = GroupId> {
    let is_judged = |group: &GroupId| run.plan.groups[*group].judged_metrics().next().is_some();
    run.included_groups()
        .filter(|group| run.plan.is_history(*group))
        .filter(is_judged)
}

/// Whether its histories show all that the table would.
pub fn is_only_history(analysis: &Analysis) -> bool {
    let run = analysis.run;
    let is_plain = |group: &GroupId| {
        let group = &run.plan.groups[*group];
        group.further_metrics().next().is_none() && group.harness.is_none() && !group.why
    };
    let count = histories(run).filter(is_plain).count();
    count > 0
        && count == run.included_groups().count()
        && analysis.gate_terms.is_none()
        && run.baseline.is_none()
}

pub fn history_row(analysis: &Analysis, cell: &CellResult) -> CommitRow {
    let run = analysis.run;
    let group = run.plan.cells[cell.id].group;
    let is_first =
        analysis.pairing(group).leader == Some(cell.id) && cell.rounds > 0 && cell.error.is_none();
    let ratio = cell
        .comparison()
        .and_then(|found| found.estimate())
        .or(is_first.then(|| Estimate::exactly(1.0)));
    let words = match cell.step.as_ref().filter(|step| step.verdict.has_moved()) {
        _ if ratio.is_none() => outcome(analysis, cell, Detail::None),
        Some(step) => {
            let word = verdict_words(run, &run.plan.groups[group].primary, step.verdict);
            (
                tone_of(step.verdict),
                with_size(&word, step.verdict, step.ratio, Detail::Ratio),
            )
        }
        None => Default::default(),
    };
    let subject = cell
        .revision
        .as_ref()
        .map(|revision| revision.subject.clone())
        .unwrap_or_default();
    CommitRow {
        name: cell.tool.clone(),
        subject,
        ratio,
        words,
    }
}

/// How to read it.
pub fn history_legend(run: &RunState, group: GroupId) -> String {
    format!(
        "Each change is since the first revision, in {}, over {} with {} confidence. A word marks a step from the \
         revision above that has a verdict.",
        metric_words(&run.plan.groups[group].primary.name),
        counted(run.whole_rounds(group) as usize, "round"),
        format_percent(run.settings.confidence)
    )
}

pub fn history_table(analysis: &Analysis, group: GroupId, room: usize) -> TextTable {
    let rows = analysis
        .run
        .planned_cells(group)
        .map(|cell| history_row(analysis, &analysis.cell(cell)));
    commit_table(&Vec::from_iter(rows), None, room)
}
