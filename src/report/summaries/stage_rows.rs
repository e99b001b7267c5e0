//! Reads the CSV that a bundle has for each of its stages.

use anyhow::Result;

use crate::model::{Better, MetricInfo, Status};
use crate::report::sheet::{Key, Layout, Row, Sheet, Summaries, Summary};

pub const LAYOUT: Layout = &[
    "stage", "case", "tool", "target", "status", "metric", "unit", "median",
];

/// The statuses of the rows that have no figures, in the order in which a message lists them.
const NOT_PASSING: [Status; 7] = [
    Status::Skipped,
    Status::Cancelled,
    Status::Error,
    Status::Unsupported,
    Status::Pending,
    Status::Waiting,
    Status::Running,
];

/// What tells apart the rows of stages that have the same tool, case and target.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub stage: String,
    pub parameters: String,
}

pub fn read(sheet: &Sheet) -> Result<Summaries<Setting>> {
    sheet.read(&["rows", "median", "p95", "mean"], read_row)
}

fn read_row(row: &Row) -> Result<Summary<Setting>> {
    let key = Key {
        tool: row.needed("tool")?,
        case: row.needed("case")?,
        target: row.field("target").to_owned(),
        setting: Setting {
            stage: row.needed("stage")?,
            parameters: row.field("parameters").to_owned(),
        },
    };

    let not_passing = NOT_PASSING.map(|status| status.word());
    if !row.has_passed("status", &[Status::Completed.word()], &not_passing)? {
        return Ok((key, None));
    }

    let mut metric = MetricInfo::cost(row.field("metric"), row.field("unit"));
    metric.better = if row.field("better").eq_ignore_ascii_case("higher") {
        Better::Higher
    } else {
        Better::Lower
    };
    Ok((key, Some(row.figures("median", metric)?)))
}
