//! Counts and compares the outputs of two tools, in bounded memory.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::launcher::Interrupter;
use crate::model::{Agree, Tolerance, clip, counted, sha256_of_stream};

const BUCKETS: usize = 1 << 12;
/// The most rows that one pass holds in memory.
const ROWS_PER_PASS: u64 = 100_000;
const SHOWN_ROWS: usize = 3;

/// A tool's output in a file.
pub struct Listing {
    path: PathBuf,
    header_lines: u32,
    interrupter: Interrupter,
    pub rows: u64,
    /// Rows are spread by their hashes. Each bucket has a count and a sum, which no order changes.
    buckets: Vec<(u64, u64)>,
}

impl Listing {
    pub fn read(path: PathBuf, header_lines: u32, interrupter: Interrupter) -> io::Result<Self> {
        let mut listing = Self {
            path,
            header_lines,
            interrupter,
            rows: 0,
            buckets: Vec::new(),
        };
        let mut buckets = vec![(0_u64, 0_u64); BUCKETS];
        listing.for_each_row(|hash, _| {
            let bucket = &mut buckets[hash as usize % BUCKETS];
            *bucket = (bucket.0 + 1, bucket.1.wrapping_add(hash));
        })?;
        (listing.rows, listing.buckets) = (buckets.iter().map(|bucket| bucket.0).sum(), buckets);
        Ok(listing)
    }

    /// Gives each row's hash and its first bytes. A row of any length passes through in pieces.
    fn for_each_row(&self, mut visit: impl FnMut(u64, &[u8])) -> io::Result<()> {
        const PIECE: u64 = 64 << 10;
        let file = self.interrupter.open(&self.path)?;
        let decoded = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(file);
        let mut reader = BufReader::with_capacity(PIECE as usize, decoded);
        let (mut piece, mut start) = (Vec::new(), Vec::new());
        for line in 0_u64.. {
            let mut hasher = DefaultHasher::new();
            for index in 0.. {
                piece.clear();
                let length = reader.by_ref().take(PIECE).read_until(b'\n', &mut piece)?;
                if length == 0 && index == 0 {
                    return Ok(());
                }
                let text = piece
                    .strip_suffix(b"\r\n")
                    .or(piece.strip_suffix(b"\n"))
                    .unwrap_or(&piece);
                hasher.write(text);
                if index == 0 {
                    start.clear();
                    start.extend(text.iter().take(160));
                }
                if length == 0 || piece.ends_with(b"\n") {
                    break;
                }
            }
            if line >= u64::from(self.header_lines) {
                visit(hasher.finish(), &start);
            }
        }
        Ok(())
    }

    fn digest(&self) -> io::Result<String> {
        sha256_of_stream(self.interrupter.open(&self.path)?)
    }
}

/// Rows that only one side has, as far as they were looked for.
#[derive(Default)]
struct Difference {
    count: u64,
    shown: [Vec<String>; 2],
}

/// Looks into the buckets that differ, some at a time, until more than `enough` rows are found.
fn differing_rows(sides: [&Listing; 2], enough: u64) -> io::Result<Difference> {
    let mut unequal = (0..BUCKETS)
        .filter(|bucket| sides[0].buckets[*bucket] != sides[1].buckets[*bucket])
        .peekable();
    let mut difference = Difference::default();
    while unequal.peek().is_some() && difference.count <= enough {
        let (mut chosen, mut rows) = (vec![false; BUCKETS], 0);
        while let Some(bucket) = unequal.next_if(|_| rows < ROWS_PER_PASS) {
            chosen[bucket] = true;
            rows += sides[0].buckets[bucket].0 + sides[1].buckets[bucket].0;
        }
        let mut surplus: HashMap<u64, i64> = HashMap::new();
        for (side, sign) in sides.iter().zip([1, -1]) {
            side.for_each_row(|hash, _| {
                if chosen[hash as usize % BUCKETS] {
                    *surplus.entry(hash).or_default() += sign;
                }
            })?;
        }
        difference.count += surplus
            .values()
            .map(|count| count.unsigned_abs())
            .sum::<u64>();
        for ((side, sign), shown) in sides.iter().zip([1, -1]).zip(&mut difference.shown) {
            side.for_each_row(|hash, text| {
                if shown.len() < SHOWN_ROWS
                    && surplus
                        .get(&hash)
                        .is_some_and(|count| count.signum() == sign)
                {
                    surplus.remove(&hash);
                    shown.push(clip(&String::from_utf8_lossy(text), 120));
                }
            })?;
        }
    }
    Ok(difference)
}

/// `Err` inside says how the two differ, with a few rows from each side.
pub fn compare(
    sides: [(&str, &Listing); 2],
    agree: Agree,
    tolerance: Option<Tolerance>,
) -> io::Result<Result<String, String>> {
    let [(name, listing), (reference_name, reference)] = sides;
    let allowed = match tolerance {
        Some(Tolerance::Rows(rows)) if agree != Agree::Bytes => rows,
        Some(Tolerance::Share(share)) if agree != Agree::Bytes => {
            (reference.rows as f64 * share) as u64
        }
        _ => 0,
    };
    let counts = format!(
        "{name} gave {} and {reference_name} {}",
        counted(listing.rows as usize, "row"),
        reference.rows
    );
    let agreed = match agree {
        Agree::None => true,
        Agree::Count => listing.rows.abs_diff(reference.rows) <= allowed,
        Agree::Lines => differing_rows([listing, reference], allowed)?.count <= allowed,
        Agree::Bytes => listing.digest()? == reference.digest()?,
    };
    if agreed {
        return Ok(Ok(counts));
    }
    let difference = differing_rows([listing, reference], 0)?;
    let mut detail = if difference.count == 0 {
        format!("{counts}; they differ in order or in line endings")
    } else {
        counts
    };
    for (name, rows) in [name, reference_name].iter().zip(difference.shown) {
        detail.extend(rows.iter().map(|row| format!("\nonly {name}: {row}")));
    }
    Ok(Err(detail))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    fn verdict(left: &[u8], right: &[u8], agree: Agree, tolerance: u64) -> Result<String, String> {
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
        assert!(verdict(b"x\ny", &utf16, Agree::Lines, 0).is_ok());
        assert!(
            verdict(b"x\ny\n", b"y\nx\n", Agree::Bytes, 0)
                .unwrap_err()
                .contains("order")
        );
    }

    #[test]
    fn a_mismatch_shows_rows_of_each_side() {
        let detail = verdict(b"same\nleft\n", b"right\nsame\n", Agree::Lines, 1).unwrap_err();
        assert_eq!(detail, "a gave 2 rows and b 2\nonly a: left\nonly b: right");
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
            prop_assert_eq!(verdict(&text(&left), &text(&right), Agree::Lines, tolerance).is_ok(), differing as u64 <= tolerance);
        }
    }
}
