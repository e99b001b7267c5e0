//! The exit codes.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    CellFailed = 1,
    Refused = 2,
    HostChanged = 3,
    TooSlow = 4,
    OwnFailure = 5,
    Aborted = 130,
}
