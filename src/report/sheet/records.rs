//! The records of a CSV with the lines that they are on, and what a spreadsheet puts between them.

use csv::{ReaderBuilder, StringRecord};

/// One record of a CSV, whose fields have no spaces around them.
pub struct Record {
    /// The line of the file on which it starts, counted from 1.
    pub line: u64,
    pub fields: Vec<String>,
}

/// The records of the text, each with any number of fields.
pub fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Record> {
    let reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());

    // Text in memory, of any number of fields, gives the reader nothing to fail on.
    reader.into_records().flatten().map(move |record| Record {
        line: line_of(&record, text),
        fields: record.iter().map(|field| field.trim().to_owned()).collect(),
    })
}

/// The reader gives the position at which it began to look for the record, which is before any blank lines.
fn line_of(record: &StringRecord, text: &str) -> u64 {
    let Some(position) = record.position() else {
        return 1;
    };
    let from_position = text.bytes().skip(position.byte() as usize);
    let line_ends = from_position.take_while(|byte| b"\r\n".contains(byte));
    let skipped_lines = line_ends.filter(|byte| *byte == b'\n').count();
    position.line() + skipped_lines as u64
}

impl Record {
    /// Its fields, without the empty ones that a spreadsheet adds at the end.
    pub fn filled_fields(&self) -> &[String] {
        match self.fields.iter().rposition(|field| !field.is_empty()) {
            Some(last) => &self.fields[..=last],
            None => &[],
        }
    }

    /// Its fields as the titles of a header, so that `P50 ms` reads as `p50_ms`.
    pub fn as_titles(&self) -> Vec<String> {
        self.filled_fields()
            .iter()
            .map(|field| field.to_lowercase().replace([' ', '-'], "_"))
            .collect()
    }

    /// Whether it is a blank row, a note in a single cell, or the header again where files were joined.
    pub fn is_decoration(&self, header: &[String], needed_columns: usize) -> bool {
        let mut filled = self.fields.iter().filter(|field| !field.is_empty());
        let Some(first) = filled.next() else {
            return true;
        };
        if filled.next().is_some() {
            return self.as_titles() == header;
        }

        // A whole row that has landed in one cell is no note, and is kept so that it is refused.
        let parts = first.split([',', ';', '\t']).count();
        parts < needed_columns
    }
}
