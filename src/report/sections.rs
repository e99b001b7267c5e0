//! The report of a run, section by section, for the draft and for the page alike.

use super::charts::gallery::Gallery;
use super::document::{Block, Field, Grid};
use super::glance::glance;
use super::listings::MOST_LISTED;
use super::stage_section::stage;
use super::{commits, setting};
use crate::analysis::{Analysis, Comparison, Verdict};
use crate::display::{Tone, completeness, headline, host_statement, ratio_change, statements};
use crate::model::{
    Baseline, ROUNDS_TO_PUBLISH, RunState, Status, counted, format_change, format_percent, format_value, metric_words,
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
        Block::Text(headline(state).unwrap_or_default()),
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
    blocks.extend(commits::blocks(analysis));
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
    let marked = analysis.cells().filter(|cell| cell.rounds > 0 && cell.all_comparisons().any(is_marked));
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
        for other in change.others.iter().take(MOST_LISTED) {
            let [before, after] = [other.before, other.after].map(|value| format_value(value, &other.unit));
            let name = format!("{} / {}", plan.cell_name(cell.id), other.label);
            table.push([name, before, after, format_change(other.quotient()), String::new()]);
        }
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
    let cells = Vec::from_iter(analysis.cells());
    let of_results =
        cells.iter().flat_map(|cell| &cell.harness).flat_map(|results| results.comparisons.iter().take(MOST_LISTED));
    for comparison in comparisons.iter().chain(of_results) {
        let Some(ratio) = comparison.estimate() else { continue };
        let has_several = !plan.group_of(comparison.cell).also_judged.is_empty();
        let subject = comparison.label().or(has_several.then(|| metric_words(&comparison.metric)));
        let metric = subject.map(|subject| format!(" in {subject}")).unwrap_or_default();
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
