//! The screen of a search, at work or at its end, and that of a finished history.

use super::activity::activity;
use super::body::Body;
use super::lines::{Line, line, paragraph, styled};
use super::look::{PLAIN, QUIET, style_of};
use super::page::{Page, Room};
use super::phrases::clock;
use super::results::{statement_lines, warning_lines};
use super::tables::table;
use crate::analysis::Analysis;
use crate::display::{
    Medium, Table, Tone, cells_in_table, headline, histories, history_legend, history_table,
    is_only_history, search_table, wide_steps,
};
use crate::model::{GroupId, Phase, RunState};

/// Whether this screen stands in for the table.
pub fn is_due(state: &RunState) -> bool {
    if state.plan.bisection.is_some() {
        return true;
    }
    state.phase == Phase::Ended && is_only_history(&Analysis::of(state))
}

/// `top` is where the reader has scrolled to. Until then, a search at work shows its latest lines.
pub fn page(state: &RunState, top: Option<usize>, now: u64, room: Room) -> Page {
    let name = match state.plan.bisection {
        Some(_) => "BISECT",
        None => "HISTORY",
    };
    let page = match state.phase {
        Phase::Ended => ended(state, top.unwrap_or(0), room),
        _ => at_work(state, top.unwrap_or(usize::MAX), now, room),
    };
    Page {
        name: name.to_owned(),
        ..page
    }
}

fn at_work(state: &RunState, top: usize, now: u64, room: Room) -> Page {
    let analysis = Analysis::of(state);
    let mut sections = vec![Body::from(head(&analysis, room.columns))];
    sections.extend(tables(&analysis, room.columns));

    let mut page = Page::text(Body::spaced(sections), top, room.less(1));
    page.body = page.body.then(activity(state, now));
    page.status = if state.paused {
        line(style_of(Tone::Caution), "paused")
    } else {
        line(PLAIN, clock(now))
    };
    page
}

fn ended(state: &RunState, top: usize, room: Room) -> Page {
    let analysis = Analysis::of(state);
    let mut head = head(&analysis, room.columns);
    head.extend(statement_lines(state, &analysis, room.columns));

    let mut sections = vec![Body::from(head)];
    sections.extend(tables(&analysis, room.columns));
    sections.push(warning_lines(state, &analysis, room.columns).into());

    Page {
        status: line(QUIET, &state.bundle),
        ..Page::text(Body::spaced(sections), top, room)
    }
}

fn head(analysis: &Analysis, columns: usize) -> Vec<Line> {
    let text = headline(analysis.plan()).unwrap_or_default();
    paragraph(PLAIN, &text, columns)
}

/// The table of the search, those of the histories, and that of the cells which are in neither.
fn tables(analysis: &Analysis, columns: usize) -> Vec<Body> {
    let mut tables = Vec::new();

    if let Some((heading, candidates)) = search_table(analysis, columns) {
        let heading: Vec<Line> = heading.into_iter().map(styled).collect();
        tables.push(Body::from(heading).then(table(candidates)));
    }
    for group in histories(analysis) {
        tables.push(history(analysis, group, columns));
    }

    let cells = cells_in_table(analysis);
    let of_cells = Table::new(analysis, &cells, columns, Medium::Screen, false);
    tables.push(table(of_cells.lay_out(&of_cells.rows)));
    tables
}

fn history(analysis: &Analysis, group: GroupId, columns: usize) -> Body {
    let title = line(PLAIN, analysis.plan().group_label(group));
    let commits = table(history_table(analysis, group, columns));
    let legend = paragraph(QUIET, &history_legend(analysis, group), columns);

    let mut body = Body::from(title).then(commits).then(legend);
    for step in wide_steps(analysis, group) {
        let text = format!("{} {}", step.sentence, step.command);
        body = body.then(paragraph(PLAIN, &text, columns));
    }
    body
}
