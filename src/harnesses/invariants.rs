//! What must hold of every reader, whatever the text. The tests and the fuzzer share it.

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
    let printed = Printed {
        text,
        console: text,
        has_succeeded: true,
    };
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
        }
    }
}

fn check_reading(reading: &Reading) {
    assert!(!reading.name.is_empty(), "{reading:?}");
    if let Ok(value) = reading.value {
        assert!(value.is_finite(), "{reading:?}");
    }
    let unit = &reading.metric.unit;
    assert_eq!(conversion(unit, unit), Some(1.0), "{reading:?}");
}
