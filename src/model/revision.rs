//! The Git revisions that tools are made from, and what a search among them records.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::ids::{GroupId, ToolId};
use super::metrics::MetricInfo;
use super::unrecognized::Unrecognized;

/// As a `revision`, the work tree with its uncommitted and untracked files.
pub const WORK_TREE: &str = "WORKTREE";

pub fn short_hash(hash: &str) -> &str {
    hash.get(..7).unwrap_or(hash)
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Revision {
    /// As the suite has it.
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

    /// It differs whenever the source does.
    pub fn version(&self) -> String {
        let edits = self
            .edits
            .as_deref()
            .map(|digest| format!("+{}", short_hash(digest)));
        format!("{}{}", self.short(), edits.unwrap_or_default())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlannedBisection {
    pub good: ToolId,
    pub bad: ToolId,
    /// Those that the bad end has, and the good one lacks.
    pub commits: usize,
    /// There is none until the ends are shown to differ.
    pub gap: Option<Gap>,
}

/// What is worse at the bad end, and so is searched for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gap {
    pub group: GroupId,
    pub metric: MetricInfo,
    pub result: Option<String>,
}

/// Where a commit stands between the two ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "is")]
pub enum Side {
    /// Unless it is sure, it is only nearer to that end.
    Good {
        is_sure: bool,
    },
    Bad {
        is_sure: bool,
    },
    Untestable {
        reason: String,
    },
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// The commits that are still suspected.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Suspects {
    /// The last good commit and the first bad one.
    pub after: String,
    pub up_to: String,
    pub count: usize,
    /// How many are ruled out on the older side.
    pub cleared: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "is")]
pub enum SearchEnd {
    /// This group has confirmed its commit.
    Culprit {
        group: GroupId,
    },
    NoGap,
    /// The suspects cannot be tested apart.
    Range,
    /// The last suspect was not shown to be worse than its parent.
    Unconfirmed {
        tool: ToolId,
    },
    #[serde(untagged)]
    Unknown(Unrecognized),
}

#[derive(Clone, Debug, Default)]
pub struct SearchState {
    /// The commits that were tried, in their order.
    pub sides: IndexMap<ToolId, Side>,
    pub suspects: Option<Suspects>,
    pub end: Option<SearchEnd>,
}
