//! The results in Markdown that is short enough for a pull request: the outcome, what moved, and the rest folded away.

use super::document::{Block, Field, Grid};
use super::{commits, markdown};
use crate::analysis::{Analysis, Comparison, LimitVerdict, Verdict};
use crate::display::{
    Detail, Tone, headline, limit_tone, of_functions, search_statement, statements, verdict,
    warnings,
};
use crate::model::{
    CellId, DUET_CPU, Purpose, SearchEnd, WALL, at_most, capitalised, clip, counted,
    format_percent, format_value, metric_words,
};

const MOST_MOVED: usize = 20;
const MOST_FOLDED: usize = 100;
const MOST_NOTES: usize = 10;
const LONGEST_NAME: usize = 100;
/// GitHub takes a comment of 65,536 characters. These are bytes for its two parts, and leave room for a few more words.
const ROOM_FOR_SHOWN: usize = 36_000;
const ROOM_FOR_FOLDED: usize = 24_000;
/// In characters, of which some take no width.
const LONGEST_TEXT: usize = 600;
const LONGEST_FIELD: usize = 200;

fn outcome(analysis: &Analysis, comparisons: &[Comparison]) -> String {
    let run = analysis.run;
    let count = |verdict| {
        comparisons
            .iter()
            .filter(|found| found.verdict == verdict)
            .count()
    };
    let limit = analysis.final_slowdowns().zip(analysis.limit_terms());
    let (tone, text) = match (
        limit.map(|(slowdowns, terms)| (slowdowns.verdict(), format_percent(terms.limit))),
        run.search.end,
    ) {
        (_, Some(SearchEnd::Culprit { .. })) => (Tone::Good, "The commit is found".to_owned()),
        (_, Some(_)) => (Tone::Bad, "No commit is named".to_owned()),
        (Some((LimitVerdict::Fail, limit)), _) => {
            (Tone::Bad, format!("Worse by more than {limit}"))
        }
        _ if !run.is_complete() => (Tone::Bad, "The run is incomplete".to_owned()),
        (Some((LimitVerdict::Pass, limit)), _) => {
            (Tone::Good, format!("Within the limit of {limit}"))
        }
        (Some((LimitVerdict::Undecided, limit)), _) => (
            Tone::Caution,
            format!("Undecided against the limit of {limit}"),
        ),
        (None, None) if comparisons.is_empty() => {
            (Tone::Plain, "Measured, with nothing to compare".to_owned())
        }
        (None, None) => match [Verdict::Slower, Verdict::Faster].map(count) {
            [0, 0] => (
                Tone::Plain,
                format!(
                    "No change shown in {}",
                    counted(comparisons.len(), "comparison")
                ),
            ),
            [worse, better] => {
                let all = counted(comparisons.len(), "comparison");
                (
                    if worse > 0 { Tone::Caution } else { Tone::Good },
                    format!("{worse} worse and {better} better of {all}"),
                )
            }
        },
    };
    format!("{} {text}", tone.mark())
}

fn name_of(analysis: &Analysis, cell: CellId, subject: Option<String>) -> Field {
    let plan = analysis.plan();
    let group = plan.cells[cell].group;
    let has_two_revisions =
        plan.groups[group].cells.len() == 2 && plan.tool_of(cell).revision.is_some();
    let parts = [
        (plan.stages.len() > 1).then(|| plan.stage_of(cell).id.clone()),
        (plan.groups.len() > 1 || has_two_revisions).then(|| plan.group_label(group)),
        (!has_two_revisions).then(|| plan.cell_label(cell)),
        subject,
    ];
    Field::code(&clip(
        &Vec::from_iter(parts.into_iter().flatten()).join(" / "),
        LONGEST_NAME,
    ))
}

fn table(analysis: &Analysis, comparisons: &[&Comparison], most: usize) -> Vec<Block> {
    let titles = ["Reference", "This", "Change"];
    let mut table = Grid::new(&["What", "Metric"])
        .then_figures(&titles)
        .then_text(&["Verdict", "Limit"]);
    for found in comparisons.iter().take(most) {
        let medians = analysis
            .medians(found)
            .map(|median| median.map(|it| format_value(it, &found.metric.unit)));
        let figures = medians
            .into_iter()
            .chain([found.ratio.map(|ratio| ratio.as_change().to_string())]);
        let gate = found
            .limit
            .map(|outcome| (limit_tone(outcome), outcome.to_string()))
            .unwrap_or_default();
        let names = [
            name_of(analysis, found.cell, found.result.clone()),
            metric_words(&found.metric.name).into(),
        ];
        let words = [
            verdict(analysis.plan(), found, Detail::None).into(),
            gate.into(),
        ];
        table.push(
            names
                .into_iter()
                .chain(figures.map(|figure| figure.unwrap_or_default().into()))
                .chain(words),
        );
    }
    let rest = comparisons.len().saturating_sub(most);
    vec![
        table.into_block(),
        Block::list((rest > 0).then(|| format!("And {rest} more, which the bundle has."))),
    ]
}

