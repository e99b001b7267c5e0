//! The ways in which an event can contradict those before it, as one in a damaged journal may.

/// An event that does not fit the ones before it.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Inconsistent {
    #[error("it names a stage, group or cell that the plan does not have")]
    NotInPlan,
    #[error("it names a commit that the plan does not have")]
    UnknownCommit,
    #[error("it has a result that no earlier line names")]
    UnknownResult,
    #[error("a round is missing before it, or it repeats one")]
    RoundOutOfOrder,
    #[error("its plan does not hold together")]
    BrokenPlan,
}
