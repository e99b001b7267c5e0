//! The table of cells with its cursor, and beside it the details of that cell when there is room.

use super::details::details;
use super::lines::{Line, beside, blank, line, span};
use super::look::{ACCENT, FOCUS, PLAIN, QUIET, STRONG, style_of};
use super::page::{Room, Window};
use crate::analysis::Analysis;
use crate::display::{BARS, Row, Table, Tone};
use crate::model::{CellId, RunState};

const FEWEST_COLUMNS_FOR_PANE: usize = 119;
const NARROWEST_TABLE: usize = 79;
const DIVIDER: &str = " │ ";

/// The cells on the screen, and the one under the cursor.
pub struct Listing {
    pub cells: Vec<CellId>,
    pub cursor: Option<CellId>,
    pub name_stages: bool,
}

/// Only the rows in sight are computed, because each costs time in proportion to its rounds.
pub fn table(analysis: &Analysis, listing: &Listing, top: usize, room: Room) -> (Vec<Line>, Window) {
    let Some(cursor) = listing.cursor else { return (vec![line(QUIET, "  No cell matches.")], Window::default()) };
    let has_pane = room.columns >= FEWEST_COLUMNS_FOR_PANE;
    let columns = if has_pane { (room.columns * 3 / 5).clamp(NARROWEST_TABLE, 110) } else { room.columns };
    let table = Table::new(analysis, &listing.cells, columns.saturating_sub(2), listing.name_stages);
    let window = window(analysis.run, &table, cursor, Window::new(top, room.rows, table.rows.len()));
    let mut rows = table.rows[window.range()].to_vec();
    // The column titles stay in sight.
    let header = table.rows[..window.top].iter().rfind(|row| matches!(row, Row::Header(_)));
    if let (
        Some(header),
        [first @ (Row::Cell { .. } | Row::Metric { .. } | Row::Listed { .. } | Row::Caption(_)), _, _, ..],
    ) = (header, rows.as_mut_slice())
    {
        *first = *header;
    }
    let mut lines: Vec<Line> = rows.into_iter().map(|row| draw(&table, row, cursor)).collect();
    if has_pane {
        let mut pane = details(analysis, cursor, Room { columns: room.columns - columns - 4, ..room });
        pane.resize(room.rows, blank());
        lines = beside(lines, columns, &span(QUIET, DIVIDER), pane);
    }
    (lines, window)
}

/// Shows the cursor, and as much of its group as fits.
fn window(state: &RunState, table: &Table, cursor: CellId, window: Window) -> Window {
    let group = state.plan.cells[cursor].group;
    let in_group = |row: &Row| row.cell().is_some_and(|cell| state.plan.cells[cell].group == group);
    let at_cursor = |row: &Row| matches!(row, Row::Cell { cell, .. } if *cell == cursor);
    let first = table.rows.iter().position(in_group).unwrap_or(0);
    let headings = table.rows[..first].iter().rev().take_while(|row| row.cell().is_none()).count();
    let last = table.rows.iter().rposition(in_group).unwrap_or(0);
    let own = table.rows.iter().position(at_cursor).unwrap_or(0);
    let own_last = table.rows.iter().rposition(|row| row.cell() == Some(cursor)).unwrap_or(0);
    // One row more is shown above, for the titles to cover.
    [last, (first - headings).saturating_sub(1), own_last, own.saturating_sub(1), own]
        .into_iter()
        .fold(window, Window::showing)
}

fn draw(table: &Table, row: Row, cursor: CellId) -> Line {
    let (mut line, plain) = match row {
        Row::Stage(_) => (blank(), FOCUS),
        Row::Caption(_) => (line(PLAIN, "  "), STRONG),
        Row::Cell { cell, .. } if cell == cursor => (line(FOCUS, "▸ "), STRONG),
        Row::Header(_) | Row::Cell { .. } | Row::Metric { .. } | Row::Listed { .. } => (line(PLAIN, "  "), PLAIN),
    };
    line.extend(table.render(row).into_iter().map(|(tone, text)| match tone {
        Tone::Plain if text.starts_with(BARS) => span(ACCENT, text),
        Tone::Plain => span(plain, text),
        tone => span(style_of(tone), text),
    }));
    line
}
