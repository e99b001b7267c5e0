//! The settings that a suite's own keys give a new run, before any flag.

use crate::model::{ChangeTerms, Limits, MOST_ROUNDS, Settings};
use crate::suite::Gate;

/// The settings with all that the suite says of its verdicts, but for its limits.
pub fn with_terms(usual: Settings, gate: &Gate) -> Settings {
    // A time that is given alone takes the place of the usual number of rounds.
    let lifted = gate.max_time.map(|_| MOST_ROUNDS);
    Settings {
        max_time: gate.max_time.map(|time| time.as_secs_f64()),
        max_rounds: gate.max_rounds.or(lifted).unwrap_or(usual.max_rounds),
        has_stated_max_rounds: gate.max_rounds.is_some(),
        margin: gate.margin.unwrap_or(usual.margin),
        confidence: gate.confidence.unwrap_or(usual.confidence),
        undecided: gate.undecided.unwrap_or(usual.undecided),
        until_decided: gate.until_decided || usual.until_decided,
        ..usual
    }
}

/// The settings with the suite's limits. `file` is what a message calls that.
pub fn with_limits(
    settings: Settings,
    gate: &Gate,
    file: &str,
    change: Option<ChangeTerms>,
) -> Settings {
    let limits = Limits {
        file: file.to_owned(),
        own: gate.limits.clone(),
        by_flag: None,
        change,
    };
    let has_rules = limits.own.cases.iter().any(|case| !case.rules.is_empty());
    let has_a_say = has_rules || limits.own.general.is_some() || limits.change.is_some();
    Settings {
        max_slowdown: limits.general(),
        limits: has_a_say.then(|| Box::new(limits)),
        ..settings
    }
}
