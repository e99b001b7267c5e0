//! A search in words and lines: its range, each probe with its interval, and what it has found.

use super::revisions::commit_words;
use super::text_table::TextTable;
use super::tone::{Segments, Tone};
use super::verdicts::{verb_for, verdict_words};
use super::whisker::{CommitRow, commit_table};
use crate::analysis::{Analysis, Bisection, Candidate, Verdict};
use crate::model::{
    CellId, Estimate, Gap, Plan, Purpose, RunState, SearchEnd, Side, Suspects, ToolId, counted,
    format_percent, metric_words, printable, short_hash, wrap,
};

const FAR_PAST_THE_GAP: f64 = 2.0;
const WIDEST_RANGE: usize = 64;

/// The cells whose table belongs under the search: the confirmation, or the ends until there is a gap.
pub fn cells_of_search(analysis: &Analysis) -> Vec<CellId> {
    let plan = analysis.plan();
    let has_gap = plan
        .bisection
        .as_ref()
        .is_some_and(|search| search.gap.is_some());
    let is_shown = |cell: &CellId| match plan.design_of(*cell).purpose {
        Purpose::Confirmation { .. } => true,
        Purpose::Candidate { .. } => false,
        _ => !has_gap,
    };
    analysis.tabulated_cells().filter(is_shown).collect()
}

fn gap_words(
    plan: &Plan,
    Gap {
        group,
        metric,
        result,
    }: &Gap,
) -> String {
    let cases = plan
        .groups
        .iter()
        .filter(|group| group.design.purpose == Purpose::Ends)
        .count();
    let case = (cases > 1).then(|| plan.group_label(*group));
    Vec::from_iter(
        [Some(metric_words(&metric.name)), result.clone(), case]
            .into_iter()
            .flatten(),
    )
    .join(" of ")
}

fn probe_row(probe: &Candidate) -> CommitRow {
    let words = match &probe.side {
        Some(Side::Good { is_sure }) => (
            Tone::Good,
            if *is_sure { "good" } else { "nearer good" }.to_owned(),
        ),
        Some(Side::Bad { is_sure }) => (
            Tone::Bad,
            if *is_sure { "bad" } else { "nearer bad" }.to_owned(),
        ),
        Some(Side::Untestable { reason }) => (Tone::Caution, format!("skipped: {reason}")),
        Some(Side::Unknown(_)) => Default::default(),
        None => (Tone::Quiet, format!("round {}", probe.rounds)),
    };
    let ratio = probe
        .ratio
        .filter(|_| !matches!(probe.side, Some(Side::Untestable { .. })));
    CommitRow {
        name: probe.revision.short().to_owned(),
        subject: probe.revision.subject.clone(),
        ratio,
        words,
    }
}

/// The two ends, and then the probes in their order.
pub fn search_rows(plan: &Plan, found: &Bisection) -> Vec<CommitRow> {
    let end = |tool: ToolId, ratio: Option<Estimate>, words: &str| {
        let revision = plan.tools[tool].revision.as_ref()?;
        let (name, subject) = (revision.short().to_owned(), revision.subject.clone());
        Some(CommitRow {
            name,
            subject,
            ratio: Some(ratio?),
            words: (Tone::Quiet, words.to_owned()),
        })
    };
    let ends = plan
        .bisection
        .iter()
        .filter(|search| search.gap.is_some())
        .flat_map(|search| {
            [
                end(search.good, Some(Estimate::exactly(1.0)), "good end"),
                end(search.bad, found.ends, "bad end"),
            ]
        });
    ends.flatten()
        .chain(found.candidates.iter().map(probe_row))
        .collect()
}

fn range_line(
    Suspects { count, cleared, .. }: &Suspects,
    commits: usize,
    columns: usize,
) -> Segments {
    let left = format!("  {count} of {} left", counted(commits, "commit"));
    let drawn = columns
        .saturating_sub(left.len() + "good  bad".len())
        .min(WIDEST_RANGE);
    let start = (cleared.saturating_mul(drawn) / commits.max(1)).min(drawn.saturating_sub(1));
    let length = count
        .saturating_mul(drawn)
        .div_ceil(commits.max(1))
        .min(drawn - start);
    vec![
        (Tone::Quiet, format!("good {}", "─".repeat(start))),
        (Tone::Caution, "█".repeat(length)),
        (
            Tone::Quiet,
            format!("{} bad", "─".repeat(drawn - start - length)),
        ),
        (Tone::Plain, left),
    ]
}

/// The lines that head it, and its rows. There are none until the ends are shown to differ.
pub fn search_table(analysis: &Analysis, columns: usize) -> Option<(Vec<Segments>, TextTable)> {
    let plan = analysis.plan();
    let found = analysis.bisection()?;
    let gap = found.gap.as_ref()?;
    let mut lines = Vec::from_iter(
        found
            .suspects
            .iter()
            .map(|suspects| range_line(suspects, found.commits, columns)),
    );
    let has_fork = plan
        .groups
        .iter()
        .any(|group| group.design.purpose.fork().is_some());
    let fork = if has_fork {
        " or where a branch parted from it"
    } else {
        ""
    };
    let legend = format!(
        "Changes since the good end{fork}, by {}. ┃ is the midpoint.",
        gap_words(plan, gap)
    );
    lines.extend(
        wrap(&printable(&legend), columns.max(1))
            .into_iter()
            .map(|text| vec![(Tone::Quiet, text)]),
    );
    Some((
        lines,
        commit_table(
            &search_rows(plan, &found),
            found.ends.map(|ends| ends.value.sqrt()),
            columns,
        ),
    ))
}

