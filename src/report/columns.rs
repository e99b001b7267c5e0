//! Rows of text in aligned columns.

use crate::model::{pad, pad_left, width};

/// The first column is aligned to the left and the others to the right. One that is empty is left out.
pub fn lay_out(rows: &[Vec<String>]) -> Vec<String> {
    let is_used = |column: usize| rows[1..].iter().any(|row| !row[column].is_empty());
    let column_width = |column: usize| {
        rows.iter()
            .map(|row| width(&row[column]))
            .max()
            .filter(|_| is_used(column))
    };
    let widths: Vec<Option<usize>> = (0..rows[0].len()).map(column_width).collect();
    let line = |row: &Vec<String>| {
        let fields = row
            .iter()
            .zip(&widths)
            .enumerate()
            .filter_map(|(column, (text, width))| {
                width.map(|width| {
                    if column == 0 {
                        pad(text, width)
                    } else {
                        pad_left(text, width)
                    }
                })
            });
        Vec::from_iter(fields).join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
