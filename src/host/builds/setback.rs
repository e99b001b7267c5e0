//! Why a build is made from nothing, or is not kept.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::model::{StoredPath, at_most, text_of};

const MOST_NAMED: usize = 4;

/// The first few of the paths that have changed.
pub fn in_brief(paths: &BTreeSet<StoredPath>) -> String {
    let names = paths.iter().map(|path| text_of(&**path));
    at_most(MOST_NAMED, names, |more| format!("and {more} more")).join(", ")
}

/// What stands in the way of updating a build. Each reads as a clause after "as".
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Setback {
    #[error("no earlier build is kept")]
    NoEarlierBuild,
    #[error("the command or its environment has changed")]
    OtherRecipe,
    #[error("every product was made from something that has changed: {}", in_brief(.0))]
    AllStale(BTreeSet<StoredPath>),
    #[error("{} was made by the earlier build, and is now a source", .0.display())]
    BecameSource(PathBuf),
    #[error("the update failed")]
    UpdateFailed,
    #[error("the update did not make {} again", .0.display())]
    NotRemade(PathBuf),
    #[error("the update did not run a command again whose input has changed")]
    NotRerun,
    #[error("the update skipped a step that reads {}, which has changed", .0.display())]
    NotReread(PathBuf),
    #[error("each update left something stale")]
    NeverSettled,
    #[error("the build changes its source {}", .0.display())]
    ChangesSource(PathBuf),
    #[error("{} was written by a process that was not traced", .0.display())]
    UnseenWriter(PathBuf),
    #[error("{} holds the path of its side's TMPDIR", .0.display())]
    HoldsTemporaryPath(PathBuf),
    #[error("the build may hand work to a server on this machine")]
    UsesServer,
    #[error("the build cannot be traced")]
    Untraceable,
    #[error("the earlier build cannot be used: {0}")]
    Unusable(String),
}