fn culprit_words(analysis: &Analysis, found: &Bisection) -> Option<String> {
    let plan = analysis.plan();
    let (
        Candidate {
            revision,
            rounds,
            ratio,
            ..
        },
        gap,
    ) = found.confirmation.as_ref().zip(found.gap.as_ref())?;
    let worse = verdict_words(analysis.terms(), &gap.metric, Verdict::Slower);
    let verb = verb_for(analysis.terms(), &gap.metric);
    let ratio = ratio.as_ref()?;
    let finding = format!(
        "{} {verb} {worse} than its parent: {} in {}, over {rounds} fresh rounds.",
        commit_words(revision),
        ratio.as_change(),
        gap_words(plan, gap)
    );
    let share = found
        .share
        .zip(found.ends)
        .map(|(share, ends)| share_words(share, ratio, &ends));
    Some(finding + &share.unwrap_or_default())
}

/// `own` is the culprit's ratio, and `ends` that of the ends.
fn share_words(share: f64, own: &Estimate, ends: &Estimate) -> String {
    let overlap = |((low, high), (their_low, their_high))| low <= their_high && their_low <= high;
    let may_be_whole = own.interval.zip(ends.interval).is_none_or(overlap);
    let part = format!(
        " That is about {:.0}% of the gap between the ends",
        share * 100.0
    );
    match (share, may_be_whole) {
        (FAR_PAST_THE_GAP.., false) => {
            " That is far more than the gap between the ends. If its parent skips work, bisect again before that."
                .to_owned()
        }
        (0.995.., _) => " That covers the whole gap between the ends.".to_owned(),
        (_, true) => format!("{part}, and may be all of it."),
        (_, false) => format!("{part}. For the rest, bisect before it and after it."),
    }
}

fn no_gap_words(analysis: &Analysis) -> String {
    let cells = Vec::from_iter(analysis.cells());
    let verdicts = Vec::from_iter(
        cells
            .iter()
            .flat_map(|cell| cell.all_comparisons())
            .map(|found| found.verdict),
    );
    let why = match [Verdict::Faster, Verdict::Inconclusive, Verdict::Equivalent]
        .map(|it| verdicts.contains(&it))
    {
        [true, ..] => {
            "the bad end is the better one, and only a slowdown is searched for".to_owned()
        }
        [_, true, _] => {
            "the ends were not shown to differ. Try --duet, or resume with a higher --max-rounds"
                .to_owned()
        }
        [_, _, true] => format!(
            "the ends are within {} of each other",
            format_percent(analysis.terms().margin)
        ),
        _ => "the ends have no verdict".to_owned(),
    };
    format!("No commit is named: {why}.")
}

/// How a search has ended.
pub fn search_statement(analysis: &Analysis) -> Option<(Tone, String)> {
    let plan = analysis.plan();
    let found = analysis.bisection()?;
    let text = match found.end? {
        SearchEnd::Culprit { .. } => return Some((Tone::Good, culprit_words(analysis, &found)?)),
        SearchEnd::NoGap => no_gap_words(analysis),
        SearchEnd::Range => {
            let Suspects {
                after,
                up_to,
                count,
                ..
            } = found.suspects?;
            let range = format!("{}..{}", short_hash(&after), short_hash(&up_to));
            format!(
                "No commit is named: it is one of the {count} in {range}, and the others there cannot be tested."
            )
        }
        SearchEnd::Unconfirmed { tool } => format!(
            "No commit is named: the search led to {}, which was not shown to be worse than its parent. The gap may \
             be spread over many commits, or need a resume with a higher --max-rounds.",
            commit_words(plan.tools[tool].revision.as_ref()?)
        ),
        SearchEnd::Unknown(_) => {
            "It takes a newer benchgate to tell how the search ended.".to_owned()
        }
    };
    Some((Tone::Bad, text))
}

/// For a script: the culprit's full hash, or the narrowest range that is known to hold the gap.
pub fn search_answer(run: &RunState) -> Option<String> {
    let search = run.plan.bisection.as_ref()?;
    let commit = |tool: ToolId| Some(run.plan.tools[tool].revision.as_ref()?.commit.clone());
    match run.search.end? {
        SearchEnd::Culprit { group } => commit(run.plan.groups[group].design.purpose.tried_tool()?),
        SearchEnd::Range => run
            .search
            .suspects
            .as_ref()
            .map(|range| format!("{}..{}", range.after, range.up_to)),
        SearchEnd::Unconfirmed { .. } => {
            Some(format!("{}..{}", commit(search.good)?, commit(search.bad)?))
        }
        SearchEnd::NoGap | SearchEnd::Unknown(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_commits_are_blamed_only_where_the_intervals_are_apart() {
        let ends = Estimate {
            value: 1.011,
            interval: Some((1.006, 1.017)),
        };
        let words = |high: f64| {
            share_words(
                0.4,
                &Estimate {
                    value: 1.004,
                    interval: Some((1.001, high)),
                },
                &ends,
            )
        };
        assert!(
            words(1.01).ends_with("may be all of it.") && words(1.005).contains("For the rest")
        );
    }
}
