//! What there is to say of a cell beyond its row: its named results, the functions that moved, and all its metrics.

use super::findings::reason_text;
use super::listing::Listing;
use super::tone::{Segments, Tone};
use super::verdicts::{Detail, verdict};
use crate::analysis::{
    Analysis, CellResult, Comparison, Explanation, Measurement, MovedFunction, NamedResults,
    Verdict,
};
use crate::model::{
    DUET_CPU, DUET_REFERENCE_CPU, Estimate, PEAK_RSS, Plan, RESULT_TIME, SECONDS, at_most, counted,
    format_difference, format_value, grouped, metric_words, quotient,
};

/// From this share of the profiled time on, code without symbols is worth a word.
const NOTABLE_SHARE: f64 = 0.1;

fn plain(text: String) -> (Tone, String) {
    (Tone::Plain, text)
}

fn figure(value: Option<f64>, unit: &str) -> (Tone, String) {
    plain(
        value
            .map(|value| format_value(value, unit))
            .unwrap_or_default(),
    )
}

/// The median of a metric. One that is only an upper bound says so.
pub fn shown_median(cell: &CellResult, metric: &str) -> Option<String> {
    let found = cell.measurement(metric)?;
    let bound = if metric == PEAK_RSS && cell.is_at_memory_floor {
        "≤"
    } else {
        ""
    };
    Some(format!(
        "{bound}{}",
        format_value(found.median, &found.unit)
    ))
}

/// The column of names, then the reference's, then the cell's.
fn titles(analysis: &Analysis, cell: &CellResult, names: &str, after: &[&str]) -> Vec<String> {
    let plan = analysis.plan();
    let sides = match cell.reference {
        Some(reference) => [plan.cell_label(reference), plan.cell_label(cell.id)],
        None => ["reference", "median"].map(str::to_owned),
    };
    [names.to_owned()]
        .into_iter()
        .chain(sides)
        .chain(after.iter().map(|title| (*title).to_owned()))
        .collect()
}

/// What moved or was withheld, up to `most` rows. The rest is counted.
pub fn of_results(analysis: &Analysis, cell: &CellResult, most: usize) -> Listing {
    let Some(results) = &cell.harness else {
        return Listing::default();
    };
    let titles = titles(analysis, cell, "result", &[""]);
    if cell.is_alone {
        return Listing {
            titles,
            ..of_lone_results(results, most)
        };
    }
    let is_news =
        |found: &&Comparison| found.verdict.has_moved() || found.verdict == Verdict::Withheld;
    let row = |found: &Comparison| {
        let [theirs, own] = analysis
            .medians(found)
            .map(|median| figure(median, &found.metric.unit));
        vec![
            plain(found.label().unwrap_or_default()),
            theirs,
            own,
            verdict(analysis.plan(), found, Detail::Interval),
        ]
    };
    // Where the cell itself has no claim, its own row says why.
    let reference = cell.reference.map(|reference| analysis.cell(reference));
    if cell.error.is_some() || reference.is_some_and(|reference| reference.error.is_some()) {
        return Listing::default();
    }
    let rows = Vec::from_iter(
        results
            .comparisons
            .iter()
            .filter(is_news)
            .take(most)
            .map(row),
    );
    let mut notes = Vec::from_iter(count_of_rest(
        analysis.plan(),
        &results.comparisons[rows.len()..],
        !rows.is_empty(),
    ));
    for (word, labels) in [("Added", &results.added), ("Removed", &results.removed)] {
        let names = at_most(most, labels.iter().cloned(), |more| {
            format!("and {more} more")
        });
        notes.extend((!names.is_empty()).then(|| plain(format!("{word}: {}.", names.join(", ")))));
    }
    Listing {
        titles,
        rows,
        notes,
    }
}

fn of_lone_results(results: &NamedResults, most: usize) -> Listing {
    let row = |found: &Measurement| {
        let metric = if found.name == RESULT_TIME {
            String::new()
        } else {
            format!(" ({})", found.name)
        };
        let label = found.result.clone().unwrap_or_default() + &metric;
        vec![
            plain(label),
            Default::default(),
            figure(Some(found.median), &found.unit),
            Default::default(),
        ]
    };
    let more = results.measurements.len().saturating_sub(most);
    let notes = (more > 0).then(|| (Tone::Quiet, format!("And {} more.", grouped(more as f64))));
    Listing {
        rows: results.measurements.iter().take(most).map(row).collect(),
        notes: notes.into_iter().collect(),
        ..Listing::default()
    }
}

fn count_of_rest(plan: &Plan, rest: &[Comparison], follows_rows: bool) -> Option<(Tone, String)> {
    let open = rest
        .iter()
        .find(|found| found.verdict == Verdict::Inconclusive);
    if let Some(reason) = open
        .filter(|found| found.interval().is_none())
        .and_then(|found| found.reason.as_ref())
    {
        let reason = reason_text(plan, reason);
        return Some((
            Tone::Quiet,
            format!("No verdict on {}: {reason}.", counted(rest.len(), "result")),
        ));
    }
    let words = [
        (Verdict::Slower, "worse"),
        (Verdict::Faster, "better"),
        (Verdict::Withheld, "withheld"),
        (Verdict::Equivalent, "equivalent"),
        (Verdict::Inconclusive, "inconclusive"),
    ];
    let count = |(verdict, word): (Verdict, &str)| {
        let count = rest.iter().filter(|found| found.verdict == verdict).count();
        (count > 0).then(|| format!("{} {word}", grouped(count as f64)))
    };
    let counts = Vec::from_iter(words.into_iter().filter_map(count)).join(", ");
    (!rest.is_empty()).then(|| {
        (
            Tone::Quiet,
            format!(
                "{}: {counts}.",
                if follows_rows { "The rest" } else { "Results" }
            ),
        )
    })
}

