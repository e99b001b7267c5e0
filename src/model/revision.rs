//! The Git revisions that tools are made from, and what a search among them records.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::ids::{GroupId, ToolId};
use super::metrics::MetricInfo;
use super::unrecognized::Unrecognized;

/// The `revision` that stands for the work tree, with its uncommitted and untracked files.
pub const WORK_TREE: &str = "WORKTREE";

pub fn short_hash(hash: &str) -> &str {
    hash.get(..7).unwrap_or(hash)
}

/// The commit that a tool is built from, with any edits of the work tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Revision {
    /// What the suite calls it, such as a branch or a tag.
    pub name: String,
    pub commit: String,
    pub subject: String,
    pub date: String,
    /// A digest of what the work tree has that is not committed.
    pub edits: Option<String>,
}

impl Revision {
    pub fn short(&self) -> &str {
        short_hash(&self.commit)
    }

    /// A short name that differs whenever the source does.
    pub fn version(&self) -> String {
        match &self.edits {
            Some(digest) => format!("{}+{}", self.short(), short_hash(digest)),
            None => self.short().to_owned(),
        }
    }
}

/// The two ends between which a search looks for a commit, and what it looks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlannedBisection {
    pub good: ToolId,
    pub bad: ToolId,
    /// How many commits the bad end has that the good one lacks.
    pub commits: usize,
    /// There is none until the ends are shown to differ.
    pub gap: Option<Gap>,
}

/// The figure that is worse at the bad end of a search, and so is searched for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gap {
    pub group: GroupId,
    pub metric: MetricInfo,
    /// The name of a harness's result, if the figure is not one of the whole run.
    pub result: Option<String>,
}

/// Where a commit stands between the two ends of a search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "is")]
pub enum Side {
    /// It is like the good end. Unless that is sure, it is only nearer to that end.
    Good { is_sure: bool },
    /// It is like the bad end. Unless that is sure, it is only nearer to that end.
    Bad { is_sure: bool },
    /// It cannot be built or measured.
    Untestable { reason: String },
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// A commit that has the opposite of another's change to some file.
#[derive(Clone, Debug, PartialEq)]
pub struct Reversal {
    pub commit: String,
    /// How much of that change it has the opposite of, up to 1.
    pub share: f64,
}

/// The commits that a search still suspects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Suspects {
    /// The last commit that is known to be good.
    pub after: String,
    /// The first commit that is known to be bad.
    pub up_to: String,
    pub count: usize,
    /// How many are ruled out on the older side.
    pub cleared: usize,
}

/// What a search has found when it ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "is")]
pub enum SearchEnd {
    /// This group has confirmed its commit.
    Culprit { group: GroupId },
    /// The bad end was not shown to be worse than the good one.
    NoGap,
    /// The suspects cannot be tested apart.
    Range,
    /// The last suspect was not shown to be worse than its parent.
    Unconfirmed { tool: ToolId },
    /// The gap came with the end of a stretch that may have skipped work: it is far better than the good end, or its
    /// revert takes back far more than it had gained.
    AfterDip,
    /// Each rise that was found is undone later.
    NoLastingStep,
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// How far a search has come. It stays empty in a run that has none.
#[derive(Clone, Debug, Default)]
pub struct SearchState {
    /// The commits that were tried, in their order.
    pub sides: IndexMap<ToolId, Side>,
    pub suspects: Option<Suspects>,
    pub end: Option<SearchEnd>,
}
