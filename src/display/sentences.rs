//! A verdict in full sentences, and the sentences that say how to read one.

use super::findings::{NOT_REACHED, reason_text};
use super::verdicts::{Detail, factor_of, tally, verb_for, verdict, verdict_words};
use crate::analysis::{CellResult, Comparison, Terms, Verdict};
use crate::model::{
    Estimate, Plan, WALL, Wording, capitalised, counted, format_percent, metric_words,
};

/// What a duet is, and what it cannot see.
pub const DUET_METHOD: &str = "Each round ends with duets: a tool and its reference run at once on one CPU, where \
    noise falls on both, and their CPU times are compared. A duet cannot see a sleep, a wait or a lost thread, so the \
    wall time of the ordinary runs is judged too.";

/// How to read a verdict.
pub fn legend(terms: Terms) -> String {
    format!(
        "Each change is against the reference. With {} confidence, the true one lies in the brackets.",
        format_percent(terms.confidence)
    )
}

/// The verdict of a comparison in full sentences.
pub fn sentence(plan: &Plan, comparison: &Comparison) -> String {
    let phrases = Phrases::of(plan, comparison);
    let mut sentence = match comparison.ratio {
        _ if comparison.is_unreached() => format!(
            "{}: {} and {} used the same bytes of their own copies.",
            capitalised(NOT_REACHED),
            phrases.tool,
            phrases.reference
        ),
        Some(ratio) if ratio.interval.is_some() => match factor_of(comparison.verdict, ratio) {
            Some(factor) => phrases.with_factor(&factor),
            None => phrases.with_change(ratio),
        },
        _ => phrases.with_reason(plan),
    };

    if comparison.ratio.is_some() && !comparison.warnings.is_empty() {
        sentence += " Mind the warning.";
    }
    sentence
}

/// The parts from which the sentence on one comparison is made.
struct Phrases<'a> {
    comparison: &'a Comparison,
    tool: String,
    reference: String,
    metric: String,
    is_primary: bool,
    /// `is`, `uses` or `has`.
    verb: &'static str,
    /// `faster`, `less memory` and the like.
    verdict: String,
}

impl<'a> Phrases<'a> {
    fn of(plan: &Plan, comparison: &'a Comparison) -> Self {
        let metric = &comparison.metric;
        Self {
            comparison,
            tool: plan.cell_label(comparison.cell),
            reference: plan.cell_label(comparison.reference_cell),
            metric: metric_words(&metric.name),
            is_primary: metric.name == plan.group_of(comparison.cell).primary.name,
            verb: verb_for(comparison.terms, metric),
            verdict: verdict_words(comparison.terms, metric, comparison.verdict),
        }
    }

    /// For a comparison that has no interval.
    fn with_reason(&self, plan: &Plan) -> String {
        let mut subject = format!("{} against {}", self.tool, self.reference);
        if !self.is_primary {
            subject += &format!(" by {}", self.metric);
        }
        let reason = match &self.comparison.reason {
            Some(reason) => reason_text(plan, reason),
            None => String::new(),
        };
        format!("No verdict on {subject}: {reason}.")
    }

    /// For a gap that is wide enough to be told as `27× faster`.
    fn with_factor(&self, factor: &Wording) -> String {
        let mut claim = format!(
            "{} {} {} {} than {}",
            self.tool, self.verb, factor.size, self.verdict, self.reference
        );
        let goes_without_saying = self.is_primary && self.comparison.metric.name == WALL;
        if !goes_without_saying && !self.verdict.ends_with(&self.metric) {
            claim += &format!(", by {}", self.metric);
        }
        format!("{claim} {}.", self.sureness(factor))
    }

    /// For a narrower gap, or one that has no winner.
    fn with_change(&self, ratio: Estimate) -> String {
        let Self {
            tool,
            reference,
            metric,
            verb,
            verdict,
            ..
        } = self;
        let change = ratio.as_change();
        let figure = format!("{} in {metric} {}", change.size, self.sureness(&change));

        match self.comparison.verdict {
            Verdict::Faster | Verdict::Slower => {
                format!("{tool} {verb} {verdict} than {reference}: {figure}.")
            }
            Verdict::Equivalent => {
                let margin = format_percent(self.comparison.terms.margin);
                format!("{tool} is within {margin} of {reference}: {figure}.")
            }
            Verdict::Inconclusive if self.comparison.is_equivalent_only_in_duets() => {
                format!(
                    "No verdict on {tool} against {reference}: {figure}, but a duet shows each one CPU, and their \
                     ordinary runs do not bear that out. Compare those with --metric cpu."
                )
            }
            Verdict::Inconclusive | Verdict::Withheld if self.is_primary => {
                let better = if *verb == "is" { "faster" } else { "better" };
                format!(
                    "Either of {tool} and {reference} may be the {better}: {tool} is at {figure}. Add rounds to find out."
                )
            }
            Verdict::Inconclusive | Verdict::Withheld => {
                format!("No verdict on {tool} against {reference}: {figure}.")
            }
        }
    }

    /// The interval and its confidence, in parentheses.
    fn sureness(&self, wording: &Wording) -> String {
        let confidence = format_percent(self.comparison.terms.confidence);
        let mut parts = Vec::from_iter(wording.range());
        parts.push(format!("with {confidence} confidence"));
        if let Some(count) = self.comparison.layouts {
            parts.push(format!("over {}", counted(count, "layout")));
        }
        format!("({})", parts.join(", "))
    }
}

/// The tally of a cell's named results, and the one that moved the most.
pub fn results_sentence(plan: &Plan, cell: &CellResult) -> Option<String> {
    let results = cell.harness.as_ref()?;
    if !cell.backs_claim() {
        return None;
    }
    let first = results.comparisons.first()?;

    let tool = plan.cell_label(first.cell);
    let reference = plan.cell_label(first.reference_cell);
    let (_, counts) = tally(&results.comparisons);
    let mut sentence = format!("{tool} against {reference}: {counts}.");

    if first.verdict.has_moved()
        && let Some(label) = first.label()
    {
        let (_, words) = verdict(plan, first, Detail::Interval);
        sentence += &format!(" The first is {label}: {words}.");
    }
    Some(sentence)
}
