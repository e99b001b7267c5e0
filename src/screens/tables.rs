//! Every table on a screen, with its sparklines.

use ratatui::buffer::Buffer;
use ratatui::layout::{Alignment, Rect};
use ratatui::widgets::{Cell, Row, Sparkline, Table, Widget};

use super::body::{Body, exactly, to_u16};
use super::lines::{Line, blank, line, styled};
use super::look::{FOCUS, STRONG, style_of};
use crate::display::{Column, Entry, FAILED_ROUND, GAP, Listing, TextTable, Tone};

pub const CURSOR: &str = "▸ ";
pub const CURSOR_WIDTH: usize = 2;
/// The heights of rounds are in eighths of a line.
const FULL_HEIGHT: u64 = 8;

/// Where the columns of a table fall in the room that it has.
struct Spacing {
    /// The first terminal column of each of the table's.
    starts: Vec<usize>,
    /// After those of the table's columns, there may be one more width: the rest, for entries that run on.
    widths: Vec<usize>,
    /// How many of the table's columns start inside the room.
    in_sight: usize,
}

impl Spacing {
    fn of(columns: &[Column], room: usize) -> Self {
        let mut starts = Vec::new();
        let mut widths = Vec::new();
        let mut start = 0;
        for column in columns {
            if start >= room {
                break;
            }
            starts.push(start);
            widths.push(column.width);
            start += column.width + GAP;
        }
        let in_sight = starts.len();

        // Whichever comes last ends at the edge of the room.
        if start < room {
            widths.push(room - start);
        } else if let Some(last) = in_sight.checked_sub(1) {
            widths[last] = room - starts[last];
        }
        Self {
            starts,
            widths,
            in_sight,
        }
    }
}

pub fn table(table: TextTable) -> Body {
    Body::drawn(table.rows.len(), move |area, frame| {
        draw(&table, area, frame)
    })
}

/// A table with its notes under it.
pub fn listing(listing: &Listing, columns: usize) -> Body {
    let notes: Vec<Line> = listing.note_lines(columns).map(styled).collect();
    table(listing.table(columns)).then(notes)
}

/// A table with room for a cursor before every row but a heading.
pub fn table_with_cursor(mut table: TextTable, cursor: Option<usize>) -> Body {
    Body::drawn(table.rows.len(), move |area, frame| {
        // A heading is drawn by itself, and leaves an empty row in the table.
        for (row, place) in table.rows.iter_mut().zip(area.rows()) {
            if is_heading(row) {
                let heading = row.remove(0);
                styled(heading.clipped(place.width.into())).render(place, frame);
            }
        }

        let indent = to_u16(CURSOR_WIDTH).min(area.width);
        let indented = Rect {
            x: area.x + indent,
            width: area.width - indent,
            ..area
        };
        draw(&table, indented, frame);

        if let Some(cursor) = cursor
            && let Some(row) = area.rows().nth(cursor)
        {
            draw_cursor(row, frame);
        }
    })
}

fn is_heading(row: &[Entry]) -> bool {
    let [Entry::Words(words)] = row else {
        return false;
    };
    matches!(words[..], [(Tone::Strong | Tone::Focus, _)])
}

fn draw_cursor(row: Rect, frame: &mut Buffer) {
    line(FOCUS, CURSOR).render(row, frame);

    for place in row.positions() {
        // Bold and dim do not go together, and a bold blank would only be traffic.
        let cell = &mut frame[place];
        if cell.modifier.is_empty() && cell.symbol() != " " {
            cell.set_style(STRONG);
        }
    }
}

/// Draws the words with ratatui's table, and then the rounds over the gaps that those have left.
fn draw(table: &TextTable, area: Rect, frame: &mut Buffer) {
    let room = usize::from(area.width);
    let spacing = Spacing::of(&table.columns, room);

    let rows = table.rows.iter().map(|entries| {
        let places = table.places(entries, room);
        row_of_words(entries, &places, &spacing)
    });
    let constraints = spacing.widths.iter().map(|width| exactly(*width));
    Table::new(rows, constraints)
        .column_spacing(to_u16(GAP))
        .render(area, frame);

    for (entries, row) in table.rows.iter().zip(area.rows()) {
        for (position, entry) in entries.iter().enumerate().take(spacing.in_sight) {
            let place = Rect {
                x: row.x + to_u16(spacing.starts[position]),
                width: to_u16(spacing.widths[position]),
                ..row
            };
            draw_rounds(entry, place, frame);
        }
    }
}

fn row_of_words(entries: &[Entry], places: &[Column], spacing: &Spacing) -> Row<'static> {
    let in_sight = entries.iter().zip(places).take(spacing.in_sight);

    let mut cells = Vec::new();
    for (position, (entry, place)) in in_sight.enumerate() {
        let runs_on = position + 1 == entries.len() && !place.has_figures;
        let spanned = if runs_on {
            spacing.widths.len() - position
        } else {
            1
        };
        cells.push(cell_of_words(entry, *place).column_span(to_u16(spanned)));
    }
    Row::new(cells)
}

fn cell_of_words(entry: &Entry, place: Column) -> Cell<'static> {
    let text = match entry {
        Entry::Words(_) => styled(entry.clipped(place.width)),
        Entry::Rounds { .. } => blank(),
    };
    let alignment = if place.has_figures {
        Alignment::Right
    } else {
        Alignment::Left
    };
    Cell::new(text.alignment(alignment))
}

fn draw_rounds(entry: &Entry, area: Rect, frame: &mut Buffer) {
    let Entry::Rounds {
        tone,
        heights,
        has_failed,
    } = entry
    else {
        return;
    };

    Sparkline::default()
        .data(heights)
        .max(FULL_HEIGHT)
        .style(style_of(*tone))
        .render(area, frame);

    if *has_failed {
        let after_bars = Rect {
            x: area.x.saturating_add(to_u16(heights.len())),
            ..area
        };
        line(style_of(Tone::Bad), FAILED_ROUND).render(after_bars.intersection(area), frame);
    }
}
