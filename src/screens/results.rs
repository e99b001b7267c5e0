//! The results: the answer, three plain statements, and the table of the whole run under them.

use super::body::Body;
use super::cells::{Listing, table};
use super::lines::{Line, blank, labelled, line, marked, paragraph, span};
use super::look::{PLAIN, QUIET, STRONG, style_of};
use super::page::{Page, Room};
use crate::analysis::Analysis;
use crate::display::{self, Tone, answer, legend, sentence, warnings};
use crate::model::{RunState, counted};

fn statements(state: &RunState, analysis: &Analysis, columns: usize) -> Vec<Line> {
    display::statements(state, analysis)
        .iter()
        .flat_map(|(tone, text)| marked(*tone, text, columns))
        .collect()
}

fn answer_lines(analysis: &Analysis, columns: usize) -> Vec<Line> {
    answer(analysis)
        .iter()
        .flat_map(|text| paragraph(STRONG, text, columns))
        .collect()
}

pub fn page(state: &RunState, listing: &Listing, top: usize, room: Room) -> Page {
    let analysis = &Analysis::of(state);
    let at_most = |mut lines: Vec<Line>, most: usize| {
        if lines.len() > most {
            lines.truncate(most - 1);
            lines.push(line(QUIET, "  … e shows the rest"));
        }
        lines
    };
    let mut body = at_most(answer_lines(analysis, room.columns), (room.rows / 4).max(2));
    body.extend(at_most(
        statements(state, analysis, room.columns),
        (room.rows / 3).max(4),
    ));
    let warning = match warnings(state, analysis).as_slice() {
        [] => None,
        [only] => Some(only.clone()),
        several => Some(format!(
            "{}; e shows them.",
            counted(several.len(), "warning")
        )),
    };
    body.extend(
        warning.map(|text| vec![span(style_of(Tone::Caution), "! "), span(PLAIN, text)].into()),
    );
    body.push(blank());
    let (rows, window) = table(analysis, listing, top, room.less(body.len()));
    let body = Body::from(body).then(rows);
    Page {
        name: "RESULTS".to_owned(),
        status: line(QUIET, &state.bundle),
        body,
        window,
        ..Page::default()
    }
}

/// What `e` shows: nothing cut, and each verdict in a sentence.
pub fn explanation(state: &RunState, columns: usize) -> Vec<Line> {
    let analysis = &Analysis::of(state);
    let mut lines = [
        answer_lines(analysis, columns),
        statements(state, analysis, columns),
    ]
    .concat();
    lines.extend(
        warnings(state, analysis)
            .iter()
            .flat_map(|warning| marked(Tone::Caution, warning, columns)),
    );
    lines.push(blank());
    lines.extend(labelled("Bundle", &state.bundle, columns));
    lines.extend(labelled("Started", &state.started_at, columns));
    lines.extend(labelled("Host", &state.environment.headline(), columns));
    lines.extend(labelled("Verdicts", &legend(analysis.terms()), columns));
    for group in state.included_groups() {
        let cells = state.planned_cells(group).map(|cell| analysis.cell(cell));
        let comparisons = Vec::from_iter(cells.flat_map(|cell| cell.comparisons.clone()));
        if let Some(first) = comparisons.first() {
            let name = format!(
                "{} / {}",
                state.plan.stage_of(first.cell).id,
                state.plan.group_label(group)
            );
            lines.extend([blank(), line(QUIET, name)]);
        }
        lines.extend(
            comparisons
                .iter()
                .flat_map(|found| paragraph(PLAIN, &sentence(&state.plan, found), columns)),
        );
    }
    lines
}