/// The cells that nothing was set against, with their change since any baseline.
fn lone_figures(analysis: &Analysis) -> Block {
    let mut table = Grid::new(&["What"]).then_figures(&["Baseline", "Median"]);
    let is_alone = |cell: CellId| analysis.pairing(analysis.plan().cells[cell].group).planned == 1;
    let cells = analysis
        .cells()
        .filter(|cell| cell.backs_claim() && (is_alone(cell.id) || cell.change().is_some()));
    for cell in cells.take(MOST_MOVED) {
        let figures = match (cell.change(), cell.primary()) {
            (Some(change), _) => {
                [change.before, change.after].map(|value| format_value(value, &change.unit))
            }
            (None, primary) => [
                String::new(),
                primary
                    .map(|it| format_value(it.median, &it.unit))
                    .unwrap_or_default(),
            ],
        };
        table.push(
            [name_of(analysis, cell.id, None)]
                .into_iter()
                .chain(figures.map(Field::from)),
        );
    }
    table.into_block()
}

fn notes(texts: impl Iterator<Item = String>) -> Block {
    Block::list(at_most(
        MOST_NOTES,
        texts.map(|text| clip(&text, 600)),
        |more| format!("And {more} more."),
    ))
}

fn shorten(text: &mut String, most: usize) {
    if let Some((end, _)) = text.char_indices().nth(most) {
        text.replace_range(end.., "…");
    }
}

/// The blocks as Markdown of at most so many bytes. What does not fit is left out from the end, and that is said.
fn render_within(mut blocks: Vec<Block>, room: usize) -> String {
    for block in &mut blocks {
        match block {
            Block::Subsection(text) | Block::Text(text) => shorten(text, LONGEST_TEXT),
            Block::List(items) => items
                .iter_mut()
                .for_each(|item| shorten(&mut item.text, LONGEST_TEXT)),
            Block::Table(table) => {
                table
                    .columns
                    .iter_mut()
                    .for_each(|column| shorten(&mut column.title, LONGEST_FIELD));
                table
                    .rows
                    .iter_mut()
                    .flatten()
                    .for_each(|field| shorten(&mut field.text, LONGEST_FIELD));
            }
            _ => {}
        }
    }
    let whole = markdown::render(&blocks);
    if whole.len() <= room {
        return whole;
    }
    // No row, item or paragraph takes more than one line, so a cut between two lines breaks none.
    let end = whole.as_bytes()[..room]
        .iter()
        .rposition(|byte| *byte == b'\n')
        .unwrap_or(0);
    format!(
        "{}\n\nThe rest is left out for its size. The bundle has it.\n",
        whole[..end].trim_end()
    )
}

pub fn render(analysis: &Analysis) -> String {
    let run = analysis.run;
    let is_told =
        |cell: CellId| !matches!(run.plan.design_of(cell).purpose, Purpose::Candidate { .. });
    let cells = Vec::from_iter(
        analysis
            .cells()
            .filter(|cell| is_told(cell.id) && run.is_planned(cell.id)),
    );
    let of_cells = cells.iter().flat_map(|cell| {
        cell.comparisons
            .iter()
            .chain(cell.harness.iter().flat_map(|results| &results.comparisons))
            .cloned()
    });
    let mut comparisons = Vec::from_iter(of_cells);
    comparisons.sort_by_key(|found| {
        (
            found.limit != Some(LimitVerdict::Fail),
            found.verdict != Verdict::Slower,
        )
    });
    // A history tells its own steps.
    let is_shown = |found: &&Comparison| {
        let is_in_history = run.plan.design_of(found.cell).purpose == Purpose::History;
        let is_told_there = is_in_history && [WALL, DUET_CPU].contains(&found.metric.name.as_str());
        (found.verdict.has_moved() && !is_told_there) || found.limit == Some(LimitVerdict::Fail)
    };
    let (moved, rest): (Vec<_>, Vec<_>) = comparisons.iter().partition(is_shown);
    let finding = search_statement(analysis);
    let is_news = |statement: &(Tone, String)| {
        statement.0 != Tone::Good || Some(statement) == finding.as_ref()
    };
    let mut blocks = vec![
        Block::Subsection(outcome(analysis, &comparisons)),
        Block::Text(headline(&run.plan).unwrap_or_default()),
        notes(run.plan.warnings.iter().map(|warning| warning.text.clone())),
        notes(
            statements(run, analysis)
                .into_iter()
                .filter(is_news)
                .map(|(_, text)| text),
        ),
    ];
    blocks.extend(table(analysis, &moved, MOST_MOVED));
    blocks.extend(
        commits::blocks(analysis)
            .into_iter()
            .chain([lone_figures(analysis)]),
    );
    let functions = cells
        .iter()
        .filter(|cell| cell.why.is_some())
        .take(3)
        .map(|cell| of_functions(analysis, cell, 5));
    blocks.extend(functions.flat_map(Block::of_listing));
    let warnings = warnings(run, analysis);
    let counts = [
        (rest.len(), "other comparison"),
        (warnings.len(), "warning"),
    ]
    .into_iter();
    let counts = counts
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| counted(count, noun) + ", ");
    let title = capitalised(&(String::from_iter(counts) + "method and host"));
    let confidence = format_percent(run.settings.confidence);
    let method = format!(
        "Paired changes with {confidence} intervals. {}.",
        run.environment.headline()
    );
    let mut folded = table(analysis, &rest, MOST_FOLDED);
    folded.extend([notes(warnings.into_iter()), Block::Text(method)]);
    let [shown, folded] = [
        render_within(blocks, ROOM_FOR_SHOWN),
        render_within(folded, ROOM_FOR_FOLDED),
    ];
    format!("{shown}\n<details><summary>{title}</summary>\n\n{folded}\n</details>\n")
}
