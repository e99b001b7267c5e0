//! What a change has done to its own gate, in words: its edits of the suite, its trailers, and the cases that it adds.

use indexmap::{IndexMap, IndexSet};

use super::doubt::doubt_statements;
use crate::analysis::{Analysis, Judgement, Outcome, Shortfall, Unmatched};
use crate::display::tone::Tone;
use crate::model::{
    ACCEPT_DOUBT, ACCEPT_SLOWDOWN, CellId, ChangeTerms, KeyValue, Limit, SuiteChange, clip,
    format_percent, short_hash, suggestion,
};

const WIDEST_VALUE: usize = 200;

/// All that a reader must know before any figure: the doubts, and what the change has done to its gate.
pub fn leading_statements(analysis: &Analysis) -> Vec<(Tone, String)> {
    let mut texts = Vec::new();
    if let Some(limits) = analysis.limits()
        && let Some(change) = &limits.change
    {
        texts.extend(suite_changes(&limits.file, change));
        for trailer in &change.slowdowns {
            let leeway = match trailer.limit {
                Limit::AtMost(share) => format!("up to {}", format_percent(share)),
                Limit::Off => "any amount".to_owned(),
            };
            let commit = short_hash(&trailer.commit);
            texts.push(format!(
                "Accepted by the commit {commit}: {} may be {leeway} worse.",
                trailer.name
            ));
        }
    }
    texts.extend(added_cases(analysis));

    let mut statements = doubt_statements(analysis);
    statements.extend(texts.into_iter().map(|text| (Tone::Caution, text)));
    statements
}

fn terms_of_change<'a>(analysis: &Analysis<'a>) -> Option<&'a ChangeTerms> {
    analysis.limits()?.change.as_ref()
}

/// What may let more through comes first, as a short summary has room for only some.
fn suite_changes(file: &str, terms: &ChangeTerms) -> Vec<String> {
    let mut changes: Vec<&SuiteChange> = terms.suite_changes.iter().collect();
    changes.sort_by_key(|change| match change {
        SuiteChange::AddedCase { .. } => 2,
        SuiteChange::Key {
            before: KeyValue::Withheld,
            ..
        }
        | SuiteChange::Key {
            after: KeyValue::Withheld,
            ..
        } => 1,
        _ => 0,
    });
    changes
        .into_iter()
        .map(|change| suite_change(file, change))
        .collect()
}

fn suite_change(file: &str, change: &SuiteChange) -> String {
    let (case, key, before, after) = match change {
        SuiteChange::NewFile => {
            return format!("The change adds {file}, so only its own limits hold.");
        }
        SuiteChange::UnreadableBase => {
            return format!("Base's {file} cannot be read, so only the change's own limits hold.");
        }
        SuiteChange::AddedCase { id } => {
            return format!("The change adds the case `{id}` to {file}.");
        }
        SuiteChange::RemovedCase { id } => {
            return format!(
                "The change removes the case `{id}` from {file}, so that is not judged."
            );
        }
        SuiteChange::Key {
            case,
            key,
            before,
            after,
        } => (case, key, before, after),
    };

    let value = |preposition: &str, value: &KeyValue| match value {
        KeyValue::Shown(text) => format!(" {preposition} {}", clip(text, WIDEST_VALUE)),
        KeyValue::Absent | KeyValue::Withheld => String::new(),
    };
    let deed = match (before, after) {
        (KeyValue::Absent, _) => format!("adds `{key}`{}", value("=", after)),
        (_, KeyValue::Absent) => format!("removes `{key}`{}", value("=", before)),
        _ => format!(
            "edits `{key}`{}{}",
            value("from", before),
            value("to", after)
        ),
    };
    let place = match case {
        Some(id) => format!("the case `{id}` of {file}"),
        None => file.to_owned(),
    };
    let is_limit = ["limits", "max_slowdown"].contains(&key.as_str());
    let rule = if is_limit {
        " The stricter side's limit holds."
    } else {
        ""
    };
    format!("In {place}, the change {deed}.{rule}")
}

fn added_cases(analysis: &Analysis) -> Vec<String> {
    let plan = analysis.plan();
    // The last revision that lacks a case is the one to name.
    let mut by_group = IndexMap::new();
    for cell in analysis.cells_older_than_their_case() {
        let newest = plan.group_of(cell).cells.last();
        if newest.is_some_and(|newest| analysis.cell(*newest).error.is_none()) {
            by_group.insert(plan.cells[cell].group, cell);
        }
    }

    let sentence = |(group, cell)| {
        let why = analysis.cell(cell).error.clone().unwrap_or_default();
        let (case, side) = (plan.group_label(group), plan.cell_label(cell));
        format!(
            "The case `{case}` is added, and fails nothing: {side} cannot run it ({}).",
            why.trim_end_matches('.')
        )
    };
    by_group.into_iter().map(sentence).collect()
}

