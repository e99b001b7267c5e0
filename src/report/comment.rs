//! The results in Markdown that is short enough for a pull request: the outcome, what moved, and the rest folded away.

mod fitting;
mod outcome;

use std::rc::Rc;

use indexmap::IndexSet;

use self::fitting::render_within;
use self::outcome::outcome;
use super::commits;
use super::document::{Block, Field, Grid};
use super::news::Statements;
use crate::analysis::{Analysis, CellResult, Comparison, LimitVerdict, Verdict, Warning};
use crate::display::{
    Detail, account, headline, leading_statements, limits_of_account, verdict, warning_finding,
    warnings,
};
use crate::model::{
    CellId, DUET_CPU, Environment, Plan, Purpose, RunState, WALL, at_most, capitalised, clip,
    counted, format_percent, format_value, metric_words,
};

const MOST_MOVED: usize = 20;
const MOST_FOLDED: usize = 100;
const MOST_NOTES: usize = 10;
const MOST_EXPLAINED_CELLS: usize = 3;
const LINES_OF_ACCOUNT: usize = 3;
const LONGEST_NAME: usize = 100;
const LONGEST_NOTE: usize = 600;

/// GitHub takes a comment of 65,536 characters. These are bytes for its two parts, and leave room for a few more words.
const ROOM_FOR_SHOWN: usize = 36_000;
const ROOM_FOR_FOLDED: usize = 24_000;

pub fn render(run: &RunState, analysis: &Analysis) -> String {
    let plan = analysis.plan();
    let cells: Vec<Rc<CellResult>> = analysis
        .cells()
        .filter(|cell| cell.is_planned && !is_of_candidate(plan, cell.id))
        .collect();
    let comparisons = worst_first(&cells);
    let (moved, rest): (Vec<&Comparison>, Vec<&Comparison>) = comparisons
        .iter()
        .partition(|comparison| is_shown(plan, comparison));

    let (tone, mut words) = outcome(analysis, run.search.end, run.is_complete(), &comparisons);
    if analysis.other_host().is_some() {
        words = format!("Against a baseline from another host. {words}");
    }
    let mut leading = Statements::of(run, analysis).news;
    let news = leading.split_off(leading_statements(analysis).len());
    let mut shown = vec![
        Block::Subsection(format!("{} {words}", tone.mark())),
        notes(leading.iter().map(|(_, text)| text)),
        Block::Text(headline(plan).unwrap_or_default()),
        notes(plan.warnings.iter().map(|warning| &warning.text)),
        notes(news.iter().map(|(_, text)| text)),
        notes(unmeasured_parts(plan, &comparisons).iter()),
    ];
    shown.extend(table(analysis, &moved, MOST_MOVED));
    shown.extend(commits::blocks(analysis));
    shown.push(lone_figures(analysis));
    shown.extend(accounts(analysis, &cells));

    let warnings = warnings(run, analysis);
    let mut folded = table(analysis, &rest, MOST_FOLDED);
    folded.push(notes(warnings.iter()));
    folded.push(method(analysis.terms().confidence, &run.environment));

    let title = title_of_fold(rest.len(), warnings.len());
    let shown = render_within(shown, ROOM_FOR_SHOWN);
    let folded = render_within(folded, ROOM_FOR_FOLDED);
    format!("{shown}\n<details><summary>{title}</summary>\n\n{folded}\n</details>\n")
}

/// Whether the cell is in a group that tries a candidate. The table of the search stands for those.
fn is_of_candidate(plan: &Plan, cell: CellId) -> bool {
    matches!(plan.design_of(cell).purpose, Purpose::Candidate { .. })
}

/// The comparisons that fail the limit come first, and then those that are worse.
fn worst_first(cells: &[Rc<CellResult>]) -> Vec<&Comparison> {
    let mut comparisons: Vec<&Comparison> = cells
        .iter()
        .flat_map(|cell| cell.timed_comparisons())
        .collect();
    comparisons.sort_by_key(|comparison| {
        let fails = comparison.limit == Some(LimitVerdict::Fail);
        let is_worse = comparison.verdict == Verdict::Slower;
        (!fails, !is_worse)
    });
    comparisons
}

/// Whether the comparison stands above the fold.
fn is_shown(plan: &Plan, comparison: &Comparison) -> bool {
    if comparison.limit == Some(LimitVerdict::Fail) {
        return true;
    }

    // A history tells its own steps.
    let is_in_history = plan.design_of(comparison.cell).purpose == Purpose::History;
    if is_in_history && [WALL, DUET_CPU].contains(&comparison.metric.name.as_str()) {
        return false;
    }
    comparison.verdict.has_moved()
}

