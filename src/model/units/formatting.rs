//! Quantities as people read them.

use std::fmt::Write;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::base::{BYTES, COUNT, SECONDS};

/// A measured value with three significant digits, in the multiple of its unit that reads best.
pub fn format_value(value: f64, unit: &str) -> String {
    const BINARY: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];
    match unit {
        SECONDS if value == 0.0 => "0 s".to_owned(),
        SECONDS if value.abs() >= 0.9995 => format!("{} s", significant(value)),
        SECONDS if value.abs() >= 0.000_999_5 => format!("{} ms", significant(value * 1e3)),
        SECONDS if value.abs() >= 0.000_000_999_5 => format!("{} µs", significant(value * 1e6)),
        SECONDS => format!("{} ns", significant(value * 1e9)),
        BYTES => scaled(value, 1024.0, &BINARY),
        "bytes/s" => format!("{}/s", scaled(value, 1024.0, &BINARY)),
        "bit/s" => scaled(
            value,
            1000.0,
            &["bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"],
        ),
        COUNT | "" if value.fract() == 0.0 => grouped(value),
        COUNT | "" => significant(value),
        _ if let Some((seconds, per)) = part_of_second(unit) => {
            format_value(value * seconds, SECONDS) + per
        }
        _ => format!("{} {unit}", significant(value)),
    }
}

/// The seconds in a unit such as `ns` or `ms/op`, and what it is per.
pub fn part_of_second(unit: &str) -> Option<(f64, &str)> {
    let (time, per) = unit.split_at(unit.find('/').unwrap_or(unit.len()));
    let parts = [
        ("ns", 1e-9),
        ("us", 1e-6),
        ("\u{b5}s", 1e-6),
        ("\u{3bc}s", 1e-6),
        ("ms", 1e-3),
    ];
    parts
        .into_iter()
        .find(|(name, _)| *name == time)
        .map(|(_, seconds)| (seconds, per))
}

fn scaled(value: f64, step: f64, names: &[&str]) -> String {
    let power = (1..names.len())
        .take_while(|power| value.abs() >= step.powi(*power as i32))
        .count();
    let value = value / step.powi(power as i32);
    let digits = if power == 0 {
        grouped(value)
    } else {
        significant(value)
    };
    format!("{digits} {}", names[power])
}

/// Three significant digits, and never fewer than the whole part has.
pub fn significant(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if !(1e-6..1e15).contains(&size) => format!("{value:.2e}"),
        size if size >= 99.95 => grouped(value),
        size => {
            // The factor lifts a value that rounds up to a power of ten.
            let magnitude = (size * 1.0005).log10().floor();
            let decimals = (2.0 - magnitude) as usize;
            format!("{value:.decimals$}")
        }
    }
}

/// A whole number with commas between its thousands.
pub fn grouped(value: f64) -> String {
    let digits = format!("{:.0}", value.abs());
    let threes = digits.as_bytes().rchunks(3).rev();
    let groups: Vec<_> = threes.map(String::from_utf8_lossy).collect();
    let sign = if value <= -0.5 { "-" } else { "" };
    format!("{sign}{}", groups.join(","))
}

/// A ratio with two decimals near 1, and with enough digits to tell it from zero far below.
pub fn format_ratio(ratio: f64) -> String {
    match ratio {
        f64::INFINITY => "∞".to_owned(),
        ratio if !(0.0001..9.995).contains(&ratio) => significant(ratio),
        ratio if ratio >= 0.0995 => format!("{ratio:.2}"),
        ratio if ratio >= 0.00995 => format!("{ratio:.3}"),
        ratio => format!("{ratio:.4}"),
    }
}

/// A ratio as a signed change: 1.05 is `+5.0%`.
pub fn format_change(ratio: f64) -> String {
    if ratio.is_infinite() {
        "from 0".to_owned()
    } else {
        format!("{:+.1}%", (ratio - 1.0) * 100.0)
    }
}

/// A difference with its sign: `+2.10 ms`.
pub fn format_difference(difference: f64, unit: &str) -> String {
    let sign = if difference > 0.0 { "+" } else { "" };
    format!("{sign}{}", format_value(difference, unit))
}

/// A share as a percentage: 0.95 is `95%`.
pub fn format_percent(share: f64) -> String {
    format!("{}%", trimmed(share * 100.0))
}

/// A number without the noise of binary fractions or trailing zeros.
pub fn trimmed(value: f64) -> String {
    format!("{value:.9}")
        .trim_end_matches('0')
        .trim_end_matches('.')
        .to_owned()
}

/// `0:09`, `12:30` or `1:02:03`.
pub fn format_clock(duration: Duration) -> String {
    let seconds = duration.as_secs();
    match seconds / 3600 {
        0 => format!("{}:{:02}", seconds / 60, seconds % 60),
        hours => format!("{hours}:{:02}:{:02}", seconds / 60 % 60, seconds % 60),
    }
}

/// A time as RFC 3339 writes it, if it can.
pub fn timestamp(time: SystemTime) -> Option<String> {
    if time < UNIX_EPOCH {
        return None;
    }
    let mut text = String::new();
    write!(text, "{}", humantime::format_rfc3339_seconds(time)).ok()?;
    Some(text)
}

/// An estimate, no more exact than it deserves.
pub fn format_estimate(seconds: Option<f64>) -> String {
    match seconds {
        None => "time unknown".to_owned(),
        Some(seconds) if seconds < 90.0 => format!("about {:.0} s", seconds.max(1.0)),
        Some(seconds) if seconds < 5400.0 => format!("about {:.0} min", seconds / 60.0),
        Some(seconds) => format!("about {:.1} h", seconds / 3600.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_take_the_multiple_that_reads_best() {
        assert_eq!(format_value(0.2124, SECONDS), "212 ms");
        assert_eq!(format_value(0.99999, SECONDS), "1.00 s");
        assert_eq!(format_value(0.000_41, SECONDS), "410 µs");
        assert_eq!(format_value(1.234e-8, SECONDS), "12.3 ns");
        assert_eq!(
            [
                format_value(2_340_000.0, "ns"),
                format_value(1500.0, "ns/op")
            ],
            ["2.34 ms", "1.50 µs/op"]
        );
        assert_eq!(format_value(-65536.0, BYTES), "-64.0 KiB");
        assert_eq!(format_value(3_409_074.0, COUNT), "3,409,074");
        assert_eq!(format_value(2.5e9, "bit/s"), "2.50 Gbit/s");
    }
}
