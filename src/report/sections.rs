//! The report of a run, section by section, for the draft and for the page alike.

use super::charts::gallery::Gallery;
use super::document::{Block, Field, Grid};
use super::glance::glance;
use super::setting;
use crate::analysis::{Analysis, CellResult, Comparison, Verdict};
use crate::display::{Detail, Tone, completeness, gate_tone, host_statement, outcome, ratio_change, statements};
use crate::model::{
    Baseline, COUNT, CellId, DUET_REFERENCE_CPU, Plan, ROUNDS_TO_PUBLISH, ROWS, RunState, STANDARD_METRICS, StageId,
    Status, capitalised, counted, format_change, format_percent, format_value, metric_words,
};

pub fn title(state: &RunState) -> String {
    let suite = &state.plan.suite;
    if suite.title.is_empty() { suite.name.clone() } else { suite.title.clone() }
}

pub fn report(analysis: &Analysis, gallery: Gallery) -> Vec<Block> {
    let state = analysis.run;
    let comparisons = Vec::from_iter(analysis.cells().flat_map(|cell| cell.comparisons.clone()));
    let in_short = glance(analysis, &comparisons).into_iter().map(|line| (Tone::Plain, line));
    let mut blocks = vec![
        Block::Title(title(state)),
        Block::Text(format!("{} · {}", state.started_at, state.environment.headline())),
        Block::Warnings(caveats(analysis)),
        Block::text(&state.plan.suite.description),
        Block::section("At a glance"),
        Block::Todo("Say in a sentence or two what these results mean for the reader."),
        Block::list(in_short.chain(statements(analysis))),
    ];
    blocks.extend(setting::environment(state));
    blocks.extend(setting::matrix(state));
    blocks.extend(setting::cases(state));
    blocks.push(Block::section("Results"));
    if comparisons.iter().any(|comparison| comparison.ratio.is_some()) {
        let confidence = format_percent(state.settings.confidence);
        blocks.push(Block::Text(format!(
            "A ratio of 0.50 is half the reference's figure; with {confidence} confidence the true ratio lies in the \
             interval. The spread is the standard deviation."
        )));
    }
    blocks.extend(state.stages.keys().flat_map(|id| stage(analysis, id)));
    let warnings = analysis.warnings();
    if !warnings.is_empty() {
        blocks.extend([Block::Subsection("Read with care".to_owned()), Block::list(warnings)]);
    }
    blocks.push(Block::section("vs baseline"));
    match &state.baseline {
        Some(baseline) => blocks.extend(against_baseline(analysis, baseline)),
        None => blocks.push(Block::text("This run had no baseline.")),
    }
    if !gallery.charts.is_empty() {
        blocks.extend([Block::section("Charts"), Block::list(gallery.remarks)]);
        blocks.extend(gallery.charts.into_iter().map(Block::Chart));
    }
    blocks.extend(regressions(analysis, &comparisons));
    blocks.extend(setting::reproduction(state));
    blocks.retain(|block| !block.is_empty());
    blocks
}

fn caveats(analysis: &Analysis) -> Vec<String> {
    let state = analysis.run;
    let mut caveats = Vec::new();
    if !state.is_complete() {
        caveats.push(completeness(state).1);
    }
    if let (Tone::Bad, text) = host_statement(state) {
        caveats.push(text);
    }
    let is_marked = |found: &Comparison| !found.warnings.is_empty();
    let marked = analysis.cells().filter(|cell| cell.rounds > 0 && cell.comparisons.iter().any(is_marked));
    if let count @ 1.. = marked.count() {
        caveats.push(format!("Marked with ! and explained under Read with care: {}.", counted(count, "verdict")));
    }
    if !state.environment.noise.is_empty() {
        let causes = state.environment.noise.iter().map(|cause| cause.trim_end_matches('.'));
        caveats.push(format!("Noisy host: {}.", Vec::from_iter(causes).join("; ")));
    }
    let completed = analysis.cells().filter(|cell| cell.status == Status::Completed);
    let rounds = Vec::from_iter(completed.map(|cell| cell.rounds));
    let too_few = rounds.iter().filter(|count| **count < ROUNDS_TO_PUBLISH).count();
    if too_few > 0 {
        caveats.push(format!(
            "Not fit to publish: fewer than {ROUNDS_TO_PUBLISH} rounds in {too_few} of {}. \
             Add rounds with resume --rounds {ROUNDS_TO_PUBLISH}.",
            counted(rounds.len(), "cell")
        ));
    }
    caveats
}