/// As much of a cell's name as tells it from the others, and then that of any named result.
fn name_of(plan: &Plan, cell: CellId, result: Option<&str>) -> Field {
    let group = plan.cells[cell].group;
    let has_two_revisions =
        plan.groups[group].cells.len() == 2 && plan.tool_of(cell).revision.is_some();

    let mut parts = Vec::new();
    if plan.stages.len() > 1 {
        parts.push(plan.stage_of(cell).id.clone());
    }
    if plan.groups.len() > 1 || has_two_revisions {
        parts.push(plan.group_label(group));
    }
    if !has_two_revisions {
        parts.push(plan.cell_label(cell));
    }
    if let Some(result) = result {
        parts.push(result.to_owned());
    }
    Field::code(&clip(&parts.join(" / "), LONGEST_NAME))
}

/// At most so many of the comparisons. The rest are counted.
fn table(analysis: &Analysis, comparisons: &[&Comparison], most: usize) -> Vec<Block> {
    let plan = analysis.plan();
    let mut table = Grid::new(&["What", "Metric"])
        .then_figures(&["Reference", "This", "Change"])
        .then_text(&["Verdict", "Limit"]);

    for comparison in comparisons.iter().take(most) {
        let shown = |median: f64| format_value(median, &comparison.metric.unit);
        let [reference_median, own_median] = analysis.medians(comparison);
        let change = comparison.ratio.map(|ratio| ratio.as_change().to_string());
        table.push([
            name_of(plan, comparison.cell, comparison.result.as_deref()),
            metric_words(&comparison.metric.name).into(),
            reference_median.map(shown).into(),
            own_median.map(shown).into(),
            change.into(),
            verdict(plan, comparison, Detail::None).into(),
            Field::of_limit(comparison.limit),
        ]);
    }

    let mut blocks = vec![table.into_block()];
    let rest = comparisons.len().saturating_sub(most);
    if rest > 0 {
        blocks.push(Block::list([format!(
            "And {rest} more, which the bundle has."
        )]));
    }
    blocks
}

/// The cells that nothing was set against, with their change since any baseline.
fn lone_figures(analysis: &Analysis) -> Block {
    let cells = analysis
        .cells()
        .filter(|cell| cell.backs_claim() && (cell.is_alone || cell.change().is_some()));

    let mut table = Grid::new(&["What"]).then_figures(&["Baseline", "Median"]);
    for cell in cells.take(MOST_MOVED) {
        let before = cell
            .change()
            .map(|change| format_value(change.before, &change.unit));
        let now = match cell.change() {
            Some(change) => Some(format_value(change.after, &change.unit)),
            None => cell
                .primary()
                .map(|primary| format_value(primary.median, &primary.unit)),
        };
        table.push([
            name_of(analysis.plan(), cell.id, None),
            before.into(),
            now.into(),
        ]);
    }
    table.into_block()
}

/// The start of the account of each of the first few cells.
fn accounts(analysis: &Analysis, cells: &[Rc<CellResult>]) -> Vec<Block> {
    let plan = analysis.plan();
    let explained = cells
        .iter()
        .filter_map(|cell| Some((cell, cell.why.as_ref().filter(|why| why.has_begun())?)));

    let mut blocks = Vec::new();
    for (cell, why) in explained.take(MOST_EXPLAINED_CELLS) {
        let mut lines = account(why, usize::MAX);
        lines.truncate(LINES_OF_ACCOUNT);
        lines.extend(limits_of_account(plan, cell, why));
        if plan.cells.len() > 2 {
            blocks.push(Block::Text(format!("{}:", plan.cell_name(cell.id))));
        }
        blocks.push(Block::List(lines.into_iter().map(Field::from).collect()));
    }
    blocks
}

/// The warnings that a part of the change may not have been measured, which must not be folded away.
fn unmeasured_parts(plan: &Plan, comparisons: &[&Comparison]) -> IndexSet<String> {
    let warnings = comparisons
        .iter()
        .flat_map(|comparison| &comparison.warnings);
    warnings
        .filter(|warning| {
            matches!(
                warning,
                Warning::EditedInput { .. } | Warning::UnexplainedFile { .. }
            )
        })
        .map(|warning| capitalised(&warning_finding(plan, warning).text) + ".")
        .collect()
}

fn notes<'a>(texts: impl Iterator<Item = &'a String>) -> Block {
    let clipped = texts.map(|text| clip(text, LONGEST_NOTE));
    Block::list(at_most(MOST_NOTES, clipped, |more| {
        format!("And {more} more.")
    }))
}

fn method(confidence: f64, host: &Environment) -> Block {
    let confidence = format_percent(confidence);
    Block::Text(format!(
        "Paired changes with {confidence} intervals. {}.",
        host.headline()
    ))
}

fn title_of_fold(comparisons: usize, warnings: usize) -> String {
    let mut parts = Vec::new();
    if comparisons > 0 {
        parts.push(counted(comparisons, "other comparison"));
    }
    if warnings > 0 {
        parts.push(counted(warnings, "warning"));
    }
    parts.push("method and host".to_owned());
    capitalised(&parts.join(", "))
}
