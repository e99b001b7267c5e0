//! The report of a run, section by section, for the draft and for the page alike.

use super::charts::{Gallery, metric_words};
use super::document::{Block, Field, Grid};
use super::glance::glance;
use super::results::unit_of;
use super::{better_word, setting};
use crate::model::baseline::{Baseline, Change};
use crate::model::comparison::{Comparison, Verdict, format_estimated_ratio};
use crate::model::findings::Tone;
use crate::model::plan::{CellId, ROUNDS_TO_PUBLISH, ROWS, STANDARD_METRICS, StageId};
use crate::model::state::RunState;
use crate::model::statistics::{Estimate, median, summarize};
use crate::model::status::Status;
use crate::model::text::counted;
use crate::model::units::{COUNT, format_change, format_percent, format_ratio, format_value};

pub fn title(state: &RunState) -> String {
    let suite = &state.plan.suite;
    if suite.title.is_empty() { suite.name.clone() } else { suite.title.clone() }
}

pub fn report(state: &RunState, gallery: Gallery) -> Vec<Block> {
    let comparisons: Vec<Comparison> = state.included_cells().filter_map(|cell| state.comparison(cell)).collect();
    let mut blocks = vec![
        Block::Title(title(state)),
        Block::Text(format!("{} · {}", state.started_at, state.environment.headline())),
        Block::Warnings(caveats(state)),
        Block::text(&state.plan.suite.description),
        Block::section("At a glance"),
        Block::Todo("Say in a sentence or two what these results mean for the reader."),
        Block::list(glance(state, &comparisons).into_iter().map(|line| (Tone::Plain, line)).chain(state.statements())),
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
    (0..state.stages.len()).for_each(|id| blocks.extend(stage(state, id)));
    let warnings = state.warnings();
    if !warnings.is_empty() {
        blocks.extend([Block::Subsection("Read with care".to_owned()), Block::list(warnings)]);
    }
    blocks.push(Block::section("vs baseline"));
    match &state.baseline {
        Some(baseline) => blocks.extend(against_baseline(state, baseline)),
        None => blocks.push(Block::text("This run had no baseline.")),
    }
    if !gallery.charts.is_empty() {
        blocks.extend([Block::section("Charts"), Block::list(gallery.remarks)]);
        blocks.extend(gallery.charts.into_iter().map(Block::Chart));
    }
    blocks.extend(regressions(state, &comparisons));
    blocks.extend(setting::reproduction(state));
    blocks.retain(|block| !block.is_empty());
    blocks
}

fn caveats(state: &RunState) -> Vec<String> {
    let mut caveats = Vec::new();
    if !state.is_complete() {
        caveats.push(state.completeness().1);
    }
    if let (Tone::Bad, text) = state.host_statement() {
        caveats.push(text);
    }
    let marked =
        state.included_cells().filter(|cell| state.cells[*cell].rounds() > 0 && !state.caveats(*cell).is_empty());
    if let count @ 1.. = marked.count() {
        caveats.push(format!("Marked with ! and explained under Read with care: {}.", counted(count, "verdict")));
    }
    if !state.environment.noise.is_empty() {
        let causes = state.environment.noise.iter().map(|cause| cause.trim_end_matches('.'));
        caveats.push(format!("Noisy host: {}.", Vec::from_iter(causes).join("; ")));
    }
    let completed = state.included_cells().filter(|cell| state.status(*cell) == Status::Completed);
    let rounds: Vec<usize> = completed.map(|cell| state.cells[cell].rounds()).collect();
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
fn names(state: &RunState, cell: CellId, is_first_of_group: bool) -> [Field; 2] {
    let plan = &state.plan;
    let is_named = is_first_of_group && plan.groups.len() > 1;
    [if is_named { plan.group_label(plan.cells[cell].group) } else { String::new() }, plan.cell_label(cell)]
        .map(Field::from)
}

fn result_row(state: &RunState, cell: CellId) -> impl Iterator<Item = Field> {
    let group = state.plan.group_of(cell);
    let summary = summarize(state.cells[cell].series(&group.primary.name));
    let summary = summary.filter(|_| state.status(cell) != Status::Error);
    let shown = |value: Option<f64>| value.map(|value| format_value(value, &group.primary.unit));
    let beside = group.beside.as_ref().filter(|metric| metric.name != ROWS && summary.is_some());
    let comparison = state.comparison(cell);
    let ratio = comparison.as_ref().and_then(|comparison| comparison.ratio);
    let interval = ratio.and_then(|ratio| ratio.interval);
    let (tone, outcome) = state.outcome(cell);
    let verdict = match comparison.filter(|_| ratio.is_some()) {
        Some(comparison) if interval.is_some() => state.marked(cell, comparison.verdict.word().to_owned()),
        Some(comparison) => format!("{}: too few rounds", comparison.verdict.word()),
        None => outcome.replacen("  ", ": ", 1),
    };
    let figures = [
        state.row_count(cell).map(|rows| format_value(rows, COUNT)),
        summary.map(|summary| format_value(summary.count as f64, COUNT)),
        shown(summary.map(|summary| summary.median)),
        beside.and_then(|metric| Some(format_value(state.beside_value(cell)?, &metric.unit))),
        shown(summary.map(|summary| summary.p95)),
        shown(summary.and_then(|summary| summary.stddev)).map(|stddev| format!("±{stddev}")),
        ratio.map(|ratio| format_ratio(ratio.value)),
        interval.map(|(low, high)| format!("{} to {}", format_ratio(low), format_ratio(high))),
    ];
    figures.into_iter().map(|figure| figure.unwrap_or_default().into()).chain([(tone, verdict).into()])
}

fn stage(state: &RunState, id: StageId) -> Vec<Block> {
    let (plan, stage) = (&state.plan, &state.plan.stages[id]);
    // Cases with other metrics get a table of their own, so that a column means one thing.
    let mut tables = indexmap::IndexMap::new();
    for group in state.groups_in(id).map(|group| &plan.groups[group]) {
        let beside = group.beside.as_ref().map(|metric| metric.name.as_str()).filter(|name| *name != ROWS);
        let key = (&group.primary.name, better_word(group.primary.better), beside);
        let table = tables.entry(key).or_insert_with(|| {
            let beside = format!("{}>", capitalised(&metric_words(beside.unwrap_or_default())));
            let titles = [
                "Case",
                "Tool",
                "Rows>",
                "Rounds>",
                "Median>",
                &beside,
                "p95>",
                "Spread>",
                "Ratio>",
                "Interval>",
                "Verdict",
            ];
            Grid::new(&titles)
        });
        // The matrix has named the tools that this host lacks.
        let present = group.cells.iter().filter(|cell| !plan.tool_of(**cell).availability.is_unsupported());
        for (index, cell) in present.enumerate() {
            table.push(names(state, *cell, index == 0).into_iter().chain(result_row(state, *cell)));
        }
    }
    if tables.is_empty() {
        return Vec::new();
    }
    let title =
        if stage.title.is_empty() || stage.title == stage.id { String::new() } else { format!(": {}", stage.title) };
    let mut blocks =
        vec![Block::Subsection(format!("Stage {}, {}{title}", id + 1, stage.id)), Block::text(&stage.description)];
    for ((metric, better, _), table) in tables {
        blocks.extend([
            Block::Text(format!("{}; {better} is better.", capitalised(&metric_words(metric)))),
            table.into_block(),
        ]);
    }
    blocks.push(details(state, id).into_block());
    blocks
}

fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// The suite's other metrics, facts and checks, for the cells that have any.
fn details(state: &RunState, stage: StageId) -> Grid {
    let mut table = Grid::new(&["Case", "Tool", "Also measured (medians)", "Checks passed"]);
    let mut previous = None;
    for cell in state.cells_in(stage).filter(|cell| state.status(*cell) == Status::Completed) {
        let (group, measured) = (state.plan.group_of(cell), &state.cells[cell]);
        let is_shown = |name: &str| {
            name == ROWS || [&group.primary].into_iter().chain(&group.beside).any(|metric| metric.name == name)
        };
        let metrics = measured.all_series().skip(STANDARD_METRICS.len()).filter(|(name, _)| !is_shown(name));
        let metrics = metrics.filter_map(|(name, series)| {
            Some(format!("{} {}", metric_words(name), format_value(median(series)?, unit_of(group, name))))
        });
        let facts = measured.facts.iter().map(|(name, value)| format!("{} {value}", metric_words(name)));
        let others = Vec::from_iter(metrics.chain(facts)).join("; ");
        let checks = measured.checks.iter().filter(|check| check.passed).map(|check| check.name.as_str());
        let checks = Vec::from_iter(checks).join("; ");
        if !others.is_empty() || !checks.is_empty() {
            let group = Some(state.plan.cells[cell].group);
            let is_first = std::mem::replace(&mut previous, group) != group;
            table.push(names(state, cell, is_first).into_iter().chain([others.into(), checks.into()]));
        }
    }
    table
}

/// `0.50 [0.45, 0.55] to 0.60 [0.55, 0.65]`.
pub fn ratio_change(change: &Change) -> Option<String> {
    let (before, after) = change.ratios?;
    Some(format!("{} to {}", format_estimated_ratio(&before), format_estimated_ratio(&after)))
}

fn against_baseline(state: &RunState, baseline: &Baseline) -> Vec<Block> {
    let mut table = Grid::new(&["Cell", "Before>", "Now>", "Change (unpaired)>", "Ratio to the reference"]);
    let (mut notes, mut left_out) = (indexmap::IndexSet::new(), Grid::new(&["Not compared", "Why"]));
    for cell in state.included_cells().filter(|cell| state.is_planned(*cell)) {
        let (name, metric) = (state.plan.cell_name(cell), &state.plan.group_of(cell).primary);
        match state.change_against(baseline, cell) {
            Ok(change) => {
                let tone =
                    if change.is_worse_by(state.settings.margin, metric.better) { Tone::Caution } else { Tone::Plain };
                let [before, after] = [change.before, change.after].map(|value| format_value(value, &metric.unit));
                let percent = Field::from((tone, change.quotient().map(format_change).unwrap_or_default()));
                table.push([
                    name.into(),
                    before.into(),
                    after.into(),
                    percent,
                    ratio_change(&change).unwrap_or_default().into(),
                ]);
                notes.extend(change.notes);
            }
            Err(reason) => left_out.push([name, reason]),
        }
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

fn regressions(state: &RunState, comparisons: &[Comparison]) -> Vec<Block> {
    let plan = &state.plan;
    let mut losses = Vec::new();
    for comparison in comparisons {
        let Some(ratio) = comparison.ratio else { continue };
        let inverse =
            Estimate { value: 1.0 / ratio.value, interval: ratio.interval.map(|(low, high)| (1.0 / high, 1.0 / low)) };
        match comparison.verdict {
            Verdict::Slower => losses.push((comparison.cell, comparison.reference, ratio)),
            Verdict::Faster => losses.push((comparison.reference, comparison.cell, inverse)),
            _ => {}
        }
    }
    losses.sort_by_key(|(loser, ..)| (plan.cells[*loser].tool, *loser));
    let mut lost = Grid::new(&["Cell that lost", "Its ratio to the winner"]);
    for own in losses.chunk_by(|left, right| left.0 == right.0) {
        let ratios = own
            .iter()
            .map(|(_, winner, ratio)| format!("{} of {}", format_estimated_ratio(ratio), plan.cell_label(*winner)));
        lost.push([plan.cell_name(own[0].0), Vec::from_iter(ratios).join("; ")]);
    }
    let mut slower = Grid::new(&["Got slower since the baseline", "Median (unpaired)>", "Ratio to the reference"]);
    for cell in state.included_cells() {
        let Some(Ok(change)) = state.baseline.as_ref().map(|baseline| state.change_against(baseline, cell)) else {
            continue;
        };
        let (margin, better) = (state.settings.margin, plan.group_of(cell).primary.better);
        // On a host that has become faster, only the ratio shows that a tool fell behind.
        let in_ratio = change.ratios.map(|(old, new)| Change { before: old.value, after: new.value, ..change.clone() });
        if [&change].into_iter().chain(&in_ratio).any(|change| change.is_worse_by(margin, better)) {
            let percent = change.quotient().map(format_change).unwrap_or_default();
            slower.push([plan.cell_name(cell), percent, ratio_change(&change).unwrap_or_default()]);
        }
    }
    let closing = match lost.rows.is_empty() && slower.rows.is_empty() {
        true => Block::text("No cell was found to have lost a comparison or to have got slower."),
        false => Block::Todo("Say why these cells lost or got slower, and what will be done about it."),
    };
    vec![Block::section("Known regressions"), lost.into_block(), slower.into_block(), closing]
}
