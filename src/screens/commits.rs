//! The screen of a search, at work or at its end, and that of a finished history.

use super::lines::{Line, blank, line, marked, paragraph, span};
use super::live::{activity, clock};
use super::look::{PLAIN, QUIET, style_of};
use super::page::{Page, Room, Window};
use crate::analysis::Analysis;
use crate::display::{
    Segments, Table, Tone, cells_in_table, headline, history_lines, is_only_history, search_lines, statements, warnings,
};
use crate::model::{Phase, RunState};

/// Whether this screen stands in for the table.
pub fn is_due(state: &RunState) -> bool {
    state.plan.bisection.is_some() || (state.phase == Phase::Ended && is_only_history(&Analysis::of(state)))
}

fn styled(segments: Segments) -> Line {
    segments.into_iter().map(|(tone, text)| span(style_of(tone), text)).collect()
}

/// `top` is where the reader has scrolled to. Until then, a search at work shows its latest lines.
pub fn page(state: &RunState, top: Option<usize>, now: u64, room: Room) -> Page {
    let analysis = &Analysis::of(state);
    let inner = room.columns.saturating_sub(1);
    let has_ended = state.phase == Phase::Ended;
    let mut lines = paragraph(PLAIN, &headline(state).unwrap_or_default(), inner);
    if has_ended {
        lines.extend(statements(analysis).iter().flat_map(|(tone, text)| marked(*tone, text, inner)));
    }
    let table = Table::new(analysis, &cells_in_table(analysis), inner, false);
    let table = Vec::from_iter(table.rows.iter().map(|row| table.render(*row)));
    for block in [search_lines(analysis, inner), history_lines(analysis, inner), table] {
        lines.extend((!block.is_empty()).then(blank));
        lines.extend(block.into_iter().map(styled));
    }
    let name = if state.plan.bisection.is_some() { "BISECT" } else { "HISTORY" }.to_owned();
    if has_ended {
        lines.push(blank());
        lines.extend(warnings(analysis).iter().flat_map(|warning| marked(Tone::Caution, warning, inner)));
        return Page { name, status: line(QUIET, &state.bundle), ..Page::text(lines, top.unwrap_or(0), room) };
    }
    let rows = room.rows.saturating_sub(1);
    let window = Window::new(top.unwrap_or(usize::MAX), rows, lines.len());
    let mut page = Page::scrolling(lines, window);
    page.body.resize(rows, blank());
    page.body.push(activity(state, now, inner));
    let status = if state.paused { line(style_of(Tone::Caution), "paused") } else { line(PLAIN, clock(now)) };
    Page { name, status, ..page }
}
