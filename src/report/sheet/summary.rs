//! What is kept of the rows of a summary CSV.

use indexmap::IndexMap;

use crate::model::MetricInfo;

/// What tells a row of a summary from the others. Each layout has its own kind of `setting`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key<Setting> {
    pub tool: String,
    pub case: String,
    pub target: String,
    pub setting: Setting,
}

/// What a row of a summary has measured.
#[derive(Clone, Debug, PartialEq)]
pub struct Figures {
    pub metric: MetricInfo,
    pub median: f64,
    /// How many rows the command put out.
    pub rows: Option<f64>,
}

/// One row of a summary. A row that did not pass has no figures.
pub type Summary<Setting> = (Key<Setting>, Option<Figures>);

/// The rows of one or more summaries, in the order in which they were first seen.
pub type Summaries<Setting> = IndexMap<Key<Setting>, Option<Figures>>;
