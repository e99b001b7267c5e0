//! Which way a printed figure is better, as far as its unit and its name tell. The rest is for the user to say.

use lazy_regex::{regex, regex_is_match};

use super::conversion::{in_base_unit, is_rate, is_time};
use super::metrics::Better;
use super::units::COUNT;

/// What kind of thing a figure measures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    Time,
    Size,
    /// So many of something for each operation.
    PerOperation,
    /// So much work in a unit of time.
    Rate,
    /// A number without a unit, whose name says nothing either.
    Bare,
    /// Anything else, and whatever its unit and its name disagree on.
    Unclear,
}

impl Quantity {
    /// The unit decides where it can, and the name where it cannot.
    pub fn of(name: &str, unit: &str) -> Self {
        let name = words_of(name);
        let of_unit = Self::of_unit(unit);
        match of_unit {
            Self::Bare => Self::of_name(&name),
            Self::Size | Self::Unclear if is_per_time(&name) && !is_per_time(&words_of(unit)) => {
                Self::of_name(&name)
            }
            Self::Size if names_a_rate(&name) => Self::Unclear,
            _ => of_unit,
        }
    }

    /// The better direction. `said` is the user's word for all that has none of its own.
    pub fn better(self, said: Option<Better>) -> Better {
        match self {
            Self::Time | Self::Size | Self::PerOperation => Better::Lower,
            Self::Rate => Better::Higher,
            Self::Bare => said.unwrap_or(Better::Lower),
            Self::Unclear => said.unwrap_or(Better::Unstated),
        }
    }

    fn of_unit(unit: &str) -> Self {
        let unit = regex!(r"\s+\(.*\)$").replace(unit.trim(), "");
        let unit = unit.trim_matches(['[', ']', '(', ')', '.', ',', ';']);
        if unit.is_empty() || unit == COUNT {
            return Self::Bare;
        }

        let unit = regex!(r"(?i)[\s_-]+per[\s_-]+").replace(unit, "/");
        let (amount, divisor) = unit.split_once('/').unwrap_or((&unit, ""));
        // What is measured may come before the unit, as in `p99-ns`.
        let measure = amount.trim().rsplit([' ', '-', '_']).next().unwrap_or("");
        let is_amount_of_time = is_time(measure);

        if is_time(divisor) || is_rate(measure) {
            let is_work = !is_amount_of_time && !names_a_loss(&words_of(amount));
            return if is_work { Self::Rate } else { Self::Unclear };
        }
        if is_amount_of_time {
            return Self::Time;
        }
        if regex_is_match!(
            r"(?i)^\s*(op|operation|iter|iteration|call|req|request)s?$",
            divisor
        ) {
            return Self::PerOperation;
        }
        if divisor.is_empty() && is_size(measure) {
            return Self::Size;
        }
        Self::Unclear
    }

    fn of_name(words: &str) -> Self {
        let names_a_time = regex_is_match!(r"\b(latency|time|duration)\b", words);
        if names_a_rate(words) {
            let is_work = !names_a_time && !names_a_loss(words);
            return if is_work { Self::Rate } else { Self::Unclear };
        }
        if names_a_time {
            return Self::Time;
        }
        // A rate of hits and one of misses go opposite ways.
        if regex_is_match!(r"\b(rate|speed|speedup)\b", words) {
            return Self::Unclear;
        }
        Self::Bare
    }
}

/// `ops per second` of `opsPerSecond` or `ops_per_second`. A slash reads as `per`.
fn words_of(name: &str) -> String {
    let spaced = regex!(r"([a-z0-9])([A-Z])").replace_all(name, "$1 $2");
    let spaced = spaced.replace('/', " per ").to_lowercase();
    regex!(r"[^a-z0-9]+").replace_all(&spaced, " ").into_owned()
}

fn is_size(word: &str) -> bool {
    let (_, base) = in_base_unit(word);
    regex_is_match!(r"(?i)^([kmgt]i?b|(kilo|mega|giga)?bytes?|bit)$", &base)
}

fn is_per_time(words: &str) -> bool {
    regex_is_match!(
        r"\bper ([mun]?s|(m|milli|micro|nano)?sec(ond)?|minute|min|hour)\b|\b(ops|reqs?|requests) sec\b",
        words
    )
}

fn names_a_rate(words: &str) -> bool {
    let has_word_for_rate = regex_is_match!(
        r"\b(throughput|thrpt|bandwidth|[frqtp]ps|[kmg]?(bps|iops|flops))\b",
        words
    );
    has_word_for_rate || is_per_time(words)
}

/// Whether it is of something that nobody wants more of, so that its rate is no throughput.
fn names_a_loss(words: &str) -> bool {
    regex_is_match!(
        r"\b(err(or)?s?|fail\w*|miss(es|ed)?|drop(s|ped)?|timeouts?|faults?|retr(y|ies|ansmits)|alloc\w*|gcs?|lost)\b",
        words
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_all(expected: Better, cases: &[(&str, &str)]) {
        for (name, unit) in cases {
            let found = Quantity::of(name, unit).better(None);
            assert_eq!(found, expected, "{name} in {unit}");
        }
    }

    #[test]
    fn more_is_better_in_a_rate_of_work() {
        let cases = [
            ("a", "requests per second"),
            ("a", "MBps"),
            ("a", "kIOPS"),
            ("a", "[#/sec] (mean)"),
            ("a", "rows/min"),
            ("ops_per_second", ""),
            ("opsPerSec", "count"),
            ("Requests/sec", ""),
            ("read-throughput", ""),
            ("bytes_per_second", "bytes"),
        ];
        assert_all(Better::Higher, &cases);
    }

    #[test]
    fn less_is_better_in_times_sizes_counts_for_each_operation_and_bare_numbers() {
        let cases = [
            ("throughput test", "ms"),
            ("a", "p99-ns"),
            ("a", "ns/byte"),
            ("a", "ms per op"),
            ("a", "peak-RSS-bytes"),
            ("a", "mb"),
            ("a", "cycles/iter"),
            ("instructions", ""),
            ("parse/small", ""),
        ];
        assert_all(Better::Lower, &cases);
    }

    #[test]
    fn nothing_else_is_guessed() {
        let cases = [
            ("a", "points"),
            ("a", "%"),
            ("a", "bytes/cycle"),
            ("a", "errors/s"),
            ("a", "ms/s"),
            ("throughput", "MB"),
            ("hit_rate", ""),
            ("latency_at_1000_qps", ""),
        ];
        assert_all(Better::Unstated, &cases);
    }

    #[test]
    fn the_users_word_turns_no_time_and_no_rate_round() {
        let said = |unit, better| Quantity::of("a", unit).better(Some(better));
        assert_eq!(said("ms", Better::Higher), Better::Lower);
        assert_eq!(said("MB/s", Better::Lower), Better::Higher);
        assert_eq!(said("", Better::Higher), Better::Higher);
        assert_eq!(said("errors/s", Better::Lower), Better::Lower);
    }
}
