//! Results as words and as a table of text, the same on the dashboard, in a pipe and in files.

mod answer;
mod bisection;
mod findings;
mod history;
mod listing;
mod listings;
mod revisions;
mod statements;
mod studies;
mod table;
mod text_table;
mod tone;
mod verdicts;
mod whisker;

pub use self::answer::answer;
use self::bisection::cells_of_search;
pub use self::bisection::{search_answer, search_rows, search_statement, search_table};
pub use self::findings::{
    cell_warnings, change_note, failures, flag_finding, gathered_warnings, let_through,
    limit_statements, limit_tone, noise_finding, notice_finding, reason_finding, reason_text,
    warning_finding,
};
pub use self::history::{histories, history_legend, history_rows, history_table, is_only_history};
pub use self::listing::Listing;
pub use self::listings::{of_functions, of_metrics, of_results, shown_median};
pub use self::revisions::headline;
pub use self::statements::{completeness, host_statement, statements, warnings};
pub use self::studies::exponent_text;
pub use self::table::{Medium, Row, Table, UNLIMITED_WIDTH};
use self::text_table::plain_text;
pub use self::text_table::{Column, Entry, FAILED_ROUND, GAP, TextTable};
pub use self::tone::{Segments, Tone, colour_of};
pub use self::verdicts::{
    DUET_METHOD, Detail, legend, outcome, ratio_change, sentence, verdict, verdict_in_row,
};
pub use self::whisker::{CommitRow, Ruler, change_of_commit};
use crate::analysis::Analysis;
use crate::model::{CellId, RunState, printable, wrap};

/// Where the lines of a search or a history stand for most cells, the table has only the others.
pub fn cells_in_table(analysis: &Analysis) -> Vec<CellId> {
    if analysis.plan().bisection.is_some() {
        return cells_of_search(analysis);
    }
    if is_only_history(analysis) {
        return Vec::new();
    }
    analysis.in_order(analysis.tabulated_cells().collect())
}

/// The results as they stay in the scrollback, and as `benchmarks.txt` has them.
pub fn results_text(run: &RunState, columns: usize) -> String {
    text_of_results(run, &Analysis::of(run), columns)
}

/// The same text, for a caller that has the analysis already.
pub fn text_of_results(run: &RunState, analysis: &Analysis, columns: usize) -> String {
    let cells = cells_in_table(analysis);
    let mut lines = headline(&run.plan)
        .map(|text| wrap(&printable(&text), columns.max(20)))
        .unwrap_or_default();
    lines.extend([
        format!("benchgate · {} · RESULTS", printable(&run.plan.suite.name)),
        String::new(),
    ]);
    let inner = columns.saturating_sub(2);
    let indented = |line: Segments| format!("  {}", plain_text(&line));
    let mut of_commits = Vec::new();
    if let Some((head, table)) = search_table(analysis, inner) {
        of_commits.extend(head.into_iter().chain(table.lines(inner)).map(indented));
    }
    for group in histories(analysis) {
        of_commits.extend((!of_commits.is_empty()).then(String::new));
        of_commits.push(format!("  {}", printable(&run.plan.group_label(group))));
        of_commits.extend(
            history_table(analysis, group, inner)
                .lines(inner)
                .map(indented),
        );
        of_commits.extend(
            wrap(&history_legend(analysis, group), inner.max(1))
                .iter()
                .map(|line| format!("  {line}")),
        );
    }
    let table = Table::new(
        analysis,
        &cells,
        inner,
        Medium::Text,
        run.plan.stages.len() > 1,
    )
    .lines();
    if !of_commits.is_empty() {
        lines.extend(
            of_commits
                .into_iter()
                .chain((!table.is_empty()).then(String::new)),
        );
    }
    lines.extend(table);
    lines.push(String::new());
    let mut say = |tone: Tone, text: &str| {
        for (index, line) in wrap(text, columns.saturating_sub(2).max(20))
            .into_iter()
            .enumerate()
        {
            lines.push(format!(
                "{} {line}",
                if index == 0 { tone.mark() } else { " " }
            ));
        }
    };
    let comparisons = Vec::from_iter(
        cells
            .iter()
            .flat_map(|cell| analysis.cell(*cell).comparisons.clone()),
    );
    // Where nothing has a ratio, the table has said it all.
    let has_answer = comparisons.iter().any(|found| found.ratio.is_some())
        || !studies::sentences(analysis).is_empty();
    if has_answer && histories(analysis).next().is_none() {
        answer(analysis)
            .iter()
            .for_each(|line| say(Tone::Plain, line));
    }
    if run.plan.groups.len() > 1 && comparisons.iter().any(|found| found.interval().is_some()) {
        say(Tone::Plain, &legend(analysis.terms()));
    }
    if let Some(baseline) = &run.baseline {
        say(
            Tone::Plain,
            &format!(
                "The baseline column is the unpaired change in the median since {}.",
                baseline.name
            ),
        );
    }
    warnings(run, analysis)
        .iter()
        .for_each(|warning| say(Tone::Caution, warning));
    statements(run, analysis)
        .iter()
        .for_each(|(tone, text)| say(*tone, text));
    lines.join("\n") + "\n"
}
