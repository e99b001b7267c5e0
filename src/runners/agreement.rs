//! Counts and compares the outputs of two tools, in bounded memory.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::interrupter::Interrupter;
use crate::model::{Agree, Tolerance, clip, counted, sha256_of_stream};

const BUCKETS: usize = 1 << 12;
/// The most rows that one pass holds in memory.
const ROWS_PER_PASS: u64 = 100_000;
const SHOWN_ROWS: usize = 3;
/// A row of any length is read in pieces of this size.
const PIECE_BYTES: usize = 64 << 10;
/// How much of the start of a row is kept, to be shown.
const KEPT_BYTES: usize = 160;

/// A summary of the rows whose hashes fall together, which no order of the rows changes.
#[derive(Clone, Copy, Default, PartialEq)]
struct Bucket {
    rows: u64,
    sum_of_hashes: u64,
}

fn bucket_of(hash: u64) -> usize {
    hash as usize % BUCKETS
}

/// Reads rows of any length in bounded memory.
struct RowReader<R> {
    reader: R,
    piece: Vec<u8>,
    /// The first bytes of the latest row.
    start: Vec<u8>,
}

impl<R: BufRead> RowReader<R> {
    /// Reads the next piece of a row, and says whether there was any.
    fn read_piece(&mut self) -> io::Result<bool> {
        self.piece.clear();
        let mut limited = self.reader.by_ref().take(PIECE_BYTES as u64);
        let length = limited.read_until(b'\n', &mut self.piece)?;
        Ok(length > 0)
    }

    /// Reads the next row, and gives its hash.
    fn next_row(&mut self) -> io::Result<Option<u64>> {
        if !self.read_piece()? {
            return Ok(None);
        }
        let text = without_line_ending(&self.piece);
        self.start.clear();
        self.start.extend(text.iter().take(KEPT_BYTES));

        let mut hasher = DefaultHasher::new();
        hasher.write(text);
        while !self.piece.ends_with(b"\n") && self.read_piece()? {
            hasher.write(without_line_ending(&self.piece));
        }
        Ok(Some(hasher.finish()))
    }
}

fn without_line_ending(piece: &[u8]) -> &[u8] {
    piece
        .strip_suffix(b"\r\n")
        .or(piece.strip_suffix(b"\n"))
        .unwrap_or(piece)
}

/// A tool's output in a file, with a summary of its rows.
pub struct Listing {
    path: PathBuf,
    header_lines: u32,
    interrupter: Interrupter,
    pub rows: u64,
    buckets: Vec<Bucket>,
}

impl Listing {
    /// Reads the file once, to count and sum up the rows after its header.
    pub fn read(path: PathBuf, header_lines: u32, interrupter: Interrupter) -> io::Result<Self> {
        let mut listing = Self {
            path,
            header_lines,
            interrupter,
            rows: 0,
            buckets: Vec::new(),
        };
        let mut buckets = vec![Bucket::default(); BUCKETS];
        listing.for_each_row(|hash, _| {
            let bucket = &mut buckets[bucket_of(hash)];
            bucket.rows += 1;
            bucket.sum_of_hashes = bucket.sum_of_hashes.wrapping_add(hash);
        })?;
        listing.rows = buckets.iter().map(|bucket| bucket.rows).sum();
        listing.buckets = buckets;
        Ok(listing)
    }

    /// Gives `visit` each row's hash and its first bytes.
    fn for_each_row(&self, mut visit: impl FnMut(u64, &[u8])) -> io::Result<()> {
        let file = self.interrupter.open(&self.path)?;
        let decoded = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(file);
        let mut rows = RowReader {
            reader: BufReader::with_capacity(PIECE_BYTES, decoded),
            piece: Vec::new(),
            start: Vec::new(),
        };
        let mut header_left = self.header_lines;
        while let Some(hash) = rows.next_row()? {
            if header_left > 0 {
                header_left -= 1;
            } else {
                visit(hash, &rows.start);
            }
        }
        Ok(())
    }

    fn digest(&self) -> io::Result<String> {
        sha256_of_stream(self.interrupter.open(&self.path)?)
    }
}

/// For the hash of each row, how many more times a listing has that row than its reference.
#[derive(Default)]
struct Surplus(HashMap<u64, i64>);

/// The sign with which the rows of the listing under test count in a [`Surplus`].
const OWN: i64 = 1;
/// The sign with which the rows of the reference count in a [`Surplus`].
const REFERENCE: i64 = -1;

impl Surplus {
    /// Counts a side's rows in the chosen buckets.
    fn count(&mut self, side: &Listing, sign: i64, is_chosen: &[bool]) -> io::Result<()> {
        side.for_each_row(|hash, _| {
            if is_chosen[bucket_of(hash)] {
                *self.0.entry(hash).or_default() += sign;
            }
        })
    }

    fn unmatched_rows(&self) -> u64 {
        self.0.values().map(|count| count.unsigned_abs()).sum()
    }

    /// Fills `shown` up with rows of which this side has more than the other.
    fn take_examples(
        &mut self,
        side: &Listing,
        sign: i64,
        shown: &mut Vec<String>,
    ) -> io::Result<()> {
        side.for_each_row(|hash, text| {
            if shown.len() < SHOWN_ROWS
                && let Some(count) = self.0.get(&hash)
                && count.signum() == sign
            {
                self.0.remove(&hash);
                shown.push(clip(&String::from_utf8_lossy(text), 120));
            }
        })
    }
}

