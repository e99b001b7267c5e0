//! The results of a whole run as plain text: a heading, the tables, and what is said under them.

use std::rc::Rc;

use super::answer::answer;
use super::bisection::{cells_of_search, search_table};
use super::findings::{layout_statements, leading_statements, other_host_statement};
use super::history::{histories, history_legend, history_table, is_only_history, wide_steps};
use super::revisions::headline;
use super::sentences::legend;
use super::statements::{statements_beside_doubts, warnings};
use super::studies;
use super::table::{Medium, Table};
use super::text_table::plain_text;
use super::tone::Tone;
use crate::analysis::{Analysis, CellResult};
use crate::model::{CellId, GroupId, Plan, RunState, printable, wrap};

/// It is as wide as the mark of a tone with its space, so tables and remarks start in the same column.
const INDENT: &str = "  ";
/// Sentences are never wrapped more narrowly than this.
const NARROWEST_PROSE: usize = 20;

/// Where the lines of a search or a history stand for most cells, the table has only the others.
pub fn cells_in_table(analysis: &Analysis) -> Vec<CellId> {
    if analysis.plan().bisection.is_some() {
        return cells_of_search(analysis);
    }
    if is_only_history(analysis) {
        return Vec::new();
    }
    analysis.in_order(analysis.tabulated_cells().collect())
}

/// The results as they stay in the scrollback, and as `benchmarks.txt` has them.
pub fn results_text(run: &RunState, columns: usize) -> String {
    text_of_results(run, &Analysis::of(run), columns)
}

/// The text of [`results_text`], for a caller that has the analysis already.
pub fn text_of_results(run: &RunState, analysis: &Analysis, columns: usize) -> String {
    let cells = cells_in_table(analysis);
    let room = columns.saturating_sub(INDENT.len());

    let mut remarks = leading_statements(analysis);
    for explanation in explanations(analysis, &cells) {
        remarks.push((Tone::Plain, explanation));
    }
    remarks.extend(layout_statements(analysis));
    for warning in warnings(run, analysis) {
        remarks.push((Tone::Caution, warning));
    }
    remarks.extend(statements_beside_doubts(run, analysis));

    let mut lines = heading_lines(analysis.plan(), columns);
    // Here the statements follow the tables, and this one must come before any figure.
    if let Some(statement) = other_host_statement(analysis) {
        remarks.retain(|remark| *remark != statement);
        let (tone, text) = statement;
        lines.extend(remark_lines(tone, &text, room));
    }
    lines.push(String::new());
    lines.extend(table_lines(analysis, &cells, room));
    lines.push(String::new());
    for (tone, text) in remarks {
        lines.extend(remark_lines(tone, &text, room));
    }
    lines.join("\n") + "\n"
}

fn heading_lines(plan: &Plan, columns: usize) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(headline) = headline(plan) {
        lines.extend(wrap(&printable(&headline), columns.max(NARROWEST_PROSE)));
    }
    let suite = printable(&plan.suite.name);
    lines.push(format!("benchgate · {suite} · RESULTS"));
    lines
}

/// The search, each history and the table of the cells, with a blank line between any two of them.
fn table_lines(analysis: &Analysis, cells: &[CellId], room: usize) -> Vec<String> {
    let names_stages = analysis.plan().stages.len() > 1;
    let table = Table::new(analysis, cells, room, Medium::Text, names_stages);

    let mut sections = vec![search_lines(analysis, room)];
    for group in histories(analysis) {
        sections.push(history_lines(analysis, group, room));
    }
    sections.push(table.lines());

    let mut lines = Vec::new();
    for section in sections {
        if !lines.is_empty() && !section.is_empty() {
            lines.push(String::new());
        }
        lines.extend(section);
    }
    lines
}

fn search_lines(analysis: &Analysis, room: usize) -> Vec<String> {
    let Some((head, table)) = search_table(analysis, room) else {
        return Vec::new();
    };
    let lines = head.into_iter().chain(table.lines(room));
    lines.map(|line| indented(&plain_text(&line))).collect()
}

fn history_lines(analysis: &Analysis, group: GroupId, room: usize) -> Vec<String> {
    let label = analysis.plan().group_label(group);
    let mut lines = vec![indented(&printable(&label))];
    for line in history_table(analysis, group, room).lines(room) {
        lines.push(indented(&plain_text(&line)));
    }
    for line in wrap(&history_legend(analysis, group), room.max(1)) {
        lines.push(indented(&line));
    }
    for step in wide_steps(analysis, group) {
        lines.extend(remark_lines(Tone::Caution, &step.sentence, room));
        // It stays on one line, so that it can be pasted.
        lines.push(indented(&indented(&printable(&step.command))));
    }
    lines
}

fn indented(line: &str) -> String {
    format!("{INDENT}{line}")
}

/// The answer in words, and how to read the table of these cells.
fn explanations(analysis: &Analysis, cells: &[CellId]) -> Vec<String> {
    let results: Vec<Rc<CellResult>> = cells.iter().map(|cell| analysis.cell(*cell)).collect();
    let comparisons = || results.iter().flat_map(|cell| &cell.comparisons);
    let has_ratio = comparisons().any(|comparison| comparison.ratio.is_some());
    let has_interval = comparisons().any(|comparison| comparison.interval().is_some());

    let mut explanations = Vec::new();
    // Where nothing has a ratio, the table has said it all.
    let has_answer = has_ratio || !studies::sentences(analysis).is_empty();
    if has_answer && histories(analysis).next().is_none() {
        explanations.extend(answer(analysis));
    }
    if has_interval && analysis.plan().groups.len() > 1 {
        explanations.push(legend(analysis.terms()));
    }
    if let Some(baseline) = analysis.baseline() {
        explanations.push(format!(
            "The baseline column is the unpaired change in the median since {}.",
            baseline.name
        ));
    }
    explanations
}

/// Only the first line has the mark of the tone.
fn remark_lines(tone: Tone, text: &str, room: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for line in wrap(text, room.max(NARROWEST_PROSE)) {
        let mark = if lines.is_empty() { tone.mark() } else { " " };
        lines.push(format!("{mark} {line}"));
    }
    lines
}
