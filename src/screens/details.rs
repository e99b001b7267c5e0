//! All that is known about one cell.

use super::body::Body;
use super::charts::{Curve, Scale, histogram, line_charts};
use super::lines::{Line, hanging, line, marked, paragraph, shortened, span};
use super::look::{PLAIN, QUIET, STRONG, style_of};
use super::narrowing;
use super::page::Room;
use super::tables::listing;
use crate::analysis::{Analysis, CellResult, Change};
use crate::display::{
    Detail, Tone, cell_warnings, change_note, colour_of, doubt_on_cell, of_functions, of_metrics,
    of_results, outcome, reason_text, sentence, usage_words,
};
use crate::model::{
    CellId, Plan, counted, format_change, format_value, grouped, last_lines, width,
};

const MOST_COLUMNS: usize = 110;
const STDERR_LINES: usize = 12;
/// The most named results, and the most functions, that are listed.
const MOST_LISTED: usize = 200;

const FEWEST_CHART_ROWS: usize = 5;
const MOST_CHART_ROWS: usize = 10;
const FEWEST_BINS: usize = 8;
const MOST_BINS: usize = 30;
const WIDEST_BIN: usize = 4;

pub fn details(analysis: &Analysis, cell: CellId, room: Room) -> Body {
    let plan = analysis.plan();
    let cell = &analysis.cell(cell);
    let columns = room.columns.min(MOST_COLUMNS);
    let chart_rows = (room.rows / 4).clamp(FEWEST_CHART_ROWS, MOST_CHART_ROWS);

    let narrowing = match narrowing::at_limit(analysis, cell, columns) {
        Some(at_limit) => at_limit,
        None => narrowing::of_ratio(analysis, cell, columns),
    };
    let sections = [
        heading(analysis, cell, columns),
        doubts(plan, cell, columns).into(),
        failures(cell, columns).into(),
        evidence(cell, columns).into(),
        listing(&of_results(analysis, cell, MOST_LISTED), columns),
        listing(&of_functions(analysis, cell, MOST_LISTED), columns),
        rounds(analysis, cell, columns, chart_rows),
        narrowing,
        distribution(cell, colour_of(plan, cell.id), columns),
        listing(&of_metrics(analysis, cell), columns),
        particulars(plan, cell, columns).into(),
    ];
    Body::spaced(sections).within(columns)
}

/// Its name and status, its command, and how it has done.
fn heading(analysis: &Analysis, cell: &CellResult, columns: usize) -> Body {
    let plan = analysis.plan();
    let name = format!(
        "{} · {}",
        plan.cell_label(cell.id),
        plan.group_label(cell.group)
    );
    let title = Body::spread(line(STRONG, name), line(QUIET, cell.status.word()));

    let command = shortened(plan, &cell.command);
    let mut lines = hanging(span(QUIET, "$ "), PLAIN, &command, columns);

    let (tone, _) = outcome(analysis, cell, Detail::None);
    lines.extend(paragraph(
        style_of(tone),
        &error_or_verdicts(plan, cell),
        columns,
    ));
    title.then(lines)
}

/// It is empty for a cell that has neither.
fn error_or_verdicts(plan: &Plan, cell: &CellResult) -> String {
    if let Some(error) = &cell.error {
        return error.clone();
    }

    let sentences: Vec<String> = cell
        .comparisons
        .iter()
        .filter(|comparison| comparison.pairs > 0)
        .map(|comparison| sentence(plan, comparison))
        .collect();
    sentences.join(" ")
}

fn failures(cell: &CellResult, columns: usize) -> Vec<Line> {
    let mut lines = Vec::new();

    for check in cell.checks.iter().filter(|check| !check.passed) {
        let text = format!("{}: {}", check.name, check.detail);
        lines.extend(marked(Tone::Bad, &text, columns));
    }
    if let Some(failure) = &cell.failure
        && !failure.stderr.trim().is_empty()
    {
        let stderr = last_lines(&failure.stderr, STDERR_LINES);
        lines.push(line(QUIET, "The end of stderr"));
        lines.extend(paragraph(PLAIN, &stderr, columns));
    }
    lines
}

fn doubts(plan: &Plan, cell: &CellResult, columns: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    for doubt in &cell.doubts {
        let tone = if doubt.is_allowed {
            Tone::Caution
        } else {
            Tone::Bad
        };
        lines.extend(marked(
            tone,
            &doubt_on_cell(plan, cell.id, doubt).text,
            columns,
        ));
    }
    lines
}

/// What the traced run of a revision's cell used.
fn evidence(cell: &CellResult, columns: usize) -> Vec<Line> {
    let Some(proof) = &cell.proof else {
        return Vec::new();
    };
    let mut lines = Vec::new();
    let mut own_files = proof.own_files.join(", ");
    if proof.counts.own > proof.own_files.len() {
        own_files += ", …";
    }
    let facts = [
        ("used", usage_words(proof)),
        ("own", own_files),
        ("evidence", format!("{} in the bundle", proof.listing)),
    ];
    for (name, text) in facts {
        if !text.is_empty() {
            lines.extend(hanging(
                span(QUIET, format!("{name:<8}  ")),
                PLAIN,
                &text,
                columns,
            ));
        }
    }
    lines
}

