//! Reads the summary CSVs of the UFFS benchmarks.

use anyhow::{Result, bail};

use crate::model::{MetricInfo, SECONDS, WALL, clip};
use crate::report::sheet::{Figures, Key, Layout, Row, Sheet, Summaries, Summary};

/// The words of the column `verdict`. The summary has `PASS` where the full layout has `ok`.
pub const PASS: &str = "PASS";
pub const OK: &str = "ok";
pub const DID_NOT_FINISH: &str = "DNF";
pub const WRONG: &str = "WRONG";
pub const ERROR: &str = "ERROR";

/// The columns by which such a file is known.
pub const LAYOUT: Layout = &[
    "tool", "phase", "sink", "drive", "pattern", "p50_ms", "verdict",
];
/// What it takes for a row to be charted.
pub const CHARTABLE: &str =
    "a passing HOT row of UFFS that is a full_scan or has a rival on its drive and pattern";

/// How a row was measured: how warm the index was, and where the output went. Both are in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub phase: String,
    pub sink: String,
}

/// `C,D` for `c+d`, `C:, D:` and the like.
pub fn drive_id(text: &str) -> String {
    let drives: Vec<&str> = text
        .split(['+', ',', ';'])
        .map(|drive| drive.trim().trim_end_matches([':', '\\']))
        .collect();
    drives.join(",").to_uppercase()
}

fn is_drive(field: &str) -> bool {
    let name = field.trim_end_matches([':', '\\']);
    matches!(name.as_bytes(), [letter] if letter.is_ascii_alphabetic())
}

pub fn read(mut sheet: Sheet) -> Result<Summaries<Setting>> {
    // Published files leave the commas of `C,D,F` unquoted.
    sheet.rejoin("drive", is_drive);
    sheet.read(&["p50_ms", "p95_ms", "stddev_ms", "rows"], read_row)
}

fn read_row(row: &Row) -> Result<Summary<Setting>> {
    let key = key_of(row)?;
    if !row.has_passed("verdict", &[PASS, OK], &[DID_NOT_FINISH, WRONG, ERROR])? {
        return Ok((key, None));
    }

    let in_milliseconds = row.figures("p50_ms", MetricInfo::cost(WALL, SECONDS))?;
    if in_milliseconds.median < 0.0 {
        bail!("p50_ms is negative, which no time is. Mend or remove the row.");
    }
    let in_seconds = Figures {
        median: in_milliseconds.median / 1e3,
        ..in_milliseconds
    };
    Ok((key, Some(in_seconds)))
}

/// Everything in a key is in lower case, but for the drive.
fn key_of(row: &Row) -> Result<Key<Setting>> {
    let tool = row.needed("tool")?.to_lowercase();
    let case = row.needed("pattern")?.to_lowercase();
    let target = drive_id(&row.needed("drive")?);
    let phase = row.needed("phase")?.to_lowercase();
    let sink = row.field("sink").to_lowercase();
    if !["cold", "warm", "hot"].contains(&phase.as_str()) {
        bail!(
            "`{}` is not a phase. Write COLD, WARM or HOT.",
            clip(&phase, 40)
        );
    }

    let setting = Setting { phase, sink };
    Ok(Key {
        tool,
        case,
        target,
        setting,
    })
}
