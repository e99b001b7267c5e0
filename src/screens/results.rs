//! The results: the answer, three plain statements, and the table of the whole run under them.

use super::body::Body;
use super::cell_list::CellList;
use super::cells;
use super::lines::{Line, blank, labelled, line, marked, paragraph, span};
use super::look::{PLAIN, QUIET, STRONG, style_of};
use super::page::{Page, Room};
use crate::analysis::Analysis;
use crate::display::{Tone, answer, legend, sentence, statements, warnings};
use crate::model::{GroupId, RunState, counted};

pub fn page(state: &RunState, list: &CellList, top: usize, room: Room) -> Page {
    let analysis = Analysis::of(state);

    // Most of the room stays for the table.
    let answer = answer_lines(&analysis, room.columns);
    let statements = statement_lines(state, &analysis, room.columns);
    let mut head = cut_to(answer, (room.rows / 4).max(2));
    head.extend(cut_to(statements, (room.rows / 3).max(4)));
    head.extend(warnings_in_one_line(&warnings(state, &analysis)));
    head.push(blank());

    let (table, window) = cells::table(&analysis, list, top, room.less(head.len()));
    Page {
        name: "RESULTS".to_owned(),
        status: line(QUIET, &state.bundle),
        body: Body::from(head).then(table),
        window,
        ..Page::default()
    }
}

/// What `e` shows: nothing cut, and each verdict in a sentence.
pub fn explanation(state: &RunState, columns: usize) -> Vec<Line> {
    let analysis = Analysis::of(state);

    let mut lines = answer_lines(&analysis, columns);
    lines.extend(statement_lines(state, &analysis, columns));
    lines.extend(warning_lines(state, &analysis, columns));
    lines.push(blank());

    lines.extend(labelled("Bundle", &state.bundle, columns));
    lines.extend(labelled("Started", &state.started_at, columns));
    lines.extend(labelled("Host", &state.environment.headline(), columns));
    lines.extend(labelled("Verdicts", &legend(analysis.terms()), columns));

    for group in analysis.groups() {
        lines.extend(verdict_lines(&analysis, group, columns));
    }
    lines
}

fn answer_lines(analysis: &Analysis, columns: usize) -> Vec<Line> {
    answer(analysis)
        .iter()
        .flat_map(|text| paragraph(STRONG, text, columns))
        .collect()
}

pub fn statement_lines(state: &RunState, analysis: &Analysis, columns: usize) -> Vec<Line> {
    statements(state, analysis)
        .iter()
        .flat_map(|(tone, text)| marked(*tone, text, columns))
        .collect()
}

pub fn warning_lines(state: &RunState, analysis: &Analysis, columns: usize) -> Vec<Line> {
    warnings(state, analysis)
        .iter()
        .flat_map(|warning| marked(Tone::Caution, warning, columns))
        .collect()
}

fn warnings_in_one_line(warnings: &[String]) -> Option<Line> {
    let text = match warnings {
        [] => return None,
        [only] => only.clone(),
        several => format!("{}; e shows them.", counted(several.len(), "warning")),
    };
    let mark = span(style_of(Tone::Caution), "! ");
    Some(Line::from(vec![mark, span(PLAIN, text)]))
}

/// At most so many of the lines, of which the last says so if there are more.
fn cut_to(mut lines: Vec<Line>, most: usize) -> Vec<Line> {
    if lines.len() > most {
        lines.truncate(most - 1);
        lines.push(line(QUIET, "  … e shows the rest"));
    }
    lines
}

/// A sentence for each comparison of a group, under its name. A group without any has no lines.
fn verdict_lines(analysis: &Analysis, group: GroupId, columns: usize) -> Vec<Line> {
    let plan = analysis.plan();

    let mut sentences = Vec::new();
    for cell in analysis.planned_cells(group) {
        for comparison in &cell.comparisons {
            sentences.push(sentence(plan, comparison));
        }
    }
    if sentences.is_empty() {
        return Vec::new();
    }

    let stage = &plan.stages[plan.groups[group].stage];
    let name = format!("{} / {}", stage.id, plan.group_label(group));
    let mut lines = vec![blank(), line(QUIET, name)];
    for sentence in sentences {
        lines.extend(paragraph(PLAIN, &sentence, columns));
    }
    lines
}
