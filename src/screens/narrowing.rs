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
/// The rows of the steps and their title.
pub const ROWS: usize = STEPS + 1;
const NARROWEST_COUNT: usize = 6;
/// Without a limit, the ruler reaches at least from one of these ratios to the other.
const LEAST_ENDS: (f64, f64) = (0.98, 1.02);
/// A limit that is nearer to 1 than this ratio does not make the ruler any shorter.
const LEAST_LIMIT: f64 = 1.002;

/// How the ratio to the reference has narrowed. It is empty for a cell that backs no claim.
pub fn of_ratio(analysis: &Analysis, cell: &CellResult, columns: usize) -> Body {
    let Some(comparison) = cell.comparison() else {
        return Body::default();
    };
    if comparison.interval().is_none() {
        return Body::default();
    }

    let title = line(QUIET, "As rounds were added (│ is no change)");
    let steps = analysis.narrowing(comparison, STEPS);
    let colour = colour_of(analysis.plan(), cell.id);
    Body::from(title).then(whiskers(&steps, None, colour, columns))
}

/// How the slowdown has closed in on the limit. There is none for a cell that the limit does not judge.
pub fn at_limit(analysis: &Analysis, cell: &CellResult, columns: usize) -> Option<Body> {
    let plan = analysis.plan();
    let general = analysis.limit_terms()?.limit;
    let limit = cell
        .standing
        .deciding()
        .map_or(general, |judgement| judgement.limit);
    let name = clip_middle(&printable(&plan.cell_label(cell.id)), (columns / 4).max(4));
    let title = format!("{name} against the limit of {}", format_percent(limit));

    if let Standing::TooEarly(fewest) = cell.standing {
        let note = format!("Its interval begins at round {fewest}.");
        return Some(vec![line(QUIET, title), line(QUIET, note)].into());
    }

    let judgement = cell.standing.deciding()?;
    let subject = match judgement.result {
        Some(result) => analysis.named_result(cell.id, result).label(),
        None => metric_words(&judgement.metric.name),
    };
    let verdict = judgement.allows();
    let heading = Body::spread(
        line(QUIET, format!("{title} (┃), by {subject}")),
        line(style_of(limit_tone(verdict)), verdict.to_string()),
    );

    let steps = analysis.narrowing_at_limit(judgement, STEPS);
    let whiskers = whiskers(&steps, Some(1.0 + limit), colour_of(plan, cell.id), columns);
    Some(heading.within(columns).then(whiskers))
}

/// A row for each step: its rounds, its interval on a ruler, and its figures. `limit` is a ratio.
fn whiskers(steps: &[(usize, Estimate)], limit: Option<f64>, colour: Tone, columns: usize) -> Body {
    let count_text = |rounds: usize| grouped(rounds as f64);
    let change_text = |ratio: &Estimate| ratio.as_change().to_string();

    let mut count_width = NARROWEST_COUNT;
    let mut change_width = 0;
    for (rounds, ratio) in steps {
        count_width = count_width.max(count_text(*rounds).len());
        change_width = change_width.max(width(&change_text(ratio)));
    }
    let ruler = Ruler {
        ends: ends_of_ruler(steps, limit),
        limit,
        columns: columns
            .saturating_sub(count_width + change_width + 2 * GAP)
            .max(1),
    };

    let mut rows = Vec::new();
    for (rounds, ratio) in steps {
        rows.push(vec![
            Entry::new(Tone::Quiet, count_text(*rounds)),
            ruler.whisker(Some(ratio), colour),
            Entry::new(Tone::Plain, change_text(ratio)),
        ]);
    }
    let columns = vec![
        Column::of_figures(count_width),
        Column::of_words(ruler.columns),
        Column::of_words(change_width),
    ];
    table(TextTable { columns, rows })
}

fn ends_of_ruler(steps: &[(usize, Estimate)], limit: Option<f64>) -> (f64, f64) {
    let (mut lowest, mut highest) = match limit {
        // The limit has some room behind it, so that it reads as a line and not as the edge.
        Some(limit) => {
            let limit = limit.max(LEAST_LIMIT);
            (1.0 / limit.sqrt(), limit.powf(1.5))
        }
        None => LEAST_ENDS,
    };

    for (_, ratio) in steps {
        let (low, high) = ratio.interval.unwrap_or((ratio.value, ratio.value));
        // A ratio to zero has no place on the ruler, and lies at its edge.
        for end in [low, high].into_iter().filter(|end| end.is_normal()) {
            lowest = lowest.min(end);
            highest = highest.max(end);
        }
    }
    (lowest, highest)
}
