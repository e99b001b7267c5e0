//! All that is known about one cell.

use super::charts::{bars, condensed, histogram, whisker};
use super::lines::{Line, beside, blank, hanging, line, marked, paragraph, shortened, span, spread};
use super::look::{ACCENT, PLAIN, QUIET, STRONG, style_of};
use super::page::Room;
use crate::model::comparison::format_estimated_ratio;
use crate::model::findings::Tone;
use crate::model::plan::{CellId, STANDARD_METRICS};
use crate::model::state::RunState;
use crate::model::statistics::{Estimate, estimate_ratio, fewest_rounds, summarize};
use crate::model::status::Status;
use crate::model::text::{counted, last_lines, pad, pad_left, width};
use crate::model::units::{format_change, format_value, grouped};

const INTERVAL_STEPS: usize = 4;
const STDERR_LINES: usize = 12;

pub fn details(state: &RunState, cell: CellId, room: Room) -> Vec<Line> {
    let columns = room.columns.min(110);
    let chart_rows = (room.rows / 6).clamp(3, 6);
    let sections = [
        heading(state, cell, columns),
        trouble(state, cell, columns),
        rounds(state, cell, columns, chart_rows),
        narrowing(state, cell, columns),
        distribution(state, cell, columns),
        metrics(state, cell, columns),
        particulars(state, cell, columns),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join(&blank())
}

fn primary(state: &RunState, cell: CellId) -> &[f64] {
    state.cells[cell].series(&state.plan.group_of(cell).primary.name)
}

fn heading(state: &RunState, cell: CellId, columns: usize) -> Vec<Line> {
    let (plan, (status, reason)) = (&state.plan, state.status_with_reason(cell));
    let name = format!("{} · {}", plan.cell_label(cell), plan.group_label(plan.cells[cell].group));
    let mut lines = vec![spread(line(STRONG, name), line(QUIET, status.word()), columns.saturating_sub(1))];
    lines.extend(hanging(span(QUIET, "$ "), PLAIN, &shortened(plan, &plan.cells[cell].command), columns));
    let verdict = state.comparison(cell).filter(|comparison| comparison.pairs > 0).map(|found| found.sentence(state));
    if let Some(text) = reason.map(str::to_owned).or(verdict) {
        lines.extend(paragraph(style_of(state.outcome(cell).0), &text, columns));
    }
    lines
}

fn trouble(state: &RunState, cell: CellId, columns: usize) -> Vec<Line> {
    let measured = &state.cells[cell];
    let failed = measured.checks.iter().filter(|check| !check.passed);
    let mut lines: Vec<Line> =
        failed.flat_map(|check| marked(Tone::Bad, &format!("{}: {}", check.name, check.detail), columns)).collect();
    if let Some(failure) = measured.failure.as_ref().filter(|failure| !failure.stderr.trim().is_empty()) {
        lines.push(line(QUIET, "The end of stderr"));
        lines.extend(paragraph(PLAIN, &last_lines(&failure.stderr, STDERR_LINES), columns));
    }
    lines
}

/// Every round, beside the reference's and on the same scale.
fn rounds(state: &RunState, cell: CellId, columns: usize, rows: usize) -> Vec<Line> {
    let (plan, group) = (&state.plan, state.plan.group_of(cell));
    let cells: Vec<CellId> = std::iter::once(cell).chain(state.reference_of(cell)).collect();
    let axis_width = if group.primary.unit == "s" { 8 } else { (width(&group.primary.unit) + 7).clamp(11, 18) };
    let each = (columns.saturating_sub(axis_width + 2 * cells.len()) / cells.len()).max(1);
    let values: Vec<Vec<f64>> = cells.iter().map(|cell| condensed(primary(state, *cell), each)).collect();
    if values[0].is_empty() {
        return Vec::new();
    }
    let scale =
        values.iter().flatten().fold((0.0_f64, 0.0_f64), |(low, high), value| (low.min(*value), high.max(*value)));
    let expected = values.iter().map(Vec::len).fold(state.wanted_rounds(plan.cells[cell].group) as usize, usize::max);
    let step = (each / expected).clamp(1, 4);
    let tick = |value: f64| line(QUIET, pad_left(&format_value(value, &group.primary.unit), axis_width));
    let mut lines = vec![line(QUIET, "Rounds"), tick(scale.1)];
    lines.resize(rows, blank());
    lines.push(tick(scale.0));
    for (index, (cell, values)) in cells.iter().zip(&values).enumerate() {
        let mut chart = vec![line(PLAIN, plan.cell_label(*cell))];
        chart.extend(bars(values, scale, step, rows, if index == 0 { ACCENT } else { QUIET }));
        if state.status(*cell) == Status::Error {
            chart[rows].push_span(span(style_of(Tone::Bad), "×"));
        }
        lines = beside(lines, axis_width + index * (each + 2), &span(PLAIN, "  "), chart);
    }
    lines
}

/// The interval as it stood after some of the rounds. A cell that backs no claim has none.
fn narrowing(state: &RunState, cell: CellId, columns: usize) -> Vec<Line> {
    let alpha = 1.0 - state.settings.confidence;
    let bounded = state.comparison(cell).filter(|found| found.ratio.is_some_and(|ratio| ratio.interval.is_some()));
    let Some(comparison) = bounded else { return Vec::new() };
    let first = (fewest_rounds(alpha) as usize).min(comparison.pairs);
    let growth = comparison.pairs as f64 / first as f64;
    let count_at =
        |step: usize| (first as f64 * growth.powf(step as f64 / (INTERVAL_STEPS - 1) as f64)).round() as usize;
    let mut counts: Vec<usize> = (0..INTERVAL_STEPS).map(|step| count_at(step).min(comparison.pairs)).collect();
    counts.dedup();
    let (own, reference) = (primary(state, cell), primary(state, comparison.reference));
    let after = |count: usize| Some((count, estimate_ratio(&own[..count], &reference[..count], alpha)?));
    let steps: Vec<(usize, Estimate)> = counts.into_iter().filter_map(after).collect();
    let intervals = steps.iter().filter_map(|(_, ratio)| ratio.interval);
    let scale =
        intervals.fold((0.98_f64, 1.02_f64), |(lowest, highest), (low, high)| (lowest.min(low), highest.max(high)));
    let figures = steps.iter().map(|(_, ratio)| width(&format_estimated_ratio(ratio))).max().unwrap_or(0);
    let mut lines = vec![line(QUIET, "The ratio as rounds were added (│ is 1)")];
    for (count, ratio) in &steps {
        let mut row = line(QUIET, format!("{}  ", pad_left(&grouped(*count as f64), 8)));
        row.extend(whisker(ratio, scale, columns.saturating_sub(figures + 13)).spans);
        row.push_span(span(PLAIN, format!("  {}", format_estimated_ratio(ratio))));
        lines.push(row);
    }
    lines
}

fn distribution(state: &RunState, cell: CellId, columns: usize) -> Vec<Line> {
    let (series, unit) = (primary(state, cell), &state.plan.group_of(cell).primary.unit);
    let Some(summary) = summarize(series).filter(|summary| summary.max > summary.min) else { return Vec::new() };
    let (low, high) = (format_value(summary.min, unit), format_value(summary.max, unit));
    let low = pad_left(&low, width(&low).max(8));
    let room = columns.saturating_sub(width(&low) + width(&high) + 5).max(1);
    let bins = summary.count.clamp(8, 30).min(room);
    let step = (room / bins).min(4);
    let counts = histogram(series, (summary.min, summary.max), bins);
    let chart = bars(&counts, (0.0, counts.iter().copied().fold(0.0, f64::max)), step, 2, ACCENT);
    let mut lines = vec![line(QUIET, format!("Histogram of {}", counted(summary.count, "round")))];
    lines.extend(beside(vec![blank(), line(QUIET, &low)], width(&low), &span(PLAIN, "  "), chart));
    lines[2].push_span(span(QUIET, format!(" {high}")));
    lines
}

fn metrics(state: &RunState, cell: CellId, columns: usize) -> Vec<Line> {
    let group = state.plan.group_of(cell);
    let declared = group.metrics.iter().map(|metric| (metric.name.as_str(), metric.unit.as_str()));
    let units: Vec<(&str, &str)> = STANDARD_METRICS.into_iter().chain(declared).collect();
    let mut rows = vec![["", "median", "p95", "min", "max"].map(str::to_owned)];
    for (name, series) in state.cells[cell].all_series() {
        let unit = units.iter().find(|(known, _)| *known == name).map_or("", |(_, unit)| unit);
        if let Some(summary) = summarize(series) {
            let [median, p95, min, max] =
                [summary.median, summary.p95, summary.min, summary.max].map(|value| format_value(value, unit));
            rows.push([name.to_owned(), median, p95, min, max]);
        }
    }
    let widths: [usize; 5] =
        std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).fold(8, usize::max));
    // Whole columns give way, because a figure is never cut.
    let shown = (2..=5).rfind(|count| widths[..*count].iter().map(|width| width + 2).sum::<usize>() <= columns + 2);
    let draw = |(index, row): (usize, &[String; 5])| {
        let figures = (1..shown.unwrap_or(2)).map(|column| pad_left(&row[column], widths[column] + 2));
        let style = if index == 0 { QUIET } else { PLAIN };
        Line::from(vec![span(QUIET, pad(&row[0], widths[0])), span(style, figures.collect::<String>())])
    };
    if rows.len() == 1 { Vec::new() } else { rows.iter().enumerate().map(draw).collect() }
}

