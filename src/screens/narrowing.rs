//! An interval as it closes in, round by round: on 1, or on the limit of a slowdown gate.

use super::charts::whisker;
use super::lines::{Line, line, span, spread};
use super::look::{PLAIN, QUIET, style_of};
use crate::analysis::{Analysis, CellResult, Standing};
use crate::display::gate_tone;
use crate::model::{Estimate, clip_middle, format_percent, grouped, metric_words, pad_left, printable, width};

const STEPS: usize = 4;
/// The steps and their title.
pub const ROWS: usize = STEPS + 1;

fn whiskers(steps: &[(usize, Estimate)], limit: Option<f64>, columns: usize) -> impl Iterator<Item = Line> {
    let ends = steps.iter().flat_map(|(_, ratio)| ratio.interval.map_or([ratio.value; 2], <[f64; 2]>::from));
    // A ratio to zero lies at the edge.
    let ends = ends.filter(|end| end.is_normal());
    // The limit has some room behind it, so that it reads as a line and not as the edge.
    let least = limit.map_or((0.98, 1.02), |limit| (1.0 / limit.max(1.002).sqrt(), limit.max(1.002).powf(1.5)));
    let scale = ends.fold(least, |(lowest, highest): (f64, f64), end| (lowest.min(end), highest.max(end)));
    let figures = steps.iter().map(|(_, ratio)| width(&ratio.as_ratio())).max().unwrap_or(0);
    steps.iter().map(move |(count, ratio)| {
        let mut row = line(QUIET, format!("{}  ", pad_left(&grouped(*count as f64), 8)));
        row.extend(whisker(ratio, scale, limit, columns.saturating_sub(figures + 13)).spans);
        row.push_span(span(PLAIN, format!("  {}", ratio.as_ratio())));
        row
    })
}

/// A cell that backs no claim has none.
pub fn of_ratio(analysis: &Analysis, cell: &CellResult, columns: usize) -> Vec<Line> {
    let Some(comparison) = cell.comparison().filter(|found| found.interval().is_some()) else { return Vec::new() };
    let title = line(QUIET, "The ratio as rounds were added (│ is 1)");
    [title].into_iter().chain(whiskers(&analysis.narrowing(comparison, STEPS), None, columns)).collect()
}

/// There is none for a cell that the gate does not judge.
pub fn at_gate(analysis: &Analysis, cell: &CellResult, columns: usize) -> Option<Vec<Line>> {
    let limit = analysis.gate_terms?.limit;
    let name = clip_middle(&printable(&analysis.run.plan.cell_label(cell.id)), (columns / 4).max(4));
    if let Standing::TooEarly(fewest) = cell.standing {
        let note = line(QUIET, format!("{}  Its interval begins at round {fewest}.", pad_left("", 8)));
        return Some(vec![line(QUIET, format!("{name} against the limit of {}", format_percent(limit))), note]);
    }
    let judgement = cell.standing.deciding()?;
    let outcome = judgement.allows();
    let result = judgement.result.map(|id| analysis.run.result(cell.id, id).label());
    let metric = result.unwrap_or_else(|| metric_words(&judgement.metric.name));
    let title = line(QUIET, format!("{name} against the limit of {} (┃), by {metric}", format_percent(limit)));
    let title = spread(title, line(style_of(gate_tone(outcome)), outcome.to_string()), columns.saturating_sub(1));
    let steps = analysis.narrowing_at_gate(judgement, STEPS);
    Some([title].into_iter().chain(whiskers(&steps, Some(1.0 + limit), columns)).collect())
}
