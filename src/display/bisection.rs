//! A search as it goes on: the range of commits that is left, and each candidate with its interval.

use super::commits::{CommitRow, commit_table};
use super::text_table::TextTable;
use super::tone::{Segments, Tone};
use crate::analysis::{Analysis, Bisection, Candidate};
use crate::model::{
    CellId, Estimate, Gap, Plan, PlannedTool, Purpose, Side, Suspects, counted, metric_words,
    printable, wrap,
};

const WIDEST_RANGE: usize = 64;

/// The cells whose table belongs under the search: the confirmation, or the ends until there is a gap.
pub fn cells_of_search(analysis: &Analysis) -> Vec<CellId> {
    let plan = analysis.plan();
    let search = plan.bisection.as_ref();
    let has_gap = search.is_some_and(|search| search.gap.is_some());

    let is_shown = |cell: &CellId| match plan.design_of(*cell).purpose {
        Purpose::Confirmation { .. } => true,
        Purpose::Candidate { .. } => false,
        Purpose::Ends | Purpose::Compare | Purpose::History | Purpose::Unknown(_) => !has_gap,
    };
    analysis.tabulated_cells().filter(is_shown).collect()
}

/// What is searched for, such as `time of parse of large`. The case is named only if there are several.
pub(super) fn gap_words(plan: &Plan, gap: &Gap) -> String {
    let mut parts = vec![metric_words(&gap.metric.name)];
    parts.extend(gap.result.clone());

    let cases = plan
        .groups
        .iter()
        .filter(|group| group.design.purpose == Purpose::Ends);
    if cases.count() > 1 {
        parts.push(plan.group_label(gap.group));
    }
    parts.join(" of ")
}

/// The two ends, once they are shown to differ, and then the candidates in their order.
pub fn search_rows(plan: &Plan, bisection: &Bisection) -> Vec<CommitRow> {
    let mut rows = Vec::new();
    if let Some(search) = &plan.bisection
        && search.gap.is_some()
    {
        let unchanged = Estimate::exactly(1.0);
        rows.extend(end_row(&plan.tools[search.good], unchanged, "good end"));
        if let Some(ratio) = bisection.ends {
            rows.extend(end_row(&plan.tools[search.bad], ratio, "bad end"));
        }
    }
    rows.extend(bisection.candidates.iter().map(candidate_row));
    rows
}

fn end_row(end: &PlannedTool, ratio: Estimate, words: &str) -> Option<CommitRow> {
    let revision = end.revision.as_ref()?;
    Some(CommitRow {
        name: revision.short().to_owned(),
        subject: revision.subject.clone(),
        ratio: Some(ratio),
        words: (Tone::Quiet, words.to_owned()),
    })
}

fn candidate_row(candidate: &Candidate) -> CommitRow {
    let words = match &candidate.side {
        Some(side) => side_words(side),
        None => (Tone::Quiet, format!("round {}", candidate.rounds)),
    };
    let ratio = match candidate.side {
        Some(Side::Untestable { .. }) => None,
        _ => candidate.ratio,
    };
    CommitRow {
        name: candidate.revision.short().to_owned(),
        subject: candidate.revision.subject.clone(),
        ratio,
        words,
    }
}

fn side_words(side: &Side) -> (Tone, String) {
    match side {
        Side::Good { is_sure: true } => (Tone::Good, "good".to_owned()),
        Side::Good { is_sure: false } => (Tone::Good, "nearer good".to_owned()),
        Side::Bad { is_sure: true } => (Tone::Bad, "bad".to_owned()),
        Side::Bad { is_sure: false } => (Tone::Bad, "nearer bad".to_owned()),
        Side::Untestable { reason } => (Tone::Caution, format!("skipped: {reason}")),
        Side::Unknown(_) => (Tone::Plain, String::new()),
    }
}

/// The lines that head the search, and its rows. There are none until the ends are shown to differ.
pub fn search_table(analysis: &Analysis, columns: usize) -> Option<(Vec<Segments>, TextTable)> {
    let plan = analysis.plan();
    let bisection = analysis.bisection()?;
    let gap = bisection.gap.as_ref()?;

    let mut head = Vec::new();
    if let Some(suspects) = &bisection.suspects {
        head.push(range_line(suspects, bisection.commits, columns));
    }
    for line in wrap(&printable(&search_legend(plan, gap)), columns.max(1)) {
        head.push(vec![(Tone::Quiet, line)]);
    }

    // The scale is logarithmic, so the root is halfway between the ends.
    let midpoint = bisection.ends.map(|ends| ends.value.sqrt());
    let table = commit_table(&search_rows(plan, &bisection), midpoint, columns);
    Some((head, table))
}

fn search_legend(plan: &Plan, gap: &Gap) -> String {
    let has_fork = plan
        .groups
        .iter()
        .any(|group| group.design.purpose.fork().is_some());
    let origin = if has_fork {
        "the good end or where a branch parted from it"
    } else {
        "the good end"
    };
    let measure = gap_words(plan, gap);
    format!("Changes since {origin}, by {measure}. ┃ is the midpoint.")
}

/// All the commits as a line from the good end to the bad one, on which the suspects are filled in.
fn range_line(suspects: &Suspects, commits: usize, columns: usize) -> Segments {
    let count = format!(
        "  {} of {} left",
        suspects.count,
        counted(commits, "commit")
    );
    let words = count.len() + "good ".len() + " bad".len();
    let drawn = columns.saturating_sub(words).min(WIDEST_RANGE);

    let commits = commits.max(1);
    let cleared = suspects.cleared.saturating_mul(drawn) / commits;
    let before = cleared.min(drawn.saturating_sub(1));
    let suspected = suspects.count.saturating_mul(drawn).div_ceil(commits);
    let filled = suspected.min(drawn - before);
    let after = drawn - before - filled;

    vec![
        (Tone::Quiet, format!("good {}", "─".repeat(before))),
        (Tone::Caution, "█".repeat(filled)),
        (Tone::Quiet, format!("{} bad", "─".repeat(after))),
        (Tone::Plain, count),
    ]
}