/// A chart of every round, beside the reference's and on the same scale.
fn rounds(analysis: &Analysis, cell: &CellResult, columns: usize, rows: usize) -> Body {
    let plan = analysis.plan();
    let own = curve(plan, cell, columns);
    if own.points.is_empty() {
        return Body::default();
    }

    let mut curves = vec![own];
    if let Some(comparison) = cell.comparison() {
        let reference = analysis.cell(comparison.reference_cell);
        curves.push(curve(plan, &reference, columns));
    }

    let last_round = cell.rounds.max(cell.wanted_rounds).max(2) as f64;
    let across = Scale {
        bounds: [1.0, last_round],
        labels: ["1".to_owned(), grouped(last_round)],
    };
    let metric = analysis.metric(cell.id, &plan.groups[cell.group].primary);
    let up = scale_of_values(&curves, &metric.unit);
    line_charts(curves, across, up, rows)
}

/// The primary metric by round, in at most so many points. Each is the median of a stretch of rounds.
fn curve(plan: &Plan, cell: &CellResult, most_points: usize) -> Curve {
    let stretches = match cell.primary() {
        Some(primary) => primary.condensed(most_points),
        None => Vec::new(),
    };

    let mut points = Vec::new();
    for stretch in stretches {
        if stretch.median.is_finite() {
            let middle_round = (stretch.rounds.start + 1 + stretch.rounds.end) as f64 / 2.0;
            points.push((middle_round, stretch.median));
        }
    }

    let style = style_of(colour_of(plan, cell.id));
    let title = Line::from(vec![
        span(style, plan.cell_label(cell.id)),
        span(QUIET, " by round"),
    ]);
    Curve {
        title,
        points,
        style,
    }
}

/// The scale that holds every point of these curves, which must have one.
fn scale_of_values(curves: &[Curve], unit: &str) -> Scale {
    let mut low = f64::INFINITY;
    let mut high = f64::NEG_INFINITY;
    for (_, value) in curves.iter().flat_map(|curve| &curve.points) {
        low = low.min(*value);
        high = high.max(*value);
    }

    // The axis spans a fifth of the figure at least, so that a steady tool looks steady.
    let border = (high.abs() / 5.0 - (high - low)).max(0.0) / 2.0;
    let bounds = [low - border, high + border];
    Scale {
        bounds,
        labels: bounds.map(|value| format_value(value, unit)),
    }
}

/// The histogram of the primary metric, unless all its values are the same.
fn distribution(cell: &CellResult, colour: Tone, columns: usize) -> Body {
    let Some(primary) = cell.primary().filter(|primary| primary.max > primary.min) else {
        return Body::default();
    };

    let low = format_value(primary.min, &primary.unit);
    let high = format_value(primary.max, &primary.unit);
    let labels_and_gaps = width(&low) + width(&high) + 4;
    let room = columns.saturating_sub(labels_and_gaps).max(1);

    let bins = primary.count.clamp(FEWEST_BINS, MOST_BINS).min(room);
    let step = (room / bins).min(WIDEST_BIN);
    let bars = histogram(
        &primary.histogram(bins),
        step,
        [low, high],
        style_of(colour),
    );

    let title = format!("Histogram of {}", counted(primary.count, "round"));
    Body::from(line(QUIET, title)).then(bars)
}

/// Its facts, the checks that it has passed, and its warnings.
fn particulars(plan: &Plan, cell: &CellResult, columns: usize) -> Vec<Line> {
    let mut lines = Vec::new();

    for (name, text) in facts(plan, cell) {
        let label = span(QUIET, format!("{name:<8}  "));
        lines.extend(hanging(label, PLAIN, &text, columns));
    }
    for check in cell.checks.iter().filter(|check| check.passed) {
        lines.extend(marked(Tone::Good, &check.name, columns));
    }
    for warning in cell_warnings(plan, cell) {
        lines.extend(marked(Tone::Caution, &warning.text, columns));
    }
    lines
}

/// What has no place in a table, each with its name.
fn facts<'a>(plan: &Plan, cell: &'a CellResult) -> Vec<(&'a str, String)> {
    let mut facts = Vec::new();

    for (name, value) in &cell.facts {
        facts.push((name.as_str(), value.clone()));
    }
    if let Some(rows) = cell.counted_rows {
        facts.push(("rows", grouped(rows as f64)));
    }
    if let Some(version) = &cell.tool_version {
        facts.push(("version", version.clone()));
    }
    if let Some((round, code)) = cell.exit_codes.last() {
        facts.push(("exit code", format!("{code} in round {round}")));
    }
    match &cell.change {
        Some(Ok(change)) => facts.push(("baseline", change_text(change))),
        Some(Err(reason)) => facts.push(("baseline", reason_text(plan, reason))),
        None => {}
    }
    facts
}

fn change_text(change: &Change) -> String {
    let size = change.quotient.map(format_change).unwrap_or_default();
    let before = format_value(change.before, &change.unit);
    let notes: Vec<_> = change.notes.iter().map(change_note).collect();
    format!("{size} from {before}. {}", notes.join("; "))
}
