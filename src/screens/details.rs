//! All that is known about one cell.

use super::charts::bars;
use super::lines::{Line, beside, blank, hanging, line, marked, paragraph, shortened, span, spread};
use super::look::{ACCENT, PLAIN, QUIET, STRONG, style_of};
use super::narrowing;
use super::page::Room;
use crate::analysis::{Analysis, CellResult};
use crate::display::{Detail, Listing, Segments, Tone, of_functions, of_metrics, of_results, outcome, sentence};
use crate::model::{
    CellId, RunState, SECONDS, Status, counted, format_change, format_value, grouped, last_lines, pad_left, width,
};

const STDERR_LINES: usize = 12;
const MOST_LISTED: usize = 200;

pub fn details(analysis: &Analysis, cell: CellId, room: Room) -> Vec<Line> {
    let cell = &analysis.cell(cell);
    let columns = room.columns.min(110);
    let chart_rows = (room.rows / 6).clamp(3, 6);
    let sections = [
        heading(analysis, cell, columns),
        failures(analysis.run, cell, columns),
        listed(&of_results(analysis, cell, MOST_LISTED), columns),
        listed(&of_functions(analysis, cell, MOST_LISTED), columns),
        rounds(analysis, cell, columns, chart_rows),
        narrowing::at_gate(analysis, cell, columns).unwrap_or_else(|| narrowing::of_ratio(analysis, cell, columns)),
        distribution(cell, columns),
        listed(&of_metrics(analysis, cell), columns),
        particulars(analysis.run, cell, columns),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join(&blank())
}

fn heading(analysis: &Analysis, cell: &CellResult, columns: usize) -> Vec<Line> {
    let plan = &analysis.run.plan;
    let name = format!("{} · {}", plan.cell_label(cell.id), plan.group_label(plan.cells[cell.id].group));
    let mut lines = vec![spread(line(STRONG, name), line(QUIET, cell.status.word()), columns.saturating_sub(1))];
    lines.extend(hanging(span(QUIET, "$ "), PLAIN, &shortened(plan, &cell.command), columns));
    let verdicts =
        cell.comparisons.iter().filter(|comparison| comparison.pairs > 0).map(|found| sentence(analysis.run, found));
    if let Some(text) = cell.error.clone().or(verdicts.reduce(|all, next| format!("{all} {next}"))) {
        lines.extend(paragraph(style_of(outcome(analysis, cell, Detail::None).0), &text, columns));
    }
    lines
}

fn failures(state: &RunState, cell: &CellResult, columns: usize) -> Vec<Line> {
    let failed = cell.checks.iter().filter(|check| !check.passed);
    let mut lines: Vec<Line> =
        failed.flat_map(|check| marked(Tone::Bad, &format!("{}: {}", check.name, check.detail), columns)).collect();
    if let Some(failure) = state.cells[cell.id].failure.as_ref().filter(|failure| !failure.stderr.trim().is_empty()) {
        lines.push(line(QUIET, "The end of stderr"));
        lines.extend(paragraph(PLAIN, &last_lines(&failure.stderr, STDERR_LINES), columns));
    }
    lines
}

/// Every round, beside the reference's and on the same scale.
fn rounds(analysis: &Analysis, cell: &CellResult, columns: usize, rows: usize) -> Vec<Line> {
    let state = analysis.run;
    let plan = &state.plan;
    let unit = &state.settled(cell.id, &plan.group_of(cell.id).primary).unit;
    let cells = Vec::from_iter([cell.id].into_iter().chain(cell.comparison().map(|found| found.reference_cell)));
    let axis_width = if unit == SECONDS { 8 } else { (width(unit) + 7).clamp(11, 18) };
    let each = (columns.saturating_sub(axis_width + 2 * cells.len()) / cells.len()).max(1);
    let stretches =
        |cell: &CellId| analysis.cell(*cell).primary().map(|found| found.condensed(each)).unwrap_or_default();
    let values: Vec<Vec<f64>> = cells.iter().map(|cell| stretches(cell).iter().map(|it| it.median).collect()).collect();
    if values[0].is_empty() {
        return Vec::new();
    }
    let scale =
        values.iter().flatten().fold((0.0_f64, 0.0_f64), |(low, high), value| (low.min(*value), high.max(*value)));
    let expected =
        values.iter().map(Vec::len).fold(state.wanted_rounds(plan.cells[cell.id].group) as usize, usize::max);
    let step = (each / expected).clamp(1, 4);
    let tick = |value: f64| line(QUIET, pad_left(&format_value(value, unit), axis_width));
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

fn distribution(cell: &CellResult, columns: usize) -> Vec<Line> {
    let Some(primary) = cell.primary().filter(|primary| primary.max > primary.min) else { return Vec::new() };
    let [low, high] = [primary.min, primary.max].map(|value| format_value(value, &primary.unit));
    let low = pad_left(&low, width(&low).max(8));
    let room = columns.saturating_sub(width(&low) + width(&high) + 5).max(1);
    let bins = primary.count.clamp(8, 30).min(room);
    let step = (room / bins).min(4);
    let height = |count: u32| if count == 0 { f64::NAN } else { count.into() };
    let counts = Vec::from_iter(primary.histogram(bins).into_iter().map(height));
    let chart = bars(&counts, (0.0, counts.iter().copied().fold(0.0, f64::max)), step, 2, ACCENT);
    let mut lines = vec![line(QUIET, format!("Histogram of {}", counted(primary.count, "round")))];
    lines.extend(beside(vec![blank(), line(QUIET, &low)], width(&low), &span(PLAIN, "  "), chart));
    lines[2].push_span(span(QUIET, format!(" {high}")));
    lines
}

fn listed(listing: &Listing, columns: usize) -> Vec<Line> {
    let styled = |line: Segments| line.into_iter().map(|(tone, text)| span(style_of(tone), text)).collect();
    listing.lines(columns).into_iter().map(styled).collect()
}

fn particulars(state: &RunState, cell: &CellResult, columns: usize) -> Vec<Line> {
    let measured = &state.cells[cell.id];
    let mut facts: Vec<(&str, String)> =
        cell.facts.iter().map(|(name, value)| (name.as_str(), value.clone())).collect();
    facts.extend(measured.rows.map(|rows| ("rows", grouped(rows as f64))));
    facts.extend(cell.tool_version.clone().map(|version| ("version", version)));
    facts.extend(measured.exit_codes.last().map(|(round, code)| ("exit code", format!("{code} in round {round}"))));
    facts.extend(cell.change.clone().map(|change| match change {
        Ok(change) => {
            let size = change.quotient.map(format_change).unwrap_or_default();
            (
                "baseline",
                format!("{size} from {}. {}", format_value(change.before, &change.unit), change.notes.join("; ")),
            )
        }
        Err(reason) => ("baseline", reason),
    }));
    let fact = |(name, text): &(&str, String)| hanging(span(QUIET, format!("{name:<8}  ")), PLAIN, text, columns);
    let mut lines: Vec<Line> = facts.iter().flat_map(fact).collect();
    let passed = cell.checks.iter().filter(|check| check.passed);
    lines.extend(passed.flat_map(|check| marked(Tone::Good, &check.name, columns)));
    lines.extend(cell.warnings.iter().flat_map(|warning| marked(Tone::Caution, warning, columns)));
    lines
}
