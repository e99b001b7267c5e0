//! How many rounds are run, and how they are judged.

use serde::{Deserialize, Serialize};

/// The test that gives the intervals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    SignSequence,
    #[serde(untagged)]
    Unknown(serde_json::Value),
}

/// What ends the rounds once the wanted ones are run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoppingRule {
    /// With `until_decided`, a verdict for every comparison, or `max_rounds`.
    Verdict,
    /// The same without a limit. With one, an outcome against its limit, or `max_rounds`, or `max_time`.
    Limit,
    #[serde(untagged)]
    Unknown(serde_json::Value),
}

/// The exit code of a run whose limit is undecided.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum IfUndecided {
    /// 0
    Pass,
    /// 1
    Fail,
    /// 1 if the ratio itself is past the limit, else 0
    #[default]
    #[serde(other)]
    Estimate,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default = "Settings::of_release_1")]
pub struct Settings {
    pub rounds: Option<u32>,
    /// The fewest rounds with which `--max-slowdown` can fail.
    pub fewest_rounds: u32,
    pub until_decided: bool,
    pub max_rounds: u32,
    pub confidence: f64,
    pub margin: f64,
    pub max_slowdown: Option<f64>,
    pub seed: u64,
    pub drop_os_cache: bool,
    pub auto: bool,
    pub test: Test,
    pub stopping_rule: StoppingRule,
    pub undecided: IfUndecided,
    /// In seconds, for the rounds of each group.
    pub max_time: Option<f64>,
}

impl Settings {
    /// What a journal means by a key that it lacks. These never change.
    fn of_release_1() -> Self {
        Self {
            rounds: None,
            fewest_rounds: 0,
            until_decided: false,
            max_rounds: 200,
            confidence: 0.95,
            margin: 0.02,
            max_slowdown: None,
            seed: 0,
            drop_os_cache: false,
            auto: false,
            test: Test::SignSequence,
            stopping_rule: StoppingRule::Verdict,
            undecided: IfUndecided::Pass,
            max_time: None,
        }
    }

    /// Such a run keeps the warnings and the failures that it had then.
    pub fn has_rules_of_release_1(&self) -> bool {
        self.stopping_rule == StoppingRule::Verdict
    }

    /// Whether rounds are added until the limit is decided.
    pub fn runs_to_the_limit(&self) -> bool {
        self.max_slowdown.is_some()
            && !self.has_rules_of_release_1()
            && (self.until_decided || self.rounds.is_none())
    }

    /// Whether more rounds may follow the wanted ones.
    pub fn is_open_ended(&self) -> bool {
        self.until_decided || self.runs_to_the_limit()
    }

    /// Whether rounds that took so long have used up `--max-time`.
    pub fn is_past_max_time(&self, milliseconds: u64) -> bool {
        self.max_time
            .is_some_and(|seconds| milliseconds as f64 >= seconds * 1e3)
    }
}

/// Those of a new run.
impl Default for Settings {
    fn default() -> Self {
        Self {
            stopping_rule: StoppingRule::Limit,
            undecided: IfUndecided::Estimate,
            ..Self::of_release_1()
        }
    }
}
