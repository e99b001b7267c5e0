//! The subcommands that take the flags of `time`, and the defaults in which they differ.

use crate::model::{Export, Settings};

/// A search is often for a gap that the usual margin would call none.
const SEARCH_MARGIN: f64 = 0.005;

/// A subcommand whose suite is made from its command line.
#[derive(Clone, Copy)]
pub enum Subcommand {
    Time,
    Diff,
    Log,
    Bisect,
}

impl Subcommand {
    /// The name that is typed, which is also that of its suite and of its one stage.
    pub fn name(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::Diff => "diff",
            Self::Log => "log",
            Self::Bisect => "bisect",
        }
    }

    /// What `--export-markdown` stands for.
    pub fn markdown(self) -> Export {
        match self {
            Self::Time => Export::Markdown,
            Self::Diff | Self::Log | Self::Bisect => Export::Comment,
        }
    }

    /// The settings of a new bundle, from the usual ones.
    pub fn with_own_defaults(self, usual: Settings) -> Settings {
        match self {
            Self::Time | Self::Diff | Self::Log => usual,
            Self::Bisect => Settings {
                until_decided: true,
                margin: SEARCH_MARGIN,
                ..usual
            },
        }
    }
}
