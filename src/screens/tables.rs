//! Every table on a screen, with its sparklines.

use ratatui::buffer::Buffer;
use ratatui::layout::{Alignment, Constraint, Rect};
use ratatui::widgets::{Cell, Row, Sparkline, Table, Widget};

use super::body::{Body, cells};
use super::lines::{Line, line, styled};
use super::look::{FOCUS, STRONG, style_of};
use crate::display::{Column, Entry, FAILED_ROUND, GAP, Listing, TextTable, Tone};

const CURSOR: &str = "▸ ";
pub const CURSOR_WIDTH: usize = 2;

fn cell(entry: &Entry, place: Column) -> Cell<'static> {
    let text = if let Entry::Words(_) = entry {
        styled(entry.clipped(place.width))
    } else {
        Line::default()
    };
    Cell::new(text.alignment(if place.has_figures {
        Alignment::Right
    } else {
        Alignment::Left
    }))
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
        .max(8)
        .style(style_of(*tone))
        .render(area, frame);
    if *has_failed {
        let after = Rect {
            x: area.x.saturating_add(cells(heights.len())),
            ..area
        };
        line(style_of(Tone::Bad), FAILED_ROUND).render(after.intersection(area), frame);
    }
}

fn draw(table: &TextTable, area: Rect, frame: &mut Buffer) {
    let room = usize::from(area.width);
    let mut starts = vec![0];
    starts.extend(table.columns.iter().scan(0, |end, column| {
        *end += column.width + GAP;
        Some(*end)
    }));
    // Those that start inside the area. One more column takes the rest, for entries that run on.
    let count = starts[..table.columns.len()]
        .iter()
        .filter(|start| **start < room)
        .count();
    let mut widths = Vec::from_iter(
        (0..count).map(|index| table.columns[index].width.min(room - starts[index])),
    );
    widths.extend(room.checked_sub(starts[count]).filter(|rest| *rest > 0));
    if let Some((last, others)) = widths.split_last_mut() {
        *last = room - starts[others.len()];
    }
    let row = |entries: &Vec<Entry>| {
        let places = entries
            .iter()
            .zip(table.places(entries, room))
            .take(count)
            .enumerate();
        Row::new(places.map(|(index, (entry, place))| {
            let runs_on = index + 1 == entries.len() && !place.has_figures;
            cell(entry, place).column_span(if runs_on {
                cells(widths.len() - index)
            } else {
                1
            })
        }))
    };
    let constraints = widths.iter().map(|width| Constraint::Length(cells(*width)));
    Table::new(table.rows.iter().map(row), constraints)
        .column_spacing(cells(GAP))
        .render(area, frame);
    for (entries, line) in table.rows.iter().zip(area.rows()) {
        for ((entry, start), width) in entries.iter().zip(&starts).zip(&widths).take(count) {
            draw_rounds(
                entry,
                Rect {
                    x: line.x + cells(*start),
                    width: cells(*width),
                    ..line
                },
                frame,
            );
        }
    }
}

pub fn table(table: TextTable) -> Body {
    Body::drawn(table.rows.len(), move |area, frame| {
        draw(&table, area, frame)
    })
}

fn is_heading(row: &[Entry]) -> bool {
    matches!(row, [Entry::Words(words)] if matches!(words[..], [(Tone::Strong | Tone::Focus, _)]))
}

/// With room for a cursor before every row but a heading.
pub fn table_with_cursor(mut table: TextTable, cursor: Option<usize>) -> Body {
    Body::drawn(table.rows.len(), move |area, frame| {
        for (row, place) in table
            .rows
            .iter_mut()
            .zip(area.rows())
            .filter(|(row, _)| is_heading(row))
        {
            styled(row.remove(0).clipped(place.width.into())).render(place, frame);
        }
        let indent = cells(CURSOR_WIDTH).min(area.width);
        draw(
            &table,
            Rect {
                x: area.x + indent,
                width: area.width - indent,
                ..area
            },
            frame,
        );
        if let Some(row) = cursor.and_then(|cursor| area.rows().nth(cursor)) {
            line(FOCUS, CURSOR).render(row, frame);
            for place in row.positions() {
                // Bold and dim do not go together, and a bold blank would only be traffic.
                if frame[place].modifier.is_empty() && frame[place].symbol() != " " {
                    frame[place].set_style(STRONG);
                }
            }
        }
    })
}

pub fn listing(listing: &Listing, columns: usize) -> Body {
    table(listing.table(columns)).then(Vec::from_iter(listing.note_lines(columns).map(styled)))
}
