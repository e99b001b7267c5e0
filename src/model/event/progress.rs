//! How far the saving or the restoring of a resource is, for the views.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How far the work on a resource's files is, within its current step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub step: FileStep,
    pub percent: u8,
}

/// One step in saving a resource's files, or in putting them back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum FileStep {
    #[default]
    Listing,
    Reading,
    Copying,
    /// What is about to be overwritten is being kept.
    #[strum(serialize = "keeping changes")]
    Keeping,
    Writing,
    Syncing,
}

impl fmt::Display for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.step {
            // The system does not tell how far a sync is.
            FileStep::Syncing => write!(formatter, "{}", self.step),
            step => write!(formatter, "{step} {}%", self.percent),
        }
    }
}
