//! Many comparisons in few lines: for each tool and its reference, how many cells have each verdict.

use indexmap::IndexMap;

use super::aside::aside;
use super::range::range_words;
use crate::analysis::{Analysis, Comparison, Terms, Verdict};
use crate::display::verdicts::{factor_of, verb_for, verdict_words, without_interval};
use crate::model::{Plan, WALL, counted, metric_words};

const ORDER_OF_COUNTS: [Verdict; 5] = [
    Verdict::Faster,
    Verdict::Slower,
    Verdict::Equivalent,
    Verdict::Inconclusive,
    Verdict::Withheld,
];

/// What the comparisons of one line have in common.
#[derive(PartialEq, Eq, Hash)]
struct Topic<'a> {
    /// It is named only if the plan has several.
    stage: Option<&'a str>,
    tool: String,
    reference: String,
    /// The words of the metric. Wall time is not named where nothing else is judged.
    metric: Option<String>,
    beside: Option<&'a str>,
}

impl<'a> Topic<'a> {
    fn of(plan: &'a Plan, comparison: &Comparison) -> Self {
        let group = plan.group_of(comparison.cell);
        let mut topic = Self {
            stage: None,
            tool: plan.cell_label(comparison.cell),
            reference: plan.cell_label(comparison.reference_cell),
            metric: None,
            beside: group.beside.as_ref().map(|metric| metric.name.as_str()),
        };
        if plan.stages.len() > 1 {
            topic.stage = Some(&plan.stages[group.stage].id);
        }
        if comparison.metric.name != WALL || !group.also_judged.is_empty() {
            topic.metric = Some(metric_words(&comparison.metric.name));
        }
        topic
    }

    /// `, by output bytes`, or nothing.
    fn by_metric(&self) -> String {
        match &self.metric {
            Some(metric) => format!(", by {metric}"),
            None => String::new(),
        }
    }
}

/// A line for each tool and its reference, over the cells of a stage that have the same metrics.
pub fn tallies(analysis: &Analysis, comparisons: &[&Comparison]) -> Vec<String> {
    let mut by_topic: IndexMap<Topic, Vec<&Comparison>> = IndexMap::new();
    for comparison in comparisons {
        let topic = Topic::of(analysis.plan(), comparison);
        by_topic.entry(topic).or_default().push(comparison);
    }

    let terms = analysis.terms();
    let mut lines = Vec::new();
    for (topic, alike) in &by_topic {
        let claim = match common_claim(terms, topic, alike) {
            Some(claim) => claim,
            None => counts_of_verdicts(terms, topic, alike),
        };
        let mut line = match topic.stage {
            Some(stage) => format!("{stage}: {claim}."),
            None => format!("{claim}."),
        };
        line.extend(aside(analysis, alike));
        lines.push(line);
    }
    lines
}

/// `a is 2.38× to 34× faster than b in all 5 cells`, if every one has moved far in the same direction.
fn common_claim(terms: Terms, topic: &Topic, comparisons: &[&Comparison]) -> Option<String> {
    let first = comparisons.first()?;
    if comparisons
        .iter()
        .any(|other| other.verdict != first.verdict)
    {
        return None;
    }
    let factors = range_of_factors(comparisons)?;

    let verb = verb_for(terms, &first.metric);
    let words = verdict_words(terms, &first.metric, first.verdict);
    let mut claim = format!(
        "{} {verb} {factors} {words} than {}",
        topic.tool, topic.reference
    );
    if comparisons.len() > 1 {
        claim += &format!(" in all {}", counted(comparisons.len(), "cell"));
    }
    Some(claim + &topic.by_metric())
}

/// `a against b, of 7 cells: faster in 5 (1.30× to 27×), equivalent in 2`.
fn counts_of_verdicts(terms: Terms, topic: &Topic, comparisons: &[&Comparison]) -> String {
    let mut subject = format!("{} against {}", topic.tool, topic.reference);
    subject += &topic.by_metric();
    if comparisons.len() > 1 {
        subject += &format!(", of {}", counted(comparisons.len(), "cell"));
    }

    let counts: Vec<String> = ORDER_OF_COUNTS
        .into_iter()
        .filter_map(|verdict| count_of(terms, verdict, comparisons))
        .collect();
    format!("{subject}: {}", counts.join(", "))
}

/// `faster in 5 (1.30× to 27×)`, if any of the comparisons has this verdict.
fn count_of(terms: Terms, verdict: Verdict, all: &[&Comparison]) -> Option<String> {
    let with_verdict: Vec<&Comparison> = all
        .iter()
        .copied()
        .filter(|comparison| comparison.verdict == verdict)
        .collect();

    let mut words = verdict_words(terms, &with_verdict.first()?.metric, verdict);
    if all.len() > 1 {
        words += &format!(" in {}", with_verdict.len());
    }
    if verdict.has_moved() {
        let sizes = range_of_factors(&with_verdict).or_else(|| range_of_changes(&with_verdict));
        if let Some(sizes) = sizes {
            words += &format!(" ({sizes})");
        }
    }
    Some(words)
}

/// `2.38× to 34×`, if every one has moved far enough to be told as a factor.
fn range_of_factors(comparisons: &[&Comparison]) -> Option<String> {
    let mut factors = Vec::new();
    for comparison in comparisons {
        let ratio = comparison.ratio?;
        factor_of(comparison.verdict, ratio)?;
        factors.push(ratio.value.max(1.0 / ratio.value));
    }
    range_words(&factors, |factor| without_interval(factor).as_times().size)
}

/// `+1.2% to +14%`.
fn range_of_changes(comparisons: &[&Comparison]) -> Option<String> {
    let ratios: Vec<f64> = comparisons
        .iter()
        .filter_map(|comparison| comparison.ratio)
        .map(|ratio| ratio.value)
        .collect();
    range_words(&ratios, |ratio| without_interval(ratio).as_change().size)
}
