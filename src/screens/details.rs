//! All that is known about one cell.

use super::body::Body;
use super::charts::{Curve, histogram, line_charts};
use super::lines::{Line, hanging, line, marked, paragraph, shortened, span};
use super::look::{PLAIN, QUIET, STRONG, style_of};
use super::narrowing;
use super::page::Room;
use super::tables::listing;
use crate::analysis::{Analysis, CellResult};
use crate::display::{
    Detail, Tone, cell_warnings, change_note, colour_of, of_functions, of_metrics, of_results,
    outcome, reason_text, sentence,
};
use crate::model::{
    CellId, RunState, counted, format_change, format_value, grouped, last_lines, width,
};

const STDERR_LINES: usize = 12;
const MOST_LISTED: usize = 200;

pub fn details(analysis: &Analysis, cell: CellId, room: Room) -> Body {
    let cell = &analysis.cell(cell);
    let columns = room.columns.min(110);
    let chart_rows = (room.rows / 4).clamp(5, 10);
    let sections = [
        heading(analysis, cell, columns),
        failures(analysis.run, cell, columns).into(),
        listing(&of_results(analysis, cell, MOST_LISTED), columns),
        listing(&of_functions(analysis, cell, MOST_LISTED), columns),
        rounds(analysis, cell, columns, chart_rows),
        narrowing::at_limit(analysis, cell, columns)
            .unwrap_or_else(|| narrowing::of_ratio(analysis, cell, columns)),
        distribution(cell, colour_of(analysis.plan(), cell.id), columns),
        listing(&of_metrics(analysis, cell), columns),
        particulars(analysis.run, cell, columns).into(),
    ];
    Body::spaced(sections).within(columns)
}

fn heading(analysis: &Analysis, cell: &CellResult, columns: usize) -> Body {
    let plan = analysis.plan();
    let name = format!(
        "{} · {}",
        plan.cell_label(cell.id),
        plan.group_label(plan.cells[cell.id].group)
    );
    let mut lines = hanging(
        span(QUIET, "$ "),
        PLAIN,
        &shortened(plan, &cell.command),
        columns,
    );
    let verdicts = cell
        .comparisons
        .iter()
        .filter(|comparison| comparison.pairs > 0)
        .map(|found| sentence(analysis.plan(), found));
    if let Some(text) = cell
        .error
        .clone()
        .or(verdicts.reduce(|all, next| format!("{all} {next}")))
    {
        lines.extend(paragraph(
            style_of(outcome(analysis, cell, Detail::None).0),
            &text,
            columns,
        ));
    }
    Body::spread(line(STRONG, name), line(QUIET, cell.status.word())).then(lines)
}

fn failures(state: &RunState, cell: &CellResult, columns: usize) -> Vec<Line> {
    let failed = cell.checks.iter().filter(|check| !check.passed);
    let mut lines: Vec<Line> = failed
        .flat_map(|check| {
            marked(
                Tone::Bad,
                &format!("{}: {}", check.name, check.detail),
                columns,
            )
        })
        .collect();
    if let Some(failure) = state.cells[cell.id]
        .failure
        .as_ref()
        .filter(|failure| !failure.stderr.trim().is_empty())
    {
        lines.push(line(QUIET, "The end of stderr"));
        lines.extend(paragraph(
            PLAIN,
            &last_lines(&failure.stderr, STDERR_LINES),
            columns,
        ));
    }
    lines
}