/// The columns that name a cell. What the row above has already said is left blank.
fn names(plan: &Plan, cell: CellId, is_first_of_group: bool) -> [Field; 2] {
    let is_named = is_first_of_group && plan.groups.len() > 1;
    [if is_named { plan.group_label(plan.cells[cell].group) } else { String::new() }, plan.cell_label(cell)]
        .map(Field::from)
}

fn result_row(analysis: &Analysis, cell: &CellResult) -> impl Iterator<Item = Field> + use<> {
    let group = analysis.run.plan.group_of(cell.id);
    let primary = cell.primary().filter(|_| cell.status != Status::Error);
    let shown = |value: Option<f64>| value.map(|value| format_value(value, &group.primary.unit));
    let beside = group.beside.as_ref().filter(|metric| metric.name != ROWS && primary.is_some());
    let ratio = cell.comparison().and_then(Comparison::estimate);
    let figures = [
        cell.rows.map(|rows| format_value(rows, COUNT)),
        primary.map(|primary| format_value(primary.count as f64, COUNT)),
        shown(primary.map(|primary| primary.median)),
        beside.and_then(|metric| Some(format_value(cell.median(&metric.name)?, &metric.unit))),
        shown(primary.map(|primary| primary.p95)),
        shown(primary.and_then(|primary| primary.stddev)).map(|stddev| format!("±{stddev}")),
        ratio.map(|ratio| ratio.digits_of(ratio.value)),
        ratio.and_then(|ratio| ratio.as_range()),
    ];
    let verdict = outcome(analysis, cell, Detail::None);
    let gate = cell.gate.map(|outcome| (gate_tone(outcome), outcome.to_string())).unwrap_or_default();
    figures.into_iter().map(|figure| figure.unwrap_or_default().into()).chain([verdict.into(), gate.into()])
}

fn stage(analysis: &Analysis, id: StageId) -> Vec<Block> {
    let plan = &analysis.run.plan;
    let stage = &plan.stages[id];
    // Cases with other metrics get a table of their own, so that a column means one thing.
    let mut tables = indexmap::IndexMap::new();
    for group in analysis.run.groups_in(id).map(|group| &plan.groups[group]) {
        let beside = group.beside.as_ref().map(|metric| metric.name.as_str()).filter(|name| *name != ROWS);
        let key = (&group.primary.name, group.primary.better, beside);
        let table = tables.entry(key).or_insert_with(|| {
            let beside = capitalised(&metric_words(beside.unwrap_or_default()));
            let figures = ["Rows", "Rounds", "Median", &beside, "p95", "Spread", "Ratio", "Interval"];
            Grid::new(&["Case", "Tool"]).then_figures(&figures).then_text(&["Verdict", "Gate"])
        });
        // The matrix has named the tools that this host lacks.
        let present = group.cells.iter().filter(|cell| !plan.tool_of(**cell).availability.is_unsupported());
        for (index, cell) in present.enumerate() {
            table.push(names(plan, *cell, index == 0).into_iter().chain(result_row(analysis, &analysis.cell(*cell))));
        }
    }
    if tables.is_empty() {
        return Vec::new();
    }
    let title =
        if stage.title.is_empty() || stage.title == stage.id { String::new() } else { format!(": {}", stage.title) };
    let mut blocks =
        vec![Block::Subsection(format!("Stage {}, {}{title}", id.number(), stage.id)), Block::text(&stage.description)];
    for ((metric, better, _), table) in tables {
        blocks.push(Block::Text(format!("{}; {better} is better.", capitalised(&metric_words(metric)))));
        blocks.push(table.into_block());
    }
    blocks.push(details(analysis, id).into_block());
    blocks
}

/// The suite's other metrics, facts and checks, for the cells that have any.
fn details(analysis: &Analysis, stage: StageId) -> Grid {
    let plan = &analysis.run.plan;
    let mut table = Grid::new(&["Case", "Tool", "Also measured (medians)", "Checks passed"]);
    let mut previous = None;
    for cell in analysis.run.cells_in(stage).map(|id| analysis.cell(id)).filter(|cell| cell.status == Status::Completed)
    {
        let group = plan.cells[cell.id].group;
        let mut shown = Vec::from(STANDARD_METRICS.map(|(name, _)| name));
        shown.extend([ROWS, DUET_REFERENCE_CPU, &cell.primary]);
        shown.extend(plan.groups[group].beside.iter().map(|metric| metric.name.as_str()));
        let metrics = cell.measurements.iter().filter(|found| !shown.contains(&found.name.as_str()));
        let metrics = metrics.map(|found| (&found.name, format_value(found.median, &found.unit)));
        let others = metrics.chain(cell.facts.iter().map(|(name, value)| (name, value.clone())));
        let others = Vec::from_iter(others.map(|(name, value)| format!("{} {value}", metric_words(name)))).join("; ");
        let checks = cell.checks.iter().filter(|check| check.passed).map(|check| check.name.as_str());
        let checks = Vec::from_iter(checks).join("; ");
        if !others.is_empty() || !checks.is_empty() {
            let is_first = previous.replace(group) != Some(group);
            table.push(names(plan, cell.id, is_first).into_iter().chain([others.into(), checks.into()]));
        }
    }
    table
}

