//! Units as programs print them, and the way from one to another.

use super::units::{BYTES, SECONDS};

const BITS: &str = "bit";
const TIMES: [(&[&str], f64); 7] = [
    (&["ps"], 1e-12),
    (&["ns", "nsec", "nanos", "nanosecond"], 1e-9),
    // The second is the micro sign, and the third the Greek letter.
    (
        &["us", "\u{b5}s", "\u{3bc}s", "usec", "micros", "microsecond"],
        1e-6,
    ),
    (&["ms", "msec", "millis", "millisecond"], 1e-3),
    (&["s", "sec", "second"], 1.0),
    (&["min", "minute"], 60.0),
    (&["h", "hour"], 3600.0),
];
/// What programs count with a prefix before it, as in `Mops/s`.
const COUNTED: [&str; 8] = [
    "op", "ops", "req", "reqs", "elem", "items", "flop", "packets",
];
/// Rates that do not end in `/s`.
const RATES: [&str; 9] = [
    "fps", "rps", "qps", "tps", "pps", "iops", "flops", "hz", "rpm",
];
const PREFIXES: [char; 4] = ['k', 'm', 'g', 't'];

/// How many thousands a letter such as `M` stands for. A small `m` is no million.
fn prefix_power(letter: char) -> Option<i32> {
    let small = letter.to_ascii_lowercase();
    let position = PREFIXES.iter().position(|prefix| *prefix == small)?;
    if small != 'k' && !letter.is_uppercase() {
        return None;
    }
    Some(position as i32 + 1)
}

fn seconds_in(word: &str) -> Option<f64> {
    let word = word.to_lowercase();
    let is_named = |names: &[&str]| {
        names.contains(&word.as_str()) || names.contains(&word.trim_end_matches('s'))
    };
    TIMES
        .iter()
        .find(|(names, _)| is_named(names))
        .map(|(_, seconds)| *seconds)
}

fn data_unit(word: &str) -> Option<&'static str> {
    match word.to_lowercase().as_str() {
        "b" if word == "B" => Some(BYTES),
        "byte" | "bytes" => Some(BYTES),
        "b" | "bit" | "bits" => Some(BITS),
        _ => None,
    }
}

fn is_counted_or_rate(word: &str) -> bool {
    let mut known = COUNTED.iter().chain(&RATES);
    known.any(|known| known.eq_ignore_ascii_case(word))
}

/// A word such as `MiB` or `Mops`, as a multiple of its base.
fn measure_prefixed(word: &str) -> Option<(f64, &str)> {
    let mut letters = word.chars();
    let power = prefix_power(letters.next()?)?;
    let rest = letters.as_str();

    if is_counted_or_rate(rest) {
        return Some((1000_f64.powi(power), rest));
    }
    match rest.strip_prefix('i') {
        Some(unit) => Some((1024_f64.powi(power), data_unit(unit)?)),
        None => Some((1000_f64.powi(power), data_unit(rest)?)),
    }
}

/// One word as a multiple of its base. A word that is not known is its own base.
fn measure(word: &str) -> (f64, &str) {
    if let Some(seconds) = seconds_in(word) {
        return (seconds, SECONDS);
    }
    if let Some(base) = data_unit(word) {
        return (1.0, base);
    }
    measure_prefixed(word).unwrap_or((1.0, word))
}

/// What a unit measures, and what that is per. `Mbps` is `Mb` per `s`.
fn amount_and_divisor(unit: &str) -> (&str, &str) {
    if let Some(amount) = unit.strip_suffix("ps")
        && let (_, BITS | BYTES) = measure(amount)
    {
        return (amount, "s");
    }
    unit.split_once('/').unwrap_or((unit, ""))
}

/// A unit as a multiple of its base: `MB/s` is a million `bytes/s`, and `ns/op` a billionth of an `s`.
pub fn in_base_unit(unit: &str) -> (f64, String) {
    let (amount, divisor) = amount_and_divisor(unit.trim());
    let (scale, base) = measure(amount.trim());
    let divisor = divisor.trim();

    let is_per_run = matches!(divisor, "op" | "iter") && matches!(base, SECONDS | BYTES);
    if divisor.is_empty() || is_per_run {
        return (scale, base.to_owned());
    }
    match seconds_in(divisor) {
        Some(seconds) => (scale / seconds, format!("{base}/s")),
        None => (scale, format!("{base}/{divisor}")),
    }
}

/// Whether a unit is of something per time, of which more is usually better.
pub fn is_rate(unit: &str) -> bool {
    let (_, base) = in_base_unit(unit);
    base.ends_with("/s") || RATES.iter().any(|rate| rate.eq_ignore_ascii_case(&base))
}

/// Whether a unit is a multiple of the second.
pub fn is_time(unit: &str) -> bool {
    let (_, base) = in_base_unit(unit);
    base == SECONDS
}

/// What a value is multiplied by to go from one unit to the other, if they measure the same thing.
pub fn conversion(from: &str, to: &str) -> Option<f64> {
    let (to_scale, to_base) = in_base_unit(to);
    // A load generator prints its minutes as `m`.
    let from = if from.trim() == "m" && to_base == SECONDS {
        "min"
    } else {
        from.trim()
    };
    let (from_scale, from_base) = in_base_unit(from);
    if from_base == to_base {
        return Some(from_scale / to_scale);
    }
    // What is left is a prefix, alone or before a word that is not known.
    let mut letters = from.chars();
    let power = prefix_power(letters.next()?)?;
    let (rest_scale, rest_base) = in_base_unit(letters.as_str());
    match rest_base.as_str() {
        "" if to_base == BYTES => Some(1024_f64.powi(power) / to_scale),
        "" if to_base != SECONDS && to_scale == 1.0 => Some(1000_f64.powi(power)),
        base if base == to_base => Some(1000_f64.powi(power) * rest_scale / to_scale),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded::seeded;

    #[test]
    fn units_of_one_kind_convert() {
        let cases = [
            ("us", "ms", 1e-3),
            ("µs", "s", 1e-6),
            ("μs", "Seconds", 1e-6),
            ("msecs", "ns/op", 1e6),
            ("m", "s", 60.0),
            ("MiB", "bytes", 1_048_576.0),
            ("kB", "B", 1e3),
            ("M", "KiB", 1024.0),
            ("Gbits/sec", "Mbps", 1e3),
            ("MB/ms", "GB/s", 1.0),
            ("k", "requests/s", 1e3),
            ("Kelem/s", "elem/s", 1e3),
            ("frames", "frames", 1.0),
            ("Mops/s", "Kops/s", 1e3),
            ("kIOPS", "IOPS", 1e3),
            ("MBps", "kB/s", 1e3),
        ];
        for (from, to, expected) in cases {
            let factor = conversion(from, to).unwrap_or(f64::NAN);
            assert!(
                (factor / expected - 1.0).abs() < 1e-12,
                "{from} to {to}: {factor}"
            );
        }
    }

    #[test]
    fn units_of_unlike_kinds_do_not() {
        for (from, to) in [
            ("ms", "bytes"),
            ("MB", "MB/s"),
            ("Mb", "MB"),
            ("k", "s"),
            ("mops", "ops"),
            ("", "s"),
        ] {
            assert_eq!(conversion(from, to), None, "{from} to {to}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_unit_converts_to_itself(unit in "[kKMimµnsBbp/ é]{0,6}") {
            prop_assert_eq!(conversion(&unit, &unit), Some(1.0));
        }
    }
}
