//! A trend as text: what has moved, and for each figure a row for each run.

use super::series::{Series, Trend, commit_of};
use crate::display::Tone;
use crate::model::{Baseline, format_change, format_value, printable, quotient, short_hash};
use crate::report::columns::lay_out;

/// The most figures that the text lists.
const MOST_LISTED: usize = 20;

const MOST_MOVES: usize = 10;

pub(super) const UNPAIRED: &str = "Runs are not paired, so a move may be the machine's. A search settles that. Give it --build if its command needs one.";

impl Trend {
    /// Whether any figure is in more than one run.
    pub fn has_comparison(&self) -> bool {
        self.series
            .values()
            .any(|series| series.figures.iter().flatten().count() > 1)
    }

    /// What has moved, on which night, and between which commits. It ends with an empty line.
    pub fn text_of_moves(&self) -> String {
        let moves = self.moves();
        if moves.is_empty() {
            return "No figure has stepped clear of its noise.\n\n".to_owned();
        }

        let mut lines = vec!["What moved:".to_owned()];
        for step in moves.iter().take(MOST_MOVES) {
            let (tone, word) = if step.is_worse() {
                (Tone::Bad, "worse")
            } else {
                (Tone::Good, "better")
            };
            lines.push(format!(
                "{} {} is {word}: {}",
                tone.mark(),
                step.key.title(),
                step.change()
            ));
            lines.push(format!("  {}", step.occasion(self)));
            lines.extend(step.search(self).map(|command| format!("  {command}")));
        }
        if moves.len() > MOST_MOVES {
            lines.push(format!(
                "  And {} more, which the page of --out lists.",
                moves.len() - MOST_MOVES
            ));
        }
        if moves.iter().any(|step| step.search(self).is_some()) {
            lines.push(UNPAIRED.to_owned());
        }
        lines.push(String::new());
        lines.iter().map(|line| printable(line) + "\n").collect()
    }

    /// The figures that have moved come first.
    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for key in self
            .keys_by_moves(&self.moves())
            .into_iter()
            .take(MOST_LISTED)
        {
            lines.push(String::new());
            lines.push(key.title());
            lines.extend(lay_out(&rows_of(&self.runs, &self.series[key])));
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
