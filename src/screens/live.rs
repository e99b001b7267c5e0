//! The screen of a run at work: how far it is, the table so far, and what runs now.

use std::time::Duration;

use ratatui::layout::Constraint;

use super::body::{Body, cells};
use super::cells::{Listing, table};
use super::charts;
use super::lines::{Line, READABLE_WIDTH, blank, line, shortened, span};
use super::look::{PLAIN, QUIET, style_of};
use super::narrowing;
use super::page::{Page, Room};
use crate::analysis::Analysis;
use crate::display::Tone;
use crate::model::{
    Activity, BYTES, Phase, RunState, StageId, format_clock, format_value, grouped, width,
};

/// A command that is expected to end sooner gets no bar of its own.
const LONG_COMMAND_SECONDS: f64 = 2.0;

/// `now` is the running time in milliseconds. Without a stage, the table is that of the whole run.
pub fn page(
    state: &RunState,
    stage: Option<StageId>,
    listing: &Listing,
    top: usize,
    now: u64,
    room: Room,
) -> Page {
    let analysis = &Analysis::of(state);
    let is_roomy = room.rows >= 8;
    let head = if is_roomy {
        progress(state, stage).then(blank())
    } else {
        Body::default()
    };
    let middle = room.less(head.rows() + 1);
    let has_limit = analysis.limit_terms().is_some() && room.rows >= 10 + narrowing::ROWS;
    let limit_rows = if has_limit { 1 + narrowing::ROWS } else { 0 };
    let (rows, window) = table(
        analysis,
        listing,
        top,
        middle.less(usize::from(is_roomy) + limit_rows),
    );
    let at_limit = |cell| {
        narrowing::at_limit(
            analysis,
            &analysis.cell(cell),
            room.columns.min(READABLE_WIDTH),
        )
    };
    let rows = Body::spaced([
        rows,
        listing
            .cursor
            .filter(|_| has_limit)
            .and_then(at_limit)
            .unwrap_or_default(),
    ]);
    let body = head
        .then(rows.window(0, middle.rows))
        .then(activity(state, now));
    let name = match (stage, state.phase) {
        (Some(stage), _) => format!("LIVE {} {}", stage.number(), state.plan.stages[stage].id),
        (None, Phase::Teardown) => format!("LIVE {} undo", state.stages.len() + 2),
        (None, _) => "LIVE".to_owned(),
    };
    let status = match stage {
        _ if state.paused => line(style_of(Tone::Caution), "paused"),
        Some(stage) => line(PLAIN, times(state, stage, now)),
        None => blank(),
    };
    Page {
        name,
        status,
        body,
        window,
        ..Page::default()
    }
}

pub fn clock(milliseconds: u64) -> String {
    format_clock(Duration::from_millis(milliseconds))
}

fn times(state: &RunState, stage: StageId, now: u64) -> String {
    let elapsed = clock(now.saturating_sub(state.stages[stage].started_at.unwrap_or(now)));
    match state.time_left(stage).filter(|seconds| *seconds > 0.0) {
        Some(seconds) => format!(
            "{elapsed} · about {} left",
            clock((seconds.ceil() * 1e3) as u64)
        ),
        None => elapsed,
    }
}

fn progress(state: &RunState, stage: Option<StageId>) -> Body {
    let stages = state
        .stages
        .keys()
        .filter(|id| stage.is_none_or(|stage| stage == *id));
    let stages = stages.filter(|stage| state.stages[*stage].skip_reason.is_none());
    let (done, wanted) = stages
        .map(|stage| state.progress(stage))
        .fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
    let total = grouped(wanted as f64);
    let is_patient = state
        .running_group
        .is_some_and(|group| state.has_patience(group));
    let more = if (state.settings.is_open_ended() || is_patient) && stage.is_some() {
        "+"
    } else {
        ""
    };
    let count = format!(
        " {:>digits$} / {total}{more} ",
        grouped(done as f64),
        digits = total.len()
    );
    charts::progress(done as f64 / wanted.max(1) as f64, count)
}

pub fn activity(state: &RunState, now: u64) -> Body {
    let (plan, elapsed) = (&state.plan, now.saturating_sub(state.activity_since));
    let lasted = if elapsed >= 2000 {
        clock(elapsed)
    } else {
        String::new()
    };
    let with_bar = |share: f64, text: String| (Some(share), text);
    let bare = |text: String| (None, text);
    let (what, (share, how_far)) = match (&state.activity, state.running_group) {
        _ if state.paused => ("paused between rounds".to_owned(), bare(String::new())),
        (Activity::Running { cell, round }, _) => {
            let round = if *round == 0 {
                "untimed".to_owned()
            } else {
                format!("round {round}")
            };
            let how_far = match plan.cells[*cell]
                .estimate
                .filter(|seconds| *seconds >= LONG_COMMAND_SECONDS)
            {
                Some(seconds) => {
                    let text = format!(
                        "{} of about {} · {round}",
                        clock(elapsed),
                        clock((seconds * 1e3) as u64)
                    );
                    with_bar(elapsed as f64 / 1e3 / seconds, text)
                }
                None => bare(format!("{lasted}  {round}").trim_start().to_owned()),
            };
            (plan.cells[*cell].command.clone(), how_far)
        }
        (Activity::Downloading { received, total }, _) => {
            let size = |bytes: &u64| format_value(*bytes as f64, BYTES);
            let text = |total: u64| format!("{} of {}", size(received), size(&total));
            let bar = |total: u64| with_bar(*received as f64 / total as f64, text(total));
            (
                "downloading".to_owned(),
                total.map_or_else(|| bare(size(received)), bar),
            )
        }
        (Activity::Working(on), _) if let Some(progress) = state.progress => (
            on.clone(),
            with_bar(f64::from(progress.percent) / 100.0, progress.to_string()),
        ),
        (Activity::Working(on), _) if let Some(said) = &state.said => {
            (format!("{on}: {said}"), bare(lasted))
        }
        // A journal does not say which command runs, only which case.
        (Activity::Working(on), group) if group.is_none() || state.activity_since == state.now => {
            (on.clone(), bare(lasted))
        }
        (_, Some(group)) => (
            plan.group_label(group),
            bare(format!("after round {}", state.whole_rounds(group))),
        ),
        _ if state.phase == Phase::Teardown => ("putting the host back".to_owned(), bare(lasted)),
        _ => return blank().into(),
    };
    let what = Line::from(vec![
        span(QUIET, "Now  "),
        span(PLAIN, shortened(plan, &what)),
    ]);
    let Some(share) = share else {
        return Body::spread(what, line(QUIET, how_far));
    };
    Body::beside([
        (Constraint::Fill(1), what.into()),
        (Constraint::Length(10), charts::track(share, ["█", "░"])),
        (
            Constraint::Length(cells(width(&how_far))),
            line(QUIET, how_far).into(),
        ),
    ])
}
