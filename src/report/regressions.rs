//! "Known regressions": where a tool under test has lost to a rival, or has fallen behind its baseline.

use super::document::{Block, Grid};
use super::listings::MOST_LISTED;
use crate::analysis::{Analysis, Comparison, Verdict};
use crate::display::ratio_change;
use crate::model::{CellId, Origin, ToolId, format_change, metric_words};

/// Those that the suite names. Else the later revisions or what a limit judges, and else a suite's first tool.
fn tools_under_test(analysis: &Analysis) -> Vec<ToolId> {
    let (run, tools) = (analysis.run, &analysis.plan().tools);
    let is_about_a_change = tools.iter().all(|tool| tool.revision.is_some())
        || (analysis.limit_terms().is_some() && run.baseline.is_none());
    let is_reference = |tool: &ToolId| {
        let leaders = run
            .included_groups()
            .filter_map(|group| analysis.pairing(group).leader);
        leaders
            .take(1)
            .any(|leader| run.plan.cells[leader].tool == *tool)
    };
    match &run.plan.suite.under_test {
        Some(ids) => tools
            .keys()
            .filter(|tool| ids.contains(&tools[*tool].id))
            .collect(),
        None if is_about_a_change && tools.len() > 1 => {
            tools.keys().filter(|tool| !is_reference(tool)).collect()
        }
        None if run.request.suite.origin == Origin::CommandLine => Vec::new(),
        None => tools.keys().take(1).collect(),
    }
}

fn losses(analysis: &Analysis, under_test: &[ToolId]) -> Grid {
    let plan = analysis.plan();
    let loss = |comparison: &Comparison| {
        let (loser, winner, ratio) = match (comparison.verdict, comparison.ratio?) {
            (Verdict::Slower, ratio) => (comparison.cell, comparison.reference_cell, ratio),
            (Verdict::Faster, ratio) => {
                (comparison.reference_cell, comparison.cell, ratio.inverse())
            }
            _ => return None,
        };
        let [own, rival] = [loser, winner].map(|cell| &plan.cells[cell]);
        // A tool is no rival of its own, and in a trade-off only like settings are rivals.
        let is_alike = own.variant == rival.variant || analysis.trade_off(own.group).is_none();
        let has_several = !plan.group_of(loser).also_judged.is_empty();
        let subject = comparison
            .label()
            .or(has_several.then(|| metric_words(&comparison.metric.name)));
        let subject = subject
            .map(|subject| format!(" in {subject}"))
            .unwrap_or_default();
        let text = format!(
            "{} against {}{subject}",
            ratio.as_change(),
            plan.cell_label(winner)
        );
        (under_test.contains(&own.tool) && own.tool != rival.tool && is_alike)
            .then_some((loser, text))
    };
    let mut losses: Vec<(CellId, String)> = Vec::new();
    for cell in analysis.cells() {
        let of_results = cell
            .harness
            .iter()
            .flat_map(|results| results.comparisons.iter().take(MOST_LISTED));
        losses.extend(cell.comparisons.iter().chain(of_results).filter_map(loss));
    }
    losses.sort_by_key(|(loser, _)| (plan.cells[*loser].tool, *loser));
    let mut table = Grid::new(&["Cell that lost", "By how much"]);
    for own in losses.chunk_by(|left, right| left.0 == right.0) {
        table.push([
            plan.cell_name(own[0].0),
            Vec::from_iter(own.iter().map(|(_, text)| text.as_str())).join("; "),
        ]);
    }
    table
}

/// Unless the suite names the tools under test, each is set against its own past.
fn setbacks(analysis: &Analysis) -> Grid {
    let plan = analysis.plan();
    let under_test = plan.suite.under_test.as_deref().unwrap_or_default();
    let table = Grid::new(&["Got worse since the baseline"]).then_figures(&["Median (unpaired)"]);
    let mut table = table.then_text(&["Ratio to the reference"]);
    for cell in analysis
        .cells()
        .filter(|cell| under_test.is_empty() || under_test.contains(&cell.tool))
    {
        // On a host that has become faster, only the ratio shows that a tool fell behind.
        if let Some(change) = cell
            .change()
            .filter(|change| change.is_worse || change.fell_behind)
        {
            let percent = change.quotient.map(format_change).unwrap_or_default();
            table.push([plan.cell_name(cell.id), percent, ratio_change(change)]);
        }
    }
    table
}

pub fn blocks(analysis: &Analysis) -> Vec<Block> {
    let under_test = tools_under_test(analysis);
    let names = Vec::from_iter(
        under_test
            .iter()
            .map(|tool| analysis.plan().tools[*tool].title()),
    )
    .join(", ");
    let tables = [losses(analysis, &under_test), setbacks(analysis)].map(Grid::into_block);
    let opening = if names.is_empty() {
        "No tool is under test.".to_owned()
    } else {
        format!("Under test: {names}.")
    };
    let mut blocks = vec![Block::section("Known regressions")];
    if tables.iter().all(Block::is_empty) {
        blocks.push(Block::Text(format!("{opening} No regression was found.")));
        return blocks;
    }
    blocks.push(Block::Text(opening));
    blocks.extend(tables);
    blocks.push(Block::Todo(
        "Say why these cells lost or got worse, and what will be done about it.",
    ));
    blocks
}
