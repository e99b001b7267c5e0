//! A trend as text: for each figure, a row for each run.

use super::series::{Series, Trend, commit_of};
use crate::model::{Baseline, format_change, format_value, printable, quotient, short_hash};
use crate::report::columns::lay_out;

/// The most figures that the text lists.
const MOST_LISTED: usize = 20;

impl Trend {
    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for (key, series) in self.series.iter().take(MOST_LISTED) {
            lines.push(String::new());
            lines.push(format!("{} ({})", key.name, key.metric));
            lines.extend(lay_out(&rows_of(&self.runs, series)));
        }

        let unlisted = self.series.len().saturating_sub(MOST_LISTED);
        if unlisted > 0 {
            lines.push(format!(
                "And {unlisted} more figures, which --export-csv writes."
            ));
        }
        lines.iter().map(|line| printable(line) + "\n").collect()
    }
}

/// The titles, and then each run's figure with its change since the first that has one.
fn rows_of(runs: &[Baseline], series: &Series) -> Vec<Vec<String>> {
    let first = series.figures.iter().flatten().next();
    let first_value = first.map_or(0.0, |first| first.value);

    let titles = ["  bundle", "date", "commit", "median", "change"];
    let mut rows = vec![titles.map(str::to_owned).to_vec()];
    for (run, figure) in runs.iter().zip(&series.figures) {
        let mut row = vec![
            format!("  {}", run.name),
            run.measured.clone().unwrap_or_default(),
            short_hash(commit_of(run)).to_owned(),
        ];
        if let Some(figure) = figure {
            row.push(format_value(figure.value, &series.unit));
            row.push(format_change(quotient(figure.value, first_value)));
        } else {
            row.push("none".to_owned());
            row.push(String::new());
        }
        rows.push(row);
    }
    rows
}