fn particulars(state: &RunState, cell: CellId, columns: usize) -> Vec<Line> {
    let (measured, unit) = (&state.cells[cell], &state.plan.group_of(cell).primary.unit);
    let mut facts: Vec<(&str, String)> =
        measured.facts.iter().map(|(name, value)| (name.as_str(), value.clone())).collect();
    facts.extend(measured.rows.map(|rows| ("rows", grouped(rows as f64))));
    facts.extend(state.plan.tool_of(cell).version.clone().map(|version| ("version", version)));
    facts.extend(measured.exit_codes.last().map(|(round, code)| ("exit code", format!("{code} in round {round}"))));
    facts.extend(state.baseline.as_ref().map(|baseline| match state.change_against(baseline, cell) {
        Ok(change) => {
            let size = change.quotient().map(format_change).unwrap_or_default();
            ("baseline", format!("{size} from {}. {}", format_value(change.before, unit), change.notes.join("; ")))
        }
        Err(reason) => ("baseline", reason),
    }));
    let fact = |(name, text): &(&str, String)| hanging(span(QUIET, format!("{name:<8}  ")), PLAIN, text, columns);
    let mut lines: Vec<Line> = facts.iter().flat_map(fact).collect();
    let passed = measured.checks.iter().filter(|check| check.passed);
    lines.extend(passed.flat_map(|check| marked(Tone::Good, &check.name, columns)));
    lines.extend(state.cell_warnings(cell).iter().flat_map(|warning| marked(Tone::Caution, warning, columns)));
    lines
}
