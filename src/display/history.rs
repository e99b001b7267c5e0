//! Many revisions in the same rounds: each one's ratio to the first, and the steps that have a verdict.

use super::commits::{CommitRow, commit_table};
use super::text_table::TextTable;
use super::verdicts::{Detail, outcome, tone_of, verdict_words, with_size};
use crate::analysis::{Analysis, CellResult, Verdict, commits_left_out};
use crate::model::{
    Estimate, Group, GroupId, Measure, Purpose, counted, format_percent, join_words, metric_words,
    short_hash,
};

fn has_history_to_show(group: &Group) -> bool {
    group.design.purpose == Purpose::History && group.judged_metrics().next().is_some()
}

/// The groups that have a history to show.
pub fn histories(analysis: &Analysis) -> impl Iterator<Item = GroupId> {
    let groups = &analysis.plan().groups;
    analysis
        .groups()
        .filter(|group| has_history_to_show(&groups[*group]))
}

/// Whether the run's histories show all that the table would.
pub fn is_only_history(analysis: &Analysis) -> bool {
    if analysis.limit_terms().is_some() || analysis.baseline().is_some() {
        return false;
    }
    let is_plain_history = |group: GroupId| {
        let group = &analysis.plan().groups[group];
        let has_more_to_show = group.further_metrics().next().is_some()
            || group.harness.is_some()
            || group.design.has(Measure::Functions);
        has_history_to_show(group) && !has_more_to_show
    };
    analysis.groups().next().is_some() && analysis.groups().all(is_plain_history)
}

fn history_row(analysis: &Analysis, cell: &CellResult) -> CommitRow {
    let is_leader = analysis.pairing(cell.group).leader == Some(cell.id);
    let ratio = if is_leader && cell.rounds > 0 && cell.error.is_none() {
        Some(Estimate::exactly(1.0))
    } else {
        cell.comparison().and_then(|comparison| comparison.ratio)
    };

    let words = match &cell.step {
        _ if ratio.is_none() => outcome(analysis, cell, Detail::None),
        Some(step) if step.verdict.has_moved() => {
            let metric = &analysis.plan().groups[cell.group].primary;
            let word = verdict_words(analysis.terms(), metric, step.verdict);
            let mut words = with_size(&word, step.verdict, step.ratio, Detail::Ratio);
            if step.before_dip.is_some() {
                words += " after a dip";
            } else if step.commits > 1 {
                words += &format!(" over {} commits", step.commits);
            }
            (tone_of(step.verdict), words)
        }
        _ => Default::default(),
    };

    let subject = cell
        .revision
        .as_ref()
        .map(|revision| revision.subject.clone());
    CommitRow {
        name: cell.tool.clone(),
        subject: subject.unwrap_or_default(),
        ratio,
        words,
    }
}

/// One row for each revision, the oldest first.
pub fn history_rows(analysis: &Analysis, group: GroupId) -> Vec<CommitRow> {
    analysis
        .planned_cells(group)
        .map(|cell| history_row(analysis, &cell))
        .collect()
}

/// How to read a history.
pub fn history_legend(analysis: &Analysis, group: GroupId) -> String {
    let mut legend = format!(
        "Each change is since the first revision, in {}, over {} with {} confidence. A word marks a step from the \
         revision above that has a verdict.",
        metric_words(&analysis.plan().groups[group].primary.name),
        counted(analysis.whole_rounds(group) as usize, "round"),
        format_percent(analysis.terms().confidence)
    );
    let left_out = commits_left_out(analysis.plan());
    if left_out > 0 {
        legend += &format!(
            " Left out between the rows: {}.",
            counted(left_out, "commit")
        );
    }
    legend
}

/// A step with a verdict that may be the work of a commit which was not measured.
pub struct WideStep {
    /// It says so, and leads up to the command.
    pub sentence: String,
    /// The command line that finds the commit.
    pub command: String,
}

impl WideStep {
    /// There is none unless the step that ends at this cell is one.
    pub fn of(analysis: &Analysis, cell: &CellResult) -> Option<Self> {
        let step = cell.step.as_ref()?;
        let is_wide = step.commits > 1 || step.before_dip.is_some();
        if !is_wide || !step.verdict.has_moved() {
            return None;
        }
        let start = step.before_dip.unwrap_or(step.start);
        let start = analysis.plan().tool_of(start).revision.as_ref()?;
        let end = cell.revision.as_ref()?;

        let [older, newer] = [start, end].map(|revision| unique_name(&revision.commit));
        // Only a slowdown is searched for, and no search can see into a dip.
        let (mut command, purpose) = match (step.before_dip, step.verdict) {
            (Some(_), _) => (
                format!("benchgate diff --base {older} --head {newer}"),
                "To see what is left",
            ),
            (None, Verdict::Slower) => (
                format!("benchgate bisect --good {older} --bad {newer}"),
                "To find which",
            ),
            (None, _) => (format!("benchgate log {older}..{newer}"), "To find which"),
        };
        let mut advice = purpose.to_owned();
        match analysis.search_arguments() {
            Some(arguments) => command += &format!(" {}", join_words(arguments.iter().cloned())),
            None => advice += ", add this run's flags and command to",
        }

        let [start, end] = [start, end].map(|revision| short_hash(&revision.commit));
        let sentence = match step.before_dip {
            Some(_) => format!(
                "The step at {end} ends a stretch that is far better than {start}, and that may have skipped the \
                 work. If so, any commit of the stretch may have made a slowdown. {advice}:"
            ),
            None => format!(
                "The step at {end} spans {} commits, of which only the last was measured. Any of them may have made \
                 it. {advice}:",
                step.commits
            ),
        };
        Some(Self { sentence, command })
    }
}

/// Enough of a hash to be the only one in a large repository.
fn unique_name(commit: &str) -> &str {
    commit.get(..12).unwrap_or(commit)
}

pub fn wide_steps(analysis: &Analysis, group: GroupId) -> Vec<WideStep> {
    analysis
        .planned_cells(group)
        .filter_map(|cell| WideStep::of(analysis, &cell))
        .collect()
}

pub fn history_table(analysis: &Analysis, group: GroupId, room: usize) -> TextTable {
    commit_table(&history_rows(analysis, group), None, room)
}
