//! The kinds of doubt that the operator can accept, by the codes that `--allow` takes.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::text::Suggestion;

/// A kind of reason to doubt that a run measured what it was meant to. Its code is its name in
/// snake case.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumIter,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DoubtKind {
    /// A side used the real work tree's source, or something that was built from it.
    WorkTree,
    /// A side used a file of another side's copy.
    OtherCopy,
    /// A side used a file outside the copies that another side wrote.
    SharedFile,
    /// A side used no file of its own copy, or only files that were laid in from head.
    NoOwnFile,
    /// The sides have different inputs or benchmarks, or an input may be the change itself.
    InputDiffers,
    /// The sides share an installed package, of which they pin different versions.
    DependencyDiffers,
    /// The sides end with other exit codes, which nobody has listed.
    ExitCode,
    /// A process within the command has failed, and the command's exit code hides that.
    HiddenFailure,
    /// One side's output is under a tenth of the other's.
    OutputSize,
    /// A side hands work to a process that is then killed.
    LeftProcesses,
    /// A side's server was up before it was started.
    AnsweredEarly,
    /// A file that the commands name or use has changed since their rounds.
    StaleRounds,
    /// A side's figure depends on who ran before it.
    CarryOver,
    /// One side never opens the input that the command names, and the other does.
    UnreadInput,
    /// A kind that a later version added.
    #[doc(hidden)]
    #[serde(other)]
    Unknown,
}

/// A text that is the code of no kind of doubt.
#[derive(Debug, thiserror::Error)]
#[error("no kind of doubt has the code `{code}`. {advice}")]
pub struct UnknownDoubt {
    code: String,
    advice: Suggestion,
}

impl DoubtKind {
    /// Every kind that this version can cast.
    pub fn known() -> impl Iterator<Item = Self> {
        Self::iter().filter(|kind| *kind != Self::Unknown)
    }

    /// Whether it says that a side ran other code than its own. Any other kind fails a run only under a limit.
    pub fn fails_without_limit(self) -> bool {
        matches!(
            self,
            Self::WorkTree
                | Self::OtherCopy
                | Self::SharedFile
                | Self::NoOwnFile
                | Self::InputDiffers
                | Self::DependencyDiffers
                | Self::Unknown
        )
    }

    pub fn code(self) -> &'static str {
        self.into()
    }
}

impl FromStr for DoubtKind {
    type Err = UnknownDoubt;

    /// Takes a code in any letter case, and with dashes as a flag would have them.
    fn from_str(text: &str) -> Result<Self, UnknownDoubt> {
        let code = text.trim().to_ascii_lowercase().replace('-', "_");
        let found = Self::known().find(|kind| kind.code() == code);
        found.ok_or_else(|| UnknownDoubt {
            code: text.to_owned(),
            advice: Suggestion::of(&code, Self::known().map(Self::code)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_read_as_it_is_stored_and_a_wrong_one_gets_the_nearest() {
        for kind in DoubtKind::known() {
            assert_eq!(serde_json::json!(kind), kind.code());
            assert_eq!(kind.code().parse::<DoubtKind>().unwrap(), kind);
        }
        let error = "worktree".parse::<DoubtKind>().unwrap_err();
        assert!(error.to_string().contains("Did you mean `work_tree`?"));
        assert!("unknown".parse::<DoubtKind>().is_err());
    }

    #[test]
    fn a_kind_of_a_later_version_can_be_loaded() {
        let kind: DoubtKind = serde_json::from_str(r#""from_the_future""#).unwrap();
        assert_eq!(kind, DoubtKind::Unknown);
    }
}
