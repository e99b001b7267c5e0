//! The promises that a cut may break, and the record of one that it did.

use std::fmt;

#[derive(Clone, Copy, Debug)]
pub enum Promise {
    /// The resources, the state and what the `cleanup` removes are as they were found.
    HostIsBack,
    /// What somebody saved into a resource during the run is whole in `backup/displaced`.
    DisplacedWorkIsKept,
    ChangedHostRefusesNewRun,
    FinishedRoundsAreKept,
    /// No result file, export, `.gitignore` or list of recent bundles is empty or missing.
    FilesAreWhole,
    LatestIsFound,
    /// `restore` and `resume` exit with 0.
    RecoverySucceeds,
    EachRoundCountsOnce,
}

/// When a promise was checked.
#[derive(Clone, Copy, Debug)]
pub enum Occasion {
    Boot,
    Restore,
    Resume,
}

pub struct Breach {
    pub promise: Promise,
    pub occasion: Occasion,
    pub evidence: String,
}

impl fmt::Display for Breach {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "BROKEN {:?}, after {:?}",
            self.promise, self.occasion
        )?;
        self.evidence
            .lines()
            .try_for_each(|line| write!(formatter, "\n        {line}"))
    }
}
