//! What must hold of every reader, whatever the text. The tests and the fuzzer share it.

use std::collections::HashMap;

use lazy_regex::regex;

use super::{FORMATS, Printed, Reading, read};
use crate::model::{Harness, ResultPattern, Stream, conversion};

/// Reads a text with every format and with a pattern, and panics if a reader breaks a rule.
pub fn check(text: &str) {
    for format in &FORMATS {
        check_harness(&Harness::Format(format.name), text);
    }
    let regex = (**regex!(r"(?m)^(?<name>\S+) (?<value>\S+) ?(?<unit>.*)$")).clone();
    let pattern = ResultPattern {
        regex,
        from: Stream::Stdout,
        unit: String::new(),
        better: None,
    };
    check_harness(&Harness::Pattern(pattern), text);
}

fn check_harness(harness: &Harness, text: &str) {
    for is_for_release_2 in [false, true] {
        let printed = Printed {
            text,
            console: text,
            command: "",
            may_have_decimal_comma: false,
            has_succeeded: true,
            is_for_release_2,
        };
        check_printed(harness, printed);
    }
}

fn check_printed(harness: &Harness, printed: Printed) {
    match read(harness, printed) {
        Err(error) => {
            let length = error.to_string().len();
            assert!(length < 4000, "{length} bytes of error");
        }
        Ok(readings) => {
            assert!(!readings.is_empty());
            for reading in &readings {
                check_reading(reading);
            }
            check_namesakes(&readings);
        }
    }
}

/// Figures under one name are those of one benchmark.
fn check_namesakes(readings: &[Reading]) {
    let mut benchmarks = HashMap::new();
    for reading in readings.iter().filter(|reading| reading.value.is_ok()) {
        let first = benchmarks.entry(&reading.name).or_insert(reading.benchmark);
        assert_eq!(*first, reading.benchmark, "{reading:?}");
    }
}

fn check_reading(reading: &Reading) {
    assert!(!reading.name.is_empty(), "{reading:?}");
    if let Ok(value) = reading.value {
        assert!(value.is_finite(), "{reading:?}");
    }
    if let Some(digit) = reading.last_digit {
        assert!(digit.is_finite() && digit > 0.0, "{reading:?}");
    }
    let unit = &reading.metric.unit;
    assert_eq!(conversion(unit, unit), Some(1.0), "{reading:?}");
}
