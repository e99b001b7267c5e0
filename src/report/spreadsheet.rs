//! Writing CSV that a spreadsheet reads as data, never as formulas.

use anyhow::Result;

use crate::analysis::Comparison;
use crate::disk::Batch;
use crate::model::printable;

const FORMULA_SIGNS: [char; 4] = ['=', '+', '-', '@'];

/// A field of text. What would start a formula gets an apostrophe before it.
pub fn text(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(FORMULA_SIGNS) {
        format!("'{text}")
    } else {
        text
    }
}

/// The text that [`text`] was given.
pub fn unguarded(field: &str) -> &str {
    field
        .strip_prefix('\'')
        .filter(|rest| rest.trim_start().starts_with(FORMULA_SIGNS))
        .unwrap_or(field)
}

pub fn comparison_header(metric: &str) -> [String; 4] {
    ["ratio", "low", "high", "verdict"].map(|field| text(&format!("{metric}_{field}")))
}

pub fn comparison_fields(comparison: Option<&Comparison>) -> [String; 4] {
    let fields = |it: &Comparison| {
        [
            number(it.ratio.map(|ratio| ratio.value)),
            number(it.interval().map(|(low, _)| low)),
            number(it.interval().map(|(_, high)| high)),
            it.verdict.to_string(),
        ]
    };
    comparison.map(fields).unwrap_or_default()
}

/// A field with a number. What was not measured is empty.
pub fn number(value: Option<f64>) -> String {
    value
        .filter(|value| value.is_finite())
        .map(|value| value.to_string())
        .unwrap_or_default()
}

pub fn write(
    batch: &mut Batch,
    name: &str,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> Result<()> {
    batch.write(name, |file| write_to(file, rows))
}

pub fn write_to(
    out: &mut dyn std::io::Write,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> std::io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    rows.into_iter()
        .try_for_each(|row| writer.write_record(row))?;
    writer.flush()
}

pub fn header(titles: &str) -> Vec<String> {
    titles.split(',').map(str::to_owned).collect()
}