fn against_baseline(analysis: &Analysis, baseline: &Baseline) -> Vec<Block> {
    let plan = &analysis.run.plan;
    let table = Grid::new(&["Cell"]).then_figures(&["Before", "Now", "Change (unpaired)"]);
    let mut table = table.then_text(&["Ratio to the reference"]);
    let mut left_out = Grid::new(&["Not compared", "Why"]);
    let mut notes = indexmap::IndexSet::new();
    for cell in analysis.cells().filter(|cell| analysis.run.is_planned(cell.id)) {
        let name = plan.cell_name(cell.id);
        cell.left_out().into_iter().for_each(|reason| left_out.push([name.clone(), reason.clone()]));
        let Some(change) = cell.change() else { continue };
        let shown = |value| Field::from(format_value(value, &change.unit));
        let tone = if change.is_worse { Tone::Caution } else { Tone::Plain };
        let percent = Field::from((tone, change.quotient.map(format_change).unwrap_or_default()));
        table.push([name.into(), shown(change.before), shown(change.after), percent, ratio_change(change).into()]);
        notes.extend(change.notes.clone());
    }
    let measured = baseline.measured.as_ref().map(|date| format!(", measured {date}")).unwrap_or_default();
    let introduction = format!(
        "Against {}{measured}. The two runs are not paired, so a change in the median includes any drift between them. \
         A ratio to the same reference at the same version cancels that drift.",
        baseline.name
    );
    let notes = notes.into_iter().map(|note| format!("Changed since: {note}."));
    vec![Block::Text(introduction), table.into_block(), Block::list(notes), left_out.into_block()]
}

fn regressions(analysis: &Analysis, comparisons: &[Comparison]) -> Vec<Block> {
    let plan = &analysis.run.plan;
    let mut losses = Vec::new();
    for comparison in comparisons {
        let Some(ratio) = comparison.estimate() else { continue };
        let has_several = !plan.group_of(comparison.cell).also_judged.is_empty();
        let metric = if has_several { format!(" in {}", metric_words(&comparison.metric)) } else { String::new() };
        match comparison.verdict {
            Verdict::Slower => losses.push((comparison.cell, comparison.reference_cell, ratio, metric)),
            Verdict::Faster => losses.push((comparison.reference_cell, comparison.cell, ratio.inverse(), metric)),
            _ => {}
        }
    }
    losses.sort_by_key(|(loser, ..)| (plan.cells[*loser].tool, *loser));
    let mut lost = Grid::new(&["Cell that lost", "Its ratio to the winner"]);
    for own in losses.chunk_by(|left, right| left.0 == right.0) {
        let ratios = own
            .iter()
            .map(|(_, winner, ratio, metric)| format!("{} of {}{metric}", ratio.as_ratio(), plan.cell_label(*winner)));
        lost.push([plan.cell_name(own[0].0), Vec::from_iter(ratios).join("; ")]);
    }
    let slower = Grid::new(&["Got slower since the baseline"]).then_figures(&["Median (unpaired)"]);
    let mut slower = slower.then_text(&["Ratio to the reference"]);
    for cell in analysis.cells() {
        // On a host that has become faster, only the ratio shows that a tool fell behind.
        if let Some(change) = cell.change().filter(|change| change.is_worse || change.fell_behind) {
            let percent = change.quotient.map(format_change).unwrap_or_default();
            slower.push([plan.cell_name(cell.id), percent, ratio_change(change)]);
        }
    }
    let closing = match lost.rows.is_empty() && slower.rows.is_empty() {
        true => Block::text("No cell was found to have lost a comparison or to have got slower."),
        false => Block::Todo("Say why these cells lost or got slower, and what will be done about it."),
    };
    vec![Block::section("Known regressions"), lost.into_block(), slower.into_block(), closing]
}
