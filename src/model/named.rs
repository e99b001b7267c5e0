//! The many figures of one run: the results that a harness prints, and the functions that a profile finds.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::metrics::MetricInfo;

/// For one comparison. Each metric of a result counts.
pub const MOST_RESULTS: usize = 10_000;
/// The metric of a result that is a time.
pub const RESULT_TIME: &str = "time";
/// The CPU time in a function's own code, without that of the functions which it calls.
pub const SELF_TIME: &str = "self_time";
/// These two stand among the functions.
pub const KERNEL: &str = "(the kernel)";
pub const NAMELESS_CODE: &str = "(code without symbols)";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct NamedResult {
    pub name: String,
    pub metric: MetricInfo,
}

impl NamedResult {
    /// Its name, with its metric unless that is time.
    pub fn label(&self) -> String {
        if self.metric.is_duration() && self.metric.name == RESULT_TIME {
            return self.name.clone();
        }
        format!("{} ({})", self.name, self.metric.name)
    }
}

/// A result's name without the package or the file that it gets beside a namesake.
pub fn bare_name(name: &str) -> &str {
    let start = name
        .find(".Benchmark")
        .map(|dot| dot + 1)
        .or(name.find(".py::").and(name.rfind("::")).map(|at| at + 2));
    &name[start.unwrap_or(0)..]
}

/// The seconds of one run in each function.
pub type FunctionTimes = IndexMap<String, f64>;

/// One run of a cell and one of its reference, under the profiler.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FunctionRound {
    pub own: FunctionTimes,
    pub theirs: FunctionTimes,
}
