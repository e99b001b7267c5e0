//! The screen of a run at work: how far it is, the table so far, and what runs now.

use super::activity::activity;
use super::body::Body;
use super::cell_list::CellList;
use super::lines::{Line, READABLE_WIDTH, blank, line, marked};
use super::look::{PLAIN, style_of};
use super::page::{Page, Room, Window};
use super::phrases::{clock, stage_name};
use super::{cells, charts, narrowing};
use crate::analysis::Analysis;
use crate::display::{Tone, other_host_statement};
use crate::model::{Phase, RunState, StageId, grouped};

/// A lower room has no gauge, and no blank line under the table.
const FEWEST_ROWS_FOR_PROGRESS: usize = 8;
/// A lower room does not show how the cell under the cursor stands against the limit.
const FEWEST_ROWS_FOR_LIMIT: usize = 10 + narrowing::ROWS;

/// A lower room does not say that the baseline is from another host.
const FEWEST_ROWS_FOR_HOST: usize = 16;

/// `now` is the running time in milliseconds. Without a stage, the table is that of the whole run.
pub fn page(
    state: &RunState,
    stage: Option<StageId>,
    list: &CellList,
    top: usize,
    now: u64,
    room: Room,
) -> Page {
    let analysis = Analysis::of(state);
    let foot = activity(state, now);

    let mut head = Body::default();
    let mut blank_rows = 0;
    if room.rows >= FEWEST_ROWS_FOR_PROGRESS {
        head = progress(state, stage).then(blank());
        blank_rows = 1;
    }
    // A run without gates has shown no matrix, where this would have stood.
    if room.rows >= FEWEST_ROWS_FOR_HOST
        && let Some((tone, text)) = other_host_statement(&analysis)
    {
        head = head.then(marked(tone, &text, room.columns)).then(blank());
    }

    let middle_room = room.less(head.rows() + foot.rows());
    let table_room = middle_room.less(blank_rows);
    let has_limit = analysis.limit_terms().is_some();
    let (middle, window) = if has_limit && room.rows >= FEWEST_ROWS_FOR_LIMIT {
        table_above_limit(&analysis, list, top, table_room)
    } else {
        cells::table(&analysis, list, top, table_room)
    };

    Page {
        name: name(state, stage),
        status: status(state, stage, now),
        body: head.then(middle.window(0, middle_room.rows)).then(foot),
        window,
        ..Page::default()
    }
}

/// The table, and under it how the cell under the cursor closes in on the limit.
fn table_above_limit(
    analysis: &Analysis,
    list: &CellList,
    top: usize,
    room: Room,
) -> (Body, Window) {
    // The rows are kept free for any cell, so that the table holds still while the cursor moves.
    let (table, window) = cells::table(analysis, list, top, room.less(1 + narrowing::ROWS));

    let mut sections = vec![table];
    if let Some(cell) = list.cursor {
        let columns = room.columns.min(READABLE_WIDTH);
        sections.extend(narrowing::at_limit(analysis, &analysis.cell(cell), columns));
    }
    (Body::spaced(sections), window)
}

fn name(state: &RunState, stage: Option<StageId>) -> String {
    if let Some(stage) = stage {
        return format!("LIVE {}", stage_name(&state.plan, stage));
    }
    if state.phase == Phase::Teardown {
        return format!("LIVE {} undo", state.stages.len() + 2);
    }
    "LIVE".to_owned()
}

fn status(state: &RunState, stage: Option<StageId>, now: u64) -> Line {
    if state.paused {
        return line(style_of(Tone::Caution), "paused");
    }
    match stage {
        Some(stage) => line(PLAIN, times(state, stage, now)),
        None => blank(),
    }
}

/// How long the stage has run, and how long it still needs if that is known.
fn times(state: &RunState, stage: StageId, now: u64) -> String {
    let started_at = state.stages[stage].started_at.unwrap_or(now);
    let elapsed = clock(now.saturating_sub(started_at));

    match state.time_left(stage) {
        Some(seconds) if seconds > 0.0 => {
            let left = clock((seconds.ceil() * 1e3) as u64);
            format!("{elapsed} · about {left} left")
        }
        _ => elapsed,
    }
}

/// The gauge of the timed runs of a stage, or else of all the stages that are not skipped.
fn progress(state: &RunState, only: Option<StageId>) -> Body {
    let mut done = 0;
    let mut wanted = 0;
    for (id, stage) in state.stages.iter_enumerated() {
        let is_meant = only.is_none_or(|only| only == id);
        if is_meant && stage.skip_reason.is_none() {
            let (done_in_stage, wanted_in_stage) = state.progress(id);
            done += done_in_stage;
            wanted += wanted_in_stage;
        }
    }

    let more = if only.is_some() && may_add_rounds(state) {
        "+"
    } else {
        ""
    };
    let count = grouped(done as f64);
    let total = grouped(wanted as f64);
    let digits = total.len();
    let label = format!(" {count:>digits$} / {total}{more} ");
    charts::progress(done as f64 / wanted.max(1) as f64, label)
}

fn may_add_rounds(state: &RunState) -> bool {
    let has_patience = state
        .running_group
        .is_some_and(|group| state.has_patience(group));
    state.settings.is_open_ended() || has_patience
}