/// Every round, beside the reference's and on the same scale.
fn rounds(analysis: &Analysis, cell: &CellResult, columns: usize, rows: usize) -> Body {
    let (state, plan) = (analysis.run, analysis.plan());
    let unit = &state.settled(cell.id, &plan.group_of(cell.id).primary).unit;
    let sides = Vec::from_iter(
        [cell.id]
            .into_iter()
            .chain(cell.comparison().map(|found| found.reference_cell)),
    );
    let points_of = |side: &CellId| {
        let stretches = analysis
            .cell(*side)
            .primary()
            .map(|found| found.condensed(columns))
            .unwrap_or_default();
        let points = stretches.into_iter().map(|it| {
            (
                (it.rounds.start + 1 + it.rounds.end) as f64 / 2.0,
                it.median,
            )
        });
        Vec::from_iter(points.filter(|(_, median)| median.is_finite()))
    };
    let points = Vec::from_iter(sides.iter().map(points_of));
    let Some((_, first)) = points[0].first().copied() else {
        return Body::default();
    };
    let (low, high) = points
        .iter()
        .flatten()
        .fold((first, first), |(low, high), (_, it)| {
            (low.min(*it), high.max(*it))
        });
    // The axis spans a fifth of the figure at least, so that a steady tool looks steady.
    let border = (high.abs() / 5.0 - (high - low)).max(0.0) / 2.0;
    let up = [low - border, high + border].map(|value| (value, format_value(value, unit)));
    let last = cell
        .rounds
        .max(state.wanted_rounds(plan.cells[cell.id].group) as usize)
        .max(2) as f64;
    let across = [(1.0, "1".to_owned()), (last, grouped(last))];
    let curve = |(side, points): (&CellId, Vec<(f64, f64)>)| {
        let style = style_of(colour_of(plan, *side));
        Curve {
            title: Line::from(vec![
                span(style, plan.cell_label(*side)),
                span(QUIET, " by round"),
            ]),
            points,
            style,
        }
    };
    line_charts(sides.iter().zip(points).map(curve), [across, up], rows)
}

fn distribution(cell: &CellResult, colour: Tone, columns: usize) -> Body {
    let Some(primary) = cell.primary().filter(|primary| primary.max > primary.min) else {
        return Body::default();
    };
    let ends = [primary.min, primary.max].map(|value| format_value(value, &primary.unit));
    let room = columns
        .saturating_sub(width(&ends[0]) + width(&ends[1]) + 4)
        .max(1);
    let bins = primary.count.clamp(8, 30).min(room);
    let title = line(
        QUIET,
        format!("Histogram of {}", counted(primary.count, "round")),
    );
    Body::from(title).then(histogram(
        &primary.histogram(bins),
        (room / bins).min(4),
        ends,
        style_of(colour),
    ))
}

fn particulars(state: &RunState, cell: &CellResult, columns: usize) -> Vec<Line> {
    let measured = &state.cells[cell.id];
    let mut facts: Vec<(&str, String)> = cell
        .facts
        .iter()
        .map(|(name, value)| (name.as_str(), value.clone()))
        .collect();
    facts.extend(measured.rows.map(|rows| ("rows", grouped(rows as f64))));
    facts.extend(
        cell.tool_version
            .clone()
            .map(|version| ("version", version)),
    );
    facts.extend(
        measured
            .exit_codes
            .last()
            .map(|(round, code)| ("exit code", format!("{code} in round {round}"))),
    );
    facts.extend(cell.change.clone().map(|change| match change {
        Ok(change) => {
            let size = change.quotient.map(format_change).unwrap_or_default();
            (
                "baseline",
                format!(
                    "{size} from {}. {}",
                    format_value(change.before, &change.unit),
                    change
                        .notes
                        .iter()
                        .map(change_note)
                        .collect::<Vec<_>>()
                        .join("; ")
                ),
            )
        }
        Err(reason) => ("baseline", reason_text(&state.plan, &reason)),
    }));
    let fact = |(name, text): &(&str, String)| {
        hanging(span(QUIET, format!("{name:<8}  ")), PLAIN, text, columns)
    };
    let mut lines: Vec<Line> = facts.iter().flat_map(fact).collect();
    let passed = cell.checks.iter().filter(|check| check.passed);
    lines.extend(passed.flat_map(|check| marked(Tone::Good, &check.name, columns)));
    lines.extend(
        cell_warnings(&state.plan, cell)
            .iter()
            .flat_map(|warning| marked(Tone::Caution, &warning.text, columns)),
    );
    lines
}
