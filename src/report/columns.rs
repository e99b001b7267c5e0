//! Rows of text in aligned columns.

use crate::model::{pad, pad_left, width};

/// A line for each row, the first of which has the titles.
///
/// The first column is aligned to the left and the others to the right. One that has only its title is left out.
pub fn lay_out(rows: &[Vec<String>]) -> Vec<String> {
    let widths: Vec<Option<usize>> = (0..rows[0].len())
        .map(|column| width_of(rows, column))
        .collect();
    rows.iter().map(|row| line_of(row, &widths)).collect()
}

/// A column that is left out has no width.
fn width_of(rows: &[Vec<String>], column: usize) -> Option<usize> {
    if rows[1..].iter().all(|row| row[column].is_empty()) {
        return None;
    }
    rows.iter().map(|row| width(&row[column])).max()
}

fn line_of(row: &[String], widths: &[Option<usize>]) -> String {
    let mut fields = Vec::new();
    for (column, (text, width)) in row.iter().zip(widths).enumerate() {
        let Some(width) = *width else {
            continue;
        };
        if column == 0 {
            fields.push(pad(text, width));
        } else {
            fields.push(pad_left(text, width));
        }
    }
    fields.join("  ").trim_end().to_owned()
}
