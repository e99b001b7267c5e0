//! Results as words and as a table of text, the same on the dashboard, in a pipe and in files.

mod gate;
mod listing;
mod listings;
mod statements;
mod table;
mod tone;
mod verdicts;

pub use self::gate::{gate_statements, gate_tone};
pub use self::listing::Listing;
pub use self::listings::{of_functions, of_metrics, of_results, shown_median};
pub use self::statements::{completeness, host_statement, statements, warnings};
pub use self::table::{BARS, Row, Table, UNLIMITED_WIDTH};
pub use self::tone::{Segments, Tone};
pub use self::verdicts::{
    DUET_METHOD, Detail, legend, outcome, ratio_change, results_sentence, sentence, verdict, verdict_words,
};
use crate::analysis::Analysis;
use crate::model::{printable, wrap};

/// The results as they stay in the scrollback, and as `benchmarks.txt` has them.
pub fn results_text(analysis: &Analysis, columns: usize) -> String {
    let run = analysis.run;
    let cells = Vec::from_iter(run.tabulated_cells());
    let mut lines = vec![format!("benchgate · {} · RESULTS", printable(&run.plan.suite.name)), String::new()];
    lines.extend(Table::new(analysis, &cells, columns.saturating_sub(2), run.plan.stages.len() > 1).lines());
    lines.push(String::new());
    let mut say = |tone: Tone, text: &str| {
        for (index, line) in wrap(text, columns.saturating_sub(2).max(20)).into_iter().enumerate() {
            lines.push(format!("{} {line}", if index == 0 { tone.mark() } else { " " }));
        }
    };
    let comparisons = cells.iter().flat_map(|cell| analysis.cell(*cell).comparisons.clone());
    let mut comparisons = comparisons.filter(|found| found.ratio.is_some());
    if run.plan.groups.len() == 1 {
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