pub fn of_functions(analysis: &Analysis, cell: &CellResult, most: usize) -> Listing {
    let Some(why) = cell
        .why
        .as_ref()
        .filter(|why| why.rounds > 0 || why.failure.is_some())
    else {
        return Listing::default();
    };
    let row = |(function, found): (&MovedFunction, &Comparison)| {
        let [before, after] =
            [function.before, function.after].map(|seconds| figure(Some(seconds), SECONDS));
        let difference = plain(format_difference(function.difference, SECONDS));
        vec![
            plain(function.name.clone()),
            before,
            after,
            difference,
            verdict(analysis.plan(), found, Detail::Interval),
        ]
    };
    let rows = Vec::from_iter(
        why.functions
            .iter()
            .zip(&why.comparisons)
            .take(most)
            .map(row),
    );
    let mut notes = Vec::from_iter(
        (why.functions.len() > most)
            .then(|| plain(format!("{} more moved.", why.functions.len() - most))),
    );
    let failure = why
        .failure
        .as_ref()
        .map(|reason| reason_text(analysis.plan(), reason));
    match failure {
        Some(reason) if rows.is_empty() => {
            notes.push((Tone::Caution, format!("No function can be named: {reason}")))
        }
        reason => {
            notes.push(plain(account(why)));
            notes.extend(
                reason
                    .iter()
                    .map(|reason| (Tone::Caution, format!("The profile ended early: {reason}"))),
            );
            notes.extend(blind_spots(analysis, cell, why).map(|text| (Tone::Caution, text)));
        }
    }
    Listing {
        titles: titles(analysis, cell, "function", &["change", ""]),
        rows,
        notes,
    }
}

/// How much of the gap the functions explain.
fn account(why: &Explanation) -> String {
    let rounds = counted(why.rounds, "profiled round");
    let metric = metric_words(&why.metric);
    let found = match why.functions.len() {
        0 => format!("No function was shown to have moved in {rounds}."),
        count => {
            let sum = format_difference(
                why.functions
                    .iter()
                    .map(|function| function.difference)
                    .sum(),
                SECONDS,
            );
            format!(
                "In {rounds}, {} moved, by {sum}.",
                counted(count, "function")
            )
        }
    };
    let Some((gap, rest)) = why.gap.zip(why.unexplained) else {
        return format!("{found} The timed rounds show no gap in {metric}.");
    };
    let rest = if rest * gap > 0.0 {
        format_difference(rest, SECONDS)
    } else {
        "none".to_owned()
    };
    format!(
        "{found} Of the gap of {} in {metric}, {rest} is unexplained.",
        format_difference(gap, SECONDS)
    )
}

fn blind_spots(
    analysis: &Analysis,
    cell: &CellResult,
    why: &Explanation,
) -> impl Iterator<Item = String> {
    let nameless = format!(
        "{:.0}% of the time is in code without symbols. Build it without stripping them, or install its debug package.",
        why.without_symbols * 100.0
    );
    let spots = [
        (why.without_symbols >= NOTABLE_SHARE, nameless),
        (
            analysis.plan().cells[cell.id].has_service,
            "The profile is of the client, and not of its server.".to_owned(),
        ),
        (
            cell.harness.is_some(),
            "A harness that chooses its own number of iterations evens out these times.".to_owned(),
        ),
    ];
    spots
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, text)| text)
}

/// The medians of both sides, with the verdict where there is one, and then the spread of the cell's own.
pub fn of_metrics(analysis: &Analysis, cell: &CellResult) -> Listing {
    let reference = cell.reference.map(|reference| analysis.cell(reference));
    let row = |found: &Measurement| -> Segments {
        let in_duets = cell
            .measurement(DUET_REFERENCE_CPU)
            .filter(|_| found.name == DUET_CPU);
        let theirs = in_duets
            .or(reference
                .as_ref()
                .and_then(|it| it.measurement(&found.name)))
            .map(|it| it.median);
        let sides = || reference.as_deref().into_iter().chain([cell]);
        let is_sound = sides()
            .all(|side| side.backs_claim() && !(found.name == PEAK_RSS && side.is_at_memory_floor));
        let change = theirs.filter(|theirs| {
            is_sound && *theirs >= 0.0 && found.median >= 0.0 && *theirs != found.median
        });
        let change = change.map(|theirs| {
            (
                Tone::Quiet,
                Estimate {
                    value: quotient(found.median, theirs),
                    interval: None,
                }
                .as_change()
                .size,
            )
        });
        let judged = cell
            .comparison_of(&found.name)
            .filter(|found| found.interval().is_some());
        let words = judged
            .map(|found| verdict(analysis.plan(), found, Detail::Interval))
            .or(change);
        let name = if found.name == PEAK_RSS {
            format!("{PEAK_RSS}, largest process")
        } else {
            found.name.clone()
        };
        let of_reference = reference
            .as_ref()
            .filter(|_| in_duets.is_none())
            .and_then(|it| shown_median(it, &found.name));
        let own = shown_median(cell, &found.name).unwrap_or_default();
        let start = [
            (Tone::Quiet, name),
            of_reference.map_or(figure(theirs, &found.unit), plain),
            plain(own),
        ];
        let spread = [found.telling_p95(), Some(found.min), Some(found.max)]
            .map(|value| figure(value, &found.unit));
        start
            .into_iter()
            .chain([words.unwrap_or_default()])
            .chain(spread)
            .collect()
    };
    let rows = cell
        .measurements
        .iter()
        .filter(|found| found.name != DUET_REFERENCE_CPU)
        .map(row)
        .collect();
    Listing {
        titles: titles(analysis, cell, "metric", &["", "p95", "min", "max"]),
        rows,
        notes: Vec::new(),
    }
}
