//! "Known regressions": where a tool under test has lost to a rival, or has fallen behind its baseline.

use crate::analysis::{Analysis, Comparison, Verdict};
use crate::display::ratio_change;
use crate::model::{CellId, Estimate, Origin, Plan, ToolId, format_change, metric_words};
use crate::report::document::{Block, Grid};
use crate::report::listings::MOST_LISTED;

/// A comparison that one cell has lost, whether that is the reference or the other.
struct Loss {
    loser: CellId,
    winner: CellId,
    /// The loser's figure over the winner's.
    ratio: Estimate,
    /// The named result or the metric, where the cell has more than one to lose in.
    subject: Option<String>,
}

/// `origin` is that of the run's suite.
pub fn blocks(analysis: &Analysis, origin: &Origin) -> Vec<Block> {
    let under_test = tools_under_test(analysis, origin);
    let opening = opening(analysis.plan(), &under_test);
    let losses = losses(analysis, &under_test).into_block();
    let setbacks = setbacks(analysis).into_block();

    let heading = Block::section("Known regressions");
    if losses.is_empty() && setbacks.is_empty() {
        return vec![
            heading,
            Block::Text(format!("{opening} No regression was found.")),
        ];
    }
    vec![
        heading,
        Block::Text(opening),
        losses,
        setbacks,
        Block::Todo("Say why these cells lost or got worse, and what will be done about it."),
    ]
}

fn opening(plan: &Plan, under_test: &[ToolId]) -> String {
    let titles: Vec<&str> = under_test
        .iter()
        .map(|tool| plan.tools[*tool].title())
        .collect();
    let names = titles.join(", ");
    if names.is_empty() {
        return "No tool is under test.".to_owned();
    }
    format!("Under test: {names}.")
}

/// Those that the suite names. Else the later revisions or what a limit judges, and else a suite's first tool.
fn tools_under_test(analysis: &Analysis, origin: &Origin) -> Vec<ToolId> {
    let plan = analysis.plan();
    let tools = &plan.tools;
    if let Some(named) = &plan.suite.under_test {
        return tools
            .keys()
            .filter(|tool| named.contains(&tools[*tool].id))
            .collect();
    }

    let are_revisions = tools.iter().all(|tool| tool.revision.is_some());
    let has_limit_on_reference = analysis.limit_terms().is_some() && analysis.baseline().is_none();
    if tools.len() > 1 && (are_revisions || has_limit_on_reference) {
        let reference = first_reference(analysis);
        return tools
            .keys()
            .filter(|tool| Some(*tool) != reference)
            .collect();
    }

    if *origin == Origin::CommandLine {
        return Vec::new();
    }
    tools.keys().take(1).collect()
}

/// The tool with which the others are compared in the first group that has one.
fn first_reference(analysis: &Analysis) -> Option<ToolId> {
    let leader = analysis
        .groups()
        .find_map(|group| analysis.pairing(group).leader)?;
    Some(analysis.plan().cells[leader].tool)
}

/// A row for each cell of a tool under test that has lost to a rival.
fn losses(analysis: &Analysis, under_test: &[ToolId]) -> Grid {
    let plan = analysis.plan();
    let mut losses = Vec::new();
    for cell in analysis.cells() {
        let of_results = cell
            .harness
            .iter()
            .flat_map(|results| results.comparisons.iter().take(MOST_LISTED));
        for comparison in cell.comparisons.iter().chain(of_results) {
            losses.extend(Loss::of(plan, comparison));
        }
    }
    losses.retain(|loss| {
        under_test.contains(&plan.cells[loss.loser].tool) && loss.is_to_rival(analysis)
    });
    losses.sort_by_key(|loss| (plan.cells[loss.loser].tool, loss.loser));

    let mut table = Grid::new(&["Cell that lost", "By how much"]);
    for of_cell in losses.chunk_by(|left, right| left.loser == right.loser) {
        let texts: Vec<String> = of_cell.iter().map(|loss| loss.text(plan)).collect();
        table.push([plan.cell_name(of_cell[0].loser), texts.join("; ")]);
    }
    table
}

impl Loss {
    /// There is none unless the comparison has shown a difference.
    fn of(plan: &Plan, comparison: &Comparison) -> Option<Self> {
        let ratio = comparison.ratio?;
        match comparison.verdict {
            Verdict::Slower => Some(Self {
                loser: comparison.cell,
                winner: comparison.reference_cell,
                ratio,
                subject: subject_of(plan, comparison),
            }),
            Verdict::Faster => Some(Self {
                loser: comparison.reference_cell,
                winner: comparison.cell,
                ratio: ratio.inverse(),
                subject: subject_of(plan, comparison),
            }),
            Verdict::Equivalent | Verdict::Inconclusive | Verdict::Withheld => None,
        }
    }

    /// A tool is no rival of its own, and in a trade-off only like settings are rivals.
    fn is_to_rival(&self, analysis: &Analysis) -> bool {
        let loser = &analysis.plan().cells[self.loser];
        let winner = &analysis.plan().cells[self.winner];
        if loser.tool == winner.tool {
            return false;
        }
        loser.variant == winner.variant || analysis.trade_off(loser.group).is_none()
    }

    fn text(&self, plan: &Plan) -> String {
        let mut text = format!(
            "{} against {}",
            self.ratio.as_change(),
            plan.cell_label(self.winner)
        );
        if let Some(subject) = &self.subject {
            text += &format!(" in {subject}");
        }
        text
    }
}

fn subject_of(plan: &Plan, comparison: &Comparison) -> Option<String> {
    if let Some(result) = comparison.label() {
        return Some(result);
    }
    if plan.group_of(comparison.cell).also_judged.is_empty() {
        return None;
    }
    Some(metric_words(&comparison.metric.name))
}

/// A row for each cell that is worse than in the baseline. Unless the suite names the tools under test, all count.
fn setbacks(analysis: &Analysis) -> Grid {
    let plan = analysis.plan();
    let named = plan.suite.under_test.as_deref().unwrap_or_default();
    let mut table = Grid::new(&["Got worse since the baseline"])
        .then_figures(&["Median (unpaired)"])
        .then_text(&["Ratio to the reference"]);

    for cell in analysis.cells() {
        if !named.is_empty() && !named.contains(&cell.tool) {
            continue;
        }
        let Some(change) = cell.change() else {
            continue;
        };

        // On a host that has become faster, only the ratio shows that a tool fell behind.
        if change.is_worse || change.fell_behind {
            let percent = change.quotient.map(format_change).unwrap_or_default();
            table.push([plan.cell_name(cell.id), percent, ratio_change(change)]);
        }
    }
    table
}
