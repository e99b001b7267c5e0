//! Reads their summary CSVs.

use anyhow::{Result, bail};

use crate::model::{MetricInfo, SECONDS, WALL, clip};
use crate::report::sheet::{Figures, Key, Layout, Row, Sheet, Summaries, Summary};

pub const PASS: &str = "PASS";
pub const OK: &str = "ok";
pub const LAYOUT: Layout = &[
    "tool", "phase", "sink", "drive", "pattern", "p50_ms", "verdict",
];
/// What it takes for a row to be charted.
pub const CHARTABLE: &str =
    "a passing HOT row of UFFS that is a full_scan or has a rival on its drive and pattern";

/// Everything in a key is in lower case, but for the drive.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub phase: String,
    pub sink: String,
}

/// `C,D` for `c+d`, `C:, D:` and the like.
pub fn drive_id(text: &str) -> String {
    let drives = text
        .split(['+', ',', ';'])
        .map(|drive| drive.trim().trim_end_matches([':', '\\']));
    drives.collect::<Vec<_>>().join(",").to_uppercase()
}

fn is_drive(field: &str) -> bool {
    matches!(field.trim_end_matches([':', '\\']).as_bytes(), [letter] if letter.is_ascii_alphabetic())
}

pub fn read(mut sheet: Sheet) -> Result<Summaries<Setting>> {
    // Published files leave the commas of `C,D,F` unquoted.
    sheet.rejoin("drive", is_drive);
    sheet.read(&["p50_ms", "p95_ms", "stddev_ms", "rows"], read_row)
}

fn read_row(row: &Row) -> Result<Summary<Setting>> {
    let key = Key {
        tool: row.needed("tool")?.to_lowercase(),
        case: row.needed("pattern")?.to_lowercase(),
        target: drive_id(&row.needed("drive")?),
        setting: Setting {
            phase: row.needed("phase")?.to_lowercase(),
            sink: row.field("sink").to_lowercase(),
        },
    };
    if !["cold", "warm", "hot"].contains(&key.setting.phase.as_str()) {
        bail!(
            "`{}` is not a phase. Write COLD, WARM or HOT.",
            clip(&key.setting.phase, 40)
        );
    }
    if !row.has_passed("verdict", &[PASS, OK], &["DNF", "WRONG", "ERROR"])? {
        return Ok((key, None));
    }
    let figures = row.figures("p50_ms", MetricInfo::cost(WALL, SECONDS))?;
    if figures.median < 0.0 {
        bail!("p50_ms is negative, which no time is. Mend or remove the row.");
    }
    Ok((
        key,
        Some(Figures {
            median: figures.median / 1e3,
            ..figures
        }),
    ))
}
