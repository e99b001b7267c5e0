//! Results as words and as a table of text, the same on the dashboard, in a pipe and in files.

mod bisection;
mod gate;
mod history;
mod listing;
mod listings;
mod revisions;
mod statements;
mod table;
mod tone;
mod verdicts;
mod whisker;

use self::bisection::cells_of_search;
pub use self::bisection::{finding_statement, search_answer, search_lines, search_rows};
pub use self::gate::{gate_statements, gate_tone};
pub use self::history::{histories, history_legend, history_lines, history_row, is_only_history};
pub use self::listing::Listing;
pub use self::listings::{of_functions, of_metrics, of_results, shown_median};
pub use self::revisions::headline;
pub use self::statements::{completeness, host_statement, statements, warnings};
pub use self::table::{BARS, Row, Table, UNLIMITED_WIDTH};
pub use self::tone::{Segments, Tone};
pub use self::verdicts::{
    DUET_METHOD, Detail, legend, outcome, ratio_change, results_sentence, sentence, verdict, verdict_words,
};
pub use self::whisker::{CommitRow, whisker};
use crate::analysis::Analysis;
use crate::model::{CellId, printable, wrap};

/// Where the lines of a search or a history stand for most cells, the table has only the others.
pub fn cells_in_table(analysis: &Analysis) -> Vec<CellId> {
    match analysis.run {
        run if run.plan.bisection.is_some() => cells_of_search(run),
        _ if is_only_history(analysis) => Vec::new(),
        run => analysis.in_order(run.tabulated_cells().collect()),
    }
}

/// The results as they stay in the scrollback, and as `benchmarks.txt` has them.
pub fn results_text(analysis: &Analysis, columns: usize) -> String {
    let run = analysis.run;
    let cells = cells_in_table(analysis);
    let mut lines = headline(run).map(|text| wrap(&printable(&text), columns.max(20))).unwrap_or_default();
    lines.extend([format!("benchgate · {} · RESULTS", printable(&run.plan.suite.name)), String::new()]);
    let inner = columns.saturating_sub(2);
    let indented = |line: Segments| format!("  {}", String::from_iter(line.into_iter().map(|(_, text)| text)));
    let of_commits = [search_lines(analysis, inner), history_lines(analysis, inner)].concat();
    let of_commits = Vec::from_iter(of_commits.into_iter().map(|line| indented(line).trim_end().to_owned()));
    let table = Table::new(analysis, &cells, inner, run.plan.stages.len() > 1).lines();
    if !of_commits.is_empty() {
        lines.extend(of_commits.into_iter().chain((!table.is_empty()).then(String::new)));
    }
    lines.extend(table);
    lines.push(String::new());
    let mut say = |tone: Tone, text: &str| {
        for (index, line) in wrap(text, columns.saturating_sub(2).max(20)).into_iter().enumerate() {
            lines.push(format!("{} {line}", if index == 0 { tone.mark() } else { " " }));
        }
    };
    let comparisons = cells.iter().flat_map(|cell| analysis.cell(*cell).comparisons.clone());
    let mut comparisons = comparisons.filter(|found| found.ratio.is_some());
    if run.plan.groups.len() == 1 && histories(run).next().is_none() {
        comparisons.for_each(|found| say(Tone::Plain, &sentence(run, &found)));
    } else if comparisons.any(|found| found.interval().is_some()) {
        say(Tone::Plain, &legend(run));
    }
    if let Some(baseline) = &run.baseline {
        say(Tone::Plain, &format!("The baseline column is the unpaired change in the median since {}.", baseline.name));
    }
    warnings(analysis).iter().for_each(|warning| say(Tone::Caution, warning));
    statements(analysis).iter().for_each(|(tone, text)| say(*tone, text));
    lines.join("\n") + "\n"
}