/// The trailers that would accept what has failed, each on a line of its own so that it can be copied.
pub fn lines_to_accept(analysis: &Analysis) -> Vec<(Tone, String)> {
    let Some(slowdowns) = analysis
        .final_slowdowns()
        .filter(|_| terms_of_change(analysis).is_some())
    else {
        return Vec::new();
    };

    let mut percents: IndexMap<String, f64> = IndexMap::new();
    for shortfall in &slowdowns.shortfalls {
        if let Shortfall::Judged {
            judgement,
            outcome: Outcome::Fail | Outcome::HeldBack,
        } = shortfall
            && let Some(percent) = percent_to_accept(judgement)
        {
            let known = percents
                .entry(name_to_accept(analysis, judgement))
                .or_default();
            *known = known.max(percent);
        }
    }

    let mut lines: Vec<String> = percents
        .iter()
        .map(|(name, percent)| trailer_for(name, *percent))
        .collect();
    for shared in analysis.doubts() {
        let line = format!("{ACCEPT_DOUBT}: {}", shared.doubt.kind());
        if !shared.doubt.is_allowed && !lines.contains(&line) {
            lines.push(line);
        }
    }
    if !lines.is_empty() {
        lines.insert(
            0,
            "If that is on purpose, add this to the message of a commit of the change:".to_owned(),
        );
    }
    lines.into_iter().map(|line| (Tone::Plain, line)).collect()
}

fn trailer_for(name: &str, percent: f64) -> String {
    if percent.is_infinite() {
        return format!("{ACCEPT_SLOWDOWN}: {name} off");
    }
    format!("{ACCEPT_SLOWDOWN}: {name} {percent}%")
}

/// The upper end of the interval, rounded up. No limit would help against a reservation, and what may be mere noise
/// wants more rounds and no trailer.
fn percent_to_accept(judgement: &Judgement) -> Option<f64> {
    let (_, high) = judgement
        .slowdown()
        .interval
        .filter(|(low, _)| *low > 1.0)?;
    let percent = ((high - 1.0) * 100.0 - 1e-9).ceil();
    (high > 1.0 + judgement.limit).then_some(percent)
}

/// A result that has several metrics is accepted only in the one that has failed.
fn name_to_accept(analysis: &Analysis, judgement: &Judgement) -> String {
    let Some(id) = judgement.result else {
        return analysis.plan().group_of(judgement.cell).case.clone();
    };
    let result = analysis.named_result(judgement.cell, id);
    let mut all = analysis.named_results(judgement.cell);
    if all.any(|(other_id, other)| other_id != id && other.name == result.name) {
        return result.label();
    }
    result.name.clone()
}

pub(super) fn unmatched_words(analysis: &Analysis, unmatched: &Unmatched) -> String {
    let results_of = |cell| {
        analysis
            .named_results(cell)
            .map(|(_, result)| result.name.as_str())
    };
    match unmatched {
        Unmatched::Rule { cell, rule } => {
            let file = analysis.limits().map_or("", |limits| &limits.file);
            let advice = suggestion(&rule.key, results_of(*cell).collect::<IndexSet<_>>());
            format!(
                "{file}:{}: the limit on `{}` matches no metric and no result of either side. {advice} Mend the key, or remove it.",
                rule.line, rule.key
            )
        }
        Unmatched::Trailer(trailer) => {
            let plan = analysis.plan();
            let cases = plan.groups.iter().map(|group| group.case.as_str());
            let names: IndexSet<&str> = cases
                .chain(plan.cells.keys().flat_map(results_of))
                .collect();
            let advice = suggestion(&trailer.name, names);
            let commit = short_hash(&trailer.commit);
            format!(
                "The {ACCEPT_SLOWDOWN} of the commit {commit} names `{}`, which is no case and no result. {advice} Reword that commit.",
                trailer.name
            )
        }
    }
}

/// Where the case stands that this cell has failed in, if that is head's.
pub(super) fn advice_on_broken_case(analysis: &Analysis, cell: CellId) -> Option<String> {
    let plan = analysis.plan();
    let limits = analysis.limits().filter(|limits| limits.change.is_some())?;
    let case = limits
        .own
        .case(&plan.stage_of(cell).id, &plan.group_of(cell).case)?;

    let first = plan.group_of(cell).cells[0];
    if first == cell {
        return None;
    }
    let deed = if analysis.cell(first).backs_claim() {
        "Head can no longer run"
    } else {
        "Head cannot run"
    };
    Some(format!(
        "{deed} the case `{}` of {}:{}. Mend it, or remove the case.",
        case.id, limits.file, case.line
    ))
}
