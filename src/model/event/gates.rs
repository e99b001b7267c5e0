//! Where the operator is asked, what can be answered, and what becomes of a stage.

use serde::{Deserialize, Serialize};

use crate::model::ids::StageId;
use crate::model::unrecognized::Unrecognized;

/// A place at which the run waits for the operator's decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    /// The matrix, before anything has changed.
    Plan,
    /// The question whether downloaded tools are to stay after teardown.
    KeepTools,
    /// The card of a stage, before its setup.
    Stage(StageId),
    /// The matrix again, once a stage's setup has shown how large the targets are.
    Settled(StageId),
    /// The card before the draft and the charts are made.
    Assembly,
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// The answer that a gate gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Decision {
    Proceed,
    /// Proceed, and pass the later gates without asking.
    #[strum(serialize = "proceed with all")]
    ProceedWithAll,
    Skip,
    /// Go to the gate before this one.
    Back,
    Abort,
    #[strum(serialize = "an answer of a newer benchgate")]
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// Who has answered a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decider {
    Operator,
    /// The engine did, because of `--auto` or an earlier "proceed with all".
    Auto,
    /// A signal came, or the terminal was gone.
    Nobody,
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// How a stage that had started came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StageEnd {
    Finished,
    Skipped,
    /// The operator stopped it, to go back to its gate.
    Stopped,
    Aborted,
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// Why a stage is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipCause {
    /// The operator skipped it, at its gate or while it ran.
    Operator,
    /// A flag on the command line left it out.
    Flag,
    /// A stage that it needs did not run.
    Needs,
    #[serde(untagged)]
    Unknown(Unrecognized),
}
