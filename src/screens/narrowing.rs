//! An interval as it closes in, round by round: on 1, or on the limit of `--max-slowdown`.

use super::body::Body;
use super::lines::line;
use super::look::{QUIET, style_of};
use super::tables::table;
use crate::analysis::{Analysis, CellResult, Standing};
use crate::display::{Column, Entry, GAP, Ruler, TextTable, Tone, colour_of, limit_tone};
use crate::model::{
    Estimate, clip_middle, format_percent, grouped, metric_words, printable, width,
};

const STEPS: usize = 4;
/// The steps and their title.
pub const ROWS: usize = STEPS + 1;
const COUNT_WIDTH: usize = 6;

fn whiskers(steps: &[(usize, Estimate)], limit: Option<f64>, ink: Tone, columns: usize) -> Body {
    let ends = steps
        .iter()
        .flat_map(|(_, ratio)| ratio.interval.map_or([ratio.value; 2], <[f64; 2]>::from));
    // A ratio to zero lies at the edge.
    let ends = ends.filter(|end| end.is_normal());
    // The limit has some room behind it, so that it reads as a line and not as the edge.
    let least = limit.map_or((0.98, 1.02), |limit| {
        (1.0 / limit.max(1.002).sqrt(), limit.max(1.002).powf(1.5))
    });
    let ends = ends.fold(least, |(lowest, highest): (f64, f64), end| {
        (lowest.min(end), highest.max(end))
    });
    let count = |count: usize| grouped(count as f64);
    let counts = steps
        .iter()
        .map(|(rounds, _)| count(*rounds).len())
        .fold(COUNT_WIDTH, usize::max);
    let figures = steps
        .iter()
        .map(|(_, ratio)| width(&ratio.as_change().to_string()))
        .max()
        .unwrap_or(0);
    let ruler = Ruler {
        ends,
        limit,
        columns: columns.saturating_sub(counts + figures + 2 * GAP).max(1),
    };
    let row = |(rounds, ratio): &(usize, Estimate)| {
        let change = Entry::new(Tone::Plain, ratio.as_change().to_string());
        vec![
            Entry::new(Tone::Quiet, count(*rounds)),
            ruler.whisker(Some(ratio), ink),
            change,
        ]
    };
    let columns = vec![
        Column::of_figures(counts),
        Column::of_words(ruler.columns),
        Column::of_words(figures),
    ];
    table(TextTable {
        columns,
        rows: steps.iter().map(row).collect(),
    })
}

/// A cell that backs no claim has none.
pub fn of_ratio(analysis: &Analysis, cell: &CellResult, columns: usize) -> Body {
    let Some(comparison) = cell.comparison().filter(|found| found.interval().is_some()) else {
        return Body::default();
    };
    let title = line(QUIET, "As rounds were added (│ is no change)");
    let ink = colour_of(analysis.plan(), cell.id);
    Body::from(title).then(whiskers(
        &analysis.narrowing(comparison, STEPS),
        None,
        ink,
        columns,
    ))
}

/// There is none for a cell that the limit does not judge.
pub fn at_limit(analysis: &Analysis, cell: &CellResult, columns: usize) -> Option<Body> {
    let limit = analysis.limit_terms()?.limit;
    let name = clip_middle(
        &printable(&analysis.plan().cell_label(cell.id)),
        (columns / 4).max(4),
    );
    let title = format!("{name} against the limit of {}", format_percent(limit));
    if let Standing::TooEarly(fewest) = cell.standing {
        return Some(
            vec![
                line(QUIET, title),
                line(QUIET, format!("Its interval begins at round {fewest}.")),
            ]
            .into(),
        );
    }
    let judgement = cell.standing.deciding()?;
    let outcome = judgement.allows();
    let result = judgement
        .result
        .map(|id| analysis.named_result(cell.id, id).label());
    let metric = result.unwrap_or_else(|| metric_words(&judgement.metric.name));
    let title = line(QUIET, format!("{title} (┃), by {metric}"));
    let title = Body::spread(
        title,
        line(style_of(limit_tone(outcome)), outcome.to_string()),
    )
    .within(columns);
    let steps = analysis.narrowing_at_limit(judgement, STEPS);
    Some(title.then(whiskers(
        &steps,
        Some(1.0 + limit),
        colour_of(analysis.plan(), cell.id),
        columns,
    )))
}
