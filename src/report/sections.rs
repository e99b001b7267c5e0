//! The report of a run, section by section, for the draft and for the page alike.

use indexmap::IndexMap;

use super::charts::gallery::Gallery;
use super::document::{Block, Field, Grid};
use super::listings::MOST_LISTED;
use super::stage_section::stage;
use super::{commits, regressions, setting};
use crate::analysis::{Analysis, Comparison, Verdict, fewest_rounds};
use crate::display::{
    Tone, answer, change_note, completeness, gathered_warnings, headline, host_statement,
    ratio_change, reason_text, search_statement, statements,
};
use crate::model::{
    Baseline, RunState, Status, counted, format_change, format_percent, format_value,
};

const USUAL_ROUNDS_TO_PUBLISH: u32 = 30;

pub fn title(state: &RunState) -> String {
    let suite = &state.plan.suite;
    if suite.title.is_empty() {
        suite.name.clone()
    } else {
        suite.title.clone()
    }
}

/// The answer and its chart come first, and where it all came from last.
pub fn report(analysis: &Analysis, gallery: Gallery) -> Vec<Block> {
    let state = analysis.run;
    let mut charts = gallery.charts.into_iter().map(Block::Chart).peekable();
    // Good news can wait until after the chart.
    let finding = search_statement(analysis);
    let (news, routine): (Vec<_>, Vec<_>) = statements(state, analysis)
        .into_iter()
        .partition(|it| it.0 != Tone::Good || Some(it) == finding.as_ref());
    let mut blocks = vec![
        Block::Title(title(state)),
        Block::Text(format!(
            "{} · {}",
            state.started_at,
            state.environment.headline()
        )),
        Block::Text(headline(&state.plan).unwrap_or_default()),
        Block::Warnings(caveats(analysis)),
        Block::section("At a glance"),
        Block::Todo("Say in a sentence or two what these results mean for the reader."),
        Block::list(
            answer(analysis)
                .into_iter()
                .map(|line| (Tone::Plain, line))
                .chain(news),
        ),
    ];
    blocks.extend(charts.next());
    blocks.extend([
        Block::text(&state.plan.suite.description),
        Block::list(routine.into_iter().chain(tallies(analysis))),
    ]);
    blocks.push(Block::section("Results"));
    if analysis.cells().any(|cell| {
        cell.comparisons
            .iter()
            .any(|comparison| comparison.ratio.is_some())
    }) {
        let confidence = format_percent(state.settings.confidence);
        blocks.push(Block::Text(format!(
            "A ratio of 0.50 is half the reference's figure; with {confidence} confidence the true ratio lies in the \
             interval. The spread is the standard deviation."
        )));
    }
    blocks.extend(commits::blocks(analysis));
    blocks.extend(state.stages.keys().flat_map(|id| stage(analysis, id)));
    let warnings = gathered_warnings(analysis);
    if !warnings.is_empty() {
        blocks.extend([
            Block::Subsection("Read with care".to_owned()),
            Block::list(warnings),
        ]);
    }
    blocks.push(Block::section("vs baseline"));
    match &state.baseline {
        Some(baseline) => blocks.extend(against_baseline(analysis, baseline)),
        None => blocks.push(Block::text("This run had no baseline.")),
    }
    blocks.extend(regressions::blocks(analysis));
    if charts.peek().is_some() {
        blocks.extend(
            [Block::section("Charts"), Block::list(gallery.remarks)]
                .into_iter()
                .chain(charts),
        );
    }
    blocks.extend(setting::reproduction(state));
    blocks.push(Block::Fold(
        "Provenance: the host, the tools, the matrix and every command",
    ));
    blocks.extend(
        [
            setting::environment(state),
            setting::matrix(state),
            setting::cases(state),
        ]
        .concat(),
    );
    blocks.push(Block::EndOfFold);
    blocks.retain(|block| !block.is_empty());
    blocks
}

/// The checks that passed, and the verdicts that more rounds may bring.
fn tallies(analysis: &Analysis) -> impl Iterator<Item = (Tone, String)> {
    let mut passed: IndexMap<String, usize> = IndexMap::new();
    let (mut open, mut all) = (0, 0);
    for cell in analysis
        .cells()
        .filter(|cell| cell.status == Status::Completed)
    {
        cell.checks
            .iter()
            .filter(|check| check.passed)
            .for_each(|it| *passed.entry(it.name.clone()).or_default() += 1);
        open += cell
            .comparisons
            .iter()
            .filter(|found| found.verdict == Verdict::Inconclusive)
            .count();
        all += cell.comparisons.len();
    }
    let each = Vec::from_iter(
        passed
            .iter()
            .map(|(name, count)| format!("{name} ({count})")),
    )
    .join("; ");
    let checks = (!passed.is_empty()).then(|| {
        format!(
            "{} passed: {each}.",
            counted(passed.values().sum(), "check")
        )
    });
    let advice = "resume --until-decided adds rounds";
    let open = (open > 0).then(|| {
        format!(
            "Inconclusive: {open} of {}; {advice}.",
            counted(all, "comparison")
        )
    });
    checks
        .map(|text| (Tone::Good, text))
        .into_iter()
        .chain(open.map(|text| (Tone::Plain, text)))
}

