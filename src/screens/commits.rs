//! The screen of a search, at work or at its end, and that of a finished history.

use super::body::Body;
use super::lines::{Line, line, marked, paragraph, styled};
use super::live::{activity, clock};
use super::look::{PLAIN, QUIET, style_of};
use super::page::{Page, Room};
use super::tables::table;
use crate::analysis::Analysis;
use crate::display::{
    Medium, Table, Tone, cells_in_table, headline, histories, history_legend, history_table,
    is_only_history, search_table, statements, warnings,
};
use crate::model::{Phase, RunState};

/// Whether this screen stands in for the table.
pub fn is_due(state: &RunState) -> bool {
    state.plan.bisection.is_some()
        || (state.phase == Phase::Ended && is_only_history(&Analysis::of(state)))
}

/// `top` is where the reader has scrolled to. Until then, a search at work shows its latest lines.
pub fn page(state: &RunState, top: Option<usize>, now: u64, room: Room) -> Page {
    let analysis = &Analysis::of(state);
    let columns = room.columns;
    let has_ended = state.phase == Phase::Ended;
    let mut head = paragraph(PLAIN, &headline(&state.plan).unwrap_or_default(), columns);
    if has_ended {
        head.extend(
            statements(state, analysis)
                .iter()
                .flat_map(|(tone, text)| marked(*tone, text, columns)),
        );
    }
    let mut sections = vec![Body::from(head)];
    if let Some((lines, probes)) = search_table(analysis, columns) {
        sections
            .push(Body::from(Vec::from_iter(lines.into_iter().map(styled))).then(table(probes)));
    }
    for group in histories(analysis) {
        let title = Body::from(line(PLAIN, state.plan.group_label(group)));
        let legend = paragraph(QUIET, &history_legend(analysis, group), columns);
        sections.push(
            title
                .then(table(history_table(analysis, group, columns)))
                .then(legend),
        );
    }
    let cells = Table::new(
        analysis,
        &cells_in_table(analysis),
        columns,
        Medium::Screen,
        false,
    );
    sections.push(table(cells.lay_out(&cells.rows)));
    let name = if state.plan.bisection.is_some() {
        "BISECT"
    } else {
        "HISTORY"
    }
    .to_owned();
    if has_ended {
        let warnings: Vec<Line> = warnings(state, analysis)
            .iter()
            .flat_map(|it| marked(Tone::Caution, it, columns))
            .collect();
        sections.push(warnings.into());
        let page = Page::text(Body::spaced(sections), top.unwrap_or(0), room);
        return Page {
            name,
            status: line(QUIET, &state.bundle),
            ..page
        };
    }
    let mut page = Page::text(
        Body::spaced(sections),
        top.unwrap_or(usize::MAX),
        room.less(1),
    );
    page.body = page.body.then(activity(state, now));
    let status = if state.paused {
        line(style_of(Tone::Caution), "paused")
    } else {
        line(PLAIN, clock(now))
    };
    Page {
        name,
        status,
        ..page
    }
}