/// Rows that only one side has, as far as they were looked for.
#[derive(Default)]
struct Difference {
    count: u64,
    only_own: Vec<String>,
    only_reference: Vec<String>,
}

/// Looks into the buckets that differ, some at a time, until more than `enough` rows are found.
fn differing_rows(own: &Listing, reference: &Listing, enough: u64) -> io::Result<Difference> {
    let mut unequal = (0..BUCKETS)
        .filter(|bucket| own.buckets[*bucket] != reference.buckets[*bucket])
        .peekable();
    let mut difference = Difference::default();
    while unequal.peek().is_some() && difference.count <= enough {
        let mut is_chosen = vec![false; BUCKETS];
        let mut rows = 0;
        while rows < ROWS_PER_PASS
            && let Some(bucket) = unequal.next()
        {
            is_chosen[bucket] = true;
            rows += own.buckets[bucket].rows + reference.buckets[bucket].rows;
        }

        let mut surplus = Surplus::default();
        surplus.count(own, OWN, &is_chosen)?;
        surplus.count(reference, REFERENCE, &is_chosen)?;
        difference.count += surplus.unmatched_rows();
        surplus.take_examples(own, OWN, &mut difference.only_own)?;
        surplus.take_examples(reference, REFERENCE, &mut difference.only_reference)?;
    }
    Ok(difference)
}

/// What the comparison of two outputs found.
pub struct Agreement {
    pub agrees: bool,
    /// The counts of rows and, where the outputs differ, a few rows from each side.
    pub detail: String,
}

/// Compares a listing with its reference, which comes second. Each comes with the name of its tool.
pub fn compare(
    sides: [(&str, &Listing); 2],
    agree: Agree,
    tolerance: Option<Tolerance>,
) -> io::Result<Agreement> {
    let [(name, own), (reference_name, reference)] = sides;
    let allowed = match tolerance {
        Some(Tolerance::Rows(rows)) => rows,
        Some(Tolerance::Share(share)) => (reference.rows as f64 * share) as u64,
        None => 0,
    };
    let agrees = match agree {
        Agree::None => true,
        Agree::Count => own.rows.abs_diff(reference.rows) <= allowed,
        Agree::Lines => differing_rows(own, reference, allowed)?.count <= allowed,
        Agree::Bytes => own.digest()? == reference.digest()?,
    };

    let own_rows = counted(own.rows as usize, "row");
    let mut detail = format!(
        "{name} gave {own_rows} and {reference_name} {}",
        reference.rows
    );
    if !agrees {
        let difference = differing_rows(own, reference, 0)?;
        if difference.count == 0 {
            detail.push_str("; they differ in order or in line endings");
        }
        for row in difference.only_own {
            detail.push_str(&format!("\nonly {name}: {row}"));
        }
        for row in difference.only_reference {
            detail.push_str(&format!("\nonly {reference_name}: {row}"));
        }
    }
    Ok(Agreement { agrees, detail })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    fn verdict(left: &[u8], right: &[u8], agree: Agree, tolerance: u64) -> Agreement {
        let folder = tempfile::tempdir().unwrap();
        let listing = |name: &str, bytes| {
            std::fs::write(folder.path().join(name), bytes).unwrap();
            Listing::read(folder.path().join(name), 0, Interrupter::default()).unwrap()
        };
        compare(
            [("a", &listing("a", left)), ("b", &listing("b", right))],
            agree,
            Some(Tolerance::Rows(tolerance)),
        )
        .unwrap()
    }

    #[test]
    fn lines_agree_in_any_order_and_encoding() {
        let utf16: Vec<u8> = "\u{feff}y\r\nx\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        assert!(verdict(b"x\ny", &utf16, Agree::Lines, 0).agrees);
        let reordered = verdict(b"x\ny\n", b"y\nx\n", Agree::Bytes, 0);
        assert!(!reordered.agrees);
        assert!(reordered.detail.contains("order"));
    }

    #[test]
    fn a_mismatch_shows_rows_of_each_side() {
        let mismatch = verdict(b"same\nleft\n", b"right\nsame\n", Agree::Lines, 1);
        assert!(!mismatch.agrees);
        assert_eq!(
            mismatch.detail,
            "a gave 2 rows and b 2\nonly a: left\nonly b: right"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

        #[test]
        fn the_tolerance_counts_exactly_the_rows_that_differ(
            left in prop::collection::vec(0..6_u8, 0..12),
            right in prop::collection::vec(0..6_u8, 0..12),
            tolerance in 0..8_u64,
        ) {
            let text = |rows: &[u8]| rows.iter().map(|row| format!("{row}\n")).collect::<String>().into_bytes();
            let count = |rows: &[u8], value| rows.iter().filter(|row| **row == value).count();
            let differing: usize = (0..6).map(|value| count(&left, value).abs_diff(count(&right, value))).sum();
            prop_assert_eq!(verdict(&text(&left), &text(&right), Agree::Lines, tolerance).agrees, differing as u64 <= tolerance);
        }
    }
}
