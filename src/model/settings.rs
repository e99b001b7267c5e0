//! How many rounds are run, and how they are judged.

use serde::{Deserialize, Serialize};

use super::limits::Limits;

/// The statistical test that gives a run's intervals. The journal names it, so a bundle keeps its verdicts.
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
    /// With `until_decided`, they end at a verdict for every comparison, or at `max_rounds`. Release 1 had this rule.
    Verdict,
    /// With a limit, they end at an outcome against it, at `max_rounds` or at `max_time`. Without one, they end as in release 1.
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
    // The comments on these variants are the help of `--undecided`.
    /// 0
    Pass,
    /// 1
    Fail,
    /// 1 if the ratio itself is past the limit, else 0
    #[default]
    #[serde(other)]
    Estimate,
}

/// What the operator has set for a run: how many rounds it has, and on what terms they are judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default = "Settings::of_release_1")]
pub struct Settings {
    /// The rounds of every group, in place of those that the suite asks for.
    pub rounds: Option<u32>,
    /// The fewest rounds with which the limit can fail.
    pub fewest_rounds: u32,
    /// Rounds are added for as long as a verdict is open.
    pub until_decided: bool,
    /// No round is added past this many.
    pub max_rounds: u32,
    pub confidence: f64,
    /// The share by which two cells may differ and still be equivalent.
    pub margin: f64,
    /// The limit: the share by which a cell may be slower before the run fails.
    pub max_slowdown: Option<f64>,
    /// The seed from which the order within each round is drawn.
    pub seed: u64,
    pub drop_os_cache: bool,
    /// Every gate is passed without asking.
    pub auto: bool,
    pub test: Test,
    pub stopping_rule: StoppingRule,
    pub undecided: IfUndecided,
    /// The seconds that the rounds of each group may take.
    pub max_time: Option<f64>,
    /// The run is held to the doubts and to the limit's rules on waiting and slow runs. One from before those keeps its verdicts.
    pub must_earn_pass: bool,
    /// What the suite's file says of the limit of each case and result. `max_slowdown` then only stands for them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<Box<Limits>>,
    /// The cases are the work tree's, so an older revision may be unable to run one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_add_cases: bool,
    /// `max_rounds` is the user's own figure, so that not even a search across layouts goes past it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_stated_max_rounds: bool,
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
            must_earn_pass: false,
            limits: None,
            may_add_cases: false,
            has_stated_max_rounds: false,
        }
    }

    /// Whether release 1 started the run. Such a run keeps the warnings and the failures that it had then.
    pub fn has_rules_of_release_1(&self) -> bool {
        self.stopping_rule == StoppingRule::Verdict
    }

    /// Whether rounds are added until the limit is decided.
    pub fn runs_to_the_limit(&self) -> bool {
        if self.max_slowdown.is_none() || self.has_rules_of_release_1() {
            return false;
        }
        self.until_decided || self.rounds.is_none()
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

/// The settings of a new run.
impl Default for Settings {
    fn default() -> Self {
        Self {
            stopping_rule: StoppingRule::Limit,
            undecided: IfUndecided::Estimate,
            must_earn_pass: true,
            ..Self::of_release_1()
        }
    }
}
