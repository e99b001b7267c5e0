//! An untimed command of a suite.

use std::time::Duration;

use crate::model::command::CommandTemplate;

/// A command that is not timed, such as a setup, a hook or a build.
#[derive(Clone, Debug)]
pub struct Step {
    pub command: CommandTemplate,
    pub timeout: Option<Duration>,
    /// The tools for which it runs. Empty is all of them.
    pub tools: Vec<String>,
}

impl Step {
    pub fn is_for(&self, tool: &str) -> bool {
        self.tools.is_empty() || self.tools.iter().any(|id| id == tool)
    }

    pub fn time_limit(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(3600))
    }
}