/// What the reader must know before any figure.
pub fn caveats(analysis: &Analysis) -> Vec<String> {
    let state = analysis.run;
    let mut caveats = Vec::new();
    if !state.is_complete() {
        caveats.push(completeness(state).1);
    }
    if let (Tone::Bad, text) = host_statement(state) {
        caveats.push(text);
    }
    let is_marked = |found: &Comparison| !found.warnings.is_empty();
    let marked = analysis
        .cells()
        .filter(|cell| cell.rounds > 0 && cell.all_comparisons().any(is_marked));
    if let count @ 1.. = marked.count() {
        caveats.push(format!(
            "Marked with ! and explained under Read with care: {}.",
            counted(count, "verdict")
        ));
    }
    if !state.environment.noise.is_empty() {
        let causes = state
            .environment
            .noise
            .iter()
            .map(|cause| cause.trim_end_matches('.'));
        caveats.push(format!(
            "Noisy host: {}.",
            Vec::from_iter(causes).join("; ")
        ));
    }
    let completed = analysis
        .cells()
        .filter(|cell| cell.status == Status::Completed);
    let rounds = Vec::from_iter(completed.map(|cell| cell.rounds));
    // Whatever a suite says, a figure without an interval is not fit.
    let enough = state
        .plan
        .suite
        .rounds_to_publish
        .unwrap_or(USUAL_ROUNDS_TO_PUBLISH);
    let enough = enough.max(fewest_rounds(analysis.terms().alpha())) as usize;
    let too_few = rounds.iter().filter(|count| **count < enough).count();
    if too_few > 0 {
        caveats.push(format!(
            "Not fit to publish: fewer than {enough} rounds in {too_few} of {}. \
             Add rounds with resume --rounds {enough}.",
            counted(rounds.len(), "cell")
        ));
    }
    caveats
}

fn against_baseline(analysis: &Analysis, baseline: &Baseline) -> Vec<Block> {
    let plan = analysis.plan();
    let table = Grid::new(&["Cell"]).then_figures(&["Before", "Now", "Change (unpaired)"]);
    let mut table = table.then_text(&["Ratio to the reference"]);
    let mut left_out = Grid::new(&["Not compared", "Why"]);
    let mut notes = indexmap::IndexSet::new();
    for cell in analysis.cells().filter(|cell| cell.is_planned) {
        let name = plan.cell_name(cell.id);
        cell.left_out()
            .into_iter()
            .for_each(|reason| left_out.push([name.clone(), reason_text(plan, reason)]));
        let Some(change) = cell.change() else {
            continue;
        };
        let shown = |value| Field::from(format_value(value, &change.unit));
        let tone = if change.is_worse {
            Tone::Caution
        } else {
            Tone::Plain
        };
        let percent = Field::from((tone, change.quotient.map(format_change).unwrap_or_default()));
        table.push([
            name.into(),
            shown(change.before),
            shown(change.after),
            percent,
            ratio_change(change).into(),
        ]);
        for other in change.others.iter().take(MOST_LISTED) {
            let [before, after] =
                [other.before, other.after].map(|value| format_value(value, &other.unit));
            let name = format!("{} / {}", plan.cell_name(cell.id), other.label);
            table.push([
                name,
                before,
                after,
                format_change(other.quotient()),
                String::new(),
            ]);
        }
        notes.extend(change.notes.iter().map(change_note));
    }
    let measured = baseline
        .measured
        .as_ref()
        .map(|date| format!(", measured {date}"))
        .unwrap_or_default();
    let introduction = format!(
        "Against {}{measured}. The two runs are not paired, so a change in the median includes any drift between them. \
         A ratio to the same reference at the same version cancels that drift.",
        baseline.name
    );
    let notes = notes
        .into_iter()
        .map(|note| format!("Changed since: {note}."));
    vec![
        Block::Text(introduction),
        table.into_block(),
        Block::list(notes),
        left_out.into_block(),
    ]
}
