//! Quantities as people type them, and as people read them.

use std::time::Duration;

pub const SECONDS: &str = "s";
pub const BYTES: &str = "bytes";
pub const COUNT: &str = "count";

const LONGEST_DURATION: Duration = Duration::from_secs(366 * 24 * 3600);

/// Reads `30s`, `30 S`, `1m 30s`, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim().to_lowercase();
    let duration = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&text).ok(),
    };
    duration.filter(|duration| !duration.is_zero() && *duration <= LONGEST_DURATION).ok_or_else(|| {
        format!("`{text}` is not a duration above zero and up to a year; write it like 500ms, 30s or 2m")
    })
}

/// Reads `5%`, `5 %` or `5` as 0.05.
pub fn parse_percent(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').trim();
    match number.parse::<f64>() {
        Ok(value) if value > 0.0 && value < 1.0 && !text.contains('%') => Err(format!(
            "`{number}` could mean {number}% or {}%; write it with a % sign",
            trimmed(value * 100.0)
        )),
        Ok(value) if value.is_finite() && value >= 0.0 => Ok(value / 100.0),
        _ => Err(format!(
            "`{text}` is not a percentage of zero or more; write it like 5% or 2.5%"
        )),
    }
}

/// Reads `0.95`, `95%` or `95`.
pub fn parse_confidence(text: &str) -> Result<f64, String> {
    let value = text.trim().trim_end_matches('%').trim().parse::<f64>().ok();
    value
        .map(|value| {
            if value > 1.0 || text.contains('%') {
                value / 100.0
            } else {
                value
            }
        })
        .filter(|value| (0.5..1.0).contains(value))
        .ok_or_else(|| {
            format!("`{text}` is not a confidence from 0.5 to below 1; write it like 0.95 or 99%")
        })
}

/// Reads `100`, `2 GB` or `1.25GiB`.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let lower = text.trim().to_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let families = [
        (1e3_f64, ["", "kb", "mb", "gb", "tb"]),
        (1024.0, ["b", "kib", "mib", "gib", "tib"]),
    ];
    let scale = |(step, names): (f64, [&str; 5])| {
        Some(step.powi(names.iter().position(|name| *name == unit)? as i32))
    };
    match (
        number.trim().parse::<f64>(),
        families.into_iter().find_map(scale),
    ) {
        (Ok(value), Some(scale)) if value >= 0.0 => Ok((value * scale) as u64),
        _ => Err(format!(
            "`{text}` is not a size; write it like 512MiB or 2 GB"
        )),
    }
}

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
    format!(
        "{} {}",
        if power == 0 {
            grouped(value)
        } else {
            significant(value)
        },
        names[power]
    )
}

/// Three significant digits, and never fewer than the whole part has.
pub fn significant(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if !(1e-6..1e15).contains(&size) => format!("{value:.2e}"),
        size if size >= 99.95 => grouped(value),
        size => format!(
            "{value:.*}",
            (2.0 - (size * 1.0005).log10().floor()) as usize
        ),
    }
}

/// A whole number with commas between its thousands.
pub fn grouped(value: f64) -> String {
    let digits = format!("{:.0}", value.abs());
    let groups = Vec::from_iter(
        digits
            .as_bytes()
            .rchunks(3)
            .rev()
            .map(String::from_utf8_lossy),
    );
    format!(
        "{}{}",
        if value <= -0.5 { "-" } else { "" },
        groups.join(",")
    )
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
    format!(
        "{}{}",
        if difference > 0.0 { "+" } else { "" },
        format_value(difference, unit)
    )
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

/// `None` for a time that RFC 3339 cannot write.
pub fn timestamp(time: std::time::SystemTime) -> Option<String> {
    let mut text = String::new();
    time.duration_since(std::time::UNIX_EPOCH).ok()?;
    std::fmt::write(
        &mut text,
        format_args!("{}", humantime::format_rfc3339_seconds(time)),
    )
    .ok()
    .map(|()| text)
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
    fn durations_are_read_as_people_type_them() {
        for text in [
            "30s",
            "30 s",
            " 30S ",
            "30",
            "30 seconds",
            "0.5m",
            "30000ms",
        ] {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(30)), "{text}");
        }
        for text in ["0s", "-1", "soon", "", "nan", "1e99"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn an_ambiguous_percentage_is_refused() {
        assert_eq!(parse_percent("5 %"), Ok(0.05));
        assert_eq!(parse_percent("0.5%"), Ok(0.005));
        assert!(parse_percent("0.05").unwrap_err().contains("0.05% or 5%"));
        assert_eq!(parse_confidence("99%"), Ok(0.99));
        assert!(parse_confidence("1").is_err());
    }

    #[test]
    fn sizes_know_both_families_of_units() {
        assert_eq!(parse_size("1.25GiB"), Ok(1_342_177_280));
        assert_eq!(parse_size("2 gb"), Ok(2_000_000_000));
        assert!(parse_size("2 parsecs").is_err());
    }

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
