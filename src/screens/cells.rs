//! The table of cells with its cursor, and beside it the details of that cell when there is room.

use ratatui::layout::Constraint;
use ratatui::widgets::{Block, Borders, Padding, Widget};

use super::body::{Body, cells};
use super::details::details;
use super::lines::line;
use super::look::QUIET;
use super::page::{Room, Window};
use super::tables::{CURSOR_WIDTH, table_with_cursor};
use crate::analysis::Analysis;
use crate::display::{Medium, Row, Table};
use crate::model::{CellId, RunState};

const FEWEST_COLUMNS_FOR_PANE: usize = 118;
const NARROWEST_TABLE: usize = 78;
/// The gap, the border and its padding.
const DIVIDER_WIDTH: usize = 4;

/// The cells on the screen, and the one under the cursor.
pub struct Listing {
    pub cells: Vec<CellId>,
    pub cursor: Option<CellId>,
    pub name_stages: bool,
}

pub fn table(analysis: &Analysis, listing: &Listing, top: usize, room: Room) -> (Body, Window) {
    let Some(cursor) = listing.cursor else {
        return (line(QUIET, "  No cell matches.").into(), Window::default());
    };
    let has_pane = room.columns >= FEWEST_COLUMNS_FOR_PANE;
    let columns = if has_pane {
        (room.columns * 2 / 3).clamp(NARROWEST_TABLE, 110)
    } else {
        room.columns
    };
    let table = Table::new(
        analysis,
        &listing.cells,
        columns.saturating_sub(CURSOR_WIDTH),
        Medium::Screen,
        listing.name_stages,
    );
    let window = window(
        analysis.run,
        &table,
        cursor,
        Window::new(top, room.rows, table.rows.len()),
    );
    let mut rows = table.rows[window.range()].to_vec();
    // The column titles stay in sight.
    let header = table.rows[..window.top]
        .iter()
        .rfind(|row| matches!(row, Row::Header(_)));
    if let (
        Some(header),
        [
            first @ (Row::Cell { .. } | Row::Metric { .. } | Row::Listed { .. } | Row::Caption(_)),
            _,
            _,
            ..,
        ],
    ) = (header, rows.as_mut_slice())
    {
        *first = *header;
    }
    let at_cursor = rows
        .iter()
        .position(|row| matches!(row, Row::Cell { cell, .. } if *cell == cursor));
    let body = table_with_cursor(table.lay_out(&rows), at_cursor);
    if !has_pane {
        return (body, window);
    }
    let pane = details(
        analysis,
        cursor,
        Room {
            columns: room.columns - columns - DIVIDER_WIDTH,
            ..room
        },
    );
    let pane = Body::drawn(room.rows, move |area, frame| {
        let border = Block::new()
            .borders(Borders::LEFT)
            .border_style(QUIET)
            .padding(Padding::left(1));
        pane.render(0, border.inner(area), frame);
        border.render(area, frame);
    });
    (
        Body::beside([
            (Constraint::Length(cells(columns)), body),
            (Constraint::Fill(1), pane),
        ]),
        window,
    )
}

/// Shows the cursor, and as much of its group as fits.
fn window(state: &RunState, table: &Table, cursor: CellId, window: Window) -> Window {
    let group = state.plan.cells[cursor].group;
    let in_group = |row: &Row| {
        row.cell()
            .is_some_and(|cell| state.plan.cells[cell].group == group)
    };
    let at_cursor = |row: &Row| matches!(row, Row::Cell { cell, .. } if *cell == cursor);
    let first = table.rows.iter().position(in_group).unwrap_or(0);
    let headings = table.rows[..first]
        .iter()
        .rev()
        .take_while(|row| row.cell().is_none())
        .count();
    let last = table.rows.iter().rposition(in_group).unwrap_or(0);
    let own = table.rows.iter().position(at_cursor).unwrap_or(0);
    let own_last = table
        .rows
        .iter()
        .rposition(|row| row.cell() == Some(cursor))
        .unwrap_or(0);
    // One row more is shown above, for the titles to cover.
    [
        last,
        (first - headings).saturating_sub(1),
        own_last,
        own.saturating_sub(1),
        own,
    ]
    .into_iter()
    .fold(window, Window::showing)
}
